"""How items of a graph are compared, and how each is written as one line."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

# Identifies one item in canonical form. Its length tells the kind:
# (entity), (entity, attribute) or (source, label, target).
Key = tuple[str, ...]
ROW = re.compile(r"(?P<table>.+?)\[(?P<number>[0-9]{1,6}(?:\.[0-9]{1,6})?)\]")


def one_line(text: str) -> str:
    """Line breaks and control characters become spaces, so an item is one line anywhere."""
    if text.isprintable():
        return " ".join(text.split())
    kept = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    return " ".join("".join(kept).split())


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """What is compared: letter case and spacing are ignored."""
    folded = unicodedata.normalize("NFC", text.casefold())
    return " ".join(folded.replace("_", " ").split()) or text


def key_of(*parts: str) -> Key:
    return tuple(canonical(part) for part in parts)


def line_of(parts: tuple[str, ...], value: str | None = None) -> str:
    """An item as one line, the way that models and people read it."""
    if len(parts) == 2:
        return f"{parts[0]}: {parts[1]} = {value}" if value else ": ".join(parts)
    return " -> ".join(parts)


def is_a_row(name: str) -> bool:
    """A table's row is an entity such as `lines[3]`. The graph's size limit does not count it."""
    return name.endswith("]") and ROW.fullmatch(name) is not None


def entities_of(key: Key) -> set[str]:
    """The entities that an item cannot exist without."""
    return {key[0], key[2]} if len(key) == 3 else {key[0]}


NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
