"""Loading a function that the user names as FILE.py:FUNCTION."""

import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from bdog_graph.errors import BdogError


def load_function(file: Path, name: str) -> Callable[..., Any]:
    if not callable(function := load_tool(file, name)):
        raise BdogError(f"{file} has no function '{name}'.")
    return cast("Callable[..., Any]", function)


def load_tool(file: Path, name: str) -> Any:
    """A function, or a LangChain tool."""
    found = getattr(_module_in(file), name, None)
    if not (callable(found) or is_a_langchain_tool(found)):
        raise BdogError(f"{file} has no function '{name}'.")
    return found


def is_a_langchain_tool(given: object) -> bool:
    return hasattr(given, "tool_call_schema")


@cache
def _module_in(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"bdog_user_{file.stem}", file)
    if spec is None or spec.loader is None or not file.is_file():
        raise BdogError(f"There is no file {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise BdogError(f"Cannot import {file}: {error!r}") from error
    return module
