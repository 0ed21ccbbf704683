"""The roles' replies: their models, their schemas, and how they are read.

A graph is shown to a model in the shape that its edits are asked in. A model that merely echoes
the graph then restates facts, which changes nothing, and does not invent near-duplicates.
"""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bdog_graph.base.answers import ROOT
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json, Rival
from bdog_graph.blueprint.edits import POINTED_AT, Edit, Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Basis, Draft, Item, one_line
from bdog_graph.debate.answer_formats import as_text
from bdog_graph.debate.seams import Proposal
from bdog_graph.errors import describe_invalid
from bdog_graph.limits import MAX_EDITS, MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from bdog_graph.models.pointing import Pointing
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import (
    TEXT,
    WHOLE_NUMBER,
    YES_OR_NO,
    Schema,
    enum_of,
    list_of,
    record,
)

# A piece of knowledge or a result belongs to nothing in the picture. The graph holds it as an
# attribute of this entity, so that it is debated like any other fact.
NOTES = "reasoning"
_BASES: dict[str, Basis] = {
    "printed": "read",
    "derived": "derived",
    "measured": "measured",
    "seen": "seen",
    "known": "known",
}
_MOST_EVIDENCE = 12  # notes on one fact, in a prompt


_Text = Annotated[str, BeforeValidator(as_text)]
_MaybeText = Annotated[str | None, BeforeValidator(as_text)]
_ACTION = BeforeValidator(lambda given: str(given or "add").lower())
_List = Annotated[list[Any], Field(max_length=MAX_EDITS), BeforeValidator(lambda e: e or [])]


class ReplyItem(BaseModel):
    """Pruning is an action on an item. Given a list of its own for prunes, a model fills it."""

    model_config = ConfigDict(extra="allow")  # each family of models has its own name for a box

    evidence: _MaybeText = None
    action: Annotated[Literal["keep", "add", "prune"], _ACTION] = "add"

    def named(self) -> Json:
        """The fields of its `Edit` that say which item of the graph it is."""
        raise NotImplementedError

    def edit(self) -> Edit:
        # Whether an item that stays is kept, added or updated follows from the graph.
        op = "prune" if self.action == "prune" else "add"
        reason = (self.evidence or "")[:MAX_TEXT_LENGTH]
        return Edit.model_validate({"op": op, "reason": reason, **self.named()})


class ObjectItem(ReplyItem):
    name: _Text

    def named(self) -> Json:
        return {"entity": self.name}


class RelationItem(ReplyItem):
    subject: _Text
    predicate: _Text
    object: _Text

    def named(self) -> Json:
        return {"entity": self.subject, "relation": self.predicate, "target": self.object}


class _ItemWithValue(ReplyItem):
    action: Annotated[Literal["keep", "add", "update", "prune"], _ACTION] = "add"  # type: ignore[assignment]


class NoteItem(_ItemWithValue):
    name: _Text
    statement: _MaybeText = None

    def named(self) -> Json:
        return {"entity": NOTES, "attribute": self.name, "value": self.statement}


class AttributeItem(_ItemWithValue):
    object: _Text
    attribute: _Text
    value: _MaybeText = None
    # These three say how the fact can be checked. They are asked for only together with its place.
    source: _MaybeText = None
    label: _MaybeText = None
    formula: _MaybeText = None

    def named(self) -> Json:
        basis = _BASES.get(self.source or "")
        label, formula = one_line(self.label or ""), one_line(self.formula or "")
        return {
            "entity": self.object,
            "attribute": self.attribute,
            "value": self.value,
            "basis": basis,
            "label": label[:MAX_NAME_LENGTH] if label and basis in ("read", None) else None,
            # A formula that is cut short would be another formula, so a long one is left out.
            "formula": formula if 0 < len(formula) <= MAX_TEXT_LENGTH and basis != "read" else None,
        }


_ITEMS: dict[str, type[ReplyItem]] = {
    "objects": ObjectItem,
    "attributes": AttributeItem,
    "relations": RelationItem,
    "notes": NoteItem,
}


EDIT_LISTS = tuple(_ITEMS)  # a reply must have one of these, or it could pass for agreement


class RoleReply(BaseModel):
    model_config = ConfigDict(extra="allow")

    @classmethod
    def of(cls, data: Json) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise UnreadableError(describe_invalid(error)) from None


class EditsReply(RoleReply):
    """A first graph or a turn. Items are validated one by one, so a bad one costs only itself."""

    explanation: _MaybeText = None
    rival: _MaybeText = None
    ruled_out_by: _MaybeText = None
    objects: _List = []
    attributes: _List = []
    relations: _List = []
    notes: _List = []

    @staticmethod
    def graph_fields(pointing: Pointing | None, least: int = 1) -> dict[str, Schema]:
        """The schema of a first graph, which has at `least` so many objects."""
        return {
            "explanation": TEXT,  # first, so that a model can reason before it commits
            "objects": list_of(_schema_of(ObjectItem, pointing) if pointing else TEXT, least=least),
            "attributes": list_of(_schema_of(AttributeItem, pointing)),
            "relations": list_of(_schema_of(RelationItem, pointing)),
        }

    @staticmethod
    def turn_fields(pointing: Pointing | None) -> dict[str, Schema]:
        """The schema of a turn. If attributes have a source, a note is an attribute too."""
        return {"explanation": TEXT} | {
            name: list_of(_schema_of(item, pointing, is_an_edit=True))
            for name, item in _ITEMS.items()
            if not (pointing and item is NoteItem)
        }

    def proposal(self, pointing: Pointing | None) -> Proposal:
        edits, rejected = [], []
        for name, model in _ITEMS.items():
            for given in getattr(self, name):
                is_a_name = model is ObjectItem and isinstance(given, str)
                try:
                    edit = model.model_validate({"name": given} if is_a_name else given).edit()
                except ValidationError as error:
                    item = json.dumps(given)[:MAX_NAME_LENGTH]
                    rejected.append(Rejected(item=item, cause=describe_invalid(error)))
                else:
                    edits.append(_placed(edit, given, pointing) if pointing else edit)
        if any(edit.key[0] == NOTES and edit.op != "prune" for edit in edits):
            edits.insert(0, Edit(op="add", entity=NOTES))
        # To prune an object and add it again only moves its box. Its facts stay.
        added = {edit.key for edit in edits if edit.op != "prune" and len(edit.key) == 1}
        edits = [edit for edit in edits if edit.op != "prune" or edit.key not in added]
        # Prunes go first, so that they free space and cannot take a replacement with them.
        edits.sort(key=lambda edit: edit.op != "prune")
        rival = Rival(answer=_line(self.rival), ruled_out_by=_line(self.ruled_out_by))
        return Proposal(
            list(dict.fromkeys(edits)),
            list(dict.fromkeys(rejected)),
            explanation=_line(self.explanation),
            rival=rival if rival.answer else None,
        )


class RulingsReply(RoleReply):
    """The moderator's reply, apart from its answer. Items and objections go by their numbers."""

    rulings: Annotated[list[bool], BeforeValidator(lambda given: given or [])] = []
    overruled: Any = None
    grounds: Any = None

    @staticmethod
    def fields(question: Question, claims: int, *, may_overrule: bool) -> dict[str, Schema]:
        """Each claim has a field of its own, since a schema cannot fix the length of a list."""
        numbers, keys = list_of(WHOLE_NUMBER), question.reply_keys.values()
        return {
            "explanation": TEXT,
            **dict.fromkeys(_keep_fields(claims), YES_OR_NO),
            **({"overruled": numbers} if may_overrule else {}),
            "grounds": record(**dict.fromkeys(keys, numbers)) if keys else numbers,
        }

    def keeps(self, claims: int) -> list[bool]:
        given: list[Any] = list(self.rulings) or [
            getattr(self, name, None) for name in _keep_fields(claims)
        ]
        said = [str(each).lower() for each in given] if claims else []
        if len(said) != claims or set(said) - {"true", "false"}:
            raise UnreadableError(f"it did not rule true or false on each of {claims} items")
        return [each == "true" for each in said]

    def grounds_by_path(self, question: Question) -> dict[str, object]:
        if not question.reply_keys:
            return {ROOT: self.grounds}
        given = self.grounds if isinstance(self.grounds, dict) else {}
        return {path: given.get(key) for path, key in question.reply_keys.items()}


def _line(text: str | None) -> str:
    return one_line(text or "")[:MAX_TEXT_LENGTH]


def _keep_fields(claims: int) -> list[str]:
    return [f"keep_{number}" for number in range(1, claims + 1)]


def _schema_of(
    item: type[ReplyItem], pointing: Pointing | None, *, is_an_edit: bool = False
) -> Schema:
    """Providers hold a model only to a plain schema, so Pydantic's own cannot be sent."""
    fields = dict.fromkeys(_own_fields(item), TEXT)
    if pointing and item is AttributeItem:
        sources = (each for each in _BASES if each != "measured" or pointing.measures)
        fields |= {"source": enum_of(sources), "label": TEXT, "formula": TEXT}
    if pointing and item in (ObjectItem, AttributeItem):
        fields |= pointing.fields
    if is_an_edit:
        actions = get_args(item.model_fields["action"].annotation)
        fields |= {"evidence": TEXT, "action": enum_of(actions)}
    return record(**fields)


def _own_fields(item: type[ReplyItem]) -> list[str]:
    shared = (*ReplyItem.model_fields, "source", "label", "formula")
    return [name for name in item.model_fields if name not in shared]


def _placed(edit: Edit, given: object, pointing: Pointing) -> Edit:
    """A bad box costs only the box."""
    if not isinstance(given, dict) or given.get("source") in ("derived", "known"):
        return edit
    region = pointing.page_in(given)
    with suppress(ValueError):
        region = pointing.region_in(given) or region
    return edit.model_copy(update={"region": region})


def show_graph(graph: Blueprint, pointing: Pointing | None) -> str:
    shown: dict[str, list[Any]] = {"objects": [], "attributes": [], "relations": []}
    for item in (each for each in Draft(graph).items() if each.key != (NOTES,)):
        is_note = item.key[0] == NOTES and len(item.key) == 2 and not pointing
        kind = "notes" if is_note else list(_ITEMS)[len(item.key) - 1]
        parts = (*item.parts[is_note:], item.value)
        fields: Json = dict(zip(_own_fields(_ITEMS[kind]), parts, strict=False))
        fields |= {key: said for key in ("label", "formula") if (said := getattr(item, key))}
        places = [item.region, *(note.region for note in reversed(item.evidence))]
        needs_its_box = item.check != "confirmed"
        if pointing and needs_its_box and (place := next(filter(pointing.covers, places), None)):
            fields |= pointing.written(place)
        if item.check != "unchecked":
            fields["check"] = item.check
        is_bare = kind == "objects" and not pointing and len(fields) == 1
        shown.setdefault(kind, []).append(item.parts[0] if is_bare else fields)
    return json.dumps(shown, ensure_ascii=False)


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
    return list(dict.fromkeys(notes))[:_MOST_EVIDENCE]
