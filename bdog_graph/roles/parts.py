"""A long document is read in parts, side by side. Each part is checkpointed as it ends.

Only the text of pages that have facts is kept, so a debate's state does not grow with the pages.
"""

import asyncio
from collections.abc import Sequence
from weakref import WeakValueDictionary

from bdog_graph.base.findings import ToolCall
from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.step import Step
from bdog_graph.errors import BdogError
from bdog_graph.evidence.fact_checks import with_checks
from bdog_graph.evidence.tool_nodes import looks_at
from bdog_graph.roles.joining import pages_with_facts
from bdog_graph.roles.strategies import in_json
from bdog_graph.state import Part, State, Update, changes

_AT_ONCE = 4  # parts of one debate. Each holds its pictures in memory
_places: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


async def read_part(step: Step) -> Update:
    key = asyncio.get_running_loop(), step.state.header.id
    async with _places.setdefault(key, asyncio.Semaphore(_AT_ONCE)):
        read = await _read(step, step.state.unread_parts[0])
    parts, looks = [part for part, _ in read], [look for _, some in read for look in some]
    step.emit("part", pages=step.state.unread_parts[0], is_second=parts[0].is_second)
    return changes(parts=parts, looks=looks)


async def _read(step: Step, pages: Sequence[int]) -> list[tuple[Part, list[ToolCall]]]:
    """Pages that do not fit the model, or whose rows do not fit its reply, are read in halves."""
    is_second = step.state.pages_with_facts is not None
    try:
        return [await (_second if is_second else _first)(step.on_pages(pages))]
    except BdogError as error:
        if error.kind not in ("context", "truncated") or len(pages) == 1:
            raise
    half = len(pages) // 2
    return await _read(step, pages[:half]) + await _read(step, pages[half:])


async def _first(step: Step) -> tuple[Part, list[ToolCall]]:
    step.state = state = State(step.state.values)
    state.looks = await looks_at(step)
    proposal = await in_json.first_graph(step, is_a_part=True)
    size = step.settings.max_entities
    drawn = apply_edits(Blueprint(), proposal.edits, author="blueprint", round=0, max_entities=size)
    part = Part(
        pages=list(step.pages),
        graph=with_checks(state, drawn).graph,
        rejected=proposal.malformed + drawn.rejected,
        answers=proposal.answers,
    )
    kept = {0, *pages_with_facts(part)}  # the first page is what a search finds a document by
    return part, [each for each in state.looks if each.image in kept or each.error]


async def _second(step: Step) -> tuple[Part, list[ToolCall]]:
    read = await in_json.second_reading(step, is_a_part=True)
    return Part(pages=list(step.pages), is_second=True, answers=read.answers), []
