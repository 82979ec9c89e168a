"""How far from the interpreter's a slow state settles, which no trial run is long enough to show.

A state that forgets the fraction f of its value in a step gathers the rounding of 1 / f steps. For several states,
whose change in a step has the Jacobian A, the errors e of a step move their rest by the d for which A d + e = 0.
"""

from typing import Any

import numpy as np

from rulelang.backends.kernel import Kernel
from rulelang.formats.c.integer.scaling import LONG, STATE_BITS, Scaled, drawn

LANES = 8192
MOST_GROUPS = 128  # Past this, states share a row of the Jacobian.
MOST_NUMBERS = 250_000  # in the Jacobians of all lanes
NUDGE = 2.0**14  # whole units of a state
SLOWEST = 1e-9  # What forgets less than this in a step is an integrator, and has no rest.


def settled_errors(scaled: Scaled, kernel: Kernel) -> Any:
    """Of each output, in its whole units. `kernel` runs `scaled.program`."""
    count, first = len(scaled.outputs), len(scaled.inputs)
    owners = np.arange(len(scaled.states))
    for line in scaled.lines:  # At rest, the samples of a delay are alike.
        owners[line] = line.start
    rounded = [place for place, each in enumerate(scaled.states) if each.shift]  # Counts and modes are exact.
    if not rounded:
        return np.zeros(count)
    rows = np.unique(owners[rounded], return_inverse=True)[1] % MOST_GROUPS
    groups = np.zeros((rows.max() + 1, len(owners)))
    groups[rows, rounded] = 1.0
    scales = [*scaled.inputs, *scaled.states]
    raws = drawn(scales, np.random.default_rng(3), min(LANES, MOST_NUMBERS // groups.size + 16))
    shifts = np.array([each.shift for each in (*scaled.outputs, *scaled.states)], int)[:, None]

    def exact(nudge: Any) -> Any:
        """The outputs, and the change of each group."""
        given = np.vstack([raws[:first], raws[first:] + nudge[:, None]])
        found = np.ldexp(scaled.kernel.rows(list(scaled.real(given, scales)), raws.shape[1]).outputs, shifts)
        return np.vstack([found[:count], groups @ (found[count:] - given[first:])])

    middle = exact(np.zeros(len(owners)))
    up, down = (np.array([exact(x * each) - middle for each in groups]).T / x for x in (NUDGE, -NUDGE))
    slopes = np.nan_to_num(np.where(abs(up) < abs(down), up, down))  # The steeper side may hold a jump.
    errors = groups @ (kernel.rows(list(raws), raws.shape[1]).outputs[count:-1] - raws[first:]) - middle[count:]
    # A difference beyond the rounding of a factor has another cause, such as a switch near its threshold.
    errors = np.where(abs(errors) <= 2.0 ** (STATE_BITS - LONG + 1), errors, 0.0)
    left, rates, right = np.linalg.svd(slopes[:, count:])
    errors, changes = (np.einsum("lij,il->lj", left, each) for each in (errors, np.nan_to_num(middle[count:])))
    # A state that is only passing gathers errors for no longer than it takes to cross its range.
    gathered = errors / np.where(rates > SLOWEST, np.maximum(rates, abs(changes) / 2.0**STATE_BITS), np.inf)
    return abs(np.einsum("loi,lji,lj->lo", slopes[:, :count], right, gathered, optimize=True)).max(axis=0)
