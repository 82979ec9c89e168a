"""Runs a program with NumPy, a node at a time over many lanes. This is the reference for the other back ends."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.kernel import Batch, Filler, Kernel, Workspace
from rulelang.backends.pairs import NO_PAIRS, Pairing, split
from rulelang.stdlib.graph import Node, Program
from rulelang.stdlib.graph.nodes import Allocation, Constant, Input, Load, Lookup, Loop, Result, Store

NUMBERS_IN_FLIGHT = 4_000_000  # bounds the memory of a batch, which is run in pieces


class NumpyKernel(Kernel):
    def __init__(
        self, program: Program, real: type[np.floating[Any]] = np.float64, pairing: Pairing = NO_PAIRS
    ) -> None:
        """With `np.float32`, it rounds as C's `float` does, and about as pairs do in the nodes of `pairing`."""
        super().__init__(program)
        self._real, self._pairing = real, pairing
        per_lane = sum(node.size if isinstance(node, Allocation) else 1 for node in program.nodes())
        self._lanes = min(8192, max(16, NUMBERS_IN_FLIGHT // per_lane))

    def row(self, inputs: Sequence[float]) -> tuple[Sequence[float], int]:
        *outputs, status = (np.asarray(value).item() for value in self._run([np.float64(x) for x in inputs], 1))
        return outputs, int(status)

    def rows(self, columns: Sequence[NDArray[Any]], count: int) -> Batch:
        outputs = np.empty((len(self.program.outputs), count))
        failed, statuses = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for start in range(0, count, self._lanes):
            stop = min(count, start + self._lanes)
            *values, status = self._run([column[start:stop].astype(float) for column in columns], stop - start)
            status = np.broadcast_to(status, stop - start)
            for output, value in zip(outputs, values, strict=True):
                output[start:stop] = np.where(status == 0, value, np.nan)
            failed.append(start + np.flatnonzero(status))
            statuses.append(status[status != 0].astype(np.intp))
        return Batch(outputs, np.concatenate(failed), np.concatenate(statuses))

    def _filler(self, count: int, is_repeated: bool) -> tuple[int, Filler]:
        lanes, ports = min(count, self._lanes), len(self.program.outputs) + 1

        def run(inputs: NDArray[np.float64]) -> list[NDArray[np.float64]]:
            values = self._run(list(inputs), lanes, self.program.buffers)
            numbers = np.array([np.broadcast_to(each, lanes) for each in values[:ports]])
            return [numbers[:-1], numbers[-1:], *values[ports:]]

        return lanes, run

    def workspace(self, is_brief: bool = False) -> Workspace:
        kept: dict[Node, Any] = {each: np.zeros((each.size, 1)) for each in self.program.buffers}

        def run(inputs: Sequence[float]) -> tuple[Sequence[float], int]:
            *outputs, status = (np.asarray(value).item() for value in self._run(inputs, 1, kept=kept))
            return outputs, int(status)

        return Workspace(run, [kept[each][:, 0] for each in self.program.buffers])

    def _run(
        self, inputs: Sequence[Any], lanes: int, more: Sequence[Node] = (), kept: dict[Node, Any] | None = None
    ) -> list[Any]:
        run = _Lanes(inputs, lanes, self._real, self._pairing)
        run.values.update(kept or {})
        with np.errstate(all="ignore"):
            run.execute(self.program.body, np.True_)
        return [run.pairs.get(node, run.values[node]) for node in (*self.program.outputs, self.program.status, *more)]


class _Lanes:
    """The values of one piece of a batch. A value that is the same in all lanes stays a scalar."""

    def __init__(self, inputs: Sequence[Any], lanes: int, real: type[np.floating[Any]], pairing: Pairing) -> None:
        self.inputs, self.real, self.pairing = inputs, real, pairing
        self.pairs: dict[Node, Any] = {}  # as doubles; `values` has their high parts
        self.lanes = np.arange(lanes)
        self.values: dict[Node, Any] = {}

    def execute(self, nodes: Sequence[Node], active: Any) -> None:
        values = self.values
        for node in nodes:
            operands = [values[operand] for operand in node.operands]
            if node in self.pairing.nodes:
                values[node] = self._paired(node)
            elif node.operation:
                values[node] = node.operation.compute(*operands)
            else:
                values[node] = self._special(node, operands, active)

    def _paired(self, node: Node) -> Any:
        def read(operand: Node) -> Any:
            if isinstance(operand, Constant):
                return np.add(*split(self.pairing.constant(operand, node)), dtype=float)
            return np.asarray(self.pairs.get(operand, self.values[operand]), float)

        value = (
            node.operation.compute(*map(read, node.operands))
            if node.operation
            else self.inputs[cast(Input, node).position]
        )
        if node.is_truth:
            return value
        high, low = split(value)
        self.pairs[node] = np.add(high, low, dtype=float)
        return high

    def _special(self, node: Node, operands: list[Any], active: Any) -> Any:
        match node:
            case Constant():
                return np.bool_(node.value) if node.is_truth else self.real(node.value)
            case Input():
                return np.asarray(self.inputs[node.position], self.real)[()]
            case Lookup():
                return node.table[_position(operands[0], len(node.table))].astype(self.real)
            case Allocation() if node.region.loop is None and node in self.values:  # A workspace keeps it.
                if operands:
                    self.values[node][:] = operands[0]
            case Allocation():
                return np.full((node.size, len(self.lanes)), operands[0] if operands else self.real(0))
            case Load():
                return operands[0][_position(operands[1], len(operands[0])), self.lanes]
            case Store():
                array, index, value, where = operands
                place = _position(index, len(array)), self.lanes
                array[place] = np.where(active & where, value, array[place])
            case Loop():
                self._loop(node, active & operands[0])
            case Result():
                return self.values[node.carried]
        return self.values.get(node)  # A loop sets its own counter and carried values.

    def _loop(self, loop: Loop, active: Any) -> None:
        values = self.values
        values.update({each: values[each.initial] for each in loop.carried})
        for turn in range(loop.counter.limit):
            if not active.any():
                break
            values[loop.counter] = self.real(turn)
            self.execute(loop.body, active)
            still_active, everywhere = active & values[loop.again], active.all()
            updated: dict[Node, Any] = {each: values[each.updated] for each in loop.carried}
            values.update(
                updated if everywhere else {x: np.where(active, new, values[x]) for x, new in updated.items()}
            )
            active = still_active


def _position(index: Any, size: int) -> Any:
    return np.fmin(np.fmax(index, 0), size - 1).astype(np.intp)
