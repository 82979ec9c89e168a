"""A plant found from its log and a PID designed for it, beside SysIdentPy and SciPy by hand."""

import gc
import math
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import COMPARISON, against, figure, one_core, peer, table
from scipy.optimize import differential_evolution, least_squares

import rulelang

TITLE = "Identification and design"
ROWS, PERIOD, NOISE, TRUE = 1000, 4, 0.05, (0.04, 0.06, 0.05, 0.05)
TANKS = """
  input pump
  param fill = FILL in 0.005..0.5; param fall = FALL in 0.005..0.5
  param feed = FEED in 0.005..0.5; param drain = DRAIN in 0.005..0.5
  state upper = 4 in 0..50; state lower = 4 in 0..50
  upper' = fill * pump - fall * sqrt(upper); lower' = feed * sqrt(upper) - drain * sqrt(lower)
  output level = lower
"""
LOOP = """
controller law {
  period: 4; input level; input wanted in 2..8; output pump in 0..10; measure: level; reference: wanted
  form: pid; minimize: mean(trial.iae) + mean(trial.travel)
}
simulate trial {
  time: 0..1196; step: 4; cases: 32; vary targets[3] in 2..8; vary plant.drain in 0.04..0.06
  wanted = targets[floor(t / 400)]; law.wanted = wanted; law.level = plant.level; plant.pump = law.pump
  measure: plant.level; reference: wanted; actuator: plant.pump
}
"""


def tanks(numbers):
    text = TANKS
    for name, value in zip(("FILL", "FALL", "FEED", "DRAIN"), numbers, strict=True):
        text = text.replace(name, str(value))
    return text


def stepped(upper, lower, pump, fill, fall, feed, drain, root):
    """One classical Runge-Kutta step, on plain numbers or on arrays."""

    def rates(upper, lower):
        flow = root(upper * (upper > 0))
        return fill * pump - fall * flow, feed * flow - drain * root(lower * (lower > 0))

    a, p = rates(upper, lower)
    b, q = rates(upper + PERIOD / 2 * a, lower + PERIOD / 2 * p)
    c, r = rates(upper + PERIOD / 2 * b, lower + PERIOD / 2 * q)
    d, s = rates(upper + PERIOD * c, lower + PERIOD * r)
    return upper + PERIOD / 6 * (a + 2 * (b + c) + d), lower + PERIOD / 6 * (p + 2 * (q + r) + s)


def free_run(numbers, pumps):
    state, levels, numbers = (4.0, 4.0), [], list(map(float, numbers))
    for pump in pumps.tolist():
        levels.append(state[1])
        state = stepped(*state, pump, *numbers, math.sqrt)
    return np.array(levels)


def timed(work):
    gc.collect()  # so that the last job's garbage is not timed
    start = time.process_time()
    return work(), time.process_time() - start


def identified(logs, body):
    frames = [pd.DataFrame({"time": PERIOD * np.arange(ROWS), "pump": pump, "level": level}) for pump, level in logs]
    text = f"""data first {{ time: time }}\ndata second {{ time: time }}
system plant {{ learn: first; {body} }}\nevaluate score {{ models: plant; by: test(second) }}"""
    model, reading = timed(lambda: rulelang.loads(text, data=dict(zip(("first", "second"), frames, strict=True))))
    seconds = reading + timed(lambda: model["plant"])[1]
    return model.evaluate("score.plant.rmse"), seconds


def their_grey_box(logs):
    (pump, level), (new_pump, new_level) = logs
    fit, seconds = timed(lambda: least_squares(lambda x: free_run(x, pump) - level, [0.1] * 4, bounds=(0.005, 0.5)))
    return np.sqrt(np.mean((free_run(fit.x, new_pump) - new_level)[ROWS // 20 :] ** 2)), seconds


def their_costs(run, logarithms):
    """A PID in velocity form, whose proportional and derivative parts see only the level. Each column is a candidate."""
    kp, ki, kd = np.exp(logarithms)[:, :, None]
    upper = lower = before = earlier = np.full((len(kp), len(run.wanted)), 4.0)
    pump, cost = 3.0, 0.0
    for index, wanted in enumerate(run.wanted.T):
        move = ki * PERIOD * (wanted - lower) - kp * (lower - before) - kd * (lower - 2 * before + earlier) / PERIOD
        pump, last = np.clip(pump + move, 0, 10), pump
        cost += PERIOD * abs(wanted - lower) / (1 + (index in (0, len(run.t) - 1))) + abs(pump - last) * (index > 0)
        earlier, before = before, lower
        upper, lower = stepped(upper, lower, pump, *TRUE[:3], run.plant.drain, np.sqrt)
    return cost.mean(axis=1)


def designs():
    def ours():
        model = rulelang.loads(f"system plant {{ {tanks(TRUE)} }}{LOOP}")
        return model, model.evaluate("law.value")

    (model, cost), seconds = timed(ours)
    search = partial(differential_evolution, vectorized=True, updating="deferred", polish=False, rng=0)
    run = model["trial"]
    found, their_seconds = timed(lambda: search(partial(their_costs, run), [(-3, 5), (-7, 2), (-3, 7)]))
    return (cost, seconds), (found.fun, their_seconds)


def compared():
    generator = np.random.default_rng(0)
    pumps = generator.uniform(1, 5, (2, ROWS // 25)).repeat(25, axis=1)
    logs = np.array([(each, free_run(TRUE, each) + generator.normal(0, NOISE, ROWS)) for each in pumps])
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "logs.npy"), logs)
        arx, narx = peer("sysidentpy_models.py", path)
    ports = "input pump; output level"
    for body in (f"{ports}; form: first_order", tanks([0.2] * 4)):  # These load all that is needed.
        identified(logs, body)
    yield "fit the equations' 4 params", identified(logs, tanks([0.1] * 4)), "`least_squares`", their_grey_box(logs)
    yield "find a linear model", identified(logs, f"{ports}; form: linear"), "SysIdentPy's ARX", arx
    yield "find a model of any form", identified(logs, ports), "SysIdentPy's NARX", narx
    ours, theirs = designs()
    yield "design a PID", ours, "`differential_evolution` and NumPy by hand", theirs


def section():
    with one_core():
        rows = [
            (*against(work, ours, name, theirs), figure(error), figure(their_error))
            for work, (error, ours), name, (their_error, theirs) in compared()
        ]
    return f"""
Two tanks in a row drain as the roots of their levels. A model is found from a log of {ROWS:,} rows, and its result is the RMS
error of a free run over a second log. The noise alone gives {NOISE}. SciPy's `least_squares` has one start, and a Runge-Kutta
loop in Python. SysIdentPy gets its best of 2, 5, 10 and 20 lags on the second log, and only that fit is timed.
A PID's result is its mean IAE plus travel over 32 cases. Less is better in both.
Each is timed once, in CPU time, and ours includes reading and compiling.

{table((*COMPARISON, "Our result", "Its result"), rows)}
"""
