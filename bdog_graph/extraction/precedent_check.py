"""A precedent as a witness: what people's decisions on other files say of an answer."""

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from bdog_graph.base.answers import SURE, VERIFIED, Answers, FieldAnswer, Suggestion, Witness
from bdog_graph.base.result import Objection
from bdog_graph.base.values.agreement import MISREAD, letters_and_digits
from bdog_graph.blueprint.regions import around, place_of
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.extraction.state import ExtractionState
from bdog_graph.verification.second_reading import is_by_precedent, is_settled, quoted

PRECEDENT = "precedent"
FIRST_REVISION = "first"  # until a decision on a question is corrected or deleted
WITHDRAWN = "It rested on decisions on other files, and some of those have changed since."
# These are shares of suggestions that are right. They were chosen on the tuning files.
_WORTH_SHOWING = 0.25
_VOUCHES = 0.6
_OBJECTS = 0.7


class PrecedentCheck(Verifier[ExtractionState]):
    def testify(
        self, state: ExtractionState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        for path, answer in answers.items():
            witness, reason = _precedent_on(state, path, answer)
            if witness is None:
                continue
            own, first = heard[path], state.answered_first.get(path)
            is_the_first = first is None or state.question.agree(path, answer, first)
            own.witnesses.append(witness)
            if reason and not is_settled(state, answer):
                own.objections.append(Objection(by=PRECEDENT, reason=reason, is_witness=True))
            if first and is_by_precedent(answer) and not first.rows:
                says = f"the model's reading: {quoted(first)}"
                own.witnesses.append(Witness(kind="reading", says=says, agrees=is_the_first))
            # It is no witness to an answer that the debate took over from its own objection.
            own.is_borne_out |= witness.agrees and (is_the_first or is_by_precedent(answer))
            if witness.agrees and is_the_first and (second := state.answered_second.get(path)):
                own.is_rival_refuted |= _outvotes(state, path, second)


def revision_under(answer: FieldAnswer) -> str | None:
    """The revision of the precedent that its confidence rests on, if any. Empty in format 3."""
    for each in (answer, *(cell for row in answer.rows or [] for cell in row.values())):
        others = [witness.agrees for witness in each.witnesses if witness.kind != PRECEDENT]
        if is_by_precedent(each) or not (others and all(others)):
            for witness in each.witnesses:
                if witness.kind == PRECEDENT and witness.agrees:
                    return witness.revision
    return None


def is_sure(suggestion: Suggestion) -> bool:
    return VERIFIED * suggestion.share >= SURE


def _outvotes(state: ExtractionState, path: str, reading: FieldAnswer) -> bool:
    """Whether the field's precedent outweighs a reading that differs from it.

    A sure one does if the reading found nothing, gives a value that decisions have ruled out, or
    is a misreading of the precedent's own value.
    """
    suggestion = state.suggestions[path]
    if not is_sure(suggestion):
        return False
    if reading.text is None or is_among(suggestion.ruled_out, state, path, reading):
        return True
    texts = [letters_and_digits(each.text or "") for each in (suggestion.answer, reading)]
    is_near = Levenshtein.distance(*texts) <= 1 or fuzz.ratio(*texts) >= MISREAD
    is_printed = state.printed.where(reading.text, state.question.fields[path])
    return is_near and not (is_printed or reading.rows)


def is_among(texts: list[str], state: ExtractionState, path: str, reading: FieldAnswer) -> bool:
    field = state.question.fields[path]
    return any(reading.is_same_as(FieldAnswer.of(field, each, state.printed)) for each in texts)


def _precedent_on(
    state: ExtractionState, path: str, answer: FieldAnswer
) -> tuple[Witness | None, str | None]:
    """The witness that it is, and its objection. It is silent where it cannot tell."""
    if (suggestion := state.suggestions.get(path)) is None:
        return None, None
    theirs, source = suggestion.answer, f"decisions on {suggestion.files} files"
    is_its_own = is_by_precedent(answer) and answer.text == theirs.text
    if is_its_own or state.question.agree(path, answer, theirs):
        may_vouch = suggestion.share >= _VOUCHES and not suggestion.rivals
        if not (may_vouch or is_its_own):
            return None, None
        says, revision = f"{source} point to it", suggestion.revision
        return Witness(kind="precedent", says=says, agrees=True, revision=revision), None
    if suggestion.share < _WORTH_SHOWING or _may_be_misread(state, suggestion, answer):
        return None, None
    said = f"{source} point to '{theirs.text}'" if theirs.text else f"{source} find it not shown"
    if suggestion.regions and theirs.type != "table" and "[" not in path:
        said += f", at {place_of(around(suggestion.regions), state.question.picture_names)}"
    offers = None if theirs.type == "table" else str(theirs)
    witness = Witness(kind="precedent", says=said, agrees=False, offers=offers)
    # A value that is printed may only stand where none has stood before.
    is_objecting = suggestion.share >= _OBJECTS and (theirs.text or answer.check != "confirmed")
    is_a_rival = is_among(suggestion.rivals, state, path, answer)
    return witness, f"Your {said}." if is_objecting and not is_a_rival else None


def _may_be_misread(state: ExtractionState, suggestion: Suggestion, answer: FieldAnswer) -> bool:
    """Then both mean the same place. If the answer is printed as it stands, they do not."""
    texts = [letters_and_digits(each.text or "") for each in (suggestion.answer, answer)]
    is_read = any(
        e.clarity is not None and e.region in suggestion.regions for e in state.printed.lines
    )
    is_alike = answer.type == "text" and fuzz.ratio(texts[0], texts[1]) >= MISREAD
    return is_read and is_alike and answer.check != "confirmed"
