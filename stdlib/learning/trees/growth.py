"""Growing a tree a level at a time, and how each algorithm chooses the column to split on."""

from collections.abc import Callable
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.learning.limits import verify_size
from rulelang.stdlib.learning.trees.rows import Draft, Floats, NodeRows
from rulelang.stdlib.learning.trees.splits import ROUNDING, Candidates, Splitter, first_best
from rulelang.stdlib.limits import MOST_DEPTH_TIMES_ROWS, MOST_TREE_NODES, USUAL_DEPTH
from rulelang.stdlib.progress import counting

# Gives a merit, or -inf, for each column and node.
Merit: TypeAlias = Callable[[Candidates, Splitter], Floats]

MANY_LABELS = 0.3  # of the number of rows
NEARLY_AVERAGE = 1e-3


def information_gain(candidates: Candidates, splitter: Splitter) -> Floats:
    """ID3. A split that gains nothing is still made, since those below it may gain."""
    return candidates.gain


def gain_ratio(candidates: Candidates, splitter: Splitter) -> Floats:
    """C4.5, among the columns of at least average gain. A threshold pays for the bits that name it."""
    gain = candidates.gain - candidates.cost
    is_possible = gain > np.where(splitter.examples.is_nominal, -np.inf, ROUNDING)[:, None]
    # A column with nearly a label for each row would lift the average beyond the reach of the others.
    is_typical = np.ones(len(gain), bool)
    is_typical[splitter.nominal] = splitter.label_counts < MANY_LABELS * len(splitter.examples.rows.places)
    is_averaged = is_possible & is_typical[:, None] if is_typical.any() else is_possible
    average = gain.sum(axis=0, where=is_averaged) / np.maximum(is_averaged.sum(axis=0), 1)
    is_eligible = is_averaged.any(axis=0) & (gain > ROUNDING) & (gain >= average - NEARLY_AVERAGE)
    return np.where(is_eligible, gain / np.maximum(candidates.information, ROUNDING), -np.inf)


def variance_reduction(candidates: Candidates, splitter: Splitter) -> Floats:
    """A split into many branches is judged by what it gains for each bit, or it would always win."""
    return candidates.gain / np.maximum(candidates.information, 1)


def grow(
    splitter: Splitter,
    rows: NodeRows,
    merit: Merit,
    deepest: float,
    is_settled: Callable[[Draft], NDArray[np.bool_]],
    roots: int = 1,
) -> Draft:
    """A tree from each root. `is_settled` tells the nodes that are pure, or that pruning is sure to make leaves."""
    examples = splitter.examples
    levels, size = [examples.leaves(rows, np.zeros(roots))], roots
    for depth in counting("level", count()):
        level = levels[-1]
        is_open = (np.bincount(rows.nodes, minlength=len(level)) > 1) & ~is_settled(level)
        is_open &= level.counts.sum(axis=1) >= 2 * splitter.least_rows - ROUNDING
        if not (examples.features and is_open.any()) or depth >= deepest:
            break
        rows = rows.where(is_open[rows.nodes])
        if depth > USUAL_DEPTH:
            what = f"At {depth:,} splits deep, the splits times the rows still to part"
            verify_size(
                what, depth * len(rows.nodes) / roots, MOST_DEPTH_TIMES_ROWS, "Set `max_depth`, or raise `min_rows`."
            )
        ranks = np.zeros((2, len(level)), np.intp)
        for nodes, found in splitter.candidates(level, rows):
            merits = merit(found, splitter)
            columns = first_best(merits, axis=0)
            best = columns, np.arange(len(nodes))
            level.column[nodes], ranks[:, nodes] = columns, (found.below[best], found.above[best])
            level.branches[nodes] = np.where(merits[best] > -np.inf, splitter.branch_counts[columns], 0)
        splitter.place_cuts(level, ranks)
        level.first = level.branches.cumsum() - level.branches
        if not (children := int(level.branches.sum())):
            break
        size += children
        verify_size(
            "The tree's nodes", size / roots, MOST_TREE_NODES, "Raise `min_rows`, or ignore columns of many labels."
        )
        rows = examples.divide(level, rows.where(level.branches[rows.nodes] > 0))
        levels.append(examples.leaves(rows, level.mean.repeat(level.branches)))
    return Draft.of_levels(levels)
