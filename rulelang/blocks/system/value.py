"""The value of a system."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product
from operator import methodcaller
from typing import Any

import numpy as np

from rulelang.blocks.system.assembly import Assembly
from rulelang.blocks.system.explanation import Step, system_reasons
from rulelang.blocks.system.moment import Moment, Tap
from rulelang.blocks.system.plan import SystemPlan, refuse_outside
from rulelang.blocks.system.transfer import Realisation, Transfer
from rulelang.errors import error_at
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import CallableBlock, Domain, Port, gathered
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import BadValue, Type
from rulelang.runtime.interpreter.adjusted import AdjustedModel
from rulelang.stdlib.graph import (
    Fault,
    Node,
    Number,
    TooLarge,
    TracingError,
    is_finite,
    is_traced,
    negation,
    refuse,
    trace,
)
from rulelang.stdlib.graph.arrays import Choice
from rulelang.stdlib.limits import MOST_STATES
from rulelang.support.wording import counted, listing, number_text

MOST_CORNERS = 256


class SystemBlock(Assembly):
    """Its state is a flat list: its own states in order, a vector's elements one by one, and then its parts'."""

    def __init__(self, definition: SystemPlan, evaluator: Evaluator, params: Mapping[str, Any]) -> None:
        super().__init__(definition, evaluator, params)
        self._start()
        self.needs_start = bool(self.initial_state) or self.is_continuous

    def _start(self) -> None:
        moment = Moment(self, None)
        for claim in self.requirements:
            if moment.is_fixed(claim):
                moment.require(claim, is_fixed=True)
        for name, state in self.definition.states.items():
            if not moment.is_fixed(state.initial):
                raise error_at(state.initial.span, f"The first value of `{name}` can't use a state.")
            self.starts[name] = start = moment.evaluate(state.initial)
            self._verify_room(np.size(start))
            numbers = moment.numbers(name, start, f"The state `{name}`", state.initial)
            low, high = state.range or (-np.inf, np.inf)
            known = [each for each in numbers if not isinstance(each, Node)]
            if (
                np.ndim(start) > 1
                or not numbers
                or not all(np.isfinite(each) and low <= each <= high for each in known)
            ):
                message = f"`{name}` must start as a finite number within its range, or as a vector of such."
                raise error_at(state.initial.span, message)
            for each in numbers:
                refuse_outside(each, state.range, name, f"The first value of `{name}` of `{self.name}`")
            self._append(name, numbers, [name] * len(numbers))
        for name, part in self.parts.items():
            if isinstance(part.block, Transfer):
                self.transfers[name] = part.block.realised(moment.fixed, self.period, self._longest)
            inner = self.transfers.get(name) or part.block
            assert not isinstance(inner, Transfer)
            periods = inner.state_periods if isinstance(inner, SystemBlock) else None
            self._append(name, inner.initial_state, [part.block.name] * len(inner.initial_state), periods)
            first = len(self.dead_times)
            if isinstance(inner, CallableBlock) and part.every > 1:
                count = 1 + len(inner.output_ports)
                self._append(f"{name} pace", [0.0] * count, [inner.name] * count)
                self.paces[name] = self.places.pop(f"{name} pace")
            elif isinstance(inner, SystemBlock | Realisation):
                start = self.places[name].start
                self.dead_times += inner.dead_times
                self.lines += [slice(start + each.start, start + each.stop) for each in inner.lines]
            self.dead_places[name] = slice(first, len(self.dead_times))

    def _longest(self, formula: Callable[[Callable[[ir.Expression], Any]], Number]) -> Number:
        """The most that a formula of the params gives at the corners of the ranges of those that are traced."""

        def at(corner: Mapping[str, float]) -> Number:
            params = {name: np.full(np.shape(self.params[name]), x)[()] for name, x in corner.items()}
            return formula(Moment(self, None, params=params).fixed)

        ends = {
            name: self.definition.params[name].range or (np.nan,) for name, x in self.params.items() if is_traced(x)
        }
        # Equal nodes are shared, so a param that the formula does not read leaves it the same node.
        whole = at({})
        read = [name for name, each in ends.items() if at({name: each[0]}) is not whole]
        corners = islice(product(*(ends[name] for name in read)), MOST_CORNERS)
        found = [at(dict(zip(read, each, strict=True))) for each in corners]
        return np.nan if any(map(is_traced, found)) else float(np.max(np.array(found)))

    def _verify_room(self, count: int) -> None:
        if (total := len(self.initial_state) + count) > MOST_STATES:
            raise BadValue(f"`{self.name}` has {total:,} numbers of state. The most is {MOST_STATES:,}.")

    def _append(
        self, name: str, numbers: Sequence[Number], names: Sequence[str], periods: Sequence[float | None] | None = None
    ) -> None:
        self._verify_room(len(numbers))
        self.places[name] = slice(len(self.initial_state), len(self.initial_state) + len(numbers))
        self.initial_state += tuple(numbers)
        self.state_names += names
        self.state_periods += periods or [self.period] * len(numbers)

    @property
    def type(self) -> Type:
        return self.definition.type

    def members(self) -> Mapping[str, Any]:
        return {**({"period": self.period} if self.period else {}), **self.params}

    def domain(self, port: Port) -> Domain:
        name = port.vector or port.name
        if declared := self.definition.inputs.get(name):
            return Domain(declared.range, declared.outside)
        return Domain((self.definition.equations.get(name) or self.definition.states[name]).range, "clamp")

    def summary(self) -> str:
        inputs = f" from {listing(self.definition.inputs)}" * bool(self.input_ports)
        pace = f", every {number_text(self.period)}" if self.period else ", continuous" * self.is_continuous
        return f"{listing(self.definition.outputs)}{inputs}, with {counted(len(self.initial_state), 'state')}{pace}"

    def with_params(self, params: Mapping[str, Any]) -> SystemBlock:
        """A copy with other values, known or traced, for some params."""
        return SystemBlock(self.definition, self.evaluator, {**self.params, **params})

    def with_all_params(self, params: Mapping[str, Any], called: Mapping[Symbol, Mapping[str, Any]]) -> SystemBlock:
        """As `with_params`, with other values too for those of the systems that it calls."""
        changes = {symbol: methodcaller("with_params", values) for symbol, values in called.items()}
        model = AdjustedModel(self.evaluator, changes) if changes else self.evaluator
        for symbol in changes:
            model.value(symbol)  # for the `require`s of one that has no state
        return SystemBlock(self.definition, model, {**self.params, **params})

    def rehearse(self) -> dict[str, int]:
        """Trace one moment, to meet the mistakes that depend on values. This finds the sizes of the vector outputs."""
        sizes = dict(self.definition.sizes)

        def moment(*numbers: Number) -> Sequence[Number]:
            now = self.given(numbers[: len(self.input_ports)], numbers[len(self.input_ports) :])
            for name in self.definition.outputs:
                if np.ndim(now[name]) == 1 and len(now[name]):
                    sizes.setdefault(name, len(now[name]))
            return [*now.outputs(sizes), *now.changes()]

        try:
            trace(moment, len(self.input_ports) + len(self.initial_state))
        except (TooLarge, TracingError) as reason:
            raise BadValue(f"`{self.name}` can't be compiled: {reason}.") from reason
        return sizes

    def given(self, inputs: Sequence[Number], state: Sequence[Number]) -> Moment:
        moment = self.at(state)
        values: list[Any] = list(inputs)
        for place, port in enumerate(self.input_ports):
            if port.labels:
                port.verify(inputs[place])
                values[place] = inputs[place] > 0.5 if port.is_truth else Choice(inputs[place], port.labels)
        for name, value in gathered(self.input_ports, values).items():
            moment.give(name, value)
        return moment

    def at(self, state: Sequence[Number], delayed: Sequence[Number] | None = None, tap: Tap | None = None) -> Moment:
        """`delayed` is what comes out of each dead time. Without it, that is 0, as it is at the start."""
        return Moment(self, state, delayed, tap=tap)

    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        assert not self.is_continuous
        moment = self.given(inputs, state)
        outputs, next_state = moment.outputs(), moment.changes()
        for port, value in zip(self.output_ports, outputs, strict=True):
            self._refuse_unless_finite(value, port.name, "The output")
        moved = set(state)  # as along a delay line; those were finite before
        for name, value, start in zip(self.state_names, next_state, self.initial_state, strict=True):
            may_be_nan = not isinstance(start, Node) and np.isnan(start)  # a part's way to say that it has nothing yet
            if not (may_be_nan or value in moved):
                self._refuse_unless_finite(value, name, "The state")
        return outputs, next_state

    def step_reasons(self, probe: Probe, state: Sequence[float]) -> Reasons:
        def step(inputs: Sequence[Number], state: Sequence[Number]) -> Step:
            moment = self.given(inputs, state)
            changes = moment.changes()
            signals = {name: moment[name] for name in self.equations if name not in self.definition.outputs}
            return changes, signals, list(moment.supervision())

        own = {name: (self.first_value(name), self.places[name]) for name in self.starts}
        return system_reasons(self, step, own, probe, state)

    def _refuse_unless_finite(self, value: Number, name: str, what: str) -> None:
        message = f"{what} `{name}` of `{self.name}` is not a finite number"
        refuse(negation(is_finite(value)), Fault("undefined", name, message))
