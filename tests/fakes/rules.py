"""What the providers refuse, going by their documentation. Each check returns a complaint."""

_SHARED = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
_SHARED |= {"minItems", "maxItems", "minimum", "maximum", "description", "title", "$defs", "$ref"}
_KEYWORDS = {"openai": _SHARED | {"pattern", "format"}, "gemini": _SHARED | {"propertyOrdering"}}
_KEYWORDS["anthropic"] = _SHARED - {"minimum", "maximum", "maxItems"}
_COMMON = {"model", "temperature", "top_p", "stream", "top_logprobs"}
_COMMON |= {"prompt_cache_key", "prompt_cache_options"}
PARAMETERS = {
    "chat": _COMMON
    | {
        "messages",
        "max_completion_tokens",
        "response_format",
        "seed",
        "logprobs",
        "reasoning_effort",
    }
    | {"max_tokens"},  # the older name, which only compatible servers are sent
    "responses": _COMMON | {"input", "max_output_tokens", "text", "include", "store"},
    "anthropic": {"model", "messages", "max_tokens", "temperature", "top_p", "stream"}
    | {"output_config", "thinking"},
    "gemini": {"contents", "generationConfig", "safetySettings", "systemInstruction"},
}
_MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff"}


def schema_complaint(schema, provider, root=True):
    if unknown := schema.keys() - _KEYWORDS[provider]:
        return f"'{min(unknown)}' is not permitted"
    if provider == "openai":
        if root and schema.get("type") != "object":
            return "the root must be an object"
        if any('"' in str(value) or "\n" in str(value) for value in schema.get("enum", [])):
            return "quotes and line breaks are not allowed in string literals"
        if schema.get("type") == "object":
            if schema.get("additionalProperties") is not False:
                return "'additionalProperties' is required to be false"
            if set(schema.get("required", [])) != set(schema.get("properties", {})):
                return "'required' must name every property"
    if provider == "anthropic":
        if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
            return "'additionalProperties' must be false"
        if schema.get("minItems", 0) > 1:
            return "'minItems' may only be 0 or 1"
    if schema.get("enum") == []:
        return "an enum may not be empty"
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    inner += [schema["items"]] if "items" in schema else []
    return next(filter(None, (schema_complaint(each, provider, False) for each in inner)), None)


def image_complaint(mime_type, data):
    if not data.startswith(_MAGIC.get(mime_type, b"\0unknown")):
        return f"the image is not a valid {mime_type}"
    return "the image is too large" if len(data) > 20_000_000 else None
