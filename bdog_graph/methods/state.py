"""What a debate keeps of its first answer, and of a very small model's replies."""

from typing import Annotated, Self

from bdog_graph.base.result import FirstAnswer, Sample
from bdog_graph.debate.seams import NodeRuntime
from bdog_graph.debate.state import appended, update_of
from bdog_graph.extraction.state import ExtractionState
from bdog_graph.runtime.state import Resources


class MethodState(ExtractionState):
    first_answer: FirstAnswer | None = None
    # A very small model's samples, since a reviewer last changed anything.
    glances: Annotated[list[Sample], appended] = []

    @property
    def has_rows_by_code(self) -> bool:
        """Whether code, and not a model, proposed the rows of its tables."""
        return "short_questions" in self.protocols

    def for_field(self, path: str) -> Self:
        part = super().for_field(path)
        part.glances = [each for each in self.glances if each.path == path]
        return part


Runtime = NodeRuntime[MethodState, Resources]
changes = update_of(MethodState)
