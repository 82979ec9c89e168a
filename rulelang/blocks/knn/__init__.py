"""The `knn` block.

## How it answers

The answer is the neighbours' commonest class, or their mean. A tied vote goes to the class with the
nearest row. Numbers are scaled to 0..1 first, and missing inputs are left out of the distance. A
gap in a training row is filled as by `impute`.

A saved block lists its training rows in `cases`. A label there is its position in the input's list,
from 0.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.knn.explanation import neighbour_reasons
from rulelang.blocks.learning import Arrays, Family, Interface, Training
from rulelang.blocks.learning.writer import setting
from rulelang.blocks.learning.written import label_places, learner_kind, needed, numbers, one_of, shaped
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, constant
from rulelang.ir import accepts
from rulelang.ir.declarations import Definition
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import Accepts, BadValue
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.classifiers.neighbours import POWERS, WEIGHTS, Neighbours, NeighboursLearner
from rulelang.stdlib.learning.classifiers.search import NeighbourSearch
from rulelang.stdlib.limits import LARGEST_K
from rulelang.support.wording import counted
from rulelang.syntax import tree

_ANSWERS: Accepts[Any] = Accepts("a vector of labels or numbers", accepts.VECTOR.types, accepts.ANYTHING.convert)

K = Setting(
    "k", constant(accepts.whole_in(1, LARGEST_K)), 3, "How many neighbours vote. Any as near as the last vote too."
)
DISTANCE = Setting("distance", one_of(POWERS), "euclidean", "Two labels differ by 0 or 1 in either.")
WEIGHTING = Setting("weights", one_of(WEIGHTS), "equal", "How much each neighbour's vote counts.")
CASES: Setting[Any] = Setting(
    "cases", constant(accepts.ARRAY), None, "Written: a row of prepared inputs for each case."
)
ANSWERS: Setting[Any] = Setting("answers", constant(_ANSWERS), None, "Written: each case's label or number.")
COUNTS: Setting[Any] = Setting("counts", constant(accepts.VECTOR), None, "Written: each case's weight. Default: 1.")


class NeighboursFamily(Family[Neighbours]):
    noun = "nearest-neighbour model"

    def summary(self, fitted: Fitted) -> str:
        model = self.predictor(fitted)
        return f"the nearest {model.search.k:,} of {counted(len(model.answers), 'case')}"

    def cases(self, fitted: Fitted) -> tuple[str, NDArray[np.float64], NDArray[np.float64]]:
        return "cases", self.predictor(fitted).search.cases, self.predictor(fitted).answers.astype(float)

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return neighbour_reasons(fitted, self.predictor(fitted), probe)

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        model, labels = self.predictor(fitted), fitted.target.labels
        answers = np.array(labels)[model.answers.astype(int)] if labels else model.answers
        return [
            setting(K.name, model.search.k),
            setting(DISTANCE.name, model.settings.distance),
            setting(WEIGHTING.name, model.settings.weights),
            setting(CASES.name, arrays.expression(model.search.cases)),
            setting(ANSWERS.name, arrays.expression(answers)),
            *([setting(COUNTS.name, arrays.expression(model.counts))] if (model.counts != 1).any() else []),
        ]


def _define(frame: Training | Interface, settings: Settings, scope: Scope) -> Definition:
    learner = NeighboursLearner(settings[K], settings[DISTANCE], settings[WEIGHTING])
    if isinstance(frame, Training):
        _verify_k(len(frame.target.values), settings, scope)
        return frame.definition(NeighboursFamily(), learner)
    return frame.definition(NeighboursFamily(), _written(frame, learner, settings, scope))


def _verify_k(cases: int, settings: Settings, scope: Scope) -> None:
    if K in settings and settings[K] > cases:
        scope.error(settings.written[K.name].span, f"`k` is {settings[K]:,}, with only {counted(cases, 'case')}.")


def _written(interface: Interface, learner: NeighboursLearner, settings: Settings, scope: Scope) -> Neighbours:
    features, [target] = interface.features, interface.outputs
    cases = numbers(CASES, settings, (None, "case"), (len(features), "input"))
    for column, values in zip(features, cases.T, strict=True):
        if column.labels and not np.isin(values, range(len(column.labels))).all():
            raise BadValue(f"In `cases`, `{column.name}` must be a label's place, from 0 to {len(column.labels) - 1}.")
    each_case, given = (len(cases), "case"), needed(ANSWERS, settings)
    answers = label_places(given, target) if target.labels else accepts.converted(given, accepts.VECTOR, "`answers`")
    counts = numbers(COUNTS, settings, each_case) if COUNTS in settings else np.ones(len(cases))
    if (counts <= 0).any():
        raise BadValue("`counts` must be above 0.")
    _verify_k(len(cases), settings, scope)
    has_labels = tuple(each.labels is not None for each in features)
    search = NeighbourSearch(cases, has_labels, min(learner.k, len(cases)), POWERS[learner.distance])
    return Neighbours(learner, search, shaped(answers, ANSWERS.name, each_case), counts, len(target.labels or ()))


KNN = learner_kind(
    "Predicts a class or a number from the nearest known cases.",
    "a `knn`",
    _define,
    of_both=(K, DISTANCE, WEIGHTING),
    of_written=(CASES, ANSWERS, COUNTS),
)
