"""Puts the source file together: its guards, the formula, and the functions that users call."""

from rulelang.backends.c.avr import Flash
from rulelang.backends.c.printer import DOUBLE, FLOAT, c_function
from rulelang.formats.c.floats import fit_to_floats
from rulelang.formats.c.frame import both_files, function, verify_includable
from rulelang.formats.c.header import header
from rulelang.formats.c.interface import CInterface, status_codes
from rulelang.formats.c.params import CParams, lowered
from rulelang.formats.c.program import traced
from rulelang.formats.c.self_test import main_function
from rulelang.formats.c.state import State
from rulelang.ir.blocks import CallableBlock
from rulelang.stdlib.fuzzy.precision import single_precision

_GUARD = """\
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Compile this file without -ffast-math: it needs NaN and infinity."
#endif"""


def export(
    block: CallableBlock,
    header_name: str,
    *,
    single: bool,
    self_test: bool,
    arduino: bool = False,
    params: bool = False,
) -> dict[str, str]:
    """The text of each file, by its suffix."""
    verify_includable(header_name)
    live = None
    if params:
        # The block with fixed params is tried first for its refusals, such as of a number that no float can hold.
        export(block, header_name, single=single, self_test=False)
        block = live = lowered(block, single)
    program = exact = traced(block)
    interface = CInterface(block, FLOAT if single else DOUBLE, arduino)
    if single:
        with single_precision():
            program = traced(block)
        fit_to_floats(interface, exact, program)
    state, flash = State(program, len(block.initial_state), interface.pairing, tapped=True), Flash(interface.new_name)
    settable = CParams(interface, live) if live else None
    heading = header(interface, state, settable.declarations() if settable else ())
    opening = ["#include <math.h>", _GUARD]
    if not single:
        opening.append(
            "/* If this fails, `double` is short on this processor: convert with --float. */\n"
            f"typedef char {interface.new_name('needs_long_doubles')}[sizeof(double) >= 8 ? 1 : -1];"
        )
    compute = interface.new_name("compute")
    code = [c_function(state.program, interface.real, compute, interface.new_name, state.pairing, flash, state.taps)]
    if state.size:
        code.append(
            function(interface.signatures["reset"], state.reset([*map(interface.real.literal, interface.start)]))
        )
    code.append(_entry(interface, state, compute, flash))
    code += settable.definitions(flash) if settable else []
    code += [main_function(interface, exact, program, state, flash)] if self_test else []
    return both_files(interface, header_name, heading, flash, opening, code)


def _entry(interface: CInterface, state: State, compute: str, flash: Flash) -> str:
    """It computes into arrays of its own, so that a call that fails changes nothing."""
    size, codes = state.size, status_codes(state.program)
    lines = [
        *flash.table("unsigned char", "statuses", len(codes), f"    {', '.join(map(str, codes))}").splitlines(),
        f"{interface.real.name} x[{state.arrays[0] or 1}], y[{state.arrays[1] or 1}];",
        *(
            f"if (fabsf(inputs->{field.name}) > {interface.real.literal(limit)}) return {interface.prefix}_BAD_INPUT;"
            for field, limit in interface.limits.items()
        ),
        *(f"x[{place}] = inputs->{field.name};" for place, field in enumerate(interface.inputs)),
        *["(void)inputs;", "x[0] = 0;"] * (not interface.inputs),
        *state.loads(),
        f"const int fault = {compute}(x, y{state.arguments});",
        f"if (fault) return {flash.read('unsigned char', 'statuses[fault]')};",
        *(f"outputs->{field.name} = {field.cast(f'y[{place}]')};" for place, field in enumerate(interface.outputs)),
        *["(void)outputs;"] * (not interface.outputs),
        *state.stores(),
        f"return {interface.prefix}_OK;",
    ]
    return function(interface.signatures["step" if size else "run"], lines)
