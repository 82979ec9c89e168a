"""Searches for the calls at which the whole-number program is furthest from the interpreter's.

Random calls pass by a narrow peak of the error, a slow drift, and whatever waits for a long timer. So the worst lanes
are copied and their inputs moved, round after round. With state, a lane keeps its past, and holds its inputs for a time.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Kernel
from rulelang.formats.c.integer.scaling import Scaled, drawn
from rulelang.stdlib.graph import Node, Number, Program, Truth, equal, loop, maximum, select, trace
from rulelang.stdlib.graph.nodes import Input, ValueType
from rulelang.stdlib.graph.rewrite import Subgraph

LONG_WORK = 200_000_000  # operations, in each round that holds its inputs long
LONGEST = 100_000  # steps in one round
MOST_LOOPED = 48  # states. With more, a loop of steps takes too long to compile.
FEW = 48  # lanes, in such a round


def worst_errors(scaled: Scaled, kernel: Kernel, seeds: Any) -> Any:
    """The worst error of each output, in its whole units.

    `kernel` runs `scaled.program`, and `seeds` has inputs to start from.
    """
    random, count, first = np.random.default_rng(1), len(scaled.outputs), len(scaled.inputs)
    if is_looped := 0 < len(scaled.states) <= MOST_LOOPED:
        program = trace(partial(_held, scaled), 1 + first + 2 * len(scaled.states))
        kernel = compile_program(program, "native")
        long = min(LONG_WORK // (FEW * (scaled.program.cost + scaled.exact.cost)) + 1, LONGEST)
        rounds = ([(1, 512), (1, 512), (4, 512), (32, 128)] * 6 + [(long, FEW)]) * 6
    else:
        rounds = [(1, 256 if scaled.states else 8192)] * 30
    start = np.array([*scaled.start, *scaled.block.initial_state], float)[:, None]
    lanes, worst = np.vstack([seeds, start.repeat(seeds.shape[1], axis=1)]), np.zeros(count)
    for steps, size in rounds:
        lanes = _varied(scaled, lanes[:, random.integers(lanes.shape[1], size=size)], random)
        if is_looped:
            results = kernel.rows([np.full(size, float(steps)), *lanes], size).outputs
            gaps, exact, lanes[first:] = np.split(results, [count, 2 * count])
        else:
            raws, (own, others) = lanes[:first], np.split(lanes[first:], 2)
            found = kernel.rows([*raws, *own], size).outputs
            exact = scaled.kernel.rows([*scaled.real(raws, scaled.inputs), *others], size).outputs
            is_answered = (found[-1] == 0) & ~np.isnan(exact[0])
            lanes[first:] = np.where(is_answered, np.vstack([found[count:-1], exact[count:]]), lanes[first:])
            gaps, exact = np.array(_gaps(scaled, found, exact, is_answered)), exact[:count]
        worst = np.maximum(worst, gaps.max(axis=1))
        # Rounding hides the foot of a narrow peak in the error, but not that of the output's own peak.
        worse = np.argsort(-gaps, axis=1, kind="stable")[:, : size // 8]
        further = np.argsort(np.vstack([exact, -exact]), axis=1)[:, : size // 32]
        lanes = lanes[:, np.append(worse, further)]
    return worst


def _varied(scaled: Scaled, lanes: Any, random: np.random.Generator) -> Any:
    """Half of the inputs move, by anything from one unit to their range. An eighth of the lanes get new ones."""
    first, size = len(scaled.inputs), lanes.shape[1]
    low, high = (np.array([each[end] for each in scaled.inputs])[:, None] for end in (1, 2))
    moves = (
        random.normal(size=(first, size)) * (high - low) ** random.random(size) * (random.random((first, size)) < 0.5)
    )
    lanes[:first] = np.clip(np.rint(lanes[:first] + moves), low, high)
    lanes[:first, : size // 8] = drawn(scaled.inputs, random, size // 8)
    # A controller drifts furthest where it is not at a limit: near an error of 0, or with its inputs nearly equal.
    if scaled.states and first:
        shifts = np.array([each.shift for each in scaled.inputs])[:, None]
        common = scaled.real(drawn(scaled.inputs, random, size), scaled.inputs)[
            random.integers(first, size=size), range(size)
        ]
        near = np.ldexp(common * (random.random(size) < 0.8 - 0.6 * (first == 1)), shifts) + moves / 64
        lanes[:first, -size // 2 :] = np.clip(np.rint(near), low, high)[:, -size // 2 :]
    # Some also jump to other modes, counts and pasts, since no run could wait for a timer or a delay of a day.
    delayed = {place for line in scaled.lines for place in range(line.start, line.stop)}
    free = [at for at, x in enumerate(scaled.states) if (x.shift == 0 or at in delayed) and at not in scaled.guessed]
    if scales := [scaled.states[place] for place in free]:
        rows, jumps = first + np.array(free), drawn(scales, random, size // 16)
        lanes[rows, : size // 16], lanes[rows + len(scaled.states), : size // 16] = jumps, scaled.real(jumps, scales)
    return lanes


def _gaps(scaled: Scaled, found: Any, exact: Any, is_answered: Truth) -> list[Any]:
    """A call that gives another label, truth or status counts as a miss, and not as an error."""
    gaps = [abs(x - y * 2.0**scale.shift) for x, y, scale in zip(found, exact, scaled.outputs, strict=False)]
    for port, gap in zip(scaled.block.output_ports, gaps, strict=True):
        is_answered = is_answered & equal(gap, 0.0) if port.labels or port.is_truth else is_answered
    return [select(is_answered, gap, 0.0) for gap in gaps]


def _held(scaled: Scaled, steps: Node, *numbers: Node) -> Sequence[Number]:
    """The worst errors while the inputs are held, the interpreter's last outputs, and the states of both programs."""
    count, size = len(scaled.outputs), len(scaled.states)
    raws, states = numbers[: len(scaled.inputs)], numbers[len(scaled.inputs) :]
    reals = [raw * 2.0**-scale.shift for raw, scale in zip(raws, scaled.inputs, strict=True)]

    def step(_: Number, *now: Any) -> list[Any]:
        state = now[2 * count :]
        *found, status, _ = _called(scaled.program, [*raws, *state[:size]])
        *exact, fault = _called(scaled.exact, [*reals, *state[size:]])
        is_answered = equal(status, 0.0) & equal(fault, 0.0)
        following = zip([*exact[:count], *found[count:], *exact[count:]], now[count:], strict=True)
        worst = map(maximum, now, _gaps(scaled, found, exact, is_answered))
        return [*worst, *(select(is_answered, new, old) for new, old in following)]

    return loop(LONGEST, step, [*[0.0] * 2 * count, *states], lambda turn, *_: turn < steps)


def _called(program: Program, arguments: Sequence[Number]) -> list[Any]:
    """Records it in the trace in progress. Its status comes out last, as a plain number."""
    unused = Input((), program.status.region, ValueType.REAL, -1)
    return Subgraph(program.inputs, (*program.outputs, program.status), (unused, unused), (unused, *program.body))(
        *arguments
    )
