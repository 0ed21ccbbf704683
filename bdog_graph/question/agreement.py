"""Whether two readings give the same answer."""

from __future__ import annotations

from decimal import Decimal

from bdog_graph.question.answered import ROOT
from bdog_graph.question.answers import plain_words
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.question import Question
from bdog_graph.question.values import amount_in, gist_of, meaning_of, value_within


def agree(question: Question, path: str, first: FieldAnswer, second: FieldAnswer) -> bool:
    """A form's text is copied, so it must be the same. A question's may be put in other words."""
    if first.text is None or second.text is None or first.type != "text":
        return first.meaning == second.meaning or first.text == second.text
    ours, theirs = first.text, second.text
    if path != ROOT:
        is_a_code = ours.isdigit() and theirs.isdigit()  # 007 is not 7
        return ours == theirs if is_a_code else first.meaning == second.meaning
    if _sense(ours, question) == _sense(theirs, question):
        return True
    if any(each.basis == "derived" for each in first.grounds[:1]) and _round_alike(ours, theirs):
        return True
    return _adds_a_detail(ours, theirs) or _adds_a_detail(theirs, ours)


def _round_alike(first: str, second: str) -> bool:
    """As 33.3 and 33.33 do, when a question does not say how many decimals it wants."""
    amounts = [each for each in map(amount_in, (first, second)) if each is not None]
    places = min((-int(each.as_tuple().exponent) for each in amounts), default=0)
    return (
        len(amounts) == 2
        and places > 0
        and abs(amounts[0] - amounts[1]) <= Decimal(5).scaleb(-places - 1)
    )


def _adds_a_detail(answer: str, other: str) -> bool:
    """As "on a wooden TV stand" does to "on the TV stand": one more word, which denies nothing.

    A unit after a bare number is such a detail too.
    """
    is_scaled = bool(gist_of(answer) & {"hundred", "thousand", "million", "billion", "trillion"})
    bare = answer if is_scaled else value_within(answer)
    if bare != answer and meaning_of(bare) == meaning_of(other):
        return True
    ours, theirs = gist_of(answer), gist_of(other)
    added = "".join(ours - theirs)
    is_one_more = len(theirs) >= 2 and theirs < ours and len(ours) == len(theirs) + 1
    is_a_list = {"and", "or"} & set(plain_words(answer).split())
    return is_one_more and added.isalpha() and added not in ("no", "not") and not is_a_list


def _sense(answer: str, question: Question) -> object:
    """Asked how many bananas there are, "3" and "There are three bananas" are one answer."""
    meaning = meaning_of(answer)
    if not isinstance(meaning, str):
        return meaning
    new = gist_of(answer) - gist_of(question.text)
    # An answer that picks one of the question's own words keeps all of them.
    words = [
        word for word in plain_words(answer).split() if gist_of(word) & new or not word.isalnum()
    ]
    return meaning_of(" ".join(words)) if new and words else meaning
