"""The embedded model as a LangChain chat model."""

from __future__ import annotations

import asyncio
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from bdog_graph.models.embedded.decoding import Options
from bdog_graph.models.embedded.engine import Job, engine_for
from bdog_graph.models.profiles import EMBEDDED_TYPE


class EmbeddedChatModel(BaseChatModel):
    """A call's options are the fields of `Options`, except that `recite` is a list.

    Each of those replies is scored after the one prompt. Log-probabilities come back in OpenAI's
    shape.
    """

    model: str
    parameters: int
    cuts_tiles: bool

    @property
    def _llm_type(self) -> str:
        return EMBEDDED_TYPE

    @classmethod
    def loaded(cls, name: str) -> EmbeddedChatModel:
        engine = engine_for(name)
        return cls(model=name, parameters=engine.parameters, cuts_tiles=engine.cuts_tiles)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        jobs = self._submit(messages, options)
        for job in jobs:
            job.done.result()
        return self._result(jobs)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        jobs = await asyncio.to_thread(self._submit, messages, options)
        await asyncio.gather(*(asyncio.wrap_future(job.done) for job in jobs))
        return self._result(jobs)

    def _submit(self, messages: list[BaseMessage], options: dict[str, Any]) -> list[Job]:
        engine, recited = engine_for(self.model), options.pop("recite", [None])
        return [engine.submit(messages, Options(**options, recite=each)) for each in recited]

    def _result(self, jobs: list[Job]) -> ChatResult:
        job, decoders = jobs[0], [each.decoder for each in jobs]
        read, written = len(job.prompt.tokens), sum(len(each.tokens) for each in decoders)
        message = AIMessage(
            job.decoder.text.strip(),
            response_metadata={
                "model_name": self.model,
                "finish_reason": job.decoder.finish_reason,
                "logprobs": {"content": job.decoder.logprobs},
                "likelihoods": [each.likelihood for each in decoders],
            },
            usage_metadata={
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
            },
        )
        return ChatResult(generations=[ChatGeneration(message=message)])
