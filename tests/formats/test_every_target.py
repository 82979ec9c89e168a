"""Random systems with modes, timers, delays and a PID give the interpreter's answers on every back end and target."""

import ctypes
import re

import fmpy
import numpy as np
import pytest
from backends.compiling import STRICT, run
from formats.structured_text import Instance
from formats.test_fmu import Running, converted

import rulelang
from rulelang.backends.c.printer import DOUBLE, c_function
from rulelang.backends.engines import compile_program
from rulelang.backends.integer.fixed import Arithmetic
from rulelang.backends.integer.printer import IntegerPrinter
from rulelang.backends.st.printer import Printer
from rulelang.formats import c, plc
from rulelang.formats.c.integer import export_integer
from rulelang.formats.c.program import traced
from rulelang.stdlib.graph import trace
from rulelang.stdlib.graph.nodes import Bounds
from rulelang.stdlib.graph.splines import Splines

MODES = ["idle", "busy", "fault"]
STEPS, PERIOD = 150, 0.1


def random_system(random):
    """Its timers test only inputs and modes, so that no rounding can move a switch."""

    def number(low, high):
        return round(random.uniform(low, high), 2)

    def truth(depth):
        if not depth:
            low = number(-6, 2)
            return random.choice(["go", f"x > {low}", f"mode is {random.choice(MODES)}", f"hysteresis(x, {low}, 3.3)"])
        a, b, time = truth(depth - 1), truth(depth - 1), random.choice([0, 0.1, 0.25, 0.3, 0.7])
        forms = [f"held({a}, {time})", f"recently({a}, {time})", f"rose({a})", f"fell({a})", f"latch({a}, {b})"]
        return random.choice([*forms, f"({a} and not {b})", f"({a} or {b})"])

    def signal():
        dead, lag = random.choice([0.2, 0.9, 1.25]), number(0.2, 2)
        forms = [f"transfer(exp(-{dead} * s), x)", f"transfer(1 / ({lag} * s + 1), x)", "loop(x - level)", "slow(x)"]
        return random.choice([*forms, f"interpolate(x, [-8, {number(-5, 5)}, 7], [3, {number(-9, 9)}, 1])", "gain * x"])

    rules = (
        f"if mode is {MODES[at % 3]} and {truth(2 - at // 3)} then mode is {MODES[(at + 1) % 3]}" for at in range(6)
    )
    return f"""
        use "rulelang:pid.model"
        system loop {{ copy: pid(period: {PERIOD}, kp: {number(0, 2)}, ki: {number(0, 2)}, low: -10, high: 10) }}
        system slow {{ period: 0.3; input u; output y = transfer(exp(-3 * s), u) }}
        system b {{
          period: {PERIOD}
          input x in -10..10
          input go in {{false, true}}
          param gain = {number(-1, 1)} in -1..1
          state mode in {{{", ".join(MODES)}}} = idle
          state level in -10..10 = gain
          {"; ".join(rules)}
          first = {signal()}; second = {signal()}; third = {signal()}; fourth = {signal()}
          next level = if {truth(1)} then level + dt * first else 0.9 * level
          output mode
          output lamp = {truth(2)}
          output u = level + (if {truth(1)} then second else third - fourth)
        }}"""


def by_kernel(engine, block, rows):
    kernel, state = compile_program(traced(block), engine), block.initial_state
    for row in rows:
        results, status = kernel.row([*row, *state])
        assert not status
        state = results[3:]
        yield results[:3]


def by_c(texts, folder, rows):
    """A number in integers is its value times its scale."""
    for suffix, text in texts.items():
        (folder / f"b{suffix}").write_text(text)
    x, u = (float((re.findall(rf"b_{name}_SCALE (\S+)", texts[".h"]) or [1])[0]) for name in "xu")
    (folder / "steps.c").write_text(f"""#include "b.c"
        int steps(double (*rows)[2], double (*found)[3]) {{
            b_state state; b_outputs out; b_reset(&state);
            for (int k = 0; k < {len(rows)}; k++) {{
                b_inputs in = {{rows[k][0] * {x}, rows[k][1]}};
                if (b_step(&state, &in, &out)) return 1;
                found[k][0] = out.mode, found[k][1] = out.lamp, found[k][2] = out.u / {u};
            }}
            return 0;
        }}\n""")
    library = f"steps{len([*folder.glob('*.so')])}.so"
    run("gcc", *STRICT, "-shared", "-fPIC", "steps.c", "-lm", "-o", library, folder=folder)
    given, found = np.array(rows), np.zeros((len(rows), 3))
    assert not ctypes.CDLL(str(folder / library)).steps(given.ctypes, found.ctypes)
    return found


def by_plc(block, rows):
    running = Instance(plc.export(block))
    for x, go in rows:
        assert not running(x=x, go=go)["status"]
        yield [running[name] for name in ("mode", "lamp", "u")]


def by_fmu(text, folder, rows):
    running = Running(fmpy.extract(converted(folder, text, "b"), folder / "unit"))
    for x, go in rows:
        running.set(x=x, go=bool(go))
        yield MODES.index(running["mode"]), running["lamp"], running["u"]
        running.step(PERIOD)


@pytest.mark.parametrize(("seed", "slow"), [(0, "fmu"), (2, "integer")])
def test_a_random_system(seed, slow, tmp_path):
    """The targets that take long to write get one system each."""
    random = np.random.default_rng(seed)
    text = random_system(random)
    block = rulelang.loads(text)["b"].value
    x = np.repeat(random.integers(-176, 176, STEPS) / 16, random.integers(1, 8, STEPS))[:STEPS]
    rows = np.column_stack([x, np.cumsum(random.random(STEPS) < 0.2) % 2]).tolist()
    expected, state = [], block.initial_state
    for row in rows:
        outputs, state = block.compute(row, state)  # with plain numbers, so nothing is traced
        expected.append([*map(float, outputs)])
    assert np.ptp(expected, axis=0)[[0, 2]].all()

    targets = {engine: (by_kernel(engine, block, rows), 1e-9) for engine in ("numpy", "native")}
    targets["plc"] = by_plc(block, rows), 1e-9
    if slow == "fmu":
        targets[slow] = by_fmu(text, tmp_path, rows), 1e-9
    else:
        texts = export_integer(block, "b.h").texts
        targets[slow] = by_c(texts, tmp_path, rows), float(re.findall(r"error of u: (\S+),", texts[".h"])[0])
    targets["c"] = by_c(c.export(block, "b.h", single=False, self_test=False), tmp_path, rows), 1e-9
    for name, (found, tolerance) in targets.items():
        assert (abs(np.array([*found], float) - expected) <= [0, 0, tolerance]).all(), f"{name}: {text}"


def test_every_printer_refuses_an_operation_that_it_does_not_know():
    line = Splines(np.array([0]), np.array([0]), np.array([0.0]), np.ones((1, 2, 2)))
    program = trace(lambda x: line(0.0, x), 1)
    for write in (
        lambda: c_function(program, DOUBLE, "f", str),
        lambda: Printer(program, ["x"], set(), "f", str).statements({}),
        lambda: IntegerPrinter(program, [("x", Bounds(0, 9, True, False))], Arithmetic(15), str, None),
    ):
        with pytest.raises(NotImplementedError, match="`spline`"):
            write()


def test_a_param_with_no_elements_is_not_declared():
    block = rulelang.loads("system b { input x; param none = []; param k = 2; output y = k * x + sum(none) }")[
        "b"
    ].value
    assert Instance(plc.export(block))(x=3)["y"] == 6
    assert "none" not in c.export(block, "b.h", single=False, self_test=False, params=True)[".h"]
