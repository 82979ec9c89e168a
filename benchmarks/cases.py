"""One loop over many cases, beside NumPy and SciPy with all the cases in one vector, as they are quickest."""

from functools import partial

import numpy as np
from harness import COMPARISON, against, one_core, paired, table
from scipy.integrate import solve_ivp, trapezoid
from scipy.optimize import differential_evolution

import rulelang

TITLE = "Cases"
MODEL = """
system tank { input u; param drain = 1; param area = 2; state h = 1 in 0..20; h' = (u - drain * sqrt(h)) / area }
system law { input e; param kp = 1 in 0.1..5; param ki = 0.3 in 0.01..2; state i = 1; output u = kp * e + i; LAW }
simulate trials {
  time: 0..40; step: 0.1; cases: COUNT
  vary tank.drain in 0.7..1.3; vary tank.area in 1..3; vary wanted in 2..6
  law.e = wanted - tank.h; tank.u = law.u
  measure: tank.h; reference: wanted
}
tune best { adjust: law.kp, law.ki; minimize: mean(trials.iae); evaluations: 600 }
"""
TIMES, STEP = np.linspace(0, 40, 401, retstep=True)


def ours(law, count, name):
    return rulelang.loads(MODEL.replace("LAW", law).replace("COUNT", str(count)))[name]


def continuous_iae(run, kp=1.0, ki=0.3):
    """A column of gains gives a row for each candidate."""
    drain, area, wanted = run.tank.drain, run.tank.area, run.wanted
    shape = (2, np.size(kp), len(wanted))

    def rates(_, state):
        h, i = state.reshape(shape)
        return np.ravel([(kp * (wanted - h) + i - drain * np.sqrt(h)) / area, ki * (wanted - h)])

    states = solve_ivp(rates, (0, 40), np.ones(shape).ravel(), t_eval=TIMES, rtol=1e-7, atol=1e-7).y
    return trapezoid(abs(wanted[:, None] - states.reshape(*shape, -1)[0]), TIMES)


def sampled_iae(run, kp=1.0, ki=0.3):
    """One classical Runge-Kutta step for each sample."""
    drain, area, wanted = run.tank.drain, run.tank.area, run.wanted
    h = i = np.ones((np.size(kp), len(wanted)))
    e, iae = wanted - h, 0.0

    def rate(h, u):
        return (u - drain * np.sqrt(h)) / area

    for _ in TIMES[1:]:
        u, i = kp * e + i, i + ki * STEP * e
        a = rate(h, u)
        b = rate(h + STEP / 2 * a, u)
        c = rate(h + STEP / 2 * b, u)
        h = h + STEP / 6 * (a + 2 * (b + c) + rate(h + STEP * c, u))
        before, e = e, wanted - h
        iae += STEP / 2 * (abs(before) + abs(e))
    return iae


def their_tuning(iae, run):
    return differential_evolution(
        lambda gains: iae(run, *gains[:, :, None]).mean(axis=1),
        [(0.1, 5), (0.01, 2)],
        maxiter=19,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=0,
    )


LAWS = (
    ("sampled", "period: 0.1; next i = i + ki * e * dt", "NumPy by hand", sampled_iae),
    ("continuous", "i' = ki * e", "SciPy's `solve_ivp`", continuous_iae),
)


def compared():
    for kind, law, peer, iae in LAWS:
        for count in (100, 10_000):
            run = ours(law, count, "trials")
            np.testing.assert_allclose(run.iae, iae(run)[0], rtol=1e-4)
            our, their = paired(partial(ours, law, count, "trials"), partial(iae, run), runs=3)
            yield against(f"{kind}, one run of {count:,} cases", our, peer, their)
        run = ours(law, 200, "trials")
        our, their = paired(partial(ours, law, 200, "best"), partial(their_tuning, iae, run), runs=3)
        yield against(f"{kind}, tuning over 200 cases", our, f"`differential_evolution` and {peer}", their)


def section():
    with one_core():
        rows = list(compared())
    return f"""
A tank that drains as the root of its level is held by a PI law for 400 steps. Its drain, area and set point vary.
Tuning tries 600 pairs of gains. Our times include reading and compiling, and a run works out every metric and signal.
Of 10,000 cases it keeps only the metrics, and runs again if a signal is read.
The peers compute only the IAE, with all the cases and all the candidates of a generation in one array.

{table(COMPARISON, rows)}
"""
