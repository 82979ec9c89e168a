"""A block as plots and the viewer see it: a range for each variable, and answers from the real engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import quickest_engine
from rulelang.backends.kernel import Kernel
from rulelang.drawing.request import Blocks
from rulelang.drawing.sketches import verify_drawable
from rulelang.errors import Error, InputError
from rulelang.ir.blocks import Port
from rulelang.ir.display import date_text, display
from rulelang.runtime.calls import Block
from rulelang.runtime.calls.compiled import Compiled
from rulelang.runtime.calls.conversion import coded
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.digits import digits_within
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
    is_date: bool = False
    default: float | None = None  # what a call takes if it is left out

    @property
    def start(self) -> float:
        usual = 0.0 if self.labels else self.low / 2 + self.high / 2
        return usual if self.default is None else self.default

    def along(self, count: int) -> NDArray[np.float64]:
        return np.arange(len(self.labels), dtype=float) if self.labels else np.linspace(self.low, self.high, count)


class Subject:
    """`name` is a block's, or a tuned copy's such as `tuned.controller`. Every call starts from a fresh state.

    A block that computes some of its inputs takes them as given, unless `is_raw`.
    """

    def __init__(self, model: Blocks, name: str, is_occasional: bool = True, is_raw: bool = False) -> None:
        block = model[name]
        if not isinstance(block, Block):
            raise Error(f"`{name}` has no inputs and outputs.")
        if block.value.is_continuous:
            raise Error(f"`{name}` changes continuously, so it has no step to show. Run it in a `simulate` block.")
        self.name, self.block = name, (block := block if is_raw else block.core)
        self._definition = model.symbol(name).definition
        self._engine, self._is_occasional = model.interpreter.options.engine, is_occasional
        self.compiled = Compiled(block.value, carries_state=False)

    @cached_property
    def dials(self) -> list[Dial]:
        ports = self.block.input_ports
        return [replace(self._dial(each), is_date=each.is_date, default=each.default_code) for each in ports]

    def _dial(self, port: Port) -> Dial:
        if port.labels:
            return Dial(port.name, port.labels, 0, len(port.labels) - 1)
        ends = self._extent(port.name)
        if ends is None or not np.isfinite(ends).all():
            return Dial(port.name, None, 0.0, 1.0, is_guess=True)
        verify_drawable(port.name, ends)
        low, high = map(float, ends)
        margin = (abs(low) / 2 or 1.0) * (low == high)
        return Dial(port.name, None, low - margin, high + margin)

    def _extent(self, name: str) -> tuple[float, float] | None:
        if not self._definition:
            return None
        if name in self.block.core.inputs:
            return self._definition.extent(self.block.value.core, name)
        rows = self._definition.training_rows
        values = next((each.values for each in (rows.readable if rows else ()) if each.name == name), np.empty(0))
        return (known.min(), known.max()) if (known := values[np.isfinite(values)]).size else None

    def place(self, name: str) -> int:
        """The place of an input among the inputs."""
        names = self.block.inputs
        if normal(name) not in names:
            raise InputError(
                f"`{self.name}` has no input `{name}`. {suggestion(name, names, 'Its inputs are')}", [name]
            )
        return names.index(normal(name))

    def point(self, given: Mapping[str, Any]) -> list[float]:
        """A number for each input. One that is not given is at its default, its range's middle or its first label."""
        point = [each.start for each in self.dials]
        for name, value in given.items():
            point[self.place(name)] = one_code(self.block.input_ports[self.place(name)], value)
        own = {*map(normal, given), *self.block.core.inputs}
        if lacking := [each.name for each in self.dials if each.is_guess and each.name not in own]:
            computed = [each for each in self.block.core.inputs if each not in self.block.inputs]
            hint = f"Give that, or else name what it computes: {listing(computed)}."
            raise InputError(f"`{self.name}` has no range for {listing(lacking)}, so it needs a value. {hint}", lacking)
        return point

    def core_point(self, point: Sequence[float]) -> list[float]:
        """A number for each input of the block's `core`, computed as in a call."""
        if not (derivation := self.block.value.derivation):
            return list(point)
        pairs = zip(self.block.input_ports, point, strict=True)
        row = Table(tuple(Column(port.name, np.array([x]), labels=port.labels) for port, x in pairs))
        with np.errstate(all="ignore"):
            return [float(each[0]) for each in derivation.features(self.block.core.input_ports, row)]

    def kernel(self, rows: int) -> Kernel:
        is_small = self._is_occasional and quickest_engine(self.compiled.program, rows) == "numpy"
        return self.compiled.kernel("numpy" if is_small else self._engine)

    def answer(self, point: Sequence[float]) -> tuple[dict[str, float], str | None]:
        """Each output's number, or else NaN for all of them and the reason."""
        numbers, status = self.kernel(1).row(point)
        if status:
            return dict.fromkeys(self.block.outputs, np.nan), str(self.compiled.error(status, point))
        return dict(zip(self.block.outputs, map(float, numbers), strict=True)), None


def one_code(port: Port, value: Any) -> float:
    """The number of one value that can be drawn."""
    code = coded(port, value)
    if code.ndim or not np.isfinite(code) or (port.labels and code < 0):
        wanted = listing(port.labels, "or") if port.labels else "one finite number"
        raise InputError(f"The input `{port.name}` must be {wanted}, but is {value!r:.60}.", [port.name])
    return float(code)


class Quantity(Protocol):
    """A column, a dial or a variable."""

    @property
    def labels(self) -> tuple[str, ...] | None: ...

    @property
    def is_date(self) -> bool: ...


def value_text(quantity: Quantity, number: float, width: float) -> str:
    """`width` is that of the quantity's range."""
    if quantity.labels:
        return quantity.labels[int(number)]
    return date_text(number) if quantity.is_date else display(number, digits_within(number, width))
