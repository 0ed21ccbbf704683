"""How one method did on one question: ids and numbers, and none of the question's text."""

from __future__ import annotations

from collections import Counter
from typing import Any

from pydantic import BaseModel

from bdog_graph.blueprint.edits import diff
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.jobs.evaluation.datasets.rows import Row
from bdog_graph.jobs.evaluation.metrics import Metric, credit_for
from bdog_graph.question.values import amount_in, value_within
from bdog_graph.result import Failure, Result, Status, StopReason, Usage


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

    @property
    def credit(self) -> float:
        return float(self.correct) if self.part_credit is None else self.part_credit


def outcome_of(
    row: Row, method: str, status: Status, metric: Metric = "exact", **fields: Any
) -> Outcome:
    credit = credit_of(row, fields.get("answer"), metric)
    return Outcome(
        id=row.id,
        method=method,
        status=status,
        correct=is_correct(row, fields.get("answer"), metric),
        part_credit=round(credit, 6) if 0 < credit < 1 else None,
        categories=row.categories,
        rotation_of=row.rotation_of,
        **fields,
    )


def judge(
    row: Row, method: str, result: Result, blueprint_source: str | None, metric: Metric
) -> Outcome:
    rounds, previous = [], result.blueprint
    for finished in result.rounds:
        rounds.append(
            RoundOutcome(
                correct=is_correct(row, finished.answer, metric),
                within=_changes(finished.affirmative, finished.negative),
                between=_changes(previous, finished.conclusion),
            )
        )
        previous = finished.conclusion
    copied = {"answer", "confidence", "stop_reason", "error", "usage"}
    fields = result.model_dump(include=copied)
    if result.first_answer:
        fields["first_correct"] = is_correct(row, result.first_answer.answer, metric)
    return outcome_of(
        row,
        method,
        result.status,
        metric,
        rounds=rounds,
        blueprint_source=blueprint_source,
        **fields,
    )


def credit_of(row: Row, answer: str | None, metric: Metric) -> float:
    if answer is None or row.question.choices:
        return float(answer in row.gold)
    if row.decimals is not None and (amount := amount_in(value_within(answer))) is not None:
        answer = f"{float(amount):.{row.decimals}f}"
    return credit_for(answer, row.gold, metric)


def is_correct(row: Row, answer: str | None, metric: Metric = "exact") -> bool:
    """Where a metric gives part credit, half of it or more."""
    return credit_of(row, answer, metric) >= 0.5


def _changes(before: Blueprint | None, after: Blueprint | None) -> dict[str, int]:
    if before is None or after is None:
        return {}
    return {"update": 0, "add": 0, "prune": 0} | Counter(edit.op for edit in diff(before, after))
