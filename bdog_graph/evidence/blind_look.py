"""Checking what a debater says that it saw, by a look at the close-up that is not told the fact."""

from __future__ import annotations

import re

from rapidfuzz import fuzz

from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.graph import Blueprint, graph_of
from bdog_graph.blueprint.grounds import ground_of
from bdog_graph.blueprint.keys import one_line
from bdog_graph.blueprint.parts import Check
from bdog_graph.blueprint.regions import WHOLE, Region
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.evidence.checks import finding
from bdog_graph.evidence.looking import cut_close_ups, cut_wanted_close_ups
from bdog_graph.limits import MAX_CLOSE_UPS, MAX_TEXT_LENGTH
from bdog_graph.models.replies import Reply
from bdog_graph.models.schema import TEXT, record
from bdog_graph.question.conventions import Conventions
from bdog_graph.question.values import amount_that_is, days_in, gist_of, meaning_of
from bdog_graph.state import State, Update, changes, required
from bdog_graph.tools.findings import Finding, Look
from bdog_graph.tools.printed import Print
from bdog_graph.tools.registry import ZOOM

_LONGEST = 3  # words. Longer values can differ in every word and still mean the same
_SPELT_ALIKE = 75  # of 100, as "grey" and "gray" are


def facts_due(state: State) -> list[tuple[Item, Region]]:
    """Short attributes that a debater has pointed at, and that nothing has checked yet."""
    if ZOOM not in state.settings.tools:
        return []
    failed, due = {look.region for look in state.looks if look.tool == ZOOM and look.error}, []
    for item in Draft(_latest_graph(state)).items():
        places = [n.region for n in item.evidence if n.region and not n.region.is_whole]
        words = gist_of(item.value)
        if (
            places
            and places[-1] not in failed
            and words
            and len(item.value.split()) <= _LONGEST
            and not words & gist_of(" ".join(item.parts))  # or the question would tell the fact
            and not any(note.is_finding for note in item.evidence)
            and item.key not in state.locked
        ):
            due.append((item, places[-1]))
    return due[:MAX_CLOSE_UPS]


async def zoom(step: Step) -> Update:
    """Cut the close-ups that debaters have asked for, or else check the side's facts by theirs."""
    state = step.state
    if state.wanted_looks:
        return await cut_wanted_close_ups(step)
    due = facts_due(state)
    cut = {
        e.region for e in state.looks if (e.tool, e.asked_by, e.round) == (ZOOM, None, step.round)
    }
    regions = dict.fromkeys(region for _, region in due if region not in cut)
    wanted = [Look(tool=ZOOM, image=r.image, region=r, round=step.round) for r in regions]
    looks = await cut_close_ups(step, wanted)
    failed = {look.region for look in looks if look.error}
    if not (due := [(item, region) for item, region in due if region not in failed]):
        return changes(looks=looks)
    draft = Draft(_latest_graph(state))
    for (item, region), seen in zip(due, await _ask(step, due), strict=True):
        said = (
            f"a close-up, not told this fact, gave '{seen}'" if seen else "a close-up did not tell"
        )
        draft.mark(
            item.key,
            _compared(item.value, seen, state.printed.conventions),
            [finding(state, ZOOM, said, region)],
        )
        step.emit("check", round=step.round, ground=ground_of(draft, item.key))
    graph = graph_of(draft)
    return changes(looks=looks) | (
        changes(negative=graph) if state.negative else changes(affirmative=graph)
    )


async def _ask(step: Step, due: list[tuple[Item, Region]]) -> list[str]:
    numbers = {r: n for n, r in enumerate(dict.fromkeys(region for _, region in due), 1)}
    asked = [
        {"close_up": numbers[r], "of": item.parts[0], "what": item.parts[1]} for item, r in due
    ]
    fields = [f"answer_{number}" for number in range(1, len(due) + 1)]
    prompt = Prompt(
        "blind_look",
        {"asked": asked},
        close_ups={region: f"Close-up {number}" for region, number in numbers.items()},
        show_pictures=False,
        show_findings=False,
        show_question=False,
    )

    def read(reply: Reply) -> list[str]:
        data = reply.json(*fields)
        said = [data.get(field) for field in fields]
        return [one_line(str(each)) if isinstance(each, str | int | float) else "" for each in said]

    side = "negative" if step.state.negative else "affirmative"
    name = f"check of the {side} graph, round {step.round}"
    return await step.ask(name, "moderator", prompt, record(**dict.fromkeys(fields, TEXT)), read)


def _compared(value: str, seen: str, conventions: Conventions) -> Check:
    claimed, found = gist_of(value), gist_of(seen)
    if not found or found == {"unclear"}:
        return "unchecked"
    if (said := amount_that_is(value)) and (read := amount_that_is(seen)):
        ours, theirs = set(said.meanings(conventions)), set(read.meanings(conventions))
        if ours == theirs:
            return "confirmed"
        # The look is not told how the value was written, so the same digits may be the same value.
        is_alike = re.sub(r"\D", "", value).strip("0") == re.sub(r"\D", "", seen).strip("0")
        return "unchecked" if is_alike or ours & theirs else "contradicted"
    if re.search(r"\d", value):
        line = Finding(text=seen[:MAX_TEXT_LENGTH], region=Region(box=list(WHOLE)))
        if Print([line], conventions.locale).where(value):
            return "confirmed"
        if claimed <= found or set(days_in(value)) & set(days_in(seen)):
            return "unchecked"  # it is only a part of a number or a code
    denies = (claimed ^ found) & {"no", "not", "without"}
    if meaning_of(value) == meaning_of(seen) or (claimed <= found and not denies):
        return "confirmed"
    overlaps = any(fuzz.ratio(one, other) >= _SPELT_ALIKE for one in claimed for other in found)
    is_a_word = all(word.isalpha() for word in claimed)
    differs = not (claimed & found or (overlaps and is_a_word))
    return "contradicted" if len(found) <= _LONGEST and differs else "unchecked"


def _latest_graph(state: State) -> Blueprint:
    return required(state.negative or state.affirmative)
