"""Measures how far a block in integers is from the interpreter, and refuses one that is too far."""

import math
from typing import Any, NamedTuple

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.integer.fixed import Inexpressible
from rulelang.backends.kernel import Kernel
from rulelang.formats.c.integer.scaling import LONG, RUNS, STATE_BITS, STEPS, Scaled, drawn
from rulelang.formats.c.integer.settling import settled_errors
from rulelang.formats.c.integer.worst import worst_errors

CALLS = 200_000
MOST_ERROR = 0.05  # of an output's range
MOST_MISSES = 0.01  # of the calls
RAMPS = 8192  # single steps, from states of any age
MOST_DRIFT = 0.01  # of the way that a state goes
STEADY = 1e-3  # A ramp's steps differ by less than this share.
USUAL = 0.999  # of the calls
VECTORS = 48
SEEDS = 1024  # of the worst calls, from which the search for worse ones starts


class Trial(NamedTuple):
    errors: list[float]  # the worst of each output
    usual: list[float]  # what nearly all calls stay within
    settled: list[float]  # what slow states add in a longer run, which `errors` includes
    misses: float  # the share of the calls that give another label, truth or status
    words: str
    vectors: Any  # a row for each of some calls: the inputs, and the interpreter's outputs in whole units


def tried(scaled: Scaled) -> Trial:
    """Runs the whole-number program, which is the C to the last bit, beside the interpreter's."""
    block, kernel = scaled.block, compile_program(scaled.program, "native")
    count = len(block.output_ports)
    if scaled.states:
        _verify_ramps(scaled, kernel)
        history, start = scaled.history(), list(map(float, block.initial_state))
        runs = scaled.run(kernel, history, scaled.start, [*range(count), -1])
        exact = scaled.run(scaled.kernel, [scaled.real(each, scaled.inputs) for each in history], start, range(count))
        given, found, expected = (np.hstack(list(each.transpose(2, 1, 0))) for each in (history, runs, exact))
        words = f"{RUNS} runs of {STEPS:,} steps"
    else:
        given, words = drawn(scaled.inputs, np.random.default_rng(0), CALLS), f"{CALLS:,} calls"
        found = kernel.rows(list(given), CALLS).outputs
        expected = scaled.kernel.rows(list(scaled.real(given, scaled.inputs)), CALLS).outputs
    expected = np.ldexp(expected[:count], np.array([each.shift for each in scaled.outputs], int)[:, None])
    gaps, is_answered = abs(found[:count] - expected), ~np.isnan(expected).any(axis=0)
    is_missed = (found[-1] == 0) != is_answered
    for port, gap in zip(block.output_ports, gaps, strict=True):
        is_missed |= bool(port.labels or port.is_truth) & (gap > 0)
    is_fair = is_answered & ~is_missed
    if is_missed.mean() > MOST_MISSES or not is_fair.any():
        raise Inexpressible(f"{is_missed.mean():.1%} of the calls tried would give another label or status, or none")
    # At a jump, rounding may give the other side's answer. That is rare, so it is stated and not refused.
    usual = np.quantile(gaps[:, is_fair], USUAL, axis=1).tolist()
    for port, error, values in zip(block.output_ports, usual, expected[:, is_fair], strict=True):
        if error > max(MOST_ERROR * np.ptp(values), 1):
            raise Inexpressible(f"`{port.name}` would be off by {error / max(np.ptp(values), 1):.0%} of its range")
    seeds = given[:, np.argsort(np.where(is_fair, -gaps, 0.0), axis=1)[:, :SEEDS].ravel()]
    settled = settled_errors(scaled, kernel)
    errors = (np.maximum(gaps[:, is_fair].max(axis=1), worst_errors(scaled, kernel, seeds)) + settled).tolist()
    is_fair &= (gaps <= np.array([*map(allowed_error, usual)])[:, None]).all(axis=0)
    # The self-test starts from a reset, so with state it takes the start of a run.
    rows = np.vstack([given, np.rint(np.nan_to_num(expected)), found[-1], is_fair]).T
    vectors = rows[RUNS // 8 * STEPS * bool(scaled.states) :][:VECTORS]
    return Trial(errors, usual, settled.tolist(), float(is_missed.mean()), words, vectors)


def _verify_ramps(scaled: Scaled, kernel: Kernel) -> None:
    """Refuses a state whose small steps are lost in rounding.

    No run is long enough to show this in an output, since a count of running hours takes years to matter. So it takes
    single steps, from states that are drawn from their whole ranges.
    """
    count, first = len(scaled.outputs), len(scaled.inputs)
    lanes, scales = min(RAMPS, CALLS * RUNS // len(scaled.states)), [*scaled.inputs, *scaled.states]
    raws = drawn(scales, np.random.default_rng(2), lanes)
    inputs, before = np.split(scaled.real(raws, scales), [first])
    after = scaled.kernel.rows([*inputs, *before], lanes).outputs[count:]
    later = scaled.kernel.rows([*inputs, *after], lanes).outputs[count:]
    found = kernel.rows(list(raws), lanes).outputs[count:-1]
    for place, scale in enumerate(scaled.states):
        steps, following = np.ldexp(np.diff([before[place], after[place], later[place]], axis=0), scale.shift)
        is_ramp = (abs(following - steps) < STEADY * abs(steps)) & (steps % 1 != 0)
        steps, taken = steps[is_ramp], (found[place] - raws[first + place])[is_ramp]
        # A difference beyond the rounding of a factor has another cause, such as a switch near its threshold.
        lost = np.minimum(abs(taken - steps), 2.0 ** (STATE_BITS - LONG))
        if lost.sum() > MOST_DRIFT * abs(steps).sum():
            step = math.ldexp(abs(steps).mean(), -scale.shift)
            raise Inexpressible(
                f"the state `{scaled.state_name(place)}` moves by {step:.3g} in a step, which is too little for its "
                "range; narrow that, lengthen the period, or count whole steps"
            )


def allowed_error(error: float) -> int:
    """A trial may pass by the very worst call, so a quarter is added."""
    return math.ceil(1.25 * error + 0.5) if error else 0
