"""What a debate keeps of its tools' work and of its second reading."""

from collections import defaultdict
from functools import cached_property
from typing import Annotated, Self

from bdog_graph.base.answers import Answers
from bdog_graph.base.findings import Finding, ToolCall
from bdog_graph.base.question import Question
from bdog_graph.base.settings import READ, has_witnesses
from bdog_graph.debate.seams import NodeRuntime
from bdog_graph.debate.state import appended, update_of
from bdog_graph.documents.page_text import PageText
from bdog_graph.runtime.state import Resources, RunState


class VerificationState(RunState):
    looks: Annotated[list[ToolCall], appended] = []  # every call of a tool
    wanted_looks: Annotated[list[ToolCall], appended] = []  # close-ups that are yet to be cut
    answered_second: Answers = {}  # by the reading that saw nothing of the graph
    explained_second: str = ""  # that reading's reason

    @property
    def has_witnesses(self) -> bool:
        return has_witnesses(self.settings)

    @cached_property
    def found(self) -> dict[str, PageText]:
        """By tool, on all the pictures together."""
        findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for look in self.looks:
            findings[look.tool] += look.findings
        return {
            tool: PageText(some, self.settings.locale, self.question.form)
            for tool, some in findings.items()
            if some
        }

    @cached_property
    def printed(self) -> PageText:
        """What the tool `read` found. It is empty if that did not run."""
        return self.found.get(READ) or PageText((), self.settings.locale)

    def for_question(self, question: Question) -> Self:
        """A copy that asks another question of the same pictures."""
        other = self.model_copy(
            update={"header": self.header.model_copy(update={"question": question})}
        )
        other.found, other.printed = self.found, self.printed  # so they are worked out only once
        return other

    def for_field(self, path: str) -> Self:
        """As if that field were the only question."""
        return self.for_question(self.question.alone(path))


Runtime = NodeRuntime[VerificationState, Resources]
changes = update_of(VerificationState)
