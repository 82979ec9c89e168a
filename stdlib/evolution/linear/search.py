"""Branch and bound for a linear problem. If a limit ends it, the usual search goes on from its best."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Bounded, Real, Structure
from rulelang.stdlib.evolution.linear.forms import NotLinear
from rulelang.stdlib.evolution.linear.program import Answer, LinearProgram
from rulelang.stdlib.evolution.linear.reading import MOST_INDICATORS, Reader
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search, Stopping
from rulelang.stdlib.evolution.slopes import Shape, shapes
from rulelang.stdlib.evolution.task import Parts, Task
from rulelang.stdlib.graph import Number, TooLarge, TracingError, trace

NAME = "linear programming"
MOST_NODES = 200_000  # of the graph
LEAST_BUDGET, SAMPLES = 40, 2
FIRST_NODES = 100  # of the first tree. It gives Ctrl-C and the checkpoint something to keep.
WORK = 4_000_000  # the nodes of the second tree, times the program's coefficients
TIME_SHARE = 0.8
SEARCH_WORK = 2e10  # operations, of the search that follows with real genes
STAGES = ("sample", "first tree", "second tree", "search")


def linear_search(task: Task, choose: Callable[[Task], Search]) -> "BranchAndBound | None":
    genome, budget = task.genome, task.plan.stopping.evaluations
    if not (task.is_free and task.statement) or genome.has(Structure) or (budget or LEAST_BUDGET) < LEAST_BUDGET:
        return None
    if any(gene.width > MOST_INDICATORS for gene in genome.genes if not isinstance(gene, Bounded)):
        return None
    if (
        task.formula
        and genome.has(Real)
        and shapes(task.formula.kernel.program, genome.columns(Real))[0] == Shape.SMOOTH
    ):
        return None  # This spares a second trace.
    try:
        return BranchAndBound(task, read_program(task), choose)
    except (NotLinear, TooLarge, TracingError):
        return None


def read_program(task: Task) -> LinearProgram:
    found: list[Parts] = []

    def outputs(*row: Number) -> list[Number]:
        assert task.statement
        found.append(parts := task.statement.parts(row))
        return [*parts.objectives, *(each.gap for each in parts.constraints)]

    reader = Reader(task.genome)
    objective, *gaps, status = reader.read(trace(outputs, task.genome.width, MOST_NODES))
    builder, first = reader.builder, len(reader.builder.rows)
    for gap, (_, is_equality, tolerance, is_strict) in zip(gaps, found[0].constraints, strict=True):
        if is_equality and not tolerance:
            builder.require(gap, is_equality=True)
        elif is_strict:
            builder.require(gap + (builder.around_zero(-gap)[1] if gap.terms else gap.offset == 0))
        else:
            for side in (gap, -gap)[: 1 + is_equality]:
                builder.require(side - tolerance)
    required = range(first, len(builder.rows))
    builder.require(status)
    builder.press(objective)
    builder.finish()
    return LinearProgram(builder, objective, task.genome.width, required, reader.is_schedule)


class BranchAndBound(Search):
    """The solver only supplies rows and a bound. A row is proved once the model's own score of it meets the bound.

    It scores the known rows and some random ones, grows one tree or two, and hands over to the usual
    search. A node of a tree counts as an evaluation.
    """

    remembered = ("stage", "bound", "start", "given", "inner")

    def __init__(self, task: Task, program: LinearProgram, choose: Callable[[Task], Search]) -> None:
        super().__init__(task.genome, task.plan.stopping, task.seed)
        self._task, self._program, self._choose = task, program, choose
        self.stage, self.bound = "sample", -math.inf
        self.start = self.best[None][:0]  # of the usual search
        self.given = 0  # its evaluations, or 0 for its usual budget
        self._found: tuple[Answer, Array] | None = None
        self.inner: Search | None = None

    @property
    def name(self) -> str:  # type: ignore[override]
        then = f", then {self.inner.name}" if self.inner else ""
        return "mixed-integer " * bool(self._program.is_whole.any()) + NAME + then

    @property
    def description(self) -> str:  # type: ignore[override]
        count, gap = len(self._program.is_whole), self.value - self.bound
        size = f"HiGHS, with {count:,} variable{'s' * (count != 1)}"
        if self.violation or not math.isfinite(gap) or self._program.is_met(self.bound, self.value):
            return size
        share = f", or {100 * gap / abs(self.value):.2g}%" if gap < abs(self.value) else ""
        return f"{size}; not proved: the gap to the best possible is at most {gap:.4g}{share}"

    def prepare(self) -> None:
        if not self.stage.endswith("tree") or self._found:
            return
        self._clock = self._clock or time.monotonic()
        program, statement, limit = self._program, self._task.statement, self.stopping.time
        assert statement
        end = time.monotonic() + TIME_SHARE * ((limit or math.inf) - self.seconds)

        def seconds() -> float:
            return max(0.01, end - time.monotonic())

        most = 2**30 if limit else max(FIRST_NODES, WORK // (program.size + 100))
        most = int(max(1, min(most, self.allowance / 2)))
        # A second tree starts from the root again, which only a much larger one repays.
        nodes = FIRST_NODES if self.stage == "first tree" and most > 10 * FIRST_NODES else most
        plan = program.first_plan(seconds())
        if program.is_too_large and not limit:
            answer = Answer(plan, -math.inf, 0, True)
        else:
            answer = program.solve(nodes, seconds(), start=plan)
            answer = answer._replace(point=plan) if answer.point is None and answer.bound < math.inf else answer
        point, margins, row = answer.point, np.zeros(1), None
        # Three weights of 0.1 exceed 0.3 by rounding. The model has the last word, so it is tried again off such limits.
        for is_last in (False, False, True):
            if point is None or (row := next(filter(statement.holds, program.rows_near(point)), None)) is not None:
                break
            if is_last or program.is_too_large or not (more := program.margins(point)).any():
                break
            point = program.solve(nodes, seconds(), margins := margins + more).point
        if answer.bound == math.inf and (point := program.nearest_miss(seconds())) is not None:
            row = next(program.rows_near(point))
        answer = answer._replace(nodes=min(answer.nodes, nodes), is_final=answer.is_final or nodes == most)
        self._found = answer, self.best if row is None else row

    @property
    def has_few_rows(self) -> bool:
        return not self.inner

    def propose(self) -> Array:
        if self.stage == "sample":
            return np.vstack([self._task.starts, self.genome.random(SAMPLES, self.generator)])
        if self.inner:
            return self.ask_of(self.inner)
        self.prepare()
        assert self._found
        answer, row = self._found
        self.spend(int(min(answer.nodes, self.allowance)))
        self.bound = max(self.bound, answer.bound)
        return row[None]

    def learn(self, rows: Array, scores: Scores) -> None:
        answer, self._found = self._found and self._found[0], None
        if self.inner:
            self.inner.tell(scores)
            self.stopped = self.inner.stopped
        else:
            self.stage = "search" if answer and answer.is_final else STAGES[STAGES.index(self.stage) + 1]
        self._judge()
        if self.stage == "search" and not (self.inner or self.stopped):
            # The solver takes `x < 3` to hold at 3 itself, so a row just inside its point may be the one that it meant.
            point = answer.point if answer and self.genome.has(Real) else None
            self.start = np.vstack([self.best, *(() if point is None else self._program.rows_near(point))])
            self.given = max(1, int(self.allowance) + 1) if self.stopping.evaluations else self._short_budget()
            self.rebuild()

    def _short_budget(self) -> int:
        """Or 0 for the usual one. With many real genes, that could take an hour and would seldom beat the solver."""
        formula, is_solved = self._task.formula, self.genome.has(Real) and not self.violation
        most = math.ceil(SEARCH_WORK / formula.kernel.program.cost) if formula and is_solved else math.inf
        return int(most) if most < (self._task.stopping.evaluations or 0) and not self.stopping.time else 0

    def _judge(self) -> None:
        if self.violation:
            self.stopped = "proved" if self.bound == math.inf else self.stopped
        elif self.value < self.bound - self._program.tolerance(self.value):
            self.bound = -math.inf  # Rounding misled the solver, so it has proved nothing.
        elif self._program.is_met(self.bound, self.value):
            self.stopped = "proved"

    def rebuild(self) -> None:
        if self.given > (self._task.stopping.evaluations or 0) or (
            len(self.start) and not self.genome.allows(self.start)
        ):
            raise Unfit("start")
        if len(self.start):
            task = self._task.planned(stopping=Stopping(self.given or None))
            self.inner = self._choose(replace(task, known=self.start, statement=None))

    def is_sound(self) -> bool:
        has_search = self.stage != "search" or bool(self.stopped or self.inner)
        return super().is_sound() and self.stage in STAGES and has_search and not math.isnan(self.bound)
