"""Asking a model for places on the pictures, and reading them back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bdog_graph.blueprint.regions import WHOLE, Region
from bdog_graph.engine.step import Step
from bdog_graph.models.boxes import Boxes
from bdog_graph.models.schema import WHOLE_NUMBER, Schema, list_of
from bdog_graph.question.images import size_of
from bdog_graph.result import Json


@dataclass(frozen=True)
class Pointing:
    boxes: Boxes
    sizes: list[tuple[int, int]]  # of the pictures, as this model is sent them

    @property
    def fields(self) -> dict[str, Schema]:
        which = {"image": WHOLE_NUMBER} if len(self.sizes) > 1 else {}
        unit = f"from 0 to {self.boxes.scale}" if self.boxes.scale else "in pixels"
        # A user's own prompt may say nothing of boxes.
        box = list_of(WHOLE_NUMBER) | {"description": f"{self.boxes.order}, {unit}; or empty"}
        return which | {self.boxes.field: box}

    @property
    def values(self) -> Json:
        """For pointing.txt."""
        boxes = self.boxes
        return {
            "field": boxes.field,
            "order": boxes.order,
            "scale": boxes.scale,
            "sizes": self.sizes,
        }

    def region_in(self, item: Mapping[str, Any]) -> Region | None:
        """None if it gives no box. Raises ValueError for a bad one."""
        written = item.get(self.boxes.field)
        if not written:
            return None
        number = item.get("image") if len(self.sizes) > 1 else 1
        if type(number) is not int or not 1 <= number <= len(self.sizes):
            raise ValueError(f"its image is not a number from 1 to {len(self.sizes)}")
        return self.boxes.region(written, number - 1, self.sizes[number - 1])

    def page_in(self, item: Mapping[str, Any]) -> Region | None:
        """All of the picture that it names, if there are several."""
        number = item.get("image")
        is_named = len(self.sizes) > 1 and type(number) is int and 1 <= number <= len(self.sizes)
        return Region(image=item["image"] - 1, box=list(WHOLE)) if is_named else None

    def written(self, region: Region) -> Json:
        which = {"image": region.image + 1} if len(self.sizes) > 1 else {}
        return which | {self.boxes.field: self.boxes.written(region, self.sizes[region.image])}

    def holds(self, region: Region | None) -> bool:
        """A ready-made graph may name a picture that the question lacks."""
        return region is not None and region.image < len(self.sizes)


async def pointing_for(step: Step, role: str) -> Pointing | None:
    """None in the paper's own debate, which has no tools to check a place with."""
    profile = await step.profile(role)
    if not (step.settings.tools and step.question.images) or profile.is_very_small:
        return None
    pictures = await step.sight.shown_to(profile, step.image_edge(profile))
    return Pointing(profile.boxes, [size_of(picture) for picture in pictures])
