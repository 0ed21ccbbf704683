"""`file.py:build`: a researcher's own graph, given a chat model that goes through the gateway."""

from __future__ import annotations

import asyncio
import warnings
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from bdog_graph.base.answers import ROOT
from bdog_graph.base.background import run_blocking
from bdog_graph.base.user_code import file_and_function, load_function
from bdog_graph.base.values.reading import read_answer
from bdog_graph.baselines.prose import conclude, one_after_another
from bdog_graph.engine.answering import refuse_tables, together
from bdog_graph.engine.nodes import Graph
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.errors import BdogError
from bdog_graph.models.request import Request
from bdog_graph.state import Update, Verdict

# The user's graph would inherit our `durability="sync"`, and wait for checkpoints that it does not
# write. We pass another value, about which LangGraph then warns for no reason.
warnings.filterwarnings("ignore", "`durability` has no effect")


class MeteredModel(BaseChatModel):
    """`invoke(messages, sample=n)` asks for a real draw, also from a model that is greedy."""

    step: Any
    cache: bool = False

    @property
    def _llm_type(self) -> str:
        return "bdog-metered"

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        return run_blocking(self._agenerate(messages, **options))

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        step: Step = self.step
        request = Request(
            step.call_name("call"), str(step.settings.model), messages, sample=options.get("sample")
        )
        # Usage is left off the message: the gateway has already reported it to any tracer.
        text = await step.send(request, lambda reply: reply.text)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


async def custom_method(step: Step) -> Update:
    """Each field of a form is put to the user's graph as a question of its own."""
    refuse_tables(step, "A method of your own")
    return conclude(step, together(step, await step.for_each_field(_answer)))


async def _answer(step: Step) -> Verdict:
    question, method = step.question, step.settings.method
    build = await asyncio.to_thread(
        load_function, *(file_and_function(method) or (Path(method), ""))
    )
    given = {
        "messages": [await step.message(Prompt(None, show_options=True))],
        "question": question.text,
        "choices": question.choices,
        "context": question.context,
    }
    try:
        graph = build(MeteredModel(step=step))
        # Not checkpointed: a resumed part would come back without the calls that it had cost.
        output = await graph.copy({"checkpointer": False}).ainvoke(given, durability="async")
        reply = str(output.get("answer") or output["messages"][-1].text)
    except BdogError:
        raise
    except Exception as error:
        raise BdogError(f"{method} failed: {error!r}", "method") from error
    answer = read_answer(reply, question.choices)
    if answer is None:
        raise BdogError(f"{method} ended without a clear answer: {reply[:200]!r}", "unreadable")
    return Verdict(answers={ROOT: question.answer_of(answer)}, reasoning=reply)


def custom_graph() -> Graph:
    return one_after_another(custom_method=custom_method)
