"""A batch's input: an item for each picture or PDF in a folder, or for each row of a table."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bdog_graph.base.answer_key import AnswerKey, key_text, require_one_value
from bdog_graph.base.answers import ROOT, documents_in, name_of, pages_text
from bdog_graph.base.files import reading
from bdog_graph.base.question import Question
from bdog_graph.documents.images import Excerpt, ImageSource
from bdog_graph.documents.loading import fingerprint, has_pictures
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import FormSource, form_of_questions, load_form
from bdog_graph.jobs.spreadsheets.cells import (
    context_in,
    filled,
    image_cells,
    image_source,
    names_images,
    question_in,
)
from bdog_graph.jobs.spreadsheets.reading import (
    HeaderRule,
    Record,
    column_name,
    read_table,
    unformatted,
)
from bdog_graph.storage.batches import Contents, Row
from bdog_graph.storage.decisions import digest_of

_IMAGES = HeaderRule("'image'", lambda names: any(map(names_images, names)))
Splits = dict[str, list[tuple[int, int]]]


@dataclass(slots=True)
class Item:
    file: str
    question: Question | BdogError  # or the reason why its row cannot be asked
    images: list[ImageSource]
    carried: dict[str, Any] = field(default_factory=dict)  # its cells, to copy into the sheet
    expected: AnswerKey = field(default_factory=dict)


class Items:
    """A table is read afresh each time, so that no more than one row's pictures are in memory."""

    def __init__(
        self,
        source: Path,
        questions: Sequence[str] = (),
        choices: Sequence[str] | None = None,
        context: str | None = None,
        form: FormSource | None = None,
        expect: Sequence[str] | None = None,
    ) -> None:
        """Several questions are a form. `expect` names the columns that hold an answer key."""
        self.expect = None if expect is None else list(expect)
        self.source = source
        self.folder = source if source.is_dir() else source.parent  # files' names start here
        self.skipped: list[str] = []  # what is in the folder, and is neither a picture nor hidden
        self.hidden = 0
        self._listed: list[Item] = []
        self._seen_columns: set[str] = set()
        self.has_rows_without_options = False
        self.form = None if form is None else load_form(form)
        if len(questions) > 1 and form is None:
            self.form, questions, choices = form_of_questions(questions, choices or ()), [], None
        text = questions[0] if questions else None
        self._common = {"text": text, "choices": choices, "context": context}
        if source.is_dir() and not (text or self.form):
            raise BdogError("Give the --question or --form to ask of every picture in the folder.")
        if source.is_file() and has_pictures(source):
            raise BdogError(f"{source} is one picture. Give its folder, or use: bdog ask")
        is_given = text or self.form
        self._question = Question.checked(**self._common, form=self.form) if is_given else None

    def __iter__(self) -> Iterator[Item]:
        if self.source.is_dir() and any(self.expect or ()):
            raise BdogError("--expect names a column, so give a table of pictures and their keys.")
        if self._question and self.source.is_dir():
            self._listed = [Item(name, self._question, [path]) for name, path in self._pictures()]
            yield from self._listed
        else:
            yield from map(self._of_row, read_table(self.source, _IMAGES))

    def again(self) -> Iterator[Item]:
        """Yield the items once more, up to any read error. A folder is not listed again."""
        with suppress(BdogError):
            yield from self._listed or self

    def _pictures(self) -> Iterator[tuple[str, Path]]:
        """Yield each picture's path, after its name relative to the folder."""

        def refuse(error: OSError) -> None:
            with reading(Path(error.filename)):
                raise error

        self.skipped, self.hidden = [], 0
        for folder, folders, files in os.walk(self.source, onerror=refuse):
            folders[:] = sorted((name for name in folders if not _is_hidden(name)), key=naturally)
            here = Path(folder)
            within = "".join(f"{part}/" for part in here.relative_to(self.source).parts)
            self.skipped += [within + name for name in folders if (here / name).is_symlink()]
            for name in sorted(files, key=naturally):
                path = here / name
                if _is_hidden(name):
                    self.hidden += 1
                elif (not os.path.isfile(path) and os.path.exists(path)) or not has_pictures(path):
                    self.skipped.append(within + name)
                else:
                    yield within + name, path

    def _of_row(self, record: Record) -> Item:
        columns = self._key_columns(record)
        # They are taken out first, so that even a column such as `hint` reaches no model.
        cells = {name: e for name, e in record.cells.items() if name not in columns.values()}
        if self._question is None and "question" not in cells:
            raise BdogError(
                f"{record.place} has no column 'question'. Add one, or give --question."
            )
        named = image_cells(cells)
        images = [image_source(cell, self.source.parent) for cell in named]
        paths = [
            str(cell)
            for cell, image in zip(named, images, strict=True)
            if isinstance(image, Path) or (isinstance(image, str) and image.startswith("http"))
        ]
        question: Question | BdogError
        try:
            if not images:
                raise BdogError("it names no image.")
            if self.form:
                context = context_in(cells) or self._common["context"]
                question = Question.checked(form=self.form, context=context)
            else:
                question = question_in(cells, **self._common)
                self.has_rows_without_options |= not question.choices
        except BdogError as error:
            question = BdogError(f"{record.place}: {error}")
        pictures_inside = len(paths) < len(images)
        carried = {
            record.titles[name]: unformatted(value)
            for name, value in record.cells.items()
            if not (pictures_inside and names_images(name))
        }
        keys = {path: record.cells.get(name) for path, name in columns.items()}
        expected = {path: key_text(unformatted(e)) for path, e in keys.items() if filled(e)}
        return Item("; ".join(paths), question, images, carried, expected)

    def _key_columns(self, record: Record) -> dict[str, str]:
        """By path. A form's is given as NAME=COLUMN, or by the name that both have."""
        columns, fields = {}, {column_name(name): name for name in self.form or ()}
        for given in filter(None, self.expect or ()):
            name, _, title = given.partition("=") if self.form else (ROOT, "", given)
            path, column = fields.get(column_name(name), name), column_name(title or name)
            if self._question and self.form:
                require_one_value(self._question, path)
            if path in columns:
                raise BdogError(f"Give one column to --expect for {name_of(path)}.")
            self._seen_columns |= record.cells.keys()
            if column not in self._seen_columns:  # a later row of JSON may leave its key out
                raise BdogError(f"{record.place} has no column '{title or name}' for --expect.")
            columns[path] = column
        return columns


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def naturally(name: str) -> list[str | int]:
    """A sort key that puts 2.jpg before 10.jpg."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [*(int(part) if index % 2 else part for index, part in enumerate(parts)), -1, name]


class Piece(NamedTuple):
    row: Row
    hashes: list[str]  # of its files
    images: list[ImageSource]


def pieces_of(item: Item, splits: Splits | None) -> list[Piece]:
    """An item's rows: one, or with `--split` one for each document in its file."""
    hashes = [hashlib.sha256(fingerprint(image)).hexdigest() for image in item.images]
    row = Row(
        file=storable(item.file),
        digest=digest_of(hashes),
        carried=item.carried,
        expected=item.expected,
    )
    if isinstance(item.question, Question):
        row.question = item.question
    else:
        row.error = item.question.message
    documents = [range(first, last + 1) for first, last in (splits or {}).get(row.digest, ())]
    return [
        Piece(
            row.model_copy(
                update={"pages": pages_text(each), "digest": digest_of([hashes, pages_text(each)])}
            ),
            hashes,
            [Excerpt(item.images[0], each)],
        )
        for each in documents
    ] or [Piece(row, hashes, item.images)]


def splits_in(contents: Contents) -> Splits:
    """Each file's documents: those known before, and those that debates have found since. A file
    stays whole once a person has decided it as one."""
    splits = dict(contents.splits or {})
    for row in (each for each in contents.rows if not each.pages):
        for summary in filter(None, map(contents.debates.get, row.debates)):
            if summary.pages > 1 and not summary.reviewers:
                documents = documents_in(summary.machine.values(), summary.pages)
                if len(documents) > 1:
                    splits[row.digest] = [(pages[0], pages[-1]) for pages in documents]
    return splits


def storable(name: str) -> str:
    """Replace the bytes of a file's name that are not text, since JSON cannot hold them."""
    return name.encode(errors="replace").decode()
