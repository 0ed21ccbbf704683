"""How each family of models writes a box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bdog_graph.blueprint.regions import Region

_OVERSHOOT = 0.05  # past the picture's edge, as a share of it. Any more means another scale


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
