"""What a debate keeps about its reviews. Each feature's state extends the last, so this has all."""

from bdog_graph.base.answers import Answers
from bdog_graph.base.result import Json, Replaced, ReviewRequest
from bdog_graph.debate.seams import NodeRuntime
from bdog_graph.debate.state import update_of
from bdog_graph.methods.state import MethodState
from bdog_graph.runtime.state import Resources

BEFORE_A_REVIEW = "moderator"  # a state that is written as this node may lead to `await_review`
AFTER_A_REVIEW = ("proponent", "moderator")  # the nodes with which a debate may go on


class State(MethodState):
    pending_review: ReviewRequest | None = None
    is_audited: bool = False  # an audit has drawn it for its sample

    # Decisions on the same file that were taken elsewhere, as the last recheck found them, and the
    # paths of those that a person must decide again.
    borrowed: Answers = {}
    disputed: list[str] = []
    # The machine's own answers, where such a decision or a rule on decided values has changed them.
    replaced: Replaced = {}
    cleared: list[str] = []  # the paths that waited, until a precedent bore them out
    recheck: Json | None = None  # that is due on a debate which had ended
    rechecks: int = 0  # that have changed something


Runtime = NodeRuntime[State, Resources]
changes = update_of(State)
