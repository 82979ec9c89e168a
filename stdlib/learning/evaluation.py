"""Trying predictors on rows that they did not learn from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import is_newest_first
from rulelang.stdlib.graph import Number
from rulelang.stdlib.learning.learner import Fitted, Learner, Predictor, has_target, is_unseen, matched, with_target
from rulelang.stdlib.learning.metrics import Array, Trial
from rulelang.stdlib.learning.refitting import refitted
from rulelang.stdlib.learning.splits import Fold
from rulelang.stdlib.learning.steps import LearningError


@dataclass(frozen=True)
class _Constant(Predictor):
    answers: tuple[float, ...]

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        return self.answers


class Baseline(Learner):
    """Always answers with the commonest class, or the mean."""

    def fit(self, table: Table, generator: np.random.Generator) -> Predictor:
        target = table[str(table.target)]
        if target.labels is None:
            return _Constant((float(np.average(target.values, weights=table.weights)),))
        commonest = np.bincount(target.values.astype(int), table.weights).argmax()
        return _Constant(tuple(float(each == commonest) for each in range(len(target.labels))))


def with_all_labels(target: Column, others: Sequence[Column]) -> Column:
    """The target with the others' labels too, so that a class that one of them lacks counts as a wrong answer."""
    if target.labels is None:
        return target
    labels = dict.fromkeys(target.labels)
    for other in others:
        unknown = other.values[np.isnan(matched(other, target).values) & ~np.isnan(other.values)]
        numbers = (repr(each + 0.0).removesuffix(".0") for each in np.unique(unknown).tolist())
        if other.labels:
            places = matched(replace(other, values=np.arange(len(other.labels), dtype=float)), target).values
            labels |= dict.fromkeys(label for label, place in zip(other.labels, places, strict=True) if np.isnan(place))
        else:
            labels |= dict.fromkeys(numbers)
    return replace(target, labels=tuple(labels))


def try_out(fitted: Fitted, rows: Table, target: Column) -> Trial:
    """A row with no target is only a step. The trial's classes are `target`'s, which include the predictor's."""
    is_turned = bool(fitted.predictor.initial_state) and is_newest_first(rows)
    answers = fitted.predict_table(rows.take(slice(None, None, -1)))[::-1] if is_turned else fitted.predict_table(rows)
    answers, rows = answers[has_target(rows)], with_target(rows)
    if not np.isfinite(answers).all():
        raise LearningError("A test row has no finite answer.", "Look for missing or infinite inputs.")
    if target.labels:
        own, answers = answers, np.zeros((len(rows), len(target.labels)))
        places = matched(replace(fitted.target, values=np.arange(own.shape[1], dtype=float)), target).values
        np.add.at(answers.T, places.astype(int), own.T)
    weights = rows.row_weights
    return Trial(matched(rows[str(rows.target)], target).values, answers, weights)


def fold_trials(
    table: Table, folds: Iterable[Fold], fit: Callable[[Table, int], Fitted], target: Column
) -> list[Trial]:
    """`fit` is given the rows to learn from, and the trial's number."""
    return [try_out(fit(rows, trial), test, target) for trial, (rows, test) in enumerate(parted(table, folds), 1)]


def parted(table: Table, folds: Iterable[Fold]) -> Iterator[tuple[Table, Table]]:
    """The rows to learn from and those to test on, for each fold."""
    for training, test in widened(table, folds):
        whole = refitted(table, training)
        yield whole.take(training), whole.take(test)


def widened(table: Table, folds: Iterable[Fold]) -> Iterator[Fold]:
    """Folds are of the rows that have a target. Any other goes with the next of those, which it leads up to."""
    known = has_target(table)
    places = np.minimum(np.cumsum(known) - known, known.sum() - 1)
    if table.groups:  # The last rows of a group lead up to nothing, and stay with the rows before them.
        places = np.maximum(places - (table.groups.values[known][places] != table.groups.values), 0)
    return (Fold(training[places], test[places]) for training, test in folds)


def unseen_labels(inputs: Sequence[Column], rows: Table) -> tuple[int, list[str]]:
    """How many of the rows have a label that these inputs lack, and in which columns."""
    unseen = {each.name: is_unseen(rows[each.name], each) for each in inputs}
    return int(np.any(list(unseen.values()), axis=0).sum()), [name for name, each in unseen.items() if each.any()]


@dataclass(frozen=True, eq=False)
class TestScores:
    """Each measure is of all the test rows of one repeat together, and then the mean over the repeats."""

    measures: dict[str, float]
    trials: Array  # the accuracy, or the RMSE, of each fold of each repeat
    confusion: Array | None = None
    roc: Array | None = None
    repeats: tuple[Trial, ...] = ()  # the test rows of each, with the answers to them
    unseen: float = 0.0  # test rows with a label that the model had not learned
    unseen_in: tuple[str, ...] = ()  # the columns of those labels

    @property
    def spread(self) -> float:
        return float(self.trials.std(ddof=1)) if len(self.trials) > 1 else np.nan


def scored(repeats: Sequence[list[Trial]], is_classifier: bool, positive: int | None) -> TestScores:
    pooled, trials = list(map(Trial.pooled, repeats)), [trial for each in repeats for trial in each]
    measured = [each.of_classifier(positive) if is_classifier else each.of_regression() for each in pooled]
    measures = {name: float(np.mean([each[name] for each in measured])) for name in measured[0]}
    if not is_classifier:
        return TestScores(measures, np.array([each.rmse() for each in trials]), repeats=tuple(pooled))
    whole, accuracies = Trial.pooled(pooled), np.array([each.accuracy() for each in trials])
    return TestScores(measures, accuracies, whole.confusion() / len(pooled), whole.roc(positive or 0), tuple(pooled))
