"""LangGraph's local server turns tracing on when it finds a LangSmith key. We turn it off again."""

import json
import multiprocessing
import os
from contextlib import suppress
from pathlib import Path

import langsmith

_SWITCHES = {f"{a}_TRACING{b}" for a in ("LANGSMITH", "LANGCHAIN") for b in ("", "_V2")}


def trace_only_if_asked() -> None:
    """A trace holds the documents' text, and Studio asks for a key whether or not one is wanted."""
    is_local = os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev"
    if is_local and langsmith.utils.tracing_is_enabled() and not _SWITCHES & _users_variables():
        os.environ["LANGSMITH_TRACING"] = "false"
        langsmith.configure(enabled=False)


def _users_variables() -> set[str]:
    """The server has set the switch itself by now, so this looks at what the command began with."""
    import psutil
    from dotenv import dotenv_values

    reloader = multiprocessing.parent_process()
    names = set(psutil.Process(reloader.pid if reloader else None).environ())
    with suppress(OSError, ValueError):
        own = json.loads(Path("langgraph.json").read_bytes()).get("env") or {}
        names |= set(dotenv_values(own) if isinstance(own, str) else own)
    return names
