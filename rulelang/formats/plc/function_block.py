"""Puts the function block together: its pins, its state, one step, and what a step that succeeds changes."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from rulelang.backends.st.printer import Printer
from rulelang.backends.st.units import Unit, Variable, comment, literal, stand_in
from rulelang.backends.text import indented
from rulelang.formats.c.interface import STATUSES, range_notes
from rulelang.formats.plc.names import Names
from rulelang.formats.plc.notes import quoted, remarks
from rulelang.formats.plc.plcopen import project
from rulelang.formats.plc.step import Step, traced_step
from rulelang.ir.blocks import CallableBlock, Port, grouped
from rulelang.ir.declarations import Symbol
from rulelang.runtime.calls.params import Param
from rulelang.runtime.calls.states import Slot
from rulelang.stdlib.graph import Node
from rulelang.support.wording import number_text

_MEANINGS = {
    None: "the outputs are written",
    "input": "an input or a param is not allowed, or a `require` does not hold",
    "no_rule": "no rule fires for an output that has no default",
    "undefined": "a result is not a finite number or is not allowed",
}
LONGEST_CALL = 32  # characters
SHORTEST_LOOP = 4  # Fewer assignments than this are written out.


def export(
    block: CallableBlock, symbol: Symbol | None = None, *, plcopen: bool = False, dialect: str | None = None
) -> str:
    """`symbol` declares the block in its model, whose text and comments are then kept."""
    units = _Writer(block, traced_step(block), symbol).units()
    return project(units, dialect) if plcopen else "\n".join(each.text() for each in units)


def _elements(variable: Variable) -> list[str]:
    return [f"{variable.name}[{place}]" for place in range(variable.size)] if variable.size else [variable.name]


def _codes(labels: Sequence[str] | None) -> str:
    return ", ".join(f"{code} = {label}" for code, label in enumerate(labels or ()))


class _Writer:
    def __init__(self, block: CallableBlock, step: Step, symbol: Symbol | None) -> None:
        self.block, self.step, self.symbol = block, step, symbol
        self.remarks = remarks(symbol) if symbol else {}
        self.names = Names()
        inputs, outputs = grouped(block.input_ports), grouped(block.output_ports)
        # The pins have the first claim to their names, since the caller's program spells those.
        *pins, self.name = self.names.each([*inputs, *outputs, *(each.name for each in step.params), block.name])
        spelled = iter(pins)
        self.inputs = [self._pin(next(spelled), ports, "VAR_INPUT") for ports in inputs.values()]
        self.outputs = [self._pin(next(spelled), ports, "VAR_OUTPUT") for ports in outputs.values()]
        self.params = [self._param(next(spelled), each) for each in step.params]
        self.gaps = [
            self._own(f"{pin}_missing", "BOOL", "VAR_INPUT", f"TRUE if {pin} has no value")
            for port, pin in zip(block.input_ports, [x for each in self.inputs for x in _elements(each)], strict=True)
            if port.optional
        ]
        self.status = self._own("status", "DINT", "VAR_OUTPUT", "0 if this call wrote the outputs")
        self.cause = self._own("cause", "DINT", "VAR_OUTPUT", "why it did not: see the list at the end")
        self.restart = self._own("restart", "BOOL", "VAR_INPUT", "TRUE makes this call the first step again")
        self.has_started = self._own("has_started", "BOOL", "VAR")
        self.states = [self._state(each, {*inputs, *outputs}) for each in step.states if math.prod(each.shape)]

        reads = [x for each in (*self.inputs, *self.params, *self.gaps, self.has_started) for x in self._reads(each)]
        reads += [(element, False) for each in self.states for element in _elements(each)]
        truths = {place for place, (_, is_truth) in enumerate(reads) if is_truth}
        self.printer = Printer(step.program, [code for code, _ in reads], truths, self.name, self.names.new)

    @staticmethod
    def _reads(variable: Variable) -> list[tuple[str, bool]]:
        form = "DINT_TO_LREAL({})" if variable.type == "DINT" else "{}"
        return [(form.format(each), variable.type == "BOOL") for each in _elements(variable)]

    def _own(self, word: str, kind: str, section: str, remark: str = "") -> Variable:
        return Variable(self.names.new(word), kind, section, remark=remark)

    def _remark(self, identifier: str, name: str, *facts: str) -> str:
        own = self.remarks.get((self.block.name, name), "")
        return "; ".join(filter(None, [f'"{name}"' * (identifier != name), *facts, own]))

    def _pin(self, identifier: str, ports: Sequence[Port], section: str) -> Variable:
        port, domain = ports[0], self.block.domain(ports[0])
        kind = "BOOL" if port.is_truth else "DINT" if port.labels else "LREAL"
        facts = [_codes(port.labels) * (kind == "DINT"), "days since 1970-01-01" * port.is_date]
        facts += range_notes(domain) * (kind == "LREAL")
        initial = []
        if (number := port.default_code) is not None:
            initial = [
                {"BOOL": str(bool(number)).upper(), "DINT": str(int(number))}.get(kind) or literal(stand_in(number))
            ]
        size = len(ports) if port.vector else None
        remark = self._remark(identifier, port.vector or port.name, *facts)
        return Variable(identifier, kind, section, size, initial * len(ports), remark)

    def _param(self, identifier: str, param: Param) -> Variable:
        name, value, extent = param.name, param.value, param.range
        facts = ["param", " to ".join(map(number_text, extent or ())), "row by row" * (np.ndim(value) == 2)]
        numbers = np.ravel(value).tolist()
        facts += {f"{literal(stand_in(x))} stands for {number_text(x)}": None for x in numbers if stand_in(x) != x}
        initial = [literal(stand_in(each)) for each in numbers]
        size = len(initial) if np.ndim(value) else None
        return Variable(identifier, "LREAL", "VAR_INPUT", size, initial, self._remark(identifier, name, *facts))

    def _state(self, slot: Slot, pins: set[str]) -> Variable:
        """The state of a call, such as a timer's, is named after the start of its text."""
        is_plain = re.fullmatch(r"[\w .]+", slot.name) and slot.name not in {*pins, self.block.name}
        word = slot.name if is_plain else f"{slot.name[:LONGEST_CALL]}_state"
        identifier, size = self.names.new(word), math.prod(slot.shape)
        remark = self._remark(identifier, slot.name, _codes(("false", "true") if slot.is_truth else slot.labels))
        return Variable(identifier, "LREAL", "VAR", size if size > 1 else None, (), remark)

    def units(self) -> list[Unit]:
        printer, has_started = self.printer, self.has_started.name
        lines = printer.statements(self._signals())
        success = [*self._written(), *self._advanced(), f"{has_started} := TRUE;"]
        lines += self._ending(success)
        starts = map(float, self.step.start)
        first = [x for each in self.states for x in self._filled(each, [next(starts) for _ in _elements(each)])]
        first = [*printer.preparation, *first]
        if self.states:
            lines[:0] = [f"IF {self.restart.name} THEN {has_started} := FALSE; END_IF;", *self._at_first(first)]
        elif first:
            lines[:0] = self._at_first(first)
        variables = [*self.inputs, *self.gaps, *self.params, *[self.restart] * bool(self.states), *self.outputs]
        variables += [self.status, self.cause, self.has_started, *self.states, *printer.variables]
        return [*printer.functions.values(), Unit(self.name, variables, lines, remarks=self._heading())]

    def _at_first(self, lines: list[str]) -> list[str]:
        return [f"IF NOT {self.has_started.name} THEN", *indented(lines), "END_IF;"]

    def _heading(self) -> list[str]:
        block = self.block
        lines = [f"`{block.name}`, written by rulelang. To change it, edit the model and convert it again."]
        if block.period:
            lines.append(f"Call it once in each period of {number_text(block.period)}, in the model's unit of time.")
        elif self.states:
            lines.append("Each call is one step. The model gives no period.")
        lines += [f"The param `{each.name}` is built in, since it shapes the code." for each in self.step.fixed]
        lines.append("A call that fails leaves the other outputs and the state as they were. Its status is:")
        lines += [f"  {STATUSES[kind][0]}: {meaning}" for kind, meaning in _MEANINGS.items()]
        return [*lines, "The model:", *quoted(self.symbol)] if self.symbol else lines

    def _signals(self) -> dict[Node, Variable]:
        """They outlast the call, so that they can be watched while the program runs."""
        found, outputs = {}, grouped(self.block.output_ports)
        for node, (owner, name) in self.step.names.items():
            if owner != self.block.name:
                found[node] = Variable(f"{owner}_{name}", "", "VAR", remark=self.remarks.get((owner, name), ""))
            elif name in outputs:
                found[node] = Variable(f"new_{name}", "")
            else:
                found[node] = Variable(name, "", "VAR", remark=self.remarks.get((owner, name), ""))
        return found

    def _written(self) -> list[str]:
        printer, nodes, lines = self.printer, iter(self.step.program.outputs), []
        for variable in self.outputs:
            for element, node in zip(_elements(variable), nodes, strict=False):
                text = (printer.truth(node) if variable.type == "BOOL" else printer.text(node)).code
                lines.append(f"{element} := {f'LREAL_TO_DINT({text})' if variable.type == 'DINT' else text};")
        return lines

    def _filled(self, variable: Variable, values: Sequence[float]) -> list[str]:
        lines, start, elements = [], 0, _elements(variable)
        for code, alike in groupby(self.printer.real(each).code for each in values):
            stop = start + len(list(alike))
            if stop - start < SHORTEST_LOOP:
                lines += [f"{each} := {code};" for each in elements[start:stop]]
            else:
                lines.append(self.printer.fill(variable.name, start, stop, code))
            start = stop
        return lines

    def _advanced(self) -> list[str]:
        """Every next value comes from the old state, so a variable that is read later on takes its own last of all."""
        program, count = self.step.program, len(self.step.start)
        following = iter(program.outputs[len(program.outputs) - count :])
        present = iter(program.inputs[len(program.inputs) - count :])
        lines: list[str] = []
        copies: list[str] = []
        groups = [(each, [(next(present), next(following)) for _ in _elements(each)]) for each in self.states]
        read_later: set[str] = set()
        for variable, pairs in reversed(groups):
            if all(now is after for now, after in pairs):
                continue
            target = variable
            if variable.size or variable.name in read_later:
                section = "VAR" if variable.size else "VAR_TEMP"
                name = self.printer.declare(f"next_{variable.name}", "LREAL", section, size=variable.size)
                target = replace(variable, name=name)
                whole = variable.size and self.printer.fill(variable.name, 0, variable.size, f"{name}[{{}}]")
                copies.append(whole or f"{variable.name} := {name};")
            lines[:0] = own = self._assigned(target, variable, pairs)
            read_later.update(re.findall(r"\w+", " ".join(own)))
        return lines + copies

    def _assigned(self, target: Variable, state: Variable, pairs: Sequence[tuple[Node, Node]]) -> list[str]:
        """Numbers that only move along, as in a delay line, take one loop."""
        places, elements = {now: place for place, (now, _) in enumerate(pairs)}, _elements(target)
        shifts = (places[after] - place if after in places else None for place, (_, after) in enumerate(pairs))
        lines, start = [], 0
        for shift, alike in groupby(shifts):
            stop = start + len(list(alike))
            if shift is None or stop - start < SHORTEST_LOOP:
                lines += [f"{elements[at]} := {self.printer.text(pairs[at][1]).code};" for at in range(start, stop)]
            else:
                offset = f" {'+' if shift > 0 else '-'} {abs(shift)}" * bool(shift)
                lines.append(self.printer.fill(target.name, start, stop, f"{state.name}[{{}}{offset}]"))
            start = stop
        return lines

    def _ending(self, success: list[str]) -> list[str]:
        program, status, cause = self.step.program, self.status.name, self.cause.name
        lines = [f"{cause} := LREAL_TO_DINT({self.printer.text(program.status).code});", f"CASE {cause} OF"]
        lines += ["0:", *indented([f"{status} := 0;", *success])]
        for kind in _MEANINGS:
            if causes := {code: each.message for code, each in enumerate(program.faults, 1) if each.kind == kind}:
                reasons = [comment(f"{code}: {message}") for code, message in causes.items()]
                lines += [f"{', '.join(map(str, causes))}:", *indented([*reasons, f"{status} := {STATUSES[kind][0]};"])]
        return [*lines, "END_CASE;"]
