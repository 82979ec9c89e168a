import itertools
import random
import re
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.analysis.proof import findings, verdicts
from rulelang.analysis.proof.reach import reaches
from rulelang.cli import app
from rulelang.errors import NoRuleFired
from rulelang.stdlib.fuzzy.coverage import Coverage

TWO = "input x in 0..10 { a = ramp(6, 0); b = ramp(4, 10) }"
BOTH = "if x is a then y is p\nif x is b then y is q"


def block(inputs, rules, output="output y { p = 0; q = 1 }"):
    return rulelang.loads(f"fuzzy f {{\n{inputs}\n{output}\n{rules}\n}}")


def said(*parts):
    return "\n".join(f"{each.message} {each.hint}" for each in findings(block(*parts)))


def test_a_gap_in_a_computed_input_is_not_said_to_be_reached():
    inputs = "column w\ncolumn x = w * w\ninput x in -2..4 { a = ramp(0, 1) }"
    assert "x=-1, if its formulas can give that." in said(inputs, "if x is a then y is p")


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("a = ramp(4.9999, 0); b = ramp(5.0001, 10)", "where 4.9999 <= x <= 5.0001. For example: x=5."),
        ("a = ramp(5, 0); b = ramp(5, 10)", "where x == 5."),
        ("a = trapezoid(0, 0, 4, 4); b = ramp(6, 10)", "where 4 < x <= 6."),
        ("a = gaussian(0, 0.1); b = gaussian(10, 0.1)", "where 3.8"),
        ("a = band(ramp(2, 0), ramp(3, 0)); b = ramp(4, 10)", "where 3 <= x <= 4."),
        ("a = ramp(x + 1, x - 1); b = ramp(5, 10)", "the inputs move `a`"),
    ],
)
def test_gaps_have_their_bounds(terms, expected):
    assert expected in said(f"input x in 0..10 {{ {terms} }}", BOTH)


@pytest.mark.parametrize(
    ("inputs", "rules", "expected"),
    [
        (TWO, BOTH + "\nif x is a then y is p", "duplicates what the one on line 4"),
        (TWO, BOTH + "\nif x is a then y is q", "contradicts the one on line 4"),
        (TWO.replace("6", "4"), BOTH + "\nif x is a and x is b then y is q", "can never fire"),
        (TWO, "if x is a then y is p", "The term `b` of `x` is unused"),
        (TWO + "\ninput z", BOTH, "The input `z` is unused"),
        (TWO + "\nconjunction: bounded_difference", "if x is a and x is b then y is p", "`bounded_difference`"),
    ],
)
def test_faults_of_rules(inputs, rules, expected):
    assert expected in said(inputs, rules)


def test_a_sound_block_has_no_findings():
    assert said(TWO, BOTH) == ""


def test_a_peak_between_joints_is_reached():
    model = block("input x in 0..3", "if x is any then y is p", "output y { p = x * (2 - x) }")
    assert list(reaches(model)) == ["f.y reaches -3..1"]


def test_labels_are_covered_and_searched():
    parts = "input k in {red, green, blue}", "if k is red then y is p\nif k is green then y is q"
    assert "where k is `blue`. For example: k=blue." in said(*parts)
    assert list(reaches(block(*parts))) == ["f.y reaches 0..1"]


def test_a_huge_block_is_not_proved():
    inputs = "\n".join(f"input x{at} in 0..1 {{ partition: a, b }}" for at in range(20))
    assert "too large" in said(inputs, "\n".join(BOTH.replace("x", f"x{at}") for at in range(20)))


@pytest.mark.parametrize("seed", range(15))
def test_the_proof_agrees_with_brute_force(seed):
    chance = random.Random(seed)

    def term(name):
        start = chance.randint(-1, 4)
        return f"{name} = trapezoid{(start, *sorted(chance.choices(range(start, 7), k=2)), chance.randint(6, 7))}"

    def condition(depth):
        if not depth:
            return f"{chance.choice('uv')} is {chance.choice(['', '', 'not ', 'very '])}{chance.choice('abc')}"
        return f"({condition(depth - 1)} {chance.choice(['and', 'and', 'or'])} {condition(chance.randrange(depth))})"

    inputs = "\n".join(f"input {name} in 0..8 {{ {'; '.join(map(term, 'abc'))} }}" for name in "uv")
    inputs += f"\nconjunction: {chance.choice(['min', 'product', 'drastic_product'])}"
    inputs += f"\ndisjunction: {chance.choice(['max', 'drastic_sum'])}"
    rules = "\n".join(f"if {condition(2)} then y is p" for _ in range(3))
    model = block(inputs, rules, "output y { p = 0; default: nan }")
    system = model.interpreter.value(model.symbol("f")).system
    coverage = Coverage(system, [(0, 8)] * 2)
    points = np.array(list(itertools.product(np.arange(0, 8.1, 0.25), repeat=2))).T
    for is_sure in (False, True):
        found = np.zeros(points.shape[1], bool)
        for region in coverage.regions(coverage.uncovered(system.outputs[0], is_sure=is_sure)):
            sides = [
                ((x > side.low) | (x == side.low) & side.has_low) & ((x < side.high) | (x == side.high) & side.has_high)
                for x, side in zip(points, region, strict=True)
            ]
            found |= np.all(sides, axis=0)
        assert (found == np.isnan(model["f"](*points))).all()
    notes = " ".join(each for each in verdicts(model) if isinstance(each, str))
    assert ("takes its default" in notes) == found.any()
    assert "perhaps" not in notes


@pytest.mark.parametrize(
    ("inputs", "rules"),
    [
        (  # 1 - (1 - tiny) is 0
            "input x in 0..10 { a = gaussian(0, 1) }",
            "if not (x is not a and x is not a) then y is p",
        ),
        (  # two degrees a little short of 1 round to it
            "input x in 0..10 { a = sigmoid(0, 3); b = sigmoid(1, 3) }\ndisjunction: probor",
            "if not (x is a or x is b) then y is p",
        ),
        (  # a strength of -1 cancels the other rule
            "input x in 0..10 { a = ramp(0, 5) }\ndisjunction: sum",
            "if x is any then y is p\nif not (x is a or x is a) then y is p",
        ),
    ],
)
def test_gaps_that_the_supports_hide_are_found(inputs, rules):
    model = block(inputs, rules, "output y { p = 1 }")
    [warning] = findings(model)
    with pytest.raises(NoRuleFired):
        model["f"](float(re.search(r"x=(\S+)\. ", warning.hint)[1]))


def test_a_tail_with_no_area_in_the_range_is_no_answer():
    assert "No rule fires" in said(TWO, BOTH, "output y in 0..1 { p = gaussian(50, 0.1); q = ramp(0, 1) }")


def test_any_implication_answers_with_a_term_that_has_a_plateau():
    inputs, output = TWO + "\nimplication: drastic_product", "output y in 0..9 {{ p = ramp(3, 1); q = {} }}"
    assert said(inputs, BOTH, output.format("trapezoid(4, 5, 6, 7)")) == ""
    assert "No rule fires" in said(inputs, BOTH, output.format("triangle(4, 5, 6)"))


def test_a_condition_on_an_output_is_followed():
    outputs = "output y { p = 0; q = 1 }\noutput z { p = 0 }"
    assert said(TWO, BOTH + "\nif y is p or y is q then z is p", outputs) == ""
    assert "for `z` where 6 <= x <= 10." in said(TWO, BOTH + "\nif y is p then z is p", outputs)


@pytest.mark.parametrize(
    ("default", "is_handled"), [("0", True), ("nan", True), ("nearest", True), ("previous", False)]
)
def test_a_default_makes_a_gap_a_note(default, is_handled):
    model = block(TWO.replace("6", "3"), BOTH, f"output y {{ p = 0; q = 1; default: {default} }}")
    [verdict] = verdicts(model)
    assert (verdict == "f.y takes its default where 3 <= x <= 4, as at x=3.5") == is_handled
    assert bool(list(findings(model))) != is_handled


def test_a_gap_outside_the_range_warns_only_if_it_is_near():
    near = "input x in 0..10 { a = triangle(-1, 0, 6); b = ramp(4, 10); outside: extend }"
    assert "Outside the inputs' ranges, no rule fires for `y`, as where x <= -1." in said(near, BOTH)
    [note] = verdicts(block("input x in 0..10 { a = gaussian(0, 2); b = gaussian(10, 2); outside: extend }", BOTH))
    assert "far outside" in note


def test_many_gaps_are_counted():
    terms = "; ".join(f"t{at} = triangle({at}, {at}.5, {at + 1})" for at in range(30))
    rules = "\n".join(f"if x is t{at} then y is p" for at in range(30))
    assert "in 11 more regions" in said(f"input x in 0..30 {{ {terms} }}", rules)  # at each of 0..30, less 20


def test_a_used_block_is_proved_and_its_example_fails_as_printed(tmp_path):
    inputs = TWO.replace("6", "3") + '\ninput "wind speed" in 0..1 { calm = ramp(2, 0) }'
    rules = BOTH.replace("if", 'if "wind speed" is calm and').replace('"', "`")
    (tmp_path / "f.model").write_text(
        f"fuzzy f {{\n{inputs}\noutput y {{ p = 0; q = 1 }}\n{rules}\n}}".replace('"', "`")
    )
    (main := tmp_path / "main.model").write_text('use "f.model" as other')
    checked = CliRunner().invoke(app, ["check", str(main), "--strict"])
    assert checked.exit_code == 1
    assert "other.f.y reaches 0..1" in checked.stdout
    example = shlex.split(re.search(r"For example: (.*)\. Add", checked.stderr)[1])
    assert "No rule fires" in CliRunner().invoke(app, ["run", str(main), *example]).stderr
    assert "reaches 0..1" in CliRunner().invoke(app, ["describe", str(main)]).stdout


def test_blocks_that_wait_for_a_job_are_named():
    model = rulelang.loads(
        f"""fuzzy f {{\n{TWO}\noutput y {{ p = 0; q = 1 }}\n{BOTH}\n}}
        tune best {{ adjust: f.terms; minimize: f(5) }}
        data flowers {{ from: sample(iris) }}
        fuzzy learned {{ learn: flowers }}
        fuzzy late {{ input x {{ a = ramp(best.value, 9) }}; output y {{ p = 0 }}; if x is a then y is p }}"""
    )
    *notes, warning = verdicts(model)
    assert [each.partition(",")[0] for each in notes] == ["best.f is not proved", "learned is not proved"]
    assert "`late` is not proved" in warning.message


def test_terms_stand_in_for_a_missing_range():
    assert list(reaches(block(TWO.replace(" in 0..10", ""), BOTH))) == ["f.y reaches 0..1 for x in 0..10"]


def test_a_gap_in_dates_is_given_as_dates():
    inputs = "input x in 0..10 { scale: date; a = ramp(3, 0); b = ramp(5, 10) }"
    assert "where 1970-01-04 <= x <= 1970-01-06. For example: x=1970-01-05." in said(inputs, BOTH)


def test_a_range_too_wide_to_search_says_so():
    assert "too wide" in next(reaches(block(TWO.replace("0..10", "-1e308..1e308"), BOTH)))
