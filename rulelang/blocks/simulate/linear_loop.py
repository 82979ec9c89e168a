"""A linearised loop with known numbers, for plots and for Python."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulelang.backends.engines import compile_program
from rulelang.errors import Error
from rulelang.stdlib.control.margins import SHIFT, highest_frequency
from rulelang.stdlib.control.network import Element, Network, Phasor
from rulelang.stdlib.graph import Number, trace


@dataclass(frozen=True, repr=False)
class LinearLoop:
    """The gain L round a loop that is cut at one actuator, for negative feedback: the sensitivity is 1 / (1 + L)."""

    network: Network
    cut: int
    duration: float

    def __repr__(self) -> str:
        return f"<a linearised loop, {f'sampled every {self.period:g}' if self.period else 'continuous'}>"

    @property
    def period(self) -> float:
        """How long the actuator is held, or 0 if it is continuous."""
        return self.network.elements[self.cut].period

    def response(self, frequencies: ArrayLike) -> NDArray[np.complex128]:
        """L at these frequencies, in radians per unit of time. Dead time is exact."""

        def gain(frequency: Number) -> list[Number]:
            loop, _ = self.network.response(self.cut, Phasor(1e-6 * SHIFT / self.duration, frequency), 1.0)
            return [loop.re, loop.im]

        given = np.asarray(frequencies, float)
        real, imaginary = compile_program(trace(gain, 1), "numpy").rows([given.ravel()], given.size).outputs
        return np.reshape(real + 1j * imaginary, given.shape)

    def frequencies(self, count: int = 1500) -> NDArray[np.float64]:
        """A range that shows the crossovers."""
        last = math.pi / self.period if self.period else float(highest_frequency(self.network, self.duration))
        wide = np.geomspace(1e-2 / self.duration, last, 600)
        size = abs(self.response(wide))
        audible = wide[size >= min(0.02, size.max() / 100)]
        crossing = wide[(size >= min(1.0, size.max() / 2))]
        high = min(audible[-1], 100 * crossing[-1])
        return np.geomspace(min(crossing[-1] / 100, 1 / self.duration * 10, high / 1000), high, count)

    def to_control(self, pade: int = 8) -> Any:
        """A python-control `StateSpace`, in which continuous dead time is a Padé approximation of this order.

        A loop that has several rates, or is only partly sampled, gives `FrequencyResponseData`.
        """
        try:
            import control
        except ImportError as error:
            raise Error("This needs python-control. Install it with `pip install rulelang[control]`.") from error
        if len(self.network.periods) > 1:
            return control.frd(self.response(grid := self.frequencies()), grid, smooth=True)
        step, elements = self.network.step, self.network.elements

        def block(each: Element) -> Any:
            if each.integrates:
                return control.ss(0, 1, 1, 0)
            if not step and each.delay:
                unit = control.ss(control.tf(*control.pade(1.0, pade)))  # A unit delay's numbers are well scaled.
                return control.ss(unit.A / each.delay, unit.B / each.delay, unit.C, unit.D)
            if lags := round(float(each.delay) / step) if step else 0:
                return control.ss(np.eye(lags, k=-1), np.eye(lags, 1), np.eye(1, lags, lags - 1), 0, step)
            return control.ss([], [], [], 1, step)

        weights = np.array([[row.weights.get(place, 0.0) for place in elements] for row in elements.values()])
        at_cut = np.array([[float(place == self.cut) for place in elements]])
        blocks = control.append(*map(block, elements.values()))
        return -at_cut * control.feedback(blocks, weights * (1 - at_cut), sign=1) * (weights @ at_cut.T)
