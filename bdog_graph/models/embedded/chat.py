"""The embedded model as a LangChain chat model."""

from __future__ import annotations

import asyncio
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from bdog_graph.models.embedded.decoding import Options
from bdog_graph.models.embedded.engine import Job, engine_for
from bdog_graph.models.providers import EMBEDDED


class EmbeddedChatModel(BaseChatModel):
    """Calls take the fields of `Options`. Log-probabilities come back in OpenAI's shape."""

    model: str

    @property
    def _llm_type(self) -> str:
        return EMBEDDED

    def load(self) -> None:
        engine_for(self.model)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        job = self._submit(messages, options)
        job.done.result()
        return self._result(job)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        job = await asyncio.to_thread(self._submit, messages, options)
        await asyncio.wrap_future(job.done)
        return self._result(job)

    def _submit(self, messages: list[BaseMessage], options: dict[str, Any]) -> Job:
        return engine_for(self.model).submit(messages, Options(**options))

    def _result(self, job: Job) -> ChatResult:
        read, written = len(job.prompt.tokens), len(job.decoder.tokens)
        message = AIMessage(
            job.decoder.text.strip(),
            response_metadata={
                "model_name": self.model,
                "finish_reason": job.decoder.finish_reason,
                "logprobs": {"content": job.decoder.logprobs},
            },
            usage_metadata={
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
            },
        )
        return ChatResult(generations=[ChatGeneration(message=message)])
