"""A form's rules: each field's `rule`, and a Pydantic model's bounds and validators."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import takewhile

from pydantic import ValidationError

from bdog_graph.base.answers import Document, FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.nested import lacking, nested
from bdog_graph.base.tables import address_of, field_of, path_of, spread_form, tables_of
from bdog_graph.blueprint.formulas import Formula, FormulaError, Term, formula_in
from bdog_graph.blueprint.parts import canonical, one_line
from bdog_graph.blueprint.quantities import Quantity
from bdog_graph.extraction.pydantic_forms import beyond_bounds, instance_of, model_named
from bdog_graph.extraction.whole_schema import breaches

Exact = Decimal | date | bool | str | None  # None stands for a field that is not shown
Values = Mapping[str, Exact]
_LONGEST_CAUSE = 200
_MOST_SHOWN = 6  # of a column's figures
_Paths = dict[str, str | list[str]]  # for each name in a formula. A column has a path a row
_EXAMPLES: dict[str, Term] = {
    "number": Quantity(Decimal(7)),
    "date": date(2000, 1, 1),
    "boolean": True,
}


@dataclass(frozen=True)
class Failure:
    paths: list[str]
    cause: str  # a sentence, with the figures


@dataclass(frozen=True, eq=False)
class Rule:
    name: str  # equal for rules that require the same thing
    paths: list[str]  # of the fields that it is about
    # It takes the values, and whether they may have been rounded.
    failures: Callable[[Values, bool], list[Failure]]
    worked: Callable[[Values], str]  # the rule with those values filled in, for a person to read
    owner: str | None = None  # the field that it is written under, which it need not name
    is_even: bool = False  # it treats all the cells of a column alike, as a sum does
    can_run: bool = True  # False for the validators of a Pydantic model that this process lacks


def rules_of(form: Mapping[str, Field]) -> list[Rule]:
    """`form` must have a field for each cell, so that a column's rule applies to every row."""
    rules, names = [], _Names(form)
    for path, field in form.items():
        if field.bounds:
            beyond, named = partial(_beyond_bounds, path, field), partial(_named, "its bounds")
            rules.append(Rule(repr(field.bounds), [path], beyond, named))
        if field.rule:
            formula = formula_in(field.rule)
            paths = names.paths_in(formula, path)
            about = names.with_their_tables(paths)
            broken = partial(_broken, formula, paths, about)
            worked = partial(_worked, formula, paths)
            is_even = not re.search(r"(?i)\b(min|max|median|in)\b", field.rule)
            rules.append(Rule(field.rule, about, broken, worked, owner=path, is_even=is_even))
    rules += _rules_of_required_keys(form)
    for name in dict.fromkeys(filter(None, (field.validated_by for field in form.values()))):
        said = f"the validators of {name.split()[0]}"
        refused, named = partial(_refused, name, said), partial(_named, said)
        rules.append(Rule(name, list(form), refused, named, can_run=bool(model_named(name))))
    for schema in filter(None, (field.whole_schema for field in form.values())):
        breaks, named = partial(_breaks_its_schema, schema, form), partial(_named, "its schema")
        rules.append(Rule(schema, list(form), breaks, named))
    return rules


def _rules_of_required_keys(form: Mapping[str, Field]) -> Iterator[Rule]:
    """An object that may be absent needs its required keys only if it has any value.

    Each key at the top of the schema gets a rule of its own, so that it can be asked by itself.
    """
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for path in form:
        if shape := form[field_of(path, form)].shape:
            groups[tuple(shape.steps[:1])].append(path)
    for paths in groups.values():
        if any(_is_required_only_with_others(form[path]) for path in paths):
            lacks = partial(_lacks, {path: form[path] for path in paths})
            yield Rule("required keys", paths, lacks, partial(_named, "its required keys"))


def _is_required_only_with_others(field: Field) -> bool:
    is_always = field.bounds and field.bounds.required
    if not (field.shape and field.shape.steps) or field.columns or is_always:
        return False
    last = field.shape.steps[-1]
    is_required = last.is_required or last.kind == "entry"  # a map's entry needs its value
    return field.shape.role == "value" and is_required and not last.is_nullable


def _lacks(form: Mapping[str, Field], values: Values, _: bool) -> list[Failure]:
    fields = {path: each for path, each in form.items() if not address_of(path, form)}
    cause = "By the form it should be shown along with the rest of its object, but it is not."
    paths = (path for path in lacking(fields, values) if _is_required_only_with_others(form[path]))
    return [Failure([path], cause) for path in paths]


def require_sound(path: str, form: Mapping[str, Field]) -> None:
    """It raises a FormulaError if the rule of that field or cell could never be worked out."""
    form = spread_form(form, {})
    if (rule := form[path].rule) is None:
        return
    formula, terms = formula_in(rule), dict[str, Term | list[Term]]()
    for name, own in _Names(form).paths_in(formula, path).items():
        examples = [_EXAMPLES.get(form[each].type, "2000-01-01") for each in _listed(own)]
        terms[name] = examples if isinstance(own, list) else examples[0]
    if not (terms and (formula.is_a_condition or formula.text.strip("{}") in terms)):
        raise FormulaError("must be a condition on fields, such as total == net + tax")
    try:
        formula.value(terms)
    except FormulaError as error:
        if "wrong kind" in str(error):
            advice = "A field needs type: number or date for that"
            if any(isinstance(each, list) for each in terms.values()):
                advice += ", and a whole column needs a function such as sum"
            raise FormulaError(f"{error}. {advice}") from None


def exact_values(
    form: Mapping[str, Field], answers: Mapping[str, FieldAnswer], document: Document | None = None
) -> dict[str, Exact]:
    """Numbers keep their printed decimals. Text that does not parse as its type is left out."""
    values: dict[str, Exact] = {}
    for path, answer in answers.items():
        value, field = answer.value, form[path]
        if field.columns or isinstance(value, list):
            values[path] = str(answer)
            continue
        if isinstance(value, bool) or not isinstance(value, int | float):
            values |= {path: value} if value is not None or answer.text is None else {}
            continue
        text = answer.text or ""
        typed = document.typed(field, text) if document else field.typed(text)
        same = (e for e in typed.meanings if isinstance(e, Decimal) and float(e) == float(value))
        values[path] = next(same, Decimal(str(value)))
    return values


class _Names:
    """What a rule's names stand for: a field, a cell of its own row, or a whole column."""

    def __init__(self, form: Mapping[str, Field]) -> None:
        self._form = form
        self._known: _Paths = {}
        columns: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for path in form:
            if address := address_of(path, form):
                columns[address.table, address.column].append(path)
            else:
                self._known[canonical(path)] = path
        self._tables = {}
        for table, names in tables_of(form).items():
            for column in names:
                name = canonical(f"{table}.{column}" if column else table)
                self._known[name], self._tables[name] = columns[table, column], table
            if "" not in names:  # its rows can only be counted
                self._known[canonical(table)] = [table] * len(columns[table, next(iter(names))])
                self._tables[canonical(table)] = table

    def paths_in(self, formula: Formula, owner: str) -> _Paths:
        known = ChainMap[str, str | list[str]]({}, self._known)
        if row := address_of(owner, self._form):
            for column in self._form[row.table].columns or {}:
                known[canonical(column)] = path_of(row.table, row.number, column)
        if unknown := [name for name in formula.names if canonical(name) not in known]:
            raise FormulaError(f"names '{unknown[0][:80]}', which is no field of this form")
        return {name: known[canonical(name)] for name in formula.names}

    def with_their_tables(self, paths: _Paths) -> list[str]:
        """A rule over a whole column is also about which rows there are."""
        tables = [self._tables[canonical(n)] for n, own in paths.items() if isinstance(own, list)]
        return list(dict.fromkeys([*tables, *(e for own in paths.values() for e in _listed(own))]))


def _listed(paths: str | list[str]) -> list[str]:
    return paths if isinstance(paths, list) else [paths]


def _broken(
    formula: Formula, paths: _Paths, about: list[str], values: Values, may_be_rounded: bool
) -> list[Failure]:
    """A rule cannot fail while one of its fields is not shown. A column skips its empty cells."""
    terms: dict[str, Term | list[Term]] = {}
    for name, own in paths.items():
        shown: list[Term] = [
            Quantity.printed(value, may_be_rounded=may_be_rounded)
            if isinstance(value, Decimal)
            else value
            for value in map(values.__getitem__, _listed(own))
            if value is not None
        ]
        if not (shown or isinstance(own, list)):
            return []
        terms[name] = shown if isinstance(own, list) else shown[0]
    try:
        if formula.value(terms):
            return []
        cause = f"fails: {_gap(_filled(formula, paths, values), formula.sides(terms))}"
    except FormulaError as error:
        cause = f"{error}: {_filled(formula, paths, values)}"
    return [Failure(about, f"The rule {formula.text} {cause}.")]


def _gap(filled: str, sides: Sequence[object]) -> str:
    """Where a side had to be worked out, the difference is what a person will look for."""
    texts = list(map(str, sides))
    if all(each in filled for each in texts):
        return filled
    try:
        left, right = map(Decimal, texts)
    except (ArithmeticError, ValueError):  # dates, or a chain of comparisons
        return f"{filled} sets {' against '.join(texts)}"
    return f"{left:f} against {right:f}, a difference of {abs(left - right):f}"


def _filled(formula: Formula, paths: _Paths, values: Values) -> str:
    def written(own: str | list[str]) -> str:
        shown = [values[path] for path in dict.fromkeys(_listed(own)) if values[path] is not None]
        texts = [f"{e:f}" if isinstance(e, Decimal) else str(e) for e in shown[:_MOST_SHOWN]]
        more = len(shown) - _MOST_SHOWN
        return ", ".join(texts) + (f" and {more:,} more" if more > 0 else "")

    return formula.with_terms({name: written(own) for name, own in paths.items()})


def _worked(formula: Formula, paths: _Paths, values: Values) -> str:
    return f"{formula.text}, as {_filled(formula, paths, values)}"


def _beyond_bounds(path: str, field: Field, values: Values, _: bool) -> list[Failure]:
    is_checked = field.bounds and (values[path] is None or field.format != "union")
    wanted = is_checked and field.bounds and beyond_bounds(field.bounds, field.type, values[path])
    found = "not" if values[path] is None else f"'{values[path]}'"
    return [Failure([path], f"By the form it {wanted}, but it is {found}.")] if wanted else []


def _refused(name: str, said: str, values: Values, _: bool) -> list[Failure]:
    """A validator of the whole model does not say which fields it means, so all are in doubt."""
    if (model := model_named(name)) is None:
        return [Failure(list(values), f"This process could not run {said}.")]
    try:
        instance_of(model, values)
    except ValidationError as error:
        found = [(each["loc"], each["msg"]) for each in error.errors()]
    except Exception as error:
        found = [((), repr(error))]
    else:
        return []
    failures = []
    for place, message in found:
        cause = one_line(message).removeprefix("Value error, ")[:_LONGEST_CAUSE].rstrip(".")
        failures.append(Failure(_paths_at(place, values), f"It fails {said}: {cause}."))
    return failures


def _breaks_its_schema(
    schema: str, form: Mapping[str, Field], values: Values, _: bool
) -> list[Failure]:
    """An item of a list need not be one row of its table, so the table as a whole is doubted."""
    fields = {path: each for path, each in form.items() if not address_of(path, form)}
    failures = []
    for place, message in breaches(schema, nested(fields, values)):
        keys = list(takewhile(lambda step: isinstance(step, str), place))
        cause = one_line(message)[-_LONGEST_CAUSE:]
        paths = _paths_at(keys, dict.fromkeys(fields))
        failures.append(Failure(paths, f"It breaks the schema: {cause}."))
    return failures


def _paths_at(place: Sequence[str | int], values: Values) -> list[str]:
    """The paths within the location of a Pydantic error, or else within its nearest parent."""
    for length in range(len(place), 0, -1):
        parts = (f"[{e + 1}]" if isinstance(e, int) else f".{e}" for e in place[:length])
        path = "".join(parts)[1:]
        if found := [e for e in values if e == path or e.startswith((f"{path}.", f"{path}["))]:
            return found
    return list(values)


def _named(said: str, _: Values) -> str:
    return said
