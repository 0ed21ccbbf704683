"""From a table's record to a question, its images and its gold answer."""

from __future__ import annotations

import re
from dataclasses import dataclass

from bdog_graph.errors import BdogError
from bdog_graph.question.answers import choices_reading
from bdog_graph.question.question import Question
from bdog_graph.tables.cells import as_list, filled, image_cells, question_in, text_of
from bdog_graph.tables.reading import Record

ROTATION_STEP = 1_000_000  # MMBench numbers a question's rotations this far apart
CATEGORIES = (
    "subject",
    "topic",
    "grade",
    "subfield",
    "topic_difficulty",
    "l2_category",
    "category",
)
_IDS = ("id", "index", "pid", "question_id", "qid")
_ANSWERS = ("answer", "gold", "correct_answer", "answers")


@dataclass(frozen=True)
class Row:
    id: str
    place: str
    question: Question
    images: list[str | bytes]  # each a path, base64, another row's id, or a file's bytes
    gold: list[str]  # a letter, or the accepted texts
    gold_form: str  # letter, text, number, or "letter or text" when it reads both ways
    categories: dict[str, str]
    rotation_of: str | None


def read_row(record: Record, position: int) -> Row:
    cells = record.cells
    try:
        question = question_in(cells)
        gold, form = _gold(record, question)
        images = image_cells(cells)
    except BdogError as error:
        raise BdogError(f"{record.place}: {error}") from None
    row_id = next(filter(None, (filled(cells.get(name)) for name in _IDS)), str(position + 1))
    rotated = (
        row_id.isdecimal()
        and int(row_id) >= ROTATION_STEP
        and row_id == text_of(cells.get("index"))
    )
    categories = {name: value for name in CATEGORIES if (value := filled(cells.get(name)))}
    if grade := re.fullmatch(r"grade(\d+)", categories.get("grade", "")):
        categories["grade"] = "G1-6" if int(grade[1]) <= 6 else "G7-12"  # as ScienceQA reports it
    base = str(int(row_id) % ROTATION_STEP) if rotated else None
    return Row(row_id, record.place, question, images, gold, form, categories, base)


def _gold(record: Record, question: Question) -> tuple[list[str], str]:
    cell = next((record.cells[name] for name in _ANSWERS if name in record.cells), None)
    given = filled(cell)
    if not given:
        raise BdogError("it has no gold answer in a column 'answer'.")
    if not question.choices:
        return [text_of(each) for each in as_list(cell) or [given]], "text"
    letters = question.letters
    by_text = [letters[index] for index in choices_reading(given, question.choices)]
    if (letter := given.strip("().").upper()) in letters:
        return [letter], "letter or text" if by_text not in ([], [letter]) else "letter"
    by_number = (
        [letters[int(given)]]
        if re.fullmatch(r"1?\d|2[0-5]", given) and int(given) < len(letters)
        else []
    )
    if by_number and (not by_text or (record.typed and isinstance(cell, int))):
        return by_number, "number"
    if len({*by_text, *by_number}) > 1:
        readings = " or ".join(sorted({*by_text, *by_number}))
        raise BdogError(f"its answer '{given}' could mean option {readings}. Write the letter.")
    if not by_text:
        raise BdogError(
            f"its answer '{given}' is not a letter from A to {letters[-1]}, an option's text, "
            "or an option's number counted from 0."
        )
    return by_text, "text"
