"""A strategy obtains a role's turn: as JSON edits, by short questions, or from a function."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from bdog_graph.base.answers import Answers
from bdog_graph.base.result import Reading
from bdog_graph.blueprint.edits import Edit, Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.merge import Claim
from bdog_graph.blueprint.parts import Key
from bdog_graph.blueprint.regions import Region
from bdog_graph.engine.step import Step
from bdog_graph.state import Update, Verdict

Role = Literal["proponent", "opponent"]


@dataclass(frozen=True)
class Proposal:
    """A first graph or a turn, as edits that code has yet to apply."""

    edits: list[Edit] = field(default_factory=list)
    malformed: list[Rejected] = field(default_factory=list)
    answers: Answers = field(default_factory=dict)
    remark: str = ""
    wanted: list[Region] = field(default_factory=list)  # close-ups to see first, in place of all
    update: Update = field(default_factory=dict)  # what its strategy keeps in the state


@dataclass(frozen=True)
class SecondReading:
    answers: Answers
    readings: list[Reading] = field(default_factory=list)  # of a single question, with the first
    # A very small model's replies so far are pooled. These answers then stand for its first ones.
    favoured: Answers = field(default_factory=dict)
    explanation: str = ""
    update: Update = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """What is put to the moderator."""

    name: str  # of the call
    agreed: Blueprint
    claims: list[Claim] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # one for each claim


@dataclass(frozen=True)
class Rulings:
    keeps: list[bool]  # one for each claim
    verdict: Verdict
    grounds: dict[str, list[Key]]  # by path


@dataclass(frozen=True)
class Strategy:
    first_graph: Callable[[Step], Awaitable[Proposal]]
    second_reading: Callable[[Step], Awaitable[SecondReading]]
    turn: Callable[[Step, Role, Blueprint], Awaitable[Proposal]]
    rulings: Callable[[Step, Case], Awaitable[Rulings]]
