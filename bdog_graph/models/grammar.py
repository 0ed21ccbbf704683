"""Bounds on the replies of the embedded model, which would otherwise write until it is cut off.

A very small model also takes more from a grammar than from instructions, so its texts are given a
form. Bounds go by a field's name and by the prompt that asks for it. Providers never see them.
"""

from __future__ import annotations

from bdog_graph.models.profiles import Profile
from bdog_graph.models.schema import TEXT, Schema, record

_LARGER_MODELS_ROOM = 5  # times a very small model's
_FIRST_GRAPH_ITEMS = {"objects": 5, "attributes": 3, "relations": 2}
_SUB_QUESTIONS = 2
_NAMES = ("objects", "name", "object", "attribute", "subject", "predicate")
# These prompts answer from earlier work. A very small model does that better without reasoning.
_ANSWERS_AT_ONCE = ("moderator", "ddcot", "corrected")
_REBUTTALS = ("opponent", "mad_opponent")
# Left free, a very small model opens a string with tokens such as `"./` or `"][`.
_OPENING = r"(-?[0-9]|[^\x00-\x40\x5b-\x60\x7b-\x7f])"
_INSIDE = r'[^"\\\x00-\x1f{}%s]'


def bounded_schema(
    schema: Schema, prompt: str | None, profile: Profile, *, has_images: bool
) -> Schema:
    scale = 1 if profile.is_very_small else _LARGER_MODELS_ROOM

    def bounded(part: Schema, field: str) -> Schema:
        if part["type"] == "object":
            fields = {name: bounded(inner, name) for name, inner in part["properties"].items()}
            if profile.is_very_small and prompt in _ANSWERS_AT_ONCE:
                fields.pop("reasoning", None)
            return record(**fields)
        if part["type"] == "array":
            most = _most_items(field, prompt) * scale
            return part | {"items": bounded(part["items"], field), "maxItems": most}
        if part != TEXT:
            return part
        length, pattern = _text_form(field, prompt, has_images=has_images)
        form = {"pattern": pattern} if profile.is_very_small else {"minLength": 1}
        return part | form | {"maxLength": length * scale}

    return bounded(schema, "")


def _most_items(field: str, prompt: str | None) -> int:
    if field == "sub_questions":
        return _SUB_QUESTIONS
    return _FIRST_GRAPH_ITEMS[field] if prompt == "blueprint" else 1


def _text_form(field: str, prompt: str | None, *, has_images: bool) -> tuple[int, str]:
    """The most characters, and a pattern."""
    # Made to start this way, the model says what it sees and echoes no label. The two sides open
    # differently, or else one would copy the other.
    seen = "The image also shows " if prompt in _REBUTTALS else "The image shows "
    opening = seen if has_images and field in ("evidence", "reasoning") else "The "
    if field in _NAMES:  # which it would otherwise take from the options' letters, or from files
        return 40, f"^{_OPENING}{_INSIDE % '.:/=>,'}+$"
    if field == "sub_questions":
        return _sentence("(What|Which|Where|How) ", "?")
    if field == "evidence" or field.startswith("answer_"):
        return _sentence(opening, ".")
    if field in ("reasoning", "critique"):
        length = 200 if prompt in _ANSWERS_AT_ONCE else 330
        return length, f"^{opening}({_INSIDE % '.'}{{1,200}}[.]){{1,3}}$"
    return 80 if field == "answer" else 40, f"^{_OPENING}{_INSIDE % ''}*$"


def _sentence(opening: str, end: str) -> tuple[int, str]:
    return 110, f"^{opening}{_INSIDE % '.?'}{{8,}}[{end}]?$"
