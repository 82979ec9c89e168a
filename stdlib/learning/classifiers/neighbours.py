"""k nearest neighbours, for classes and for numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.graph import Buffer, LookupTable, Number, divide, fold, maximum, minimum, select, total
from rulelang.stdlib.learning import Learner, Predictor, Step
from rulelang.stdlib.learning.classifiers.search import Array, NeighbourSearch
from rulelang.stdlib.learning.learner import feature_rows
from rulelang.stdlib.learning.preparation import Impute, Normalize

POWERS = {"euclidean": 2, "manhattan": 1}
WEIGHTS = ("equal", "inverse_distance")
LEAST_DISTANCE = 1e-20  # so an exact match outweighs all others, even in single precision


@dataclass(frozen=True)
class NeighboursLearner(Learner):
    k: int = 3
    distance: str = "euclidean"
    weights: str = "equal"

    @property
    def default_steps(self) -> tuple[Step, ...]:
        return (Normalize(),)

    def fit(self, table: Table, generator: np.random.Generator) -> "Neighbours":
        if gapped := tuple(each.name for each in table.features if np.isnan(each.values).any()):
            table = Impute(gapped).fit(table)[1][0].on_table(table)
        cases = np.array([each.values for each in table.features]).T
        has_labels = tuple(each.labels is not None for each in table.features)
        search = NeighbourSearch(cases, has_labels, min(self.k, len(table)), POWERS[self.distance])
        target = table[str(table.target)]
        counts = table.row_weights
        return Neighbours(self, search, target.values, counts, len(target.labels or ()))


@dataclass(frozen=True, eq=False)
class Neighbours(Predictor):
    settings: NeighboursLearner
    search: NeighbourSearch
    answers: Array  # of each case
    counts: Array  # how much each case weighs
    classes: int  # 0 for a numeric target

    def vote(self, count: Any, distance: Any) -> Any:
        return count if self.settings.weights == "equal" else count / maximum(distance, LEAST_DISTANCE)

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        answers, counts = LookupTable(self.answers), LookupTable(self.counts)
        sums, nearest = Buffer(self.classes or 2), Buffer(self.classes or 1, np.inf)

        def visit(case: Number, distance: Number) -> None:
            vote, answer = self.vote(counts[case], distance), answers[case]
            if self.classes:
                sums.store(answer, sums[answer] + vote)
                nearest.store(answer, minimum(nearest[answer], distance))
            else:
                sums.store(0, sums[0] + vote * answer)
                sums.store(1, sums[1] + vote)

        farthest = self.search.trace(inputs, visit)
        if not self.classes:
            return [sums[0] / sums[1]]
        classes = range(self.classes)
        return _shares([sums[each] for each in classes], [nearest[each] for each in classes], farthest)

    @np.errstate(all="ignore")
    def predict_table(self, table: Table) -> Array:
        if self.search.repays_compiling(points := feature_rows(table)):
            return super().predict_table(table)
        sums, farthest = np.zeros((self.classes or 2, len(table))), np.zeros(len(table))
        nearest = np.full_like(sums, np.inf)
        for point, case, distance in self.search.pairs(points):
            votes, answers = self.vote(self.counts[case], distance), self.answers[case]
            if self.classes:
                np.add.at(sums, (answers.astype(int), point), votes)
                np.minimum.at(nearest, (answers.astype(int), point), distance)
                np.maximum.at(farthest, point, distance)
            else:
                np.add.at(sums[0], point, votes * answers)
                np.add.at(sums[1], point, votes)
        return np.array(_shares(list(sums), list(nearest), farthest) if self.classes else [sums[0] / sums[1]]).T


def _shares(votes: Sequence[Number], nearest: Sequence[Number], farthest: Any) -> list[Number]:
    """Of classes that tie for the most votes, the one with the nearest neighbour gets a hair more."""
    most = fold(maximum, votes)
    leads = [each >= most * (1 - 1e-12) for each in votes]
    is_tie = (total(select(each, 1.0, 0.0) for each in leads) > 1) & (farthest > 0)
    votes = [
        select(is_tie & is_leader, most * (1 + 1e-6 * (1 - divide(distance, farthest))), vote)
        for vote, distance, is_leader in zip(votes, nearest, leads, strict=True)
    ]
    whole = total(votes)
    return [each / whole for each in votes]
