"""Naive Bayes, over numbers, labels and words together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import LookupTable, Number, exp, fold, is_nan, maximum, minimum, select, total
from rulelang.stdlib.learning import Learner, LearningError, Predictor
from rulelang.stdlib.learning.limits import verify_summable
from rulelang.stdlib.learning.moments import is_constant
from rulelang.stdlib.learning.transforms import WordColumn

Array = NDArray[np.float64]

IMPOSSIBLE = -1e4  # stands for the log of 0, so that there is an answer even if every class is ruled out


@dataclass(frozen=True, eq=False)
class Normal:
    """A bell curve for each class."""

    means: Array
    deviations: Array

    def logs(self, x: Number) -> list[Number]:
        if not np.ptp(self.means) and not np.ptp(self.deviations):  # it tells nothing, but could swamp what does
            return [0.0] * len(self.means)
        scores = [
            (x - mean) / spread for mean, spread in zip(self.means.tolist(), self.deviations.tolist(), strict=True)
        ]
        pairs = zip(scores, np.log(self.deviations).tolist(), strict=True)
        return [-0.5 * minimum(z * z, 1e30) - log_deviation for z, log_deviation in pairs]


@dataclass(frozen=True, eq=False)
class Categorical:
    shares: Array  # a row for each class, and a column for each label

    def logs(self, x: Number) -> list[Number]:
        logs = _logs(self.shares)
        if isinstance(x, np.ndarray):
            return list(logs[:, np.nan_to_num(x).astype(int)])
        return [LookupTable(row)[select(is_nan(x), 0.0, x)] for row in logs]


@dataclass(frozen=True, eq=False)
class Word:
    """One term of the multinomial model, in which a word that is absent is no evidence."""

    shares: Array  # of all the words in each class's texts

    def logs(self, x: Number) -> list[Number]:
        return [x * each for each in _logs(self.shares).tolist()]


Likelihood = Normal | Categorical | Word


def _logs(shares: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(np.log(shares), IMPOSSIBLE))


@dataclass(frozen=True, eq=False)
class Bayes(Predictor):
    priors: Array
    likelihoods: tuple[Likelihood, ...]  # one for each input
    takes_arrays = True

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        evidence = [
            [select(is_nan(x), 0.0, each) for each in likelihood.logs(x)]
            for likelihood, x in zip(self.likelihoods, inputs, strict=True)
        ]
        logs = [
            total(terms) + float(np.log(prior)) if prior else -np.inf
            for prior, *terms in zip(self.priors, *evidence, strict=True)
        ]
        highest = fold(maximum, logs)
        odds = [exp(each - highest) for each in logs]
        whole = total(odds)
        return [each / whole for each in odds]


@dataclass(frozen=True)
class BayesLearner(Learner):
    smoothing: float = 1.0  # added to the count of each label or word in each class

    @property
    def forgets_unseen_labels(self) -> bool:
        return True

    def fit(self, table: Table, generator: np.random.Generator) -> Bayes:
        target = table[str(table.target)]
        if target.labels is None:
            raise LearningError(f"Naive Bayes predicts classes, and `{target.name}` holds amounts.")
        members = np.zeros((len(target.labels), len(table)))  # each row's weight in each class
        classes = target.values.astype(int)
        members[classes, np.arange(len(table))] = table.row_weights
        words = self._words(table.features, members)
        likelihoods = tuple(words.get(each) or self._likelihood(each, classes, members) for each in table.features)
        return Bayes(members.sum(axis=1) / members.sum(), likelihoods)

    def _words(self, features: Sequence[Column], members: Array) -> dict[Column, Word]:
        texts: dict[str, list[Column]] = {}
        for each in features:
            if isinstance(each, WordColumn) and np.isin(each.values, (0, 1)).all():  # else a later step rescaled it
                texts.setdefault(each.text, []).append(each)
        words: dict[Column, Word] = {}
        for columns in texts.values():
            shares = self._shares(np.column_stack([members @ each.values for each in columns]))
            words.update(zip(columns, map(Word, shares.T), strict=True))
        return words

    def _shares(self, counts: Array) -> Array:
        counts = np.where(counts.any(axis=1, keepdims=True), counts + self.smoothing, 1.0)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def _likelihood(self, column: Column, classes: NDArray[np.intp], members: Array) -> Normal | Categorical:
        values = np.ascontiguousarray(column.values)
        if not (known := ~np.isnan(values)).all():
            values, classes, members = values[known], classes[known], members[:, known]
        if column.labels is None:
            verify_summable(column)
            return _normal(values, classes, members)
        counts = np.array([np.bincount(values.astype(int), each, len(column.labels)) for each in members], float)
        return Categorical(self._shares(counts))


def _normal(values: Array, classes: NDArray[np.intp], members: Array) -> Normal:
    ordered, sizes = np.sort(values), members.sum(axis=1)
    steps = np.count_nonzero(ordered[1:] != ordered[:-1])
    if not steps or is_constant(ordered):
        return Normal(np.zeros(len(sizes)), np.ones(len(sizes)))
    low, extent = ordered[0], ordered[-1] - ordered[0]
    values = (values - low) / extent  # so that squares can't overflow
    with np.errstate(invalid="ignore"):
        means = members @ values / sizes
        variances = members @ (values - means[classes]) ** 2 / sizes
    if not sizes.all():  # a class with no values of its own is like all the rows together
        means[sizes == 0], variances[sizes == 0] = values.mean(), values.var()
    # Rounding to the column's usual step hides this much spread, so no class is surer than that.
    return Normal(low + extent * means, extent * np.sqrt(np.maximum(variances, 1 / (12 * steps**2))))
