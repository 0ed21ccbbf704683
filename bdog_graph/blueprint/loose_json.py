"""The JSON in a model's text, which may be fenced, broken or cut short."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

import json_repair

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_FILE_LENGTH, MAX_JSON_DEPTH

_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')


def json_in(text: str) -> Any:
    if len(text) > MAX_FILE_LENGTH:
        raise BdogError(f"A graph has at most {MAX_FILE_LENGTH:,} characters.")
    start = re.search(r'\{|\[\s*["{]', text)
    if start is None:
        raise BdogError("This is not a graph: it holds no JSON.")
    body = (
        text[start.start() :].split("```")[0]
        if "```" in text[: start.start()]
        else text[start.start() :]
    )
    depth = 0
    for bracket in re.findall(r"[][{}]", _STRING.sub("", body)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_JSON_DEPTH:
            raise BdogError(f"The graph's JSON is nested more than {MAX_JSON_DEPTH} deep.")
    with suppress(ValueError):
        return json.JSONDecoder().raw_decode(body)[0]
    if depth > 0:  # cut short: its last value may be half of one
        body = body[: max(map(body.rfind, ",]}")) + 1]
    try:
        return json_repair.loads(body)
    except (ValueError, RecursionError):
        raise BdogError("The graph's JSON is broken beyond repair.") from None
