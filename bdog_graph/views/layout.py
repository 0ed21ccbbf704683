"""One place for every entity and relation that a debate ever has, so that none moves between steps.

Graphviz sees only empty boxes and our own ids; no text from a user or a model reaches it.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pygraphviz
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bdog_graph.blueprint.draft import Item
from bdog_graph.blueprint.graph import Key

LINE, PADDING, MARK_WIDTH = 17, 9, 16  # pixels
_CELLS = {1: 22, 2: 26, 3: 16}  # of a line of an entity's name, an attribute and a relation's label
_MOST_LINES = 3
_MARGIN = 16
_SHAPE = 1.3  # width over height of the space that a drawing usually gets
_EMPTY_LABEL = (
    '<<table border="0" fixedsize="true" width="{width:.0f}" height="{height:.0f}">'
    "<tr><td></td></tr></table>>"
)
_MEASURE = Console(width=200)
_graphviz = threading.Lock()  # it keeps global state


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Route:
    path: str
    arrow: str
    label: Box


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    ids: dict[Key, str]
    boxes: dict[Key, Box]
    routes: dict[Key, Route]


def wrapped(item: Item) -> list[str]:
    """An item's text as it is drawn. What does not fit is still in the panel beside the graph."""
    kind = len(item.parts)
    text = {1: item.parts[0], 2: f"{item.parts[-1]}: {item.value}"}.get(kind) or item.parts[1]
    rows = [row.plain.strip() for row in Text(text).wrap(_MEASURE, _CELLS[kind])]
    return (
        rows
        if len(rows) <= _MOST_LINES
        else [*rows[: _MOST_LINES - 1], f"{rows[_MOST_LINES - 1][:-1]}…"]
    )


def lay_out(steps: Sequence[dict[Key, Item]]) -> Layout:
    sizes: dict[Key, tuple[float, float]] = {}
    for items in steps:
        for key, (width, height) in _sizes(items.values()).items():
            known = sizes.get(key, (0, 0))
            sizes[key] = max(width, known[0]), max(height, known[1])
    ids = {key: f"item-{number}" for number, key in enumerate(sizes)}
    layouts = [_run(sizes, ids, direction) for direction in ("TB", "LR")]
    return min(layouts, key=lambda each: max(each.width, each.height * _SHAPE))


def _width(row: str) -> float:
    """An estimate that errs wide, since the reader's fonts are not known."""
    return sum(
        14
        if cell_len(char) == 2
        else 12.5
        if char in "mwMW@%…"
        else 9.5
        if char.isupper()
        else 4.6
        if char in "iljtf.,:;'! "
        else 7.9 * cell_len(char)
        for char in row
    )


def _sizes(items: Iterable[Item]) -> dict[Key, tuple[float, float]]:
    sizes: dict[Key, tuple[float, float]] = {}
    for item in sorted(items, key=lambda item: len(item.parts)):
        rows, key = wrapped(item), item.key
        width, height = max(map(_width, rows)), LINE * len(rows)
        if len(key) == 1:
            sizes[key] = 1.1 * width + 2 * PADDING + MARK_WIDTH, height + 2 * PADDING
        elif len(key) == 2:
            card = sizes[key[:1]]
            sizes[key[:1]] = max(card[0], width + 2 * PADDING + MARK_WIDTH), card[1] + height + 2
        else:
            sizes[key] = width + PADDING + MARK_WIDTH, height + 7
    return sizes


def _run(sizes: dict[Key, tuple[float, float]], ids: dict[Key, str], direction: str) -> Layout:
    graph = pygraphviz.AGraph(
        directed=True, strict=False, rankdir=direction, pack=14, nodesep=0.3, ranksep=0.35
    )
    for key, (width, height) in sizes.items():
        if len(key) == 1:
            graph.add_node(
                ids[key],
                shape="box",
                fixedsize=True,
                label="",
                width=width / 72,
                height=height / 72,
            )
    for key, (width, height) in sizes.items():
        if len(key) == 3:
            room = _EMPTY_LABEL.format(width=width + 6, height=height)
            graph.add_edge(ids[key[:1]], ids[key[2:]], key=ids[key], label=room)
    if not sizes:
        return Layout(2 * _MARGIN, 2 * _MARGIN, ids, {}, {})
    with _graphviz:
        graph.layout("dot")
        return _read(graph, sizes, ids)


def _read(graph: Any, sizes: dict[Key, tuple[float, float]], ids: dict[Key, str]) -> Layout:
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> complex:
        x, y = map(float, text.split(",")[-2:])
        return complex(x - left + _MARGIN, top - y + _MARGIN)

    def box(centre: str, key: Key) -> Box:
        corner = point(centre) - complex(*sizes[key]) / 2
        return Box(*(round(n, 1) for n in (corner.real, corner.imag, *sizes[key])))

    boxes: dict[Key, Box] = {}
    routes: dict[Key, Route] = {}
    for key in sizes:
        if len(key) == 1:
            boxes[key] = box(graph.get_node(ids[key]).attr["pos"], key)
            continue
        edge = graph.get_edge(ids[key[:1]], ids[key[2:]], key=ids[key]).attr
        tip, first, *curve = map(point, edge["pos"].split())
        wing = (tip - curve[-1]) * 0.42j
        arrow = _points(tip, curve[-1] + wing, curve[-1] - wing)
        routes[key] = Route(f"M{_points(first)} C{_points(*curve)}", arrow, box(edge["lp"], key))
    return Layout(
        round(right - left + 2 * _MARGIN), round(top - bottom + 2 * _MARGIN), ids, boxes, routes
    )


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
