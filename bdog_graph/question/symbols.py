"""The parts of an answer whose letter case has a meaning: units, variables and chemical symbols."""

import re
from decimal import Decimal

from bdog_graph.question.notation import is_a_formula, number_in

_SMALL = {"": 0, "k": 3, "c": -2, "m": -3, "μ": -6, "n": -9, "p": -12}
_LARGE = {"M": 6, "G": 9, "T": 12, "P": 15}
# Each unit's base and power of ten. Nobody means a megalitre by the ML that a till prints.
UNITS = {
    prefix + base: (base.replace("L", "l"), power)
    for prefixes, bases in (
        (_SMALL, "s l L mol M rad"),
        (_SMALL | _LARGE, "m g A Ah V VA W Wh J N Nm Pa bar Hz Ω F H T S Sv Gy Bq eV"),
        (_LARGE | {"": 0, "k": 3, "m": -3}, "B b Bps bps bit"),
        ({"": 0, "k": 3}, "t cal Cal"),
    )
    for base in bases.split()
    for prefix, power in prefixes.items()
}
# Nobelium is left out, since "No" is the word far more often.
_ELEMENTS = (
    "A[cglmrstu]|B[aehikr]?|C[adeflmnorsu]?|D[bsy]|E[rsu]|F[elmr]?|G[ade]|H[efgos]?|I[nr]?|Kr?|"
    "L[airuv]|M[cdgnot]|N[abdehip]?|O[gs]?|P[abdmortu]?|R[abefghnu]|S[bcegimnr]?|T[abcehilms]|"
    "[UVW]|Xe|Yb?|Z[nr]"
)
_CHEMICAL = re.compile(rf"\d*(?:(?:{_ELEMENTS})\d*)+")
_GENOTYPE = re.compile(r"(?i)(?:([a-z])\1)+")
# The B of "12B High St" is part of a house number, and means neither bytes nor bits.
_AFTER_A_NUMBER = re.compile(r"(?<=\d)(?![Bb] [A-Z]\w\w) ?([^\W\d_]+)")


def units_in(text: str) -> list[str]:
    return [each for each in _AFTER_A_NUMBER.findall(text) or [text] if each in UNITS]


def cased_symbols(text: str) -> tuple[list[str], ...]:
    """Each kind in its order. The CO of "ACME CO" is none, since all that name is in capitals."""
    words = [each for each in re.findall(r"[^\W_]+", text) if each != "and"]  # it may have been &
    is_case_chosen = any(map(str.islower, words)) or all(map(_CHEMICAL.fullmatch, words))
    return (
        units_in(text) if text[1:] else [],  # a letter by itself is more often an option
        re.findall(r"(?<![^\W\d])[^\W\d_](?![^\W\d])", text) if is_a_formula(text) else [],
        [each for each in words if is_case_chosen and _CHEMICAL.fullmatch(each)],
        [text] if _GENOTYPE.fullmatch(text) else [],
    )


def quantity_in(text: str) -> tuple[Decimal, str] | None:
    """In its base unit, if all of the text is a number with a unit such as mA or km."""
    parts = re.fullmatch(r"(.*\d) ?([^\W\d_]+)", text)
    if not parts or parts[2] not in UNITS or (number := number_in(parts[1])) is None:
        return None
    base, power = UNITS[parts[2]]
    return number.scaleb(power), base
