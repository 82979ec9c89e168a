"""One question, with three answers: yes, no and missing. That a value is missing often says much."""

from collections.abc import Iterator

import numpy as np

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Learner
from rulelang.stdlib.learning.ensembles.forest import LEAF, Forest
from rulelang.stdlib.learning.trees.information import bits
from rulelang.stdlib.learning.trees.rows import Floats

NEVER = 3e38  # as a threshold, only missing values jump; it fits a C float


class Stump(Learner):
    """Takes the question that leaves the least entropy. It is for labels, and gives a forest of one tree."""

    def fit(self, table: Table, generator: np.random.Generator) -> Forest:
        target, features = table[str(table.target)], table.features
        counts = np.zeros((len(table), len(target.labels or ())))
        counts[np.arange(len(table)), target.values.astype(int)] = table.row_weights
        _, place, threshold, branches = min(_best_questions(features, counts), key=lambda each: each[0])
        branches = np.where(branches.any(axis=1, keepdims=True), branches, counts.sum(axis=0))
        return Forest(
            np.array([each.labels is not None for each in features]),
            roots=np.array([0]),
            columns=np.array([place, place, LEAF, LEAF, LEAF]),
            thresholds=np.array([np.nanmax(features[place].values, initial=NEVER), threshold, 0, 0, 0]),
            jumps=np.array([4, 3, 0, 1, 2]),
            missing_jumps=np.array([1, 0, 0, 0, 0]),
            answers=branches / branches.sum(axis=1, keepdims=True),
            importances=(np.arange(len(features)) == place).astype(float),
            out_of_bag=np.nan,
        )


def _best_questions(features: tuple[Column, ...], counts: Floats) -> Iterator[tuple[float, int, float, Floats]]:
    """For each column: the entropy left, its place, the threshold, and the classes' weights in the three branches."""
    for place, column in enumerate(features):
        is_known = ~np.isnan(column.values)
        values, groups = np.unique(column.values[is_known], return_inverse=True)
        sums = [np.bincount(groups, each, max(1, len(values))) for each in counts[is_known].T]
        by_value: Floats = np.array(sums, float).T
        if column.labels and len(values):
            thresholds, no, yes = values, np.maximum(by_value.sum(axis=0) - by_value, 0), by_value
        else:
            halfway = values[:-1] / 2 + values[1:] / 2
            thresholds = np.append(np.where(halfway < values[1:], halfway, values[:-1]), NEVER)
            no = by_value.cumsum(axis=0)
            yes = no[-1] - no
        missing = counts[~is_known].sum(axis=0)
        left = _entropy(no) + _entropy(yes) + _entropy(missing)
        best = left.argmin()
        yield float(left[best]), place, float(thresholds[best]), np.array([no[best], yes[best], missing], float)


def _entropy(counts: Floats) -> Floats:
    """Times the weight of the rows."""
    return np.asarray(bits(counts, counts.sum(axis=-1, keepdims=True)).sum(axis=-1))
