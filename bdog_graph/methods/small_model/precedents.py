"""The fields that a precedent answers in a very small model's place. They are not debated."""

from bdog_graph.base.answers import Answers, FieldAnswer, Ground, Support
from bdog_graph.base.settings import has_a_function, models_named
from bdog_graph.blueprint.parts import Evidence
from bdog_graph.blueprint.regions import around
from bdog_graph.debate.seams import Seams
from bdog_graph.debate.verdict import assess
from bdog_graph.extraction.precedent_check import PRECEDENT, is_among, is_sure
from bdog_graph.methods.state import MethodState
from bdog_graph.verification.checks import FORM

_AGREEMENT = 2  # how many times likelier it is to be right, if a very small model says the same


def sure_by_precedent(seams: Seams, state: MethodState) -> Answers:
    """Those that no check doubts either."""
    paths = [path for path, each in state.suggestions.items() if is_sure(each) and _may_lead(state)]
    led = {path: answer for path in paths if (answer := _led_answer(state, path, None))}
    closed = closed_by_precedent(seams, state, led, {})
    return {path: led[path] for path, each in closed.items() if not each.doubt}


def likely_by_precedent(state: MethodState, first_answers: Answers) -> Answers:
    """Of those that the model has answered once."""
    found = {path: _led_answer(state, path, each) for path, each in first_answers.items()}
    return {path: each for path, each in found.items() if each and _may_lead(state)}


def closed_by_precedent(
    seams: Seams, state: MethodState, led: Answers, first_answers: Answers
) -> Answers:
    if not led:
        return {}
    return assess(seams, state.model_copy(update={"answered_first": first_answers}), led).answers


def led_on_a_recheck(
    state: MethodState, path: str, own: FieldAnswer | None, *, has_led: bool
) -> FieldAnswer | None:
    """The answer that today's precedent gives in the model's place, in a debate that has ended."""
    is_very_small = has_led or "short_questions" in state.protocols
    led = _led_answer(state, path, own) if is_very_small and _may_lead(state) else None
    return led if led and (not led.rows or is_sure(state.suggestions[path])) else None


def _may_lead(state: MethodState) -> bool:
    """Not if another model, a user's function or a reviewer is to have a say in the debate."""
    settings = state.settings
    has_others = len(models_named(settings)) > 1 or has_a_function(settings)
    return state.has_witnesses and not (has_others or {"blueprint", "round"} & {*settings.review})


def _led_answer(state: MethodState, path: str, models: FieldAnswer | None) -> FieldAnswer | None:
    """The precedent's answer, if it is likelier to be right than that of a very small model."""
    suggestion = state.suggestions.get(path)
    if suggestion is None or suggestion.is_faint or 2 * suggestion.right < suggestion.files:
        return None
    if models and is_among(suggestion.rivals, state, path, models):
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
