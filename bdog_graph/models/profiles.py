"""What each kind of model can do. Other code asks a profile, and never tests a provider's name."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bdog_graph.base.settings import name_of_chat
from bdog_graph.blueprint.regions import Region
from bdog_graph.limits import MAX_IMAGE_EDGE

Dialect = Literal["openai", "gemini", "anthropic", "ollama", "embedded", "other"]
EMBEDDED_TYPE = "bdog-embedded"
OLLAMA_TYPE = "chat-ollama"
# Keys of a chat model's metadata.
COMPATIBLE_SERVER = "bdog_compatible_server"
SERVED = "bdog_served"
# These embedded models cut a picture into tiles, each as slow as a whole picture of that size.
TILING_MODELS = ("idefics3", "smolvlm")
TILE = 512  # pixels a side
_VERY_SMALL = 10**9  # parameters
# As in "SmolVLM-500M" and "qwen3.5:0.8b". A "1m" is the length of a context.
_SIZE_IN_A_NAME = re.compile(r"(?<=[-_:/ ])(?:(\d{3})m|(\d+(?:\.\d+)?)b)(?![a-z\d])")
_TOKENS_OF_ANY_PICTURE = 1120
_OVERSHOOT = 0.05  # past the picture's edge, as a share of it. Any more means another scale
SAMPLING = ("temperature", "top_p", "seed", "reasoning_effort")
_THINKING = re.compile(
    r"gpt-[5-9]|(^|/)o\d|gemini-(2\.5|[3-9]|\w+-latest)|claude-([a-z]+-)?[5-9](?!\d)|thinking|"
    r"qwen-?3\.[5-9]|gemma-?[4-9](?![\db])"
)
# Google's client drops the temperature and top_p for these, where others would refuse them.
_FIXED_SAMPLING = re.compile(r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])")


@dataclass(frozen=True)
class Boxes:
    """A model points best in the convention that it was trained on."""

    field: str = "box"
    scale: int | None = 1000  # None: in pixels of the picture as it was sent
    y_first: bool = False

    @property
    def order(self) -> str:
        return "[top, left, bottom, right]" if self.y_first else "[left, top, right, bottom]"

    def region(self, written: object, image: int, size: tuple[int, int]) -> Region:
        """Raises ValueError for anything but a box on a picture of that size."""
        if not (
            isinstance(written, list)
            and len(written) == 4
            and all(type(n) in (int, float) and abs(n) < 10**6 for n in written)
        ):
            raise ValueError("a box is four numbers")
        sides = zip(self._turned(written), self._extent(size), strict=True)
        left, top, right, bottom = box = [n / extent for n, extent in sides]
        if min(box) < -_OVERSHOOT or max(box) > 1 + _OVERSHOOT:
            raise ValueError("its box is off the picture")
        if min(right, 1) - max(left, 0) < 0.001 or min(bottom, 1) - max(top, 0) < 0.001:
            raise ValueError(f"its box is empty, or not in the order {self.order}")
        return Region.clipped(image, box)

    def written(self, region: Region, size: tuple[int, int]) -> list[int]:
        sides = zip(region.box, self._extent(size), strict=True)
        return [round(n) for n in self._turned([side * extent for side, extent in sides])]

    def _extent(self, size: tuple[int, int]) -> tuple[int, ...]:
        return (self.scale,) * 4 if self.scale else size * 2

    def _turned(self, box: Sequence[float]) -> Sequence[float]:
        return (box[1], box[0], box[3], box[2]) if self.y_first else box


@dataclass(frozen=True)
class Served:
    """What a server that people run themselves, such as Ollama or llama.cpp, tells of a model."""

    address: str
    parameters: int | None = None
    sees: bool = True
    thinks: bool = False
    calls_at_once: int | None = None


@dataclass(frozen=True)
class Profile:
    dialect: Dialect = "other"
    """Whose words a reply's schema is sent in. Other models are told it in the prompt."""
    max_tokens_option: str | None = None
    """The option that bounds a reply's length."""
    is_compatible_server: bool = False
    """It speaks OpenAI's Chat Completions API, at an address that the user has given."""
    served: Served | None = None
    """Such a server is slow, and its model may be weak. It can hold a list to a length."""
    takes: tuple[str, ...] = ("temperature",)
    """Those of the settings in SAMPLING that have an effect on it."""
    gives_logprobs_on_request: bool = False
    cache_mark: str | None = None
    """The key that marks a block as the end of a prefix to cache, if its provider needs one."""
    takes_cache_key: bool = False
    keeps_requests: bool = False
    """Its provider stores what it is sent, unless each request says otherwise."""
    thinks: bool = False
    """It may think before it replies without being asked to, which uses up tokens."""
    scores_given_replies: bool = False
    """It can say how likely it was to give a reply that we write for it."""
    samples_by_default: bool = True
    """Without a temperature it draws at random, rather than taking its likeliest token."""
    is_very_small: bool = False
    """It cannot point or edit a graph, so it is asked short questions in its own words."""
    boxes: Boxes | None = field(default_factory=Boxes)
    """How it writes a place on a picture. None if it cannot point."""
    reads_many_pages: bool = True
    """Otherwise it is shown only the likeliest page of a document."""
    image_edge: int = MAX_IMAGE_EDGE
    """The longest side that it is sent, unless the setting of that name says otherwise."""
    most_pixels: int | None = None
    """Its provider would shrink a larger picture, and boxes in pixels would then be misplaced."""
    longest_edge: int | None = None
    """The same for its longer side."""
    cuts_tiles: bool = False
    """It is given the picture as it is, and scales it to the image edge by itself."""
    runs_here: bool = False
    """It runs in this process, so it has no price and no timeout, and a retry cannot help."""
    questions_at_once: int = 8
    """A provider's rate limit asks for few. A local model is fastest with a full batch."""
    key_variables: tuple[str, ...] = ()
    default_model: str | None = None
    """Used when no model is named and one of those keys is set."""
    price_list: str | None = None
    """The provider's id in genai-prices, where that differs from its name here."""
    pixels_of_a_token: float | None = 32 * 32
    """None if every picture costs the same."""
    most_pixels_seen: int | None = None
    """Its provider shrinks a larger picture by itself, which misplaces no box."""
    detail: str | None = None
    """OpenAI's word for a picture that must not be shrunk, if the model takes it."""

    def tokens_of_a_picture(self, size: tuple[int, int], edge: int | None) -> int:
        """Roughly, for an estimate."""
        if self.pixels_of_a_token is None:
            return _TOKENS_OF_ANY_PICTURE
        pixels = size[0] * size[1] * min(1, (edge or self.image_edge) / max(size)) ** 2
        most = self.most_pixels or self.most_pixels_seen or pixels
        return int(min(pixels, most) / self.pixels_of_a_token)


OPENAI = Profile(
    dialect="openai",
    max_tokens_option="max_tokens",
    takes=SAMPLING,
    gives_logprobs_on_request=True,
    key_variables=("OPENAI_API_KEY",),
    default_model="gpt-5.4-mini",
)
GEMINI = Profile(
    dialect="gemini",
    max_tokens_option="max_output_tokens",
    takes=SAMPLING,
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    default_model="gemini-3.8-flash",
    price_list="google",
    pixels_of_a_token=None,
)
ANTHROPIC = Profile(
    dialect="anthropic",
    max_tokens_option="max_tokens",
    takes=("temperature", "top_p", "reasoning_effort"),
    cache_mark="cache_control",
    pixels_of_a_token=750,
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
)
OLLAMA = Profile(
    dialect="ollama",
    max_tokens_option="max_tokens",
    takes=SAMPLING,
    gives_logprobs_on_request=True,
    questions_at_once=2,
)
LOCAL = Profile(
    dialect="embedded",
    max_tokens_option="max_tokens",
    takes=("temperature", "seed"),
    scores_given_replies=True,
    samples_by_default=False,
    runs_here=True,
    questions_at_once=16,
    pixels_of_a_token=96 * 96,
)
_GPT: dict[str, Any] = {"boxes": Boxes(scale=999), "pixels_of_a_token": 32 * 32 / 1.2}
# By a pattern in the model's name, whichever server it is behind.
_FAMILIES: dict[str, dict[str, Any]] = {
    "gemini|gemma": {"boxes": Boxes("box_2d", y_first=True)},
    # From 4.7. In a request with over 20 pictures, none may pass 2,000 pixels a side.
    r"claude-(?:[a-z]+-)?(?:4[-.][7-9]|[5-9])(?!\d)|claude-mythos": {
        "boxes": Boxes(scale=None),
        "image_edge": 2000,
        "longest_edge": 2576,
        "most_pixels": 3_588_000,
    },
    "claude": {
        "boxes": Boxes(scale=None),
        "image_edge": 1568,
        "longest_edge": 1568,
        "most_pixels": 1_150_000,
    },
    r"qwen-?2[._]5": {"boxes": Boxes("bbox_2d", scale=None), "most_pixels": 1_000_000},
    "qwen": {"boxes": Boxes("bbox_2d")},
    r"gpt-5\.[4-9].*(mini|nano)": _GPT | {"most_pixels_seen": 2500 * 32 * 32},
    r"gpt-(5\.[4-9]|[6-9])": _GPT | {"detail": "original"},
    r"gpt|^o\d": _GPT | {"most_pixels_seen": 1536 * 32 * 32},
}
BY_PROVIDER = {
    "openai": OPENAI,
    "google_genai": GEMINI,
    "anthropic": ANTHROPIC,
    "ollama": OLLAMA,
    "local": LOCAL,
}
_BY_CHAT_TYPE = {
    "openai-chat": OPENAI,
    "azure-openai-chat": OPENAI,
    "chat-google-generative-ai": GEMINI,
    "anthropic-chat": ANTHROPIC,
    EMBEDDED_TYPE: LOCAL,
}


def profile_of_spec(spec: str) -> Profile:
    """As much as the provider's name tells, before anything is imported or loaded."""
    return BY_PROVIDER.get(spec.partition(":")[0], Profile())


def profile_of_name(spec: str) -> Profile:
    """With what the model's name tells too."""
    return replace(profile_of_spec(spec), **_family_of(spec.partition(":")[2].lower()))


def _family_of(name: str) -> dict[str, Any]:
    return next((facts for pattern, facts in _FAMILIES.items() if re.search(pattern, name)), {})


def profile_of_chat(chat: object) -> Profile:
    """Of a chat model that we built or a caller passed in, also through `bind` and the like."""
    inner: Any = getattr(chat, "bound", chat)
    kind, metadata = getattr(inner, "_llm_type", ""), getattr(inner, "metadata", None) or {}
    is_compatible, served = bool(metadata.get(COMPATIBLE_SERVER)), metadata.get(SERVED)
    profile = OLLAMA if served and kind == OLLAMA_TYPE else _BY_CHAT_TYPE.get(kind, Profile())
    name = (name_of_chat(inner) or "").lower()
    thinks = served.thinks if profile is OLLAMA and served else bool(_THINKING.search(name))
    profile = replace(
        profile,
        **_family_of(name),
        thinks=thinks,
        served=served,
        is_compatible_server=is_compatible,
    )
    if profile.dialect == "openai" and not is_compatible:  # unless its owner has chosen
        profile = replace(profile, keeps_requests=getattr(inner, "store", None) is None)
    if profile.dialect == "openai" and (number := re.search(r"gpt-(\d)(?:\.(\d+))?(?!\d)", name)):
        has_breakpoints = (int(number[1]), int(number[2] or 0)) >= (5, 6)
        mark = "prompt_cache_breakpoint" if has_breakpoints else None
        profile = replace(profile, takes_cache_key=True, cache_mark=mark)
    if profile.dialect == "gemini" and _FIXED_SAMPLING.search(name):
        return replace(profile, takes=("seed", "reasoning_effort"))
    counted = inner.parameters if profile.runs_here else served and served.parameters
    if (counted or _parameters_named(name)) < _VERY_SMALL:
        profile = replace(
            profile,
            is_very_small=True,
            boxes=None,
            reads_many_pages=False,
            samples_by_default=False,
            image_edge=profile.image_edge if profile.runs_here else TILE,
        )
    cuts_tiles = profile.runs_here and inner.cuts_tiles
    return replace(profile, cuts_tiles=True, image_edge=TILE) if cuts_tiles else profile


def _parameters_named(name: str) -> float:
    sizes = [float(m or 0) * 1e6 + float(b or 0) * 1e9 for m, b in _SIZE_IN_A_NAME.findall(name)]
    return max(sizes, default=math.inf)


def questions_at_once(models: Iterable[str], fields: int = 1) -> int:
    """A model in this process is asked a form's fields side by side, and those fill its batch."""
    profiles = [*map(profile_of_spec, models)] or [Profile()]
    return max(
        max(each.questions_at_once // fields**2, 1) if each.runs_here else each.questions_at_once
        for each in profiles
    )
