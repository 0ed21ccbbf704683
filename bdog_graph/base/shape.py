"""Where a field's value stands in the user's JSON. A form is flat, and a schema need not be.

A nested object's fields are named like `seller.name`. A list is a table. A list inside a list
adds its columns to that table, which then has a row for each inner item, and repeats the outer
item's cells in each. An index column tells which rows belong to one outer item.
"""

from typing import Literal

from bdog_graph.blueprint.parts import Frozen, optional

Plain = str | bool | int | float


class Step(Frozen):
    """One level of nesting: a key of an object, an item of a list, or an entry of a map."""

    kind: Literal["key", "item", "entry"] = optional("key")
    key: str = optional("")
    alias: str | None = optional(None)  # that a Pydantic model gives the key in JSON
    is_required: bool = optional(False)
    is_nullable: bool = optional(False)


class Shape(Frozen):
    steps: list[Step]  # from the top of the JSON or, for a column, from its table
    role: Literal["value", "index", "name"] = optional("value")  # a name is that of a map's entry
    types: list[str] = optional([])  # of JSON, that the value may have
    values: list[Plain] = optional([])  # that an `enum` allows besides
    default: Plain | None = optional(None)
