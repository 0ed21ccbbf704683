"""The strategy of a debate with witnesses. It extends the paper's JSON edits in five ways.

The first graph comes with an answer, a second reading answers without seeing that graph, any reply
may hold remarks, the opponent names a rival answer, and a model may first ask for tools.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from langchain_core.messages import HumanMessage

from bdog_graph.base.answers import ROOT, Answers
from bdog_graph.base.field import says_not_shown
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.owners import label_of
from bdog_graph.base.result import SECOND_READING, Json, Reading
from bdog_graph.base.settings import ZOOM
from bdog_graph.debate.answer_formats import fields_in
from bdog_graph.debate.json_edits import JsonEdits, names_objects
from bdog_graph.debate.prompting import message_with, prepared, text_of
from bdog_graph.debate.replies import EDIT_LISTS, EditsReply
from bdog_graph.debate.seams import DEBATERS, Prompt, Proposal
from bdog_graph.debate.state import Update, Verdict
from bdog_graph.documents.images import size_of
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import (
    TEXT,
    WHOLE_NUMBER,
    YES_OR_NO,
    Request,
    Schema,
    list_of,
    record,
)
from bdog_graph.verification.option_orders import Shortlist, orders_of
from bdog_graph.verification.remarks import remarks_schema, with_remarks
from bdog_graph.verification.requests import REQUESTS, asked_this_turn, request_fields, requests_in
from bdog_graph.verification.state import Runtime, changes

T = TypeVar("T")
# Tokens. No provider caches a prefix of under 1,024, and the shared schema is about half of that.
_WORTH_CACHING = 600
_RIVAL = {"rival": TEXT, "ruled_out_by": TEXT}


@dataclass(frozen=True)
class SecondReading:
    answers: Answers
    readings: list[Reading] = field(default_factory=list)  # of a single question, with the first
    favoured: Answers = field(default_factory=dict)  # any that now stand for the first answers
    explanation: str = ""
    update: Update = field(default_factory=dict)  # what the strategy keeps in its own state
    is_postponed: bool = False  # it is asked again, once the tools that it wants have been used


class WitnessedEdits(JsonEdits):
    async def draw(self, runtime: Runtime) -> Proposal:
        parts = [await self._draw_part(*each) for each in runtime.in_parts("blueprint")]
        return replace(
            parts[0],
            edits=list(dict.fromkeys(edit for each in parts for edit in each.edits)),
            rejected=[item for each in parts for item in each.rejected],
            answers={path: answer for each in parts for path, answer in each.answers.items()},
        )

    async def _draw_part(self, runtime: Runtime, name: str) -> Proposal:
        prompt = await prepared(runtime, Prompt("blueprint", "blueprint"))

        def read(reply: Reply) -> Proposal:
            proposal = super(WitnessedEdits, self).read_turn(runtime, prompt, reply)
            has_objects = names_objects(proposal)
            if not (has_objects or runtime.question.form):
                raise UnreadableError("it named no objects")
            if not (proposal.answers or (runtime.settings.debate and has_objects)):
                raise UnreadableError("its answer was not given")
            return proposal

        fields = EditsReply.graph_fields(prompt.pointing) | self.answer_fields(runtime)
        return await self.ask(runtime, name, prompt, fields, read)

    async def read_again(
        self, runtime: Runtime, name: str = SECOND_READING, *, is_a_part: bool = False
    ) -> SecondReading:
        answers: Answers = {}
        for part in runtime.in_parts(name):
            reading = await self._read_part_again(*part, is_a_part=is_a_part)
            if reading.is_postponed:
                return reading
            answers |= reading.answers
        return replace(reading, answers=answers)

    async def _read_part_again(
        self, runtime: Runtime, name: str, *, is_a_part: bool
    ) -> SecondReading:
        """The options are turned, so that a liking for one letter does not pass for agreement."""
        question, orders = runtime.question, orders_of(runtime.question)
        turned = Shortlist(question, orders[min(1, len(orders) - 1)])
        asked = runtime.asking(turned.question)

        values = {"is_a_part": is_a_part}
        prompt = Prompt("second_reading", "opponent", values, show_options=True, is_blind=True)
        prompt.enlarges = ZOOM in runtime.settings.tools and not is_a_part
        prompt = await prepared(asked, prompt)

        def read(reply: Reply) -> Verdict | list[ToolCall]:
            with suppress(UnreadableError):  # it may still be an answer in prose
                data = reply.json(*REQUESTS)
                if wanted := requests_in(data, runtime.state, prompt, has_committed=True):
                    return wanted
            may_lack_it = is_a_part and question.choices
            if may_lack_it and says_not_shown(str(reply.json("answer")["answer"])):
                return Verdict()
            return turned.restored(self.read_verdict(asked, reply))

        fields = {"explanation": TEXT, **self.answer_fields(asked)}
        verdict = await self.ask(asked, name, prompt, fields, read)
        if isinstance(verdict, list):
            return SecondReading({}, update=changes(wanted_looks=verdict), is_postponed=True)
        first = runtime.state.answered_first
        readings = [
            Reading(kind="letters" if order else "phrase", order=list(order), answer=e[ROOT].said)
            for e, order in ((first, question.letters), (verdict.answers, turned.answers))
            if ROOT in e
        ]
        return SecondReading(verdict.answers, readings, explanation=verdict.reasoning)

    def answer_fields(self, runtime: Runtime, *, is_final: bool = False) -> dict[str, Schema]:
        remarks = {"remarks": remarks_schema(runtime.state.question)}
        return remarks | super().answer_fields(runtime, is_final=is_final)

    def read_answers(self, runtime: Runtime, data: Json) -> Answers:
        return with_remarks(runtime.question, super().read_answers(runtime, data), data)

    def read_verdict(self, runtime: Runtime, reply: Reply) -> Verdict:
        verdict, data = super().read_verdict(runtime, reply), fields_in(reply, runtime.question)
        return verdict.with_answers(with_remarks(runtime.question, verdict.answers, data))

    def read_turn(self, runtime: Runtime, prompt: Prompt, reply: Reply) -> Proposal:
        data = reply.json(*EDIT_LISTS, *REQUESTS)
        proposal = self.proposal_in(runtime, prompt, data)
        has_committed = bool(proposal.edits or proposal.answers)
        wanted = requests_in(data, runtime.state, prompt, has_committed=has_committed)
        return postponed_for(wanted) if wanted else proposal

    async def ask(
        self,
        runtime: Runtime,
        name: str,
        prompt: Prompt,
        fields: dict[str, Schema],
        read: Callable[[Reply], T],
        sample: int | None = None,
    ) -> T:
        """A provider's cache begins with the schema. So where the pictures are worth caching, all
        roles are given one schema, and each leaves empty what is not its own."""
        made = sum(each.is_a_call for each in asked_this_turn(runtime.state, prompt))
        name += ", after a look" if prompt.values.get("has_looked") else ""
        name += f", after call {made}" if made else ""
        is_shared = await _shares_the_schema(runtime, prompt)
        runs_here = (await runtime.models.profile(prompt.role)).runs_here
        prompt.values |= {"witnessed": True, "shared": is_shared, "runs_here": runs_here}
        requests = request_fields(prompt, of_any_role=is_shared)
        if not is_shared:
            # A user's own prompt may not explain these, and a model fills whatever it is given.
            text = await text_of(runtime, prompt, prompt.name)
            explained = [key for key in requests if f"`{key}`" in text]
            if prompt.name in DEBATERS:  # who may look, whatever their prompt says
                explained.append("look")
            extra = {key: each for key, each in requests.items() if key in explained}
            extra |= _RIVAL if prompt.name == "opponent" else {}
            last = {key: fields.pop(key) for key in ("remarks", "answer")}
            return await super().ask(runtime, name, prompt, fields | extra | last, read, sample)

        message, cache_ends = await _message_for_the_cache(runtime, prompt)
        state, spec = runtime.state, runtime.models.spec(prompt.role)
        schema = record(
            **EditsReply.turn_fields(prompt.pointing),
            **_RIVAL,
            **requests,
            rulings=list_of(YES_OR_NO),
            overruled=list_of(WHOLE_NUMBER),
            grounds=list_of(WHOLE_NUMBER),
            # With the closed fields too, so that the schema stays the same.
            **self.answer_fields(runtime.asking(state.question)),
        )
        key = label_of(f"{state.owner} {state.question.images[:1]}")
        request = Request(name, spec, [message], schema, prompt.name, sample)
        return await runtime.models.ask(
            replace(request, cache_ends=cache_ends, cache_key=key), read
        )


def postponed_for(wanted: list[ToolCall]) -> Proposal:
    """The debater is asked again once these have been seen to."""
    return Proposal(update=changes(wanted_looks=wanted), is_postponed=True)


async def _shares_the_schema(runtime: Runtime, prompt: Prompt) -> bool:
    """A model in this process reuses a prefix whatever the schema, and would fill every field. So
    would any model whose prompts, being a user's own, do not say which to leave empty."""
    profile = await runtime.models.profile(prompt.role)
    if profile.runs_here or (await runtime.models.prompts()).rewrites_the_debate:
        return False
    if runtime.answer_format.parts_of(runtime.state.question)[1:]:
        return False
    pictures = await runtime.resources.images.shown_in(runtime, replace(prompt, enlarges=False))
    tokens = sum(profile.tokens_of_a_picture(size_of(e), None) for e in pictures.values())
    return tokens + len(runtime.question.context) // 4 >= _WORTH_CACHING


async def _message_for_the_cache(
    runtime: Runtime, prompt: Prompt
) -> tuple[HumanMessage, list[int]]:
    """What the roles have in common comes first, and each one's close-ups and words after it.

    The numbers are those of the blocks at which a prefix that is worth caching ends.
    """
    common = await text_of(runtime, prompt, "question")
    opening = message_with(prompt.pictures, prompt.preface, f"{common}\n").content
    own = message_with(prompt.details, await text_of(runtime, prompt, prompt.name)).content
    pictures = [n for n, block in enumerate(prompt.pictures) if block["type"] == "image"]
    # Later calls may be sent only some pages, and most often that is the first.
    ends = {*pictures[:1], *pictures[-1:]}
    # `adaptive` seldom goes on to a debate, so only its pictures are likely to be read again.
    may_be_the_last = prompt.name == "blueprint" and runtime.settings.method == "adaptive"
    if not (prompt.is_blind or may_be_the_last):
        ends.add(len(opening) - 1)
    # Caching costs extra, and the parts of a long document are sent only once.
    return HumanMessage([*opening, *own]), [] if prompt.values.get("is_a_part") else sorted(ends)
