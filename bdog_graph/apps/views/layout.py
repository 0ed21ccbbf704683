"""One place for every entity and relation that a debate ever has, so that none moves between steps.

Graphviz sees only empty boxes and our own ids; no text from a user or a model reaches it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import networkx as nx
import pygraphviz
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bdog_graph.blueprint.draft import Item
from bdog_graph.blueprint.parts import Key

LINE, PADDING, MARK_WIDTH = 17, 9, 16  # pixels
_CELLS = {1: 22, 2: 26, 3: 16}  # of a line of an entity's name, an attribute and a relation's label
_MOST_LINES = 3
_MARGIN = 16
_SHAPE = 1.3  # width over height of the space that a drawing usually gets
# Ways to place parts that no relation joins. Each is tried in both directions; the best fit wins.
_PACKINGS: tuple[dict[str, object], ...] = (
    {},
    {"pack": 20, "packmode": "array_t"},
    {"pack": 10, "packmode": "node"},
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
    layouts = [
        _run(sizes, ids, rankdir=way, **packing) for way in ("TB", "LR") for packing in _PACKINGS
    ]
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


def _run(
    sizes: dict[Key, tuple[float, float]], ids: dict[Key, str], **arrangement: object
) -> Layout:
    """A relation's label is a node on its arrow, so that nothing is ever drawn over it."""
    graph = pygraphviz.AGraph(directed=True, nodesep=0.3, ranksep=0.3, **arrangement)
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    for key, (width, height) in sizes.items():
        graph.add_node(ids[key], width=width / 72, height=height / 72)
    ends = _forward_ends(key for key in sizes if len(key) == 3)
    for key, (first, second) in ends.items():
        forward = first == key[:1]
        graph.add_edge(ids[first], ids[key], dir="none" if forward else "back")
        graph.add_edge(ids[key], ids[second], dir="forward" if forward else "none")
    if not sizes:
        return Layout(2 * _MARGIN, 2 * _MARGIN, ids, {}, {})
    with _graphviz:
        graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> complex:
        x, y = map(float, text.split(",")[-2:])
        return complex(x - left + _MARGIN, top - y + _MARGIN)

    boxes, routes = {}, {}
    for key, size in sizes.items():
        corner = point(graph.get_node(ids[key]).attr["pos"]) - complex(*size) / 2
        boxes[key] = Box(*(round(number, 1) for number in (corner.real, corner.imag, *size)))
    for key, (first, second) in ends.items():
        halves = (graph.get_edge(ids[first], ids[key]), graph.get_edge(ids[key], ids[second]))
        routes[key] = _route([half.attr["pos"].split() for half in halves], point)
    width, height = (round(span + 2 * _MARGIN) for span in (right - left, top - bottom))
    return Layout(width, height, ids, boxes, routes)


def _forward_ends(relations: Iterable[Key]) -> dict[Key, tuple[Key, Key]]:
    """Each relation's ends in drawing order. One that would close a cycle is drawn backwards."""
    order: nx.DiGraph[Key] = nx.DiGraph()
    ends = {}
    for key in relations:
        source, target = key[:1], key[2:]
        order.add_nodes_from((source, target))
        ends[key] = (target, source) if nx.has_path(order, target, source) else (source, target)
        order.add_edge(*ends[key])
    return ends


def _route(halves: list[list[str]], point: Callable[[str], complex]) -> Route:
    """Graphviz gives a spline's points, after the arrow's tip if it has one: "e" or "s" first."""
    paths, arrow = [], ""
    for spline in halves:
        first, *curve = (point(each) for each in spline if each[0] not in "es")
        paths.append(f"M{_points(first)} C{_points(*curve)}")
        if spline[0][0] in "es":
            tip, base = point(spline[0]), curve[-1] if spline[0][0] == "e" else first
            arrow = _points(tip, base + (tip - base) * 0.42j, base - (tip - base) * 0.42j)
    return Route(" ".join(paths), arrow)


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
