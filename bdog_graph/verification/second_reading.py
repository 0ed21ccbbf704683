"""The second reading as a witness: the opponent's model has answered from the pictures alone.

A model that is shown its own graph agrees with it. This reading saw no graph, so it bears an answer
out where it agrees, and objects where it differs.
"""

from bdog_graph.base.answers import Answers, FieldAnswer, Witness, states
from bdog_graph.base.result import SECOND_READING, Objection
from bdog_graph.blueprint.parts import Draft, key_of
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.debate.verdict import stating_facts
from bdog_graph.verification.state import VerificationState


class SecondReadingWitness(Verifier[VerificationState]):
    def testify(
        self, state: VerificationState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        for path, answer in answers.items():
            if is_by_precedent(answer):  # whose support has counted the model's reading already
                continue
            if is_settled(state, answer):
                heard[path].is_borne_out = True
            elif second := state.answered_second.get(path):
                _compare(state, path, answer, second, heard[path])


def _compare(
    state: VerificationState, path: str, answer: FieldAnswer, second: FieldAnswer, heard: Testimony
) -> None:
    first, agrees = state.answered_first.get(path), state.question.agree(path, answer, second)
    if first and not state.question.agree(path, answer, first):
        says = f"first reading: {quoted(first)}"
        heard.witnesses.append(Witness(kind="reading", says=says, agrees=False))
    has_measured = any(
        e.asked_by == SECOND_READING and e.program and not e.error for e in state.looks
    )
    says = f"second reading{', after measuring' * has_measured}: {quoted(second)}"
    heard.witnesses.append(Witness(kind="reading", says=says, agrees=agrees))

    if agrees and _is_not_from_the_second(state, path, answer, first):
        heard.is_borne_out = True
    elif agrees and not heard.is_borne_out:
        heard.doubts.append(
            f"The first reading gave {quoted(first)}, and the second {quoted(second)}."
            if first
            else "A proponent gave another answer before it heard the second reading."
        )
    elif not agrees and not heard.is_rival_refuted:
        objection = Objection(
            by=SECOND_READING,
            reason=f"A second reading gave {quoted(second)}.",
            argument=state.explained_second,
            instead=second,
            is_witness=True,
        )
        heard.objections.append(objection)


def _is_not_from_the_second(
    state: VerificationState, path: str, answer: FieldAnswer, first: FieldAnswer | None
) -> bool:
    """The second reading is no witness to an answer that the debate merely took over from it.

    It is, if somebody gave that answer before it was heard, or if code has refuted the other.
    """
    opening = state.rounds[0] if state.rounds else None
    turns = opening.turns if opening else state.turns
    before = [
        *filter(None, [first]),
        *(e.answers[path] for e in turns if e.role == "proponent" and path in e.answers),
    ]
    if not before or any(state.question.agree(path, answer, each) for each in before):
        return True
    draft = Draft(opening.blueprint if opening else state.blueprint)
    keys = stating_facts(state.question, path, before[0].text, draft)[:1]
    return any(draft[key].check == "contradicted" for key in keys)


def is_settled(state: VerificationState, answer: FieldAnswer) -> bool:
    """Whether a reviewer has edited the very fact."""
    stating = (each for each in answer.grounds if states(each, answer.text or ""))
    return any(key_of(*each.names) in state.locked for each in stating)


def quoted(answer: FieldAnswer) -> str:
    return f"'{answer.text}'" if answer.text else "not shown"


def is_by_precedent(answer: FieldAnswer) -> bool:
    return answer.support is not None and answer.support.source == "precedent"
