"""Tuning a closed loop and stepping a controller, beside the bare inferences of fuzzylite (Debian's package)."""

import re
import time

import numpy as np
from fuzzy import fuzzylite_row, gaussian_surface, surface_as_fll
from harness import COMPARISON, ROOT, against, figure, one_core, seconds, table

import rulelang

TITLE = "Closed loops"
MOTOR = ROOT / "models/control/motor.model"
INFERENCES = 5000 * 1000  # simulations, and steps in each
STEPS = 200_000
SEEDS = 10


def step_times(loop):
    """Each includes one reading of the clock."""
    times, step, now = [], loop.step, time.perf_counter_ns
    for error in np.random.default_rng(0).uniform(-100, 100, STEPS).tolist():
        start = now()
        step(error=error)
        times.append(now() - start)
    return np.array(times) * 1e-9


def with_bells():
    """The motor's model and fuzzylite's rules, with bells for the output's terms."""
    surface = re.sub(r"gaussian\((.*?), .*?\)", r"bell(\1, 0.17, 2)", gaussian_surface())
    model = MOTOR.read_text().replace('use "../fuzzy/surface.model"', "") + surface[: surface.index("\nexpect")]
    return model, re.sub(r"Gaussian (\S+) .*", r"Bell \1 0.17 2", surface_as_fll(has_gaussian_outputs=True))


def section():
    model = rulelang.load(MOTOR)
    with one_core():
        their_row = fuzzylite_row(surface_as_fll(), model["surface"])
        tuning = seconds(lambda: rulelang.load(MOTOR)["best_fuzzy"], runs=5)
        bells, their_bells = with_bells()
        their_bell_row = fuzzylite_row(their_bells, rulelang.loads(bells)["surface"])
        bell_tuning = seconds(lambda: rulelang.loads(bells)["best_fuzzy"], runs=1)
        steps = step_times(model["fuzzy_pi"].start())
    models = [rulelang.load(MOTOR, seed=seed) for seed in range(SEEDS)]
    values = {name: [each[name].value for each in models] for name in ("best_fuzzy", "best_pid")}
    rows = [
        against("from text to the tuned result", tuning, "fuzzylite 6 (C++), inferences alone", their_row * INFERENCES),
        against("the same, with bells for output terms", bell_tuning, "fuzzylite", their_bell_row * INFERENCES),
        against("`step()` from Python, median", np.median(steps), "fuzzylite's mean row, in C++", their_row),
        against("`step()`, 99.9th percentile", np.quantile(steps, 0.999), "fuzzylite's mean row, in C++", their_row),
    ]
    quality = [
        (title, figure(model[name].before), *(figure(pick(values[name])) for pick in (min, np.median, max)))
        for title, name in (("fuzzy PI", "best_fuzzy"), ("PID", "best_pid"))
    ]
    return f"""
[The motor's](../models/control/motor.model) 49-rule controller has its three gains and all its terms tuned over 5,000
simulations of 1,000 steps. Our time includes reading, compiling and stepping the motor, which is linear and so takes one
matrix product a step. fuzzylite's is its time for a row of the same rules, times five million.

{table(COMPARISON, rows)}

The ITAE that the same budget reaches, with at most 2% overshoot, over {SEEDS} seeds:

{table(("Controller", "As written", "Best", "Median", "Worst"), quality)}
"""
