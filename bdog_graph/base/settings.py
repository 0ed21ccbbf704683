"""Everything that shapes a run. Flags, the Python API and the server's context all fill this."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    WrapValidator,
)
from pydantic.json_schema import SkipJsonSchema

from bdog_graph.base.user_code import is_a_langchain_tool
from bdog_graph.base.values.locales import locale_named
from bdog_graph.blueprint.parts import DEFAULT_SIZE
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import (
    MAX_DEBATERS,
    MAX_ENTITIES,
    MAX_IMAGE_EDGE,
    MAX_PAGES,
    MAX_PAGES_AT_ONCE,
    MAX_ROUNDS,
    MAX_SAMPLES,
    MAX_TOOLS,
)

ReviewPoint = Literal["blueprint", "round", "verdict", "deadlock", "unsure"]
NO_BEARING_ON_ANSWERS = {"timeout", "attempts", "trace_images", "cache"}
WHEN_TO_REVIEW = {"review", "threshold"}
SEATS = ("proponent", "opponent", "moderator")  # the settings that name a user's function
FUNCTION = "function:"  # begins the stored name of one that was passed in from Python
TOOL = "tool:"  # the same for a LangChain tool
_AT_THE_END: tuple[ReviewPoint, ...] = ("verdict", "unsure")
# Each method, with the points at which it can wait for a person.
METHODS: dict[str, tuple[ReviewPoint, ...]] = {
    **dict.fromkeys(("bdog", "adaptive"), ("blueprint", "round", "deadlock", *_AT_THE_END)),
    **dict.fromkeys(("direct", "cot", "ddcot", "self-correct", "vote"), _AT_THE_END),
    "mad": ("deadlock", *_AT_THE_END),
    "graph-only": ("blueprint", *_AT_THE_END),
}
BUILT_IN_TOOLS = ZOOM, READ, MEASURE = "zoom", "read", "measure"
OBJECT = "object"  # the provider of a chat model that was passed in from Python


def review_points(method: str) -> tuple[ReviewPoint, ...]:
    """It raises if there is no such method."""
    if file_and_function(method):
        return _AT_THE_END
    if "=" in method:
        raise BdogError("Only `bdog eval` takes settings inside --method. Use --set KEY=VALUE.")
    if method not in METHODS:
        known = ", ".join(METHODS)
        raise BdogError(f"There is no method '{method}'. Choose from {known}, or FILE.py:FUNCTION.")
    return METHODS[method]


def has_graph(method: str) -> bool:
    return "blueprint" in review_points(method)


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


class Named(str):
    """The name of an object that was passed in from Python, such as a chat model or a tool.

    Only the name is stored, so the object must be passed again when the debate is resumed.
    """

    given: Any


def _named(name: str, given: object) -> Named:
    named = Named(name)
    named.given = given
    return named


def _with_named_objects(given: Any, validate: Callable[[Any], Any], about: ValidationInfo) -> Any:
    """For a setting that names models or tools. Pydantic itself would keep only plain strings."""
    is_one = str(about.field_name).endswith("_model")
    items = [given] if is_one or hasattr(given, "ainvoke") else _split_commas(given)
    if not isinstance(items, list | tuple):
        return validate(items)
    names = [
        _name_of(each, str(about.field_name), place) if hasattr(each, "ainvoke") else each
        for place, each in enumerate(items, 1)
    ]
    objects = {name: name for name in names if isinstance(name, Named)}
    checked = validate(names[0] if is_one else names)
    return objects.get(checked, checked) if is_one else [objects.get(e, e) for e in checked]


def _name_of(given: Any, setting: str, place: int) -> Named:
    if setting == "tools":
        if not is_a_langchain_tool(given):
            raise ValueError(f"{type(given).__name__} is not a LangChain tool")
        return _named(TOOL + given.name, given)
    # Two seats may have the same model with other options, so the seat is part of its name.
    name = name_of_chat(given) or type(given).__name__
    return _named(f"{OBJECT}:{name}#{setting.partition('_')[0]}{place}", given)


_WITH_OBJECTS = WrapValidator(_with_named_objects)
_Spec = Annotated[str | None, _WITH_OBJECTS]
_Specs = Annotated[list[str], _WITH_OBJECTS]


def _known_seat(given: object) -> object:
    if isinstance(given, str) and not (file_and_function(given) or given.startswith(FUNCTION)):
        if given:
            raise ValueError(f"give FILE.py:FUNCTION, not '{given}'")
        return None
    return given


def _seat_name(given: object) -> str:
    name = getattr(given, "__qualname__", type(given).__name__)
    return given if isinstance(given, str) else FUNCTION + name


def _is_given(function: object) -> object:
    if function is None:
        raise ValueError("give a function, or FILE.py:FUNCTION")
    return function


_Seat = Annotated[
    str | SkipJsonSchema[Callable[..., Any]] | None,
    AfterValidator(_known_seat),
    PlainSerializer(_seat_name, when_used="json-unless-none"),
]


_Verifiers = Annotated[
    list[Annotated[_Seat, AfterValidator(_is_given)]],
    BeforeValidator(lambda given: [given] if callable(given) else _split_commas(given)),
]


def _usual_rounds(chosen: dict[str, Any]) -> int:
    return 1 if chosen.get("method") == "adaptive" else 3


def usual_tools(chosen: dict[str, Any]) -> list[str]:
    return installed_tools() if chosen.get("method") in ("bdog", "adaptive") else []


def _known_tools(names: list[str]) -> list[str]:
    if names == ["none"]:
        return []
    for name in names:
        if name not in BUILT_IN_TOOLS and not (file_and_function(name) or name.startswith(TOOL)):
            known = f"{', '.join(BUILT_IN_TOOLS)} and FILE.py:FUNCTION"
            raise ValueError(f"give {known}, or none alone, not '{name}'")
    return [each for each in BUILT_IN_TOOLS if each in names] + sorted({*names} - {*BUILT_IN_TOOLS})


def _known_locale(name: str | None) -> str | None:
    return str(locale_named(name)) if name else None


class Settings(BaseModel):
    """How a question is answered. A debate keeps its settings, so they hold when it is resumed."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    method: str = "bdog"
    """How to answer: `bdog` for the debate, `adaptive`, or one of the simpler methods."""
    model: str | None = None
    """The model for every role that has none of its own, as PROVIDER:NAME. Unset, it is chosen
    by the API keys that are set."""
    blueprint_model: _Spec = None
    """The model that draws the first graph."""
    proponent_models: _Specs = []
    """The proponents' models. With several debaters, they are dealt out in turn."""
    opponent_models: _Specs = []
    """The same for the opponents. The first also does the second reading."""
    moderator_model: _Spec = None
    """The model that rules on disputes and answers."""
    proponent: _Seat = None
    """Your own function, as FILE.py:FUNCTION, which takes the proponent's seat from the model."""
    opponent: _Seat = None
    """The same for the opponent."""
    moderator: _Seat = None
    """The same for the moderator."""
    rounds: int = Field(default_factory=_usual_rounds, ge=1, le=MAX_ROUNDS)
    """The most rounds that a debate may have. For `adaptive`, the default is 1."""
    debaters: int = Field(default=1, ge=1, le=MAX_DEBATERS)
    """How many debaters each side has. They work in parallel."""
    max_entities: int = Field(default=DEFAULT_SIZE, ge=1, le=MAX_ENTITIES)
    """The most entities that a graph may have."""
    tolerance: int = Field(default=0, ge=0)
    """How many items the two sides' graphs may differ by, and still count as matching."""
    hide_options: bool = False
    """Show the options only to the calls that answer, and not to the debaters."""
    tools: Annotated[list[str], AfterValidator(_known_tools), _WITH_OBJECTS] = Field(
        default_factory=usual_tools, max_length=MAX_TOOLS
    )
    """Any of `zoom`, `read`, `measure` and your own FILE.py:FUNCTION; or `none`, which gives the
    paper's debate. The simpler methods have none unless you name some."""
    verifiers: _Verifiers = Field(default=[], max_length=MAX_TOOLS)
    """Your own checks, each as FILE.py:FUNCTION, which confirm or object as ours do."""
    locale: Annotated[str | None, AfterValidator(_known_locale)] = None
    """How numbers and dates are printed, such as de_DE. Unset, the document's own text decides."""
    precedents: bool = True
    """Learn where each field stands from your decisions on other files. It needs the tool `read`.
    In an evaluation, the default is false."""
    stop: Literal["graphs", "answers"] = "graphs"
    """With `graphs`, a debate ends when the graphs match. With `answers`, it also ends once
    everybody gives the same answer and none of its grounds is disputed."""
    image_edge: int | None = Field(default=None, ge=64, le=2 * MAX_IMAGE_EDGE)
    """The longest side of a picture as a model sees it, from 64 to 4096 pixels. Unset, it depends
    on the model."""
    samples: int = Field(default=5, ge=1, le=MAX_SAMPLES)
    """How many answers the method `vote` draws."""
    debate_below: float = Field(default=0.8, ge=0, le=1)
    """The method `adaptive` debates an answer only if its confidence is below this."""
    margin: float = Field(default=0, ge=0, le=1)
    """In `adaptive`, how much more probable than a single question's first answer another must
    be, after the debate, to replace it."""
    debate: bool = True
    """False makes `adaptive` stop at its first answer, to show what the debate adds."""
    examples: str | None = None
    """A JSONL file of worked examples, which the method `direct` is shown before the question."""
    review: Annotated[list[ReviewPoint], BeforeValidator(_split_commas)] = []
    """Where the debate waits for a person: any of `unsure`, `verdict`, `blueprint`, `round` and
    `deadlock`."""
    threshold: float = Field(default=0.8, ge=0, le=1)
    """With the review point `unsure`, an answer with less confidence than this waits."""
    seed: int | None = Field(default=None, ge=0, lt=2**30)
    """Makes sampling repeatable, as far as the provider allows."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """How freely a model samples. Unset, a provider uses its own default, and a very small model
    takes its likeliest token."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """Sample only from the likeliest tokens that make up this share. Unset, the provider's own."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    """How long a model may think before it replies: `none`, `minimal`, `low`, `medium`, `high`,
    `xhigh` or `max`. Unset, it is the provider's default."""
    max_tokens: int = Field(default=4096, ge=1, le=100_000)
    """The most tokens of one reply, with any thinking. If you leave it as it is, a model that
    thinks gets 25,000."""
    timeout: float = Field(default=120, gt=0, le=3600)
    """Seconds to wait for one reply. If you leave it as it is, it grows with the reply's room."""
    attempts: int = Field(default=5, ge=1, le=20)
    """How often one call is tried, whether the provider failed or its reply was unreadable."""
    prompts: str | None = None
    """A folder whose files replace the built-in prompts of the same name."""
    trace_images: bool = False
    """Include the pictures in LangSmith traces."""
    cache: bool = False
    """Keep each reply, and give it again to an identical request without a call."""


def with_changes(settings: Settings | None, changes: Mapping[str, Any]) -> Settings:
    if not isinstance(settings, Settings | None):
        raise BdogError(f"settings takes a Settings, not {type(settings).__name__}.")
    base = {name: getattr(settings, name) for name in settings.model_fields_set} if settings else {}
    try:
        return Settings.model_validate({**base, **changes})
    except ValidationError as error:
        raise BdogError(f"Bad setting: {describe_invalid(error)}.") from None


def require_fit_for_forms(settings: Settings) -> None:
    if settings.examples or not settings.debate:
        raise BdogError("A form cannot go with examples or debate=false.")


def functions_in(settings: Settings) -> dict[str, object]:
    """Those passed in from Python. A state holds only their names, so a host must be given them."""
    seats = {seat: given for seat in SEATS if callable(given := getattr(settings, seat))}
    return seats | (
        {"verifiers": settings.verifiers} if any(map(callable, settings.verifiers)) else {}
    )


def objects_in(settings: Settings) -> dict[str, Any]:
    """The chat models and tools that were passed in from Python, by their stored names."""
    names = [*models_named(settings), *settings.tools]
    return {str(each): each.given for each in names if isinstance(each, Named)}


def model_for(settings: Settings, role: str, seat: int = 0) -> str:
    by_role: dict[str, Sequence[str | None]] = {
        "blueprint": [settings.blueprint_model],
        "proponent": settings.proponent_models,
        "opponent": settings.opponent_models,
        "moderator": [settings.moderator_model],
    }
    own = by_role.get(role) or [None]
    return own[seat % len(own)] or str(settings.model)


def models_named(settings: Settings) -> list[str]:
    specs = [settings.model, settings.blueprint_model, settings.moderator_model]
    specs += [*settings.proponent_models, *settings.opponent_models]
    return list(dict.fromkeys(spec for spec in specs if spec))


def most_pages(settings: Settings) -> int:
    return MAX_PAGES if has_graph(settings.method) else MAX_PAGES_AT_ONCE


def has_witnesses(settings: Settings) -> bool:
    """The paper's debate has none. `adaptive` could never leave without its second reading."""
    return settings.method == "adaptive" or (settings.method == "bdog" and bool(settings.tools))


def has_a_function(settings: Settings) -> bool:
    """Whether a user's own function takes any seat."""
    return any(getattr(settings, seat) for seat in SEATS)


def installed_tools() -> list[str]:
    return [ZOOM] + [READ] * has_ocr() + [MEASURE] * _has_a_sandbox()


@cache
def _has_a_sandbox() -> bool:
    return bool(find_spec("pydantic_monty") and find_spec("cv2"))


def has_ocr() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def file_and_function(name: str) -> tuple[Path, str] | None:
    """None for a name of any other kind."""
    file, _, function = name.rpartition(":")
    return (Path(file), function) if file.endswith(".py") else None


def name_of_chat(chat: object) -> str | None:
    names = (getattr(chat, attribute, None) for attribute in ("model_name", "model"))
    return next((name for name in names if isinstance(name, str)), None)


def has_users_tools(settings: Settings) -> bool:
    return any(each not in BUILT_IN_TOOLS for each in settings.tools)
