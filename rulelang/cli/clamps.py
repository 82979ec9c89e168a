"""Counting the inputs that a block clamps to their ranges, since its answer is then for another value."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from rulelang.ir.display import date_text
from rulelang.runtime.calls import Block
from rulelang.support.source import Diagnostic, Span
from rulelang.support.wording import counted, number_text


class Clamps:
    def __init__(self, block: Block) -> None:
        domains = {port.name: block.value.domain(port) for port in block.input_ports if port.labels is None}
        self.ranges = {name: each.range for name, each in domains.items() if each.range and each.outside == "clamp"}
        self.texts = {port.name: date_text if port.is_date else number_text for port in block.input_ports}
        self.counts = dict.fromkeys(self.ranges, 0)
        self.furthest: dict[str, tuple[float, float, Span | str]] = {}  # the distance, the value and its place

    def note(self, name: str, values: ArrayLike, place: Callable[[int], Span | str]) -> None:
        if name in self.ranges:
            numbers, (low, high) = np.asarray(values, float), self.ranges[name]
            distances = np.fmax(np.maximum(low - numbers, numbers - high), 0)
            self.counts[name] += int(np.count_nonzero(distances))
            if distances[row := int(distances.argmax())] > self.furthest.get(name, [0.0])[0]:
                self.furthest[name] = distances[row], float(numbers[row]), place(row)

    def warnings(self) -> Iterator[Diagnostic]:
        for name, (_, value, place) in self.furthest.items():
            count, span = self.counts[name], "..".join(map(self.texts[name], self.ranges[name]))
            message = (
                f"{counted(count, 'value')} of `{name}` {'was' if count == 1 else 'were'} clamped to {span}. "
                f"{'It' if count == 1 else 'The furthest'} was {self.texts[name](value)}."
            )
            yield Diagnostic(place, message, severity="warning")
