"""A block that predicts, learned or written: its definitions and its value."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.data.derivation import Derivation
from rulelang.blocks.learning.chosen import CHOSEN, Chosen
from rulelang.blocks.learning.computed import computed_statements
from rulelang.blocks.learning.extents import shown_extent
from rulelang.blocks.learning.settings import Data
from rulelang.blocks.learning.writer import interface_statements
from rulelang.ir import types
from rulelang.ir.blocks import Domain, Port, TypedBlock, callable_type, port_for
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.edits import Arrays, Rewriting
from rulelang.ir.explanations import NOTHING_MORE, Probe, Reasons
from rulelang.ir.types import BadValue, Type
from rulelang.ir.values import Function
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import Fault, Number, is_finite, is_nan, negation, refuse, total
from rulelang.stdlib.learning import Fitted, LearningError, Predictor, Recipe
from rulelang.stdlib.learning.baseline import verify_beats_baseline
from rulelang.stdlib.learning.learner import most_likely
from rulelang.stdlib.learning.refitting import refitted
from rulelang.stdlib.learning.splits import Mask
from rulelang.support.source import Span
from rulelang.syntax import tree

CROSS_VALIDATE = "cross_validate"
P_co = TypeVar("P_co", bound=Predictor, covariant=True)


class Family(ABC, Generic[P_co]):
    """What a kind of block adds to its predictors."""

    noun: str  # "tree"
    member_types: Mapping[str, Type] = {}
    declares_variables = False  # Its `statements` have the `input`s and the `output` too.

    def predictor(self, fitted: Fitted) -> P_co:
        return cast(P_co, fitted.predictor)

    def member(self, fitted: Fitted, name: str) -> Any:
        """The value of one of `member_types`."""
        raise NotImplementedError(name)

    def clamps(self, fitted: Fitted) -> Mapping[str, tuple[float, float]]:
        """The ranges that it keeps its features in, by their names."""
        return {}

    def cases(self, fitted: Fitted) -> tuple[str, NDArray[np.float64], NDArray[np.float64] | None] | None:
        """A noun for the prepared rows that the predictor keeps, those rows, and their answers if it has them."""
        return None

    def marks(self, fitted: Fitted) -> Mapping[str, Sequence[float]]:
        """Values of its features that matter to it, by their names. An axis should hold them."""
        if not (cases := self.cases(fitted)):
            return {}
        return {each.name: values.tolist() for each, values in zip(fitted.features, cases[1].T, strict=False)}

    def unread(self, fitted: Fitted) -> set[str]:
        """The features that it is known to take no notice of."""
        return set()

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return NOTHING_MORE

    @abstractmethod
    def summary(self, fitted: Fitted) -> str:
        """A few words, such as "5 leaves"."""

    @abstractmethod
    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        """The predictor as one writes it by hand, less its `input`s, `output` and `prepare:`."""


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except LearningError as error:
        raise BadValue(error.message, error.hint) from error


def ports_of(columns: Sequence[Column], optional: bool = False) -> tuple[Port, ...]:
    return tuple(port_for(each, optional) for each in columns)


def _probability_ports(target: Column) -> tuple[Port, ...]:
    return tuple(map(Port, target.labels or ()))


def predictor_type(
    family: Family[Predictor], inputs: Sequence[Column], outputs: Sequence[Column], optional: bool
) -> Type:
    ports, members = ports_of(inputs, optional), dict(family.member_types)
    if outputs[0].labels:
        members["labels"] = types.VECTOR
        members["probabilities"] = callable_type("function", ports, _probability_ports(outputs[0]), {})
    return callable_type(family.noun, ports, ports_of(outputs), members)


class Predictions(TypedBlock):
    """Gives the predictor's own answers: for a classifier, a probability for each label."""

    def __init__(self, name: str, fitted: Fitted, optional: bool, type: Type) -> None:
        self.name = name
        self.fitted = fitted
        self.input_ports = ports_of(fitted.inputs, optional)
        self.output_ports = _probability_ports(fitted.target)
        self.initial_state = fitted.predictor.initial_state
        self._type = type

    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        for port, value in zip(self.input_ports, inputs, strict=True):
            if port.labels is None and not port.optional:
                refuse(is_nan(value), Fault("input", port.name, f"The input `{port.name}` is missing"))
        answers, state = self.fitted.predictor.step(self.fitted.prepared(inputs), state)
        name = self.fitted.target.name
        refuse(negation(is_finite(total(answers))), Fault("undefined", name, f"`{name}` has no finite value"))
        return self._outputs(self.fitted.within_ranges(answers)), state

    def compute_table(self, table: Table) -> Sequence[NDArray[np.float64]]:
        answers = self.fitted.predict_table(table)
        is_finite_row = np.isfinite(answers).all(axis=1)
        return [np.where(is_finite_row, np.asarray(each), np.nan) for each in self._outputs(list(answers.T))]

    def _outputs(self, answers: Sequence[Number]) -> Sequence[Number]:
        return answers


class PredictorBlock(Predictions):
    validation: Function  # only if it was learned
    chosen: Chosen | None = None

    def __init__(self, name: str, family: Family[Predictor], fitted: Fitted, optional: bool, type: Type) -> None:
        super().__init__(name, fitted, optional, type)
        self.family = family
        self.output_ports = ports_of(fitted.outputs)
        self._optional = optional

    @cached_property
    def _probabilities(self) -> Predictions:
        name, type = f"{self.name}.probabilities", self.type.members["probabilities"]
        return self.fed_alike(Predictions(name, self.fitted, self._optional, type))

    def members(self) -> Mapping[str, Any]:
        return {name: self.member(name) for name in self.type.members}

    def member(self, name: str) -> Any:
        if name in self.family.member_types:
            value = self.family.member(self.fitted, name)
            if isinstance(value, Predictions):  # It is called with the same inputs as the block.
                value._type = self.type.members[name]
                return self.fed_alike(value)
            return value
        if name not in self.type.members:
            return super().member(name)
        if name == CROSS_VALIDATE:
            return self.validation
        if name == CHOSEN and self.chosen:
            return self.chosen.values
        return np.array(self.fitted.target.labels) if name == "labels" else self._probabilities

    def domain(self, port: Port) -> Domain:
        is_prepared = any(port.name in each.columns for each in self.fitted.transforms)
        own = {} if is_prepared else self.family.clamps(self.fitted)
        extent = self.fitted.ranges.get(port.name) or own.get(port.name)
        return Domain(extent, "clamp") if extent and port in self.input_ports else Domain()

    def reasons(self, probe: Probe) -> Reasons:
        return self.family.reasons(self.fitted, probe)

    def to_data(self) -> Any:
        values = {name: self.member(name) for name, each in self.type.members.items() if not each.signature}
        return {"inputs": [port.name for port in self.input_ports], "output": self.fitted.target.name, **values}

    def summary(self) -> str:
        return f"{super().summary()}; {self.family.summary(self.fitted)}" + (
            f"; {self.chosen.remark}" if self.chosen else ""
        )

    def _outputs(self, answers: Sequence[Number]) -> Sequence[Number]:
        return [most_likely(answers)] if self.fitted.target.labels else answers


@dataclass(frozen=True)
class WrittenDefinition(Definition):
    type: Type
    value: PredictorBlock

    def extent(self, value: Any, name: str) -> tuple[float, float] | None:
        declared = next(value.domain(port).range for port in value.input_ports if port.name == name)
        return declared or shown_extent(value.fitted, name, value.family.marks(value.fitted))

    def evaluate(self, evaluator: Evaluator) -> PredictorBlock:
        return self.value


@dataclass(frozen=True)
class LearnedDefinition(Definition, Rewriting):
    is_job = True
    type: Type
    name: str
    family: Family[Predictor]
    data: Data
    recipe: Recipe
    seed: int
    validation: Callable[[Evaluator], Function]
    derivation: Derivation | None = field(default=None, kw_only=True)
    may_be_worse: bool = field(default=False, kw_only=True)  # than the baseline

    @property
    def training_rows(self) -> Table:
        return self.data.table

    def extent(self, value: PredictorBlock, name: str) -> tuple[float, float] | None:
        values = self.data.table[name].values
        known = values[np.isfinite(values)]
        return (known.min(), known.max()) if known.size else None

    def fit(self, table: Table, evaluator: Evaluator, trial: int = 0) -> Fitted:
        """Learn from these rows. Each trial of an evaluation has random numbers of its own."""
        seed = evaluator.options.seed_or(self.seed)
        with explaining():
            return self.recipe.fit(table, np.random.default_rng([seed, trial]))

    def evaluate(self, evaluator: Evaluator) -> PredictorBlock:
        return self.unpack(self.verified(self.fit(self.data.table, evaluator)), evaluator)

    def in_fold(self, rows: Mask | slice, evaluator: Evaluator, trial: int) -> PredictorBlock:
        """The block as it would be if its data had only these rows."""
        own = self.on_rows(rows)
        return own.unpack(own.fit(own.data.table, evaluator, trial), evaluator)

    def on_rows(self, rows: Mask | slice) -> Self:
        """With only these rows, which also give the statistics in its computed columns."""
        if isinstance(rows, slice):
            return self
        table = refitted(self.data.table, rows).take(rows)
        derivation = self.derivation and Derivation.of((each.name for each in table.features), table)
        return replace(self, data=replace(self.data, table=table), derivation=derivation)

    def verified(self, fitted: Fitted) -> Fitted:
        """Only the model that is handed back must beat the baseline. A fold's is judged by its score."""
        if not self.may_be_worse:
            with explaining():
                verify_beats_baseline(fitted, self.recipe, self.data.table)
        return fitted

    def pack(self, value: PredictorBlock) -> Fitted:
        return value.fitted

    def unpack(self, packed: Fitted, evaluator: Evaluator) -> PredictorBlock:
        block = PredictorBlock(self.name, self.family, packed, True, self.type)
        block.validation = self.validation(evaluator)
        return self.derivation.ahead_of(block) if self.derivation else block

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, tree.Declaration]:
        fitted = evaluator.value(symbol).fitted
        interface = () if self.family.declares_variables else interface_statements(fitted, arrays)
        statements = computed_statements(self.derivation, (*interface, *self.family.statements(fitted, arrays)))
        return {symbol.declaration.span: replace(symbol.declaration, body=tree.Body(statements))}
