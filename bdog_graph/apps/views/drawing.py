"""Drawing a graph: a card for each entity, and a labelled arrow for each relation.

All of a debate's moments share one layout, so that nothing moves between them. Graphviz sees only
empty boxes and our own ids; no text from a user or a model reaches it.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import networkx as nx
import pygraphviz
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bdog_graph.apps.views.timeline import ADDED, DISPUTED, DROPPED, PRUNED, UPDATED, Moment
from bdog_graph.blueprint.parts import Item, Key

LINE, PADDING, MARK_WIDTH = 17, 9, 16  # pixels
_CELLS = {1: 22, 2: 26, 3: 16}  # characters in a line of an entity, an attribute and a relation
_MOST_LINES = 3
_MARGIN = 16
_SHAPE = 1.3  # width over height of the space that a drawing usually gets
# Ways to place parts that no relation joins. Each is tried in both directions; the best fit wins.
_PACKINGS: tuple[dict[str, object], ...] = (
    {},
    {"pack": 20, "packmode": "array_t"},
    {"pack": 10, "packmode": "node"},
)
_Sizes = dict[Key, tuple[float, float]]  # width and height
_MEASURE = Console(width=200)
_graphviz = threading.Lock()  # it keeps global state
SIGNS = {ADDED: "+", UPDATED: "~", PRUNED: "\u2212", DISPUTED: "?", DROPPED: "\u00d7"}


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
    name = item.parts[0] if kind == 1 else item.parts[1]
    text = f"{name}: {item.value}" if kind == 2 else name
    rows = [row.plain.strip() for row in Text(text).wrap(_MEASURE, _CELLS[kind])]
    if len(rows) <= _MOST_LINES:
        return rows
    return [*rows[: _MOST_LINES - 1], f"{rows[_MOST_LINES - 1][:-1]}…"]


def lay_out(steps: Sequence[dict[Key, Item]]) -> Layout:
    """Each shape gets room for the largest that it is in any step."""
    sizes: _Sizes = {}
    for items in steps:
        for key, (width, height) in _sizes(items.values()).items():
            known = sizes.get(key, (0, 0))
            sizes[key] = max(width, known[0]), max(height, known[1])
    ids = {key: f"item-{number}" for number, key in enumerate(sizes)}
    if not sizes:
        return Layout(2 * _MARGIN, 2 * _MARGIN, ids, {}, {})
    tries = product(("TB", "LR"), _PACKINGS)
    layouts = [_run_dot(sizes, ids, rankdir=direction, **packing) for direction, packing in tries]
    return min(layouts, key=lambda each: max(each.width, each.height * _SHAPE))


def _width(char: str) -> float:
    """In pixels. The estimate errs wide, since the reader's fonts are not known."""
    if cell_len(char) == 2:
        return 14
    if char in "mwMW@%…":
        return 12.5
    if char.isupper():
        return 9.5
    return 4.6 if char in "iljtf.,:;'! " else 7.9 * cell_len(char)


def _sizes(items: Iterable[Item]) -> _Sizes:
    sizes: _Sizes = {}
    for item in sorted(items, key=lambda item: len(item.parts)):
        rows, key = wrapped(item), item.key
        width, height = max(sum(map(_width, row)) for row in rows), LINE * len(rows)
        if len(key) == 1:
            sizes[key] = 1.1 * width + 2 * PADDING + MARK_WIDTH, height + 2 * PADDING
        elif len(key) == 2:
            card = sizes[key[:1]]
            sizes[key[:1]] = max(card[0], width + 2 * PADDING + MARK_WIDTH), card[1] + height + 2
        else:
            sizes[key] = width + PADDING + MARK_WIDTH, height + 7
    return sizes


def _run_dot(sizes: _Sizes, ids: dict[Key, str], **arrangement: object) -> Layout:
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
    spoken: str  # for a screen reader
    evidence: int  # how many pieces it has


def shapes(moment: Moment, layout: Layout) -> list[Shape]:
    """Entities first, which is the order that a keyboard visits them in."""
    items, marks, drawn = moment.items(), moment.marks, []
    for key in sorted((key for key in items if len(key) != 2), key=len):
        box, route = layout.boxes[key], layout.routes.get(key)
        attributes = [item for other, item in items.items() if len(other) == 2 and other[:1] == key]
        parts = [items[key], *attributes]
        labels = _labels(parts, box, marks, inset=3.5 if route else PADDING)
        spoken = "; ".join(f"{item.line} {marks.get(item.key, '')}".strip() for item in parts)
        evidence = sum(len(e.evidence) for e in parts if marks.get(e.key) not in (PRUNED, DROPPED))
        mark = marks.get(key, "")
        drawn.append(Shape(layout.ids[key], box, route, mark, labels, spoken, evidence))
    return drawn


def _labels(parts: list[Item], box: Box, marks: dict[Key, str], inset: float) -> list[Label]:
    labels, x, y = [], box.x + inset, box.y + inset + LINE - 4
    for item in parts:
        rows = [(round(y + LINE * number, 1), row) for number, row in enumerate(wrapped(item))]
        mark, is_name = marks.get(item.key, ""), len(item.parts) == 1
        indent = MARK_WIDTH if mark else 0 if len(item.parts) < 3 else MARK_WIDTH / 2
        labels.append(Label(rows, round(x + indent, 1), round(x + 1, 1), mark, is_name))
        y += LINE * len(rows) + 2
    return labels
