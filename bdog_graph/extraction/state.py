"""What a debate keeps about its form's tables and its precedents."""

from bdog_graph.base.answers import Suggestion
from bdog_graph.debate.seams import NodeRuntime
from bdog_graph.debate.state import update_of
from bdog_graph.runtime.state import Resources
from bdog_graph.verification.state import VerificationState


class ExtractionState(VerificationState):
    disputed_rows: list[str] = []  # of tables, that were put in the graph
    suggestions: dict[str, Suggestion] = {}  # of precedents, by path


Runtime = NodeRuntime[ExtractionState, Resources]
changes = update_of(ExtractionState)
