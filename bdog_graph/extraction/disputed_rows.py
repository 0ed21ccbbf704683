"""Only a table's disputed rows enter the graph, each as an entity such as `lines[3]`.

The debaters edit those like any others. Code then lays the graph over the first reading's table,
so no model writes the table out again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal

from bdog_graph.base.answers import Answers, FieldAnswer, name_of
from bdog_graph.base.tables import Row, address_of, aligned, empty_row, patched, path_of, tables_of
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.graph import Blueprint, graph_of
from bdog_graph.blueprint.parts import Draft, Item, canonical, key_of
from bdog_graph.debate.seams import Verifier
from bdog_graph.debate.state import Update, required
from bdog_graph.extraction.state import ExtractionState, changes
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH

_LONGEST_REASON = 300
_MOST_ROWS = 40  # in one debate. Any others go to a person as they are


def tables_read(state: ExtractionState) -> Answers:
    """The open ones that came with the first reading. Any other is the moderator's to give."""
    tables = tables_of(state.question.fields).keys() - state.closed_fields.keys()
    return {path: each for path, each in state.answered_first.items() if path in tables}


def with_disputed_rows(state: ExtractionState, rated: Answers) -> Update:
    """`rated` are the first reading's answers. A doubt about a whole column singles out no row."""
    draft, disputed = Draft(required(state.blueprint)), list[str]()
    for path in tables_read(state):
        shared = {each.says for each in rated[path].witnesses}
        for number, row in enumerate(rated[path].rows or [], 1):
            name = path_of(path, number)
            is_disputed = any(_is_disputed(cell, shared) for cell in row.values())
            if is_disputed and _fits(name, row) and len(disputed) < _MOST_ROWS:
                disputed.append(name)
                for item in _items_of(name, row):
                    draft.put(item)
    return changes(blueprint=graph_of(draft), disputed_rows=disputed) if disputed else changes()


def tables_in(state: ExtractionState, graph: Blueprint) -> Answers:
    """The first reading's tables, with their rows as the graph has them."""
    tables, form = tables_read(state), state.question.fields
    paths = {canonical(path): path for path in tables}
    patches: defaultdict[str, dict[Decimal, Row | None]] = defaultdict(dict)
    for name in state.disputed_rows:
        if row := address_of(name, form):
            patches[row.table][row.number] = None
    for entity in graph.entities:
        table, bracket, rest = entity.name.rpartition("[")
        row = address_of(paths.get(canonical(table), "") + bracket + rest, form)
        if row is None or row.table not in tables:
            continue
        columns, patch = form[row.table].columns or {}, patches[row.table]
        said = {canonical(each.name): each.value for each in entity.attributes}
        patch[row.number] = (empty_row(columns) if row.number in patch else {}) | {
            name: _cell(state, tables[row.table], row.number, name, text, row.table)
            for name in columns
            if (text := said.get(canonical(name_of(name))))
        }
    return {
        path: patched(each, form[path].columns or {}, patches[path]).but(remarks=each.remarks)
        for path, each in tables.items()
    }


def _cell(
    state: ExtractionState, table: FieldAnswer, number: Decimal, column: str, text: str, path: str
) -> FieldAnswer:
    """One that is as it was read keeps what the model remarked on it."""
    rows = table.rows or []
    before = rows[int(number) - 1][column] if number in range(1, len(rows) + 1) else None
    field = (state.question.fields[path].columns or {})[column]
    return before if before and before.text == text else FieldAnswer.of(field, text, state.printed)


class SecondReadingsRows(Verifier[ExtractionState]):
    def alternatives(self, state: ExtractionState, graph: Blueprint) -> list[Edit]:
        """The edits that would turn the disputed rows into the second reading's, so that the
        moderator has both readings to rule on. What an opponent has edited is left alone."""
        left = {edit.key for turn in state.turns if turn.role == "opponent" for edit in turn.edits}
        left |= set(state.locked)
        edits, draft = list[Edit](), Draft(graph)
        for path, first in tables_read(state).items():
            if path not in state.answered_second:
                continue
            ours, theirs = first.rows or [], state.answered_second[path].rows or []
            number = Decimal(0)
            for own, other in aligned(ours, theirs):
                number = number + Decimal("0.01") if own is None else Decimal(own + 1)
                name = path_of(path, f"{number.normalize():f}")
                is_new = own is None and len({each.entity for each in edits}) < _MOST_ROWS
                if key_of(name) in left or not (is_new or key_of(name) in draft):
                    continue
                if other is None:
                    reason = "A second reading has no such row."
                    edits.append(Edit(op="prune", entity=name, reason=reason))
                elif _fits(name, theirs[other]):
                    edits += _edits_to(name, {} if own is None else ours[own], theirs[other], draft)
        return [each for each in edits if each.key not in left]


def _edits_to(name: str, ours: Row, theirs: Row, draft: Draft) -> Iterator[Edit]:
    if not ours:
        yield Edit(op="add", entity=name, reason="A second reading has this row too.")
    for column, cell in theirs.items():
        standing = draft.get(key_of(name, name_of(column)))
        is_the_same = column in ours and ours[column].is_same_as(cell)
        if is_the_same or (standing.value if standing else None) == cell.text:
            continue
        yield Edit(
            op="add" if cell.text else "prune",
            entity=name,
            attribute=name_of(column),
            value=cell.text,
            reason=f"A second reading gave {cell.said}."[:_LONGEST_REASON],
        )


def _is_disputed(cell: FieldAnswer, shared: Collection[str]) -> bool:
    notes = (note for ground in cell.grounds for note in ground.evidence)
    return (
        cell.check == "contradicted"
        or any(each.raises_doubt for each in notes)
        or any(not each.agrees and each.says not in shared for each in cell.witnesses)
    )


def _fits(name: str, row: Row) -> bool:
    """Nothing is cut to fit a graph."""
    longest = max(len(each.text or "") for each in row.values())
    return len(name) <= MAX_NAME_LENGTH and longest <= MAX_TEXT_LENGTH


def _items_of(name: str, row: Row) -> Iterator[Item]:
    places = (region for cell in row.values() for each in cell.grounds for region in each.regions)
    yield Item((name,), region=next(places, None))
    for column, cell in row.items():
        if cell.text:
            notes = tuple(note for each in cell.grounds for note in each.evidence)
            yield Item((name, name_of(column)), cell.text, notes, cell.check, basis="read")
