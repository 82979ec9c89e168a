"""C with no floating point, against the interpreter: on this machine under a sanitizer, and on an ATmega328P."""

import re
import subprocess

import numpy as np
import pytest
from outside import needs

import rulelang
from rulelang.formats.c.integer import export_integer

TERMS = ["nb", "ns", "ze", "ps", "pb"]


def variable(side, name, size, shape="triangle({0}, {1}, {2})"):
    terms = (
        f"{x} = {shape.format(*((at + k) * size / 2 for k in (-3, -2, -1)), size / 5)}" for at, x in enumerate(TERMS)
    )
    return f"{side} {name} in -{size}..{size} {{ {'; '.join(terms)} }}\n"


def grid(*head, cell=lambda i, j: min(max(i + j - 2, 0), 4)):
    rules = (
        f"if e is {a} and de is {b} then u is {TERMS[cell(i, j)]}\n"
        for i, a in enumerate(TERMS)
        for j, b in enumerate(TERMS)
    )
    return f"fuzzy b {{\n{''.join(head)}{''.join(rules)}}}\n"


INPUTS = variable("input", "e", 10) + variable("input", "de", 3)
BELLS = [
    variable(*each, "gaussian({1}, {3})") for each in (("input", "e", 10), ("input", "de", 3), ("output", "u", 100))
]
MAMDANI = grid(INPUTS, variable("output", "u", 100))
SCATTERED = grid(INPUTS, variable("output", "u", 100), cell=lambda i, j: (2 * i + j) % 5)
FUZZY = {
    "gaussian": grid(*BELLS),
    "product": grid("implication: product\n", INPUTS, variable("output", "u", 100)),
    "sampled": f"""fuzzy b {{ aggregation: bounded_sum; {INPUTS} {variable("output", "u", 100)}
        if e is not ze then u is nb; if e is ze or de is ps then u is ns }}""",
    "sugeno": grid(INPUTS, "output u in -100..100 { nb = -90; ns = 2 * e - 30; ze = e - de; ps = 41.7; pb = 100 }\n"),
    "three": grid(INPUTS, variable("input", "w", 1), variable("output", "u", 100), "if w is pb then u is ze\n"),
}
PID = """
use "rulelang:pid.model"
system loop { copy: pid(period: 0.01, kp: 2.5, ki: 0.3, kd: 0.1, low: 0, high: 100) }
system b {
  period: 0.01
  input e in -50..50
  output u = loop(e)
}"""
INDUSTRIAL = """
use "rulelang:industrial_pid.model"
system loop { copy: industrial_pid(period: 0.1, low: 0, high: 100) }
system b {
  period: 0.1
  input wanted in 0..120
  input heat in 0..120
  output u = loop(setpoint: wanted, measurement: heat, kp: 3, ki: 0.1, kd: 1)
}"""
MODES = """
system b {
  period: 0.1
  input heat in 0..120
  input go in {false, true}
  state mode in {idle, warming, fault} = idle
  if held(heat > 95.3, 0.3) then mode is fault
  if mode is idle and rose(go) then mode is warming
  if mode is fault and not go then mode is idle
  output mode
  output power = if mode is warming then clamp(20 * (60 - heat), 0, 100) else 0
}"""


def run(folder, *command, given=None):
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def write(text, folder, self_test=False):
    (folder / "b.model").write_text(text)
    block = rulelang.load(folder / "b.model")["b"]
    texts = export_integer(block.value, "b.h", self_test=self_test).texts
    for suffix, each in texts.items():
        (folder / f"b{suffix}").write_text(each)
    return block, texts[".h"]


def scale(header, name):
    found = re.search(rf"b_{name}_SCALE (\S+)", header)
    return float(found[1]) if found else 1.0


def stated(header, name):
    return float(re.search(rf"Worst error of {name}: (\S+),", header)[1])


def answers(folder, header, columns, outputs):
    """The status and the outputs of a call for each row, with the floating-point unit forbidden."""
    needs("gcc")
    has_state = "b_step" in header
    reads = "".join(f"in.{name} = x[{at}];" for at, name in enumerate(columns))
    (folder / "main.c").write_text(f"""#include <stdio.h>
        #include "b.h"
        int main(void) {{
            b_inputs in = {{0}}; b_outputs out = {{0}}; int x[3]; {"b_state state; b_reset(&state);" * has_state}
            while (scanf("{"%d" * len(columns)}", x, x + 1, x + 2) > 0) {{
                {reads}
                printf("%d", {"b_step(&state," if has_state else "b_run("} &in, &out));
                printf("{" %d" * len(outputs)}\\n", {", ".join(f"out.{each}" for each in outputs)});
            }}
        }}""")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wno-format-extra-args", "-mgeneral-regs-only"]
    run(folder, "gcc", *strict, "-fsanitize=undefined", "-fno-sanitize-recover", "b.c", "main.c")
    raws = np.rint([np.multiply(each, scale(header, name)) for name, each in columns.items()]).astype(int)
    found = run(folder, "./a.out", given=" ".join(map(str, raws.T.ravel())))
    statuses, *results = np.array(found.split(), float).reshape(-1, len(outputs) + 1).T
    passed = {name: raw / scale(header, name) for name, raw in zip(columns, raws, strict=True)}
    return passed, statuses, [each / scale(header, name) for name, each in zip(outputs, results, strict=True)]


@pytest.mark.parametrize("kind", FUZZY)
def test_a_fuzzy_block_keeps_its_stated_error_for_any_word(kind, tmp_path):
    block, header = write(FUZZY[kind], tmp_path)
    names = ["e", "de", "w"][: 2 + (kind == "three")]
    words = np.random.default_rng(5).integers(-36000, 36000, (3, 4000)).clip(-32768, 32767)
    columns = {name: each / scale(header, name) for name, each in zip(names, words, strict=False)}
    passed, statuses, [found] = answers(tmp_path, header, columns, ["u"])
    assert not statuses.any()
    assert abs(found - block(**passed)).max() <= stated(header, "u") <= 0.005 * 200


@pytest.mark.parametrize(("text", "names"), [(PID, ["e"]), (INDUSTRIAL, ["wanted", "heat"])], ids=["pid", "industrial"])
def test_a_pid_does_not_drift(text, names, tmp_path):
    block, header = write(text, tmp_path)
    steps = np.arange(20_000)
    swing = 0.02 + np.sin(steps / 900) * 3 + 20 * (steps // 500 == 7)
    columns = dict(zip(names, [swing] if len(names) == 1 else [60 + swing, 60 + np.cos(steps / 70)], strict=True))
    passed, statuses, [found] = answers(tmp_path, header, columns, ["u"])
    session = block.start()
    expected = np.array([session.step(*each) for each in zip(*passed.values(), strict=True)])
    assert not statuses.any() and np.ptp(expected) > 50
    # The stated error is that of runs thirty times as long.
    assert abs(found - expected).max() <= min(stated(header, "u"), 0.05) and stated(header, "u") <= 0.005 * 100


@pytest.mark.parametrize(
    ("body", "columns"),
    [
        (
            "input x in 0..10; input y in 0..10; output u = x * y / (0.003 + abs(x - 7.7) + abs(y - 5))",
            {"x": 7.7 + np.arange(-9, 10) / 2048, "y": np.full(19, 5.0)},
        ),
        ("input x in 0..100; output u = if held(x > 5, 600) then sqrt(x) else 0", {"x": np.linspace(6, 9, 6500)}),
        ("input x in 0..100; state f = 0; next f = f + dt * (x - f) / 3000; output u = f", {"x": np.full(9000, 77.0)}),
        ("input x in -5..120; output u = interpolate(x, [0, 10, 35.5, 100], [3, -7, 50, 51])", {"x": np.r_[-5:120.0]}),
        ("input x; input y in 30..90; output u = y - x", {"x": np.r_[-250:250.0], "y": np.full(500, 47.3)}),
    ],
    ids=["narrow peak", "long timer", "slow filter", "table", "measure with no range"],
)
def test_the_stated_error_holds_where_random_calls_do_not_go(body, columns, tmp_path):
    block, header = write(f"system b {{ period: 0.1; {body} }}", tmp_path)
    passed, statuses, [found] = answers(tmp_path, header, columns, ["u"])
    session = block.start()
    expected = np.array([session.step(*each) for each in zip(*passed.values(), strict=True)])
    assert not statuses.any() and abs(found - expected).max() <= stated(header, "u") <= 0.05 * abs(expected).max()


@pytest.mark.parametrize("top", ["1", "exp(-0.5 * s)"], ids=["alone", "with a dead time"])
def test_the_stated_error_holds_for_a_lag_of_four_days(top, tmp_path):
    body = f"period: 0.1; input x in 0..1; output u = transfer({top} / (3.5e5 * s + 1), x)"
    _, header = write(f"system b {{ {body} }}", tmp_path)
    needs("gcc")
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include "b.c"
        int main(void) {
            b_state state; b_inputs in = {b_x_SCALE / 2}; b_outputs out = {0}; b_reset(&state);
            for (long k = 0; k < 30000000; k++) if (b_step(&state, &in, &out)) return 1;
            printf("%d", out.u);
        }""")
    run(tmp_path, "gcc", "-O1", "main.c")
    found = int(run(tmp_path, "./a.out")) / scale(header, "u")
    assert abs(found - 0.5 * (1 - np.exp(-3e6 / 3.5e5))) <= stated(header, "u") <= 0.02


def test_the_places_of_extremes(tmp_path):
    outputs = "output a = argmin([x, y, 1]); output c = argmax([x, y, 1]); output d = argsort([x, y, 1])[1]"
    _, header = write(f"system b {{ period: 1; input x in -3..3; input y in -3..3; {outputs} }}", tmp_path)
    x, y = np.mgrid[-3:4.0, -3:4.0].reshape(2, -1)
    _, statuses, found = answers(tmp_path, header, {"x": x, "y": y}, ["a", "c", "d"])
    rows = np.array([x, y, np.ones(49)])
    assert not statuses.any()
    assert np.array_equal(found, [rows.argmin(0), rows.argmax(0), rows.argsort(0, kind="stable")[1]])


def test_a_delay_is_a_ring(tmp_path):
    _, header = write("system b { period: 0.1; input x in -50..50; output u = transfer(exp(-5 * s), x) }", tmp_path)
    passed, _, [found] = answers(tmp_path, header, {"x": 40 * np.sin(np.arange(200))}, ["u"])
    assert found.tolist() == [0] * 50 + passed["x"][:-50].tolist()
    assert (tmp_path / "b.c").read_text().count("state->values") < 10


def test_modes_and_timers_switch_at_the_same_steps(tmp_path):
    block, header = write(MODES, tmp_path)
    random = np.random.default_rng(2)
    columns = {"heat": random.uniform(40, 120, 200).repeat(3), "go": random.integers(2, size=300).repeat(2)}
    passed, _, [modes, power] = answers(tmp_path, header, columns, ["mode", "power"])
    session = block.start()
    expected = [session.step(heat, bool(go)) for heat, go in zip(*passed.values(), strict=True)]
    assert [["idle", "warming", "fault"][int(x)] for x in modes] == [each.mode for each in expected]
    assert set(modes) == {0, 1, 2} and abs(power - [each.power for each in expected]).max() <= stated(header, "power")


@pytest.mark.parametrize(
    "body",
    [
        "tree b {{ {} split x {{ < 4.5 -> low; 4.5..11 -> split y {{ <= -0.3 -> high; > -0.3 -> mid }}; > 11 -> high }} }}",
        "rules b {{ {} if x < 4.5 then z is low; if x > 11 or y <= -0.3 then z is high; default: mid }}",
    ],
    ids=["tree", "rules"],
)
def test_thresholds_are_exact_with_no_declared_range(body, tmp_path):
    _, header = write(body.format("input x; input y; output z in {low, mid, high};"), tmp_path)
    x, y = np.meshgrid([-9, 4.499, 4.5, 11, 11.001, 25], -0.3 + np.arange(-3, 4) / scale(header, "y"))
    passed, statuses, [z] = answers(tmp_path, header, {"x": x.ravel(), "y": y.ravel()}, ["z"])
    expected = np.where(passed["x"] < 4.5, 0, np.where((passed["x"] > 11) | (passed["y"] <= -0.3), 2, 1))
    assert not statuses.any() and (z == expected).all() and set(z) == {0, 1, 2}


def test_nothing_is_above_or_below_nan(tmp_path):
    rules = "if x >= nan or x < nan or x > 5 then z is high; default: low"
    _, header = write(f"rules b {{ input x in 0..9; output z in {{low, high}}; {rules} }}", tmp_path)
    assert answers(tmp_path, header, {"x": np.array([1.0, 8.0])}, ["z"])[2][0].tolist() == [0, 1]


def test_a_learned_fuzzy_classifier(tmp_path):
    block, header = write("data iris { from: sample(iris) }\nfuzzy b { learn: iris }", tmp_path)
    lengths, widths = np.random.default_rng(0).uniform([1, 0.1], [6.9, 2.5], (500, 2)).T
    passed, _, [found] = answers(tmp_path, header, {"petal_length": lengths, "petal_width": widths}, ["class_"])
    labels = np.array(["setosa", "versicolor", "virginica"])[found.astype(int)]
    assert (labels != block(sepal_length=5, sepal_width=3, **passed)).sum() <= 1 and len(set(found)) == 3


def test_the_header_gives_the_exact_period_and_each_default(tmp_path):
    _, header = write("system b { period: 1 / 16000; input x in 0..10 = 2.5; output y = x }", tmp_path)
    assert "b_PERIOD_MICROSECONDS 62.5\n" in header
    assert f"set it to {2.5 * scale(header, 'x'):.0f} if it is not used" in header


def test_names_stay_text(tmp_path):
    needs("gcc")
    write(
        'system b { period: 1; input int in {"*/ x", no}; output größe = if int == "no" then "??/" else "/*" }',
        tmp_path,
        True,
    )
    run(tmp_path, "gcc", "-std=c99", "-Wall", "-Werror", "b.c")
    assert "48 of 48" in run(tmp_path, "./a.out")


def on_avr(folder, statements):
    """It runs in a `main` that may print, and then the chip stops."""
    needs("avr-gcc", "simavr")
    (folder / "board.c").write_text(f"""#include <avr/io.h>
        #include <stdio.h>
        #include "b.h"
        int self_test(void);
        static int put(char c, FILE *f) {{ while (!(UCSR0A & 32)) {{}} UDR0 = c; return 0; }}
        int main(void) {{
            UCSR0B = 8; TCCR1B = 1; fdevopen(put, 0);
            {statements}
            __asm__ volatile("cli\\n sleep");
        }}""")
    run(folder, "avr-gcc", "-mmcu=atmega328p", "-Os", "-Wall", "-Werror", "-Dmain=self_test", "-c", "b.c")
    run(folder, "avr-gcc", "-mmcu=atmega328p", "-Os", "b.o", "board.c", "-o", "board.elf")
    return run(folder, "simavr", "-m", "atmega328p", "-f", "16000000", "board.elf")


# In the second table, four terms and their three overlaps are often cut at once, which is the slowest case.
@pytest.mark.parametrize("text", [MAMDANI, SCATTERED], ids=["diagonal", "scattered"])
def test_25_rules_on_an_atmega328p(text, tmp_path):
    block, header = write(text, tmp_path)
    printed = on_avr(
        tmp_path,
        """for (long e = -20480; e <= 20480; e += 2711) for (long de = -24576; de <= 24576; de += 3253) {
            b_inputs in = {e, de}; b_outputs out;
            TCNT1 = 0; b_run(&in, &out); unsigned cycles = TCNT1;
            printf("<%ld %ld %d %u>\\n", e, de, out.u, cycles);
        }""",
    )
    e, de, u, cycles = np.array(re.findall(r"<(\S+) (\S+) (\S+) (\d+)>", printed), float).T
    expected = block(e / scale(header, "e"), de / scale(header, "de"))
    run(tmp_path, "avr-gcc", "-mmcu=atmega328p", "-nostartfiles", "b.o", "-o", "alone.elf")  # with libgcc's share
    flash, data, zeros = map(int, run(tmp_path, "avr-size", "alone.elf").splitlines()[1].split()[:3])
    here = answers(tmp_path, header, {"e": e / scale(header, "e"), "de": de / scale(header, "de")}, ["u"])[2][0]
    assert (u / scale(header, "u") == here).all()  # The chip's own instructions give the same bits.
    assert len(u) == 256 and abs(u / scale(header, "u") - expected).max() <= 0.005 * 200
    assert cycles.max() <= 2000 and flash <= 3000 and data == zeros == 0


def test_the_self_test_passes_on_the_chip(tmp_path):
    write(PID, tmp_path, self_test=True)
    assert "48 of 48 tests passed" in on_avr(tmp_path, "self_test();")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("system b { period: 1; input x; output y = 2 * x }", "`x` has no range"),
        ("system b { period: 1; input x in -1..1; output y = 1 / x }", "pass through 0"),
        ("system b { period: 1; input x in 0..1; state n = 0; next n = n + x; output y = n }", "`n` has no limit"),
        (
            """system b { period: 1; input x in 0..1; state y = 0; state n = 0; output y
                next n = mod(n + 1, 5000); next y = if n == 4999 then 0.9 * y + 0.1 * x else y }""",
            "can't be written in integers",
        ),
        ("system b { period: 1; input x in 0..9; output y = min(if x > 1 then inf else x, 3) }", "uses `inf`"),
        (grid("defuzzify: mean_of_max\n", INPUTS, variable("output", "u", 1)), "`u` uses `mean_of_max`"),
        ("system b { period: 1; input x in 0..1; output y = abs(x) == 0.1 }", "`x` .* never equal 0.1"),
        (
            """system b { period: 0.1; input x in 0..1; state hours in 0..20000 = 0; output due = hours > 5000
                next hours = if held(x > 0.5, 900) then hours + dt / 3600 else if x < 0.1 then 9000 * x else hours }""",
            "`hours` moves by 2.78e-05 in a step",
        ),
    ],
    ids=["range", "division", "state", "counter", "infinity", "method", "equality", "ramp"],
)
def test_refusals_name_the_cause(text, words, tmp_path):
    with pytest.raises(rulelang.Error, match=words):
        write(text, tmp_path)
