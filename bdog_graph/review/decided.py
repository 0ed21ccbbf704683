"""Which answers a person is shown, and what their decision makes of each."""

from collections.abc import Sequence

from bdog_graph.base.answer_key import differs_from_key
from bdog_graph.base.answers import ROOT, Answers, FieldAnswer, starts_in
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json, Review, machine_answers
from bdog_graph.base.tables import address_of, field_of, spread, spread_form
from bdog_graph.base.values.reading import named_choice
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.state import Update, Verdict
from bdog_graph.errors import BdogError
from bdog_graph.extraction.rules import exact_values, rules_of
from bdog_graph.review.decision import Decision
from bdog_graph.review.standing import against_the_key, signed_by, signed_unseen, standing_answers
from bdog_graph.review.state import State, changes
from bdog_graph.review.typed_values import corrected_field


def doubtful(state: State) -> list[str]:
    threshold = state.settings.threshold
    return [
        path
        for path, each in _proposed(state).items()
        if each.is_doubtful(threshold)
        or differs_from_key(each)
        or ((path in state.disputed or starts_in(each)) and not each.reviewer)
    ]


def of_several_documents(state: State) -> bool:
    """Whether an answer that nobody has checked says that the file holds several documents."""
    is_a_document = len(state.question.pages) > 1
    return is_a_document and any(starts_in(e) and not e.reviewer for e in _proposed(state).values())


def confidence_against_key(state: State) -> float | None:
    """How sure the debate was of an answer that differs from the key. None if none does."""
    differing = [path for path, each in _proposed(state).items() if differs_from_key(each)]
    own = (state.replaced.get(path) for path in differing)
    return max(((each and each.confidence) or 0.0 for each in own), default=None)


def compared_with_key(state: State) -> Update:
    """The changes for a debate that has just reached its answers, if it has a key."""
    if not (state.expected and state.is_final):
        return changes()
    return laid_over(state, _machine(state), state.reviews, state.borrowed)


def paths_to_review(state: State, point: str) -> list[str]:
    """Only the doubtful ones where doubt is why it waits. Otherwise all that nobody has checked."""
    unchecked = [path for path, answer in _proposed(state).items() if answer.reviewer is None]
    if point not in ("unsure", "deadlock") or "verdict" in state.settings.review:
        return unchecked
    still_open = [p for p in unchecked if point == "deadlock" and p not in state.closed_fields]
    return [path for path in unchecked if path in (*doubtful(state), *still_open)]


def decided(state: State, decision: Decision, confirmed: Sequence[str], reviewer: str) -> Answers:
    """The answers that are `confirmed` as they stand, and those that the decision gives."""
    form, proposed, given = state.question.form, _proposed(state), decision.fields
    if form and decision.answer is not None:
        raise BdogError(f"A form is decided by field. Name one in fields: {', '.join(form)}.")
    if given and not (form and proposed):
        raise BdogError("No field has an answer yet." if form else "This question is not a form.")
    owners = {name: field_of(name, form or {}) for name in given}
    if unknown := [name for name, owner in owners.items() if owner not in proposed]:
        raise BdogError(f"The form has no field '{one_line(min(unknown))[:80]}'.")
    answers = {path: e for path, e in proposed.items() if path in (*confirmed, *owners.values())}
    if decision.answer is not None:
        answers[ROOT] = _set_answer(state.question, decision.answer)
    try:
        for name in dict.fromkeys(owners.values()):
            own = {each: text for each, text in given.items() if owners[each] == name}
            answers[name] = corrected_field(state, name, proposed[name], own, reviewer)
        for name, answer in spread(answers).items():
            if answer.text is not None and answer.value is None and answer.type != "table":
                raise BdogError(f"{name} is '{answer.text}'. {answer.doubt} Correct it.")
    except BdogError as error:
        if len(given) > 1 or (given and name not in (*given, *owners.values())):
            again = "No field was changed, so give the other corrections again too."
            raise BdogError(f"{error.message} {again}") from None
        raise
    machine, threshold = _machine(state), state.settings.threshold
    for path, left in answers.items():
        # A value that is not the machine's is a correction, also if it was only approved here.
        is_theirs = path in machine and left.value != machine[path].value
        answer = left.but(confidence=None) if is_theirs else left
        answers[path] = (
            signed_unseen(reviewer, answer, proposed[path], threshold)
            if answer.rows and path not in (*confirmed, *given)
            else signed_by(reviewer, answer)
        )
    return answers


def with_review(state: State, review: Review) -> Update:
    """The changes that a review makes, if it leaves the answers final."""
    borrowed = {path: e for path, e in state.borrowed.items() if path not in review.answers}
    return laid_over(state, _machine(state), [*state.reviews, review], borrowed)


def laid_over(state: State, machine: Answers, reviews: list[Review], elsewhere: Answers) -> Update:
    """The machine's answers under the debate's own reviews, and under decisions from elsewhere."""
    own, asked = {p: e for each in reviews for p, e in each.answers.items()}, state.question
    borrowed = {
        path: each.but(letter=asked.said_for(each.text or "") if asked.choices else None)
        for path, each in elsewhere.items()
        if path not in own or (own[path].value, own[path].reviewer) != (each.value, each.reviewer)
    }
    answers = standing_answers(asked.fields, machine, own | borrowed)
    answers = against_the_key(
        asked, answers, state.expected, (state.verdict or Verdict()).reasoning
    )
    return changes(
        verdict=verdict_with(state, answers).model_copy(update={"answers": answers}),
        reviews=reviews,
        borrowed=borrowed,
        disputed=[path for path, each in borrowed.items() if not each.reviewer],
        replaced={
            path: machine.get(path)
            for path, each in answers.items()
            if path not in machine or (path not in own and each != machine[path])
        },
    )


def rules_after(state: State, decision: Decision) -> list[Json]:
    """Each of the form's rules once, as it fails with those corrections or else as it holds."""
    answers = _proposed(state) | decided(state, decision, [], "reviewer")
    form = spread_form(state.question.fields, answers)
    values, said = exact_values(form, spread(answers)), dict[str, Json]()
    for rule in rules_of(form):
        is_due = values.keys() >= set(rule.paths) and said.get(rule.name, {}).get("holds", True)
        row = address_of(rule.owner or "", form)
        for failure in rule.failures(values, True)[:1] if is_due else ():
            said[rule.name] = {
                "holds": False,
                "says": f"Row {row.number}: {failure.cause}" if row else failure.cause,
            }
        if is_due and rule.owner and rule.name not in said:
            is_worked = not row and None not in (values[p] for p in rule.paths if "[" not in p)
            said[rule.name] = {
                "holds": True,
                "says": rule.worked(values) if is_worked else rule.name,
            }
    return list(said.values())


def proposals_for(state: State, answers: Answers) -> Answers:
    """The debate's own answers that these confirm or replace. The first on a field is the
    machine's, and an audit counts it."""
    own = _proposed(state) | state.replaced
    return {
        path: each.throughout(grounds=[]) for path, each in own.items() if each and path in answers
    }


def _proposed(state: State) -> Answers:
    return state.verdict.answers if state.verdict else {}


def _machine(state: State) -> Answers:
    return machine_answers(_proposed(state), state.replaced, state.reviews)


def _set_answer(question: Question, given: str) -> FieldAnswer:
    said = named_choice(given, question.choices) if question.choices else one_line(given)
    if not said:
        options = f"one of {', '.join(question.letters)}, or an option's text"
        raise BdogError(f"The answer must be {options if question.choices else 'some text'}.")
    return question.answer_of(said)


def verdict_with(state: State, answers: Answers) -> Verdict:
    """The machine's reasoning goes once none of its answers is left."""
    proposed, verdict = _proposed(state), (state.verdict or Verdict()).with_answers(answers)
    if proposed and all(p in answers and not answers[p].is_same_as(e) for p, e in proposed.items()):
        verdict.reasoning = ""
    return verdict
