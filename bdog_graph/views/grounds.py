"""An answer's grounds and the tools' work, in words."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.blueprint.regions import place_of
from bdog_graph.question.answered import Answers
from bdog_graph.result import Result
from bdog_graph.tools.findings import Look
from bdog_graph.tools.registry import ZOOM

CHECK_SIGNS = {"confirmed": "\u2713", "contradicted": "\u2717", "unchecked": "?"}


def fields_shown(result: Result) -> Answers:
    """Those of a finished form, or those that wait for review, with the doubtful ones first."""
    fields, threshold = result.standing.fields or {}, result.settings.threshold
    if not result.review:
        return fields
    names = result.review["fields_to_review"]
    return {n: fields[n] for n in sorted(names, key=lambda n: not fields[n].is_doubtful(threshold))}


def look_note(look: Look, names: Sequence[str]) -> str:
    if look.error:
        return f"{look.tool} failed: {look.error}"
    if look.region and look.tool == ZOOM:
        who = f"for {look.asked_by}" if look.asked_by else "to check a fact"  # as format 2 did
        return f"{look.tool} {who}: {place_of(look.region, names)}"
    which = f" in {names[look.image]}" if look.image < len(names) else ""
    count = len(look.findings)
    return f"{look.tool}: {count:,} {'finding' if count == 1 else 'findings'}{which}"
