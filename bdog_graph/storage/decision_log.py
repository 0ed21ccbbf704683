"""One owner's log of decisions. Sheets, queues, audits and precedents are all derived from it."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bdog_graph.base.answers import Answers
from bdog_graph.base.migrations.records import with_their_fields
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.extraction.identity import names_now, questions_of, twins_of
from bdog_graph.extraction.precedent_check import FIRST_REVISION, WITHDRAWN, revision_under
from bdog_graph.review.standing import in_doubt, standing_answers
from bdog_graph.storage.decisions import Decided, Standing, digest_of, keys_for, standing_of
from bdog_graph.storage.examples import DecidedFile, Examples
from bdog_graph.storage.records import RecordStore

History = dict[str, list[Decided]]  # by key, the latest last
# A file has several contents if another release drew its PDF differently.
Asked = tuple[Sequence[str], Question]


@dataclass
class Decisions:
    """As much of the log as some files need."""

    history: History = field(default_factory=dict)
    # By the hash of a question. Its revision changes whenever a decision on it is withdrawn.
    revisions: dict[str, str] = field(default_factory=dict)

    def on(self, contents: Sequence[str], question: Question) -> dict[str, Standing]:
        """The latest decision on each of the question's fields, by path."""
        if not self.history:
            return {}
        keys = [keys_for(each, question) for each in contents]
        questions, found = questions_of(question.fields), {}
        for path, each in question.fields.items():
            history = [one for own in keys for one in self.history.get(own[path], ())]
            history.sort(key=lambda one: one.time)
            if standing := standing_of(history, path, twins_of(questions, questions[path]), each):
                found[path] = standing
        return found

    def revision_of(self, question: Question, path: str) -> str:
        if not self.revisions:
            return FIRST_REVISION
        return self.revisions.get(digest_of(questions_of(question.fields)[path]), FIRST_REVISION)

    def withdrawn(self, question: Question, machine: Answers) -> list[str]:
        """The answers that rest on a precedent which has lost one of its decisions since."""
        revisions = {path: revision_under(each) for path, each in machine.items()}
        return [
            path
            for path, each in revisions.items()
            if each is not None and (each or FIRST_REVISION) != self.revision_of(question, path)
        ]

    def answers(
        self, question: Question, machine: Answers, decided: Mapping[str, Standing]
    ) -> Answers:
        """The answers as they stand: the machine's, with those decisions laid over them."""
        stale = {p: in_doubt(machine[p], WITHDRAWN) for p in self.withdrawn(question, machine)}
        return standing_answers(question.fields, machine | stale, answers_of(decided, machine))


def answers_of(decided: Mapping[str, Standing], machine: Answers) -> Answers:
    """The decided answers. One that must be decided again is in doubt, and has no reviewer."""
    found = {path: each.answer or machine.get(path) for path, each in decided.items()}
    return {
        path: in_doubt(each, doubt) if (doubt := decided[path].doubt) else each
        for path, each in found.items()
        if each
    }


class DecisionLog:
    def __init__(self, records: RecordStore) -> None:
        self._records = records

    async def read(self, files: Iterable[Asked], unsaved: Iterable[Decided] = ()) -> Decisions:
        """Read the decisions on those files. `unsaved` ones count as if they were in the log."""
        keys = {k for some, asked in files for e in some for k in keys_for(e, asked).values()}
        history = await self.history(keys)
        for each in unsaved:
            history.setdefault(each.key, []).append(each)
        return Decisions(history, await self.revisions())

    async def revisions(self) -> dict[str, str]:
        return {key: e["revision"] for key, e in (await self._records.every("revisions")).items()}

    async def history(self, keys: Iterable[str]) -> History:
        items = await self._records.get("decisions", keys)
        if older := {k: e for k, e in items.items() if any("name" not in one for one in e["all"])}:
            batches, fields = [await self._records.every(e) for e in ("rows", "lessons")]
            items |= (older := with_their_fields(older, batches.values(), fields, _keys_of))
            await self._records.write({"decisions": older})
        return {key: [*map(Decided.model_validate, item["all"])] for key, item in items.items()}

    async def append(self, decisions: Sequence[Decided], files: Sequence[DecidedFile] = ()) -> None:
        """Add the decisions that are not there yet. Precedents learn from those on the `files`."""
        items = await self._records.get("decisions", (each.key for each in decisions))
        stored = defaultdict(list, {key: list(item["all"]) for key, item in items.items()})
        new, revised, changed = [], set[str](), set[str]()
        for each in decisions:
            own = stored[each.key]
            same = [n for n, other in enumerate(own) if _is_a_record_of(other, each)]
            if same and own[same[0]].get("name") is not None:
                continue
            if same:  # format 3 stored it without its field
                del own[same[0]]
            else:
                new.append(each)
            if any(_withdraws(each, Decided.model_validate(other)) for other in own):
                revised.add(each.question)
            own.append(each.model_dump(mode="json"))
            changed.add(each.key)
        by_time = {k: {"all": sorted(stored[k], key=lambda e: e["time"])} for k in changed}
        writes = await Examples(self._records).adding(files, new)
        await self._records.write(writes | {"decisions": by_time, "revisions": _revised(revised)})

    async def threads(self) -> set[str]:
        items = (await self._records.every("decisions")).values()
        return {each["thread"] for item in items for each in item["all"] if each["thread"]}

    async def forget(self, threads: Sequence[str], fields: Sequence[str] = ()) -> int:
        """Remove those threads' decisions with all that was learned from them, and count them.

        The `fields`, by their keys in `Examples`, lose all that they have learned.
        """
        left, gone = dict[str, Json | None](), []
        for key, item in (await self._records.every("decisions")).items():
            if own := [each for each in item["all"] if each["thread"] in threads]:
                others = [each for each in item["all"] if each not in own]
                left[key] = {"all": others} if others else None
                gone += own
        if gone or fields:
            examples = Examples(self._records)
            writes, questions = await examples.removing(left, fields)
            questions |= {each["question"] for each in gone if each.get("question")}
            await self._records.write(
                writes | {"decisions": left, "revisions": _revised(questions)}
            )
        return len({(each["key"], each.get("name")) for each in gone})


def _is_a_record_of(stored: Json, decided: Decided) -> bool:
    is_its_field = stored.get("name") in (None, decided.name)
    identity = stored["thread"], stored["time"], bool(stored["against"])
    return is_its_field and identity == (decided.thread, decided.time, bool(decided.against))


def _withdraws(later: Decided, earlier: Decided) -> bool:
    is_its_field = later.name in names_now(earlier.name, earlier.twins, later.twins)[0]
    return is_its_field and bool(later.against or not later.answer.is_same_as(earlier.answer))


def _revised(questions: Iterable[str]) -> dict[str, Json]:
    """A revision is random, so that two processes can write one without reading it first."""
    return {digest_of(each): {"revision": secrets.token_hex(8)} for each in questions}


def _keys_of(summary: Json) -> dict[str, str]:
    return keys_for(summary["content"], Question.model_validate(summary["question"]))
