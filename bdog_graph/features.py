"""Which features a debate has. This is the place to add a strategy, an answer format, a verifier
or a context provider. `debate/seams.py` describes each of them.

A feature is imported where it is switched on, so that the paper's debate loads none.
"""

from typing import Any

from bdog_graph.base.question import Question
from bdog_graph.base.settings import (
    MEASURE,
    Settings,
    has_a_function,
    has_users_tools,
    has_witnesses,
)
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
from bdog_graph.runtime.state import RunState, Runtime


def seams_for(state: RunState, settings: Settings | None = None) -> Seams:
    """The state has only the names of functions that came from Python. `settings` have them."""
    verifiers = (*verifiers_for(state), *_users_verifiers(settings or state.settings))
    return Seams(strategy_for, format_for, verifiers, context_providers_for(state))


async def strategy_for(runtime: Runtime, role: str) -> Strategy:
    state = runtime.state
    if role == "blueprint" and state.parts:
        from bdog_graph.extraction.long_documents import JoinedParts

        return JoinedParts()
    if role == "blueprint" and state.blueprint is not None:
        return ReadyMade()
    strategy = await _strategy_of_seat(runtime, role)
    if role == "moderator" and state.settings.method == "adaptive":
        from bdog_graph.methods.adaptive import WithMargin

        return WithMargin(strategy)
    return strategy


async def _strategy_of_seat(runtime: Runtime, role: str) -> Strategy:
    if getattr(runtime.settings, role, None):
        from bdog_graph.methods.by_function import ByFunction

        return ByFunction()
    # A user who has rewritten the debate's prompts means them to be used, on any model.
    is_rewritten = (await runtime.models.prompts()).rewrites_the_debate
    if (await runtime.models.profile(role)).is_very_small and not is_rewritten:
        from bdog_graph.methods.small_model.strategy import ShortQuestions

        runtime.resources.protocols.add("short_questions")
        return ShortQuestions()
    runtime.resources.protocols.add("edits")
    if has_witnesses(runtime.settings):
        from bdog_graph.verification.witnessed_edits import WitnessedEdits

        return WitnessedEdits()
    return JsonEdits()


def format_for(question: Question) -> AnswerFormat[Any]:
    if question.form is not None:
        from bdog_graph.extraction.form_answers import FormAnswers

        return FormAnswers()
    return Options() if question.choices else FreeText()


def verifiers_for(state: RunState) -> Verifiers:
    """They run in this order. If several object to an answer, the first gives it its doubt."""
    settings, verifiers = state.settings, list[Verifier[Any]]()
    if settings.tools or settings.verifiers or has_witnesses(settings) or state.question.form:
        from bdog_graph.extraction.disputed_rows import SecondReadingsRows
        from bdog_graph.extraction.other_documents import OtherDocuments
        from bdog_graph.extraction.precedent_check import PrecedentCheck
        from bdog_graph.extraction.rule_check import RuleCheck
        from bdog_graph.extraction.table_checks import TableChecks
        from bdog_graph.verification.checks import Checks
        from bdog_graph.verification.graph_checks import GraphChecks
        from bdog_graph.verification.remarks import ModelsRemarks
        from bdog_graph.verification.second_reading import SecondReadingWitness

        verifiers += [ModelsRemarks(), GraphChecks(), Checks(), TableChecks(), OtherDocuments()]
        verifiers += [RuleCheck(), PrecedentCheck(), SecondReadingWitness()]
        if "short_questions" not in state.protocols:  # which cannot edit a table's rows
            verifiers.append(SecondReadingsRows())
    if has_users_tools(settings):
        from bdog_graph.verification.langchain_tools import ReturnedByATool

        verifiers.append(ReturnedByATool())
    if MEASURE in settings.tools:
        from bdog_graph.verification.measuring.tool import MeasuredFacts

        verifiers.append(MeasuredFacts())
    if state.pages_with_facts is not None:
        from bdog_graph.extraction.long_documents import FactsLeftOut

        verifiers.append(FactsLeftOut())
    if settings.method == "vote":
        from bdog_graph.methods.baselines import Votes

        verifiers.append(Votes())
    if has_a_function(settings):
        from bdog_graph.methods.by_function import FunctionsDissent

        verifiers.append(FunctionsDissent())
    return tuple(verifiers)


def _users_verifiers(settings: Settings) -> list[Verifier[Any]]:
    if not settings.verifiers:
        return []
    from bdog_graph.verification.users_verifiers import UsersVerifier

    return [UsersVerifier(each) for each in settings.verifiers if each]


def context_providers_for(state: RunState) -> list[ContextProvider]:
    """They run in this order, so the pages are chosen before anything is said about them."""
    providers: list[ContextProvider] = [Pictures()]
    if type(state) is not RunState:  # which has none of the keys that these read
        from bdog_graph.extraction.form_answers import FormContext
        from bdog_graph.extraction.long_documents import PagesInQuestion
        from bdog_graph.methods.small_model.sampling import ForAVerySmallModel
        from bdog_graph.review.effects import ReviewersWord
        from bdog_graph.verification.context import CloseUps, FoundText, Places

        providers.insert(0, PagesInQuestion())
        providers += [FormContext()] if state.question.form else []
        providers += [ReviewersWord(), ForAVerySmallModel(), Places(), CloseUps(), FoundText()]
    if has_users_tools(state.settings):
        from bdog_graph.verification.langchain_tools import ToolResults

        providers.append(ToolResults())
    if MEASURE in state.settings.tools:
        from bdog_graph.verification.measuring.tool import Measurements

        providers.append(Measurements())
    return providers
