"""What the providers refuse, going by their documentation. Each check returns a complaint."""

import io

from PIL import Image

_SHARED = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
_SHARED |= {"minItems", "maxItems", "minimum", "maximum", "description", "title", "$defs", "$ref"}
_KEYWORDS = {"openai": _SHARED | {"pattern", "format"}, "gemini": _SHARED | {"propertyOrdering"}}
_KEYWORDS["anthropic"] = _SHARED - {"minimum", "maximum", "maxItems"}
_COMMON = {"model", "temperature", "top_p", "stream", "top_logprobs"}
_COMMON |= {"prompt_cache_key", "prompt_cache_options", "store"}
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
    "responses": _COMMON | {"input", "max_output_tokens", "text", "include"},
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


def size_complaint(schema, provider):
    """OpenAI's documented bounds on a strict schema, and Anthropic's on unions."""

    def parts(each, depth):
        depth += each.get("type") == "object"
        yield each, depth
        inner = [*each.get("properties", {}).values(), *each.get("anyOf", [])]
        for part in inner + ([each["items"]] if "items" in each else []):
            yield from parts(part, depth)

    every = list(parts(schema, 0))
    if provider == "anthropic":
        unions = sum("anyOf" in e or isinstance(e.get("type"), list) for e, _ in every)
        return "too many parameters with union types" if unions > 16 else None
    counts = [sum(len(each.get(key, ())) for each, _ in every) for key in ("properties", "enum")]
    is_too_large = counts[0] > 5000 or counts[1] > 1000 or max(e for _, e in every) > 10
    return "the schema exceeds a limit" if is_too_large and provider == "openai" else None


def request_complaint(body, provider, images):
    marks = sum(str(body).count(f"'{e}'") for e in ("cache_control", "prompt_cache_breakpoint"))
    if marks > 4:
        return "A maximum of 4 blocks with a cache mark may be provided."
    if len(images) > 50:
        return "Too many images in request. Max is 50."  # Azure's, which is the lowest
    sides = (max(Image.open(io.BytesIO(data)).size) for _, data in images)
    if provider == "anthropic" and len(images) > 20 and max(sides) > 2000:
        return "image dimensions exceed max allowed size for many-image requests: 2000 pixels"
    return None


def image_complaint(mime_type, data):
    if not data.startswith(_MAGIC.get(mime_type, b"\0unknown")):
        return f"the image is not a valid {mime_type}"
    return "the image is too large" if len(data) > 20_000_000 else None
