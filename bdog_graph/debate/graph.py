"""The wiring of the blueprint debate, and of the review and ending that every method shares."""

from __future__ import annotations

from langgraph.graph import END

from bdog_graph.debate import routing
from bdog_graph.debate.blueprinter import draw_blueprint
from bdog_graph.debate.debaters import merge_opponents, merge_proponents, opponent, proponent
from bdog_graph.debate.moderator import answer_from_graph, moderator
from bdog_graph.debate.outcome import finish
from bdog_graph.debate.review import await_review, request_review
from bdog_graph.debate.wiring import Wiring


def wire_debate(graph: Wiring) -> None:
    graph.nodes(draw_blueprint, proponent, merge_proponents, opponent, merge_opponents, moderator)
    graph.nodes(answer_from_graph, request_review, await_review, finish)

    graph.branch(
        "draw_blueprint",
        routing.review_or_go_on,
        ["proponent", "request_review", "answer_from_graph"],
    )
    graph.branch("proponent", routing.after_proponent)
    graph.branch("merge_proponents", routing.to_opponents, ["opponent"])
    graph.branch("opponent", routing.after_opponent)
    graph.edge("merge_opponents", "moderator")
    onward = ["proponent", "request_review", "finish", *(["settle"] if graph.has("settle") else [])]
    graph.branch("moderator", routing.after_moderator, onward)

    graph.edge("request_review", "await_review")
    graph.branch(
        "await_review",
        routing.after_review,
        ["await_review", "proponent", "answer_from_graph", "finish"],
    )
    graph.answers(answer_from_graph)
    graph.edge("finish", END)
