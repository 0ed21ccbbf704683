"""How one method did on one question: ids and numbers, and none of the question's text."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any

from pydantic import BaseModel

from bdog_graph.blueprint.edits import diff
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.evaluation.datasets.rows import Row
from bdog_graph.question.answers import plain_words, without_article
from bdog_graph.result import Failure, Result, Status, StopReason, Usage

_NUMBER = re.compile(r"(-?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?:/(\d+))?\s*%?")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}


class RoundOutcome(BaseModel):
    correct: bool
    within: dict[str, int] = {}  # edits from the affirmative graph to the negative, by op
    between: dict[
        str, int
    ] = {}  # from the last round's conclusion, or the blueprint, to this one's


class Outcome(BaseModel):
    id: str
    method: str
    status: Status
    answer: str | None = None
    correct: bool = False
    confidence: float | None = None
    stop_reason: StopReason | None = None
    error: Failure | None = None
    rounds: list[RoundOutcome] = []
    blueprint_source: str | None = None
    usage: Usage = Usage()
    seconds: float | None = 0.0  # its share of the run's clock time; None if a reply was cached
    categories: dict[str, str] = {}
    rotation_of: str | None = None


def outcome_of(row: Row, method: str, status: Status, **fields: Any) -> Outcome:
    return Outcome(
        id=row.id,
        method=method,
        status=status,
        correct=is_correct(row, fields.get("answer")),
        categories=row.categories,
        rotation_of=row.rotation_of,
        **fields,
    )


def judge(row: Row, method: str, result: Result, blueprint_source: str | None) -> Outcome:
    rounds, previous = [], result.blueprint
    for finished in result.rounds:
        rounds.append(
            RoundOutcome(
                correct=is_correct(row, finished.answer),
                within=_changes(finished.affirmative, finished.negative),
                between=_changes(previous, finished.conclusion),
            )
        )
        previous = finished.conclusion
    copied = {"answer", "confidence", "stop_reason", "error", "usage"}
    fields = result.model_dump(include=copied)
    return outcome_of(
        row, method, result.status, rounds=rounds, blueprint_source=blueprint_source, **fields
    )


def is_correct(row: Row, answer: str | None) -> bool:
    if answer is None or row.question.choices:
        return answer == row.gold[0]
    return any(_same_text(answer, gold) for gold in row.gold)


def _same_text(answer: str, gold: str) -> bool:
    numbers = _number(answer), _number(gold)
    if numbers[0] is not None and numbers[1] is not None:
        return math.isclose(numbers[0], numbers[1], rel_tol=1e-9)
    return _words(answer) == _words(gold)


def _words(text: str) -> list[str]:
    return [_DIGITS.get(word, word) for word in without_article(text).split()] or [text]


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch(plain_words(text))
    try:
        return float(match[1].replace(",", "")) / int(match[2] or 1) if match else None
    except (ValueError, ZeroDivisionError):
        return None


def _changes(before: Blueprint | None, after: Blueprint | None) -> dict[str, int]:
    if before is None or after is None:
        return {}
    return {"update": 0, "add": 0, "prune": 0} | Counter(edit.op for edit in diff(before, after))
