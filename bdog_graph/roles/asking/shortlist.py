"""Showing a model some of the answers, in a chosen order, and reading its reply back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bdog_graph.engine.answering import support_for
from bdog_graph.engine.step import Step
from bdog_graph.question.answered import ROOT
from bdog_graph.question.question import Question
from bdog_graph.state import Verdict

_NAMES_LETTERS = re.compile(r"\b[A-Za-z]\)?\s*(,|&|\b(and|n?or)\b)\s*(and |or )?\(?[B-Z]\b")
_NAMES_THE_REST = re.compile(
    r"\b(of (the )?(above|these|them|those|others?|options|choices))\b|^(both|all)\W*$", re.I
)


def movable(question: Question) -> list[str]:
    """The options that keep every option's meaning when they change places."""
    if any(map(_NAMES_LETTERS.search, question.choices)):  # as in "Both A and B"
        return []
    return [letter for letter, text in question.options.items() if not _NAMES_THE_REST.search(text)]


def in_dispute(step: Step) -> Shortlist:
    """The question as the roles are shown it. `adaptive` narrows it to its two candidates."""
    return between(step.question, step.state.open_candidates)


def between(question: Question, candidates: Sequence[str]) -> Shortlist:
    """Only the candidates, unless an option needs the others beside it."""
    return Shortlist(
        question, candidates if candidates and movable(question) == question.letters else []
    )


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
        meant, sole = (
            dict(zip(self.question.letters, self.answers, strict=True)),
            verdict.answers[ROOT],
        )
        odds = {meant[letter]: p for letter, p in (verdict.probabilities or {}).items()}
        support = support_for(meant[sole.said], odds) if odds else None
        return verdict.with_answers({ROOT: self.asked.answer_of(meant[sole.said], support)})
