"""A set of weighted rules as the search sees it, with its best weights and its cost."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.fuzzy.learning.losses import Loss, Slopes
from rulelang.stdlib.fuzzy.learning.systems import Array

RIDGE = 0.5  # draws each weight toward 0, so that rows which a rule gets all right do not make it infinite
SHARPNESS_COST = 1.0  # prefers a gentle edge to a steep one that fits no better
EDGE_COST = 0.5  # of a new term, where a condition costs 1
MOST_EDGES = 4  # of one variable
NEWTON_STEPS = 12
SETTLED = 0.05  # a fall of the loss that is not worth another step


class Edge(NamedTuple):
    """A soft threshold on a column: its degree rises from 0 at `foot` to 1 at `top`."""

    column: int
    foot: float
    top: float

    def is_in_line_with(self, other: "Edge") -> bool:
        """Whether one of the two lies wholly to the left of the other, so that their terms have an order."""
        return self.column != other.column or (self.foot - other.foot) * (self.top - other.top) >= 0


class Side(NamedTuple):
    """A condition."""

    edge: Edge
    is_above: bool


class Rule(NamedTuple):
    """One with no `sides` always holds, and is a conclusion's base."""

    sides: tuple[Side, ...]
    conclusion: int

    @staticmethod
    def of(sides: Iterable[Side], conclusion: int) -> "Rule":
        return Rule(tuple(sorted(set(sides))), conclusion)

    def moved(self, edges: Mapping[Edge, Edge]) -> "Rule":
        return Rule.of((Side(edges.get(edge, edge), is_above) for edge, is_above in self.sides), self.conclusion)


@dataclass(frozen=True, eq=False)
class Task:
    """What rules are fitted to. A fixed column, such as a label or an expert's term, has only one edge."""

    columns: Array  # a row for each column of the data
    is_fixed: NDArray[np.bool_]
    loss: Loss
    given: Array  # each conclusion's strength, from the rules that are not learned
    heaviest: float  # the most that a rule may weigh
    ordered: Array  # each column's values, from the least
    ridge: float = RIDGE
    most_edges: int = MOST_EDGES

    @cached_property
    def spreads(self) -> Array:
        """Between the outer deciles, or else the ends; 0 for a fixed column."""
        tail = self.columns.shape[1] // 10
        inner = self.ordered[:, -1 - tail] - self.ordered[:, tail]
        return np.where(inner > 0, inner, np.ptp(self.columns, axis=1)) * ~self.is_fixed

    def rises(self, edges: Sequence[Edge]) -> Array:
        columns, feet, tops = np.reshape(edges, (-1, 3)).T
        along: Array = self.columns[columns.astype(np.intp)]
        along -= feet[:, None]
        along /= (tops - feet)[:, None]
        np.clip(along, 0.0, 1.0, out=along)
        return along

    def degrees(self, rules: Sequence[Rule]) -> Array:
        edges = edges_of(rules)
        rises = dict(zip(edges, self.rises(edges), strict=True))
        degrees = np.ones((len(rules), self.columns.shape[1]))
        for row, rule in zip(degrees, rules, strict=True):
            for edge, is_above in rule.sides:
                row *= rises[edge] if is_above else 1 - rises[edge]
        return degrees

    def ridges(self, rules: Sequence[Rule]) -> Array:
        return np.array([self.ridge if rule.sides else self.ridge / 100 for rule in rules])


def edges_of(rules: Iterable[Rule]) -> list[Edge]:
    return sorted({side.edge for rule in rules for side in rule.sides})


def conclusions_of(rules: Iterable[Rule]) -> NDArray[np.intp]:
    return np.array([rule.conclusion for rule in rules], np.intp)


@dataclass(frozen=True, eq=False)
class RuleSet:
    """`hessian` is that of `loss` by the weights."""

    task: Task
    rules: tuple[Rule, ...]
    degrees: Array
    weights: Array
    loss: float
    slopes: Slopes
    hessian: Array

    @cached_property
    def edges(self) -> list[Edge]:
        return edges_of(self.rules)

    @property
    def conditions(self) -> int:
        return sum(len(rule.sides) for rule in self.rules)

    @property
    def bases(self) -> list[int]:
        """The places of the rules that have a weight and no condition."""
        return [at for at, rule in enumerate(self.rules) if self.weights[at] and not rule.sides]

    @property
    def count(self) -> int:
        """How many rules will be written. That includes at least one base, so that every row has an answer."""
        return sum(bool(rule.sides) for rule in self.rules) + max(1, len(self.bases))

    def cost(self, price: float) -> float:
        """The loss, and `price` for each condition: an information criterion."""
        spreads = self.task.spreads
        steepness = [spreads[column] / (top - foot) for column, foot, top in self.edges if spreads[column]]
        size = self.conditions + EDGE_COST * len(steepness)
        return self.loss + SHARPNESS_COST * float(np.log1p(steepness).sum()) + price * size

    def without(self, places: Iterable[int], ceiling: float = math.inf) -> "RuleSet":
        kept = np.setdiff1d(np.arange(len(self.rules)), list(places))
        return weighed(self.task, [self.rules[at] for at in kept], self.weights[kept], self.degrees[kept], ceiling)

    def moved(self, edges: Mapping[Edge, Edge], weights: Array | None = None) -> "RuleSet":
        merged: dict[Rule, float] = {}
        for rule, weight in zip(self.rules, self.weights if weights is None else weights, strict=True):
            merged[rule.moved(edges)] = merged.get(rule.moved(edges), 0.0) + weight
        return weighed(self.task, list(merged), np.array(list(merged.values())))


def weighed(
    task: Task, rules: Sequence[Rule], start: Array, degrees: Array | None = None, ceiling: float = math.inf
) -> RuleSet:
    """The rules with their best weights, by Newton's method. Those that get no weight go, but for the bases.

    It gives up as soon as the loss clearly can't fall to the `ceiling`.
    """
    held = task.degrees(rules) if degrees is None else degrees
    conclusions, ridges = conclusions_of(rules), task.ridges(rules)
    concludes = np.eye(len(task.given))[:, conclusions]

    def measured(weights: Array) -> tuple[float, Slopes]:
        loss, slopes = task.loss(task.given + (concludes * weights) @ held)
        return loss + float(ridges @ weights**2) / 2, slopes

    weights = np.clip(start, 0.0, task.heaviest)
    (loss, slopes), hessian = measured(weights), np.zeros((0, 0))
    for _ in range(NEWTON_STEPS if rules else 0):
        gradient, hessian = slopes.by_weights(held, conclusions)
        gradient, hessian = gradient + ridges * weights, hessian + np.diag(ridges + 1e-10 * np.abs(hessian).max())
        step = _least_within(hessian, hessian @ weights - gradient, task.heaviest) - weights
        if loss + gradient @ step > ceiling:
            break
        is_last = -gradient @ step < 2 * SETTLED
        for share in (1.0, 0.4, 0.1, 0.02, 0.002):
            if (found := measured(weights + share * step))[0] <= loss:
                weights, (loss, slopes) = weights + share * step, found
                break
        else:
            break
        if is_last:
            break
    kept = np.flatnonzero([weight > 0 or not rule.sides for rule, weight in zip(rules, weights, strict=True)])
    return RuleSet(
        task, tuple(rules[at] for at in kept.tolist()), held[kept], weights[kept], loss, slopes, hessian[kept][:, kept]
    )


def _least_within(hessian: Array, pull: Array, most: float) -> Array:
    """Where `x @ hessian @ x / 2 - pull @ x` is least, with each number from 0 to `most`."""
    from scipy.optimize import lsq_linear, nnls

    root = np.linalg.cholesky(hessian)
    aim = np.linalg.solve(root, pull)
    least: Array = nnls(root.T, aim, maxiter=100 * len(aim))[0]
    return least if least.max() <= most else np.clip(lsq_linear(root.T, aim, (0, most), "bvls").x, 0, most)
