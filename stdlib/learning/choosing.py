"""Choosing among settings by cross-validation, on the training rows alone."""

from dataclasses import dataclass, replace

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.data.times import is_newest_first
from rulelang.stdlib.learning.evaluation import try_out, widened
from rulelang.stdlib.learning.learner import Fitted, Recipe, with_target
from rulelang.stdlib.learning.metrics import Array, Trial
from rulelang.stdlib.learning.refitting import refitted
from rulelang.stdlib.learning.splits import Folds, Parting
from rulelang.stdlib.learning.steps import LearningError
from rulelang.stdlib.progress import counting

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Choice:
    best: int
    scores: Array  # each candidate's accuracy or RMSE; NaN for one that could not learn
    folds: int


def own_parting(recipe: Recipe, table: Table, most_folds: int, seed: int) -> Parting:
    """As an evaluation would part the rows, with fewer folds if there are fewer groups or rows."""
    keeps_order = (recipe.learner.is_sequential and not is_newest_first(table)) or None
    parting = Parting(Folds(most_folds), with_target(table), seed, keeps_order)
    return replace(parting, method=Folds(max(2, parting.most_folds))) if parting.most_folds < most_folds else parting


@dataclass(frozen=True, eq=False)
class Choosing(Recipe):
    """Learns by the best of several recipes. Its own learner and steps are those of the first."""

    candidates: tuple[Recipe, ...] = ()

    @property
    def fits(self) -> int:
        return sum(FOLDS * each.learner.fits for each in self.candidates) + self.learner.fits

    def fit(self, table: Table, generator: np.random.Generator) -> Fitted:
        return self.candidates[self.choose(table, int(generator.integers(2**32))).best].fit(table, generator)

    def choose(self, table: Table, seed: int) -> Choice:
        """Rows count as they do in training, or the choice would undo their weights. Of equals, the first wins."""
        parting, target = own_parting(self, table, FOLDS, seed), table[str(table.target)]
        if len(parting.table) < 2:
            raise LearningError("One row is too few to choose a setting by.", "Give each setting one value.")
        if table.groups and parting.most_folds == 1:  # as in the first fold of a walk; stretches of it must serve
            whole = replace(parting.table, groups=None)
            parting = Parting(
                Folds(min(FOLDS, len(whole))), whole, seed, parting.keeps_order or (None if whole.times else True)
            )
        folds = list(widened(table, next(parting.repeats())))
        weights, trials = self.weighted(table).weights, [list[Trial]() for _ in self.candidates]
        failures: dict[int, LearningError] = {}
        for number, fold in enumerate(counting("fold", folds), 1):
            whole = refitted(table, fold.training)
            rows, test = whole.take(fold.training), replace(whole, weights=weights).take(fold.test)
            for place, recipe in enumerate(counting("choice", self.candidates)):
                try:
                    if place not in failures:
                        fitted = recipe.fit(rows, np.random.default_rng([seed, number]))
                        trials[place].append(try_out(fitted, test, target))
                except LearningError as error:
                    failures[place] = error
        if len(failures) == len(self.candidates):
            raise failures[0]
        measure = Trial.accuracy if target.labels else Trial.rmse
        scores = np.array([np.nan if at in failures else measure(Trial.pooled(each)) for at, each in enumerate(trials)])
        return Choice(int(np.nanargmax(scores if target.labels else -scores)), scores, len(folds))
