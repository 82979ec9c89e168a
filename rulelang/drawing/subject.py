"""A block as plots and the viewer see it: a range for each variable, and answers from the real engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import quickest_engine
from rulelang.backends.kernel import Kernel
from rulelang.drawing.request import Blocks
from rulelang.drawing.sketches import verify_drawable
from rulelang.errors import Error, InputError
from rulelang.ir.blocks import Port
from rulelang.runtime.calls import Block
from rulelang.runtime.calls.compiled import Compiled
from rulelang.runtime.calls.conversion import coded
from rulelang.support.wording import listing, suggestion
from rulelang.syntax.words import normal


@dataclass(frozen=True)
class Dial:
    """What an input is swept over. A label is its index."""

    name: str
    labels: tuple[str, ...] | None
    low: float
    high: float
    is_guess: bool = False  # nothing in the model says which values it takes

    @property
    def start(self) -> float:
        return 0.0 if self.labels else self.low / 2 + self.high / 2

    def along(self, count: int) -> NDArray[np.float64]:
        return np.arange(len(self.labels), dtype=float) if self.labels else np.linspace(self.low, self.high, count)


class Subject:
    """`name` is a block's, or a tuned copy's such as `tuned.controller`. Every call starts from a fresh state."""

    def __init__(self, model: Blocks, name: str, is_occasional: bool = True) -> None:
        block = model[name]
        if not isinstance(block, Block):
            raise Error(f"`{name}` has no inputs and outputs.")
        if block.value.is_continuous:
            raise Error(f"`{name}` changes continuously, so it has no step to show. Run it in a `simulate` block.")
        self.name, self.block = name, (block := block.core)
        self._definition = model.symbol(name).definition
        self._engine, self._is_occasional = model.interpreter.options.engine, is_occasional
        self.compiled = Compiled(block.value, carries_state=False)

    @cached_property
    def dials(self) -> list[Dial]:
        return [self._dial(port) for port in self.block.input_ports]

    def _dial(self, port: Port) -> Dial:
        if port.labels:
            return Dial(port.name, port.labels, 0, len(port.labels) - 1)
        ends = self._definition.extent(self.block.value, port.name) if self._definition else None
        if ends is None or not np.isfinite(ends).all():
            return Dial(port.name, None, 0.0, 1.0, is_guess=True)
        verify_drawable(port.name, ends)
        low, high = map(float, ends)
        margin = (abs(low) / 2 or 1.0) * (low == high)
        return Dial(port.name, None, low - margin, high + margin)

    def place(self, name: str) -> int:
        """The place of an input among the inputs."""
        names = self.block.inputs
        if normal(name) not in names:
            raise InputError(
                f"`{self.name}` has no input `{name}`. {suggestion(name, names, 'Its inputs are')}", [name]
            )
        return names.index(normal(name))

    def point(self, given: Mapping[str, Any]) -> list[float]:
        """A number for each input. One that is not given is at the middle of its range, or at its first label."""
        point = [each.start for each in self.dials]
        for name, value in given.items():
            port = self.block.input_ports[at := self.place(name)]
            code = coded(port, value)
            if code.ndim or not np.isfinite(code) or (port.labels and code < 0):
                wanted = listing(port.labels, "or") if port.labels else "one finite number"
                raise InputError(f"The input `{name}` must be {wanted}, but is {value!r:.60}.", [name])
            point[at] = float(code)
        return point

    def kernel(self, rows: int) -> Kernel:
        is_small = self._is_occasional and quickest_engine(self.compiled.program, rows) == "numpy"
        return self.compiled.kernel("numpy" if is_small else self._engine)

    def answer(self, point: Sequence[float]) -> tuple[dict[str, float], str | None]:
        """Each output's number, or else NaN for all of them and the reason."""
        numbers, status = self.kernel(1).row(point)
        if status:
            return dict.fromkeys(self.block.outputs, np.nan), str(self.compiled.error(status, point))
        return dict(zip(self.block.outputs, map(float, numbers), strict=True)), None


def value_text(labels: Sequence[str] | None, number: float) -> str:
    return labels[int(number)] if labels else f"{number:.6g}"
