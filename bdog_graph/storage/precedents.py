"""An owner's precedents: fitted when their lessons have changed, and kept as plain numbers."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import orjson
from langgraph.store.base import BaseStore

from bdog_graph.limits import MIN_LESSONS
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import Suggestion
from bdog_graph.question.question import Question
from bdog_graph.result import Json
from bdog_graph.state import State
from bdog_graph.storage.decisions import Decisions, content_of, digest_of
from bdog_graph.storage.lessons import Course, Lessons, course_key, in_reach
from bdog_graph.storage.shelf import Shelf
from bdog_graph.tools.findings import Finding, findings_of
from bdog_graph.tools.printed import Print
from bdog_graph.tools.registry import READ

if TYPE_CHECKING:  # NumPy and SciPy are slow to load, and most runs have no precedent
    from bdog_graph.precedents.candidates import Pages
    from bdog_graph.precedents.precedent import Precedent

_EDITION = 1  # raise it when traits change, so that what is stored is fitted again
_UNFITTED = 0.1  # the share of lessons that may wait for the next fit, if they only confirm
_being_fitted: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


class Precedents:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    async def suggestions(
        self, question: Question, findings: Sequence[Finding], locale: str | None
    ) -> dict[str, Suggestion]:
        """By path. A file's own decision is no evidence about it, so a decided field gets none."""
        if not (findings and (fitted := await self.of(question.fields, question.images))):
            return {}
        from bdog_graph.precedents.candidates import Pages

        def suggest() -> dict[str, Suggestion]:
            pages, fields = Pages(Print(reached := in_reach(findings), locale)), question.fields
            is_whole = len({each.region.image for each in reached}) == len(question.images)
            found = {p: each.suggestion(pages, fields[p]) for p, each in fitted.items()}
            # Only all the pages can show that a field is missing, or that a table has no more rows.
            return {
                path: each
                for path, each in found.items()
                if each and (is_whole or (each.answer.text and not each.answer.rows))
            }

        return await asyncio.to_thread(suggest)

    async def mark(self, fields: Mapping[str, Field]) -> str:
        """It changes whenever those fields' lessons do. It is empty if they have too few."""
        courses = (await Lessons(self._shelf).of(fields.values())).values()
        listed = sorted(_listed(each) for each in courses if len(each.lessons) >= MIN_LESSONS)
        return digest_of(listed) if listed else ""

    async def of(
        self, fields: Mapping[str, Field], images: Sequence[str] = ()
    ) -> dict[str, Precedent]:
        """By path, for each field that has enough lessons, and none on those pictures."""
        courses, content = await Lessons(self._shelf).of(fields.values()), content_of(images)
        due = {
            path: course
            for path, field in fields.items()
            if (course := courses.get(course_key(field)))
            and not field.options
            and len(course.lessons) >= MIN_LESSONS
            and all(each.content != content for each in course.lessons)
        }
        if not due:
            return {}
        from bdog_graph.precedents.precedent import Precedent

        async with _being_fitted.setdefault(
            (asyncio.get_running_loop(), self._shelf.owner), asyncio.Lock()
        ):
            stored = await self._shelf.get("precedents", (course_key(fields[p]) for p in due))
            for path, course in due.items():
                key = course_key(field := fields[path])
                if _is_outdated(stored.get(key), course, field):
                    stored[key] = await self._fitted(course, field)
                    await self._shelf.put("precedents", {key: stored[key]})
        found = {path: stored[course_key(fields[path])]["fitted"] for path in due}
        return {path: Precedent.model_validate(each) for path, each in found.items() if each}

    async def _fitted(self, course: Course, field: Field) -> Json:
        from bdog_graph.precedents.precedent import Lesson, fitted_precedent

        prints = await Lessons(self._shelf).prints(each.content for each in course.lessons)
        decisions = await Decisions(self._shelf).latest(each.decision for each in course.lessons)

        def fit() -> Json | None:
            # One with no reviewer is disputed between two people.
            lessons = [
                Lesson(_pages(orjson.dumps([item["findings"], item["locale"]])), answer)
                for each in course.lessons
                if (item := prints.get(each.content))
                and each.decision in decisions
                and (answer := decisions[each.decision].answer_for(field))
                and answer.reviewer
            ]
            is_enough = len(lessons) >= MIN_LESSONS
            return fitted_precedent(field, lessons).model_dump(mode="json") if is_enough else None

        return {
            "asked": _asked(field),
            "from": _listed(course),
            "fitted": await asyncio.to_thread(fit),
        }


@lru_cache(128)
def _pages(stored: bytes) -> Pages:
    """The fields of a form learn from the same files."""
    from bdog_graph.precedents.candidates import Pages

    findings, locale = orjson.loads(stored)
    return Pages(Print([Finding.model_validate(each) for each in findings], locale))


def _asked(field: Field) -> str:
    return digest_of([_EDITION, field.asked[1:]])


def _listed(course: Course) -> list[str]:
    return [f"{each.decision} {each.time}" for each in course.lessons]


def _is_outdated(stored: Json | None, course: Course, field: Field) -> bool:
    if stored is None or stored["asked"] != _asked(field):
        return True
    pairs = zip(_listed(course), course.lessons, strict=True)
    new = [lesson for name, lesson in pairs if name not in stored["from"]]
    return any(each.is_news for each in new) or len(new) > _UNFITTED * len(course.lessons)


async def suggestions_for(state: State, store: BaseStore | None) -> dict[str, Suggestion]:
    if store is None or not state.settings.precedents:
        return {}
    precedents, findings = Precedents(Shelf(store, state.owner)), findings_of(state.looks, READ)
    return await precedents.suggestions(state.question, findings, state.settings.locale)
