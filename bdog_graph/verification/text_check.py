"""Checking a text against what the tools found. No model is asked, and none has a say."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bdog_graph.base.field import Field
from bdog_graph.base.settings import READ
from bdog_graph.base.values.agreement import letters_and_digits, value_within
from bdog_graph.base.values.amounts import Amount, amount_that_is
from bdog_graph.blueprint.parts import Check, Evidence
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.state import required
from bdog_graph.documents.layout import Span
from bdog_graph.limits import MAX_PLACES, MAX_TEXT_LENGTH
from bdog_graph.verification.contradiction import look_alike, may_have_missed, says_otherwise
from bdog_graph.verification.state import VerificationState

_SHORTEST_TELLING = 3  # letters and digits
_SLACK = 0.05  # of the picture: how far a model's box is often off
_NEVER_A_QUOTE = re.compile(r"(yes|no|true|false|none|\d|[a-z])\W*", re.IGNORECASE)
# Up to three capitalised words that end the line, as "Tiles Ltd" does after "Marlow".
_REST_OF_A_NAME = re.compile(r"(?: (?:&|[A-Z\u00c0-\u00de][^\W\d_]+\.?)){1,3}$")
_A_FIGURE = re.compile(r"\d[.,:/-]\d|\d{4}")  # such as a price, a date or a code


@dataclass(frozen=True)
class Checked:
    check: Check = "unchecked"
    findings: list[Evidence] = field(default_factory=list)
    is_a_part: bool = False  # it is printed, but only as the beginning of a name

    @property
    def is_printed(self) -> bool:
        return self.check == "confirmed" or self.is_a_part


def check_text(
    state: VerificationState,
    text: str,
    *,
    is_quote: bool,
    at: Region | None = None,
    as_field: Field | None = None,
) -> Checked:
    """The page text checks only a value given as a quote: "red" on a sign confirms no colour.

    What a user's own tool has found bears on any text. `at` may be a whole page.
    """
    box = at if at and not at.is_whole else None
    for tool, found in state.found.items():
        if (tool != READ or is_quote) and (spans := found.where(text, as_field)):
            if box and _is_found_by_chance(text, spans, box):
                continue
            if not box and as_field and _is_only_a_count(text, spans):
                return unsettled(state, tool, f"found only '{spans[0].text}'", raises_doubt=True)
            return found_at(state, tool, spans, at)
    if not (is_quote and was_read(state)):
        return Checked()
    printed = state.printed
    if box:
        near = [e for e in printed.lines if box.widened(_SLACK, _SLACK).touches(e.region)]
        there = [Span(e.text, (e,), 0, len(e.text)) for e in near if _is_pointed_at(e.region, box)]
        if says_otherwise(text, as_field, there, near, printed):
            return Checked("contradicted", notes_on(state, READ, there))
    return not_found(state, text)


def found_at(
    state: VerificationState, tool: str, spans: Sequence[Span], at: Region | None = None
) -> Checked:
    """For a value that is printed at those places. It is confirmed only by one at which it is
    whole, is not struck through, and is no option that was left unticked."""
    layout = state.found[tool].layout

    def fault_of(span: Span) -> tuple[str, bool] | None:
        if span.is_struck:
            return "found this only struck through", True
        if (option := layout.option_at(span)) and not option.is_ticked:
            return "found this only beside a box that is not ticked", True
        rest = _REST_OF_A_NAME.match(span.lines[-1].text, span.end) if tool == READ else None
        is_cut = rest and span.value is None and span.text[-1:].isalpha() and not option
        return (f"found this only in '{span.lines[-1].text}'", False) if is_cut else None

    if sound := [each for each in spans if not fault_of(each)]:
        return Checked("confirmed", notes_on(state, tool, places_meant(sound, at)))
    meant = places_meant(spans, at)[0]
    said, raises_doubt = required(fault_of(meant))
    checked = unsettled(state, tool, said, raises_doubt=raises_doubt, at=meant.regions[0])
    return replace(checked, is_a_part=not raises_doubt)


def not_found(state: VerificationState, text: str) -> Checked:
    """For a quote that the page text neither confirms nor contradicts."""
    alike = look_alike(text, state.printed)
    said = "did not find this" + (f", but found '{alike.text}' somewhere" if alike else "")
    if alike and "".join(alike.text.casefold().split()) == "".join(text.casefold().split()):
        is_elsewhere = bool(state.printed.where(text))
        said = f"found this only {'elsewhere' if is_elsewhere else 'where it read poorly'}"
        return unsettled(state, READ, said, raises_doubt=False)
    return unsettled(state, READ, said, raises_doubt=not may_have_missed(text, state.printed))


def unsettled(
    state: VerificationState,
    author: str,
    said: str,
    *,
    raises_doubt: bool,
    at: Region | None = None,
) -> Checked:
    note = finding(state, author, said, at).model_copy(update={"raises_doubt": raises_doubt})
    return Checked("unchecked", [note])


def was_read(state: VerificationState) -> bool:
    readings = [look for look in state.looks if look.tool == READ]
    return bool(readings) and not any(look.error for look in readings)


def finding(
    state: VerificationState, tool: str, text: str, region: Region | None = None
) -> Evidence:
    return Evidence(
        text=text[:MAX_TEXT_LENGTH],
        author=tool,
        round=len(state.rounds) + bool(state.blueprint),
        region=region,
        is_finding=True,
    )


def _is_found_by_chance(text: str, spans: Sequence[Span], at: Region) -> bool:
    """A model's box can be far off, but a letter or a small number is printed in many places."""
    return len(letters_and_digits(text)) < _SHORTEST_TELLING and not _near(spans, at)


def _is_only_a_count(text: str, spans: Sequence[Span]) -> bool:
    """A bare 2 stands on nearly every page, and is no sign that an amount of 2.00 does."""
    is_an_amount = re.search(r"\d[.,]\d", text)
    return bool(is_an_amount) and all(re.fullmatch(r"\d\d?", each.text) for each in spans)


def _near(spans: Sequence[Span], at: Region) -> list[Span]:
    return [span for span in spans if any(map(at.widened(_SLACK, _SLACK).touches, span.regions))]


def _is_pointed_at(line: Region, box: Region) -> bool:
    """A box that only grazes a line, or is far larger, does not single it out."""
    return (line.holds(box) or box.holds(line)) and box.height < 3 * line.height


def notes_on(state: VerificationState, tool: str, spans: Sequence[Span]) -> list[Evidence]:
    lines = list(dict.fromkeys(line for span in spans for line in span.lines))[:MAX_PLACES]
    return [finding(state, tool, f"found '{line.text}'", line.region) for line in lines]


def places_meant(spans: Sequence[Span], at: Region | None) -> list[Span]:
    """Those in the model's box, or else the nearest, or else those on its page, or else all."""
    if at is None:
        return list(spans)
    inside = [span for span in spans if any(map(at.holds, span.regions))]
    near = sorted(_near(spans, at), key=lambda e: math.dist(e.regions[0].centre, at.centre))
    on_the_page = [span for span in spans if span.regions[0].image == at.image]
    return inside or near or on_the_page or list(spans)


def check_answer(state: VerificationState, answer: str, as_field: Field | None = None) -> Checked:
    """An answer names no place, so the page text can confirm it but never contradict it."""
    if state.question.choices or _NEVER_A_QUOTE.fullmatch(answer):
        return Checked()
    # A photo with no text is answered from what is seen. A document or a figure must be read.
    if not (state.printed.lines or state.question.pages or _A_FIGURE.search(answer)):
        return check_text(state, answer, is_quote=False)
    is_typed = as_field and as_field.type != "text"
    text = answer if is_typed else quoted_part(state, answer)
    return check_text(state, text, is_quote=True, as_field=as_field)


def quoted_part(state: VerificationState, answer: str) -> str:
    """The value without its unit or its time. A scale word stays if it is printed too."""
    value, amount = value_within(answer), amount_that_is(answer)
    scaled = answer.strip()[: amount.end] if amount and amount.scales != (0,) else ""
    places = state.printed.where(scaled) if scaled else []
    is_printed = any(isinstance(e.value, Amount) and e.value.scales != (0,) for e in places)
    return scaled if is_printed else value
