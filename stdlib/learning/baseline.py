"""Refuses a model that does worse on its own rows than the commonest class, or their mean, would."""

from dataclasses import replace

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning.evaluation import Baseline, try_out
from rulelang.stdlib.learning.learner import Fitted, Recipe, with_target
from rulelang.stdlib.learning.moments import is_constant
from rulelang.stdlib.learning.preparation import DropOutliers
from rulelang.stdlib.learning.steps import LearningError

SLACK = 1.01  # Rounding its numbers may leave a model that found nothing a hair behind.
SAMPLE = 500
CLEARLY_BETTER = 0.7  # A model with this share of the baseline's error on a sample is spared the other rows.
FEWEST_MISSES = 50  # by the baseline, for a sample to tell


def verify_beats_baseline(fitted: Fitted, recipe: Recipe, table: Table) -> None:
    """Rows count by their weights, as in training."""
    if recipe.learner.is_dictated:
        return
    table = recipe.weighted(table)
    known = with_target(table)
    target = known[str(known.target)]
    baseline = Fitted((), (), Baseline().fit(known, np.random.default_rng(0)), (target,))
    constant = np.array(baseline.predictor.predict(()), float)
    # Rows that were dropped as outliers would decide a mean of squares.
    is_robust = any(isinstance(each, DropOutliers) for each in recipe.steps)

    def errors(rows: Table) -> list[float]:
        own = try_out(fitted, rows, target)
        trials = own, replace(own, answers=np.broadcast_to(constant, own.answers.shape))
        if target.labels:
            return [1 - each.accuracy() for each in trials]
        return [each.of_regression()["mae"] if is_robust else each.rmse() for each in trials]

    if len(known) > 2 * SAMPLE and not fitted.predictor.initial_state:
        own, usual = errors(known.take(np.random.default_rng(0).choice(len(known), SAMPLE, replace=False)))
        if own < CLEARLY_BETTER * usual and (not target.labels or usual * SAMPLE >= FEWEST_MISSES):
            return
    own, usual = errors(table)
    if own <= SLACK * usual + 1e-6 * (1 if target.labels else abs(constant[0]) or 1) * is_constant(target.values):
        return
    if target.labels:
        label = target.labels[constant.argmax()]
        scores = f"its accuracy is {1 - own:.3f}, and always answering `{label}` gives {1 - usual:.3f}"
    else:
        scores = f"its {'MAE' if is_robust else 'RMSE'} is {own:.4g}, and always answering the mean gives {usual:.4g}"
    advice = "Try other settings" + ", or `weight: balanced` if a rare class is what matters" * bool(target.labels)
    raise LearningError(
        f"What this learned is worse than the baseline: on its own rows {scores}.",
        f"{advice}. To keep it anyway, write `below_baseline: allowed`.",
    )
