"""NSGA-II for real genes under requirements. By crossover and mutation alone, a child never meets an equality."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Real
from rulelang.stdlib.evolution.genetic import Nsga2
from rulelang.stdlib.evolution.pareto import crowded_out
from rulelang.stdlib.evolution.repair import Repair
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.task import Task

SLIDING_SHARE, NEIGHBOURHOOD = 0.4, 0.2  # of the children; of the population
MOST_REPAIRED = 200  # real genes, each of which costs an evaluation at every step of a repair
ONE_SPOT = 0.02  # as a share of the spacing of an even front


class ConstrainedNsga2(Nsga2):
    """Some children move by the difference of two neighbours, which runs along the front. While most children are
    infeasible, half of each generation goes to repairing them."""

    remembered: ClassVar[tuple[str, ...]] = ("repair",)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.repair = Repair(task.genome)
        self._most_repairs = max(self.size // 2 // self.repair.width, int(self.repair.width <= MOST_REPAIRED))
        self._bred = 0  # how many of the rows in hand are children; the others are the repair's

    def propose(self) -> Array:
        children, mended = super().propose(), self.repair.propose()
        self._bred = max(len(children) - len(mended), len(children) // 2)
        kept = np.arange(self._bred) * len(children) // self._bred  # as large a share of each sort of child
        return np.vstack([children[kept], mended])

    def breed(self) -> Array:
        children, generator, count = super().breed(), self.generator, len(self.codes)
        box, columns, sliding = self.genome.box(Real), self.genome.columns(Real), int(SLIDING_SHARE * len(children))
        ordered, reach = self.codes[self.scores.values.argsort(kind="stable")], max(2, int(NEIGHBOURHOOD * count))
        own = generator.integers(count, size=sliding)
        first, one = np.clip(own - reach // 2, 0, count - reach), generator.integers(reach, size=sliding)
        other = (one + generator.integers(1, reach, size=sliding)) % reach
        steps = generator.uniform(0.3, 1, (sliding, 1)) * (ordered[first + one] - ordered[first + other])
        children[:sliding] = ordered[own]
        children[:sliding, columns] = np.clip((ordered[own] + steps)[:, columns], box.low, box.high)
        return children

    def ranking(self, codes: Array, scores: Scores) -> Array:
        """A step too small to break an equality gives a feasible child. Such twins would fill the population."""
        is_twin = crowded_out(scores, ONE_SPOT / self.size)
        distinct = np.flatnonzero(~is_twin)
        return np.append(distinct[super().ranking(codes[distinct], scores[distinct])], np.flatnonzero(is_twin))

    def learn(self, rows: Array, scores: Scores) -> None:
        violation = scores.violation[: self._bred]
        admitted = np.append(np.arange(self._bred), self._bred + self.repair.learn(scores.violation[self._bred :]))
        missed = np.flatnonzero((violation > 0) & (violation < np.inf))
        if self.repair.is_probing and 2 * len(missed) > self._bred:
            room = self._most_repairs - len(self.repair.rows)
            chosen = self.generator.permutation(missed[: max(2 * room, self._bred // 2)])[:room]  # sliding ones first
            self.repair.add(rows[chosen], violation[chosen])
        self._admit(rows[admitted], scores[admitted], self.size)

    def restore(self, state: Mapping[str, Array]) -> None:
        idle = {f"repair.{name}": array for name, array in self.repair.state().items()}
        super().restore(state if idle.keys() & state.keys() else {**idle, **state})  # an older checkpoint has no repair
