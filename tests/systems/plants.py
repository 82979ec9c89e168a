"""A known plant and its input, for the tests of identification."""

import numpy as np
from scipy import signal

TIMES = np.arange(160.0)
NOISE = np.random.default_rng(5).normal(size=160)


def moves(seed):
    return np.repeat(np.append(0, np.random.default_rng(seed).uniform(0, 4, 9)), 16)


def lagged(u, below=(12, 1), delay=3.5):
    """20 + 2 exp(-delay s) / below. It is exact at the rows, by way of half steps."""
    late = np.append(np.zeros(int(2 * delay)), np.repeat(u, 2))[: 2 * len(u)]
    return 20 + signal.lsim(([2], below), late, np.arange(len(late)) / 2, interp=False)[1][::2]
