"""A batch's rows as an audit needs them: what the machine gave, and what a person did."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from bdog_graph.base.answers import Answers
from bdog_graph.base.field import Field
from bdog_graph.base.tables import tables_of
from bdog_graph.storage.batches import Contents, Row
from bdog_graph.storage.decision_log import Decisions


@dataclass(frozen=True)
class AuditedRow:
    file: str
    debates: list[str]
    first_debate: str  # which stays the same when fields are added to its form
    form: dict[str, Field]
    machine: Answers  # without fields for which only a person's answer is on record
    now: Answers
    reviewed: set[str]  # the fields that a person had checked apart from any audit
    audited: set[str]  # a field that was added to the form after its audit is not among them
    is_drawn: bool
    is_decided: bool
    awaits_review: bool  # for some other reason than the audit

    @property
    def draw_order(self) -> bytes:
        """Rows are drawn in this order. It is random, and the same every time."""
        return hashlib.sha256(f"audit {self.first_debate}".encode()).digest()

    @property
    def has_unchecked(self) -> bool:
        return bool(self.form.keys() - self.reviewed)

    @property
    def has_unaudited(self) -> bool:
        return bool(self.form.keys() - self.reviewed - self.audited)


def with_its_pages(file: str, pages: object) -> str:
    """Name a split document by its first page, since a spreadsheet may take 1-2 for a date."""
    return f"{file}, from page {str(pages).partition('-')[0]}" if pages else file


def with_columns(row: AuditedRow) -> AuditedRow:
    """Each column of a table counts as a field too. It is right if it is right in every row."""
    form, reviewed, audited = dict(row.form), set(row.reviewed), set(row.audited)
    for table, columns in tables_of(row.form).items():
        own = {f"{table}.{name}": field for name, field in columns.items() if name}
        form |= own
        reviewed.update(own if table in row.reviewed else ())
        audited.update(own if table in row.audited else ())
    machine, now = by_column_too(row.machine, row.form), by_column_too(row.now, row.form)
    return replace(row, form=form, machine=machine, now=now, reviewed=reviewed, audited=audited)


def by_column_too(answers: Answers, form: Mapping[str, Field]) -> Answers:
    """Add an answer for each column of each table, under a path such as `lines.amount`."""
    found = dict(answers)
    for path, columns in tables_of(form).items():
        if path not in answers:
            continue
        rows = answers[path].rows or []
        for name in columns:
            if name and all(name in row for row in rows):
                cells = [{name: row[name]} for row in rows]
                found[f"{path}.{name}"] = answers[path].with_rows(cells)
    return found


def _audited_row(row: Row, contents: Contents, decisions: Decisions) -> AuditedRow | None:
    """None unless every field has a final answer, from the machine or from a person."""
    summaries = {p: contents.debates[d] for p, (d, _) in row.parts.items() if d in contents.debates}
    if not (row.question and any(each.is_final for each in summaries.values())):
        return None
    machine, decided = row.machine(contents.debates), decisions.on(row.contents, row.question)
    now = decisions.answers(row.question, machine, decided)
    if now.keys() != row.question.fields.keys():
        return None
    sources, checked = contents.sources_of(row), {p for p in decided if now[p].reviewer}
    own = {*sources, *row.debates}
    in_audits = {p: e for p in checked if (e := decided[p].first_in(own)).is_audit}
    # What an audit has checked in another debate is in this sample only once this row is drawn.
    audited = {
        path
        for path, each in in_audits.items()
        if each.thread in own or (path in summaries and summaries[path].was_audited)
    }
    points = [each.point for path, each in summaries.items() if path not in checked]
    return AuditedRow(
        with_its_pages(row.file, row.pages),
        row.debates,
        sources[0],
        row.question.fields,
        machine,
        now,
        checked - in_audits.keys(),
        audited,
        is_drawn=bool(audited) or "audit" in points,
        is_decided=bool(audited) and "audit" not in points,
        awaits_review=any(each not in (None, "audit") for each in points)
        or any(each.doubt for each in decided.values()),
    )


def audited_rows(contents: Contents, decisions: Decisions) -> list[tuple[str, AuditedRow | None]]:
    """The rows, each with its file's name. The same question about one file counts once."""
    rows: dict[object, tuple[str, AuditedRow | None]] = {}
    for number, each in enumerate(contents.rows):
        row = _audited_row(each, contents, decisions)
        rows[(row.file, *row.debates) if row else number] = (each.file, row)
    return list(rows.values())


def pool_of(rows: Iterable[AuditedRow]) -> list[AuditedRow]:
    """The rows that can be drawn, in the order of the draw."""
    return sorted(
        (r for r in rows if r.has_unchecked and not r.awaits_review), key=lambda r: r.draw_order
    )
