"""scikit-learn grows a random forest, and its arrays are lifted into a `Forest`."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Learner
from rulelang.stdlib.learning.ensembles.forest import LEAF, Forest
from rulelang.stdlib.learning.limits import verify_size, verify_squarable
from rulelang.stdlib.learning.metrics import Trial
from rulelang.stdlib.learning.preparation import verify_encodable
from rulelang.stdlib.learning.splits import copies_in
from rulelang.stdlib.learning.transforms import encoded_labels
from rulelang.stdlib.learning.trees.rows import Floats
from rulelang.stdlib.limits import MOST_MODEL_BYTES
from rulelang.stdlib.progress import counting

LEAST_SPREAD = 1e-3
LARGEST = 1e30  # well within a float32
NUMBER = -1
ROWS_AT_ONCE = 200_000  # in all the trees that are grown between two notes of progress
FEWEST_CELLS = 5000  # in a table, for its trees to repay threads
FEWEST_KINDS = 10  # of rows, to score a forest without their copies
LEAST_STEP = 1e-7  # scikit-learn never splits between values that are nearer
MOST_MERGED = 0.01  # the share of a column's values that it may fail to tell apart


@dataclass(frozen=True)
class RandomForest(Learner):
    trees: int = 100
    max_depth: int | None = None
    min_rows: int = 1
    inputs_per_split: int | None = None

    @property
    def fits(self) -> int:
        return self.trees

    def fit(self, table: Table, generator: np.random.Generator) -> Forest:
        forest = self._grown(table, generator)
        # A tree that never drew a row has mostly drawn its neighbours in time or in its group, which are much the same.
        if table.times or table.groups:
            return replace(forest, out_of_bag=np.nan)
        if copies := copies_in(table, FEWEST_KINDS):  # a tree that never drew a row has mostly drawn a copy of it
            return replace(forest, out_of_bag=self._grown(table.take(np.sort(copies[0])), generator).out_of_bag)
        return forest

    def _grown(self, table: Table, generator: np.random.Generator) -> Forest:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        verify_encodable(table, table.features)
        target, design = table[str(table.target)], _Design(table.features)
        offset, unit = _units(target)
        wanted = (target.values - offset) / unit
        tried = self.inputs_per_split and min(self.inputs_per_split, len(design.columns))
        grown = (RandomForestClassifier if target.labels else RandomForestRegressor)(
            1,
            warm_start=True,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_rows,
            max_features=tried or ("sqrt" if target.labels else 1.0),
            random_state=int(generator.integers(2**32)),
        )
        weights = None if table.weights is None else table.weights / table.weights.mean()
        examples = design.values, wanted.astype(int) if target.labels else wanted, weights
        # The first tree tells how large the others will be. They are the same as if all were grown at once.
        numbers = grown.fit(*examples).estimators_[0].tree_.node_count * (4 + len(target.labels or [0]))
        hint = "Lower `trees` or `max_depth`, or raise `min_rows`."
        verify_size("The trees' bytes", 8 * numbers * self.trees, MOST_MODEL_BYTES, hint)
        at_once = max(os.cpu_count() or 1, ROWS_AT_ONCE // len(table))
        grown.set_params(n_jobs=-1 if design.values.size >= FEWEST_CELLS else 1)
        for count in counting("group of trees", range(1, self.trees, at_once)):
            grown.set_params(n_estimators=min(count + at_once, self.trees)).fit(*examples)
        trees = [each.tree_ for each in grown.estimators_]
        roots = np.cumsum([0, *(each.node_count for each in trees[:-1])])
        tested = np.concatenate([each.feature for each in trees])
        is_leaf, tested = tested < 0, np.maximum(tested, 0)
        jumps = np.concatenate([each.children_right + root for each, root in zip(trees, roots, strict=True)])
        jumps[is_leaf] = np.arange(is_leaf.sum())
        answers = np.zeros((is_leaf.sum(), len(target.labels or [0])))
        answers[:, grown.classes_ if target.labels else [0]] = (
            np.concatenate([each.value[each.feature < 0, 0] for each in trees]) * unit + offset
        )
        sums, votes = np.zeros((len(table), answers.shape[1])), np.zeros(len(table))
        for each, root, sample in zip(trees, roots, grown.estimators_samples_, strict=True):
            unseen = np.flatnonzero(np.bincount(sample, minlength=len(table)) == 0)
            sums[unseen] += answers[jumps[root + each.apply(design.values[unseen])]]
            votes[unseen] += 1
        return Forest(
            np.array([each.labels is not None for each in table.features]),
            roots,
            np.where(is_leaf, LEAF, design.columns[tested]),
            np.where(is_leaf, 0.0, design.thresholds(tested, np.concatenate([each.threshold for each in trees]))),
            jumps,
            np.where(is_leaf, 0, np.concatenate([each.missing_go_to_left for each in trees]) == 0),
            answers,
            np.bincount(design.columns, grown.feature_importances_, len(table.features)).astype(float),
            _score(table.take(votes > 0), sums[votes > 0] / votes[votes > 0, None]),
        )


class _Design:
    """What scikit-learn sees, in float32: each column of numbers, and a 0 or 1 for each label."""

    def __init__(self, features: tuple[Column, ...]) -> None:
        parts = [
            (place, label)
            for place, column in enumerate(features)
            for label in (encoded_labels(column) if column.labels else [NUMBER])
        ]
        self.columns, self._labels = map(np.array, zip(*parts, strict=True))
        self.values = np.empty((len(features[0].values), len(parts)), np.float32)
        self._ranked: dict[int, Floats] = {}  # the rising values of each column that is given as ranks
        for part, (place, label) in enumerate(parts):
            values, is_missing = features[place].values, np.isnan(features[place].values)
            if label != NUMBER:
                values = values == label
            elif _is_blurred(rising := np.unique(values[~is_missing])):
                self._ranked[part], values = rising, rising.searchsorted(values).astype(float)
            self.values[:, part] = np.where(is_missing, np.nan, values)

    def thresholds(self, tested: NDArray[Any], theirs: Floats) -> Floats:
        """scikit-learn rounds a number to float32 before it compares. These send it the same way unrounded."""
        theirs = np.minimum(theirs, LARGEST)  # one that parts only the missing values from the rest is infinite
        below = theirs.astype(np.float32)
        below = np.where(below > theirs, np.nextafter(below, np.float32(-np.inf)), below)
        halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        last = np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
        labels = self._labels[tested]
        # A label's index is never -1, so no known label passes a split that only parts off the missing.
        labelled = np.where(theirs < 1, labels, -1)
        for part, rising in self._ranked.items():
            ranks = theirs[tested == part].clip(0, len(rising) - 1)
            low = ranks.astype(int)
            lower, upper = rising[low], rising[np.minimum(low + 1, len(rising) - 1)]
            middle = lower / 2 + upper / 2
            cuts = np.where(middle < upper, middle, lower)
            last[tested == part] = np.where(low < len(rising) - 1, cuts, np.maximum(upper, LARGEST))
        return np.where(labels == NUMBER, last, labelled)


def _is_blurred(rising: Floats) -> bool:
    """Whether these values are too large or too close for scikit-learn, as times in seconds can be."""
    if abs(rising).max(initial=0) >= LARGEST:
        return True
    return bool((np.diff(rising.astype(np.float32)) <= LEAST_STEP).sum() > MOST_MERGED * len(rising))


def _units(column: Column) -> tuple[float, float]:
    """For a target: an offset and a unit in which rounding does not hide its variance. For most, 0 and 1."""
    known = column.values
    if column.labels:
        return 0.0, 1.0
    verify_squarable(column)
    size, spread = float(abs(known).max()), float(np.ptp(known))
    is_plain = size < LARGEST and spread > LEAST_SPREAD * max(1, size)
    return (0.0, 1.0) if is_plain else (float(known.min()), spread or 1.0)


def _score(table: Table, answers: Floats) -> float:
    """The accuracy, or R²; NaN if there is nothing to measure."""
    target = table[str(table.target)]
    if not len(table):
        return np.nan
    trial = Trial(target.values, answers, table.row_weights)
    return trial.accuracy() if target.labels else trial.of_regression()["r2"]
