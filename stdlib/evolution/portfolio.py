"""The default for numbers: CMA-ES, which follows any valley, in turn with L-SHADE, which finds the right one."""

import math

import numpy as np

from rulelang.stdlib.evolution.covariance import Covariance, least_population, levels_off
from rulelang.stdlib.evolution.differential import Differential
from rulelang.stdlib.evolution.genes import Array, Bits, Integer, Nominal, Permutation, Real, Structure
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.evolution.variation import Variation

NUMBERS, OTHERS = (Real, Integer), (Bits, Nominal, Permutation, Structure)
STAGES = ("sample", "descend", "scatter", "evolve", "polish", "explore", "shift")
OVERTIME = 1.6  # how many times its budget L-SHADE may spend while it holds the best row, or is close to it
CLOSE = 0.25  # as a share of the range of its population's values
HOPELESS = 0.25  # L-SHADE gives up if, half way, it still lags the best row by this share of its first lag
WORTHWHILE = 24  # individuals, below which a generation takes hardly less time
AGAIN = 0.85  # the chance that one small run follows another
MOST_SHIFTS = 8  # that are tried from one best row
NEARBY, NEAR_BOUND = 0.04, 1e-7  # as shares of the range


class Portfolio(Search):
    """Goes through these stages, and from the last back to `scatter`:

    - `sample`: the starts and a few random rows;
    - `descend`: CMA-ES with a small population, which is all that a single valley needs;
    - `scatter` and `evolve`: a random population, and L-SHADE on it;
    - `polish`: CMA-ES from the best row;
    - `explore`: CMA-ES afresh, with a population so large that it sees only the broad lie of the land;
      under requirements, mostly small runs from anywhere;
    - `shift`: CMA-ES from the best row, with a whole number held at its next value. Under constraints that step pays
      only once the real numbers have followed it, so the other stages seldom take it.

    Genes that are not numbers vary only under L-SHADE, so with them `descend` and `explore` are left out.
    """

    name = "L-SHADE and CMA-ES"
    remembered = (
        *("stage", "differential", "covariance", "record", "agreements", "rounded", "is_constrained"),
        *("shifts", "shifted_from"),
    )

    def __init__(self, task: Task, is_refining: bool = False) -> None:
        """The first descent of one that `is_refining` stays near its start, which is already good."""
        genome, plan, stopping = task.genome, task.plan, task.stopping
        super().__init__(genome, stopping, task.seed)
        self.starts, self.may_converge, self.is_refining = task.starts, task.may_converge, is_refining
        self.box, self.columns = genome.box(*NUMBERS), genome.columns(*NUMBERS)
        self.width, self.is_mixed = len(self.columns), genome.has(*OTHERS)
        self.variation = Variation(genome, only=OTHERS)
        self.least_size = least_population(self.width)
        self.most = plan.most_individuals(genome, 1)
        usual = min(self.most, max(50, 2 * genome.width))
        self.population = plan.population or (usual if stopping.generations else None)
        self.budget = min(stopping.evaluations or math.inf, (stopping.generations or math.inf) * (self.population or 1))
        self.differential = Differential()
        self.covariance = Covariance(self.box.is_whole / np.maximum(self.box.span, 1))
        self.stage = "scatter" if self.is_mixed else "sample"
        self.record = Scores.worst(1)
        self.is_constrained = False
        self.agreements = 0  # independent runs that ended at `record`, the best that any did
        self.rounded = self.best[:0]  # the best row moved onto the bounds that it nearly touches, until it is tried
        self.shifts = np.zeros((0, 2))  # still to try, the current one first: a column and its value
        self.shifted_from = self.best[:0]  # the whole numbers that they are steps from
        self.description = "differential evolution and covariance adaptation in turn, with restarts"
        self.description += f"; for the other genes, {self.variation}" if self.is_mixed else ""

    @property
    def left(self) -> int:
        return max(1, round(self.budget * (1 - self.progress)))

    @property
    def small_size(self) -> int:
        """A large budget can afford more than the least, and fewer, larger generations take less time."""
        affordable = int(self.budget / (50 * self.width))
        return self.population or max(self.least_size, min(4 * self.least_size, affordable))

    @property
    def _restarts_often(self) -> bool:
        """Requirements cut the space into parts, and it takes many small runs to find the best part."""
        return self.is_constrained and not self.is_mixed

    def is_sound(self) -> bool:
        evolved = self.differential
        has_points = evolved.points.shape[1] == evolved.archive.shape[1] == self.width and evolved.last_size > 0
        are_needed_parts_there = {
            "evolve": has_points and len(evolved.rows) > 0 and self.genome.allows(evolved.rows),
            "shift": len(self.shifts) > 0 and np.isin(self.shifts[:, 0], self.columns).all(),
        }
        return bool(
            super().is_sound()
            and self.stage in STAGES
            and are_needed_parts_there.get(self.stage, True)
            and self.covariance.size <= max(self.small_size, 40 * self.width)
            and (not len(self.rounded) or self.genome.allows(self.rounded[None]))
        )

    def propose(self) -> Array:
        if len(self.rounded):
            return self.rounded[None]
        if self.stage == "evolve":
            return self._trials()
        if self.stage in ("sample", "scatter"):
            wide = min(
                self.most,
                18 * self.genome.width + 20,
                max(10, self.small_size, self.left // 2000, round(math.sqrt(self.left) / 3.3)),
            )
            size = self.small_size if self.stage == "sample" else self.population or wide
            starts = self.starts[: 0 if self.generation else None]
            return np.vstack([starts, self.genome.random(max(0, size - len(starts)), self.generator)])
        rows = self._with_numbers(self.best, self.covariance.propose(self.generator))
        if self.stage == "shift":
            rows[:, int(self.shifts[0, 0])] = self.shifts[0, 1]
        return rows

    def _with_numbers(self, rows: Array, points: Array) -> Array:
        if not self.is_mixed:
            return self.box.from_unit(points)
        filled = np.broadcast_to(rows, (len(points), self.genome.width)).copy()
        filled[:, self.columns] = self.box.from_unit(points)
        return filled

    def _trials(self) -> Array:
        points, leaders = self.differential.propose(self.generator)
        rows = self.differential.rows
        if self.is_mixed:  # some keep their other genes, so that their numbers can be judged alone
            crossing, mutating = self.generator.random((2, len(rows), 1))
            mates = np.where(self.generator.random(len(rows)) < 0.5, leaders, self.generator.permutation(len(rows)))
            rows = np.where(crossing < 0.5, self.variation.cross(rows, rows[mates], self.generator), rows)
            rows = np.where(mutating < 0.3, self.variation.mutate(rows, self.generator), rows)
        return self._with_numbers(rows, points)

    def learn(self, rows: Array, scores: Scores) -> None:
        self.is_constrained = self.is_constrained or not scores.are_feasible
        if len(self.rounded):
            if not self.best_scores.beats(scores)[0]:  # the bound also wins a tie, which rounding often makes
                self.best = self.rounded
            self.rounded = self.rounded[:0]
        elif self.stage == "sample":
            self._descend(rows, scores)
        elif self.stage == "scatter":
            self._evolve(rows, scores)
        elif self.stage == "evolve":
            self.differential.learn(rows, scores, self.generator)
            if self._is_evolved():
                self._end_evolution()
        else:
            self._adapt(scores)
        needed = 5 if self._restarts_often else 3
        if self.agreements >= needed and self.may_converge and not len(self.rounded) and self.stage != "shift":
            self.stopped = "converged"

    def _begin(self, stage: str, centre: Array, spread: Array | float, size: int = 0) -> None:
        """A run of CMA-ES, about a point of the unit cube."""
        self.stage = stage
        self.covariance.begin(centre, np.full(self.width, spread), size or self.small_size)

    def _point(self, rows: Array) -> Array:
        return self.box.to_unit(rows[..., self.columns])

    def _descend(self, rows: Array, scores: Scores) -> None:
        if count := len(self.starts):
            spread = np.maximum(NEARBY, self.covariance.steps / 4) if self.is_refining else 0.15
            self._begin("descend", self._point(rows[scores[:count].order()[0]]), spread)
        else:
            self._begin("descend", self.box.to_unit(rows[scores.order()[: len(rows) // 2]]).mean(axis=0), 0.25)

    def _evolve(self, rows: Array, scores: Scores) -> None:
        is_thin = scores.violation.all() and not self.violation  # CMA-ES reached a region that chance doesn't
        share = (0.45 if self.may_converge else 0.85) if self.is_mixed else 0.2 if is_thin else 0.45
        fewest = max(4, len(rows) // 3, min(len(rows) * 3 // 5, WORTHWHILE))
        last_size = len(rows) if self.stopping.generations else min(len(rows), fewest)
        is_strict = self.generation > 1 and self.violation > 0  # leniency has been tried, and found nothing
        self.differential.begin(self._point(rows), rows, scores, math.ceil(self.left * share), last_size, is_strict)
        self.stage = "evolve"

    def _adapt(self, scores: Scores) -> None:
        self.covariance.learn(scores)
        if self.stage in ("polish", "shift") and scores.violation.all() and self.covariance.recent[-1] < self.value:
            self.covariance.price *= 3  # it is so low that they gain by leaving the feasible region
        if not self.population:
            self.covariance.hasten(self.left, self.small_size)
        if not (self.covariance.is_finished or self._is_hopeless()):
            return
        self._end_run(scores)
        if self.stage != "descend" and self._has_shift():
            centre = self.best.copy()
            centre[int(self.shifts[0, 0])] = self.shifts[0, 1]
            self._begin("shift", self._point(centre), np.where(self.box.is_whole, self.covariance.steps / 2, 0.03))
        elif self.stage == "polish" or (self.stage == "explore" and self._draws_small_run()):
            self._explore()
        else:
            self.stage = "scatter"

    def _has_shift(self) -> bool:
        """Moves on to the next, and makes new ones if the best row has other whole numbers by now."""
        is_whole = self.box.is_whole
        if not self.is_constrained or self.violation or is_whole.all():
            return False
        columns = self.columns[is_whole]
        if np.array_equal(self.best[columns], self.shifted_from):
            self.shifts = self.shifts[1:]
        else:
            self.shifted_from = self.best[columns]
            values = self.shifted_from + np.array([[-1], [1]])
            is_inside = (self.box.low[is_whole] <= values) & (values <= self.box.high[is_whole])
            shifts = np.column_stack([np.tile(columns, (2, 1))[is_inside], values[is_inside]])
            self.shifts = self.generator.permutation(shifts)[:MOST_SHIFTS]
        return len(self.shifts) > 0

    def _is_hopeless(self) -> bool:
        """Whether CMA-ES is levelling off well short of the best row."""
        run, is_shifting = self.covariance, self.stage == "shift"
        if not (is_shifting or (self.stage == "explore" and self._restarts_often)):
            return False
        is_level = not self.violation and levels_off(run.recent, 10, 0.1 if is_shifting else 0.003, self.value)
        return is_level or (is_shifting and run.age > 100 + 30 * self.width)

    def _is_evolved(self) -> bool:
        evolved, values = self.differential, self.differential.scores.values
        lag, first_lag = values.item(0) - self.value, evolved.first_value - self.value
        may_give_up = evolved.spent > evolved.budget / 2 and not self.is_mixed and evolved.scores.are_feasible
        if may_give_up and lag > HOPELESS * first_lag > 0:
            return True
        is_close = lag <= CLOSE * (values.item(-1) - values.item(0))
        has_overtime = is_close and not (self.is_mixed or self.is_constrained)
        return evolved.scores.are_level() or evolved.spent >= evolved.budget * (OVERTIME if has_overtime else 1)

    def _end_evolution(self) -> None:
        evolved = self.differential
        self._end_run(evolved.scores)
        is_settled = self.agreements > 1 or (evolved.scores.are_level() and not self.is_constrained)
        is_beaten = not self.is_mixed and self.best_scores.beats(evolved.scores[:1])[0]
        if is_settled or (is_beaten and self.left >= 300 * self.width):
            return self._explore()
        spread = np.clip(evolved.points.std(axis=0), 1e-3 if self.is_constrained else 1e-9, 0.1)
        self._begin("polish", self._point(self.best), np.maximum(spread, np.sort(spread)[self.width // 2]))

    def _draws_small_run(self) -> bool:
        return self._restarts_often and self.generator.random() < AGAIN

    def _explore(self) -> None:
        if self.is_mixed:
            self.stage = "scatter"
            return
        affordable = self.left // (70 + 8 * self.width)
        size = self.population or max(self.small_size, min(self.most, 40 * self.width, affordable))
        edge, spread = 0.3, 0.25
        if self._draws_small_run():
            size, edge, spread = self.population or max(self.least_size, self.small_size // 2), 0.0, 0.15
        self._begin("explore", self.generator.uniform(edge, 1 - edge, self.width), spread, size)

    def _end_run(self, scores: Scores) -> None:
        ending = scores[scores.order()[:1]]
        if not self._agrees(self.record):
            self.agreements = 0
        self.record = self.best_scores
        self.agreements += self.stage not in ("polish", "shift") and self._agrees(ending)
        point = self._point(self.best)
        edges = np.where(point < 0.5, self.box.low, self.box.high)
        rounded = self.best.copy()
        rounded[self.columns] = np.where(np.abs(point - 0.5) > 0.5 - NEAR_BOUND, edges, self.best[self.columns])
        if (rounded != self.best).any():
            self.rounded = rounded

    def _agrees(self, scores: Scores) -> bool:
        return not (scores.violation[0] or self.violation) and self.matches_best(scores.values[0], 1e-9)
