"""Telling that a file holds more than one document: from a model's word, or from the page text."""

import re
from collections import Counter
from itertools import groupby

from bdog_graph.base.answers import (
    Answers,
    FieldAnswer,
    Remarks,
    documents_in,
    pages_text,
    starts_in,
)
from bdog_graph.base.tables import address_of
from bdog_graph.base.values.amounts import Amount
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.documents.labelled import beside, in_the_column, places_of_label, words_before
from bdog_graph.documents.layout import Span, is_close_under
from bdog_graph.documents.page_text import PageText
from bdog_graph.extraction.state import ExtractionState

_ALIKE = 0.5  # the share of their words that two pages of one layout have in common
_SAME_PLACE = 0.03  # of a page
_MOST_NAMED = 8


class OtherDocuments(Verifier[ExtractionState]):
    """If there are several, each field remarks where they begin, and all have that one doubt."""

    def check_answers(self, state: ExtractionState, answers: Answers) -> Answers:
        fields = {p: e for p, e in answers.items() if not address_of(p, state.question.fields)}
        remarked, doubt = _with_other_documents(state, fields)
        return {p: e.but(doubt=doubt or e.doubt) for p, e in (answers | remarked).items()}

    def testify(
        self, state: ExtractionState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        """The doubt also undoes the answers that were closed before the others were found."""
        still_open = (each for path, each in answers.items() if path not in state.closed_fields)
        if doubt := next((each.doubt for each in still_open if starts_in(each)), None):
            for path in state.closed_fields:
                heard[path].doubts.insert(0, doubt)


def _with_other_documents(state: ExtractionState, answers: Answers) -> tuple[Answers, str | None]:
    pages = state.question.pages
    if len(pages) < 2 or not all(pages) or 1 in pages[1:]:  # several files were given on purpose
        return {path: _remarking(each, None) for path, each in answers.items()}, None
    turns = state.turns or state.last_round.turns
    readings = (answers, state.answered_first, state.answered_second, *(e.answers for e in turns))
    remarked = [each for reading in readings for each in reading.values() if starts_in(each)]
    by_the_text = FieldAnswer(
        status="not_shown", remarks=Remarks(several=_starts_in_the_text(state, answers))
    )
    by_a_model = documents_in(remarked, len(pages))
    documents = by_a_model if by_a_model[1:] else documents_in([by_the_text], len(pages))
    if len(documents) == 1:
        return {path: _remarking(each, None) for path, each in answers.items()}, None
    several = ", ".join(str(each[0]) for each in documents[1:])
    own = [pages_text(range(pages[e[0] - 1] or 0, (pages[e[-1] - 1] or 0) + 1)) for e in documents]
    named = ", ".join(own[:_MOST_NAMED]) + " and so on" * (len(own) > _MOST_NAMED)
    return {path: _remarking(each, several) for path, each in answers.items()}, (
        f"The file seems to hold {len(documents)} documents, on the pages {named}. "
        "A batch with --split answers each by itself."
    )


def _remarking(answer: FieldAnswer, several: str | None) -> FieldAnswer:
    if starts_in(answer) == several:
        return answer
    return answer.but(remarks=(answer.remarks or Remarks()).model_copy(update={"several": several}))


def _starts_in_the_text(state: ExtractionState, answers: Answers) -> str:
    """Another document has a page like an answer's own, with another value at that answer's label.

    One amount is too little to go by, since each page may have a sum.
    """
    by_page = groupby(state.printed.lines, lambda each: each.region.image)
    page_texts = {page: PageText(list(lines), state.settings.locale) for page, lines in by_page}
    words = {
        page: set(re.findall(r"[^\W\d_]{3,}", " ".join(each.text for each in printed.lines)))
        for page, printed in page_texts.items()
    }
    signs: Counter[tuple[int, int]] = Counter()  # by the answer's page and the other
    for path, answer in answers.items():
        field = state.question.fields[path]
        if answer.check != "confirmed" or field.options or field.columns or "[" in path:
            continue
        for span in state.printed.where(answer.text or "", field)[:1]:
            own = span.regions[0].image
            if not (label := _label_of(span, page_texts[own])):
                continue
            for page, printed in page_texts.items():
                is_alike = len(words[own] & words[page]) >= _ALIKE * len(words[own] | words[page])
                if is_alike and not printed.where(answer.text or "", field):
                    is_an_amount = isinstance(span.value, Amount) and not span.text.isdigit()
                    weight = 1 if is_an_amount and len(answers) > 1 else 2
                    signs[own, page] += weight * _has_another(printed, label, span, is_an_amount)
    pairs = [pair for pair, weight in signs.items() if weight > 1]
    # A document's answer may stand on a later page than its first, and the others' then do too.
    lead = min((page for pair in pairs for page in pair), default=0)
    return ", ".join(str(page - lead + 1) for pair in pairs for page in pair)


def _label_of(span: Span, printed: PageText) -> str:
    above = (
        e.text for e in printed.layout.over(span.lines[0])[:1] if is_close_under(e, span.lines[0])
    )
    label = words_before(span, printed) or next(above, "")
    return label if len(places_of_label(label, printed)) == 1 else ""


def _has_another(printed: PageText, label: str, own: Span, may_move: bool) -> bool:
    """A total stands lower on a page with more rows. A number or a date keeps its place."""
    places = places_of_label(label, printed)
    if len(places) != 1:
        return False
    is_a_value = own.value is not None
    there = beside(places[0], printed, is_a_value=is_a_value) or in_the_column(
        places[0], printed, is_a_value=is_a_value
    )
    return any(
        (may_move or abs(each.regions[0].centre[1] - own.regions[0].centre[1]) < _SAME_PLACE)
        and any(map(str.isdigit, each.text)) == any(map(str.isdigit, own.text))
        for each in there[:1]
    )
