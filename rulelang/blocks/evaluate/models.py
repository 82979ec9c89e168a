"""What an evaluation can score: blocks that learn, blocks that are written, and the copies that a tuning makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import quickest_engine
from rulelang.blocks.learning import LearnedDefinition, PredictorBlock
from rulelang.blocks.learning.choices import ChoosingDefinition
from rulelang.blocks.learning.settings import Data
from rulelang.ir.blocks import CallableBlock, Deriving, Port
from rulelang.ir.declarations import Symbol
from rulelang.runtime.calls.compiled import Compiled
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import Number, equal, select
from rulelang.stdlib.learning import Fitted, LearningError, Predictor


@dataclass(frozen=True)
class Written:
    fitted: Fitted
    derivation: Deriving | None
    required: tuple[str, ...] = ()  # the inputs that can't be missing, though `fitted` would answer without them


@dataclass(frozen=True)
class TunedCopy:
    tuning: Symbol
    name: str  # of the original
    original: LearnedDefinition | Written
    data: Data | None  # the rows with the target that the tuning reads


Model: TypeAlias = LearnedDefinition | Written | TunedCopy


def inputs_of(model: Model) -> tuple[Column, ...]:
    if isinstance(model, TunedCopy):
        return inputs_of(model.original)
    return model.fitted.inputs if isinstance(model, Written) else model.data.table.features


def target_of(model: Model) -> Column:
    if isinstance(model, TunedCopy):
        return target_of(model.original)
    return model.fitted.target if isinstance(model, Written) else model.data.table[str(model.data.table.target)]


def is_sequential(model: Model) -> bool:
    if isinstance(model, TunedCopy):
        return is_sequential(model.original)
    return (
        bool(model.fitted.predictor.initial_state) if isinstance(model, Written) else model.recipe.learner.is_sequential
    )


def data_of(model: Model | None) -> Data | None:
    """What it learns from, or is tuned to."""
    return model.data if isinstance(model, LearnedDefinition | TunedCopy) else None


def completed(model: Model | None, table: Table) -> Table:
    """The table with the columns that the model computes from the others."""
    own = model.original if isinstance(model, TunedCopy) else model
    return own.derivation.completed(table) if own and own.derivation else table


def fits_of(model: Model) -> int:
    if isinstance(model, ChoosingDefinition):
        return model.recipe.fits
    return model.recipe.learner.fits if isinstance(model, LearnedDefinition) else 1


def fitted_of(block: CallableBlock) -> Fitted:
    if isinstance(block, PredictorBlock):
        return block.fitted
    return Fitted(_columns(block.core.input_ports), (), _Called(block.core), _columns(block.output_ports))


def _columns(ports: Sequence[Port]) -> tuple[Column, ...]:
    return tuple(
        Column(x.name, np.empty(0), "nominal" if x.labels else "ratio", x.labels, x.is_date, unseen=x.unseen)
        for x in ports
    )


@dataclass(frozen=True)
class _Called(Predictor):
    """Any block with one output and no state, such as fuzzy rules. It is sure of the label that it gives."""

    block: CallableBlock

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        return self._answers(self.block.compute(inputs, ())[0][0])

    def predict_table(self, table: Table) -> NDArray[np.float64]:
        compiled, columns = Compiled(self.block, carries_state=False), [each.values for each in table.features]
        batch = compiled.kernel(quickest_engine(compiled.program, len(table))).rows(columns, len(table))
        if batch.failed.size:
            error = compiled.error(int(batch.statuses[0]), [float(each[batch.failed[0]]) for each in columns])
            raise LearningError(f"A test row has no answer. {error}", "")
        return np.array(self._answers(batch.outputs[0]), float).T

    def _answers(self, output: Number) -> list[Number]:
        labels = self.block.output_ports[0].labels
        return [select(equal(output, float(each)), 1.0, 0.0) for each in range(len(labels))] if labels else [output]
