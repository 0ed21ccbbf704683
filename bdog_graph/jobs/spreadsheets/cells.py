"""Reading a row's cells: as text, as an answer, or as a question with options and images."""

import ast
import base64
import binascii
import json
import os
import re
import string
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from bdog_graph.base.answers import Document, FieldAnswer
from bdog_graph.base.field import Field, unmistakable
from bdog_graph.base.question import Question
from bdog_graph.documents.images import ImageSource
from bdog_graph.errors import BdogError
from bdog_graph.jobs.spreadsheets.reading import HeaderRule, column_name, unformatted

Cells = Mapping[str, object]
_LAST_LIKELY_OPTION = 10  # J. Beyond a gap, a later letter is more likely a column such as N or X
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?)?([a-z])|(?:option|choice)_?(\d\d?)")
_IMAGE_COLUMN = re.compile(r"images?(_?\d+)?")
_IMAGE_PATHS = (
    "image_path",
    "image_file",
    "image_name",
    "img",
    "picture",
    "photo",
    "path",
    "file_path",
    "file",
    "file_name",
    "filename",
    "image_url",
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{64}[A-Za-z0-9+/=\s]*")


def question_in(cells: dict[str, Any], **defaults: object) -> Question:
    """`defaults` are the question's fields, for a row that leaves them empty."""
    text = filled(cells.get("question"))
    # Beside a question and choices from elsewhere, a column "A" or "Options" is just data.
    only_listed = not text and defaults.get("choices")
    fields = {
        "text": text,
        "choices": _choices({"choices": cells.get("choices")} if only_listed else cells),
        "context": context_in(cells),
    }
    return Question.checked(**{k: value or defaults.get(k) or value for k, value in fields.items()})


def context_in(cells: dict[str, Any]) -> str:
    return filled(cells.get("hint")) or filled(cells.get("context"))


def names_images(column: str) -> bool:
    return _unnumbered(column) in _IMAGE_PATHS or bool(_IMAGE_COLUMN.fullmatch(column))


FILES = HeaderRule("'file' or 'image'", lambda names: any(map(names_images, names)))


def _unnumbered(column: str) -> str:
    return re.sub(r"_?\d+$", "", column)


def image_cells(cells: dict[str, Any]) -> list[str | bytes]:
    images: list[str | bytes] = []
    for cell in _cells_with_images(cells):
        for each in as_list(cell) or ([] if cell == "[]" else [cell]):
            image = each.get("bytes") or each.get("path") if isinstance(each, dict) else each
            if isinstance(image, bytes) or (image := filled(image)):
                images.append(image)
    return images


def _cells_with_images(cells: dict[str, Any]) -> list[Any]:
    """Columns of different names, such as `photo` and `file`, are two ways to name one picture."""
    if cells.get("decoded_image"):  # Hugging Face's copy of the file that `image` only names
        return [cells["decoded_image"]]
    named = [cell for name, cell in cells.items() if cell and _IMAGE_COLUMN.fullmatch(name)]
    for stem in _IMAGE_PATHS:
        named = named or [e for name, e in cells.items() if e and _unnumbered(name) == stem]
    return named


def image_source(cell: str | bytes, folder: Path) -> ImageSource:
    """A cell holds a picture's bytes, its base64, or a path from `folder`."""
    if isinstance(cell, bytes) or cell.startswith(("data:", "http://", "https://")):
        return cell
    if not _BASE64.fullmatch(cell):
        return folder / os.path.expanduser(cell.replace("\\", "/").replace("\0", ""))
    try:
        return base64.b64decode(cell)
    except binascii.Error:
        return cell.encode()  # fails as a picture, and costs only its row


def text_of(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).replace("\r\n", "\n").strip()


def answer_in(cell: object, field: Field, document: Document | None = None) -> FieldAnswer:
    """What a filled cell says for a field."""
    cell = unformatted(cell) if field.type in ("date", "number") else cell
    text = text_of(cell)
    if field.type == "number" and isinstance(cell, float):
        text = unmistakable(text)
    return FieldAnswer.of(field, text, document=document)


def filled(cell: object) -> str:
    """A cell's text. `nan`, which pandas writes for nothing, is empty, but "None" and "NA" stay."""
    return "" if (text := text_of(cell)) == "nan" else text


def as_list(cell: object) -> list[Any] | None:
    """A list, also when it was written into one cell as JSON or Python."""
    if isinstance(cell, str) and cell.strip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                return as_list(parse(cell.strip()))
            except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                continue
    return cell if isinstance(cell, list) else None


def _choices(cells: dict[str, Any]) -> list[str]:
    cell = next((cells[name] for name in ("choices", "options") if filled(cells.get(name))), None)
    listed = list(cell.values()) if isinstance(cell, dict) else as_list(cell)
    if cell is not None and listed is None:
        raise BdogError(
            'write its choices as a list, like ["push", "pull"], or in columns A, B, ...'
        )
    listed = _options_in_columns(cells) if listed is None else listed
    while listed and not filled(listed[-1]):
        listed = listed[:-1]
    if any(isinstance(choice, list) for choice in listed):
        raise BdogError("its options are a list inside a list.")
    return [text_of(choice) for choice in listed]


def _options_in_columns(cells: dict[str, Any]) -> list[Any]:
    """From columns such as A, B, ... or option_0, option_1, ..., which must have no gap."""
    columns = {
        string.ascii_lowercase.index(match[1]) + 1 if match[1] else int(match[2]): value
        for name, value in cells.items()
        if (match := _OPTION_COLUMN.fullmatch(name))
    }
    first = 0 if 0 in columns else 1
    gap = next(number for number in count(first) if number not in columns)
    listed = [columns[number] for number in range(first, gap)]
    # After the gap, a bare letter such as "x" is no option. A column such as "option_x" is.
    later = range(gap + 1, max(gap + 1, _LAST_LIKELY_OPTION) + 1)
    named = (cells[name] for name in cells if len(name) > 1 and _OPTION_COLUMN.fullmatch(name))
    is_one_left_out = sum(bool(filled(e)) for e in named) > sum(bool(filled(e)) for e in listed)
    if listed and (is_one_left_out or any(filled(columns.get(number)) for number in later)):
        missing = string.ascii_uppercase[min(gap, 26) - 1]
        raise BdogError(f"it has no column for option {missing}, but one for a later option.")
    return listed


def cell_text(cell: object) -> str:
    """A cell's text, without the ' that keeps a spreadsheet from taking it for a formula."""
    return text_of(unformatted(cell)).lstrip("'")


def column_of(title: str) -> str:
    return column_name(cell_text(title))
