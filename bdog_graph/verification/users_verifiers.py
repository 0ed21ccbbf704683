"""A user's own function on the verifier seam. docs/tools.md describes it for users."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from bdog_graph.base.answers import Answers, FieldAnswer
from bdog_graph.base.findings import Finding, failed_tools, findings_of
from bdog_graph.base.result import Objection
from bdog_graph.base.settings import file_and_function
from bdog_graph.base.user_code import load_function
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.parts import Draft, one_line
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.documents.tools import short_name
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from bdog_graph.verification.state import VerificationState
from bdog_graph.verification.text_check import finding, unsettled


@dataclass(frozen=True)
class Statement:
    """One thing for a verifier to judge: an item of the graph, or an answer."""

    question: str  # of an answer's own field, if there is a form
    value: str | None  # the answer's text, or an attribute's value. None if it is not shown
    names: tuple[str, ...]  # of an item: its entity and any attribute, or a relation's parts
    findings: dict[str, list[Finding]]  # by tool. One that failed is left out

    @property
    def is_an_answer(self) -> bool:
        return not self.names


class UsersVerifier(Verifier[VerificationState]):
    """The function returns True to confirm, a text to object with that reason, and otherwise None.

    If it fails, every answer is in doubt, since the check that its owner relies on was not made.
    The same holds if a tool has failed, since the function may depend on what that finds.
    """

    def __init__(self, given: str | Callable[..., Any]) -> None:
        self._given = given
        self._name = (
            short_name(given) if isinstance(given, str) else getattr(given, "__name__", "verifier")
        )

    def check_facts(self, state: VerificationState, graph: Draft, stated: Sequence[Edit]) -> None:
        for item in (graph[key] for key in dict.fromkeys(edit.key for edit in stated)):
            try:
                said = self._judged(state, state.question.text, item.value or None, item.parts)
            except BdogError as error:
                failure = unsettled(state, self._name, error.message, raises_doubt=True)
                graph.mark(item.key, failure.check, failure.findings)
                continue
            if said is True:
                graph.mark(item.key, "confirmed", [finding(state, self._name, "confirms it")])
            elif said:
                graph.contradict(item.key, self._name, said, state.round)

    def check_answers(self, state: VerificationState, answers: Answers) -> Answers:
        checked = dict(answers)
        for path, answer in answers.items():
            with suppress(BdogError):  # which `testify` reports
                is_confirmed = self._of_an_answer(state, path, answer) is True
                if is_confirmed and answer.check != "contradicted":
                    checked[path] = answer.but(check="confirmed")
        return checked

    def testify(
        self, state: VerificationState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        failed = ", ".join(failed_tools(state.looks))
        for path, answer in answers.items():
            if failed:
                lack = f"The verifier {self._name} lacked the findings of {failed}, which failed."
                heard[path].doubts.append(lack)
            try:
                said = self._of_an_answer(state, path, answer)
            except BdogError as error:
                heard[path].doubts.append(f"The verifier {self._name} {error.message}.")
                continue
            if isinstance(said, str):
                heard[path].objections.append(Objection(by=self._name, reason=said))

    def _of_an_answer(
        self, state: VerificationState, path: str, answer: FieldAnswer
    ) -> Literal[True] | str | None:
        field = state.question.fields[path]
        return None if field.columns else self._judged(state, field.question, answer.text, ())

    def _judged(
        self, state: VerificationState, question: str, value: str | None, names: tuple[str, ...]
    ) -> Literal[True] | str | None:
        tools = {e.tool for e in state.looks} - {e.tool for e in state.looks if e.error}
        findings = {tool: findings_of(state.looks, tool) for tool in tools}
        try:
            said = self._function()(Statement(question, value, names, findings))
        except (Exception, SystemExit) as error:
            raise BdogError(one_line(f"failed: {error!r}")[:MAX_NAME_LENGTH]) from None
        if said is False or isinstance(said, str):
            return one_line(said or "It does not hold.")[:MAX_TEXT_LENGTH]
        if said is not True and said is not None:
            raise BdogError(f"returned a {type(said).__name__}, and not True, a text or None")
        return said

    def _function(self) -> Callable[..., Any]:
        if not isinstance(self._given, str):
            return self._given
        if own := file_and_function(self._given):
            return load_function(*own)
        raise LookupError("it was passed in from Python, and has not been passed again")
