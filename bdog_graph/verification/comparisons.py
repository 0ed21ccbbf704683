"""Which of two things a comparison picks, going by the English words that ask for it."""

import re
from collections.abc import Sequence

from bdog_graph.blueprint.parts import canonical

_MORE = re.compile(
    r"(?i)\b(more|most|max(imum)?|"
    r"(great|larg|bigg|high|tall|long|heavi|wid|dear|deep|hott)e(r|st))\b"
)
_LESS = re.compile(
    r"(?i)\b(less|least|min(imum)?|(few|small|low|short|light|narrow|cheap|cold)e(r|st))\b"
)
# With these, more of the word may be less of the number: a higher rank, or a longer time ago.
_UNCLEAR = re.compile(r"(?i)\b(not|rank\w*|place|ago|recent\w*|negative|up|likely)\b|n't")


def winner_of(larger: str, smaller: str, *asking: str) -> str | None:
    """The first of those texts that asks for more or for less decides. None if that is unclear."""
    for text in asking:
        wants_more, wants_less = _MORE.search(text), _LESS.search(text)
        if wants_more or wants_less:
            is_clear = not (wants_more and wants_less) and not _UNCLEAR.search(text)
            return (larger if wants_more else smaller) if is_clear else None
    return None


def names_one_of(text: str, names: Sequence[str]) -> str | None:
    """The one of them that the text is, such as "bar A" for "A" or "the bar A"."""
    words = _words_of(text)
    meant = [name for name in names if words and _words_of(name)[-len(words) :] == words]
    return meant[0] if len(meant) == 1 else None


def _words_of(text: str) -> list[str]:
    return canonical(text).removesuffix(".").removeprefix("the ").split()
