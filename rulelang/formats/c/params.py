"""The struct of params, and the functions that check it and hand it to a running copy."""

from dataclasses import replace

import numpy as np

from rulelang.backends.c.avr import Flash
from rulelang.backends.c.printer import c_function
from rulelang.backends.pairs import NO_PAIRS
from rulelang.backends.text import indented
from rulelang.errors import Error
from rulelang.formats.c.frame import function
from rulelang.formats.c.interface import CInterface
from rulelang.formats.c.names import Names, commented, may_be_macro
from rulelang.ir.blocks import CallableBlock
from rulelang.runtime.calls.params import LiveBlock, with_live_params
from rulelang.stdlib.graph.nodes import Constant
from rulelang.support.wording import listing, number_text

NO_LIMIT = 1e30  # In floats, this stands for a limit such as 1e300.


def lowered(block: CallableBlock, single: bool) -> LiveBlock:
    live = with_live_params(block, NO_LIMIT if single else np.inf)
    if not (live and live.params):
        raise Error(f"`{block.name}` has no `param` that can change while it runs. Leave out --params.")
    return live


class CParams:
    """The state keeps a copy of the params, so a step never meets any that were not checked."""

    def __init__(self, interface: CInterface, live: LiveBlock) -> None:
        self._interface, self._live = interface, live
        self._type, *names = map(
            interface.new_name, ("params", "default_params", "check_params", "set_params", "start")
        )
        words = [each.name.replace(".", "_") for each in live.params]
        # A member that a header may have as a macro, such as `I`, gets a longer name.
        members = Names([self._type], interface.arduino).each([x + "_param" * may_be_macro(x) for x in words])
        self._members = list(zip(members, live.params, strict=True))
        self._numbers = [
            ("params->" + member + "".join(f"[{each}]" for each in index), slot)
            for member, slot in self._members
            for index in np.ndindex(slot.shape)
        ]
        given, state = f"const {self._type} *params", f"{interface.prefix}_state *state"
        self._signatures = [
            f"void {names[0]}({self._type} *params)",
            f"int {names[1]}({given})",
            *(f"int {name}({state}, {given})" for name in names[2:]),
        ]
        self._check = names[1]

    def declarations(self) -> list[str]:
        members = []
        for member, slot in self._members:
            extent = ", " + " to ".join(map(number_text, slot.range)) if slot.range else ""
            sizes = "".join(f"[{each}]" for each in slot.shape)
            members.append(f'{self._interface.real.name} {member}{sizes}; /* "{commented(slot.name)}"{extent} */')
        fixed = commented(listing(each.name for each in self._live.fixed)) if self._live.fixed else ""
        remarks = (
            "Fills in the model's own values. A reset goes back to these.",
            "BAD_INPUT if one is not finite, is out of its range or breaks a `require`.",
            "Checks them, and copies them into a running state, between two steps. If it fails, nothing changes.",
            "As a reset, but with these params, also for first values. If it fails, nothing changes.",
        )
        return [
            *[f"/* These params shape the program, and so are fixed: {fixed}. */"] * bool(fixed),
            "\n".join(["typedef struct {", *indented(members), f"}} {self._type};"]),
            "\n".join(f"/* {remark} */\n{each};" for remark, each in zip(remarks, self._signatures, strict=True)),
        ]

    def definitions(self, flash: Flash) -> list[str]:
        interface, live = self._interface, self._live
        name, real, first = interface.prefix, interface.real, live.first_param
        varying = {at: node for at, node in enumerate(live.starting.outputs) if not isinstance(node, Constant)}
        program, starting = replace(live.starting, outputs=tuple(varying.values())), interface.new_name("starting")
        arrays = [f"{real.name} x[{len(self._numbers)}], y[{len(varying)}];"]
        arrays += [f"x[{at}] = {number};" for at, (number, _) in enumerate(self._numbers)]
        tests = []
        for at, (_, slot) in enumerate(self._numbers):
            largest = float(np.finfo(real.dtype).max)
            low, high = (real.literal(float(x)) for x in np.clip(slot.range or (-np.inf, np.inf), -largest, largest))
            tests.append(f"if (!(x[{at}] >= {low} && x[{at}] <= {high})) return {name}_BAD_INPUT;")
        checked, done = f"if ({self._check}(params) != {name}_OK) return {name}_BAD_INPUT;", f"return {name}_OK;"
        # The low part of a paired state belongs to the first value that the defaults give.
        paired = (place - len(interface.inputs) for place, _ in interface.pairing.states)
        lows = [low for low, place in enumerate(paired, len(live.initial_state)) if place in varying]
        stores = [f"state->values[{place}] = y[{at}];" for at, place in enumerate(varying)]
        stores += [f"state->values[{low}] = 0;" for low in lows]
        numbers = list(enumerate((number for number, _ in self._numbers), first))
        bodies = (
            [f"{number} = {real.literal(live.initial_state[place])};" for place, number in numbers],
            [*arrays, *tests, f"return {starting}(x, y) ? {name}_BAD_INPUT : {name}_OK;"],
            [checked, *(f"state->values[{place}] = {number};" for place, number in numbers), done],
            [checked, *arrays, f"(void){starting}(x, y);", f"{name}_reset(state);", *stores, done],
        )
        functions = (function(x, body) for x, body in zip(self._signatures, bodies, strict=True))
        return [c_function(program, real, starting, interface.new_name, NO_PAIRS, flash), *functions]
