"""`bdog learn`: taking labels as decisions, and telling or removing what has been learned."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.labels import LabelledRow, labelled_rows
from bdog_graph.jobs.batch.items import Item, Items
from bdog_graph.jobs.batch.pieces import storable
from bdog_graph.limits import MAX_LESSONS
from bdog_graph.models.gateway import Gateway
from bdog_graph.question.answered import Answers
from bdog_graph.question.form import Form
from bdog_graph.question.loading import load_all
from bdog_graph.question.question import Question
from bdog_graph.result import now
from bdog_graph.review.decision import default_reviewer
from bdog_graph.spreadsheets.cells import FILES
from bdog_graph.spreadsheets.reading import read_table
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.decisions import Decided, Decisions, keys_for
from bdog_graph.storage.lessons import DecidedFile, Lessons, course_key, decided_file
from bdog_graph.storage.precedents import Precedents
from bdog_graph.storage.remote import open_remote
from bdog_graph.storage.shelf import Shelf
from bdog_graph.tools.printed import Print
from bdog_graph.tools.registry import read_all

_FROM_LABELS = "labels "  # begins what stands for the thread of such a decision
_FAULTS_SHOWN = 5


class Learned(BaseModel):
    question: str
    files: int
    right: int | None = None  # each tried without its own decision. None if they are too few
    signs: list[str] = []  # the words around a value that count the most


@dataclass
class Taken:
    files: int = 0
    labels: int = 0
    notes: list[str] = field(default_factory=list)


@asynccontextmanager
async def own_shelf(server: str | None) -> AsyncIterator[Shelf]:
    opening = open_remote(server) if server else open_debates(Gateway())
    async with opening as debates, debates.shelf() as shelf:
        yield shelf


async def take_labels(items: Items, gold: Path, locale: str | None, shelf: Shelf) -> Taken:
    """A label that cannot be read is left out and named. A person's own decision stands."""
    if any({"debate_id", "status"} <= each.cells.keys() for each in read_table(gold, FILES)):
        raise BdogError(
            f"{gold} is a batch's own sheet, and the model's answers must not teach. Type "
            "corrections into it and run the batch again. Or, if a person has checked every cell, "
            "save a copy without the debate_id column."
        )
    by_file = {storable(each.file): each for each in items}
    rows, strays = labelled_rows(gold, items.form or {}, list(by_file))
    taken, files, decisions = Taken(), list[DecidedFile](), list[Decided]()
    faults: list[str] = []
    for number, row in enumerate(rows):
        is_needed = len(rows) - number <= MAX_LESSONS
        file, labels = await _opened(by_file[row.file], row, locale, is_needed=is_needed)
        keys, asked = keys_for(file.content, file.question), file.question.fields
        files.append(file)
        faults += row.faults_in(labels)
        decisions += [
            Decided(
                key=keys[path],
                time=now(),
                answer=label.throughout(reviewer=default_reviewer()),
                thread=_FROM_LABELS + course_key(asked[path]),
            )
            for path, label in labels.items()
            if not label.doubt
        ]
        if is_needed and number % 10 == 9:
            logging.getLogger("bdog_graph").info("Read %d of %d files.", number + 1, len(rows))
    if not decisions:
        raise BdogError(f"No label can be read. {faults[0]}")
    known = await Decisions(shelf).latest(each.key for each in decisions)
    by_people = {k for k, e in known.items() if not (e.thread or "").startswith(_FROM_LABELS)}
    differing = [
        e for e in decisions if e.key in known and known[e.key].answer.meaning != e.answer.meaning
    ]
    new = [e for e in decisions if e.key not in known] + [
        e for e in differing if e.key not in by_people
    ]
    await Decisions(shelf).keep(new)
    standing = await Decisions(shelf).latest(each.key for each in decisions)
    await Lessons(shelf).add(files, list(standing.values()))
    taken.files, taken.labels = len(files), len(decisions)
    if faults:
        taken.notes.append(f"Labels left out, until you mend them and run again: {len(faults):,}.")
        taken.notes += faults[:_FAULTS_SHOWN]
    if overruled := sum(each.key in by_people for each in differing):
        taken.notes.append(f"Labels that differ from a decision, which stands: {overruled:,}.")
    if strays:
        taken.notes.append(f"Labelled rows that name no file in {items.source}: {strays:,}.")
    return taken


async def _opened(
    item: Item, row: LabelledRow, locale: str | None, *, is_needed: bool
) -> tuple[DecidedFile, Answers]:
    """Its print is read only if it will be a lesson, or must tell what a label means."""
    if not isinstance(item.question, Question):
        raise item.question
    pictures = await load_all(item.images)
    is_unclear = any(each.doubt for each in row.read(None).values())
    looks = await read_all(pictures) if is_needed or is_unclear or locale else []
    file = decided_file(item.question.with_pictures(pictures.listed), looks, locale)
    return file, row.read(Print(file.findings, locale), locale)


async def learned(shelf: Shelf, form: Form | None) -> list[Learned]:
    """For that form's fields, or else for all. Whatever is outdated is fitted again first."""
    lessons, found = Lessons(shelf), []
    courses = await (lessons.of(form.values()) if form else lessons.every())
    fields = {course_key(each): each for each in (form or {}).values()}
    for key, course in courses.items():
        fitted = (await Precedents(shelf).of({"": fields.get(key, course.field)})).get("")
        own = Learned(question=course.field.question, files=len(course.lessons))
        if fitted:
            own.files, own.right, own.signs = fitted.files, fitted.right, fitted.signs()
        found.append(own)
    order: Sequence[str] = [each.question for each in fields.values()]
    return sorted(
        found, key=lambda e: (order.index(e.question) if e.question in order else 0, e.question)
    )


async def forget(shelf: Shelf, form: Form | None) -> int:
    """What those fields have learned, and their labels. It counts the fields."""
    known = await Lessons(shelf).every()
    keys = [*map(course_key, form.values())] if form else list(known)
    labelled = [await Decisions(shelf).forget(_FROM_LABELS + key) for key in keys]
    await Lessons(shelf).forget(keys)
    if not (count := sum(bool(n) or key in known for key, n in zip(keys, labelled, strict=True))):
        raise BdogError(f"Nothing has been learned{' for that form' if form else ''}.")
    return count
