"""What the SVG template draws for one moment: cards for entities, and labelled arrows."""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.apps.views.layout import LINE, MARK_WIDTH, PADDING, Box, Layout, Route, wrapped
from bdog_graph.apps.views.timeline import ADDED, DISPUTED, DROPPED, PRUNED, UPDATED, Moment
from bdog_graph.blueprint.draft import Item
from bdog_graph.blueprint.parts import Key

SIGNS = {ADDED: "+", UPDATED: "~", PRUNED: "\u2212", DISPUTED: "?", DROPPED: "\u00d7"}


@dataclass(frozen=True)
class Label:
    rows: list[tuple[float, str]]  # each line's baseline and text
    x: float
    sign_x: float
    mark: str
    is_name: bool


@dataclass(frozen=True)
class Shape:
    id: str
    box: Box
    route: Route | None
    mark: str
    labels: list[Label]
    spoken: str
    evidence: int


def shapes(moment: Moment, layout: Layout) -> list[Shape]:
    """Entities first, which is the order that a keyboard visits them in."""
    items = moment.items()
    drawn = []
    for key in sorted((key for key in items if len(key) != 2), key=len):
        route = layout.routes.get(key)
        box = layout.boxes[key]
        parts = [
            items[key],
            *(item for other, item in items.items() if len(other) == 2 and other[:1] == key),
        ]
        spoken = "; ".join(
            f"{item.line} {moment.marks.get(item.key, '')}".strip() for item in parts
        )
        labels = _labels(parts, box, moment.marks, inset=3.5 if route else PADDING)
        mark = moment.marks.get(key, "")
        drawn.append(
            Shape(
                layout.ids[key],
                box,
                route,
                mark,
                labels,
                spoken,
                sum(
                    len(item.evidence)
                    for item in parts
                    if moment.marks.get(item.key) not in (PRUNED, DROPPED)
                ),
            )
        )
    return drawn


def _labels(parts: list[Item], box: Box, marks: dict[Key, str], inset: float) -> list[Label]:
    labels, y = [], box.y + inset + LINE - 4
    for item in parts:
        rows = [(round(y + LINE * number, 1), row) for number, row in enumerate(wrapped(item))]
        mark = marks.get(item.key, "")
        indent = MARK_WIDTH if mark else 0 if len(item.parts) < 3 else MARK_WIDTH / 2
        x = box.x + inset
        labels.append(
            Label(rows, round(x + indent, 1), round(x + 1, 1), mark, len(item.parts) == 1)
        )
        y += LINE * len(rows) + 2
    return labels
