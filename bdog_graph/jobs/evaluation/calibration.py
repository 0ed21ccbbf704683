"""How far a method's confidence can be trusted, and what handing its doubts to a person buys."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from bdog_graph.jobs.evaluation.outcome import Outcome
from bdog_graph.jobs.scoring.statistics import interval
from bdog_graph.jobs.scoring.thresholds import Cut, Judged, cuts

USUAL_TARGETS = (0.8, 0.9, 0.95)
_FEWEST_KEPT = 20  # fewer answers than this say nothing about a threshold
_BINS = 10
_CURVE_POINTS = 40
Figures = dict[str, Any]


def calibration(outcomes: Sequence[Outcome], targets: Sequence[float]) -> Figures | None:
    """An answer with no confidence is always handed over, as `--review unsure` does."""
    known = [(each.confidence, each.correct) for each in outcomes if each.confidence is not None]
    if not known:
        return None
    judged = [Judged(-1 if e.confidence is None else e.confidence, e.correct) for e in outcomes]
    curve = cuts(judged, {math.floor(confidence * 1000) / 1000 for confidence, _ in known})
    bins = _bins(known)
    error = sum(b["questions"] * abs(b["accuracy"] - b["confidence"]) for b in bins) / len(known)
    return {
        "surest_half": _surest_half(outcomes),
        "error": error,
        "bins": bins,
        "handing_over": list(map(_figures, curve[:: math.ceil(len(curve) / _CURVE_POINTS)])),
        "suggested": [{"target": target, **_lowest(curve, target)} for target in targets],
    }


def _figures(cut: Cut) -> Figures:
    return {
        "threshold": cut.threshold,
        "handed_over": cut.handed_over,
        "questions": cut.checked,
        "accuracy": cut.accuracy,
        "interval": interval(round((cut.accuracy or 0) * cut.checked), cut.checked),
    }


def _lowest(curve: list[Cut], target: float) -> Figures:
    reaching = (c for c in curve if (c.accuracy or 0) >= target and c.checked >= _FEWEST_KEPT)
    return next(map(_figures, reaching), dict.fromkeys(_figures(curve[0])))


def _surest_half(outcomes: Sequence[Outcome]) -> float:
    """Answers that tie at the middle count in proportion, so that their order cannot matter."""
    ties = defaultdict(list)
    for each in outcomes:
        ties[-1.0 if each.confidence is None else each.confidence].append(each.correct)
    ranked = []
    for _, verdicts in sorted(ties.items(), reverse=True):
        ranked += [fmean(verdicts)] * len(verdicts)
    return fmean(ranked[: math.ceil(len(ranked) / 2)])


def _bins(known: list[tuple[float, bool]]) -> list[Figures]:
    bins = defaultdict(list)
    for pair in known:
        bins[min(int(pair[0] * _BINS), _BINS - 1)].append(pair)
    return [
        {
            "questions": len(pairs),
            "confidence": fmean(confidence for confidence, _ in pairs),
            "accuracy": fmean(correct for _, correct in pairs),
        }
        for _, pairs in sorted(bins.items())
    ]
