"""Whether a block keeps its answers in single precision."""

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Kernel
from rulelang.backends.numpy import NumpyKernel
from rulelang.backends.pairs import paired
from rulelang.errors import Error
from rulelang.formats.c.interface import CInterface
from rulelang.formats.c.long_runs import drifting_state, with_ties_settled
from rulelang.formats.c.thresholds import Thresholds, gap_at
from rulelang.formats.c.trials import FLOAT_ACCURACY, Array, CallTrial, answers, random_calls
from rulelang.stdlib.graph import Node, Program, add, less, less_equal, maximum, minimum, negate, subtract
from rulelang.stdlib.graph.nodes import Constant
from rulelang.support.wording import listing, number_text

CALLS = 1024
NEAR_A_JUMP = 1e-5  # of an input's range
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_COMPARING = {less, less_equal, minimum, maximum}  # To these, a number past any float is as good as infinite.
_RESCALE = "Measure it from a nearer zero or in larger units"
_SHIFTING = {add, subtract, negate}


def fit_to_floats(interface: CInterface, exact: Program, program: Program) -> None:
    """Pairs the states of `program` that accumulate and rounds its thresholds, or says why floats will not do."""
    _verify_sizes(interface, program)
    interface.pairing = pairing = paired(program, len(interface.block.initial_state))
    thresholds = Thresholds(program, pairing)
    for place, value in thresholds.too_fine(interface):
        gap = number_text(float(f"{gap_at(value):.3g}"))
        reason = f"its answer turns on `{_name(interface, place)}` near {value:.13g}, where floats are {gap} apart"
        raise _refusal(interface, reason, _RESCALE)
    for place, limit in thresholds.limits().items():
        field = interface.inputs[place] if place < len(interface.inputs) else None
        if field and field.domain.range and field.width and max(map(abs, field.domain.range)) > limit:
            reason = f"`{field.port.name}` may pass {limit:.8g}, where floats blur the differences that it tests"
            raise _refusal(interface, reason, _RESCALE)
        if field and not field.width:
            interface.limits[field] = limit
    thresholds.round_tables()

    kernel = compile_program(exact, "native")
    given = _with_near_cores(interface, random_calls(interface, kernel, CALLS))
    rounded = NumpyKernel(program, np.float32, pairing)
    _verify_answers(CallTrial(interface, kernel, given), rounded)
    if (drifting := drifting_state(interface, kernel, rounded, given)) is not None:
        name = _name(interface, len(interface.inputs) + drifting)
        reason = f"the rounding of the state `{name}` adds up over a long run"
        raise _refusal(interface, reason, "Write its next value as its present value plus a change")
    interface.pairing = with_ties_settled(pairing, interface, program, given)


def _name(interface: CInterface, place: int) -> str:
    """Of an input or, after those, a state."""
    block = interface.block
    states = getattr(block, "state_names", None) or [block.name] * len(block.initial_state)
    return str([*(port.name for port in block.input_ports), *states][place])


def _verify_sizes(interface: CInterface, program: Program) -> None:
    for field in interface.fields:
        if (
            field.domain.range
            and field.width
            and max(map(abs, field.domain.range)) * 2**-24 > FLOAT_ACCURACY * field.width
        ):
            raise _refusal(interface, f"the range of `{field.port.name}` is too narrow for numbers of its size")
    # A limit that stands for "none", such as 1e300, may be shifted before it is compared with.
    constants = {node: node.value for node in program.nodes() if isinstance(node, Constant)}
    huge: dict[Node, float] = {node: value for node, value in constants.items() if abs(value) > _LARGEST_FLOAT}
    known = []
    for node in program.nodes():
        met = [huge[each] for each in node.operands if each in huge]
        if node.operation in _SHIFTING and len(met) == 1:
            huge[node] = met[0]
        elif node.operation not in _COMPARING:
            known += met
    known += [huge[node] for node in program.outputs if node in huge]
    tables = program.tables
    sizes = np.abs(np.concatenate([known, interface.block.initial_state, *tables]))
    if (too_large := sizes[np.isfinite(sizes) & (sizes > _LARGEST_FLOAT)]).size:
        raise _refusal(
            interface, f"it computes with {number_text(float(too_large[0]))}, which is more than a float holds"
        )
    if max(map(len, tables), default=0) > 2**24:
        raise _refusal(interface, "it has more numbers in one table than a float can count")


def _verify_answers(trial: CallTrial, rounded: Kernel) -> None:
    """A call in floats may fail where the block answers, but may not give another answer."""
    interface = trial.interface
    found, statuses = answers(rounded, trial.given)
    is_wrong = (statuses == 0) & ~trial.agrees(found, statuses) & trial.is_steady(NEAR_A_JUMP)
    for call in np.flatnonzero(is_wrong)[:1]:
        place = int(np.argmax(abs(found[:, call] - trial.expected[:, call]) > trial.tolerances))
        state = place - len(interface.outputs)
        name = interface.outputs[place].port.name if state < 0 else _name(interface, len(interface.inputs) + state)
        given = [f"{each.port.name} = {x:.7g}" for each, x in zip(interface.inputs, trial.given[:, call], strict=False)]
        right = "has no value" if trial.statuses[call] else f"is {trial.expected[place, call]:.7g}"
        reason = f"`{name}` {right}, but a float gives {found[place, call]:.7g}"
        raise _refusal(interface, f"at {listing(given)}, {reason}" if given else reason)


def _with_near_cores(interface: CInterface, given: Array) -> Array:
    """In every other call, one input is moved to just beside the top of a term, where a float has fewest digits to spare."""
    random = np.random.default_rng(2)
    places = [place for place, field in enumerate(interface.inputs) if field.domain.cores]
    for call in given.T[::2] if places else ():
        place = random.choice(places)
        field = interface.inputs[place]
        step = (field.width or np.ptp(field.domain.cores)) * 10 ** random.uniform(-4, -2)
        call[place] = np.float32(random.choice(field.domain.cores) + random.choice([-step, step]))
    return given


def _refusal(interface: CInterface, reason: str, remedy: str = "Change it") -> Error:
    other = "write plain C for a larger board" if interface.arduino else "leave out --float"
    return Error(f"`{interface.block.name}` needs double precision: {reason}. {remedy}, or {other}.")
