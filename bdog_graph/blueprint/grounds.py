"""The few facts that an answer rests on."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, computed_field

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.keys import Key, line_of
from bdog_graph.blueprint.parts import Basis, Check, Evidence, optional
from bdog_graph.blueprint.regions import Region, place_of

FORMULA = "formula"  # the author of what code has worked out


class Ground(BaseModel):
    names: list[str]  # an entity, an entity and its attribute, or the three parts of a relation
    value: str | None = None  # of an attribute
    basis: Basis | None = None
    label: str | None = optional(None)
    formula: str | None = optional(None)
    check: Check = "unchecked"
    regions: list[Region] = []
    evidence: list[Evidence] = []

    @computed_field
    @property
    def fact(self) -> str:
        return line_of(tuple(self.names), self.value)

    @property
    def how(self) -> str:
        """What ties it to the picture or to other facts: its label, or its formula worked out."""
        if self.formula:
            worked = (each.text for each in self.evidence if each.author == FORMULA)
            return next(worked, self.formula)
        return f"by '{self.label}'" if self.label else ""


def ground_of(graph: Draft, key: Key) -> Ground:
    """Its places are those that a check found, or else the best that a debater pointed to."""
    item = graph[key]
    ends = [graph[key[:1]], *([graph[key[2:]]] if len(key) == 3 else [])]
    choices = (
        [note.region for note in item.evidence if note.is_finding],
        [note.region for note in item.evidence],
        [entity.region for entity in ends],
    )
    regions = next((found for each in choices if (found := list(filter(None, each)))), [])
    return Ground(
        names=list(item.parts),
        value=item.value or None,
        basis=item.basis,
        label=item.label,
        formula=item.formula,
        check=item.check,
        regions=list(dict.fromkeys(regions)),
        evidence=list(item.evidence),
    )


def described(ground: Ground, names: Sequence[str] = ()) -> str:
    """As one line of plain text. `names` are those of the pictures, if there are several."""
    places = "; ".join(place_of(region, names) for region in ground.regions)
    parts = filter(None, (ground.check, ground.how, places and f"at {places}"))
    return f"{ground.fact} ({', '.join(parts)})"
