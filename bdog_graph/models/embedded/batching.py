"""Decoding many replies in one batch, each starting from the longest prefix already computed.

Every step lays the unread tokens of all replies end to end, with no padding. Only attention
needs to know where one reply ends, so only attention is ours.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import torch
from transformers import AttentionInterface

from bdog_graph.models.embedded.decoding import Decoder
from bdog_graph.models.embedded.prompting import Prompt
from bdog_graph.models.embedded.weights import pack_if_faster

_ATTENTION = "bdog_end_to_end"
_BATCH = 16
_TOKENS_PER_STEP = 512  # bounds the memory of a step, and how long a cancelled call lingers
_GROWTH = 128
_KEPT_BYTES = 1 << 30
_KEPT_PREFIXES = 2 * _BATCH


def supports(model: Any) -> bool:
    """A Llama decoder that reads image features in place of placeholder tokens."""
    config = model.config
    return (
        config.model_type in ("idefics3", "smolvlm", "llava")
        and config.get_text_config().model_type == "llama"
    )


class Sequence:
    """One prompt and its reply so far, with the keys and values of the tokens already read."""

    def __init__(self, prompt: Prompt, decoder: Decoder) -> None:
        self.prompt = prompt
        self.decoder = decoder
        self.tokens = prompt.tokens + decoder.forced()
        self.read = 0
        self.memory = torch.empty(0)  # layer, key or value, head, position, feature
        self.unread = torch.empty(0)  # embeddings

    def reserve(self, length: int, source: torch.Tensor) -> None:
        """Make room for `length` tokens, keeping the first `self.read` of `source`."""
        shape = (*source.shape[:3], length + _GROWTH, source.shape[4])
        self.memory = source.new_empty(shape)
        self.memory[..., : self.read, :] = source[..., : self.read, :]


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    spans: list[tuple[Sequence, slice, torch.Tensor | None]],
    **_: Any,
) -> tuple[torch.Tensor, None]:
    outputs = []
    for sequence, span, mask in spans:
        end = sequence.read + span.stop - span.start
        memory = sequence.memory[module.layer_idx, :, :, :end]
        memory[0, :, sequence.read :] = key[0, :, span]
        memory[1, :, sequence.read :] = value[0, :, span]
        asked = query[:, :, span]
        # For one token, the heads that share a key are read as one: thrice as fast in bfloat16.
        grouped = asked if mask is not None else asked.reshape(1, key.shape[1], -1, key.shape[3])
        attended = torch.nn.functional.scaled_dot_product_attention(
            grouped, memory[:1], memory[1:], mask, scale=scaling, enable_gqa=True
        )
        outputs.append(attended.reshape(asked.shape))
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attend)


class Batcher:
    def __init__(self, model: Any) -> None:
        pack_if_faster(model)
        self._model = model
        self._text_model = model.get_decoder()
        config = self._text_model.config
        config._attn_implementation = _ATTENTION
        self._no_memory = torch.empty(
            (config.num_hidden_layers, 2, config.num_key_value_heads, 0, config.head_dim),
            dtype=model.dtype,
            device=model.device,
        )
        self._running: dict[Decoder, Sequence] = {}
        self._finished: OrderedDict[str, Sequence] = OrderedDict()

    def advance(self, jobs: list[tuple[Prompt, Decoder]]) -> None:
        """Take one step for as many of `jobs` as fit. A job left out of the list is forgotten."""
        self._running = {job: self._running[job] for _, job in jobs if job in self._running}
        for prompt, decoder in jobs:
            if decoder not in self._running and self._can_start(prompt):
                self._running[decoder] = self._start(Sequence(prompt, decoder))
        self._step(self._running.values())

    def _can_start(self, prompt: Prompt) -> bool:
        # Waiting for a twin to read the shared image and question is cheaper than reading them too.
        return len(self._running) < _BATCH and not any(
            other.prompt.images_key == prompt.images_key and other.read < len(other.prompt.tokens)
            for other in self._running.values()
        )

    def _start(self, sequence: Sequence) -> Sequence:
        prompt, image_token = sequence.prompt, self._model.config.image_token_id
        source = self._no_memory
        for other in (*self._running.values(), *self._finished.values()):
            if other.prompt.images_key == prompt.images_key:
                shared = _shared_length(other.tokens[: other.read], sequence.tokens[:-1])
                if shared > sequence.read and image_token not in sequence.tokens[shared:]:
                    sequence.read, source = shared, other.memory
        sequence.reserve(len(sequence.tokens), source)
        unread = sequence.tokens[sequence.read :]
        sequence.unread = self._embed(unread)
        if image_token in unread:
            places = [index for index, token in enumerate(unread) if token == image_token]
            sequence.unread[places] = self._image_features(prompt)
        return sequence

    def _embed(self, tokens: list[int]) -> torch.Tensor:
        ids = torch.tensor(tokens, dtype=torch.long, device=self._model.device)
        embeddings: torch.Tensor = self._model.get_input_embeddings()(ids)
        return embeddings

    def _image_features(self, prompt: Prompt) -> torch.Tensor:
        inputs = prompt.inputs.to(self._model.device, self._model.dtype)
        pixels = {name: tensor for name, tensor in inputs.items() if name.startswith("pixel_")}
        features = self._model.get_image_features(**pixels, return_dict=True).pooler_output
        return torch.cat([part.reshape(-1, part.shape[-1]) for part in features])

    def _step(self, sequences: Iterable[Sequence]) -> None:
        spans, embeddings, positions = [], [], []
        used = 0
        for sequence in sorted(sequences, key=lambda sequence: len(sequence.unread)):
            count = min(len(sequence.unread), _TOKENS_PER_STEP - used)
            if count == 0:
                continue
            end = sequence.read + count
            if end > sequence.memory.shape[3]:
                sequence.reserve(end, sequence.memory)
            seen = torch.arange(end, device=self._model.device)
            mask = None if count == 1 else seen <= seen[sequence.read :, None]
            spans.append((sequence, slice(used, used + count), mask))
            embeddings.append(sequence.unread[:count])
            positions.append(seen[sequence.read :])
            used += count
        hidden = self._text_model(
            inputs_embeds=torch.cat(embeddings)[None],
            position_ids=torch.cat(positions)[None],
            use_cache=False,
            spans=spans,
        ).last_hidden_state[0]
        logits = self._model.get_output_embeddings()(
            hidden[[span.stop - 1 for _, span, _ in spans]]
        )
        for (sequence, span, _), row in zip(spans, logits, strict=True):
            sequence.read += span.stop - span.start
            sequence.unread = sequence.unread[span.stop - span.start :]
            if not len(sequence.unread):
                self._extend(sequence, row)

    def _extend(self, sequence: Sequence, logits: torch.Tensor) -> None:
        decoder = sequence.decoder
        tokens = [decoder.choose(logits)]
        if decoder.finish_reason is None:
            tokens += decoder.forced()
        if decoder.finish_reason is None:
            sequence.tokens += tokens
            sequence.unread = self._embed(tokens)
            return
        self._finished.pop(sequence.prompt.images_key, None)
        self._finished[sequence.prompt.images_key] = sequence
        while len(self._finished) > _KEPT_PREFIXES or (
            sum(kept.memory.nbytes for kept in self._finished.values()) > _KEPT_BYTES
        ):
            self._finished.popitem(last=False)


def _shared_length(first: list[int], second: list[int]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
