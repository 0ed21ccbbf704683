"""The images and documents in chat messages."""

from __future__ import annotations

from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from bdog_graph.errors import BdogError

_ATTACHED = ("image", "file")


def images_in(message: BaseMessage) -> list[str]:
    """As data URLs. One that is given any other way stays as it is, to be refused.

    It raises for anything else that a person attached, which would otherwise be ignored.
    """
    urls = []
    for block in blocks_in(message):
        if block["type"] in _ATTACHED:
            is_inline = "base64" in block
            urls.append(
                f"data:image;base64,{block['base64']}" if is_inline else str(block.get("url", ""))
            )
        elif _is_attached(block, message):
            kind = block.get("value", block).get("type")
            raise BdogError(f"Only pictures and PDFs can be attached, and not {str(kind)[:40]}.")
    return urls


def has_attachments(message: BaseMessage) -> bool:
    return any(_is_attached(block, message) for block in blocks_in(message))


def without_images(message: BaseMessage) -> BaseMessage:
    blocks = [
        {"type": "text", "text": f"[{block['type']} left out]"}
        if _is_attached(block, message)
        else block
        for block in blocks_in(message)
    ]
    return message.model_copy(update={"content": blocks})


def blocks_in(message: BaseMessage) -> list[dict[str, Any]]:
    """In LangChain's standard shape. It does not know the shape of its own JavaScript clients."""
    if isinstance(message.content, list) and message.type == "human":
        message = HumanMessage([_from_javascript(block) for block in message.content])
    return [dict(block) for block in message.content_blocks]


def _from_javascript(block: Any) -> Any:
    match block:
        case {"type": "image" | "file" as kind, "data": str(data)} if "source_type" not in block:
            return {"type": kind, "base64": data}
    return block


def _is_attached(block: dict[str, Any], message: BaseMessage) -> bool:
    return block["type"] in _ATTACHED or (block["type"] != "text" and message.type == "human")
