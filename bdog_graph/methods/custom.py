"""`file.py:build`: a researcher's own graph, given a chat model that goes through the gateway."""

import asyncio
import warnings
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from bdog_graph.base.answers import ROOT
from bdog_graph.base.background import run_blocking
from bdog_graph.base.settings import file_and_function
from bdog_graph.base.user_code import load_function
from bdog_graph.base.values.reading import read_answer
from bdog_graph.debate.prompting import message_of, prepared
from bdog_graph.debate.seams import Prompt
from bdog_graph.debate.state import Verdict, required
from bdog_graph.errors import BdogError
from bdog_graph.methods.state import Runtime
from bdog_graph.models.request import Request

# The user's graph would inherit our `durability="sync"`, and wait for checkpoints that it does not
# write. We pass another value, about which LangGraph then warns for no reason.
warnings.filterwarnings("ignore", "`durability` has no effect")


class MeteredModel(BaseChatModel):
    """`invoke(messages, sample=n)` asks for a real draw, also from a model that is greedy."""

    runtime: Any
    cache: bool = False

    @property
    def _llm_type(self) -> str:
        return "bdog-metered"

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        return run_blocking(self._agenerate(messages, **options))

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        runtime: Runtime = self.runtime
        name, spec = runtime.call_name("call"), str(runtime.settings.model)
        request = Request(name, spec, messages, sample=options.get("sample"))
        # Usage is left off the message: the gateway has already reported it to any tracer.
        text = await runtime.models.ask(request, lambda reply: reply.text)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


async def ask_users_graph(runtime: Runtime) -> Verdict:
    question, method = runtime.question, runtime.settings.method
    build = await asyncio.to_thread(load_function, *required(file_and_function(method)))
    prompt = await prepared(runtime, Prompt(None, show_options=True))
    given = {
        "messages": [await message_of(runtime, prompt)],
        "question": question.text,
        "choices": question.choices,
        "context": question.context,
    }
    try:
        graph = build(MeteredModel(runtime=runtime))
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
