"""What a provider's error means for the user, and whether trying again can help."""

import os
import re
import time
from collections.abc import Iterable
from email.utils import mktime_tz, parsedate_tz

from langchain_core import exceptions

from bdog_graph.base.settings import OBJECT
from bdog_graph.errors import BdogError
from bdog_graph.models.profiles import profile_of_spec
from bdog_graph.models.providers import key_variable

TRANSIENT = "unavailable"
# These would fail every other question in the same way.
FATAL = ("setup", "auth", "model", "quota", "vision")

_QUOTA = re.compile(
    r"insufficient_quota|billing_hard_limit|credit.balance|(spend|usage)_limit_exceeded|"
    r"credits are depleted|Per[ -]?Day|"
    r"specified (workspace )?API usage limits|limit: 0\b",
    re.I,
)
_ELSEWHERE = re.compile(r"unsupported_country|(territory|location) (is )?not supported", re.I)
_NO_MEMORY = re.compile(r"requires more system memory|cudaMalloc failed|unable to allocate", re.I)
# From a user's own chat model, these are faults in its code, and not outages.
_BUGS = (LookupError, AttributeError, NameError, TypeError, AssertionError, NotImplementedError)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)", re.I)
_NO_VISION = re.compile(
    r"image_url is only supported|not a multi-?modal|unknown variant .image_url|"
    r"(not support|unsupported).{0,30}(image|vision|multi-?modal)(?! format)|"
    r"(image|vision) input.{0,30}not (supported|enabled)|At most 0 image|"
    r"missing data required for image input",
    re.I,
)
_BAD_IMAGE = re.compile(r"invalid_image|image_parse_error|an unsupported image", re.I)
# These come as a 429 or a 500, and yet no wait would help.
_NEVER_FITS = re.compile(r"Request.too.large|only supports one image", re.I)
_TOO_LONG = re.compile(
    r"context (length|size|window)|maximum model length|model takes at most", re.I
)
_OUT_OF_TOKENS = re.compile(r"max_tokens or model output limit was reached", re.I)
_BLOCKED = re.compile(r"content_policy|content.?filter|invalid_prompt|safety system", re.I)
_PASSING = re.compile(r"temporar|overloaded|timed? ?out", re.I)
_REFUSING = re.compile(r"support|invalid|pars(e|ing)|conver(t|sion)|unknown|not implemented", re.I)
_TOO_LARGE = re.compile(r"too (large|complex|many|deep|long)|exceeds|at most|limit", re.I)
_TOKEN_LIMIT = re.compile(
    r"\(I?TPM\): Limit (\d+)|limit of ([\d,]+) (?:input )?tokens per minute|"
    r"InputTokens\w*PerMinute.{0,300}?quotaValue\W+(\d+)",
    re.I,
)
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_SCHEMA_WORDS = (
    r"response_?format|json_?schema|response_?schema|structured output|JSON mode|grammar|"
    r"invalid format|output_config.format|output.format|schema is too complex"
)
_OPTION_WORDS = {
    "schema": _SCHEMA_WORDS,
    "temperature": r"\btemperature\b",
    "top_p": r"\btop_?p\b",
    "reasoning_effort": r"effort|thinking.?level|not support thinking",
    "store": r"\bstore\b",
    "seed": r"\bseed\b",
    "detail": r"\.detail\b|image detail|'original'",
    "logprobs": r"log.?prob",
    "max_tokens": r"\bmax_completion_tokens\b",  # as OpenAI's client spells it
    "extra_body": r"\bmax_tokens\b",
    **{name: name for name in ("prompt_cache_key", "prompt_cache_options")},
    **{name: name for name in ("prompt_cache_breakpoint", "cache_control")},  # these mark a block
}


def classify(error: Exception, spec: str) -> BdogError:
    if isinstance(error, BdogError):
        return error
    said, status = _said(error), _status(error)
    key = key_variable(spec)
    if status == 402 or _QUOTA.search(said):
        kind, advice = "quota", "has no quota left. Add credit, or choose another model"
    elif status in (400, 403) and _ELSEWHERE.search(said):
        kind, advice = "auth", "is not offered in this machine's region"
    elif _NO_MEMORY.search(said) and status:
        kind, advice = "model", "does not fit in its server's memory. Choose a smaller model"
    elif status in (401, 403) or _BAD_KEY.search(said):
        kind, advice = "auth", f"refused the key. Check {key}"
    elif _NO_VISION.search(said) and not _BAD_IMAGE.search(said):
        kind, advice = "vision", "does not take images. Choose a vision model"
    elif status == 404:
        kind, advice = "model", "was not found. Check the model's name and the server's address"
    elif isinstance(error, exceptions.ContextOverflowError) or _TOO_LONG.search(said):
        kind = "context"
        advice = "has too short a context for this prompt. Send less, or lower max_tokens"
    elif isinstance(error, exceptions.ModelRefusalError) or _BLOCKED.search(said):
        kind, advice = "refused", "declined the request"
    elif _NEVER_FITS.search(said) or (400 <= (status or 0) < 500 and status not in (408, 409, 429)):
        kind, advice = "request", "rejected the request"
    elif profile_of_spec(spec).runs_here:
        kind, advice = "internal", "could not be run"
    elif spec.startswith(f"{OBJECT}:") and isinstance(error, _BUGS):
        kind, advice = "internal", f"raised {type(error).__name__}"
    else:
        # Timeouts, dropped connections, 429, 5xx, and replies that are not what the API promises.
        kind, advice = TRANSIENT, "gave no reply"
    return BdogError(f"{spec} {advice}. ({said[:400] or type(error).__name__})", kind)


def ran_out_of_tokens(error: Exception) -> bool:
    """OpenAI reports a reply that was all spent on thinking as a bad request."""
    return bool(_OUT_OF_TOKENS.search(_said(error)))


def wants_fewer_tokens(error: Exception) -> bool:
    """vLLM refuses a prompt that fits its context unless the reply's `max_tokens` fit as well."""
    said = _said(error)
    names_the_limit = re.search(r"max_(completion_)?tokens|in the completion|output tokens", said)
    return _status(error) == 400 and bool(names_the_limit and _TOO_LONG.search(said))


def rejected_option(error: Exception, sent: Iterable[str]) -> str | None:
    """Which of our optional parameters the server, or its client, says it does not take."""
    status, said = _status(error), _said(error)
    if status in (401, 404, 408, 429) or not (status or isinstance(error, TypeError | ValueError)):
        return None
    # Some small servers refuse with a 500. Any other failure of a server's own says nothing of us.
    if (
        (status or 0) > 501
        or _PASSING.search(said)
        or (status == 500 and not _REFUSING.search(said))
    ):
        return None
    # A refusal names the option at fault first, and may go on to suggest another.
    found = {n: re.search(_OPTION_WORDS[n], said, re.I) for n in sent if n in _OPTION_WORDS}
    places = {name: match.start() for name, match in found.items() if match}
    return min(places, key=places.__getitem__, default=None)


def requested_wait(error: Exception) -> float | None:
    """Seconds from the response's headers, or else from the error's words."""
    for each in (error, error.__cause__):
        headers = getattr(getattr(each, "response", None), "headers", None) or {}
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
                return float(headers[name]) * unit
        if date := parsedate_tz(headers.get("retry-after")):
            return max(mktime_tz(date) - time.time(), 0)
    delay = re.search(
        r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?[a-z]+ ?)+)",
        _said(error),
        re.I,
    )
    parts = re.findall(
        r"(\d+(?:\.\d+)?) ?(ms|h|m|s)", delay[1].lower().replace("millis", "ms") if delay else ""
    )
    return sum(float(number) * _UNITS[unit] for number, unit in parts) or None


def token_limit(error: Exception) -> int | None:
    """The tokens a minute that a refused call's provider allows, if those are what ran out."""
    named = _TOKEN_LIMIT.search(_said(error)) if is_rate_limit(error) else None
    return int(next(filter(None, named.groups())).replace(",", "")) or None if named else None


def is_too_large(error: Exception) -> bool:
    """Of a refused schema: whether the provider takes smaller ones."""
    return bool(_TOO_LARGE.search(_said(error)))


def is_rate_limit(error: Exception) -> bool:
    return _status(error) == 429


def _said(error: Exception) -> str:
    """The message, and what only the response's body holds: its code, or a proxy's own field."""
    text, body = str(error), getattr(error, "body", None)
    parts = [body.get(name) for name in ("code", "detail")] if isinstance(body, dict) else []
    unsaid = [str(part) for part in parts if isinstance(part, str | list) and str(part) not in text]
    return _without_keys(" ".join(" ".join([text, *unsaid]).split()))


def _status(error: Exception) -> int | None:
    codes = (
        getattr(e, name, None) for e in (error, error.__cause__) for name in ("status_code", "code")
    )
    return next((code for code in codes if isinstance(code, int)), None)


def _without_keys(text: str) -> str:
    """Some servers quote the key they refuse, and errors are stored and traced."""
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), f"<{name}>")
    return text
