"""An owner's precedents: fitted when their examples have changed, and kept as plain numbers."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import orjson
from langgraph.store.base import BaseStore

from bdog_graph.base.answers import Suggestion
from bdog_graph.base.field import Field
from bdog_graph.base.findings import Finding, findings_of
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.settings import READ
from bdog_graph.base.tables import is_decided
from bdog_graph.blueprint.parts import canonical
from bdog_graph.documents.page_text import PageText
from bdog_graph.extraction.precedent_check import FIRST_REVISION
from bdog_graph.limits import MIN_TRAINING_FILES
from bdog_graph.review.state import State
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import content_of, digest_of, standing_of
from bdog_graph.storage.examples import Examples, TrainingSet, in_reach
from bdog_graph.storage.records import RecordStore

if TYPE_CHECKING:  # NumPy and SciPy are slow to load, and most runs have no precedent
    from bdog_graph.extraction.precedents.precedent import Precedent

_FEATURES_VERSION = 2  # raise it when traits change, so that what is stored is fitted again
_UNFITTED = 0.1  # the share of examples that may wait for the next fit, if they only confirm
_being_fitted: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


class Precedents:
    def __init__(self, records: RecordStore) -> None:
        self._records = records

    async def suggestions(
        self, question: Question, findings: Sequence[Finding], locale: str | None
    ) -> dict[str, Suggestion]:
        """What each field's precedent points to, by path. A field gets none if this very file is
        among its examples, since a file's own decision is no evidence about it."""
        sets = await Examples(self._records).of(question.fields) if findings else {}
        content = content_of(question.images)
        others = {
            p: own for p, own in sets.items() if all(e.content != content for e in own.lessons)
        }
        if not (fitted := await self.fitted_to(others)):
            return {}

        def suggest() -> dict[str, Suggestion]:
            pages, fields = PageText(reached := in_reach(findings), locale), question.fields
            is_whole = len({each.region.image for each in reached}) == len(question.images)
            found = {p: each.suggestion(pages, fields[p]) for p, each in fitted.items()}
            # Only all the pages can show that a field is missing, or that a table has no more rows.
            return {
                path: each
                for path, each in found.items()
                if each and (is_whole or (each.answer.text and not each.answer.rows))
            }

        return await asyncio.to_thread(suggest)

    async def mark(self, questions: Iterable[str] | None = None) -> str:
        """A version stamp of the precedents for those questions, or for all. It is empty if there
        have never been any."""
        sets = await Examples(self._records).every()
        revisions = await DecisionLog(self._records).revisions()
        if questions is not None:
            wanted = set(map(canonical, questions))
            sets = {k: e for k, e in sets.items() if canonical(e.field.question) in wanted}
            revisions = {key: revisions[key] for key in revisions.keys() & map(digest_of, wanted)}
        listed = {
            key: _listed(e) for key, e in sets.items() if len(e.lessons) >= MIN_TRAINING_FILES
        }
        return digest_of([listed, revisions]) if listed or revisions else ""

    async def fitted_to(self, sets: Mapping[str, TrainingSet]) -> dict[str, Precedent]:
        """A precedent for each set that has enough examples. Outdated ones are fitted again."""
        due = {name: e for name, e in sets.items() if len(e.lessons) >= MIN_TRAINING_FILES}
        if not due:
            return {}
        from bdog_graph.extraction.precedents.precedent import Precedent

        async with _being_fitted.setdefault(
            (asyncio.get_running_loop(), self._records.owner), asyncio.Lock()
        ):
            # These are read before the decisions, so that a fit is never newer than it claims.
            revisions = await DecisionLog(self._records).revisions()
            stored = await self._records.get("precedents", (each.key for each in due.values()))
            for each in due.values():
                revision = revisions.get(digest_of(canonical(each.field.question)), FIRST_REVISION)
                if _is_outdated(stored.get(each.key), each, revision):
                    stored[each.key] = await self._fitted(each, revision)
                    await self._records.write({"precedents": {each.key: stored[each.key]}})
        found = {name: stored[each.key]["fitted"] for name, each in due.items()}
        return {name: Precedent.model_validate(each) for name, each in found.items() if each}

    async def _fitted(self, own: TrainingSet, revision: str) -> Json:
        from bdog_graph.extraction.precedents.precedent import DecidedPages, fitted_precedent

        texts = await self._records.get("prints", (each.content for each in own.lessons))
        history = await DecisionLog(self._records).history(each.decision for each in own.lessons)

        def fit() -> Json | None:
            files = []
            for each in own.lessons:
                text = texts.get(each.content)
                found = standing_of(history.get(each.decision, ()), own.name, own.twins, own.field)
                if text and found and found.answer and is_decided(found.answer) and not found.doubt:
                    pages = _pages(orjson.dumps([text["findings"], text["locale"]]))
                    files.append(DecidedPages(pages, found.answer))
            if len(files) < MIN_TRAINING_FILES:
                return None
            return fitted_precedent(own.field, files, revision).model_dump(mode="json")

        fitted = await asyncio.to_thread(fit)
        return {"asked": _asked(own.field, revision), "from": _listed(own), "fitted": fitted}


@lru_cache(128)
def _pages(stored: bytes) -> PageText:
    """Parse a file's stored text. It is cached, since a form's fields learn from the same files."""
    findings, locale = orjson.loads(stored)
    return PageText([Finding.model_validate(each) for each in findings], locale)


def _asked(field: Field, revision: str) -> str:
    return digest_of([_FEATURES_VERSION, field.asked[1:], revision])


def _listed(own: TrainingSet) -> list[str]:
    return [f"{each.decision} {each.time}" for each in own.lessons]


def _is_outdated(stored: Json | None, own: TrainingSet, revision: str) -> bool:
    if stored is None or stored["asked"] != _asked(own.field, revision):
        return True
    pairs = zip(_listed(own), own.lessons, strict=True)
    new = [example for name, example in pairs if name not in stored["from"]]
    return any(each.is_news for each in new) or len(new) > _UNFITTED * len(own.lessons)


async def suggestions_for(state: State, store: BaseStore | None) -> dict[str, Suggestion]:
    if store is None or not state.settings.precedents:
        return {}
    precedents = Precedents(RecordStore(store, state.owner))
    findings = findings_of(state.looks, READ)
    return await precedents.suggestions(state.question, findings, state.settings.locale)
