"""Tuning as a search: a row of genes makes a variant of the model, in which the objectives are evaluated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.tune.lanes import CaseLanes, metrics_read
from rulelang.blocks.tune.parts import AdjustedParam, Adjustment
from rulelang.errors import ModelError
from rulelang.ir.declarations import Draw, Evaluator, Symbol
from rulelang.ir.display import display
from rulelang.ir.types import BadValue, NoValue
from rulelang.runtime.interpreter.adjusted import AdjustedModel, affected, is_settled
from rulelang.search.problem import Matrix, Problem, SearchDefinition
from rulelang.stdlib.evolution.genes import Genome
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.staged import tuning_search
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.graph import Number, TooLarge, TracingError, is_traced
from rulelang.stdlib.limits import MOST_TUNED


class TuneProblem(Problem):
    def __init__(self, definition: SearchDefinition, evaluator: Evaluator, parts: Sequence[Adjustment]) -> None:
        super().__init__(definition, evaluator)
        unmoved = {each for part in parts for each in part.unmoved}.difference(*(part.moved for part in parts))
        self.unmoved = Counter(f"{symbol.name}.{variable}" for symbol, variable, _ in unmoved)
        parts = [part for part in parts if part.genes]
        self.genome = Genome(tuple(gene for part in parts for gene in part.genes))
        if self.genome.width > MOST_TUNED:
            raise BadValue(f"At most {MOST_TUNED:,} numbers can be adjusted, not {self.genome.width:,}.")
        self.as_written = np.array([number for part in parts for number in part.start])
        ends = pairwise(accumulate((len(part.start) for part in parts), initial=0))
        self.columns = {part: slice(*each) for part, each in zip(parts, ends, strict=True)}
        self.params = [part for part in parts if isinstance(part, AdjustedParam)]
        self.symbols = list(dict.fromkeys(part.symbol for part in parts))
        self._latest: tuple[NDArray[Any], Evaluator] = self.as_written, evaluator

    @property
    def is_quick_to_interpret(self) -> bool:
        """Interpreting is slow if a simulation is affected, since that would be compiled anew for each candidate."""
        return not any(each.is_job and not is_settled(each) for each in affected(self.goals.symbols, self.symbols))

    def own_kernel(self) -> CaseLanes | None:
        read = metrics_read(self.goals, self.symbols)
        try:
            return CaseLanes(self, self.variant, self.symbols, read) if read else None
        except (TracingError, TooLarge, ModelError):  # The scorer meets the same, and knows what to do about it.
            return None

    def start(self, task: Task, method: str | None) -> Search:
        return tuning_search(replace(task, known=[self.as_written]), len(self.params), method)

    def genes(self, row: NDArray[Any]) -> dict[str, Any]:
        return {part.name: part.value(row[self.columns[part]].tolist()) for part in self.params}

    def on_bounds(self, rows: Matrix) -> list[str]:
        values = [self.genes(row) for row in rows]
        return [
            f"{part.name} = {display(end)}"
            for part in self.params
            for end in (part.low, part.high)
            if all(np.isclose(each[part.name], end, rtol=1e-4, atol=0) for each in values)
        ]

    def spelled(self, row: Matrix, digits: int) -> str:
        others = [f"other {part.name}" for part in self.changed(row) if part not in self.params]
        return ", ".join(filter(None, [super().spelled(row, digits), *others])) or "the model as written"

    def changed(self, row: Matrix) -> list[Adjustment]:
        return [part for part, columns in self.columns.items() if row[columns].tolist() != part.start]

    def score(self, row: NDArray[Any]) -> list[Number]:
        evaluator = self.evaluator_for(row)
        try:
            for symbol in affected(self.goals.symbols, self.symbols):
                evaluator.value(symbol)  # now, since what is first traced in a loop can't be read after it
        except ModelError as error:  # the blocks are checked, so it is these numbers that have no answer
            raise error from NoValue(str(error))
        return self.goals.score(evaluator, {})

    def evaluator_for(self, row: NDArray[Any]) -> Evaluator:
        if is_traced(row):
            return self.variant(row)
        if np.array_equal(row, self.as_written):
            return self.evaluator
        latest = self._latest  # the winner is scored and then read, and its simulations should run once
        if not np.array_equal(row, latest[0]):
            self._latest = latest = row.copy(), self.variant(row)
        return latest[1]

    def variant(self, row: NDArray[Any], without: Symbol | None = None, draw: Draw | None = None) -> AdjustedModel:
        numbers, symbols = row.tolist(), [each for each in self.symbols if each is not without]
        return AdjustedModel(self.evaluator, {each: partial(self._block, each, numbers) for each in symbols}, draw)

    def _block(self, symbol: Symbol, numbers: Sequence[Number], block: Any) -> Any:
        for part, columns in self.columns.items():
            block = block.fed_alike(part.changed(block.core, numbers[columns])) if part.symbol is symbol else block
        return block
