"""Format 3 kept a decision without its field's name, its twins and its columns' questions.

A debate that is still stored gives them again when it is indexed. For any other, they are looked
up in the batches' records and among the training examples.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bdog_graph.blueprint.keys import canonical

Json = dict[str, Any]


def with_their_fields(
    items: Mapping[str, Json],
    batches: Iterable[Json],
    examples: Mapping[str, Json],
    keys_of: Callable[[Json], dict[str, str]],
) -> dict[str, Json]:
    """`keys_of` gives the keys of the decisions on a batch's debate, by path."""
    summaries = {thread: e for each in batches for thread, e in each.get("debates", {}).items()}

    def upgraded(old: Json) -> Json:
        fields: dict[str, Json] = {}
        if summary := summaries.get(old["thread"]):
            form, keys = summary["question"].get("form") or {}, keys_of(summary)
            fields = {name: each for name, each in form.items() if keys[name] == old["key"]}
        elif labelled := examples.get((old["thread"] or "").removeprefix("labels ")):
            return old | {"name": None, "columns": _columns_of(labelled["field"])}
        if len(fields) != 1:  # of twins, only one was stored, and nothing says which
            return old | {"name": None, "twins": list(fields)}
        ((name, field),) = fields.items()
        return old | {"name": name, "twins": [name], "columns": _columns_of(field)}

    return {
        key: {"all": [each if "name" in each else upgraded(each) for each in item["all"]]}
        for key, item in items.items()
    }


def _columns_of(field: Json) -> dict[str, str]:
    return {name: canonical(e["question"]) for name, e in (field.get("columns") or {}).items()}
