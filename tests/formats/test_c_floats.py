"""Single-precision C over long runs and at thresholds, against closed forms and the interpreter."""

import math

import numpy as np
import pytest
from backends.compiling import STRICT, run

import rulelang
from rulelang.formats.c import export

LIBRARY = 'use "rulelang:pid.model"\nsystem pi_control { copy: pid(kp: 2, ki: 0.001) }\n'


def system(body):
    return rulelang.loads(f"{LIBRARY}system s {{ {body} }}")["s"]


def printed(block, folder, statements):
    """Fused multiplications are allowed, as they are by default on a board."""
    for suffix, text in export(block.value, "s.h", single=True, self_test=False).items():
        (folder / f"s{suffix}").write_text(text)
        assert "double" not in text
    main = f"int main(void) {{ s_inputs in; s_outputs out; {statements} return 0; }}"
    (folder / "main.c").write_text(f'#include <stdio.h>\n#include "s.c"\n{main}\n')
    flags = [*STRICT, "-Wconversion", "-Wdouble-promotion", "-O1", "-ffp-contract=fast"]
    run("gcc", *flags, "main.c", "-lm", "-o", "program", folder=folder)
    return list(map(float, run("./program", folder=folder).split()))


def outputs(block, folder, steps, u="1", shown="k == last"):
    step = f"in.u = (float)({u}); if (s_step(&state, &in, &out)) return 1;"
    loop = f'for (long k = 0; k <= last; k++) {{ {step} if ({shown}) printf("%.9g ", (double)out.y); }}'
    return printed(block, folder, f"s_state state; const long last = {steps}; s_reset(&state); {loop}")


SLOW = "period: 0.001; input u; state x = 20; output y = x; "
WAITING = "period: 0.1; input u in 0..1; state x = 0; output x; "
SETTLED = 80 - 60 * math.exp(-1)  # after one time constant
LONG_RUNS = {
    "filter": (SLOW + "next x = x + dt / 600 * (u - x)", 7_200_000, "80", 80 - 60 * math.exp(-12)),
    "weighted filter": (SLOW + "a = dt / (u + dt); next x = (1 - a) * x + a * 80", 600_000, "600", SETTLED),
    "exact filter": (SLOW + "a = exp(-dt / u); next x = a * x + (1 - a) * 80", 600_000, "600", SETTLED),
    "root of a sum": (SLOW + "next x = sqrt(x^2 + dt * u)", 500_000, "1", 30),
    "two states in a ring": (SLOW + "state z = 20; next z = x; next x = z + u * dt", 2_000_000, "0.001", 21),
    "clamped": (SLOW + "next x = if u > 0 then clamp(x + u * dt, 0, 100) else 0", 2_000_000, "0.0005", 21),
    "counter": ("period: 1; input u; state n = 16777000; output y = mod(n, 7); next n = n + u", 999, "1", 16777999 % 7),
    "wave": ("period: 0.001; input u; state t = 1e5; output y = sin(pi * t); next t = t + dt", 250, "1", 0.5**0.5),
    "pid": ("period: 0.01; input u; output y = pi_control(u)", 2_000_000, "k < 1000 ? 1e4 : 0.1", 100.2 + 1.999),
}


@pytest.mark.parametrize("case", LONG_RUNS)
def test_a_state_keeps_its_small_steps(case, tmp_path):
    body, steps, u, expected = LONG_RUNS[case]
    assert outputs(system(body), tmp_path, steps, u) == pytest.approx([expected], rel=1e-6)


def test_a_ten_hour_timer_runs_out_on_time(tmp_path):
    body = "period: 0.001; input u; state t = 0; next t = if u > 0 then t + dt else 0; output y = t >= 36000"
    assert outputs(system(body), tmp_path, 36_000_005, shown="k == last - 10 || k == last") == [0, 1]


@pytest.mark.parametrize(("period", "end"), [(0.1, 1), (0.1, 0.3), (0.01, 0.7), (0.001, 2)])
def test_a_timer_that_lands_on_its_threshold_has_the_period_that_it_has_in_doubles(period, end, tmp_path):
    block = system(f"period: {period}; input u; state t = 0; output y = t; next t = if t >= {end} then 0 else t + dt")
    times = [0.0]
    for _ in range(4100):
        times.append(0.0 if times[-1] >= end else times[-1] + period)
    assert outputs(block, tmp_path, 4100, shown="1") == pytest.approx(times, abs=1e-6)


def test_a_held_input_is_compared_as_it_was_written(tmp_path):
    block = system("period: 1; input u; state held = 1; output y = held <= 0.1; next held = if u > 0 then u else held")
    assert outputs(block, tmp_path, 1, "0.1") == [1]


def answers(block, folder, values):
    calls = 'in.x = (float)xs[i]; printf("%.9g ", s_run(&in, &out) ? -1.0 : (double)out.y);'
    listed = ", ".join(map(repr, values))
    return printed(
        block, folder, f"const double xs[] = {{{listed}}}; for (int i = 0; i < {len(values)}; i++) {{ {calls} }}"
    )


def test_an_input_on_a_threshold_of_a_tree_takes_its_own_branch(tmp_path):
    branches = "< 0 -> 1; 0..0.1 -> 2; 3 -> 3; >= 5.3 -> 4; otherwise -> 5"
    block = rulelang.loads(f"tree s {{ input x; output y; split x {{ {branches} }} }}")["s"]
    assert answers(block, tmp_path, [-1e-30, 0, 0.1, 0.100001, 3, 5.29999, 5.3]) == [1, 2, 2, 5, 3, 5, 4]


def learned(kind, x, settings=""):
    data = {"d": {"x": x, "y": np.array(["off", "on"])[np.arange(len(x)) // 6 % 2]}}
    text = f"data d {{ target: y; column x {{ scale: interval }} }}\n{kind} s {{ learn: d; {settings} }}"
    return rulelang.loads(text, data=data)["s"]


@pytest.mark.parametrize(
    ("kind", "settings"), [("tree", "algorithm: id3; prepare: standardize"), ("forest", "trees: 5")]
)
def test_the_training_rows_keep_their_answers(kind, settings, tmp_path):
    x = (100 + 0.1 * np.arange(96)).round(1).tolist()
    block = learned(kind, x, settings)
    expected = [float(block(each) == "on") for each in x]
    assert 0 < sum(expected) < len(x) and answers(block, tmp_path, x) == expected


@pytest.mark.parametrize(
    ("kind", "settings"), [("tree", ""), ("tree", "prepare: standardize"), ("forest", "trees: 3"), ("knn", "")]
)
@pytest.mark.parametrize(("start", "step"), [(1710500000, 5), (48.1234, 1e-6)], ids=["Unix times", "latitudes"])
def test_data_finer_than_floats_is_refused(kind, settings, start, step):
    block = learned(kind, (start + step * np.arange(48)).round(6), settings)
    with pytest.raises(rulelang.Error, match="turns on `x` near"):
        export(block.value, "s.h", single=True, self_test=False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("input u; output y = u > 1710500300", "`u` near 1710500300, where floats are 128 apart"),
        ("input u; output y = (u - 1.7e9) / 60", "`u` near 1700000000"),
        ("input u in 0..1e30; output y = u > 1710500032", "`u` near 1710500032"),
        ("input u; output y = u / 3600 >= 475139", "`u` near 1710500400"),
        ("input u; output y = u == 123456789", "`u` near 123456789"),
        ("input u; output y = u > 1000000.01", "`u` near 1000000.01"),
        ("input u in 0..2e9; input start in 0..2e9; output y = u - start > 5", "may pass 16777216"),
        (SLOW + "next x = log(exp(x) + dt * u)", "the state `x` adds up"),
        (
            "period: 0.1; input u in 0..1; state x = 0; output x; next x = if u > 0.99 then [x + dt, 0][floor(u / 2)] else x",
            "adds up",
        ),
        (WAITING + "next x = if held(u > 0.98, 3600) then (x^1.5 + dt * sqrt(x + 1))^(1 / 1.5) else x", "`x` adds up"),
        (WAITING + "state n = 0; next n = n + 1; next x = [x + dt * (n == 5000), 0][floor(u / 2)]", "`x` adds up"),
        (SLOW + "next x = atan2(sin(x + u * dt), cos(x + u * dt))", "the state `x` adds up"),
        (SLOW + "a = 0.5^(dt / u); next x = a * x + (1 - a) * 80", "the state `x` adds up"),
    ],
)
def test_what_floats_cannot_do_is_refused_by_name(body, message):
    with pytest.raises(rulelang.Error, match=message):
        export(system(body).value, "s.h", single=True, self_test=False)


@pytest.mark.parametrize(
    "body",
    [
        "input u; output y = abs(u) > 3.14159265",
        "input u; output y = 1 + 1e-9 * u",
        "input u in 0..4e7; output y = u > 2e7",
    ],
)
def test_ordinary_thresholds_are_exported(body):
    assert "s_run" in export(system(body).value, "s.h", single=True, self_test=False)[".h"]


@pytest.mark.parametrize("test", ["x - start > 5", "x > start + 5"])
def test_a_time_too_large_for_its_differences_is_a_bad_input(test, tmp_path):
    block = system(f"input x; input start; output y = {test}")
    calls = 'in.start = 100; in.x = 106; printf("%d ", s_run(&in, &out)); printf("%d ", (int)out.y);'
    assert printed(block, tmp_path, calls + 'in.x = 1.7e9f; printf("%d", s_run(&in, &out));') == [0, 1, 1]
