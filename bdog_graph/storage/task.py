"""A question that is ready to be asked, and the id of the thread that stores its debate."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bdog_graph.base.answer_key import AnswerKey
from bdog_graph.base.answers import Answers
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.settings import Settings, most_pages
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import one_line
from bdog_graph.documents.images import ImageSource
from bdog_graph.documents.loading import Spool, load_all
from bdog_graph.errors import BdogError
from bdog_graph.runtime.state import Origin, as_stored
from bdog_graph.storage.entries import batch_name

_NAMED_DEBATES = uuid.UUID("6f1d3c0e-8a57-4b0b-9d0a-2f4c7b1e5a93")


@dataclass(frozen=True)
class Task:
    id: str
    question: Question
    settings: Settings
    start_from: Blueprint | None = None
    origin: Origin = field(default_factory=Origin)
    sources: Sequence[ImageSource] = ()
    pictures: Spool | None = None  # the sources' pictures, if they are loaded already
    answers: Answers | None = None  # with these, no model is asked
    expected: AnswerKey = field(default_factory=dict)

    async def loaded(self) -> Spool:
        try:
            if self.pictures is None:
                return await load_all(self.sources, most_pages(self.settings))
            return self.pictures
        except BdogError as error:
            raise BdogError(
                error.message, "image" if error.kind == "input" else error.kind
            ) from None

    def as_input(self, images: list[str]) -> Json:
        given = input_for(self.question, images, self.start_from, self.origin)
        given |= {"expect": self.expected} if self.expected else {}
        return given | as_stored({"answers": self.answers}) if self.answers else given


def origin_of(files: Iterable[str], sheet: Path | None = None) -> Origin:
    """A file's name may hold bytes that are not text, which could not be stored."""
    return Origin(
        files=[one_line(name) for name in files if name], batch=batch_name(sheet) if sheet else None
    )


def thread_of(debate_id: str) -> str:
    """A LangGraph server takes only UUIDs as thread ids, so any other id maps to one."""
    try:
        return str(uuid.UUID(debate_id))
    except ValueError:
        return str(uuid.uuid5(_NAMED_DEBATES, debate_id))


def input_for(
    question: Question, images: list[str], start_from: Blueprint | None, origin: Origin
) -> Json:
    """The input that asks this question. Each image is a data URL, or a stored one's reference."""
    given: Json = {"context": question.context, "images": images}
    given |= {"file_names": origin.files, "batch": origin.batch}
    if question.form:
        given["form"] = question.model_dump(exclude_none=True)["form"]
    else:
        given |= {"question": question.text, "choices": question.choices}
    return given | {"start_from": start_from.model_dump()} if start_from else given
