"""The header, which is also the manual of an exported block."""

from collections.abc import Sequence

import numpy as np

from rulelang.formats.c.frame import Header, header_file, ports_structure
from rulelang.formats.c.interface import CInterface, Field, range_notes
from rulelang.formats.c.names import commented, written_by
from rulelang.formats.c.state import State
from rulelang.stdlib.graph.nodes import Allocation
from rulelang.support.wording import number_text


def header(interface: CInterface, state: State, more: Sequence[str] = ()) -> Header:
    name, block, real = interface.prefix, interface.block, interface.real
    arrays = sum(
        state.taps[x].own if x in state.taps else x.size for x in state.program.nodes() if isinstance(x, Allocation)
    )
    stack = (arrays + sum(state.arrays)) * np.dtype(real.dtype).itemsize
    constants = []
    if block.period or block.initial_state:
        pace = "The time from one call to the next" if block.period else "The model gives no period: step at any pace"
        constants.append(f"/* {pace}. */\n#define {name}_PERIOD {real.literal(block.period or 0)}")
    constants += [
        f"/* It is an error for {field.name} to pass {limit:.8g} in size: floats would blur its differences. */"
        for field, limit in interface.limits.items()
    ]
    return header_file(
        interface,
        introduction=f"{written_by(block.name)}\n\n"
        f"/* It uses no heap and no mutable globals. Its arrays take at most {stack} bytes of the stack. */",
        includes=["stdbool.h"] if any(each.own_type == "bool" for each in interface.fields) else [],
        constants=constants,
        ports=[
            ports_structure(f"{name}_inputs", real.name, interface.inputs, map(_remark, interface.inputs)),
            ports_structure(f"{name}_outputs", real.name, interface.outputs, map(_remark, interface.outputs)),
        ],
        state=state.members(real.name),
        more=more,
    )


def _remark(field: Field) -> str:
    port = field.port
    notes = [f'"{commented(port.vector or port.name)}"'] * (port.name != field.name)
    notes += range_notes(field.domain)
    notes += ["one of its labels"] * bool(port.labels and not field.own_type)
    notes += ["days since 1970-01-01"] * port.is_date
    notes += ["NAN if missing"] * port.optional
    return "; ".join([*notes, *field.default_notes(number_text)])
