"""The images and documents in chat messages."""

from __future__ import annotations

from langchain_core.messages import BaseMessage

_ATTACHED = ("image", "file")


def images_in(message: BaseMessage) -> list[str]:
    """As data URLs. One that is given any other way stays as it is, to be refused."""
    return [
        f"data:image;base64,{block['base64']}" if "base64" in block else str(block.get("url", ""))
        for block in map(dict, message.content_blocks)
        if block["type"] in _ATTACHED
    ]


def without_images(message: BaseMessage) -> BaseMessage:
    blocks = [
        {"type": "text", "text": f"[{block['type']} left out]"}
        if block["type"] in _ATTACHED
        else block
        for block in message.content_blocks
    ]
    return message.model_copy(update={"content": blocks})
