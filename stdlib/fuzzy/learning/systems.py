"""What the learners share: the rows as they see them, and the system that their rules make."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.digits import significant
from rulelang.stdlib.fuzzy.inference import answers, infer
from rulelang.stdlib.fuzzy.norms import CONJUNCTIONS, DISJUNCTIONS
from rulelang.stdlib.fuzzy.system import (
    DEFAULT_NORMS,
    Always,
    Condition,
    Consequent,
    Default,
    FuzzyRule,
    FuzzySystem,
    Junction,
    Operators,
    Output,
    Proposition,
    Term,
    Variable,
)
from rulelang.stdlib.graph import Number
from rulelang.stdlib.graph.nodes import TooLarge
from rulelang.stdlib.learning import Predictor
from rulelang.stdlib.learning.limits import verify_squarable
from rulelang.stdlib.learning.preparation import Impute

Array = NDArray[np.float64]

OPERATORS = Operators(CONJUNCTIONS["product"], DEFAULT_NORMS["disjunction"], CONJUNCTIONS["product"])
AGGREGATION = DISJUNCTIONS["sum"]
NARROWEST = 1e-11  # a range that is less than this part of its ends is only rounding
CELLS_AT_ONCE = 4_000_000  # rows × rules
ROWS_WORTH_COMPILING = 4000
MOST_NAMED_EDGES = 5
_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("lowest", "low", "high", "highest"),
    5: ("lowest", "low", "medium", "high", "highest"),
    6: ("lowest", "lower", "low", "high", "higher", "highest"),
    7: ("lowest", "lower", "low", "medium", "high", "higher", "highest"),
}


class Tally(NamedTuple):
    """The training rows for which a rule's condition is at least half true, and those of them that it gets right."""

    covered: int
    right: int


@dataclass(frozen=True, eq=False)
class FuzzyPredictor(Predictor):
    system: FuzzySystem
    tallies: tuple[Tally, ...] = ()  # of each rule, if its learner counts them

    @property
    def takes_arrays(self) -> bool:  # type: ignore[override]
        return self.system.outputs[0].method != "centroid"

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        if self.takes_arrays:
            return answers(self.system, inputs)
        return [infer(self.system, inputs, {}).values[self.system.outputs[0].name]]

    def predict_table(self, table: Table) -> Array:
        """Many rules on a long table repay compiling. Columns go through in parts, each of which walks every rule."""
        size, predict = max(1, CELLS_AT_ONCE // len(self.system.rules)), super().predict_table
        if len(table) > max(size, ROWS_WORTH_COMPILING):
            with suppress(TooLarge):
                return _Traced(self).predict_table(table)
        return np.vstack([predict(table.take(slice(at, at + size))) for at in range(0, len(table) or 1, size)])


@dataclass(frozen=True, eq=False)
class _Traced(Predictor):
    inner: Predictor

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        return self.inner.predict(inputs)


class FuzzyExamples:
    """Rows with each missing value filled in. An input that is a number has a range, unless it never varies."""

    def __init__(self, table: Table) -> None:
        for column in table.columns:
            verify_squarable(column)
        [filling] = Impute().fit(table)[1]
        self.table = filling.on_table(table)
        self.target = table[str(table.target)]
        self.weights = table.row_weights / table.row_weights.mean()
        self.columns = {each.name: each.values for each in self.table.features}
        blank = Table(tuple(replace(each, values=np.full(1, np.nan)) for each in table.features))
        self.inputs = [
            _input(column, self.columns[column.name], float(filled.values[0]))
            for column, filled in zip(table.features, filling.on_table(blank).columns, strict=True)
        ]
        self.ranges = {each.name: each.range for each in self.inputs if each.range}

    def scaled(self, name: str) -> Array:
        """The column, scaled to go from 0 to 1."""
        low, high = self.ranges[name]
        return (self.columns[name] - low) / (high - low)

    def unscaled(self, name: str, place: float) -> float:
        low, high = self.ranges[name]
        return rounded(low + place * (high - low), high - low)

    def rule(self, parts: Sequence[Condition], conclusion: str, weight: float = 1.0) -> FuzzyRule:
        parts = parts or [Always(self.inputs[0].name)]
        condition = Junction("and", tuple(parts)) if len(parts) > 1 else parts[0]
        return FuzzyRule(condition, (Consequent(self.target.name, conclusion),), OPERATORS, significant(weight, 4))

    def predictor(
        self, terms: Mapping[str, Mapping[str, Term]], rules: Sequence[FuzzyRule], labels: tuple[str, ...] | None = None
    ) -> FuzzyPredictor:
        """`terms` are by variable. `labels` take the place of the target's."""
        name, labels = self.target.name, labels or self.target.labels
        method, aggregation = "strongest", AGGREGATION
        if not labels:
            method, aggregation = "weighted_average", DEFAULT_NORMS["aggregation"]
        own = terms.get(name, {})
        output = Output(name, None, own, "extend", method, aggregation, None, Default(nearest=True), labels=labels)
        inputs = tuple(replace(each, terms=terms.get(each.name, {})) for each in self.inputs)
        return FuzzyPredictor(FuzzySystem(inputs, (output,), tuple(rules), (name,)))


def _input(column: Column, values: Array, stand_in: float) -> Variable:
    extent = None if column.labels else range_of(values)
    return Variable(
        column.name,
        extent,
        {},
        "clamp",
        labels=column.labels,
        stand_in=rounded(stand_in, extent[1] - extent[0]) if extent else stand_in,
        unseen=column.unseen if column.unseen in (None, *(column.labels or ())) else NO_LABEL,
        gaps=column.gaps,
        is_date=column.is_date,
    )


def range_of(values: Array) -> tuple[float, float] | None:
    low, high = float(values.min()), float(values.max())
    return (low, high) if high - low > NARROWEST * max(-low, high) else None


def rounded(number: float, unit: float) -> float:
    """To about a millionth of the unit, so that a saved system can be read."""
    return round(float(number), 6 - math.floor(math.log10(unit))) + 0.0


def term_names(count: int) -> tuple[str, ...]:
    """Names for so many terms, from left to right."""
    return _NAMES.get(count) or (numbered("level", count) if count > 1 else ("medium",))


def ranked_names(places: Sequence[float]) -> list[str]:
    """A name for each place, by its rank. Equal places share one."""
    names = dict(zip(order := sorted(set(places)), term_names(len(order)), strict=True))
    return [names[each] for each in places]


def edge_names(count: int) -> list[tuple[str, str]]:
    """For up to five thresholds, from left to right: the terms for below and above. An inner side has none."""
    grades = ("", "very_", "extremely_")
    outer = grades[count % 2 :][: count // 2]
    lows, highs = [(f"{each}low", "") for each in reversed(outer)], [("", f"{each}high") for each in outer]
    return [*lows, *[("low", "high")] * (count % 2), *highs]


def numbered(word: str, count: int) -> tuple[str, ...]:
    return tuple(f"{word}{place + 1}" for place in range(count))


def one_of(variable: Variable, places: Sequence[int]) -> Condition:
    parts = tuple(Proposition(variable.name, (variable.labels or ())[place]) for place in places)
    return Junction("or", parts) if len(parts) > 1 else parts[0]


def nearest_peaks(scaled: Array, count: int) -> tuple[NDArray[np.intp], Array]:
    """Of even triangles over 0..1, the one that each value belongs to most, and its degree there."""
    along = scaled * (count - 1)
    places = np.rint(along).astype(np.intp)
    return places, 1 - np.abs(along - places)
