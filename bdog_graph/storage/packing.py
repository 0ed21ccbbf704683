"""Storing a large checkpoint as its difference from the one before.

Each checkpoint holds the whole state, and the state holds every round so far. Written out in full,
a debate would take space by the square of its length. Small values are still written as LangGraph
writes them. A large one goes to the table `packed`, compressed with the thread's last large
checkpoint as its dictionary, and LangGraph's own row holds only its id there.
"""

import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import zstandard
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from bdog_graph.errors import BdogError

PACKED_TABLE = """
CREATE TABLE IF NOT EXISTS packed (
    id TEXT PRIMARY KEY, thread_id TEXT NOT NULL, base TEXT, depth INTEGER, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS packed_by_thread ON packed (thread_id);
CREATE TRIGGER IF NOT EXISTS packed_goes_with_its_thread AFTER DELETE ON checkpoints
WHEN NOT EXISTS (SELECT 1 FROM checkpoints WHERE thread_id = old.thread_id)
BEGIN DELETE FROM packed WHERE thread_id = old.thread_id; END;
"""
_PACKED = "packed "  # a prefix for the name of a packed value's type
_LARGE = 16_000  # bytes
_DEEPEST = 100  # differences in a row, all of which must be undone to read the last
_WINDOW_BITS = 27  # so that a match may lie anywhere in the dictionary


def _options(size: int) -> zstandard.ZstdCompressionParameters:
    """With its usual small tables, zstd would search only the end of a large dictionary."""
    table_bits = min(max(size.bit_length(), 16), 22)
    return zstandard.ZstdCompressionParameters(
        compression_level=3,
        window_log=_WINDOW_BITS,
        hash_log=table_bits,
        chain_log=table_bits,
        write_checksum=1,
    )


class PackingSerializer(JsonPlusSerializer):
    """It shares the saver's connection, so a value is committed with the row that names it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__()
        self._connection = connection
        self._writing = threading.local()
        self._unpacked = lru_cache(maxsize=8)(self._unpack)

    @contextmanager
    def writing(self, thread: str, *, is_checkpoint: bool) -> Iterator[None]:
        """Say which thread is being written, since LangGraph does not tell its serializer."""
        self._writing.target = (thread, is_checkpoint)
        try:
            yield
        finally:
            self._writing.target = None

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        target = getattr(self._writing, "target", None)
        if target is None or len(data) < _LARGE:
            return kind, data
        return _PACKED + kind, self._pack(data, *target).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return super().loads_typed(self.plain(data))

    def plain(self, stored: tuple[str, bytes]) -> tuple[str, bytes]:
        """A value's type and bytes, as LangGraph would have written them."""
        kind, content = stored
        if kind.startswith(_PACKED):
            return kind.removeprefix(_PACKED), self._unpacked(content.decode())
        return stored

    def _pack(self, data: bytes, thread: str, is_checkpoint: bool) -> str:
        # Only checkpoints have a depth. A node's writes are too partial to serve as a dictionary.
        base, depth = self._connection.execute(
            "SELECT id, depth FROM packed WHERE thread_id = ? AND depth IS NOT NULL "
            "ORDER BY rowid DESC LIMIT 1",
            (thread,),
        ).fetchone() or (None, 0)
        if depth >= _DEEPEST:
            base, depth = None, 0
        compressor = zstandard.ZstdCompressor(
            compression_params=_options(len(data)), dict_data=self._dictionary(base)
        )
        name = uuid.uuid4().hex
        row = (name, thread, base, depth + 1 if is_checkpoint else None, compressor.compress(data))
        self._connection.execute("INSERT INTO packed VALUES (?, ?, ?, ?, ?)", row)
        return name

    def _unpack(self, name: str) -> bytes:
        row = self._connection.execute(
            "SELECT base, data FROM packed WHERE id = ?", (name,)
        ).fetchone()
        if row is None:
            raise BdogError("This debate was deleted while it was being read.", "storage")
        return zstandard.ZstdDecompressor(self._dictionary(row[0])).decompress(row[1])

    def _dictionary(self, base: str | None) -> zstandard.ZstdCompressionDict | None:
        if base is None:
            return None
        return zstandard.ZstdCompressionDict(self._unpacked(base), zstandard.DICT_TYPE_RAWCONTENT)
