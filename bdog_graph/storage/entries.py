"""The index's entries and their SQL. It imports no LangGraph, so `bdog list` starts quickly."""

import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import BaseModel

from bdog_graph.base.files import storage_errors
from bdog_graph.blueprint.parts import one_line

DEBATES = ("bdog", "debates")
CHECKPOINTS_FILE = "debates.sqlite"
STORE_FILE = "images.sqlite"  # named after what it first held. It also has the index and the cache
INDEX_VERSION = 6  # raise it when entries gain a field, or the format changes, to rebuild them
IS_ENTRY = f"prefix = '{'.'.join(DEBATES)}'"
FILTERS = ("status", "owner", "batch", "reviewed", "assurance")
_PASSED_OVER = re.compile("[\u0300-\u036f\"'\u2018-\u201f\u00ab\u00bb]")
# Unicode does not take these for a letter with an accent, though people type them as if it did.
_PLAIN_LETTERS = str.maketrans("øłđħ\u0131", "oldhi") | {ord("æ"): "ae", ord("œ"): "oe"}


class Entry(BaseModel):
    """A thread on which no debate can be read has an entry too, with no `status`."""

    thread: str
    owner: str
    changed: str  # when its last checkpoint was written, in ISO format
    status: Literal["done", "waiting", "unfinished", "failed"] | None = None
    problem: str | None = None  # why its debate cannot be read
    id: str = ""
    created: str = ""
    question: str = ""
    files: list[str] = []
    batch: str | None = None
    answer: str | None = None  # only once it is done
    assurance: str | None = None
    confidence: float | None = None  # of the answer, or of the one that waits for review
    against_key: float | None = None  # the debate's confidence, if it differs from an answer key
    decisions: int = 0
    rechecks: int = 0
    # For each answer that rests on a precedent, its question's hash and the precedent's revision.
    precedents: dict[str, str] = {}
    reviewers: list[str] = []
    images: list[str] = []  # by hash
    printed: str = ""  # the distinct words of their page text

    @property
    def words(self) -> str:
        """The text that a search is matched against."""
        texts = [self.question, *self.files, self.answer or "", self.id, self.printed]
        return "\n".join(map(folded, texts))


def home() -> Path:
    chosen = os.environ.get("BDOG_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else platformdirs.user_data_path("bdog-graph")


def batch_name(sheet: str | Path) -> str:
    """A batch is named after its sheet, without the folder and the extension."""
    name = Path(sheet).name
    return one_line(re.sub(r"(?i)\.(csv|jsonl|xlsx)$", "", name))


def folded(text: str) -> str:
    """Without letter case, accents and quotation marks, which people vary when they search."""
    letters = unicodedata.normalize("NFKD", one_line(text)).casefold().translate(_PLAIN_LETTERS)
    return _PASSED_OVER.sub("", letters)


def sql_field(name: str, column: str = "value") -> str:
    return f"json_extract(CAST({column} AS TEXT), '$.{name}')"


# An entry names one batch, but its debate may be a row of other batches too.
_IN_BATCH = f"""key IN (WITH wanted(name) AS (VALUES (?))
    SELECT key FROM store, wanted WHERE {IS_ENTRY} AND {sql_field("batch")} = name
    UNION SELECT thread.value
    FROM store AS batch, wanted, json_each(CAST(batch.value AS TEXT), '$.threads') AS thread
    WHERE batch.prefix GLOB 'bdog.batches.*' AND {sql_field("name", "batch.value")} = name)"""


def search_sql(wanted: Mapping[str, object], words: Sequence[str]) -> tuple[str, list[Any]]:
    """A statement that finds entries, the most recently changed first, and its values."""
    filters = [name for name in FILTERS if wanted.get(name) is not None]
    conditions = [
        IS_ENTRY,
        *(_IN_BATCH if e == "batch" else f"{sql_field(e)} = ?" for e in filters),
    ]
    conditions += ["instr(words, ?)"] * len(words)
    tables = "debate_words CROSS JOIN store ON key = thread" if words else "store"
    return (
        f"SELECT key, value, created_at, updated_at FROM {tables} WHERE {' AND '.join(conditions)} "
        f"ORDER BY {'changed' if words else sql_field('changed')} DESC",
        [*(wanted[name] for name in filters), *words],
    )


def is_index_current(folder: Path) -> bool:
    """False on any error too. Opening the folder then updates the index, or says why not."""
    with (
        suppress(sqlite3.Error),
        _opened(folder / STORE_FILE) as store,
        _opened(folder / CHECKPOINTS_FILE) as checkpoints,
    ):
        is_behind = checkpoints.execute("SELECT 1 FROM unindexed LIMIT 1").fetchone()
        return not is_behind and store.execute("PRAGMA user_version").fetchone() == (INDEX_VERSION,)
    return False


def listed(folder: Path, search: str | None, **wanted: object) -> Iterator[Entry]:
    with storage_errors(folder, (sqlite3.Error,)), _opened(folder / STORE_FILE) as store:
        for _, value, *_ in store.execute(*search_sql(wanted, folded(search or "").split())):
            yield Entry.model_validate_json(value)


def _opened(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True))
