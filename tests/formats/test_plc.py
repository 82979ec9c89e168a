"""Exported Structured Text, parsed and run beside the interpreter."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from backends import random_programs
from formats.structured_text import Instance, blark_tree
from typer.testing import CliRunner

import rulelang
from rulelang.backends.numpy import NumpyKernel
from rulelang.backends.st.functions import BODIES
from rulelang.backends.st.printer import Printer
from rulelang.backends.st.units import Unit, Variable
from rulelang.cli import app
from rulelang.formats.plc import export
from rulelang.formats.plc.names import Names
from rulelang.stdlib.graph import OPERATIONS, trace

ROOT = Path(__file__).parents[2]
SAVED = ROOT / "tests/fixtures/saved"


def text_of(model, name, **options):
    return export(model[name].value, model.symbol(name), **options)


def test_the_kettle_in_closed_loop():
    model = rulelang.load(ROOT / "models/control/kettle.model")
    plc, session = Instance(text_of(model, "kettle")), model["kettle"].start()
    labels, temperature, seen = ["off", "heating", "keeping", "tripped"], 20.0, set()
    for t in np.arange(0, 300, 0.5).tolist():
        inputs = {"temperature": temperature, "switched_on": 5 <= t <= 250, "has_water": not 200 <= t <= 230}
        right = session.step(**inputs)
        assert plc(**inputs)["status"] == 0
        assert (labels[plc["mode"]], plc["power"], plc["fan"]) == (right["mode"], right["power"], right["fan"])
        temperature += 0.5 * (0.009 * plc["power"] - (temperature - 20) / 300)
        seen.add(right["mode"])
    assert seen == set(labels)


KETTLE = """
system kettle {
  period: 0.1
  input heat
  input flowing in {false, true}
  state mode in {warming, holding, fault} = warming
  if held(not flowing, 3) then mode is fault
  if mode is warming and heat >= 58 then mode is holding
  output power = if mode is warming then 100 else if mode is holding then 20 * (60 - heat) else 0
}
"""


def test_a_small_kettle_as_blark_reads_it():
    model = rulelang.loads(KETTLE)
    plc, session = Instance(text_of(model, "kettle"), with_blark=True), model["kettle"].start()
    heat, modes = 20.0, []
    for step in range(400):
        assert plc(heat=heat, flowing=step < 300)["power"] == session.step(heat, step < 300)
        heat += 0.1 * (0.02 * plc["power"] - (heat - 20) / 100)
        modes.append(plc["mode"])
    assert modes[0] == 0 and modes[299:] == [1] * 31 + [2] * 70


def test_a_saved_controller_in_closed_loop():
    """Each closes its own loop, so an error in either would grow."""
    model = rulelang.load(SAVED / "controller.model")
    plc, session = Instance(text_of(model, "regulator"), with_blark=True), model["regulator"].start()
    temperatures = np.array([20.0, 20.0])
    for wanted in [60] * 150 + [85] * 150:
        valves = plc(temperature=temperatures[0], wanted=wanted)["valve"], session.step(temperatures[1], wanted)
        temperatures += 0.05 * (20 + np.array(valves) - temperatures)
        assert valves[0] == pytest.approx(valves[1], abs=1e-9)
    assert temperatures[0] == pytest.approx(85, abs=0.1)
    assert plc["error"] == pytest.approx(0, abs=0.1) and plc["error_small"] > 0.9


@pytest.mark.parametrize("kind", ["fuzzy", "tree", "rules", "network", "forest"])
def test_saved_blocks_give_the_interpreters_answers(kind):
    model, random = rulelang.load(SAVED / f"{kind}.model"), np.random.default_rng(0)
    name = next(each for each in model if model.symbol(each).keyword == kind)
    block, plc = model[name].value, Instance(text_of(model, name))
    count = len(block.input_ports)
    kernel = NumpyKernel(trace(lambda *inputs: block.compute(inputs, ())[0], count))
    columns = [
        random.integers(len(port.labels), size=40) * 1.0
        if port.labels
        else random.uniform(*block.domain(port).range or (0, 10), 40)
        for port in block.input_ports
    ]
    for port, column in zip(block.input_ports, columns, strict=True):
        column[random.random(40) < 0.2 * port.optional] = math.nan
    batch = kernel.rows(columns, 40)
    assert len(batch.failed) < 20
    for row, numbers in enumerate(np.transpose(columns).tolist()):
        given = {}
        for port, x in zip(block.input_ports, numbers, strict=True):
            pin = Names().new(port.name)
            given |= {pin: np.nan_to_num(x)} | ({f"{pin}_missing": math.isnan(x)} if port.optional else {})
        plc(**given)
        assert (plc["status"] != 0) == (row in batch.failed)
        if not plc["status"]:
            assert [plc[Names().new(x.name)] for x in block.output_ports] == pytest.approx(
                batch.outputs[:, row], abs=1e-9
            )


def printed(program):
    names = Names()
    variables = [Variable(names.new("x"), "LREAL", "VAR_INPUT", len(program.inputs))]
    variables.append(Variable(names.new("y"), "LREAL", "VAR_OUTPUT", 1 + len(program.outputs)))
    printer = Printer(program, [f"x[{each}]" for each in range(len(program.inputs))], set(), "f", names.new)
    body = printer.statements({})
    body += [f"y[{at}] := {printer.text(node).code};" for at, node in enumerate([program.status, *program.outputs])]
    block = Unit("f", variables + printer.variables, printer.preparation + body)
    return Instance("".join(each.text() for each in (*printer.functions.values(), block)))


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_to_the_last_bit(seed):
    plc = printed(trace(random_programs.formula(seed), random_programs.INPUTS))
    for row in np.transpose(random_programs.columns(seed, 12)).tolist():
        plain = random_programs.Plain()
        right = random_programs.formula(seed, plain)(*row)
        status, *found = plc(x=row)["y"]
        assert bool(status) == bool(plain.fault)
        assert status or np.array_equal(found, right, equal_nan=True)


def test_the_functions_that_the_standard_lacks():
    operations = [OPERATIONS[each] for each in BODIES if each in OPERATIONS]
    arities = {name: arity for name, (arity, _) in random_programs.EXACT.items()} | random_programs.ROUNDED

    def compute(*numbers):
        return [each(*numbers[: arities[each.name]]) for each in operations]

    plc = printed(trace(compute, 2))
    sizes = [1e-9, 0.0029, 0.0031, 0.0099, 0.011, 0.5, 1, 1.99, 2, 3, 7.3, 25, 710, 2.0**53, math.inf]
    numbers = [0.0, math.nan, *sizes, *(-each for each in sizes)]
    for x, y in ((x, y) for x in numbers for y in (0.0, 0.3, -1.0, 2.0, 3.0, -2.5, math.inf, -math.inf, math.nan)):
        np.testing.assert_allclose(plc(x=[x, y])["y"][1:], compute(x, y), rtol=1e-12, err_msg=f"{x} {y}")


GAINS = """
system lag {
  period: 1
  input x in 0..10 { outside: error }
  param gain = 2 in 0..5
  param weights = [1, 10] in 0..20
  require gain < weights[1]
  state total = gain
  next total = total + gain * x
  output y = total + weights[0] * x + weights[1]
}
"""


def test_params_change_between_calls_and_are_checked():
    plc = Instance(text_of(rulelang.loads(GAINS), "lag"))
    assert plc(x=1, gain=3)["y"] == 3 + 1 + 10
    assert plc(gain=1, weights=[2, 4])["y"] == 6 + 2 + 4
    for wrong in (
        {"gain": 6, "weights": [2, 9]},
        {"gain": math.nan},
        {"gain": 5, "weights": [2, 4]},
        {"gain": 1, "x": 11},
    ):
        assert (plc(**wrong)["status"], plc["y"], plc["total"]) == (1, 12, 7)
    assert plc(x=0, gain=2, restart=True)["y"] == 2 + 4
    assert plc["status"] == plc["cause"] == 0


def test_the_gains_of_a_called_pid_change_without_a_bump():
    model = rulelang.loads("""
        use "rulelang:pid.model"
        system speed { copy: pid(kp: 2, ki: 1) }
        system loop { period: 0.01; input error; output u = speed(error) }""")
    plc = Instance(text_of(model, "loop"))
    assert [plc(error=1)["u"] for _ in range(2)] == pytest.approx([2.01, 2.02])
    assert plc(speed_kp=5)["u"] == pytest.approx(2.03)
    assert plc(error=2)["u"] == pytest.approx(2.03 + 5 + 0.02)
    assert plc(speed_low=1, speed_high=0)["status"] == 1


def test_numbers_beyond_a_literal_and_a_param_that_sets_a_size():
    text = text_of(
        rulelang.loads("""
            system s {
              input x
              param high = 1e300
              param count = 3
              output y = [min(x, high), 1e-200 * x, sum(indexes(count))]
            }"""),
        "s",
    )
    assert Instance(text)(x=1e305)["y"] == [1e300, 1e-200 * 1e305, 3]
    assert Instance(text)(x=1e305, high=4)["y"][0] == 4
    assert max(abs(int(each)) for each in re.findall(r"\dE(-?\d+)", text)) < 38
    assert "The param `count` is built in" in text


def test_a_delay_and_states_that_swap():
    model = rulelang.loads("""
        system loop {
          period: 1
          input x[2]
          input way in {up, down}
          param delay = 30 in 0..40
          state a = 1; state b = 2; state line = [0, 0, 0, 0, 0, 7]
          next a = b; next b = a
          next line = [x[0], line[0], line[1], line[2], line[3], line[4]]
          output y = [a, b, line[5], transfer(exp(-delay * s) / (3 * s + 1), x[1])]
          output rising = way == "up"
        }""")
    text = text_of(model, "loop")
    plc, session = Instance(text), model["loop"].start()
    for step in range(70):
        right = session.step(x=[step, math.sin(step)], way=["up", "down"][step % 2])
        assert plc(x=[step, math.sin(step)], way=step % 2)["y"] == pytest.approx(right["y"], abs=1e-12)
        assert plc["rising"] == right["rising"]
    assert 0 < len(re.findall(r"transfer\w*\[\d+\] :=", text)) < 10
    assert plc(way=2)["status"] == 1


AWKWARD = """
# Ends *) opens (* or /* and // {attribute 'x'} ]]> <b> & größe \x0c
system time {
  input Flow  # the first *) END_VAR
  input flow
  input end_if
  input status
  output größe = Flow - 2 * flow + end_if * status
}
"""


def test_names_and_comments_stay_text():
    model = rulelang.loads(AWKWARD)
    text = text_of(model, "time")
    assert "Flow : LREAL; (* the first * ) END_VAR *)" in text and 'flow_1 : LREAL; (* "flow" *)' in text
    assert "FUNCTION_BLOCK time_1" in text and "<b> & größe" in text
    plc = Instance(text)(flow=10, flow_1=1, end_if_1=3, status=4)
    assert (plc["grosse"], plc["status_1"]) == (20, 0)
    comments = "\n".join(re.findall(r"\(\*.*", text))
    assert (
        len(blark_tree(f"FUNCTION_BLOCK f\n{comments}\nx := 1;\nEND_FUNCTION_BLOCK").pretty().split("statement\n")) == 2
    )
    assert "]]> <b> & größe" in "".join(ElementTree.fromstring(text_of(model, "time", plcopen=True)).itertext())
    wanted = ["a__b_", "A_B", "a_b_1", "int_to_real", "2nd", "_", "Ton"]
    assert Names().each(wanted) == ["a_b_2", "A_B", "a_b_1", "int_to_real_1", "n2nd", "unnamed", "Ton_1"]


def imported(xml):
    """The Structured Text that an editor makes of it."""
    sections = {"inputVars": "VAR_INPUT", "outputVars": "VAR_OUTPUT", "localVars": "VAR", "tempVars": "VAR_TEMP"}
    lines = []
    for pou in ElementTree.fromstring(xml).iterfind(".//{http://www.plcopen.org/xml/tc6_0201}pou"):
        for each in pou.iter():
            each.tag = each.tag.partition("}")[2]
        keyword = {"function": "FUNCTION", "functionBlock": "FUNCTION_BLOCK"}[pou.get("pouType")]
        lines += [keyword, pou.get("name"), *(f": {each.tag}" for each in pou.iterfind("interface/returnType/*"))]
        for section in pou.iterfind("interface/*[variable]"):
            lines.append(sections[section.tag])
            for variable in section:
                kind = [*variable.find("type").iter()][-1].tag
                values = ", ".join(each.get("value") for each in variable.iter("simpleValue"))
                for each in variable.iter("dimension"):
                    kind, values = (
                        f"ARRAY[{each.get('lower')}..{each.get('upper')}] OF {kind}",
                        values and f"[{values}]",
                    )
                lines.append(f"{variable.get('name')} : {kind} {values and ':='} {values};")
            lines.append("END_VAR")
        lines += [pou.findtext("body/ST/xhtml"), f"END_{keyword}"]
    return "\n".join(lines)


def test_the_command_writes_both_forms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lag.model").write_text(GAINS)
    for arguments in (["lag.st"], ["lag.xml", "--plcopen"]):
        assert CliRunner().invoke(app, ["convert", "lag.model", *arguments]).exit_code == 0
    for text in (Path("lag.st").read_text(), imported(Path("lag.xml").read_text())):
        assert "(*   require gain < weights[1] *)" in text
        assert Instance(text)(x=1)()["y"] == 4 + 1 + 10
    CliRunner().invoke(app, ["convert", "lag.model", "b.xml", "--plcopen", "--dialect", "beremiz"])
    assert '<p xmlns="http://www.w3.org/1999/xhtml">(* `lag`' in Path("b.xml").read_text()
    for arguments in (["other.st", "--plcopen"], ["other.xml", "--dialect", "beremiz"]):
        assert CliRunner().invoke(app, ["convert", "lag.model", *arguments]).exit_code == 2


def test_a_continuous_system_is_refused_by_name():
    with pytest.raises(rulelang.Error, match="`water` is continuous, .* as Structured Text"):
        text_of(rulelang.load(ROOT / "models/control/kettle.model"), "water")
