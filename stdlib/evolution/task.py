"""All that a method may know of a problem: its genes, the user's choices, and the structure of its graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Engine, Kernel
from rulelang.stdlib.evolution.convexity import Curvature, curvatures
from rulelang.stdlib.evolution.formulas.forest import Points
from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.plan import Plan, default_budget
from rulelang.stdlib.evolution.search import Stopping
from rulelang.stdlib.evolution.slopes import MOST_NODES, Curvatures, Shape, Slopes, shapes
from rulelang.stdlib.evolution.squares import is_sum_of_squares, residuals
from rulelang.stdlib.graph import Buffer, Number, Program, TooLarge, TracingError, trace


class Constraint(NamedTuple):
    """One comparison of two numbers. An inequality holds if `gap <= tolerance`, and an equality if `abs(gap)` is."""

    gap: Number
    is_equality: bool
    tolerance: float
    is_strict: bool = False  # It was written with `<` or `>`, and no `within`.


class Parts(NamedTuple):
    objectives: list[Number]  # to minimise
    constraints: list[Constraint]
    is_complete: bool  # An `or`, a `!=` or a truth from elsewhere is no constraint, and only the score shows it.


@dataclass(frozen=True, eq=False)
class Formula:
    """A problem whose score can be traced. What is read from its graph is read when a method first asks for it.

    `score` and `parts` take a row of traced numbers, so a method may call them inside a loop of its own.
    """

    width: int
    score: Callable[[Sequence[Number]], list[Number]]  # the objectives to minimise, and then misses, each 0 if met
    parts: Callable[[Sequence[Number]], Parts]
    kernel: Kernel  # `score`, compiled. Its `program` is the graph.
    engine: Engine

    def compiled(self, function: Callable[..., Sequence[Number | Buffer]], inputs: int) -> Kernel:
        """A method's own function, on the user's engine. It raises `TooLarge` or `TracingError` if it can't be."""
        return compile_program(trace(function, inputs, MOST_NODES), self.engine)

    @cached_property
    def _traced(self) -> tuple[Program, Parts] | None:
        found: list[Parts] = []

        def outputs(*row: Number) -> list[Number]:
            found.append(self.parts(row))
            return _values(found[0])

        try:
            return trace(outputs, self.width, MOST_NODES // 3), found[0]
        except (TooLarge, TracingError):
            return None

    @property
    def outline(self) -> Parts | None:
        """The parts as nodes of a finished graph, to read but not to compute with. None if they are too many."""
        return self._traced and self._traced[1]

    @cached_property
    def shapes(self) -> list[Shape]:
        """Of each objective, and then of each constraint of the outline."""
        return shapes(self._traced[0]) if self._traced else []

    @property
    def shape(self) -> Shape:
        """The roughest of all, or jumpy if the constraints are not all that is required."""
        return max(self.shapes) if self.outline and self.outline.is_complete else Shape.JUMPY

    def shape_in(self, columns: Array) -> Shape:
        """The roughest of the objectives and constraints, while only these genes change."""
        objective = shapes(self.kernel.program, columns)[0]  # This may spare tracing the parts.
        return max(shapes(self._traced[0], columns)) if objective < Shape.JUMPY and self._traced else Shape.JUMPY

    @cached_property
    def is_convex(self) -> bool:
        """Whether the graph shows that every local optimum is the best of all."""
        if not (self._traced and self.outline and self.outline.is_complete):
            return False
        allowed = [Curvature.CONVEX for _ in self.outline.objectives]
        allowed += [Curvature.LINEAR if each.is_equality else Curvature.CONVEX for each in self.outline.constraints]
        return all(each in most for each, most in zip(curvatures(self._traced[0]), allowed, strict=True))

    @cached_property
    def slopes(self) -> Slopes | None:
        """Of the objectives, and then of the constraints' gaps."""
        return self._slopes(lambda *row: _values(self.parts(row)))

    @cached_property
    def curvatures(self) -> Curvatures | None:
        """As `slopes`, with second derivatives."""
        try:
            return Curvatures(lambda *row: _values(self.parts(row)), self.width, len(self.shapes), self.engine)
        except (TooLarge, TracingError):
            return None

    @cached_property
    def residuals(self) -> Slopes | None:
        """If the first objective is least where a sum of squares is, what is squared."""
        if not is_sum_of_squares(self.kernel.program):
            return None
        return self._slopes(lambda *point: [residuals(lambda *row: self.score(row)[0], point)])

    def _slopes(self, function: Callable[..., Sequence[Number | Buffer]]) -> Slopes | None:
        try:
            return Slopes(function, self.width, self.engine)
        except (TooLarge, TracingError):
            return None


def _values(parts: Parts) -> list[Number]:
    return [*parts.objectives, *(each.gap for each in parts.constraints)]


class Statement(NamedTuple):
    """The problem as the interpreter has it, even if its score is too large to compile."""

    parts: Callable[[Sequence[Number]], Parts]  # of a traced row. It is complete: an `or` becomes a count of failures.
    holds: Callable[[Array], bool]  # whether a known row is feasible


@dataclass(frozen=True, eq=False)
class Task:
    genome: Genome
    objective_count: int
    plan: Plan
    seed: int
    known: Sequence[Array] | Array = field(default=())  # rows that the result must be no worse than
    has_requirements: bool = False
    is_costly: bool = False  # It calls an `extern`, so each evaluation counts.
    formula: Formula | None = None
    distances: Array | None = None  # if it is plainly the search for a shortest round trip
    engine: Engine = "native"  # for a method that compiles something other than the formula
    row_lengths: Sequence[int] = ()  # for each gene, if known: the length of its rows if it is a matrix, and else 1
    points: Points | None = None  # if it is plainly the fit of a formula to these
    statement: Statement | None = None
    is_zoomed: bool = False  # It is one stage of a search at several scales.

    @cached_property
    def starts(self) -> Array:
        """The known rows as a matrix, which is often empty. A method scores them first."""
        return np.array(self.known, dtype=float).reshape(-1, self.genome.width)

    @property
    def stopping(self) -> Stopping:
        """The user's limits, with the default budget if they have none."""
        limits = self.plan.stopping
        budget = default_budget(self.genome, self.objective_count, self.plan)
        return limits if limits.has_budget else replace(limits, evaluations=budget)

    @property
    def may_converge(self) -> bool:
        """A budget from the user is there to be spent."""
        return not self.plan.stopping.has_budget

    def planned(self, **choices: Any) -> "Task":
        """With other choices in its plan."""
        return replace(self, plan=replace(self.plan, **choices))

    @property
    def is_single(self) -> bool:
        """Whether it has one objective, and the choice of method is left to us."""
        return self.objective_count == 1 and not self.plan.is_textbook

    @property
    def is_free(self) -> bool:
        """Whether any method may serve it. Settings that speak of generations ask for one that has a population."""
        return self.is_single and not (
            self.plan.population or self.plan.stopping.generations or self.plan.stopping.stall
        )
