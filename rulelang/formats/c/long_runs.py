"""What rounding does to a state over many steps."""

from dataclasses import replace

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Kernel
from rulelang.backends.pairs import Pairing
from rulelang.formats.c.interface import CInterface
from rulelang.formats.c.trials import FLOAT_ACCURACY, Array, answers
from rulelang.stdlib.graph import Node, Program, less, less_equal
from rulelang.stdlib.graph.flow import Edges, sources
from rulelang.stdlib.graph.nodes import Constant

LONGEST_RUN = 1e9  # steps
LEAPS = 5  # through that run, since a state may forget much while it is small, and little later
LARGEST_FACTOR = 1e4
CALLS = 256
WAKING_CALLS = 16_384
MOST_NUMBERS = 500_000  # in those calls
SELDOM = 0.05  # of the calls: so few may lie at a jump
# A timer that outlasts its hold is so long that one step more or less is within the accuracy.
HOLDS = (2, 20, 200, 2000) * 4 + (12_000,) * 4
MOST_OPERATIONS = 1e9
TIE = 1e-10  # of a threshold


def drifting_state(interface: CInterface, exact: Kernel, rounded: Kernel, given: Array) -> int | None:
    """The place of a state whose rounding errors add up, if there is one.

    A state that forgets the fraction f of its value in a step gathers the errors of 1 / f steps. One that forgets
    nothing is a sum. It must be paired, and its error small beside its steps, also when it has grown for a long time.
    """
    inputs, outputs, program = len(interface.inputs), len(interface.outputs), exact.program
    copies, edges = set(program.inputs), sources(program.body)
    run = given[:, :: max(1, given.shape[1] // CALLS)]
    following = answers(exact, run)[0]
    for place, node in enumerate(program.outputs[outputs:]):
        if node in copies:
            continue
        row, output = inputs + place, outputs + place
        terms = _terms(node, edges)
        gates = [at for at, each in enumerate(program.inputs) if at >= inputs and at != row and each not in terms]
        woken = _woken(exact, given, inputs, gates, row, output)
        size = _usual(following[output])
        if any(_drifts(interface, exact, rounded, each, place, size) for each in (run, woken) if each.shape[1] > 2):
            return place
    return None


def _terms(node: Node, edges: Edges) -> set[Node]:
    """What it is computed from, apart from the tests that choose its formula."""
    found, pending = {node}, [node]
    while pending:
        new = {each for each in edges.get(pending.pop(), ()) if not each.is_truth} - found
        found |= new
        pending += new
    return found


def _woken(exact: Kernel, given: Array, inputs: int, gates: list[int], row: int, output: int) -> Array:
    """Calls that move a state in a way that a short run seldom does, as after a long timer or in another mode.

    `gates` are the rows of the states that at most choose its formula. They jump to the model's own numbers, and to
    counts of any size. These are whole, so that both precisions choose alike.
    """
    random, count = np.random.default_rng(3), min(WAKING_CALLS, MOST_NUMBERS // len(given))
    calls = given[:, random.integers(given.shape[1], size=count)]
    calls[:inputs] = random.permuted(calls[:inputs], axis=1)
    before = answers(exact, calls)[0][output]
    known = [each.value for each in exact.program.body if isinstance(each, Constant) and abs(each.value) < LONGEST_RUN]
    shape = len(gates), count
    jumps = np.rint([random.choice([0.0, *known], shape), LONGEST_RUN ** random.random(shape)]).astype(np.float32)
    calls[gates] = np.choose(random.integers(3, size=shape), [calls[gates], *jumps])
    after = answers(exact, calls)[0][output]
    is_new = (after != before) | (np.mean(abs(before - calls[row]) > 0) < SELDOM)
    return calls[:, np.flatnonzero(is_new & (abs(after - calls[row]) > 0))[:CALLS]]


def _drifts(interface: CInterface, exact: Kernel, rounded: Kernel, given: Array, place: int, size: float) -> bool:
    inputs = len(interface.inputs)
    row, output = inputs + place, len(interface.outputs) + place
    larger = given.copy()  # an input with no range, such as a time constant, may be of any size
    for values, field in zip(larger, interface.inputs, strict=False):
        if not (field.width or field.port.labels or field.domain.cores):
            values[:] = (values * np.geomspace(1, LARGEST_FACTOR, len(values))).astype(np.float32)
    larger[inputs:, ::2] = np.array(interface.block.initial_state, np.float32)[:, None]  # the run may have settled
    size, ages = max(size, _usual(answers(exact, given)[0][output])), [given]
    lengths = np.geomspace(1, LONGEST_RUN / LEAPS, given.shape[1])
    with np.errstate(all="ignore"):
        for _ in range(LEAPS):
            ages.append(aged := ages[-1].copy())
            steps = np.fmin(lengths, 1 / _forgotten(exact, aged, row, output, size))
            change = np.nan_to_num(steps * (answers(exact, aged)[0][output] - aged[row]))
            aged[row] = (aged[row] + change).astype(np.float32)
        for calls in (given, ages[1], ages[-1], larger):
            right, found = (answers(kernel, calls)[0][output] for kernel in (exact, rounded))
            allowed = _forgotten(exact, calls, row, output, size) * np.fmax(size, abs(right))
            if (row, output) in interface.pairing.states:
                allowed += np.fmax(_usual(right - calls[row]), abs(right - calls[row]))
            is_wrong, moves = abs(found - right) > FLOAT_ACCURACY * allowed, (abs(right - calls[row]) > 0).sum()
            # A state that moves only in a rare case is judged by the calls that move it.
            if is_wrong.sum() > max(2, min(SELDOM * len(right), moves / 2)):
                return True
    return False


def _usual(values: Array) -> float:
    """A usual size of the values. The largest may be that of a run that diverged."""
    return float(np.quantile(np.nan_to_num(abs(values)), 0.75))


def _forgotten(exact: Kernel, given: Array, row: int, output: int, size: float) -> Array:
    nudged = given.copy()
    nudged[row] += 1e-4 * np.fmax(size or 1.0, abs(given[row]))
    change = answers(exact, nudged)[0][output] - answers(exact, given)[0][output]
    return np.asarray(abs(1 - change / (nudged[row] - given[row])))


def with_ties_settled(pairing: Pairing, interface: CInterface, program: Program, given: Array) -> Pairing:
    """Ten steps of 0.1 reach 1 or just miss it, as rounding has it, and a timer's period hangs on which.

    So the block is run in double precision, and a threshold on which a state lands is moved by a hair, to the side
    that gives the same decision.
    """
    compared: dict[Node, tuple[Constant, Node]] = {}
    for node in program.body:
        if node in pairing.nodes and node.operation in (less, less_equal):
            for known, other in (node.operands, node.operands[::-1]):
                if isinstance(known, Constant) and np.isfinite(known.value):
                    compared[node] = known, other
    if not compared:
        return pairing
    start = interface.block.initial_state
    probes = (*(other for _, other in compared.values()), *program.outputs[-len(start) :])
    state = np.array(start, float)
    step = compile_program(replace(program, outputs=probes), "native").stepper(state)
    calls = given[: len(interface.inputs)].T
    holds = [min(hold, int(MOST_OPERATIONS / len(HOLDS) / program.cost) + 1) for hold in HOLDS]
    held = calls[np.isfinite(calls).all(axis=1)].tolist()
    runs = np.array([tuple(step(call)[0]) for call, hold in zip(held, holds, strict=False) for _ in range(hold)])

    thresholds = {}
    for (node, (known, _)), values in zip(compared.items(), runs.T, strict=False):
        hair = TIE * (abs(known.value) or min(1.0, np.nanmax(abs(np.append(values, 0.0)))))
        ties = values[abs(values - known.value) <= hair]
        counts_as_above = (node.operands[0] is known) == (node.operation is less_equal)
        is_above = ties >= known.value if counts_as_above else ties > known.value
        if len(set(is_above)) == 1:
            thresholds[node] = known.value + 10 * (-hair if is_above[0] else hair)
    return replace(pairing, thresholds=thresholds)
