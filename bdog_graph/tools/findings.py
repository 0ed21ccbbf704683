"""What a tool gives back."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from bdog_graph.blueprint.parts import Frozen, Value
from bdog_graph.blueprint.regions import Region


class Finding(Frozen):
    """Something that a tool found, such as one line of print, and its place."""

    text: Value
    region: Region


class Look(BaseModel):
    """One use of a tool on one picture."""

    tool: str
    image: int
    findings: list[Finding] = []
    region: Region | None = None  # of a close-up
    asked_by: str | None = None  # the debater who asked for that close-up
    round: int = 0
    seconds: float | None = None  # None if it had been done before
    error: str | None = None


def failures_of(looks: Sequence[Look]) -> list[str]:
    """A sentence for each tool that failed."""
    causes = {look.tool: look.error for look in looks if look.error}
    return [
        f"The tool {tool} failed, so facts were not checked against it: {cause.rstrip('.')}."
        for tool, cause in causes.items()
    ]
