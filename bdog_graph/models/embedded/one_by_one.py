"""Any other architecture, through transformers' own `generate`: no batching, no shared prefix."""

from __future__ import annotations

from typing import Any

import torch

from bdog_graph.models.embedded.decoding import Decoder
from bdog_graph.models.embedded.prompting import EncodedPrompt


class OneByOne:
    def __init__(self, model: Any) -> None:
        self._model = model

    def advance(self, jobs: list[tuple[EncodedPrompt, Decoder]]) -> dict[Decoder, Exception]:
        """Finish the first job, or return its error."""
        prompt, decoder = jobs[0]
        try:
            self._generate(prompt, decoder)
        except Exception as error:
            return {decoder: error}
        return {}

    def _generate(self, prompt: EncodedPrompt, decoder: Decoder) -> None:
        def keep_chosen(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            chosen = torch.full_like(scores, -torch.inf)
            chosen[0, decoder.choose(scores[0])] = 0
            return chosen

        def finished(ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            return torch.tensor([decoder.finish_reason is not None], device=ids.device)

        self._model.generate(
            **prompt.inputs.to(self._model.device, self._model.dtype),
            max_new_tokens=decoder.max_tokens + 1,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            logits_processor=[keep_chosen],
            stopping_criteria=[finished],
        )
        decoder.finish_reason = decoder.finish_reason or "length"
