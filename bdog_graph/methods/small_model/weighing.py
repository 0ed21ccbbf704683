"""From a very small model's replies to the answer that they favour. No model is called."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from bdog_graph.base.question import Question
from bdog_graph.base.result import Reading, Sample
from bdog_graph.base.values.agreement import letters_and_digits, same_answer, value_within
from bdog_graph.base.values.amounts import amount_in
from bdog_graph.documents.labelled import Mention, has_an_amount, mentions
from bdog_graph.methods.state import MethodState
from bdog_graph.verification.text_check import check_answer, quoted_part

Odds = dict[str, float]
# Both were fitted on the tuning questions. Raw probabilities are far too sure of themselves.
_TEMPERATURE = 3.0
_WEIGHT_OF_WORDS = 0.5
_FLOOR = 1e-6  # for an option that a provider did not list
# These were chosen on the tuning questions.
_NOT_PRINTED = 0.4  # the weight of a reply that was looked for in the page text and not found
_SEVERAL_NUMBERS = 0.2
_SURE = 0.7
_SURE_OF_AN_OPTION = 0.9
_LONGEST_PHRASE = 8  # words


def pooled(readings: Sequence[Reading]) -> Odds:
    """Each answer's share, the leader first. Of two that tie, the one that was read first."""
    letters = [_logs(each) for each in readings if each.kind == "letters"]
    words = [_logs(each) for each in readings if each.kind == "words"]
    scores = {
        answer: fmean([logs[answer] for logs in letters] or [0])
        + _WEIGHT_OF_WORDS * sum(logs[answer] for logs in words)
        for answer in (letters or words)[0]
    }
    odds = softmax({answer: score / _TEMPERATURE for answer, score in scores.items()})
    return dict(sorted(odds.items(), key=lambda pair: -pair[1]))


def softmax(scores: Mapping[str, float]) -> Odds:
    weights = {key: math.exp(score - max(scores.values())) for key, score in scores.items()}
    return {key: round(weight / sum(weights.values()), 6) for key, weight in weights.items()}


def _logs(reading: Reading) -> Odds:
    return {k: math.log(max(p, _FLOOR)) for k, p in (reading.probabilities or {}).items()}


def weighed(state: MethodState, question: Question, samples: Sequence[Sample]) -> Odds:
    """By each answer's text, the leader first.

    Free-text shares add up to less than one when the model was unsure or the page text disagrees.
    """
    if question.choices:
        options = set(question.choices)
        readings = [g.reading for g in samples if set(g.reading.probabilities or ()) == options]
        return pooled(readings) if readings else {}
    weights: defaultdict[str, float] = defaultdict(float)
    for each in samples:
        # The root keeps a long reply, whose probability is always low, from counting for nothing.
        weight = math.sqrt(_probability(each)) / len(samples)
        answer, share = _answer_meant(state, each.reading.answer)
        weights[next((e for e in weights if same_answer(e, answer)), answer)] += weight * share
    return {a: round(w, 6) for a, w in sorted(weights.items(), key=lambda pair: -pair[1])}


def is_beyond_doubt(state: MethodState, question: Question, samples: Sequence[Sample]) -> bool:
    """Whether the replies so far agree, are sure and, if free text, are printed where expected."""
    if not (odds := weighed(state, question, samples)):
        return False
    if question.choices:
        return len(samples) > 1 and max(odds.values()) >= _SURE_OF_AN_OPTION
    said = samples[0].reading.answer
    is_sure = len(odds) == 1 and _probability(samples[0]) >= _SURE
    return is_sure and _is_one_quote(state, said) and not _strays(state, said)


def mentions_beside(state: MethodState, answer: str) -> list[Mention]:
    """The labels that the question mentions and the answer is in line with, each with that line."""
    if not check_answer(state, answer).is_printed:
        return []
    places = state.printed.where(quoted_part(state, answer))
    return [
        Mention(each.label, list(spans[0].lines))
        for each in mentions(state.question.text, state.printed)
        if (spans := [span for span in places if span.lines[0] in each.in_line])
    ]


def _strays(state: MethodState, said: str) -> bool:
    """The question mentions a label with a number in line with it, and this is another number."""
    if amount_in(value_within(said)) is None:
        return False
    mentioned = mentions(state.question.text, state.printed)
    is_labelled = any(has_an_amount(each.in_line) for each in mentioned)
    return is_labelled and not mentions_beside(state, said)


def _probability(each: Sample) -> float:
    return (each.reading.probabilities or {}).get(each.reading.answer, 1)


def _is_one_quote(state: MethodState, said: str) -> bool:
    return check_answer(state, said).is_printed and not _is_several_numbers(said)


def _is_several_numbers(said: str) -> bool:
    """Two numbers from neighbouring columns are both printed, but make no answer."""
    parts = value_within(said).split()
    return amount_in(" ".join(parts)) is None and None not in map(amount_in, parts)


def _answer_meant(state: MethodState, said: str) -> tuple[str, float]:
    """What a reply counts for, and how much. Text that only resembles it counts for nothing."""
    value = quoted_part(state, said)
    if _is_one_quote(state, said):
        return _in_full(state, value), 1
    if not (state.found and check_answer(state, said).findings):
        return said, 1
    return value, _SEVERAL_NUMBERS if _is_several_numbers(said) else _NOT_PRINTED


def _in_full(state: MethodState, text: str) -> str:
    """A small model often gives only the start or the end of a phrase that has a row to itself.

    The reply stays as it is if it is a whole line anywhere, or if the rest of the line is
    something else: a number, a label or a sentence.
    """
    if amount_in(text) is not None:
        return re.sub(r"(?<=\d) (?=\d)", "", text)
    if state.printed.value_in(text):
        return text
    part, alone = letters_and_digits(text), {row[0] for row in state.printed.rows if len(row) == 1}
    lines = {
        span.lines[0]: letters_and_digits(span.lines[0].text) for span in state.printed.where(text)
    }
    phrases = (
        line.text
        for line, whole in lines.items()
        if line in alone
        and (whole.startswith(part) or whole.endswith(part))
        and whole.replace(part, "").isalpha()
        and len(line.text.split()) <= _LONGEST_PHRASE
        and ":" not in line.text
    )
    return text if part in lines.values() else next(phrases, text)
