"""The one thread on which pictures are opened at their full size.

A phone's photo takes over 100 MB while it is open, and a thread keeps the memory that it has used.
On a pool of threads, each of them would come to hold that much.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from PIL import Image

from bdog_graph.question.images import Picture, opened

T = TypeVar("T")
_DECODER = ThreadPoolExecutor(1, "bdog-decoder")


def opened_aside(picture: Picture) -> Image.Image:
    """For code that runs in a thread of its own already."""
    return _DECODER.submit(opened, picture).result()


async def on_the_decoder(work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_DECODER, work, *arguments)
