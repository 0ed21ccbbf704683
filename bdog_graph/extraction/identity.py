"""Recognising a field, or a table's column, in another version of its form.

A field is known by its question, so that it can be renamed. Fields of one form that ask the same
question are called twins, and only their names tell them apart.
"""

from collections.abc import Collection, Mapping

from bdog_graph.base.field import Field
from bdog_graph.blueprint.parts import canonical


def questions_of(fields: Mapping[str, Field] | None) -> dict[str, str]:
    return {name: canonical(field.question) for name, field in (fields or {}).items()}


def twins_of(questions: Mapping[str, str], question: str) -> list[str]:
    """The names of the fields that ask that question. Usually there is one."""
    return [name for name, each in questions.items() if each == question]


def names_now(
    name: str | None, before: Collection[str], now: Collection[str]
) -> tuple[list[str], bool]:
    """The names that a field may have now, and whether that is certain.

    `before` and `now` are its twins in the two versions. `name` is None if it was not recorded.
    """
    if name is not None and name in now:
        return [name], True
    gone = [each for each in before if name is None or each not in now]
    new = [each for each in now if name is None or each not in before]
    return new, len(gone) <= 1 and len(new) == 1


def earlier_names(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """Each field's earlier name, where that is certain. Both arguments map names to questions."""
    found = {}
    for name, question in before.items():
        names, is_certain = names_now(name, twins_of(before, question), twins_of(now, question))
        if is_certain:
            found[names[0]] = name
    return found
