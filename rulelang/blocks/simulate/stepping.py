"""One run, compiled as a loop that takes some samples at a time, so that Ctrl-C is heard and progress is shown."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.hopeful import Hopeful
from rulelang.blocks.simulate.cases import Case
from rulelang.blocks.simulate.plan import SimulationPlan
from rulelang.blocks.simulate.rings import Rings, packed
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


class Finished(NamedTuple):
    table: NDArray[np.float64]  # a row for each signal
    metrics: dict[str, float]
    ending: list[float]


class SteppedRun:
    """The trace finds the `sizes` of the vectors, and the `examples`: a known value of each signal's type."""

    def __init__(self, plan: SimulationPlan, evaluator: Evaluator) -> None:
        self._plan, self._evaluator = plan, evaluator
        self._most = min(plan.clock.samples, 1 + MOST_AT_ONCE // sum(plan.wiring.size(x) or 1 for x in plan.recorded))
        self._is_brief = plan.clock.samples <= SHORT_RUN and evaluator.options.engine == "native"
        self.examples: dict[Signal, Any] = {}
        self.sizes: dict[Signal, int] = {}
        self._metrics: list[str] = []
        sampler = Sampler(plan, evaluator, Case())
        self._initial = packed(sampler, sampler.initial)
        self._compiled = Hopeful(self._samples, 2 + len(self._initial), evaluator.options.engine)

    def _samples(self, first: Number, count: Number, *start: Number) -> list[Number | Buffer]:
        """The time reached, what is carried on, and the metrics and ending if the run stopped there. Then the buffers."""
        sampler = Sampler(self._plan, self._evaluator, Case(), may_unroll=not self._is_brief, is_resumed=True)
        rings, outer = Rings(sampler), active_graph().region
        buffers: dict[Signal, Buffer] = defaultdict(lambda: Buffer(self._most, None, outer))

        def take(turn: Number, _: Number, *carried: Number) -> Vector:
            sample = sampler.sample(first + turn, rings.opened(carried))
            for signal, value in sample.signals.items():
                self.examples[signal] = example_of(value)
                buffers[signal].store(turn, stored(value))
            return [sample.reached, *packed(sampler, sample.carried)]

        reached, *carried = loop(self._most, take, [0.0, *start], lambda k, *_: (k < count) & faultless())
        metrics = sampler.metrics(end := rings.ended(carried))
        self.sizes, self._metrics = sampler.sizes, list(metrics)
        pasts = [*rings.buffers, *(each.numbers for each in sampler.histories)]  # A workspace keeps only those given.
        return [reached, *carried, *metrics.values(), *sampler.ending(end), *buffers.values(), *pasts]

    def finished(self, failure: Callable[[Fault, float], Exception]) -> Finished:
        """`failure` takes a fault and its time."""
        while (finished := self._tried(failure)) is None:
            pass
        return finished

    def _tried(self, failure: Callable[[Fault, float], Exception]) -> Finished | None:
        """None if the run must start again with the whole program, since a dead time's past can't be wound back."""
        samples = self._plan.clock.samples
        carried: Sequence[Any] = self._initial
        run, buffers = self._compiled.workspace(self._is_brief)
        table, first, count = np.empty((len(self.examples), samples)), 0, 1
        with stage() as shown:
            while count := min(count, self._most, samples - first):
                shown.note, shown.done = f"step {first + 1:,} of {samples:,}", first / samples
                started = perf_counter()
                (reached, *results), status = run([first, count, *carried])
                if self._compiled.is_dashed([status]):
                    return None
                if status:
                    raise failure(self._compiled.fault(status), reached)
                carried, scores = results[: len(carried)], results[len(carried) :]
                for row, buffer in zip(table, buffers, strict=False):
                    row[first : first + count] = buffer[:count]
                first += count
                count = max(1, min(8 * count, int(count * CALL_SECONDS / (perf_counter() - started + 1e-9))))
        return Finished(table, dict(zip(self._metrics, scores, strict=False)), scores[len(self._metrics) :])
