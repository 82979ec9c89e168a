"""Iterated Lin-Kernighan. It compiles nothing and holds one tour, so it suits few cities and small budgets."""

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Permutation
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.evolution.tours.costs import nearest_neighbour_tour
from rulelang.stdlib.evolution.tours.local import Tour
from rulelang.stdlib.evolution.tours.sites import TourSearch

KICKS = 50  # in a generation
KICKS_PER_CITY = 10
KICKS_IN_ALL = (500, 20_000)  # the least and the most, if the plan has no budget
WALK = 25  # steps between neighbours, from one cut of a kick to the next
HEAT = 0.15  # the loss that is often accepted at the start, as a share of a typical leg


class KickedTours(TourSearch):
    name = "iterated Lin-Kernighan"
    description = "chains of 2-opt, Or-opt and 3-opt moves on neighbour lists, with double-bridge kicks"
    remembered = ("current", "is_averaging")

    def __init__(self, task: Task, site_of: Array, costs: Array) -> None:
        plan = task.plan
        self.costs, self.tour, self.kicks = costs, Tour(costs), plan.population or KICKS
        # Roads are nearly as long either way, and moves that turn a stretch round are much stronger. So an
        # asymmetric search starts on the averages of the two directions.
        self.is_averaging = not self.tour.is_symmetric
        self.averaged = Tour(np.floor((costs + costs.T) / 2)) if self.is_averaging else self.tour
        self.usual_kicks = int(np.clip(KICKS_PER_CITY * len(costs), *KICKS_IN_ALL))
        stopping = plan.stopping.or_evaluations(self.usual_kicks * (4 if self.is_averaging else 1))
        super().__init__(task, site_of, stopping)
        self.current = np.arange(len(costs))

    def is_sound(self) -> bool:
        return super().is_sound() and Permutation(self.tour.count).allows(self.current)

    def tours(self) -> Array:
        if not self.generation:
            starts = *self.known, nearest_neighbour_tour(self.costs, self.generator.integers(self.tour.count))
            return self._descend(self.averaged, min(starts, key=lambda order: self._legs(order).sum()))
        if self.is_averaging and (self.evaluations > self.usual_kicks or self.progress > 0.25):
            self.is_averaging = False
            starts = self.current, self.current[::-1], nearest_neighbour_tour(self.costs, 0)
            return self._descend(self.tour, min(starts, key=lambda order: self._legs(order).sum()))
        tour = self.averaged if self.is_averaging else self.tour
        tour.set(self.current)
        # Accepting a slightly longer tour now and then, as annealing does, leads out of dead ends.
        heat = HEAT * np.sort(self._legs(self.current))[: 9 * tour.count // 10].mean() * (1 - self.progress)
        limit = self.stopping.evaluations
        kicks = self.kicks if limit is None else min(self.kicks, limit - self.evaluations)
        rows = np.empty((kicks, tour.count), int)
        for row, allowed_loss in zip(rows, self.generator.exponential(heat, kicks), strict=True):
            gain = tour.kick(self._cuts())
            row[:] = tour.order
            if gain >= -allowed_loss:
                self.current = row.copy()
            else:
                tour.set(self.current)
        return rows

    def _descend(self, tour: Tour, start: Array) -> Array:
        tour.set(start)
        tour.improve(range(tour.count))
        self.current = tour.order.copy()
        return np.atleast_2d(self.current)

    def _legs(self, order: Array) -> Array:
        return np.asarray(self.costs[np.roll(order, 1), order])

    def _cuts(self) -> list[int]:
        """Four cities near one another, met on a random walk."""
        city, cuts = int(self.generator.integers(self.tour.count)), list[int]()
        while len(cuts) < 4:
            for draw in self.generator.random(WALK).tolist():
                near = self.tour.neighbours[city]
                city = near[int(draw * len(near))]
            if city not in cuts:
                cuts.append(city)
        return cuts
