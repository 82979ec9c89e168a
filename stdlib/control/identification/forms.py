"""The forms that a plant may be given when its equations are not known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.control.identification.compiled import Formulas
from rulelang.stdlib.control.identification.linear import Linear
from rulelang.stdlib.control.identification.runs import Tap, Vector
from rulelang.stdlib.graph import Number, clamp, maximum, minimum, total


@dataclass(frozen=True)
class Lags(Linear):
    """Each output is an offset, plus a lag of the first or second order with dead time for each input.

    The numbers are the offsets, and then for each path its gain, time constant, dead time and any damping.
    """

    rests: tuple[float, ...]  # the inputs at which the outputs are their offsets
    width: int
    degree: int

    def __post_init__(self) -> None:
        paths, each = self.width * len(self.rests), 2 + self.degree
        taps = [Tap(path % len(self.rests), self.width + path * each + 2) for path in range(paths)]
        vars(self).update(size=self.width + paths * each, order=paths * self.degree, taps=taps)

    def path(self, numbers: Vector, place: int) -> Vector:
        first = self.width + place * (2 + self.degree)
        return numbers[first : first + 2 + self.degree]

    def start(self, numbers: Vector, inputs: Vector) -> Vector:
        return [x for place in range(len(inputs)) for x in (self._goal(numbers, inputs, place), 0.0)[: self.degree]]

    def matrices(self, numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """T x' = K u - x. For the second order, T x' = v and T v' = K u - x - 2 ζ v."""
        count = len(self.taps)
        outputs, rates = (
            np.zeros((len(numbers), rows, self.order + count + 1), numbers.dtype) for rows in (self.width, self.order)
        )
        outputs[:, :, -1] = numbers[:, : self.width]
        for place, (column, _) in enumerate(self.taps):
            gain, time_constant, _, *damping = self.path(numbers.T, place)  # type: ignore[arg-type]
            x, pace = place * self.degree, 1 / time_constant
            outputs[:, place // len(self.rests), x], last = 1, rates[:, x + self.degree - 1]
            last[:, x], last[:, self.order + place], last[:, -1] = -pace, gain * pace, -gain * pace * self.rests[column]
            if damping:
                rates[:, x, x + 1], last[:, x + 1] = pace, -2 * damping[0] * pace
        return outputs, rates

    def _goal(self, numbers: Vector, inputs: Vector, place: int) -> Number:
        return self.path(numbers, place)[0] * (inputs[place] - self.rests[place % len(self.rests)])


class Scaling(NamedTuple):
    """Signals are measured from their centres in their spreads, and time in `time`, so that all numbers are near 1."""

    input_centres: tuple[float, ...]
    input_spreads: tuple[float, ...]
    output_centres: tuple[float, ...]
    output_spreads: tuple[float, ...]
    time: float


class LocalModels(Formulas, Linear):
    """A linear state-space model, x' = A x + B u + c, whose first states are the outputs, and rules that amend it.

    A rule says: as far as one signal has passed an edge, add this linear model to the rates. Which signal that is, and
    on which side, are numbers too, so that one compiled program serves all the rules that are tried.
    """

    def __init__(self, scaling: Scaling, order: int, rules: int) -> None:
        self.scaling, self.order, self.rules, self.width = scaling, order, rules, len(scaling.output_centres)
        self.states, self.outputs = range(1, order + 1), range(1, self.width + 1)
        inputs = range(1, len(scaling.input_centres) + 1)
        self.signals = [*(f"x{i}" for i in self.states), *(f"u{j}" for j in inputs)]
        self.names = [f"dead_time{j}" for j in inputs] + [
            f"{end}{i}" for i in self.outputs for end in ("floor", "ceiling")
        ]
        self.names += [f"x{i}_{each}" for i in self.states for each in (*self.signals, "bias")]
        for rule in range(1, rules + 1):
            self.names += [f"rule{rule}_{each}" for each in ("edge", "width", *(f"on_{each}" for each in self.signals))]
            self.names += [
                f"rule{rule}_x{i}{each}" for i in self.states for each in ("", *(f"_{v}" for v in self.signals))
            ]
        self.size, self.taps = len(self.names), [Tap(j - 1, j - 1) for j in inputs]

    def start(self, numbers: Vector, inputs: Vector) -> Vector:
        return [0.0] * self.order

    def at(self, numbers: Vector, state: Vector, inputs: Vector) -> tuple[Vector, Vector]:
        known, scaling = dict(zip(self.names, numbers, strict=True)), self.scaling
        scaled = [(u - at) / by for u, at, by in zip(inputs, scaling.input_centres, scaling.input_spreads, strict=True)]

        def linear(prefix: str) -> Number:
            return total([known[f"{prefix}_{v}"] * x for v, x in zip(self.signals, (*state, *scaled), strict=True)])

        rates = [linear(f"x{i}") + known[f"x{i}_bias"] for i in self.states]
        for rule in (f"rule{each + 1}" for each in range(self.rules)):
            past = linear(f"{rule}_on") - known[f"{rule}_edge"]
            degree = clamp(past / known[f"{rule}_width"], 0.0, 1.0)
            for i in self.states:
                rates[i - 1] += degree * (known[f"{rule}_x{i}"] * past + linear(f"{rule}_x{i}"))
        outputs = [
            minimum(maximum(at + by * x, known[f"floor{i}"]), known[f"ceiling{i}"])
            for i, x, at, by in zip(self.outputs, state, scaling.output_centres, scaling.output_spreads, strict=False)
        ]
        return outputs, [rate / scaling.time for rate in rates]

    def matrices(self, numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Of the linear model alone, with no rules, floors or ceilings."""
        scaling, first, columns = self.scaling, len(self.taps) + 2 * self.width, len(self.signals) + 1
        rates = numbers[:, first : first + self.order * columns].reshape(-1, self.order, columns) / scaling.time
        rates[:, :, self.order : -1] /= scaling.input_spreads
        rates[:, :, -1] -= rates[:, :, self.order : -1] @ scaling.input_centres
        outputs = np.zeros((len(numbers), self.width, columns))
        outputs[:, :, : self.width], outputs[:, :, -1] = np.diag(scaling.output_spreads), scaling.output_centres
        return outputs, rates

    def premise(self, values: Mapping[str, float], rule: int) -> tuple[str, bool]:
        """The signal that a rule reads, and whether the rule is for its high values."""
        signal = next(each for each in self.signals if values[f"rule{rule}_on_{each}"])
        return signal, values[f"rule{rule}_on_{signal}"] > 0

    def redundant(self, values: Mapping[str, float]) -> int:
        """A hidden state may be shifted and scaled with no effect. Unless a rule reads it, others may be mixed in too."""
        read = {self.premise(values, rule + 1)[0] for rule in range(self.rules)}
        return sum(2 if each in read else self.order + 1 for each in self.signals[self.width : self.order])
