"""Results go to standard output, and everything else to standard error."""

import io
import json
import logging
import os
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from rich.console import Console, RenderableType

from bdog_graph.apps.views.text import plain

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
    err.print(plain(message, style), soft_wrap=True)


def warn(message: str) -> None:
    report(f"Warning: {message}", "yellow")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=lambda model: model.model_dump(mode="json")))


def print_result(value: T, view: Callable[[T], RenderableType], as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        out.print(view(value))


def run(work: Coroutine[Any, Any, T], on_interrupt: Callable[[], str] = lambda: "Stopped.") -> T:
    from bdog_graph.base.background import run_blocking

    try:
        return run_blocking(work)
    except KeyboardInterrupt:
        report(on_interrupt())
        sys.stdout.flush()
        os._exit(INTERRUPTED)  # all is saved; a model's download would hold up an ordinary exit
