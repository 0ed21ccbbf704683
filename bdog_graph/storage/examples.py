"""Each field's training examples: the decided files that its precedent learns from.

An example names a decision in the log, and has its file's text, which stays when a debate is
pruned. A field keeps only its latest files, so that fitting takes no longer as decisions pile up.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from pydantic import BaseModel

from bdog_graph.base.field import Field
from bdog_graph.base.findings import Finding, ToolCall, findings_of
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.settings import READ
from bdog_graph.blueprint.parts import canonical
from bdog_graph.extraction.identity import questions_of, twins_of
from bdog_graph.limits import MAX_TRAINING_FILES
from bdog_graph.storage.decisions import Decided, content_of, digest_of, keys_for, standing_of
from bdog_graph.storage.records import RecordStore, Writes

_FIRST_PAGES, _LAST_PAGES = 8, 4


class Example(BaseModel):
    content: str
    decision: str  # its key in the log
    time: str
    is_news: bool  # the machine's own answer was not simply confirmed


class TrainingSet(BaseModel):
    field: Field
    name: str = ""
    twins: list[str] = [""]
    lessons: list[Example] = []  # the latest last. The name is that of the stored format

    @property
    def can_learn(self) -> bool:
        """A field with options cannot, since the chosen option is not text on the page."""
        return not any(e.options for e in (self.field, *(self.field.columns or {}).values()))

    @property
    def key(self) -> str:
        """A field is known by its question, and a twin by its name too."""
        question = canonical(self.field.question)
        return digest_of([question, self.name] if self.twins[1:] else question)


class DecidedFile(BaseModel):
    question: Question
    content: str
    findings: list[Finding]
    locale: str | None = None


def decided_file(
    question: Question, tool_calls: Sequence[ToolCall], locale: str | None
) -> DecidedFile:
    content, findings = content_of(question.images), findings_of(tool_calls, READ)
    return DecidedFile(question=question, content=content, findings=findings, locale=locale)


def empty_sets(fields: Mapping[str, Field]) -> dict[str, TrainingSet]:
    """An empty training set for each field, by path."""
    questions = questions_of(fields)
    return {
        path: TrainingSet(field=field, name=path, twins=twins_of(questions, questions[path]))
        for path, field in fields.items()
    }


def in_reach(findings: Sequence[Finding]) -> list[Finding]:
    """Of a long document, a precedent looks only at the first and the last pages."""
    pages = sorted({each.region.image for each in findings})
    kept = {*pages[:_FIRST_PAGES], *pages[-_LAST_PAGES:]}
    return [each for each in findings if each.region.image in kept]


class Examples:
    """One owner's examples. Changes are returned, so that the log writes them with its own."""

    def __init__(self, records: RecordStore) -> None:
        self._records = records

    async def of(self, fields: Mapping[str, Field]) -> dict[str, TrainingSet]:
        """The training sets of those fields that have one, by path."""
        wanted = {path: each for path, each in empty_sets(fields).items() if each.can_learn}
        stored = await self._stored(each.key for each in wanted.values())
        return {
            path: each.model_copy(update={"lessons": stored[each.key].lessons})
            for path, each in wanted.items()
            if each.key in stored
        }

    async def every(self) -> dict[str, TrainingSet]:
        """All training sets, by key."""
        items = await self._records.every("lessons")
        return {key: TrainingSet.model_validate(item) for key, item in items.items()}

    async def adding(self, files: Sequence[DecidedFile], decisions: Sequence[Decided]) -> Writes:
        """The writes that make examples of the `decisions` that are about these files."""
        by_key, added = defaultdict(list), []
        for decided in decisions:
            by_key[decided.key].append(decided)
        for file in (each for each in files if each.findings and decisions):
            keys = keys_for(file.content, file.question)
            for path, own in empty_sets(file.question.fields).items():
                found = standing_of(by_key[keys[path]], path, own.twins, own.field)
                if found and own.can_learn:
                    example = Example(
                        content=file.content,
                        decision=keys[path],
                        time=found.decided.time,
                        is_news=found.decided.answer.is_corrected,
                    )
                    added.append((own, example))
        before = await self._stored(own.key for own, _ in added)
        after = dict[str, TrainingSet]()
        for own, example in added:
            known = (after.get(own.key) or before.get(own.key) or own).lessons
            others = [each for each in known if each.content != example.content]
            by_time = sorted([*others, example], key=lambda each: each.time)
            own.lessons = by_time[-MAX_TRAINING_FILES:]
            after[own.key] = own
        return await self._replacing(before, after, files)

    async def removing(
        self, decisions: Mapping[str, Json | None], fields: Collection[str]
    ) -> tuple[Writes, set[str]]:
        """The writes that remove examples, and the questions whose precedents that affects.

        `decisions` are the log's items as a deletion leaves them. The `fields` lose all examples.
        """
        before, after = await self.every(), {}
        for key, own in before.items():
            if key in fields or any(each.decision in decisions for each in own.lessons):
                left = [each for each in own.lessons if decisions.get(each.decision, True)]
                after[key] = own.model_copy(update={"lessons": [] if key in fields else left})
        # Any fitted precedent may hold words of a file that is no longer among its examples.
        fitted = dict.fromkeys(await self._records.every("precedents"))
        writes = await self._replacing(before, after, [])
        writes["precedents"] = fitted
        return writes, {canonical(each.field.question) for each in after.values()}

    async def _stored(self, keys: Iterable[str]) -> dict[str, TrainingSet]:
        items = await self._records.get("lessons", keys)
        return {key: TrainingSet.model_validate(item) for key, item in items.items()}

    async def _replacing(
        self,
        before: Mapping[str, TrainingSet],
        after: Mapping[str, TrainingSet],
        files: Sequence[DecidedFile],
    ) -> Writes:
        """A file's text is kept for as long as a field learns from it."""
        gained, lost = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for key, own in after.items():
            now = {each.content for each in own.lessons}
            then = {each.content for each in before[key].lessons} if key in before else set()
            for content in now ^ then:
                (gained if content in now else lost)[content].add(key)
        stored, texts = await self._records.get("prints", {*gained, *lost}), {}
        for file in (each for each in files if each.content in gained):
            findings = [each.model_dump() for each in in_reach(file.findings)]
            stored.setdefault(
                file.content, {"findings": findings, "locale": file.locale, "for": []}
            )
        for content, item in stored.items():
            users = sorted({*item["for"], *gained[content]} - lost[content])
            texts[content] = item | {"for": users} if users else None
        sets = {key: e.model_dump(mode="json") if e.lessons else None for key, e in after.items()}
        return {"prints": texts, "lessons": sets}
