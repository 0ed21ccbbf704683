"""How a graph and its edits are shown to a model, and read back item by item.

The graph is shown in the shape that edits are asked in. A small model that merely echoes it
then restates facts, which changes nothing, and does not invent near-duplicates.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bdog_graph.blueprint.edits import Edit, Rejected
from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.blueprint.parts import Evidence
from bdog_graph.errors import describe_invalid
from bdog_graph.limits import MAX_EDITS, MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, Schema, list_of, one_of, record

# For each list: our name of each field, and the model's.
_FIELDS = {
    "objects": {"entity": "name"},
    "attributes": {"entity": "object", "attribute": "attribute", "value": "value"},
    "relations": {"entity": "subject", "relation": "predicate", "target": "object"},
}


def _actions(kind: str) -> list[str]:
    """Only an attribute has a value to update."""
    return ["keep", "add", *(["update"] if kind == "attributes" else []), "prune"]


def _item(kind: str, **more: Schema) -> Schema:
    return record(**dict.fromkeys(_FIELDS[kind].values(), TEXT), **more)


GRAPH_SCHEMA = record(
    objects=list_of(TEXT, least=1),
    attributes=list_of(_item("attributes")),
    relations=list_of(_item("relations")),
)
# Pruning is an action on an item. Given a list of its own for prunes, a model tends to fill it.
EDITS_SCHEMA = record(
    **{kind: list_of(_item(kind, evidence=TEXT, action=one_of(_actions(kind)))) for kind in _FIELDS}
)


@dataclass(frozen=True)
class Proposal:
    edits: list[Edit]
    malformed: list[Rejected]


def show_graph(graph: Blueprint) -> str:
    shown = {
        "objects": [entity.name for entity in graph.entities],
        "attributes": [
            {"object": entity.name, "attribute": attribute.name, "value": attribute.value}
            for entity in graph.entities
            for attribute in entity.attributes
        ],
        "relations": [
            {"subject": relation.source, "predicate": relation.label, "object": relation.target}
            for relation in graph.relations
        ],
    }
    return json.dumps(shown, ensure_ascii=False)


def show_evidence(graph: Blueprint) -> list[str]:
    spelled = lines(graph)
    branches = [(entity.name, entity.evidence) for entity in graph.entities]
    branches += [(spelled[relation.key], relation.evidence) for relation in graph.relations]
    return [f"{branch}: {joined(notes)}" for branch, notes in branches if notes]


def joined(notes: list[Evidence]) -> str:
    return "; ".join(note.text for note in notes)


def read_proposal(reply: Reply) -> Proposal:
    """A blueprint or a turn. One bad item costs only itself."""
    data = reply.json(*_FIELDS)
    edits, malformed = [], []
    for kind in _FIELDS:
        items = data.get(kind) or []
        if not isinstance(items, list) or len(items) > MAX_EDITS:
            raise UnreadableError(f"'{kind}' was not a list of at most {MAX_EDITS} items")
        for item in items:
            try:
                edits.append(_edit(kind, item))
            except ValueError as error:
                cause = (
                    describe_invalid(error) if isinstance(error, ValidationError) else str(error)
                )
                malformed.append(Rejected(item=json.dumps(item)[:MAX_NAME_LENGTH], cause=cause))
    # Prunes go first, so that they make room and cannot take a replacement with them.
    edits.sort(key=lambda edit: edit.op != "prune")
    return Proposal(list(dict.fromkeys(edits)), list(dict.fromkeys(malformed)))


def _edit(kind: str, item: Any) -> Edit:
    if kind == "objects" and isinstance(item, str):
        item = {"name": item}
    if not isinstance(item, dict):
        raise ValueError("it is not a JSON object")
    action = str(item.get("action") or "add").lower()
    if action not in _actions(kind):
        raise ValueError(f"its action is not one of {', '.join(_actions(kind))}")
    fields = {ours: _scalar(item.get(theirs)) for ours, theirs in _FIELDS[kind].items()}
    for ours, theirs in _FIELDS[kind].items():
        if fields[ours] is None and not (ours == "value" and action == "prune"):
            raise ValueError(f"it has no '{theirs}'")
    # Whether an item that stays is kept, added or updated follows from the graph.
    op = "prune" if action == "prune" else "add"
    reason = (_scalar(item.get("evidence")) or "")[:MAX_TEXT_LENGTH]
    return Edit.model_validate({"op": op, "reason": reason, **fields})


def _scalar(value: object) -> str | None:
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    return value.strip() or None if isinstance(value, str) else None
