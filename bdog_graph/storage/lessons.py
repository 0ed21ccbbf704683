"""The decided files that each field learns from, with their print.

A field is known by its question. It keeps only its latest files, so that neither fitting nor a new
file takes longer as decisions pile up. The print stays when a debate is pruned, as decisions do.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel

from bdog_graph.blueprint.keys import canonical
from bdog_graph.limits import MAX_LESSONS
from bdog_graph.question.field import Field
from bdog_graph.question.question import Question
from bdog_graph.result import Json
from bdog_graph.storage.decisions import Decided, Decisions, content_of, digest_of, keys_for
from bdog_graph.storage.shelf import Shelf
from bdog_graph.tools.findings import Finding, Look, findings_of
from bdog_graph.tools.registry import READ

_FIRST_PAGES, _LAST_PAGES = 8, 4


class Listed(BaseModel):
    content: str
    decision: str  # its key
    time: str
    is_news: bool  # the machine's own answer was not simply confirmed


class Course(BaseModel):
    """One field's lessons, the latest last."""

    field: Field
    lessons: list[Listed] = []


class DecidedFile(BaseModel):
    question: Question
    content: str
    findings: list[Finding]
    locale: str | None = None


def decided_file(question: Question, looks: Sequence[Look], locale: str | None) -> DecidedFile:
    content, findings = content_of(question.images), findings_of(looks, READ)
    return DecidedFile(question=question, content=content, findings=findings, locale=locale)


def course_key(field: Field) -> str:
    return digest_of(canonical(field.question))


def can_learn(field: Field) -> bool:
    """An option is chosen, and stands nowhere in the print."""
    return not any(each.options for each in (field, *(field.columns or {}).values()))


def in_reach(findings: Sequence[Finding]) -> list[Finding]:
    """Of a long document, a precedent looks only at the first and the last pages."""
    pages = sorted({each.region.image for each in findings})
    kept = {*pages[:_FIRST_PAGES], *pages[-_LAST_PAGES:]}
    return [each for each in findings if each.region.image in kept]


class Lessons:
    """One owner's."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    async def of(self, fields: Iterable[Field]) -> dict[str, Course]:
        """By `course_key`."""
        items = await self._shelf.get("lessons", map(course_key, filter(can_learn, fields)))
        return {key: Course.model_validate(item) for key, item in items.items()}

    async def every(self) -> dict[str, Course]:
        items = await self._shelf.every("lessons")
        return {key: Course.model_validate(item) for key, item in items.items()}

    async def prints(self, contents: Iterable[str]) -> dict[str, Json]:
        return await self._shelf.get("prints", contents)

    async def add(self, files: Sequence[DecidedFile], decisions: Sequence[Decided]) -> None:
        """Those of the `decisions` that are about these files."""
        by_key, files = {each.key: each for each in decisions}, [e for e in files if e.findings]
        fields = (field for each in files for field in each.question.fields.values())
        before, courses = await self.of(fields), dict[str, Course]()
        for file in files:
            for path, key in keys_for(file.content, file.question).items():
                field = file.question.fields[path]
                if (decided := by_key.get(key)) and can_learn(field):
                    name, is_news = course_key(field), decided.answer.confidence is None
                    known = courses.get(name) or before.get(name) or Course(field=field)
                    own = Listed(
                        content=file.content, decision=key, time=decided.time, is_news=is_news
                    )
                    others = [each for each in known.lessons if each.content != file.content]
                    latest = sorted([*others, own], key=lambda each: each.time)[-MAX_LESSONS:]
                    courses[name] = Course(field=field, lessons=latest)
        await self._replace(before, courses, files)

    async def forget(self, keys: Iterable[str]) -> None:
        """All that those fields have learned. Their decisions stay."""
        before = await self.every()
        await self._drop(before, {k: Course(field=before[k].field) for k in keys if k in before})

    async def drop_undecided(self) -> None:
        """Call this when decisions have been removed."""
        before = await self.every()
        keys = (each.decision for course in before.values() for each in course.lessons)
        standing, changed = await Decisions(self._shelf).latest(keys), {}
        for key, course in before.items():
            left = [
                each.model_copy(update={"time": standing[each.decision].time})
                for each in course.lessons
                if each.decision in standing
            ]
            if left != course.lessons:
                changed[key] = Course(field=course.field, lessons=left)
        await self._drop(before, changed)
        # One may have been fitted to a file that has since made room for a later one.
        fitted = await self._shelf.every("precedents")
        sources = {key: {e.split()[0] for e in item["from"]} for key, item in fitted.items()}
        standing = await Decisions(self._shelf).latest(set().union(*sources.values()))
        stale = [key for key, own in sources.items() if not own <= standing.keys()]
        await self._shelf.put("precedents", dict.fromkeys(stale))

    async def _drop(self, before: Mapping[str, Course], courses: Mapping[str, Course]) -> None:
        """What was fitted goes too, since it holds words of the files."""
        await self._shelf.put("precedents", dict.fromkeys(courses))
        await self._replace(before, courses, [])

    async def _replace(
        self,
        before: Mapping[str, Course],
        courses: Mapping[str, Course],
        files: Sequence[DecidedFile],
    ) -> None:
        """A print is kept for as long as a field learns from it."""
        gained, lost = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for key, course in courses.items():
            now = {each.content for each in course.lessons}
            then = {each.content for each in before[key].lessons} if key in before else set()
            for content in now ^ then:
                (gained if content in now else lost)[content].add(key)
        stored, prints = await self.prints({*gained, *lost}), dict[str, Json | None]()
        for file in (each for each in files if each.content in gained):
            findings = [each.model_dump() for each in in_reach(file.findings)]
            stored.setdefault(
                file.content, {"findings": findings, "locale": file.locale, "for": []}
            )
        for content, item in stored.items():
            users = sorted({*item["for"], *gained[content]} - lost[content])
            prints[content] = item | {"for": users} if users else None
        await self._shelf.put("prints", prints)
        items = {k: e.model_dump(mode="json") if e.lessons else None for k, e in courses.items()}
        await self._shelf.put("lessons", items)
