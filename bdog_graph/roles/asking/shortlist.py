"""Showing a model some of the answers, in a chosen order, and reading its reply back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.question.question import Question

_NAMES_LETTERS = re.compile(r"\b[A-Za-z]\)?\s*(,|&|\b(and|n?or)\b)\s*(and |or )?\(?[B-Z]\b")
_NAMES_THE_REST = re.compile(
    r"\b(of (the )?(above|these|them|those|others?|options|choices))\b|^(both|all)\W*$", re.I
)


def movable(question: Question) -> list[str]:
    """The options that keep every option's meaning when they change places."""
    if any(map(_NAMES_LETTERS.search, question.choices)):  # as in "Both A and B"
        return []
    return [letter for letter, text in question.options.items() if not _NAMES_THE_REST.search(text)]


def between(question: Question, candidates: Sequence[str]) -> Shortlist:
    """Only the candidates, unless an option needs the others beside it."""
    return Shortlist(question, candidates if movable(question) == question.letters else [])


@dataclass(frozen=True)
class Shortlist:
    asked: Question
    answers: Sequence[str]  # letters of `asked`, or free texts. With none, it is shown as it is

    @cached_property
    def question(self) -> Question:
        """With those answers as its options, lettered afresh."""
        choices = [self.asked.text_of(answer) for answer in self.answers]
        return self.asked.model_copy(update={"choices": choices}) if choices else self.asked

    def applied_to(self, step: Step, **prompt_values: object) -> Step:
        return step.reframed(self.question, relettered=bool(self.answers), **prompt_values)

    def restored(self, verdict: Verdict) -> Verdict:
        """A verdict on `question`, in the terms of the question that was asked."""
        if not self.answers:
            return verdict
        meant = dict(zip(self.question.letters, self.answers, strict=True))
        return Verdict.of(
            self.asked,
            meant[verdict.answer],
            shares={meant[letter]: p for letter, p in (verdict.probabilities or {}).items()},
            reasoning=verdict.reasoning,
            conclusion=verdict.conclusion,
            grounds=verdict.grounds,
        )
