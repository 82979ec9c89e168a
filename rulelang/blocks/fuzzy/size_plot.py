"""Evolved rules: their accuracy against their size, beside the terms that they use."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rulelang.drawing.layout import GREY, label, style
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.fuzzy.learning.evolved import EvolvedRules
from rulelang.stdlib.fuzzy.learning.systems import FuzzyPredictor
from rulelang.stdlib.fuzzy.system import count_conditions
from rulelang.stdlib.learning import Recipe
from rulelang.stdlib.learning.learner import with_target
from rulelang.stdlib.learning.splits import inner_folds

FOLDS = 3
MOST_SCORED_ROWS = 5000
LAVISH = 0.3  # of the block's thrift, so that the curve goes on past the size that it chose


def draw_sizes(axes: Axes, recipe: Recipe, rows: Table, conditions: int) -> str:
    """Rules are learned anew on each fold, and then taken out one by one. It gives a note for the reader."""
    curves = list(_curves(recipe, with_target(recipe.weighted(rows))))
    sizes = np.arange(max(each[:, 0].min() for each in curves), max(conditions, *(each[0, 0] for each in curves)) + 1)
    # At each size, a fold is scored by its largest set that is no larger.
    scores = np.mean([each[(each[:, 0] <= sizes[:, None]).argmax(axis=1), 1:] for each in curves], axis=0)
    axes.plot(sizes, scores[:, 1], label="rows held out", marker="o", markersize=3, **style(0))
    axes.plot(sizes, scores[:, 0], label="training rows", **style(1))
    axes.axvline(conditions, color=GREY, linestyle=":", label="this block")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    label(axes, "conditions", "accuracy" if rows[str(rows.target)].labels else "R²")
    return f"The scores are means over {len(curves)} folds, each with rules of its own."


def _curves(recipe: Recipe, rows: Table) -> Iterator[np.ndarray]:
    """For each fold, a row for each set of rules: its conditions, and its scores on the two parts."""
    learner, generator = recipe.learner, np.random.default_rng(0)
    assert isinstance(learner, EvolvedRules)
    learner = replace(learner, thrift=LAVISH * learner.thrift, max_conditions=None, max_rules=None)
    folds = inner_folds(rows, FOLDS, generator)
    if folds is None:
        folds = generator.permutation(len(rows)) % FOLDS
    for fold in np.unique(folds):
        parts = rows.take(folds != fold), rows.take(folds == fold)
        scored = [each.take(generator.permutation(len(each))[:MOST_SCORED_ROWS]) for each in parts]
        yield np.array(
            [
                (count_conditions(each.system.rules), *(_score(each, part, rows) for part in scored))
                for each in learner.by_size(parts[0], generator)
            ]
        )


def _score(predictor: FuzzyPredictor, part: Table, rows: Table) -> float:
    target, answers = part[str(part.target)], predictor.predict_table(part)
    if target.labels:
        return float(np.mean(answers.argmax(axis=1) == target.values))
    return float(1 - np.mean((answers[:, 0] - target.values) ** 2) / (rows[target.name].values.var() or 1.0))
