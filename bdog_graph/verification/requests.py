"""What a debater or the second reading may ask for before it commits: close-ups, calls of a user's
tools, and a program. The graph's nodes see to those, and the model is then asked again.
"""

import json

from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import SECOND_READING, Json, author_of
from bdog_graph.base.settings import MEASURE, ZOOM
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.seams import DEBATERS, Prompt
from bdog_graph.limits import MAX_EDITS, MAX_PROGRAM_LENGTH, MAX_TOOL_CALLS
from bdog_graph.models.pointing import Pointing
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import TEXT, Schema, enum_of, list_of, record
from bdog_graph.verification.state import VerificationState

REQUESTS = ("look", "calls", "program")  # the fields of a reply


def asker_of(state: VerificationState, prompt: Prompt) -> tuple[str, int] | None:
    """Whose turn this prompt is for, and in which round. None if it may ask for nothing."""
    if prompt.name in DEBATERS:
        return author_of(prompt.role, state.seat), state.round
    is_one_node = prompt.name == "second_reading" and not prompt.values.get("is_a_part")
    return (SECOND_READING, 0) if is_one_node else None


def asked_this_turn(state: VerificationState, prompt: Prompt) -> list[ToolCall]:
    asker = asker_of(state, prompt)
    return [each for each in state.looks if (each.asked_by, each.round) == asker]


def calls_left(state: VerificationState, prompt: Prompt) -> int:
    """Programs and calls of a user's tools count together."""
    return MAX_TOOL_CALLS - sum(each.is_a_call for each in asked_this_turn(state, prompt))


def request_fields(prompt: Prompt, *, of_any_role: bool) -> dict[str, Schema]:
    """The part of the schema for what this call may ask for, or for what any call may."""
    values, fields = prompt.values, {}
    if prompt.pointing and values.get("zooms" if of_any_role else "looks_left"):
        fields["look"] = list_of(record(**prompt.pointing.fields))
    if values.get("tool_names" if of_any_role else "calls_left"):
        # The arguments are a text, since a provider would refuse most tools' own schemas here.
        fields["calls"] = list_of(record(tool=enum_of(values["tool_names"]), arguments=TEXT))
    if values.get("measures" if of_any_role else "programs_left"):
        fields["program"] = TEXT
    return fields


def requests_in(
    data: Json, state: VerificationState, prompt: Prompt, *, has_committed: bool
) -> list[ToolCall]:
    """As much of what a reply asks for as its author has left.

    A request that cannot be met is ignored if the reply `has_committed` to edits or an answer.
    Otherwise it is unreadable, since an empty turn would count as agreement.
    """
    asker, values = asker_of(state, prompt), prompt.values
    regions, cause = _regions_in(data.get("look"), prompt.pointing)
    seen = [each.region for each in asked_this_turn(state, prompt)]
    unseen = [each for each in regions if each not in seen][: values.get("looks_left", 0)]
    looks = [ToolCall(tool=ZOOM, image=each.image, region=each) for each in unseen]

    program = str(data.get("program") or "").strip()
    # A model that has answered may have filled the field only because it is there.
    if has_committed and "print" not in program and "show" not in program:
        program = ""
    calls = _calls_in(data.get("calls"), prompt)
    if program and values.get("programs_left"):
        # One character too many is kept, so that the tool can tell the model why it did not run.
        calls.insert(0, ToolCall(tool=MEASURE, image=0, program=program[: MAX_PROGRAM_LENGTH + 1]))
    wanted = [*looks, *calls[: calls_left(state, prompt)]]

    if not (wanted or has_committed) and (regions or program or data.get("calls")):
        raise UnreadableError("it asked only for a look or a call that it cannot have")
    if not (wanted or has_committed) and cause:
        raise UnreadableError(f"it asked to look, but {cause}")
    for each in wanted:
        each.asked_by, each.round = asker or (None, 0)
    return wanted


def _calls_in(given: object, prompt: Prompt) -> list[ToolCall]:
    calls = []
    for each in given[: prompt.values.get("calls_left", 0)] if isinstance(given, list) else ():
        if not (isinstance(each, dict) and each.get("tool") in prompt.values["tool_names"]):
            raise UnreadableError("one of its calls named none of the tools")
        arguments = each.get("arguments") or "{}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(ToolCall(tool=each["tool"], image=0, arguments=text))
    return calls


def _regions_in(given: object, pointing: Pointing | None) -> tuple[list[Region], str | None]:
    """The places that a model asks to look at, and what is wrong with one that is no place."""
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
