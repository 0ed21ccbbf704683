"""A JSON Schema as a form. A Pydantic model comes here too, as its own schema."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic import ValidationError
from pydantic_core import SchemaError, SchemaValidator, core_schema

from bdog_graph.base.field import Bounds
from bdog_graph.base.shape import Plain, Shape, Step
from bdog_graph.blueprint.parts import canonical, one_line
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.extraction.schema_nodes import (
    CONSTRAINTS,
    OWN_CONSTRAINTS,
    Bound,
    Node,
    Place,
    Resolver,
    allows_null,
    is_of,
)
from bdog_graph.limits import (
    MAX_CHOICES,
    MAX_COLUMNS,
    MAX_FIELDS,
    MAX_NAME_LENGTH,
    MAX_TEXT_LENGTH,
)

Entry = dict[str, Any]  # a field's definition, as YAML would give it
ALIAS = "x-alias"  # of a Pydantic field
_WRAPPERS = ("json_schema", "schema", "parameters", "input_schema")  # as providers' APIs have it
_MOST_WRAPPERS = 3


def schema_in(given: object, wrappers: int = 0) -> Node | None:
    """None if it is no JSON Schema. A form may itself have a field named `type` or `items`."""
    if not isinstance(given, Mapping) or wrappers > _MOST_WRAPPERS:
        return None

    def is_a_node(key: str) -> bool:
        inner = given.get(key)
        return isinstance(inner, Mapping) and not isinstance(inner.get("question"), str)

    has_a_keyword = any(key in given for key in ("$schema", "$ref", "$defs"))
    if has_a_keyword or any(map(is_a_node, ("properties", "items", "additionalProperties"))):
        return given
    if any(isinstance(given.get(key), list) for key in ("allOf", "anyOf", "oneOf")):
        return given
    within = (schema_in(given[key], wrappers + 1) for key in _WRAPPERS if is_a_node(key))
    return next(filter(None, within), None)


def entries_in(schema: Node) -> tuple[dict[str, Entry], bool]:
    """With whether the schema asserts anything that those fields do not check."""
    resolver = Resolver(schema)
    try:
        entries = _Reader(resolver).entries(schema, Place())
        return _named(entries, MAX_FIELDS, "fields"), resolver.asserts_more
    except RecursionError:
        raise Place().refusal("it is too large or too deep") from None
    except ValidationError as error:
        raise BdogError(f"The schema cannot be used: {describe_invalid(error)}.") from None
    except BdogError:
        raise
    except (TypeError, ValueError, AttributeError):
        raise BdogError("This is not a valid JSON Schema.") from None


class _Reader:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    def entries(
        self, given: Any, at: Place, key: Step | None = None
    ) -> Iterator[tuple[str, Entry]]:
        """Each field or column at that place, with its name. `key` is the step that leads there."""
        options, at = self._resolver.options(given, at)
        is_nullable = any(map(allows_null, options))
        options = [each for each in options if each.get("type") != "null"]
        if not options:
            self._resolver.asserts_more = True
            options = [{}]
        node = options[0]
        if key:
            at = replace(at, steps=(*at.steps, key.model_copy(update={"is_nullable": is_nullable})))
        is_optional = is_nullable or (key is not None and not key.is_required)
        at = replace(at, may_be_absent=at.may_be_absent or is_optional)
        described = node.get("description") or node.get("title")
        own = described or (key.key if key else at.name).replace("_", " ")
        question = (at.lead + own[:MAX_TEXT_LENGTH])[:MAX_TEXT_LENGTH]
        allowed = {n for n, each in node.get("properties", {}).items() if each is not False}
        if node.get("type") == "object" and not allowed.issuperset(node.get("required", ())):
            self._resolver.asserts_more = True

        if not any(each.get("type") in ("object", "array") for each in options):
            if not at.steps:
                raise at.refusal("it must be an object or a list")
            entry = _value_entry(options, question, at)
            if options[1:] or entry.get("format") == "union" or "choices" in entry:
                self._note_bounds(options)
            yield at.name, entry
        elif options[1:]:
            raise at.refusal("only plain types can form a union, and not objects or lists")
        elif "enum" in node:
            raise at.refusal("an object or a list cannot have an enum")
        elif node.get("properties"):
            lead = f"{question.rstrip('.?:')}: " if key else at.lead
            for name, inner in node["properties"].items():
                if len(f"{at.name}{name}") > MAX_NAME_LENGTH:
                    raise at.refusal(f"it has a name of over {MAX_NAME_LENGTH} characters")
                step = Step(
                    key=str(name),
                    alias=inner.get(ALIAS) if isinstance(inner, Mapping) else None,
                    is_required=name in node.get("required", ()),
                )
                names = (".".join(filter(None, (each, step.key))) for each in (at.name, at.path))
                within = replace(at, name=next(names), path=next(names), lead=lead)
                yield from self.entries(inner, within, step) if inner is not False else ()
        elif at.is_in_a_table:
            yield from self._columns(node, question, at)
        else:
            yield self._table(node, question, at)

    def _table(self, node: Node, question: str, at: Place) -> tuple[str, Entry]:
        name, question = at.name or "items", question or "What items are there?"
        inside = Place(path=at.path, references=at.references)
        columns = _named(self._columns(node, question, inside), MAX_COLUMNS, f"columns in {name}")
        # A row is one item, unless the items have lists of their own.
        is_one_row_each = not any(each["shape"].role == "index" for each in columns.values())
        if not is_one_row_each and ("maxItems" in node or node.get("minItems", 0) > 1):
            self._resolver.asserts_more = True
        rules = [
            f"count({{{name}}}) {sign} {node[keyword]}"
            for keyword, sign in (("minItems", ">="), ("maxItems", "<="))
            if keyword in node and (is_one_row_each or sign == ">=")
        ]
        own = [f"({node['rule']})" if rules else node["rule"]] if node.get("rule") else []
        return name, {
            "question": question,
            "columns": columns,
            "rule": " and ".join([*own, *rules]) or None,
            "shape": Shape(steps=list(at.steps)),
        }

    def _columns(self, node: Node, question: str, at: Place) -> Iterator[tuple[str, Entry]]:
        """Of a list or a map, which is a table itself or lies inside one."""
        is_a_map, is_inner = node["type"] == "object", at.is_in_a_table
        if node.get("prefixItems") or isinstance(node.get("items"), list):
            raise at.refusal("a list's items must be of one kind, so give a tuple as an object")
        if is_inner and ("maxItems" in node or node.get("minItems")):
            self._resolver.asserts_more = True
        item = node.get("additionalProperties" if is_a_map else "items")
        item = next(iter(node.get("patternProperties", {}).values()), item) if is_a_map else item
        if item is False:
            self._resolver.asserts_more = True
        options, _ = self._resolver.options(item or {}, at)
        is_plain = not any(each.get("type") in ("object", "array") for each in options)
        if is_inner and is_plain and not is_a_map:
            self._note_bounds(options)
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
        if is_plain and is_a_map and is_inner and any(map(allows_null, options)):
            nullable = [*at.steps, Step(kind="entry", is_nullable=True)]
            columns[0][1]["shape"] = columns[0][1]["shape"].model_copy(update={"steps": nullable})
        if is_plain and not is_a_map:  # its one column has no name, and the table's question
            columns[0][1]["question"] = question
        has_inner_lists = any(
            step.kind != "key" for _, each in columns for step in each["shape"].steps[len(steps) :]
        )
        # A row that a person adds may leave the outer item's cells empty, to go on with that item.
        for _, each in columns:
            if has_inner_lists and each.get("bounds"):
                each["bounds"] = each["bounds"].model_copy(update={"required": False})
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

    def _note_bounds(self, options: list[Node]) -> None:
        """A union, an enum and the plain items of an inner list have no bounds of their own."""
        self._resolver.asserts_more |= any(CONSTRAINTS.keys() & each.keys() for each in options)


def _shape_of(options: list[Node], at: Place) -> Shape:
    listed = ((value, each["type"]) for each in options for value in each.get("enum", ()))
    values = [value for value, kind in listed if value is not None and is_of(value, kind)]
    types = (each.get("type") or "string" for each in options if "enum" not in each)
    default = options[0].get("default")
    shape = Shape(
        steps=list(at.steps),
        types=[each for each in dict.fromkeys(types) if each != "null"],
        values=values,
        default=default if isinstance(default, Plain) else None,
    )
    if not (shape.types or shape.values):
        raise at.refusal("it allows no value of its own type")
    return shape


def _value_entry(options: list[Node], question: str, at: Place) -> Entry:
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
    is_a_union = options[1:] or entry.get("format") == "union"
    constraints = {} if is_a_union else _constraints_of(node, at)
    bounds = Bounds(
        required=not at.may_be_absent,
        whole=kinds == {"integer"} and not texts,
        constraints=constraints,
    )
    asked = (question or "What is it?")[:MAX_TEXT_LENGTH]
    return entry | {"question": asked, "bounds": None if bounds == Bounds() else bounds}


def _list_entry(options: list[Node], question: str, at: Place) -> Entry:
    """A list of plain values inside a row is one cell."""
    shape = _shape_of(options, at)
    if any(map(allows_null, options)):
        shape = shape.model_copy(update={"types": [*shape.types, "null"]})
    asked = (
        f"{(question or 'What are they?').rstrip('.')}. Separate them with ';'.{_allowed(shape)}"
    )
    return {"question": asked[:MAX_TEXT_LENGTH], "format": "list", "shape": shape}


def _allowed(shape: Shape) -> str:
    allowed = [f"any {each}" for each in shape.types] + [str(each) for each in shape.values]
    return f" (It may be: {' | '.join(allowed)})" if shape.values else ""


def _constraints_of(node: Node, at: Place) -> dict[str, str]:
    given = {ours: node[theirs] for theirs, ours in CONSTRAINTS.items() if theirs in node}
    # In drafts before 2017, `exclusiveMinimum: true` qualifies `minimum`.
    for strict, loose in (("gt", "ge"), ("lt", "le")):
        if isinstance(given.get(strict), bool):
            given |= {strict: given.pop(loose)} if given.pop(strict) and loose in given else {}
    given = node.get(OWN_CONSTRAINTS, given)
    if not _is_a_safe_pattern(given.get("pattern")):
        raise at.refusal("its pattern is not valid, or looks ahead or behind")
    return {n: str(each) for n, each in given.items() if isinstance(each, Bound) and each != ""}


@lru_cache(MAX_FIELDS)
def _is_a_safe_pattern(pattern: str | None) -> bool:
    """Pydantic's engine never backtracks, and so cannot be made to hang."""
    try:
        SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        return False
    return True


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
