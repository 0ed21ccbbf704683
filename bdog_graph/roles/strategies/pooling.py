"""From several readings of one question with options to each option's share. No model is called."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from bdog_graph.base.answers import ROOT
from bdog_graph.base.result import Reading
from bdog_graph.state import Verdict

Odds = dict[str, float]
# Both were fitted on the tuning questions. Raw probabilities are far too sure of themselves.
_TEMPERATURE = 3.0
_WEIGHT_OF_WORDS = 0.5
_FLOOR = 1e-6  # for an option that a provider did not list


def reading_of(verdict: Verdict, order: Sequence[str] = ()) -> Reading:
    return Reading(
        kind="letters",
        order=list(order),
        answer=verdict.answers[ROOT].said,
        probabilities=verdict.probabilities,
    )


def pooled(readings: Sequence[Reading]) -> Odds:
    """Each answer's share, the leader first. Of two that tie, the one that was read first."""
    letters = [_logs(each) for each in readings if each.kind == "letters"]
    words = [_logs(each) for each in readings if each.kind == "words"]
    scores = {
        answer: fmean([logs[answer] for logs in letters] or [0])
        + _WEIGHT_OF_WORDS * sum(logs[answer] for logs in words)
        for answer in (letters or words)[0]
    }
    odds = softmax({answer: score / _TEMPERATURE for answer, score in scores.items()})
    return dict(sorted(odds.items(), key=lambda pair: -pair[1]))


def softmax(scores: Mapping[str, float]) -> Odds:
    weights = {key: math.exp(score - max(scores.values())) for key, score in scores.items()}
    return {key: round(weight / sum(weights.values()), 6) for key, weight in weights.items()}


def _logs(reading: Reading) -> Odds:
    return {k: math.log(max(p, _FLOOR)) for k, p in (reading.probabilities or {}).items()}
