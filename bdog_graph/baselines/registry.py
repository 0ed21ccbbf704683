"""Which baseline the node `baseline` runs."""

from __future__ import annotations

from functools import cache
from typing import Any

from bdog_graph.baselines.cot import cot_graph
from bdog_graph.baselines.custom import custom_graph
from bdog_graph.baselines.ddcot import ddcot_graph
from bdog_graph.baselines.direct import direct_graph
from bdog_graph.baselines.mad import mad_graph
from bdog_graph.baselines.self_correct import self_correct_graph
from bdog_graph.baselines.vote import vote_graph
from bdog_graph.state import State

_BASELINES = {
    "direct": direct_graph,
    "cot": cot_graph,
    "ddcot": ddcot_graph,
    "self-correct": self_correct_graph,
    "vote": vote_graph,
    "mad": mad_graph,
}


def baseline_for(state: State) -> Any:
    method = state.settings.method
    return _compiled(method if method in _BASELINES else "custom")


@cache
def _compiled(method: str) -> Any:
    return _BASELINES.get(method, custom_graph)().compile(name=method)
