"""Taking the pictures out of a run's input.

The server keeps every run's input in memory for as long as it lives, and writes it to two
checkpoints. So each picture is stored first, and the input names it by its hash.
"""

from __future__ import annotations

from langchain_core.messages import HumanMessage

from bdog_graph.engine.state import Json
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGES
from bdog_graph.models.messages import images_in
from bdog_graph.question.images import Picture, from_data_url

REFUSED = "refused:"  # with the cause, stands in for a picture that cannot be used


def take_pictures(given: Json) -> list[Picture]:
    """Changes `given` in place. A bad picture still fails inside its run, as on any server."""
    pictures = []

    def stand_in(source: object, number: int) -> object:
        if not (isinstance(source, str) and source.startswith("data:")):
            return source  # for the intake to accept or refuse
        if number > MAX_IMAGES:
            return REFUSED  # the intake refuses so many before it looks at any
        try:
            pictures.append(from_data_url(source, f"image {number}"))
        except BdogError as error:
            return REFUSED + error.message
        return pictures[-1].hash

    if isinstance(given.get("images"), list):
        given["images"] = [stand_in(each, n) for n, each in enumerate(given["images"], 1)]
    if "image" in given:
        given["image"] = stand_in(given["image"], 1)
    messages = given.get("messages")
    for message in messages if isinstance(messages, list) else [messages]:
        content = message.get("content") if isinstance(message, dict) else None
        if isinstance(content, list):
            images = [
                (place, url) for place, block in enumerate(content) for url in _urls_in(block)
            ]
            for number, (place, url) in enumerate(images, 1):
                content[place] = {"type": "image", "url": stand_in(url, number)}
    return pictures


def _urls_in(block: object) -> list[str]:
    try:
        return images_in(HumanMessage([block])) if isinstance(block, dict) else []
    except (ValueError, LookupError, TypeError, AttributeError):
        return []  # the server refuses a malformed message in its own words
