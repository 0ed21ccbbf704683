"""Worked examples for few-shot prompting, from a small JSONL data set."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bdog_graph.base.files import read_text
from bdog_graph.base.question import Question
from bdog_graph.base.values.reading import named_choice
from bdog_graph.documents.images import Picture
from bdog_graph.documents.loading import load_file
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import MAX_EXAMPLES


class _Row(BaseModel):
    question: str
    answer: str
    choices: list[str] = []
    hint: str | None = None
    image: str | None = None


@dataclass(frozen=True)
class Example:
    question: Question
    pictures: list[Picture]
    answer: str


def load_examples(file: str) -> list[Example]:
    path = Path(file)
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    if not 0 < len(lines) <= MAX_EXAMPLES:
        raise BdogError(f"{path} must hold 1 to {MAX_EXAMPLES} examples, not {len(lines)}.")
    examples = []
    for number, line in lines:
        try:
            examples.append(_example(_Row.model_validate_json(line), path.parent))
        except (ValidationError, BdogError) as error:
            cause = describe_invalid(error) if isinstance(error, ValidationError) else error
            raise BdogError(f"{path}, line {number}: {cause}") from None
    return examples


def _example(row: _Row, folder: Path) -> Example:
    question = Question.checked(text=row.question, choices=row.choices, context=row.hint)
    answer = named_choice(row.answer, question.choices) if row.choices else row.answer
    if not answer:
        raise BdogError(f"the answer '{row.answer}' is not one of its options.")
    return Example(question, [*load_file(folder / row.image)] if row.image else [], answer)
