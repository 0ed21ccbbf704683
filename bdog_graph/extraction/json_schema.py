"""A JSON Schema as a form. A Pydantic model comes here too, as its own schema."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from urllib.parse import unquote

from pydantic_core import SchemaError, SchemaValidator, core_schema

from bdog_graph.base.field import Bounds
from bdog_graph.base.shape import Shape, Step
from bdog_graph.blueprint.parts import canonical, one_line
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_CHOICES, MAX_COLUMNS, MAX_FIELDS, MAX_JSON_DEPTH, MAX_TEXT_LENGTH

Node = Mapping[str, Any]
Entry = dict[str, Any]  # a field's definition, as YAML would give it
OWN_CONSTRAINTS = "x-constraints"  # by Pydantic's names, since a schema cannot bound a date
_CONSTRAINTS = {
    "exclusiveMinimum": "gt",
    "minimum": "ge",
    "exclusiveMaximum": "lt",
    "maximum": "le",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "pattern": "pattern",
}
_TIGHTER = {"min": max, "max": min}  # of two bounds, by how their keyword begins
ALIAS = "x-alias"  # of a Pydantic field
_WRAPPERS = ("json_schema", "schema", "parameters", "input_schema")  # as providers' APIs have it
_MOST_PARTS = 100_000  # that are visited. References can make a small schema unfold into a huge one


def schema_in(given: object) -> Node | None:
    """None if it is no JSON Schema. A form may itself have a field named `type` or `items`."""
    if not isinstance(given, Mapping):
        return None

    def is_a_node(key: str) -> bool:
        inner = given.get(key)
        return isinstance(inner, Mapping) and not isinstance(inner.get("question"), str)

    has_a_keyword = any(key in given for key in ("$schema", "$ref", "$defs"))
    if has_a_keyword or any(map(is_a_node, ("properties", "items", "additionalProperties"))):
        return given
    if any(isinstance(given.get(key), list) for key in ("allOf", "anyOf", "oneOf")):
        return given
    return next(filter(None, (schema_in(given[e]) for e in _WRAPPERS if is_a_node(e))), None)


def entries_in(schema: Node) -> dict[str, Entry]:
    try:
        return _named(_Reader(schema).entries(schema, _Place()), MAX_FIELDS, "fields")
    except (TypeError, AttributeError, RecursionError):
        raise BdogError("This is not a valid JSON Schema.") from None


@dataclass(frozen=True)
class _Place:
    name: str = ""  # of the field, or of the column
    path: str = ""  # from the top of the schema, for messages
    steps: tuple[Step, ...] = ()
    lead: str = ""  # begins its question
    is_in_a_table: bool = False
    may_be_absent: bool = False  # something around it may be
    references: tuple[str, ...] = ()  # that are being followed

    def refusal(self, reason: str) -> BdogError:
        return BdogError(
            one_line(f"The schema cannot be used at {self.path[:150] or 'its top'}: {reason}.")
        )


class _Reader:
    def __init__(self, root: Node) -> None:
        self._root = root
        self._visited = 0

    def entries(
        self, given: Any, at: _Place, key: Step | None = None
    ) -> Iterator[tuple[str, Entry]]:
        """Each field or column at that place, with its name. `key` is the step that leads there."""
        options, at = self._options(given, at)
        is_nullable = any(each.get("type") == "null" for each in options)
        options = [each for each in options if each.get("type") != "null"] or [{}]
        node = options[0]
        if key:
            at = replace(at, steps=(*at.steps, key.model_copy(update={"is_nullable": is_nullable})))
        is_optional = is_nullable or (key is not None and not key.is_required)
        at = replace(at, may_be_absent=at.may_be_absent or is_optional)
        own = node.get("description") or node.get("title") or (key.key if key else at.name)
        is_described = node.get("description") or node.get("title")
        question = at.lead + (own if is_described else own.replace("_", " "))

        if not any(each.get("type") in ("object", "array") for each in options):
            if not at.steps:
                raise at.refusal("it must be an object or a list")
            yield at.name, _value_entry(options, question, at)
        elif options[1:]:
            raise at.refusal("only plain types can form a union, and not objects or lists")
        elif node.get("properties"):
            lead = f"{question.rstrip('.?:')}: " if key else at.lead
            for name, inner in node["properties"].items():
                step = Step(
                    key=str(name),
                    alias=inner.get(ALIAS) if isinstance(inner, Mapping) else None,
                    is_required=name in (node.get("required") or ()),
                )
                names = (".".join(filter(None, (each, step.key))) for each in (at.name, at.path))
                within = replace(at, name=next(names), path=next(names), lead=lead)
                yield from self.entries(inner, within, step) if inner is not False else ()
        elif at.is_in_a_table:
            yield from self._columns(node, question, at)
        else:
            yield self._table(node, question, at)

    def _table(self, node: Node, question: str, at: _Place) -> tuple[str, Entry]:
        name, question = at.name or "items", question or "What items are there?"
        inside = _Place(path=at.path, references=at.references)
        columns = _named(self._columns(node, question, inside), MAX_COLUMNS, f"columns in {name}")
        is_one_row_each = not any(each["shape"].role == "index" for each in columns.values())
        rules = [
            f"count({{{name}}}) {sign} {node[keyword]}"
            for keyword, sign in (("minItems", ">="), ("maxItems", "<="))
            if keyword in node and (is_one_row_each or sign == ">=")
        ]
        own = [f"({node['rule']})" if rules else node["rule"]] if node.get("rule") else []
        return name, {
            "question": question[:MAX_TEXT_LENGTH],
            "columns": columns,
            "rule": " and ".join([*own, *rules]) or None,
            "shape": Shape(steps=list(at.steps)),
        }

    def _columns(self, node: Node, question: str, at: _Place) -> Iterator[tuple[str, Entry]]:
        """Of a list or a map, which is a table itself or lies inside one."""
        is_a_map, is_inner = node["type"] == "object", at.is_in_a_table
        if node.get("prefixItems") or isinstance(node.get("items"), list):
            raise at.refusal("a list's items must be of one kind, so give a tuple as an object")
        patterns = (node.get("patternProperties") or {}).values()
        item = (
            next(iter(patterns), node.get("additionalProperties"))
            if is_a_map
            else node.get("items")
        )
        options, _ = self._options(item or {}, at)
        is_plain = not any(each.get("type") in ("object", "array") for each in options)
        if is_inner and is_plain and not is_a_map:
            yield at.name, _list_entry(options, question, at)
            return

        steps = (*at.steps, Step(kind="entry" if is_a_map else "item"))
        lead = f"{question.rstrip('.?:')}: " if is_inner else ""
        within = replace(
            at,
            path=f"{at.path}[]",
            steps=steps,
            lead=lead,
            is_in_a_table=True,
            may_be_absent=is_inner,
        )
        if is_a_map and not any(each.get("properties") for each in options):
            within = replace(within, name=f"{at.name}.value".removeprefix("."))
        columns = list(islice(self.entries(item or {}, within), MAX_COLUMNS + 1))
        if is_plain and not is_a_map:  # its one column has no name, and the table's question
            columns[0][1]["question"] = question[:MAX_TEXT_LENGTH]
        has_inner_lists = any(
            step.kind != "key" for _, each in columns for step in each["shape"].steps[len(steps) :]
        )
        # A row that a person adds may leave the outer item's cells empty, to go on with that item.
        for _, each in columns if has_inner_lists else ():
            each["bounds"] = each.get("bounds") and each["bounds"].model_copy(
                update={"required": False}
            )
        if is_a_map:
            name = {
                "question": f"{lead}What is its name?",
                "shape": Shape(steps=list(steps), role="name"),
            }
            yield f"{at.name}.name".removeprefix("."), name
        elif has_inner_lists:
            asked = (
                f"{lead}Which item of {at.path or 'the list'} is this row part of, counting from "
                "1? Give each inner item a row, and repeat the outer item's cells in it."
            )
            index = {
                "question": asked,
                "type": "number",
                "shape": Shape(steps=list(steps), role="index"),
            }
            yield f"{at.name}.item".removeprefix("."), index
        yield from columns

    def _options(self, given: Any, at: _Place) -> tuple[list[Node], _Place]:
        """The alternatives that a node allows, each of one type and without references."""
        self._visited += 1
        if self._visited > _MOST_PARTS or len(at.steps) > MAX_JSON_DEPTH:
            raise at.refusal("it is too large or too deep")
        node = {} if given is True else {**given}
        if "$ref" in node:
            reference = node.pop("$ref")
            if reference in at.references or reference == "#":
                raise at.refusal(f"it is recursive, since {reference[:80]} holds itself")
            at = replace(at, references=(*at.references, reference))
            node["allOf"] = [self._target_of(reference, at), *node.get("allOf", ())]
        options: list[Node] = [{}]
        groups = [[each] for each in node.pop("allOf", ())]
        groups += [node.pop(keyword) for keyword in ("anyOf", "oneOf") if keyword in node]
        if isinstance(node.get("type"), list):
            groups.append([{"type": each} for each in node.pop("type")])
        followed = at.references
        for group in groups:
            # Alternatives that only say which keys are required are no union.
            if all(set(each) == {"required"} for each in group) and group[1:]:
                continue
            resolved = [self._options(each, at) for each in group]
            followed += tuple(e for _, place in resolved for e in place.references)
            pairs = [(old, new) for old in options for some, _ in resolved for new in some]
            options = [_merged(*pair) for pair in pairs if _may_both_hold(*pair)]
            if not options:
                raise at.refusal("its parts allow no type in common")
            if len(options) > _MOST_PARTS // 100:
                raise at.refusal("it has too many alternatives")
        options = [_typed(_merged(each, node)) for each in options]
        if node.get("nullable") or any(None in (each.get("enum") or ()) for each in options):
            options.append({"type": "null"})
        return options, replace(at, references=tuple(dict.fromkeys(followed)))

    def _target_of(self, reference: str, at: _Place) -> Any:
        if not reference.startswith("#/"):
            raise at.refusal(f"{reference[:80]} is not in this file, so copy it into $defs")
        target: Any = self._root
        try:
            for part in unquote(reference[2:]).split("/"):
                key = part.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, ValueError):
            raise at.refusal(f"there is no {reference[:80]}") from None
        return target


def _may_both_hold(first: Node, second: Node) -> bool:
    types = {first.get("type"), second.get("type")} - {None}
    return len(types) < 2 or types == {"integer", "number"}


def _merged(first: Node, second: Node) -> Node:
    """A node that asks all that the two ask."""
    both = {**first, **second}
    if first.get("type") == "integer" or (first.get("type") and not second.get("type")):
        both["type"] = first["type"]
    for key in first.keys() & second.keys():
        if key in ("items", "additionalProperties") and False not in (first[key], second[key]):
            both[key] = {"allOf": [first[key], second[key]]}
        elif key == "enum":
            both[key] = [each for each in first[key] if each in second[key]]
        elif tighter := _TIGHTER.get(key.lower().removeprefix("exclusive")[:3]):
            both[key] = tighter(first[key], second[key])
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        shared = (e for e in ours if e in theirs and False not in (ours[e], theirs[e]))
        both["properties"] = {**ours, **theirs} | {
            e: {"allOf": [ours[e], theirs[e]]} for e in shared
        }
    if "required" in first and "required" in second:
        both["required"] = [*first["required"], *second["required"]]
    return both


def _typed(node: Node) -> Node:
    """With the type that it implies, and a constant as an `enum` of one."""
    implied = "object" if "properties" in node else "array" if "items" in node else None
    return {"type": implied, **node, **({"enum": [node["const"]]} if "const" in node else {})}


def _shape_of(options: list[Node], at: _Place) -> Shape:
    values = [each for option in options for each in option.get("enum") or () if each is not None]
    if not all(isinstance(each, str | int | float) for each in values):
        raise at.refusal("an enum may hold only texts, numbers and truths")
    types = (each.get("type") or "string" for each in options if not each.get("enum"))
    default = options[0].get("default")
    return Shape(
        steps=list(at.steps),
        types=[each for each in dict.fromkeys(types) if each != "null"],
        values=values,
        default=default if isinstance(default, str | int | float) else None,
    )


def _value_entry(options: list[Node], question: str, at: _Place) -> Entry:
    node, shape = options[0], _shape_of(options, at)
    texts, kinds = [str(each) for each in shape.values], set(shape.types)
    entry: Entry = {"shape": shape} | {key: node.get(key) for key in ("day_first", "rule")}
    are_choices = all(texts) and 1 < len({each.casefold() for each in texts}) == len(texts)
    if are_choices and not kinds and len(texts) <= MAX_CHOICES:
        entry["choices"] = texts
    elif texts or not (len(kinds) == 1 or kinds == {"integer", "number"}):
        entry["format"], question = "union", question + _allowed(shape)
    elif kinds == {"string"} and not options[1:]:
        formats = {"time": {"format": "time"}, "date-time": {"format": "datetime"}}
        entry |= (formats | {"date": {"type": "date"}}).get(node.get("format", ""), {})
    elif kinds != {"string"}:
        entry["type"] = "boolean" if kinds == {"boolean"} else "number"
    constraints = {} if options[1:] or entry.get("format") else _constraints_of(node, at)
    bounds = Bounds(
        required=not at.may_be_absent,
        whole=kinds == {"integer"} and not texts,
        constraints=constraints,
    )
    asked = (question or "What is it?")[:MAX_TEXT_LENGTH]
    return entry | {"question": asked, "bounds": None if bounds == Bounds() else bounds}


def _list_entry(options: list[Node], question: str, at: _Place) -> Entry:
    """A list of plain values inside a row is one cell."""
    shape = _shape_of(options, at)
    if any(each.get("type") == "null" for each in options):
        shape = shape.model_copy(update={"types": [*shape.types, "null"]})
    asked = (
        f"{(question or 'What are they?').rstrip('.')}. Separate them with ';'.{_allowed(shape)}"
    )
    return {"question": asked[:MAX_TEXT_LENGTH], "format": "list", "shape": shape}


def _allowed(shape: Shape) -> str:
    allowed = [f"any {each}" for each in shape.types] + [str(each) for each in shape.values]
    return f" (It may be: {' | '.join(allowed)})" if shape.values else ""


def _constraints_of(node: Node, at: _Place) -> dict[str, str]:
    given = {ours: node[theirs] for theirs, ours in _CONSTRAINTS.items() if theirs in node}
    # In drafts before 2017, `exclusiveMinimum: true` qualifies `minimum`.
    for strict, loose in (("gt", "ge"), ("lt", "le")):
        if isinstance(given.get(strict), bool):
            given |= {strict: given.pop(loose)} if given.pop(strict) and loose in given else {}
    given = node.get(OWN_CONSTRAINTS, given)
    try:
        SchemaValidator(core_schema.str_schema(pattern=given.get("pattern")))
    except SchemaError:  # this engine has no look-arounds, and so cannot be made to hang
        raise at.refusal("its pattern is not valid, or looks ahead or behind") from None
    return {name: str(each) for name, each in given.items() if each != ""}


def _named(entries: Iterator[tuple[str, Entry]], most: int, what: str) -> dict[str, Entry]:
    """A name that is taken, as `id` is by `ID`, gets a number."""
    named, taken = dict[str, Entry](), set[str]()
    for wanted, entry in islice(entries, most + 1):
        name, number = one_line(wanted), 1
        while canonical(name) in taken or (not name and named):
            name = f"{one_line(wanted) or 'value'} {(number := number + 1)}"
        named[name] = entry
        taken.add(canonical(name))
    if len(named) > most:
        raise BdogError(f"A form has at most {most} {what}, and this schema has more.")
    return named
