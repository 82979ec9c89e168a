"""Warns of crisp rules that can never apply, and of values for which none does.

Comparisons of a variable with a constant are followed exactly. Any other formula is a quantity of its own, which may
take any value. So a rule that is reported is surely dead, while a gap that rests on a formula is only possible.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from rulelang.blocks.rules.sentences import CrispRule, Variable
from rulelang.check.scope import Scope
from rulelang.errors import Error
from rulelang.ir import expressions as ir
from rulelang.ir.display import date_text
from rulelang.ir.types import BadValue
from rulelang.ir.values import RangeValue, plain
from rulelang.stdlib.digits import significant
from rulelang.stdlib.rules.reachability import Cells, Claim, Junction, Solver, TooHard, Within, extents, opposite
from rulelang.support.wording import number_text
from rulelang.syntax.words import normal, write_name

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_GAP = 1  # The lowest bit is the cell of a missing value.


@dataclass
class _Axis:
    """After the missing value, its cells are: below the first cut, at it, between it and the next, and so on."""

    variable: Variable | None  # None for a formula
    is_truth: bool
    cuts: list[float] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # Each counts as its place.

    def cells(self, operator: str, value: float) -> int:
        at = 1 << 2 * bisect_left(self.cuts, value) + 2
        below = at - 1 - _GAP
        above = ~(at | below | _GAP)
        return {"<": below, "<=": below | at, "==": at, "!=": below | above, ">=": at | above, ">": above}[operator]

    @property
    def domain(self) -> int:
        variable, cells = self.variable, (1 << 2 * len(self.cuts) + 2) - 1 - _GAP
        if self.is_truth or (variable and variable.labels):
            cells = sum(self.cells("==", each) for each in self.cuts)
        elif variable and variable.range:
            cells &= self.cells(">=", variable.range[0]) & self.cells("<=", variable.range[1])
        return cells | (_GAP if variable and variable.is_optional else 0)

    def example(self, cells: int) -> str:
        """Words for one value in these cells: the middle of a stretch, if there is one."""
        assert self.variable
        places = [place for place in range(cells.bit_length() - 1) if cells >> place + 1 & 1]
        if not places:
            return "missing"
        after, is_cut = divmod(min(places, key=lambda place: place % 2), 2)
        ends = [self.cuts[after]] if is_cut else self.cuts[max(after - 1, 0) : after + 1]
        value = sum(each / len(ends) for each in ends)
        if not is_cut and len(ends) == 1:
            value += max(1.0, abs(value) / 1e6) * (1 if after else -1)
        elif not is_cut and ends and ends[0] < (rounded := significant(value, 6)) < ends[1]:
            value = rounded
        if self.is_truth or self.labels:
            return (self.labels or ["false", "true"])[int(value)]
        return date_text(value) if self.variable.is_date else number_text(value)


class Coverage:
    """Of the rules that conclude one name, the first that applies gives its value."""

    def __init__(self, rules: Sequence[CrispRule], variables: Sequence[Variable], scope: Scope) -> None:
        self._rules, self._scope = rules, scope
        self._gaps = {each.gap: normal(each.name) for each in variables}
        self._axes: dict[Hashable, _Axis] = {}
        for each in variables:
            cuts = each.range or range(2 if each.is_truth else len(each.labels or ()))
            self._axes[normal(each.name)] = _Axis(each, each.is_truth, [*map(float, cuts)], list(each.labels or ()))
        self._givers: dict[str, list[int]] = {}  # the places of the rules that conclude each name
        for place, rule in enumerate(rules):
            for name in rule.conclusions:
                self._givers.setdefault(name, []).append(place)
        self._claims()  # The cells are known only once every cut has been met.
        self._applies = self._claims()
        self._fails = list(map(opposite, self._applies))
        self._solver = Solver({quantity: axis.domain for quantity, axis in self._axes.items()})

    def verify(self, needed: Sequence[str] = (), is_quiet: bool = False) -> None:
        """Some rule must give each name that is `needed`. If `is_quiet`, a list too long to check is let pass."""
        span = self._rules[0].span
        try:
            for place, rule in enumerate(self._rules):
                span = rule.span
                self._verify_applies(place)
            for name in needed:
                self._verify_no_gap(name)
        except TooHard:
            if not is_quiet:
                message = "From here on, the rules are too many to check for gaps, or for some that never apply."
                self._scope.warn(span, message)

    def extents(self) -> dict[str, tuple[float, float]]:
        """For each number that is compared with constants, a stretch that holds them all, for the axis of a plot."""
        found = {}
        for axis in self._axes.values():
            if axis.variable and axis.cuts and not (axis.labels or axis.is_truth):
                low, high = axis.cuts[0], axis.cuts[-1]
                margin = (high - low) / 4 or abs(low) / 2 or 1.0
                found[axis.variable.name] = (low - margin, high + margin)
        return found

    def answering(self, name: str, label: str, among: Mapping[str, Collection[str]]) -> Iterator[int]:
        """The rules that can be the first to give a name that has this label, while others have one of theirs."""
        own = self._among(name, [label])
        # Most rules are about other labels, and then they neither apply nor hide a later one.
        places = [each for each in self._givers.get(name, ()) if self._extents[each].get(name, ~0) & own.cells]
        read = {quantity for each in places for quantity in self._extents[each]}
        known = [own, *(self._among(key, labels) for key, labels in among.items() if key in read and key != name)]
        for at, place in enumerate(places):
            earlier = (self._fails[each] for each in places[:at])
            if self._solver.example([*earlier, self._applies[place], *known]) is not None:
                yield place

    @cached_property
    def _extents(self) -> list[Cells]:
        return list(map(extents, self._applies))

    def _among(self, name: str, labels: Collection[str]) -> Within:
        axis = self._axes[name]
        return Within(name, sum(axis.cells("==", place) for place, each in enumerate(axis.labels) if each in labels))

    def _concluding(self, name: str, before: int) -> tuple[int, ...]:
        places = self._givers.get(name, [])
        return tuple(places[: bisect_left(places, before)])

    def _verify_applies(self, place: int) -> None:
        rule, claim, solver = self._rules[place], self._applies[place], self._solver
        if solver.example([claim]) is None:
            hint = "No values that the inputs can have meet its condition."
            self._scope.warn(rule.span, "This rule can never apply.", hint)
            return
        earlier = {name: self._concluding(name, place) for name in rule.conclusions}
        hidden = {
            places: [places[at] for at in solver.culprits(claim, [self._applies[each] for each in places])]
            for places in set(earlier.values())
            if solver.example([*(self._fails[each] for each in places), claim]) is None
        }
        if lost := [name for name, places in earlier.items() if places in hidden]:
            *others, last = sorted({self._rules[at].span.line for each in hidden.values() for at in each})
            lines = f"one of the rules on lines {', '.join(map(str, others))} and" if others else "the rule on line"
            fault = "apply" if len(lost) == len(earlier) else f"give `{lost[0]}`"
            hint = f"Wherever its condition holds, {lines} {last} answers first. Move it up, or remove it."
            self._scope.warn(rule.span, f"This rule can never {fault}.", hint)

    def _verify_no_gap(self, name: str) -> None:
        places = self._concluding(name, len(self._rules))
        if (cells := self._solver.example([self._fails[each] for each in places])) is None:
            return
        values = [
            f"{write_name(axis.variable.name)} is {axis.example(cells[quantity])}"
            for quantity, axis in self._axes.items()
            if axis.variable and quantity in cells
        ]
        start = "No rule gives" if len(values) == len(cells) else "It may be that no rule gives"
        message = f"{start} `{name}`{' when ' * bool(values)}{' and '.join(values)}."
        self._scope.warn(self._rules[places[-1]].span, message, "Such a call is an error. Add a rule, or `default:`.")

    def _claims(self) -> list[Claim]:
        return [Junction(False, tuple(map(self._claim, rule.parts))) for rule in self._rules]

    def _claim(self, truth: ir.Expression) -> Claim:
        match truth:
            case ir.Logical():
                return Junction(truth.operator == "or", tuple(map(self._claim, truth.operands)))
            case ir.Unary():
                return opposite(self._claim(truth.operands[0]))
            case ir.Local() if truth.name in self._gaps:
                return Within(self._gaps[truth.name], _GAP)
            case ir.Comparison():
                pairs = zip(truth.operators, pairwise(truth.operands), strict=True)
                return Junction(False, tuple(self._compared(left, word, right) for word, (left, right) in pairs))
        if (known := self._known(truth)) is not None:
            return Junction(not known, ())
        return self._within(_quantity(truth), "==", True)

    def _compared(self, left: ir.Expression, operator: str, right: ir.Expression) -> Claim:
        first, second = self._known(left), self._known(right)
        if operator == "in":
            if isinstance(second, RangeValue):
                return Junction(False, tuple(map(self._within, [_quantity(left)] * 2, (">=", "<="), second)))
            if isinstance(second, np.ndarray) and second.ndim == 1:
                return Junction(True, tuple(self._within(_quantity(left), "==", each) for each in second.tolist()))
            return self._within((left.text, operator, right.text), "==", True)
        if isinstance(second, float | bool | str):
            if first is not None and type(first) is type(second):
                known = ir.Comparison(left.type, left.span, (operator,), operands=(left, right))
                return Junction(not self._known(known), ())
            return self._within(_quantity(left), operator, second)
        if isinstance(first, float | bool | str):
            return self._within(_quantity(right), _MIRRORED[operator], first)
        if left.text > right.text:
            left, operator, right = right, _MIRRORED[operator], left
        return self._within((left.text, "-", right.text), operator, 0.0)

    def _within(self, quantity: Hashable, operator: str, value: Any) -> Claim:
        axis = self._axes.setdefault(quantity, _Axis(None, isinstance(value, bool), [0.0, 1.0]))
        if isinstance(value, str):
            if value not in axis.labels and not axis.variable:
                axis.labels.append(value)
            value = axis.labels.index(value) if value in axis.labels else math.nan
        if math.isnan(value) or (axis.is_truth and value not in (0, 1) and operator in ("==", "!=")):
            return Junction(operator != "!=", ())
        if math.isinf(value):  # An input is finite, so this holds for all its values or for none.
            holds = operator == "!=" or operator[0] == ("<" if value > 0 else ">")
            return Within(quantity, ~_GAP if holds else 0)
        if axis.cuts[(place := bisect_left(axis.cuts, value)) : place + 1] != [value]:
            axis.cuts.insert(place, float(value))
        return Within(quantity, axis.cells(operator, value))

    def _known(self, expression: ir.Expression) -> Any:
        """Its value, if it is a constant. A fault in it is left to the call that meets it."""
        if self._scope.is_known(expression):
            with suppress(Error, BadValue):
                return plain(self._scope.checker.evaluator.evaluate(expression))
        return None


def _quantity(expression: ir.Expression) -> Hashable:
    return expression.name if isinstance(expression, ir.Local) else (expression.text,)
