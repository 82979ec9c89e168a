"""The constants with which a block compares its inputs, and whether floats can tell their two sides apart."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rulelang.backends.pairs import Pairing
from rulelang.formats.c.interface import NO_LIMIT, CInterface
from rulelang.formats.c.trials import FLOAT_ACCURACY
from rulelang.stdlib import graph
from rulelang.stdlib.graph import COMPARISONS, Node, Program, add, divide, multiply, subtract
from rulelang.stdlib.graph.nodes import Constant, Input, Load, Lookup, Store

WHOLE_NUMBERS = 2.0**24  # a float holds every whole number up to here
HAIR = 1e-14  # of a number: the rounding of a few operations on doubles
TYPED_DIGITS = 13  # a number with more digits was computed
DEVIATIONS = 10  # in the range of a standardized input
LARGE_OFFSET = FLOAT_ACCURACY * WHOLE_NUMBERS  # a smaller one, as in `1 + 1e-9 * x`, costs no accuracy
SECOND = 1 / 86400

_PASSING = (graph.select, graph.minimum, graph.maximum, graph.absolute, graph.floor)


@dataclass(frozen=True)
class _Reading:
    """A node that is `gain * x + offset`, for the input or state `x` at `place`, by way of `steps`."""

    place: int
    gain: float = 1.0
    offset: float = 0.0
    steps: tuple[Node, ...] = ()

    def input_at(self, value: Any) -> Any:
        return (value - self.offset) / self.gain

    def after(self, node: Node) -> "_Reading":
        """The node has one constant operand, and this reading for the other."""
        at_zero = float(_applied(node, self.offset, np.float64))
        if node.operation in (multiply, divide):
            gain = float(_applied(node, self.gain, np.float64))
        else:
            gain = -self.gain if node.operation is subtract and isinstance(node.operands[0], Constant) else self.gain
        return _Reading(self.place, gain, at_zero, (*self.steps, node))

    def as_float(self, x: Any) -> Any:
        for step in self.steps:
            x = _applied(step, x, np.float32)
        return x


def _applied(node: Node, x: float, real: type[np.floating[Any]]) -> Any:
    assert node.operation
    return real(node.operation(*(real(each.value if isinstance(each, Constant) else x) for each in node.operands)))


def gap_at(value: float) -> float:
    """The distance from one float to the next."""
    return float(np.spacing(np.float32(abs(value))))


def _as_read(value: float) -> float:
    """The shortest decimal that gives the same float."""
    return float(str(np.float32(value)))


def _is_typed(value: float) -> bool:
    return abs(float(f"{value:.{TYPED_DIGITS}g}") - value) <= HAIR / 10 * abs(value)


class Thresholds:
    """Those of formulas are constants, and those of trees and forests lie in tables."""

    def __init__(self, program: Program, pairing: Pairing) -> None:
        self._program = program
        self._readings: dict[Node, _Reading] = {}
        self._stored: dict[tuple[Node, float], _Reading] = {}
        for node in program.nodes():
            if node not in pairing.nodes and (reading := self._reading(node)):
                self._readings[node] = reading

    def _reading(self, node: Node) -> _Reading | None:
        unknown = [each for each in node.operands if not (isinstance(each, Constant) or each.is_truth)]
        found = [self._readings[each] for each in unknown if each in self._readings]
        match node:
            case Input():
                return _Reading(node.position)
            case Store(operands=(array, Constant(value=place), *_)) if found:
                self._stored[array, place] = found[0]
            case _ if found and node.operation in _PASSING:
                return found[0]
            case _ if found and len(unknown) == 1 and node.operation in (add, subtract, multiply, divide):
                if node.operation is not divide or isinstance(node.operands[1], Constant):
                    reading = found[0].after(node)
                    return reading if 0 < abs(reading.gain) < np.inf else None
        return None

    def _in_tables(self) -> Iterator[tuple[Lookup, Any, _Reading]]:
        """For each input, the entries of a table that it may exceed. A second table, at the same index, chooses it."""
        for node in (each for each in self._program.nodes() if each.operation is graph.less):
            match node.operands:
                case Lookup() as cuts, Load(operands=(inputs, Lookup() as columns)) if (
                    columns.operands == cuts.operands
                ):
                    for column in np.unique(columns.table).tolist():
                        entries = np.flatnonzero((columns.table == column) & (abs(cuts.table) < NO_LIMIT))
                        if len(entries) and (reading := self._stored.get((inputs, column))):
                            yield cuts, entries, reading

    def round_tables(self) -> None:
        """Rounds each cut so that an input which is on it, or a hair above it as with `>= 5`, stays on its side."""
        tables: dict[Lookup, Any] = {}
        for cuts, entries, reading in self._in_tables():
            cut, places = np.unique(reading.input_at(cuts.table[entries]), return_inverse=True)
            held = cut.astype(np.float32)
            if not reading.steps:
                excess = np.array(list(map(_as_read, cut))) - cut
                is_above = (excess > 0) & (excess <= np.maximum(HAIR * abs(cut), np.finfo(float).tiny))
                held = np.where(is_above, np.nextafter(held, np.float32(-np.inf)), held)
            if cuts not in tables:
                tables[cuts] = cuts.table.copy()
            tables[cuts][entries] = reading.as_float(held)[places]
        for cuts, table in tables.items():
            cuts.table = table

    def limits(self) -> dict[int, float]:
        """For each input whose distance from another is tested, as in `now - start > 5`, the size that blurs it."""
        limits: dict[int, float] = {}
        for node in self._program.nodes():
            for first, second in (node.operands, node.operands[::-1]) if node.operation in COMPARISONS else ():
                distance = 0.0
                if isinstance(second, Constant):
                    distance = second.value
                    while first.operation in (graph.absolute, graph.negate):
                        first = first.operands[0]
                    first, second = first.operands if first.operation is subtract else (second, second)
                one, other = self._readings.get(first), self._readings.get(second)
                if one and other and (distance := abs(distance - one.offset + other.offset)):
                    for each in (one, other):
                        limit = max(WHOLE_NUMBERS, FLOAT_ACCURACY * WHOLE_NUMBERS * distance / abs(each.gain))
                        limits[each.place] = min(limit, limits.get(each.place, NO_LIMIT))
        return limits

    def too_fine(self, interface: CInterface) -> Iterator[tuple[int, float]]:
        """The place of an input or state, and a value near which floats lie too far apart for the block."""
        yield from self._offsets_too_fine(interface)
        yield from self._cuts_too_fine(interface)

    def _offsets_too_fine(self, interface: CInterface) -> Iterator[tuple[int, float]]:
        """What a formula subtracts from an input is like a threshold, and what it then divides by is the scale."""
        for node, reading in self._readings.items():
            centre, width = reading.input_at(0), _width(interface, reading.place)
            is_shifted = reading.steps and reading.steps[0].operation in (add, subtract)
            if (is_shifted or abs(reading.offset) > LARGE_OFFSET) and abs(centre) < NO_LIMIT:
                scale = DEVIATIONS / abs(reading.gain) if node.operation is divide and not width else np.inf
                if _is_too_fine(centre, width, np.inf) or gap_at(centre) > FLOAT_ACCURACY * scale:
                    yield reading.place, centre

    def _cuts_too_fine(self, interface: CInterface) -> Iterator[tuple[int, float]]:
        cuts: dict[int, set[float]] = defaultdict(set)
        for table, entries, reading in self._in_tables():
            cuts[reading.place].update(reading.input_at(table.table[entries]).tolist())
        learned = set(cuts)
        for node in self._program.nodes():
            for known, other in (node.operands, node.operands[::-1]) if node.operation in COMPARISONS else ():
                if isinstance(known, Constant) and (compared := self._readings.get(other)):
                    cuts[compared.place].add(compared.input_at(known.value))
        for place, every in cuts.items():
            values = sorted(each for each in every if abs(each) < NO_LIMIT)
            spread = values[-1] - values[0] if values else 0.0
            is_date = place < len(interface.inputs) and interface.inputs[place].port.is_date
            width = _width(interface, place)
            for value in values:
                scale = SECOND / FLOAT_ACCURACY if is_date else spread
                # A lone threshold gives no scale. In a tree its digits are those of the data, so all of them count.
                if not is_date and spread <= HAIR * abs(value):
                    scale = np.inf if not _is_typed(value) else 0.0 if place in learned else 1.0
                if _is_too_fine(value, width, scale):
                    yield place, value
            for low, high in pairwise(filter(_is_typed, values)):
                if high - low > HAIR * abs(high) + np.finfo(float).tiny and np.float32(low) == np.float32(high):
                    yield place, high


def _width(interface: CInterface, place: int) -> float | None:
    return interface.inputs[place].width if place < len(interface.inputs) else None


def _is_too_fine(value: float, width: float | None, scale: float) -> bool:
    """A declared range says how finely an input matters. Without one, at least its whole numbers do."""
    if abs(value) > WHOLE_NUMBERS:
        return bool(not width or (_loses_digits(value) and _is_typed(value)))
    return gap_at(value) > FLOAT_ACCURACY * (width or scale) and _loses_digits(value)


def _loses_digits(value: float) -> bool:
    return bool(abs(_as_read(value) - value) > HAIR * abs(value) + np.finfo(float).tiny)
