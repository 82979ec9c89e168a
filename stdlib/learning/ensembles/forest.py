"""A random forest's prediction: a few tables, and a loop within a loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph import LookupTable, Number, equal, indexable, is_nan, loop, negation, select
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.learning import Predictor
from rulelang.stdlib.learning.trees.rows import Floats

LEAF = -1
MOST_BRANCHES = 20_000  # As `if`s, more nodes would take long to compile, and the tables are as small.
MOST_SELECTS = 7  # So few nodes, as in a stump, are quicker with no loop even if all are computed.


@dataclass(frozen=True, eq=False)
class Forest(Predictor):
    """The nodes of all trees in one list. A case goes on to the next node, or else jumps.

    It jumps if its number exceeds the threshold, or if its label's index is the threshold.
    """

    is_labelled: NDArray[np.bool_]  # for each feature
    roots: NDArray[np.intp]
    columns: NDArray[np.intp]  # or `LEAF`
    thresholds: Floats
    jumps: NDArray[np.intp]  # a node; for a leaf, a row of `answers`
    missing_jumps: NDArray[np.intp]  # 1 if a missing value jumps
    answers: Floats
    importances: Floats
    out_of_bag: float

    @cached_property
    def _tables(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp], Floats]:
        """The splits in order, the number of each node, the two that follow each split, and the different answers.

        The splits are numbered first. A leaf's number is that of its answers, counted on from there.
        """
        splits, order = np.flatnonzero(self.columns > LEAF), np.lexsort(self.answers.T[::-1])
        rising, rows = self.answers[order], np.empty_like(order)
        is_new = np.append(True, (rising[1:] != rising[:-1]).any(axis=1))
        rows[order] = is_new.cumsum() - 1  # `unique` takes ten times as long over rows.
        numbers = len(splits) + rows[np.where(self.columns > LEAF, 0, self.jumps)]
        numbers[splits] = np.arange(len(splits))
        return splits, numbers, numbers[np.column_stack([splits + 1, self.jumps[splits]])], rising[is_new]

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        answers_of, count = self.by_tree(inputs), len(self.roots)
        sums: Sequence[Number] = [0.0] * self.answers.shape[1]

        def with_tree(index: Number, *sums: Number) -> Sequence[Number]:
            return [so_far + answer for so_far, answer in zip(sums, answers_of(index), strict=True)]

        if len(self.columns) <= (MOST_BRANCHES if active_graph().branches else MOST_SELECTS):
            sums = reduce(lambda so_far, index: with_tree(index, *so_far), range(count), sums)
        else:
            sums = loop(count, with_tree, sums)
        return [each / count for each in sums]

    def by_tree(self, inputs: Sequence[Number]) -> Callable[[Number], Sequence[Number]]:
        """Gives the answers of the tree with an index. If that is known, the tree is traced as nested choices."""
        splits, numbers, following, answers = self._tables
        # Each table has a spare entry, since a forest may have no split at all.
        roots, successors = LookupTable(numbers[self.roots]), LookupTable(np.append(following, 0))
        # Where a missing value jumps, a loop reads a second copy of the inputs, in which it is infinite.
        values = indexable([*inputs, *(select(is_nan(x), np.inf, x) for x in inputs if self.missing_jumps.any())])
        columns, thresholds, is_labelled = (
            LookupTable(np.append(each[splits], 0))
            for each in (
                self.columns + len(inputs) * (self.missing_jumps > 0),
                self.thresholds,
                self.is_labelled[self.columns],
            )
        )
        outputs = [LookupTable(each) for each in answers.T]

        def jumps(node: Number) -> Any:
            column, threshold = columns[node], thresholds[node]
            passes = values[column] > threshold
            if isinstance(column, float) and column >= len(inputs):
                passes = negation(values[column - len(inputs)] <= threshold)  # This needs no copy.
            if not self.is_labelled.any():
                return passes
            return select(is_labelled[node] > 0, equal(values[column], threshold) | (values[column] >= np.inf), passes)

        def chosen(node: Any) -> Number:
            if node >= len(splits):
                return float(node - len(splits))
            return select(jumps(node), chosen(successors[2 * node + 1]), chosen(successors[2 * node]))

        def descend(_: Number, node: Number) -> Sequence[Number]:
            return [successors[2 * node + select(jumps(node), 1.0, 0.0)]]

        def answers_of(index: Number) -> Sequence[Number]:
            if isinstance(root := roots[index], float):
                row = chosen(root)
            else:
                row = loop(len(splits), descend, [root], lambda _, node: node < len(splits))[0] - len(splits)
            return [output[row] for output in outputs]

        return answers_of


def joined(forests: Sequence[Forest]) -> Forest:
    """All their trees. The scores are the first's."""
    roots, jumps, nodes, leaves = [], [], 0, 0
    for each in forests:
        roots.append(each.roots + nodes)
        jumps.append(each.jumps + np.where(each.columns == LEAF, leaves, nodes))
        nodes, leaves = nodes + len(each.columns), leaves + len(each.answers)
    return replace(
        forests[0],
        roots=np.concatenate(roots),
        columns=np.concatenate([each.columns for each in forests]),
        thresholds=np.concatenate([each.thresholds for each in forests]),
        jumps=np.concatenate(jumps),
        missing_jumps=np.concatenate([each.missing_jumps for each in forests]),
        answers=np.concatenate([each.answers for each in forests]),
    )
