"""Gives each input, state and output of a block its unit, and records the block again in whole numbers."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.integer.fixed import Arithmetic, Curve, Fixed, Inexpressible, Value, shift_for
from rulelang.backends.integer.translation import Translation, without_nan
from rulelang.backends.kernel import Kernel
from rulelang.backends.rings import ringed
from rulelang.formats.c.integer.fuzzy import TabulatedRun
from rulelang.formats.c.interface import status_codes
from rulelang.formats.c.program import traced
from rulelang.ir.blocks import CallableBlock, Port
from rulelang.stdlib.fuzzy.inference import inferring_by
from rulelang.stdlib.graph import COMPARISONS, Node, Number, equal, maximum, minimum, select, some, trace
from rulelang.stdlib.graph.flow import ranges, sources
from rulelang.stdlib.graph.nodes import Bounds, Constant
from rulelang.stdlib.graph.operations import absolute, hull, subtract
from rulelang.stdlib.graph.unrolling import written_out

SHORT, LONG = 15, 25  # the binary digits of a factor, without state and with it
STATE_BITS = 30
STEPS, RUNS = 2000, 48  # of a trial
MARGIN = 8  # of a state's range over what a trial reached, where no range can be proved
WORD = Bounds(-(2**15), 2**15 - 1, True, False)


class Scale(NamedTuple):
    """It is stored as a whole number from `low` to `high`, which is its value times `2 ** shift`."""

    shift: int
    low: float
    high: float

    @classmethod
    def of(cls, low: float, high: float, bits: int, is_whole: bool = False) -> "Scale":
        shift = shift_for(max(-low, high) * 1.001, bits)
        shift = min(shift, 0) if is_whole else shift
        return cls(shift, float(math.floor(math.ldexp(low, shift))), float(math.ceil(math.ldexp(high, shift))))

    def passed(self, value: float) -> int:
        """The whole number that a caller passes for it."""
        return round(min(max(value * 2.0**self.shift, self.low), self.high))

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.low, self.high, True, False)


def drawn(scales: Sequence[Scale], random: np.random.Generator, count: int) -> Any:
    """Whole numbers, a row for each scale. A tenth lie at the ends of their ranges."""
    low, high = (np.array([each[end] for each in scales])[:, None] for end in (1, 2))
    return np.clip(np.rint(low + (high - low) * random.uniform(-0.05, 1.05, (len(low), count))), low, high)


class Scaled:
    """`program` takes whole inputs and states. It gives the outputs, the next states, and the status that C returns."""

    def __init__(self, block: CallableBlock) -> None:
        self.block, self.curves = block, dict[int, Curve]()
        if np.isnan(np.array(block.initial_state, float)).any():
            raise Inexpressible("a state of it starts with no value, as with `default: previous` or `lag`")
        self.exact = traced(block)
        with inferring_by(partial(TabulatedRun, self.curves)), written_out():
            self.source, self._numeric = traced(block), without_nan(traced(block))
        self.kernel: Kernel = compile_program(self.exact, "native")
        self.strict: set[Port] = set()  # inputs that are refused outside their ranges
        self.borrowed: set[Port] = set()  # inputs with no range, whose scales come from their references
        self.inputs = [self._input(*each) for each in zip(block.input_ports, self.source.inputs, strict=False)]
        self._verify_equalities()
        self.guessed: dict[int, float] = {}  # the limits of states whose ranges have no proof
        rings = ringed(self._numeric, len(block.initial_state)).rings
        self.lines = [slice(x.places.start - 1, x.places.stop) for x in rings]  # the states of each delay
        self.states = self._states()
        self.outputs: list[Scale] = []
        self.arithmetic = Arithmetic(LONG if self.states else SHORT)
        self.program = trace(self._compute, len(self.source.inputs), branches=True)

    def state_name(self, place: int) -> str:
        names = getattr(self.block, "state_names", ())
        return names[place] if place < len(names) else f"number {place + 1}"

    def _input(self, port: Port, node: Node) -> Scale:
        if port.labels:
            self.strict.add(port)
            return Scale(0, 0.0, len(port.labels) - 1.0)
        domain = self.block.domain(port)
        if domain.range and domain.outside and all(map(math.isfinite, domain.range)):
            low, high = domain.range
            scale = Scale.of(low, high, 15)
            if scale.high - scale.low < 256:
                raise Inexpressible(f"the range of `{port.name}` is narrow for its size; measure from a nearer zero")
            if domain.outside == "clamp":
                return scale
            self.strict.add(port)
            inside = math.ceil(math.ldexp(low, scale.shift)), math.floor(math.ldexp(high, scale.shift))
            return Scale(scale.shift, *map(float, inside))
        # With no range, the numbers that it is compared with give a scale. Past those, all values act alike.
        own = {node, *(x for x in self.source.body if x.operation is absolute and x.operands[0] is node)}
        readers = [each for each in self.source.nodes() if own & {*each.operands} and each not in own]
        others = [x for each in readers if each.operation in COMPARISONS for x in each.operands if x not in own]
        limits = [abs(each.value) for each in others if isinstance(each, Constant)]
        rest = any(each.operation not in COMPARISONS for each in readers) or own & {*self.source.outputs}
        if domain.range and all(map(math.isfinite, domain.range)):
            limits += map(abs, domain.range)
        elif rest or len(limits) < len(others):
            if not (reference := self._reference_size(node)):
                raise Inexpressible(f"the input `{port.name}` has no range; give it one, as in `in 0..100`")
            self.borrowed.add(port)
            limits.append(reference)
        size = max(filter(math.isfinite, limits), default=0.0) or 1.0
        return Scale(shift_for(size, 14), WORD.low + 1, WORD.high)

    def _verify_equalities(self) -> None:
        """No trial would notice a test that can never be true, since trials pass only whole units too."""
        scales = dict(zip(self.source.inputs, zip(self.block.input_ports, self.inputs, strict=True), strict=False))
        for node in self.source.body:
            known_scales = [scales[each] for each in node.operands if each in scales]
            if known_scales and node.operation in (minimum, maximum, absolute):
                scales[node] = known_scales[0]  # These keep the unit, as the clamp of a range does.
            for given, known in (node.operands, node.operands[::-1]) if node.operation is equal else ():
                if given in scales and isinstance(known, Constant):
                    port, scale = scales[given]
                    if scale.low < (raw := known.value * 2.0**scale.shift) < scale.high and not raw.is_integer():
                        steps = f"`{port.name}` is passed in steps of {2.0**-scale.shift:.3g}"
                        raise Inexpressible(f"{steps}, so it would never equal {known.value:.13g}; test with < and >")

    def _reference_size(self, node: Node) -> float | None:
        """The size of what this input is compared with by subtraction. A measure is in the unit of its reference."""
        of = ranges(sources(self.source.body), {})
        others = (
            x
            for each in self.source.body
            if each.operation is subtract and node in each.operands
            for x in each.operands
        )
        known = [of(x) for x in others if not isinstance(x, Constant) and math.isfinite(of(x).high - of(x).low)]
        return max((max(-x.low, x.high) for x in known), default=None)

    @property
    def start(self) -> list[int]:
        starts = zip(self.block.initial_state, self.states, strict=True)
        return [round(math.ldexp(float(value), scale.shift)) for value, scale in starts]

    def real(self, raws: Any, scales: Sequence[Scale]) -> Any:
        return np.ldexp(raws, -np.array([each.shift for each in scales], int)[:, None])

    def history(self) -> Any:
        """Inputs by step, input and run. Each run holds its readings for its own time, from one step to all."""
        random, holds = np.random.default_rng(0), np.geomspace(1, 4 * STEPS, RUNS).astype(int)
        readings = drawn(self.inputs, random, STEPS * RUNS).reshape(-1, STEPS, RUNS)
        return readings[:, np.arange(STEPS)[:, None] // holds, np.arange(RUNS)].transpose(1, 0, 2)

    def run(self, kernel: Kernel, history: Any, start: Sequence[float], places: Sequence[int]) -> Any:
        """The results at these places, by step, place and run. A step that fails gives NaN, and leaves the state alone."""
        state, first, results = np.tile(np.array(start, float)[:, None], RUNS), len(self.block.output_ports), []
        for inputs in history:
            found = kernel.rows([*inputs, *state], RUNS).outputs
            results.append(found[places])
            is_fine = ~np.isnan(found[0]) if kernel is self.kernel else found[-1] == 0
            state = np.where(is_fine, found[first : first + len(start)], state)
        return np.array(results)

    def _states(self) -> list[Scale]:
        """Each range is widened until a step from inside all of them stays inside."""
        start = list(map(float, self.block.initial_state))
        given = [
            Bounds(math.ldexp(x.low, -x.shift), math.ldexp(x.high, -x.shift), bool(port.labels), False)
            for x, port in zip(self.inputs, self.block.input_ports, strict=True)
        ]
        now, edges = [Bounds(x, x, x.is_integer(), False) for x in start], sources(self._numeric.body)
        nexts, growths = self._numeric.outputs[len(self.block.output_ports) :], [0] * len(start)
        while start:
            of = ranges(edges, dict(zip(self._numeric.inputs, [*given, *now], strict=True)))
            after = [hull(x, of(node))._replace(may_be_nan=False) for x, node in zip(now, nexts, strict=True)]
            for line in self.lines:  # The samples of a delay share one scale, so that none changes on its way.
                after[line] = [reduce(hull, after[line])] * len(after[line])
            grown = [at for at, x in enumerate(now) if (after[at] != x or not x.is_finite) and at not in self.guessed]
            if not grown:
                break
            # What feeds on a growing state grows too, so only the one that has grown most often is given up.
            worst = max(grown, key=growths.__getitem__)
            for at in grown:
                growths[at] += 1
                (low, high, is_whole, _), widening = after[at], 2 if growths[at] > 2 else 1
                low, high = (
                    (low * widening if low < now[at].low < 0 else low),
                    high * (widening if high > now[at].high > 0 else 1),
                )
                now[at] = Bounds(low, high, is_whole, False)
            if growths[worst] > 32 or not now[worst].is_finite:
                line = next((x for x in self.lines if x.start <= worst < x.stop), slice(worst, worst + 1))
                ends = [(x, x) if at in grown else now[at][:2] for at, x in enumerate(start)]
                self.guessed |= dict.fromkeys(range(len(start))[line], self._reached(line.start, ends))
                now, growths = [Bounds(x, x, x.is_integer(), False) for x in start], [0] * len(start)
                for at, limit in self.guessed.items():
                    now[at] = Bounds(-limit, limit, after[at].is_whole, False)
        return [Scale.of(x.low, x.high, STATE_BITS, x.is_whole) for x in now]

    def _reached(self, place: int, others: Sequence[tuple[float, float]]) -> float:
        """A limit for the state at this place. `others` has the ends of each state, as far as they are known."""
        history = [self.real(each, self.inputs) for each in self.history()]
        start = list(map(float, self.block.initial_state))
        sizes = abs(np.nan_to_num(self.run(self.kernel, history, start, [len(self.block.output_ports) + place])))
        if sizes.max() <= 1.5 * sizes[: STEPS // 2].max() and 0 < sizes.max() < 1e30:
            return float(MARGIN * sizes.max())
        # A slow filter is still on its way when the trial ends. But from far enough out, every step leads back,
        # wherever the states that feed it have got to.
        random = np.random.default_rng(0)
        inputs, state = list(history[0]), [random.choice(each, RUNS) for each in others]
        for limit in sizes.max() * 2.0 ** np.arange(30):
            ends = ([*inputs, *state[:place], np.full(RUNS, x), *state[place + 1 :]] for x in (-limit, limit))
            following = [self.kernel.rows(each, RUNS).outputs[len(self.block.output_ports) + place] for each in ends]
            if (np.abs(following) < limit).all():
                return float(2 * limit)
        raise Inexpressible(f"the state `{self.state_name(place)}` has no limit; `clamp` it, or limit the output")

    @property
    def given(self) -> list[Bounds]:
        return [WORD] * len(self.inputs) + [each.bounds for each in self.states]

    def _compute(self, *raws: Node) -> list[Number]:
        arithmetic, ports = self.arithmetic, self.block.input_ports
        arithmetic.bounds.update(zip(raws, self.given, strict=True))
        values = Translation(arithmetic, self.curves)
        for node, raw, scale in zip(self.source.inputs, raws, [*self.inputs, *self.states], strict=True):
            values.known[node] = Fixed(arithmetic.within(raw, scale.low, scale.high), scale.shift)
        values.run([self.source.status, *self.source.outputs])
        results = [values[each] for each in self.source.outputs]
        written = [self._output(*each) for each in zip(self.block.output_ports, results, strict=False)]
        status: Number = 0.0
        for place, (scale, value) in enumerate(zip(self.states, results[len(written) :], strict=True)):
            new = arithmetic.at(value, scale.shift)
            written.append(kept := arithmetic.within(new, scale.low, scale.high))
            if place in self.guessed and kept is not new:
                status = select(equal(new, kept), status, 3.0)
        for fault, code in enumerate(status_codes(self.source)[1:], 1):
            status = select(arithmetic.equal(values[self.source.status], float(fault)), float(code), status)
        status = select(equal(status, 0.0) & some(values.nans[each] for each in self.source.outputs), 3.0, status)
        for port, raw, scale in zip(ports, raws, self.inputs, strict=False):
            if port in self.strict:
                status = select((raw < scale.low) | (raw > scale.high), 1.0, status)
        return [*written, status]

    def _output(self, port: Port, value: Value) -> Number:
        (low, high), domain = self.arithmetic.extent(value), self.block.domain(port)
        if port.labels or port.is_truth:
            low, high = 0, len(port.labels or "01") - 1
        elif domain.range and domain.outside != "extend":
            low, high = max(low, domain.range[0]), min(high, domain.range[1])
        self.outputs.append(scale := Scale.of(low, high, 15, bool(port.labels or port.is_truth)))
        return self.arithmetic.within(self.arithmetic.at(value, scale.shift), scale.low, scale.high)
