"""Bounds on the replies of weak models, which would otherwise write until they are cut off.

In the baselines that reason, a very small model takes more from a grammar than from instructions,
so its texts are given a form. Bounds go by a field's name and by the prompt that asks for it.
Only the embedded model, and servers that people run themselves, are sent them.
"""

from typing import Any

from bdog_graph.models.profiles import Profile

_Schema = dict[str, Any]
_TEXT = {"type": "string"}
_LARGER_MODELS_SCALE = 5  # times a very small model's
_MOST_ITEMS = 4  # which is also the length of a box
_SUB_QUESTIONS = 2
_MAY_BE_EMPTY = {
    "label": 60,
    "formula": 400,
    "rival": 80,
    "ruled_out_by": 300,
}  # with their most characters
# These prompts answer from earlier work. A very small model does that better without reasoning.
_ANSWERS_AT_ONCE = ("moderator", "ddcot", "corrected")
# Left free, a very small model opens a string with tokens such as `"./` or `"][`.
_OPENING = r"(-?[0-9]|[^\x00-\x40\x5b-\x60\x7b-\x7f])"
_INSIDE = r'[^"\\\x00-\x1f{}%s]'


def with_bounded_lists(schema: _Schema, most: int, field: str = "") -> _Schema:
    """A form's rows and the moderator's rulings are as many as they must be."""
    if field in ("answer", "rulings"):
        return schema
    if "properties" in schema:
        fields = {
            name: with_bounded_lists(e, most, name) for name, e in schema["properties"].items()
        }
        return schema | {"properties": fields}
    if "items" in schema:
        own = _MOST_ITEMS if field.startswith(("box", "bbox")) else most
        return {"maxItems": own} | schema | {"items": with_bounded_lists(schema["items"], most)}
    return schema


def bounded_schema(
    schema: _Schema, prompt: str | None, profile: Profile, *, has_images: bool
) -> _Schema:
    scale = 1 if profile.is_very_small else _LARGER_MODELS_SCALE

    def bounded(part: _Schema, field: str) -> _Schema:
        if field == "answer" and part["type"] == "object" and not profile.is_very_small:
            return part  # a form's texts and rows must never be cut, and a cell may be empty
        if part["type"] == "object":
            fields = {name: bounded(inner, name) for name, inner in part["properties"].items()}
            if profile.is_very_small and prompt in _ANSWERS_AT_ONCE:
                fields.pop("explanation", None)
            return part | {"properties": fields, "required": list(fields)}
        if part["type"] == "array":
            most = (_SUB_QUESTIONS if field == "sub_questions" else _MOST_ITEMS) * scale
            return part | {"items": bounded(part["items"], field), "maxItems": most}
        if part != _TEXT or field in _MAY_BE_EMPTY:
            return part | {"maxLength": _MAY_BE_EMPTY[field]} if part == _TEXT else part
        length, pattern = _text_form(field, prompt, has_images=has_images)
        form = {"pattern": pattern} if profile.is_very_small else {"minLength": 1}
        return part | form | {"maxLength": length * scale}

    return bounded(schema, "")


def _text_form(field: str, prompt: str | None, *, has_images: bool) -> tuple[int, str]:
    """The most characters, and a pattern."""
    # Made to start this way, the model says what it sees and echoes no label. The two sides open
    # differently, or else one would copy the other.
    seen = "The image also shows " if prompt == "mad_opponent" else "The image shows "
    opening = seen if has_images and field == "explanation" and prompt != "moderator" else "The "
    if field == "sub_questions":
        return _sentence("(What|Which|Where|How) ", "?")
    if field.startswith("answer_"):
        return _sentence(opening, ".")
    if field in ("explanation", "critique"):
        length = 200 if prompt in _ANSWERS_AT_ONCE else 330
        return length, f"^{opening}({_INSIDE % '.'}{{1,200}}[.]){{1,3}}$"
    return 80 if field in ("answer", "evidence") else 40, f"^{_OPENING}{_INSIDE % ''}*$"


def _sentence(opening: str, end: str) -> tuple[int, str]:
    return 110, f"^{opening}{_INSIDE % '.?'}{{8,}}[{end}]?$"
