"""Compiles a function without its rare branches, and again with them only if a row turns out to need one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Batch, Engine, Filled, Workspace
from rulelang.stdlib.graph import UNTRACED, Fault, trace
from rulelang.stdlib.limits import MOST_NODES


class Hopeful:
    """The answers are those of the whole program. The function may be traced twice."""

    def __init__(
        self, function: Callable[..., Sequence[Any]], inputs: int, engine: Engine, limit: int = MOST_NODES
    ) -> None:
        self._trace, self._engine = partial(trace, function, inputs), engine
        self._kernel = compile_program(self._trace(limit, is_hopeful=True), engine)

    def fault(self, status: int) -> Fault:
        return self._kernel.program.faults[status - 1]

    def rows(self, columns: Sequence[NDArray[Any]], count: int) -> Batch:
        batch = self._kernel.rows(columns, count)
        return self.rows(columns, count) if self.is_dashed(batch.statuses.tolist()) else batch

    def filled(self, inputs: NDArray[np.float64], keeps_buffers: bool = True) -> Filled:
        if not self.is_dashed((filled := self._kernel.filled(inputs, keeps_buffers)).statuses.tolist()):
            return filled
        del filled  # It may be most of the memory that there is.
        return self.filled(inputs, keeps_buffers)

    def workspace(self, is_brief: bool) -> Workspace:
        """If a status of its runs `is_dashed`, the caller must start again in a new one."""
        return self._kernel.workspace(is_brief)

    def is_dashed(self, statuses: Sequence[int]) -> bool:
        """If a row needed what was left out, the whole program takes over."""
        if is_dashed := UNTRACED in map(self.fault, set(statuses) - {0}):
            self._kernel = compile_program(self._trace(), self._engine)
        return is_dashed
