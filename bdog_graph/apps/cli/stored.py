"""`bdog list`, `bdog show`, `bdog delete` and `bdog prune`."""

from __future__ import annotations

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from typer import Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import out, print_json, report, run, warn
from bdog_graph.apps.views.text import counted
from bdog_graph.base.files import writing
from bdog_graph.errors import BdogError

if TYPE_CHECKING:
    from bdog_graph.base.result import Result
    from bdog_graph.storage.debates import Debates
    from bdog_graph.storage.entries import Entry

T = TypeVar("T")
_UNITS = ("seconds", "minutes", "hours", "days", "weeks")


def list_debates(
    status: Annotated[
        Literal["done", "waiting", "unfinished", "failed"] | None,
        Option(help="List only debates with this status. A running one is unfinished."),
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="List only the latest N.")] = None,
    search: Annotated[
        str | None,
        Option(metavar="TEXT", help="Find words in a question, answer, page or file name."),
    ] = None,
    batch: Annotated[
        str | None, Option(metavar="SHEET", help="List only the batch with this --out file.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the stored debates, the latest first."""
    from bdog_graph.apps.views.listing import list_view
    from bdog_graph.storage.entries import batch_name

    entries = stored_entries(limit, status=status, search=search, batch=batch and batch_name(batch))
    if as_json:
        print_json(stored_results(entries))
    else:
        out.print(list_view(entries, out.width) if entries else "No debates.", soft_wrap=True)


def show(
    debate_id: options.Id,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write it as a web page that works offline.")
    ] = None,
    svg: Annotated[Path | None, Option(metavar="FILE", help="Draw its last graph as SVG.")] = None,
    graphml: Annotated[
        Path | None, Option(metavar="FILE", help="Write its last graph as GraphML.")
    ] = None,
    earlier: Annotated[
        int | None,
        Option(metavar="N", min=1, help="If it has had follow-ups, show its Nth earlier question."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a debate, turn by turn."""
    from bdog_graph.apps.views.terminal import history_view, result_view

    result = with_debates(lambda debates: debates.get(debate_id, earlier))
    files = _graph_files(result, svg, graphml) if svg or graphml else {}
    if html:
        files[html] = with_debates(lambda debates: _page(debates, result, earlier))
    for path, content in files.items():
        with writing(path):
            path.write_bytes(content)
        report(f"Wrote {path}.")
    if as_json:
        print_json(result)
    elif not files:
        out.print(history_view(result), result_view(result))
        questions = with_debates(lambda debates: debates.earlier_questions(debate_id))
        for number, question in enumerate(questions, 1):
            report(f"--earlier {number} shows: {question}", "dim")


def _graph_files(result: Result, svg: Path | None, graphml: Path | None) -> dict[Path, bytes]:
    from bdog_graph.apps.views.pages import graph_ml, graph_svg
    from bdog_graph.apps.views.timeline import standing_graph

    graph = result.conclusion or standing_graph(result)
    if not graph:
        raise BdogError(f"This debate ({result.method}, {result.status}) has no graph to export.")
    files = {svg: graph_svg(graph).encode()} if svg else {}
    return files | ({graphml: graph_ml(graph)} if graphml else {})


async def _page(debates: Debates, result: Result, earlier: int | None) -> bytes:
    from bdog_graph.apps.views.pages import debate_page
    from bdog_graph.storage.task import thread_of

    pictures = await debates.pictures(result.id, earlier)
    entry = await debates.catalogue.get(thread_of(result.id))
    names = entry.files if entry and not earlier else []
    return debate_page(result, pictures, files=names, marked=await debates.marked(result)).encode()


def delete(debate_id: options.Id) -> None:
    """Delete a debate and its decisions. Its pictures go too, unless another debate uses them."""
    decided = with_debates(lambda debates: debates.delete(debate_id))
    also = f", and the decisions on {counted(decided, 'answer')}" if decided else ""
    report(f"Deleted {debate_id}{also}.")


def prune(
    older_than: Annotated[
        str, Option(metavar="AGE", help="An age such as 12h, 30d or 2w. A bare number is days.")
    ],
) -> None:
    """Delete old debates and cached replies.

    People's decisions are kept, and so are debates that are running or wait for review.
    """
    from bdog_graph.storage.pruning import prune_folder

    age = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]*)", older_than.strip().lower())
    units = [unit for unit in _UNITS if age and unit.startswith(age[2] or "d")]
    if not (age and units) or age[2] == "m":  # which could as well be months
        raise BdogError(f"--older-than takes an age such as 30d, 12h or 2w, not '{older_than}'.")
    seconds = float(age[1]) * timedelta(**{units[0]: 1}).total_seconds()
    before = datetime.fromtimestamp(max(time.time() - seconds, 0), UTC)
    pruned = with_debates(lambda debates: prune_folder(debates, before))
    replies = counted(pruned.cached_replies, "cached reply", "cached replies")
    also = f" and {replies}" if pruned.cached_replies else ""
    report(f"Deleted {counted(pruned.debates, 'debate')}{also}.")


def stored_entries(
    limit: int | None = None, search: str | None = None, **wanted: str | None
) -> list[Entry]:
    """Reads only the index, which is quick. A debate that cannot be read gets a warning."""
    from bdog_graph.storage.entries import home, is_index_current, listed

    if not is_index_current(home()):
        with_debates(lambda debates: debates.catalogue.catch_up())
    entries = []
    for entry in listed(home(), search, **wanted):
        if entry.problem:
            warn(f"Left out: {entry.problem}")
        elif entry.status:
            entries.append(entry)
        if len(entries) == limit:
            break
    return entries


def stored_results(entries: list[Entry]) -> list[Result]:
    async def collect(debates: Debates) -> list[Result]:
        results = []
        for entry in entries:
            with suppress(BdogError):  # deleted since it was listed
                results.append(await debates.get(entry.thread))
        return results

    return with_debates(collect)


def with_debates(action: Callable[[Debates], Awaitable[T]]) -> T:
    from bdog_graph.models.gateway import Gateway
    from bdog_graph.storage.debates import open_debates

    async def work() -> T:
        async with open_debates(Gateway()) as debates:
            return await action(debates)

    return run(work())
