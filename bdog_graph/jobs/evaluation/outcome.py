"""How one method did on one question: ids and numbers, and none of the question's text."""

from __future__ import annotations

from collections import Counter

from pydantic import BaseModel

from bdog_graph.base.answers import ROOT, FieldAnswer
from bdog_graph.base.result import Failure, Json, Result, Status, StopReason, Usage
from bdog_graph.base.values.agreement import value_within
from bdog_graph.base.values.amounts import amount_in
from bdog_graph.base.values.reading import letters_named
from bdog_graph.blueprint.edits import diff
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.jobs.evaluation.rows import Row
from bdog_graph.jobs.runner import Attempt
from bdog_graph.jobs.scoring.judge import credit_for, label_in, page_text_of
from bdog_graph.jobs.scoring.metrics import Metric

OWN = "the model's own"  # the source of a blueprint that was not ready-made


class RoundOutcome(BaseModel):
    correct: bool
    within: dict[str, int] = {}  # edits from the affirmative graph to the negative, by op
    between: dict[str, int] = {}  # from the last conclusion, or the blueprint, to this one


class Outcome(BaseModel):
    id: str
    method: str
    status: Status
    answer: str | None = None
    correct: bool = False
    part_credit: float | None = None  # if its metric gives neither all nor nothing
    first_correct: bool | None = None  # of the first answer, if the method gives one
    confidence: float | None = None
    stop_reason: StopReason | None = None
    error: Failure | None = None
    rounds: list[RoundOutcome] = []
    blueprint_source: str | None = None
    usage: Usage = Usage()
    seconds: float | None = 0.0  # its share of the run's clock time; None if a reply was cached
    categories: dict[str, str] = {}
    rotation_of: str | None = None
    path: str = ROOT  # of the field that was judged
    others: list[Outcome] = []  # a form's other fields. Only its first has the debate's cost

    @property
    def key(self) -> str:
        return f"{self.id}/{self.path}" if self.path else self.id

    @property
    def credit(self) -> float:
        return float(self.correct) if self.part_credit is None else self.part_credit


def outcome_of(
    row: Row, method: str, attempt: Attempt, metric: Metric, source: str | None
) -> Outcome:
    result = attempt.result
    common = {"id": row.id, "method": method, "status": attempt.status, "error": attempt.error}
    common["blueprint_source"] = source
    first, *others = (
        Outcome.model_validate(common | _judged(row, path, result, metric)) for path in row.gold
    )
    first.others, first.seconds = others, round(attempt.seconds, 3)
    if result:
        first.usage, first.stop_reason = result.usage, result.stop_reason
        first.seconds = None if result.usage.seconds is None else first.seconds
    return first


def scored(
    row: Row, path: str, answer: FieldAnswer | None, metric: Metric, result: Result | None = None
) -> Json:
    """The fields of an Outcome that judge this answer. Half credit or more counts as correct."""
    field = row.question.fields[path]
    page = page_text_of(result) if result and path else None
    locale = result.settings.locale if result else None
    labels = [
        label_in(e, field, page, locale) if path else row.question.answer_of(str(e))
        for e in row.gold[path]
    ]
    said = answer and answer.said
    amount = amount_in(value_within(said)) if said and row.decimals is not None else None
    if answer and amount is not None:
        answer = answer.but(text=f"{float(amount):.{row.decimals}f}")
    if answer and row.letters:
        answer, metric = answer.but(text=letters_named(answer.said, row.letters)), "exact"
    credit = credit_for(answer, labels, metric)
    return {
        "path": path,
        "answer": said,
        "confidence": answer and answer.confidence,
        "correct": credit >= 0.5,
        "part_credit": round(credit, 6) if 0 < credit < 1 else None,
        "categories": row.categories | ({"field": path} if path else {}),
        "rotation_of": row.rotation_of,
    }


def _judged(row: Row, path: str, result: Result | None, metric: Metric) -> Json:
    """Judges the final answer, each round's and the first."""

    def is_correct(answer: FieldAnswer | None) -> bool:
        return bool(scored(row, path, answer, metric, result)["correct"])

    if result is None:
        return scored(row, path, None, metric)
    conclusions = [result.blueprint, *(each.conclusion for each in result.rounds)]
    rounds = [
        RoundOutcome(
            correct=is_correct(each.answers.get(path)),
            within=_changes(each.affirmative, each.negative),
            between=_changes(previous, each.conclusion),
        )
        for previous, each in zip(conclusions, result.rounds, strict=False)
    ]
    first = result.first_answer and is_correct(row.question.answer_of(result.first_answer.answer))
    judged = scored(row, path, result.answers.get(path), metric, result)
    return judged | {"rounds": rounds, "first_correct": first}


def _changes(before: Blueprint | None, after: Blueprint | None) -> dict[str, int]:
    if before is None or after is None:
        return {}
    return {"update": 0, "add": 0, "prune": 0} | Counter(edit.op for edit in diff(before, after))
