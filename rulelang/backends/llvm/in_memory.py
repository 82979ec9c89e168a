"""A program that runs in an array's memory, where its buffers can be read afterwards."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.kernel import Filler, Workspace
from rulelang.backends.llvm.lowering import Tables, lower
from rulelang.backends.llvm.machine import MachineCode, Processor
from rulelang.backends.llvm.writer import Writer
from rulelang.stdlib.graph import Program


class InMemory:
    def __init__(self, program: Program, lanes: int, processor: Processor, is_draft: bool, tables: Tables) -> None:
        self._program, self._threads, writer = program, threading.local(), Writer(lanes, processor.fuses)
        self._firsts = lower(program, writer, tables)
        self._shape = writer.slots, lanes
        entry = f"\ndefine void @entry(ptr %memory) {{\ncall void @program(ptr %memory, i64 {lanes})\nret void\n}}"
        self._code = MachineCode(writer.text() + entry, processor, is_draft, tables)

    def filler(self) -> Filler:
        """With memory that belongs to the calling thread."""
        if not hasattr(self._threads, "filler"):
            self._threads.filler = self._allocated()[0]
        filler: Filler = self._threads.filler
        return filler

    def workspace(self) -> Workspace:
        fill, buffers = self._allocated()

        def run(inputs: Sequence[float]) -> tuple[Sequence[float], int]:
            outputs, status, *_ = fill(np.array(inputs, float)[:, None])
            return outputs[:, 0].tolist(), int(status.item())

        return Workspace(run, [each[:, 0] for each in buffers])

    def _allocated(self) -> tuple[Filler, list[NDArray[np.float64]]]:
        program, code, firsts, (size, lanes) = self._program, self._code, self._firsts, self._shape
        memory, given = np.zeros((size, lanes)), len(program.inputs)
        ports = memory[: given + len(program.outputs) + 1]
        if lanes > 1:  # Each of these slots then points to its numbers.
            slots, ports = ports, np.zeros_like(ports)
            slots.view(np.uintp)[:, 0] = [each.ctypes.data for each in ports]
        buffers = [memory[firsts[each] : firsts[each] + each.size] for each in program.buffers]

        def run(inputs: NDArray[np.float64]) -> list[NDArray[np.float64]]:
            ports[:given], ports[-1] = inputs, 0.0
            code.run_on(memory)
            return [ports[given:-1], ports[-1:], *buffers]

        return run, buffers
