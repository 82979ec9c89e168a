"""The search for a front of three objectives or more."""

from typing import ClassVar

from rulelang.stdlib.evolution.archive import Archive
from rulelang.stdlib.evolution.constrained import ConstrainedNsga2
from rulelang.stdlib.evolution.directions import differential_children, directed_survivors
from rulelang.stdlib.evolution.genes import Array, Real
from rulelang.stdlib.evolution.genetic import Nsga2
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.scout import Scouted
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.limits import MOST_NUMBERS

ARCHIVED = 1000
POINTS_EACH, MOST_POINTS = 50, 250  # of a front, for each objective and in all, unless the user names a population


class Nsga3(Nsga2):
    """After Deb and Jain, 2014. The population only leads the way, and the front is picked from an archive."""

    name = "NSGA-III with an archive"
    remembered: ClassVar[tuple[str, ...]] = ("archive",)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        genome, objective_count = task.genome, task.objective_count
        self.archive = Archive(genome, objective_count, max(1, min(ARCHIVED, MOST_NUMBERS // 2 // genome.width)))
        self._points = task.plan.population or min(POINTS_EACH * objective_count, MOST_POINTS)
        self.description += ", differential steps" * genome.has(Real)

    def breed(self) -> Array:
        children = super().breed()
        if self.genome.has(Real):
            moved = differential_children(self.genome, self.codes, self.scores, self.generator)
            children[len(children) - len(moved) :] = moved
        return children

    def survivors(self, scores: Scores) -> Array:
        return directed_survivors(scores, self.size, self.generator)

    def _admit(self, codes: Array, scores: Scores, staying: int) -> None:
        self.archive.add(codes, scores)
        super()._admit(codes, scores, staying)

    @property
    def front(self) -> tuple[Array, Scores]:
        rows, scores = super().front
        return (rows, scores) if self.violation else self.archive.front(rows, scores, self._points)


class ConstrainedNsga3(ConstrainedNsga2, Nsga3):
    """With the repair of infeasible children."""


class ScoutedNsga3(Scouted, Nsga3):
    """With the repair, and after scouts."""
