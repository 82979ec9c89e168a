"""One communication step of a continuous system, by the integrator and the dead times that `simulate` uses."""

from collections.abc import Sequence
from typing import Any

from rulelang.stdlib.control.events import Events
from rulelang.stdlib.control.history import WIDTH, DeadTime, Delays, History, Marks
from rulelang.stdlib.control.integration import Integrator, Progress, step_budget, step_income
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.control.signals import Clock
from rulelang.stdlib.control.sparsity import Sparsity
from rulelang.stdlib.control.stretches import AFTER_EVENT, Course, Formula, SampleInterval, Watch
from rulelang.stdlib.graph import Buffer, Fault, Number, carrying, faultless, maximum, minimum, refuse, select
from rulelang.stdlib.graph.rewrite import Subgraph
from rulelang.stdlib.limits import MOST_FMU_PIECES, MOST_SHORT_STEPS

TOLERANCE = 1e-9  # One step of the importer's may span the whole run, so this is tighter than a simulation's.
AT_JUMPS = 1e-7
NEEDS_ROOM = Fault("undefined", "", f"A dead time would hold more than {MOST_FMU_PIECES:,} pieces of its signal")


class _Past(History):
    """It lies in the unit's own memory, which the dead times share piece by piece.

    It is no ring: a step only appends, so one that fails spoils nothing, and may be tried again with more room.
    """

    def __init__(self, dead_time: DeadTime, numbers: Buffer, room: Number, place: int, count: int) -> None:
        self.length, self.may_jump = dead_time
        self._room, self.numbers = MOST_FMU_PIECES, numbers
        self._last, self._offset, self._stride = room - 1, place * WIDTH, count * WIDTH

    def _place(self, piece: Number) -> Number:
        return minimum(piece, self._last) * self._stride + self._offset

    def extended(self, marks: Marks, *piece: Any) -> tuple[Marks, Number]:
        refuse(marks.newest + 1 >= self._last, NEEDS_ROOM)
        return super().extended(marks, *piece)


class _Integrator(Integrator):
    """Rates that jump, as dry friction does, take steps in proportion to the tolerance. So they get a simulation's."""

    def _attempt(
        self, rates: Subgraph, at: Progress, state: Vector, peaks: Vector, sparsity: Sparsity | None
    ) -> tuple[Progress, Vector]:
        sizes = [maximum(maximum(abs(x), peak), at.least) for x, peak in zip(state, peaks, strict=True)]
        eased = [select(at.least >= 1, AT_JUMPS / TOLERANCE * size, size) for size in sizes]
        return super()._attempt(rates, at, state, eased, sparsity)


class _HeldInterval(SampleInterval):
    """The inputs are held, so it has no events of time, and its length need not be known."""

    @property
    def _margin(self) -> float:
        return 0.0

    def cross(self, course: Course, wanted: Any = True) -> Course:
        step = self.clock.step
        events = Events(Subgraph.of(self._all_formulas, 1 + len(course.state) + len(course.marks)), step)
        if not self.delays:
            return self._advanced(events, course, step, (0.0, step), wanted)
        return carrying(
            MOST_SHORT_STEPS,
            lambda _, at: self._stretch(events, at, False),
            course,
            lambda at: faultless() & (at.elapsed < step),
        )


def notes_size(states: int, dead_times: int) -> int:
    return len(Marks()) * dead_times + states + 1


class Plant:
    """Its `notes` are the marks of each dead time, the peak of each state, and the length of the next stretch."""

    def __init__(self, dead_times: Sequence[DeadTime], notes: Vector, time: Number, room: Number) -> None:
        count, width = len(dead_times), len(Marks())
        self.memory = [Buffer(MOST_FMU_PIECES * count * WIDTH, None)] if count else []
        for each in self.memory:
            each.allocated()
        self._pasts = [_Past(each, self.memory[0], room, place, count) for place, each in enumerate(dead_times)]
        self._marks = [Marks(*notes[place * width : (place + 1) * width]) for place in range(count)]
        *self._peaks, self._size = notes[count * width :]
        self._time = time

    def leaving(self) -> Vector:
        """What comes out of each dead time now."""
        return [past.at(marks, self._time) for past, marks in zip(self._pasts, self._marks, strict=True)]

    def advanced(self, names: Sequence[str], state: Vector, rates: Formula, entering: Formula, span: Any) -> Vector:
        """The state and the notes, a span later."""
        integrator = _Integrator(names, span, TOLERANCE, step_income(len(state), 1) / span)
        watch = Watch(lambda *_: [], lambda tally, *_: tally) if self._pasts else None
        delays = Delays(self._pasts, entering, self._time, span, TOLERANCE) if self._pasts else None
        size = select(self._size > 0, self._size, AFTER_EVENT * span)
        start = Course(state, self._peaks, step_budget(len(state)), [], [], size, 0.0, self._marks)
        end = _HeldInterval(Clock(0.0, span, 2), 0.0, integrator, rates, watch, delays).cross(start)
        return [*end.state, *(x for marks in end.marks for x in marks), *end.peaks, end.size]
