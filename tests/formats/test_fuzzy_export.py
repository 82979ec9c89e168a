"""Exported files are given to fuzzylite, to Octave and to our own readers, which must answer as the model does."""

import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conversions import BOTH, CASES, INSIDE, SETS, TARGETS, convert, export, fuzzylite, ours, system
from outside import needs

import rulelang

MODELS = Path(__file__).parents[2] / "models"
OUTSIDE = [(-3, 4), (12, 6.5), (25, -1)]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_system(seed, target):
    """Only what the target can say. The first rules cover every input."""
    pick, is_sugeno, is_free = random.Random(seed), seed % 2, target in ("fll", "fuzzylite")

    def shape():
        p, q, r, s = sorted(pick.uniform(0, 10) for _ in range(4))
        straight = [f"triangle({p - 1}, {q}, {s + 1})", f"trapezoid({p}, {q}, {r}, {s + 1})", f"ramp({s}, {p})"]
        straight += [f"trapezoid(0, 0, {r}, {s + 1})", "rectangle(2, 8)"]
        curved = [f"gaussian({q}, 2.5)", f"bell({q}, 2, 2)", f"sigmoid({r}, -0.9)", f"gaussian2({q}, 2, {r}, 3)"]
        rare = [f"pi_shape({p}, {q}, {r}, {s})", f"z_shape({p}, {s})", f"sigmoid_product({p}, 1, {s}, -2)"]
        own = [f"cosine({q}, 9)", f"spike({q}, 20)", f"concave({p}, {s})", f"triangle({p}, {q}, 11, height: 0.7)"]
        return pick.choice(straight + curved * (target != "iec") + rare * (is_free or target == "fis") + own * is_free)

    def clause(name):
        hedges = (
            ["", "not"] + ["very", "not somewhat"] * (is_free or target == "fis") + ["extremely", "seldom"] * is_free
        )
        return f"{name} is {pick.choice(hedges)} t{pick.randrange(3)}"

    def conclusion():
        formulas = [f"(a - {pick.random()}) / 3 - 2 * b"] * (target != "iec")
        formulas += ["sin(a) * b - 1e-5 * a^2", "min(a, 4) + abs(-b)", "if a > 3.3 then b else -2"] * is_free
        return pick.choice([pick.uniform(0, 10), *formulas]) if is_sugeno else shape()

    conjunction, disjunction = pick.choice([("min", "max"), ("product", "probor")])
    lines = [f"conjunction: {conjunction}", f"disjunction: {disjunction}"]
    if not is_sugeno:
        implication, aggregation = pick.choice(["min", "product"]), pick.choice(["max", "sum"])
        is_scaled = (target, aggregation) == ("iec", "sum")
        lines += [f"implication: {'product' if is_scaled else implication}", f"aggregation: {aggregation}"]
    for name in "ab":
        lines.append(
            f"input {name} in 0..10 {{ partition: low, high; t0 = {shape()}; t1 = {shape()}; t2 = {shape()} }}"
        )
    lines.append(f"output y in 0..10 {{ t0 = {conclusion()}; t1 = {conclusion()}; t2 = {conclusion()} }}")
    lines += ["if a is low then y is t0", "if a is high then y is t1"]
    for _ in range(4):
        condition = f"{clause('a')} {pick.choice(['and', 'or'])} {clause('b')}"
        forms = [condition, f"not({condition})"] + [f"({condition}) and {clause('a')}"] * (target != "fis")
        lines.append(f"if {pick.choice(forms)} then y is t{pick.randrange(3)} with {pick.choice([1, pick.random()])}")
    return "fuzzy f {\n" + "\n".join(lines) + "\n}"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_system_comes_back_with_the_same_answers(target, seed):
    messages = export(random_system(seed, target), target, *["--dialect", "octave"] * (target == "fis"))
    rows = INSIDE if "answers differ" in messages else INSIDE + OUTSIDE
    assert ours(TARGETS[target][0], rows) == pytest.approx(ours("in.model", rows), abs=1e-6)


@pytest.mark.parametrize("target", ["fll", "fuzzylite"])
@pytest.mark.parametrize("seed", range(10, 13))
def test_fuzzylite_agrees_on_a_random_system(target, seed):
    messages = export(random_system(seed, target), target)
    rows = INSIDE if "answers differ" in messages else INSIDE + OUTSIDE
    sampling = 1e-5 if seed % 2 else 0.01 if target == "fll" else 0.1  # a step of its grid
    assert fuzzylite(TARGETS[target][0], rows) == pytest.approx(ours("in.model", rows), abs=sampling)


def test_octave_agrees():
    needs("octave-cli")
    texts = [(MODELS / "tipper.model").read_text(), *(random_system(seed, "fis") for seed in (20, 21, 23)), PARTIAL]
    texts.insert(0, system("if a is any then y is less", y=SETS))  # Octave mistakes a lone rule.
    rows, expected = INSIDE[:6], []
    for number, text in enumerate(texts):
        export(text, "fis", "--dialect", "octave")
        Path("out.fis").rename(f"{number}.fis")
        expected += list(ours("in.model", rows).T.flat)
    np.savetxt("in.txt", rows)
    calls = [f"printf('%.9f\\n', evalfis(load('in.txt'), readfis('{n}.fis'), 301));" for n in range(len(texts))]
    script = "pkg load fuzzy-logic-toolkit;" + "".join(calls)
    done = subprocess.run(["octave-cli", "--eval", script], capture_output=True, text=True, check=True)
    answers = list(map(float, done.stdout.split()))
    assert answers[:18] == pytest.approx(expected[:18], abs=0.03)  # it samples a set
    assert answers[18:] == pytest.approx(expected[18:], abs=1e-8)


@pytest.mark.parametrize(
    "text",
    [
        system(*BOTH, y=f"{SETS}; defuzzify: bisector"),
        system(*BOTH, a="low = bell(0, 3, 1.5); high = ramp(0, 10)"),
        system(*BOTH, a="low = pi_shape(0, 0, 2, 9); high = ramp(0, 10)"),
    ],
)
def test_what_octave_gets_wrong_is_not_written_for_it(text):
    assert "Octave" in export(text, "fis", "--dialect", "octave", status=1)
    export(text, "fis")


def test_a_file_for_matlab_with_octaves_norm_comes_back_as_matlabs():
    terms = "low = sigmoid_difference(7, 3, 2, 1); high = ramp(0, 10)"
    export(system(*BOTH, "disjunction: bounded_sum", a=terms), "fis")
    assert ours("out.fis", INSIDE) == pytest.approx(ours("in.model", INSIDE))


def test_a_narrow_term_gets_more_samples_or_a_warning():
    text = system(*BOTH, y="less = triangle(1, 1.002, 1.004); more = triangle(7, 7.01, 7.02)")
    assert "`less` is too narrow" in export(text, "fis") and "`less` is too narrow" in export(text, "fuzzylite")
    assert export(text, "fll") == ""
    assert fuzzylite("out.fll", INSIDE[2:4]) == pytest.approx(ours("in.model", INSIDE[2:4]), abs=0.01)


PARTIAL = system("output z in 0..10 { one = 1; two = 2 }", *BOTH, "if a is any then z is two")


@pytest.mark.parametrize("target", ["fll", "fuzzylite"])
@pytest.mark.parametrize("case", CASES)
def test_fuzzylite_keeps_the_meaning(case, target):
    messages = export(CASES[case], target)
    rows = INSIDE if "answers differ" in messages else INSIDE + OUTSIDE
    expected, sampling = ours("in.model", rows), 0.01 if case == "hedged conclusions" else 1e-5
    assert ours(TARGETS[target][0], rows) == pytest.approx(expected, abs=1e-6)
    assert fuzzylite(TARGETS[target][0], rows) == pytest.approx(expected, abs=sampling)


@pytest.mark.parametrize("target", TARGETS)
def test_straight_terms_stay_clamped_without_a_warning(target):
    assert export(system(*BOTH), target) == ""
    assert ours(TARGETS[target][0], OUTSIDE) == pytest.approx(ours("in.model", OUTSIDE), abs=1e-12)


def test_a_difference_outside_the_ranges_is_named():
    messages = convert(MODELS / "tipper.model", "out.fis")
    assert "Outside 0..10" in messages and "`service`" in messages and "`food`" not in messages


def test_rules_too_weak_for_fuzzylite_are_named():
    assert "1e-6" in export(system(*BOTH[:1], a="low = gaussian(0, 1)"), "fll")
    assert convert(MODELS / "tipper.model", "out.fll") == ""


@pytest.mark.parametrize("target", ["iec", "jfuzzylogic"])
@pytest.mark.parametrize("case", ["default", "accumulation", "groups", "names", "edges"])
def test_other_dialects_keep_the_meaning(case, target):
    export(CASES[case], target)
    assert ours("out.fcl", INSIDE + OUTSIDE) == pytest.approx(ours("in.model", INSIDE + OUTSIDE), abs=1e-9)


def test_a_rule_reads_the_strongest_of_the_rules_above_it():
    text = system("output z { one = 1; two = 2 }", *BOTH, "if y is less then z is one", "if a is any then z is two")
    assert "pyfuzzylite" in export(text, "fll")
    assert fuzzylite("out.fll", INSIDE) == pytest.approx(ours("in.model", INSIDE), abs=1e-9)


def test_nested_conditions_become_several_fis_rules():
    export(system("if (a is low or a is not high) and b is any then y is less", BOTH[2], y=SETS), "fis")
    assert ours("out.fis", INSIDE) == pytest.approx(ours("in.model", INSIDE), abs=1e-6)


def test_a_default_is_refused_only_if_it_can_be_needed():
    assert export(system(*BOTH, y="less = 1; more = 5; default: 7"), "fis") == ""
    assert "can't say the `default` of `y`" in export(CASES["default"], "fis", status=1)


def test_all_refusals_come_at_once_and_nothing_is_written():
    text = system(
        *BOTH,
        "if a is seldom low then y is more",
        a="low = cosine(0, 9); high = ramp(b, 11)",
        y="less = a * b; more = 1",
    )
    places = [line.split(": ")[0] for line in export(text, "fis", status=1).splitlines() if ": error: " in line]
    assert [place.split(":")[1] for place in places] == ["2", "2", "4", "8"]
    assert not Path("out.fis").exists()


def test_with_no_dialect_the_first_that_can_say_it_is_used_and_named():
    assert "--dialect jfuzzylogic" in convert(MODELS / "tipper.model", "out.fcl")
    assert "`gaussian`" in convert(MODELS / "tipper.model", "out.fcl", "--dialect", "iec", status=1)


def test_a_variable_called_x_is_not_taken_for_a_formulas_argument():
    text = "fuzzy f { input x in 0..10 { all = ramp(-2, -1) }; output y { f = x^2 }; if x is all then y is f }"
    assert "`x` is written as `x_2`" in export(text, "fll")
    assert fuzzylite("out.fll", [[3]]) == pytest.approx(9)


def test_a_tuned_copy_is_written():
    tune = "tune tuned { adjust: f.y.terms; minimize: (f(3, 4) - 3.5)^2; evaluations: 60 }"
    Path("in.model").write_text(f"{system(*BOTH)}\n{tune}")
    convert("in.model", "out.fis", "--block", "tuned.f")
    model = rulelang.load("in.model")
    assert ours("out.fis", [(3, 4)]) == pytest.approx(model.evaluate("tuned.f(3, 4)"), abs=1e-12)
    assert ours("out.fis", [(3, 4)]) != pytest.approx(model.evaluate("f(3, 4)"))


def test_a_model_in_another_folder_keeps_its_paths():
    Path("other").mkdir()
    Path("rows.csv").write_text("x\n1\n2\n")
    Path("k.model").write_text("const k = 3\n")
    Path("in.model").write_text('use "k.model"\ndata rows { from: "rows.csv" }\nconst total = k + sum(rows.x)\n')
    convert("in.model", "other/out.model")
    assert rulelang.load("other/out.model")["total"] == 6


@pytest.mark.parametrize("arguments", [["out.txt"], ["out.fis", "--dialect", "iec"], ["out.fll", "--float"]])
def test_an_option_that_does_not_suit_the_target_is_bad_usage(arguments):
    convert(MODELS / "tipper.model", *arguments, status=2)


@pytest.mark.parametrize("heading", ["(* dialect: iec *)", "(* dialect: jfuzzylogic *)", "// dialect: fuzzylite"])
def test_an_fcl_file_names_its_dialect_and_its_model_does_not(heading):
    export(system("if a is low then y is less", "if a is high then y is more"), heading.split()[2])
    assert Path("out.fcl").read_text().splitlines()[0] == heading
    convert("out.fcl", "back.model")
    assert "dialect" not in Path("back.model").read_text()


@pytest.mark.parametrize(
    ("text", "target", "dialect"),
    [
        (PARTIAL, "fis", "octave"),
        (system(*BOTH, "if a is very low then y is more"), "fis", "octave"),
        (system(*BOTH, y="less = concave(6, 0); more = ramp(3, 9); defuzzify: tsukamoto"), "fll", "pyfuzzylite"),
        (system(*BOTH).replace("a in 0..10", "a in 0..5e-6"), "fll", "pyfuzzylite"),
        (system(BOTH[0], a="low = gaussian(0, 1)", y="less = 1; default: 7"), "fll", "pyfuzzylite"),
        (system(*BOTH, "if a is low then y is more", y=f"{SETS}; defuzzify: mean_of_max"), "fll", "pyfuzzylite"),
    ],
)
def test_what_the_usual_program_would_get_wrong_needs_a_dialect(text, target, dialect):
    assert f"--dialect {dialect}" in export(text, target, status=1)
    assert not Path(TARGETS[target][0]).exists()
    export(text, target, "--dialect", dialect)
    assert ours(TARGETS[target][0], INSIDE) == pytest.approx(ours("in.model", INSIDE), abs=1e-6)


def test_mean_of_max_with_one_peak_is_written():
    rules = "if a is low then y is less", "if a is high then y is more"
    assert export(system(*rules, y=f"{SETS}; defuzzify: mean_of_max"), "fll") == ""
