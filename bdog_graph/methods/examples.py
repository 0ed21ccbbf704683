"""Worked examples for few-shot prompting, from a small JSONL data set."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel, ValidationError

from bdog_graph.base.files import read_text
from bdog_graph.base.question import Question
from bdog_graph.base.values.reading import named_choice
from bdog_graph.debate.prompting import message_of, prepared
from bdog_graph.debate.seams import AnyRuntime, Prompt
from bdog_graph.documents.image_loader import label_for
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


async def worked_examples(runtime: AnyRuntime, file: str) -> list[BaseMessage]:
    """Each as a question and the reply to it."""
    messages: list[BaseMessage] = []
    for example in await asyncio.to_thread(load_examples, file):
        bare = Prompt("direct", show_options=True, show_pictures=False, is_blind=True)
        prompt = await prepared(runtime.asking(example.question), bare)
        for number, picture in enumerate(example.pictures):
            label = label_for(number, len(example.pictures), ())
            blocks = await runtime.resources.images.as_detail(runtime, prompt, picture, label)
            prompt.details = [*prompt.details, *blocks]
        reply = AIMessage(json.dumps({"answer": example.answer}))
        messages += [await message_of(runtime, prompt), reply]
    return messages
