"""What the terminal, the page and MCP replies all say about a Result, as plain strings."""

from collections.abc import Sequence

from bdog_graph.apps.views.text import counted
from bdog_graph.base.answers import Answers, FieldAnswer, name_of
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import FirstAnswer, Objection, Reading, Result, Round, Turn
from bdog_graph.base.settings import READ, ZOOM
from bdog_graph.base.tables import Row, rows_to_check
from bdog_graph.blueprint.parts import one_line
from bdog_graph.blueprint.regions import place_of

CHECK_SIGNS = {"confirmed": "\u2713", "contradicted": "\u2717", "unchecked": "?"}


def fields_shown(result: Result) -> Answers:
    """All fields of a finished form, or else those that wait for review, doubtful ones first."""
    fields, threshold = result.standing.fields or {}, result.settings.threshold
    if not result.review:
        return fields
    names = result.review["fields_to_review"]
    return {n: fields[n] for n in sorted(names, key=lambda n: not fields[n].is_doubtful(threshold))}


def rows_shown(table: FieldAnswer, result: Result) -> Sequence[int]:
    """The indexes of all a table's rows, or only of those to check while it waits for review."""
    if not result.review:
        return range(len(table.rows or []))
    is_by_code = result.protocol == "short_questions"
    return rows_to_check(table, result.settings.threshold, is_by_code=is_by_code)


def objection_note(objection: Objection) -> str:
    """One line, although it quotes models and documents, so that it cannot pose as other output."""
    answer = f"the answer for '{objection.path}'" if objection.path else "the answer"
    target = f"'{objection.item}'" if objection.item else answer
    why = f"{objection.reason} {objection.argument}".rstrip()
    return one_line(f"{objection.by} objects to {target}: {why} ({objection.status})")


def rival_notes(turn: Turn) -> list[str]:
    rival = turn.rival
    return [f"Its strongest rival is {rival.answer}: {rival.ruled_out_by}"] if rival else []


def tool_call_note(call: ToolCall, pictures: Sequence[str]) -> str:
    if call.is_a_call:
        gave = f"failed: {call.error}" if call.error else f"gave: {call.output or 'nothing'}"
        return one_line(
            f"{call.tool} {call.arguments or ''}".strip() + f", for {call.asked_by}, {gave}"
        )
    if call.error:
        return f"{call.tool} failed: {call.error}"
    if call.region and call.tool == ZOOM:
        # Format 2 also stored close-ups that no debater had asked for.
        why = f"for {call.asked_by}" if call.asked_by else "to check a fact"
        return f"{call.tool} {why}: {place_of(call.region, pictures)}"
    which = f" in {pictures[call.image]}" if call.image < len(pictures) else ""
    found = ("line of text", "lines of text") if call.tool == READ else ("finding",)
    return f"{call.tool}: {counted(len(call.findings), *found)}{which}"


def doubts_in(table: FieldAnswer, row: Row, threshold: float) -> list[str]:
    """Each doubt in a row, with the columns that share it. The whole table's are left out."""
    columns: dict[str, list[str]] = {}
    shared = [each.says for each in table.witnesses if not each.agrees]
    for name, cell in row.items():
        if cell.doubt and cell.is_doubtful(threshold) and not any(e in cell.doubt for e in shared):
            columns.setdefault(cell.doubt, []).append(name_of(name))
    return [f"{', '.join(names)}: {doubt}" for doubt, names in columns.items()]


def first_answer_notes(first: FirstAnswer) -> list[str]:
    named = first.answer_text
    named = named if named == first.answer else f"{first.answer}. {named}"
    if len(first.readings) == 1:
        return [f"First answer: {named} ({first.confidence:.0%})"]
    pooled = f"First answer: {named}, with confidence {first.confidence:.0%}"
    return [*map(_reading_note, first.readings), pooled]


def lead_notes(finished: Round) -> list[str]:
    """In `adaptive`, how far the first answer or its challenger is ahead after a round."""
    if finished.lead is None:
        return []
    ahead = "challenger" if finished.lead > 0 else "first answer"
    gap = f"The {ahead} leads by {abs(finished.lead):.0%}" if finished.lead else "Neither leads"
    return [f"{gap}."]


def _reading_note(reading: Reading) -> str:
    how = f"Shown the options as {', '.join(reading.order)}" if reading.order else "A reading"
    how = "Scored on each option as a reply" if reading.kind == "words" else how
    odds = f" ({reading.probabilities[reading.answer]:.0%})" if reading.probabilities else ""
    return f"{how}: {reading.answer}{odds}"


def usage_line(result: Result) -> str:
    usage, cached = result.usage, sum(call.cached for call in result.calls)
    cost = "no list price" if usage.cost is None else f"${usage.cost:.4f}"
    time = (
        f"{counted(cached, 'call')} from the cache"
        if usage.seconds is None
        else f"{usage.seconds:.1f} s"
    )
    return (
        f"Cost: {counted(usage.calls, 'call')}, {usage.input_tokens:,} tokens in, "
        f"{usage.output_tokens:,} out, {time}, {cost}."
    )
