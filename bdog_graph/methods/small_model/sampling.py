"""One short question to a very small model: what it is shown, and what it replies."""

import asyncio
import math
from collections.abc import Awaitable, Sequence
from dataclasses import replace

from bdog_graph.base.answers import ROOT
from bdog_graph.base.question import Question
from bdog_graph.base.result import SECOND_READING, Reading, Sample
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.values.agreement import gist_of
from bdog_graph.blueprint.regions import WHOLE, Region, around
from bdog_graph.debate.answer_formats import read_verdict
from bdog_graph.debate.prompting import ask_model, message_of, prepared
from bdog_graph.debate.seams import DEBATERS, ContextProvider, Prompt
from bdog_graph.documents.images import Picture, size_of
from bdog_graph.documents.labelled import mentions
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.methods.answering import ask_for_verdict
from bdog_graph.methods.small_model.weighing import is_beyond_doubt, softmax
from bdog_graph.methods.state import Runtime
from bdog_graph.models.replies import Reply
from bdog_graph.models.request import TEXT, Request, record
from bdog_graph.verification.context import text_of_row
from bdog_graph.verification.option_orders import Shortlist, orders_of
from bdog_graph.verification.text_check import check_answer

_ENLARGED = 2  # times the usual edge, for a close-up
_WORTH_ENLARGING = 1.5  # times the usual edge, for a picture
_LITTLE = 0.4  # of a picture's area
_A_LABEL = 6  # words
_LONGEST_PREFACE = 3_000  # characters
A_PAGE = 10  # lines of text


class ForAVerySmallModel(ContextProvider):
    """It gets less of the page text, in plain lines, and the rows that the question mentions."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        if not (await runtime.models.profile(prompt.role)).is_very_small:
            return
        state = runtime.state
        mentioned = [] if prompt.is_blind else mentions(state.question.text, state.printed)
        prompt.longest_preface = _LONGEST_PREFACE
        prompt.values["very_small"] = True
        prompt.values["mentions"] = [f"{e.label.text}: {text_of_row(e.in_line)}" for e in mentioned]


async def take_sample(
    runtime: Runtime, role: str, author: str, facts: Sequence[str], close_up: Region | None = None
) -> Sample:
    """Each role is asked in another way, so that each brings something that the others lack.

    With options, their order changes, and the first opponent is not shown them at all. Without,
    the opponent is not shown the tools' findings, and so cannot copy a misreading from them.
    """
    question, order = runtime.question, None
    is_hidden = runtime.settings.hide_options and role != "moderator"
    by_words = (role, runtime.state.seat) == ("opponent", 0) and await _can_score(runtime, role)
    if question.choices and not (is_hidden or by_words):
        orders = orders_of(question)
        turn = 2 * runtime.state.seat + (role == "proponent") if role in DEBATERS else 0
        order = orders[turn % len(orders)]
    with_findings = role != "opponent" or bool(question.choices)
    name = f"{author}, round {runtime.state.round}" if role != "blueprint" else role
    prompt = await _prompt(runtime, role, facts, close_up, with_findings=with_findings)
    return await _sample(runtime, name, author, prompt, order)


async def second_samples(runtime: Runtime, close_up: Region | None) -> list[Sample]:
    """With options that it is torn between, in every other order of them, and by their words."""
    prompt = await _prompt(runtime, "opponent", [], close_up, with_findings=False)

    def asked(order: list[str] | None, number: int = 0) -> Awaitable[Sample]:
        name = f"{SECOND_READING}, way {number + 1}" if number else SECOND_READING
        return _sample(runtime, name, SECOND_READING, prompt, order)

    is_lettered = runtime.question.choices and not runtime.settings.hide_options
    ways: list[list[str] | None] = [*orders_of(runtime.question)[1:]] if is_lettered else []
    if not ways or await _can_score(runtime, "opponent"):
        ways.append(None)
    turned, *others = ways
    second = await asked(turned)
    if is_beyond_doubt(runtime.state, runtime.question, [*runtime.state.glances, second]):
        return [second]
    return [second, *await asyncio.gather(*(asked(e, n) for n, e in enumerate(others, 1)))]


async def _can_score(runtime: Runtime, role: str) -> bool:
    return (await runtime.models.profile(role)).scores_given_replies


async def _prompt(
    runtime: Runtime,
    role: str,
    facts: Sequence[str],
    close_up: Region | None,
    *,
    with_findings: bool,
) -> Prompt:
    sees_more = close_up is not None or (role == "opponent" and bool(runtime.state.found))
    prompt = Prompt(
        "glance",
        role,
        {"facts": facts, "reworded_for": role if role in DEBATERS and not sees_more else None},
        is_blind=not (with_findings and runtime.state.found),
        image_edge=_ENLARGED * await _image_edge(runtime, role) if close_up else None,
    )
    page = likeliest_page(runtime)
    shown = close_up or (None if page is None else Region(image=page, box=list(WHOLE)))
    if shown is None:
        return prompt
    return await showing_only(runtime, prompt, await runtime.resources.images.close_up(shown))


async def showing_only(runtime: Runtime, prompt: Prompt, picture: Picture) -> Prompt:
    details = await runtime.resources.images.as_detail(runtime, prompt, picture)
    return replace(prompt, show_pictures=False, details=details)


async def _image_edge(runtime: Runtime, role: str) -> int:
    return runtime.settings.image_edge or (await runtime.models.profile(role)).image_edge


async def _sample(
    runtime: Runtime, name: str, author: str, prompt: Prompt, order: list[str] | None
) -> Sample:
    """Options that are given no `order` are scored by their words."""
    if len(runtime.pages) > 1 and (page := likeliest_page(runtime)) is not None:
        runtime = runtime.on_pages([page])
    if not runtime.question.choices:
        reading = await read_a_phrase(runtime, name, prompt)
    elif order is None:
        reading = await read_by_words(runtime, name, prompt)
    else:
        reading = await read_in_order(runtime, name, prompt, order)
    return Sample(
        author=author,
        reading=_by_text(reading, runtime.question),
        is_close=prompt.image_edge is not None,
        saw_findings=not prompt.is_blind,
        path=runtime.path,
    )


async def region_to_enlarge(runtime: Runtime, role: str) -> Region | None:
    """It cannot point, so code chooses: the text, if that fills little of the picture, or else all
    of the picture. None if a closer look would show nothing new."""
    state, profile = runtime.state, await runtime.models.profile(role)
    edge = await _image_edge(runtime, role)
    number = 0 if len(state.question.images) == 1 else likeliest_page(runtime)
    if ZOOM not in runtime.settings.tools or number is None or edge > profile.image_edge:
        return None
    whole = Region(image=number, box=list(WHOLE))
    lines = [each.region for each in state.printed.lines if each.region.image == number]
    if len(lines) >= A_PAGE and not state.question.choices:
        text = around(lines)
        return text if text.area < _LITTLE else whole
    picture = await runtime.resources.images.close_up(whole)
    return whole if max(size_of(picture)) >= _WORTH_ENLARGING * edge else None


def likeliest_page(runtime: Runtime) -> int | None:
    """Of a document. So small a model gets lost among several pages, and each costs seconds.

    A form's fields share the page that has most of all their words, so that it is read only once.
    A field goes elsewhere if none of its own words is there.
    """
    state, question = runtime.state, runtime.state.question
    if len(question.pages) < 2 or not all(question.pages) or not state.printed.lines:
        return None
    asked, by_page = gist_of(question.text), dict[int, set[str]]()
    # In a paragraph of small text, most words occur by chance.
    for line in state.printed.lines if runtime.path else ():
        words = gist_of(line.text)
        by_page.setdefault(line.region.image, set()).update(words if len(words) <= _A_LABEL else ())
    in_all = gist_of(runtime.resources.whole_question.text)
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


async def read_a_phrase(runtime: Runtime, name: str, prompt: Prompt) -> Reading:
    def read(reply: Reply) -> Reading:
        said = read_verdict(runtime, reply).answers[ROOT].said[:MAX_TEXT_LENGTH]
        odds = {said: round(math.exp(reply.likelihoods[0]), 6)}
        return Reading(kind="phrase", answer=said, probabilities=odds)

    prompt, sample = await prepared(runtime, prompt), runtime.state.seat or None
    return await ask_model(runtime, name, prompt, record(answer=TEXT), read, sample)


def _by_text(reading: Reading, question: Question) -> Reading:
    """A letter means another option in each order, and a field's options have none."""
    vote = dict.fromkeys(reading.order, 0.0) | {reading.answer: 1.0}  # if the server gave no odds
    odds = sorted((reading.probabilities or vote).items(), key=lambda pair: pair[1])
    changes = {
        "answer": question.text_of(reading.answer),
        "order": [question.text_of(letter) for letter in reading.order],
        "probabilities": {question.text_of(letter): share for letter, share in odds},
    }
    return reading.model_copy(update=changes)


async def read_in_order(runtime: Runtime, name: str, prompt: Prompt, order: list[str]) -> Reading:
    shown, prompt = Shortlist(runtime.question, order), replace(prompt, show_options=True)
    verdict = await ask_for_verdict(runtime.asking(shown.question), name, prompt, reasons=False)
    verdict = shown.restored(verdict)
    said = verdict.answers[ROOT].said
    return Reading(kind="letters", order=order, answer=said, probabilities=verdict.probabilities)


async def read_by_words(runtime: Runtime, name: str, prompt: Prompt) -> Reading:
    """How likely each option is as the model's own reply, with no options shown."""
    question, spec = runtime.question, runtime.models.spec(prompt.role)
    if not await _can_score(runtime, prompt.role):
        cause = "is too small to answer without the options, and its server cannot score them"
        raise BdogError(f"{spec} {cause}. Leave out hide_options, or use local:.", "setup")
    message = await message_of(
        runtime, await prepared(runtime, replace(prompt, name=None, show_options=False))
    )
    name = runtime.call_name(name)
    request = Request(name, spec, [message], recite=question.choices, image_edge=prompt.image_edge)
    scores = await runtime.models.ask(request, lambda reply: reply.likelihoods)
    odds = softmax(dict(zip(question.letters, scores, strict=True)))
    return Reading(kind="words", answer=max(odds, key=odds.__getitem__), probabilities=odds)
