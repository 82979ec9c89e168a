"""The past of a signal that goes into a dead time, as pieces of fifth degree in a ring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import (
    Buffer,
    Fault,
    Number,
    Truth,
    as_number,
    floor,
    loop,
    maximum,
    minimum,
    refuse,
    select,
    sqrt,
)

START, JUMPS, WIDTH = 0, 2, 9  # A piece's numbers are its start, its pace, whether it jumps, and six coefficients.

ACCURACY = 100  # A cubic may miss by so many tolerances, since the piece that is kept is far closer.
NEAR = 1e-9  # A jump that is this share of a sample away has come out, but for rounding.

FULL = Fault("undefined", "t", "a dead time holds more detail than its limit allows")


class DeadTime(NamedTuple):
    length: Number
    may_jump: bool  # Its input reaches it at once, and not through a state.


class Marks(NamedTuple):
    """What a run carries of a history."""

    oldest: Number = 0.0  # the piece that is coming out
    newest: Number = 0.0
    last: Number = 0.0  # the value that went in last
    peak: Number = 0.0


class History:
    """Times count from the start of the run, and the signal is 0 before it. Make it outside the run's loop.

    One that `is_kept` goes on from the program's last call, in a workspace that started as zeros.
    """

    def __init__(self, dead_time: DeadTime, room: int, is_kept: bool = False) -> None:
        self.length, self.may_jump = dead_time
        self._room, self.numbers = room, Buffer(room * WIDTH, None)
        for place in () if is_kept else range(WIDTH):
            self.numbers.store(place, 0.0)

    def _place(self, piece: Number) -> Number:
        return (piece - self._room * floor((piece + 0.5) / self._room)) * WIDTH

    def _read(self, piece: Number, part: int) -> Number:
        return self.numbers[self._place(piece) + part]

    def _find(self, marks: Marks, time: Number, passes_jumps: bool = False) -> Number:
        def is_past(_: Number, piece: Number) -> Truth:
            is_open = passes_jumps or not self.may_jump or self._read(piece + 1, JUMPS) < 0.5
            return (piece < marks.newest) & (self._read(piece + 1, START) <= time - self.length) & is_open

        return loop(self._room, lambda _, piece: [piece + 1], [marks.oldest], is_past)[0]

    def moved(self, marks: Marks, time: Number) -> Marks:
        """Forgets what has come out by this time."""
        return marks._replace(oldest=self._find(marks, time, passes_jumps=True))

    def next_jump(self, marks: Marks, time: Number) -> Number:
        """When the next jump comes out, if that is before this time. Otherwise it is no earlier than this time."""
        piece = self._find(marks, time)
        return select(piece < marks.newest, self._read(piece + 1, START) + self.length, time)

    def at(self, marks: Marks, time: Number) -> Number:
        """What comes out, short of the next jump. Beyond the newest piece, its curve goes on."""
        place = self._place(self._find(marks, time))
        start, pace, _, c0, c1, c2, c3, c4, c5 = (self.numbers[place + part] for part in range(WIDTH))
        x = maximum((time - self.length - start) * pace, 0.0)
        return c0 + x * (c1 + x * (c2 + x * c3)) + (x * (1 - x)) ** 2 * (c4 + c5 * (x - 0.5))

    def extended(
        self, marks: Marks, start: Number, length: Number, values: Vector, slopes: Vector, least_jump: Number
    ) -> tuple[Marks, Number]:
        """With a piece through the values and slopes at its start, middle and end. Also how far it is from a cubic."""
        (first, middle, last), (m0, m1, m2) = values, (each * length for each in slopes)
        c2, c3 = 3 * (last - first) - 2 * m0 - m2, 2 * (first - last) + m0 + m2
        off, tilt = middle - (first + m0 / 2 + c2 / 4 + c3 / 8), m1 - (m0 + c2 + 0.75 * c3)
        jumps = as_number(abs(first - marks.last) > least_jump)
        refuse(marks.newest - marks.oldest >= self._room - 1, FULL)
        place = self._place(marks.newest + 1)
        for part, number in enumerate([start, 1 / length, jumps, first, m0, c2, c3, 16 * off, 16 * tilt]):
            self.numbers.store(place + part, number)
        return marks._replace(newest=marks.newest + 1, last=last), abs(off) + abs(tilt) / 4


@dataclass(frozen=True)
class Delays:
    """A run's dead times, from the sample at `origin` to the next, which is `step` later."""

    histories: Sequence[History]
    entering: Callable[[Number, Vector], Vector]  # each one's signal, followed by the size to judge its errors by
    origin: Number
    step: float
    tolerance: float

    def leaving(self, marks: Sequence[Marks], elapsed: Number) -> Vector:
        return [each.at(at, self.origin + elapsed) for each, at in zip(self.histories, marks, strict=True)]

    def next_jump(self, marks: Sequence[Marks], end: Number) -> Number:
        """The time since the sample when the first jump comes out, or else `end`."""
        for each, at in zip(self.histories, marks, strict=True):
            if each.may_jump:
                jump = each.next_jump(at, self.origin + end) - self.origin
                end = select(jump < end - NEAR * self.step / 2, minimum(maximum(jump, NEAR * self.step), end), end)
        return end

    def extended(
        self, marks: Sequence[Marks], elapsed: Number, length: Number, entered: Sequence[Vector]
    ) -> tuple[list[Marks], Number]:
        """With a stretch, from what entered at its start, middle and end. Also its error, where 1 is just allowed."""
        start, found = self.origin + elapsed, list[Marks]()
        excess: Number = 0.0
        for place, (history, at) in enumerate(zip(self.histories, marks, strict=True)):
            values, slopes = ([each[2 * (place + skip)] for each in entered] for skip in (0, len(marks)))
            peak = maximum(maximum(at.peak, entered[2][2 * place + 1]), maximum(abs(values[0]), abs(values[2])))
            allowed = self.tolerance * peak + 1e-12 * self.tolerance
            # A stretch that is longer than the dead time has read a guess at its own signal.
            guess = history.at(at, start + length)
            after, miss = history.extended(at._replace(peak=peak), start, length, values, slopes, allowed)
            after = history.moved(after, start + length + NEAR * self.step)
            wrong = select(length > history.length, abs(history.at(after, start + length) - guess), 0.0)
            excess = maximum(excess, sqrt(maximum(miss, wrong) / (ACCURACY * allowed)))
            found.append(after)
        return found, excess
