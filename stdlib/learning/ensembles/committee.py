"""Predictors of any kinds, whose answers are averaged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulelang.stdlib import graph
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import Buffer, Number, equal, is_nan, loop, select
from rulelang.stdlib.learning import Fitted, Predictor
from rulelang.stdlib.learning.ensembles.forest import Forest, joined
from rulelang.stdlib.learning.learner import matched, most_likely
from rulelang.stdlib.learning.trees.learners import TreePredictor
from rulelang.stdlib.learning.trees.rows import Floats
from rulelang.stdlib.learning.trees.tree import Leaf, Split, SplitTest, Tree
from rulelang.stdlib.learning.trees.walk import TreeWalk


@dataclass(frozen=True, eq=False)
class Committee(Predictor):
    """Each member reads some of `features`, by name, and has the committee's own target."""

    features: tuple[Column, ...]
    members: tuple[Fitted, ...]
    weights: tuple[float, ...]
    by_majority: bool = False  # each member votes for one label; of numbers, the weighted median wins

    @property
    def _takes_median(self) -> bool:
        return self.by_majority and not self.members[0].target.labels

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        weights = graph.LookupTable(self.weights)
        if self._takes_median:
            numbers = Buffer(len(self.members))

            def keep(index: Number, answers: Sequence[Number], _: Sequence[Number]) -> Sequence[Number]:
                numbers.store(index, answers[0])
                return []

            self._over_members(inputs, keep, [])
            return [self._median(numbers, weights)]
        zeros = [0.0] * len(self.members[0].target.labels or [0])
        sums = self._over_members(
            inputs, lambda index, answers, sums: self._added(sums, answers, weights[index]), zeros
        )
        return [each / sum(self.weights) for each in sums]

    def _over_members(
        self, inputs: Sequence[Number], take: Callable[..., Sequence[Number]], values: Sequence[Number]
    ) -> Sequence[Number]:
        """`values = take(index, answers, values)` for each member."""
        if answers_of := self._by_index(inputs):
            return loop(len(self.members), lambda index, *so_far: take(index, answers_of(index), so_far), values)
        given = {column.name: (value, column) for value, column in zip(inputs, self.features, strict=True)}
        for index, member in enumerate(self.members):
            own = [_recoded(*given[column.name], column) for column in member.inputs]
            values = take(float(index), member.predictor.predict(member.prepared(own)), values)
        return values

    def _median(self, numbers: Buffer, weights: graph.LookupTable) -> Number:
        """The least number that has half of the weight at or below it."""

        def consider(index: Number, least: Number) -> Sequence[Number]:
            number = numbers[index]
            [below] = loop(
                len(numbers), lambda at, so_far: [so_far + select(numbers[at] <= number, weights[at], 0.0)], [0.0]
            )
            return [select(is_nan(number) | ((below >= sum(self.weights) / 2) & (number < least)), number, least)]

        return loop(len(numbers), consider, [np.inf])[0]

    def predict_table(self, table: Table) -> Floats:
        answers = (member.predict_table(table) for member in self.members)
        if self._takes_median:
            numbers = np.hstack(list(answers))
            return np.asarray(np.quantile(numbers, 0.5, 1, keepdims=True, method="inverted_cdf", weights=self.weights))
        sums: Sequence[Number] = [0.0] * len(self.members[0].target.labels or [0])
        for each, weight in zip(answers, self.weights, strict=True):
            sums = self._added(sums, list(each.T), weight)
        return np.transpose([np.asarray(each, float) / sum(self.weights) for each in sums])

    def _added(self, sums: Sequence[Number], answers: Sequence[Number], weight: Number) -> Sequence[Number]:
        if self.by_majority:
            winner = most_likely(answers)
            # A member with no answer leaves the committee with none.
            answers = [
                select(is_nan(each), each, select(equal(winner, float(label)), 1.0, 0.0))
                for label, each in enumerate(answers)
            ]
        return [so_far + weight * answer for so_far, answer in zip(sums, answers, strict=True)]

    def _by_index(self, inputs: Sequence[Number]) -> Callable[[Number], Sequence[Number]] | None:
        """Single trees that read the inputs as they are share their tables, so that one loop serves them all."""
        if not all(map(self._reads_as_is, self.members)):
            return None
        predictors = [each.predictor for each in self.members]
        trees = [each.tree for each in predictors if isinstance(each, TreePredictor)]
        if len(trees) == len(predictors):
            walk = TreeWalk(_under_one_root(trees, len(inputs)))
            return lambda index: walk.outputs_for([*inputs, index])
        stumps = [each for each in predictors if isinstance(each, Forest) and len(each.roots) == 1]
        return joined(stumps).by_tree(inputs) if len(stumps) == len(predictors) else None

    def _reads_as_is(self, member: Fitted) -> bool:
        return (
            not (member.transforms or member.ranges)
            and len(member.inputs) == len(self.features)
            and all(
                (own.name, own.labels) == (ours.name, ours.labels) and own.gaps in ((), ours.gaps)
                for own, ours in zip(member.inputs, self.features, strict=True)
            )
        )


def _under_one_root(trees: Sequence[Tree], column: int) -> Tree:
    """Its first split is on this column, which holds a tree's index."""
    nodes: list[Split | Leaf] = []
    roots = []
    for each in trees:
        roots.append(root := 1 + len(nodes))
        nodes += [
            replace(node, children=tuple(root + child for child in node.children)) if isinstance(node, Split) else node
            for node in each.nodes
        ]
    return Tree((Split(SplitTest(column, tuple(range(len(roots)))), tuple(roots)), *nodes), trees[0].class_count)


def _recoded(value: Number, column: Column, like: Column) -> Number:
    """A label's index among the other column's labels."""
    if column.labels is None or column.labels == like.labels:
        return value
    indexes = matched(replace(column, values=np.arange(len(column.labels), dtype=float)), like).values
    index = graph.LookupTable(np.nan_to_num(indexes, nan=-1))[value]
    return select(is_nan(value) | (index < 0), np.nan, index)
