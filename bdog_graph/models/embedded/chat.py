"""The embedded model as a LangChain chat model, with the queue of requests behind it."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from bdog_graph.models.embedded import weights
from bdog_graph.models.embedded.batching import Batcher, can_batch
from bdog_graph.models.embedded.decoding import Decoder, Options, Reciter, Vocabulary
from bdog_graph.models.embedded.prompting import EncodedPrompt, Prompter
from bdog_graph.models.profiles import EMBEDDED_TYPE

_engines: dict[str, Engine] = {}
_loading = threading.Lock()


class EmbeddedChatModel(BaseChatModel):
    """A call's options are the fields of `Options`, except that `recite` is a list of replies.

    Each of those is scored after the same prompt. Log-probabilities come back in OpenAI's shape.
    """

    model: str
    parameters: int
    cuts_tiles: bool

    @property
    def _llm_type(self) -> str:
        return EMBEDDED_TYPE

    @classmethod
    def loaded(cls, name: str) -> EmbeddedChatModel:
        engine = _engine_for(name)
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
        engine, recited = _engine_for(self.model), options.pop("recite", [None])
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


def _engine_for(name: str) -> Engine:
    with _loading:
        if name not in _engines:
            _engines[name] = Engine(name)
        return _engines[name]


@dataclass(eq=False)
class Job:
    prompt: EncodedPrompt
    decoder: Decoder
    done: Future[None] = field(default_factory=Future)


class Engine:
    """One loaded model, and the thread that answers every caller's requests on it."""

    def __init__(self, name: str) -> None:
        model, processor = weights.load(name)
        self.parameters: int = model.num_parameters()
        self._prompter = Prompter(model, processor)
        self.cuts_tiles = self._prompter.cuts_tiles
        self._vocabulary = Vocabulary(model, processor.tokenizer)
        self._advance = Batcher(model).advance if can_batch(model) else partial(_run_first, model)
        self._jobs: list[Job] = []
        self._working = False
        self._lock = threading.Lock()

    def submit(self, messages: list[BaseMessage], options: Options) -> Job:
        """Queue a reply. Cancelling the job's future drops it at the next step."""
        with self._lock:  # tokenizers are not thread-safe
            prompt = self._prompter.prepare(messages, options.image_edge)
            max_tokens = self._prompter.tokens_left_after(prompt, options.max_tokens)
            options = replace(options, max_tokens=max_tokens)
            decoder = (
                Decoder(self._vocabulary, options)
                if options.recite is None
                else Reciter(self._vocabulary, options, after=prompt.tokens[-1])
            )
            job = Job(prompt, decoder)
            self._jobs.append(job)
            if not self._working:
                self._working = True
                # It ends when idle: a daemon thread killed inside torch aborts the process.
                threading.Thread(target=self._work, name="bdog-embedded").start()
        return job

    def _work(self) -> None:
        while jobs := self._open_jobs():
            with torch.inference_mode():
                self._advance([(job.prompt, job.decoder) for job in jobs])
            for job in jobs:
                failure = job.decoder.failure
                ended = failure or job.decoder.finish_reason
                if ended and job.done.set_running_or_notify_cancel():
                    job.done.set_exception(failure) if failure else job.done.set_result(None)

    def _open_jobs(self) -> list[Job]:
        with self._lock:
            self._jobs = [job for job in self._jobs if not job.done.done()]
            self._working = bool(self._jobs)
            return list(self._jobs)


def _run_first(model: Any, jobs: list[tuple[EncodedPrompt, Decoder]]) -> None:
    """Finishes the first job with transformers' own `generate`, for a model that cannot batch."""
    prompt, decoder = jobs[0]

    def keep_chosen(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        chosen = torch.full_like(scores, -torch.inf)
        chosen[0, decoder.choose(scores[0])] = 0
        return chosen

    def finished(ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.tensor([decoder.finish_reason is not None], device=ids.device)

    with decoder.keeping_errors():
        model.generate(
            **prompt.inputs.to(model.device, model.dtype),
            max_new_tokens=decoder.max_tokens + 1,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            logits_processor=[keep_chosen],
            stopping_criteria=[finished],
        )
        decoder.finish_reason = decoder.finish_reason or "length"
