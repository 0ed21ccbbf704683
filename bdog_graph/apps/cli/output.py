"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import io
import json
import logging
import os
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from rich.console import Console

from bdog_graph.errors import BdogError

T = TypeVar("T")
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            warn(record.getMessage())
        else:
            report(record.getMessage(), "dim")


def prepare_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logging.getLogger().addHandler(logging.NullHandler())  # libraries repeat what we report
    logging.getLogger("bdog_graph").addHandler(_ToTerminal())
    logging.getLogger("bdog_graph").setLevel(logging.INFO)


def report(message: str, style: str = "") -> None:
    from bdog_graph.apps.views.text import plain

    err.print(plain(message, style), soft_wrap=True)


def warn(message: str) -> None:
    report(f"Warning: {message}", "yellow")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def exit_code(error: BdogError) -> int:
    return BAD_INPUT if error.kind in ("input", "setup", "again") else FAILED


def run(work: Coroutine[Any, Any, T], on_interrupt: Callable[[], str] = lambda: "Stopped.") -> T:
    from bdog_graph.base.background import run_blocking

    try:
        return run_blocking(work)
    except KeyboardInterrupt:
        report(on_interrupt())
        sys.stdout.flush()
        os._exit(INTERRUPTED)  # all is saved; a model's download would hold up an ordinary exit
