"""A debate as HTML, for the offline page, the notebook and the server; its graph as a file."""

import base64
import hashlib
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import networkx as nx
from markupsafe import Markup

from bdog_graph.apps.views import story
from bdog_graph.apps.views.drawing import SIGNS, lay_out, shapes
from bdog_graph.apps.views.text import WHY_IT_WAITS
from bdog_graph.apps.views.timeline import EFFECTS, Moment, history, owner, timeline
from bdog_graph.apps.views.wording import (
    CHECK_SIGNS,
    doubts_in,
    fields_shown,
    rows_shown,
    usage_line,
)
from bdog_graph.base.answers import ROOT, FieldAnswer, per_cent_of
from bdog_graph.base.findings import failures_of, findings_of
from bdog_graph.base.result import SHORT_QUESTIONS, Result
from bdog_graph.base.settings import READ
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import NOT_IN_XML, Draft, Evidence, Item, Key
from bdog_graph.blueprint.regions import Region, around, place_of
from bdog_graph.documents.images import Picture
from bdog_graph.documents.layout import is_close_under
from bdog_graph.documents.page_text import PageText

WEB = Path(__file__).with_name("web")
_GAP = 0.006  # as a share of the picture, between a value and its outline


class Marking(NamedTuple):
    """How an evaluation judged the answer."""

    is_right: bool
    gold: list[str]


def legible(value: object) -> object:
    """Replaces the characters of a text that XML does not allow."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return NOT_IN_XML.sub("\ufffd", str(value)) if is_text else value


@cache
def asset(name: str) -> Markup:
    return Markup((WEB / name).read_text("utf-8"))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB),
        autoescape=True,
        finalize=legible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=asset,
        story=story,
        signs=SIGNS,
        effects=EFFECTS,
        check_signs=CHECK_SIGNS,
        place_of=place_of,
        outline_of=outline_of,
    )
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def debate_fragment(
    result: Result,
    pictures: Sequence[Picture] | None = None,
    draft: Moment | None = None,
    marking: Marking | None = None,
    marked: Mapping[int, Picture] | None = None,
) -> str:
    """With no `pictures`, the page that shows this fills them in. `draft` is a review under way."""
    moments = [*timeline(result), *([draft] if draft else [])]
    steps = [moment.items() for moment in moments]
    layout, changes = lay_out(steps), history(moments)
    latest = {key: item for items in steps for key, item in items.items()}
    evidence, grids = _evidence_by_shape(moments, layout.ids), grids_of(result)
    standing = result.standing
    return render(
        "debate.html",
        result=result,
        pictures=pictures,
        marking=marking,
        marked=marked or {},
        waits=WHY_IT_WAITS,
        moments=moments,
        drawings=[shapes(moment, layout) for moment in moments],
        layout=layout,
        details=[(layout.ids[key], latest[key], evidence[key], changes[key]) for key in layout.ids],
        label_of=partial(label_of, page=PageText(findings_of(result.looks, READ))),
        sole=standing.answers.get(ROOT),
        grounds=standing.grounds,
        short_questions=SHORT_QUESTIONS,
        per_cent_of=per_cent_of,
        fields=fields_shown(result),
        grids=grids,
        cells_on=cells_by_picture(grids),
        failures=failures_of(result.looks),
        disputes=story.disputes_of(result),
        places={layout.ids[key]: e.region for key, e in latest.items() if e.region},
        cost=usage_line(result),
    )


def _evidence_by_shape(
    moments: Sequence[Moment], keys: Iterable[Key]
) -> dict[Key, list[tuple[Evidence, Item, bool]]]:
    """Each piece of evidence ever given, with its fact and whether that is overruled by now."""
    graphs = [moment.graph for moment in moments if moment.graph is not None]
    standing = {item.fact for item in Draft(graphs[-1]).items()} if graphs else set()
    found: dict[Key, dict[object, tuple[Evidence, Item, bool]]] = {key: {} for key in keys}
    for item in (item for moment in moments for item in moment.items().values()):
        for note in item.evidence:
            entry = (note, item, item.fact not in standing)
            found[owner(item.key)][item.fact, note.text] = entry
    return {key: sorted(notes.values(), key=lambda entry: entry[2]) for key, notes in found.items()}


def debate_page(
    result: Result,
    pictures: Sequence[Picture] = (),
    marking: Marking | None = None,
    files: Sequence[str] = (),
    marked: Mapping[int, Picture] | None = None,
) -> str:
    """One file that works offline. Its Content-Security-Policy forbids any request."""
    start = Markup("showDebate(document.querySelector('.debate'));")
    script = asset("pictures.js") + asset("debate.js") + start
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = Markup(debate_fragment(result, pictures, marking=marking, marked=marked))
    when = f"asked {result.created[:16].replace('T', ' ')} UTC"
    about = " · ".join([*files, when, f"debate {result.id}"])
    title = ": ".join([*files[:1], result.question.title])
    values = {"title": title, "about": about, "body": body, "script": script, "digest": digest}
    return render("offline.html", **values, is_of_an_evaluation=marking is not None)


@dataclass(frozen=True)
class GridCell:
    answer: FieldAnswer
    id: str  # shared with its outline on the picture, so that pointing at one highlights both
    is_doubtful: bool

    @property
    def regions(self) -> list[Region]:
        return [region for ground in self.answer.grounds for region in ground.regions]


@dataclass(frozen=True)
class GridRow:
    cells: list[GridCell]
    is_shown: bool
    doubts: list[str]  # besides the table's own
    region: Region | None


def grids_of(result: Result) -> dict[str, list[GridRow]]:
    """The rows of each table in a form."""
    grids: dict[str, list[GridRow]] = {}
    threshold = result.settings.threshold
    for place, (name, table) in enumerate(fields_shown(result).items()):
        if not result.question.fields[name].columns:
            continue
        grids[name], shown = [], set(rows_shown(table, result))
        for number, row in enumerate(table.rows or []):
            cells = [
                GridCell(cell, f"{place}-{number}-{across}", cell.is_doubtful(threshold))
                for across, cell in enumerate(row.values())
            ]
            regions = [region for each in cells for region in each.regions]
            doubts, region = doubts_in(table, row, threshold), around(regions) if regions else None
            grids[name].append(GridRow(cells, number in shown, doubts, region))
    return grids


def cells_by_picture(grids: dict[str, list[GridRow]]) -> dict[int, list[tuple[GridCell, Region]]]:
    found = defaultdict(list)
    for cell in (each for rows in grids.values() for row in rows for each in row.cells):
        for region in cell.regions:
            found[region.image].append((cell, region))
    return found


def outline_of(region: Region) -> Region:
    """A slightly larger region, since a line on its own edge would cover its text."""
    return region.widened(_GAP, min(_GAP, region.height / 3))


def label_of(region: Region, label: str | None, page: PageText) -> Region | None:
    """Where the label of the value at `region` is printed.

    If the value was read without a label, it is the words before it in its row, or those above it.
    """
    if label:
        lines = (each for row in page.rows for each in row if each.region.image == region.image)
        named = [each.region for each in lines if label.casefold() in each.text.casefold()]
        nearest = min(named, key=lambda each: math.dist(each.box, region.box), default=None)
        if not any(each.holds(region) for each in named):
            return nearest
    for row in page.rows:
        for number, line in enumerate(row):
            if not line.region.holds(region):
                continue
            left, top, _, bottom = line.region.box
            if region.box[0] - left > line.region.width / 5:
                return Region.clipped(region.image, (left, top, region.box[0], bottom))
            above = [each for each in page.layout.over(line)[:1] if is_close_under(each, line)]
            words = (e for e in (*row[:number][::-1], *above) if sum(map(str.isalpha, e.text)) > 2)
            return next((each.region for each in words), None)
    return None


def graph_ml(graph: Blueprint) -> bytes:
    """GraphML has no lists, so attributes and evidence are a line each in one text."""
    network: Any = graph.to_networkx()
    for name, data in network.nodes(data=True):
        attributes = "\n".join(f"{key} = {value}" for key, value in data["attributes"].items())
        evidence = _evidence_text(data["evidence"])
        data.update(label=legible(name), attributes=legible(attributes), evidence=evidence)
    for _, _, data in network.edges(data=True):
        data.update(label=legible(data["label"]), evidence=_evidence_text(data["evidence"]))
    numbered = nx.convert_node_labels_to_integers(network)
    # Parallel edges are numbered from 0 for each pair, and GraphML wants ids that are unique.
    for number, (_, _, data) in enumerate(numbered.edges(data=True)):
        data["id"] = f"e{number}"
    file = io.BytesIO()
    nx.write_graphml(numbered, file, edge_id_from_attribute="id")
    return file.getvalue()


def _evidence_text(evidence: list[Evidence]) -> object:
    return legible("\n".join(f"{e.text} ({e.author}, round {e.round})" for e in evidence))


def graph_svg(graph: Blueprint) -> str:
    moment = Moment("Graph", "conclusion", graph=graph)
    layout = lay_out([moment.items()])
    return render("standalone.svg", shapes=shapes(moment, layout), layout=layout)
