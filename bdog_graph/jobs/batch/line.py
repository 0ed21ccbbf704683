"""What a batch knows of one item's debate."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.errors import BdogError
from bdog_graph.question.answered import Answers
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.result import Result, Status


@dataclass(slots=True)
class Line:
    file: str
    path: Path | None = None  # of its first picture, to link to
    answer: str | None = None
    confidence: float | None = None
    status: Status = "unfinished"
    conclusion: str | None = None
    reviewer: str | None = None
    debate_id: str | None = None
    proposed: str | None = None
    error: str | None = None
    fields: Answers = field(default_factory=dict)  # of a form, also while some wait for review
    replaced: list[tuple[str, FieldAnswer]] = field(default_factory=list)  # by a reviewer
    carried: dict[str, Any] = field(default_factory=dict)

    def take(self, result: Result) -> None:
        request, standing = result.review, result.standing
        graph = (
            Blueprint.model_validate(request["conclusion"] or {}) if request else result.conclusion
        )
        reviewers = dict.fromkeys(review.reviewer for review in result.reviews)
        self.answer, self.proposed = result.answer_text, request["answer_text"] if request else None
        if request and request["point"] == "audit":  # the answer stands until somebody corrects it
            self.answer = self.proposed
        self.confidence = standing.confidence and round(standing.confidence, 4)
        self.status, self.debate_id = result.status, result.id
        self.conclusion = "; ".join(lines(graph or Blueprint()).values()) or None
        self.reviewer = ", ".join(reviewers) or None
        self.error = result.error.message if result.error else None
        fields = standing.fields if not request or request["final"] else None
        self.fields = {name: each.but(grounds=[]) for name, each in (fields or {}).items()}
        self.replaced = [pair for review in result.reviews for pair in review.proposals.items()]

    def fail(self, error: BdogError) -> None:
        self.status, self.error = "failed", error.message
