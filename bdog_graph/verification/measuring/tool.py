"""Where `measure` joins the debate: running a program, showing its result, checking its facts.

A model wrote the program, so its output confirms nothing. But a fact that claims to be measured is
contradicted if no program printed it.
"""

import asyncio
import base64
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from functools import cache
from io import BytesIO

from PIL import Image

from bdog_graph.base.answers import CUT_SHORT
from bdog_graph.base.field import number_that_is
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import SECOND_READING
from bdog_graph.base.settings import MEASURE
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.parts import Draft, one_line
from bdog_graph.blueprint.quantities import Quantity
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.seams import ContextProvider, Prompt, Verifier
from bdog_graph.documents.images import Picture, shrunk, size_of
from bdog_graph.errors import missing_extra
from bdog_graph.limits import MAX_CLOSE_UPS, MAX_IMAGE_EDGE, MAX_NAME_LENGTH, MAX_PROGRAM_LENGTH
from bdog_graph.verification.requests import asker_of, calls_left
from bdog_graph.verification.state import Runtime, VerificationState
from bdog_graph.verification.text_check import finding

# However many debates measure at once, only this many programs hold memory and a core.
_RUNNERS = ThreadPoolExecutor(2, "bdog-measure")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[+-]\d{1,3})?")


async def measure(runtime: Runtime, call: ToolCall) -> None:
    """Runs the call's program, and records what came of it."""
    if not runtime.resources.host.may_measure:
        call.error = "programs are not run here"
    elif len(call.program or "") > MAX_PROGRAM_LENGTH:
        call.error = f"a program may have {MAX_PROGRAM_LENGTH:,} characters"
    elif marked := await _run(runtime, call):
        await runtime.resources.images.keep_marked(call, marked)


async def _run(runtime: Runtime, call: ToolCall) -> Picture | None:
    loop = asyncio.get_running_loop()

    @cache
    def open_picture(number: int) -> Image.Image:
        """Only those that the program asks for are loaded, since a document may have hundreds."""
        if number not in range(count := len(runtime.question.images)):
            raise ValueError(f"the pictures are numbered from 1 to {count}")
        loading = runtime.resources.images.one(number)
        picture = asyncio.run_coroutine_threadsafe(loading, loop).result()
        return Image.open(BytesIO(base64.b64decode(picture.base64))).convert("RGB")

    def run() -> Picture | None:
        try:  # OpenCV is slow to load, and most debates never measure
            from bdog_graph.verification.measuring.marks import drawn_on
            from bdog_graph.verification.measuring.sandbox import run_program
        except ImportError:
            raise missing_extra("measure", "The tool measure") from None

        outcome = run_program(call.program or "", open_picture)
        call.output, call.error = outcome.output, outcome.error
        if (marks := outcome.marks) is None:
            return None
        whole = open_picture(marks.picture)
        # Drawn first, since a call that is recorded as marked must have a picture to show.
        marked = shrunk(drawn_on(whole, marks), MAX_IMAGE_EDGE, is_photo=True)
        sides = zip(marks.view, whole.size * 2, strict=True)
        call.image = marks.picture
        call.marked = Region.clipped(marks.picture, [side / extent for side, extent in sides])
        return marked

    return await loop.run_in_executor(_RUNNERS, run)


class Measurements(ContextProvider):
    """Offers the tool, and shows a role its own programs and the last one of each other role."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        state, images = runtime.state, runtime.resources.images
        asker = asker_of(state, prompt)
        if prompt.pointing and await _is_offered(runtime, prompt):
            prompt.pointing = replace(prompt.pointing, measures=True)
            prompt.values["measures"] = True
            if asker and (left := calls_left(state, prompt)):
                sizes = [size_of(await images.one(number)) for number in prompt.pages]
                prompt.values |= {"programs_left": left, "own_sizes": sizes}
        if not (asker or prompt.name == "moderator"):
            return
        runs = [each for each in state.looks if each.program is not None]
        own = [each for each in runs if (each.asked_by, each.round) == asker]
        last = {each.asked_by: each for each in runs if not each.error and each not in own}
        # The proponents' first answer must be their own, if the second reading is to bear it out.
        if prompt.name == "proponent" and not state.rounds:
            last.pop(SECOND_READING, None)
        shown = {"asked_by", "program", "output", "error"}
        others = {each.program: each for each in last.values()}.values()  # each is shown once
        # As JSON, nothing that a program prints can pass for a line of the prompt.
        prompt.values["measurements"] = [
            each.model_dump_json(include=shown, exclude_none=True) for each in (*others, *own)
        ]
        marked = [each for each in (*others, *own[-1:]) if each.marked]
        for call in marked[-MAX_CLOSE_UPS:]:
            label = f"Marked by the last program of {call.asked_by}"
            if picture := await _marked_picture(runtime, call):
                prompt.details += await images.as_detail(runtime, prompt, picture, label)


async def _is_offered(runtime: Runtime, prompt: Prompt) -> bool:
    """A form about a printed document asks for copies, so the tool would only cost tokens."""
    printed, profile = runtime.state.printed, await runtime.models.profile(prompt.role)
    is_copying = runtime.question.form and printed.lines and not printed.is_a_diagram
    is_weak = profile.runs_here or profile.is_very_small
    return runtime.resources.host.may_measure and not (is_weak or is_copying)


async def _marked_picture(runtime: Runtime, call: ToolCall) -> Picture | None:
    """A graph with no store cannot keep it, so there the program is run again."""
    if kept := await runtime.resources.images.marked_by(call):
        return kept
    return await _run(runtime, call.model_copy()) if runtime.resources.host.may_measure else None


class MeasuredFacts(Verifier[VerificationState]):
    def check_facts(self, state: VerificationState, graph: Draft, stated: Sequence[Edit]) -> None:
        runs = [each for each in state.looks if each.program is not None and each.output]
        for item in (graph[edit.key] for edit in stated):
            amount = number_that_is(item.value, None)
            if item.basis != "measured" or item.formula or amount is None:
                continue
            printing = [each for each in runs if _has(each.output or "", amount.size)]
            if printing:
                said = f"The program of {printing[-1].asked_by} printed it."
                graph.mark(item.key, "unchecked", [finding(state, MEASURE, said)])
            elif runs and not (runs[-1].output or "").endswith(CUT_SHORT):
                output = one_line(runs[-1].output or "")[:MAX_NAME_LENGTH]
                reason = f"did not give this: the last program printed '{output}'"
                graph.contradict(item.key, MEASURE, reason, state.round)
            else:
                graph.mark(item.key, "unchecked", [finding(state, MEASURE, "did not give this")])


def _has(output: str, claimed: Decimal) -> bool:
    """Whether it has that number, which may have been rounded or turned into per cent."""
    printed = [Decimal(each) for each in _NUMBER.findall(output)]
    slack = Quantity.printed(claimed).half_step
    return any(abs(each * scale - claimed) <= slack for each in printed for scale in (1, 100))
