"""The source file of a block in integers, and its self-test."""

from dataclasses import replace
from typing import NamedTuple

from rulelang.backends.c.avr import Flash
from rulelang.backends.c.printer import FLOAT
from rulelang.backends.integer.fixed import Inexpressible
from rulelang.backends.integer.printer import IntegerPrinter
from rulelang.errors import Error
from rulelang.formats.c.frame import both_files, function, self_test_function, verify_includable
from rulelang.formats.c.integer.header import header
from rulelang.formats.c.integer.scaling import Scale, Scaled
from rulelang.formats.c.integer.trial import Trial, allowed_error, tried
from rulelang.formats.c.interface import CInterface
from rulelang.formats.c.state import State
from rulelang.ir.blocks import CallableBlock
from rulelang.stdlib.graph import TooLarge


class IntegerCode(NamedTuple):
    texts: dict[str, str]  # of each file, by its suffix
    interface: CInterface
    inputs: list[Scale]


def export_integer(
    block: CallableBlock, header_name: str, *, self_test: bool = False, arduino: bool = False
) -> IntegerCode:
    verify_includable(header_name)
    try:
        scaled, interface = Scaled(block), CInterface(block, FLOAT, arduino)
        return IntegerCode(_files(scaled, tried(scaled), interface, header_name, self_test), interface, scaled.inputs)
    except (Inexpressible, TooLarge) as reason:
        raise Error(f"`{block.name}` can't be written in integers: {reason}. `--float` has no such limit.") from reason


def _files(scaled: Scaled, trial: Trial, interface: CInterface, header_name: str, self_test: bool) -> dict[str, str]:
    name, flash, whole = interface.prefix, Flash(interface.new_name), scaled.program
    state = State(replace(whole, outputs=whole.outputs[:-1], status=whole.outputs[-1]), len(scaled.states))
    program, heading = state.program, header(scaled, trial, interface, state)
    read = [*(f"(int16_t)inputs->{field.name}" for field in interface.inputs), *map(state.element, state.read)]
    copies = [f"x{place}" for place in range(len(read))]
    given = [(copy, scaled.arithmetic.bounds[node]) for copy, node in zip(copies, program.inputs, strict=True)]
    printer = IntegerPrinter(program, given, scaled.arithmetic, interface.new_name, flash)
    *results, status = map(printer.text, (*program.outputs, program.status))
    lines = [
        *(
            f"const {printer.type(x) if at >= len(interface.inputs) else 'int16_t'} x{at} = {read[at]};"
            for at, x in enumerate(program.inputs)
        ),
        " ".join(f"(void){each};" for each in ("inputs", "outputs", *copies)),
        *printer.lines,
        f"const int status = (int){status};",
        "if (status) return status;",
        *(
            f"outputs->{x.name} = ({x.own_type or 'int16_t'}){y};"
            for x, y in zip(interface.outputs, results, strict=False)
        ),
        *state.turns(results.__getitem__),
        *(
            f"state->values[{place}] = (int32_t){y};"
            for place, y in zip(state.written, results[len(interface.outputs) :], strict=False)
        ),
        f"return {name}_OK;",
    ]
    bodies = dict.fromkeys(("run", "step"), lines)
    bodies["reset"] = state.reset([*map(str, scaled.start)])
    code = [*printer.definitions, *(function(text, bodies[key]) for key, text in interface.signatures.items())]
    code += [_self_test(trial, interface, flash)] if self_test else []
    guard = f"/* A shift must keep the sign. */\ntypedef char {interface.new_name('shifts')}[(-3 >> 1) == -2 ? 1 : -1];"
    return both_files(interface, header_name, heading, flash, [guard], code)


def _self_test(trial: Trial, interface: CInterface, flash: Flash) -> str:
    name, table, (count, width) = interface.prefix, interface.new_name("vectors"), trial.vectors.shape
    row = [flash.read("int16_t", f"{table}[test * {width} + {place}]") for place in range(width)]
    lines = [f"inputs.{x.name} = ({x.own_type or 'int16_t'}){y};" for x, y in zip(interface.inputs, row, strict=False)]
    lines += [f"const int status = {interface.call};", f"int wrong = status != {row[-2]};"]
    for field, expected, error in zip(interface.outputs, row[len(interface.inputs) :], trial.usual, strict=False):
        gap = f"labs((long)outputs.{field.name} - {expected})"
        lines.append(f"if (!status && {row[-1]}) wrong |= {gap} > {allowed_error(error)};")
    rows = ",\n".join("    " + ", ".join(f"{x:.0f}" for x in each.clip(-32767, 32767) + 0.0) for each in trial.vectors)
    definitions = [
        "#include <stdlib.h>",
        "/* For each call: the inputs, the interpreter's outputs, the status, and whether to compare the outputs. */\n"
        + flash.table("int16_t", table, count * width, rows),
    ]
    first = [f"{name}_state state;", f"{name}_reset(&state);"] if interface.block.initial_state else []
    return self_test_function(interface, count, definitions, first=first, test=lines)
