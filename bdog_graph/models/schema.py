"""JSON schemas for replies, built only from what OpenAI's strict mode and Gemini both accept.

A list or text also has a brief form, for a very small embedded model. Such a model fills whatever
room it is given, and takes more from a grammar than from instructions. Providers never see it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

Schema = dict[str, Any]
_BRIEF, _FORM = "x-brief", "x-form"
# Left free, a very small model opens a string with tokens such as `"./` or `"][`.
_OPENING = r"(-?[0-9]|[^\x00-\x40\x5b-\x60\x7b-\x7f])"
_INSIDE = r'[^"\\\x00-\x1f{}%s]'


def record(**fields: Schema) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def list_of(item: Schema, *, brief: int, least: int = 0) -> Schema:
    return {"type": "array", "items": item, _BRIEF: brief} | ({"minItems": least} if least else {})


def text(*, brief: int = 40) -> Schema:
    """With `brief=0`, a very small model is not asked for this field at all."""
    return {"type": "string", _BRIEF: brief, _FORM: f"^{_OPENING}{_INSIDE % ''}*$"}


def name() -> Schema:
    """A very small model would otherwise name things after the options' letters, or as files."""
    return text() | {_FORM: f"^{_OPENING}{_INSIDE % '.:/=>,'}+$"}


def sentence(opening: str, end: str = ".") -> Schema:
    """Made to start this way, a very small model says what it sees, and echoes no label."""
    return text(brief=110) | {_FORM: f"^{opening}{_INSIDE % '.?'}{{8,}}[{end}]?$"}


def passage(opening: str) -> Schema:
    """For a very small model, up to three sentences."""
    return text(brief=330) | {_FORM: f"^{opening}({_INSIDE % '.'}{{1,200}}[.]){{1,3}}$"}


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def only_letters(schema: Schema) -> list[str] | None:
    """The letters to choose from, if a reply is to hold that choice and nothing else."""
    fields = schema.get("properties", {})
    letters: list[str] | None = fields["answer"].get("enum") if list(fields) == ["answer"] else None
    return letters


def portable(schema: Schema) -> Schema:
    return _rewritten(schema, _standard)


def bounded(schema: Schema, scale: int) -> Schema:
    """For the embedded model: every list and text ends. At scale 1 the brief bounds hold."""

    def bound(part: Schema) -> Schema:
        if part.get("type") == "object" and scale == 1:
            return record(**{k: v for k, v in part["properties"].items() if v.get(_BRIEF) != 0})
        if _BRIEF not in part:
            return part
        if part["type"] == "array":
            return _standard(part) | {"maxItems": max(part[_BRIEF], 1) * scale}
        form = {"pattern": part[_FORM]} if scale == 1 else {"minLength": 1}
        return _standard(part) | form | {"maxLength": (part[_BRIEF] or 200) * scale}

    return _rewritten(schema, bound)


def _standard(part: Schema) -> Schema:
    return {keyword: value for keyword, value in part.items() if keyword not in (_BRIEF, _FORM)}


def _rewritten(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """`change` applied to a schema and then to each schema inside it."""
    schema = dict(change(schema))
    if "items" in schema:
        schema["items"] = _rewritten(schema["items"], change)
    if "properties" in schema:
        schema["properties"] = {k: _rewritten(v, change) for k, v in schema["properties"].items()}
    return schema
