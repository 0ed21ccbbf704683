"""The debate as a graph that can be a node of somebody else's LangGraph app."""

from typing import Any

from langchain_core.language_models import LanguageModelLike
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from bdog_graph.base.settings import Settings, functions_in, with_changes
from bdog_graph.engine.host import Host
from bdog_graph.graph import debate_graph
from bdog_graph.resolve_settings import gateway_for, resolved
from bdog_graph.storage.migrating_graph import MigratingGraph


def build_graph(
    settings: Settings | None = None,
    *,
    model: str | LanguageModelLike | None = None,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A compiled graph with the server's input and output.

    As a node of another graph it inherits that graph's checkpointer and store, and needs neither.
    """
    gateway = gateway_for(model)
    chosen = resolved(with_changes(settings, {}), gateway, model)
    builder = debate_graph(Host(gateway, chosen, overrides=functions_in(chosen)))
    return MigratingGraph(**vars(builder.compile(checkpointer, store=store, name="bdog")))
