"""Loading a function that the user names as FILE.py:FUNCTION."""

import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from bdog_graph.errors import BdogError


@cache
def load_function(file: Path, name: str) -> Callable[..., Any]:
    spec = importlib.util.spec_from_file_location(f"bdog_user_{file.stem}", file)
    if spec is None or spec.loader is None or not file.is_file():
        raise BdogError(f"There is no file {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise BdogError(f"Cannot import {file}: {error!r}") from error
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise BdogError(f"{file} has no function '{name}'.")
    return function
