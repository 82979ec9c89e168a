"""The default for a front of numbers under requirements, along whose edges NSGA-II alone can hardly move."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from rulelang.stdlib.evolution.constrained import ConstrainedNsga2
from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.pareto import front_of
from rulelang.stdlib.evolution.plan import Plan
from rulelang.stdlib.evolution.portfolio import OTHERS, Portfolio
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Stopping
from rulelang.stdlib.evolution.task import Task

BETWEEN = 9  # scouts, besides one for each end of the front
FEWEST_EACH, MOST_EACH, EACH_FOR_A_GENE = 3000, 15_000, 2500  # evaluations of a scout; twice that for an end
SCOUTING_SHARE = 0.8  # of a budget that the user set
TILT = 1e-4  # so that a scout prefers a point that is better in any objective


def scouted_search(kind: "type[Scouted]", task: Task) -> "Scouted | None":
    """None if the genes, the user's settings or the budget don't suit it."""
    limits, count = task.plan.stopping, 2 * task.objective_count + BETWEEN
    if task.genome.has(*OTHERS) or limits != Stopping(limits.evaluations) or (task.is_costly and task.may_converge):
        return None
    each, budget = min(MOST_EACH, EACH_FOR_A_GENE * task.genome.width + FEWEST_EACH), task.stopping.evaluations or 0
    if task.may_converge:
        budget += count * each
    else:
        each = min(each, int(SCOUTING_SHARE * budget / count))
    return kind(task.planned(stopping=Stopping(budget)), each) if each >= FEWEST_EACH else None


class Scouted(ConstrainedNsga2):
    """After the first generation, *scouts* search for one point each: the front's ends, and then points between them.

    NSGA-II fills in the rest.
    """

    remembered: ClassVar[tuple[str, ...]] = ("scout", "scouted", "lead")

    def __init__(self, task: Task, each: int) -> None:
        super().__init__(task)
        self._objective_count, self._seed, self._each = task.objective_count, task.seed, each
        self.scouted = 0  # how many have finished
        self.scout = self._next_scout()
        self.lead = Scores.worst(1, task.objective_count)  # of the scout's best row
        self.description += f", from {task.objective_count + BETWEEN} points found by {Portfolio.name}"

    @property
    def _is_scouting(self) -> bool:
        return len(self.codes) > 0 and self.scouted < self._objective_count + BETWEEN

    def _next_scout(self) -> Portfolio:
        starts = self.codes[self._as_one(self.scores).order()[:1]] if self.scouted and len(self.codes) else self.starts
        stopping = Stopping(self._each * (2 if self.scouted < self._objective_count else 1))
        return Portfolio(Task(self.genome, 1, Plan(stopping), self._seed + self.scouted, starts))

    def _as_one(self, scores: Scores) -> Scores:
        """For the scout: one objective, or how far they all are from its place on the front (after Wierzbicki, 1980)."""
        count, between = self._objective_count, self.scouted - self._objective_count
        if between < 0:
            return Scores.of(scores.objectives[:, self.scouted], scores.violation)
        if count == 2:
            place = np.array([between + 1, BETWEEN - between]) / (BETWEEN + 1)
        else:
            place = np.random.default_rng(between).dirichlet(np.ones(count))
        with np.errstate(all="ignore"):
            low, span = self._extent
            scaled = (scores.objectives - low) / np.where(span > 0, span, 1.0)
            return Scores.of((scaled - place).max(axis=1) + TILT * scaled.sum(axis=1), scores.violation)

    def _measure(self) -> None:
        """The population stays as it is while a scout is out."""
        known = self.scores.objectives[front_of(self.scores)]
        with np.errstate(all="ignore"):
            self._extent = known.min(axis=0), np.ptp(known, axis=0)

    def propose(self) -> Array:
        return self.scout.ask() if self._is_scouting else super().propose()

    def learn(self, rows: Array, scores: Scores) -> None:
        if not self._is_scouting:
            return super().learn(rows, scores)
        self.scout.tell(single := self._as_one(scores))
        order = single.order()
        if len(best := order[(rows[order] == self.scout.best).all(axis=1)]):  # It may have won a tie, with no gain.
            self.lead = scores[best[:1]]
        if self.scout.stopped:
            self._admit(self.scout.best[None], self.lead, self.size)
            self.scouted, self.lead = self.scouted + 1, Scores.worst(1, self._objective_count)
            self._measure()
            if self._is_scouting:
                self.scout = self._next_scout()

    def restore(self, state: Mapping[str, Array]) -> None:
        if "scouted" not in state:  # of NSGA-II alone, which goes on where it was
            own = {key: array for key, array in self.state().items() if key.startswith(("scout", "lead"))}
            state = {**own, **state, "scouted": np.array(self._objective_count + BETWEEN)}
        super().restore(state)

    def rebuild(self) -> None:
        if not self.is_sound():
            raise Unfit("codes")
        if len(self.codes):
            self._measure()
        self.scout = self._next_scout()
