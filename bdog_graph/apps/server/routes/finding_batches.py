"""Finding the batch that a request names, and the rows of it that the caller may see."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.users import may_see
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.items import naturally
from bdog_graph.jobs.batch.queue import refresh
from bdog_graph.storage.batches import Batch, Batches, Contents, Row, record_from
from bdog_graph.storage.entries import Entry


class Named(BaseModel):
    owner: str
    name: str
    id: str | None = None  # none for debates that were only given a batch's name

    def names(self, batch: "Batch | Named") -> bool:
        return batch.id == self.id if self.id else batch.name == self.name


async def batches_of(ctx: RouteContext, entries: list[Entry]) -> list[tuple[Named, set[str]]]:
    """The batches that these debates are in, each with the threads of its debates among them."""
    found = []
    for owner in sorted({each.owner for each in entries}):
        own = {each.thread: each for each in entries if each.owner == owner}
        batches = await Batches(ctx.archive.records(owner)).listed()
        for batch in batches:
            # Where two sheets have one name, their folders tell them apart.
            is_shared = sum(each.name == batch.name for each in batches) > 1
            name = f"{Path(batch.sheet).parent.name}/{batch.name}" if is_shared else batch.name
            found.append(
                (Named(owner=owner, name=name, id=batch.id), own.keys() & set(batch.threads))
            )
        labelled = defaultdict(set)
        for thread in own.keys() - {thread for batch in batches for thread in batch.threads}:
            labelled[own[thread].batch].add(thread)
        found += [(Named(owner=owner, name=name), some) for name, some in labelled.items() if name]
    return sorted(
        (pair for pair in found if pair[1]), key=lambda pair: (pair[0].owner, pair[0].name)
    )


async def as_seen_by_caller(ctx: RouteContext, wanted: Named) -> tuple[Batch, Contents, set[int]]:
    """A batch as it stands, and the rows that the caller may see. Its owner may see them all."""
    own = ctx.archive.records(wanted.owner)
    await ctx.archive.index.catch_up()
    batch = next((each for each in await Batches(own).listed() if wanted.names(each)), None)
    if batch:
        contents = await Batches(own).contents(batch)
    else:
        batch, contents = await _labelled(ctx, wanted)
    seen = set(range(len(contents.rows)))
    if not is_own_batch(ctx, wanted):
        entries = {t: await ctx.archive.index.get(t) for row in contents.rows for t in row.debates}
        threads = {t for t, entry in entries.items() if entry and may_see(ctx.user, entry)}
        seen = {n for n, row in enumerate(contents.rows) if set(row.debates or [""]) <= threads}
        for row in contents.rows:
            row.carried, row.edited = _asked_in(row), {}  # no debate shows a table's other columns
    if not seen:
        raise _no_such_batch()
    await refresh(contents, own, ctx.result)
    for row in (each for each in contents.rows if each.error and batch.folder):
        row.error = str(row.error).replace(f"{batch.folder}/", "")
    return batch, contents, seen


def is_own_batch(ctx: RouteContext, wanted: Named) -> bool:
    return ctx.user.name in (wanted.owner, LOCAL_OWNER)


def _no_such_batch() -> BdogError:
    return BdogError("There is no such batch, or it is not yours to see.", "missing")


async def own_batch(ctx: RouteContext, wanted: Named) -> Batch:
    listed = (
        await Batches(ctx.archive.records(wanted.owner)).listed()
        if is_own_batch(ctx, wanted)
        else []
    )
    if batch := next(filter(wanted.names, listed), None):
        return batch
    raise _no_such_batch()


async def _labelled(ctx: RouteContext, wanted: Named) -> tuple[Batch, Contents]:
    """Make up a batch from debates that only carry its name.

    The name may have been used before, so each file gets its latest answer to the latest form.
    """
    entries = [each async for each in ctx.archive.index.find(owner=wanted.owner, batch=wanted.name)]
    debates: dict[object, tuple[str, Result]] = {}
    for entry in sorted(entries, key=lambda each: each.created, reverse=True):
        with suppress(BdogError):  # deleted since it was listed
            file, result = "; ".join(entry.files), await ctx.result(entry.thread)
            asked, latest = result.question, next(iter(debates.values()), (file, result))[1]
            if asked.form == latest.question.form:
                debates.setdefault(
                    (file or result.id, asked.text, asked.context, *asked.choices), (file, result)
                )
    batch, contents = record_from(
        wanted.name, sorted(debates.values(), key=lambda pair: naturally(pair[0]))
    )
    for row in contents.rows:
        row.carried = _asked_in(row)
    return batch, contents


def _asked_in(row: Row) -> Json:
    return {"question": row.question.text} if row.question and not row.question.form else {}
