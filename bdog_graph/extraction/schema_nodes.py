"""What a node of a JSON Schema allows, once its references and its combinations are resolved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import combinations, product
from types import NoneType
from typing import Any
from urllib.parse import unquote

from bdog_graph.base.shape import Plain, Step
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.limits import (
    MAX_FIELDS,
    MAX_JSON_DEPTH,
)

Node = Mapping[str, Any]
OWN_CONSTRAINTS = "x-constraints"  # by Pydantic's names, since a schema cannot bound a date
CONSTRAINTS = {
    "exclusiveMinimum": "gt",
    "minimum": "ge",
    "exclusiveMaximum": "lt",
    "maximum": "le",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "pattern": "pattern",
}
_TIGHTER = {  # of two bounds
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), max),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), min),
}
# The assertions that a form cannot check, and the uses of them that any form's data meets.
_UNCHECKED = (
    *("not", "if", "dependencies", "dependentRequired", "dependentSchemas"),
    *("contains", "uniqueItems", "unevaluatedItems", "$dynamicRef", "$recursiveRef"),
    *("patternProperties", "propertyNames", "minProperties", "maxProperties"),
    "unevaluatedProperties",
)
_ALWAYS_MET = (
    ("uniqueItems", False),
    ("unevaluatedProperties", False),
    ("propertyNames", {"type": "string"}),
)
_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "null": NoneType,
    "array": list,
    "object": Mapping,
}
Bound = int | float | str | date
_TYPES_OF_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(CONSTRAINTS, Bound),
    **dict.fromkeys(("$ref", "title", "description", "format", "pattern", "rule"), str),
    **dict.fromkeys(("enum", "allOf", "anyOf", "oneOf"), list | tuple),
    **dict.fromkeys(("properties", "patternProperties", OWN_CONSTRAINTS), Mapping),
    **dict.fromkeys(("minItems", "maxItems"), int),
    "required": list | tuple | bool,
    "type": str | list,
}
_MOST_PARTS = 200_000  # that are visited. References can make a small schema unfold into a huge one
_ENTRIES_IN_A_PART = 20  # a node with more keywords, keys or values counts as several
_MOST_ALTERNATIVES = 1000


@dataclass(frozen=True)
class Place:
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


class Resolver:
    """It notes whether the schema asserts anything that a form's fields cannot check."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._visited = 0
        self._patterns = set[str]()
        self.asserts_more = False

    def options(self, given: Any, at: Place) -> tuple[list[Node], Place]:
        """The alternatives that a node allows, each of one type and without references."""
        node = _valid(given, at)
        self._count(node, at)
        self.asserts_more |= any(e in node and (e, node[e]) not in _ALWAYS_MET for e in _UNCHECKED)
        if "$ref" in node:
            reference = node.pop("$ref")
            if reference in at.references or reference == "#":
                raise at.refusal(f"it is recursive, since {reference[:80]} holds itself")
            at = replace(at, references=(*at.references, reference))
            node["allOf"] = [self.target_of(reference, at), *node.get("allOf", ())]
        groups = [("allOf", [each]) for each in node.pop("allOf", ())]
        groups += [(each, node.pop(each)) for each in ("anyOf", "oneOf") if each in node]
        if isinstance(node.get("type"), list):
            groups.append(("type", [{"type": each} for each in node.pop("type")]))

        options: list[Node] = [{}]
        followed = set(at.references)
        for keyword, group in groups:
            resolved = [self.options(each, at) for each in group]
            followed.update(*(place.references for _, place in resolved))
            # Alternatives that only say which keys are required are no union.
            if group[1:] and all(each is not True and set(each) == {"required"} for each in group):
                self.asserts_more = True
                continue
            alternatives = [each for some, _ in resolved for each in some]
            if len(options) * len(alternatives) > _MOST_ALTERNATIVES:
                raise at.refusal("it has too many alternatives")
            if keyword == "oneOf" and _overlap(alternatives):
                self.asserts_more = True
            options = self._combined(options, alternatives, at)
        options = [_typed(each) for each in self._combined(options, [node], at)]
        if node.get("nullable"):
            options.append({"type": "null"})
        return options, replace(at, references=tuple(followed))

    def _combined(self, firsts: list[Node], seconds: list[Node], at: Place) -> list[Node]:
        pairs = [pair for pair in product(firsts, seconds) if _may_both_hold(*pair)]
        if not pairs:
            raise at.refusal("its parts allow no type in common")
        return [self._merged(*pair, at) for pair in pairs]

    def _count(self, node: Node, at: Place) -> None:
        entries = len(node) + sum(len(node.get(e, ())) for e in ("enum", "properties", "required"))
        self._visited += 1 + entries // _ENTRIES_IN_A_PART
        if self._visited > _MOST_PARTS or len(at.steps) > MAX_JSON_DEPTH:
            raise at.refusal("it is too large or too deep")
        # Each may take a twentieth of a second to compile.
        self._patterns.update([node["pattern"]] if "pattern" in node else [])
        if len(self._patterns) > MAX_FIELDS:
            raise at.refusal(f"it has over {MAX_FIELDS} different patterns")

    def _merged(self, first: Node, second: Node, at: Place) -> Node:
        """A node that asks all that the two ask."""
        if not first:
            return second
        self._count(first, at)
        self._count(second, at)
        both = {**first, **second}
        if first.get("type") == "integer" or (first.get("type") and not second.get("type")):
            both["type"] = first["type"]
        for key in (each for each in first if each in second):
            ours, theirs = first[key], second[key]
            if key in ("items", "additionalProperties"):
                both[key] = _all_of(ours, theirs)
            elif key == "properties":
                shared = {e: _all_of(ours[e], theirs[e]) for e in ours if e in theirs}
                both[key] = {**ours, **theirs, **shared}
            elif key == "required":
                both[key] = list(dict.fromkeys([*ours, *theirs]))
            elif key == "enum":
                both[key] = list(filter(set(theirs).__contains__, ours))
            elif key in ("pattern", "multipleOf") and ours != theirs:
                self.asserts_more = True
            elif key in _TIGHTER:
                both[key] = _TIGHTER[key](ours, theirs)
        for one in (first, second):
            has_more = both.get("properties", {}).keys() - one.get("properties", {}).keys()
            if has_more and one.get("additionalProperties", True) not in (True, {}):
                self.asserts_more = True
        return both

    def target_of(self, reference: str, at: Place) -> Any:
        if not reference.startswith("#/"):
            raise at.refusal(f"{reference[:80]} is not in this file, so copy it into $defs")
        target: Any = self._root
        try:
            for part in unquote(reference[2:]).split("/"):
                key = part.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            raise at.refusal(f"there is no {reference[:80]}") from None
        return target


def _valid(given: Any, at: Place) -> dict[str, Any]:
    """A copy of the node without its null keywords, and with a constant as an `enum` of one."""
    if given is True:
        return {}
    if not isinstance(given, Mapping):
        raise at.refusal("it is not a valid JSON Schema, which is an object")
    node = {key: each for key, each in given.items() if each is not None}
    for keyword in ("minItems", "maxItems"):  # which some programs write as "1" or 1.0
        count = node.get(keyword)
        if isinstance(count, str | float) and re.fullmatch(r"\d{1,9}(\.0)?", str(count)):
            node[keyword] = int(float(count))
    for keyword, value in node.items():
        if not isinstance(value, _TYPES_OF_KEYWORDS.get(keyword, object)):
            raise at.refusal(
                f"it is not a valid JSON Schema, since its {keyword} is of a wrong type"
            )
    if isinstance(node.get("type"), str) and node["type"] not in _TYPES:
        raise at.refusal(f"its type is not one of {', '.join(_TYPES)}")
    if isinstance(node.get("required"), bool):  # as the earliest drafts have it
        del node["required"]
    if "const" in given:
        node["enum"] = [given["const"]]
    if not all(isinstance(each, Plain | None) for each in node.get("enum", ())):
        raise at.refusal("an enum may hold only texts, numbers and truths")
    if not all(isinstance(each, Plain) for each in node.get("required", ())):
        raise at.refusal("its required must list the names of keys")
    return node


def _all_of(first: object, second: object) -> object:
    return False if first is False or second is False else {"allOf": [first, second]}


def _may_both_hold(first: Node, second: Node) -> bool:
    types = {first.get("type"), second.get("type")} - {None}
    return len(types) < 2 or types == {"integer", "number"}


def _overlap(alternatives: list[Node]) -> bool:
    """Whether some value may meet two of them."""
    types = [each.get("type") for each in alternatives if "enum" not in each]
    values = [value for each in alternatives for value in each.get("enum", ())]
    return (
        len(set(values)) < len(values)
        or any(is_of(value, each) for each in set(types) for value in values)
        or any(_may_both_hold({"type": a}, {"type": b}) for a, b in combinations(types, 2))
    )


def is_of(value: object, type_name: str | None) -> bool:
    if type_name is None:
        return True
    return (
        type_name == "boolean" if isinstance(value, bool) else isinstance(value, _TYPES[type_name])
    )


def allows_null(node: Node) -> bool:
    if "enum" in node:
        return None in node["enum"] and node["type"] in (None, "null")
    return bool(node["type"] == "null")


def _typed(node: Node) -> Node:
    """With the type that it implies."""
    implied = "object" if "properties" in node else "array" if "items" in node else None
    return {**node, "type": node.get("type") or implied}
