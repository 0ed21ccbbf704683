"""Whether two readings give the same answer."""

from __future__ import annotations

from decimal import Decimal

from bdog_graph.question.answered import ROOT
from bdog_graph.question.answers import plain_words
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.question import Question
from bdog_graph.question.values import (
    DIGITS_OF_WORD,
    amount_in,
    amount_that_is,
    gist_of,
)

_CHANGE_THE_MEANING = {
    *("no", "not", "never", "non", "none", "neither", "without", "and", "or"),
    *("over", "under", "above", "below", "minus", "negative", "almost", "half", "dozen"),
    *(
        "hundred",
        "thousand",
        "million",
        "billion",
        "trillion",
        "lakh",
        "crore",
        "k",
        "m",
        "mn",
        "bn",
    ),
}


def agree(question: Question, path: str, first: FieldAnswer, second: FieldAnswer) -> bool:
    """A form's text is copied, so it must be the same. A question's may be put in other words."""
    if first.text is None or second.text is None or first.type != "text":
        return first.meaning == second.meaning or first.text == second.text
    ours, theirs = first.text, second.text
    amounts = [each for each in map(amount_that_is, (ours, theirs)) if each]
    currencies = {each.currency_sign for each in amounts} - {""}
    if len(currencies) > 1 or (amounts[1:] and set(amounts[0].signs).isdisjoint(amounts[1].signs)):
        return False
    if path != ROOT:
        is_a_code = ours.isdigit() and theirs.isdigit()  # 007 is not 7
        return ours == theirs if is_a_code else first.meaning == second.meaning
    short, long = sorted(map(_telling_words, (ours, theirs)), key=len)
    is_derived = any(each.basis == "derived" for each in first.grounds[:1])
    return (
        first.meaning == second.meaning
        or (is_derived and _round_alike(ours, theirs))
        or _only_says_more(short, long, question.text)
    )


def _round_alike(first: str, second: str) -> bool:
    """As 33.3 and 33.33 do, when a question does not say how many decimals it wants."""
    amounts = [each for each in map(amount_in, (first, second)) if each is not None]
    places = min((-int(each.as_tuple().exponent) for each in amounts), default=0)
    return (
        len(amounts) == 2
        and places > 0
        and abs(amounts[0] - amounts[1]) <= Decimal(5).scaleb(-places - 1)
    )


def _telling_words(text: str) -> list[str]:
    words = (DIGITS_OF_WORD.get(each, each) for each in plain_words(text).split())
    return [each for each in words if gist_of(each) or each in ("and", "or", "-")]


def _only_says_more(short: list[str], long: list[str], question: str) -> bool:
    """As "There are three bananas" does to "3", and "on a wooden stand" to "on the stand".

    It may repeat the question's words, and add one of its own that changes no meaning.
    """
    rest, asked = iter(long), {each.rstrip("s") for each in gist_of(question)}
    if not (short and all(word in rest for word in short)):
        return False
    added = [each.rstrip("s") for each in long if each not in short]
    own = [each for each in added if each not in asked]
    # Asked "Pears or plums?", an answer that names both has chosen the first.
    is_a_choice = all(each.rstrip("s") in asked for each in short)
    if (
        not all(map(str.isalpha, own))
        or any({each, f"{each}s"} & _CHANGE_THE_MEANING for each in added)
        or (is_a_choice and long[0] != short[0])
    ):
        return False
    return len(own) <= (len(short) > 1 or not short[0].isalpha())
