"""Running a coroutine from ordinary code, also inside a notebook's running loop."""

import asyncio
import gc
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")
_THREAD = "bdog-loop"
_starting = threading.Lock()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the work, and lets it save what it has before this raises."""
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            ended.set()

    with _starting:
        loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    try:
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        with suppress(KeyboardInterrupt):
            ended.wait(timeout=10)
        raise


def is_on_our_loop() -> bool:
    """If so, a moment's blocking holds up nobody's work but ours."""
    return threading.current_thread().name == _THREAD


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop a process, so that HTTP connections are reused from call to call."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=_keep_running, args=(loop,), name=_THREAD, daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    """A task's SystemExit, as on a closed pipe, stops the loop before its caller has heard."""
    while True:
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """At its usual rate, the garbage collector spends its time on imported modules' objects."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 10_000), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def blocking(coroutine: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The plain twin of an async function, named without its leading "a"."""

    @wraps(coroutine)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(coroutine(*args, **kwargs))

    call.__name__ = call.__qualname__ = coroutine.__name__[1:]
    return call
