"""The text of a question's pictures: where a value is printed in it, and what it means there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import chain, zip_longest

from bdog_graph.base.field import Field, Typed, day_that_is, number_that_is, one_of
from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount, amount_that_is, amounts_in
from bdog_graph.base.values.clocks import clock_time, clocks_in
from bdog_graph.base.values.dates import PrintedDate, date_that_is, dates_in
from bdog_graph.base.values.locales import (
    UNKNOWN,
    Conventions,
    in_plain_characters,
    scales_named,
    units_named,
)
from bdog_graph.documents.infer_conventions import conventions_of
from bdog_graph.documents.layout import Layout, ScaleNote, Span
from bdog_graph.documents.phrases import Phrases

_CLEAR_TO_CONFIRM = 0.7  # a line with less clarity confirms no number or date
_CLEAR_TO_INFER = 0.8  # a line with less is no evidence of the document's conventions
_FEWEST_LABELS, _LONGEST_LABEL, _MOSTLY = 3, 3, 0.7  # of a diagram: lines, words, share of lines
_COUNT_AND_PRICE = re.compile(r"(\d\d?) (\d{3}(?:[.,]\d+)?)")
_BEFORE_AN_AMOUNT = re.compile(r"[-(] ?\W?|\W ?[-(]")  # a sign, and perhaps a currency's
_AFTER_AN_AMOUNT = re.compile(r"-|\)|CR|DR")
_WITH_A_COLON = re.compile(r"\d\d?:\d\d(?::\d\d)?")
_TIME = Field(question="?", format="time")
_SMALLER_UNIT = re.compile(
    r" ?(?:lbs?|ft|feet|st|h|hrs?|hours?|min|yd|years?|yrs?|')\.? ?\d+ ?(?:oz|in|lbs?|m|s|ft|\")"
)
Meaning = Decimal | date
Parsed = Amount | PrintedDate


class PageText:
    """The lines that one tool found on a question's pictures, in reading order."""

    def __init__(
        self,
        findings: Sequence[Finding] = (),
        locale: str | None = None,
        form: Mapping[str, Field] | None = None,
    ) -> None:
        """A `form` that has a field for the scale asks for figures as they are printed."""
        names = [name for path, e in (form or {}).items() for name in (path, *(e.columns or ()))]
        self._has_a_field_for_scale = any(map(is_about_a_scale, names))
        self.layout = Layout(findings)
        self.rows, self.lines = self.layout.rows, self.layout.lines
        self._locale = locale
        self._places: dict[tuple[object, ...], list[Span]] = {}
        self._typed: dict[tuple[str, int], tuple[Typed, Field]] = {}

    @cached_property
    def is_a_diagram(self) -> bool:
        """Whether it is mostly short labels, as on a food web or a map, and not a document."""
        labels = [
            line
            for line in self.lines
            if len(line.text.split()) <= _LONGEST_LABEL and not re.search(r"\d\d|:", line.text)
        ]
        is_mostly_labels = len(labels) >= max(_FEWEST_LABELS, _MOSTLY * len(self.lines))
        return is_mostly_labels and not self.layout.options

    @cached_property
    def conventions(self) -> Conventions:
        values = [
            span.value
            for line, spans in self._unsplit_values.items()
            for span in spans
            # A poor reading may have lost a digit, and 8,000 would then show a decimal comma.
            if _is_clear(line, _CLEAR_TO_INFER)
            or (isinstance(span.value, Amount) and span.value.unclear_mark)
        ]
        return conventions_of(
            [each for each in values if isinstance(each, Amount)],
            [each for each in values if isinstance(each, PrintedDate)],
            "\n".join(line.text for line in self.lines),
            self._locale,
        )

    @cached_property
    def values(self) -> dict[Finding, list[Span]]:
        """Each line's amounts and dates, from the left."""
        return {
            line: [each for span in spans for each in self._with_its_parts(span)]
            for line, spans in self._unsplit_values.items()
        }

    def where(self, text: str, field: Field | None = None) -> list[Span]:
        """Every place that has that whole value. An amount or a day may be written in another way.

        Without a `field`, the text is taken for whatever it looks like.
        """
        field = field and field.for_text(text)
        key = (text, field and (field.type, field.day_first, field.format))
        if key not in self._places:
            given = self.value_in(text, field)
            spans = self._spans_like(given, field) if given else self._phrases.where(text)
            if (field and field.format == "time") or _WITH_A_COLON.fullmatch(text):
                # The digits of 12:15 AM are not the time 12:15.
                spans = [each for each in spans if not self._is_another_time(each, text)]
            spans = spans or self._same_times(text, field)
            if isinstance(given, Amount):
                # "(6%)" could be minus six, but that is too unlikely to confirm an answer of -6.
                spans = [e for e in spans if not self._is_only_its_rarer_meaning(given, e, field)]
            self._places[key] = spans
        return self._places[key]

    def _is_only_its_rarer_meaning(self, given: Parsed, span: Span, field: Field | None) -> bool:
        meant, printed = self._meanings_at(given, span, field), self.meanings(span.value, field)
        return printed[0] not in meant and any(each in meant for each in printed)

    def value_in(self, text: str, field: Field | None = None) -> Parsed | None:
        """The amount or date that the text is. None if it is to be matched letter by letter."""
        field = field and field.for_text(text)
        if field and field.format:
            return None
        if field and field.type in ("number", "date"):
            return (number_that_is if field.type == "number" else day_that_is)(text, self._locale)
        text = text.strip()
        if re.fullmatch(r"\+?\d+" if field else r"0\d+", text):  # a code, as 007 is
            return None
        amount = amount_that_is(text, self._locale)
        is_bare = amount and not text[amount.end :].removesuffix(".")
        return date_that_is(text, self._locale) or (amount if is_bare else None)

    def typed(self, field: Field, text: str) -> Typed:
        """The value of an answer. If the page has that value, the page's spelling decides it."""
        key = text, id(field)  # a table asks about one value in many cells of a column
        if key not in self._typed:
            self._typed[key] = self._typed_afresh(field, text), field  # which keeps its id unique
        return self._typed[key][0]

    def _typed_afresh(self, field: Field, text: str) -> Typed:
        if field.format != "list":
            field = field.for_text(text)
        given = self.value_in(text, field) if field.type in ("number", "date") else None
        if given is None and field.type == "text" and not field.format:
            # A figure that is asked for in words has the same two meanings as any other.
            return Typed(text, self._doubt_of_a_figure(text, field))
        if given is None:
            return field.typed(text, self.conventions) if field.format else field.typed(text)
        spans = self.where(text, field) or self._spans_like(given, field)
        # An answer that copies the page is read by the page's conventions.
        copied = [each for each in spans if each.value and each.value.figure == given.figure]
        readings = [self._as_printed(given, text, each, field) for each in copied or spans]
        if readings:
            return min(readings, key=lambda each: each.doubt is not None)
        # It is not on the page, so its writer may not have followed the document's conventions.
        typed = field.typed(text, self.conventions)
        is_plain = isinstance(given, Amount) and given.sizes(self.conventions) == [given.plain_size]
        if self._locale or is_plain:
            return typed
        alone = field.typed(text)
        meanings = dict.fromkeys((*typed.meanings[:1], *alone.meanings))
        return Typed(typed.value, alone.doubt, tuple(meanings))

    def _doubt_of_a_figure(self, text: str, field: Field) -> str | None:
        given = self.value_in(text)
        if not isinstance(given, Amount) or given.scales != (0,):
            return None
        doubts = [(self._as_marked(given, e, field) or e).doubt for e in self.where(text)]
        return doubts[0] if doubts and all(doubts) else None

    def _as_printed(self, given: Parsed, text: str, span: Span, field: Field) -> Typed:
        meant, printed = self._meanings_at(given, span, field), self.meanings(span.value, field)
        theirs = next((each for each in printed if each in meant), None)
        if theirs is None or (meant[0] not in printed and self._names_a_scale(given)):
            return field.typed(text, self.conventions)  # it has applied a heading's scale, or red
        # An answer of 7 takes the decimals of a printed 7.00, and one of 7.00 keeps its own.
        value = max(theirs, meant[meant.index(theirs)], key=lambda each: len(str(each)))
        lead = "It" if span.text == text else f"It is printed as '{span.text}', so it"
        typed = one_of([value, *(each for each in printed if each != value)], lead)
        if span.doubt:  # this doubt is not about which meaning is right, so only one is kept
            return Typed(typed.value, typed.doubt or span.doubt, (value,))
        return typed if typed.doubt else self._as_marked(given, span, field) or typed

    def _as_marked(self, given: Parsed, span: Span, field: Field) -> Typed | None:
        """An answer that copies a figure may have missed its heading's scale, or its red ink."""
        printed = self.meanings(span.value, field)[0]
        if not isinstance(printed, Decimal) or printed not in self._meanings_at(given, span, field):
            return None
        if (note := self.scale_of(span)) and not self._asks_for_it_as_printed(field, note.power):
            return one_of([printed, printed.scaleb(note.power)], f"Under '{note.line.text}', it")
        return one_of([printed, -printed], "It is in red, so it") if self._is_red(span) else None

    def _asks_for_it_as_printed(self, field: Field, power: int) -> bool:
        words = re.findall(r"[^\W\d_]{4,}", field.question)
        return self._has_a_field_for_scale or any(scales_named(e) == [power] for e in words)

    def scale_of(self, span: Span) -> ScaleNote | None:
        """A note is about figures that stand by themselves, and are no years or shares."""
        amount, line = span.value, span.lines[0]
        if not isinstance(amount, Amount) or amount.scales != (0,) or amount.is_a_measure:
            return None
        is_a_year = re.fullmatch(r"(?:19|20)\d\d", span.text)
        is_alone = (
            not re.search(r"[^\W\d_]{4}", line.text[span.end :]) and len(line.text.split()) < 8
        )
        is_per_share = any("per share" in e.text.casefold() for e in self.layout.row_of(line)[:1])
        is_plain = is_alone and amount.size and not (is_a_year or is_per_share)
        return self.layout.scale_of(line) if is_plain else None

    def _is_red(self, span: Span) -> bool:
        """Red may stand for a minus, unless the document writes those or is all in red."""
        amount = span.value
        is_unsigned = isinstance(amount, Amount) and amount.signs == (1,) and amount.size
        is_a_figure = len(span.lines[0].text) - len(span.text) < 4 or not span.text.isdigit()
        return bool(span.lines[0].is_red and is_unsigned and is_a_figure and self._may_use_red)

    @cached_property
    def _may_use_red(self) -> bool:
        amounts = [(line, e.value) for line, spans in self.values.items() for e in spans]
        has_signed_red = any(
            line.is_red and isinstance(e, Amount) and e.signs[0] < 0 for line, e in amounts
        )
        return not has_signed_red and not all(line.is_red for line, _ in amounts)

    def _with_its_marks(self, span: Span, field: Field | None) -> list[Meaning]:
        """Its meanings, and those that a scale above it or red ink would give it."""
        printed, note = self.meanings(span.value, field), self.scale_of(span)
        numbers = [each for each in printed if isinstance(each, Decimal)]
        numbers += [each.scaleb(note.power) for each in numbers] if note else []
        return [*printed, *numbers, *(-each for each in numbers if self._is_red(span))]

    def _names_a_scale(self, given: Parsed) -> bool:
        return isinstance(given, Amount) and given.scales[0] in self._scales

    def _is_another_time(self, span: Span, text: str) -> bool:
        clocks = clocks_in(span.lines[0].text)
        return any(e.start == span.start and e.time != clock_time(text) for e in clocks)

    def _same_times(self, text: str, field: Field | None) -> list[Span]:
        """Where a time of day is printed by the other clock, or a date and time in another way."""
        kind = field if field and field.format == "datetime" else _TIME
        if not any(clocks_in(text)) or not (wanted := kind.typed(text, self.conventions).value):
            return []
        spans = []
        for line, clock in ((e, each) for e in self.lines for each in clocks_in(e.text)):
            days = (e.start for e in self.values.get(line, ()) if e.end <= clock.start)
            for start in [clock.start] if kind is _TIME else days:
                meant = line.text[start : clock.start] + str(clock.time)
                if kind.typed(meant, self.conventions).value == wanted:
                    spans.append(Span(line.text[start : clock.end], (line,), start, clock.end))
        return spans

    def _spans_like(self, given: Parsed, field: Field | None) -> list[Span]:
        alike = {n: e for key in _keys_of(given) for n, e in self._by_key.get(key, {}).items()}
        spans = [
            span
            for _, span in sorted(alike.items())
            if set(self._meanings_at(given, span, field)) & set(self._with_its_marks(span, field))
        ]
        if isinstance(given, Amount):
            return [span for span in spans if _have_compatible_units(given, span.value)]
        # A date field may also be printed as eight digits, such as 20180305.
        days = self.meanings(given, field)
        if spans or not field or len(days) > 1:
            return spans
        short = self._phrases.where(f"{days[0]:%Y%m%d}")
        return [replace(each, value=day) for each in short if (day := day_that_is(each.text, None))]

    @cached_property
    def _by_key(self) -> dict[object, dict[int, Span]]:
        """An index, since a long table looks up thousands of values. Spans go by reading order."""
        index: defaultdict[object, dict[int, Span]] = defaultdict(dict)
        clear = (spans for line, spans in self.values.items() if _is_clear(line, _CLEAR_TO_CONFIRM))
        for place, span in enumerate(chain.from_iterable(clear)):
            for key in _keys_of(span.value) if span.value else ():
                index[key][place] = span
        return index

    def meanings(self, value: Parsed | None, field: Field | None) -> list[Meaning]:
        if isinstance(value, PrintedDate):
            return list(value.meanings(self.conventions, field.day_first if field else None))
        return list(value.meanings(self.conventions)) if value else []

    def _meanings_at(self, given: Parsed, span: Span, field: Field | None) -> list[Meaning]:
        """What the answer may mean, if it refers to that span."""
        if not (isinstance(given, Amount) and isinstance(span.value, Amount)):
            return self.meanings(given, field)
        sizes = given.sizes(self.conventions)
        if given.unclear_mark and span.value.figure == given.figure:
            sizes = [given.size, Decimal(given.figure.replace(given.unclear_mark, ""))]
        elif given.unclear_mark:  # it was rewritten, in English notation or the document's
            own = sizes if len(sizes) == 1 else []
            # Where 2.000 means two thousand, it cannot stand for a printed 2.
            is_plausible = not own or given.unclear_mark == "," or span.value.unclear_mark
            sizes = [given.plain_size, *own] if is_plausible else own
        meant: list[Meaning] = list(given.valued(sizes, self.conventions))
        if given.scales != (0,) and span.value.scales == (0,) and given.scales[0] in self._scales:
            bare = replace(given, scales=(0,)).valued(sizes, self.conventions)
            if set(bare) & set(self.meanings(span.value, field)):
                return [*meant, *bare]
        return meant

    @cached_property
    def _scales(self) -> set[int]:
        """The powers of ten that the page names, as a table's heading does by "in millions"."""
        words = {word for line in self.lines for word in re.findall(r"[^\W\d_]{4,}", line.text)}
        return {power for word in words for power in scales_named(word, self._locale) if power > 0}

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.layout, self.values)

    @cached_property
    def _unsplit_values(self) -> dict[Finding, list[Span]]:
        found = {}
        for row in self.rows:
            for before, line, after in zip_longest([None, *row[:-1]], row, row[1:]):
                if line and any(map(str.isdecimal, line.text)):
                    found[line] = self._values_in(line, *_signs_beside(before, line, after))
        return found

    def _values_in(self, line: Finding, lead: str, trail: str) -> list[Span]:
        dates, text = dates_in(line.text, self._locale), line.text
        spans = [Span(text[e.start : e.end], (line,), e.start, e.end, e) for e in dates]
        whole = lead + text + trail
        for amount in amounts_in(whole, self._locale):
            start, end = max(amount.start - len(lead), 0), min(amount.end - len(lead), len(text))
            within = [each for each in dates if each.start < end and start < each.end]
            # The 2018 of "5 March 2018" is a number by itself, but its 5 is not.
            if not within or (len(amount.figure) == 4 and amount.figure.isdigit()):
                bound = re.search(r"(?<![-=<>])[<>≤≥]=? ?$", whole[: amount.start])
                doubt = bound and f"It is printed as a limit, after '{bound[0].strip()}'."
                if more := _SMALLER_UNIT.match(whole, amount.end):
                    doubt = f"It is only a part of '{whole[amount.start : more.end()]}'."
                own = whole[amount.start : amount.end]
                spans.append(Span(own, (line,), start, end, amount, doubt))
        return sorted(spans, key=lambda each: each.start)

    def _with_its_parts(self, span: Span) -> Iterator[Span]:
        """Unless spaces separate thousands here, `2 150.00` may also be a count and a price."""
        amount, by_space = span.value, self.conventions.groups_by_space
        parts = isinstance(amount, Amount) and _COUNT_AND_PRICE.fullmatch(amount.figure)
        is_unusual = parts and (by_space is False or re.search(r"\.|,\d{3}$", parts[2]))
        if not (parts and is_unusual) or by_space or not span.text.startswith(parts[0]):
            yield span
            return
        yield replace(span, doubt=f"It could be one number, or {parts[1]} and {parts[2]}.")
        for offset, text in ((0, parts[1]), (parts.start(2), span.text[parts.start(2) :])):
            start = span.start + offset
            yield Span(text, span.lines, start, start + len(text), amount_that_is(text))


def is_about_a_scale(name: str) -> bool:
    """Whether a field of that name holds the factor by which other figures are to be multiplied."""
    return re.search(r"(?i)(?<![a-z])(?:scale|multiplier|magnitude)(?![a-z])", name) is not None


def _keys_of(value: Parsed) -> set[object]:
    """Index keys. Values that may be equal share one, whatever their points, signs and scales."""
    if isinstance(value, PrintedDate):
        return {day for _, day in value.readings}
    return {"".join(map(str, e.as_tuple().digits)).strip("0") for e in value.sizes(UNKNOWN)}


def _is_clear(line: Finding, clarity: float) -> bool:
    return line.clarity is None or line.clarity >= clarity


def _signs_beside(before: Finding | None, line: Finding, after: Finding | None) -> tuple[str, str]:
    """The signs before and after a line's number that were found as lines of their own."""

    def text_of(other: Finding | None, pattern: re.Pattern[str]) -> str:
        text = in_plain_characters(other.text) if other else ""
        if not (other and pattern.fullmatch(text)):
            return ""
        gap = abs(other.level.centre[0] - line.level.centre[0]) - line.level.width / 2
        # A lone dash that is far away is an empty cell of the next column.
        is_near = gap < (9 if other is before else 3) * line.level.height
        return text if text != "-" or is_near else ""

    lead, trail = text_of(before, _BEFORE_AN_AMOUNT), text_of(after, _AFTER_AN_AMOUNT)
    return (": - " if lead == "-" else lead), (trail and f" {trail}")


def _have_compatible_units(given: Amount, printed: object) -> bool:
    """Either may leave out its currency or its unit, but the two may not name different ones."""
    if not isinstance(printed, Amount):
        return False
    signs = given.currency_sign, printed.currency_sign
    if all(signs):
        shares_a_sign = not signs[0][-1].isalpha() and signs[0][-1] == signs[1][-1]
        is_a_dollar = "$" in signs and any(each.endswith("D") for each in signs)
        may_be_a_tax_code = re.fullmatch("[A-Z]{2}", signs[1])
        is_shared = not given.currencies.isdisjoint(printed.currencies)
        return bool(is_shared or shares_a_sign or is_a_dollar or may_be_a_tax_code)
    ours, theirs = (each.currencies or units_named(each.unit) for each in (given, printed))
    return not (ours and theirs and ours.isdisjoint(theirs))
