"""Tuning again inside a fold: the model as it would be if its data held only the fold's training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulelang.blocks.data.check import DataBlock, DataDefinition
from rulelang.blocks.evaluate.models import TunedCopy, Written, target_of
from rulelang.blocks.learning import LearnedDefinition
from rulelang.blocks.learning.settings import Data
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.types import BadValue
from rulelang.ir.values import Function
from rulelang.runtime.interpreter.evaluator import Interpreter
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning.learner import matched
from rulelang.stdlib.learning.refitting import refitted
from rulelang.stdlib.learning.splits import Mask


def tuned_copy(named: ir.Member, tuning: Symbol, original: LearnedDefinition | Written) -> TunedCopy:
    target = target_of(original).name
    tables = {each: table for each in _reach(tuning) if (table := _table(each))}
    sources = (
        Data(each, replace(table, target=target), named.span)
        for each, table in tables.items()
        if any(column.name == target for column in table.columns)
    )
    return TunedCopy(tuning, named.name, original, next(sources, None))


def parted_sources(copy: TunedCopy, rows: Data) -> set[Symbol]:
    """The data blocks that a fold cuts down. Any other way for the test rows to reach the tuning is refused."""
    from rulelang.search.problem import SearchDefinition

    target, family = rows.table[target_of(copy).name], {rows.symbol, *filter(_table, rows.symbol.all_uses())}
    reach, parted, hint = _reach(copy.tuning), set[Symbol](), "Use `by: test(DATA)`, with other rows."
    for symbol in filter(_table, reach):
        own = next((each for each in (_table(symbol) or rows.table).columns if each.name == target.name), None)
        if own and np.array_equal(matched(own, target).values, target.values, equal_nan=True):
            parted.add(symbol)
        elif own or family & {symbol, *symbol.all_uses()}:
            names = f"`{copy.tuning.name}` reads `{symbol.name}`, which has other rows than `{rows.symbol.name}`"
            raise BadValue(f"{names}, so a fold can't keep its test rows from it.", hint)
    for symbol in reach:
        definition = symbol.definition
        can_rerun = isinstance(definition, LearnedDefinition | SearchDefinition)
        if (
            definition
            and definition.is_job
            and not (can_rerun or definition.is_repeatable)
            and parted & {*symbol.all_uses()}
        ):
            raise BadValue(f"`{copy.tuning.name}` uses `{symbol.name}`, which can't be run again in a fold.", hint)
    return parted


def _table(symbol: Symbol) -> Table | None:
    return symbol.definition.value.table if isinstance(symbol.definition, DataDefinition) else None


def _reach(root: Symbol) -> list[Symbol]:
    """All that it uses, but not what its data was made from."""
    found = [root]
    for symbol in found:
        if not _table(symbol):
            found += sorted(symbol.uses - {*found}, key=lambda each: each.span.start)
    return found


class FoldModel(Interpreter):
    def __init__(self, original: Evaluator, parted: set[Symbol], training: Mask, trial: int, target: str) -> None:
        # A worker would make the model again with all its rows, and a checkpoint is of the search on those.
        super().__init__(replace(original.options, jobs=1, executor=None, checkpoint=None), original.sources)
        self.readings = original.readings
        self._original, self._parted, self._training, self._trial = original, parted, training, trial
        self._target = target

    def _computed(self, symbol: Symbol) -> Any:
        definition = symbol.definition
        if not self._parted.intersection(_reach(symbol)):
            return self._original.value(symbol)
        if isinstance(definition, DataDefinition):
            table = refitted(definition.value.table, self._training, [self._target])
            return DataBlock(symbol.name, table.take(self._training))
        if not isinstance(definition, LearnedDefinition):
            return super()._computed(symbol)
        rows = self._training if definition.data.symbol in self._parted else slice(None)
        block = definition.in_fold(rows, self, self._trial)
        block.validation = _Refusal(block.validation)
        return block


class _Refusal(Function):
    """It takes the place of `cross_validate`, which would read all the rows."""

    def __init__(self, function: Function) -> None:
        self.name, self.signature = function.name, function.signature

    def call(self, arguments: Sequence[Any]) -> Any:
        raise BadValue(f"`{self.name}` can't be run inside a fold.", "Give the block's setting a set or a range.")
