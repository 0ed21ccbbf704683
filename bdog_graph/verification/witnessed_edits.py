"""The strategy of a debate with witnesses. It extends the paper's JSON edits in five ways.

The first graph comes with an answer, a second reading answers without seeing that graph, any reply
may hold remarks, the opponent names a rival answer, and a debater may first ask for close-ups.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from langchain_core.messages import HumanMessage

from bdog_graph.base.answers import ROOT, Answers
from bdog_graph.base.field import says_not_shown
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.owners import label_of
from bdog_graph.base.result import SECOND_READING, Json, Reading, author_of
from bdog_graph.base.settings import ZOOM
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.answer_formats import fields_in
from bdog_graph.debate.json_edits import JsonEdits, names_objects
from bdog_graph.debate.prompting import message_with, prepared, text_of
from bdog_graph.debate.replies import EDIT_LISTS, EditsReply
from bdog_graph.debate.seams import Prompt, Proposal
from bdog_graph.debate.state import Update, Verdict
from bdog_graph.limits import MAX_EDITS
from bdog_graph.models.pointing import Pointing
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
from bdog_graph.verification.context import looked_at_this_turn
from bdog_graph.verification.langchain_tools import calls_asked_for, calls_schema
from bdog_graph.verification.option_orders import Shortlist, orders_of
from bdog_graph.verification.remarks import remarks_schema, with_remarks
from bdog_graph.verification.state import Runtime, VerificationState, changes

T = TypeVar("T")
_RIVAL = {"rival": TEXT, "ruled_out_by": TEXT}


@dataclass(frozen=True)
class SecondReading:
    answers: Answers
    readings: list[Reading] = field(default_factory=list)  # of a single question, with the first
    favoured: Answers = field(default_factory=dict)  # any that now stand for the first answers
    explanation: str = ""
    update: Update = field(default_factory=dict)  # what the strategy keeps in its own state


class WitnessedEdits(JsonEdits):
    async def draw(self, runtime: Runtime) -> Proposal:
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
        return await self.ask(runtime, "blueprint", prompt, fields, read)

    async def read_again(
        self, runtime: Runtime, name: str = SECOND_READING, *, is_a_part: bool = False
    ) -> SecondReading:
        """The options are turned, so that a liking for one letter does not pass for agreement."""
        question, orders = runtime.question, orders_of(runtime.question)
        turned = Shortlist(question, orders[min(1, len(orders) - 1)])
        asked = runtime.asking(turned.question)

        def read(reply: Reply) -> Verdict:
            may_lack_it = is_a_part and question.choices
            if may_lack_it and says_not_shown(str(reply.json("answer")["answer"])):
                return Verdict()
            return turned.restored(self.read_verdict(asked, reply))

        values = {"is_a_part": is_a_part}
        prompt = Prompt("second_reading", "opponent", values, show_options=True, is_blind=True)
        fields = {"explanation": TEXT, **self.answer_fields(asked)}
        verdict = await self.ask(asked, name, await prepared(asked, prompt), fields, read)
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
        data, state = reply.json(*EDIT_LISTS, "look", "calls"), runtime.state
        proposal = self.proposal_in(runtime, prompt, data)
        # Taken as a turn with no edits, a request that cannot be met would count as agreement.
        is_only_a_request = not (proposal.edits or proposal.answers)
        asked, cause = _regions_in(data.get("look"), prompt.pointing)
        seen = looked_at_this_turn(state, prompt.role)
        wanted = [each for each in asked if each not in seen][: prompt.values["looks_left"]]
        if calls := calls_asked_for(data.get("calls"), state, prompt):
            return after_close_ups(state, prompt.role, wanted, calls)
        if not wanted and is_only_a_request and (asked or data.get("calls")):
            raise UnreadableError("it asked only for a look or a call that it cannot have")
        if not wanted and is_only_a_request and cause:
            raise UnreadableError(f"it asked to look, but {cause}")
        return after_close_ups(state, prompt.role, wanted) if wanted else proposal

    async def ask(
        self,
        runtime: Runtime,
        name: str,
        prompt: Prompt,
        fields: dict[str, Schema],
        read: Callable[[Reply], T],
        sample: int | None = None,
    ) -> T:
        """A provider's cache begins with the schema. So all roles are given one schema, each leaves
        empty what is not its own, and the pictures are paid for once."""
        name += ", after a look" if prompt.values.get("has_looked") else ""
        name += f", after call {made}" if (made := prompt.values.get("calls_made")) else ""
        tools = prompt.values.get("tool_names")
        calls = {"calls": calls_schema(tools)} if tools else {}
        # A model in this process reuses a prefix whatever the schema, and would fill every field.
        # So would any model whose prompts, being a user's own, do not say which to leave empty.
        is_local = (await runtime.models.profile(prompt.role)).runs_here
        is_shared = not (is_local or (await runtime.models.prompts()).rewrites_the_debate)
        prompt.values |= {"witnessed": True, "shared": is_shared}
        if not is_shared:
            look = _look_field(prompt.pointing) if prompt.values.get("looks_left") else {}
            extra = (
                look
                | (calls if prompt.values.get("calls_left") else {})
                | (_RIVAL if prompt.name == "opponent" else {})
            )
            last = {key: fields.pop(key) for key in ("remarks", "answer")}
            return await super().ask(runtime, name, prompt, fields | extra | last, read, sample)

        message, cache_ends = await _message_for_the_cache(runtime, prompt)
        state, spec = runtime.state, runtime.models.spec(prompt.role)
        schema = record(
            **EditsReply.turn_fields(prompt.pointing),
            **_RIVAL,
            **(_look_field(prompt.pointing) if ZOOM in runtime.settings.tools else {}),
            **calls,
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


def after_close_ups(
    state: VerificationState, role: str, wanted: list[Region], calls: Sequence[ToolCall] = ()
) -> Proposal:
    """The debater is asked again once these have been cut, and those calls have been made."""
    author = author_of(role, state.seat)
    looks = [
        ToolCall(tool=ZOOM, asked_by=author, round=state.round, image=each.image, region=each)
        for each in wanted
    ]
    return Proposal(update=changes(wanted_looks=[*looks, *calls]), is_postponed=True)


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


def _look_field(pointing: Pointing | None) -> dict[str, Schema]:
    return {"look": list_of(record(**pointing.fields))} if pointing else {}


def _regions_in(given: object, pointing: Pointing | None) -> tuple[list[Region], str | None]:
    """The places that a debater asks to look at, and what is wrong with one that is no place."""
    if not (given and pointing):
        return [], None
    if not isinstance(given, list) or len(given) > MAX_EDITS:
        raise UnreadableError(f"'look' was not a list of at most {MAX_EDITS} items")
    regions, cause = [], None
    for item in given:
        try:
            regions.append(pointing.region_in(item if isinstance(item, dict) else {}))
        except ValueError as error:
            cause = cause or str(error)
    return list(dict.fromkeys(filter(None, regions))), cause
