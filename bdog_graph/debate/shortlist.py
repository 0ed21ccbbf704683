"""Showing a model some of the answers, in a chosen order, and reading its reply back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bdog_graph.debate.state import Json
from bdog_graph.question.question import Question


@dataclass(frozen=True)
class Shortlist:
    asked: Question
    answers: Sequence[str]  # letters of `asked`, or free texts. With none, it is shown as it is

    @cached_property
    def question(self) -> Question:
        """With those answers as its options, lettered afresh."""
        choices = [self.asked.text_of(answer) for answer in self.answers]
        return self.asked.model_copy(update={"choices": choices}) if choices else self.asked

    def restored(self, verdict: Json) -> Json:
        """A verdict on `question`, in the terms of the question that was asked."""
        if not self.answers:
            return verdict
        meant = dict(zip(self.question.letters, self.answers, strict=True))
        odds = verdict["probabilities"]
        return verdict | {
            "answer": meant[verdict["answer"]],
            "probabilities": odds and dict(sorted((meant[k], p) for k, p in odds.items())),
        }
