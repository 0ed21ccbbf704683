"""A weight for each trait, so that the candidates that people chose come out on top.

A candidate's score is the sum of its traits' weights, and its probability grows with that. "None
of them" is a candidate too. A decision has a value and no place, so any place with it counts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from bdog_graph.extraction.precedents.choices import Array, Choices
from bdog_graph.extraction.precedents.traits import INSIDE_A_PHRASE

NONE = "none of them"
_LIKENESSES = (60, 70, 80, 90, 100)
_LIKE = [f"like an earlier value, by {each}" for each in _LIKENESSES]
_SHRINKING = 0.1  # pulls every weight towards 0, so that few decisions make a modest ranker
_CUTTING = -3  # where that weight begins for a value that cuts a phrase in two, in place of 0
_LEAST_WEIGHT = 0.003
_STEPS = 40

Weights = Mapping[str, float]


@dataclass(frozen=True)
class Contest:
    """Some of a file's candidates, of which people chose those that are `right`, or none."""

    among: Array
    right: Array
    weight: float = 1


@dataclass(frozen=True)
class Example:
    choices: Choices
    likeness: Array  # of each candidate to the values of the other examples
    contests: list[Contest]


def scores(weights: Weights, choices: Choices, likeness: Array) -> Array:
    """Against that of choosing none, which is 0."""
    own = np.array([weights.get(each, 0) for each in choices.traits])
    like = _bands(likeness) @ np.array([weights.get(each, 0) for each in _LIKE])
    found: Array = choices.groups @ (choices.members @ own) + like - weights.get(NONE, 0)
    return found


def fitted_weights(examples: Sequence[Example]) -> dict[str, float]:
    if not examples:
        return {NONE: 60}
    names = {name: place for place, name in enumerate([NONE, *_LIKE, *INSIDE_A_PHRASE])}
    places = [
        np.array([names.setdefault(name, len(names)) for name in each.choices.traits], np.int32)
        for each in examples
    ]
    members = sparse.vstack(
        [
            sparse.csr_array((m.data, own[m.indices], m.indptr), (m.shape[0], len(names)))
            for own, m in zip(places, (each.choices.members for each in examples), strict=True)
        ],
        "csr",
    )
    groups = sparse.block_diag([each.choices.groups for each in examples], "csr")
    bands = _bands(np.concatenate([each.likeness for each in examples]))
    entrants, is_right, sizes, weights = _in_one_list(examples, none=groups.shape[0])
    starts, own = np.cumsum(sizes) - sizes, slice(1, 1 + len(_LIKE))

    start = np.array([_CUTTING if name in INSIDE_A_PHRASE else 0.0 for name in names])

    def loss(given: Array) -> tuple[float, Array]:
        """Minus the logarithm of how likely the decisions are, and its slope."""
        given, moved = given.astype(np.float32), given - start
        score = np.append(groups @ (members @ given) + bands @ given[own], given[0])[entrants]
        odds = np.exp(score - np.repeat(np.maximum.reduceat(score, starts), sizes)) + 1e-30
        of_all, of_right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
        pull = np.repeat(weights / of_all, sizes) - is_right * np.repeat(weights / of_right, sizes)
        by_span = np.bincount(entrants, odds * pull, groups.shape[0] + 1).astype(np.float32)
        slope = members.T @ (groups.T @ by_span[:-1])
        slope[0], slope[own] = by_span[-1], bands.T @ by_span[:-1]
        total = weights @ np.log(of_all / of_right) + _SHRINKING * (moved @ moved) / 2
        return float(total), (slope + _SHRINKING * moved).astype(float)

    limits = {"maxiter": _STEPS, "ftol": 1e-3, "maxcor": 5}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x
    return {n: round(float(best[p]), 3) for n, p in names.items() if abs(best[p]) >= _LEAST_WEIGHT}


def _bands(likeness: Array) -> Array:
    found: Array = (likeness[:, None] >= np.array(_LIKENESSES)).astype(np.float32)
    return found


def _in_one_list(examples: Sequence[Example], none: int) -> tuple[Array, Array, Array, Array]:
    """All contests' entrants and which are right, and each contest's size and weight."""
    entrants, is_right, weights, offset = [], [], [], 0
    for example in examples:
        for contest in example.contests:
            entrants.append(np.append(contest.among + offset, none))
            is_right.append(
                np.append(np.isin(contest.among, contest.right), not len(contest.right))
            )
            weights.append(contest.weight)
        offset += len(example.choices.spans)
    sizes = np.array([len(each) for each in entrants])
    return np.concatenate(entrants), np.concatenate(is_right), sizes, np.array(weights)
