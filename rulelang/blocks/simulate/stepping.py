"""One run, compiled as a loop that takes some samples at a time, so that Ctrl-C is heard and progress is shown."""

from collections import defaultdict
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from rulelang.backends.hopeful import Hopeful
from rulelang.blocks.simulate.cases import Case
from rulelang.blocks.simulate.plan import SimulationPlan
from rulelang.blocks.simulate.sampler import Sampler, example_of, stored
from rulelang.blocks.simulate.wiring import Signal
from rulelang.ir.declarations import Evaluator
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import Buffer, Fault, Number, faultless, loop
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.progress import stage

SHORT_RUN = 30_000  # samples. With more, better code repays the time that it takes to compile.
MOST_AT_ONCE = 100_000  # numbers in the signals of one call
CALL_SECONDS = 0.02


class SteppedRun:
    """`sampler` and `examples`, which has a known value of each signal's type, are those of the trace."""

    def __init__(self, plan: SimulationPlan, evaluator: Evaluator, sampler: Sampler) -> None:
        self._plan, self._evaluator, self.sampler = plan, evaluator, sampler
        self._most = min(plan.clock.samples, 1 + MOST_AT_ONCE // sum(plan.wiring.size(x) or 1 for x in plan.recorded))
        self._is_brief = plan.clock.samples <= SHORT_RUN and evaluator.options.engine == "native"
        self.examples: dict[Signal, Any] = {}
        self._compiled = Hopeful(self._samples, 2 + len(sampler.initial), evaluator.options.engine)

    def _samples(self, first: Number, count: Number, *carried: Number) -> list[Number | Buffer]:
        self.sampler = Sampler(self._plan, self._evaluator, Case(), may_unroll=not self._is_brief)
        outer = active_graph().region
        buffers: dict[Signal, Buffer] = defaultdict(lambda: Buffer(self._most, None, outer))

        def take(turn: Number, _: Number, *carried: Number) -> Vector:
            sample = self.sampler.sample(first + turn, carried)
            for signal, value in sample.signals.items():
                self.examples[signal] = example_of(value)
                buffers[signal].store(turn, stored(value))
            return [sample.reached, *sample.carried]

        return [*loop(self._most, take, [0.0, *carried], lambda k, *_: (k < count) & faultless()), *buffers.values()]

    def finished(self, failure: Callable[[Fault, float], Exception]) -> tuple[Any, list[Any]]:
        """A row for each signal, and what the last sample carries. `failure` takes a fault and its time."""
        samples, carried = self._plan.clock.samples, self.sampler.initial
        table, first, count = np.empty((len(self.examples), samples)), 0, 1
        with stage() as shown:
            while count := min(count, self._most, samples - first):
                shown.note, shown.done = f"step {first + 1:,} of {samples:,}", first / samples
                started, inputs = perf_counter(), np.array([first, count, *carried], float)[:, None]
                outputs, (status,), buffers = self._compiled.filled(inputs, is_brief=self._is_brief)
                reached, *carried = outputs[:, 0].tolist()
                if status:
                    raise failure(self._compiled.fault(status), reached)
                table[:, first : first + count] = [each[:count, 0] for each in buffers]
                first += count
                count = max(1, min(8 * count, int(count * CALL_SECONDS / (perf_counter() - started + 1e-9))))
        return table, carried
