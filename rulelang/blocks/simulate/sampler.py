"""One sample of a simulation, as a trace records it: evaluate and record, integrate, and apply `next`."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice, product
from operator import and_
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from rulelang.blocks.simulate.cases import Case
from rulelang.blocks.simulate.plan import SimulationPlan
from rulelang.blocks.simulate.rest import measure_at_rest
from rulelang.blocks.simulate.wiring import TIME, Signal, elements, spelled
from rulelang.blocks.system.moment import Moment
from rulelang.blocks.system.value import SystemBlock
from rulelang.errors import error_at
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator
from rulelang.ir.places import placing
from rulelang.ir.types import BadValue
from rulelang.ir.values import type_of
from rulelang.runtime.interpreter.calls import inside_system
from rulelang.runtime.interpreter.operators import vector
from rulelang.stdlib.control.history import Delays, History, Marks
from rulelang.stdlib.control.integration import SMALLEST_SIZE, Integrator, blow_up, step_budget, step_income
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.control.metrics import Pace, Response, combined, travelled
from rulelang.stdlib.control.settling import BRIEF, LONG, Tail, averaged, has_settled
from rulelang.stdlib.control.signals import white_noise
from rulelang.stdlib.control.sliding import averaged_over_chatter
from rulelang.stdlib.control.stretches import AFTER_EVENT, Course, Formula, SampleInterval, Watch
from rulelang.stdlib.graph import (
    Node,
    Number,
    Truth,
    faultless,
    fold,
    is_finite,
    is_tracing,
    maximum,
    negation,
    only_if,
    refuse,
    select,
)
from rulelang.stdlib.graph.arrays import Choice, as_numpy
from rulelang.stdlib.limits import MOST_CONTINUOUS, MOST_LINEARISED, SPARE_PIECES

MOST_RECORDED = 100  # elements in a vector of the simulation's own; a longer one is a table to look things up in

Memory: TypeAlias = dict[str | Signal, Vector]


class Sample(NamedTuple):
    carried: Vector  # to the next sample
    signals: Mapping[Signal, Number | Truth | Choice]  # with each element of a vector by itself
    reached: Number  # the time of the fault, if there is one


class Sampler:
    """What a run carries from sample to sample is one flat list. It starts as `initial`.

    A run that `is_resumed` takes many calls of its program, so a call must not clear the pasts of its dead times.
    """

    def __init__(
        self, plan: SimulationPlan, evaluator: Evaluator, case: Case, may_unroll: bool = True, is_resumed: bool = False
    ) -> None:
        self.plan, self.wiring, self.evaluator = plan, plan.wiring, evaluator
        self._may_unroll, self.is_resumed = may_unroll, is_resumed
        self.systems: dict[Signal, SystemBlock] = {
            path: evaluator.evaluate(each.value) for path, each in self.wiring.systems.items()
        }
        for path, system in self.systems.items():
            if params := {signal[-1]: value for signal, value in case.values.items() if signal[:-1] == path}:
                self.systems[path] = system.with_params(params)
        self.case, seed = case, evaluator.options.seed_or(plan.seed)
        length = plan.cases.noise_length(plan.clock.samples) if plan.cases else plan.clock.samples
        self._noises = {name: white_noise(seed, name, length) for name in self.wiring.noises}
        self._continuous = [path for path, each in self.systems.items() if each.is_continuous]
        self._steps = {  # in the period of each system that skips samples
            path: steps
            for path, each in self.systems.items()
            if (steps := round((each.period or 0) / plan.clock.step)) > 1
        }
        self._held = [
            element
            for each in plan.recorded
            if each[:-1] in self._steps and each not in self.wiring.equations
            for element in elements(each, self.wiring.size(each))
        ]
        self.sizes: dict[Signal, int] = {}  # of the vectors that a sample has recorded
        starts = [x for path in self._continuous for x in self.systems[path].initial_state]
        if len(starts) > MOST_CONTINUOUS:
            raise BadValue(f"A simulation may have at most {MOST_CONTINUOUS:,} continuous states, not {len(starts):,}.")
        self.dead_times = [each for path in self._continuous for each in self.systems[path].dead_times]
        self._dead: Memory = {path: [0.0] * len(self.systems[path].dead_times) for path in self._continuous}
        self.histories = [History(x, self._room(x.length), is_resumed) for x in self.dead_times if is_tracing()]
        is_sampled = any(each.period for each in self.systems.values()) and not (starts or self.dead_times)
        self._is_watched = bool(plan.watched) and not (plan.has_step or is_sampled)
        self.order = sum(len(each.initial_state) for each in self.systems.values()) + len(self.dead_times)
        self._has_margins = bool(plan.actuators) and self.order <= MOST_LINEARISED
        wanders = self._noises and not self._is_read(spelled(TIME))
        self._shares = ((BRIEF, LONG) if wanders else (BRIEF,)) * self._has_margins  # a tail for each
        self._layout: dict[str | Signal, Vector] = {
            **{path: each.initial_state for path, each in self.systems.items()},
            "peaks": [abs(x) for x in starts],
            "budget": [step_budget(len(starts))],
            "stiffness": [0.0],
            "phases": [0.0] * len(self._steps),
            "held": [0.0] * len(self._held),
            "tally": [*Response() * (len(plan.compared) // 2), *[0.0] * (1 + len(plan.actuators))],
            "signal peaks": [0.0] * len(plan.watched),
            "marks": [*Marks() * len(self.dead_times)],
            "tails": [*Tail() * (len(plan.compared) // 2 + len(plan.actuators)) * len(self._shares)],
            "means": [0.0] * self.order * bool(self._has_margins and self._noises),
            "stretch": [AFTER_EVENT * plan.clock.step],
        }
        self.initial = _joined(self._layout.values())

    def _room(self, dead_time: Number) -> int:
        clock = self.plan.clock
        held = clock.samples if isinstance(dead_time, Node) else min(dead_time / clock.step, clock.samples)
        return 2 * int(held) + SPARE_PIECES

    def _marks(self, memory: Memory) -> list[Marks]:
        rest = iter(memory["marks"])
        return [Marks(*islice(rest, len(Marks()))) for _ in self.dead_times]

    def _delayed(self, index: Number, memory: Memory) -> Memory:
        """What comes out of each system's dead times at this sample."""
        pasts = zip(self.histories, self._marks(memory), strict=True)
        return _split([each.at(marks, index * self.plan.clock.step) for each, marks in pasts], self._dead)

    def metrics(self, carried: Vector) -> dict[str, Number]:
        responses, travel, _ = self._parts(_split(carried, self._layout)["tally"])
        end = (self.plan.clock.samples - 1) * self.plan.clock.step
        return combined([each.metrics(end) for each in responses]) | ({"travel": travel} if self.plan.actuators else {})

    def _tails(self, memory: Memory) -> list[Tail]:
        numbers, size = memory["tails"], len(Tail())
        return [Tail(*numbers[start : start + size]) for start in range(0, len(numbers), size)]

    def ending(self, carried: Vector) -> list[Number]:
        """What margins need: 1 if the run has settled, the point where it ends, and with noise the mean of late points."""
        memory, samples = _split(carried, self._layout), self.plan.clock.samples
        if not self._has_margins:
            return []
        tails, count, is_noisy = self._tails(memory), len(self._shares), bool(self._noises)
        settled = [has_settled(samples, is_noisy, *tails[at : at + count]) for at in range(0, len(tails), count)]
        point = self._point(memory, self._delayed(samples - 1.0, memory))
        return [select(fold(and_, settled), 1.0, 0.0), *point, *memory["means"]]

    def _point(self, memory: Memory, delayed: Memory) -> list[Number]:
        return _joined([*(memory[path] for path in self.systems), *delayed.values()])

    def sample(self, index: Number, carried: Vector) -> Sample:
        clock, memory = self.plan.clock, _split(carried, self._layout)
        time, goes_on = clock.time(index), index < clock.samples - 1
        is_due = {path: phase < 1 for path, phase in zip(self._steps, memory["phases"], strict=True)}
        delayed = self._delayed(index, memory)
        moments = {path: each.at(memory[path], delayed.get(path)) for path, each in self.systems.items()}
        values = {spelled(signal): value for signal, value in {TIME: time, **self.case.values}.items()}
        values |= {name: table[self.case.noise_start + index] for name, table in self._noises.items()}
        self._evaluate_all(moments, values, is_due, dict(zip(self._held, memory["held"], strict=True)))
        signals, watched = self._observed(values, memory, delayed)
        tally = self._started(memory["tally"], index < 1, watched, values, memory)
        span = 0.0 if self._is_watched else select(index > 0, clock.step, 0.0)
        memory["tally"] = self._count(tally, index, 0.0, span, watched)
        judged = [*watched[: len(self.plan.compared) : 2], *watched[len(self.plan.compared) :]]
        tails = zip(self._tails(memory), product(judged, self._shares), strict=True)
        memory["tails"] = _joined(each.after(index, clock.samples, share, value) for each, (value, share) in tails)
        means = zip(memory["means"], self._point(memory, delayed), strict=False)
        memory["means"] = [averaged(mean, index, clock.samples, value) for mean, value in means]

        for path, moment in moments.items():
            with only_if(is_due.get(path, True)):
                changes = moment.changes()  # of a continuous system too, for its requirements
                if path not in self._continuous:
                    with only_if(goes_on):
                        self._verify_finite(path, changes)
                    memory[path] = [
                        select(is_due.get(path, True), *pair) for pair in zip(changes, memory[path], strict=True)
                    ]
        phases = zip(memory["phases"], self._steps.values(), strict=True)
        memory["phases"] = [select(phase < steps - 1, phase + 1, 0.0) for phase, steps in phases]
        memory["held"] = [stored(signals.get(each, 0.0)) for each in self._held]
        flows = memory["peaks"] or self._is_watched or self.dead_times
        elapsed = self._cross(index, values, memory, goes_on) if flows else 0.0
        return Sample(_joined(memory.values()), signals, time + elapsed)

    def _columns(self, signal: Signal, value: Any) -> Iterable[tuple[Signal, Any]]:
        is_own = (
            not signal[:-1] and accepts.NUMBER_VECTOR.convert(value) is not None and 0 < len(value) <= MOST_RECORDED
        )
        if is_own or self.wiring.size(signal):
            self.sizes[signal] = len(value)
            return zip(elements(signal, len(value)), as_numpy(value).tolist(), strict=True)
        return [(signal, Choice(0.0, (value,)) if isinstance(value, str) else value)] if _is_single(value) else []

    def _evaluate_all(
        self,
        moments: Mapping[Signal, Moment],
        values: dict[str, Any],
        is_due: Mapping[Signal, Truth],
        held: Mapping[Signal, Number],
    ) -> None:
        for signal in self.wiring.reads:
            path, name = signal[:-1], spelled(signal)
            if signal in self.wiring.equations or path not in is_due:
                values[name] = value = self.value(signal, moments, values)
            else:
                with only_if(is_due[path]):
                    value = self.value(signal, moments, values)
                if columns := list(self._columns(signal, value)):
                    kept = [_like(now, select(is_due[path], stored(now), held[each])) for each, now in columns]
                    values[name] = value = vector(kept) if signal in self.sizes else kept[0]
                elif self._is_read(name):
                    raise BadValue(
                        f"`{name}` is {type_of(value)}, and only a number, a truth, a label or an output can be held."
                    )
                else:
                    values[name] = value
            is_passed_on = not path or signal[-1] in self.systems[path].definition.outputs
            for _, each in self._columns(signal, value) if is_passed_on and (path or _is_single(value)) else ():
                if type_of(each).name == "number":
                    refuse(negation(is_finite(each)), blow_up(name))

    def _is_read(self, name: str) -> bool:
        expressions = (*self.wiring.equations.values(), *self.plan.watched)
        return any(name in each.locals_read() for each in expressions)

    def value(self, signal: Signal, moments: Mapping[Signal, Moment], values: Mapping[str, Any]) -> Any:
        path, name = signal[:-1], signal[-1]
        if not path:
            with inside_system():
                return self.evaluator.evaluate(self.wiring.equations[signal], values)
        if signal in self.wiring.equations:
            with inside_system(), placing(self.wiring.equations[signal].span):
                moments[path].give(name, self.evaluator.evaluate(self.wiring.equations[signal], values))
        return moments[path][name]

    def number(self, expression: ir.Expression, values: Mapping[str, Any]) -> Number:
        with inside_system():
            value = self.evaluator.evaluate(expression, values)
        if (number := accepts.NUMBER.convert(value)) is None:
            raise error_at(expression.span, f"This must be a number, but is {accepts.described(value)}.")
        return number

    def _watched(self, values: Mapping[str, Any]) -> Vector:
        """Each error with its reference, and then the actuators."""
        numbers = [self.number(each, values) for each in self.plan.watched]
        for expression, number in zip(self.plan.watched, numbers, strict=True):
            refuse(negation(is_finite(number)), blow_up(expression.text))
        for place in range(0, len(self.plan.compared), 2):
            numbers[place] = numbers[place + 1] - numbers[place]
        return numbers

    def _parts(self, tally: Vector) -> tuple[list[Response], Number, Vector]:
        """The response of each measure, the travel, and the actuators' last positions."""
        rest = iter(tally)
        return [Response(*islice(rest, len(Response()))) for _ in self.plan.compared[::2]], next(rest), list(rest)

    def _count(self, tally: Vector, index: Number, elapsed: Number, span: Number, watched: Vector) -> Vector:
        responses, travel, before = self._parts(tally)
        positions, counted = watched[len(self.plan.compared) :], list[Number]()
        for response, written, error, reference in zip(
            responses, self.plan.compared[1::2], watched[::2], watched[1::2], strict=False
        ):
            # A reference that a sampled system ramps is a staircase, and its stairs are not steps of their own.
            sources = self.wiring.behind(self.wiring.read_by([written]), self.wiring.reads)
            is_sampled = any(each[:-1] and self.systems[each[:-1]].period for each in sources)
            pause = self.plan.clock.step * (1.001 if is_sampled else 1e-3) * self._is_watched
            # What no sample changes, such as a case's set point, is traced outside the run's loop.
            may_move = isinstance(reference, Node) and reference.region.depth >= cast(Node, index).region.depth
            pace = Pace(self._is_watched, pause, may_move)
            counted += response.after(index * self.plan.clock.step + elapsed, span, error, reference, pace)
        return [*counted, travelled(travel, before, positions), *positions]

    def _started(
        self, tally: Vector, is_first: Truth, watched: Vector, values: Mapping[str, Any], memory: Memory
    ) -> Vector:
        """At the first sample, a reference comes from its measure at rest, and the actuators from where they are."""
        responses, travel, before = self._parts(tally)
        rests = [measure_at_rest(self, each, is_first, values, memory) for each in self.plan.compared[::2]]
        started = (
            each._replace(reference=select(is_first, rest, each.reference))
            for each, rest in zip(responses, rests, strict=True)
        )
        positions = zip(watched[len(self.plan.compared) :], before, strict=True)
        return [*_joined(started), travel, *(select(is_first, *pair) for pair in positions)]

    def _verify_finite(self, path: Signal, state: Vector) -> None:
        system, checks = self.systems[path], dict[str, list[Truth]]()
        for name, value, start in zip(system.state_names, state, system.initial_state, strict=True):
            if isinstance(start, Node) or np.isfinite(start):  # a part may start with NaN, for nothing yet
                checks.setdefault(name, []).append(is_finite(value))
        for name, each in checks.items():
            refuse(negation(fold(and_, each)), blow_up(spelled((*path, name))))

    def _between(
        self, held: Mapping[str, Any], memory: Memory, wanted: Sequence[Signal], result: Callable[..., Vector]
    ) -> Formula:
        """`result(moments, values)` for any time until the next sample, and any continuous state."""
        states: Memory = {path: memory[path] for path in self._continuous}
        inputs = [each for each in self.wiring.equations if each[:-1] and not self.systems[each[:-1]].period]

        def formula(time: Number, point: Vector) -> Vector:
            moved = ChainMap(_split(point, states), memory)
            delayed = _split(point[len(memory["peaks"]) :], self._dead)
            moments = {path: each.at(moved[path], delayed.get(path)) for path, each in self.systems.items()}
            values = {**held, spelled(TIME): time}
            for signal in inputs:  # the moving ones are given again below, before anything reads them
                moments[signal[:-1]].give(signal[-1], held[spelled(signal)])
            for signal in self.wiring.behind(wanted, self.wiring.changing):
                values[spelled(signal)] = self.value(signal, moments, values)
            return result(moments, values)

        return formula

    def _rates(self, moments: Mapping[Signal, Moment]) -> Vector:
        return _joined(moments[path].changes() for path in self._continuous)

    def _observed(self, values: Mapping[str, Any], memory: Memory, delayed: Memory) -> tuple[dict[Signal, Any], Vector]:
        """The recorded signals, and what the metrics watch. A number that reads a held switch has its mean."""

        def recorded(values: Mapping[str, Any]) -> dict[Signal, Any]:
            return dict(pair for each in self.plan.recorded for pair in self._columns(each, values[spelled(each)]))

        signals, watched = recorded(values), self._watched(values)
        state = _joined(memory[path] for path in self._continuous)
        if not state:
            return signals, watched
        numbers = [name for name, each in signals.items() if type_of(each).name == "number"]

        def results(moments: Mapping[Signal, Moment], values: Mapping[str, Any]) -> Vector:
            return [*self._rates(moments), *map(recorded(values).__getitem__, numbers), *self._watched(values)]

        formula = self._between(values, memory, list(self.wiring.reads), results)
        means = averaged_over_chatter(
            lambda time, *state: formula(time, [*state, *_joined(delayed.values())]),
            [values[spelled(TIME)], *state],
            [self.plan.tolerance * maximum(peak, SMALLEST_SIZE) for peak in memory["peaks"]],
            self.plan.clock.step,
            [*map(signals.__getitem__, numbers), *watched],
        )
        return signals | dict(zip(numbers, means, strict=False)), means[len(numbers) :]

    def _cross(self, index: Number, held: dict[str, Any], memory: Memory, wanted: Truth) -> Number:
        """Goes on to the next sample. Gives how far it got, if it meets a fault."""
        plan, clock, wiring = self.plan, self.plan.clock, self.wiring
        states: Memory = {path: memory[path] for path in self._continuous}
        between = partial(self._between, held, memory)

        def count(tally: Vector, elapsed: Number, span: Number, watched: Vector) -> Vector:
            return self._count(tally, index, elapsed, span, watched)

        rates = between(wiring.continuous_inputs, lambda at, _: self._rates(at))
        signals = between(wiring.read_by(plan.watched), lambda _, values: self._watched(values))
        names = [spelled((*path, name)) for path in self._continuous for name in self.systems[path].state_names]
        income = step_income(len(names), clock.samples) / clock.step
        exact_span = (
            clock.step / (2 if self._is_watched else 1) if plan.has_fixed_plants and not self.dead_times else None
        )
        integrator = Integrator(names, clock.step, plan.tolerance, income, exact_span, self._may_unroll)
        watch, delays = Watch(signals, count) if self._is_watched else None, None
        if self.dead_times:
            entering = between(
                wiring.continuous_inputs, lambda at, _: _joined(x for path in states for x in at[path].entering())
            )
            delays = Delays(self.histories, entering, index * clock.step, clock.step, plan.tolerance)
            watch = watch or Watch(lambda *_: [0.0] * len(plan.watched), lambda tally, *_: tally)
        interval = SampleInterval(clock, clock.time(index), integrator, rates, watch, delays)
        (budget,), (size,), was_sound = memory["budget"], memory["stretch"], faultless()
        start = Course(_joined(states.values()), memory["peaks"], budget, memory["tally"], memory["signal peaks"], size)
        end = interval.cross(start._replace(marks=self._marks(memory), stiffness=memory["stiffness"][0]), wanted)
        memory["marks"] = _joined(end.marks)
        memory.update({**_split(end.state, states), "peaks": end.peaks, "budget": [end.budget], "tally": end.tally})
        memory.update({"signal peaks": end.signal_peaks, "stretch": [end.size], "stiffness": [end.stiffness]})
        return select(was_sound, end.elapsed, 0.0)


def _is_single(value: Any) -> bool:
    return type_of(value).name in ("number", "truth", "label")


def stored(value: Number | Truth | Choice) -> Number:
    """A label as its place among its signal's, and a truth as 1 or 0."""
    return value.index if isinstance(value, Choice) else accepts.converted(value, accepts.NUMBER, "A signal")


def example_of(value: Any) -> Any:
    """A known value of the same type."""
    return Choice(0.0, value.labels) if isinstance(value, Choice) else type_of(value).name == "truth" or 0.0


def _like(value: Any, number: Number) -> Any:
    if isinstance(value, Choice):
        return Choice(number, value.labels)
    return number > 0.5 if type_of(value).name == "truth" else number


def _joined(vectors: Iterable[Vector]) -> list[Number]:
    return [number for vector in vectors for number in vector]


def _split(numbers: Sequence[Number], like: Mapping[str | Signal, Vector]) -> dict[str | Signal, Vector]:
    rest = iter(numbers)
    return {key: list(islice(rest, len(vector))) for key, vector in like.items()}
