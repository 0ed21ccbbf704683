"""One short question to a very small model: what it is shown, and what it replies."""

from __future__ import annotations

import math
from collections.abc import Sequence

from bdog_graph.blueprint.regions import WHOLE, Region, around
from bdog_graph.engine.answering import answer_schema, read_verdict
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.evidence.printed_answer import check_answer
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.models.replies import Reply
from bdog_graph.question.answered import ROOT
from bdog_graph.question.images import size_of
from bdog_graph.question.question import Question
from bdog_graph.question.values import gist_of
from bdog_graph.result import Glance, Reading
from bdog_graph.roles.asking.briefing import reviewers_word
from bdog_graph.roles.asking.readings import orders_of, read_by_words, read_in_order
from bdog_graph.state import State
from bdog_graph.tools.registry import ZOOM

_ENLARGED = 2  # times the usual edge, for a close-up
_WORTH_ENLARGING = 1.5  # times the usual edge, for a picture
A_PAGE = 10  # lines of print


async def glance(
    step: Step, role: str, author: str, facts: Sequence[str], close_up: Region | None = None
) -> Glance:
    """Each role is asked in another way, so that each brings something that the others lack.

    With options, their order changes, and the first opponent is not shown them at all. Without,
    the opponent is not shown the tools' findings, and so cannot copy a misreading from them.
    """
    question, is_debater = step.question, role in ("proponent", "opponent")
    name = f"{author}, round {step.round}" if role != "blueprint" else role
    with_findings = bool(step.state.found) and (role != "opponent" or bool(question.choices))
    sees_more = close_up is not None or (role == "opponent" and bool(step.state.found))
    values = reviewers_word(step.state) | {
        "facts": facts,
        "reworded_for": role if is_debater and not sees_more else None,
    }
    page = _likeliest_page(step.state)
    shown = close_up or (None if page is None else Region(image=page, box=list(WHOLE)))
    prompt = Prompt(
        "glance",
        values,
        close_ups={shown: None} if shown else {},
        show_pictures=shown is None,
        show_findings=with_findings,
        image_edge=_ENLARGED * step.image_edge(await step.profile(role)) if close_up else None,
    )
    is_hidden = step.settings.hide_options and role != "moderator"
    if not question.choices:
        reading = await _read_a_phrase(step, name, role, prompt)
    elif is_hidden or (role, step.seat) == ("opponent", 0):
        reading = await read_by_words(step, name, role, prompt)
    else:
        orders = orders_of(question)
        turn = 2 * step.seat + (role == "proponent") if is_debater else 0
        reading = await read_in_order(step, name, role, prompt, orders[turn % len(orders)])
    return Glance(
        author=author,
        reading=_by_text(reading, question),
        is_close=close_up is not None,
        saw_findings=with_findings,
        path=step.path,
    )


async def where_to_look(step: Step, role: str) -> Region | None:
    """It cannot point, so code chooses: the print, if that fills little of the picture, or else all
    of the picture. None if a closer look would show nothing new."""
    state, profile = step.state, await step.profile(role)
    edge = step.image_edge(profile)
    number = 0 if len(state.question.images) == 1 else _likeliest_page(state)
    if ZOOM not in step.settings.tools or number is None or edge > profile.image_edge:
        return None
    whole = Region(image=number, box=list(WHOLE))
    lines = [each.region for each in state.printed.lines if each.region.image == number]
    reads_print = len(lines) >= A_PAGE and not state.question.choices
    if not reads_print and max(size_of(await step.sight.close_up(whole))) < _WORTH_ENLARGING * edge:
        return None
    page = around(lines) if reads_print else None
    return page if page and page.width * page.height < 0.4 else whole


def _likeliest_page(state: State) -> int | None:
    """Of a document, the page where the first answer is printed, or else that has most of the
    question's words. So small a model gets lost among several pages, and each costs seconds."""
    question = state.question
    if len(question.pages) < 2 or not all(question.pages) or not state.printed.lines:
        return None
    for first in state.glances[:1]:
        for note in check_answer(state, first.reading.answer).findings:
            if note.region:
                return note.region.image
    asked = gist_of(question.text)
    return max(state.printed.lines, key=lambda line: len(asked & gist_of(line.text))).region.image


async def _read_a_phrase(step: Step, name: str, role: str, prompt: Prompt) -> Reading:
    def read(reply: Reply) -> Reading:
        said = read_verdict(reply, step).answers[ROOT].said[:MAX_TEXT_LENGTH]
        odds = {said: round(math.exp(reply.likelihoods[0]), 6)}
        return Reading(kind="phrase", answer=said, probabilities=odds)

    schema, sample = answer_schema(step.question), step.seat or None
    return await step.ask(name, role, prompt, schema, read, sample=sample)


def _by_text(reading: Reading, question: Question) -> Reading:
    """Letters would change their meaning when `adaptive` swaps the options."""
    odds = sorted((reading.probabilities or {reading.answer: 1}).items(), key=lambda pair: pair[1])
    changes = {
        "answer": question.text_of(reading.answer),
        "order": [question.text_of(letter) for letter in reading.order],
        "probabilities": {question.text_of(letter): share for letter, share in odds},
    }
    return reading.model_copy(update=changes)
