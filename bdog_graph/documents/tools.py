"""The tools by name: the two built-in ones, and a user's own."""

import asyncio
import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bdog_graph.base.findings import Finding, ToolCall
from bdog_graph.base.settings import READ, file_and_function, has_ocr
from bdog_graph.base.user_code import is_a_langchain_tool, load_function, load_tool
from bdog_graph.documents.images import Picture, opened_aside
from bdog_graph.documents.read import read_page
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import MAX_FINDINGS


def finders(tools: Iterable[str]) -> list[str]:
    """Those that look at each whole picture. The others wait for a debater to call them."""
    return [
        tool
        for tool in tools
        if tool == READ
        or ((own := file_and_function(tool)) and not is_a_langchain_tool(load_tool(*own)))
    ]


def short_name(tool: str) -> str:
    """A user's tool goes by its function's name, so that no prompt or page shows their folders."""
    return tool.rpartition(":")[2]


def edition_of(tool: str) -> str:
    """It changes whenever the tool might find something else in the same picture."""
    own = file_and_function(tool)
    file = own[0] if own else Path(__file__).with_name("read.py")
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    uses_ocr = tool == READ and has_ocr()
    return f"{short_name(tool)} {digest}" + (f" {version('rapidocr')}" if uses_ocr else "")


def find(tool: str, picture: Picture) -> list[Finding]:
    """Its findings are all on picture 0."""
    own = file_and_function(tool)
    found = load_function(*own)(opened_aside(picture)) if own else read_page(picture)
    findings = [_finding(each) for each in islice(found or (), MAX_FINDINGS + 1)]
    if len(findings) > MAX_FINDINGS:
        raise BdogError(f"it found over {MAX_FINDINGS:,} things")
    return findings


def _finding(given: Any) -> Finding:
    if isinstance(given, Finding):
        return given
    if isinstance(given, Mapping):
        given = (given.get("text"), given.get("region", given.get("box")))
    if not (isinstance(given, Sequence) and len(given) == 2) or isinstance(given, str):
        raise BdogError("each finding must be a text and a box")
    text, place = given
    box = place.get("box") if isinstance(place, Mapping) else place
    try:
        return Finding.model_validate({"text": text, "region": {"box": box}})
    except ValidationError as error:
        cause = describe_invalid(error)
        raise BdogError(f"a finding is a text and four fractions from 0 to 1 ({cause})") from None


async def read_all(pictures: Iterable[Picture]) -> list[ToolCall]:
    """For work with no debate, in which a failure is an error."""
    looks = []
    for number, picture in enumerate(pictures):
        started = time.monotonic()
        found = await asyncio.to_thread(find, READ, picture)
        findings = [each.at(each.region.box, number) for each in found]
        seconds = round(time.monotonic() - started, 3)
        looks.append(ToolCall(tool=READ, image=number, findings=findings, seconds=seconds))
    return looks
