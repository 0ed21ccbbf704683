"""From a table's record to a question, its images and its gold answer."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bdog_graph.base.answers import ROOT
from bdog_graph.base.question import Question
from bdog_graph.base.values.reading import choices_reading, letters_named
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.scoring.judge import apart_from_labels, cell_for, label_in
from bdog_graph.jobs.spreadsheets.cells import (
    as_list,
    context_in,
    filled,
    image_cells,
    question_in,
    text_of,
)
from bdog_graph.jobs.spreadsheets.reading import Record, advice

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
_LABEL = re.compile(r"(?<![^\s,;:])\(?(?P<letter>[A-Z])[:.)]\s")
RENAMING = "Say which is which with --column, as in --column {}."


@dataclass(frozen=True)
class Row:
    id: str
    place: str
    question: Question
    images: list[str | bytes]  # each a path, base64, another row's id, or a file's bytes
    gold: dict[str, list[Any]]  # by path: a letter, the accepted texts, or a field's label
    categories: dict[str, str]
    rotation_of: str | None  # the id of the row that has the same options in another order
    decimals: int | None = None  # to round a number to before comparing it, as MathVista does
    letters: Sequence[str] = ()  # of its options, if its answer is several of them


def id_of(record: Record, position: int) -> str:
    return next(filter(None, (filled(record.cells.get(name)) for name in _IDS)), str(position + 1))


def read_row(
    record: Record, row_id: str, spellings: Callable[[], set[str]], form: Form | None
) -> Row:
    """`spellings` tells how the file's other answers are written, to settle an ambiguous one."""
    cells = apart_from_labels(record.cells, form or ())
    try:
        question = (
            Question.checked(form=form, context=context_in(cells)) if form else _question(record)
        )
        letters: Sequence[str] = ()
        if form:
            gold = _labels(record, form)
        elif several := _several_right(record, question):
            gold, letters, question = {ROOT: [several]}, question.letters, _asking_for_all(question)
        else:
            gold = {ROOT: _gold(record, question, spellings)}
        images = image_cells(cells)
    except BdogError as error:
        raise BdogError(f"{record.place}: {error}") from None
    precision = filled(cells.get("precision")) if cells.get("answer_type") == "float" else ""
    decimals = int(precision) if re.fullmatch(r"\d", precision) else None
    categories, base = _categories(cells), _rotation_of(row_id, cells)
    return Row(row_id, record.place, question, images, gold, categories, base, decimals, letters)


def _categories(cells: dict[str, Any]) -> dict[str, str]:
    described = cells["metadata"] | cells if isinstance(cells.get("metadata"), dict) else cells
    categories = {name: value for name in CATEGORIES if (value := filled(described.get(name)))}
    if grade := re.fullmatch(r"grade(\d+)", categories.get("grade", "")):
        categories["grade"] = "G1-6" if int(grade[1]) <= 6 else "G7-12"  # as ScienceQA reports it
    return categories


def _rotation_of(row_id: str, cells: dict[str, Any]) -> str | None:
    is_index = row_id.isdecimal() and row_id == text_of(cells.get("index"))
    return str(int(row_id) % ROTATION_STEP) if is_index and int(row_id) >= ROTATION_STEP else None


def _several_right(record: Record, question: Question) -> str | None:
    """The letters of an answer such as AC, unless it is one option's own text."""
    cell = _gold_cell(record)
    if not question.choices or not filled(cell) or _readings(record, question):
        return None
    return letters_named(filled(cell), question.letters)


def _asking_for_all(question: Question) -> Question:
    """A question with choices takes one answer, so here the options are written into its text."""
    options = "\n".join(map(question.labelled, question.letters))
    text = f"{question.text}\n{options}\nAnswer with the letter of every right option."
    return Question.checked(text=text, context=question.context)


def _labels(record: Record, form: Form) -> dict[str, list[Any]]:
    """An empty cell is no label."""
    cells = {n: cell for n in form if (cell := cell_for(n, record.cells, form)) is not None}
    if not cells:
        raise BdogError(f"it has no label under {', '.join(form)}. Fill one in, or remove the row.")
    for name, cell in cells.items():
        if (label := label_in(cell, form[name])).text and label.value is None:
            raise BdogError(f"{name} is '{label.text}'. {label.doubt}")
    return {name: [cell] for name, cell in cells.items()}


def only_gold_spelling(record: Record) -> str | None:
    """Whether its answer is a letter, a text or a number, if it can only be one of them."""
    with suppress(BdogError):
        readings = _readings(record, _question(record))
        return next(iter(readings)) if len(readings) == 1 else None
    return None


def _question(record: Record) -> Question:
    """Options that are written into the question are taken out, if the answer is one's letter."""
    question = question_in(record.cells)
    given = filled(_gold_cell(record)).strip("().")
    if question.choices or not re.fullmatch("[A-Z]", given):
        return question
    labels = list(_LABEL.finditer(question.text))
    last_a = max((n for n, each in enumerate(labels) if each["letter"] == "A"), default=len(labels))
    options: list[re.Match[str]] = []
    for label in labels[last_a:]:
        options += [label] if ord(label["letter"]) - ord("A") == len(options) else []
    if len(options) < 2 or ord(given) - ord("A") >= len(options):
        return question
    ends = [label.start() for label in options[1:]] + [len(question.text)]
    choices = [
        question.text[a.end() : end].strip(" \n,;") for a, end in zip(options, ends, strict=True)
    ]
    text = re.sub(r"(?i)\b(options|choices)\s*:?\s*$", "", question.text[: options[0].start()])
    return Question.checked(text=text, choices=choices, context=question.context)


def _gold_cell(record: Record) -> object:
    return next((record.cells[name] for name in _ANSWERS if name in record.cells), None)


def _gold(record: Record, question: Question, spellings: Callable[[], set[str]]) -> list[str]:
    cell = _gold_cell(record)
    given = filled(cell)
    if not given:
        advice = "" if cell is not None else f" {advice_for(record, 'answer=label')}"
        raise BdogError(f"it has no gold answer in a column 'answer'.{advice}")
    if not question.choices:
        listed = as_list(cell)
        # Several numbers written into one cell are one answer, such as the years [2014, 2016].
        if not listed or (isinstance(cell, str) and not any(isinstance(e, str) for e in listed)):
            return [given]
        return [text_of(each.get("answer") if isinstance(each, dict) else each) for each in listed]
    readings = _readings(record, question)
    if not readings:
        raise BdogError(
            f"its answer '{given}' is not a letter from A to {question.letters[-1]}, an option's "
            "text, or an option's number counted from 0."
        )
    possible = sorted({letter for letters in readings.values() for letter in letters})
    if len(possible) == 1:
        return possible
    usual = spellings() & readings.keys() if len(readings) > 1 else set(readings)
    if not usual and "letter" in readings:
        usual = {"letter"}
    letters = readings[usual.pop()] if len(usual) == 1 else possible
    if len({question.options[letter] for letter in letters}) > 1:
        meant = " or ".join(possible)
        raise BdogError(
            f"its answer '{given}' could mean option {meant}. Write letters throughout."
        )
    return letters  # several only if the same option is listed twice


def _readings(record: Record, question: Question) -> dict[str, list[str]]:
    """The options that its answer would be, as a letter, as a text and as a number."""
    cell, letters = _gold_cell(record), question.letters
    given = filled(cell)
    is_number = re.fullmatch(r"1?\d|2[0-5]", given) and int(given) < len(letters)
    if is_number and record.typed and isinstance(cell, int):
        return {"number": [letters[int(given)]]}
    readings = {
        "letter": [letter for letter in letters if letter == given.strip("().").upper()],
        "text": [letters[index] for index in choices_reading(given, question.choices)],
        "number": [letters[int(given)]] if is_number else [],
    }
    return {spelling: found for spelling, found in readings.items() if found}


def advice_for(record: Record, example: str) -> str:
    return advice(record.cells, RENAMING.format(example))
