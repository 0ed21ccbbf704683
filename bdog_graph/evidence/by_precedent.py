"""What a precedent says of an answer, and when it answers in a very small model's place."""

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from bdog_graph.base.answers import (
    SURE,
    VERIFIED,
    FieldAnswer,
    Ground,
    Suggestion,
    Support,
    Witness,
)
from bdog_graph.base.settings import has_a_function, models_named
from bdog_graph.base.values.plain import MISREAD, letters_and_digits
from bdog_graph.blueprint.parts import Evidence
from bdog_graph.blueprint.regions import around, place_of
from bdog_graph.evidence.answer_check import FORM
from bdog_graph.state import State

PRECEDENT = "precedent"
FIRST_REVISION = "first"  # until a decision on a question is corrected or deleted
WITHDRAWN = "It rested on decisions on other files, and some of those have changed since."
# These are shares of suggestions that are right. They were chosen on the tuning files.
_WORTH_SHOWING = 0.25
_VOUCHES = 0.6
_OBJECTS = 0.7
_AGREEMENT = 2  # how many times likelier it is to be right, if a very small model says the same


def is_by_precedent(answer: FieldAnswer) -> bool:
    return answer.support is not None and answer.support.source == PRECEDENT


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


def outvotes(state: State, path: str, reading: FieldAnswer) -> bool:
    """Whether the field's precedent outweighs a reading that differs from it.

    A sure one does if the reading found nothing, gives a value that decisions have ruled out, or
    is a misreading of the precedent's own value.
    """
    suggestion = state.suggestions[path]
    if not is_sure(suggestion):
        return False
    if reading.text is None or _is_among(suggestion.ruled_out, state, path, reading):
        return True
    texts = [letters_and_digits(each.text or "") for each in (suggestion.answer, reading)]
    is_near = Levenshtein.distance(*texts) <= 1 or fuzz.ratio(*texts) >= MISREAD
    is_printed = state.printed.where(reading.text, state.question.fields[path])
    return is_near and not (is_printed or reading.rows)


def _is_among(texts: list[str], state: State, path: str, reading: FieldAnswer) -> bool:
    field = state.question.fields[path]
    return any(reading.is_same_as(FieldAnswer.of(field, each, state.printed)) for each in texts)


def may_lead(state: State) -> bool:
    """Not if another model, a user's function or a reviewer is to have a say in the debate."""
    settings = state.settings
    has_others = len(models_named(settings)) > 1 or has_a_function(settings)
    return state.has_witnesses and not (has_others or {"blueprint", "round"} & {*settings.review})


def led_answer(state: State, path: str, models: FieldAnswer | None) -> FieldAnswer | None:
    """The precedent's answer, if it is likelier to be right than that of a very small model."""
    suggestion = state.suggestions.get(path)
    if suggestion is None or suggestion.is_faint or 2 * suggestion.right < suggestion.files:
        return None
    if models and _is_among(suggestion.rivals, state, path, models):
        return None
    answer, share = suggestion.answer, suggestion.share
    if models and not answer.rows and state.question.agree(path, answer, models):
        share = round(_AGREEMENT * share / (_AGREEMENT * share + 1 - share), 4)
    if path and answer.text and not answer.rows:
        place, why = around(suggestion.regions), "People's decisions on other files point here."
        note = Evidence(text=why, author=PRECEDENT, round=0, region=place)
        ground = Ground(names=[FORM, path], value=answer.text, basis="read", evidence=[note])
        answer = answer.but(grounds=[ground])
    return answer.but(support=Support(source="precedent", share=share))


def precedent_on(state: State, path: str, answer: FieldAnswer) -> tuple[Witness | None, str | None]:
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
    is_a_rival = _is_among(suggestion.rivals, state, path, answer)
    return witness, f"Your {said}." if is_objecting and not is_a_rival else None


def _may_be_misread(state: State, suggestion: Suggestion, answer: FieldAnswer) -> bool:
    """Then both mean the same place. If the answer is printed as it stands, they do not."""
    texts = [letters_and_digits(each.text or "") for each in (suggestion.answer, answer)]
    is_read = any(
        e.clarity is not None and e.region in suggestion.regions for e in state.printed.lines
    )
    is_alike = answer.type == "text" and fuzz.ratio(texts[0], texts[1]) >= MISREAD
    return is_read and is_alike and answer.check != "confirmed"
