"""JSON schemas for replies, built only from what OpenAI's strict mode and Gemini both accept."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
WHOLE_NUMBER: Schema = {"type": "integer"}
YES_OR_NO: Schema = {"type": "boolean"}


def record(**fields: Schema) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def list_of(item: Schema, *, least: int = 0) -> Schema:
    return {"type": "array", "items": item} | ({"minItems": least} if least else {})


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def only_letters(schema: Schema) -> list[str] | None:
    """The letters to choose from, if a reply is to hold that choice and nothing else."""
    fields = schema.get("properties", {})
    letters: list[str] | None = fields["answer"].get("enum") if list(fields) == ["answer"] else None
    return letters
