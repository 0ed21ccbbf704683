"""From a table's record to a question, its images and its gold answer."""

from __future__ import annotations

import ast
import json
import re
import string
from dataclasses import dataclass
from typing import Any

from bdog_graph.errors import BdogError
from bdog_graph.evaluation.datasets.tables import Record
from bdog_graph.question.answers import choices_reading
from bdog_graph.question.question import Question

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
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?)?([a-z])|(?:option|choice)_?(\d\d?)")
_IMAGE_COLUMN = re.compile(r"images?(_?\d+)?")
_IMAGE_PATHS = (
    "image_path",
    "image_file",
    "file",
    "file_name",
    "filename",
    "img",
    "picture",
    "photo",
)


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
        question = Question.checked(
            text=_filled(cells.get("question")),
            choices=_choices(cells),
            context=_filled(cells.get("hint")) or _filled(cells.get("context")),
        )
        gold, form = _gold(record, question)
        images = _images(cells)
    except BdogError as error:
        raise BdogError(f"{record.place}: {error}") from None
    row_id = next(filter(None, (_filled(cells.get(name)) for name in _IDS)), str(position + 1))
    rotated = (
        row_id.isdecimal()
        and int(row_id) >= ROTATION_STEP
        and row_id == text_of(cells.get("index"))
    )
    categories = {name: value for name in CATEGORIES if (value := _filled(cells.get(name)))}
    if grade := re.fullmatch(r"grade(\d+)", categories.get("grade", "")):
        categories["grade"] = "G1-6" if int(grade[1]) <= 6 else "G7-12"  # as ScienceQA reports it
    base = str(int(row_id) % ROTATION_STEP) if rotated else None
    return Row(row_id, record.place, question, images, gold, form, categories, base)


def text_of(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).replace("\r\n", "\n").strip()


def _filled(cell: object) -> str:
    """Empty also for `nan`, which pandas writes there. "None" and "NA" are text like any other."""
    return "" if (text := text_of(cell)) == "nan" else text


def _as_list(cell: object) -> list[Any] | None:
    """A list, also when it was written into one cell as JSON or Python."""
    if isinstance(cell, str) and cell.strip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                return _as_list(parse(cell.strip()))
            except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                continue
    return cell if isinstance(cell, list) else None


def _choices(cells: dict[str, Any]) -> list[str]:
    cell = next((cells[name] for name in ("choices", "options") if _filled(cells.get(name))), None)
    listed = list(cell.values()) if isinstance(cell, dict) else _as_list(cell)
    if cell is not None and listed is None:
        raise BdogError(
            'write its choices as a list, like ["push", "pull"], or in columns A, B, ...'
        )
    if listed is None:
        columns = {
            string.ascii_lowercase.index(match[1]) + 1 if match[1] else int(match[2]): value
            for name, value in cells.items()
            if (match := _OPTION_COLUMN.fullmatch(name))
        }
        listed = [columns[0]] if 0 in columns else []
        for number in range(1, len(columns) + 1):
            if number not in columns:
                break  # a later column such as "x" is no option
            listed.append(columns[number])
    while listed and not _filled(listed[-1]):
        listed = listed[:-1]
    return [text_of(choice) for choice in listed]


def _gold(record: Record, question: Question) -> tuple[list[str], str]:
    cell = next((record.cells[name] for name in _ANSWERS if name in record.cells), None)
    given = _filled(cell)
    if not given:
        raise BdogError("it has no gold answer in a column 'answer'.")
    if not question.choices:
        return [text_of(each) for each in _as_list(cell) or [given]], "text"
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


def _images(cells: dict[str, Any]) -> list[str | bytes]:
    named = [value for name, value in cells.items() if _IMAGE_COLUMN.fullmatch(name) and value]
    named = named or [cells[name] for name in _IMAGE_PATHS if cells.get(name)][:1]
    images: list[str | bytes] = []
    for each in (
        each for cell in named for each in _as_list(cell) or ([] if cell == "[]" else [cell])
    ):
        image = each.get("bytes") or each.get("path") if isinstance(each, dict) else each
        if isinstance(image, bytes) or (image := _filled(image)):
            images.append(image)
    return images
