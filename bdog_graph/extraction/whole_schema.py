"""Validating a form's nested data against its whole JSON Schema.

A field checks its own bounds. This is for what no single field can, such as `uniqueItems` or `if`.
"""

import json
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any, NoReturn

import jsonschema_rs

from bdog_graph.errors import BdogError
from bdog_graph.extraction.schema_nodes import Place, Resolver

_MOST_NODES = 200_000


@lru_cache(16)
def validator_of(text: str) -> Any:
    """A schema may come from a stranger, so it fetches nothing, and no pattern can backtrack."""
    try:
        schema = json.loads(text)
        _require_finite(schema)
        engine = jsonschema_rs.RegexOptions()
        return jsonschema_rs.validator_for(
            schema, validate_formats=False, retriever=_fetch_nothing, pattern_options=engine
        )
    except BdogError:
        raise
    except Exception as error:  # the library has no common class for these
        raise Place().refusal(str(error).splitlines()[0][:200]) from None


def breaches(text: str, data: object) -> Iterator[tuple[list[str | int], str]]:
    """Each with its place in the data. Whether a value may be missing is for its field to say."""
    plain = json.loads(
        json.dumps(data, default=lambda e: float(e) if type(e) is Decimal else str(e))
    )
    for error in validator_of(text).iter_errors(plain):
        if error.instance is not None:
            yield error.instance_path, error.message


def _require_finite(schema: object) -> None:
    """With its references followed, a small schema can be endless, or too large to validate by."""
    unvisited, resolver = [schema], Resolver(schema if isinstance(schema, dict) else {})
    for _ in range(_MOST_NODES):
        if not unvisited:
            return
        node = unvisited.pop()
        if isinstance(node, dict):
            if "$dynamicRef" in node or "$recursiveRef" in node:
                break
            if isinstance(node.get("$ref"), str):
                unvisited.append(resolver.target_of(node["$ref"], Place()))
            node = [each for key, each in node.items() if key not in ("$defs", "definitions")]
        if isinstance(node, list):
            unvisited += [each for each in node if isinstance(each, dict | list)]
    raise Place().refusal("it is recursive, or too large")


def _fetch_nothing(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is not in this file")
