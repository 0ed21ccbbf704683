"""How a method came to its first answer, and what the debate made of it, in words."""

from __future__ import annotations

from bdog_graph.base.result import FirstAnswer, Reading, Round


def first_answer_notes(first: FirstAnswer) -> list[str]:
    named = first.answer_text
    named = named if named == first.answer else f"{first.answer}. {named}"
    if len(first.readings) == 1:
        return [f"First answer: {named} ({first.confidence:.0%})"]
    pooled = f"First answer: {named}, with confidence {first.confidence:.0%}"
    return [*map(_described, first.readings), pooled]


def lead_notes(finished: Round) -> list[str]:
    if finished.lead is None:
        return []
    ahead = "challenger" if finished.lead > 0 else "first answer"
    gap = f"The {ahead} leads by {abs(finished.lead):.0%}" if finished.lead else "Neither leads"
    return [f"{gap}."]


def _described(reading: Reading) -> str:
    how = f"Options in the order {' '.join(reading.order)}" if reading.order else "A reading"
    how = "Options as a reply in its own words" if reading.kind == "words" else how
    odds = f" ({reading.probabilities[reading.answer]:.0%})" if reading.probabilities else ""
    return f"{how}: {reading.answer}{odds}"
