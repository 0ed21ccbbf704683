"""What people have decided, by a file's content and a field's question.

A decision is about no path, model, setting or debate, so it is kept by itself and outlives them.
"""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from pydantic import BaseModel

from bdog_graph.blueprint.keys import canonical
from bdog_graph.evidence.confidence import Signals, with_confidence
from bdog_graph.question.field import Field, in_words
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.question import Question
from bdog_graph.result import Review
from bdog_graph.storage.shelf import Shelf


class Decided(BaseModel):
    key: str  # see `keys_for`
    time: str
    answer: FieldAnswer  # as the person left it, and with their name
    thread: str | None = None  # of the debate that it was taken in, or that gave its sheet's cell
    is_audit: bool = False
    # For one typed into a sheet: another person's decision that the sheet did not show yet.
    against: FieldAnswer | None = None

    def answer_for(self, field: Field) -> FieldAnswer | None:
        """None if the field now has a type or choices that this decision does not fit."""
        if self.against:
            doubt = (
                f"The sheet has '{self.answer}', but {self.against.reviewer} decided "
                f"'{self.against}'."
            )
            disputed = _retyped(self.against, field)
            return disputed and with_confidence(disputed.throughout(reviewer=None), Signals(doubt))
        return _retyped(self.answer, field)


def _retyped(answer: FieldAnswer, field: Field) -> FieldAnswer | None:
    if field.columns or answer.rows:
        return _with_those_columns(answer, field.columns or {})
    if answer.text is None:
        return answer.but(type=field.type, value=None, rows=None)
    if answer.type == field.type and not field.choices:
        return answer
    # Its value has one meaning, which the text that it was read from may not have.
    is_number = answer.type == "number" and field.type != "text"
    text = in_words(Decimal(str(answer.value))) if is_number else answer.text
    fresh = FieldAnswer.of(field, text)
    kept = {"reviewer": answer.reviewer, "confidence": answer.confidence, "check": answer.check}
    return None if fresh.doubt else fresh.but(**kept)


def _with_those_columns(answer: FieldAnswer, columns: dict[str, Field]) -> FieldAnswer | None:
    """A table that has gained a column must be looked at again."""
    rows = [
        {n: cell for n, e in columns.items() if n in row and (cell := _retyped(row[n], e))}
        for row in answer.rows or []
    ]
    is_whole = columns and (rows or not answer.text) and all(len(e) == len(columns) for e in rows)
    return answer.with_rows(rows) if is_whole else None


def content_of(images: Sequence[str]) -> str:
    """Of a question's pictures, by their hashes. A file's name and metadata are no part of it."""
    return digest_of(list(images))


def keys_for(content: str, question: Question) -> dict[str, str]:
    """By path, what decisions on that content are kept under."""
    context = canonical(question.context)
    return {
        path: digest_of([content, canonical(each.question), context])
        for path, each in question.fields.items()
    }


def decisions_in(
    question: Question, reviews: Sequence[Review], thread: str, created: str
) -> list[Decided]:
    """A question without a picture is about no file. Format 1 kept no time for a decision."""
    keys = keys_for(content_of(question.images), question)
    audits = [review.point == "audit" for review in reviews]
    return [
        Decided(
            key=keys[path],
            time=review.time or created,
            answer=answer.throughout(grounds=[], witnesses=[]),
            thread=thread,
            is_audit=any(audits[: number + 1]),  # a correction after an audit is a part of it
        )
        for number, review in enumerate(reviews if question.images else [])
        for path, answer in review.answers.items()
        if not review.is_inherited
    ]


class Decisions:
    """One owner's. Each item holds all that was ever decided for one key, the latest last."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    async def latest(self, keys: Iterable[str]) -> dict[str, Decided]:
        items = await self._shelf.get("decisions", keys)
        return {key: Decided.model_validate(item["all"][-1]) for key, item in items.items()}

    async def keep(self, decisions: Sequence[Decided]) -> list[Decided]:
        """It gives those that are new. Keeping one again changes nothing."""
        items = await self._shelf.get("decisions", (each.key for each in decisions))
        lists = defaultdict(list, {key: list(item["all"]) for key, item in items.items()})
        new = []
        for each in decisions:
            known = [(other["thread"], other["time"]) for other in lists[each.key]]
            if (each.thread, each.time) not in known:
                lists[each.key].append(each.model_dump(mode="json"))
                new.append(each)
        changed = {
            key: {"all": sorted(some, key=lambda each: each["time"])}
            for key, some in lists.items()
            if len(some) != len(items.get(key, {}).get("all", ()))
        }
        await self._shelf.put("decisions", changed)
        return new

    async def forget(self, thread: str) -> int:
        """Remove those of a debate that is deleted on purpose, and count the answers."""
        changed = {}
        for key, item in (await self._shelf.every("decisions")).items():
            others = [each for each in item["all"] if each["thread"] != thread]
            if len(others) < len(item["all"]):
                changed[key] = {"all": others} if others else None
        await self._shelf.put("decisions", changed)
        return len(changed)


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
