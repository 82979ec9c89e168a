"""Growing a tree many nodes at a time, and how each algorithm chooses the column to split on."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.learning.limits import verify_size
from rulelang.stdlib.learning.trees.division import Division
from rulelang.stdlib.learning.trees.rows import Draft, Floats, NodeRows
from rulelang.stdlib.learning.trees.splits import ROUNDING, Candidates, Splitter
from rulelang.stdlib.limits import MOST_DEPTH_TIMES_ROWS, MOST_ROWS_IN_LEVEL, MOST_TREE_NODES, USUAL_DEPTH
from rulelang.stdlib.progress import stage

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


class _Children(NamedTuple):
    """Those of a group of splits, some of which have yet to grow."""

    depth: int
    first: int  # of their places in the tree
    means: Floats  # of their parents
    division: Division


def grow(
    splitter: Splitter,
    rows: NodeRows,
    merit: Merit,
    deepest: float,
    is_settled: Callable[[Draft], NDArray[np.bool_]],
    roots: int = 1,
) -> Draft:
    """A tree from each root. `is_settled` tells the nodes that are pure, or that pruning is sure to make leaves."""
    examples, size = splitter.examples, roots
    groups: dict[int, Draft] = {}  # by the place of the first node
    waiting: list[tuple[_Children, range]] = []
    rows_at = Counter[int]()  # that are still to part, by depth

    def add(depth: int, first: int, means: Floats, rows: NodeRows) -> None:
        """A group of nodes at one depth. The rows number them from 0."""
        nonlocal size
        group = groups[first] = examples.leaves(rows, means)
        is_open = (np.bincount(rows.nodes, minlength=len(group)) > 1) & ~is_settled(group)
        is_open &= group.counts.sum(axis=1) >= 2 * splitter.least_rows - ROUNDING
        if not (examples.features and is_open.any()) or depth >= deepest:
            return
        rows = rows.where(is_open[rows.nodes])
        rows_at[depth] += len(rows.nodes)
        _verify_rows(depth, rows_at[depth] / roots)
        _split(group, rows, splitter, merit)
        if not (count := int(group.branches.sum())):
            return
        hint = "Raise `min_rows`, or ignore columns of many labels."
        verify_size("The tree's nodes", (size + count) / roots, MOST_TREE_NODES, hint)
        division = Division(examples, group, rows.where(group.branches[rows.nodes] > 0))
        children = _Children(depth + 1, size, group.mean.repeat(group.branches), division)
        waiting.extend((children, span) for span in division.spans)
        group.first += size
        size += count

    with stage("level 1") as shown:
        add(0, 0, np.zeros(roots), rows)
        while waiting:
            (depth, first, means, division), span = waiting.pop()
            shown.note, rows = f"level {depth + 1:,}, with {size // roots:,} nodes so far", division.piece(span)
            add(depth, first + span.start, means[span.start : span.stop], rows._replace(nodes=rows.nodes - span.start))
    draft = Draft.joined([groups[first] for first in sorted(groups)])
    splitter.place_cuts(draft)
    return draft


def _split(group: Draft, rows: NodeRows, splitter: Splitter, merit: Merit) -> None:
    """Gives each node that has rows its best split, if it has one. Their children are numbered from 0.

    A cut is at the last value below it for now, which parts these rows just as its final place will.
    """
    examples = splitter.examples
    for nodes, found in splitter.candidates(group, rows):
        merits = merit(found, splitter)
        columns = (merits >= merits.max(axis=0) - ROUNDING).argmax(axis=0)
        best = columns, np.arange(len(nodes))
        sides = examples.values[columns, np.array([found.below[best], found.above[best]], np.intp)]
        group.cut[nodes], group.above[nodes] = np.where(examples.is_nominal[columns], np.nan, sides)
        group.column[nodes] = columns
        group.branches[nodes] = np.where(merits[best] > -np.inf, splitter.branch_counts[columns], 0)
    group.first = group.branches.cumsum() - group.branches


def _verify_rows(depth: int, rows: float) -> None:
    hint = "Fill the gaps with `prepare: impute`, or set `max_depth`."
    verify_size("The rows and parts of rows in one level of the tree", rows, MOST_ROWS_IN_LEVEL, hint)
    if depth > USUAL_DEPTH:
        what = f"At {depth:,} splits deep, the splits times the rows still to part"
        verify_size(what, depth * rows, MOST_DEPTH_TIMES_ROWS, "Set `max_depth`, or raise `min_rows`.")
