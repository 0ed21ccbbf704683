"""An item's rows: one, or with `--split` one for each document in its file."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from bdog_graph.base.answers import documents_in, pages_text
from bdog_graph.base.question import Question
from bdog_graph.documents.images import Excerpt, ImageSource
from bdog_graph.documents.loading import fingerprint
from bdog_graph.jobs.batch.items import Item
from bdog_graph.storage.batches import Contents, Row
from bdog_graph.storage.decisions import digest_of

Splits = dict[str, list[tuple[int, int]]]


class Piece(NamedTuple):
    row: Row
    hashes: list[str]  # of its files
    images: list[ImageSource]


def pieces_of(item: Item, splits: Mapping[str, list[tuple[int, int]]] | None) -> list[Piece]:
    hashes = [hashlib.sha256(fingerprint(image)).hexdigest() for image in item.images]
    row = Row(file=storable(item.file), digest=digest_of(hashes), carried=item.carried)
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
    """Those known before, and those that debates have found since. A file stays whole once a person
    has decided it as one."""
    splits = dict(contents.splits or {})
    for row in (each for each in contents.rows if not each.pages):
        for summary in filter(None, map(contents.debates.get, row.debates)):
            if summary.pages > 1 and not summary.reviewers:
                documents = documents_in(summary.machine.values(), summary.pages)
                splits |= {row.digest: [(e[0], e[-1]) for e in documents]} if documents[1:] else {}
    return splits


def storable(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="replace").decode()
