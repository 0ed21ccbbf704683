"""From several readings of one question to an answer and a confidence. No model is called."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from bdog_graph.question.answered import ROOT, ConfidenceSource
from bdog_graph.question.answers import plain_words
from bdog_graph.question.question import Question
from bdog_graph.question.values import gist_of, meaning_of, plainest, value_within
from bdog_graph.result import Reading
from bdog_graph.state import Verdict

Odds = dict[str, float]
# Both were fitted on the tuning questions. Raw probabilities are far too sure of themselves.
_TEMPERATURE = 3.0
_WEIGHT_OF_WORDS = 0.5
_FLOOR = 1e-6  # for an option that a provider did not list


def reading_of(verdict: Verdict, order: Sequence[str] = ()) -> Reading:
    return Reading(
        kind="letters",
        order=list(order),
        answer=verdict.answers[ROOT].said,
        probabilities=verdict.probabilities,
    )


def source_of(readings: Sequence[Reading]) -> ConfidenceSource:
    return "probabilities" if all(each.probabilities for each in readings) else "agreement"


def pooled(readings: Sequence[Reading], question: Question) -> Odds:
    """Each answer's share, the leader first. Of two that tie, the one that was read first."""
    if source_of(readings) == "agreement":
        return _by_agreement(readings, question)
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


def _by_agreement(readings: Sequence[Reading], question: Question) -> Odds:
    senses = [_sense(each.answer, question) for each in readings]
    said = list(zip(senses, readings, strict=True))
    answers = [plainest(each.answer for its, each in said if its == sense) for sense in senses]
    votes = Counter(
        next((other for other in answers if _adds_a_detail(answer, other)), answer)
        for answer in answers
    )
    return {answer: count / len(readings) for answer, count in votes.most_common()}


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
    if question.choices:
        return answer
    meaning = meaning_of(answer)
    if not isinstance(meaning, str):
        return meaning
    new = gist_of(answer) - gist_of(question.text)
    # An answer that picks one of the question's own words keeps all of them.
    words = [
        word for word in plain_words(answer).split() if gist_of(word) & new or not word.isalnum()
    ]
    return meaning_of(" ".join(words)) if new and words else meaning
