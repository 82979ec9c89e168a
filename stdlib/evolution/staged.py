"""Improving a given row: its leading genes first, and then all of them."""

import math
from dataclasses import replace

import numpy as np

from rulelang.stdlib.evolution.descents import Descents, least_squares, sqp
from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.methods import choose
from rulelang.stdlib.evolution.portfolio import Portfolio
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search, Stopping
from rulelang.stdlib.evolution.task import Task

FIRST_SHARE = 0.4  # of the budget
LANES = 16  # a compiled program scores about this many rows for the price of one
LARGEST_BUDGET = 100_000


def tuning_search(task: Task, leading: int, stored: str | None) -> Search:
    """For a task with one known row. `stored` is as in `choose`."""

    if stored == "" or not (solver := least_squares(task) or sqp(task)):
        return Staged(task, leading)
    search = Descents(task, solver, lambda rest: Staged(rest, leading), is_tuning=True)
    search.method = "tuning by descents"
    return search


class Staged(Search):
    """The first `leading` genes are searched while the others stay as in the known row. Either group may be empty."""

    remembered = ("inner", "starts", "width")

    def __init__(self, task: Task, leading: int) -> None:
        genome, count, stopping = task.genome, task.objective_count, task.plan.stopping
        if task.may_converge:
            stopping = replace(stopping, evaluations=min(LARGEST_BUDGET, 1000 * count * (2 + genome.width)))
        super().__init__(genome, stopping, task.seed, count)
        self._task, self._leading = task, Genome(genome.genes[:leading])
        self.starts = task.starts[:0]  # of the second stage
        self.width = self._leading.width or genome.width
        self.inner = self._stage()
        self.name, self.description = self.inner.name, ""

    def _stage(self) -> Search:
        is_last, limits = self.width == self.genome.width, self.stopping
        share = 1.0 if is_last else FIRST_SHARE
        stopping = Stopping(
            limits.evaluations and math.ceil(share * limits.evaluations),
            limits.generations and math.ceil(share * limits.generations),
            stall=None if is_last else limits.stall,
            time=None if is_last else limits.time and share * limits.time,
        )
        known, genome = self._task, self.genome if is_last else self._leading
        starts = (self.starts if len(self.starts) else known.starts)[:, : self.width]
        task = Task(genome, known.objective_count, replace(known.plan, stopping=stopping), known.seed, starts)
        if not task.is_single:
            return choose(task, "")
        population = task.plan.population or LANES * (1 if self.width < 10 else 2)
        return Portfolio(task.planned(population=population), is_refining=genome != self._leading)

    def _whole(self, rows: Array) -> Array:
        return np.hstack([rows, np.tile(self._task.starts[0, self.width :], (len(rows), 1))])

    def propose(self) -> Array:
        if self.inner.stopped:
            self.starts, self.width = self.front[0], self.genome.width
            self.inner = self._stage()
        return self._whole(self.inner.ask())

    def learn(self, rows: Array, scores: Scores) -> None:
        self.inner.tell(scores)
        if self.inner.stopped and self.width == self.genome.width:
            self.stopped = self.inner.stopped
        elif self.inner.stopped:
            self.improved_at = self.generation  # a stall ends only the stage

    @property
    def front(self) -> tuple[Array, Scores]:
        if self._task.objective_count == 1:
            return super().front
        rows, scores = self.inner.front
        return self._whole(rows), scores

    def rebuild(self) -> None:
        if self.width not in (self._leading.width or self.genome.width, self.genome.width):
            raise Unfit("width")
        self.inner = self._stage()
