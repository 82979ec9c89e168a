"""Scoring candidates with a vector lane for each case of each, so that a few candidates can fill many cores."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from rulelang.backends.hopeful import Hopeful
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.errors import ModelError
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Draw, Symbol
from rulelang.ir.records import Record
from rulelang.ir.types import VECTOR
from rulelang.runtime.interpreter.adjusted import AdjustedModel, affected
from rulelang.search.goals import Goals
from rulelang.search.problem import MOST_NODES, Matrix, Problem
from rulelang.search.violation import is_fault
from rulelang.stdlib.graph import Number
from rulelang.stdlib.graph.arrays import as_numpy

LEAST_SAMPLES = 50_000  # in all the cases; with fewer, interpreting each candidate's objective would take too long

Variant: TypeAlias = Callable[..., AdjustedModel]


def metrics_read(goals: Goals, adjusted: list[Symbol]) -> dict[Symbol, list[str]]:
    """The metrics that the goals read from each simulation.

    The result is empty unless the simulations are long and have cases, and the goals read none of their signals.
    """
    parts = [part for each in goals.expressions for part in each.walk()]
    read, samples = dict[Symbol, list[str]](), 0
    for symbol in set(goals.symbols).intersection(affected(goals.symbols, adjusted)):
        if isinstance(run := symbol.definition, SystemDefinition):
            continue
        if not (isinstance(run, SimulateDefinition) and run.plan.cases):
            return {}
        if any(each.definition and each.definition.has_cases for each in symbol.all_uses()):
            return {}  # It may read all the cases of the other.
        names = [
            part.name
            for part in parts
            if isinstance(part, ir.Member)
            and isinstance(owner := part.operands[0], ir.Global)
            and owner.symbol is symbol
        ]
        if len(names) < goals.symbols.count(symbol) or any(x == "t" or run.type.members[x] != VECTOR for x in names):
            return {}
        read[symbol], samples = sorted(set(names)), samples + run.plan.cases.count * run.plan.clock.samples
    return read if samples >= LEAST_SAMPLES else {}


class CaseLanes:
    """A compiled program gives the metrics of one case of one candidate, and the interpreter makes scores of them."""

    def __init__(
        self, problem: Problem, variant: Variant, adjusted: list[Symbol], read: Mapping[Symbol, list[str]]
    ) -> None:
        self._goals, self._variant, self._adjusted, self._read = problem.goals, variant, adjusted, read
        self._kernels = {
            each: Hopeful(
                partial(self._case, each), 1 + problem.genome.width, problem.evaluator.options.engine, MOST_NODES
            )
            for each in read
        }

    def _case(self, symbol: Symbol, case: Number, *genes: Number) -> list[Number]:
        model = self._variant(np.array(genes, object), draw=Draw(count=1, start=case))
        # The simulation comes last, as what is first traced in its loop can't be read after it.
        for each in affected([symbol], self._adjusted):
            run = model.value(each)
        return [as_numpy(run.member(name))[0] for name in self._read[symbol]]

    def matrix(self, rows: Matrix) -> Matrix:
        models, is_sound = [self._variant(row) for row in rows], np.ones(len(rows), bool)
        for symbol, kernel in self._kernels.items():
            assert isinstance(symbol.definition, SimulateDefinition) and symbol.definition.plan.cases
            count = symbol.definition.plan.cases.count
            # Neighbouring lanes share a case, so they meet its events together.
            cases = np.repeat(np.arange(float(count)), len(rows))
            batch = kernel.rows([cases, *np.tile(rows.T, count)], len(cases))
            is_sound[batch.failed % len(rows)] = False
            metrics = batch.outputs.reshape(-1, count, len(rows)).transpose(2, 0, 1).copy()
            for model, own in zip(models, metrics, strict=True):
                model.adopt(symbol, Record(dict(zip(self._read[symbol], own, strict=True))))
        scores = np.full((len(rows), len(self._goals.objectives) + self._goals.miss_count), np.nan)
        for place in np.flatnonzero(is_sound):
            try:
                scores[place] = self._goals.score(models[place], {})
            except ModelError as error:
                if not is_fault(error):
                    raise
        return scores
