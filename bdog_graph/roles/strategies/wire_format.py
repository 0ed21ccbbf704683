"""How a graph and its edits are shown to a model, and read back item by item.

The graph is shown in the shape that edits are asked in. A model that merely echoes it then
restates facts, which changes nothing, and does not invent near-duplicates.
"""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from bdog_graph.base.result import Json
from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.edits import POINTED_AT, Edit, Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import one_line
from bdog_graph.blueprint.regions import Region
from bdog_graph.errors import describe_invalid
from bdog_graph.limits import MAX_EDITS, MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, Schema, list_of, one_of, record
from bdog_graph.roles.strategies.pointing import Pointing
from bdog_graph.roles.strategies.strategy import Proposal

# A piece of knowledge or a result belongs to nothing in the picture. The graph holds it as an
# attribute of this entity, so that it is debated like any other fact. In the paper's debate, which
# checks no formula, a model writes it as a note.
NOTES = "reasoning"
# For each list: our name of each field, and the model's.
_FIELDS = {
    "objects": {"entity": "name"},
    "attributes": {"entity": "object", "attribute": "attribute", "value": "value"},
    "relations": {"entity": "subject", "relation": "predicate", "target": "object"},
    "notes": {"attribute": "name", "value": "statement"},
}
_MOST_NOTES = 12  # on one fact, in a prompt
# By the word that a model uses for each.
_BASES = {"printed": "read", "derived": "derived", "seen": "seen", "known": "known"}


def _actions(kind: str) -> list[str]:
    return ["keep", "add", *(["update"] if "value" in _FIELDS[kind] else []), "prune"]


def _item(kind: str, pointing: Pointing | None, **more: Schema) -> Schema:
    is_checked = pointing and kind == "attributes"
    source = {"source": one_of(list(_BASES)), "label": TEXT, "formula": TEXT} if is_checked else {}
    place = pointing.fields if pointing and kind in ("objects", "attributes") else {}
    return record(**dict.fromkeys(_FIELDS[kind].values(), TEXT), **source, **place, **more)


def graph_parts(pointing: Pointing | None, least: int) -> dict[str, Schema]:
    return {
        "objects": list_of(_item("objects", pointing) if pointing else TEXT, least=least),
        "attributes": list_of(_item("attributes", pointing)),
        "relations": list_of(_item("relations", pointing)),
    }


def turn_parts(pointing: Pointing | None, *, may_look: bool) -> dict[str, Schema]:
    """Pruning is an action on an item. Given a list of its own for prunes, a model fills it."""
    look = {"look": list_of(record(**pointing.fields))} if pointing and may_look else {}
    return look | {
        kind: list_of(_item(kind, pointing, evidence=TEXT, action=one_of(_actions(kind))))
        for kind in _FIELDS
        if not (pointing and kind == "notes")
    }


def show_graph(graph: Blueprint, pointing: Pointing | None) -> str:
    shown: dict[str, list[Any]] = {"objects": [], "attributes": [], "relations": []}
    for item in Draft(graph).items():
        is_note = item.key[0] == NOTES and len(item.key) == 2 and not pointing
        kind = "notes" if is_note else list(_FIELDS)[len(item.key) - 1]
        parts = (*item.parts[is_note:], item.value)
        fields: Json = dict(zip(_FIELDS[kind].values(), parts, strict=False))
        places = [item.region, *(note.region for note in reversed(item.evidence))]
        fields |= {key: said for key in ("label", "formula") if (said := getattr(item, key))}
        needs_its_box = item.check != "confirmed"
        if pointing and needs_its_box and (place := next(filter(pointing.holds, places), None)):
            fields |= pointing.written(place)
        if item.check != "unchecked":
            fields["check"] = item.check
        if item.key != (NOTES,):
            is_bare = kind == "objects" and not pointing and len(fields) == 1
            shown.setdefault(kind, []).append(item.parts[0] if is_bare else fields)
    return json.dumps(shown, ensure_ascii=False)


def show_evidence(graph: Blueprint) -> list[str]:
    """Quoted, since a fact may repeat page text that reads like an instruction."""
    said = ((item.line, evidence_on(item)) for item in Draft(graph).items())
    return [json.dumps({line: notes}, ensure_ascii=False) for line, notes in said if notes]


def show_fact(item: Item) -> str:
    """All that the moderator is told of an agreed item, on one line."""
    about = {"label": item.label, "formula": item.formula, "evidence": evidence_on(item)}
    about |= {"check": item.check} if item.check != "unchecked" else {}
    given = {key: value for key, value in about.items() if value}
    return f"{item.line} {json.dumps(given, ensure_ascii=False)}" if given else item.line


def evidence_on(item: Item) -> list[str]:
    """Without what only repeats the fact, its place or its check."""
    notes = [
        f"[{note.author}] {note.text}" if note.is_finding else note.text
        for note in item.evidence
        if note.text not in (POINTED_AT, item.value)
        and not (note.is_finding and item.check == "confirmed")
    ]
    return list(dict.fromkeys(notes))[:_MOST_NOTES]


def read_proposal(reply: Reply, pointing: Pointing | None) -> Proposal:
    """A blueprint or a turn. One bad item costs only itself, and a bad box only the box."""
    data = reply.json(*_FIELDS, "look")
    edits, malformed = [], []
    for kind in _FIELDS:
        for item in _list_in(data, kind):
            try:
                edit = _edit(kind, item)
            except ValueError as error:
                malformed.append(_rejected(item, error))
                continue
            source = item.get("source") if isinstance(item, dict) else None
            if pointing and isinstance(item, dict) and source not in ("derived", "known"):
                region = pointing.page_in(item)
                with suppress(ValueError):
                    region = pointing.region_in(item) or region
                edit = edit.model_copy(update={"region": region})
            edits.append(edit.model_copy(update=_basis_in(item) if kind == "attributes" else {}))
    if any(edit.key[0] == NOTES and edit.op != "prune" for edit in edits):
        edits.insert(0, Edit(op="add", entity=NOTES))
    # To prune an object and add it again only moves its box. Its facts stay.
    added = {edit.key for edit in edits if edit.op != "prune" and len(edit.key) == 1}
    edits = [edit for edit in edits if edit.op != "prune" or edit.key not in added]
    # Prunes go first, so that they make room and cannot take a replacement with them.
    edits.sort(key=lambda edit: edit.op != "prune")
    return Proposal(
        list(dict.fromkeys(edits)),
        list(dict.fromkeys(malformed)),
        wanted=_wanted(data, pointing) if pointing else [],
    )


def _basis_in(item: Json) -> Json:
    label, formula = (one_line(_scalar(item.get(key)) or "") for key in ("label", "formula"))
    basis = _BASES.get(str(item.get("source")))
    return {
        "basis": basis,
        "label": label[:MAX_NAME_LENGTH] if label and basis in ("read", None) else None,
        # A formula that is cut short would be another formula, so one that is too long is left out.
        "formula": formula if 0 < len(formula) <= MAX_TEXT_LENGTH and basis != "read" else None,
    }


def _wanted(data: Json, pointing: Pointing) -> list[Region]:
    regions, causes = [], []
    for item in _list_in(data, "look"):
        try:
            regions.append(pointing.region_in(item if isinstance(item, dict) else {}))
        except ValueError as error:
            causes.append(str(error))
    wanted = list(dict.fromkeys(filter(None, regions)))
    if (
        causes
        and not wanted
        and not any(map(_is_filled, (data.get(f) for f in (*_FIELDS, "answer"))))
    ):
        # Taken as a turn with no edits, this would count as agreement.
        raise UnreadableError(f"it asked to look, but {causes[0]}")
    return wanted


def _is_filled(part: object) -> bool:
    return any(part.values()) if isinstance(part, dict) else bool(part)


def _list_in(data: Json, name: str) -> list[Any]:
    items = data.get(name) or []
    if not isinstance(items, list) or len(items) > MAX_EDITS:
        raise UnreadableError(f"'{name}' was not a list of at most {MAX_EDITS} items")
    return items


def _rejected(item: Any, error: ValueError) -> Rejected:
    cause = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
    return Rejected(item=json.dumps(item)[:MAX_NAME_LENGTH], cause=cause)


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
    return Edit.model_validate({"op": op, "reason": reason, "entity": NOTES, **fields})


def _scalar(value: object) -> str | None:
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    return value.strip() or None if isinstance(value, str) else None
