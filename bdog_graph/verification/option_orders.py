"""Showing a model the options in another order, and reading its reply back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bdog_graph.base.answers import ROOT, Support
from bdog_graph.base.question import Question
from bdog_graph.debate.state import Verdict

_NAMES_LETTERS = re.compile(r"\b[A-Za-z]\)?\s*(,|&|\b(and|n?or)\b)\s*(and |or )?\(?[B-Z]\b")
_NAMES_THE_REST = re.compile(
    r"\b(of (the )?(above|these|them|those|others?|options|choices))\b|^(both|all)\W*$", re.I
)
_MOST_ROTATIONS = 6


def _movable(question: Question) -> list[str]:
    """The options that keep every option's meaning when they change places."""
    if any(map(_NAMES_LETTERS.search, question.choices)):  # as in "Both A and B"
        return []
    return [letter for letter, text in question.options.items() if not _NAMES_THE_REST.search(text)]


@dataclass(frozen=True)
class Shortlist:
    """A question with its options in the order of `answers`."""

    asked: Question
    answers: Sequence[str]  # letters of `asked`

    @cached_property
    def question(self) -> Question:
        """With those answers as its options, lettered afresh."""
        choices = [self.asked.text_of(answer) for answer in self.answers]
        return self.asked.model_copy(update={"choices": choices}) if choices else self.asked

    def restored(self, verdict: Verdict) -> Verdict:
        """A verdict on `question`, in the terms of the question that was asked."""
        if not self.answers:
            return verdict
        meant = dict(zip(self.question.letters, self.answers, strict=True))
        sole = verdict.answers[ROOT]
        odds = {meant[letter]: p for letter, p in (verdict.probabilities or {}).items()}
        support = Support.of(meant[sole.said], odds) if odds else None
        answer = self.asked.answer_of(meant[sole.said], support)
        return verdict.with_answers({ROOT: answer.but(remarks=sole.remarks)})


def orders_of(question: Question) -> list[list[str]]:
    """Rotations of the options: as given, then turned halfway, then the others."""
    moving = _movable(question)
    count = max(min(len(moving), _MOST_ROTATIONS), 1)
    orders = []
    for step in dict.fromkeys([0, count // 2, *range(count)]):
        start = step * len(moving) // count
        moved = dict(zip(moving, moving[start:] + moving[:start], strict=True))
        orders.append([moved.get(letter, letter) for letter in question.letters])
    return orders
