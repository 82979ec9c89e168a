"""Carries continuous states from one sample to the next, under error control, each lane by itself.

A linear plant takes one exact step. Otherwise most samples take one explicit step. Lanes where that is too coarse take
shorter ones. Where those would be too many, the state slides along a switch that holds it, or else the method for stiff
equations takes over.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import and_
from typing import NamedTuple

from rulelang.stdlib.control.events import zones
from rulelang.stdlib.control.linear import hold_matrix
from rulelang.stdlib.control.methods import IntegrationStep, Vector, explicit_step, stiff_step, unrolled_step
from rulelang.stdlib.control.sliding import NONE, Switches
from rulelang.stdlib.control.sparsity import Sparsity
from rulelang.stdlib.control.tabled import tabled_hold_matrix
from rulelang.stdlib.graph import (
    UNTRACED,
    Buffer,
    Fault,
    Number,
    Truth,
    as_number,
    carrying,
    clamp,
    equal,
    faultless,
    fold,
    is_finite,
    loop,
    maximum,
    minimum,
    negation,
    only_if,
    refuse,
    select,
    some,
    sqrt,
    tentatively,
    total,
    when,
)
from rulelang.stdlib.graph.nodes import Loop, active_graph
from rulelang.stdlib.graph.rewrite import Subgraph
from rulelang.stdlib.limits import MOST_SHORT_STEPS, STEPS_A_SAMPLE

EXPLICIT_WEIGHT = 0.25  # such a step is cheap, and counts as this much of one
COUPLING_A_WEIGHT = 32  # a stiff step counts as one for each so many groups of states and diagonals of its matrix
FIRST_TURN, LATER_TURN = 100, 3000  # the steps that a method takes before the other is tried
MOST_SETBACKS = 30  # more mean that the rates jump, as `sign(v)` does
SHARPEST = 1e-11  # so does rejecting a step this short, as a fraction of the time since the sample
NARROWEST = 1e-8  # a window of the state that is crossed in less than this fraction of a sample may be missed
NEAR_SWITCH = 20  # steps. Their stages reach almost so far, and so a switch there may be what keeps them short.
BRIEFEST_SHARE = 1e-3  # of a sample. A switch's share is averaged over at least so long, or no step could cross a jump.
MOST_UNROLLED = 150  # operations in the rates
SMALLEST_SIZE = 1e-12  # a state that has always been smaller is held to the error allowed at this size
SHORTEST_STEP = 1e-25  # as a fraction of the time between samples
SHORTEST_WITHOUT_VALUE = 1e-13  # if a step this short has no value, no step will


class Progress(NamedTuple):
    """How far a lane is on its way to the next sample."""

    elapsed: Number
    size: Number  # of the next step to try
    steps: Number
    setbacks: Number  # rejected steps, less some for those accepted
    least: Number  # the size that smaller states are taken to have
    culprit: Number  # the state with the largest error in the last step that was rejected
    fault: Number  # the status that this step met


class Advanced(NamedTuple):
    state: Vector
    peaks: Vector
    budget: Number
    elapsed: Number  # less than the span only where there is a fault
    stiffness: Number  # 1 if the stiff method was needed, when shorter steps last were


@dataclass(frozen=True)
class Integrator:
    """The error of each step is held to `tolerance` times the largest size that each state has had: its peak."""

    names: Sequence[str]
    span: Number
    tolerance: float
    income: float = 0.0  # the steps that each unit of time adds to the budget
    exact_span: float | None = None  # over which a linear plant may be stepped exactly
    may_unroll: bool = True  # That changes no step. It runs faster, but a short run would not repay compiling it.

    def advance(
        self, rates: Subgraph, state: Vector, peaks: Vector, budget: Number, wanted: Truth, stiffness: Number = 1.0
    ) -> Advanced:
        """`budget` is the shorter steps that the run has in hand. Where it is not `wanted`, nothing is refused."""
        is_done: Truth = False
        after, size = state, self.span
        holds = (find(rates, self.exact_span) for find in (hold_matrix, tabled_hold_matrix) if self.exact_span)
        if self.exact_span and (hold := next((each for each in holds if each is not None), None)) is not None:
            is_done = equal(self.span, self.exact_span)
            with only_if(wanted & is_done):
                exact = self._exactly(rates, state, hold.tolist())
            if is_done is True:
                return Advanced(exact, peaks, budget, select(faultless(), self.span, 0.0), stiffness)
            after = [select(is_done, *pair) for pair in zip(exact, state, strict=True)]
        elif self.may_unroll and _is_cheap(rates):
            (after, errors), fault = tentatively(lambda: unrolled_step(rates, 0.0, state, self.span))
            sizes = _sizes(peaks, after, SMALLEST_SIZE)
            fits = (abs(error) < self.tolerance * size for error, size in zip(errors, sizes, strict=True))
            is_done = fold(and_, [*fits, *map(is_finite, after), equal(fault, 0.0)])
            is_done &= negation(self._skips(rates, 0.0, state, self.span, after))
            size = self.span / 2

        def finish() -> Vector:
            return self._in_substeps(rates, state, peaks, budget, size, stiffness)

        is_left = wanted & faultless() & negation(is_done)
        left, elapsed, is_stiff, *after = when(is_left, finish, budget, self.span, stiffness, *after)
        in_hand = minimum(left + self.income * self.span, step_budget(len(state)))
        return Advanced(after, _sizes(peaks, after, 0.0), in_hand, elapsed, is_stiff)

    def _skips(self, rates: Subgraph, time: Number, state: Vector, size: Number, after: Vector) -> Truth:
        """Whether a window of the state may lie between the step's stages, where its estimate of error is blind."""
        ends = zip(zones(rates, time, state), zones(rates, time + size, after), strict=True)
        return some(abs(x - y) > 1 for x, y in ends) & (size > NARROWEST * self.span)

    def _exactly(self, rates: Subgraph, state: Vector, hold: Sequence[Vector]) -> Vector:
        slopes = rates(0.0, *state)
        after = [
            x + total(weight * slope for weight, slope in zip(row, slopes, strict=True) if weight != 0)
            for x, row in zip(state, hold, strict=True)
        ]
        for values in (slopes, after):  # the slopes first, since one state's NaN spreads to the others
            for name, value in zip(self.names, values, strict=True):
                refuse(negation(is_finite(value)), blow_up(name))
        return after

    def _in_substeps(
        self, rates: Subgraph, state: Vector, peaks: Vector, budget: Number, size: Number, stiffness: Number
    ) -> Vector:
        """The two methods take turns. The stiff one goes on for as long as its steps are much the longer.

        Few runs get past the first turn, and all the rest is most of the code. So a hopeful trace leaves that out.
        """
        graph, sparsity, switches = active_graph(), Sparsity(rates), Switches(rates)
        weight = _stiff_weight(sparsity)  # the turns of both methods grow with it, so that they cost about the same

        def can_afford(at: Progress) -> Truth:
            return at.steps < budget + self.income * at.elapsed

        def goes_on(at: Progress) -> Truth:
            return (at.elapsed < self.span) & can_afford(at) & (at.size > SHORTEST_STEP * self.span)

        def repeated(
            method: Sparsity | None, start: Progress, state: Vector, proceed: Callable[[Progress], Truth]
        ) -> tuple[Progress, Vector]:
            def attempt(_: Number, now: tuple[Progress, Vector]) -> tuple[Progress, Vector]:
                return self._attempt(rates, *now, peaks, method)

            first = start._replace(setbacks=0.0), state
            return carrying(MOST_SHORT_STEPS, attempt, first, lambda now: goes_on(now[0]) & proceed(now[0]))

        def explicit_turn(turn: Number, now: tuple[Progress, Vector]) -> tuple[Progress, Vector]:
            # A few very short steps, as at a jump or a start from rest, are no sign of stiffness.
            shortest = select(turn > 0, 0.0, stiffness * self.span / (FIRST_TURN * weight))
            limit = now[0].steps + select(turn > 0, float(LATER_TURN), float(FIRST_TURN)) * weight * EXPLICIT_WEIGHT
            return repeated(None, *now, lambda at: (at.steps < limit) & (at.size > shortest))

        def both_methods(turn: Number, now: tuple[Progress, Vector, Truth]) -> tuple[Progress, Vector, Truth]:
            middle, state = explicit_turn(turn, now[:2])
            slid, state = self._slid(switches, middle, state, peaks, goes_on) if switches.groups else (middle, state)
            last, to_beat = slid.steps + FIRST_TURN * weight, 4 * maximum(middle.size, slid.size)
            # Stiff steps may be long for a while, and then meet a switch and chatter.
            latest = slid.steps + LATER_TURN * weight if switches.groups else math.inf
            end = repeated(
                sparsity, slid, state, lambda at: (at.steps < last) | ((at.size > to_beat) & (at.steps < latest))
            )
            return *end, now[2] | goes_on(middle)

        start = Progress(0.0, size, 0.0, 0.0, SMALLEST_SIZE, 0.0, 0.0)
        if graph.is_hopeful:
            at, state = explicit_turn(0.0, (start, state))
            refuse(at.elapsed < self.span, UNTRACED)
            return [budget - at.steps, at.elapsed, 0.0, *state]
        first: tuple[Progress, Vector, Truth] = start, state, False
        at, state, is_stiff = carrying(MOST_SHORT_STEPS, both_methods, first, lambda now: goes_on(now[0]))
        is_short = at.elapsed < self.span
        graph.status = select(is_short & can_afford(at), at.fault, graph.status)
        for index, name in enumerate(self.names):
            is_cause = is_short & equal(at.culprit, float(index))
            refuse(is_cause & can_afford(at), blow_up(name))
            refuse(is_cause, too_fast(name))
        return [budget - at.steps, at.elapsed, as_number(is_stiff), *state]

    def _slid(
        self, switches: Switches, start: Progress, state: Vector, peaks: Vector, goes_on: Callable[[Progress], Truth]
    ) -> tuple[Progress, Vector]:
        """Explicit steps onto switches that are about to hold the state, and along them for as long as they are long."""
        count = len(switches.groups)
        chosen = when(goes_on(start), lambda: switches.next_to_hold(start.elapsed, state), *[NONE] * count)

        def attempt(_: Number, now: tuple[Progress, Vector, Truth]) -> tuple[Progress, Vector, Truth]:
            at, state, _ = now
            found, sizes = switches.tried(chosen, at.elapsed, state), _sizes(peaks, state, at.least)
            allowed = [self.tolerance * size for size in sizes]

            def step() -> Vector:
                holding, landed = switches.landed(chosen, found, at.elapsed, state, allowed, self.span - at.elapsed)
                rates = switches.rates_along(holding, maximum(at.size, BRIEFEST_SHARE * self.span))
                after, end = self._attempt(rates, at, [*landed, *[0.0] * count], [*peaks, *[1.0] * count], None)
                culprit = select(after.culprit < len(state), after.culprit, at.culprit)  # A share has no name.
                return [*after._replace(culprit=culprit), *end[: len(state)]]

            is_near = some(is_finite(each.wait) & (abs(each.lag) < NEAR_SWITCH * at.size) for each in found)
            after = when(is_near, step, *at, *state)
            return Progress(*after[: len(at)]), list(after[len(at) :]), is_near

        def proceed(now: tuple[Progress, Vector, Truth]) -> Truth:
            at, _, is_near = now
            is_trial = (at.steps < start.steps + FIRST_TURN * EXPLICIT_WEIGHT) & (at.size > 1e-6 * start.size)
            return is_near & goes_on(at) & (is_trial | (at.size > 4 * start.size))

        first: tuple[Progress, Vector, Truth] = start, state, True
        return carrying(MOST_SHORT_STEPS, attempt, first, proceed)[:2]

    def _attempt(
        self, rates: Subgraph, at: Progress, state: Vector, peaks: Vector, sparsity: Sparsity | None
    ) -> tuple[Progress, Vector]:
        """A stiff step if it is given the sparsity, and otherwise an explicit one."""
        is_stiff = sparsity is not None
        is_last = at.size >= self.span - at.elapsed
        size = select(is_last, self.span - at.elapsed, at.size)
        start = Buffer.of(state)
        step, fault = tentatively(
            lambda: (
                stiff_step(rates, at.elapsed, start, size, sparsity)
                if sparsity
                else explicit_step(rates, at.elapsed, start, size)
            )
        )
        (excess, worst), end = self._excess(step, start, Buffer.of(peaks), at.least), list(step.state)
        excess = select(self._skips(rates, at.elapsed, state, size, end), excess + 10, excess)
        has_value = is_finite(excess) & equal(fault, 0.0)
        fits = has_value & (excess <= 1)
        shrunk = select(size > SHORTEST_WITHOUT_VALUE * self.span, size / 10, 0.0)
        setbacks = maximum(at.setbacks + select(fits, -0.5 if is_stiff else -1.2, 1.0), 0.0)
        is_jump = (setbacks > MOST_SETBACKS) | (negation(fits) & (size < SHARPEST * (at.elapsed + 1e-9 * self.span)))
        after = Progress(
            select(fits, select(is_last, self.span, at.elapsed + size), at.elapsed),
            select(has_value, size * clamp(0.85 / sqrt(sqrt(excess)), 0.1, 5.0), shrunk),
            at.steps + (_stiff_weight(sparsity) if sparsity else EXPLICIT_WEIGHT),
            setbacks,
            # No step crosses a jump with a small relative error in a state near 0.
            select(is_jump, 1.0, at.least),
            # A stiff step spreads one state's NaN to all the others.
            select(fits | (is_stiff & negation(has_value)), at.culprit, worst),
            select(fits, at.fault, fault),
        )
        if not is_stiff:  # A step over the whole span is free, and if it fails half is tried, as after an unrolled one.
            free = at._replace(elapsed=after.elapsed, size=self.span / 2)
            after = Progress._make(select(size >= self.span, *pair) for pair in zip(free, after, strict=True))
        return after, [select(fits, *pair) for pair in zip(end, state, strict=True)]

    def _excess(self, step: IntegrationStep, start: Buffer, peaks: Buffer, least: Number) -> Vector:
        """The largest error over that allowed, and the index of its state."""

        def worse(row: Number, largest: Number, worst: Number) -> Vector:
            x, error = step.state[row], step.error[row]
            (size,) = _sizes([peaks[row]], [start[row]], least)
            excess = abs(error) / (self.tolerance * maximum(abs(x), size))
            excess = select(is_finite(x) & is_finite(error), excess, math.inf)
            return maximum(excess, largest), select(excess > largest, row, worst)

        return loop(len(start), worse, [0.0, 0.0])


def step_budget(states: int) -> float:
    """The shorter steps that a run starts with, and the most that it can save up. Each costs more in a larger plant."""
    return MOST_SHORT_STEPS / max(states, 1)


def step_income(states: int, samples: int) -> float:
    """The steps that a sample adds to the budget. A run that will never afford its end then fails early."""
    return STEPS_A_SAMPLE + (MOST_SHORT_STEPS - step_budget(states)) / samples


def _stiff_weight(sparsity: Sparsity) -> float:
    return max(1.0, (sparsity.group_count + sparsity.band) / COUPLING_A_WEIGHT)


def blow_up(name: str) -> Fault:
    return Fault("undefined", name, f"`{name}` grows without bound or stops being a number")


def too_fast(name: str) -> Fault:
    return Fault("undefined", name, f"`{name}` changes too fast to follow within the limit on steps")


def _sizes(peaks: Vector, state: Vector, least: Number) -> Vector:
    return [maximum(abs(x), maximum(peak, least)) for peak, x in zip(peaks, state, strict=True)]


def _is_cheap(rates: Subgraph) -> bool:
    """Whether seven copies of the rates compile quickly."""
    return len(rates.edges) <= MOST_UNROLLED and not any(isinstance(node, Loop) for node in rates.edges)
