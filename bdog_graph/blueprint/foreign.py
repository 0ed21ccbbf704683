"""Reading a scene graph that a model wrote as JSON, in whatever shape it chose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import json_repair
from pydantic import ValidationError

from bdog_graph.blueprint.parts import Draft, Evidence, Item, canonical, key_of, one_line
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_FILE_LENGTH, MAX_JSON_DEPTH, MAX_NAME_LENGTH, MAX_TEXT_LENGTH

Record = dict[str, Any]
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Field names as `_field` spells them, the likeliest meaning first.
_ENTITIES = _words("entities objects nodes vertices items elements")
_RELATIONS = _words("relations relationships edges links relationship relation connections")
_ATTRIBUTES = _words("attributes properties attribute features")
_IDS = _words("id objectid nodeid entityid")
_NAMES = _words("name object entity label objectname title")
_KINDS = _words("type class category objecttype")
_SOURCES = _words("source subject from object1 entity1 node1 head start sourceid subjectid")
_TARGETS = _words(
    "target to object2 entity2 node2 tail end targetid object objectid with relatedto "
    "relatedobject relatedobjectid targetobject otherobject"
)
_LABELS = _words("label predicate relation relationship relationtype relationshiptype type name")
_MEMBERS = _words("objects entities nodes between members")
_OWNERS = _words("object entity subject objectid node id")
_NUMBERED = re.compile(r"(object|obj|node|entity|item|[a-z])?[ _-]?\d+", re.IGNORECASE)


def read_foreign_graph(data: Any) -> Draft:
    draft = _Reader(_unwrapped(data)).draft
    if not draft.entity_count():
        raise BdogError("The graph has no entities. List them under 'entities' or 'objects'.")
    return draft


def _field(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())


def _take(record: Record, names: tuple[str, ...], *, text: bool = False) -> Any:
    """Remove and return the first of these fields. With `text`, only one that holds a scalar."""
    keys = {_field(key): key for key in record}
    for name in names:
        if name in keys and not (text and isinstance(record[keys[name]], dict | list | None)):
            return record.pop(keys[name])
    return None


def _unwrapped(data: Any) -> Record:
    """The object that lists the entities, out of wrappers such as {"scene": ...}."""
    if isinstance(data, list):
        graphs = [each for each in data if isinstance(each, dict) and _lists_entities(each)]
        return graphs[0] if graphs else {"objects": data}
    if not isinstance(data, dict):
        return {}
    if _lists_entities(data):
        return data
    inner = [value for value in data.values() if isinstance(value, dict)]
    if wrapped := [value for value in inner if _lists_entities(value)]:
        return wrapped[0]
    if len(data) == len(inner) == 1 and re.search("scene|graph", _field(next(iter(data)))):
        return _unwrapped(inner[0])
    rest = dict(data)
    relations = _take(rest, _RELATIONS)
    if any(_field(key) in _NAMES and isinstance(value, str) for key, value in rest.items()):
        return {"objects": [data]}
    listed = [each for value in rest.values() if isinstance(value, list) for each in value]
    objects = [each for each in listed if isinstance(each, dict)]
    objects += [{key: value} for key, value in rest.items() if isinstance(value, dict)]
    return {"objects": objects, "relations": relations}


def _lists_entities(record: Record) -> bool:
    return any(_field(k) in _ENTITIES and isinstance(v, list | dict) for k, v in record.items())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_as_text(part)}" for key, part in value.items())
    if isinstance(value, list):
        separator = "; " if any(isinstance(part, dict | list) for part in value) else ", "
        return separator.join(filter(None, map(_as_text, value)))
    return one_line(value) if isinstance(value, str) else "" if value is None else json.dumps(value)


def _name(value: Any) -> str:
    return _as_text(value)[:MAX_NAME_LENGTH].strip()


def _attribute_pairs(attributes: Any) -> Iterator[tuple[str, Any]]:
    for each in _listed(attributes):
        if not isinstance(each, dict):
            yield "description", each
            continue
        rest = dict(each)
        name = _take(rest, ("name", "key", "attribute", "property", "type"), text=True)
        if name is not None and "value" in rest:
            yield name, rest["value"] if len(rest) == 1 else list(rest.values())
        else:
            yield from each.items()


def _evidence(record: Record) -> tuple[Evidence, ...]:
    with suppress(ValidationError):
        notes = tuple(Evidence.model_validate(note) for note in _listed(record.get("evidence")))
        record.pop("evidence", None)
        return notes
    return ()


class _Reader:
    def __init__(self, graph: Record) -> None:
        self.draft = Draft()
        self._aliases: dict[str, str] = {}
        self._kinds: dict[str, str] = {}
        self._copies: dict[str, int] = {}
        self._nested: list[tuple[str, Any]] = []
        graph = dict(graph)
        self._add_entities(_take(graph, _ENTITIES))
        self._aliases = self._kinds | self._aliases
        self._add_loose_attributes(_take(graph, _ATTRIBUTES))
        for owner, relations in [*self._nested, (None, _take(graph, _RELATIONS))]:
            for relation in _listed(relations):
                self._add_relation(relation, owner)

    def _add_entities(self, entities: Any) -> list[str]:
        if isinstance(entities, dict):
            entities = [{key: value} for key, value in entities.items()]
        return [name for entity in _listed(entities) if (name := self._add_entity(entity))]

    def _add_entity(self, entity: Any) -> str | None:
        record = dict(entity) if isinstance(entity, dict) else {"name": entity}
        if len(record) == 1 and isinstance(inner := next(iter(record.values())), dict):
            record = {"id": next(iter(record)), **inner}
        evidence = _evidence(record)
        relations, parts = _take(record, _RELATIONS), _take(record, ("objects", "children"))
        pairs = list(_attribute_pairs(_take(record, _ATTRIBUTES)))
        own_id = _name(_take(record, _IDS, text=True))
        kind = _name(_take(dict(record), _KINDS, text=True))
        candidates = (
            _take(record, _NAMES, text=True),
            _take(dict(pairs), ("name",), text=True),
            None if _NUMBERED.fullmatch(own_id) else own_id,
            kind,
            own_id,
            next((value for value in record.values() if isinstance(value, str)), None),
        )
        if len(_as_text(candidates[0])) > MAX_NAME_LENGTH:
            raise BdogError(f"An entity's name has at most {MAX_NAME_LENGTH} characters.")
        given = next(filter(None, map(_name, candidates)), None)
        if given is None:
            return None
        name = self._unused(given) if isinstance(entity, dict) else given
        if key_of(name) not in self.draft:
            self.draft.put(Item((name,), evidence=evidence))
        self._aliases.setdefault(canonical(name), name)
        self._kinds.setdefault(canonical(kind), name)
        if own_id:
            self._aliases[canonical(own_id)] = name
        for attribute, value in (*record.items(), *pairs):
            if canonical(_as_text(value)) != canonical(given):
                self._add_attribute(name, attribute, value)
        self._nested.append((name, relations))
        for part in self._add_entities(parts):
            self._relate(name, "contains", part)
        return name

    def _unused(self, given: str) -> str:
        """Two things that share a name are both kept, as "magnet" and "magnet 2"."""
        name = given
        while key_of(name) in self.draft:
            self._copies[given] = self._copies.get(given, 1) + 1
            name = f"{given[: MAX_NAME_LENGTH - 8]} {self._copies[given]}"
        return name

    def _add_attribute(self, entity: str, attribute: object, value: Any) -> None:
        name, text = _name(attribute), _as_text(value)
        if name and text:
            key = key_of(entity, name)
            earlier = self.draft[key].value if key in self.draft else text
            text = text if earlier == text else f"{earlier}, {text}"
            if len(text) > MAX_TEXT_LENGTH:
                text = f"{text[: MAX_TEXT_LENGTH - 3]}..."
            self.draft.put(Item((entity, name), text))

    def _add_loose_attributes(self, attributes: Any) -> None:
        for each in _listed(attributes):
            rest = dict(each) if isinstance(each, dict) else {}
            owner = _take(rest, _OWNERS, text=True)
            nested = _take(dict(rest), ("attributes",))
            for reference, owned in rest.items() if owner is None else [(owner, rest)]:
                for entity in self._resolve(reference):
                    for name, value in _attribute_pairs(nested or owned):
                        self._add_attribute(entity, name, value)

    def _add_relation(self, relation: Any, owner: str | None) -> None:
        if isinstance(relation, list) and len(relation) == 3:
            relation = dict(zip(("source", "label", "target"), relation, strict=True))
        if not isinstance(relation, dict):
            if owner:
                self._add_attribute(owner, "relation", relation)
            return
        rest = dict(relation)
        evidence = _evidence(rest)
        _take(rest, _IDS[:1])
        sources, targets = self._take_ends(rest, owner)
        if targets is None and owner and _take(dict(relation), _ATTRIBUTES) is not None:
            sources, targets, rest = None, relation, {}  # an entity, listed as its owner's relation
        if targets is None:
            self._add_keyed_relations(relation, owner)
            return
        label = _name(_take(rest, _LABELS, text=True))
        qualifiers = [value for _, value in _attribute_pairs(_take(rest, _ATTRIBUTES))]
        details = _name([*qualifiers, *rest.values()])
        label = f"{label} ({details})" if label and details else label or details or "related to"
        for source in [owner] if sources is None and owner else self._resolve(sources, add=True):
            for target in self._resolve(targets, add=True):
                self._relate(source, label, target, evidence)

    def _take_ends(self, relation: Record, owner: str | None) -> tuple[Any, Any]:
        sources, targets = _take(relation, _SOURCES), _take(relation, _TARGETS)
        ends = [end for end in (sources, targets) if end is not None]
        if len(ends) == 2 or (owner and targets is not None):
            return sources, targets
        ends += _listed(_take(relation, _MEMBERS)) + _listed(_take(relation, _TARGETS))
        if owner and ends:
            return None, ends
        # Whatever the fields are called, those that name entities are the ends, in order.
        for key in [key for key in relation if _field(key) not in _LABELS]:
            if len(ends) < 2 and not owner and self._resolve(relation[key]):
                ends += _listed(relation.pop(key))
        return (ends[0], ends[1:]) if len(ends) > 1 else (None, None)

    def _add_keyed_relations(self, relations: Record, owner: str | None) -> None:
        """The forms {"on": "table"} inside an entity, and {"cup": {"on": "table"}} outside."""
        for key, value in relations.items():
            if owner is not None:
                found = self._resolve(value)
                for target in found:
                    self._relate(owner, key, target)
                if not found:
                    self._add_attribute(owner, key, value)
                continue
            for each in _listed(value):
                if sources := self._resolve(key):
                    self._add_relation(each, sources[0])
                elif isinstance(each, dict) and _take(dict(each), _TARGETS) is not None:
                    self._add_relation({"name": key, **each}, None)

    def _resolve(self, reference: Any, *, add: bool = False) -> list[str]:
        """The entities that an id, a name or a record refers to. `add` makes missing ones."""
        found = []
        for each in _listed(reference):
            fields = (_IDS, _NAMES, _KINDS) if isinstance(each, dict) else ()
            given = [_take(dict(each), field, text=True) for field in fields] or [each]
            names = list(filter(None, map(_name, given)))
            known = next(filter(None, (self._aliases.get(canonical(n)) for n in names[:2])), None)
            if known is None and add and not all(map(_NUMBERED.fullmatch, names)):
                known = self._add_entity(each)
            found += [known] if known else []
        return found

    def _relate(
        self, source: str, label: str, target: str, evidence: tuple[Evidence, ...] = ()
    ) -> None:
        if _name(label) and key_of(source) != key_of(target):
            self.draft.put(Item((source, _name(label), target), evidence=evidence))


def json_in(text: str) -> Any:
    """The JSON in a model's reply, which may be fenced, among prose, malformed or cut short."""
    if len(text) > MAX_FILE_LENGTH:
        raise BdogError(f"A graph has at most {MAX_FILE_LENGTH:,} characters.")
    start = re.search(r'\{|\[\s*["{]', text)
    if start is None:
        raise BdogError("This is not a graph: it holds no JSON.")
    body = text[start.start() :]
    if "```" in text[: start.start()]:
        body = body.split("```")[0]
    depth = 0
    for bracket in re.findall(r"[][{}]", _STRING.sub("", body)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_JSON_DEPTH:
            raise BdogError(f"The graph's JSON is nested more than {MAX_JSON_DEPTH} deep.")
    with suppress(ValueError):
        return json.JSONDecoder().raw_decode(body)[0]
    if depth > 0:  # cut short: its last value may be half of one
        body = body[: max(map(body.rfind, ",]}")) + 1]
    try:
        return json_repair.loads(body)
    except (ValueError, RecursionError):
        raise BdogError("The graph's JSON is broken beyond repair.") from None
