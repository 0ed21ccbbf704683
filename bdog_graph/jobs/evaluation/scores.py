"""From outcomes to a SCORE. docs/evaluate.md describes each field."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from bdog_graph.jobs.evaluation.calibration import USUAL_TARGETS, calibration
from bdog_graph.jobs.evaluation.outcome import Outcome
from bdog_graph.jobs.scoring.statistics import interval, mcnemar_p

Score = dict[str, Any]
BASELINE = "direct"


def score_methods(
    by_method: dict[str, list[Outcome]], *, whole: bool, targets: Sequence[float] = USUAL_TARGETS
) -> dict[str, Score]:
    scores = {}
    for method, outcomes in by_method.items():
        comparable = method != BASELINE and BASELINE in by_method
        scores[method] = {
            **score(outcomes, whole=whole),
            **_costs(outcomes),
            "against_direct": paired(outcomes, by_method[BASELINE]) if comparable else None,
            "against_first_answer": _against_first_answer(outcomes),
            "stop_reasons": Counter(each.stop_reason for each in outcomes if each.stop_reason),
            "calibration": calibration(outcomes, targets),
            "by_round": _by_round(outcomes),
            "by_blueprint": _grouped(outcomes, lambda each: each.blueprint_source),
        }
    return scores


def score(outcomes: Sequence[Outcome], *, whole: bool) -> Score:
    """`whole` says that no rotation of any question is missing, which CircularEval depends on."""
    rows_of_question = Counter(each.rotation_of or each.key for each in outcomes)
    rotated = whole and min(rows_of_question.values(), default=0) > 1
    columns = dict.fromkeys(name for each in outcomes for name in each.categories)
    circular = _rate(_all_rotations_right(outcomes)) if rotated else {}
    unanswered = [each for each in outcomes if each.answer is None]
    return {
        **_rate([each.credit for each in outcomes]),
        "circular_accuracy": circular.get("accuracy"),
        "circular_interval": circular.get("interval"),
        "circular_questions": circular.get("questions"),
        "unanswered": len(unanswered),
        "unanswered_by_cause": Counter(
            each.error.kind if each.error else "unreadable" for each in unanswered
        ),
        "categories": {name: _by_category(outcomes, name, rotated=rotated) for name in columns},
    }


def paired(outcomes: Sequence[Outcome], baseline: Sequence[Outcome]) -> Score:
    """On the questions that both have. In the test, a row's rotations or fields count once."""
    before = {each.key: each.correct for each in baseline}
    shared = [each for each in outcomes if each.key in before]
    gains: Counter[str] = Counter()
    for each in shared:
        gains[each.rotation_of or each.id] += each.correct - before[each.key]
    return {
        "questions": len(shared),
        "fixed": sum(each.correct and not before[each.key] for each in shared),
        "broken": sum(before[each.key] and not each.correct for each in shared),
        "p_value": mcnemar_p(
            sum(g > 0 for g in gains.values()), sum(g < 0 for g in gains.values())
        ),
    }


def _against_first_answer(outcomes: Sequence[Outcome]) -> Score | None:
    firsts = [
        each.model_copy(update={"correct": each.first_correct})
        for each in outcomes
        if each.first_correct is not None
    ]
    return paired(outcomes, firsts) if firsts else None


def _rate(verdicts: Sequence[float]) -> Score:
    right, total = sum(verdicts), len(verdicts)
    accuracy = right / total if total else None
    return {"questions": total, "accuracy": accuracy, "interval": interval(right, total)}


def _all_rotations_right(outcomes: Iterable[Outcome]) -> list[bool]:
    groups = _split(outcomes, lambda each: each.rotation_of or each.id)
    return [all(each.correct for each in group) for group in groups.values()]


def _split(
    outcomes: Iterable[Outcome], key: Callable[[Outcome], str | None]
) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    for each in outcomes:
        if (name := key(each)) is not None:
            groups[name].append(each)
    return dict(sorted(groups.items()))


def _grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], str | None]) -> dict[str, Score]:
    groups = _split(outcomes, key)
    return {name: _rate([each.credit for each in group]) for name, group in groups.items()}


def _by_category(outcomes: Sequence[Outcome], column: str, *, rotated: bool) -> dict[str, Score]:
    return {
        name: _rate([each.credit for each in group])
        | {"circular_accuracy": fmean(_all_rotations_right(group)) if rotated else None}
        for name, group in _split(outcomes, lambda each: each.categories.get(column)).items()
    }


def _costs(outcomes: Sequence[Outcome]) -> Score:
    count = max(len({each.id for each in outcomes}), 1)  # a form counts once
    usages = [each.usage for each in outcomes if each.usage.calls]
    cached = any(each.seconds is None for each in outcomes)
    priced = bool(usages) and all(usage.cost is not None for usage in usages)
    return {
        "calls_per_question": sum(usage.calls for usage in usages) / count,
        "tokens_per_question": sum(u.input_tokens + u.output_tokens for u in usages) / count,
        "output_tokens_per_question": sum(usage.output_tokens for usage in usages) / count,
        "cost_per_question": sum(usage.cost or 0 for usage in usages) / count if priced else None,
        "seconds_per_question": None
        if cached
        else sum(each.seconds or 0 for each in outcomes) / count,
    }


def _by_round(outcomes: Sequence[Outcome]) -> list[Score]:
    """Accuracy had every debate been capped at that round, and the mean changes in it."""
    table = []
    for index in range(max((len(each.rounds) for each in outcomes), default=0)):
        debates = {each.id: each for each in outcomes if index < len(each.rounds)}
        reached = [each.rounds[index] for each in debates.values()]
        verdicts = [
            e.rounds[index].correct if index < len(e.rounds) else e.correct for e in outcomes
        ]
        table.append(
            {
                "round": index + 1,
                "debates": len(reached),
                **_rate(verdicts),
                "within": _mean_counts([each.within for each in reached]),
                "between": _mean_counts([each.between for each in reached]),
            }
        )
    return table


def _mean_counts(counts: list[dict[str, int]]) -> dict[str, float]:
    return {op: fmean(each[op] for each in counts) for op in counts[0]}
