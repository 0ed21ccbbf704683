"""A batch's run learns from its sheet's corrections, and checks its waiting rows again."""

from collections.abc import Sequence
from contextlib import suppress

from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.line import keys_of
from bdog_graph.settings import Settings
from bdog_graph.storage.batches import Contents, Summary
from bdog_graph.storage.debates import Debates
from bdog_graph.storage.decisions import Decided
from bdog_graph.storage.lessons import Lessons, decided_file
from bdog_graph.storage.precedents import Precedents
from bdog_graph.storage.remote import RemoteDebates
from bdog_graph.storage.shelf import Shelf


async def teach(
    typed: Sequence[Decided], contents: Contents, debates: Debates | RemoteDebates, shelf: Shelf
) -> None:
    """A row whose debate was pruned has no print left to learn from."""
    keys, files = {each.key for each in typed}, []
    for row in (each for each in contents.rows if keys and keys & {*keys_of(each).values()}):
        for debate in await debates.present(set(row.debates)):
            result = await debates.get(debate)
            files.append(decided_file(result.question, result.looks, result.settings.locale))
    await Lessons(shelf).add(files, typed)


async def recheck_waiting(
    contents: Contents, debates: Debates | RemoteDebates, shelf: Shelf, settings: Settings
) -> str | None:
    """If there are new lessons. It says how many answers no longer wait, if any."""
    own = {debate for row in contents.rows for debate in row.debates}
    waiting = {d: e for d, e in contents.debates.items() if e.point == "unsure" and d in own}
    fields = {f.question: f for e in waiting.values() for f in e.question.fields.values()}
    mark = await Precedents(shelf).mark(fields) if settings.precedents and waiting else ""
    if mark in ("", contents.lessons):
        return None
    for debate, before in waiting.items():
        with suppress(BdogError):  # deleted, or being decided
            contents.debates[debate] = Summary.of(await debates.recheck(debate), before.shaping)
    contents.lessons = mark
    answers = sum(contents.debates[d].cleared - before.cleared for d, before in waiting.items())
    rows = sum(contents.debates[debate].point is None for debate in waiting)
    said = f"Answers that your decisions on other files now bear out: {answers:,}. "
    return f"{said}Rows that left the queue: {rows:,}." if answers else None
