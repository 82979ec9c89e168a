"""The examples in a library. They hold only identifiers and numbers, and none of the model's own text."""

from collections.abc import Sequence
from typing import NamedTuple

from rulelang.backends.c.printer import FLOAT
from rulelang.backends.text import indented
from rulelang.formats.c.interface import CInterface, Field

PINS = 4  # analog inputs that nearly every board has
USUAL_PERIOD = 0.1  # seconds, where the model gives none
_LONGEST_WAIT = 2**31  # ticks of a clock of 32 bits


class Reading(NamedTuple):
    """How the sketch fills a member of the inputs."""

    member: str
    fixed: str  # a value that it may have
    scaled: str | None = None  # or its range, from `{}`, a whole number from 0 to 1023


class Wiring(NamedTuple):
    prefix: str
    period: float | None
    has_state: bool
    inputs: Sequence[Reading]
    outputs: Sequence[tuple[str, str]]  # each member, and the arguments of `Serial.print` for it


def float_wiring(interface: CInterface) -> Wiring:
    block = interface.block
    shown = [(x.name, f"(int)outputs.{x.name}" if x.own_type else f"outputs.{x.name}, 4") for x in interface.outputs]
    return Wiring(interface.prefix, block.period, bool(block.initial_state), [*map(_reading, interface.inputs)], shown)


def integer_wiring(interface: CInterface, scales: Sequence[tuple[int, float, float]]) -> Wiring:
    """Each input has a shift, and its least and greatest whole number. Outputs are printed as they are passed."""
    readings = []
    for field, (shift, low, high) in zip(interface.inputs, scales, strict=True):
        reading, default = _reading(field), field.port.default
        if not (field.port.is_truth or field.label_macros):
            fixed = (low + high) / 2 if reading.scaled else float(default or 0) * 2.0**shift
            scaled = reading.scaled and f"map({{}}, 0, 1023, {low:.0f}, {high:.0f})"
            reading = Reading(field.name, str(round(min(max(fixed, low), high))), scaled)
        readings.append(reading)
    shown = [(each.name, f"(int)outputs.{each.name}") for each in interface.outputs]
    return float_wiring(interface)._replace(inputs=readings, outputs=shown)


def _reading(field: Field) -> Reading:
    code = field.port.default_code
    if field.port.is_truth:
        return Reading(field.name, "true" if code else "false")
    if field.label_macros:
        return Reading(field.name, field.label_macros[int(code or 0)])
    if code is not None or not (field.domain.range and field.width):
        low, high = field.domain.range or (0.0, 0.0)
        return Reading(field.name, FLOAT.literal(min(max(0.0, low), high) if code is None else code))
    start, end = map(FLOAT.literal, field.domain.range)
    return Reading(field.name, FLOAT.literal(sum(field.domain.range) / 2), f"between({start}, {end}, {{}})")


_BETWEEN = """\
// A reading of 0 gives `low`, and one of 1023 gives `high`.
float between(float low, float high, int reading) {
    return reading < 1023 ? low + (high - low) * (reading / 1023.0f) : high;
}

"""


def example(wiring: Wiring, header: str) -> str:
    name, pins = wiring.prefix, iter(range(PINS))
    readings = []
    for member, fixed, scaled in wiring.inputs:
        pin = next(pins, None) if scaled else None
        value = scaled.format(f"analogRead(A{pin})") if scaled and pin is not None else fixed
        readings.append(f"inputs.{member} = {value};")
    prints = [
        f'Serial.print(F("{" " * bool(place)}{member}:")); Serial.print({shown});'
        for place, (member, shown) in enumerate(wiring.outputs)
    ]
    period = wiring.period or USUAL_PERIOD
    clock, ticks = ("micros", period * 1e6) if period * 1e6 < _LONGEST_WAIT else ("millis", period * 1e3)
    if not 1 <= round(ticks) < 2 * _LONGEST_WAIT:
        pace = '#error "No clock of a board counts this period in seconds. Set `period` yourself."\n'
    else:
        pace = "// The model's period, taken as seconds.\n" if wiring.period else "// The model gives no period.\n"
    call = f"{name}_step(&state, " if wiring.has_state else f"{name}_run("
    body = "\n".join(indented([f"{name}_inputs inputs = {{}};", *readings]))
    shown = "\n".join(indented(indented(prints)))
    return f"""\
// Reads the inputs, calls the block, and prints its outputs. Put your own sensors and actuators in their place.
#include <{header}>

{pace}const unsigned long period = {min(round(ticks), 2 * _LONGEST_WAIT - 1)}UL;  // {clock}
unsigned long last;
{f"{name}_state state;" * wiring.has_state}

{_BETWEEN * ("between(" in body)}void setup() {{
    Serial.begin(115200);{f"{chr(10)}    {name}_reset(&state);" * wiring.has_state}
    last = {clock}() - period;
}}

void loop() {{
    if ({clock}() - last < period) return;
    last += period;

{body}

    {name}_outputs outputs;
    const int status = {call}&inputs, &outputs);
    if (status != {name}_OK) {{
        // There are no outputs. Put the plant in a safe state here.
        Serial.print(F("failed with status "));
        Serial.println(status);
    }} else if (Serial.availableForWrite() >= 60) {{  // To wait for the port would hold up the next step.
{shown}
        Serial.println();
    }}
}}
"""


def self_test(prefix: str, header: str) -> str:
    return f"""\
// Checks the library's answers on this board against the interpreter's.
#include <{header}>

extern "C" int {prefix}_self_test(void);

void setup() {{
    Serial.begin(115200);
    while (!Serial) {{}}
    Serial.println({prefix}_self_test() ? F("self-test FAILED") : F("self-test passed"));
}}

void loop() {{}}
"""
