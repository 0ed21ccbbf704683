"""What the tools add to a prompt: the text that they found, close-ups, and how to point."""

import asyncio
import json
from collections.abc import Sequence

from bdog_graph.base.findings import Finding, failed_tools
from bdog_graph.base.settings import READ, ZOOM
from bdog_graph.base.values.agreement import gist_of
from bdog_graph.blueprint.graph import lines
from bdog_graph.debate.seams import DEBATERS, ContextProvider, Prompt
from bdog_graph.documents.images import enlarged, size_of
from bdog_graph.limits import MAX_CLOSE_UPS
from bdog_graph.models.pointing import Pointing
from bdog_graph.verification.requests import asked_this_turn, asker_of
from bdog_graph.verification.state import Runtime


class Places(ContextProvider):
    """Has the roles say where things are, which is of use only if a tool can check that."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        is_a_role = prompt.name in ("blueprint", *DEBATERS, "moderator", "second_reading")
        boxes = (await runtime.models.profile(prompt.role)).boxes
        if is_a_role and boxes and runtime.settings.tools and runtime.question.images:
            pictures = await runtime.resources.images.shown_in(runtime, prompt)
            sizes = {number: size_of(each) for number, each in pictures.items()}
            has_several = len(runtime.question.images) > 1
            prompts = await runtime.models.prompts()  # a user's own may not mention boxes
            are_ours = not (prompts.rewrites_the_debate or "pointing.txt" in prompts.theirs)
            prompt.pointing = Pointing(boxes, sizes, has_several, is_explained=are_ours)
            prompt.values["pointing"] = prompt.pointing.values


class CloseUps(ContextProvider):
    """Whoever asked is shown their latest, and the moderator those of all debaters."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        state, pointing, images = runtime.state, prompt.pointing, runtime.resources.images
        prompt.values["zooms"] = zooms = pointing and ZOOM in runtime.settings.tools
        if asker := asker_of(state, prompt):
            looks = [look for look in state.looks if look.asked_by == asker[0]]
            taken = sum(each.tool == ZOOM for each in asked_this_turn(state, prompt))
            prompt.values["looks_left"] = MAX_CLOSE_UPS - taken if zooms else 0
            prompt.values["has_looked"] = bool(taken)
        elif prompt.name == "moderator":
            looks = [look for look in state.looks if look.asked_by and look.round]
        else:
            return
        regions = dict.fromkeys(look.region for look in looks if look.region and not look.error)
        shown = [each for each in regions if not pointing or pointing.covers(each)]
        for region in shown[-MAX_CLOSE_UPS:]:
            label = f"A close-up of {json.dumps(pointing.written(region))}" if pointing else None
            close_up = await asyncio.to_thread(enlarged, await images.close_up(region))
            blocks = await images.as_detail(runtime, prompt, close_up, label)
            prompt.details = [*prompt.details, *blocks]


class FoundText(ContextProvider):
    """If the text is too long, the rows that share most words with the question are kept."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        state = runtime.state
        if prompt.is_blind or not state.looks:
            return
        # All of a form's fields are shown the same text, so that a model reads it only once.
        about = runtime.resources.whole_question.text
        if state.pages_with_facts is not None and state.blueprint:
            # In a long document, the rows that its facts quote must stay.
            about = " ".join([runtime.question.text, *lines(state.blueprint).values()])
        can_place = (await runtime.models.profile(prompt.role)).boxes is not None
        several, parts = len(state.question.images) > 1, []
        for tool, found in state.found.items():
            sent = [row for row in found.rows if row[0].region.image in prompt.pages]
            rows = _most_relevant(sent, about, prompt.longest_preface // len(state.found))
            for image in dict.fromkeys(row[0].region.image for row in rows):
                own = [row for row in rows if row[0].region.image == image]
                texts = list(map(text_of_row, own))
                has_places = found.is_a_diagram and can_place
                if has_places:  # a diagram's labels share a row only by chance
                    texts = [_with_its_place(label) for row in own for label in row]
                parts.append(
                    {
                        "is_print": tool == READ,
                        "tool": tool,
                        "image": f"<image {image + 1}>" if several else "the image",
                        "rows": texts,
                        "has_places": has_places,
                        # As JSON strings, nothing in them can pass for a line of the prompt.
                        "quoted": json.dumps(texts, ensure_ascii=False, indent=0),
                        "is_cut": len(rows) < len(sent),
                    }
                )
        failed = list(failed_tools(state.looks))
        values = prompt.values | {"findings": parts, "failed_tools": failed}
        prompt.preface = (await runtime.models.prompts()).render("findings", **values)


def _with_its_place(label: Finding) -> str:
    across, down = label.region.centre
    return f"{label.text} @{100 * across:.0f},{100 * down:.0f}"


def text_of_row(row: Sequence[Finding]) -> str:
    return " ".join(finding.text for finding in row)


def _most_relevant(
    rows: list[list[Finding]], question: str, most_characters: int
) -> list[list[Finding]]:
    """In their order. If not all fit, those that share most words with the question stay."""
    asked, kept = gist_of(question), set()
    texts = [text_of_row(row) for row in rows]
    for place in sorted(range(len(rows)), key=lambda n: -len(asked & gist_of(texts[n]))):
        if len(texts[place]) < most_characters:
            most_characters -= len(texts[place]) + 1
            kept.add(place)
    return [row for place, row in enumerate(rows) if place in kept]
