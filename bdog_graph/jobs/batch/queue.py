"""Keeping the review queue in step with the decision log.

The queue consists of the debates that wait. One whose answers differ from the log is rechecked.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bdog_graph.base.answer_key import AnswerKey, differs_from_key
from bdog_graph.base.answers import Answers, starts_in
from bdog_graph.base.result import Result
from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError
from bdog_graph.extraction.precedent_check import revision_under
from bdog_graph.review.rechecking import Recheck, ReviewTerms
from bdog_graph.review.standing import against_the_key, standing_answers
from bdog_graph.storage.batches import Batches, Contents, Row, Summary, outline_of, path_text
from bdog_graph.storage.debates import Debates
from bdog_graph.storage.decision_log import DecisionLog, Decisions, answers_of
from bdog_graph.storage.entries import batch_name
from bdog_graph.storage.precedents import Precedents
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import RemoteDebates
from bdog_graph.storage.task import origin_of

_AT_ONCE = 8


class Queue:
    """One batch's debates in the review queue."""

    def __init__(
        self,
        debates: Debates | RemoteDebates,
        records: RecordStore,
        settings: Settings,
        sheet: Path,
        contents: Contents,
    ) -> None:
        self.stored: set[str] = set()  # the batch's debates that have not been pruned
        self.notes: list[str] = []
        self.has_a_key = False  # without one, it leaves the key that another batch gave a debate
        self._debates = debates
        self._records = records
        self._log = DecisionLog(records)
        self._settings = settings
        self._sheet = sheet
        self._labelled = {(row.file, each) for row in contents.rows for each in row.debates}

    async def refresh(self, contents: Contents) -> None:
        self.stored |= await refresh(contents, self._records, self._debates.get)

    async def update(self, contents: Contents, *, learns: bool = True) -> bool:
        """Recheck the debates that are out of date, and return whether the record has changed. With
        `learns`, waiting rows are also checked against what precedents have learned since."""
        await self.refresh(contents)
        decisions, due = await self._log.read(contents.asked()), dict[str, Recheck]()
        questions = {e.question for _, asked in contents.asked() for e in asked.fields.values()}
        stamp = await Precedents(self._records).mark(questions) if self._settings.precedents else ""
        has_learned = learns and stamp not in ("", contents.lessons)
        keys = _keys_of(contents) if self.has_a_key else {}
        for row in contents.rows:
            for debate in self.stored.intersection(row.debates):
                if (row.file, debate) not in self._labelled:  # the file has a new name
                    await self._debates.relabel(debate, origin_of([row.file], self._sheet))
                    self._labelled.add((row.file, debate))
                summary = contents.debates[debate]
                recheck = self._recheck_of(summary, row, decisions)
                recheck.expected = keys.get(debate)
                may_clear = has_learned and summary.point == "unsure"
                if may_clear or is_due(summary, recheck, decisions):
                    due[debate] = recheck
        before = {debate: contents.debates[debate] for debate in due}
        await self._recheck(contents, due | await self._releases(contents))
        self._note_moves([(then, contents.debates[debate]) for debate, then in before.items()])
        is_changed, contents.lessons = bool(due) or stamp != contents.lessons, stamp
        return is_changed

    async def admit(
        self, contents: Contents, debate: str, row: Row, *, is_audited: bool | None = None
    ) -> None:
        """Recheck one debate if it is behind the log, or if `is_audited` is to be set."""
        self.stored.add(debate)
        self._labelled.add((row.file, debate))
        summary = contents.debates[debate]
        decisions = await self._log.read([(row.contents, summary.question)])
        recheck = self._recheck_of(summary, row, decisions)
        recheck.is_audited = is_audited
        recheck.expected = row.key_for(debate) if self.has_a_key else None
        if is_audited is not None or is_due(summary, recheck, decisions):
            contents.summarise(debate, await self._debates.recheck(debate, recheck))

    def _recheck_of(self, summary: Summary, row: Row, decisions: Decisions) -> Recheck:
        # A batch with no review settings keeps those that another batch gave the debate.
        own = self._settings if self._settings.review else summary
        terms = ReviewTerms(
            review=own.review, threshold=own.threshold, batch=batch_name(self._sheet)
        )
        return Recheck(decided=decided_for(summary, row.contents, decisions), terms=terms)

    async def _releases(self, contents: Contents) -> dict[str, Recheck]:
        """Rechecks that take debates out of the queue, once no batch has a row for them."""
        left = (self.stored & contents.debates.keys()) - contents.threads()
        if left := {each for each in left if contents.debates[each].point}:
            batches, own = await Batches(self._records).listed(), path_text(self._sheet)
            left -= {thread for each in batches if each.sheet != own for thread in each.threads}
        terms = {each: ReviewTerms(threshold=contents.debates[each].threshold) for each in left}
        return {
            each: Recheck(decided={}, terms=terms[each], is_audited=False, expected={})
            for each in left
        }

    async def _recheck(self, contents: Contents, due: dict[str, Recheck]) -> None:
        async def work() -> None:
            while due:
                debate, recheck = due.popitem()
                with suppress(BdogError):  # deleted, or being decided
                    contents.summarise(debate, await self._debates.recheck(debate, recheck))

        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))

    def _note_moves(self, pairs: Sequence[tuple[Summary, Summary]]) -> None:
        """Report the rows that left or rejoined the queue, from summaries before and after."""
        cleared = [(now.cleared - then.cleared, now.point) for then, now in pairs]
        if answers := sum(max(count, 0) for count, _ in cleared):
            rows = sum(count > 0 and not point for count, point in cleared)
            said = f"Answers that your decisions on other files now bear out: {answers:,}."
            self.notes.append(f"{said} Rows that left the queue: {rows:,}.")
        if back := sum(_doubts_in(now) > _doubts_in(then) for then, now in pairs):
            self.notes.append(
                f"Rows in doubt again, since decisions on other files changed: {back:,}."
            )


def _keys_of(contents: Contents) -> dict[str, AnswerKey]:
    """Each debate's answer key. Of rows that share a debate, a key that differs is the one kept."""
    keys: dict[str, AnswerKey] = {}
    for row in contents.rows:
        for debate in (each for each in row.debates if each in contents.debates):
            summary, key = contents.debates[debate], row.key_for(debate)
            compared = against_the_key(summary.question, summary.machine, key, "")
            if debate not in keys or any(map(differs_from_key, compared.values())):
                keys[debate] = key
    return keys


def _doubts_in(summary: Summary) -> int:
    return sum(each.doubt is not None for each in summary.machine.values())


async def refresh(
    contents: Contents, records: RecordStore, get: Callable[[str], Awaitable[Result]]
) -> set[str]:
    """Update the summaries of changed debates, and return the debates that are still stored."""
    stamps = await records.marks(contents.threads() | contents.debates.keys())
    for thread, stamp in list(stamps.items()):
        known = contents.debates.get(thread)
        if known is None or known.mark != stamp:
            del stamps[thread]
            with suppress(BdogError):  # deleted meanwhile
                contents.summarise(thread, await get(thread))
                stamps[thread] = stamp
    for thread, summary in contents.debates.items():
        if summary.point and thread not in stamps:  # it was decided, and then pruned
            summary.status, summary.point = "done", None
    for row in contents.rows:
        for debate in (each for each in row.debates if each in contents.debates):
            row.add_content(contents.debates[debate].content)
    return set(stamps)


def decided_for(summary: Summary, contents: Sequence[str], decisions: Decisions) -> Answers:
    """The log's decisions on the debate's file. `contents` are that file's content hashes."""
    return answers_of(decisions.on(contents, summary.question), summary.machine)


def is_due(summary: Summary, recheck: Recheck, decisions: Decisions) -> bool:
    """Whether a debate needs a recheck: it is behind the log, or has other review settings."""
    decided, question = recheck.decided or {}, summary.question
    if not summary.is_final:
        return False
    key = summary.expected if recheck.expected is None else recheck.expected
    if decided or summary.shown or key:
        answers = standing_answers(question.fields, summary.machine, decided)
        answers = against_the_key(question, answers, key, summary.reasoning)
        if outline_of(answers, summary.machine) != summary.shown:
            return True
    undecided = {path: each for path, each in summary.machine.items() if path not in decided}
    for path, answer in undecided.items():
        if revision_under(answer) not in (None, decisions.revision_of(question, path)):
            return True
    if not (terms := recheck.terms):
        return False
    is_of_several = summary.pages > 1 and any(map(starts_in, undecided.values()))
    has_other_terms = (terms.review, terms.threshold) != (summary.review, summary.threshold)
    return has_other_terms or (is_of_several and not summary.point)
