"""Add, update and prune: the only ways that a blueprint changes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from bdog_graph.blueprint.graph import Blueprint, differing, graph_of
from bdog_graph.blueprint.parts import (
    DEFAULT_SIZE,
    Basis,
    Check,
    Draft,
    Evidence,
    Frozen,
    Item,
    Key,
    Name,
    Text,
    Value,
    basis_of,
    canonical,
    key_of,
    line_of,
    optional,
)
from bdog_graph.blueprint.regions import Region
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_NAME_LENGTH

POINTED_AT = "pointed at its place"  # the evidence of an edit that gives a region and no reason
Op = Literal["add", "update", "prune"]


class Edit(Frozen):
    """One change to an entity, to its `attribute`, or to its `relation` with `target`."""

    op: Op
    entity: Name
    attribute: Name | None = None
    relation: Name | None = None
    target: Name | None = None
    value: Value | None = Field(
        default=None,
        description="An attribute's value; in an update, also an entity's or relation's new name.",
    )
    reason: Text = Field(default="", description="Kept as evidence for the item.")
    region: Region | None = optional(None, "Where the entity is, or where the evidence is seen.")
    basis: Basis | None = optional(None, "With `read`, the value is looked for in the page text.")
    label: Value | None = optional(None, "The printed words that a read value stands by.")
    formula: Value | None = optional(None, "How a derived value follows from other facts.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.relation is None) != (self.target is None):
            raise ValueError("a relation needs both 'relation' and 'target'")
        if self.attribute and self.relation:
            raise ValueError("an edit concerns an attribute or a relation, not both")
        if self.value is None and (self.op == "update" or (self.attribute and self.op == "add")):
            raise ValueError("'value' is missing")
        if self.op == "update" and not self.attribute and len(self.value or "") > MAX_NAME_LENGTH:
            raise ValueError(f"a name has at most {MAX_NAME_LENGTH} characters")
        return self

    @property
    def key(self) -> Key:
        return key_of(*_parts(self))

    def __str__(self) -> str:
        line = line_of(_parts(self), self.value)
        return (
            f"{line} becomes {self.value}" if self.op == "update" and not self.attribute else line
        )


class AppliedEdit(Edit):
    """An accepted edit. `op` is what happened, which may differ from what was asked."""

    author: str
    round: int
    changed: bool = Field(
        default=True, description="False when it restated what the graph already said."
    )
    previous: str | None = Field(default=None, description="An attribute's value before the edit.")
    check: Check = optional("unchecked", "Of the item, just after the edit.")


class Rejected(Frozen):
    item: str
    cause: str


@dataclass(frozen=True)
class Edited:
    """A graph after some edits, and what became of each."""

    graph: Blueprint
    edits: list[AppliedEdit]
    rejected: list[Rejected]
    touched: list[Key]

    def whole(self) -> Self:
        """For a person's edits, which apply together or not at all."""
        if self.rejected:
            raise BdogError(f"Cannot {self.rejected[0].item}: {self.rejected[0].cause}.")
        return self


class _RefusedError(Exception):
    pass


def edit_of(op: Op, item: Item, reason: str = "") -> Edit:
    """The edit that does `op` to `item`."""
    entity, *rest = item.parts
    if len(rest) == 2:
        return Edit(op=op, entity=entity, relation=rest[0], target=rest[1], reason=reason)
    attribute = rest[0] if rest else None
    return Edit(op=op, entity=entity, attribute=attribute, value=item.value or None, reason=reason)


def diff(before: Blueprint, after: Blueprint) -> list[Edit]:
    """The edits that turn one graph into the other."""
    old, new = Draft(before), Draft(after)
    keys = sorted(differing(before, after), key=len)
    prunes = [edit_of("prune", old[key]) for key in reversed(keys) if key not in new]
    return prunes + [
        edit_of("update" if key in old else "add", new[key]) for key in keys if key in new
    ]


def apply_edits(
    graph: Blueprint,
    edits: Iterable[Edit],
    *,
    author: str,
    round: int,
    max_entities: int = DEFAULT_SIZE,
    locked: Collection[Key] = (),
) -> Edited:
    """Apply each edit that can be, in order, and say why the others cannot."""
    editor = _Editor(Draft(graph), max_entities, set(locked))
    applied, rejected = [], []
    for edit in edits:
        text = edit.reason or (POINTED_AT if edit.region and len(edit.key) > 1 else "")
        note = Evidence(text=text, author=author, round=round, region=edit.region)
        evidence = [note] if text else []
        try:
            effect = editor.apply(edit, evidence)
        except _RefusedError as cause:
            rejected.append(Rejected(item=f"{edit.op} {edit}", cause=str(cause)))
        else:
            fields = {**edit.model_dump(), "author": author, "round": round, **effect}
            applied.append(AppliedEdit.model_validate(fields))
    return Edited(graph_of(editor.draft), applied, rejected, list(dict.fromkeys(editor.touched)))


def fit(graph: Blueprint, max_entities: int) -> Edited:
    """A ready-made graph under the size constraint: its first entities, and what they hold."""
    draft, rejected = Draft(graph), []
    for entity in graph.entities[max_entities:]:
        draft.remove(key_of(entity.name))
        rejected.append(Rejected(item=f"add {entity.name}", cause=_full(max_entities)))
    return Edited(graph_of(draft), [], rejected, [])


def _full(max_entities: int) -> str:
    return f"the graph already has {max_entities} entities, the limit"


def _parts(edit: Edit) -> tuple[str, ...]:
    names = (edit.entity, edit.attribute, edit.relation, edit.target)
    return tuple(name for name in names if name is not None)


class _Editor:
    def __init__(self, draft: Draft, max_entities: int, locked: set[Key]) -> None:
        self.draft = draft
        self.touched: list[Key] = []
        self._max_entities = max_entities
        self._locked = locked
        self._pruned: set[Key] = set()

    def apply(self, edit: Edit, evidence: list[Evidence]) -> dict[str, object]:
        """Change the draft, or raise and leave it alone. Returns the fields that record it."""
        item = Item(_parts(edit), (edit.value or "") if edit.attribute else "")
        if edit.op == "prune":
            return self._prune(item.key)
        if edit.op == "update" and not edit.attribute:
            return self._rename(item.key, edit.value or "", evidence)
        effect = self._set(item)
        self.draft.support(item.key, evidence)
        if edit.region and len(item.key) == 1:
            self.draft.put(replace(self.draft[item.key], region=edit.region))
        if (basis := basis_of(edit)) and len(item.key) == 2:
            # To restate a fact without its label or its formula does not shake off their checks.
            was = self.draft[item.key]
            label, formula = edit.label or was.label, edit.formula or was.formula
            self.draft.put(replace(was, basis=basis, label=label, formula=formula))
        return effect

    def _set(self, item: Item) -> dict[str, object]:
        key = item.key
        if missing := self.draft.missing_for(key):
            raise _RefusedError(f"the graph has no entity '{missing[0]}'")
        previous = self.draft[key].value if key in self.draft else None
        if previous is not None and canonical(previous) == canonical(item.value):
            self.touched.append(key)
            return {"changed": False}
        if self.draft.is_too_full_for(key, self._max_entities):
            raise _RefusedError(_full(self._max_entities))
        if len(key) == 3 and key[0] == key[2]:
            raise _RefusedError("a relation joins two different entities")
        self._claim([key])
        if previous is not None:
            self.draft.overrule(self.draft[key])
        self.draft.put(item)
        return {"op": "add" if previous is None else "update", "previous": previous}

    def _prune(self, key: Key) -> dict[str, object]:
        if key in self._pruned and key not in self.draft:
            return {"changed": False}  # it went with its entity, earlier in this turn
        branch = self._existing_branch(key)
        self._claim(branch)
        self._pruned.update(branch)
        value = self.draft[key].value  # on record, so that a later round knows what was opposed
        self.draft.prune(key)
        return {"value": value} if value else {}

    def _rename(self, key: Key, name: str, evidence: list[Evidence]) -> dict[str, object]:
        branch = self._existing_branch(key)
        if len(key) == 1:
            renamed = [_with_entity_renamed(self.draft[each], key[0], name) for each in branch]
        else:
            source, _, target = self.draft[key].parts
            renamed = [replace(self.draft[key], parts=(source, name, target))]
        new_key = renamed[0].key
        if new_key != key:
            if new_key in self.draft:
                raise _RefusedError(f"the graph already has '{name}'")
            self._claim(branch + [item.key for item in renamed])
            self.draft.remove(key)
            for item in renamed:
                self.draft.put(item)
                self.draft.unmark(item.key)  # it was checked under another name
        self.draft.support(new_key, evidence)
        return {"changed": new_key != key}

    def _existing_branch(self, key: Key) -> list[Key]:
        if key not in self.draft:
            raise _RefusedError("it is not in the graph")
        return self.draft.branch(key)

    def _claim(self, keys: list[Key]) -> None:
        if self._locked.intersection(keys):
            raise _RefusedError("a reviewer has settled this")
        self.touched += keys


def _with_entity_renamed(item: Item, old: str, name: str) -> Item:
    parts = [
        name if place != 1 and key_of(part) == (old,) else part
        for place, part in enumerate(item.parts)
    ]
    return replace(item, parts=tuple(parts))
