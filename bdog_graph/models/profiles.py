"""What each kind of model can do. Other code asks a profile, and never tests a provider's name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

Dialect = Literal["openai", "gemini", "embedded", "other"]
EMBEDDED_TYPE = "bdog-embedded"
COMPATIBLE_SERVER = "bdog_compatible_server"  # a key of a chat model's metadata
_VERY_SMALL = 10**9  # parameters


@dataclass(frozen=True)
class Profile:
    dialect: Dialect = "other"
    """Whose words a reply's schema is sent in. Other models are told it in the prompt."""
    room_option: str | None = None
    """The option that bounds a reply's length."""
    needs_older_room_option: bool = False
    """OpenAI's client sends `max_completion_tokens`, which Ollama and others ignore."""
    takes_seed: bool = False
    gives_logprobs_on_request: bool = False
    scores_given_replies: bool = False
    """It can say how likely it was to give a reply that we write for it."""
    samples_by_default: bool = True
    """Without a temperature it draws at random, rather than taking its likeliest token."""
    is_very_small: bool = False
    """It follows a grammar better than instructions, and fills any room that it is given."""
    runs_here: bool = False
    """It runs in this process, so it has no price and no timeout, and a retry cannot help."""
    questions_at_once: int = 8
    """A provider's rate limit asks for few. A local model is fastest with a full batch."""
    key_variables: tuple[str, ...] = ()
    default_model: str | None = None
    """Used when no model is named and one of those keys is set."""
    price_list: str | None = None
    """The provider's id in genai-prices, where that differs from its name here."""


OPENAI = Profile(
    dialect="openai",
    room_option="max_tokens",
    takes_seed=True,
    gives_logprobs_on_request=True,
    key_variables=("OPENAI_API_KEY",),
    default_model="gpt-5.4-mini",
)
GEMINI = Profile(
    dialect="gemini",
    room_option="max_output_tokens",
    takes_seed=True,
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    default_model="gemini-3.8-flash",
    price_list="google",
)
LOCAL = Profile(
    dialect="embedded",
    room_option="max_tokens",
    takes_seed=True,
    scores_given_replies=True,
    samples_by_default=False,
    runs_here=True,
    questions_at_once=16,
)
BY_PROVIDER = {"openai": OPENAI, "google_genai": GEMINI, "local": LOCAL}
_BY_CHAT_TYPE = {
    "openai-chat": OPENAI,
    "azure-openai-chat": OPENAI,
    "chat-google-generative-ai": GEMINI,
    EMBEDDED_TYPE: LOCAL,
}


def profile_of_spec(spec: str) -> Profile:
    """As much as the provider's name tells, before anything is imported or loaded."""
    return BY_PROVIDER.get(spec.partition(":")[0], Profile())


def profile_of_chat(chat: object) -> Profile:
    """Of a chat model that we built or a caller passed in, also through `bind` and the like."""
    inner: Any = getattr(chat, "bound", chat)
    profile = _BY_CHAT_TYPE.get(getattr(inner, "_llm_type", ""), Profile())
    if profile.runs_here:
        return replace(profile, is_very_small=inner.parameters < _VERY_SMALL)
    if (getattr(inner, "metadata", None) or {}).get(COMPATIBLE_SERVER):
        return replace(profile, needs_older_room_option=True)
    return profile
