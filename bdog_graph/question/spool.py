"""A question's pictures on their way to the store. Those of a long document wait on disk."""

import json
import tempfile
import threading
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import IO, Any

from bdog_graph.question.images import Picture

_MOST_HELD = 6_000_000  # characters of pictures in memory, besides the first


class Spool(Sequence[Picture]):
    def __init__(self, pictures: Iterable[Picture] = ()) -> None:
        self.listed: list[tuple[str, int | None]] = []  # each one's hash and page
        self._places: list[Picture | int] = []
        self._held = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.extend(pictures)

    def extend(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            self.listed.append((picture.hash, picture.page))
            rest = picture.pdf_text and picture.pdf_text["rest"]
            self._held += len(picture.base64) + len(picture.original or "") + len(rest or "")
            is_held = self._held <= _MOST_HELD or not self._places
            self._places.append(picture if is_held else self._written(picture))

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        place = self._places[number]
        if isinstance(place, Picture) or self._file is None:
            return place
        with self._lock:
            self._file.seek(place)
            return Picture(**json.loads(self._file.readline()))

    def _written(self, picture: Picture) -> int:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        with self._lock:
            place = self._file.seek(0, 2)
            self._file.write(json.dumps(asdict(picture)).encode() + b"\n")
        return place
