"""A data set that is read one row at a time, as often as needed."""

from __future__ import annotations

import os
import shlex
import sqlite3
import threading
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from bdog_graph.base.answers import ROOT
from bdog_graph.documents.images import ImageSource
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.datasets.layout import Layout, known_by
from bdog_graph.jobs.evaluation.datasets.rows import Row, id_of, only_gold_spelling, read_row
from bdog_graph.jobs.evaluation.datasets.sources import Source
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.jobs.spreadsheets.cells import image_source
from bdog_graph.jobs.spreadsheets.reading import Record

_IMAGE_FOLDERS = ("images", "image", "png", "imgs", "img")
_MOST_BAD_ROWS = 10  # past that, the fault is the file's


class Dataset:
    def __init__(
        self, name: str, source: Source, limit: int | None = None, layout: Layout | None = None
    ) -> None:
        self.name = name
        self.layout = layout or Layout()
        self.known_as: tuple[str, Metric] | None = None  # once a row has been read
        self.left_out: set[str] = set()
        self.is_whole = True  # known once `checked_rows` has ended
        self._source = source
        self._limit = limit
        self._shared_images: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @property
    def usual_metric(self) -> Metric:
        return self.known_as[1] if self.known_as else "printed" if self.layout.form else "exact"

    def rows(self) -> Iterator[Row]:
        return islice(self._all_rows(), self._limit)

    def records(self) -> Iterator[tuple[str, Record]]:
        """With their ids, under our column names, and without those that are to be left out."""
        for position, theirs in enumerate(self._source.records(self.layout.header)):
            if position == 0:
                self.layout.require_columns(theirs)
                self.known_as = known_by(theirs.cells)
            record = self.layout.renamed(theirs)
            if (row_id := id_of(record, position)) in self.layout.left_out:
                self.left_out.add(row_id)
            else:
                yield row_id, record

    def checked_rows(self) -> Iterator[Row]:
        """`rows`. Bad rows, and faults that only show across rows, are raised by the end."""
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
            only_letters &= not row.question.choices and row.gold.get(ROOT, [""])[0] in tuple(
                "ABCDE"
            )
            yield row
        if bad:
            raise _naming(bad, has_others=bool(places))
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
                    raise _naming(bad, has_others=False) if bad else error from None
                bad[row_id] = error
                continue
            if row.images or not self._source.images_only:
                yield row

    @cached_property
    def _gold_spellings(self) -> set[str]:
        """The ways in which answers are written, going by the rows that can be read in only one."""
        return {way for _, record in self.records() if (way := only_gold_spelling(record))}

    def _image(self, cell: str | bytes) -> ImageSource:
        shared = isinstance(cell, str) and cell.isdecimal() and self._image_of_row(cell)
        folder = self._source.folder
        image = image_source(shared or cell, folder)
        if isinstance(image, Path) and not os.path.exists(image):
            beside = (image_source(cell, folder / name) for name in _IMAGE_FOLDERS)
            return next(
                (each for each in beside if isinstance(each, Path) and os.path.exists(each)), image
            )
        return image

    def _image_of_row(self, row_id: str) -> str | bytes | None:
        """MMBench's rotated rows name the row that holds their image. Those wait on disk."""
        with self._lock:
            if self._shared_images is None:
                self._shared_images = sqlite3.connect("", check_same_thread=False)
                self._shared_images.execute("CREATE TABLE images (id TEXT PRIMARY KEY, image)")
                held = (
                    (r.id, r.images[0])
                    for r in self._all_rows()
                    if r.images and not r.images[0].isdigit()
                )
                self._shared_images.executemany("INSERT OR IGNORE INTO images VALUES (?, ?)", held)
            found = self._shared_images.execute("SELECT image FROM images WHERE id = ?", (row_id,))
            return next((image for (image,) in found), None)


def _naming(bad: dict[str, BdogError], *, has_others: bool) -> BdogError:
    first, *others = bad.values()
    said = [first.message]
    if others:
        said.append(f"{len(others)} more {'row is' if len(others) == 1 else 'rows are'} bad too.")
    if has_others:
        flags = " ".join(f"--leave-out {shlex.quote(row_id)}" for row_id in bad)
        said.append(f"To score the rest, add: {flags}")
    return BdogError(" ".join(said))
