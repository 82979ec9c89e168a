"""A simulation, compiled once with its knobs as inputs, and what a run of it gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.blocks.simulate.cases import Drawn
from rulelang.blocks.simulate.definition import SimulateDefinition, WholeCase
from rulelang.blocks.simulate.margins import Loop
from rulelang.blocks.simulate.results import shown
from rulelang.blocks.simulate.sampler import Sampler
from rulelang.blocks.simulate.wiring import TIME, spelled
from rulelang.blocks.tune.margins import with_actuators
from rulelang.drawing.sketches import Array
from rulelang.errors import Error
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.places import placing
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.stdlib.graph import Buffer, Number, trace
from rulelang.stdlib.limits import MOST_ON_BENCH
from rulelang.viewer.views import json_numbers
from rulelang.viewer.workbench.knobs import Knobs

MOST_POINTS = 1200  # of a line, which is about one for each pixel
UNSEEN = 1e-3  # of a line's extent, which is under a pixel
MOST_CALLS = 8  # of fuzzy blocks in one sample


@dataclass
class Response:
    """Each array has a row for each case. After a fault, a case's signals are NaN."""

    time: Array
    signals: Mapping[str, Array]
    metrics: Mapping[str, Array]
    loop: Loop | None
    drawn: Drawn | None
    calls: Sequence[Array] = field(default_factory=list)  # for each call of a fuzzy block: inputs, cases, samples
    errors: Sequence[str] = ()
    failed: int | None = None  # the first case that has no answer

    @classmethod
    def of(cls, simulation: Symbol, model: Evaluator) -> "Response":
        """A plain run, for a model that the knobs can't express."""
        with placing(simulation.span):
            run = (definition := looped(simulation)).evaluate(model)
        signals = {spelled(each): np.atleast_2d(run.read.numbers(each)) for each in run.signals if each != TIME}
        metrics = {name: np.atleast_1d(each) for name, each in run.metrics.items()}
        return cls(
            run.read(TIME), signals, metrics, run.closed_loop() if definition.plan.actuators else None, run.drawn
        )

    @property
    def worst_case(self) -> int:
        name = next((each for each in ("iae", "travel") if each in self.metrics), None)
        return self.failed if self.failed is not None else int(np.argmax(self.metrics[name])) if name else 0

    def figures(self) -> dict[str, Any]:
        """The metrics and margins, each at its worst over the cases. A run that stops has none."""
        if self.errors:
            return {"figures": {}, "trouble": ""}
        worst = {name: float(np.nanmax(x)) for name, x in self.metrics.items() if not np.isnan(x).all()}
        worst |= self.loop.worst() if self.loop else {}
        figures = {name: {"text": shown(name, x), "value": float(np.nan_to_num(x))} for name, x in worst.items()}
        return {"figures": figures, "trouble": self.loop.trouble() if self.loop else ""}

    def curves(self, names: Sequence[str], case: int) -> dict[str, Any]:
        return {name: self._curve(self.signals[name], case) for name in names if name in self.signals}

    def _curve(self, values: Array, case: int) -> dict[str, Any]:
        """Of each stretch of a long run, the least and the greatest sample are kept, so that no peak is lost."""
        count, line = len(self.time), values[case]
        size = 1 if count <= MOST_POINTS else -(-2 * count // MOST_POINTS)
        starts = np.arange(0, count, size)
        stretches = np.nan_to_num(line[np.minimum(starts[:, None] + np.arange(size), count - 1)])
        kept = np.unique(np.r_[0, starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), count - 1])
        curve = dict(zip(("t", "y"), thinned(self.time[kept], line[kept]), strict=True))
        if len(values) == 1:
            return curve
        low, high = (each.reduceat(each.reduce(values), starts) for each in (np.fmin, np.fmax))
        return curve | {"band": dict(zip(("t", "low", "high"), thinned(self.time[starts], low, high), strict=True))}


def thinned(*columns: Array) -> list[Any]:
    """The coordinates of a line, without the points that lie on it anyway. Most do, and each is slow to draw."""
    table = np.array(columns)
    with np.errstate(all="ignore"):  # What is not finite is never near.
        room = UNSEEN * (np.fmax.reduce(table, 1, initial=-np.inf) - np.fmin.reduce(table, 1, initial=np.inf))
        kept = np.ones(table.shape[1], bool)
        for size in (4, 16, 64):
            places = np.arange(0, len(kept) - size, size)[:, None] + np.arange(size + 1)
            pieces = table[:, places]
            chords = pieces[..., :1] + (pieces[..., -1:] - pieces[..., :1]) * (np.arange(size + 1) / size)
            kept[places[(abs(pieces - chords) <= room[:, None, None]).all(axis=(0, 2)), 1:-1]] = False
    return list(map(coarse, table[:, kept]))


def coarse(array: Array) -> Any:
    """With no more digits than a picture can show, since writing them takes longer than the run does."""
    known = array[np.isfinite(array)]
    span = float(np.ptp(known)) if known.size else 0.0
    return json_numbers(array.round(5 - math.floor(math.log10(span))) if 1e-12 < span < 1e12 else array)


def looped(simulation: Symbol) -> SimulateDefinition:
    assert isinstance(simulation.definition, SimulateDefinition)
    return with_actuators(simulation.definition)


class CompiledLoop:
    """Each lane runs one case. It serves one thread at a time."""

    def __init__(self, simulation: Symbol, knobs: Knobs) -> None:
        self.definition, self._simulation, self._knobs = looped(simulation), simulation, knobs
        plan, evaluator = self.definition.plan, knobs.evaluator
        seed = evaluator.options.seed_or(plan.seed)
        self.drawn = plan.cases.drawn(seed, plan.clock.samples, evaluator.draw) if plan.cases else None
        self.count = self.drawn.count if self.drawn else 1
        if (size := self.count * plan.clock.samples * len(plan.recorded)) > MOST_ON_BENCH:
            hint = "Use fewer cases, or a longer `step`."
            raise Error(f"`{simulation.name}` records {size:,} numbers, and this page holds {MOST_ON_BENCH:,}. {hint}")
        indexes: Any = np.arange(float(plan.clock.samples))
        self.time = np.asarray(plan.clock.time(indexes))
        self._program = trace(self._case, 1 + len(knobs.all))
        self._fill = compile_program(self._program, evaluator.options.engine).filling(self.count, is_repeated=True)

    def _case(self, case: Number, *numbers: Number) -> list[Number | Buffer]:
        model, plan = self._knobs.model(numbers), self.definition.plan
        for each in affected([self._simulation], [*self._knobs.symbols, *self._knobs.designs])[:-1]:
            model.value(each)  # now, since what is first traced in a loop can't be read after it
        for wired in plan.wiring.systems.values():
            model.evaluate(wired.value)
        self.whole: WholeCase = self.definition.whole_case(model, self.drawn, case)
        self.calls = [each for each in self.whole.calls if isinstance(each[0], FuzzyBlock)][:MOST_CALLS]

        def sampler(_: Number) -> Sampler:
            return self.whole.sampler

        self._loop = Loop(plan, sampler, (), self.count if self.drawn else None, None) if plan.actuators else None
        margins = self._loop.of_case(case, self.whole.ending) if self._loop else ()
        inputs = (buffer for _, buffers in self.calls for buffer in buffers)
        return [self.whole.reached, *self.whole.metrics.values(), *margins, *self.whole.signals.values(), *inputs]

    def run(self, numbers: Sequence[float], only: int | None = None) -> Response:
        """Runs all the cases, or `only` one."""
        cases = np.arange(float(self.count)) if only is None else np.array([float(only)])
        inputs = np.vstack([cases, np.repeat(np.reshape(numbers, (-1, 1)), len(cases), axis=1)])
        (reached, *scores), statuses, buffers = self._fill(inputs)
        errors, failed = [], np.flatnonzero(statuses)
        for lane in failed:
            for each in buffers:
                each[self.time >= reached[lane], lane] = np.nan
        for lane in failed[:1]:
            fault = self._program.faults[statuses[lane] - 1]
            errors = [str(self.definition.failure(fault, reached[lane], self.drawn, int(cases[lane])))]
        rest = (each.T for each in buffers)
        signals = {spelled(each): next(rest) for each in self.whole.signals}
        calls = [np.array([next(rest) for _ in each]) for _, each in self.calls]
        metrics = dict(zip(self.whole.metrics, scores, strict=False))
        loop = self._loop and self._loop.with_table(np.array(scores[len(metrics) :]))
        first = int(failed[0]) if errors else None
        return Response(self.time, signals, metrics, loop, self.drawn, calls, errors, first)
