"""Nothing that the author wrote leaves a saved model without a word."""

import json
import re

import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app

PIPE = """
fuzzy pipe {
  input flow in 0..4 { low = triangle(-4, 0, 4); full = triangle(0, 4, 8) }
  output loss in 0..20 { none = 0; much = 20 }
  if flow is low then loss is none
  if flow is full then loss is much
}
tune fitted { adjust: pipe.loss.terms; minimize: (pipe(4) - 16)^2 + pipe(0); evaluations: 200 }
"""
BEST = "evolve best { gene x in 0..2; gene y[2] in 0..1; minimize: (x - 1)^2 + sum(y); evaluations: 100 }\n"


def saved(tmp_path, text, **choices):
    (tmp_path / "main.model").write_text(text)
    model, warnings = rulelang.load(tmp_path / "main.model", engine="numpy", **choices), []
    model.save(tmp_path / "saved.model", warnings.append)
    return model, rulelang.load(tmp_path / "saved.model", engine="numpy"), "\n".join(map(str, warnings))


def test_a_block_keeps_the_results_that_it_reads(tmp_path):
    text = """
evolve law { gene f in formulas(inputs: {x}, using: {add, multiply}, size: 3); minimize: abs(f(3) - 9); generations: 3 }
const peak = 2 * best.x + best.y[1]
fuzzy valve {
  input p in 0..4 { low = triangle(-1, best.x, 5); high = triangle(-1, peak, 5) }
  output q { little = 0; much = law.f(p) }
  if p is low then q is little
  if p is high then q is much
}"""
    model, again, warnings = saved(tmp_path, BEST + text)
    assert (again["valve"](3), again["best.x"], warnings) == (model["valve"](3), model["best"].x, "")


@pytest.mark.parametrize("alias", ["", "m"])
def test_a_block_that_reads_a_tuned_copy_reads_the_saved_block(tmp_path, alias):
    block, tuning = PIPE.split("tune ")
    (tmp_path / "pipe.model").write_text(block)
    text = f"tune {tuning}system twice {{ input x; output y = 2 * fitted.pipe(x) + fitted.value }}"
    text = f'use "pipe.model" as m\n{text.replace("pipe", "m.pipe")}' if alias else block + text
    model, again, warnings = saved(tmp_path, text)
    assert (again["twice"](3), warnings) == (model["twice"](3), "")


def test_what_is_left_out_is_named(tmp_path):
    text = f"{BEST}const spare = best.x\nshow best\nsystem s {{ output y = len(best.history) }}\n"
    _, again, warnings = saved(tmp_path, text)
    assert not list(again) and "`spare`, `s`, the `show` on line 3" in warnings
    with pytest.warns(UserWarning, match="spare"):
        rulelang.loads(text, engine="numpy").save(tmp_path / "other.model")


def test_an_expect_about_a_tuned_block_stays_if_it_still_holds(tmp_path):
    _, again, warnings = saved(tmp_path, f"{PIPE}expect pipe(4) > pipe(1)\nexpect pipe(4) == 20\n")
    assert [each.claim.text for each in again.module.commands] == ["pipe(4) > pipe(1)"]
    assert "does not hold after tuning" in warnings and "pipe(4) == 20" in warnings


@pytest.mark.parametrize(
    "body", [" x = noise(1); time: 0..3; step: 1 ", "\n  time: 0..3\n  step: 1\n  seed: 2\n  x = noise(1)\n"]
)
def test_the_seed_of_a_simulation_is_kept(tmp_path, body):
    model, again, _ = saved(tmp_path, f"simulate run {{{body}}}", seed=7)
    assert again["run"].x.tolist() == model["run"].x.tolist()


def test_a_constant_from_data_has_its_tuned_value(tmp_path):
    model, again, _ = saved(tmp_path, f"{PIPE}data d {{ column x = [3, 4] }}\nconst usual = mean(pipe(d.x))")
    assert again["usual"] == model["fitted.usual"] != model["usual"]


def test_a_name_of_the_block_does_not_take_the_place_of_a_tuned_copy(tmp_path):
    text = f"{PIPE}const k = pipe(4)\nsystem s {{ input k; output y = k + fitted.k }}"
    model, again, _ = saved(tmp_path, text)
    assert again["s"](1) == model["s"](1)


def test_noise_is_the_same_once_a_used_system_is_written_in(tmp_path):
    (tmp_path / "amp.model").write_text("system amp { input x; param k = 1; output y = k * x }")
    text = 'use "amp.model" as m\nsimulate run { time: 0..3; step: 1; m.amp.x = noise(1); y = m.amp.y }'
    model, again, _ = saved(tmp_path, text, set={"k": 2})
    assert again["run"].y.tolist() == model["run"].y.tolist()


def test_a_gap_that_tuning_opens_is_told_and_so_is_what_it_cannot_move(tmp_path):
    text = """
fuzzy f {
  input x in 0..10 { low = triangle(-1, 0, 4); high = trapezoid(3 + 0 * x, 10, 11, 12) }
  output y { little = 0; much = 1; default: 1 }
  if x is low then y is little
  if x is high then y is much
}
tune tuned { adjust: f.x.terms; maximize: f(2); evaluations: 100 }"""
    model, again, warnings = saved(tmp_path, text)
    gap = float(re.search(r"no rule now fires at x = ([\d.]*\d)", str(model["tuned"]))[1])
    assert (model["f"](gap), again["f"](gap)) == (0, 1) and "opened a gap in `f`" in warnings
    assert "did not adjust 1 term of `f.x`" in str(model["tuned"])


@pytest.mark.parametrize("extent", ["", "in -5..20"])
def test_linear_coefficients_are_found_and_saved(tmp_path, extent):
    text = f"""
fuzzy f {{
  input x in 1..5 {{ partition: low, high }}
  output y {extent} {{ a = 3 * x; b = 4 - x / 2 }}
  if x is low then y is a
  if x is high then y is b
}}
const x = [1, 2, 3, 4, 5]
tune tuned {{ adjust: f.coefficients, f.y.terms; minimize: mean((f(x) - (x - 2)^2)^2); evaluations: 1500 }}"""
    with pytest.raises(rulelang.ModelError, match=r"Nothing in `f\.y\.terms`(?s:.*)coefficients"):
        rulelang.loads(text)
    model, again, _ = saved(tmp_path, text.replace(", f.y.terms", ""))
    assert again["f"](2.5) == model["tuned.f"](2.5) == pytest.approx(0.25, abs=0.05)


def test_the_command_line_calls_a_tuned_copy(tmp_path):
    (tmp_path / "main.model").write_text(PIPE)
    done = CliRunner().invoke(app, ["run", str(tmp_path / "main.model"), "--block", "fitted.pipe", "flow=4", "--json"])
    assert json.loads(done.stdout)["loss"] == pytest.approx(16, abs=0.5)


@pytest.mark.parametrize("formula", ["fitted.pipe(x) - pipe(x)", "after(x) - before(x)"])
def test_a_block_that_sets_a_tuned_copy_against_its_original_is_left_out(tmp_path, formula):
    halves = "def before(x) = pipe(x)\ndef after(x) = fitted.pipe(x)\n"
    _, again, warnings = saved(tmp_path, f"{PIPE}{halves}system gain {{ input x; output y = {formula} }}")
    assert "gain" not in list(again) and "`gain` is left out: it uses `pipe` both as" in warnings


def test_a_table_from_python_does_not_give_way_to_the_file_that_it_replaced(tmp_path):
    (tmp_path / "d.csv").write_text("a\n1\n3\n")
    text, data = 'data d { from: "d.csv" }\nconst m = mean(d.a)\n', {"d": {"a": [10, 30]}}
    assert saved(tmp_path, text + "system s { input x; output y = x + m }", data=data)[1]["s"](0) == 20
    with pytest.raises(rulelang.Error, match="without the table from `data=`"):
        saved(tmp_path, text + "system s { input x; output y = x + mean(d.a) }", data=data)


def test_paths_lead_to_the_same_files_after_the_current_folder_changes(tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    (tmp_path / "k.model").write_text("const k = 2")
    (tmp_path / "other/k.model").write_text("const k = 5")
    monkeypatch.chdir(tmp_path)
    model = rulelang.loads('use "k.model"')
    monkeypatch.chdir("other")
    model.save("saved.model")
    assert rulelang.load("saved.model")["k"] == 2


def test_a_constant_that_is_set_to_a_term_or_a_function_is_saved_so(tmp_path):
    (tmp_path / "lib.model").write_text("def one(x) = x\ndef two(x) = 2 * x\nconst f = one")
    (tmp_path / "main.model").write_text('use "lib.model" as m\ndef two(x) = 0\nconst shape = triangle(0, 1, 2)')
    settings = ["--set", "shape=triangle(0, 2, 4)", "--set", "m.f=two"]
    CliRunner().invoke(app, ["run", str(tmp_path / "main.model"), *settings, "--save", str(tmp_path / "saved.model")])
    assert list(rulelang.load(tmp_path / "saved.model").evaluate("[membership(shape, 1), `m.f`(3)]")) == [0.5, 6]


def test_a_local_name_does_not_take_the_place_of_one_from_a_file_that_is_written_in(tmp_path):
    (tmp_path / "common.model").write_text("const k = 2")
    (tmp_path / "lib.model").write_text('use "common.model" as c\ndef f(k) = c.k * k')
    with pytest.raises(rulelang.ModelError, match="`f` has its own `k`"):
        saved(tmp_path, 'use "common.model"\nuse "lib.model"', set={"k": 3})
    assert saved(tmp_path, 'use "common.model" as c\nuse "lib.model"', set={"c.k": 3})[1].evaluate("f(5)") == 15


def test_comments_among_numbers_that_are_replaced_are_kept(tmp_path):
    text = PIPE.replace("triangle(0, 4, 8)", "triangle(0,  # from the data sheet\n 4, 8)")
    text = text.replace("pipe.loss.terms", "pipe.terms") + "const v = [1,  # in bar\n 2]"
    assert list(saved(tmp_path, text, set={"v": [3, 4]})[1]["v"]) == [3, 4]
    assert re.findall("#.*", (tmp_path / "saved.model").read_text()) == ["# from the data sheet", "# in bar"]


def test_a_long_chain_of_constants_from_data_is_saved(tmp_path):
    chain = "".join(f"const c{n + 1} = c{n} + 1\n" for n in range(600))
    assert saved(tmp_path, "data d { rows { | a |\n| 5 | } }\nconst c0 = d.a[0]\n" + chain)[1]["c600"] == 605


def test_a_file_that_a_constant_names_is_still_the_one_that_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    for name, number in {"a.csv": 1, "b.csv": 2, "out/a.csv": 3, "out/b.csv": 4}.items():
        (tmp_path / name).write_text(f"x\n{number}\n")
    naming, reading = 'const file = "a.csv"\n', "data d { from: file }\ndef f(u) = u + d.x[0]"
    (tmp_path / "main.model").write_text(naming + reading)
    CliRunner().invoke(app, ["run", "main.model", "--set", "file=b.csv", "--save", "out/saved.model"])
    assert rulelang.load("out/saved.model").evaluate("f(0)") == 2
    (tmp_path / "out/names.model").write_text(naming)
    with pytest.raises(rulelang.Error, match=r"would read .*a\.csv"):
        rulelang.loads(f'use "out/names.model"\n{reading}').save("out/saved.model")


def test_a_built_in_that_is_written_in_is_not_taken_for_the_authors_own_name(tmp_path):
    with pytest.raises(rulelang.ModelError, match="needs the built-in `inf`"):
        saved(tmp_path, "const inf = 1e9\nconst limit = inf", set={"limit": float("inf")})
