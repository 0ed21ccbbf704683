"""A user's Pydantic model as a form. Its schema gives the fields, and its validators are rules."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import count
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.errors import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import SchemaError

from bdog_graph.base.field import Bounds, Field, FieldType
from bdog_graph.base.nested import nested
from bdog_graph.errors import BdogError
from bdog_graph.extraction.json_schema import ALIAS, Entry, entries_in
from bdog_graph.extraction.schema_nodes import OWN_CONSTRAINTS

Model = TypeVar("Model", bound=BaseModel)
_LIMITS = ("gt", "ge", "lt", "le", "multiple_of")  # of the field's own type
_COUNTS = ("min_length", "max_length", "max_digits", "decimal_places")
_CONSTRAINTS = (*_LIMITS, *_COUNTS, "pattern")
_PLAIN = ("str", "int", "float", "decimal", "date")  # of pydantic-core's types
# The models that have validators, by name. A debate stores only that name, so a request can never
# make this process run code that it was not given as a form.
_with_validators: dict[str, type[BaseModel]] = {}


class _SchemaOfAForm(GenerateJsonSchema):
    """Only a field's description is its question, and every bound is kept."""

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        made = super().generate_inner(schema)
        made.pop("title", None)
        made.pop("uniqueItems", None)  # a set takes a value twice, and keeps it once
        if schema["type"] in _PLAIN and "$ref" not in made:
            # A compiled pattern may need Python's own engine, so it is left to the model.
            kinds = str | int | float | Decimal | date
            own = {name: schema[name] for name in _CONSTRAINTS if name in schema}
            made[OWN_CONSTRAINTS] = {n: str(e) for n, e in own.items() if isinstance(e, kinds)}
        return made

    def model_field_schema(self, schema: Any) -> dict[str, Any]:
        alias = schema.get("validation_alias")
        return super().model_field_schema(schema) | ({ALIAS: alias} if type(alias) is str else {})

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": "number"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def emit_warning(self, kind: Any, detail: str) -> None:
        """Nobody else reads this schema."""


def entries_of(model: type[BaseModel]) -> dict[str, Entry]:
    """What the fields cannot check is left to the model itself."""
    entries, asserts_more = _entries(model)
    parts = _parts_of(model.__pydantic_core_schema__)
    if not (asserts_more or any(map(_is_beyond_a_schema, parts))):
        return entries
    own = {"validated_by": _registered(model)}
    return {name: entry | own for name, entry in entries.items()}


def _entries(model: type[BaseModel]) -> tuple[dict[str, Entry], bool]:
    try:
        schema = model.model_json_schema(by_alias=False, schema_generator=_SchemaOfAForm)
    except PydanticUserError as error:
        raise BdogError(f"{model.__name__} is no form: {error.message.splitlines()[0]}.") from None
    for each in (schema, *schema.get("$defs", {}).values()):  # a class's name and docstring
        each.pop("title", None)
        each.pop("description", None)
    return entries_in(schema)


def model_named(name: str) -> type[BaseModel] | None:
    """None unless this process was given that model as a form."""
    return _with_validators.get(name)


@lru_cache(64)
def form_of(model: type[BaseModel]) -> dict[str, Field]:
    entries, _ = _entries(model)
    return {name: Field.model_validate(entry) for name, entry in entries.items()}


def instance_of(model: type[Model], values: Mapping[str, object]) -> Model:
    """`values` are keyed by path, with None for what is not shown. The model's errors propagate."""
    given = nested(form_of(model), values, for_a_model=True)
    return model.model_validate(given, strict=False, by_name=True, by_alias=False)


def beyond_bounds(bounds: Bounds, kind: FieldType, value: object) -> str | None:
    """If the value breaks the bounds, what it should be, in Pydantic's words."""
    if value is None:
        return "should be shown" if bounds.required else None
    if bounds.whole and isinstance(value, Decimal) and value != value.to_integral_value():
        return "should be a whole number"
    try:
        _adapter(kind, tuple(bounds.constraints.items())).validate_python(value)
    except ValidationError as error:
        return error.errors()[0]["msg"].partition(" ")[2].removeprefix("input ")
    except (TypeError, ValueError, ArithmeticError, SchemaError):
        return "has bounds that do not suit its type"
    return None


@lru_cache(256)
def _adapter(kind: FieldType, constraints: tuple[tuple[str, str], ...]) -> TypeAdapter[Any]:
    own: Any = {"number": Decimal, "date": date, "boolean": bool}.get(kind, str)
    readers = dict.fromkeys(_LIMITS, TypeAdapter(own).validate_python) | dict.fromkeys(_COUNTS, int)
    given: dict[str, Any] = {n: readers.get(n, str)(e) for n, e in constraints if n in _CONSTRAINTS}
    return TypeAdapter(Annotated[own, pydantic.Field(**given)])


def _parts_of(schema: object) -> Iterator[Mapping[str, Any]]:
    """Every node of a schema of pydantic-core's."""
    if isinstance(schema, dict) and isinstance(schema.get("type"), str):
        yield schema
        schema = [
            e for key, e in schema.items() if key not in ("metadata", "serialization", "default")
        ]
    elif isinstance(schema, dict):
        schema = list(schema.values())
    for each in schema if isinstance(schema, list | tuple) else ():
        yield from _parts_of(each)


def _is_beyond_a_schema(part: Mapping[str, Any]) -> bool:
    """Whether only the model itself can tell if a value meets it."""
    function = getattr((part.get("function") or {}).get("function"), "__name__", "")
    is_a_validator = part["type"].startswith("function-") and function != "sequence_validator"
    settings = part.get("config") or {}
    return bool(
        is_a_validator
        or part.get("post_init")
        or not isinstance(part.get("pattern", ""), str)
        or part.get("now_op")
        or (part["type"] in ("time", "datetime") and part.keys() & set(_LIMITS))
        or any(key.startswith("str_m") or key == "regex_engine" for key in settings)
    )


def _registered(model: type[BaseModel]) -> str:
    """The name changes with the model's source, so that an edited validator is a new rule."""
    source = ""
    with suppress(OSError, TypeError):  # as for a model that was typed at a prompt
        parts = _parts_of(model.__pydantic_core_schema__)
        models = dict.fromkeys([model, *(each["cls"] for each in parts if each["type"] == "model")])
        source = "".join(map(inspect.getsource, models))
    digest = hashlib.sha256(source.encode()).hexdigest()[:8]
    names = (f"{model.__name__} {digest}-{number}" for number in count(1))
    return next(name for name in names if _with_validators.setdefault(name, model) is model)
