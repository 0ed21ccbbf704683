"""A question as it is stored: its text, options and the hashes of its images."""

from __future__ import annotations

import string
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import MAX_CHOICES, MAX_IMAGES, MAX_QUESTION_LENGTH

_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_QUESTION_LENGTH)]


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: _Text
    choices: list[_Text] = Field(default=[], max_length=MAX_CHOICES)
    context: _Text = ""
    images: list[str] = Field(default=[], max_length=MAX_IMAGES)

    @classmethod
    def checked(cls, **fields: object) -> Self:
        """A question that can be asked, or an error that says why not."""
        try:
            question = cls.model_validate({k: v for k, v in fields.items() if v is not None})
        except ValidationError as error:
            raise BdogError(f"The question is not valid: {describe_invalid(error)}.") from None
        if not question.text:
            raise BdogError("The question is empty.")
        if len(question.choices) == 1:
            raise BdogError("Give at least two choices, or none for a free-text answer.")
        if "" in question.choices:
            raise BdogError(f"Choice {question.letters[question.choices.index('')]} is empty.")
        return question

    @property
    def letters(self) -> list[str]:
        return list(string.ascii_uppercase[: len(self.choices)])

    @property
    def options(self) -> dict[str, str]:
        return dict(zip(self.letters, self.choices, strict=True))

    def labelled(self, answer: str) -> str:
        return f"{answer}. {self.options[answer]}" if answer in self.options else answer

    def text_of(self, answer: str) -> str:
        return self.options.get(answer, answer)
