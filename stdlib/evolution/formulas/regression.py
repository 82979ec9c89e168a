"""Symbolic regression: the search for a formula whose objective is a sum of squared errors at known points.

Shapes evolve on a sample of the points, under an outer scale and offset that cost them nothing. The best of each size
are finished and proposed, and the result is the one that describes the data most briefly.
"""

import json
import math
from functools import lru_cache

import numpy as np

from rulelang.stdlib.evolution.formulas import finishing
from rulelang.stdlib.evolution.formulas.algebra import ARITIES, Code, spelled
from rulelang.stdlib.evolution.formulas.breeding import Breeder
from rulelang.stdlib.evolution.formulas.finishing import WORD, description_lengths, finished, spread_and_floor
from rulelang.stdlib.evolution.formulas.forest import Points, fitted
from rulelang.stdlib.evolution.formulas.gene import Formulas
from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.plan import Plan
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search

POPULATION = 500  # children in a generation
EVALUATIONS = 100_000
SURVIVING_SHARE, PROMISING_SHARE = 0.3, 0.25
FIRST_STEPS, MORE_STEPS = 2, 5  # of fitting, for all children and for the promising
SAMPLE, LARGEST_SAMPLE, MOST_POINTS = 80, 640, 2000
MOST_FINISHED = 8  # shapes in a generation
BATCH = 2_000_000  # values of words that are held at once
PATIENCE = 7  # generations without a shorter description, before it starts afresh or takes an exact law as final
STOCK, STOCK_LIFE = 6, 5  # pieces for each child of a generation, and the fresh starts that share them
HEADROOM = 6  # how much larger than the best shape another may be


class Regression(Search):
    name = "symbolic regression"
    remembered = (
        "stored_shapes",
        "errors",
        "bests",
        "attempt",
        "sample",
        "mark",
        "idle",
        "settled",
        "rows",
        "scores",
        "facts",
    )

    def __init__(self, gene: Formulas, points: Points, plan: Plan, seed: int) -> None:
        self.may_converge = not plan.stopping.has_budget and plan.stopping.target is None
        super().__init__(Genome((gene,)), plan.stopping.or_evaluations(EVALUATIONS), seed)
        names = {each.name for each in gene.operators}
        is_scaled = gene.constants is not None and "multiply" in names
        self.freedom = is_scaled * (1 + bool(names & {"add", "subtract"}))
        self.gene, self.seed, self.population = gene, seed, plan.population or POPULATION
        fitting = ", constants fitted by Levenberg-Marquardt" * bool(gene.constants)
        self.description = f"genetic programming, population {self.population:,}{fitting}, chosen by description length"
        unit = float(np.abs(points.targets).max() or np.abs(points.weights).max())
        points = Points(points.inputs, points.weights / unit, points.targets / unit)
        self.points = points.sample(MOST_POINTS, self.generator)
        self.spread, self.floor = spread_and_floor(self.points)
        self._stock, self._breeder = lru_cache(1)(self._new_stock), lru_cache(1)(self._new_breeder)
        self.attempt, self.sample, self.settled = 0, SAMPLE, 0
        self._start_afresh()
        # The finished formulas that no smaller one beats, with the rest of what `Finished` says of each.
        self.rows, self.scores, self.facts = np.zeros((0, gene.width)), Scores.worst(0), np.zeros((0, 4))

    def _start_afresh(self) -> None:
        self.shapes: list[Code] = []
        self.errors = np.zeros(0)
        self.bests = np.full(2 * self.gene.largest + 1, np.inf)  # for each size, the least error that was finished
        self.attempt, self.mark, self.idle = self.attempt + 1, math.inf, 0

    @property
    def stored_shapes(self) -> str:
        return json.dumps(self.shapes)

    @stored_shapes.setter
    def stored_shapes(self, text: str) -> None:
        try:
            self.shapes = [tuple(each) for each in json.loads(text)]
        except (RecursionError, TypeError, ValueError) as error:
            raise Unfit("shapes") from error

    def is_sound(self) -> bool:
        names = [*ARITIES, *map(str, range(len(self.gene.inputs)))]
        for shape in self.shapes:
            if not 0 < len(shape) <= self.gene.largest or not all(isinstance(x, float) or x in names for x in shape):
                return False
            heights = np.cumsum([1 - ARITIES.get(word, 0) for word in shape])
            if heights.min() < 1 or heights[-1] > 1:
                return False
        agree = len(self.shapes) == len(self.errors) and len(self.rows) == len(self.scores) == len(self.facts)
        return super().is_sound() and agree and self.sample >= SAMPLE and self.genome.allows(self.rows)

    def _sampled(self, attempt: int, count: int) -> Points:
        """The samples and the breeders follow from the seed, so a checkpoint need not hold them."""
        sizes = np.abs(np.vstack([self.points.inputs, self.points.weights])).max(axis=1)
        # Single precision is twice as quick, but has no room for very large numbers, or for a slight variation.
        is_ordinary = ((sizes > 1e-4) & (sizes < 1e4)).all() and self.spread > 1e-5 * len(self.points.targets)
        return self.points.sample(
            count, np.random.default_rng([self.seed, attempt]), np.float32 if is_ordinary else float
        )

    def _new_stock(self, attempt: int) -> Breeder:
        generator = np.random.default_rng([self.seed, attempt, 1])
        return Breeder(
            self.gene, self._sampled(attempt, SAMPLE), self.freedom, STOCK * min(self.population, POPULATION), generator
        )

    def _new_breeder(self, attempt: int, sample: int) -> Breeder:
        return self._stock(attempt // STOCK_LIFE).on(self._sampled(attempt, sample))

    def propose(self) -> Array:
        with np.errstate(all="ignore"):
            breeder = self._breeder(self.attempt, self.sample)
            self._evolve(breeder)
            self._found = self._finish(breeder)
        if self._found:
            return np.array([each.row for each in self._found])
        if len(self.rows):
            return self.best[None]
        plainest = None if self.generation else spelled(("0",), self.gene)
        return self.gene.random(1, self.generator) if plainest is None else plainest[None]

    def _evolve(self, breeder: Breeder) -> None:
        steps = (FIRST_STEPS, MORE_STEPS) if self.gene.constants else (0, 0)
        count = int(min(self.population, self.allowance // (2 * sum(steps) + 2)))
        if not count:
            return
        if self.shapes:
            children = breeder.children(self.shapes, count, self.generator)
        else:
            children = breeder.first(count, self.generator)
        known = set(self.shapes)
        new = {_outline(each): each for each in children if len(each) <= self.gene.largest and each not in known}
        self.spend(count - len(new))  # Repeats count too, or a small space would never use up its budget.
        shapes, errors = self._fitted(list(new.values()), breeder, steps[0])
        shapes, errors = [*self.shapes, *shapes], np.r_[self.errors, errors]
        if steps[1]:
            order = _by_merit(shapes, errors)
            again = [each for each in order[order >= len(self.shapes)][: math.ceil(PROMISING_SHARE * count)]]
            again += order[order < len(self.shapes)][: count // 25].tolist()
            better, lower = self._fitted([shapes[each] for each in again], breeder, steps[1])
            shapes, errors = [*shapes, *better], np.r_[errors, lower]
        if len(order := _by_merit(shapes, errors)):
            sizes = _sizes(shapes)
            leader = order[self._lengths([shapes[each] for each in order], errors[order], breeder).argmin()]
            kept = order[sizes[order] <= sizes[leader] + HEADROOM][: max(2, int(SURVIVING_SHARE * self.population))]
            self.shapes, self.errors = [shapes[each] for each in kept], errors[kept]

    def _fitted(self, shapes: list[Code], breeder: Breeder, steps: int) -> tuple[list[Code], Array]:
        points = breeder.points
        count = max(1, BATCH // (self.gene.largest * len(points.targets)))
        fits = [fitted(shapes[at : at + count], points, self.freedom, steps) for at in range(0, len(shapes), count)]
        self.spend(len(shapes) * (steps + 1))
        rounding = (20 * np.finfo(points.targets.dtype).eps) ** 2 * float(points.targets @ points.targets)
        least = max(rounding, self.floor * len(points.targets) / len(self.points.targets))
        return [code for fit in fits for code in fit.codes], np.maximum(
            np.hstack([[], *(x.errors for x in fits)]), least
        )

    def _lengths(self, shapes: list[Code], errors: Array, breeder: Breeder) -> Array:
        sizes, count = _sizes(shapes), len(breeder.points.targets)
        constants = sizes - [len(each) for each in shapes] + self.freedom
        return description_lengths(
            errors / self.spread * len(self.points.targets) / count, WORD * sizes, constants, count
        )

    def _finish(self, breeder: Breeder) -> list[finishing.Finished]:
        """Of the shapes that beat all no larger ones so far."""
        sizes, due, records = _sizes(self.shapes), [], self.bests.copy()
        for place in np.lexsort((self.errors, sizes)):
            if self.errors[place] < 0.98 * records[sizes[place]]:
                records[sizes[place] :] = np.minimum(records[sizes[place] :], self.errors[place])
                due.append(place)
        cost = finishing.EVALUATIONS if self.gene.constants else 2
        lengths = self._lengths(self.shapes, self.errors, breeder)
        due = sorted(due, key=lambda place: lengths[place])[: int(min(MOST_FINISHED, self.allowance // cost))]
        if not due:
            return []
        shapes = [self.shapes[each] for each in due]
        is_defined = np.isfinite(fitted(shapes, self.points, self.freedom, 0).errors)
        for place in np.array(due)[is_defined]:
            self.bests[sizes[place] :] = np.minimum(self.bests[sizes[place] :], self.errors[place])
        self.spend(len(due) * cost * 3 // 4)
        # One that has no value outside the sample could never win, and must not keep others out.
        kept = np.delete(np.arange(len(self.shapes)), np.array(due)[~is_defined])
        self.shapes, self.errors = [self.shapes[each] for each in kept], self.errors[kept]
        found = finished(shapes, self.gene, self.points, self.freedom)
        if not found:
            return []
        rows, facts = np.vstack([self.rows, *(x.row for x in found)]), np.vstack([self.facts, *(x[1:] for x in found)])
        return [found[each - len(self.rows)] for each in self._worthy(rows, facts)[0] if each >= len(self.rows)]

    def _worthy(self, rows: Array, facts: Array) -> tuple[Array, Array]:
        """Those that no smaller one beats in error or in description length, the briefest first, and those lengths."""
        errors, own, constants, tails = facts.T
        count, sizes = len(self.points.targets), self.gene.size(rows)
        likely = description_lengths(errors / self.spread, own, constants, count).argmin()
        lengths = description_lengths(errors / self.spread, own, constants, count, tails[likely])
        is_kept = np.zeros(len(rows), bool)
        for merit in (errors, lengths):
            order = np.lexsort((lengths, merit, sizes))
            is_kept[order] |= merit[order] < np.r_[np.inf, np.minimum.accumulate(merit[order])[:-1]]
        order = np.argsort(lengths, kind="stable")
        return order[is_kept[order]], lengths

    def learn(self, rows: Array, scores: Scores) -> None:
        self.settled += 1
        if len(new := np.flatnonzero(scores.violation[: len(self._found)] == 0)):
            rows, scores = np.vstack([self.rows, rows[new]]), Scores.joined(self.scores, scores[new])
            facts = np.vstack([self.facts, *(self._found[each][1:] for each in new)])
            kept = self._worthy(rows, facts)[0]
            self.settled *= int(kept[0] == 0 < len(self.rows))
            self.rows, self.scores, self.facts = rows[kept], scores[kept], facts[kept]
        if len(self.rows):
            # A target says what error is wanted, so the briefest that meets it comes first.
            first = 0 if self.stopping.target is None else int((self.scores.values <= self.stopping.target).argmax())
            self.best, self.best_scores = self.rows[first], self.scores[first : first + 1]
            self.improved_at, self.best_history[-1] = self.generation - self.settled, self.value
            if len(self.best_history) > 1 and self.best_history[-2] < self.value:  # Those gains were only noise.
                self.best_history = np.maximum(self.best_history, self.value).tolist()
            if self.may_converge and self.facts[0, 0] <= 100 * self.floor and self.settled >= PATIENCE:
                self.stopped = "converged"
        if self.shapes:
            self._review()

    def _review(self) -> None:
        with np.errstate(all="ignore"):
            lengths = self._lengths(self.shapes, self.errors, self._breeder(self.attempt, self.sample))
        shortest, count = float(lengths.min()), len(self.points.targets)
        self.mark, self.idle = (shortest, 0) if shortest < self.mark - WORD else (self.mark, self.idle + 1)
        if self.idle >= PATIENCE:
            # A sample that is fitted far better than all the points are was too small.
            is_overfitted = (
                len(self.rows) and self.errors[lengths.argmin()] / self.sample < self.facts[0, 0] / count / 1.5
            )
            self.sample = min(self.sample * (2 if is_overfitted and self.sample < count else 1), LARGEST_SAMPLE)
            self._start_afresh()

    @property
    def by_size(self) -> tuple[Array, Scores]:
        return self.rows, self.scores


@lru_cache(4 * POPULATION)
def _outline(shape: Code) -> Code:
    return tuple(["" if type(word) is float else word for word in shape])


def _sizes(shapes: list[Code]) -> Array:
    """A number counts twice."""
    return np.array([len(each) + _outline(each).count("") for each in shapes], int)


def _by_merit(shapes: list[Code], errors: Array) -> Array:
    """Of shapes that are alike, or that fit alike, one stays. The rest rank by how many no larger ones beat them."""
    sizes, rough = _sizes(shapes), np.round(np.log(errors) * 2000)
    order = np.lexsort((errors, sizes, rough))[: np.isfinite(errors).sum()]
    order = order[np.diff(rough[order], prepend=-np.inf) > 0]
    order = order[sorted({_outline(shapes[order[at]]): at for at in reversed(range(len(order)))}.values())]
    no_larger = (sizes[order, None] <= np.arange(sizes.max(initial=0) + 1)).cumsum(axis=0)
    return np.asarray(order[np.argsort(no_larger[np.arange(len(order)), sizes[order]], kind="stable")])
