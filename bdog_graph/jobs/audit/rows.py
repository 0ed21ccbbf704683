"""A sheet's rows, as their debates have them: what the machine gave, and what a person did."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from itertools import takewhile

from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer, Fields
from bdog_graph.question.question import ONLY_FIELD
from bdog_graph.result import Result


@dataclass(frozen=True)
class AuditedRow:
    file: str
    debate_id: str
    form: dict[str, Field]
    machine: Fields  # it lacks an answer that format 1 let a reviewer overwrite
    now: Fields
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
    request, form = result.review or {}, result.question.fields
    if result.status != "done" and not request.get("final"):
        return None
    # A correction that follows an audit's decision mends that decision, and is part of the audit.
    before = list(takewhile(lambda review: review.point != "audit", result.reviews))
    machine = {
        name: each for review in result.reviews[::-1] for name, each in review.proposed.items()
    }
    if result.question.form:
        fields = result.fields or {n: FieldAnswer(**each) for n, each in request["fields"].items()}
        now = {name: each.model_copy(update={"grounds": []}) for name, each in fields.items()}
        reviewed = {name for review in before for name in review.fields}
    else:
        text, confidence = (
            request.get(k, getattr(result, k)) for k in ("answer_text", "confidence")
        )
        now = {ONLY_FIELD: FieldAnswer.of(form[ONLY_FIELD], text, confidence)}
        # Format 1 kept no record of what was proposed. It did keep where the debate had waited.
        was_judged = any(
            each.proposed
            or each.answer
            or (result.format == 1 and each.point in ("unsure", "verdict"))
            for each in before[-1:]
        )
        reviewed = {ONLY_FIELD} if was_judged else set()
    is_overwritten = any(review.answer and not review.proposed for review in before)
    is_decided = len(before) < len(result.reviews)
    machine = {} if is_overwritten else now | machine
    awaits_audit = request.get("point") == "audit"
    return AuditedRow(
        *(file, result.id, form, machine, now, reviewed),
        is_drawn=is_decided or awaits_audit,
        is_decided=is_decided,
        awaits_review=bool(request) and not awaits_audit,
        threshold=result.settings.threshold,
        locale=result.settings.locale,
    )
