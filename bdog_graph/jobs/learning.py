"""`bdog learn`: taking labels as decisions, and showing or removing what has been learned."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from bdog_graph.base.answers import Answers
from bdog_graph.base.question import Question
from bdog_graph.base.result import now
from bdog_graph.debate.state import required
from bdog_graph.documents.loading import load_all
from bdog_graph.documents.page_text import PageText
from bdog_graph.documents.tools import read_all
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.audit.labels import LabelledRow, labelled_rows
from bdog_graph.jobs.batch.items import Item, Items, storable
from bdog_graph.jobs.spreadsheets.cells import FILES
from bdog_graph.jobs.spreadsheets.reading import read_table
from bdog_graph.limits import MAX_TRAINING_FILES
from bdog_graph.models.gateway import Gateway
from bdog_graph.review.decision import default_reviewer
from bdog_graph.review.standing import signed_by
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import Decided
from bdog_graph.storage.examples import DecidedFile, Examples, decided_file, empty_sets
from bdog_graph.storage.precedents import Precedents
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import open_remote

_FROM_LABELS = "labels "  # a label's decision has this and its field's key as its thread
_FAULTS_SHOWN = 5


class Learned(BaseModel):
    question: str
    files: int
    right: int | None = None  # each tried without its own decision. None if they are too few
    signs: list[str] = []  # the words around a value that count the most


@dataclass
class Taken:
    files: int
    labels: int
    notes: list[str] = field(default_factory=list)


@asynccontextmanager
async def own_records(server: str | None) -> AsyncIterator[RecordStore]:
    opening = open_remote(server) if server else open_debates(Gateway())
    async with opening as debates, debates.records() as records:
        yield records


async def take_labels(items: Items, gold: Path, locale: str | None, records: RecordStore) -> Taken:
    """Log labels as decisions. Unreadable ones are reported, and a review's decision stands."""
    if any({"debate_id", "status"} <= each.cells.keys() for each in read_table(gold, FILES)):
        raise BdogError(
            f"{gold} is a batch's own sheet, and the model's answers must not teach. Type "
            "corrections into it and run the batch again. Or, if a person has checked every cell, "
            "save a copy without the debate_id column."
        )
    by_file = {storable(each.file): each for each in items}
    rows, strays = labelled_rows(
        gold, items.form or {}, list(by_file), items.folder, is_strict=True
    )
    files, labels, faults = list[DecidedFile](), list[Answers](), list[str]()
    for number, row in enumerate(rows):
        is_needed = len(rows) - number <= MAX_TRAINING_FILES
        file, own = await _opened(by_file[row.file], row, locale, is_needed=is_needed)
        files.append(file)
        faults += row.faults_in(own)
        labels.append({path: each for path, each in own.items() if not each.doubt})
        if is_needed and number % 10 == 9:
            logging.getLogger("bdog_graph").info("Read %d of %d files.", number + 1, len(rows))
    taken = Taken(files=len(files), labels=sum(map(len, labels)))
    if not taken.labels:
        raise BdogError(f"No label can be read. {faults[0]}")
    overruled = await _log_labels(files, labels, records)
    if faults:
        taken.notes.append(f"Labels left out, until you mend them and run again: {len(faults):,}.")
        taken.notes += faults[:_FAULTS_SHOWN]
    if overruled:
        taken.notes.append(f"Labels that differ from a decision, which stands: {overruled:,}.")
    if strays:
        taken.notes.append(f"Labelled rows that name no file in {items.source}: {strays:,}.")
    return taken


async def _log_labels(files: list[DecidedFile], labels: list[Answers], records: RecordStore) -> int:
    """Log the labels, and count those that are overruled by a person's decision in a review."""
    log, standing, overruled = DecisionLog(records), [], 0
    known = await log.read(([each.content], each.question) for each in files)
    for file, own in zip(files, labels, strict=True):
        earlier, sets = known.on([file.content], file.question), empty_sets(file.question.fields)
        for path, label in own.items():
            was = earlier[path].decided if path in earlier and earlier[path].answer else None
            differs = was is not None and not label.is_same_as(required(earlier[path].answer))
            if was is None or (differs and (was.thread or "").startswith(_FROM_LABELS)):
                answer, thread = signed_by(default_reviewer(), label), _FROM_LABELS + sets[path].key
                was = Decided.on(
                    file.content, file.question, path, answer, time=now(), thread=thread
                )
            else:
                overruled += differs
            standing.append(was)
    await log.append(standing)
    # A decision that was there already may have had no file to learn from.
    await records.write(await Examples(records).adding(files, standing))
    return overruled


async def _opened(
    item: Item, row: LabelledRow, locale: str | None, *, is_needed: bool
) -> tuple[DecidedFile, Answers]:
    """Load a file and read its labels. OCR runs only for a training example or an unclear label."""
    if not isinstance(item.question, Question):
        raise item.question
    pictures = await load_all(item.images)
    is_unclear = any(each.doubt for each in row.read(None).values())
    tool_calls = await read_all(pictures) if is_needed or is_unclear or locale else []
    file = decided_file(item.question.with_pictures(pictures.listed), tool_calls, locale)
    return file, row.read(PageText(file.findings, locale), locale)


async def learned(records: RecordStore, form: Form | None) -> list[Learned]:
    """Describe the precedents of that form's fields, or of all. Outdated ones are refitted."""
    examples = Examples(records)
    every = await (examples.of(form) if form else examples.every())
    fitted, found = await Precedents(records).fitted_to(every), []
    for name, each in every.items():
        found.append(own := Learned(question=each.field.question, files=len(each.lessons)))
        if precedent := fitted.get(name):
            own.files, own.right, own.signs = precedent.files, precedent.right, precedent.signs()
    return found if form else sorted(found, key=lambda each: each.question)


async def forget(records: RecordStore, form: Form | None) -> int:
    """Remove the labels and precedents of that form's fields, or of all. Count the fields."""
    log = DecisionLog(records)
    labels = {each for each in await log.threads() if each.startswith(_FROM_LABELS)}
    keys = {*await Examples(records).every(), *(e.removeprefix(_FROM_LABELS) for e in labels)}
    if form:
        keys &= {each.key for each in empty_sets(form).values()}
    if not keys:
        raise BdogError(f"Nothing has been learned{' for that form' if form else ''}.")
    await log.forget([_FROM_LABELS + key for key in keys], list(keys))
    return len(keys)
