"""Blueprint Debate on Graphs. The names here are the public API; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bdog_graph.api import aask, aresume, ask, resume
    from bdog_graph.apps.agent_tool import as_tool
    from bdog_graph.base.result import Result
    from bdog_graph.base.settings import Settings
    from bdog_graph.blueprint.edits import Edit
    from bdog_graph.blueprint.graph import Blueprint
    from bdog_graph.checking import acheck, check
    from bdog_graph.errors import BdogError
    from bdog_graph.jobs.batch.run import aask_batch, ask_batch
    from bdog_graph.methods.by_function import Judgement, Seat
    from bdog_graph.review.decision import Decision
    from bdog_graph.subgraph import build_graph
    from bdog_graph.verification.users_verifiers import Statement

__all__ = [
    "BdogError",
    "Blueprint",
    "Decision",
    "Edit",
    "Judgement",
    "Result",
    "Seat",
    "Settings",
    "Statement",
    "aask",
    "aask_batch",
    "acheck",
    "aresume",
    "as_tool",
    "ask",
    "ask_batch",
    "build_graph",
    "check",
    "resume",
]

# Imported on first use, so that `bdog --help` does not wait for LangGraph.
_MODULES = {
    "BdogError": "errors",
    "Blueprint": "blueprint.graph",
    "Decision": "review.decision",
    "Edit": "blueprint.edits",
    "Result": "base.result",
    "Settings": "base.settings",
    **dict.fromkeys(("ask", "aask", "resume", "aresume"), "api"),
    **dict.fromkeys(("ask_batch", "aask_batch"), "jobs.batch.run"),
    **dict.fromkeys(("check", "acheck"), "checking"),
    **dict.fromkeys(("Seat", "Judgement"), "methods.by_function"),
    "Statement": "verification.users_verifiers",
    "build_graph": "subgraph",
    "as_tool": "apps.agent_tool",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'bdog_graph' has no attribute '{name}'")
    return getattr(import_module(f"bdog_graph.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
