"""LangGraph's SQLite store, with a quick search of the index and a record of pictures' uses."""

import asyncio
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import Op, SearchItem
from langgraph.store.sqlite import SqliteStore

from bdog_graph.documents.images import HASH_PREFIX
from bdog_graph.documents.loading import Spool
from bdog_graph.documents.picture_store import DERIVED, IMAGES, picture_namespace, save_pictures
from bdog_graph.models.cache import REPLIES
from bdog_graph.models.client import LEDGERS, ledger_namespace
from bdog_graph.storage.entries import DEBATES, FILTERS, IS_ENTRY, search_sql, sql_field

_IMAGES = ".".join(IMAGES)
_PICTURE_USES = f"""
CREATE TABLE IF NOT EXISTS picture_uses (
    thread_id TEXT NOT NULL, prefix TEXT NOT NULL, key TEXT NOT NULL,
    PRIMARY KEY (thread_id, prefix, key)
);
CREATE INDEX IF NOT EXISTS picture_users ON picture_uses (prefix, key);
CREATE TRIGGER IF NOT EXISTS derived_goes_with_its_picture AFTER DELETE ON store
WHEN old.prefix GLOB '{_IMAGES}.*' BEGIN
    DELETE FROM store WHERE prefix = '{".".join(DERIVED)}' || substr(old.prefix, {len(_IMAGES) + 1})
        || '.' || substr(old.key, {len(HASH_PREFIX) + 1});
END;
"""
_UNUSED = "NOT EXISTS (SELECT 1 FROM picture_uses WHERE (prefix, key) = (store.prefix, store.key))"

# A search may scan every entry. Its words are copied to a table, to avoid parsing each one's JSON.
_WORDS = f"""
CREATE TABLE IF NOT EXISTS debate_words (thread TEXT PRIMARY KEY, changed TEXT, words TEXT);
CREATE INDEX IF NOT EXISTS debate_words_by_time ON debate_words (changed, words, thread);
CREATE TRIGGER IF NOT EXISTS words_delete AFTER DELETE ON store WHEN old.{IS_ENTRY} BEGIN
    DELETE FROM debate_words WHERE thread = old.key;
END;
""" + "".join(
    f"""
CREATE TRIGGER IF NOT EXISTS words_{event} AFTER {event} ON store WHEN new.{IS_ENTRY} BEGIN
    DELETE FROM debate_words WHERE thread = new.key;
    INSERT INTO debate_words
    VALUES (new.key, {sql_field("changed", "new.value")}, {sql_field("words", "new.value")});
END;
"""
    for event in ("insert", "update")
)


class Store(SqliteStore):
    def prepare(self) -> None:
        self.setup()
        self.conn.executescript(_PICTURE_USES + _WORDS)
        for first in ((), *((name,) for name in FILTERS)):
            columns = ", ".join(map(sql_field, (*first, "changed")))
            name = "_".join(("debates_by", *first, "time"))
            self.conn.execute(
                f"CREATE INDEX IF NOT EXISTS {name} ON store (prefix, {columns}) WHERE {IS_ENTRY}"
            )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Cursor]:
        with self.lock, self.conn:
            yield self.conn.execute("BEGIN")

    async def abatch(self, ops: Iterable[Op]) -> list[Any]:
        return await asyncio.to_thread(self.batch, ops)

    def search(self, namespace_prefix: tuple[str, ...], /, **options: Any) -> list[SearchItem]:
        """Search the index with our own SQL. The library sorts every match, and only by second."""
        if namespace_prefix != DEBATES:
            return super().search(namespace_prefix, **options)
        sql, values = search_sql(options.get("filter") or {}, (options.get("query") or "").split())
        page = [options.get("limit", 10), options.get("offset", 0)]
        with self._transaction() as cursor:
            rows = cursor.execute(f"{sql} LIMIT ? OFFSET ?", [*values, *page]).fetchall()
        return [SearchItem(DEBATES, key, json.loads(value), *times) for key, value, *times in rows]

    def note_uses(self, thread: str, owner: str, hashes: Iterable[str]) -> None:
        """Record that the thread uses these pictures, which keeps them until it is deleted."""
        rows = [(thread, ".".join(picture_namespace(owner)), each) for each in hashes]
        with self._transaction() as cursor:
            cursor.executemany("INSERT OR IGNORE INTO picture_uses VALUES (?, ?, ?)", rows)

    async def keep_pictures(self, thread: str, owner: str, pictures: Spool) -> None:
        """The use is noted first, so that deleting another debate cannot take a picture away."""
        await asyncio.to_thread(
            self.note_uses, thread, owner, [each for each, _ in pictures.listed]
        )
        await save_pictures(self, owner, pictures)

    def forget(self, thread: str) -> None:
        """Delete a thread's entry, its ledgers, and the pictures that no other thread uses."""
        with self._transaction() as cursor:
            cursor.execute(f"DELETE FROM store WHERE {IS_ENTRY} AND key = ?", (thread,))
            cursor.execute(
                "DELETE FROM store WHERE prefix = ?", (".".join(ledger_namespace(thread)),)
            )
            used = cursor.execute(
                "SELECT prefix, key FROM picture_uses WHERE thread_id = ?", (thread,)
            ).fetchall()
            cursor.execute("DELETE FROM picture_uses WHERE thread_id = ?", (thread,))
            cursor.executemany(
                f"DELETE FROM store WHERE prefix = ? AND key = ? AND {_UNUSED}", used
            )

    def prune(self, before: datetime) -> int:
        """Delete what was stored before then and belongs to no debate, and count cached replies.

        A server's run without a thread, or one that was refused, leaves such pictures and ledgers.
        """
        time = before.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S")
        # A picture that was uploaded for a run that is still queued is recent, and so is spared.
        old = "DELETE FROM store WHERE prefix GLOB ? AND updated_at <= ?"
        with self._transaction() as cursor:
            cursor.execute(
                "DELETE FROM picture_uses AS u WHERE NOT EXISTS "
                f"(SELECT 1 FROM store WHERE {IS_ENTRY} AND key = u.thread_id) AND NOT EXISTS "
                "(SELECT 1 FROM store WHERE prefix = u.prefix AND key = u.key AND updated_at > ?)",
                (time,),
            )
            cursor.execute(f"{old} AND {_UNUSED}", (_below(IMAGES), time))
            cursor.execute(old, (_below(LEDGERS), time))
            return cursor.execute(old, (_below(REPLIES), time)).rowcount


def _below(namespace: tuple[str, ...]) -> str:
    return ".".join((*namespace, "*"))
