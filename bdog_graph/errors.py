"""The one exception that the package raises on purpose."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError

_REPR_PREFIX = "BdogError("


class BdogError(ValueError):
    """A failure with a one-line `message` for people and a `kind` for programs."""

    def __init__(
        self, message: str, kind: str = "input", calls: list[dict[str, Any]] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self._calls = calls or []

    def __repr__(self) -> str:
        # A checkpoint keeps only the repr of a node's exception, so it must carry everything.
        fields = {"message": self.message, "kind": self.kind, "calls": self._calls}
        return f"{_REPR_PREFIX}{json.dumps(fields)})"


def spent_calls(error: BdogError) -> list[dict[str, Any]]:
    """The model calls that were paid for before `error` was raised."""
    return error._calls


def from_checkpoint(stored: object) -> BdogError | None:
    """The failure that a checkpoint recorded for a node, or None if the node was cancelled."""
    text = stored if isinstance(stored, str) else repr(stored)
    if text.startswith(_REPR_PREFIX):
        return BdogError(**json.loads(text[len(_REPR_PREFIX) : -1]))
    if text.startswith(("CancelledError", "KeyboardInterrupt")):
        return None
    return BdogError(text, "internal")


def describe_invalid(error: ValidationError) -> str:
    """Pydantic's findings on one line."""
    findings = []
    for finding in error.errors()[:3]:
        place = ".".join(str(part) for part in finding["loc"])
        cause = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "extra_forbidden":
            cause = "unknown name"
        findings.append(f"{place}: {cause}" if place else cause)
    return "; ".join(findings)


def missing_extra(extra: str, purpose: str) -> BdogError:
    return BdogError(
        f"{purpose} needs the '{extra}' extra. In the project's folder, run: "
        f"pip install '.[{extra}]'",
        "setup",
    )
