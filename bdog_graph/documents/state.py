"""What a debate keeps about its pictures."""

from typing import Annotated

from pydantic import BaseModel

from bdog_graph.base.answers import Answers
from bdog_graph.blueprint.edits import Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.state import DebateState, appended
from bdog_graph.documents.images import Picture


class Part(BaseModel):
    """What one reading gave for some pages of a long document."""

    pages: list[int]
    is_second: bool = False
    graph: Blueprint = Blueprint()
    rejected: list[Rejected] = []
    answers: Answers = {}


class DocumentState(DebateState):
    owner: str = ""  # whose pictures these are
    inline_images: dict[str, Picture] = {}  # by hash. It is used only when there is no store

    # A long document is read in parts.
    unread_parts: list[list[int]] = []  # the pages of each part that is to be read next
    parts: Annotated[list[Part], appended] = []
    pages_with_facts: list[int] | None = None  # known once every part has been read
