"""The parts of identification: logs, free runs and their slopes, and the fits."""

import re

import numpy as np
import pytest
from scipy import signal
from scipy.optimize import lsq_linear
from systems.plants import NOISE, TIMES, lagged, moves

from rulelang.blocks.system.estimates import Estimates
from rulelang.stdlib.control.identification.compiled import CompiledRunner
from rulelang.stdlib.control.identification.fits import Fit, Unknown
from rulelang.stdlib.control.identification.forms import Lags, LocalModels, Scaling
from rulelang.stdlib.control.identification.glitches import glitches
from rulelang.stdlib.control.identification.linear import LinearRunner
from rulelang.stdlib.control.identification.logs import Experiment, Log
from rulelang.stdlib.control.identification.marquardt import descended
from rulelang.stdlib.control.identification.runs import Grid
from rulelang.stdlib.control.identification.search import Identified
from rulelang.stdlib.control.identification.subspace import Subspace


@pytest.mark.parametrize("is_pulse", [True, False])
def test_a_spike_that_an_input_causes_is_no_glitch(is_pulse):
    u, y = (TIMES == 30) if is_pulse else (TIMES >= 30), (50 if is_pulse else 31) == TIMES
    assert not glitches(Log([Experiment(TIMES, 1.0 * u[:, None], 1.0 * y[:, None])])).any()


def test_a_gain_is_known_though_the_edges_of_its_rule_are_not():
    """A rule whose ramp spans the whole log is a parabola, wherever its edges are. This one is y = u^2 / 2."""
    model = LocalModels(Scaling((101325.0,), (1.0,), (1e6,), (1.0,), 12.0), 1, 1)
    fixed = {"dead_time1": 0.0, "floor1": -np.inf, "ceiling1": np.inf, "rule1_on_u1": 1.0}
    free = {"x1_x1": -1.0, "x1_u1": -1.0, "x1_bias": -0.5, "rule1_edge": -1.0, "rule1_width": 6.0, "rule1_x1": 3.0}
    numbers = [Unknown(each, (fixed | free).get(each, 0.0), is_free=each in free) for each in model.names]
    y = 1e6 - 20 + lagged(moves(0) ** 2 / 4, delay=0) + 0.01 * NOISE
    fit = Fit(CompiledRunner(model, "numpy"), Log([Experiment(TIMES, 101325 + moves(0)[:, None], y[:, None])]), numbers)
    report = Estimates(Identified(fit, (), "fuzzy"), ["u"], ["y"], "steps").summary()
    assert "from 101324 and fully at 101330." in report
    levels, gains, errors = np.array(re.findall(r"at u = (\S+) +(\S+) +(\S+)", report), float).T
    assert gains == pytest.approx(levels - 101325, abs=0.01)
    assert 0 < errors.min() <= errors.max() < 0.02


def test_a_subspace_gives_the_poles_of_two_resonances():
    u, below = np.random.default_rng(0).normal(size=100).repeat(4), np.polymul((100, 6, 1), (9, 0.9, 1))
    log = Log([Experiment(np.arange(400.0), u[:, None], lagged(u, below, 0)[:, None])])
    rates = Subspace(log, Scaling((0.0,), (1.0,), (20.0,), (1.0,), 1.0), [0.0], 1.0).rates(4)
    assert np.sort(np.linalg.eigvals(rates[:, :4])) == pytest.approx(np.sort(np.roots(below)), rel=0.01)


@pytest.mark.parametrize("times", [TIMES[:40], TIMES[:40] ** 1.1], ids=["even", "uneven"])
def test_a_linear_run_and_its_slopes_are_those_of_the_compiled_equations(times):
    model = LocalModels(Scaling((2.0, 1.0), (1.5, 3.0), (20.0, 5.0), (2.0, 4.0), 7.0), 3, 0)
    numbers = np.array([1.3, 0.2, *[-np.inf, np.inf] * 2, *NOISE[:18] / 2])
    grid = Grid.of(Experiment(times, NOISE[:80].reshape(40, 2), np.zeros((40, 2))), 1.0, None)
    found, free = [], np.flatnonzero(np.isfinite(numbers))
    for runner in (LinearRunner(model), CompiledRunner(model, "numpy")):
        run = runner.run(numbers, NOISE[:3], grid)
        found.append(np.append(run.outputs, runner.slopes(run, free)))
    assert np.allclose(*found)


def test_a_descent_ends_where_bounded_least_squares_does():
    matrix, wanted, bounds = NOISE[:120].reshape(30, 4), 5 * NOISE[130:], (np.full(4, -0.3), np.full(4, 0.6))
    found = descended(lambda x: matrix @ x - wanted, lambda _: matrix.T, np.zeros(4), bounds, np.zeros(4), 30, 1e-12)
    expected = lsq_linear(matrix, wanted, bounds, "bvls")
    assert found == pytest.approx(expected.x, abs=1e-6)
    assert expected.active_mask.any()


def test_a_number_that_stops_at_its_bound_is_a_plain_float():
    """NumPy's would be written into the equations as `np.float64(...)`."""
    fit = Fit(None, None, [Unknown("edge", 0.0, 1.0, np.float64(0), np.float64(1))])
    assert repr(fit.with_values([2.0]).unknowns[0].value) == "1.0"


@pytest.mark.parametrize(("rate", "is_fragile"), [(-0.1, False), (0.0, False), (0.1, True)])
def test_a_fit_that_balances_an_unstable_state_is_fragile(rate, is_fragile):
    model = LocalModels(Scaling((0.0,), (1.0,), (0.0,), (1.0,), 1.0), 1, 0)
    values = {"floor1": -np.inf, "ceiling1": np.inf, "x1_x1": rate}
    log = Log([Experiment(TIMES[:64], np.zeros((64, 1)), np.zeros((64, 1)))])
    fit = Fit(LinearRunner(model), log, [Unknown(each, values.get(each, 0.0)) for each in model.names])
    assert fit.is_fragile == is_fragile


def test_a_fit_that_runs_away_on_its_inputs_in_reverse_is_fragile():
    """It grows only sixfold in half of the log, and its input moves only in the last rows."""
    model = LocalModels(Scaling((0.0,), (1.0,), (0.0,), (1.0,), 1.0), 1, 0)
    values = {"floor1": -np.inf, "ceiling1": np.inf, "x1_x1": 0.055, "x1_u1": 1.0}
    log = Log([Experiment(TIMES[:64], 1.0 * (TIMES[:64, None] > 55), np.zeros((64, 1)))])
    assert Fit(LinearRunner(model), log, [Unknown(each, values.get(each, 0.0)) for each in model.names]).is_fragile


def test_no_opening_is_held_out():
    log = Log([Experiment(TIMES[:40], np.zeros((40, 1)), np.zeros((40, 1)))] * 2)
    assert log.stretches(2).tolist() == [-1] * 2 + [0] * 38 + [-1] * 2 + [1] * 38


def test_the_slopes_of_a_run_are_those_of_finite_differences():
    runner = LinearRunner(Lags((0.0,), 1, 2))
    grid = Grid.of(Experiment(TIMES[:40], moves(0)[:40, None], np.zeros((40, 1))), 1.0, None)
    point = np.array([20, 2, 4, 3.3, 0.4, 0.1, -0.2])

    def outputs(at):
        return runner.run(at[:5], at[5:], grid).outputs[:, 0]

    expected = np.transpose([(outputs(point + each) - outputs(point - each)) / 2e-6 for each in 1e-6 * np.eye(7)])
    assert (
        pytest.approx(expected, abs=1e-6) == runner.slopes(runner.run(point[:5], point[5:], grid), np.arange(5))[:, 0].T
    )


def test_a_drift_lasts_though_the_output_is_read_in_every_second_row():
    outputs = np.where(TIMES % 2, np.nan, np.sin(TIMES / 20))
    log = Log([Experiment(TIMES, np.zeros((160, 1)), outputs[:, None])])
    numbers = [Unknown("", each) for each in (0.0, 1.0, 5.0, 0.0)]
    assert Fit(LinearRunner(Lags((0.0,), 1, 1)), log, numbers).memory > 10


@pytest.mark.parametrize(("gain", "offset", "is_noise"), [(2.0, 0.0, True), (2.05, 0.0, False), (2.0, 0.1, False)])
def test_white_errors_are_not_noise_if_they_follow_an_input(gain, offset, is_noise):
    random, times = np.random.default_rng(1), np.arange(1500.0)
    inputs = random.normal(size=1500)
    fading = np.exp(-4)  # in one row, with a time constant of a quarter
    outputs = signal.lfilter([0, 2 * (1 - fading)], [1, -fading], inputs - inputs[0]) + random.normal(0, 0.1, 1500)
    log = Log([Experiment(times, inputs[:, None], outputs[:, None])])
    numbers = [Unknown("", each) for each in (offset + (gain - 2) * inputs[0], gain, 0.25, 0.0)]
    assert Fit(LinearRunner(Lags((inputs[0],), 1, 1)), log, numbers, fineness=8).leaves_only_noise == is_noise


@pytest.mark.parametrize(("start", "jitter"), [(1.7e9 + 0.37, 0), (0, 0.03)])
def test_a_row_belongs_to_its_period_though_its_stamp_is_a_little_off(start, jitter):
    random = np.random.default_rng(0)
    ticks = start + 0.01 * (TIMES + random.normal(0, jitter, len(TIMES)))
    grid = Grid.of(Experiment(ticks - ticks[0], TIMES[:, None], TIMES[:, None]), 0.01, 0.01)
    assert grid.rows.tolist() == grid.experiment.held(0, grid.times[:-1]).tolist() == TIMES.tolist()


def test_a_thinned_log_keeps_readings_that_are_seldom_taken():
    thinned = Experiment(TIMES, TIMES[:, None], np.where(TIMES % 10 == 3, TIMES, np.nan)[:, None]).thinned(4)
    assert thinned.times[thinned.outputs[:, 0] == thinned.times].tolist() == list(range(3, 160, 10))
    assert thinned.integral(0, thinned.times).tolist() == pytest.approx(thinned.times * (thinned.times - 1) / 2)
