"""Places on a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_Fraction = Annotated[float, Field(ge=0, le=1)]
WHOLE = (0.0, 0.0, 1.0, 1.0)


class Region(BaseModel):
    """Left, top, right and bottom, as fractions of the upright picture. Pictures count from 0."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    image: int = Field(default=0, ge=0)
    box: list[_Fraction] = Field(min_length=4, max_length=4)

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.width <= 0 or self.height <= 0:
            raise ValueError("a box is [left, top, right, bottom], with right and bottom larger")
        return self

    def __hash__(self) -> int:
        return hash((self.image, *self.box))

    @classmethod
    def clipped(cls, image: int, box: Sequence[float]) -> Region:
        """The part of `box` that lies on the picture."""
        return cls(image=image, box=[round(min(max(float(side), 0), 1), 4) for side in box])

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def is_whole(self) -> bool:
        return tuple(self.box) == WHOLE

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    def widened(self, across: float, down: float) -> Region:
        left, top, right, bottom = self.box
        return Region.clipped(
            self.image, (left - across, top - down, right + across, bottom + down)
        )

    def turned(self, degrees: int) -> Region:
        """Where it lies once the picture is turned clockwise by that multiple of 90."""
        left, top, right, bottom = self.box
        for _ in range(degrees // 90 % 4):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return Region.clipped(self.image, (left, top, right, bottom))

    def holds(self, other: Region) -> bool:
        """Whether the centre of `other` lies inside."""
        (x, y), (left, top, right, bottom) = other.centre, self.box
        return self.image == other.image and left <= x <= right and top <= y <= bottom

    def overlap(self, other: Region) -> float:
        """Intersection over union: 1 for the same box, and 0 for two that do not touch."""
        if not self.touches(other):
            return 0
        across, down = (
            min(self.box[side + 2], other.box[side + 2]) - max(self.box[side], other.box[side])
            for side in (0, 1)
        )
        shared = across * down
        return shared / (self.area + other.area - shared)

    def touches(self, other: Region) -> bool:
        return self.image == other.image and all(
            self.box[side] < other.box[side + 2] and other.box[side] < self.box[side + 2]
            for side in (0, 1)
        )


def around(regions: Sequence[Region]) -> Region:
    """The smallest region that covers those of `regions` that are on the first one's picture."""
    image = regions[0].image
    left, top, right, bottom = zip(
        *(each.box for each in regions if each.image == image), strict=True
    )
    return Region(image=image, box=[min(left), min(top), max(right), max(bottom)])


def place_of(region: Region, names: Sequence[str] = ()) -> str:
    """In words. `names` are those of the question's pictures, if it has several."""
    x, y = region.centre
    place = "all" if region.is_whole else f"{x:.0%} across, {y:.0%} down"
    return f"{place} of {names[region.image]}" if region.image < len(names) else place
