"""For genes that take few enough values: scoring them all is quick, and proves the answer."""

import math
from dataclasses import replace

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Bounded, Real
from rulelang.stdlib.evolution.plan import LARGEST_BUDGET
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.task import Task

ROWS = 20_000  # in a generation
MOST_OPERATIONS = 1e9


def exhaustive_search(task: Task) -> Search | None:
    """A limit on its course or its time could end it when it has seen only one corner of the genes' values."""
    genome, limits = task.genome, task.plan.stopping
    is_countable = all(isinstance(gene, Bounded) for gene in genome.genes) and not genome.has(Real)
    if not (is_countable and task.is_free and task.formula and task.formula.engine == "native") or limits.time:
        return None
    count = math.prod(int(each) for each in genome.box(Bounded).span)
    most = min(limits.evaluations or LARGEST_BUDGET, MOST_OPERATIONS / task.formula.kernel.program.cost)
    return Exhaustive(task, count) if count + len(task.starts) <= most else None


class Exhaustive(Search):
    name = "exhaustive search"
    description = "every combination is tried"
    is_single_pass = True

    def __init__(self, task: Task, count: int) -> None:
        limits = replace(task.plan.stopping, evaluations=count + len(task.starts))
        super().__init__(task.genome, limits, task.seed)
        self._starts, self._count, self._box = task.starts, count, task.genome.box(Bounded)

    def propose(self) -> Array:
        numbers = np.arange(self.generation * ROWS, min((self.generation + 1) * ROWS, self._count))
        bases = self._box.span.astype(int)
        rows = self._box.low + numbers[:, None] // (np.cumprod(bases) // bases) % bases
        return np.asarray(rows if self.generation else np.vstack([self._starts, rows]))

    def learn(self, rows: Array, scores: Scores) -> None:
        if self.generation * ROWS >= self._count:
            self.stopped = "proved"

    def is_sound(self) -> bool:
        return super().is_sound() and bool(self.stopped or self.generation * ROWS < self._count)
