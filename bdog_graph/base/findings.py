"""What a tool gives back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from pydantic import BaseModel

from bdog_graph.blueprint.parts import Frozen, Value, optional
from bdog_graph.blueprint.regions import Region


class Finding(Frozen):
    """Something that a tool found, such as one line of text, and its place."""

    text: Value
    region: Region
    # From 0 to 1: how sure the reader was of its least clear character. None if it is exact.
    clarity: float | None = optional(None)
    turn: int = optional(0)  # how far its text is turned clockwise: 0, 90, 180 or 270 degrees

    # How far the page's rows fall from its left edge to its right, as a fraction of its height.
    skew: float = optional(0)

    struck: tuple[int, int] | None = optional(None)  # the characters that a line runs through
    is_red: bool = optional(False)  # of a line with a number

    @property
    def level(self) -> Region:
        """Where it lies once the picture is turned so that its rows are level."""
        return _level(self.region, self.turn, self.skew) if self.turn or self.skew else self.region

    def at(self, box: Sequence[float], image: int = 0) -> Finding:
        return self.model_copy(update={"region": Region.clipped(image, box)})


@lru_cache(4096)
def _level(region: Region, turn: int, skew: float) -> Region:
    upright = region.turned(-turn)
    (left, _, right, _), (x, y) = upright.box, upright.centre
    # The box of a slanting line is higher than its text. All is shrunk to stay on the picture.
    half = max(upright.height - abs(skew) * upright.width, upright.height / 3, 0.001) / 2
    middle, height = y - skew * (x - 0.5) + abs(skew) / 2, 1 + abs(skew)
    return Region.clipped(
        region.image, (left, (middle - half) / height, right, (middle + half) / height)
    )


class ToolCall(BaseModel):
    """One use of a tool on one picture."""

    tool: str
    image: int
    findings: list[Finding] = []
    region: Region | None = None  # of a close-up
    asked_by: str | None = None  # a debater, or the second reading
    arguments: str | None = optional(None)  # as JSON, of a LangChain tool that a debater called
    program: str | None = optional(None)  # for the tool `measure`
    output: str | None = optional(None)  # of either
    marked: Region | None = optional(None)  # the part of the picture that the program has marked
    round: int = 0
    seconds: float | None = None  # None if it had been done before
    error: str | None = None

    @property
    def is_a_call(self) -> bool:
        """Whether a model wrote its input. Its failure is then that model's to deal with."""
        return self.arguments is not None or self.program is not None


def findings_of(looks: Sequence[ToolCall], tool: str) -> list[Finding]:
    return [each for look in looks if look.tool == tool for each in look.findings]


def failed_tools(looks: Sequence[ToolCall]) -> dict[str, str]:
    """The cause of each tool's last failure."""
    return {look.tool: look.error for look in looks if look.error and not look.is_a_call}


def failures_of(looks: Sequence[ToolCall]) -> list[str]:
    """A sentence for each tool that failed."""
    return [
        f"The tool {tool} failed, so facts were not checked against it: {cause.rstrip('.')}."
        for tool, cause in failed_tools(looks).items()
    ]
