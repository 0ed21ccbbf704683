"""Which features a debate has. This is the place to add a strategy, an answer format, a verifier
or a context provider. `debate/seams.py` describes each of them.

The graph that `build_graph` makes for the paper's debate alone does not load this module.
"""

from typing import Any

from bdog_graph.base.question import Question
from bdog_graph.base.settings import has_a_function
from bdog_graph.debate.answer_formats import FreeText, Options
from bdog_graph.debate.json_edits import JsonEdits, ReadyMade
from bdog_graph.debate.seams import (
    AnswerFormat,
    ContextProvider,
    Seams,
    Strategy,
    Verifier,
    Verifiers,
)
from bdog_graph.documents.image_loader import Pictures
from bdog_graph.extraction.disputed_rows import SecondReadingsRows
from bdog_graph.extraction.form_answers import FormAnswers, FormContext
from bdog_graph.extraction.forms import form_in
from bdog_graph.extraction.long_documents import (
    FactsLeftOut,
    JoinedParts,
    PagesInQuestion,
    read,
    read_part,
)
from bdog_graph.extraction.other_documents import OtherDocuments
from bdog_graph.extraction.precedent_check import PrecedentCheck
from bdog_graph.extraction.rule_check import RuleCheck
from bdog_graph.extraction.table_checks import TableChecks
from bdog_graph.methods.adaptive import WithMargin, second_reading
from bdog_graph.methods.baselines import Votes
from bdog_graph.methods.by_function import ByFunction, FunctionsDissent
from bdog_graph.methods.small_model.sampling import ForAVerySmallModel
from bdog_graph.methods.small_model.strategy import ShortQuestions
from bdog_graph.review.effects import ReviewersWord
from bdog_graph.review.state import Runtime, State
from bdog_graph.review.waiting import await_review
from bdog_graph.runtime.nodes import NodeFunction, Setup
from bdog_graph.verification.checks import Checks
from bdog_graph.verification.context import CloseUps, FoundText, Places
from bdog_graph.verification.remarks import ModelsRemarks
from bdog_graph.verification.second_reading import SecondReadingWitness
from bdog_graph.verification.tools import zoom
from bdog_graph.verification.witnessed_edits import WitnessedEdits


def seams_for(state: State) -> Seams:
    return Seams(strategy_for, format_for, verifiers_for(state), context_providers_for(state))


async def strategy_for(runtime: Runtime, role: str) -> Strategy:
    state = runtime.state
    if role == "blueprint" and state.parts:
        return JoinedParts()
    if role == "blueprint" and state.blueprint is not None:
        return ReadyMade()
    function = getattr(runtime.settings, role, None)
    strategy = ByFunction() if function else await _strategy_of_model(runtime, role)
    is_adaptive = role == "moderator" and state.settings.method == "adaptive"
    return WithMargin(strategy) if is_adaptive else strategy


async def _strategy_of_model(runtime: Runtime, role: str) -> Strategy:
    if await ShortQuestions.suits(runtime, role):
        runtime.resources.protocols.add("short_questions")
        return ShortQuestions()
    runtime.resources.protocols.add("edits")
    return WitnessedEdits() if runtime.state.has_witnesses else JsonEdits()


def format_for(question: Question) -> AnswerFormat[Any]:
    if question.form is not None:
        return FormAnswers()
    return Options() if question.choices else FreeText()


def verifiers_for(state: State) -> Verifiers:
    """They run in this order. If several object to an answer, the first gives it its doubt."""
    settings, verifiers = state.settings, list[Verifier[Any]]()
    if settings.tools or state.has_witnesses or state.question.form:
        verifiers += [ModelsRemarks(), Checks(), TableChecks(), OtherDocuments()]
        verifiers += [RuleCheck(), PrecedentCheck(), SecondReadingWitness()]
    if state.has_witnesses and state.question.form and not state.has_rows_by_code:
        verifiers.append(SecondReadingsRows())
    if state.pages_with_facts is not None:
        verifiers.append(FactsLeftOut())
    if settings.method == "vote":
        verifiers.append(Votes())
    if has_a_function(settings):
        verifiers.append(FunctionsDissent())
    return tuple(verifiers)


def context_providers_for(state: State) -> list[ContextProvider]:
    """They run in this order, so the pages are chosen before anything is said about them."""
    providers: list[ContextProvider] = [PagesInQuestion(), Pictures(), ReviewersWord()]
    providers += [FormContext()] if state.question.form else []
    return [*providers, ForAVerySmallModel(), Places(), CloseUps(), FoundText()]


# The nodes that features add. `graph.py` has their edges.
NODES: dict[str, NodeFunction] = {
    "read": read,
    "read_part": read_part,
    "second_reading": second_reading,
    "zoom": zoom,
    "await_review": await_review,
}
SETUP = Setup(State, State.of, form_in, seams_for)
