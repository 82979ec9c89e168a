"""For problems with derivatives: a solver descends from many starts, and a global search looks for a better valley."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Permutation, Real, Structure
from rulelang.stdlib.evolution.interior import Interior
from rulelang.stdlib.evolution.marquardt import Marquardt
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search, Stopping
from rulelang.stdlib.evolution.slopes import Shape
from rulelang.stdlib.evolution.solvers import STEPS, Descent, Solver
from rulelang.stdlib.evolution.sqp import MOST_GENES, Sqp
from rulelang.stdlib.evolution.task import Formula, Task

MOST_CONSTRAINTS, MOST_CONVEX_GENES = 2000, 500
CONSTRAINTS_EACH = 5  # for each gene. With more, second derivatives cost more than they save.
MOST_SLOPES = 2_000_000  # in a Jacobian
LEAST_BUDGET = 20
MORE_STEPS = 300  # the evaluations of a descent in each later generation, while it leads
WORK = 1e9  # the operations of one generation, so that Ctrl-C is heard soon
FEWEST = 10  # descents from independent starts, before any hops
UNANIMOUS, MAJORITY, MOST = 16, 25, 50  # those that are enough if all end in one place; if half agree; in any case
REDRAWN = 0.3  # the share of the best row's genes that a hop draws anew
SHARE, SMALL_BUDGET = 0.35, 2000  # Descents get this share of a budget, but most of a small one.
SAME_PLACE = 1e-4  # as a share of each gene's range
STAGES = ("sample", "descend", "search", "finish")

GlobalSearch = Callable[[Task], Search]


def least_squares(task: Task) -> Solver | None:
    formula = None if task.has_requirements else _suitable(task, MOST_GENES)
    residuals = formula and formula.residuals
    return Marquardt(task.genome, residuals) if residuals and residuals.size <= MOST_SLOPES else None


def sqp(task: Task) -> Solver | None:
    genome, reals = task.genome, task.genome.columns(Real)
    formula = _suitable(task, MOST_CONVEX_GENES) if task.has_requirements else None
    if not formula or (shape := formula.shape_in(reals)) > Shape.KINKED:
        return None
    constraints = formula.outline.constraints if formula.outline else []
    if not 0 < len(constraints) <= MOST_CONSTRAINTS:
        return None
    is_convex = len(reals) == genome.width and formula.is_convex
    is_affordable = len(constraints) <= CONSTRAINTS_EACH * len(reals) and (task.stopping.evaluations or 0) >= MORE_STEPS

    def slsqp() -> Solver | None:
        slopes = formula.slopes if genome.width <= MOST_GENES else None
        return Sqp(genome, slopes, constraints, is_convex) if slopes else None

    if is_convex and shape < Shape.KINKED and is_affordable and formula.curvatures:
        return Interior(genome, formula.curvatures, constraints, slsqp)
    return slsqp()


def _suitable(task: Task, most_genes: int) -> Formula | None:
    genome, box = task.genome, task.genome.box(Real)
    has_genes = (box.high > box.low).any() and genome.width <= most_genes and not genome.has(Permutation, Structure)
    return task.formula if has_genes and task.is_free and (task.stopping.evaluations or 0) >= LEAST_BUDGET else None


class Descents(Search):
    """Goes through these stages:

    - `sample`: the known rows and some random ones;
    - `descend`: the solver, from the best of those, from anywhere, and from the best end with some genes drawn anew;
    - `search`: the global search, which is told nothing of the descents, so that they can't mislead it;
    - `finish`: the solver, from the best row that the global search found.

    With no budget from the user, the global search gets all of its usual one. It is left out if all descents ended
    in one place, or one has found the optimum of a convex problem. An exact fit ends any search. A tuning, whose start
    is already good, descends only from there at first.
    """

    remembered = ("stage", "queue", "ends", "end_scores", "hops", "is_going_on", "given", "inner")

    def __init__(self, task: Task, solver: Solver, search: GlobalSearch, is_tuning: bool = False) -> None:
        self.may_converge, budget = task.may_converge, task.stopping.evaluations or 0
        self._share = max(int(SHARE * budget), min(SMALL_BUDGET, budget * 3 // 4))
        self._closing = min(MORE_STEPS, budget // 10)
        most = budget + self._opening(solver) + self._closing if self.may_converge else budget
        super().__init__(task.genome, replace(task.stopping, evaluations=most), task.seed)
        self._task, self._first, self._search, self._is_tuning = task, solver, search, is_tuning
        self.is_going_on = False  # with a descent that leads
        self._descent: Descent | None = None
        self.stage = "sample"
        self.queue = self.ends = self.best[None][:0]  # where the next descents start, and where the earlier ones ended
        self.end_scores = Scores.worst(0)
        self.hops = 0  # descents from near the best row, whose ends are no independent evidence and so are not kept
        self.given = 0  # the evaluations that the global search may have, if the user set a budget
        self.rebuild()

    def rebuild(self) -> None:
        if self.given > (self.stopping.evaluations or 0):
            raise Unfit("given")
        self.inner = self._search(self._task.planned(stopping=Stopping(self.given or None)))

    @property
    def _solver(self) -> Solver:
        """For the next descent."""
        return self._first.successor if len(self.ends) else self._first

    @property
    def _latest(self) -> Solver:
        return self._solver if len(self.ends) > 1 else self._first

    def _opening(self, solver: Solver) -> int:
        """The evaluations that come before the global search."""
        return min(self._share, max(MORE_STEPS, int(FEWEST * WORK / solver.slopes.cost)))

    @property
    def name(self) -> str:  # type: ignore[override]
        inner = [self.inner.name] if self.inner.generation else []
        return ", then ".join([*dict.fromkeys([self._first.name, self._latest.name]), *inner])

    @property
    def description(self) -> str:  # type: ignore[override]
        count = len(self.ends) + self.hops
        return f"{self._latest.description}, with exact derivatives, from {count} start{'s' * (count != 1)}"

    def prepare(self) -> None:
        if self.stage == "search":
            self.inner.prepare()
        elif len(self.queue) and not self._descent:
            self._descend(self.queue[0])

    def propose(self) -> Array:
        if self.stage == "sample":
            count = 0 if self._is_tuning else min(4 * self.genome.width + 4, self._opening(self._first) // 10)
            return np.vstack([self._task.starts, self.genome.random(count, self.generator)])
        if self.stage == "search":
            return self.ask_of(self.inner)
        start = self.queue[0] if len(self.queue) else self._new_start()
        descent = self._descent or self._descend(start)
        self.spend(descent.evaluations)
        return descent.rows

    def _descend(self, start: Array) -> Descent:
        solver, self._clock = self._solver, self._clock or time.monotonic()
        steps = min(MORE_STEPS if self.is_going_on else solver.first_steps, self.allowance - 1)
        if solver.is_resumable:
            steps = min(steps, max(STEPS, WORK / solver.slopes.cost))
        seconds = (self.stopping.time or math.inf) - self.seconds
        self._descent = solver.descend(start, int(steps), seconds) if steps > 1 else Descent(start[None], 0, True)
        return self._descent

    @property
    def _is_hopping(self) -> bool:
        """After the first few descents, two of every three hop."""
        return self.hops < 2 * (len(self.ends) - FEWEST + 1) and self.genome.width > 2

    def _new_start(self) -> Array:
        """A fit of several peaks often has all but one right, and a hop keeps most of what is right."""
        anywhere = self.genome.random(1, self.generator)[0]
        is_redrawn = self.generator.permutation(len(anywhere)) < math.ceil(REDRAWN * len(anywhere))
        return np.asarray(np.where(is_redrawn, anywhere, self.best) if self._is_hopping else anywhere)

    def learn(self, rows: Array, scores: Scores) -> None:
        if self.stage == "sample":
            known = len(self._task.starts)
            promising = rows[known:][scores[known:].order()[: FEWEST // 2]]
            anywhere = self.genome.random(len(promising), self.generator)
            in_turn = np.stack([promising, anywhere], axis=1).reshape(-1, self.genome.width)
            self.stage, self.queue = "descend", np.vstack([rows[:known], in_turn])
        elif self.stage == "search":
            self.inner.tell(scores)
            if self.inner.stopped:
                unfinished = self.queue[: int(self.is_going_on)]
                self.stage, self.queue = "finish", np.vstack([unfinished, self.inner.best])
        else:
            first = scores.order()[:1]
            self._end_descent(rows[first], scores[first])

    def _end_descent(self, row: Array, scores: Scores) -> None:
        descent, self._descent, self.queue = self._descent, None, self.queue[1:]
        assert descent
        self.is_going_on = not descent.is_finished and self.improved_at == self.generation
        if self.is_going_on:
            self.queue = np.vstack([row, self.queue])
        elif self._is_hopping:
            self.hops += 1
        else:
            self.ends, self.end_scores = np.vstack([self.ends, row]), Scores.joined(self.end_scores, scores)
        is_exact = descent.is_exact and not scores.violation[0]
        is_least = scores.values[0] <= descent.good_enough and not scores.violation[0]
        self.is_sure = bool(is_exact or (self.may_converge and is_least))
        if self.is_sure or (self.may_converge and self._is_one_valley()):
            self.stopped = "converged"
        elif self.stage == "finish":
            self.stopped = self.inner.stopped if self.may_converge and not len(self.queue) else ""
        elif self._has_descended_enough():
            self.given = 0 if self.may_converge else max(1, int(self.allowance) - self._closing)
            self.stage = "search"
            self.rebuild()

    def _is_one_valley(self) -> bool:
        """Equal values would not show it, since descents that meet a plateau have those too."""
        if len(self.ends) < UNANIMOUS or self._agreements() < len(self.ends):
            return False
        box = self.genome.box(Real)
        return len(box.low) == self.genome.width and bool((np.ptp(self.ends, axis=0) <= SAME_PLACE * box.span).all())

    def _agreements(self) -> int:
        ends = self.end_scores.values[self.end_scores.violation == 0]
        return sum(self.matches_best(each, 1e-6) for each in ends)

    def _has_descended_enough(self) -> bool:
        if self._is_tuning and not len(self.queue):
            return True
        count = len(self.ends)
        is_settled = count >= MOST or (count >= MAJORITY and self._agreements() >= count / 2)
        return is_settled or self.evaluations + self._solver.first_steps // 2 > self._opening(self._solver)

    def is_sound(self) -> bool:
        are_rows = all(not len(each) or self.genome.allows(each) for each in (self.queue, self.ends))
        return super().is_sound() and self.stage in STAGES and are_rows and len(self.ends) == len(self.end_scores)
