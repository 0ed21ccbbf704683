"""Running a model's program in pydantic-monty, which gives it no files, network or environment."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import Any

import cv2
from PIL import Image
from pydantic import ValidationError, validate_call
from pydantic_monty import (
    Monty,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    OSPolicy,
    ResourceLimits,
)

from bdog_graph.base.answers import CUT_SHORT
from bdog_graph.errors import describe_invalid
from bdog_graph.limits import MAX_PROGRAM_MEMORY, MAX_PROGRAM_SECONDS, MAX_TOOL_OUTPUT
from bdog_graph.verification.measuring.image_functions import ImageFunctions
from bdog_graph.verification.measuring.marks import Marks

_MOST_CALLS = 5000  # of our functions
_LONGEST_ERROR = 300
# With a fixed clock and seed, a stored program gives the same output when it is run again.
_REPEATABLE: OSPolicy = {
    "datetime": datetime(2000, 1, 1),
    "random_start": {"seed": 0},
    "sleep": "zero",
}
_FUNCTIONS = {
    name: validate_call(method)
    for name, method in vars(ImageFunctions).items()
    if not name.startswith("_")
}


@dataclass(frozen=True)
class Outcome:
    output: str
    error: str | None
    marks: Marks | None


def run_program(program: str, open_picture: Callable[[int], Image.Image]) -> Outcome:
    """Whatever the program does, this returns in little more than the time limit."""
    images, deadline = ImageFunctions(open_picture), time.monotonic() + MAX_PROGRAM_SECONDS
    printed = ""

    def collect(_: str, text: str) -> None:
        nonlocal printed
        printed += text[: MAX_TOOL_OUTPUT + 1 - len(printed)]

    limits: ResourceLimits = {
        "max_feed_duration_secs": MAX_PROGRAM_SECONDS,
        "max_memory": MAX_PROGRAM_MEMORY,
        "max_suspensions": _MOST_CALLS,
    }
    functions = {name: _bounded(each, images, deadline) for name, each in _FUNCTIONS.items()}
    error = None
    try:
        # A process of its own takes a few milliseconds to start, and shares nothing with the last.
        with (
            Monty(max_processes=1, request_timeout=2 * MAX_PROGRAM_SECONDS) as pool,
            pool.checkout(limits=limits, os_policy=_REPEATABLE) as session,
        ):
            # A last expression would be copied into this process, however large it is.
            session.feed_run(f"{program}\nNone", external_lookup=functions, print_callback=collect)
    except MontyError as failure:
        error = _in_words(failure)[:_LONGEST_ERROR]
    output = printed[:MAX_TOOL_OUTPUT].strip() + CUT_SHORT * (len(printed) > MAX_TOOL_OUTPUT)
    return Outcome(output, error, None if error else images.marks)


def _bounded(
    function: Callable[..., Any], images: ImageFunctions, deadline: float
) -> Callable[..., Any]:
    """The sandbox's own clock stops while one of our functions runs."""

    @wraps(function)
    def call(*arguments: object, **named: object) -> object:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the program took over {MAX_PROGRAM_SECONDS} seconds")
        try:
            return function(images, *arguments, **named)
        except ValidationError as error:  # whose own message would spell out any huge argument
            raise TypeError(f"{function.__name__}, argument {describe_invalid(error)}") from None
        except cv2.error:
            raise ValueError(f"{function.__name__} cannot work on that image") from None

    return call


def _in_words(failure: MontyError) -> str:
    if not isinstance(failure, MontyRuntimeError | MontySyntaxError):
        return str(failure)
    lines = [f"line {frame.line}: " for frame in failure.traceback()[-1:]]
    return "".join(lines) + failure.display("type-msg")
