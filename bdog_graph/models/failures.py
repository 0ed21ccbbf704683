"""What a provider's error means for the user, and whether trying again can help."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from langchain_core import exceptions

from bdog_graph.errors import BdogError
from bdog_graph.models import specs

TRANSIENT = "unavailable"
# These would fail every other question in the same way.
FATAL = ("setup", "auth", "model", "quota", "vision")

_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|credit balance|PerDay|limit: 0\b", re.I)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)", re.I)
_NO_VISION = re.compile(
    r"image_url is only supported|not a multi-?modal|unknown variant .image_url|"
    r"(not support|unsupported).{0,30}(image|vision|multi-?modal)(?! format)|"
    r"(image|vision) input.{0,30}not (supported|enabled)",
    re.I,
)
_BAD_IMAGE = re.compile(r"invalid_image|image_parse_error|an unsupported image", re.I)
_TOO_LONG = re.compile(r"context (length|size|window)|maximum model length", re.I)
_BLOCKED = re.compile(r"content_policy|content.?filter|invalid_prompt|safety system", re.I)
_SCHEMA_WORDS = (
    r"response_?format|json_?schema|response_?schema|structured output|JSON mode|grammar"
)


def classify(error: Exception, spec: str) -> BdogError:
    if isinstance(error, BdogError):
        return error
    said, status = _without_keys(" ".join(str(error).split())), _status(error)
    key = specs.key_variable(specs.split(spec)[0])
    if status == 402 or _QUOTA.search(said):
        kind, advice = "quota", "has no quota left. Add credit, or choose another model"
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
    elif status is not None and 400 <= status < 500 and status not in (408, 409, 429):
        kind, advice = "request", "rejected the request"
    elif specs.split(spec)[0] == "local":
        kind, advice = "internal", "could not be run"
    else:
        # Timeouts, dropped connections, 429, 5xx, and replies that are not what the API promises.
        kind, advice = TRANSIENT, "gave no reply"
    return BdogError(f"{spec} {advice}. ({said[:400] or type(error).__name__})", kind)


def rejected_option(error: Exception, sent: Iterable[str]) -> str | None:
    """Which of our optional parameters the server, or its client, says it does not take."""
    if _status(error) in (401, 404, 429) or not (_status(error) or isinstance(error, TypeError)):
        return None
    patterns = {"schema": _SCHEMA_WORDS, "temperature": r"\btemperature\b", "seed": r"\bseed\b"}
    patterns["logprobs"] = r"log.?prob"
    return next(
        (n for n in sent if n in patterns and re.search(patterns[n], str(error), re.I)), None
    )


def requested_wait(error: Exception) -> float | None:
    """Seconds from a Retry-After header, or from Gemini's retryDelay."""
    for each in (error, error.__cause__):
        headers = getattr(getattr(each, "response", None), "headers", None) or {}
        if re.fullmatch(r"\d+(\.\d+)?", headers.get("retry-after", "")):
            return float(headers["retry-after"])
    delay = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error))
    return float(delay[1]) if delay else None


def _status(error: Exception) -> int | None:
    codes = (
        getattr(e, name, None) for e in (error, error.__cause__) for name in ("status_code", "code")
    )
    return next((code for code in codes if isinstance(code, int)), None)


def _without_keys(text: str) -> str:
    """Some servers quote the key they refuse, and errors are stored and traced."""
    for name, value in os.environ.items():
        if name.endswith("_KEY") and len(value) >= 8:
            text = text.replace(value, f"<{name}>")
    return text
