"""Decoding many replies in one batch, each starting from the longest prefix already computed.

Every step lays the unread tokens of all replies end to end, with no padding. Only attention
needs to know where one reply ends, so only attention is ours.
"""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import torch
from transformers import AttentionInterface

from bdog_graph.models.embedded.decoding import Decoder
from bdog_graph.models.embedded.prompting import EncodedPrompt
from bdog_graph.models.embedded.weights import pack_if_faster

_ATTENTION = "bdog_end_to_end"
_BATCH = 16
_TOKENS_PER_STEP = 512  # bounds the memory of a step, and how long a cancelled call lingers
_GROWTH = 128
_KEPT_BYTES = 1 << 28
_KEPT_PREFIXES = 2 * _BATCH


def can_batch(model: Any) -> bool:
    """Whether it is a Llama decoder that reads image features in place of placeholder tokens."""
    config = model.config
    return (
        config.model_type in ("idefics3", "smolvlm", "llava")
        and config.get_text_config().model_type == "llama"
    )


class Generation:
    """One prompt and its reply so far, with the keys and values of the tokens already read."""

    def __init__(self, prompt: EncodedPrompt, decoder: Decoder) -> None:
        self.prompt = prompt
        self.decoder = decoder
        self.tokens = prompt.tokens + decoder.forced()
        self.read = 0
        self.memory = torch.empty(0)  # the KV cache: layer, key or value, head, position, feature
        self.unread = torch.empty(0)  # the embeddings of the tokens that are still to be read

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
    spans: list[tuple[Generation, slice, torch.Tensor | None]],
    **_: Any,
) -> tuple[torch.Tensor, None]:
    outputs = []
    for generation, span, mask in spans:
        end = generation.read + span.stop - span.start
        memory = generation.memory[module.layer_idx, :, :, :end]
        memory[0, :, generation.read :] = key[0, :, span]
        memory[1, :, generation.read :] = value[0, :, span]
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
        self._text_model.set_attn_implementation(_ATTENTION)
        self._no_memory = torch.empty(
            (config.num_hidden_layers, 2, config.num_key_value_heads, 0, config.head_dim),
            dtype=model.dtype,
            device=model.device,
        )
        self._running: dict[Decoder, Generation] = {}
        self._finished: OrderedDict[str, Generation] = OrderedDict()

    def advance(self, jobs: list[tuple[EncodedPrompt, Decoder]]) -> None:
        """Take one step for as many of `jobs` as fit. A job left out of the list is forgotten."""
        self._running = {job: self._running[job] for _, job in jobs if job in self._running}
        for prompt, decoder in jobs:
            if decoder not in self._running and self._can_start(prompt):
                with decoder.keeping_errors():
                    self._running[decoder] = self._start(Generation(prompt, decoder))
        generations = list(self._running.values())
        try:
            self._step(generations)
        except Exception:
            # The model's error does not say whose input caused it. No generation has moved on yet,
            # so each can take the step by itself.
            for generation in generations:
                with generation.decoder.keeping_errors():
                    self._step([generation])

    def _can_start(self, prompt: EncodedPrompt) -> bool:
        # While another prompt with the same images is being read, waiting and then copying its
        # prefix is cheaper than reading them again.
        return len(self._running) < _BATCH and not any(
            other.prompt.images_key == prompt.images_key and other.read < len(other.prompt.tokens)
            for other in self._running.values()
        )

    def _start(self, generation: Generation) -> Generation:
        prompt, image_token = generation.prompt, self._model.config.image_token_id
        source = self._no_memory
        for other in (*self._running.values(), *self._finished.values()):
            if other.prompt.images_key == prompt.images_key:
                shared = _shared_length(other.tokens[: other.read], generation.tokens[:-1])
                if shared > generation.read and image_token not in generation.tokens[shared:]:
                    generation.read, source = shared, other.memory
        generation.reserve(len(generation.tokens), source)
        unread = generation.tokens[generation.read :]
        generation.unread = self._embed(unread)
        if image_token in unread:
            places = [index for index, token in enumerate(unread) if token == image_token]
            generation.unread[places] = self._image_features(prompt)
        return generation

    def _embed(self, tokens: list[int]) -> torch.Tensor:
        ids = torch.tensor(tokens, dtype=torch.long, device=self._model.device)
        embeddings: torch.Tensor = self._model.get_input_embeddings()(ids)
        return embeddings

    def _image_features(self, prompt: EncodedPrompt) -> torch.Tensor:
        inputs = prompt.inputs.to(self._model.device, self._model.dtype)
        pixels = {name: tensor for name, tensor in inputs.items() if name.startswith("pixel_")}
        features = self._model.get_image_features(**pixels, return_dict=True).pooler_output
        return torch.cat([part.reshape(-1, part.shape[-1]) for part in features])

    def _step(self, generations: Iterable[Generation]) -> None:
        spans, embeddings, positions = [], [], []
        used = 0
        for generation in sorted(generations, key=lambda generation: len(generation.unread)):
            count = min(len(generation.unread), _TOKENS_PER_STEP - used)
            if count == 0:
                continue
            end = generation.read + count
            if end > generation.memory.shape[3]:
                generation.reserve(end, generation.memory)
            seen = torch.arange(end, device=self._model.device)
            mask = None if count == 1 else seen <= seen[generation.read :, None]
            spans.append((generation, slice(used, used + count), mask))
            embeddings.append(generation.unread[:count])
            positions.append(seen[generation.read :])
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
        for (generation, span, _), row in zip(spans, logits, strict=True):
            generation.read += span.stop - span.start
            generation.unread = generation.unread[span.stop - span.start :]
            if not len(generation.unread):
                with generation.decoder.keeping_errors():
                    self._extend(generation, row)

    def _extend(self, generation: Generation, logits: torch.Tensor) -> None:
        decoder = generation.decoder
        tokens = [decoder.choose(logits)]
        if decoder.finish_reason is None:
            tokens += decoder.forced()
        if decoder.finish_reason is None:
            generation.tokens += tokens
            generation.unread = self._embed(tokens)
            return
        self._finished.pop(generation.prompt.images_key, None)
        self._finished[generation.prompt.images_key] = generation
        while len(self._finished) > _KEPT_PREFIXES or (
            sum(kept.memory.nbytes for kept in self._finished.values()) > _KEPT_BYTES
        ):
            self._finished.popitem(last=False)


def _shared_length(first: list[int], second: list[int]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
