"""The header of a block in integers, with its scales and the errors that trials found."""

import math

from rulelang.formats.c.frame import Header, header_file, ports_structure
from rulelang.formats.c.integer.scaling import Scale, Scaled
from rulelang.formats.c.integer.trial import USUAL, Trial, allowed_error
from rulelang.formats.c.interface import CInterface, Field
from rulelang.formats.c.names import commented
from rulelang.formats.c.state import State


def header(scaled: Scaled, trial: Trial, interface: CInterface, state: State) -> Header:
    name, period, constants = interface.prefix, scaled.block.period or 0, []
    if scaled.states or period:
        pace = "/* From one call to the next, or 0 for any pace. */"
        constants.append(f"{pace}\n#define {name}_PERIOD_MICROSECONDS {period * 1e6:.12g}")
    for field, scale in zip(interface.fields, (*scaled.inputs, *scaled.outputs), strict=True):
        if not (field.port.labels or field.port.is_truth):
            factor = str(2**scale.shift) if 0 <= scale.shift < 31 else repr(2.0**scale.shift)
            constants.append(f"#define {interface.new_name(f'{field.name}_SCALE'.replace(']', ''))} {factor}")

    def remark(field: Field, scale: Scale) -> str:
        outside = ", an error outside that" if field.port in scaled.strict else ""
        ends = f'"{commented(field.port.vector or field.port.name)}": {scale.low:.0f} to {scale.high:.0f}{outside}'
        return "; ".join([ends, *field.default_notes(lambda x: str(scale.passed(x)))])

    inputs, outputs = interface.inputs, interface.outputs
    return header_file(
        interface,
        introduction="/* " + "\n   ".join(_notes(scaled, trial, interface, state)) + " */",
        includes=["stdbool.h", "stdint.h"],
        constants=constants,
        ports=[
            ports_structure(f"{name}_inputs", "int16_t", inputs, map(remark, inputs, scaled.inputs)),
            ports_structure(f"{name}_outputs", "int16_t", outputs, map(remark, outputs, scaled.outputs)),
        ],
        state=state.members("int32_t"),
    )


def _notes(scaled: Scaled, trial: Trial, interface: CInterface, state: State) -> list[str]:
    name, block = interface.prefix, scaled.block
    notes = [
        f"`{commented(block.name)}` in integers, written by rulelang. To change it, convert the model again.",
        "A number is passed as its value times its SCALE, rounded, and held within the ends given below.",
        "No input can make a sum overflow.",
        f"The worst errors below were found in {trial.words} and a search, for inputs as they are passed.",
        "They are no proof." + " Rounding can add up further in an integrator that has no feedback." * bool(state.size),
        "Where a computed value is within rounding of a threshold, a call may give the other side's answer.",
    ]
    usuals = map(sum, zip(trial.usual, trial.settled, strict=True))
    for field, scale, error, usual in zip(interface.outputs, scaled.outputs, trial.errors, usuals, strict=True):
        if not (field.port.labels or field.port.is_truth):
            worst = math.ldexp(allowed_error(error), -scale.shift)
            share = worst / (field.width or math.ldexp(max(scale.high - scale.low, 1), -scale.shift))
            notes.append(f"Worst error of {field.name}: {worst:.3g}, which is {share:.3%} of its range.")
            if error > 4 * allowed_error(usual):
                notes.append(
                    f"In {USUAL:.1%} of the calls it was within {math.ldexp(allowed_error(usual), -scale.shift):.3g}."
                )
    notes.append(f"Calls that gave another label, truth or status: {trial.misses:.3%}.")
    notes += [
        f"A step returns {name}_UNDEFINED if `{commented(scaled.state_name(place))}` would pass {limit:.3g} in size."
        for place, limit in scaled.guessed.items()
        if not any(place in ring.places for ring in state.rings)
    ]
    notes += [
        f"{field.name} has no range, so its scale comes from what it is compared with. It can't pass "
        f"{math.ldexp(1, 15 - scale.shift):g} in size."
        for field, scale in zip(interface.inputs, scaled.inputs, strict=True)
        if field.port in scaled.borrowed
    ]
    return notes
