"""The language of a derived fact's formula and of a form's rule. simpleeval works it out."""

from __future__ import annotations

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Context, Decimal, localcontext
from functools import lru_cache, partial, reduce
from typing import Any

from simpleeval import EvalWithCompoundTypes, InvalidExpression

from bdog_graph.blueprint.parts import canonical
from bdog_graph.blueprint.quantities import Quantity, power, through
from bdog_graph.limits import MAX_FORMULA_PARTS, MAX_TEXT_LENGTH


class Things(tuple[str, ...]):
    """The entities that a question about the graph's relations gives."""


Term = Quantity | date | bool | str | Things
Functions = Mapping[str, Callable[..., object]]
Terms = Mapping[str, Term | list[Term]]  # a list stands for a table's column
_SIGNS = str.maketrans(
    {"\u00d7": "*", "\u00f7": "/", "\u2212": "-", "\u2264": "<=", "\u2265": ">="}
)
# A quoted text, a name in braces, a number, a word, or one "=" that stands for two.
_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')|\{(?P<braced>[^{}]*)\}|"""
    r"[$\u20ac\u00a3]?(?P<number>\d+\.?\d*|\.\d+)(?P<percent> ?%(?! *[\w({]))?"
    r"|(?P<word>\w+(?:\.\w+)*)(?P<call>\s*\()?|(?<![<>=!])=(?!=)"
)
# Outside braces and quotes, each of these notations is rewritten as the one beside it.
_NOTATIONS = (
    (r"(?<=[\d)}\u03c0]) ?(?=[\u221a\u03c0]|sqrt\b|pi\b)", " * "),
    (r"\u221a ?(\d+\.?\d*|\{[^{}]*\})", r"sqrt(\2)"),
    (r"\u221a", "sqrt"),
    (r"\u03c0", " pi "),
    (r"\^", "**"),
    (r"\u00b2", "**2"),
    (r"\u00b3", "**3"),
    (r"\u00b0", ""),
)
# These ask about a graph's relations, so only a derived fact can use them.
OF_RELATIONS = ("reaches", "connected", "outgoing", "incoming", "neighbours", "distance", "route")
TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
_KEYWORDS = ("and", "or", "not", "in", "if", "else")
_BOOLEANS = {"true": True, "false": False}
_DECIMALS = Context(prec=40, Emax=60, Emin=-60)  # so no number can grow without bound


class Thing(str):
    """An entity that a formula names. It has no value, and can only be counted."""


class FormulaError(ValueError):
    """Its message says what is wrong, to follow the words "The formula" or "The rule"."""


@dataclass(frozen=True)
class Formula:
    text: str
    names: tuple[str, ...]  # of the facts or the fields that it uses
    numbers: tuple[Decimal, ...]  # that are written in it
    _tree: ast.expr
    _given: Mapping[str, Term]  # the tree has a placeholder for each operand: a constant's value,
    _named: Mapping[str, str]  # or the name of a fact or a field

    @property
    def is_a_condition(self) -> bool:
        negates = isinstance(self._tree, ast.UnaryOp) and isinstance(self._tree.op, ast.Not)
        return negates or isinstance(self._tree, ast.Compare | ast.BoolOp | ast.IfExp)

    @property
    def function(self) -> str | None:
        """The function's name, if the whole formula is one call."""
        return ast.unparse(self._tree.func) if isinstance(self._tree, ast.Call) else None

    @property
    def functions(self) -> set[str]:
        return {ast.unparse(e.func) for e in ast.walk(self._tree) if isinstance(e, ast.Call)}

    @property
    def compared(self) -> tuple[str, str] | None:
        """The names of the larger and the smaller, if all that it does is to order two terms."""
        match self._tree:
            case ast.Compare(ast.Name(left), [sign], [ast.Name(right)]) if len(self.names) == 2:
                pair = self._named[left], self._named[right]
                if isinstance(sign, ast.Gt | ast.GtE | ast.Lt | ast.LtE):
                    return pair if isinstance(sign, ast.Gt | ast.GtE) else (pair[1], pair[0])
        return None

    def value(self, terms: Terms, functions: Functions | None = None) -> Term:
        """`terms` has a value for each of its `names`. `functions` add to ours, or replace them."""
        return self._evaluated(self._tree, terms, functions)

    def sides(self, terms: Terms) -> list[Term]:
        """The values on each side, if the formula is one comparison."""
        tree = self._tree
        parts = [tree.left, *tree.comparators] if isinstance(tree, ast.Compare) else []
        return [self._evaluated(e, terms) for e in parts if not isinstance(e, ast.List | ast.Tuple)]

    def with_terms(self, shown: Mapping[str, object]) -> str:
        """Its text, with these in place of its names."""

        def written(token: re.Match[str]) -> str:
            name = (token["braced"] or ("" if token["call"] else token["word"]) or "").strip()
            return str(shown.get(name, token[0]))

        return _TOKEN.sub(written, self.text)

    def _evaluated(self, tree: ast.expr, terms: Terms, functions: Functions | None = None) -> Term:
        if missing := [name for name in self.names if name not in terms]:
            raise FormulaError(f"names '{missing[0][:80]}', which has no value")
        names = {**self._given, **{own: terms[name] for own, name in self._named.items()}}
        try:
            with localcontext(_DECIMALS):
                evaluator = EvalWithCompoundTypes(
                    _OPERATORS, {**_FUNCTIONS, **(functions or {})}, names
                )
                value = evaluator.eval(self.text, previously_parsed=tree)
        except FormulaError:
            raise
        except ZeroDivisionError:
            raise FormulaError("divides by zero") from None
        except (ArithmeticError, RecursionError):
            raise FormulaError("has no value that can be worked out") from None
        except (TypeError, ValueError, InvalidExpression):
            raise FormulaError("has a term of the wrong kind, such as a text in a sum") from None
        if not isinstance(value, Term):
            raise FormulaError("gives a list")
        return value


@lru_cache(1024)
def formula_in(text: str) -> Formula:
    if len(text) > MAX_TEXT_LENGTH:
        raise FormulaError(f"has over {MAX_TEXT_LENGTH:,} characters")
    given: dict[str, Term] = {}
    named: dict[str, str] = {}

    def operand(token: re.Match[str]) -> str:
        own, word = f"_{token.start()}", token["word"] or ""
        if word.lower() in _KEYWORDS or token["call"]:
            return token[0].lower()
        if word == "pi":
            return "pi()"
        if token["text"] or word.lower() in _BOOLEANS:
            given[own] = _BOOLEANS[word.lower()] if word else token["text"][1:-1]
        elif token["number"]:
            given[own] = Quantity(Decimal(token["number"]).scaleb(-2 if token["percent"] else 0))
        elif word or token["braced"] is not None:
            named[own] = (word or token["braced"]).strip()
        else:
            return "=="
        return f" {own} "

    try:
        with warnings.catch_warnings(action="ignore"):
            source = _TOKEN.sub(operand, _plainly(text)).translate(_SIGNS).strip()
            tree = ast.parse(source.replace("#", "$"), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FormulaError("cannot be read as arithmetic or a comparison") from None
    _require_allowed(tree)
    numbers = tuple(each.value for each in given.values() if isinstance(each, Quantity))
    return Formula(text, tuple(dict.fromkeys(named.values())), numbers, tree, given, named)


def _plainly(text: str) -> str:
    for pattern, plain in _NOTATIONS:
        skipping = re.compile(rf"""(\{{[^{{}}]*\}}|"[^"]*"|'[^']*')|{pattern}""")
        text = skipping.sub(partial(_rewritten, plain), text)
    return _without_grouping(text)


def _rewritten(plain: str, found: re.Match[str]) -> str:
    return found[1] or found.expand(plain)


def _without_grouping(text: str) -> str:
    """Removes the comma of 1,000, unless the formula has a list whose items it may separate."""
    a_call = r"\b(?!(?:and|or|not)\b)\w+\s*\("
    has_a_list = re.search(rf"[\[{{'\"]|{a_call}|\bin\b", re.sub(r"\{[^{}]*\}", "", text))
    return text if has_a_list else re.sub(r"(\{[^{}]*\})|(?<=\d),(?=\d{3}\b)", r"\1", text)


def _require_allowed(tree: ast.expr) -> None:
    nodes = [node for node in ast.walk(tree) if not isinstance(node, ast.Load)]
    if len(nodes) > MAX_FORMULA_PARTS:
        raise FormulaError(f"has over {MAX_FORMULA_PARTS} parts")
    known = [*_FUNCTIONS, *OF_RELATIONS]
    for node in nodes:
        is_unknown = isinstance(node, ast.Call) and getattr(node.func, "id", "") not in known
        if is_unknown or not isinstance(node, (*_NODES, *_OPERATORS)):
            raise FormulaError(
                f"may use only + - * / **, comparisons, and, or, not, in, and {', '.join(known)}"
            )


def _number(term: object) -> Quantity:
    if isinstance(term, Things):
        return Quantity(Decimal(len(term)))
    if isinstance(term, bool):  # so that `sum` can count the conditions that hold
        return Quantity(Decimal(term))
    if not isinstance(term, Quantity):
        raise TypeError
    return term


def _plus(first: object, second: object) -> Term:
    if isinstance(first, date):
        return first + timedelta(int(_number(second).value))
    if isinstance(second, date):
        return _plus(second, _number(first))
    return _number(first) + _number(second)


def _minus(first: object, second: object) -> Term:
    """The difference of two dates is a number of days."""
    if isinstance(first, date) and isinstance(second, date):
        return Quantity(Decimal((first - second).days))
    return _plus(first, -_number(second))


def _comparable(first: object, second: object) -> list[Any]:
    """Two values of one type. Text compares with a date as a date, and with a bool as yes or no."""
    kinds = {str if isinstance(each, str) else type(each) for each in (first, second)}

    def plain(term: object) -> object:
        if isinstance(term, str):
            return date.fromisoformat(term) if date in kinds else canonical(term)
        if isinstance(term, bool) and str in kinds:
            return "yes" if term else "no"
        return term.value if isinstance(term, Quantity) else term

    pair = [plain(first), plain(second)]
    if type(pair[0]) is not type(pair[1]):
        raise TypeError
    return pair


def _equal(first: object, second: object) -> bool:
    if isinstance(first, Quantity) and isinstance(second, Quantity):
        return first.equals(second)
    return bool(operator.eq(*_comparable(first, second)))


def _less(first: object, second: object) -> bool:
    return bool(operator.lt(*_comparable(first, second)))


def _is_in(term: object, among: object) -> bool:
    if isinstance(term, str) and isinstance(among, str):
        return canonical(term) in canonical(among)
    return any(_equal(term, each) for each in _listed(among))


def _listed(*terms: object) -> Iterator[Any]:
    for term in terms:
        yield from _listed(*term) if isinstance(term, list | tuple) else [term]


def _sum(*terms: object) -> Quantity:
    return reduce(operator.add, map(_number, _listed(*terms)), Quantity(Decimal(0)))


def _count(*terms: object) -> Quantity:
    """A thing that is listed twice counts once, and a condition only if it holds."""
    listed = list(_listed(*terms))
    things = {each for each in listed if isinstance(each, Thing)}
    others = sum(not isinstance(each, Thing) and each is not False for each in listed)
    return Quantity(Decimal(len(things) + others))


def _mean(*terms: object) -> Quantity:
    return _sum(*terms) / Quantity(Decimal(len(list(_listed(*terms)))))


def _median(*terms: object) -> Quantity:
    ordered = _ordered(terms)
    return _mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1])


def _ordered(terms: object) -> list[object]:
    if not (listed := list(_listed(terms))):
        raise ValueError
    return sorted(listed, key=lambda each: each if isinstance(each, date) else _number(each).value)


def _least(*terms: object) -> object:
    return _ordered(terms)[0]


def _most(*terms: object) -> object:
    return _ordered(terms)[-1]


def _round(term: object, places: object = False) -> Quantity:
    return _number(term).rounded(int(_number(places).value))


def of_numbers(function: Callable[..., float]) -> Callable[..., Quantity]:
    """A function of `math`, as a formula calls it."""

    def call(*terms: object) -> Quantity:
        try:
            return through(function, *map(_number, terms))
        except ValueError:  # such as the root of a negative number
            raise ArithmeticError from None

    return call


_NODES = (
    *(ast.Name, ast.Call, ast.List, ast.Tuple, ast.IfExp, ast.Compare),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or),
)
_OPERATORS: dict[type, Callable[..., object]] = {
    ast.Add: _plus,
    ast.Sub: _minus,
    ast.Mult: lambda first, second: _number(first) * _number(second),
    ast.Div: lambda first, second: _number(first) / _number(second),
    ast.Pow: lambda base, exponent: power(_number(base), _number(exponent)),
    ast.USub: lambda term: -_number(term),
    ast.UAdd: _number,
    ast.Not: operator.not_,
    ast.Eq: _equal,
    ast.NotEq: lambda first, second: not _equal(first, second),
    ast.Lt: _less,
    ast.Gt: lambda first, second: _less(second, first),
    ast.LtE: lambda first, second: _less(first, second) or _equal(first, second),
    ast.GtE: lambda first, second: _less(second, first) or _equal(first, second),
    ast.In: _is_in,
    ast.NotIn: lambda term, among: not _is_in(term, among),
}
_FUNCTIONS: dict[str, Callable[..., object]] = {
    "sum": _sum,
    "count": _count,
    "min": _least,
    "max": _most,
    "mean": _mean,
    "median": _median,
    "abs": lambda term: abs(_number(term)),
    "round": _round,
    "pi": of_numbers(lambda: math.pi),
    "ln": of_numbers(math.log),
    **{
        name: of_numbers(getattr(math, name))
        for name in ("sqrt", "exp", "log", "log10", "log2", "degrees", "radians", *TRIGONOMETRY)
    },
}
