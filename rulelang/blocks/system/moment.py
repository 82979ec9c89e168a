"""A system's signals at one moment, and how its state changes from there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from rulelang.blocks.system.assembly import Assembly
from rulelang.blocks.system.explanation import Move, Timing
from rulelang.blocks.system.parts import StatefulCall
from rulelang.blocks.system.plan import Interval, refuse_outside
from rulelang.blocks.system.timers import ONE_TRUTH, Timer
from rulelang.blocks.system.transfer import Transfer
from rulelang.errors import error_at
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import Port, gathered, ports_of, spread
from rulelang.ir.places import placing
from rulelang.ir.types import Accepts, BadValue
from rulelang.ir.values import type_of
from rulelang.runtime.calls.explanation import note_call
from rulelang.runtime.interpreter.calls import coded, inside_system, packed, value_at
from rulelang.runtime.interpreter.operators import label_index, vector
from rulelang.stdlib.graph import (
    Fault,
    Number,
    Truth,
    clamp,
    conjunction,
    disjunction,
    fold,
    is_finite,
    negation,
    only_if,
    refuse,
    select,
)
from rulelang.stdlib.graph.arrays import Choice, as_numpy, mapped
from rulelang.stdlib.graph.naming import note_name
from rulelang.stdlib.rules.rule_list import first_of
from rulelang.support.wording import listing

Tap: TypeAlias = Callable[[float, Number], Number]


class Moment:
    """A system's signals for one state, inside a trace. Each is computed when first read.

    Before reading a signal, `give` the inputs in its `feedthrough`; before `changes`, give them all.
    A linearisation gives a `tap`. Slower parts then run at once, and their outputs pass through it with their period.
    """

    def __init__(
        self,
        system: Assembly,
        state: Sequence[Number] | None,
        delayed: Sequence[Number] | None = None,
        params: Mapping[str, Any] | None = None,
        tap: Tap | None = None,
    ) -> None:
        self._tap = tap
        self._delayed = delayed or [0.0] * len(system.dead_times)
        self._system, self._definition, self._state = system, system.definition, state or ()
        self._values: dict[str, Any] = {**system.params, **(params or {})}
        if system.period and "dt" not in {*system.params, *system.definition.signals}:
            self._values["dt"] = system.period
        self._inner: dict[str, Moment] = {}
        self._next: dict[str, Sequence[Number]] = {}
        self._held: dict[str, Sequence[Number]] = {}  # the outputs of each slower part
        # For each state, its rules: the place of each, whether it applies, and the value that it gives.
        self._moves: dict[str, list[tuple[int, Truth, Number]]] = {}
        for name, start in system.starts.items() if state else ():
            numbers = [_within(each, self._definition.states[name].range) for each in self._state[system.places[name]]]
            port = Port(name, self._definition.labels(name), is_truth=type_of(_flat(start)[0]).name == "truth")
            values = [value_at(port, each) for each in numbers]
            self._values[name] = vector(values) if isinstance(start, np.ndarray) else values[0]

    def give(self, name: str, value: Any) -> None:
        ports = self._definition.ports(name)
        numbers = map(self._taken, ports, spread(ports, value))
        self._values.update(gathered(ports, list(numbers)))

    def _taken(self, port: Port, value: Any) -> Any:
        name = port.name
        declared, subject = self._definition.inputs[port.vector or name], f"The input `{name}` of `{self._system.name}`"
        if port.is_truth and type_of(value).name == "truth":
            return value
        if port.labels:
            code = coded(port, accepts.converted(value, _single(port.sort), subject))
            return code > 0.5 if port.is_truth else Choice(code, port.labels)
        value = accepts.converted(value, accepts.NUMBER, subject)
        refuse(negation(is_finite(value)), Fault("input", name, f"{subject} is not a finite number"))
        if declared.outside == "error":
            refuse_outside(value, declared.range, name, subject)
        return _within(value, declared.range if declared.outside == "clamp" else None)

    def __getitem__(self, name: str) -> Any:
        """A signal: a number, or perhaps a truth, a label, a vector or a record."""
        pending = [name]  # not by recursion, since a chain of equations may be long
        while pending:
            if pending[-1] in self._values:
                pending.pop()
            elif missing := sorted(self._reads(pending[-1]) - self._values.keys()):
                pending += missing
            else:
                self._values[pending[-1]] = value = self._computed(pending[-1])
                if pending[-1] in self._system.equations:
                    note_name(value, self._system.name, pending[-1])
        return self._values[name]

    def outputs(self, sizes: Mapping[str, int] | None = None) -> list[Number]:
        """A number for each port."""
        definition, numbers = self._definition, list[Number]()
        for name in definition.outputs:
            equation, size = definition.equations.get(name), (sizes or definition.sizes).get(name)
            with placing((equation.value if equation else definition.states[name].initial).span):
                if not size and np.ndim(self[name]) == 1:
                    hint = f"Write `output {name}[{len(self[name])}] = ...`."
                    raise BadValue(f"The size of the output `{name}` can't be known before the jobs run.", hint)
                elements = spread(ports_of(name, size), self[name].index if definition.labels(name) else self[name])
                numbers += [accepts.converted(each, accepts.NUMBER, f"The output `{name}`") for each in elements]
        return numbers

    def changes(self) -> list[Number]:
        """For each number of the state, its derivative or its next value."""
        system, changes = self._system, list[Number]()
        for claim in system.requirements:
            self.require(claim)
        for name in [*system.equations, *system.parts]:
            self[name]  # Computing it records its faults.
        self._apply_rules()
        for name in system.starts:
            changes += self._change(name)
        for name, part in system.parts.items():
            if name in self._inner:
                with only_if(self._is_due(name)):
                    self._give_part(name, [each for each in part.arguments if each not in _direct(part)])
                    self._next[name] = self._inner[name].changes()
            elif name in system.transfers:
                self._next[name] = system.transfers[name].changes(self._state[system.places[name]], self._input(part))
            if name in system.paces:
                phase, before = self._state[system.paces[name].start], self._state[system.places[name]]
                changes += [select(self._is_due(name), *pair) for pair in zip(self._next[name], before, strict=True)]
                changes += [select(phase < part.every - 1.5, phase + 1, 0.0), *self._held[name]]
            else:
                changes += self._next[name]
        return changes

    def supervision(self, path: str = "", is_due: Truth = True) -> Iterator[Move | Timing]:
        """What its rules and timers did, and those of its parts. Call `changes` first."""
        system = self._system
        for name, moves in self._moves.items():
            places, applies, _ = zip(*moves, strict=True)
            chosen = first_of([conjunction(is_due, each) for each in applies], list(map(float, places)), -1.0)
            numbers = (chosen, self._state[system.places[name].start], *self._change(name))
            yield Move(path + name, system.first_value(name), [each.span for each in system.rules], numbers)
        for name, part in system.parts.items():
            if isinstance(part.block, Timer):
                numbers = (self[name], self._state[system.places[name].start], is_due)
                yield Timing(path + part.text, part.block.progress, system.period or 0.0, numbers)
            elif name in self._inner:
                yield from self._inner[name].supervision(
                    f"{path}{part.block.name}.", conjunction(is_due, self._is_due(name))
                )

    def _is_due(self, part: str) -> Truth:
        """A slower part runs at its caller's first step, and then once in each of its own periods."""
        pace = self._system.paces.get(part)
        return self._state[pace.start] < 0.5 if pace and not self._tap else True

    def _apply_rules(self) -> None:
        """A fault counts only in what a reader would get to, so an earlier rule or part can guard a later one."""
        self._moves = {name: [] for rule in self._system.rules for name in rule.conclusions}
        is_open: dict[str, Truth] = dict.fromkeys(self._moves, True)
        for place, rule in enumerate(self._system.rules):
            is_wanted = fold(disjunction, [is_open[name] for name in rule.conclusions])
            applies: Truth = True
            for part in rule.parts:
                with only_if(conjunction(is_wanted, applies)):
                    applies = conjunction(applies, _fitted(self.evaluate(part), ONE_TRUTH, "A condition", part))
            for name, expression in rule.conclusions.items():
                with only_if(conjunction(is_open[name], applies)):
                    self._moves[name].append((place, applies, self._value_of(name, expression)[0]))
                is_open[name] = conjunction(is_open[name], negation(applies))

    def numbers(self, name: str, value: Any, what: str, expression: ir.Expression) -> list[Number]:
        """How a signal's value is stored."""
        if not (labels := self._definition.labels(name)):
            return _flat(_fitted(value, accepts.NUMERIC, what, expression))
        value = _fitted(value, _single(accepts.LABELS), what, expression)
        index = label_index(value, labels)
        if not set([value] if isinstance(value, str) else value.labels) <= set(labels):
            message = f"`{name}` of `{self._system.name}` must be {listing(labels, 'or')}"
            refuse(negation(is_finite(index)), Fault("undefined", name, message))
        return [index]

    def entering(self) -> list[tuple[Number, Number]]:
        """What goes into each dead time, and the size to judge its errors by. Give all the inputs first."""
        system, found = self._system, list[tuple[Number, Number]]()
        for name, part in system.parts.items():
            if name in system.transfers and system.transfers[name].dead_times:
                found.append(system.transfers[name].entering(self._state[system.places[name]], self._input(part)))
            elif isinstance(part.block, Assembly) and part.block.dead_times:
                self[name]
                self._give_part(name, [each for each in part.arguments if each not in _direct(part)])
                found += self._inner[name].entering()
        return found

    def fixed(self, expression: ir.Expression) -> Any:
        if not self.is_fixed(expression):
            message = "The numbers of a transfer function may use params and constants, but no input or state."
            raise error_at(expression.span, message, "Multiply its input or its result instead.")
        return _fitted(self.evaluate(expression), accepts.NUMBER, "A number of a transfer function", expression)

    def _input(self, part: StatefulCall) -> Number:
        expression = part.arguments["input"]
        number: Number = _fitted(self.evaluate(expression), accepts.NUMBER, "The input of `transfer`", expression)
        return number

    def evaluate(self, expression: ir.Expression) -> Any:
        for name in sorted(expression.locals_read()):
            self[name]
        with inside_system():
            return as_numpy(self._system.evaluator.evaluate(expression, self._values))

    def is_fixed(self, expression: ir.Expression) -> bool:
        """Whether it depends on no input and no state."""
        pending, seen = expression.locals_read(), set[str]()
        while fresh := (pending & self._system.equations.keys()) - seen:
            seen |= fresh
            pending = pending.union(*map(self._reads, fresh))
        return pending <= seen | self._values.keys()

    def require(self, claim: ir.Expression, is_fixed: bool = False) -> None:
        message = f"`{self._system.name}` requires `{claim.text}`"
        for holds in _flat(_fitted(self.evaluate(claim), accepts.TRUTHS, "A requirement", claim)):
            if is_fixed and holds is False:
                raise BadValue(f"{message}, which does not hold.")
            refuse(negation(holds), Fault("input", claim.text, message))

    def _value_of(self, name: str, expression: ir.Expression) -> list[Number]:
        value, start = self.evaluate(expression), self._system.starts[name]
        if np.shape(value) != np.shape(start):
            message = f"This is {accepts.described(value)}, but the state `{name}` is {accepts.described(start)}."
            raise error_at(expression.span, message)
        return self.numbers(name, value, f"The change of `{name}`", expression)

    def _change(self, name: str) -> list[Number]:
        numbers, extent = self._value_of(name, self._system.changes[name]), self._definition.states[name].range
        if name in self._moves:
            _, applies, values = zip(*self._moves[name], strict=True)
            numbers = [first_of(applies, values, numbers[0])]
        if not (extent and self._system.is_continuous):
            return [_within(each, extent) for each in numbers]
        return [  # at the end of its range, a state can only move back
            clamp(rate, select(now <= extent[0], 0.0, -np.inf), select(now >= extent[1], 0.0, np.inf))
            for now, rate in zip(_flat(self._values[name]), numbers, strict=True)
        ]

    def _reads(self, name: str) -> set[str]:
        if part := self._system.parts.get(name):
            return set().union(*(part.arguments[each].locals_read() for each in _direct(part)))
        return self._system.equations[name].locals_read()

    def _computed(self, name: str) -> Any:
        if name in self._system.equations:
            expression, extent = self._system.equations[name], self._definition.equations[name].range
            value = self.evaluate(expression)
            if labels := self._definition.labels(name):
                return Choice(self.numbers(name, value, f"`{name}`", expression)[0], labels)
            return (
                as_numpy(mapped(lambda x: clamp(x, *extent), _fitted(value, accepts.NUMERIC, f"`{name}`", expression)))
                if extent
                else value
            )
        part, state = self._system.parts[name], self._state[self._system.places[name]]
        delayed = self._delayed[self._system.dead_places[name]]
        if isinstance(part.block, Transfer):
            return self._system.transfers[name].output(state, self._input(part) if _direct(part) else 0.0, delayed)
        if isinstance(part.block, Timer):
            return self._timed(name, part.block, state[0])
        ports = part.block.output_ports
        if isinstance(part.block, Assembly):
            self._inner[name] = Moment(part.block, state, delayed, tap=self._tap)
            for each, declared in part.block.definition.inputs.items():
                if each not in part.arguments:
                    self._inner[name].give(each, declared.default)
            with only_if(self._is_due(name)):
                self._give_part(name, _direct(part))
                numbers = self._inner[name].outputs()
            if pace := self._system.paces.get(name):
                pairs = zip(numbers, self._state[pace][1:], strict=True)
                numbers = self._held[name] = [select(self._is_due(name), *pair) for pair in pairs]
                if self._tap and part.block.period:
                    numbers = [self._tap(part.block.period, each) for each in numbers]
            return packed(ports, list(map(value_at, ports, numbers)))
        with inside_system():
            inputs = [coded(port, self._argument(part, port)) for port in part.block.input_ports]
            note_call(part.block, inputs, state)
            outputs, self._next[name] = part.block.compute(inputs, state)
        return packed(ports, list(map(value_at, ports, outputs)))

    def _timed(self, name: str, timer: Timer, before: Number) -> Truth:
        arguments = self._system.parts[name].arguments
        values = [
            _fitted(self.evaluate(x), timer.sorts[each], f"`{each}` of `{timer.name}`", x)
            for each, x in arguments.items()
        ]
        with placing(list(arguments.values())[-1].span):
            answer, after = timer.step(before, self._system.period, *values)
        self._next[name] = [after]
        return answer

    def _give_part(self, name: str, inputs: Sequence[str]) -> None:
        for each in inputs:
            expression = self._system.parts[name].arguments[each]
            with placing(expression.span):
                self._inner[name].give(each, self.evaluate(expression))

    def _argument(self, part: StatefulCall, port: Port) -> Any:
        expression = part.arguments[port.name]
        sort = port.sort if port.labels else accepts.NUMBER
        return _fitted(self.evaluate(expression), sort, f"`{port.name}` of `{part.block.name}`", expression)


def _direct(part: StatefulCall) -> list[str]:
    """The inputs that must be known before the part's outputs are."""
    block = part.block
    if isinstance(block, Transfer):
        return list(block.direct)
    return [name for name in part.arguments if not isinstance(block, Assembly) or name in block.definition.type.direct]


def _single(sort: Accepts[Any]) -> Accepts[Any]:
    return replace(sort, convert=lambda value: None if getattr(value, "ndim", 0) else sort.convert(value))


def _within(value: Number, extent: Interval | None) -> Number:
    return clamp(value, *extent) if extent else value


def _flat(value: Any) -> list[Any]:
    return list(value.ravel().tolist()) if isinstance(value, np.ndarray) else [value]


def _fitted(value: Any, sort: Accepts[Any], what: str, expression: ir.Expression) -> Any:
    with placing(expression.span):
        return accepts.converted(value, sort, what)
