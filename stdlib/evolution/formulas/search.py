"""Genetic programming for one formula. The best of every size survive, so large formulas can't crowd out small ones."""

import math

import numpy as np

from rulelang.stdlib.evolution.formulas.code import CONSTANT
from rulelang.stdlib.evolution.formulas.constants import Fitting
from rulelang.stdlib.evolution.formulas.gene import Formulas
from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.plan import Plan
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search

POPULATION = 500
EVALUATIONS = 500_000
FITTED_SHARE = 0.15  # of the population, in each generation
PATIENCE = 15  # generations without real progress, before it starts afresh or takes an exact law as final
PROGRESS = 0.1  # a real gain, as a share of the value
ROUNDING = 1e-14  # differences below this share of the best first guess's value are noise
LAST_DIGITS = 1e-10  # and so are those below this share of the value itself


class FormulaSearch(Search):
    name = "genetic programming"
    remembered = ("rows", "scores", "fitted", "noise", "lowest", "chosen", "chosen_scores", "mark", "idle", "settled")

    def __init__(self, gene: Formulas, plan: Plan, seed: int) -> None:
        self.may_converge = not plan.stopping.has_budget and plan.stopping.target is None
        super().__init__(Genome((gene,)), plan.stopping.or_evaluations(EVALUATIONS), seed)
        self.gene, self.population = gene, plan.population or POPULATION
        fitting = ", constants fitted by Newton's method" * bool(gene.constants)
        self.description = f"population {self.population:,}, subtree crossover, survival by size{fitting}"
        self._start_afresh()
        self.noise, self.lowest = 0.0, math.inf
        self.chosen, self.chosen_scores = self.best[None], self.best_scores
        self.settled = 0  # generations since the choice last changed

    def _start_afresh(self) -> None:
        self.rows = self.fitted = np.zeros((0, self.gene.width))
        self.scores = Scores.worst(0)
        self.mark, self.idle = math.inf, 0  # the value at the last real progress, and the generations since

    def is_sound(self) -> bool:
        chosen = self.chosen[self.chosen_scores.violation == 0]
        are_formulas = all(map(self.genome.allows, (self.rows, self.fitted, chosen)))
        return super().is_sound() and are_formulas and len(self.rows) == len(self.scores)

    def propose(self) -> Array:
        gene, generator, count = self.gene, self.generator, self.population
        if len(self.rows):
            crossed = gene.cross(self._parents(count // 2), self._parents(count // 2), generator)
            children = np.vstack([crossed, gene.mutate(self._parents(count - count // 2), generator)])
        else:
            children = gene.random(count, generator)
        # Half of those fitted are new, since a good shape with poor constants would not survive to be fitted later.
        share = math.ceil(FITTED_SHARE * count / 2)
        candidates = np.vstack([generator.permutation(children)[:share], self._parents(share if len(self.rows) else 0)])
        self._fitting = Fitting(
            gene, candidates[(candidates[:, : gene.largest] == CONSTANT).any(axis=1)], self.generation
        )
        self._first_probe = len(children) + len(self.fitted)
        return np.vstack([children, self.fitted, self._fitting.probes()])

    @property
    def by_size(self) -> tuple[Array, Scores]:
        return self.rows, self.scores

    def _parents(self, count: int) -> Array:
        """By tournaments of two. The rows are in order of merit."""
        return np.asarray(self.rows[(len(self.rows) * self.generator.random((2, count)).min(axis=0)).astype(int)])

    def learn(self, rows: Array, scores: Scores) -> None:
        self._choose(rows, scores)
        self.fitted = self._fitting.fitted(scores.values[self._first_probe :])
        self._survive(
            np.vstack([self.rows, rows[: self._first_probe]]), Scores.joined(self.scores, scores[: self._first_probe])
        )
        leader = self.scores[self.scores.order()[:1]]
        value = float(leader.violation[0] or leader.values[0])
        is_progress = abs(value - self.mark) > PROGRESS * abs(value) + self.noise
        self.mark, self.idle = (value, 0) if is_progress else (self.mark, self.idle + 1)
        if self.may_converge and 0 <= self.lowest < self.noise and self.settled >= PATIENCE:
            self.stopped = "converged"
        elif self.idle > 2 * PATIENCE:
            self._start_afresh()

    def _survive(self, rows: Array, scores: Scores) -> None:
        """Of formulas that score alike only the smallest stays. The rest rank by how many no larger ones beat them."""
        sizes = self.gene.size(rows)
        fractions, exponents = np.frexp(np.where(np.abs(scores.values) < self.noise, 0.0, scores.values))
        rough = Scores(np.ldexp(fractions.round(5), exponents)[:, None], scores.violation)
        order = rough.order(scores.values, sizes)
        order = order[np.r_[True, rough[order[:-1]].beats(rough[order[1:]])]]
        no_larger = (sizes[order, None] <= np.arange(self.gene.largest + 1)).cumsum(axis=0)
        kept = order[np.argsort(no_larger[np.arange(len(order)), sizes[order]], kind="stable")[: self.population]]
        self.rows, self.scores = rows[kept], scores[kept]

    def _choose(self, rows: Array, scores: Scores) -> None:
        """The best is the smallest formula whose value is the lowest but for rounding."""
        self.settled += 1
        if self.violation:
            return
        if self.lowest == math.inf:
            guesses = np.abs(scores.values[scores.violation == 0])
            self.noise = ROUNDING * float(min(guesses[guesses > 0], default=0.0))
        self.lowest = min(self.lowest, self.value)
        rows, scores = np.vstack([self.chosen, rows]), Scores.joined(self.chosen_scores, scores)
        is_met = self.stopping.target is not None and self.lowest <= self.stopping.target
        tolerance = 0.0 if is_met else self.noise + LAST_DIGITS * abs(self.lowest)
        is_worse = (scores.violation > 0) | (scores.values > self.lowest + tolerance)
        first = np.lexsort((scores.values, self.gene.size(rows), is_worse))[:1]
        self.settled *= int(first[0] == 0)
        self.chosen, self.chosen_scores = rows[first], scores[first]
        self.best, self.best_scores = self.chosen[0], self.chosen_scores
        self.improved_at, self.best_history[-1] = self.generation - self.settled, self.lowest
