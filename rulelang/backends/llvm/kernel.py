"""The native kernel: compiles each entry when it is first needed, and shares a batch out among the cores."""

import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.kernel import NO_STATE, Batch, Filler, Kernel, Row, Workspace
from rulelang.backends.llvm.analysis import longest_time, optimizing_time, registers_at_once
from rulelang.backends.llvm.in_memory import InMemory, Memory
from rulelang.backends.llvm.lowering import Tables, lower
from rulelang.backends.llvm.machine import LLVM_LOCK, MachineCode, Processor, host
from rulelang.backends.llvm.row_entry import WITH_STATUS, row_entry
from rulelang.backends.llvm.rows_entry import rows_entry
from rulelang.backends.llvm.steps_entry import steps_entry
from rulelang.backends.llvm.threads import (
    LONG_SECONDS,
    PIECE_SECONDS,
    THREAD_SECONDS,
    for_each,
    repeat_in_threads,
    usable_cores,
)
from rulelang.backends.llvm.writer import Writer
from rulelang.stdlib.graph import Program

DRAFT_SHARE = 0.4  # of the time for optimizing, that may be spent in running a draft
LIKELY_BATCHES = 50  # where there is one, as in a search
FEWEST_STEPS = 5000  # that repay compiling a loop for them
MOST_ROWS = 65_536  # in a piece, which bounds the memory for statuses and converted columns

Columns: TypeAlias = Iterable[NDArray[Any]]

_FLOAT = np.dtype(np.float64)
_NO_ROWS = np.empty(0, np.intp)


class NativeKernel(Kernel):
    """`row` and `rows` begin with a draft, which compiles in a fifth of the time and gives the same numbers.

    They move on to optimized code once running the draft has cost a good part of what that does.
    """

    def __init__(self, program: Program, processor: Processor | None = None) -> None:
        super().__init__(program)
        self._processor = processor or host()
        self._lanes = self._processor.width * registers_at_once(program)
        self._most_row_seconds = self._row_seconds = longest_time(program.body)
        self._draft_seconds = DRAFT_SHARE * optimizing_time(program)  # that are left
        self._codes: dict[tuple[int | None, bool], MachineCode] = {}
        self._tables: Tables = {}
        self._steps: dict[bool, Row] = {}  # this and the next, by whether it is the draft
        self._loops: dict[int, tuple[MachineCode, int]] = {}  # with their slots, by the size of the state
        self._layouts: dict[int, InMemory] = {}  # by the lanes
        self._batch_entries: dict[bool, Callable[..., Any]] = {}

    def row(self, inputs: Sequence[float]) -> tuple[Sequence[float], int]:
        is_draft = self._draft_seconds > 0
        if is_draft not in self._steps:
            self._steps[is_draft] = self._stepper(NO_STATE, is_draft)
        started = perf_counter()
        answer = self._steps[is_draft](inputs)
        self._draft_seconds -= perf_counter() - started
        return answer

    def stepper(self, state: NDArray[np.float64]) -> Row:
        return self._stepper(state, is_draft=False)

    def _stepper(self, state: NDArray[np.float64], is_draft: bool) -> Row:
        entry = _bound(self._code(len(state), is_draft), (), lambda *_: None, WITH_STATUS, state)
        expected = len(self.program.inputs) - len(state)

        def step(inputs: Sequence[float]) -> tuple[Sequence[float], int]:
            results = entry(*inputs) or entry(*map(float, inputs))
            if results is None:
                raise ValueError(f"expected {expected} inputs, found {len(inputs)}")
            return results[:-1], int(results[-1])

        return step

    def steps(self, columns: Sequence[NDArray[Any]], count: int, state: NDArray[np.float64]) -> Batch:
        if count < FEWEST_STEPS:
            return super().steps(columns, count, state)
        assert state.dtype == _FLOAT and state.flags.carray and len(columns) + len(state) == len(self.program.inputs)
        code, slots = self._loop(len(state))
        results = np.empty((len(self.program.outputs) - len(state) + 1, count))
        width = len(columns) + len(results)
        most = max(1, MOST_ROWS // width)
        memory = np.zeros(slots + 2 + most * width)
        start, size = 0, 1
        while size := min(size, most, count - start):
            rows = memory[slots + 2 :].reshape(most, width)[:size].T
            for place, column in enumerate(columns):
                rows[place] = column[start : start + size]
            memory[slots : slots + 2].view(np.uint64)[:] = state.ctypes.data, size
            started = perf_counter()
            code.run_on(memory, is_alone=True)  # so that steps from several threads take turns
            results[:, start : start + size] = rows[len(columns) :]
            start, size = start + size, size * (2 if perf_counter() - started < PIECE_SECONDS else 1)
        return Batch.of(results[:-1], results[-1])

    def _loop(self, kept: int) -> tuple[MachineCode, int]:
        with LLVM_LOCK:
            if kept not in self._loops:
                writer = Writer(1, self._processor.fuses)
                lower(self.program, writer, self._tables)
                entry = steps_entry(self.program, writer, kept)
                self._loops[kept] = (
                    MachineCode(writer.text() + entry, self._processor, False, self._tables),
                    writer.slots,
                )
            return self._loops[kept]

    def function(
        self,
        names: Sequence[str],
        otherwise: Callable[..., Any],
        pack: Callable[[tuple[float, ...]], Any] | None,
        state: NDArray[np.float64] = NO_STATE,
    ) -> Callable[..., Any]:
        assert len(names) + len(state) == len(self.program.inputs)
        assert pack is not None or len(self.program.outputs) == 1 + len(state)
        return _bound(self._code(len(state), is_draft=False), names, otherwise, pack, state)

    def rows(self, columns: Sequence[NDArray[Any]], count: int) -> Batch:
        shape = (count,)
        if len(columns) != len(self.program.inputs) or any(column.shape != shape for column in columns):
            raise ValueError(f"expected {len(self.program.inputs)} columns of {count} numbers")
        return self._batch(columns, count, are_floats=False)

    def matrix(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        """A search's batches are so small that checking each column would take longer than the program does."""
        if rows.shape[1:] != (len(self.program.inputs),):
            raise ValueError(f"expected rows of {len(self.program.inputs)} numbers")
        return self._batch(rows.T, len(rows), rows.dtype == _FLOAT).outputs.T

    def _filler(self, count: int, is_repeated: bool) -> tuple[int, Filler]:
        # A draft can give way only between two runs, so a few rows take one only if they are sure to be short.
        width = self._processor.width
        seconds = count * (self._row_seconds if count <= width else longest_time(self.program.body, is_sure=True))
        if is_repeated or seconds > self._draft_seconds:
            self._draft_seconds = 0.0
        lanes = 1 if count < width else self._lanes_of(self._draft_seconds > 0)
        layout = self._in_memory(lanes)
        return lanes, lambda inputs: self._run_in(layout, layout.own_memory(), inputs)

    def _for_each(self, fill: Callable[[int], None], starts: range, is_once: bool) -> None:
        for_each(fill, starts, is_once and self._row_seconds > LONG_SECONDS)

    def workspace(self, is_brief: bool = False) -> Workspace:
        if not is_brief:
            self._draft_seconds = 0.0
        memory = Memory(layout := self._in_memory(1))

        def run(inputs: Sequence[float]) -> tuple[Sequence[float], int]:
            outputs, status, *_ = self._run_in(layout, memory, np.array(inputs, float)[:, None])
            return outputs[:, 0].tolist(), int(status.item())

        return Workspace(run, [each[:, 0] for each in memory.buffers])

    def _in_memory(self, lanes: int) -> InMemory:
        """It is compiled here, so that the time of its first run tells how long the others will take."""
        with LLVM_LOCK:
            if lanes not in self._layouts:
                self._layouts[lanes] = InMemory(self.program, lanes, self._processor, self._tables)
        self._layouts[lanes].code(self._draft_seconds > 0)
        return self._layouts[lanes]

    def _run_in(self, layout: InMemory, memory: Memory, inputs: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        code, started = layout.code(self._draft_seconds > 0), perf_counter()
        results = memory.run(code, inputs)
        self._draft_seconds -= perf_counter() - started
        return results

    def _lanes_of(self, is_draft: bool) -> int:
        """One register of them compiles in half the time of two."""
        return self._processor.width if is_draft else self._lanes

    def _batch(self, columns: Columns, count: int, are_floats: bool) -> Batch:
        outputs = np.empty((len(self.program.outputs), count))
        if LIKELY_BATCHES * count * self._row_seconds > self._draft_seconds:
            self._draft_seconds = 0.0
        if count <= MOST_ROWS and count * self._row_seconds < 2 * THREAD_SECONDS:
            return Batch(outputs, *self._piece(columns if are_floats else _floats(columns), outputs))
        return Batch(outputs, *self._in_pieces(columns, outputs))

    def _piece(self, floats: Columns, outputs: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Fills `outputs`, and gives the rows that failed and their statuses."""
        run = self._batch_entry()
        statuses = np.empty(outputs.shape[1])
        started = perf_counter()
        any_failed = run(*floats, outputs, statuses)
        seconds = perf_counter() - started
        self._draft_seconds -= seconds
        # Loops may end far sooner than their limits. The cap is for time spent waiting for Python's lock.
        measured = seconds / max(len(statuses), self._lanes)
        self._row_seconds = min(self._most_row_seconds, max(measured, self._row_seconds / 8))
        return Batch.of(outputs, statuses)[1:] if any_failed else (_NO_ROWS, _NO_ROWS)

    def _in_pieces(self, columns: Columns, outputs: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        count, lanes = outputs.shape[1], self._lanes
        groups = -(-count // lanes)
        threads = max(1, min(usable_cores(), groups, int(count * self._row_seconds / THREAD_SECONDS)))
        most_rows = MOST_ROWS * (4 if all(column.dtype == _FLOAT for column in columns) else 1)
        most_groups = min(most_rows // lanes, -(-groups // threads))
        failures = {-1: (_NO_ROWS, _NO_ROWS)}
        lock, taken = threading.Lock(), 0

        def run_next_piece() -> bool:
            nonlocal taken
            size = lanes * max(1, min(most_groups, int(PIECE_SECONDS / (self._row_seconds * lanes))))
            with lock:
                start, taken = taken, taken + size
            if start >= count:
                return False
            rows = slice(start, start + size)
            failed, statuses = self._piece(_floats(column[rows] for column in columns), outputs[:, rows])
            if len(failed):
                failures[start] = failed + start, statuses
            return True

        self._batch_entry()
        repeat_in_threads(run_next_piece, threads, self._row_seconds > LONG_SECONDS)
        failed, statuses = zip(*(failures[start] for start in sorted(failures)), strict=True)
        return np.concatenate(failed), np.concatenate(statuses)

    def _batch_entry(self) -> Callable[..., Any]:
        is_draft = self._draft_seconds > 0
        if is_draft not in self._batch_entries:
            self._batch_entries[is_draft] = self._code(None, is_draft).builtin()
        return self._batch_entries[is_draft]

    def _code(self, kept: int | None, is_draft: bool) -> MachineCode:
        """For one row with this many numbers of state, or with None for a batch."""
        if (kept, is_draft) not in self._codes:
            with LLVM_LOCK:
                if (kept, is_draft) not in self._codes:
                    text = self.text(kept, is_draft)
                    self._codes[kept, is_draft] = MachineCode(text, self._processor, is_draft, self._tables)
        return self._codes[kept, is_draft]

    def text(self, kept: int | None, is_draft: bool = False) -> str:
        """The LLVM module, for one row with this many numbers of state, or with None for a batch."""
        writer = Writer(self._lanes_of(is_draft) if kept is None else 1, self._processor.fuses)
        lower(self.program, writer, self._tables)
        entry = rows_entry(self.program, writer) if kept is None else row_entry(self.program, writer, kept)
        return writer.text() + entry


def _floats(columns: Columns) -> Columns:
    return [column if column.dtype == _FLOAT else column.astype(_FLOAT) for column in columns]


def _bound(
    code: MachineCode, names: Sequence[str], otherwise: Callable[..., Any], pack: object, state: NDArray[np.float64]
) -> Callable[..., Any]:
    assert state.dtype == _FLOAT and state.flags.carray
    interned = tuple(sys.intern(str(name)) for name in names)
    positions = {name: position for position, name in enumerate(interned)}
    return code.builtin(interned, positions, otherwise, pack, state.ctypes.data, state)
