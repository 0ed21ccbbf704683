"""Asking a model for places on the pictures, and reading them back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bdog_graph.base.result import Json
from bdog_graph.blueprint.regions import WHOLE, Region
from bdog_graph.models.profiles import Boxes
from bdog_graph.models.request import WHOLE_NUMBER, Schema, list_of


@dataclass(frozen=True)
class Pointing:
    boxes: Boxes
    sizes: dict[int, tuple[int, int]]  # by number, of the pictures that this model is sent
    has_several: bool  # the question has, even if only one is sent
    measures: bool = False  # a fact may come from a program
    is_explained: bool = False  # the prompt says how to write a box, so the schema need not

    @property
    def fields(self) -> dict[str, Schema]:
        which = {"image": WHOLE_NUMBER} if self.has_several else {}
        unit = f"from 0 to {self.boxes.scale}" if self.boxes.scale else "in pixels"
        told = {} if self.is_explained else {"description": f"{self.boxes.order}, {unit}; or empty"}
        return which | {self.boxes.field: list_of(WHOLE_NUMBER) | told}

    @property
    def values(self) -> Json:
        """For pointing.txt."""
        boxes = self.boxes
        return {
            "field": boxes.field,
            "order": boxes.order,
            "scale": boxes.scale,
            "sizes": list(self.sizes.values()),
            "numbers": [each + 1 for each in self.sizes] if self.has_several else [],
        }

    def region_in(self, item: Mapping[str, Any]) -> Region | None:
        """None if it gives no box. Raises ValueError for a bad one."""
        written = item.get(self.boxes.field)
        if not written:
            return None
        number = item.get("image") if self.has_several else 1
        if type(number) is not int or number - 1 not in self.sizes:
            raise ValueError("its image is not the number of one that is shown")
        return self.boxes.region(written, number - 1, self.sizes[number - 1])

    def page_in(self, item: Mapping[str, Any]) -> Region | None:
        """All of the picture that it names, if there are several."""
        number = item.get("image")
        is_named = self.has_several and type(number) is int and number - 1 in self.sizes
        return Region(image=item["image"] - 1, box=list(WHOLE)) if is_named else None

    def written(self, region: Region) -> Json:
        which = {"image": region.image + 1} if self.has_several else {}
        return which | {self.boxes.field: self.boxes.written(region, self.sizes[region.image])}

    def covers(self, region: Region | None) -> bool:
        """It may be on a page that is not sent, or one that the question lacks."""
        return region is not None and region.image in self.sizes
