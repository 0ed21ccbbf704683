"""One short question to a very small model: what it is shown, and what it replies."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Sequence

from bdog_graph.base.answers import ROOT
from bdog_graph.base.question import Question
from bdog_graph.base.result import SECOND_READING, Reading, Sample
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.values.plain import gist_of
from bdog_graph.blueprint.regions import WHOLE, Region, around
from bdog_graph.documents.images import size_of
from bdog_graph.engine.answering import answer_schema, read_verdict
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.evidence.printed_answer import check_answer
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.models.replies import Reply
from bdog_graph.roles.strategies.briefing import reviewers_word
from bdog_graph.roles.strategies.readings import orders_of, read_by_words, read_in_order
from bdog_graph.roles.strategies.weighing import is_beyond_doubt

_DEBATERS = ("proponent", "opponent")
_ENLARGED = 2  # times the usual edge, for a close-up
_WORTH_ENLARGING = 1.5  # times the usual edge, for a picture
_A_LABEL = 6  # words
A_PAGE = 10  # lines of text


async def take_sample(
    step: Step, role: str, author: str, facts: Sequence[str], close_up: Region | None = None
) -> Sample:
    """Each role is asked in another way, so that each brings something that the others lack.

    With options, their order changes, and the first opponent is not shown them at all. Without,
    the opponent is not shown the tools' findings, and so cannot copy a misreading from them.
    """
    question, order = step.question, None
    is_hidden = step.settings.hide_options and role != "moderator"
    if question.choices and not (is_hidden or (role, step.seat) == ("opponent", 0)):
        orders = orders_of(question)
        turn = 2 * step.seat + (role == "proponent") if role in _DEBATERS else 0
        order = orders[turn % len(orders)]
    with_findings = role != "opponent" or bool(question.choices)
    name = f"{author}, round {step.round}" if role != "blueprint" else role
    prompt = await _prompt(step, role, facts, close_up, with_findings=with_findings)
    return await _sample(step, name, role, author, prompt, order)


async def second_samples(step: Step, close_up: Region | None) -> list[Sample]:
    """With options that it is torn between, in every other order of them, and by their words."""
    prompt = await _prompt(step, "opponent", [], close_up, with_findings=False)

    def asked(order: list[str] | None, number: int = 0) -> Awaitable[Sample]:
        name = f"{SECOND_READING}, way {number + 1}" if number else SECOND_READING
        return _sample(step, name, "opponent", SECOND_READING, prompt, order)

    is_lettered = step.question.choices and not step.settings.hide_options
    turned, *others = [*(orders_of(step.question)[1:] if is_lettered else []), None]
    second = await asked(turned)
    if is_beyond_doubt(step.state, step.question, [*step.state.glances, second]):
        return [second]
    return [second, *await asyncio.gather(*(asked(e, n) for n, e in enumerate(others, 1)))]


async def _prompt(
    step: Step, role: str, facts: Sequence[str], close_up: Region | None, *, with_findings: bool
) -> Prompt:
    sees_more = close_up is not None or (role == "opponent" and bool(step.state.found))
    values = reviewers_word(step.state) | {
        "facts": facts,
        "reworded_for": role if role in _DEBATERS and not sees_more else None,
    }
    page = likeliest_page(step)
    shown = close_up or (None if page is None else Region(image=page, box=list(WHOLE)))
    return Prompt(
        "glance",
        values,
        close_ups={shown: None} if shown else {},
        show_pictures=shown is None,
        show_findings=with_findings and bool(step.state.found),
        about=step.asked_in_all,
        image_edge=_ENLARGED * step.image_edge(await step.profile(role)) if close_up else None,
    )


async def _sample(
    step: Step, name: str, role: str, author: str, prompt: Prompt, order: list[str] | None
) -> Sample:
    """Options that are given no `order` are scored by their words."""
    if len(step.pages) > 1 and (page := likeliest_page(step)) is not None:
        step = step.on_pages([page])
    if not step.question.choices:
        reading = await read_a_phrase(step, name, role, prompt)
    elif order is None:
        reading = await read_by_words(step, name, role, prompt)
    else:
        reading = await read_in_order(step, name, role, prompt, order)
    return Sample(
        author=author,
        reading=_by_text(reading, step.question),
        is_close=prompt.image_edge is not None,
        saw_findings=prompt.show_findings,
        path=step.path,
    )


async def region_to_enlarge(step: Step, role: str) -> Region | None:
    """It cannot point, so code chooses: the text, if that fills little of the picture, or else all
    of the picture. None if a closer look would show nothing new."""
    state, profile = step.state, await step.profile(role)
    edge = step.image_edge(profile)
    number = 0 if len(state.question.images) == 1 else likeliest_page(step)
    if ZOOM not in step.settings.tools or number is None or edge > profile.image_edge:
        return None
    whole = Region(image=number, box=list(WHOLE))
    lines = [each.region for each in state.printed.lines if each.region.image == number]
    is_mostly_text = len(lines) >= A_PAGE and not state.question.choices
    if (
        not is_mostly_text
        and max(size_of(await step.image_loader.close_up(whole))) < _WORTH_ENLARGING * edge
    ):
        return None
    page = around(lines) if is_mostly_text else None
    return page if page and page.width * page.height < 0.4 else whole


def likeliest_page(step: Step) -> int | None:
    """Of a document. So small a model gets lost among several pages, and each costs seconds.

    A form's fields share the page that has most of all their words, so that it is read only once.
    A field goes elsewhere if none of its own words is there.
    """
    state, question = step.state, step.state.question
    if len(question.pages) < 2 or not all(question.pages) or not state.printed.lines:
        return None
    asked, by_page = gist_of(question.text), dict[int, set[str]]()
    # In a paragraph of small text, most words occur by chance.
    for line in state.printed.lines if step.path else ():
        words = gist_of(line.text)
        by_page.setdefault(line.region.image, set()).update(words if len(words) <= _A_LABEL else ())
    in_all = gist_of(step.asked_in_all)
    shared = max(by_page, key=lambda page: len(by_page[page] & in_all), default=None)
    if shared is not None and (
        asked & by_page[shared] or not any(asked & e for e in by_page.values())
    ):
        return shared
    for first in state.glances[:1]:
        for note in check_answer(state, first.reading.answer).findings:
            if note.region:
                return note.region.image
    return max(state.printed.lines, key=lambda line: len(asked & gist_of(line.text))).region.image


async def read_a_phrase(step: Step, name: str, role: str, prompt: Prompt) -> Reading:
    def read(reply: Reply) -> Reading:
        said = read_verdict(reply, step).answers[ROOT].said[:MAX_TEXT_LENGTH]
        odds = {said: round(math.exp(reply.likelihoods[0]), 6)}
        return Reading(kind="phrase", answer=said, probabilities=odds)

    schema, sample = answer_schema(step.question), step.seat or None
    return await step.ask(name, role, prompt, schema, read, sample=sample)


def _by_text(reading: Reading, question: Question) -> Reading:
    """A letter means another option in each order, and a field's options have none."""
    odds = sorted((reading.probabilities or {reading.answer: 1}).items(), key=lambda pair: pair[1])
    changes = {
        "answer": question.text_of(reading.answer),
        "order": [question.text_of(letter) for letter in reading.order],
        "probabilities": {question.text_of(letter): share for letter, share in odds},
    }
    return reading.model_copy(update=changes)
