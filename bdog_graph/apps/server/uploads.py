"""Taking the pictures out of a run's input.

The server keeps every run's input in memory for as long as it lives, and writes it to two
checkpoints. So each picture is stored first, and the input names it by its hash.
"""

from itertools import count

from langchain_core.messages import HumanMessage

from bdog_graph.base.result import Json
from bdog_graph.documents.images import reference_to
from bdog_graph.documents.loading import Spool, from_data_url
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGES, MAX_PAGES
from bdog_graph.models.request import images_in

REFUSED = "refused:"  # followed by the cause, replaces a picture that cannot be used


def take_pictures(given: Json, pictures: Spool) -> None:
    """Moves them out of `given`. A bad picture still fails inside its run, as on any server."""
    before = len(pictures)

    def references(source: object, number: int) -> list[object]:
        """What replaces one picture or document in the input: a reference for each page."""
        if not (isinstance(source, str) and source.startswith("data:")):
            return [source]  # for the intake to accept or refuse
        if number > MAX_IMAGES or len(pictures) - before > MAX_PAGES:
            return [REFUSED]  # the intake will refuse the count before it reads any picture
        try:
            pages = from_data_url(source, f"image {number}")
        except BdogError as error:
            return [REFUSED + error.message]
        pictures.extend(pages)
        return [reference_to(*each) for each in pages.listed]

    if given.get("image") and not given.get("images"):
        given["images"] = [given["image"]]
    given.pop("image", None)
    if isinstance(given.get("images"), list):
        sources = enumerate(given["images"], 1)
        given["images"] = [each for n, source in sources for each in references(source, n)]
    messages = given.get("messages")
    for message in messages if isinstance(messages, list) else [messages]:
        content = message.get("content") if isinstance(message, dict) else None
        if isinstance(content, list):
            numbers, blocks = count(1), []
            for block in content:
                urls = [each for url in _urls_in(block) for each in references(url, next(numbers))]
                blocks += [{"type": "image", "url": url} for url in urls] or [block]
            content[:] = blocks


def _urls_in(block: object) -> list[str]:
    try:
        return images_in(HumanMessage([block])) if isinstance(block, dict) else []
    except (ValueError, LookupError, TypeError, AttributeError):
        return []  # the server refuses a malformed message in its own words
