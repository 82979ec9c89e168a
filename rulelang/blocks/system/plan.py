"""What checking finds out about a system."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf, isfinite
from typing import Any

import numpy as np

from rulelang.blocks.rules.sentences import CrispRule
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import Port, ports_of
from rulelang.ir.declarations import Symbol
from rulelang.ir.types import ANY, LABEL, MATRIX, NUMBER, TRUTH, VECTOR, Accepts, BadValue, Type
from rulelang.stdlib.graph import Fault, Node, Number, refuse
from rulelang.support.source import Span
from rulelang.support.wording import number_text
from rulelang.syntax import tree

Interval = tuple[float, float]


def _finite(value: object) -> float | None:
    number = accepts.KNOWN.convert(value)
    return number if number is not None and isfinite(number) else None


FINITE = Accepts("a finite number", accepts.KNOWN.types, _finite)


def refuse_outside(value: Number, extent: Interval | None, name: str, subject: str) -> None:
    if extent:
        low, high = extent
        message = f"{subject} is outside {number_text(low)}..{number_text(high)}"
        refuse((value < low) | (value > high), Fault("input", name, message))


@dataclass(frozen=True)
class SystemType(Type):
    """`direct` are the inputs that reach an output at once, rather than through a state."""

    period: float | None = None
    is_continuous: bool = False
    direct: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Input:
    range: Interval | None
    outside: str
    size: int | None = None  # if it is a vector
    default: float | str | None = None  # what it takes if nothing is given to it
    labels: tuple[str, ...] | None = None
    is_truth: bool = False

    @property
    def type(self) -> Type:
        if self.labels:
            return Type(LABEL.name, labels=self.labels)
        return TRUTH if self.is_truth else VECTOR if self.size else NUMBER


@dataclass(frozen=True)
class Param:
    """A copy's param has no `value` if it is the original's. `written` is the place of a declaration's value."""

    value: ir.Expression | None
    range: Interval | None
    written: Span | None
    shape: tuple[int, ...] | None = None  # once it is known
    is_set: bool = False  # by the host

    @property
    def type(self) -> Type:
        return ANY if self.shape is None else (NUMBER, VECTOR, MATRIX)[len(self.shape)]

    def verify(self, name: str, value: Any) -> None:
        what = f"The param `{name}`"
        if self.shape not in (None, np.shape(value)):
            wanted = accepts.described(np.zeros(self.shape)) if self.shape else "a number"
            raise BadValue(f"{what} must be {wanted}, but is {accepts.described(value)}.")
        for each in np.ravel(value).tolist():
            if isinstance(each, Node):  # A search must not take it where a known number would be an error.
                refuse_outside(each, self.range, name, what)
            else:
                for sort in (FINITE, accepts.number_in(*self.range or (-inf, inf))):
                    accepts.converted(each, sort, what)


@dataclass(frozen=True)
class State:
    initial: ir.Expression
    range: Interval | None


@dataclass(frozen=True)
class Equation:
    value: ir.Expression
    range: Interval | None = None


@dataclass(frozen=True)
class Chart:
    """How a state of labels can move. `moves` has, for a label and another, the places of the causes that lead there."""

    starts: tuple[str, ...]
    causes: tuple[str, ...]  # the conditions, in the order in which they are tried
    moves: Mapping[tuple[str, str], tuple[int, ...]]
    reached: frozenset[str]


@dataclass(frozen=True)
class Original:
    """What a copy is made from, and the value of its `copy:`."""

    symbol: Symbol
    written: tree.Expression


@dataclass(frozen=True)
class SystemPlan:
    """A *signal* is an input, a state or an equation. With no `output`, the states are the outputs."""

    type: SystemType
    name: str
    period: float | None
    is_continuous: bool
    inputs: Mapping[str, Input]
    params: Mapping[str, Param]
    states: Mapping[str, State]
    equations: Mapping[str, Equation]
    changes: Mapping[str, ir.Expression]  # each state's derivative or next value
    requirements: tuple[ir.Expression, ...]
    outputs: tuple[str, ...]
    signals: Mapping[str, Type]
    feedthrough: Mapping[str, frozenset[str]]  # for each signal, the inputs that reach it at once
    from_state: frozenset[str]  # the signals that depend on a state
    inner_systems: tuple[str, ...]  # those that it calls and that have a period
    truths: frozenset[str]  # the outputs that are true or false
    sizes: Mapping[str, int]  # of the outputs that are vectors
    original: Original | None = None
    rules: tuple[CrispRule, ...] = ()  # The change of a state that they move is the state itself.
    charts: Mapping[str, Chart] = field(default_factory=dict)  # of the states that hold labels

    @property
    def formulas(self) -> list[ir.Expression]:
        """All that a step evaluates."""
        ruled = (each for rule in self.rules for each in (*rule.parts, *rule.conclusions.values()))
        return [*(each.value for each in self.equations.values()), *self.changes.values(), *self.requirements, *ruled]

    def labels(self, name: str) -> tuple[str, ...] | None:
        """The labels that a signal can hold, if any. Its number is the place of its label among them."""
        kind = self.signals.get(name, ANY)
        return kind.labels if kind.name == LABEL.name else None

    def ports(self, name: str) -> list[Port]:
        """The ports of a signal: one, or one for each element of a vector."""
        if declared := self.inputs.get(name):
            # As labels, truths may be spelled in any of the ways that files and people have.
            labels = ("false", "true") if declared.is_truth else declared.labels
            ports = ports_of(name, declared.size, declared.is_truth)
            return [replace(port, default=declared.default, labels=labels) for port in ports]
        if labels := self.labels(name):
            return [Port(name, labels)]
        return ports_of(name, self.sizes.get(name), name in self.truths)
