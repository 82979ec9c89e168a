"""A `main` that checks the C against the interpreter's answers, on any board."""

import numpy as np

from rulelang.backends.c.avr import Flash
from rulelang.backends.c.printer import FLOAT
from rulelang.backends.engines import compile_program
from rulelang.backends.numpy import NumpyKernel
from rulelang.backends.text import indented
from rulelang.errors import Error
from rulelang.formats.c.frame import function, self_test_function
from rulelang.formats.c.interface import CInterface
from rulelang.formats.c.state import State
from rulelang.formats.c.trials import Array, CallTrial, answers, random_calls
from rulelang.stdlib.graph import Program

MOST_VECTORS = 64
MOST_NUMBERS = 4000  # in all the vectors, so that they fit a small board


def _vectors(interface: CInterface, exact: Program, program: Program) -> tuple[Array, Array]:
    """A row for each test, of what is given, what is expected and the status; and each result's tolerance."""
    count = int(np.clip(MOST_NUMBERS // (len(exact.inputs) + len(exact.outputs)), 4, MOST_VECTORS))
    kernel = compile_program(exact, "native")
    trial = CallTrial(interface, kernel, random_calls(interface, kernel, 4 * count))
    is_fair, statuses = trial.is_steady(), trial.statuses
    if interface.real is FLOAT:  # a float may give up where a double answers
        is_fair &= answers(NumpyKernel(program, np.float32, interface.pairing), trial.given)[1] == statuses
    if not (is_fair & (statuses == 0)).any():
        raise Error(f"`{interface.block.name}` gave no steady answer to any input tried, so it can have no self-test.")
    failing = np.flatnonzero(is_fair & (statuses != 0))[: count // 4]
    chosen = np.sort([*failing, *np.flatnonzero(is_fair & (statuses == 0))[: count - len(failing)]])
    return np.vstack([trial.given, trial.expected, statuses]).T[chosen], trial.tolerances


def main_function(interface: CInterface, exact: Program, program: Program, state: State, flash: Flash) -> str:
    """`exact` gives the answers, and `program` is the one that is written."""
    name, real, start = interface.prefix, interface.real, interface.block.initial_state
    vectors, tolerances = _vectors(interface, exact, program)
    table, allowed, differs = map(interface.new_name, ("vectors", "tolerances", "differs"))
    count, width = vectors.shape
    inputs, outputs, given = len(interface.inputs), len(interface.outputs), len(program.inputs)

    def row(place: int | str) -> str:
        return flash.read(real.name, f"row[{place}]")

    def check(found: str, place: int | str) -> str:
        return (
            f"wrong |= {differs}({found}, {row(f'{given} + {place}')}, {flash.read(real.name, f'{allowed}[{place}]')});"
        )

    before = [f"inputs.{field.name} = {field.cast(row(place))};" for place, field in enumerate(interface.inputs)]
    checks = [check(f"outputs.{field.name}", place) for place, field in enumerate(interface.outputs)]
    if start:
        each, whole = (f"for (int i = 0; i < {len(part)}; i++)" for part in (start, interface.start))
        before += [
            f"{name}_state state;",
            f"{name}_reset(&state);",
            f"if (test > 0) {whole} state.values[i] = i < {len(start)} ? {row(f'{inputs} + i')} : 0;",
        ]
        if not np.array_equal(vectors[0, inputs:given], np.array(start, real.dtype), equal_nan=True):
            before[-1] = before[-1].removeprefix("if (test > 0) ")
        place = "".join(
            f"i >= {x.start} && i < {x.stop} ? {x.start} + (state.turns[{ring}] + i - {x.start}) % {len(x)} : "
            for ring, (x, _) in enumerate(state.rings)
        )
        checks.append(f"{each} {check(f'state.values[{place}i]', f'{outputs} + i')}")
    rows = ",\n".join(map(real.listed, vectors))
    definitions = [
        "/* For each test: the inputs and any state, the interpreter's outputs and next state, and the status. */\n"
        + flash.table(real.name, table, count * width, rows),
        flash.table(real.name, allowed, len(tolerances), real.listed(tolerances)),
        function(
            f"static int {differs}({real.name} found, {real.name} expected, {real.name} tolerance)",
            [
                "if (expected != expected) return found == found;",
                f"return !(found == expected || fabs{real.suffix}(found - expected) <= tolerance);",
            ],
        ),
    ]
    test = [
        f"const {real.name} *row = &{table}[test * {width}L];",
        *(before or ["inputs.unused = 0;"]),
        f"const int status = {interface.call};",
        f"int wrong = status != (int){row(width - 1)};",
        f"if (status == {name}_OK) {{",
        *indented(checks),
        "}",
    ]
    return self_test_function(interface, count, definitions, test=test)
