"""A request to a model: its schema, its options in the provider's words, and its images.

Schemas are built only from what OpenAI's strict mode and Gemini both accept.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError
from bdog_graph.models.grammar import bounded_schema, with_bounded_lists
from bdog_graph.models.profiles import SAMPLING, Profile

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
WHOLE_NUMBER: Schema = {"type": "integer"}
YES_OR_NO: Schema = {"type": "boolean"}
MAX_TOKENS_OPTIONS = ("max_tokens", "extra_body")
BRIEF_TOKENS = 64  # of a phrase
_USUAL_MAX_TOKENS = Settings.model_fields["max_tokens"].default
_TOKENS_TO_THINK = 25_000, 50_000  # OpenAI advises the first
_SAMPLING_TEMPERATURE = 0.7
_ITEMS_FOR_AN_ENTITY = 4  # in one list of a reply, which is more than a useful graph has
_BREAKPOINT = "prompt_cache_breakpoint"
_MARKS = {_BREAKPOINT: {"mode": "explicit"}, "cache_control": {"type": "ephemeral"}}
_ATTACHED = ("image", "file")


def record(**fields: Schema) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def list_of(item: Schema, *, least: int = 0) -> Schema:
    return {"type": "array", "items": item} | ({"minItems": least} if least else {})


def enum_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def only_letters(schema: Schema) -> list[str] | None:
    """The letters to choose from, if a reply is to hold that choice and nothing else."""
    fields = schema.get("properties", {})
    letters: list[str] | None = fields["answer"].get("enum") if list(fields) == ["answer"] else None
    return letters


@dataclass(frozen=True)
class Request:
    name: str  # in traces and usage, such as "opponent 1, round 2"
    spec: str
    messages: list[BaseMessage]
    schema: Schema | None = None
    prompt: str | None = None  # the name of the prompt file that the last message ends with
    sample: int | None = None  # numbers a draw that must differ from its siblings
    recite: Sequence[str] = ()  # replies to score, in place of the model's own
    image_edge: int | None = None  # for a model that scales pictures by itself
    spell_out_schema: bool = False  # in the prompt too, for a server that seems to ignore it
    cache_ends: Sequence[int] = ()  # blocks of the last message, up to which a provider may cache
    cache_key: str | None = None  # the same for requests that begin alike


def token_limits(profile: Profile, settings: Settings) -> tuple[int, int]:
    """The tokens that a reply may take at first, and at most."""
    effort, is_usual = settings.reasoning_effort, settings.max_tokens == _USUAL_MAX_TOKENS
    thinks = effort != "none" and (
        profile.thinks or (effort and "reasoning_effort" in profile.takes)
    )
    return (
        _TOKENS_TO_THINK if thinks and is_usual else (settings.max_tokens, 4 * settings.max_tokens)
    )


def tokens_in(request: Request, profile: Profile, settings: Settings) -> int:
    """Roughly, taking each picture for a full page."""
    edge = request.image_edge or settings.image_edge or profile.image_edge
    page = profile.tokens_of_a_picture((edge, edge * 2 // 3), edge)
    contents = (each.content for each in request.messages if isinstance(each.content, list))
    pictures = sum(isinstance(b, dict) and "base64" in b for blocks in contents for b in blocks)
    return pictures * page + sum(len(each.text) for each in request.messages) // 4


def reply_options(
    profile: Profile, request: Request, settings: Settings, max_tokens: int
) -> dict[str, Any]:
    """Every option but the schema."""
    sampling = settings.model_dump(include=set(SAMPLING))
    sampling["temperature"] = _temperature(profile, request, settings)
    if settings.seed is not None:
        sampling["seed"] += request.sample or 0
    if profile.is_very_small and profile.thinks:  # its replies are a few words
        sampling["reasoning_effort"] = "none"
    options: dict[str, Any] = {name: sampling[name] for name in profile.takes}
    is_brief = is_a_phrase(profile, request)
    if is_brief and not profile.runs_here:
        max_tokens = BRIEF_TOKENS
    if profile.dialect == "ollama":
        options["prompt_tokens"] = tokens_in(request, profile, settings)
        if not profile.thinks:  # it would refuse the option
            del options["reasoning_effort"]
    if profile.max_tokens_option:
        options[profile.max_tokens_option] = max_tokens
    if profile.is_compatible_server:  # some ignore `max_completion_tokens`
        options["extra_body"] = {"max_tokens": max_tokens}
    if profile.keeps_requests:
        options["store"] = False
    if profile.cuts_tiles:
        options["image_edge"] = request.image_edge or settings.image_edge
    if request.recite:
        options["recite"] = list(request.recite)
    # After any reasoning a letter is all but certain, so its probability would say nothing.
    is_a_letter = request.schema and only_letters(request.schema)
    if profile.gives_logprobs_on_request and (is_a_letter or is_brief):
        options |= {"logprobs": True, "top_logprobs": 5}  # the most that Azure gives
    if profile.takes_cache_key and request.cache_ends:
        options["prompt_cache_key"] = request.cache_key
    if profile.cache_mark == _BREAKPOINT:
        # Left to itself it would cache each whole request, at a price, and never read one back.
        options["prompt_cache_options"] = {"mode": "explicit"}
    return {name: value for name, value in options.items() if value is not None}


def with_cache_marks(messages: list[BaseMessage], request: Request, mark: str) -> list[BaseMessage]:
    *earlier, last = messages
    blocks: list[Any] = [
        {**block, mark: _MARKS[mark]}
        if n in request.cache_ends and isinstance(block, dict)
        else block
        for n, block in enumerate(last.content)
    ]
    return [*earlier, HumanMessage(blocks)]


def with_detail(message: BaseMessage, detail: str) -> BaseMessage:
    if isinstance(message.content, str):
        return message
    blocks = [
        {**each, "extras": {"detail": detail}}
        if isinstance(each, dict) and "base64" in each
        else each
        for each in message.content
    ]
    return message.model_copy(update={"content": blocks})


def ignored_settings(profile: Profile, settings: Settings) -> list[str]:
    return [n for n in SAMPLING if getattr(settings, n) is not None and n not in profile.takes]


def schema_options(profile: Profile, request: Request, settings: Settings) -> dict[str, Any]:
    """Empty for a provider that we do not know how to hold to a schema, and for a phrase."""
    schema = request.schema
    if schema is None or profile.dialect == "other":
        return {}
    if is_a_phrase(profile, request):
        return {"briefly": True} if profile.runs_here else {}
    if profile.runs_here or profile.is_very_small:
        schema = _bounded(profile, request, schema)
    elif profile.served:
        schema = with_bounded_lists(schema, _ITEMS_FOR_AN_ENTITY * max(settings.max_entities, 10))
    if profile.dialect == "gemini":
        return {"response_mime_type": "application/json", "response_json_schema": schema}
    if profile.dialect == "ollama":
        return {"format": schema}
    if profile.dialect in ("openai", "anthropic"):  # LangChain puts this in Anthropic's words
        named = {"name": "reply", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    letters = profile.is_very_small and only_letters(schema)
    return {"letters": letters} if letters else {"schema": schema}


def is_a_phrase(profile: Profile, request: Request) -> bool:
    """Whether the reply is to be a few plain words. A very small model answers better, and knows
    its doubt better, in its own words than in JSON."""
    if not (profile.is_very_small and request.schema):
        return False
    bounded = _bounded(profile, request, request.schema)
    return list(bounded["properties"]) == ["answer"] and not only_letters(bounded)


def _bounded(profile: Profile, request: Request, schema: Schema) -> Schema:
    has_images = any(block["type"] == "image" for block in request.messages[-1].content_blocks)
    return bounded_schema(schema, request.prompt, profile, has_images=has_images)


def joined(options: dict[str, Any], constraint: dict[str, Any], profile: Profile) -> dict[str, Any]:
    """OpenAI's client takes a quarter less time over a schema that it is not asked to look into."""
    if not profile.is_compatible_server:
        return options | constraint
    return options | {"extra_body": options.get("extra_body", {}) | constraint}


def _temperature(profile: Profile, request: Request, settings: Settings) -> float | None:
    is_greedy = settings.temperature == 0 or (
        settings.temperature is None and not profile.samples_by_default
    )
    if not is_greedy:
        return settings.temperature
    return 0 if request.sample is None else _SAMPLING_TEMPERATURE


def images_in(message: BaseMessage) -> list[str]:
    """As data URLs. One that is given any other way stays as it is, to be refused.

    It raises for anything else that a person attached, which would otherwise be ignored.
    """
    urls = []
    for block in blocks_in(message):
        if block["type"] in _ATTACHED:
            is_inline = "base64" in block
            urls.append(
                f"data:image;base64,{block['base64']}" if is_inline else str(block.get("url", ""))
            )
        elif _is_attached(block, message):
            kind = block.get("value", block).get("type")
            raise BdogError(f"Only pictures and PDFs can be attached, and not {str(kind)[:40]}.")
    return urls


def has_attachments(message: BaseMessage) -> bool:
    return any(_is_attached(block, message) for block in blocks_in(message))


def without_images(message: BaseMessage) -> BaseMessage:
    blocks = [
        {"type": "text", "text": f"[{block['type']} left out]"}
        if _is_attached(block, message)
        else block
        for block in blocks_in(message)
    ]
    return message.model_copy(update={"content": blocks})


def blocks_in(message: BaseMessage) -> list[dict[str, Any]]:
    """In LangChain's standard shape. It does not know the shape of its own JavaScript clients."""
    if isinstance(message.content, list) and message.type == "human":
        message = HumanMessage([_from_javascript(block) for block in message.content])
    return [dict(block) for block in message.content_blocks]


def _from_javascript(block: Any) -> Any:
    match block:
        case {"type": "image" | "file" as kind, "data": str(data)} if "source_type" not in block:
            return {"type": kind, "base64": data}
    return block


def _is_attached(block: dict[str, Any], message: BaseMessage) -> bool:
    return block["type"] in _ATTACHED or (block["type"] != "text" and message.type == "human")
