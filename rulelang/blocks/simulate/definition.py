"""Runs a simulation: some samples at a time, whole, or as a loop in the trace in progress."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulelang.backends.hopeful import Hopeful
from rulelang.blocks.simulate.cases import Case, Drawn
from rulelang.blocks.simulate.margins import Loop
from rulelang.blocks.simulate.moves import Replay
from rulelang.blocks.simulate.plan import SimulationPlan
from rulelang.blocks.simulate.results import Recording, Simulation, simulation_type
from rulelang.blocks.simulate.rings import Rings, packed
from rulelang.blocks.simulate.sampler import Sampler, example_of, stored
from rulelang.blocks.simulate.stepping import SteppedRun
from rulelang.blocks.simulate.wiring import Signal, elements
from rulelang.errors import ModelError, error_at
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.edits import Arrays, Edit, Rewriting
from rulelang.ir.types import NUMBER, VECTOR, BadValue, Type
from rulelang.runtime.calls.explanation import noting_calls
from rulelang.stdlib.control.integration import too_fast
from rulelang.stdlib.control.margins import MARGINS
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.control.stretches import TOO_BUSY
from rulelang.stdlib.graph import (
    Buffer,
    Fault,
    Number,
    TooLarge,
    TracingError,
    faultless,
    is_tracing,
    loop,
    repeat,
    select,
)
from rulelang.stdlib.graph.arrays import Choice, buffered, view
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.support.source import Span
from rulelang.syntax import tree

MOST_UNASKED = 10_000_000  # numbers in the signals of all cases. With more, the cases run again if one is read.
_TOO_FAST = (
    "If something switches back and forth, decide it in a system with a `period`, "
    "or smooth it, as `tanh(v / 0.001)` does for `sign(v)`."
)
_NO_RULE = (
    "`rulelang check` shows where. If an input has left its range, call the block with `clamp(x, low, high)`; "
    "if not, add a rule or a `default:`."
)


def _decoded(examples: Mapping[Signal, Any], tables: Iterable[Any]) -> dict[Signal, Any]:
    """Each signal's recorded numbers, as values of its example's type."""

    def values(example: Any, numbers: Any) -> Any:
        if isinstance(example, Choice):
            return np.array([*example.labels, ""])[np.nan_to_num(numbers, nan=-1).astype(int)]
        return numbers > 0.5 if example else numbers

    return {signal: values(example, each) for (signal, example), each in zip(examples.items(), tables, strict=True)}


class _Columns:
    """Signals that are made when the first is read, or when they go to another process."""

    def __init__(self, make: Callable[[], Mapping[Signal, Any]]) -> None:
        self._make = make

    @cached_property
    def _all(self) -> Mapping[Signal, Any]:
        return self._make()

    def read(self, signal: Signal) -> Any:
        return self._all[signal]

    def __getstate__(self) -> dict[str, Any]:
        return {"_all": self._all}


class WholeCase(NamedTuple):
    """What the trace of one case gives. A program keeps only the buffers that it returns."""

    reached: Number  # the time of the fault, if there is one
    metrics: Mapping[str, Number]
    ending: Sequence[Number]
    signals: Mapping[Signal, Buffer]
    examples: Mapping[Signal, Any]  # a known value of each signal's type
    sampler: Sampler
    calls: Sequence[tuple[Any, Sequence[Buffer]]]  # each block that a sample calls, and its inputs, or NaN if it rests


@dataclass(frozen=True)
class SimulateDefinition(Definition, Rewriting):
    is_job = is_repeatable = True
    type: Type
    name: tree.Name
    plan: SimulationPlan
    places: Mapping[str, Span]  # of the signals

    @property
    def has_cases(self) -> bool:
        return self.plan.cases is not None

    @property
    def draws_cases(self) -> bool:
        """Corners are always the same, but their noise is not."""
        return bool(self.plan.cases and (self.plan.cases.is_drawn or self.plan.wiring.noises))

    def evaluate(self, evaluator: Evaluator) -> Simulation:
        cases, seed = self.plan.cases, evaluator.options.seed_or(self.plan.seed)
        drawn = cases.drawn(seed, self.plan.clock.samples, evaluator.draw) if cases else None
        for each in self.plan.wiring.systems.values():
            evaluator.evaluate(each.value)  # now, since what is first traced in a loop can't be read after it
        if is_tracing():
            return self._traced(evaluator, drawn)
        try:
            return self._cases(evaluator, drawn) if drawn else self._single(evaluator)
        except (TooLarge, TracingError) as reason:
            raise BadValue(f"`{self.name.text}` can't be simulated: {reason}.") from reason

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, Edit]:
        """The host's seed, so that the saved simulation has the same noise and cases."""
        seed, body = evaluator.options.seed, symbol.declaration.body
        if seed is None or seed == self.plan.seed or not (body and (self.plan.wiring.noises or self.plan.cases)):
            return {}
        for each in body.statements:
            if isinstance(each, tree.Entry) and each.name.text == "seed":
                return {each.values[0].span: str(seed)}
        source, start, _ = first = body.statements[0].span
        before = source.text[start - first.column + 1 : start]
        return {Span(source, start, start): f"seed: {seed}" + ("; " if before.strip() else f"\n{before}")}

    def _sampler(self, evaluator: Evaluator, row: Sequence[Number]) -> Sampler:
        return Sampler(self.plan, evaluator, self.plan.cases.case(row) if self.plan.cases else Case())

    def _single(self, evaluator: Evaluator) -> Simulation:
        run = SteppedRun(self.plan, evaluator)
        table, metrics, ends = run.finished(lambda fault, time: self.failure(fault, time, None, 0))
        column, closed = _decoded(run.examples, table).__getitem__, self._loop(evaluator, None, ends)
        return self._run(evaluator, run.sizes, column, run.examples, metrics, None, closed)

    def whole_case(self, evaluator: Evaluator, drawn: Drawn | None, case: Number) -> WholeCase:
        """Traces one case from start to end."""
        samples, examples, calls = self.plan.clock.samples, dict[Signal, Any](), list[tuple[Any, list[Buffer]]]()
        sampler, outer = self._sampler(evaluator, drawn.row(case) if drawn else ()), active_graph().region
        buffers: dict[Signal, Buffer] = defaultdict(lambda: Buffer(samples, None, outer))
        rings = Rings(sampler)

        def take(index: Number, _: Number, *carried: Number) -> Vector:
            with noting_calls() as noted:
                sample = sampler.sample(index, rings.opened(carried))
            for signal, value in sample.signals.items():
                examples[signal] = example_of(value)
                buffers[signal].store(index, stored(value))
            for block, is_wanted, inputs, _state in {(x.block, x.is_wanted, *x.inputs): x for x in noted}.values():
                calls.append((block, [Buffer(samples, None, outer) for _ in inputs]))
                for buffer, value in zip(calls[-1][1], inputs, strict=True):
                    buffer.store(index, select(is_wanted, value, np.nan))
            return [sample.reached, *packed(sampler, sample.carried)]

        start = [self.plan.clock.start, *packed(sampler, sampler.initial)]
        reached, *carried = loop(samples, take, start, lambda *_: faultless())
        metrics = sampler.metrics(end := rings.ended(carried))
        return WholeCase(reached, metrics, sampler.ending(end), buffers, examples, sampler, calls)

    def _cases(self, evaluator: Evaluator, drawn: Drawn) -> Simulation:
        """Each lane runs a case from start to end."""
        examples, sizes, names = dict[Signal, Any](), dict[Signal, int](), list[str]()

        def run(case: Number) -> list[Number | Buffer]:
            whole = self.whole_case(evaluator, drawn, case)
            examples.update(whole.examples)
            names[:] = whole.metrics
            sizes.update(whole.sampler.sizes)
            return [whole.reached, *whole.metrics.values(), *whole.ending, *whole.signals.values()]

        compiled, cases = Hopeful(run, 1, evaluator.options.engine), np.arange(float(drawn.count))[None]
        is_put_off = names and drawn.count * self.plan.clock.samples * len(examples) > MOST_UNASKED
        (reached, *scores), statuses, tables = compiled.filled(cases, not is_put_off)
        for case in np.flatnonzero(statuses):
            raise self.failure(compiled.fault(statuses[case]), reached[case], drawn, int(case))

        def columns() -> dict[Signal, Any]:
            return _decoded(examples, (each.T for each in tables or compiled.filled(cases).buffers))

        column = _Columns(columns).read if is_put_off else columns().__getitem__
        metrics, closed = dict(zip(names, scores, strict=False)), self._loop(evaluator, drawn, scores[len(names) :])
        return self._run(evaluator, sizes, column, examples, metrics, drawn, closed)

    def _traced(self, evaluator: Evaluator, drawn: Drawn | None) -> Simulation:
        """The cases run one after another. Whatever is not read, of signals and metrics, is pruned from the program."""
        samples, count, outer = self.plan.clock.samples, drawn.count if drawn else 1, active_graph().region
        buffers: dict[Signal, Buffer] = defaultdict(lambda: Buffer(count * samples, region=outer))
        scores: dict[str, Buffer] = defaultdict(lambda: Buffer(count, region=outer))
        ends: dict[int, Buffer] = defaultdict(lambda: Buffer(count, region=outer))
        examples, sizes = dict[Signal, Any](), dict[Signal, int]()

        def run(case: Number) -> None:
            sampler = self._sampler(evaluator, drawn.row(case) if drawn else ())
            rings = Rings(sampler)

            def take(index: Number, *carried: Number) -> Vector:
                sample = sampler.sample(index, rings.opened(carried))
                for signal, value in sample.signals.items():
                    examples[signal] = example_of(value)
                    buffers[signal].store(case * samples + index, stored(value))
                return packed(sampler, sample.carried)

            end = rings.ended(loop(samples, take, packed(sampler, sampler.initial), lambda *_: faultless()))
            for name, value in sampler.metrics(end).items():
                scores[name].store(case, value)
            for place, value in enumerate(sampler.ending(end)):
                ends[place].store(case, value)
            sizes.update(sampler.sizes)

        def read(signal: Signal) -> Any:
            return buffered(buffers[signal], (count, samples) if drawn else (samples,), examples[signal])

        repeat(count, run, 1)
        metrics = {name: view((count,), each.__getitem__, 0.0) if drawn else each[0] for name, each in scores.items()}
        closed = self._loop(evaluator, drawn, [each.__getitem__ for each in ends.values()])
        return self._run(evaluator, sizes, read, examples, metrics, drawn, closed)

    def _loop(self, evaluator: Evaluator, drawn: Drawn | None, ends: Sequence[Any]) -> Loop | None:
        def sampler(case: Number) -> Sampler:
            return self._sampler(evaluator, drawn.row(case) if drawn else ())

        engine = None if is_tracing() else evaluator.options.engine
        return Loop(self.plan, sampler, ends, drawn.count if drawn else None, engine) if self.plan.actuators else None

    def _run(
        self,
        evaluator: Evaluator,
        sizes: Mapping[Signal, int],
        column: Callable[[Signal], Any],
        signals: Mapping[Signal, Any],
        metrics: Mapping[str, Any],
        drawn: Drawn | None,
        closed: Loop | None,
    ) -> Simulation:
        clock, systems = self.plan.clock, self.plan.wiring.systems
        outputs = [(*path, name) for path, each in systems.items() for name in each.definition.outputs]
        kinds = {
            each: VECTOR if each in sizes else NUMBER for each in self.plan.recorded if each in sizes or each in signals
        }
        labels = {signal: each.labels for signal, each in signals.items() if isinstance(each, Choice)}
        return Simulation(
            simulation_type(kinds, [*metrics, *MARGINS * bool(closed)], self.plan.cases),
            Recording(clock, sizes, column, list(signals), drawn, labels),
            (),
            self.name.text,
            clock,
            list(signals),
            [element for each in outputs for element in elements(each, sizes.get(each))],
            metrics,
            drawn,
            closed,
            Replay(lambda case: self._sampler(evaluator, drawn.rows[case].tolist() if drawn else ()).systems),
        )

    def failure(self, fault: Fault, time: float, drawn: Drawn | None, case: int) -> ModelError:
        where = f" in {drawn.named(case)}" if drawn else ""
        message = f"`{self.name.text}` stops at t = {time:.7g}{where}: {fault.message[0].lower()}{fault.message[1:]}."
        hint = _TOO_FAST if fault in (too_fast(fault.name), TOO_BUSY) else _NO_RULE if fault.kind == "no_rule" else ""
        return error_at(self.places.get(fault.name, self.name.span), message, hint)
