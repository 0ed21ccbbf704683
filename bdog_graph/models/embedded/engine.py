"""One loaded model and the thread that answers every caller's requests on it."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import torch
from langchain_core.messages import BaseMessage

from bdog_graph.models.embedded import batching, weights
from bdog_graph.models.embedded.decoding import Decoder, Options, Reciter, Vocabulary
from bdog_graph.models.embedded.one_by_one import OneByOne
from bdog_graph.models.embedded.prompting import EncodedPrompt, Prompter

_engines: dict[str, Engine] = {}
_loading = threading.Lock()


def engine_for(name: str) -> Engine:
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
    def __init__(self, name: str) -> None:
        model, processor = weights.load(name)
        self.parameters: int = model.num_parameters()
        self._prompter = Prompter(model, processor)
        self.cuts_tiles = self._prompter.cuts_tiles
        self._vocabulary = Vocabulary(model, processor.tokenizer)
        self._runner = batching.Batcher(model) if batching.supports(model) else OneByOne(model)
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
                failures = self._runner.advance([(job.prompt, job.decoder) for job in jobs])
            for job in jobs:
                failure = failures.get(job.decoder)
                ended = failure or job.decoder.finish_reason
                if ended and job.done.set_running_or_notify_cancel():
                    job.done.set_exception(failure) if failure else job.done.set_result(None)

    def _open_jobs(self) -> list[Job]:
        with self._lock:
            self._jobs = [job for job in self._jobs if not job.done.done()]
            self._working = bool(self._jobs)
            return list(self._jobs)
