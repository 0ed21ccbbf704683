"""Turning chat messages into a model's input tensors."""

import base64
import hashlib
import io
import re
from dataclasses import dataclass
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import BaseMessage
from PIL import Image

from bdog_graph.errors import BdogError
from bdog_graph.models.profiles import TILE, TILING_MODELS

_ROLES = {"human": "user", "ai": "assistant", "system": "system"}
_QFORMER_TOKENS = 512


def tiling(edge: int) -> dict[str, Any]:
    """A longer edge than one tile's gives the whole picture, and up to 16 tiles of it besides."""
    return {"do_image_splitting": edge > TILE, "size": {"longest_edge": max(edge, TILE)}}


@dataclass(frozen=True)
class EncodedPrompt:
    inputs: Any  # the processor's tensors
    tokens: list[int]
    images_key: str  # equal for equal images, whose placeholder tokens are all alike


class Prompter:
    def __init__(self, model: Any, processor: Any) -> None:
        self._processor = processor
        self.cuts_tiles = model.config.model_type in TILING_MODELS
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        special = [
            t.content for t in processor.tokenizer.added_tokens_decoder.values() if t.special
        ]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def tokens_left_after(self, prompt: EncodedPrompt, wanted: int) -> int:
        """How many tokens the reply may take."""
        if self._context is None:
            return wanted
        if len(prompt.tokens) >= self._context:
            raise ContextOverflowError(
                f"the prompt has {len(prompt.tokens)} tokens and the model takes {self._context}"
            )
        return min(wanted, int(self._context) - len(prompt.tokens))

    def prepare(self, messages: list[BaseMessage], image_edge: int) -> EncodedPrompt:
        chat, encoded = [], []
        for message in messages:
            content: list[dict[str, str]] = []
            for block in message.content_blocks:
                if block["type"] == "text":
                    content.append({"type": "text", "text": self._defuse(block["text"])})
                elif block["type"] == "image":
                    content.append({"type": "image"})
                    encoded.append(block["base64"])
            chat.append({"role": _ROLES.get(message.type, "user"), "content": content})
        images = [Image.open(io.BytesIO(base64.b64decode(data))) for data in encoded]
        text = self._render(chat, len(images))
        start = self._processor.tokenizer.bos_token
        inputs = self._processor(
            text=text,
            images=images or None,
            add_special_tokens=not (start and text.startswith(start)),
            return_tensors="pt",
            **(tiling(image_edge) if images and self.cuts_tiles else {}),
        )
        for name in inputs.keys() & {"qformer_input_ids", "qformer_attention_mask"}:
            # InstructBLIP's Q-Former only steers the image features; the prompt itself stays whole.
            inputs[name] = inputs[name][:, :_QFORMER_TOKENS]
        key = hashlib.sha256("\n".join([str(image_edge), *encoded]).encode()).hexdigest()
        return EncodedPrompt(inputs, inputs["input_ids"][0].tolist(), key)

    def _render(self, chat: list[dict[str, Any]], image_count: int) -> str:
        if self._processor.chat_template:
            return str(self._processor.apply_chat_template(chat, add_generation_prompt=True))
        # InstructBLIP has no chat template: it takes one image and plain text.
        if image_count != 1:
            raise BdogError("This local model takes exactly one image per question.", "setup")
        return "\n".join(
            part["text"] for turn in chat for part in turn["content"] if "text" in part
        )

    def _defuse(self, text: str) -> str:
        """Break control tokens such as `<image>` with a zero-width space, so they stay text."""
        return self._special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)
