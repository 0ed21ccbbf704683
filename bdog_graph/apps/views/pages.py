"""A debate as HTML and SVG. The offline page, the notebook and the server's page all use this."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from bdog_graph.apps.views.close_ups import label_of, outline_of
from bdog_graph.apps.views.drawing import SIGNS, shapes
from bdog_graph.apps.views.grids import cells_by_picture, grids_of
from bdog_graph.apps.views.grounds import CHECK_SIGNS, fields_shown
from bdog_graph.apps.views.layout import lay_out
from bdog_graph.apps.views.terminal import usage_line
from bdog_graph.apps.views.timeline import EFFECTS, Moment, history, owner, timeline
from bdog_graph.base.answers import ROOT
from bdog_graph.base.findings import failures_of, findings_of
from bdog_graph.base.result import SHORT_QUESTIONS, STOP_REASONS, Result
from bdog_graph.base.settings import READ
from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import NOT_IN_XML, Evidence, Key
from bdog_graph.blueprint.regions import place_of
from bdog_graph.documents.images import Picture
from bdog_graph.documents.page_text import PageText

WEB = Path(__file__).with_name("web")
_WAITS = {
    "blueprint": "of the blueprint",
    "round": "after a round",
    "verdict": "before the answer is final",
    "deadlock": "because the sides did not agree",
    "unsure": "because the answer is in doubt",
    "audit": "as part of an audit's sample",
}


class Marking(NamedTuple):
    """How an evaluation judged the answer."""

    is_right: bool
    gold: list[str]


def legible(value: object) -> object:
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
) -> str:
    """With no `pictures`, the page that shows this fills them in. `draft` is a review under way."""
    moments = [*timeline(result), *([draft] if draft else [])]
    steps = [moment.items() for moment in moments]
    layout, changes = lay_out(steps), history(moments)
    latest = {key: item for items in steps for key, item in items.items()}
    evidence, standing = _evidence_by_shape(moments, layout.ids), result.standing
    read = findings_of(result.looks, READ)
    return render(
        "debate.html",
        result=result,
        pictures=pictures,
        marking=marking,
        waits=_WAITS,
        moments=moments,
        drawings=[shapes(moment, layout) for moment in moments],
        layout=layout,
        details=[(layout.ids[key], latest[key], evidence[key], changes[key]) for key in layout.ids],
        label_of=partial(label_of, printed=PageText(read)),
        sole=standing.answers.get(ROOT),
        grounds=standing.grounds,
        short_questions=SHORT_QUESTIONS,
        fields=fields_shown(result),
        grids=(grids := grids_of(result)),
        cells_on=cells_by_picture(grids),
        failures=failures_of(result.looks),
        stopped=STOP_REASONS.get(result.stop_reason or ""),
        cost=usage_line(result),
    )


def _evidence_by_shape(
    moments: Sequence[Moment], keys: Iterable[Key]
) -> dict[Key, list[tuple[Evidence, Item, bool]]]:
    """All that was ever given, each with its fact and whether that fact is overruled by now."""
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
) -> str:
    """One file that needs no network, and is allowed none."""
    script = (
        asset("pictures.js")
        + asset("debate.js")
        + Markup("showDebate(document.querySelector('.debate'));")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = Markup(debate_fragment(result, pictures, marking=marking))
    when = f"asked {result.created[:16].replace('T', ' ')} UTC"
    about = " · ".join([*files, when, f"debate {result.id}"])
    title = ": ".join([*files[:1], result.question.title])
    return render("offline.html", title=title, about=about, body=body, script=script, digest=digest)


def graph_svg(graph: Blueprint) -> str:
    moment = Moment("Graph", "conclusion", graph=graph)
    layout = lay_out([moment.items()])
    return render("standalone.svg", shapes=shapes(moment, layout), layout=layout)
