"""A batch's rows as an audit needs them: what the machine gave, and what a person did."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bdog_graph.jobs.batch.line import decided_in, keys_of
from bdog_graph.question.answered import Answers
from bdog_graph.question.field import Field
from bdog_graph.question.tables import tables_of
from bdog_graph.storage.batches import Row, Summary
from bdog_graph.storage.decisions import Decided


@dataclass(frozen=True)
class AuditedRow:
    file: str
    debates: list[str]  # several, if fields were added to its form later
    form: dict[str, Field]
    machine: Answers  # it lacks one that a person set with no proposal on record
    now: Answers
    reviewed: set[str]  # the fields that a person had checked apart from any audit
    audited: set[str]  # a field that was added to the form after its audit is not among them
    is_drawn: bool
    is_decided: bool
    awaits_review: bool  # for some other reason than the audit

    @property
    def turn(self) -> bytes:
        """Rows are drawn in this order. It is random, and the same every time."""
        return hashlib.sha256(f"audit {self.debates[0]}".encode()).digest()

    @property
    def has_unchecked(self) -> bool:
        return bool(self.form.keys() - self.reviewed)

    @property
    def has_unaudited(self) -> bool:
        return bool(self.form.keys() - self.reviewed - self.audited)


def with_its_pages(file: str, pages: object) -> str:
    """A document goes by its first page, since a spreadsheet may take 1-2 for a day."""
    return f"{file}, from page {str(pages).partition('-')[0]}" if pages else file


def with_columns(row: AuditedRow) -> AuditedRow:
    """Each column of a table counts as a field too. It is right if it is right in every row."""
    columns = {
        f"{t}.{n}": (t, e) for t, some in tables_of(row.form).items() for n, e in some.items() if n
    }
    return replace(
        row,
        form=row.form | {name: field for name, (_, field) in columns.items()},
        machine=by_column_too(row.machine, row.form),
        now=by_column_too(row.now, row.form),
        reviewed=row.reviewed | {n for n, (table, _) in columns.items() if table in row.reviewed},
        audited=row.audited | {n for n, (table, _) in columns.items() if table in row.audited},
    )


def by_column_too(answers: Answers, form: Mapping[str, Field]) -> Answers:
    found = dict(answers)
    for path, columns in tables_of(form).items():
        rows = answers[path].rows or [] if path in answers else None
        for name in (
            e for e in columns if e and rows is not None and all(e in row for row in rows)
        ):
            found[f"{path}.{name}"] = answers[path].with_rows([{name: e[name]} for e in rows or []])
    return found


def row_of(
    row: Row, debates: Mapping[str, Summary], decisions: Mapping[str, Decided]
) -> AuditedRow | None:
    """None unless the machine has given its last word on every field."""
    parts = {p: (debates[each], there) for p, (each, there) in row.parts.items() if each in debates}
    own = {p: each.answers[there] for p, (each, there) in parts.items() if there in each.answers}
    now = own | (decided := decided_in(row, decisions))
    if not (row.question and own and now.keys() == row.question.fields.keys()):
        return None
    keys, summaries = keys_of(row), [each for each, _ in parts.values()]
    reviewed = {path for path, (each, there) in parts.items() if there in each.checked}
    for path in (path for path, answer in decided.items() if answer.reviewer):
        is_of_the_audit = decisions[keys[path]].is_audit or (
            path in parts and parts[path][0].was_audited
        )
        reviewed |= set() if is_of_the_audit else {path}
    open_ = [each for path, (each, _) in parts.items() if path not in reviewed]
    audited = {path for path, (each, _) in parts.items() if each.was_audited}
    is_waiting = any(each.point == "audit" for each in summaries)
    is_decided = bool(audited - reviewed) and not is_waiting
    return AuditedRow(
        with_its_pages(row.file, row.pages),
        row.debates,
        row.question.fields,
        {
            path: each.machine[there]
            for path, (each, there) in parts.items()
            if there in each.machine
        },
        now,
        reviewed,
        audited,
        is_drawn=is_decided or is_waiting,
        is_decided=is_decided,
        awaits_review=any(each.point not in (None, "audit") for each in open_)
        or any(not answer.reviewer for answer in decided.values()),
    )
