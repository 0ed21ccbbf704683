"""From a form's flat answers to nested JSON, and back. `shape.py` describes the two."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from bdog_graph.base.answers import Answers
from bdog_graph.base.field import Field, items_in
from bdog_graph.base.shape import Shape, Step
from bdog_graph.base.tables import path_of, rows_among, spread
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_ROWS

Cells = dict[str, Any]


class _Leaf(NamedTuple):
    name: str
    field: Field
    steps: Sequence[Step]  # that are still to be taken

    @property
    def role(self) -> str:
        return self.field.shape.role if self.field.shape else "value"

    @property
    def is_in_a_list(self) -> bool:
        return any(step.kind != "key" for step in self.steps)

    def inner(self) -> "_Leaf":
        return self._replace(steps=self.steps[1:])


def data_of(form: Mapping[str, Field], answers: Answers) -> Any:
    """Plain JSON. A text that is no value of its field's type stays as it is."""
    values = {
        path: each.text if each.value is None else each.value
        for path, each in spread(answers).items()
    }
    return nested(form, {p: str(e) if isinstance(e, date) else e for p, e in values.items()})


def nested(
    form: Mapping[str, Field], values: Mapping[str, Any], *, for_a_model: bool = False
) -> Any:
    """`values` go by path, cells too. A Pydantic model takes no aliases, and has defaults."""
    cells = dict(values)
    for name, field in form.items():
        if columns := field.columns:
            rows = rows_among(values, name, columns)
            cells[name] = _built(_leaves(columns, in_a_table=True), rows, for_a_model)
    return _built(_leaves(form), [cells], for_a_model)


def lacking(form: Mapping[str, Field], values: Mapping[str, Any]) -> Iterator[str]:
    """The paths that are not shown, and that `nested` gives as a null which is not allowed."""
    cells = dict(values)
    for name, field in form.items():
        if columns := field.columns:
            rows = rows_among(values, name, columns)
            numbers = {id(row): number for number, row in enumerate(rows, 1)}
            for row, column in _lacking(_leaves(columns, in_a_table=True), rows, is_needed=False):
                yield path_of(name, numbers[id(row)], column)
            cells[name] = rows or None
    yield from (name for _, name in _lacking(_leaves(form), [cells], is_needed=True))


def _lacking(
    leaves: Sequence[_Leaf], rows: Sequence[Cells], *, is_needed: bool
) -> Iterator[tuple[Cells, str]]:
    is_empty = all(row[each.name] is None for row in rows for each in leaves)
    if is_empty and not is_needed:
        return
    if not all(each.steps for each in leaves):
        yield from [(rows[0], leaves[0].name)] if is_empty else []
    elif leaves[0].steps[0].kind == "key":
        for step, own in _by_key(leaves).items():
            yield from _lacking(own, rows, is_needed=step.is_required and not step.is_nullable)
    else:
        inner = [each.inner() for each in leaves]
        for item in _items_among(inner, rows):
            yield from _lacking(_parts_of(inner), item, is_needed=True)


def _parts_of(item: Sequence[_Leaf]) -> list[_Leaf]:
    """Without its own index or name, which is no part of its value."""
    return [each for each in item if each.role == "value" or each.steps]


def _leaves(form: Mapping[str, Field], *, in_a_table: bool = False) -> list[_Leaf]:
    """A form that came from no schema has each field under its name."""

    def usual(name: str) -> Shape:
        key = [Step(key=name, is_required=True)] if name else []
        return Shape(steps=[Step(kind="item"), *key] if in_a_table else key)

    return [_Leaf(name, each, (each.shape or usual(name)).steps) for name, each in form.items()]


def _by_key(leaves: Sequence[_Leaf]) -> dict[Step, list[_Leaf]]:
    groups = defaultdict(list)
    for leaf in leaves:
        groups[leaf.steps[0]].append(leaf.inner())
    return groups


def _built(leaves: Sequence[_Leaf], rows: Sequence[Cells], for_a_model: bool) -> Any:
    if not all(each.steps for each in leaves):
        return _as_json(leaves[0].field, rows[0].get(leaves[0].name))
    if leaves[0].steps[0].kind == "key":
        built = {}
        for step, own in _by_key(leaves).items():
            value = _built(own, rows, for_a_model)
            may_stay = step.is_nullable or isinstance(value, list)
            if not _is_empty(value) or step.is_required or (may_stay and not for_a_model):
                key = step.key if for_a_model else step.alias or step.key
                built[key] = None if _is_empty(value) and step.is_nullable else value
        return built
    inner = [each.inner() for each in leaves]
    items, parts = _items_among(inner, rows), _parts_of(inner)
    values = [_built(parts, each, for_a_model) for each in items]
    if name := next((e.name for e in inner if e.role == "name" and not e.steps), None):
        return {str(own[0][name] or ""): value for own, value in zip(items, values, strict=True)}
    return values


def _items_among(leaves: Sequence[_Leaf], rows: Sequence[Cells]) -> list[list[Cells]]:
    """Each item's rows. A row goes on with the item above unless one of its own cells differs."""
    own = [each.name for each in leaves if not each.is_in_a_list]
    items: list[list[Cells]] = []
    for row in (e for e in rows if any(e[leaf.name] is not None for leaf in leaves)):
        has_inner_items = items and len(own) < len(leaves)
        if has_inner_items and all(row[name] in (None, items[-1][0][name]) for name in own):
            items[-1].append(row)
        else:
            items.append([row])
    return items


def _as_json(field: Field, value: Any) -> Any:
    if field.format == "list":
        typed = ((text, field.as_a_union(text).value) for text in items_in(value or ""))
        items = [text if each is None else each for text, each in typed]
        is_nullable = field.shape and "null" in field.shape.types
        return [None if is_nullable and each == "null" else each for each in items]
    if not field.shape or field.columns or value is None:
        return value
    is_whole = isinstance(value, float | Decimal) and value == int(value)
    if is_whole and "integer" in field.shape.types and "number" not in field.shape.types:
        return int(value)
    return next((e for e in field.shape.values if field.choices and str(e) == value), value)


def _is_empty(value: object) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value in (None, [])


def flattened(form: Mapping[str, Field], data: object) -> Cells:
    """Nested JSON by the form's names, with a list of rows for each table.

    Keys that the schema does not name are ignored, as JSON Schema itself ignores them.
    """
    cells, _ = _flat(_leaves(form), data, "")
    for name, value in cells.items():
        if columns := form[name].columns:
            _, rows = _flat(_leaves(columns, in_a_table=True), value, name)
            cells[name] = [row.get("") for row in rows] if "" in columns else rows
    return cells


def _flat(leaves: Sequence[_Leaf], value: Any, place: str) -> tuple[Cells, list[Cells]]:
    """The cells that it gives all its rows, and those rows."""
    if not all(each.steps for each in leaves):
        is_listed = leaves[0].field.format == "list" and isinstance(value, list | tuple)
        return {leaves[0].name: _list_text(value) if is_listed else value}, []
    kind = leaves[0].steps[0].kind
    if value is None:
        return {e.name: None for e in leaves if not e.is_in_a_list}, []
    expected: Any = (list, tuple) if kind == "item" else Mapping
    if not isinstance(value, expected):
        wanted = "a list" if kind == "item" else "an object"
        raise BdogError(f"By the schema, {place or 'the whole answer'} is {wanted}.")
    cells, rows = dict[str, Any](), list[Cells]()
    if kind == "key":
        for step, own in _by_key(leaves).items():
            part = _under(step.alias if step.alias and step.alias in value else step.key, value)
            if part is not ...:
                its_cells, its_rows = _flat(own, part, f"{place}.{step.key}".removeprefix("."))
                cells, rows = cells | its_cells, rows + its_rows
        return cells, rows
    if len(value) > MAX_ROWS:
        raise BdogError(f"{place} may have at most {MAX_ROWS:,} items.")
    inner = [each.inner() for each in leaves]
    parts = _parts_of(inner)
    named = value.items() if kind == "entry" else enumerate(value, 1)
    for number, (name, item) in enumerate(named, 1):
        own_cells, its_rows = _flat(parts, item, path_of(place, number))
        own_cells |= {e.name: name for e in inner if e not in parts}
        rows += [own_cells | row for row in its_rows or [{}]]
    return {}, rows


def _under(key: str, given: Mapping[str, Any]) -> Any:
    """The form's own flat names are understood too. `...` if there is no such key."""
    within = (name for name in given if isinstance(name, str) and name.startswith(f"{key}."))
    return given[key] if key in given else {n[len(key) + 1 :]: given[n] for n in within} or ...


def _list_text(items: Sequence[Any]) -> str:
    texts = [each if isinstance(each, str) else json.dumps(each, default=str) for each in items]
    plain = "; ".join(texts)
    return plain if items_in(plain) == texts else json.dumps(texts, ensure_ascii=False)
