"""A sheet's rows, as their debates have them: what the machine gave, and what a person did."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from itertools import takewhile

from bdog_graph.question.answered import Answers
from bdog_graph.question.field import Field
from bdog_graph.result import Result


@dataclass(frozen=True)
class AuditedRow:
    file: str
    debate_id: str
    form: dict[str, Field]
    machine: Answers  # it lacks one that a person set with no proposal on record
    now: Answers
    reviewed: set[str]  # the fields that a person had checked before any audit
    is_drawn: bool
    is_decided: bool
    awaits_review: bool  # for some other reason than the audit
    threshold: float
    locale: str | None

    @property
    def turn(self) -> bytes:
        """Rows are drawn in this order. It is random, and the same every time."""
        return hashlib.sha256(f"audit {self.debate_id}".encode()).digest()

    @property
    def has_unchecked(self) -> bool:
        return bool(self.form.keys() - self.reviewed)


def row_of(file: str, result: Result) -> AuditedRow | None:
    """None unless the machine has given its last word."""
    request = result.review
    if result.status != "done" and not (request and request["final"]):
        return None
    # A correction that follows an audit's decision mends that decision, and is part of the audit.
    before = list(takewhile(lambda review: review.point != "audit", result.reviews))
    now = {path: each.but(grounds=[]) for path, each in result.standing.answers.items()}
    machine = dict(now)
    for review in result.reviews[::-1]:
        machine |= review.proposals
        if review.answer and not review.proposals:
            machine = {}
    reviewed = {path for review in before for path in review.answers}
    is_decided = len(before) < len(result.reviews)
    awaits_audit = request is not None and request["point"] == "audit"
    return AuditedRow(
        *(file, result.id, result.question.fields, machine, now, reviewed),
        is_drawn=is_decided or awaits_audit,
        is_decided=is_decided,
        awaits_review=bool(request) and not awaits_audit,
        threshold=result.settings.threshold,
        locale=result.settings.locale,
    )
