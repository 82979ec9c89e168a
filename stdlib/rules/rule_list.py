"""A rule list as a learner gives it. Its columns are places among the prepared features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.graph import Number, Truth, conjunction, disjunction, equal, fold, is_nan, select
from rulelang.stdlib.learning.learner import Predictor

Operator = Literal["<=", ">", "==", "!=", "missing"]


@dataclass(frozen=True)
class Condition:
    """One comparison. A label is its index, and only an ordinal one has an order."""

    column: int
    operator: Operator
    value: float = math.nan

    def holds(self, inputs: Sequence[Number]) -> Truth:
        """A missing value meets no comparison, not even `!=`. The inputs may be whole columns."""
        x, value = inputs[self.column], self.value
        match self.operator:
            case "<=":
                return x <= value
            case ">":
                return x > value
            case "==":
                return equal(x, value)
            case "!=":
                return disjunction(x < value, x > value)
        return is_nan(x)


@dataclass(frozen=True)
class Rule:
    """It applies where all its conditions hold. `counts` and `error` are of the training rows that it answers."""

    conditions: tuple[Condition, ...]
    answer: float  # a label's index, or the constant of a formula
    counts: tuple[float, ...]  # the weight of those rows: of each class, or one total for a number
    slopes: tuple[tuple[int, float], ...] = ()  # a column and its coefficient; such a column must never be missing
    error: float = 0.0  # for a number, the root mean squared error
    shifts: tuple[tuple[int, tuple[int, ...], float], ...] = ()  # a column, never missing; labels; what those add
    rows: tuple[float, ...] = ()  # as `counts`, but with each row as one; only if the rows had weights

    def applies(self, inputs: Sequence[Number]) -> Truth:
        applies: Truth = fold(conjunction, (each.holds(inputs) for each in self.conditions), True)
        return applies

    def value(self, inputs: Sequence[Number]) -> Number:
        value: Number = self.answer
        for column, slope in self.slopes:
            value = value + slope * inputs[column]
        for column, labels, amount in self.shifts:
            is_among = fold(disjunction, (equal(inputs[column], float(each)) for each in labels), False)
            value = value + select(is_among, amount, 0.0)
        return value


def shares(answer: int, counts: Sequence[float]) -> list[float]:
    """The probability of each class under a rule: its share of the counts.

    A rule says what it says. Where another class has as many rows, the answer is counted just ahead of that one.
    """
    rival = max((count for place, count in enumerate(counts) if place != answer), default=0.0)
    own = counts[answer] if counts[answer] > rival else rival * 1.001 or 1.0
    counted = [own if place == answer else count for place, count in enumerate(counts)]
    return [count / sum(counted) for count in counted]


def first_of(applies: Sequence[Truth], answers: Sequence[Number], otherwise: Number) -> Number:
    """The answer of the first rule that applies."""
    for condition, answer in zip(reversed(applies), reversed(answers), strict=True):
        otherwise = select(condition, answer, otherwise)
    return otherwise


@dataclass(frozen=True, eq=False)
class RuleList(Predictor):
    """The last rule is the default, and it alone has no conditions. `classes` is 0 if the target is a number."""

    rules: tuple[Rule, ...]
    classes: int
    takes_arrays = True

    @property
    def conditions(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    def tallied(self, table: Table) -> "RuleList":
        """With each rule's plain `rows`, since a reader who is told of rows does not expect their weights."""
        if table.weights is None:
            return self
        columns, width = [each.values for each in table.features], self.classes or 1
        labels = table[str(table.target)].values.astype(int) if self.classes else np.zeros(len(table), int)
        left, rules = np.ones(len(table), bool), []
        for rule in self.rules:
            answered = left & rule.applies(columns)  # type: ignore[arg-type]
            rules.append(replace(rule, rows=tuple(np.bincount(labels[answered], minlength=width).tolist())))
            left &= ~answered
        return replace(self, rules=tuple(rules))

    def predict(self, inputs: Sequence[Number]) -> list[Number]:
        applies = [rule.applies(inputs) for rule in self.rules[:-1]]
        answers: list[Sequence[Number]] = [
            shares(int(rule.answer), rule.counts) if self.classes else [rule.value(inputs)] for rule in self.rules
        ]
        return [first_of(applies, each[:-1], each[-1]) for each in zip(*answers, strict=True)]
