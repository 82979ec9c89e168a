"""A program that runs in an array's memory, where its buffers can be read afterwards."""

import threading

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.llvm.lowering import Tables, lower
from rulelang.backends.llvm.machine import LLVM_LOCK, MachineCode, Processor
from rulelang.backends.llvm.writer import Writer
from rulelang.stdlib.graph import Program


class InMemory:
    """The draft and the optimized code have one layout, so either can go on in memory that the other has used."""

    def __init__(self, program: Program, lanes: int, processor: Processor, tables: Tables) -> None:
        self.program, self._processor, self._tables = program, processor, tables
        writer = Writer(lanes, processor.fuses)
        self.firsts = lower(program, writer, tables)  # the first slot of each buffer
        self.shape = writer.slots, lanes
        entry = f"\ndefine void @entry(ptr %memory) {{\ncall void @program(ptr %memory, i64 {lanes})\nret void\n}}"
        self._text = writer.text() + entry
        self._codes: dict[bool, MachineCode] = {}
        self._threads = threading.local()

    def code(self, is_draft: bool) -> MachineCode:
        if is_draft not in self._codes:
            with LLVM_LOCK:
                if is_draft not in self._codes:
                    self._codes[is_draft] = MachineCode(self._text, self._processor, is_draft, self._tables)
        return self._codes[is_draft]

    def own_memory(self) -> "Memory":
        """That of the calling thread."""
        if not hasattr(self._threads, "memory"):
            self._threads.memory = Memory(self)
        memory: Memory = self._threads.memory
        return memory


class Memory:
    """It starts as zeros. Each of its arrays has a column for each lane."""

    def __init__(self, layout: InMemory) -> None:
        program, firsts = layout.program, layout.firsts
        self._slots, self._given = np.zeros(layout.shape), len(program.inputs)
        self._ports = self._slots[: self._given + len(program.outputs) + 1]
        if layout.shape[1] > 1:  # Each of these slots then points to its numbers.
            pointers, self._ports = self._ports, np.zeros_like(self._ports)
            pointers.view(np.uintp)[:, 0] = [each.ctypes.data for each in self._ports]
        self.buffers = [self._slots[firsts[each] : firsts[each] + each.size] for each in program.buffers]

    def run(self, code: MachineCode, inputs: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """The outputs, the status and each buffer, which last until the next run."""
        ports = self._ports
        ports[: self._given], ports[-1] = inputs, 0.0
        code.run_on(self._slots)
        return [ports[self._given : -1], ports[-1:], *self.buffers]
