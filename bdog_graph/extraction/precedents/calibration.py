"""How often a pick is right, fitted to picks that were made without their own file's decision."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from bdog_graph.base.values.plain import MISREAD
from bdog_graph.extraction.precedents.choices import Array
from bdog_graph.extraction.precedents.column import Pick

# What holds before any decision, for each of `signs_of`. These were fitted on the tuning files.
_USUAL = np.array([1.4, 0.55, -2.3, -1.7, -0.4, -0.5, -0.5])
_FIRMNESS = np.array([0.7, 6, 1, 2, 1, 1, 1])  # how much evidence it takes to move each
_UNFAMILIAR = slice(5, 7)
_LEAST_TRIED = 3
_MOST_GAINED = 2  # in the logarithm of the odds


def signs_of(picks: Sequence[Pick]) -> list[float]:
    """A table is no likelier than its least likely row."""
    new = [e for e in picks if e.span and e.likeness < 100]
    read = [e for e in new if e.span and any(line.clarity is not None for line in e.span.lines)]
    texts = [each.span for each in read if each.span and isinstance(each.value, str)]
    clarities = [line.clarity or 1 for each in read if each.span for line in each.span.lines]
    probability = float(np.prod([each.probability for each in picks]))
    return [
        1,
        float(np.clip(special.logit(probability), -6, 5)),
        # Nearly an earlier value: it has changed or was misread, and a person should see which.
        any(each.likeness >= MISREAD and not str(each.value).isdecimal() for each in read),
        2 * (1 - min(clarities, default=1)),
        min(sum(len(each.text) for each in texts) / 50, 2),
        any(each.span and not each.is_familiar for each in picks),
        any(not (each.span or each.is_familiar) for each in picks),
    ]


def fitted_calibration(signs: Sequence[list[float]], were_right: Sequence[bool]) -> list[float]:
    given, right = np.array(signs, float).reshape(-1, len(_USUAL)), np.array(were_right, float)

    def loss(weights: Array) -> tuple[float, Array]:
        scores, moved = given @ weights, weights - _USUAL
        total = (np.logaddexp(0, scores) - right * scores).sum() + _FIRMNESS @ moved**2 / 2
        return total, given.T @ (special.expit(scores) - right) + _FIRMNESS * moved

    return [round(float(e), 3) for e in optimize.minimize(loss, _USUAL, jac=True).x]


def times_tried(signs: Sequence[list[float]], were_right: Sequence[bool]) -> list[int]:
    """How often each kind of unfamiliar pick was right."""
    right = np.array(signs, int).reshape(-1, len(_USUAL))[np.array(were_right, bool)]
    return [int(each) for each in right[:, _UNFAMILIAR].sum(axis=0)]


def is_untried(tried: Sequence[int], signs: Sequence[float]) -> bool:
    """Then no decision says how often a pick like this one is right."""
    return any(e and n < _LEAST_TRIED for e, n in zip(signs[_UNFAMILIAR], tried, strict=True))


def share_right(calibration: Sequence[float], signs: Sequence[float]) -> float:
    """Decided files are all of the usual kind. So a faint pick stays doubtful in any case."""
    fitted = min(np.dot(calibration, signs), signs[1] + _MOST_GAINED)
    return round(float(special.expit(fitted)), 4)
