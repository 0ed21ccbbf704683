"""An answer's grounds and the tools' work, in words."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.regions import place_of
from bdog_graph.question.field_answer import FieldAnswer, Fields
from bdog_graph.result import Result
from bdog_graph.tools.findings import Look
from bdog_graph.tools.registry import ZOOM

CHECK_SIGNS = {"confirmed": "\u2713", "contradicted": "\u2717", "unchecked": "?"}


def grounds_shown(result: Result) -> list[Ground]:
    """Those of the answer, or of the one that waits for review."""
    waiting = (result.review or {}).get("grounds") or []
    return result.grounds or [Ground.model_validate(each) for each in waiting]


def fields_shown(result: Result) -> Fields:
    """Those of a finished form, or those that wait for review, with the doubtful ones first."""
    request, threshold = result.review or {}, result.settings.threshold
    waiting = [
        (n, FieldAnswer(**request["fields"][n])) for n in request.get("fields_to_review", [])
    ]
    waiting.sort(key=lambda pair: not pair[1].is_doubtful(threshold))
    return result.fields or dict(waiting)


def look_note(look: Look, names: Sequence[str]) -> str:
    if look.error:
        return f"{look.tool} failed: {look.error}"
    if look.region and look.tool == ZOOM:
        who = f"for {look.asked_by}" if look.asked_by else "to check a fact"
        return f"{look.tool} {who}: {place_of(look.region, names)}"
    which = f" in {names[look.image]}" if look.image < len(names) else ""
    count = len(look.findings)
    return f"{look.tool}: {count:,} {'finding' if count == 1 else 'findings'}{which}"
