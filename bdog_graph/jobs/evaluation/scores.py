"""From outcomes to a method's score. docs/evaluate.md describes each field."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, TypeVar

from bdog_graph.jobs.evaluation.outcome import Outcome
from bdog_graph.jobs.scoring.statistics import Cut, Judged, cuts, interval, mcnemar_p

Score = dict[str, Any]
K = TypeVar("K", str, float)
BASELINE = "direct"
_USUAL_TARGETS = (0.8, 0.9, 0.95)
_FEWEST_KEPT = 20  # fewer answers than this say nothing about a threshold
_BINS = 10
_CURVE_POINTS = 40


def score_methods(
    by_method: dict[str, list[Outcome]], *, whole: bool, targets: Sequence[float] = ()
) -> dict[str, Score]:
    scores = {}
    for method, outcomes in by_method.items():
        comparable = method != BASELINE and BASELINE in by_method
        sources = _split(outcomes, lambda each: each.blueprint_source)
        scores[method] = {
            **score(outcomes, whole=whole),
            **_costs(outcomes),
            "against_direct": paired(outcomes, by_method[BASELINE]) if comparable else None,
            "against_first_answer": _against_first_answer(outcomes),
            "stop_reasons": Counter(each.stop_reason for each in outcomes if each.stop_reason),
            "calibration": calibration(outcomes, targets),
            "by_round": _by_round(outcomes),
            "by_blueprint": {source: _accuracy(group) for source, group in sources.items()},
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
        **_accuracy(outcomes),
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
    """Compares two methods on shared questions. The test counts rotations or fields as one."""
    before = {each.key: each.correct for each in baseline}
    shared = [each for each in outcomes if each.key in before]
    gains: Counter[str] = Counter()
    for each in shared:
        gains[each.rotation_of or each.id] += each.correct - before[each.key]
    better, worse = sum(g > 0 for g in gains.values()), sum(g < 0 for g in gains.values())
    return {
        "questions": len(shared),
        "fixed": sum(each.correct and not before[each.key] for each in shared),
        "broken": sum(before[each.key] and not each.correct for each in shared),
        "p_value": mcnemar_p(better, worse),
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


def _accuracy(outcomes: Sequence[Outcome]) -> Score:
    return _rate([each.credit for each in outcomes])


def _all_rotations_right(outcomes: Iterable[Outcome]) -> list[bool]:
    groups = _split(outcomes, lambda each: each.rotation_of or each.id)
    return [all(each.correct for each in group) for group in groups.values()]


def _split(
    outcomes: Iterable[Outcome], key: Callable[[Outcome], K | None]
) -> dict[K, list[Outcome]]:
    """In the order of their keys. An outcome whose key is None is left out."""
    groups = defaultdict(list)
    for each in outcomes:
        if (name := key(each)) is not None:
            groups[name].append(each)
    return dict(sorted(groups.items()))


def _by_category(outcomes: Sequence[Outcome], column: str, *, rotated: bool) -> dict[str, Score]:
    return {
        name: _accuracy(group)
        | {"circular_accuracy": fmean(_all_rotations_right(group)) if rotated else None}
        for name, group in _split(outcomes, lambda each: each.categories.get(column)).items()
    }


def _costs(outcomes: Sequence[Outcome]) -> Score:
    count = max(len({each.id for each in outcomes}), 1)  # a form counts once
    usages = [each.usage for each in outcomes if each.usage.calls]
    cached = any(each.seconds is None for each in outcomes)
    seconds = sum(each.seconds or 0 for each in outcomes)
    priced = bool(usages) and all(usage.cost is not None for usage in usages)
    return {
        "calls_per_question": sum(usage.calls for usage in usages) / count,
        "tokens_per_question": sum(u.input_tokens + u.output_tokens for u in usages) / count,
        "output_tokens_per_question": sum(usage.output_tokens for usage in usages) / count,
        "cost_per_question": sum(usage.cost or 0 for usage in usages) / count if priced else None,
        "seconds_per_question": None if cached else seconds / count,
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


def calibration(outcomes: Sequence[Outcome], targets: Sequence[float]) -> Score | None:
    """How far a method's confidence can be trusted, and what review of the least sure would gain.

    An answer with no confidence is always handed over, as `--review unsure` does.
    """
    known = [each for each in outcomes if each.confidence is not None]
    if not known:
        return None
    judged = [Judged(_confidence(each), each.correct) for each in outcomes]
    curve = cuts(judged, {math.floor(_confidence(each) * 1000) / 1000 for each in known})
    bins = _bins(known)
    error = sum(b["questions"] * abs(b["accuracy"] - b["confidence"]) for b in bins) / len(known)
    return {
        "surest_half": _surest_half(outcomes),
        "error": error,
        "bins": bins,
        "handing_over": list(map(_figures, curve[:: math.ceil(len(curve) / _CURVE_POINTS)])),
        "suggested": [_suggested(curve, target) for target in targets or _USUAL_TARGETS],
    }


def _confidence(outcome: Outcome) -> float:
    return -1 if outcome.confidence is None else outcome.confidence


def _figures(cut: Cut) -> Score:
    return {
        "threshold": cut.threshold,
        "handed_over": cut.handed_over,
        "questions": cut.checked,
        "accuracy": cut.accuracy,
        "interval": interval(round((cut.accuracy or 0) * cut.checked), cut.checked),
    }


def _suggested(curve: list[Cut], target: float) -> Score:
    """The lowest threshold that reaches the target accuracy. If none does, its figures are None."""
    reaching = (c for c in curve if (c.accuracy or 0) >= target and c.checked >= _FEWEST_KEPT)
    return {"target": target} | next(map(_figures, reaching), dict.fromkeys(_figures(curve[0])))


def _surest_half(outcomes: Sequence[Outcome]) -> float:
    """Answers that tie at the middle count in proportion, so that their order cannot matter."""
    ranked = []
    for tied in reversed(_split(outcomes, _confidence).values()):
        ranked += [fmean(each.correct for each in tied)] * len(tied)
    return fmean(ranked[: math.ceil(len(ranked) / 2)])


def _bins(known: list[Outcome]) -> list[Score]:
    bins = _split(known, lambda each: min(int(_confidence(each) * _BINS), _BINS - 1))
    return [
        {
            "questions": len(some),
            "confidence": fmean(map(_confidence, some)),
            "accuracy": fmean(each.correct for each in some),
        }
        for some in bins.values()
    ]
