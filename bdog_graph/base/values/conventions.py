"""How one document prints its numbers and dates, as far as that is known."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

ARABIC_POINT = "\u066b"
_SPELLINGS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufe63", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2019\u02bc\u066c", "'"),
    "\u066a": "%",
}


@dataclass(frozen=True)
class Conventions:
    """`question/infer_conventions.py` works them out. With none known, `1.250` has two meanings."""

    locale: str | None = None
    # Of "." and ",": what each means before exactly three digits. A mark that is in neither is
    # undecided, and so is one that is `disputed`: the document goes against the locale.
    decimal_marks: str = ""
    group_marks: str = ""
    disputed: str = ""
    has_no_cents: bool = False  # then either mark parts the thousands of a price
    groups_by_space: bool | None = None
    brackets_mean_minus: bool = False
    date_order: str | None = None  # DMY, MDY or YMD


UNKNOWN = Conventions()


def in_plain_characters(text: str) -> str:
    """With one kind of digit, dash, space and apostrophe. Each character keeps its place."""
    return text if text.isascii() else "".join(map(_plain, text))


@lru_cache(4096)
def _plain(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    # Only the wide forms are replaced, so that a raised digit does not become part of a number.
    is_wide = unicodedata.decomposition(character).startswith("<wide>")
    return unicodedata.normalize("NFKC", character)[0] if is_wide else character
