"""A server's log: one plain line when a run ends, and no traceback for a failure that we expect."""

import logging
import sys
from collections import deque

from langgraph.runtime import get_runtime

from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import now
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.runtime.users import deciding_user

_FAILED_STEPS: deque[object] = deque(maxlen=1000)


def log_run(ending: str, detail: str) -> None:
    """Never logs a question or an answer. It prints, as the server's logger adds many fields."""
    place = get_runtime().execution_info
    step = place and (place.run_id, place.checkpoint_id)
    if ending == "failed" and step in _FAILED_STEPS:
        return  # several debaters of one step may fail together
    if ending == "failed":
        _FAILED_STEPS.append(step)
    thread, user = place and place.thread_id, deciding_user() or LOCAL_OWNER
    print(one_line(f"{now()} {thread} {user} {ending}: {detail}"), file=sys.stderr, flush=True)


def quieten_expected_failures(logger: str) -> None:
    logging.getLogger(logger).addFilter(_is_unexpected)


def _is_unexpected(record: logging.LogRecord) -> bool:
    """The servers log through structlog, which may already have turned the exception into text."""
    said = str(record.msg) + repr(record.exc_info and record.exc_info[1])
    return record.levelno < logging.ERROR or BdogError.__name__ not in said
