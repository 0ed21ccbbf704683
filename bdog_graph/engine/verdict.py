"""An answer, with what is known about how sure it is."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.grounds import Ground
from bdog_graph.question.field_answer import Fields, in_one_line
from bdog_graph.question.question import Question
from bdog_graph.result import ConfidenceSource


class Verdict(BaseModel):
    """The answer so far. When the debate ends, these become fields of the Result."""

    model_config = ConfigDict(frozen=True)

    answer: str
    answer_text: str
    confidence: float | None = None
    confidence_source: ConfidenceSource | None = None
    probabilities: dict[str, float] | None = None
    reasoning: str = ""
    conclusion: Blueprint | None = None
    grounds: list[Ground] = []
    fields: Fields | None = None

    @classmethod
    def of(
        cls,
        question: Question,
        answer: str,
        *,
        shares: dict[str, float] | None = None,
        source: ConfidenceSource = "probabilities",
        reasoning: str = "",
        conclusion: Blueprint | None = None,
        grounds: Sequence[Ground] = (),
    ) -> Verdict:
        """`shares` holds each answer's probability, or its share of the votes."""
        return cls(
            answer=answer,
            answer_text=question.text_of(answer),
            confidence=shares[answer] if shares else None,
            confidence_source=source if shares else None,
            probabilities=dict(sorted(shares.items()))
            if shares and source == "probabilities"
            else None,
            reasoning=reasoning,
            conclusion=conclusion,
            grounds=list(grounds),
        )

    @classmethod
    def of_form(
        cls, fields: Fields, *, reasoning: str = "", conclusion: Blueprint | None = None
    ) -> Verdict:
        """A form is as sure as the least sure of its fields that no person has decided."""
        known = [each.confidence for each in fields.values() if each.confidence is not None]
        open_ = [each.confidence or 0 for each in fields.values() if each.reviewer is None]
        return cls(
            answer=in_one_line(fields),
            answer_text=in_one_line(fields),
            confidence=min(open_) if known and open_ else None,
            confidence_source="agreement" if known and open_ else None,
            reasoning=reasoning,
            conclusion=conclusion,
            grounds=[ground for each in fields.values() for ground in each.grounds],
            fields=fields,
        )

    def with_fields(self, fields: Fields) -> Verdict:
        return Verdict.of_form(fields, reasoning=self.reasoning, conclusion=self.conclusion)

    def resting_on(self, conclusion: Blueprint | None, grounds: list[Ground]) -> Verdict:
        return self.model_copy(update={"conclusion": conclusion, "grounds": grounds})
