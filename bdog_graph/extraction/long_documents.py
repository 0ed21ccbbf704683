"""Reading a question's pictures: all at once or, for a long document, in parts side by side.

Each part is checkpointed as it ends. Only the text of pages that have facts is kept, so a debate's
state does not grow with the pages.
"""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from weakref import WeakValueDictionary

from bdog_graph.base.answers import Answers, Suggestion
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.question import Question
from bdog_graph.base.result import SECOND_READING, Json
from bdog_graph.base.settings import READ, has_graph
from bdog_graph.base.tables import tables_of
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import is_a_row
from bdog_graph.debate.json_edits import JsonEdits, ReadyMade
from bdog_graph.debate.prompting import prepared
from bdog_graph.debate.replies import EDIT_LISTS, EditsReply
from bdog_graph.debate.seams import (
    AnyRuntime,
    ContextProvider,
    Prompt,
    Proposal,
    Testimony,
    Verifier,
)
from bdog_graph.debate.state import CLEAR, Update
from bdog_graph.debate.verdict import apply_checked, checked_answers, grounded, hear
from bdog_graph.documents.state import Part
from bdog_graph.errors import BdogError
from bdog_graph.extraction.joining import (
    GRAPH_IS_FULL,
    joined_answers,
    joined_graph,
    pages_with_facts,
)
from bdog_graph.extraction.state import ExtractionState, Runtime, changes
from bdog_graph.limits import MAX_PAGES_AT_ONCE, PAGES_IN_A_PART, PAGES_OF_ROWS_IN_A_PART
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.runtime.state import as_stored
from bdog_graph.verification.tools import use_tools
from bdog_graph.verification.witnessed_edits import WitnessedEdits

_AT_ONCE = 4  # parts of one debate. Each holds its pictures in memory
_semaphores: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


async def read(state: ExtractionState, runtime: Runtime) -> Update:
    """The node in which the tools look at each picture, unless the document is read in parts."""
    if state.verdict:  # its answers came ready-made, and a recheck will consult the precedents
        return changes(looks=await use_tools(runtime))
    parts = parts_of(state.question, runtime.pages) if runtime.pages else []
    if parts[1:] and has_graph(state.settings.method):
        if (await runtime.models.profile("blueprint")).reads_many_pages:
            return changes(unread_parts=parts)
        if READ not in state.settings.tools and len(runtime.pages) > MAX_PAGES_AT_ONCE:
            raise BdogError("A very small model needs the tool read for so many pages.")
    update = changes(looks=await use_tools(runtime))
    return update | changes(suggestions=await suggestions_in(state.after(update), runtime))


async def suggestions_in(state: ExtractionState, runtime: Runtime) -> dict[str, Suggestion]:
    """What the owner's precedents point to in the text that has been read."""
    return await runtime.resources.host.suggestions(state, runtime.resources.store)


def parts_of(question: Question, pages: Sequence[int]) -> list[list[int]]:
    """As even as they can be. A reply must be long enough for all of a part's rows."""
    most = PAGES_OF_ROWS_IN_A_PART if tables_of(question.fields) else PAGES_IN_A_PART
    size = math.ceil(len(pages) / math.ceil(len(pages) / most))
    return [list(pages[start : start + size]) for start in range(0, len(pages), size)]


def _parts_to_read_again(question: Question, pages: Sequence[int]) -> list[list[int]]:
    """With a table, each ends a page earlier than at first. A row that is cut between two parts in
    one reading is then whole in the other, so the two cannot agree by both missing it."""
    parts = parts_of(question, pages)
    for part, following in pairwise(parts) if tables_of(question.fields) else ():
        following.insert(0, part.pop())
    return parts


def inputs_of_parts(state: ExtractionState) -> list[Json]:
    """An input of the node `read_part` for each unread part. It has nothing of the other parts."""
    shared = changes(
        header=state.header,
        owner=state.owner,
        inline_images=state.inline_images,
        ignoring_schemas=state.ignoring_schemas,
        tokens_spent=state.all_tokens,
        pages_with_facts=None if state.pages_with_facts is None else [],
    )
    return [as_stored(shared | changes(unread_parts=[part])) for part in state.unread_parts]


async def read_part(state: ExtractionState, runtime: Runtime) -> Update:
    """The node that reads one part: for its graph at first, and later for the second reading."""
    key, pages = (asyncio.get_running_loop(), state.header.id), state.unread_parts[0]
    async with _semaphores.setdefault(key, asyncio.Semaphore(_AT_ONCE)):
        halves = await _read_in_halves(runtime, pages)
    parts, looks = [part for part, _ in halves], [look for _, some in halves for look in some]
    runtime.emit("part", pages=pages, is_second=parts[0].is_second)
    return changes(parts=parts, looks=looks)


async def _read_in_halves(runtime: Runtime, pages: list[int]) -> list[tuple[Part, list[ToolCall]]]:
    """They are halved only if they do not fit the model, or their rows do not fit its reply."""
    is_second = runtime.state.pages_with_facts is not None
    name = f"pages {pages[0] + 1} to {pages[-1] + 1}"
    try:
        if not is_second:
            calls = runtime.on_pages(pages).in_parts(f"blueprint, {name}")
            drawn = [await _draw_part(*each) for each in calls]
            found = {(e.tool, e.image): e for _, looks in drawn for e in looks}  # each only once
            return [(part, [] if n else list(found.values())) for n, (part, _) in enumerate(drawn)]
        reading = await WitnessedEdits().read_again(
            runtime.on_pages(pages), f"{SECOND_READING}, {name}", is_a_part=True
        )
        return [(Part(pages=pages, is_second=True, answers=reading.answers), [])]
    except BdogError as error:
        if error.kind not in ("context", "truncated") or len(pages) == 1:
            raise
    half = len(pages) // 2
    first = await _read_in_halves(runtime, pages[:half])
    return first + await _read_in_halves(runtime, pages[half:])


async def _draw_part(runtime: Runtime, name: str) -> tuple[Part, list[ToolCall]]:
    """A part may hold nothing. Only this call can give its rows, so with tables it answers too."""
    state = runtime.state.after(changes(looks=await use_tools(runtime)))
    runtime, question = replace(runtime, state=state), runtime.question
    strategy = WitnessedEdits() if state.has_witnesses else JsonEdits()
    must_answer = state.has_witnesses or bool(tables_of(question.fields))
    values = {"is_a_part": True, "witnessed": must_answer}
    prompt = await prepared(runtime, Prompt("blueprint", "blueprint", values))

    def read_reply(reply: Reply) -> Proposal:
        data = reply.json(*EDIT_LISTS)
        answers = strategy.read_answers(runtime, data) if must_answer else {}
        if must_answer and question.form and answers.keys() != question.fields.keys():
            raise UnreadableError("it did not answer every field")
        return replace(EditsReply.of(data).proposal(prompt.pointing), answers=answers)

    fields = EditsReply.graph_fields(prompt.pointing, least=0)
    fields |= strategy.answer_fields(runtime) if must_answer else {}
    proposal = await strategy.ask(runtime, name, prompt, fields, read_reply)
    drawn = apply_checked(runtime, Blueprint(), proposal.edits, author="blueprint", round=0)
    part = Part(
        pages=list(runtime.pages),
        graph=drawn.graph,
        rejected=proposal.rejected + drawn.rejected,
        answers=proposal.answers,
    )
    kept = {0, *pages_with_facts(part)}  # the first page is what a search finds a document by
    if tables_of(question.fields):  # a table may reach into a part that gave no rows
        kept |= {part.pages[0], part.pages[-1]}
    return part, [each for each in state.looks if each.image in kept or each.error]


class JoinedParts(ReadyMade):
    """The first graph of a long document is that of its parts, with any ready-made one."""

    async def draw(self, runtime: AnyRuntime) -> Proposal:
        state: ExtractionState = runtime.state
        parts, question = sorted(state.parts, key=lambda each: each.pages), state.question
        base = (await super().draw(runtime)).graph
        graph, rejected = joined_graph(question, base, parts, state.settings.max_entities)
        pages = [page for part in parts for page in pages_with_facts(part)]
        answers = joined_answers(question, parts)
        # The second reading takes the pages with facts, or all if it must show what is not there.
        needs_all = not pages or any(e.type == "table" or not e.text for e in answers.values())
        again = _parts_to_read_again(question, runtime.pages if needs_all else pages)
        update = changes(
            parts=CLEAR,
            pages_with_facts=pages,
            unread_parts=again if again[1:] and state.has_witnesses else [],
            suggestions=await suggestions_in(state, runtime),
        )
        return Proposal(rejected=rejected, answers=answers, graph=graph, update=update)


class FactsLeftOut(Verifier[ExtractionState]):
    def testify(
        self, state: ExtractionState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        if any(each.cause == GRAPH_IS_FULL for each in state.blueprint_rejected):
            for path in answers:
                heard[path].doubts.append(f"{GRAPH_IS_FULL.capitalize()}.")


class PagesInQuestion(ContextProvider):
    """The debate is sent only the pages that an open field's answers or facts are on.

    If what is in dispute has no known place, it could be on any. A long document then sends the
    pages with facts, as far as they fit one call.
    """

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        if prompt.name not in ("proponent", "opponent", "moderator"):
            return
        pages, with_facts = _pages_in_dispute(runtime), runtime.state.pages_with_facts
        if with_facts is not None:
            pages = (pages or with_facts or [0])[:PAGES_IN_A_PART]
        prompt.pages = pages or prompt.pages


def _pages_in_dispute(runtime: Runtime) -> list[int] | None:
    state, seams = runtime.state, runtime.seams
    question, graph = state.question, state.blueprint
    is_a_document = len(question.pages) > 1 and all(question.pages)
    if not (is_a_document and graph) or state.is_steered:
        return None
    flat, first = checked_answers(seams, state, grounded(question, state.answered_first, graph))
    heard = hear(seams.verifiers, flat, first)
    pages = {e.region.image for e in graph.entities if e.region and is_a_row(e.name)}
    for path in question.fields.keys() - state.closed_fields.keys():
        ours, theirs = first.get(path), flat.answered_second.get(path)
        if not (ours and theirs) or any(
            e.kind == "rule" and not e.agrees for e in heard[path].witnesses
        ):
            return None
        places = [region for ground in ours.grounds for region in ground.regions]
        if ours.text and not (places or ours.type == "table"):
            return None
        if theirs.text and not question.agree(path, ours, theirs):
            if ours.type == "table" or not (
                spans := state.printed.where(theirs.text, question.fields[path])
            ):
                return None
            places += [span.regions[0] for span in spans]
        pages |= {each.image for each in places}
    pages |= {edit.region.image for turn in state.turns for edit in turn.edits if edit.region}
    return sorted(pages & set(range(len(question.pages)))) or [0]
