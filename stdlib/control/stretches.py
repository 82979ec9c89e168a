"""From one sample to the next, in stretches that end at each event of time.

Where signals are watched for their metrics, the stretches are also short enough for each signal to be nearly straight.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from rulelang.stdlib.control.events import Events
from rulelang.stdlib.control.history import Delays, Marks
from rulelang.stdlib.control.integration import EXPLICIT_WEIGHT, Advanced, Integrator
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.control.signals import SLACK, Clock
from rulelang.stdlib.graph import (
    Fault,
    Number,
    Truth,
    carrying,
    clamp,
    faultless,
    fold,
    maximum,
    minimum,
    negation,
    refuse,
    select,
    sqrt,
)
from rulelang.stdlib.graph.derivatives import forward
from rulelang.stdlib.graph.rewrite import Subgraph
from rulelang.stdlib.limits import MOST_SHORT_STEPS

Formula: TypeAlias = Callable[[Number, Vector], Vector]  # of the time, and the state followed by what leaves dead times

BEND = 0.08  # the change of a signal's slope from one half of a stretch to the other, as a share of that slope
RIPPLE = 1e-5  # a smaller bend, as a share of the signal's peak, changes no metric
ROUNDING = 1e-12  # nor does one that is this share of the largest number at hand
AFTER_EVENT = 1e-6  # the first stretch, as a share of the time between samples, since a brief spike may follow
SHORTEST = 1e-9  # a signal that bends even in this share jumps

TOO_BUSY = Fault("undefined", "t", "a signal jumps or turns too often to follow within the limit on steps")


class Watch(NamedTuple):
    """`tallied` adds the signals at a time into the sample, which comes a span after the last, to the tally."""

    signals: Formula
    tallied: Callable[[Vector, Number, Number, Vector], Vector]


class Course(NamedTuple):
    """What a run carries between samples."""

    state: Vector
    peaks: Vector
    budget: Number
    tally: Vector
    signal_peaks: Vector
    size: Number  # of the next stretch to try
    elapsed: Number = 0.0
    marks: Sequence[Marks] = ()
    stiffness: Number = 1.0


@dataclass(frozen=True)
class SampleInterval:
    """The time from the sample at `time` to the next. Formulas are of the time on the clock, and of the state."""

    clock: Clock
    time: Number
    integrator: Integrator
    rates: Formula
    watch: Watch | None
    delays: Delays | None = None  # They need a watch, which may have no signals.

    @property
    def _margin(self) -> float:
        """An event this near a sample is on it, and only rounding has moved it."""
        latest = max(abs(self.clock.start), abs(self.clock.start + self.clock.samples * self.clock.step))
        return min(max(min(4 * SLACK * latest, 1e-6 * self.clock.step), 4 * math.ulp(latest)), self.clock.step / 4)

    def cross(self, course: Course, wanted: Truth) -> Course:
        """Where it is not `wanted`, nothing is refused."""
        step, margin = self.clock.step, self._margin
        events = Events(Subgraph.of(self._all_formulas, 1 + len(course.state) + len(course.marks)), step)
        starts = np.asarray(self.clock.time(np.arange(self.clock.samples - 1.0)))  # type: ignore[arg-type]
        has_events = events.lie_within(starts + margin, starts + (step - margin))
        if not (has_events or self.watch):
            return self._advanced(events, course, step, (margin, step - margin), wanted)

        def goes_on(at: Course) -> Truth:
            return wanted & faultless() & (at.elapsed < step)

        return carrying(MOST_SHORT_STEPS, lambda _, at: self._stretch(events, at, has_events), course, goes_on)

    def _all_formulas(self, time: Number, *state: Number) -> Vector:
        entering = self.delays.entering(time, state) if self.delays else ()
        return [*self.rates(time, state), *(self.watch.signals(time, state) if self.watch else ()), *entering]

    def _point(self, at: Course, elapsed: Number, state: Vector) -> Vector:
        return [*state, *self.delays.leaving(at.marks, elapsed)] if self.delays else state

    def _entering(self, at: Course, time: Number) -> Vector:
        """What goes into each dead time and its size, and then the slopes of those."""
        if not (delays := self.delays):
            return []

        def entering(time: Number, elapsed: Number, *state: Number) -> Vector:
            return delays.entering(time, self._point(at, elapsed, state))

        point, rates = [time, at.elapsed, *at.state], self.rates(time, self._point(at, at.elapsed, at.state))
        values, (slopes,) = forward(Subgraph.of(entering, len(point)), point, [[1.0, 1.0, *rates]])
        return [*values, *slopes]

    def _stretch(self, events: Events, start: Course, has_events: bool) -> Course:
        step = self.clock.step
        end = select(start.elapsed + 1.01 * start.size < step, start.elapsed + start.size, step) if self.watch else step
        if self.delays:
            end = self.delays.next_jump(start.marks, end)
        last = minimum(end, step - self._margin)
        first = minimum(maximum(start.elapsed, self._margin), last)
        is_event: Truth = False
        if has_events:
            last, after = events.next(self.time, first, last)
            is_event = last < after
            end = select(is_event, after, end)
        start = start._replace(budget=start.budget - EXPLICIT_WEIGHT)
        refuse(start.budget < -1, TOO_BUSY)
        if self.watch:
            reached = self._watched(self.watch, events, start, end, (first, last))
            is_new = is_event & (reached.elapsed >= end)
            return reached._replace(size=select(is_new, AFTER_EVENT * step, reached.size))
        reached = self._advanced(events, start, end - start.elapsed, (first, last), True)
        return reached._replace(elapsed=select(faultless(), end, reached.elapsed))

    def _advanced(
        self, events: Events, start: Course, span: Number, inside: tuple[Number, Number], wanted: Truth
    ) -> Course:
        """Formulas are read only at times `inside` the stretch, so that a jump at either end does not count in it."""
        if not start.state:
            return start._replace(budget=start.budget + self.integrator.income * span, elapsed=start.elapsed + span)

        def rates(elapsed: Number, *state: Number) -> Vector:
            moment = clamp(start.elapsed + elapsed, *inside) if events.is_driven else inside[0]
            return self.rates(self.time + moment, self._point(start, start.elapsed + elapsed, state))

        end: Advanced = replace(self.integrator, span=span).advance(
            Subgraph.of(rates, 1 + len(start.state)), start.state, start.peaks, start.budget, wanted, start.stiffness
        )
        return start._replace(**end._asdict())._replace(elapsed=start.elapsed + end.elapsed)

    def _watched(
        self, watch: Watch, events: Events, start: Course, end: Number, inside: tuple[Number, Number]
    ) -> Course:
        """Takes the stretch in two halves. If a signal bends too much, it stays at the start, with a smaller size."""
        length = end - start.elapsed

        def looked(at: Course, span: Number) -> tuple[Course, Vector]:
            time = self.time + clamp(at.elapsed, *inside)
            signals = watch.signals(time, self._point(at, at.elapsed, at.state))
            peaks = [maximum(abs(x), peak) for x, peak in zip(signals, at.signal_peaks, strict=True)]
            tally = watch.tallied(at.tally, at.elapsed, span, signals)
            return at._replace(tally=tally, signal_peaks=peaks), [*signals, *self._entering(at, time)]

        def half(_: Number, so_far: tuple[Course, Vector, Vector]) -> tuple[Course, Vector, Vector]:
            at, signals = looked(self._advanced(events, so_far[0], length / 2, inside, True), length / 2)
            return at, so_far[2], signals

        at, first = looked(start, 0.0)
        at, middle, last = carrying(2, half, (at, first, first), lambda _: faultless())
        rounding = ROUNDING * fold(maximum, [*at.peaks, *at.signal_peaks]) + 1e-300
        excess = fold(
            maximum,
            (
                abs(z - 2 * y + x) / (BEND * abs(z - x) / 2 + RIPPLE * peak + rounding)
                for x, y, z, peak in zip(first, middle, last, at.signal_peaks, strict=False)
            ),
        )
        marks = at.marks
        if self.delays:
            entered = [each[len(at.signal_peaks) :] for each in (first, middle, last)]
            marks, miss = self.delays.extended(marks, start.elapsed, length, entered)
            excess = maximum(excess, miss)
        fits = (excess <= 1) | (length <= SHORTEST * self.clock.step) | negation(faultless())
        size = maximum(length * clamp(0.8 / sqrt(excess), 0.1, 10.0), SHORTEST / 2 * self.clock.step)
        was_cut = fits & (length < start.size) & (size > length)  # by a sample, and so says little of the next
        kept = (
            [select(fits, *pair) for pair in zip(new, old, strict=True)]
            for new, old in ((at.state, start.state), (at.tally, start.tally))
        )
        marks = [
            Marks(*(select(fits, *pair) for pair in zip(new, old, strict=True)))
            for new, old in zip(marks, start.marks, strict=True)
        ]
        return at._replace(
            marks=marks,
            state=next(kept),
            tally=next(kept),
            size=select(was_cut, maximum(size, start.size), size),
            elapsed=select(faultless(), select(fits, end, start.elapsed), at.elapsed),
        )
