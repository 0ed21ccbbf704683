"""A question as it is stored: its text and options, or its form, and the hashes of its images."""

import re
import string
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Annotated, Self

import pydantic
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from bdog_graph.base.answers import ROOT, Document, FieldAnswer, Support
from bdog_graph.base.field import Field, FieldType
from bdog_graph.base.values.agreement import round_alike, same_answer, within_tolerance
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import MAX_CHOICES, MAX_FIELDS, MAX_PAGES, MAX_QUESTION_LENGTH

_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_QUESTION_LENGTH)]


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: _Text
    choices: list[_Text] = pydantic.Field(default=[], max_length=MAX_CHOICES)
    context: _Text = ""
    images: list[str] = pydantic.Field(default=[], max_length=MAX_PAGES)
    pages: list[int | None] = []  # if any image is a page of a document: each one's page number
    form: dict[str, Field] | None = pydantic.Field(default=None, max_length=MAX_FIELDS)
    whole_form: list[str] = pydantic.Field(default=[], exclude=True)  # its names, if this is a part

    @classmethod
    def checked(cls, **fields: object) -> Self:
        """A question that can be asked, or an error that says why not."""
        if isinstance(form := fields.get("form"), dict):
            if fields.get("text") or fields.get("choices"):
                raise BdogError("Give a question or a form, and not both.")
            fields["text"] = _questions_of(form)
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

    def with_pictures(self, listed: Sequence[tuple[str, int | None]]) -> Self:
        """Each is a hash and, for a page of a document, its number."""
        hashes, pages = [each[0] for each in listed], [each[1] for each in listed]
        return self.model_copy(update={"images": hashes, "pages": pages if any(pages) else []})

    @property
    def title(self) -> str:
        return f"Form: {', '.join(self.form)}" if self.form else self.text

    @property
    def fields(self) -> dict[str, Field]:
        """By path. A single question is the case of one field."""
        if self.form is not None:
            return self.form
        kind: FieldType = "choices" if self.choices else "text"
        return {ROOT: Field.model_construct(question=self.text, type=kind, choices=self.choices)}

    def without(self, paths: Collection[str]) -> Self:
        """A form, less those of its fields."""
        if self.form is None or not paths:
            return self
        form = {name: field for name, field in self.form.items() if name not in paths}
        part = {"form": form, "text": _questions_of(form), "whole_form": self.all_names}
        return self.model_copy(update=part)

    @property
    def all_names(self) -> list[str]:
        return self.whole_form or list(self.form or ())

    @property
    def reply_keys(self) -> dict[str, str]:
        """Each field's key in a model's reply. A single question has none."""
        # All names count, so that a field keeps its key when others are closed.
        keys = keys_for(self.all_names, "field")
        return {name: keys[name] for name in self.form or ()}

    def alone(self, path: str) -> Self:
        """One field, as a single question."""
        field = self.fields[path]
        return self.model_copy(
            update={"form": None, "text": field.question, "choices": field.options}
        )

    def answer_of(
        self,
        said: str,
        support: Support | None = None,
        path: str = ROOT,
        document: Document | None = None,
    ) -> FieldAnswer:
        """`said` answers that field when it is asked alone: an option's letter, or else text."""
        field, option = self.fields[path], self.alone(path).options.get(said)
        if option is None:
            return FieldAnswer.of(field, said, document).but(support=support)
        # The letter decides, since a benchmark may list one text twice.
        value = option if field.choices else field.typed(option).value
        return FieldAnswer(
            status="answered",
            type=field.type,
            value=value,
            text=option,
            letter=said,
            support=support,
        )

    def agree(self, path: str, first: FieldAnswer, second: FieldAnswer) -> bool:
        """Whether two readings answer that field alike, given what it asks.

        A form's text is copied, so it must be the same. A question's may be put in other words.
        """
        if first.text == second.text and not first.rows:  # whatever each takes 1.250 to mean
            return True
        if (is_same := first.is_same_as(second)) or first.rows or not (first.text and second.text):
            return is_same
        field = self.fields[path]
        asked = f"{field.question}\n{self.context}"
        if field.options:  # a debater who is not shown them answers in words
            words = second.text if second.value is None else ""
            meant = [each for each in field.options if same_answer(each, words, field.question)]
            return meant == [first.text]
        if within_tolerance(str(first), str(second), asked):
            return True
        is_derived = any(each.basis == "derived" for each in first.grounds[:1])
        return path == ROOT and (
            same_answer(first.text, second.text, self.text)
            or (is_derived and round_alike(first.text, second.text))
        )

    @property
    def letters(self) -> list[str]:
        return list(string.ascii_uppercase[: len(self.choices)])

    @property
    def options(self) -> dict[str, str]:
        return dict(zip(self.letters, self.choices, strict=True))

    @property
    def picture_names(self) -> list[str]:
        """For people, such as "image 2" or "page 3". A lone picture needs none."""
        if len(self.images) < 2:
            return []
        pages = self.pages or [None] * len(self.images)
        files = list(accumulate((page or 1) == 1 for page in pages))
        return [
            f"page {page}{f' of file {file:d}' if files[-1] > 1 else ''}" if page else f"image {n}"
            for n, (page, file) in enumerate(zip(pages, files, strict=True), 1)
        ]

    def labelled(self, answer: str) -> str:
        return f"{answer}. {self.options[answer]}" if answer in self.options else answer

    def said_for(self, text: str) -> str:
        """The letter of the option with that text, or else the text."""
        return next((letter for letter, choice in self.options.items() if choice == text), text)

    def text_of(self, answer: str) -> str:
        return self.options.get(answer, answer)


def _questions_of(form: dict[str, Field]) -> str:
    return "\n".join(field.question for field in form.values())


def keys_for(names: list[str], kind: str) -> dict[str, str]:
    """Providers refuse keys with spaces or accents, so such names are numbered instead."""
    keys = [name.replace(".", "_") for name in names]
    are_plain = all(re.fullmatch(r"[A-Za-z]\w{0,40}", key, re.ASCII) for key in keys)
    if not are_plain or len(set(keys)) < len(keys):
        keys = [f"{kind}_{number}" for number in range(1, len(names) + 1)]
    return dict(zip(names, keys, strict=True))
