"""A user's Pydantic model as a form: its fields, their bounds, and the validators that it has."""

import enum
import hashlib
import inspect
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import count, takewhile
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import pydantic
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import SchemaError

from bdog_graph.base.field import Bounds, FieldType
from bdog_graph.errors import BdogError

Model = TypeVar("Model", bound=BaseModel)
_Entry = dict[str, Any]  # a field's definition, as YAML would give it
_Parents = tuple[type[BaseModel], ...]  # the models that a nested one lies in
_TYPES = {
    str: "text",
    bool: "boolean",
    date: "date",
    **dict.fromkeys((int, float, Decimal), "number"),
}
_LIMITS = ("gt", "ge", "lt", "le", "multiple_of")  # of the field's own type
_COUNTS = ("min_length", "max_length", "max_digits", "decimal_places")
_CONSTRAINTS = (*_LIMITS, *_COUNTS, "pattern")
# The models that have validators, by name. A debate stores only that name, so a request can never
# make this process run code that it was not given as a form.
_with_validators: dict[str, type[BaseModel]] = {}


def entries_of(model: type[BaseModel]) -> dict[str, _Entry]:
    entries = _entries(model, "", "", (model,))
    if not any(map(_has_validators, _models_in(model))):
        return entries
    own = {"validated_by": _registered(model)}
    return {name: entry | own for name, entry in entries.items()}


def model_named(name: str) -> type[BaseModel] | None:
    """None unless this process was given that model as a form."""
    return _with_validators.get(name)


def instance_of(model: type[Model], values: Mapping[str, object]) -> Model:
    """`values` are keyed by path, with None for what is not shown. The model's errors propagate."""
    given = _given(model, values, "")
    return model.model_validate(given, strict=False, by_name=True, by_alias=False)


def _given(model: type[BaseModel], values: Mapping[str, object], within: str) -> dict[str, object]:
    given = {}
    for name, info in model.model_fields.items():
        kind, may_be_none, _ = _unwrapped(info)
        value = _value_at(within + name, kind, values)
        if may_be_none and _is_empty(value):
            value = None
        if info.is_required() or not _is_empty(value):
            given[name] = value
    return given


def _value_at(path: str, kind: Any, values: Mapping[str, object]) -> object:
    if _is_a_model(kind):
        return _given(kind, values, f"{path}.")
    if item := _item_of(kind):
        kind = _unwrapped(item)[0]
        first = f".{next(iter(_entries(kind, '', '', ())))}" if _is_a_model(kind) else ""
        rows = takewhile(lambda row: row + first in values, (f"{path}[{n}]" for n in count(1)))
        return [_value_at(row, kind, values) for row in rows]
    choices = {str(getattr(each, "value", each)): each for each in _choices_of(kind)}
    return choices.get(str(values.get(path)), values.get(path))


def _is_empty(value: object) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value in (None, [])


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


def _entries(model: type[BaseModel], within: str, lead: str, above: _Parents) -> dict[str, _Entry]:
    """A nested model's fields are named like `seller.name`. Each question begins with `lead`."""
    entries: dict[str, _Entry] = {}
    for name, info in model.model_fields.items():
        (kind, may_be_none, _), question = _unwrapped(info), info.description
        if not (question or len(above) != 1 or _is_a_model(kind)):
            raise BdogError(f"The field '{name}' needs a description, which is its question.")
        question = lead + (question or name.replace("_", " "))
        if not _is_a_model(kind):
            entries[within + name] = _entry_of(within + name, info, question, above)
            continue
        inner_lead = f"{question.rstrip('.?:')}: "
        inner = _entries(kind, f"{within}{name}.", inner_lead, _parents_with(kind, above))
        for each in inner.values() if may_be_none or not info.is_required() else ():
            bounds = each.get("bounds")
            each["bounds"] = bounds and bounds.model_copy(update={"required": False})
        entries |= inner
    return entries


def _parents_with(model: type[BaseModel], above: _Parents) -> _Parents:
    if model in above:
        raise BdogError(f"The model {model.__name__} holds itself, so it is no form.")
    return *above, model


def _is_a_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _item_of(kind: Any) -> FieldInfo | None:
    """The type of its items, if it is a list."""
    is_listed = get_origin(kind) in (list, Sequence) or get_args(kind)[1:] == (...,)
    return FieldInfo.from_annotation(get_args(kind)[0]) if is_listed and get_args(kind) else None


def _table(name: str, entry: _Entry, item: FieldInfo, above: _Parents) -> _Entry:
    kind, bounds = _unwrapped(item)[0], entry.pop("bounds") or Bounds()
    columns = (
        _entries(kind, "", "", _parents_with(kind, above))
        if _is_a_model(kind)
        else {"": _entry_of(name, item, entry["question"], above)}
    )
    if any("columns" in each for each in columns.values()):
        raise BdogError(f"The field '{name}' is a list, so it cannot hold another list.")
    rules = [
        f"count({{{name}}}) {sign} {bounds.constraints[key]}"
        for key, sign in (("min_length", ">="), ("max_length", "<="))
        if key in bounds.constraints
    ]
    own = [f"({entry['rule']})" if rules else entry["rule"]] if entry["rule"] else []
    return entry | {"columns": columns, "rule": " and ".join([*own, *rules]) or None}


def _entry_of(name: str, info: FieldInfo, question: str, above: _Parents) -> _Entry:
    kind, may_be_none, metadata = _unwrapped(info)
    extra = info.json_schema_extra if isinstance(info.json_schema_extra, dict) else {}
    entry: _Entry = {"question": question} | {key: extra.get(key) for key in ("day_first", "rule")}
    bounds = Bounds(
        required=info.is_required() and not may_be_none,
        whole=kind is int,
        constraints={key: str(e) for each in metadata for key, e in _constraints_in(each).items()},
    )
    entry["bounds"] = None if bounds == Bounds() else bounds
    if item := _item_of(kind):
        return _table(name, entry, item, above)
    if choices := _choices_of(kind):
        return entry | {"choices": [str(getattr(each, "value", each)) for each in choices]}
    if kind not in _TYPES:
        raise BdogError(
            f"The field '{name}' must be a str, int, float, Decimal, date, bool, Literal or Enum, "
            "or a model or a list of those."
        )
    return entry | {"type": _TYPES[kind]}


def _unwrapped(info: FieldInfo) -> tuple[Any, bool, list[object]]:
    """Its type, whether it may be None, and all that annotates it."""
    kind, may_be_none, metadata = info.annotation, False, list(info.metadata)
    if get_origin(kind) in (Union, types.UnionType):
        kinds = [each for each in get_args(kind) if each is not type(None)]
        kind, may_be_none = (kinds[0], True) if len(kinds) == 1 else (kind, False)
    if get_origin(kind) is Annotated:
        kind, *more = get_args(kind)
        metadata += more
    may_be_none |= get_origin(kind) is Literal and None in get_args(kind)
    return kind, may_be_none, list(_flattened(metadata))


def _flattened(metadata: Iterable[Any]) -> Iterator[object]:
    for each in metadata:
        if isinstance(each, FieldInfo):
            yield from _flattened(each.metadata)
        elif getattr(each, "__is_annotated_types_grouped_metadata__", False):
            yield from _flattened(each)
        elif not isinstance(each, str | None):
            yield each


def _constraints_in(annotation: object) -> dict[str, object]:
    """A compiled pattern may need Python's own engine, so it is left to the model."""
    found = {name: getattr(annotation, name, None) for name in _CONSTRAINTS}
    return {n: e for n, e in found.items() if isinstance(e, str | int | float | Decimal | date)}


def _choices_of(kind: Any) -> list[Any]:
    if isinstance(kind, enum.EnumMeta):
        return list[Any](kind)
    return [e for e in get_args(kind) if e is not None] if get_origin(kind) is Literal else []


def _has_validators(model: type[BaseModel]) -> bool:
    marked = model.__pydantic_decorators__
    infos = list(model.model_fields.values())
    infos += filter(None, [_item_of(_unwrapped(each)[0]) for each in infos])
    annotations = (each for info in infos for each in _unwrapped(info)[2])
    return bool(
        marked.field_validators
        or marked.model_validators
        or marked.validators
        or marked.root_validators
        or model.__pydantic_post_init__
        or any(key.startswith("str_m") or key == "regex_engine" for key in model.model_config)
        or not all(map(_constraints_in, annotations))
    )


def _models_in(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
    yield model
    for info in model.model_fields.values():
        kind = _unwrapped(_item_of(_unwrapped(info)[0]) or info)[0]
        yield from _models_in(kind) if _is_a_model(kind) else ()


def _registered(model: type[BaseModel]) -> str:
    """The name changes with the model's source, so that an edited validator is a new rule."""
    source = ""
    with suppress(OSError, TypeError):  # as for a model that was typed at a prompt
        source = "".join(map(inspect.getsource, _models_in(model)))
    digest = hashlib.sha256(source.encode()).hexdigest()[:8]
    names = (f"{model.__name__} {digest}-{number}" for number in count(1))
    return next(name for name in names if _with_validators.setdefault(name, model) is model)
