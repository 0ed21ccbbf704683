"""The wiring of `adaptive`. Between `weigh_readings` and `settle` lie the debate's own nodes."""

from __future__ import annotations

from bdog_graph.debate import routing
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.adaptive.first_look import after_weighing, take_reading, weigh_readings
from bdog_graph.methods.adaptive.overturning import settle


def wire(graph: Wiring) -> str:
    graph.nodes(weigh_readings, take_reading, settle)
    graph.branch(
        "weigh_readings",
        after_weighing,
        ["take_reading", "draw_blueprint", "request_review", "finish"],
    )
    graph.edge("take_reading", "weigh_readings")
    graph.branch("settle", routing.review_or_go_on, ["proponent", "request_review", "finish"])
    return "weigh_readings"
