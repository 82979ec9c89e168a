"""FMUs, as FMPy validates and runs them."""

import math
import zipfile
from contextlib import suppress
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy import fmi2
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from outside import needs

import rulelang
from rulelang.cli import app

ROOT = Path(__file__).parents[2]
KETTLE = (ROOT / "models/control/kettle.model").read_text(encoding="utf-8")


def converted(folder, text, name):
    (folder / "in.model").write_text(text, encoding="utf-8")
    target = folder / "out.fmu"
    with suppress(SystemExit):
        app(["convert", str(folder / "in.model"), str(target), "--block", name], prog_name="rulelang")
    return target


class Running:
    """One instance, with its variables by name and its labels as text."""

    def __init__(self, path, start=0.0, **starts):
        self.description, self.log, self.time = fmpy.read_model_description(path), [], start
        self.variables = {each.name: each for each in self.description.modelVariables}
        self.callbacks = fmi2.fmi2CallbackFunctions()
        self.callbacks.logger = fmi2.fmi2CallbackLoggerTYPE(lambda *given: self.log.append(given[-1].decode()))
        identifier = self.description.coSimulation.modelIdentifier
        self.fmu = fmi2.FMU2Slave(guid=self.description.guid, unzipDirectory=path, modelIdentifier=identifier)
        self.fmu.instantiate(callbacks=self.callbacks)
        self.fmu.setupExperiment(startTime=start)
        self.set(**starts)
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()

    def _typed(self, verb, name):
        variable = self.variables[name]
        labels = {each.name: int(each.value) for each in variable.declaredType.items} if variable.declaredType else {}
        return getattr(self.fmu, verb + variable.type.replace("Enumeration", "Integer")), variable, labels

    def set(self, **values):
        for name, value in values.items():
            function, variable, labels = self._typed("set", name)
            function([variable.valueReference], [labels.get(value, value)])

    def __getitem__(self, name):
        function, variable, labels = self._typed("get", name)
        (value,) = function([variable.valueReference])
        return {code: label for label, code in labels.items()}.get(value, value)

    def step(self, span):
        self.fmu.doStep(self.time, span)
        self.time += span

    def refusal(self, action):
        with pytest.raises(FMICallException):
            action()
        return self.log[-1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Gives the unpacked folder of a valid unit, whose source compiles without a warning."""
    folders = {}

    def build(text, name):
        needs("cc")
        if (text, name) not in folders:
            folder = tmp_path_factory.mktemp("fmu")
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("CC", "cc -Wall -Wextra -pedantic -Werror")
                path = converted(folder, text, name)
            assert validate_fmu(str(path)) == []
            folders[text, name] = fmpy.extract(path, folder / "unpacked")
        return folders[text, name]

    return build


def test_the_kettle_in_closed_loop(built):
    run = rulelang.loads(KETTLE)["morning"]
    kettle, water, found = Running(built(KETTLE, "kettle")), Running(built(KETTLE, "water")), []
    for t in np.arange(601) / 2:
        has_water = not (40 <= t <= 41 or 200 <= t <= 230)
        kettle.set(temperature=water["temperature"], switched_on=bool(5 <= t <= 250), has_water=has_water)
        found.append((kettle["mode"], kettle["power"], kettle["fan"], water["temperature"]))
        water.set(power=kettle["power"])
        kettle.step(0.5)
        water.step(0.5)
    modes, powers, fans, temperatures = map(list, zip(*found, strict=True))
    assert modes == list(run["kettle"]["mode"]) and len(set(modes)) == 4
    assert (powers, fans) == (list(run["kettle"]["power"]), list(run["kettle"]["fan"]))
    assert temperatures == pytest.approx(run["water"]["temperature"], abs=1e-7)


def test_a_called_pid_takes_a_new_gain_without_a_bump(built):
    heater = Running(built((ROOT / "examples/heater.model").read_text(encoding="utf-8"), "controller"), temperature=58)
    assert heater["power"] == pytest.approx(20.2)
    heater.step(0.01)
    heater.set(temperature=58, **{"regulator.kp": 20})
    assert heater["power"] == pytest.approx(20.4)  # 10 times the error of 2, and two steps of the integral


def test_the_description_has_types_ranges_and_comments(built):
    kettle = Running(built(KETTLE, "kettle"))
    wanted, variables = kettle.variables["wanted"], kettle.variables
    assert (wanted.variability, wanted.start, wanted.min, wanted.max) == ("tunable", "80.0", "40.0", "95.0")
    assert [variables[name].type for name in ("mode", "fan", "power")] == ["Enumeration", "Boolean", "Real"]
    assert kettle.description.description.startswith("A supervisor for a water heater.")
    assert float(kettle.description.defaultExperiment.stepSize) == 0.5


def test_a_param_is_tuned_in_the_run_and_a_state_is_set_before_it(built):
    kettle = Running(built(KETTLE, "kettle"), **{"state.mode": "heating"})
    kettle.set(temperature=70.0, switched_on=True, has_water=True)
    kettle.step(5)
    assert kettle["mode"] == "heating"
    kettle.set(wanted=65.0)
    kettle.step(1)
    assert kettle["mode"] == kettle["state.mode"] == "keeping"
    assert "`wanted` must be in 40..95, but is 99" in kettle.refusal(lambda: kettle.set(wanted=99.0))
    assert "`temperature` must be a finite" in kettle.refusal(lambda: kettle.set(temperature=math.nan))
    assert "before the run starts" in kettle.refusal(lambda: kettle.set(**{"state.mode": "off"}))
    assert "`power` is calculated" in kettle.refusal(lambda: kettle.set(power=1.0))
    assert "value reference 99" in kettle.refusal(lambda: kettle.fmu.getReal([99]))
    assert "the unit is at 6" in kettle.refusal(lambda: kettle.fmu.doStep(0.0, 1.0))
    assert (kettle["wanted"], kettle["temperature"]) == (65, 70)


COUNTER = """
# Counts */ "100%" <&> ??/ \\
system `zähler */` {
  period: 0.1
  input u  # Größe <b>&
  input `way "%s"` in {up, "d*/own"}
  param gains = [1, 2] in 0..9
  param first = 0
  state count = first
  state before = 0
  require gains[0] <= gains[1]
  output count
  output rate = gains[1] * (u - before)
  next count = count + (if `way "%s"` == "up" then gains[0] else -1)
  next before = u
}
"""


@pytest.mark.parametrize("span", [0.01, 0.03, 0.1, 0.25, 1.5])
def test_it_samples_at_its_own_period_whatever_the_step(built, span):
    counter = Running(built(COUNTER, "zähler */"), start=1000.0, first=5.0)
    for _ in range(round(3 / span)):
        counter.step(span)
    assert counter["state.count"] == 5 + 30


def test_outputs_are_held_between_samples_and_a_rate_is_seen_after_the_step(built):
    counter = Running(built(COUNTER, "zähler */"))
    counter.set(u=1.0)
    assert counter["rate"] == 2
    counter.step(0.05)
    counter.set(u=4.0)
    assert counter["rate"] == 2
    counter.step(0.05)
    counter.set(u=7.0)
    counter.step(0.1)
    assert counter["rate"] == 12
    counter.set(u=8.0)
    assert counter["rate"] == 2
    counter.set(**{"gains[1]": 5.0})
    assert counter["rate"] == 5


def test_names_and_comments_stay_text_and_a_requirement_is_logged(built):
    counter = Running(built(COUNTER, "zähler */"), **{'way "%s"': "d*/own"})
    assert counter.description.modelName == "zähler */"
    assert counter.description.description == 'Counts */ "100%" <&> ??/ \\'
    assert counter.variables["u"].description == "Größe <b>&"
    counter.step(0.2)
    assert counter["state.count"] == -2
    assert '`way "%%s"` must be one of its labels' in counter.refusal(lambda: counter.set(**{'way "%s"': 3}))
    counter.set(**{"gains[0]": 3.0})
    assert counter.refusal(lambda: counter.step(0.1)) == "At time 0.2: `zähler */` requires `gains[0] <= gains[1]`."


def test_a_stateless_block_in_fmpys_own_simulation(built):
    text = (ROOT / "models/tipper.model").read_text(encoding="utf-8")
    result = fmpy.simulate_fmu(
        built(text, "tipper"), stop_time=1, output_interval=0.5, start_values={"service": 3, "food": 8}
    )
    assert list(result["tip"]) == pytest.approx([rulelang.loads(text).main(service=3, food=8)] * 3, rel=1e-12)


PLANTS = """
system hard {
  input u
  state x = 1
  state v = 0
  state fast = 0
  x' = v
  v' = -x
  fast' = 1e6 * (u - fast)
}
system late {
  input u
  param gain = 2
  param dead = 1.37 in 0.1..5
  output y = transfer(gain * exp(-dead * s) / (3 * s + 1), u)
  output z = transfer(exp(-0.5 * s), u)
}
system sliding {
  input push
  state v = 1
  v' = push - 0.3 * sign(v) - v
}
"""


@pytest.mark.parametrize("steps", [1, 7, 3000])
def test_a_stiff_plant_is_accurate_whatever_the_step(built, steps):
    plant = Running(built(PLANTS, "hard"), u=3.0)
    for _ in range(steps):
        plant.step(30 / steps)
    assert [plant["x"], plant["v"], plant["fast"]] == pytest.approx([math.cos(30), -math.sin(30), 3], abs=1e-6)


def test_a_continuous_system_may_call_a_block_with_curved_terms(tmp_path, monkeypatch):
    text = """
        fuzzy curved {
          input e in 0..2 { low = triangle(0, 0, 2); high = triangle(0, 2, 2) }
          output u in 0..2 { low = gaussian(0.5, 0.4); high = gaussian(1.5, 0.4) }
          if e is low then u is low
          if e is high then u is high
        }
        system plant { input r; state x = 2; x' = 0; output y = x * curved(r) }
    """
    monkeypatch.setenv("PATH", str(tmp_path))  # Building it would take a second.
    monkeypatch.delenv("CC", raising=False)
    source = zipfile.ZipFile(converted(tmp_path, text, "plant")).read("sources/plant.c")
    assert b"erfc(" in source and b"spline(" not in source  # The closed form stands in for tables that C can't read.


def test_dry_friction_stops_a_plant_and_holds_it(built):
    plant = Running(built(PLANTS, "sliding"), push=0.2)
    plant.step(1)
    assert plant["v"] == pytest.approx(1.1 / math.e - 0.1, abs=1e-8)
    plant.step(2)
    assert abs(plant["v"]) < 1e-5


def lagged(t, dead=1.37):
    return 2 * (1 - math.exp(-max(t - dead, 0) / 3))


@pytest.mark.parametrize("span", [0.002, 0.3, 6])
def test_a_dead_time_is_accurate_whatever_the_step(built, span):
    plant = Running(built(PLANTS, "late"))
    for index in range(round(12 / span)):
        plant.set(u=1.0 if index < round(6 / span) else -0.5)
        plant.step(span)
        t = (index + 1) * span
        assert abs(plant["y"] - (lagged(t) - 1.5 * lagged(t - 6))) < 1e-7
        assert plant["z"] == (0 if t < 0.499 else 1 if t < 6.499 else -0.5)


def test_a_stored_state_carries_the_past_to_another_instance(built):
    one, other = Running(built(PLANTS, "late"), u=1.0, dead=2.0), Running(built(PLANTS, "late"))
    assert [one.variables[name].variability for name in ("gain", "dead")] == ["tunable", "fixed"]
    for _ in range(100):
        one.step(0.01)
    state = one.fmu.getFMUstate()
    stored = one.fmu.serializeFMUstate(state)
    one.set(u=9.0)
    one.step(5)
    one.fmu.setFMUstate(state)
    other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(stored))
    for each in (one, other):
        each.fmu.doStep(1.0, 3.0)
        assert each["y"] == pytest.approx(lagged(4, 2), abs=1e-7)
    assert "damaged" in other.refusal(lambda: other.fmu.deSerializeFMUstate(stored[:-8]))
    kettle = Running(built(KETTLE, "kettle"))
    assert "no state of this model" in kettle.refusal(lambda: kettle.fmu.deSerializeFMUstate(stored))


def test_without_a_compiler_it_holds_the_source(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    path = converted(tmp_path, KETTLE, "kettle")
    assert zipfile.ZipFile(path).namelist() == ["modelDescription.xml", "sources/kettle.c"]
    assert "No C compiler was found" in capsys.readouterr().err


def test_a_compiler_that_fails_leaves_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    assert not converted(tmp_path, KETTLE, "kettle").exists()
    assert "could not build the FMU" in capsys.readouterr().err


def test_a_saved_controller_in_closed_loop_with_an_identified_plant(built):
    saved = [(ROOT / f"tests/fixtures/saved/{name}.model").read_text() for name in ("controller", "identified")]
    text = "".join(each.partition("simulate")[0] for each in saved)
    text += """simulate loop {
      time: 0..300
      regulator.wanted = if t < 150 then 60 else 45
      regulator.temperature = curved.temperature
      curved.valve = regulator.valve
      tolerance: 1e-10
    }"""
    run, found = rulelang.loads(text)["loop"], []
    regulator, plant = Running(built(text, "regulator")), Running(built(text, "curved"))
    for t in range(0, 301, 2):
        regulator.set(temperature=plant["temperature"], wanted=60.0 if t < 150 else 45.0)
        plant.set(valve=regulator["valve"])
        found.append(regulator["valve"])
        regulator.step(2)
        plant.step(2)
    assert np.ptp(found) > 20
    assert found == pytest.approx(run["regulator"]["valve"], abs=1e-5)


SHAPED = """
system shaped {
  period: 1
  input u
  param times = [0, 1, 2]
  param gain = 2
  param inertia = 0
  output y = gain * interpolate(u, times, [1, 4, 9])
  output z = transfer(1 / (inertia * s^2 + s + 1), u)
}
"""


def test_a_param_that_shapes_the_model_is_built_in_and_named(built, capsys):
    shaped = Running(built(SHAPED, "shaped"), u=1.5, gain=3.0)
    assert "keeps `times` and `inertia` constant" in capsys.readouterr().err
    assert list(shaped.variables) == ["u", "y", "z", "gain"]
    shaped.step(2)
    assert [shaped["y"], shaped["z"]] == pytest.approx([19.5, 1.5 * (1 - math.exp(-1))])


def test_free_text_is_refused_by_name(tmp_path, capsys):
    assert not converted(tmp_path, (ROOT / "tests/fixtures/saved/tree.model").read_text(), "t4").exists()
    assert "the input `note` is free text" in capsys.readouterr().err
