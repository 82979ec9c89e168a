"""Learners, the predictors that they give, and both together with their preparation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program, quickest_engine
from rulelang.stdlib.data.labels import label_code, label_codes
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import oldest_first, times_of
from rulelang.stdlib.graph import Number, clamp, equal, is_finite, select, trace
from rulelang.stdlib.learning.limits import verify_size, verify_summable
from rulelang.stdlib.learning.preparation import Encode, Impute
from rulelang.stdlib.learning.steps import LearningError, Step, Transform
from rulelang.stdlib.limits import MOST_CELLS

Weighing: TypeAlias = Callable[[Table], NDArray[np.float64]]  # how much each of these training rows counts


class Predictor(ABC):
    """Its inputs are the prepared features, in order. A label is its index, and a missing value is NaN."""

    takes_arrays = False  # If `predict` has no loops or tables, whole columns can go through it with no trace.

    @abstractmethod
    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        """A probability for each of the target's labels, or else the value. Written with the primitives."""

    def predict_table(self, table: Table) -> NDArray[np.float64]:
        """A row of `predict`'s answers for each row of `table.features`."""
        if self.takes_arrays:
            with np.errstate(all="ignore"):
                answers = self.predict([column.values for column in table.features])  # type: ignore[misc]
            return np.column_stack([np.broadcast_to(np.asarray(each, float), len(table)) for each in answers])
        program = trace(lambda *inputs: self.predict(inputs), len(table.features))
        kernel = compile_program(program, quickest_engine(program, len(table)))
        return kernel.rows([column.values for column in table.features], len(table)).outputs.T

    @property
    def initial_state(self) -> tuple[float, ...]:
        """One that remembers earlier rows overrides this and `step`, and takes a table's rows as successive."""
        return ()

    def step(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        return self.predict(inputs), state


class Learner(ABC):
    """An algorithm with its settings."""

    @abstractmethod
    def fit(self, table: Table, generator: np.random.Generator) -> Predictor:
        """The table is prepared, has rows, and each has a target. Honour its `weights`. May raise `LearningError`."""

    @property
    def fits(self) -> int:
        """How many models it learns, counting each member of an ensemble and each tree of a forest."""
        return 1

    @property
    def default_steps(self) -> tuple[Step, ...]:
        """Its own preparation, of the columns that the author's steps have not scaled."""
        return ()

    @property
    def needs_numbers(self) -> bool:
        """Whether, after all other steps, missing values must be filled in and labels turned into 0s and 1s."""
        return False

    @property
    def forgets_unseen_labels(self) -> bool:
        """Whether it would learn nothing about a label that no training row has, which is then an unseen one."""
        return self.needs_numbers

    @property
    def is_dictated(self) -> bool:
        """Whether the author gave both its start and its steps, as in a worked exercise, so any result is wanted."""
        return False

    @property
    def is_sequential(self) -> bool:
        """Whether the rows are successive steps, which must not be shuffled. One of weight 0 is only a step."""
        return False


@dataclass(frozen=True, eq=False)
class Fitted:
    """A predictor with all that it needs to answer. The columns have no rows.

    `outputs` is one column with labels, or one of numbers for each of the predictor's answers.
    """

    inputs: tuple[Column, ...]
    transforms: tuple[Transform, ...]
    predictor: Predictor
    outputs: tuple[Column, ...]
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # that inputs and outputs are clamped to

    @cached_property
    def stages(self) -> list[tuple[Column, ...]]:
        """The columns before each transform, and after the last."""
        stages = [self.inputs]
        for transform in self.transforms:
            stages.append(transform.on_table(Table(stages[-1])).columns)
        return stages

    @property
    def features(self) -> tuple[Column, ...]:
        """What the predictor reads."""
        return self.stages[-1]

    @property
    def target(self) -> Column:
        return self.outputs[0]

    def prepared(self, inputs: Sequence[Number]) -> Sequence[Number]:
        inputs = list(map(self._clamped, map(_without_gaps, inputs, self.inputs), self.inputs))
        for transform, features in zip(self.transforms, self.stages, strict=False):
            inputs = transform.on_row(inputs, features)
        return inputs

    def predict_table(self, table: Table) -> NDArray[np.float64]:
        """Columns are matched by name and labels by text."""
        by_name = {column.name: column for column in table.columns}
        given = (_as_input(by_name[each.name], each) for each in self.inputs)
        columns = tuple(
            replace(each, values=each.values.clip(*self.ranges[each.name])) if each.name in self.ranges else each
            for each in given
        )
        table = replace(table, columns=columns, target=None, weights=None, aside=())
        for transform in self.transforms:
            table = transform.on_table(table)
        answers = self.predictor.predict_table(table)
        return np.array(self.within_ranges(list(answers.T))).T if self.ranges else answers

    def within_ranges(self, answers: Sequence[Number]) -> Sequence[Number]:
        """An answer that overflowed is left for the caller to refuse."""
        if not any(each.name in self.ranges for each in self.outputs):
            return answers
        return [select(is_finite(y), self._clamped(y, each), y) for y, each in zip(answers, self.outputs, strict=True)]

    def _clamped(self, value: Number, column: Column) -> Number:
        return clamp(value, *self.ranges[column.name]) if column.name in self.ranges else value


@dataclass(frozen=True, eq=False)
class Recipe:
    """A learner with the author's steps of preparation."""

    learner: Learner
    steps: tuple[Step, ...] = ()
    weigh: Weighing | None = None

    def weighted(self, table: Table) -> Table:
        """The rows as the learner gets them. Scores use the rows as they were."""
        return table if self.weigh is None else replace(table, weights=table.row_weights * self.weigh(table))

    def fit(self, table: Table, generator: np.random.Generator) -> Fitted:
        table = replace(self.weighted(table), refits=())  # A refit within would undo the preparation.
        whole = replace(table, times=times_of(table))  # preparation may change an input of dates beyond recognition
        known = _with_rows(with_target(whole))
        verify_summable(target := known[str(known.target)])
        cells = len(known) * len(target.labels or ())
        verify_size("The rows times the classes", cells, MOST_CELLS, f"Give `{target.name}` fewer labels.")
        table = _with_idle_rows(oldest_first(whole)) if self.learner.is_sequential else known
        # A label that only rows with no target have may well be a slip, so no learner takes it for known.
        unlearned = (each for each in whole.features if self.learner.forgets_unseen_labels or _has_more(each, known))
        forgetting = {each.name for each in unlearned}
        columns = (
            with_seen_labels(each, known[each.name]) if each.name in forgetting else each for each in table.columns
        )
        table = replace(table, columns=tuple(columns))
        schema = table.take(np.arange(0))
        inputs = tuple(replace(each, labels=()) if each.scale == "text" else each for each in schema.features)
        table, transforms = self._prepared(table)
        return Fitted(inputs, transforms, self.learner.fit(table, generator), (schema[str(schema.target)],))

    def _prepared(self, table: Table) -> tuple[Table, tuple[Transform, ...]]:
        transforms: list[Transform] = []
        scaled: set[str] = set()  # by the author's steps, so the learner's own leave them alone

        def take(step: Step) -> None:
            nonlocal table
            table, fitted = step.fit(_with_rows(table))
            for transform in fitted:
                before, table = set(table.columns), transform.on_table(table)
                scaled.update(each.name for each in table.columns if step.rescales and each not in before)
            transforms.extend(fitted)

        for step in self.steps:
            take(step)
        is_filled = any(isinstance(each, Impute) and not each.columns for each in self.steps)
        if self.learner.needs_numbers and not is_filled:
            take(Impute())
        for step in self.learner.default_steps:
            if left := tuple(each.name for each in step.chosen(table) if each.name not in scaled):
                take(replace(step, columns=left))
        if self.learner.needs_numbers:
            take(Encode())
        return _with_rows(table), tuple(transforms)


def feature_rows(table: Table) -> NDArray[np.float64]:
    return np.column_stack([column.values for column in table.features])


def _with_rows(table: Table) -> Table:
    if not len(table):
        raise LearningError("No row is left to learn from.", f"A row needs a value for `{table.target}`.")
    return table


def has_target(table: Table) -> NDArray[np.bool_]:
    """Which rows have a target and some weight."""
    known = ~np.isnan(table[str(table.target)].values)
    return known if table.weights is None else known & (table.weights > 0)


def with_target(table: Table) -> Table:
    known = has_target(table)
    return table if known.all() else table.take(known)


def _with_idle_rows(table: Table) -> Table:
    """A sequence up to its last target. A row with none gets the weight 0, and a target that is then never used."""
    known, target = has_target(table), table[str(table.target)]
    if known.all():
        return table
    filled = replace(target, values=np.where(known, target.values, target.values[known][0]))
    columns = tuple(filled if each is target else each for each in table.columns)
    weights = np.where(known, table.row_weights, 0.0)
    return replace(table, columns=columns, weights=weights).take(slice(np.flatnonzero(known)[-1] + 1))


def _has_more(column: Column, known: Table) -> bool:
    """Whether it has a label that none of the known rows has."""
    if not column.labels or len(column.values) == len(known):
        return False
    return not (np.isin(column.values, known[column.name].values) | np.isnan(column.values)).all()


def with_seen_labels(column: Column, trained: Column) -> Column:
    if column.labels is None or column.scale == "text":
        return column
    seen = np.unique(trained.values[~np.isnan(trained.values)]).astype(int)
    recoded = np.full(len(column.labels) + 1, np.nan)
    recoded[seen] = np.arange(len(seen))
    labels = tuple(column.labels[each] for each in seen) or column.labels[:1]
    return replace(column, values=recoded[np.nan_to_num(column.values, nan=-1).astype(int)], labels=labels)


def _without_gaps(value: Number, column: Column) -> Number:
    for gap in column.gaps:
        value = select(equal(value, gap), np.nan, value)
    return value


def matched(column: Column, like: Column) -> Column:
    """The column with the other's labels. One that the other lacks is missing."""
    if like.scale == "text":
        return replace(column, scale="text")
    if like.gaps:
        return replace(like, values=np.where(np.isin(column.values, like.gaps), np.nan, column.values))
    if like.labels is None or column.labels == like.labels:
        return replace(like, values=column.values)
    if column.labels is None:  # labels that look like numbers, in a file that does not say so
        codes = {0: label_code("0", like.labels), 1: label_code("1", like.labels), **label_codes(like.labels)}
        return replace(like, values=np.array([codes.get(each, np.nan) for each in column.values.tolist()]))
    recoded = np.array([*(label_code(label, like.labels) for label in column.labels), np.nan])
    return replace(like, values=recoded[np.nan_to_num(column.values, nan=-1).astype(int)])


def is_unseen(column: Column, like: Column) -> NDArray[np.bool_]:
    """Which rows have a label that the other column lacks."""
    if like.labels is None or like.scale == "text":
        return np.zeros(len(column.values), bool)
    return np.asarray(np.isnan(matched(column, like).values) & ~np.isnan(column.values))


def _as_input(column: Column, like: Column) -> Column:
    known = matched(column, like)
    if not (like.unseen and like.labels):
        return known
    return replace(known, values=np.where(is_unseen(column, like), label_code(like.unseen, like.labels), known.values))


def most_likely(probabilities: Sequence[Number]) -> Number:
    """The index of the largest; the first of equals."""
    index: Number = 0.0
    best = probabilities[0]
    for place, each in enumerate(probabilities[1:], 1):
        index, best = select(each > best, float(place), index), select(each > best, each, best)
    return index
