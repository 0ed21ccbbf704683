"""The images in chat messages."""

from __future__ import annotations

from langchain_core.messages import BaseMessage


def images_in(message: BaseMessage) -> list[str]:
    """As data URLs. An image that is given any other way stays as it is, to be refused."""
    return [
        f"data:image;base64,{block['base64']}" if "base64" in block else block.get("url", "")
        for block in message.content_blocks
        if block["type"] == "image"
    ]


def without_images(message: BaseMessage) -> BaseMessage:
    blocks = [
        {"type": "text", "text": "[image left out]"} if block["type"] == "image" else block
        for block in message.content_blocks
    ]
    return message.model_copy(update={"content": blocks})
