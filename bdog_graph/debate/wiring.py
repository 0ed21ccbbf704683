"""What a method uses to add its nodes and edges to the graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, get_args, get_type_hints

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import StateGraph
from langgraph.types import TracePolicy

from bdog_graph.debate import routing
from bdog_graph.debate.state import State
from bdog_graph.debate.step import Host, Node, NodeRunner
from bdog_graph.debate.tracing import scrubbed

Router = Callable[[State], routing.Next]
_NO_IMAGES = TracePolicy(process_inputs=scrubbed, process_outputs=scrubbed)


class _InPlace(Runnable[State, Any]):
    """Left a plain function, a router would cost a thread and a traced copy of the state."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self.name = router.__name__

    def invoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._router(input)

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._router(input)


class Wiring:
    """A graph under construction, to which each method adds its nodes."""

    def __init__(self, builder: StateGraph[Any, Any, Any, Any], host: Host) -> None:
        self._builder = builder
        self._host = host
        self.edge = builder.add_edge

    def nodes(self, *nodes: Node) -> None:
        """Each goes by its function's name, which is part of the stored format."""
        for node in nodes:
            runner = NodeRunner(node, self._host)
            self._builder.add_node(node.__name__, runner, trace_policy=_NO_IMAGES)

    def has(self, node: str) -> bool:
        return node in self._builder.nodes

    def branch(self, source: str, router: Router, targets: list[str] | None = None) -> None:
        """`targets` may be left out when the router returns a Literal."""
        targets = targets or list(get_args(get_type_hints(router)["return"]))
        self._builder.add_conditional_edges(source, _InPlace(router), targets)

    def answers(self, node: Node) -> None:
        """`node` has written the verdict, which is final unless a reviewer steps in."""
        self.branch(node.__name__, routing.review_or_finish)
