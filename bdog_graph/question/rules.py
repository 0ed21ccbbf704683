"""A form's rules: each field's `rule`, and a Pydantic model's bounds and validators."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial

from pydantic import ValidationError

from bdog_graph.blueprint.formulas import Formula, FormulaError, Term, formula_in
from bdog_graph.blueprint.keys import canonical, one_line
from bdog_graph.blueprint.quantities import Quantity
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import Document, FieldAnswer
from bdog_graph.question.pydantic_forms import beyond_bounds, instance_of, model_named

Exact = Decimal | date | bool | str | None  # None stands for a field that is not shown
Values = Mapping[str, Exact]
_LONGEST_CAUSE = 200
_EXAMPLES: dict[str, Term] = {
    "number": Quantity(Decimal(7)),
    "date": date(2000, 1, 1),
    "boolean": True,
}


@dataclass(frozen=True)
class Failure:
    paths: list[str]
    cause: str  # a sentence, with the figures


@dataclass(frozen=True)
class Rule:
    name: str  # the same for two rules that ask the same
    paths: list[str]  # of the fields that it is about
    # Given the values, and whether they may have been rounded.
    failures: Callable[[Values, bool], list[Failure]]
    worked: Callable[[Values], str]  # how it holds, in words
    owner: str | None = None  # the field that it is written under, which it need not name


def rules_of(form: Mapping[str, Field]) -> list[Rule]:
    rules = []
    for path, field in form.items():
        if field.bounds:
            rules.append(
                Rule(
                    repr(field.bounds),
                    [path],
                    partial(_beyond_bounds, path, field),
                    partial(_named, "its bounds"),
                )
            )
        if field.rule:
            formula = formula_in(field.rule)
            paths = _paths_in(formula, form)
            about = list(dict.fromkeys(paths.values()))
            rules.append(
                Rule(
                    field.rule,
                    about,
                    partial(_broken, formula, paths),
                    partial(_worked, formula, paths),
                    path,
                )
            )
    for name in dict.fromkeys(filter(None, (field.validated_by for field in form.values()))):
        said = f"the validators of {name.split()[0]}"
        rules.append(Rule(name, list(form), partial(_refused, name, said), partial(_named, said)))
    return rules


def require_sound(rule: str, form: Mapping[str, Field]) -> None:
    """It raises a FormulaError for a rule that could never be worked out."""
    formula = formula_in(rule)
    terms = {
        n: _EXAMPLES.get(form[p].type, "2000-01-01") for n, p in _paths_in(formula, form).items()
    }
    if not (terms and (formula.is_a_condition or formula.text.strip("{}") in terms)):
        raise FormulaError("must be a condition on fields, such as total == net + tax")
    try:
        formula.value(terms)
    except FormulaError as error:
        if "wrong kind" in str(error):
            raise FormulaError(f"{error}. A field needs type: number or date for that") from None


def exact_values(
    form: Mapping[str, Field], answers: Mapping[str, FieldAnswer], document: Document | None = None
) -> dict[str, Exact]:
    """Numbers have their decimals as printed. A text that is no value of its type is left out."""
    values: dict[str, Exact] = {}
    for path, answer in answers.items():
        value, field = answer.value, form[path]
        if isinstance(value, bool) or not isinstance(value, int | float):
            values |= {path: value} if value is not None or answer.text is None else {}
            continue
        typed = (
            document.typed(field, answer.text or "") if document else field.typed(answer.text or "")
        )
        same = (e for e in typed.meanings if isinstance(e, Decimal) and float(e) == float(value))
        values[path] = next(same, Decimal(str(value)))
    return values


def _paths_in(formula: Formula, form: Mapping[str, Field]) -> dict[str, str]:
    known = {canonical(path): path for path in form}
    if unknown := [name for name in formula.names if canonical(name) not in known]:
        raise FormulaError(f"names '{unknown[0][:80]}', which is no field of this form")
    return {name: known[canonical(name)] for name in formula.names}


def _broken(
    formula: Formula, paths: Mapping[str, str], values: Values, may_be_rounded: bool
) -> list[Failure]:
    """A rule says nothing while one of its fields is not shown."""
    terms: dict[str, Term] = {}
    for name, path in paths.items():
        if (value := values[path]) is None:
            return []
        terms[name] = (
            Quantity.printed(value, may_be_rounded=may_be_rounded)
            if isinstance(value, Decimal)
            else value
        )
    filled = _filled(formula, paths, values)
    try:
        if formula.value(terms):
            return []
        sides = list(map(str, formula.sides(terms)))
        is_worked_out = any(each not in filled for each in sides)
        cause = f"fails: {filled}" + (f" sets {' against '.join(sides)}" if is_worked_out else "")
    except FormulaError as error:
        cause = f"{error}: {filled}"
    return [Failure(list(paths.values()), f"The rule {formula.text} {cause}.")]


def _filled(formula: Formula, paths: Mapping[str, str], values: Values) -> str:
    shown = {name: values[path] for name, path in paths.items()}
    return formula.with_terms(
        {n: f"{e:f}" if isinstance(e, Decimal) else e for n, e in shown.items()}
    )


def _worked(formula: Formula, paths: Mapping[str, str], values: Values) -> str:
    return f"{formula.text}, as {_filled(formula, paths, values)}"


def _beyond_bounds(path: str, field: Field, values: Values, _: bool) -> list[Failure]:
    wanted = field.bounds and beyond_bounds(field.bounds, field.type, values[path])
    found = "not" if values[path] is None else f"'{values[path]}'"
    return [Failure([path], f"By the form it {wanted}, but it is {found}.")] if wanted else []


def _refused(name: str, said: str, values: Values, _: bool) -> list[Failure]:
    """A validator of the whole model does not say which fields it means, so all are in doubt."""
    if (model := model_named(name)) is None:
        return [Failure(list(values), f"This process could not run {said}.")]
    try:
        instance_of(model, values)
    except ValidationError as error:
        found = [(each["loc"][:1], each["msg"]) for each in error.errors()]
    except Exception as error:
        found = [((), repr(error))]
    else:
        return []
    return [
        Failure(
            [path for path in values if (path,) == place] or list(values),
            f"It fails {said}: "
            f"{one_line(cause).removeprefix('Value error, ')[:_LONGEST_CAUSE].rstrip('.')}.",
        )
        for place, cause in found
    ]


def _named(said: str, _: Values) -> str:
    return said
