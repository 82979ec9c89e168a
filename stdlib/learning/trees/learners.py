"""ID3, C4.5 and regression trees, and the predictor that they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.graph import Number
from rulelang.stdlib.learning import Learner, Predictor
from rulelang.stdlib.learning.limits import verify_squarable
from rulelang.stdlib.learning.splits import inner_folds
from rulelang.stdlib.learning.trees.growth import gain_ratio, grow, information_gain, variance_reduction
from rulelang.stdlib.learning.trees.pruning import (
    FOLDS,
    collapse,
    is_beyond_improving,
    is_pure,
    prune_by_error,
    pruned_by_cost,
)
from rulelang.stdlib.learning.trees.rows import Draft, Floats, NodeRows, TreeExamples
from rulelang.stdlib.learning.trees.splits import Splitter
from rulelang.stdlib.learning.trees.tree import Leaf, Split, SplitTest, Tree
from rulelang.stdlib.learning.trees.walk import TreeWalk

COUNT_DECIMALS = 4  # keeps a saved tree readable; it is rounded here so that both give the same answers


@dataclass(frozen=True, eq=False)
class TreePredictor(Predictor):
    tree: Tree
    has_counts: bool = True  # if not, each leaf stands for one row

    @cached_property
    def _walk(self) -> TreeWalk:
        return TreeWalk(self.tree)

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        return self._walk.outputs_for(inputs)

    def predict_table(self, table: Table) -> Floats:
        return self._walk.outputs_of_rows(
            np.array([x.values for x in table.features]).reshape(len(table.features), len(table)).T
        )


@dataclass(frozen=True)
class ID3(Learner):
    """`min_rows` is the least weight in at least two branches of each split."""

    min_rows: float = 1
    max_depth: float = math.inf

    def fit(self, table: Table, generator: np.random.Generator) -> TreePredictor:
        examples = TreeExamples(table)
        draft = grow(Splitter(examples, self.min_rows, False), examples.rows, information_gain, self.max_depth, is_pure)
        collapse(draft)
        return _finished(draft, examples)


@dataclass(frozen=True)
class C45(Learner):
    min_rows: float = 2
    max_depth: float = math.inf
    prune: bool = True
    confidence: float = 0.25

    def fit(self, table: Table, generator: np.random.Generator) -> TreePredictor:
        examples = TreeExamples(table)
        is_doomed = partial(is_beyond_improving, least_rows=self.min_rows, confidence=self.confidence)
        splitter = Splitter(examples, self.min_rows, True)
        draft = grow(splitter, examples.rows, gain_ratio, self.max_depth, is_doomed if self.prune else is_pure)
        collapse(draft)
        if self.prune:
            prune_by_error(draft, examples, self.confidence)
        return _finished(draft, examples)


@dataclass(frozen=True)
class RegressionTree(Learner):
    min_rows: float = 2
    max_depth: float = math.inf
    prune: bool = True

    def fit(self, table: Table, generator: np.random.Generator) -> TreePredictor:
        examples = TreeExamples(table)
        verify_squarable(table[str(table.target)])
        splitter = Splitter(examples, self.min_rows, False)

        def grown(rows: NodeRows, least_error: float = 0.0, roots: int = 1) -> Draft:
            return grow(splitter, rows, variance_reduction, self.max_depth, lambda x: x.error <= least_error, roots)

        if not (self.prune and len(examples.rows.places) > 1):
            return _finished(grown(examples.rows), examples)
        return _finished(pruned_by_cost(grown, examples, generator, inner_folds(table, FOLDS, generator)), examples)


def _finished(draft: Draft, examples: TreeExamples) -> TreePredictor:
    """A leaf that no row came to answers as its parent would."""
    order = np.concatenate(draft.levels())
    branches, counts = draft.branches[order], draft.counts[order].round(COUNT_DECIMALS)
    parents = np.append(0, order.repeat(branches))
    winners = np.where(counts.any(axis=1), counts.argmax(axis=1), draft.counts.argmax(axis=1)[parents])
    answers = winners.astype(float) if examples.class_count else draft.mean[order]

    def test(column: int, cut: float) -> SplitTest:
        if (labels := examples.features[column].labels) is None:
            return SplitTest(column, (0, 1), (cut,))
        return SplitTest(column, tuple(each if math.isnan(cut) else int(each > cut) for each in range(len(labels))))

    def node(end: int, branches: int, column: int, cut: float, answer: float, counts: list[float]) -> Split | Leaf:
        if branches:
            return Split(test(column, cut), tuple(range(end - branches, end)))
        return Leaf(float(f"{answer:.15g}"), tuple(counts))

    fields = 1 + branches.cumsum(), branches, draft.column[order], draft.cut[order], answers, counts
    return TreePredictor(Tree(tuple(map(node, *(each.tolist() for each in fields))), examples.class_count))
