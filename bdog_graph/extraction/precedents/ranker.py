"""A log-linear ranker, fitted so that the candidates that people chose come out on top.

A candidate's score is the sum of its traits' weights, and its probability grows with that. "None
of them" is a candidate too. A decision has a value and no place, so any place with it counts.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from scipy import optimize, sparse

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText
from bdog_graph.extraction.precedents.candidates import Sort, candidates_in
from bdog_graph.extraction.precedents.traits import INSIDE_A_PHRASE, traits_of

Array = NDArray[Any]
NONE = "none of them"
_LIKENESSES = (60, 70, 80, 90, 100)
_LIKE = [f"like an earlier value, by {each}" for each in _LIKENESSES]
_L2_PENALTY = 0.1  # pulls every weight towards 0, so that few decisions make a modest ranker
_PRIOR_INSIDE_A_PHRASE = -3  # in place of 0, since a value seldom cuts a phrase in two
_LEAST_WEIGHT = 0.003
_STEPS = 40


@dataclass(frozen=True)
class Candidates:
    """One file's candidates for one field, with their traits as sparse matrices."""

    pages: PageText
    spans: list[Span]
    values: list[object]  # equal for spans that give the same answer
    rows: Array  # the printed row in which each span begins
    traits: list[str]
    groups: sparse.csr_array  # a row for each span, with a 1 for each of its groups
    members: sparse.csr_array  # a row for each group, with a 1 for each of its traits

    def with_values(self) -> Iterator[tuple[Span, object]]:
        return zip(self.spans, self.values, strict=True)

    def likeness_to(self, texts: Sequence[str]) -> Array:
        """From 0 to 100, with a row for each span and a column for each of those values."""
        own = [each if isinstance(each, str) else "" for each in self.values]
        return process.cdist(own, texts, scorer=fuzz.ratio, dtype=np.uint8)


def candidates_for(pages: PageText, sort: Sort, day_first: bool | None) -> Candidates:
    meant = ((span, _value_of(span, pages, day_first)) for span in candidates_in(pages, sort))
    pairs = [(span, value) for span, value in meant if value not in (None, "")]
    spans, values = [span for span, _ in pairs], [value for _, value in pairs]
    groups, traits = dict[tuple[str, ...], int](), dict[str, int]()
    of_spans = [
        [groups.setdefault(g, len(groups)) for g in e] for e in traits_of(pages, spans, values)
    ]
    of_groups = [[traits.setdefault(t, len(traits)) for t in dict.fromkeys(e)] for e in groups]
    rows = np.array([pages.layout.row_number(span.lines[0]) for span in spans], int)
    in_groups, members = _ones(of_spans, len(groups)), _ones(of_groups, len(traits))
    return Candidates(pages, spans, values, rows, list(traits), in_groups, members)


def value_in(answer: FieldAnswer) -> object:
    """A decided answer's value, in the form in which candidates' values are compared."""
    if answer.text and answer.type == "text":
        return _comparable(answer.text)
    return Decimal(str(answer.value)) if type(answer.value) in (int, float) else answer.value


def _comparable(text: str) -> str:
    """Drops spaces, case and punctuation, which OCR reads poorly. A number keeps its marks."""
    is_a_number = re.fullmatch(r"\W*\d[\d.,]*", text)
    return re.sub(r"[^\d.,-]", "", text) if is_a_number else letters_and_digits(text)


def _value_of(span: Span, pages: PageText, day_first: bool | None) -> object:
    if isinstance(span.value, PrintedDate):
        return span.value.meanings(pages.conventions, day_first)[0]
    return span.value.meanings(pages.conventions)[0] if span.value else _comparable(span.text)


def _ones(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    ends = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter((each for row in rows for each in row), np.int32, ends[-1])
    return sparse.csr_array((np.ones(ends[-1], np.float32), columns, ends), (len(rows), width))


@dataclass(frozen=True)
class Contest:
    """Indexes of candidates that compete. People chose those that are `right`, or else none."""

    among: Array
    right: Array
    weight: float = 1

    @cached_property
    def is_right(self) -> Array:
        """For each of them, and last for choosing none."""
        return np.append(np.isin(self.among, self.right), not len(self.right))


@dataclass(frozen=True)
class Example:
    candidates: Candidates
    likeness: Array  # of each candidate to the values of the other examples
    contests: list[Contest]


def scores(weights: Mapping[str, float], candidates: Candidates, likeness: Array) -> Array:
    """Each candidate's score, relative to that of choosing none."""
    own = np.array([weights.get(each, 0) for each in candidates.traits])
    like = _bands(likeness) @ np.array([weights.get(each, 0) for each in _LIKE])
    found: Array = candidates.groups @ (candidates.members @ own) + like - weights.get(NONE, 0)
    return found


def fitted_weights(examples: Sequence[Example]) -> dict[str, float]:
    if not examples:
        return {NONE: 60}
    names = {name: place for place, name in enumerate([NONE, *_LIKE, *INSIDE_A_PHRASE])}
    places = [
        np.array([names.setdefault(name, len(names)) for name in each.candidates.traits], np.int32)
        for each in examples
    ]
    members = sparse.vstack(
        [
            sparse.csr_array((m.data, own[m.indices], m.indptr), (m.shape[0], len(names)))
            for own, m in zip(places, (each.candidates.members for each in examples), strict=True)
        ],
        "csr",
    )
    groups = sparse.block_diag([each.candidates.groups for each in examples], "csr")
    bands = _bands(np.concatenate([each.likeness for each in examples]))
    entrants, is_right, sizes, weights = _concatenated(examples, none=groups.shape[0])
    starts, own = np.cumsum(sizes) - sizes, slice(1, 1 + len(_LIKE))

    start = np.array([_PRIOR_INSIDE_A_PHRASE if name in INSIDE_A_PHRASE else 0.0 for name in names])

    def loss(given: Array) -> tuple[float, Array]:
        """The penalised negative log-likelihood of the decisions, and its gradient."""
        given, moved = given.astype(np.float32), given - start
        score = np.append(groups @ (members @ given) + bands @ given[own], given[0])[entrants]
        odds = np.exp(score - np.repeat(np.maximum.reduceat(score, starts), sizes)) + 1e-30
        of_all, of_right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
        pull = np.repeat(weights / of_all, sizes) - is_right * np.repeat(weights / of_right, sizes)
        by_span = np.bincount(entrants, odds * pull, groups.shape[0] + 1).astype(np.float32)
        slope = members.T @ (groups.T @ by_span[:-1])
        slope[0], slope[own] = by_span[-1], bands.T @ by_span[:-1]
        total = weights @ np.log(of_all / of_right) + _L2_PENALTY * (moved @ moved) / 2
        return float(total), (slope + _L2_PENALTY * moved).astype(float)

    limits = {"maxiter": _STEPS, "ftol": 1e-3, "maxcor": 5}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x
    return {n: round(float(best[p]), 3) for n, p in names.items() if abs(best[p]) >= _LEAST_WEIGHT}


def _bands(likeness: Array) -> Array:
    found: Array = (likeness[:, None] >= np.array(_LIKENESSES)).astype(np.float32)
    return found


def _concatenated(examples: Sequence[Example], none: int) -> tuple[Array, Array, Array, Array]:
    """All contests' entrants and which are right, and each contest's size and weight."""
    entrants, is_right, weights, offset = [], [], [], 0
    for example in examples:
        for contest in example.contests:
            entrants.append(np.append(contest.among + offset, none))
            is_right.append(contest.is_right)
            weights.append(contest.weight)
        offset += len(example.candidates.spans)
    sizes = np.array([len(each) for each in entrants])
    return np.concatenate(entrants), np.concatenate(is_right), sizes, np.array(weights)
