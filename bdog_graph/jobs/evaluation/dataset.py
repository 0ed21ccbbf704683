"""Questions with known answers, from the files and layouts that benchmarks come in."""

from __future__ import annotations

import os
import shlex
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from bdog_graph.base.answers import ROOT
from bdog_graph.base.files import parse_file, parse_json
from bdog_graph.documents.images import ImageSource
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.evaluation.rows import (
    RENAMING,
    Row,
    advice_for,
    id_of,
    only_gold_spelling,
    read_row,
)
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.jobs.spreadsheets.cells import FILES, image_source
from bdog_graph.jobs.spreadsheets.reading import HeaderRule, Record, column_name, read_table
from bdog_graph.limits import MAX_ROW_LENGTH


class Benchmark(NamedTuple):
    name: str
    metric: Metric  # that it is usually scored by
    columns: set[str]  # that only its files have


_BENCHMARKS = (
    Benchmark("ChartQA", "relaxed", {"imgname", "query", "label"}),
    Benchmark("ChartQA", "relaxed", {"human_or_machine"}),
    Benchmark("DocVQA", "anls", {"questionid", "answers"}),
    Benchmark("VQA", "vqa", {"multiple_choice_answer", "answers"}),
    Benchmark("TextVQA", "vqa", {"image_classes", "answers"}),
)
_USUAL_RENAMING = "question=query"
# By name: the repository, and the files of each split, the default first.
_HUB = {
    "scienceqa": ("derek-thomas/ScienceQA", {"test": "data/test-*", "dev": "data/validation-*"}),
    "mmbench": ("lmms-lab/MMBench", {"dev": "en/dev-*"}),
}
_IMAGE_FOLDERS = ("images", "image", "png", "imgs", "img")
_MOST_BAD_ROWS = 10  # with more, the whole file is probably laid out wrongly


class Layout(BaseModel):
    """How a data set's columns differ from ours, and which of its rows to skip."""

    columns: dict[str, str] = {}  # their name for each of ours
    left_out: list[str] = []  # ids
    form: Form | None = None  # to ask of each row's file. Each field then has a column of labels

    @classmethod
    def from_flags(
        cls, columns: Sequence[str], left_out: Sequence[str], form: Form | None = None
    ) -> Layout:
        pairs = [[column_name(part) for part in each.split("=", 1)] for each in columns]
        if not all(len(pair) == 2 and all(pair) for pair in pairs):
            raise BdogError("--column takes OURS=THEIRS, as in --column question=query.")
        return cls(columns=dict(pairs), left_out=[each.strip() for each in left_out], form=form)

    @property
    def header(self) -> HeaderRule:
        if self.form and "image" not in self.columns:
            return FILES
        name = self.columns["image"] if self.form else self.columns.get("question", "question")
        remedy = RENAMING.format(_USUAL_RENAMING)
        return HeaderRule(f"'{name}'", lambda names: name in names and len(names) > 1, remedy)

    def renamed(self, record: Record) -> Record:
        cells = record.cells
        own = {ours: cells[theirs] for ours, theirs in self.columns.items() if theirs in cells}
        return replace(
            record, cells={k: v for k, v in cells.items() if k not in self.columns} | own
        )

    def require_columns(self, first: Record) -> None:
        needed = self.columns if self.form else {"question": "question"} | self.columns
        for name in needed.values():
            if name not in first.cells:
                raise BdogError(
                    f"{first.place} has no column '{name}'. {advice_for(first, _USUAL_RENAMING)}"
                )


@dataclass(frozen=True)
class Source:
    records: Callable[[HeaderRule], Iterator[Record]]
    folder: Path  # that image paths are relative to
    images_only: bool = False  # whether rows that have no image are skipped


def _find_source(name: str, split: str | None) -> Source:
    """`name` is a file, a folder of parquet files, ScienceQA's own folder, or a hub name."""
    path = Path(os.path.expanduser(name))
    problems = path if path.name == "problems.json" else path / "problems.json"
    if problems.is_file():
        return Source(
            lambda _: _scienceqa(problems, split or "test"), problems.parent, images_only=True
        )
    if path.is_dir() and (files := sorted(path.rglob(f"{split or ''}*.parquet"))):
        if len({file.name.split("-")[0] for file in files}) > 1:
            raise BdogError(f"{path} holds several splits. Choose one with --split.")
        return _of_files(files, path)
    if name in _HUB:
        return _from_hub(name, split)
    if path.is_dir():
        raise BdogError(f"{path} holds neither problems.json nor {split or ''}*.parquet files.")
    if split is not None:
        raise BdogError("--split is for a folder or a hub name, not for one file.")
    return _of_files([path], path.parent)


def _of_files(files: list[Path], folder: Path, *, images_only: bool = False) -> Source:
    def records(header: HeaderRule) -> Iterator[Record]:
        return chain.from_iterable(read_table(file, header) for file in files)

    return Source(records, folder, images_only)


def _from_hub(name: str, split: str | None) -> Source:
    repository, splits = _HUB[name]
    pattern = splits.get(split or next(iter(splits)))
    if pattern is None:
        raise BdogError(f"The splits of {name} are: {', '.join(splits)}.")
    if not find_spec("huggingface_hub"):
        raise missing_extra("eval", "Downloading a data set")
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(repository, repo_type="dataset", allow_patterns=pattern))
    except Exception as error:
        cause = str(error).strip().split("\n")[0]
        raise BdogError(
            f"Cannot download {repository} from Hugging Face: {cause}", "setup"
        ) from None
    return _of_files(sorted(folder.glob(pattern)), folder, images_only=name == "scienceqa")


def _scienceqa(path: Path, split: str) -> Iterator[Record]:
    split = "val" if split == "dev" else split
    problems = parse_file(path, parse_json, MAX_ROW_LENGTH)
    splits_file = path.with_name("pid_splits.json")
    splits = parse_file(splits_file, parse_json, MAX_ROW_LENGTH) if splits_file.exists() else {}
    try:
        ids = splits.get(split) or [pid for pid, row in problems.items() if row["split"] == split]
        for pid in ids:
            row = problems[pid]
            # The project's download has images/test/5/; its archives unpack to test/5/.
            under = "images/" if (path.parent / "images").is_dir() else ""
            image = row["image"] and f"{under}{row['split']}/{pid}/{row['image']}"
            yield Record(f"{path}, question {pid}", {**row, "id": pid, "image": image}, typed=True)
    except (KeyError, TypeError) as error:
        raise BdogError(f"{path} is not in ScienceQA's layout: it lacks {error}.") from None


class Dataset:
    """It is read one row at a time, as often as needed, and never held in memory."""

    def __init__(
        self,
        name: str,
        split: str | None = None,
        limit: int | None = None,
        layout: Layout | None = None,
    ) -> None:
        self.name = name
        self.layout = layout or Layout()
        self.benchmark: Benchmark | None = None  # known once a row has been read
        self.left_out: set[str] = set()
        self.is_whole = True  # known once `checked_rows` has ended
        self._source = _find_source(name, split)
        self._limit = limit
        self._shared_images: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @property
    def usual_metric(self) -> Metric:
        if self.benchmark:
            return self.benchmark.metric
        return "printed" if self.layout.form else "exact"

    def rows(self) -> Iterator[Row]:
        return islice(self._all_rows(), self._limit)

    def records(self) -> Iterator[tuple[str, Record]]:
        """Each record that is not left out, with its id and under our column names."""
        for position, theirs in enumerate(self._source.records(self.layout.header)):
            if position == 0:
                self.layout.require_columns(theirs)
                fitting = (each for each in _BENCHMARKS if each.columns <= theirs.cells.keys())
                self.benchmark = next(fitting, None)
            record = self.layout.renamed(theirs)
            if (row_id := id_of(record, position)) in self.layout.left_out:
                self.left_out.add(row_id)
            else:
                yield row_id, record

    def checked_rows(self) -> Iterator[Row]:
        """Like `rows`, but it reports all bad rows at once, and faults such as a repeated id."""
        places: dict[str, str] = {}
        bad: dict[str, BdogError] = {}
        only_letters = True
        for row in self._all_rows(bad):
            if len(places) == self._limit:
                self.is_whole = False
                break
            if row.id in places:
                raise BdogError(f"{row.place}: the id '{row.id}' is also at {places[row.id]}.")
            places[row.id] = row.place.rpartition(", ")[2]
            is_letter = row.gold.get(ROOT, [""])[0] in tuple("ABCDE")
            only_letters &= is_letter and not row.question.choices
            yield row
        if bad:
            raise _bad_rows_error(bad, has_others=bool(places))
        if self.is_whole and (unknown := set(self.layout.left_out) - self.left_out):
            raise BdogError(f"{self.name} has no row with the id '{min(unknown)}' to leave out.")
        if not places:
            raise BdogError(f"{self.name} has no questions.")
        if only_letters:
            raise BdogError(
                f"Every answer in {self.name} is a letter, but no row has options. Put them in "
                "columns A, B, ... or in one column 'choices'."
            )

    def images(self, row: Row) -> list[ImageSource]:
        return [self._image(image) for image in row.images]

    def _all_rows(self, bad: dict[str, BdogError] | None = None) -> Iterator[Row]:
        """Given `bad`, it puts the rows that cannot be read there, and goes on."""
        for row_id, record in self.records():
            try:
                row = read_row(record, row_id, lambda: self._gold_spellings, self.layout.form)
            except BdogError as error:
                if bad is None or len(bad) >= _MOST_BAD_ROWS:
                    raise _bad_rows_error(bad, has_others=False) if bad else error from None
                bad[row_id] = error
                continue
            if row.images or not self._source.images_only:
                yield row

    @cached_property
    def _gold_spellings(self) -> set[str]:
        """Whether answers are letters, texts or numbers, going by those that are unambiguous."""
        return {found for _, record in self.records() if (found := only_gold_spelling(record))}

    def _image(self, cell: str | bytes) -> ImageSource:
        shared = isinstance(cell, str) and cell.isdecimal() and self._image_of_row(cell)
        folder = self._source.folder
        image = image_source(shared or cell, folder)
        if isinstance(image, Path) and not os.path.exists(image):
            beside = (image_source(cell, folder / name) for name in _IMAGE_FOLDERS)
            return next((e for e in beside if isinstance(e, Path) and os.path.exists(e)), image)
        return image

    def _image_of_row(self, row_id: str) -> str | bytes | None:
        """MMBench's rotations name the row that has their image. A temporary file indexes those."""
        with self._lock:
            if self._shared_images is None:
                self._shared_images = sqlite3.connect("", check_same_thread=False)
                self._shared_images.execute("CREATE TABLE images (id TEXT PRIMARY KEY, image)")
                owners = (r for r in self._all_rows() if r.images and not r.images[0].isdigit())
                held = ((row.id, row.images[0]) for row in owners)
                self._shared_images.executemany("INSERT OR IGNORE INTO images VALUES (?, ?)", held)
            found = self._shared_images.execute("SELECT image FROM images WHERE id = ?", (row_id,))
            return next((image for (image,) in found), None)


def _bad_rows_error(bad: dict[str, BdogError], *, has_others: bool) -> BdogError:
    first, *others = bad.values()
    said = [first.message]
    if others:
        said.append(f"{len(others)} more {'row is' if len(others) == 1 else 'rows are'} bad too.")
    if has_others:
        flags = " ".join(f"--leave-out {shlex.quote(row_id)}" for row_id in bad)
        said.append(f"To score the rest, add: {flags}")
    return BdogError(" ".join(said))
