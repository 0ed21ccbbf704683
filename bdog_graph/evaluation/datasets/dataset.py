"""A data set that is read one row at a time, as often as needed."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from itertools import islice

from bdog_graph.errors import BdogError
from bdog_graph.evaluation.datasets.rows import Row, read_row
from bdog_graph.evaluation.datasets.sources import Source
from bdog_graph.question.images import ImageSource
from bdog_graph.tables.cells import image_source


class Dataset:
    def __init__(self, name: str, source: Source, limit: int | None = None) -> None:
        self.name = name
        self.is_whole = True  # known once `checked_rows` has ended
        self._source = source
        self._limit = limit
        self._shared_images: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def rows(self) -> Iterator[Row]:
        return islice(self._all_rows(), self._limit)

    def checked_rows(self) -> Iterator[Row]:
        """`rows`, with the faults that only show across rows raised by the end."""
        places: dict[str, str] = {}
        forms: dict[str, Row] = {}
        only_letters = True
        for row in self._all_rows():
            if len(places) == self._limit:
                self.is_whole = False
                break
            if row.id in places:
                raise BdogError(f"{row.place}: the id '{row.id}' is also at {places[row.id]}.")
            places[row.id] = row.place.rpartition(", ")[2]
            if row.question.choices:
                forms.setdefault(row.gold_form, row)
            only_letters &= not row.question.choices and row.gold[0] in tuple("ABCDE")
            yield row
        if not places:
            raise BdogError(f"{self.name} has no questions.")
        if "text" in forms and (both := forms.get("letter or text")):
            raise BdogError(
                f"{both.place}: its answer '{both.gold[0]}' is both a letter and another option's "
                "text, and other rows give text. Write letters throughout."
            )
        if only_letters:
            raise BdogError(
                f"Every answer in {self.name} is a letter, but no row has options. Put them in "
                "columns A, B, ... or in one column 'choices'."
            )

    def images(self, row: Row) -> list[ImageSource]:
        return [self._image(image) for image in row.images]

    def _all_rows(self) -> Iterator[Row]:
        for position, record in enumerate(self._source.records()):
            row = read_row(record, position)
            if row.images or not self._source.images_only:
                yield row

    def _image(self, cell: str | bytes) -> ImageSource:
        shared = isinstance(cell, str) and cell.isdecimal() and self._image_of_row(cell)
        return image_source(shared or cell, self._source.folder)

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
