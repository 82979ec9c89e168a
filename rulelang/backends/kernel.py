"""What every back end gives: a program, ready to run on one row or on many."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph import Program
from rulelang.stdlib.progress import counting

Engine: TypeAlias = Literal["native", "numpy"]
Row: TypeAlias = Callable[[Sequence[float]], tuple[Sequence[float], int]]
# From the inputs to the outputs, the status and each buffer. All have a column for each lane.
Filler: TypeAlias = Callable[[NDArray[np.float64]], Sequence[NDArray[np.float64]]]

NO_STATE = np.empty(0)


class Batch(NamedTuple):
    """A row of `outputs` for each output. Rows of the batch listed in `failed`, in order, hold NaN."""

    outputs: NDArray[np.float64]
    failed: NDArray[np.intp]
    statuses: NDArray[np.intp]  # of the failed rows

    @classmethod
    def of(cls, outputs: NDArray[np.float64], statuses: NDArray[np.float64]) -> "Batch":
        """From the status of every row. The outputs of those that failed are overwritten."""
        failed = np.flatnonzero(statuses)
        outputs[:, failed] = np.nan
        return cls(outputs, failed, statuses[failed].astype(np.intp))


class Filled(NamedTuple):
    """The last axis of each array is the batch's rows. One that failed holds what was computed."""

    outputs: NDArray[np.float64]
    statuses: NDArray[np.intp]
    buffers: list[NDArray[np.float64]]


class Workspace(NamedTuple):
    """One lane, for one thread. Between runs, the caller may read and write the program's buffers.

    A buffer that has no `fill` keeps its numbers from run to run, so arrays can go in as well as come out.
    """

    run: Row
    buffers: list[NDArray[np.float64]]


class Kernel(ABC):
    """Safe to call from any thread."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @abstractmethod
    def row(self, inputs: Sequence[float]) -> tuple[Sequence[float], int]:
        """The outputs and the status. The outputs are those computed, even where the status is not 0."""

    @abstractmethod
    def rows(self, columns: Sequence[NDArray[Any]], count: int) -> Batch:
        """Each column is one-dimensional, of `count` real numbers of any type, byte order and stride (0 too)."""

    def filled(self, inputs: NDArray[np.float64], keeps_buffers: bool = True) -> Filled:
        """The program's buffers too, from a row of `inputs` for each input."""
        return self._filled(*self._filler(inputs.shape[1], False), inputs, keeps_buffers, is_once=True)

    def filling(self, count: int, is_repeated: bool = False) -> Callable[[NDArray[np.float64]], Filled]:
        """As `filled`, compiled once for many batches of this many rows.

        One that `is_repeated` is optimised however small a batch is.
        """
        return partial(self._filled, *self._filler(count, is_repeated))

    def _filled(
        self, lanes: int, run: Filler, inputs: NDArray[np.float64], keeps_buffers: bool = True, is_once: bool = False
    ) -> Filled:
        count = inputs.shape[1]
        sizes = [len(self.program.outputs), 1, *(each.size for each in self.program.buffers if keeps_buffers)]
        results = [np.empty((count, size)).T for size in sizes]  # The numbers of a row lie together.

        def fill(start: int) -> None:
            rows = np.minimum(np.arange(start, start + lanes), count - 1)  # Spare lanes repeat the last row.
            for whole, piece in zip(results, run(inputs[:, rows]), strict=False):
                whole[:, start : start + lanes] = piece[:, : count - start]

        self._for_each(fill, range(0, count, lanes), is_once)
        return Filled(results[0], results[1][0].astype(np.intp), results[2:])

    def _for_each(self, fill: Callable[[int], None], starts: range, is_once: bool) -> None:
        """A back end may share these out among threads. A batch that `is_once` can afford to start one for Ctrl-C."""
        for start in counting("batch", starts):
            fill(start)

    @abstractmethod
    def _filler(self, count: int, is_repeated: bool) -> tuple[int, Filler]:
        """How many of this many rows to take at once, and what runs them."""

    @abstractmethod
    def workspace(self, is_brief: bool = False) -> Workspace:
        """For a program that works on arrays in place. They start as zeros.

        Work that `is_brief` starts with code that compiles quickly, whatever the limits of its loops.
        """

    def matrix(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        """A row of outputs for each row of inputs, all NaN where it failed."""
        return self.rows(list(rows.T), len(rows)).outputs.T

    def stepper(self, state: NDArray[np.float64]) -> Row:
        """As `row`, but the last inputs come from `state`, and the last outputs go there if the status is 0."""

        def step(inputs: Sequence[float]) -> tuple[Sequence[float], int]:
            results, status = self.row([*inputs, *state.tolist()])
            width = len(results) - len(state)
            if not status:
                state[:] = results[width:]
            return results[:width], status

        return step

    def steps(self, columns: Sequence[NDArray[Any]], count: int, state: NDArray[np.float64]) -> Batch:
        """As `rows`, but each row is a step of `stepper`."""
        step = self.stepper(state)
        outputs, statuses = np.empty((len(self.program.outputs) - len(state), count)), np.zeros(count)
        for row, *inputs in zip(range(count), *(map(float, column) for column in columns), strict=True):
            outputs[:, row], statuses[row] = step(inputs)
        return Batch.of(outputs, statuses)

    def function(
        self,
        names: Sequence[str],
        otherwise: Callable[..., Any],
        pack: Callable[[tuple[float, ...]], Any] | None,
        state: NDArray[np.float64] = NO_STATE,
    ) -> Callable[..., Any]:
        """A function that answers as `otherwise` does, sooner where the back end can.

        The short cut is for a call with one plain number for each of `names`, by position or by keyword, whose
        status is 0. It gives `pack(outputs)`, or the only output if `pack` is None. `state` is as in `stepper`.
        """
        return otherwise
