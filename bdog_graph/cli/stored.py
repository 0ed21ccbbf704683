"""`bdog list`, `bdog show` and `bdog delete`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from typer import Option

from bdog_graph.cli import options
from bdog_graph.cli.output import out, print_json, report, run

if TYPE_CHECKING:
    from bdog_graph.result import Result, Status
    from bdog_graph.runs.debates import Debates

T = TypeVar("T")


def list_debates(
    status: Annotated[
        Literal["done", "waiting", "unfinished", "failed"] | None, Option(help="Only these.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the stored debates, the latest first."""
    from bdog_graph.views.terminal import list_view

    results = stored_results(status)
    if as_json:
        print_json([result.model_dump(mode="json") for result in results])
    else:
        out.print(list_view(results) if results else "No debates.")


def show(debate_id: options.Id, as_json: options.AsJson = False) -> None:
    """Show a debate, turn by turn."""
    from bdog_graph.views.terminal import history_view, result_view

    result = with_debates(lambda debates: debates.get(debate_id))
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        out.print(history_view(result), result_view(result))


def delete(debate_id: options.Id) -> None:
    """Delete a debate, and its images unless another debate uses them."""
    with_debates(lambda debates: debates.delete(debate_id))
    report(f"Deleted {debate_id}.")


def stored_results(status: Status | None) -> list[Result]:
    async def collect(debates: Debates) -> list[Result]:
        return [result async for result in debates.all(status)]

    return with_debates(collect)


def with_debates(action: Callable[[Debates], Awaitable[T]]) -> T:
    from bdog_graph.models.gateway import Gateway
    from bdog_graph.runs.debates import open_debates

    async def work() -> T:
        async with open_debates(Gateway()) as debates:
            return await action(debates)

    return run(work())
