"""Where programs read one text in different ways, a file gets its own program's answer, or is refused."""

from math import exp
from pathlib import Path

import numpy as np
import pytest
from conversions import BOTH, HUMPS, INSIDE, NUMBERS, convert, export, fis, fuzzylite, ours, system

import rulelang


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(suffix, text, engine="numpy"):
    Path(f"case{suffix}").write_text(text, encoding="utf-8")
    return rulelang.load(f"case{suffix}", engine=engine).main


def fcl(term="(0, 0) (1, 1)", operators="", condition="a IS hi", method="COGS"):
    """Its answer is d / (1 + d), where d is the degree of the condition."""
    return f"""FUNCTION_BLOCK f-MAMDANI
    VAR_INPUT a : REAL; b : REAL; END_VAR
    VAR_OUTPUT y : REAL; END_VAR
    FUZZIFY a TERM hi := {term}; TERM always := (0, 1) (1, 1); END_FUZZIFY
    FUZZIFY b TERM hi := (0, 0) (1, 1); TERM lo := (0, 1) (1, 0); END_FUZZIFY
    DEFUZZIFY y TERM zero := 0; TERM one := 1; METHOD : {method}; END_DEFUZZIFY
    RULEBLOCK No-1 {operators}
    RULE 1 : IF {condition} THEN y IS one;
    RULE 2 : IF a IS always THEN y IS zero;
    END_RULEBLOCK END_FUNCTION_BLOCK"""


BOTH_HIGH, EITHER_HIGH = "a IS hi AND b IS hi", "a IS hi OR b IS hi"
# The text, the input a (b is 0.25), and the degree in jFuzzyLogic and in the standard, where that has one.
JFUZZYLOGIC = [
    (fcl("COSINE 2 5"), 6, 0.5, None),
    (fcl("DSIGM 5 2 1 3"), 1, 0, None),
    (fcl("DSIGM 5 2 1 3"), 3, 1 / (1 + exp(-5)) - 0.5, None),
    (fcl("(1, 0) (1, 1) (2, 1) (2, 0)"), 1, 0, 1),
    (fcl("(1, 0) (1, 1) (2, 1) (2, 0)"), 2, 1, 1),
    (fcl(operators="OR : EINSTEIN;", condition=BOTH_HIGH), 0.5, 0.2, None),
    (fcl(operators="AND : HAMACHER;", condition=EITHER_HIGH), 0.5, 2 / 3, None),
    (fcl(operators="AND : PROD; OR : MAX;", condition=BOTH_HIGH), 0.5, 0.25, 0.125),
    (fcl(operators="OR : MAX; AND : PROD;", condition=EITHER_HIGH), 0.5, 0.625, 0.5),
    (fcl(condition="a IS hi OR b IS lo AND b IS hi"), 1, 0.25, 1),
    (fcl(condition="a IS hi OR (b IS lo) AND (b IS hi) OR a IS NOT hi"), 1, 0.25, 1),
]


@pytest.mark.parametrize(("text", "a", "theirs", "standard"), JFUZZYLOGIC, ids=range(len(JFUZZYLOGIC)))
def test_jfuzzylogic(text, a, theirs, standard):
    assert load(".fcl", "(* dialect: jfuzzylogic *)" + text)(a, 0.25) == pytest.approx(theirs / (1 + theirs))
    if standard is None:
        assert load(".fcl", text)(a, 0.25) == pytest.approx(theirs / (1 + theirs))
    else:
        assert load(".fcl", "(* dialect: iec *)" + text)(a, 0.25) == pytest.approx(standard / (1 + standard))
        with pytest.raises(rulelang.ModelError, match="dialect: jfuzzylogic"):
            load(".fcl", text)


def test_what_all_read_alike_needs_no_dialect():
    assert load(".fcl", fcl(condition="a IS hi OR (b IS lo AND b IS hi)"))(1, 0.25) == 0.5
    assert load(".fcl", fcl(condition="b IS lo AND b IS hi OR a IS hi", method="MOM"))(0.5, 0.25) == pytest.approx(0)
    with pytest.raises(rulelang.ModelError, match="dialect: fuzzylite"):
        load(".fcl", fcl("Cosine 2 5"))


def test_writing_for_jfuzzylogic():
    export(system(*BOTH, a="low = cosine(2, 12); high = sigmoid_excess(2, 5, 3, 1)"), "jfuzzylogic")
    assert "COSINE 6 2" in Path("out.fcl").read_text()
    assert ours("out.fcl", INSIDE) == pytest.approx(ours("in.model", INSIDE))
    assert "cross" in export(system(*BOTH, a="low = gaussian2(6, 1, 4, 1); high = ramp(0, 9)"), "jfuzzylogic", status=1)


def fll(first="Constant 1", second="Constant 0", rule="", low="Ramp 10 0", aggregation="none"):
    return f"""Engine: f
    InputVariable: a
      term: low {low}
      term: high Ramp 0 10
    OutputVariable: y
      aggregation: {aggregation}
      defuzzifier: WeightedAverage
      term: first {first}
      term: second {second}
    RuleBlock:
      rule: if a is low then y is first
      rule: if a is high then y is second
      {rule}"""


AGAIN = "rule: if a is high then y is first with 0.5"
# The answers at 4 in fuzzylite and in pyfuzzylite.
FUZZYLITES = [
    (fll(rule=AGAIN, aggregation="Maximum"), 0.8 / 1.2, 0.6),
    (fll("Ramp 0 10", "Ramp 10 0", AGAIN), (3.6 + 2.4 + 0.4) / 1.2, (6.4 + 2.4) / 1.2),
    (fll("Ramp 0 10 0.5", "Ramp 10 0"), 3.6 + 2.4, 7.2 + 2.4),
    (fll(low="Discrete 0 0 4 0.1 4 0.6 9 1"), 0.2, 0.6),
    (fll(low="Discrete 0 0 4 0.6 4 0.1 9 1"), 0.6, 0.2),
    (fll("Function (0 - 7) % a"), 0.6 * -3, 0.6 * 1),
    (fll("Function a and 1"), 0, 0.6),
    (fll("Function !a"), 0.6, 0),
    (fll("Function round(a + 0.5)"), 0.6 * 5, 0.6 * 4),
]


@pytest.mark.parametrize(("text", "old", "python"), FUZZYLITES, ids=range(len(FUZZYLITES)))
def test_the_two_fuzzylites(text, old, python):
    with pytest.raises(rulelang.ModelError, match="dialect: pyfuzzylite"):
        load(".fll", text)
    assert load(".fll", f"# dialect: pyfuzzylite\n{text}")(4) == pytest.approx(python)
    assert load(".fll", f"# dialect: fuzzylite\n{text}")(4) == pytest.approx(old)
    assert fuzzylite("case.fll", [[4]]) == pytest.approx(old)


@pytest.mark.parametrize("low", ["SShape 6 2", "ZShape 6 2", "SShape 6 6", "PiShape 3 1 7 5"])
def test_a_reversed_curve_steps_at_its_start(low):
    load(".fll", fll(low=low))
    rows = [[x] for x in (1, 2.5, 3, 5, 6, 6.5, 7, 8)]
    assert ours("case.fll", rows) == pytest.approx(fuzzylite("case.fll", rows))


def test_written_tsukamoto_rules_share_no_term():
    export(system(*BOTH, y="less = ramp(6, 0); more = ramp(3, 9); defuzzify: tsukamoto"), "fll")
    load(".fll", Path("out.fll").read_text().replace("dialect: fuzzylite", "dialect: pyfuzzylite"))
    assert ours("case.fll", INSIDE) == pytest.approx(ours("in.model", INSIDE))


AVERAGE = {"Type": "'sugeno'", "DefuzzMethod": "'wtaver'", "AggMethod": "'sum'"}


@pytest.mark.parametrize(("index", "power"), [("1.05", 0.5), ("1.2", 2), ("1.30", 3), ("1.4", 4)])
def test_octave_takes_a_hedge_on_a_number_for_a_root_of_the_strength(index, power):
    text = fis(outputs=[("y", NUMBERS)], rules=[f"1, {index} (0.5) : 1", "2, 2 (1) : 1"], **AVERAGE)
    assert load(".fis", text)(4) == pytest.approx(0.3 ** (1 / power) / (0.3 ** (1 / power) + 0.4))


def test_octave_joins_equal_conclusions_and_cuts_a_difference_off():
    rules = ["1, 1 (1) : 1", "2, 2 (1) : 1", "2, 3 (1) : 1"]
    text = fis(outputs=[("y", [*NUMBERS, "'c':'constant',[1]"])], rules=rules, **AVERAGE | {"AggMethod": "'max'"})
    assert (load(".fis", text)(4), load(".fis", f"% dialect: octave\n{text}")(4)) == pytest.approx((1 / 1.4, 0.6))
    text = fis([("x", ["'a':'dsigmf',[5 2 1 3]", "'b':'linsmf',[0 10]"])], [("y", NUMBERS)], Version="1.0", **AVERAGE)
    assert load(".fis", text)(1) == 0


@pytest.mark.parametrize(
    ("term", "lines"),
    [
        ("'trimf',[0 5 10 0.5]", []),
        ("'discretemf',[0 0 5 0.2 5 1 10 1]", []),
        ("'discretemf',[0 0 10 1 0.5]", []),
        ("'trimf',[0 5 10]", ["LockRange=1", "Default=15"]),
    ],
)
def test_fuzzylites_fis_means_what_its_fll_would(term, lines):
    inputs = [("x", [f"'a':{term}", "'b':'rampmf',[0 10]"])]
    load(".fis", fis(inputs, [("y", NUMBERS, *(lines or ["Default=3"]))], Version="6.0", **AVERAGE))
    assert ours("case.fis", [[-4], [5], [7]]) == pytest.approx(fuzzylite("case.fis", [[-4], [5], [7]]))


def test_an_index_that_rounds_past_the_last_term_is_refused():
    with pytest.raises(rulelang.ModelError, match="has no term"):
        load(".fis", fis(rules=["2.99999999999999, 1 (1) : 1"]))


def test_som_of_a_range_below_zero_needs_a_dialect():
    text = fis(outputs=[("y", ["'a':'trapmf',[-10 -8 -2 2]", HUMPS[1]])], DefuzzMethod="'som'").replace(
        "[0 10]\nN", "[-10 10]\nN"
    )
    with pytest.raises(rulelang.ModelError, match="absolute value"):
        load(".fis", text)
    assert load(".fis", f"% dialect: octave\n{text}")(0) == pytest.approx(-8)
    assert "--dialect octave" in convert("case.fis", "out.fis", status=1)
    convert("case.fis", "out.fis", "--dialect", "octave")
    assert ours("out.fis", [[0]]) == pytest.approx(-8)


TYPE_2 = {"Version": "3.0", "TypeReductionMethod": "'karnikmendel'"}
BANDS = [("x", ["'low':'trimf',[-10 0 10],[0.9],[0.5 0.2]", "'high':'trapmf',[0 10 11 12],[1],[0.25 0]"])]


def test_matlab_type_2_sugeno():
    """At 4, `low` is from 0.9 × 4/8 to 0.6, and `high` from 1.5/7.5 to 0.4."""
    block = load(".fis", fis(BANDS, [("y", NUMBERS)], **AVERAGE, **TYPE_2))
    assert block(4) == pytest.approx((0.45 / 0.85 + 0.6 / 0.8) / 2)
    convert("case.fis", "case.model")
    assert "band(triangle(-5, 0, 8, height: 0.9), triangle(-10, 0, 10))" in Path("case.model").read_text()


def test_a_type_2_term_may_have_spaces_round_its_commas():
    spaced = fis(BANDS, [("y", NUMBERS)], **AVERAGE, **TYPE_2).replace("],[", "] , [")
    assert "] , [" in spaced
    assert load(".fis", spaced)(4) == pytest.approx((0.45 / 0.85 + 0.6 / 0.8) / 2)


def test_a_sugeno_constant_has_no_lag():
    with pytest.raises(rulelang.ModelError, match="scale and lag"):
        load(".fis", fis(BANDS, [("y", [f"{each},[1],[0]" for each in NUMBERS])], **AVERAGE, **TYPE_2))


def test_matlab_type_2_mamdani_against_every_switch_point():
    terms = ["'a':'trimf',[0 2 6],[0.8],[0.5 0.25]", "'b':'gaussmf',[1 8],[0.7],[0]"]
    y = np.linspace(0, 10, 20001)
    bell = np.exp(-((y - 8) ** 2) / 2)
    upper = np.maximum(np.minimum(np.interp(y, [0, 2, 6], [0, 1, 0]), 0.6), np.minimum(bell, 0.4))
    lower = np.maximum(np.minimum(np.interp(y, [1, 2, 5], [0, 0.8, 0]), 0.45), np.minimum(0.7 * bell, 0.2))
    left, right = (
        (np.cumsum((first - then) * y) + (then * y).sum()) / (np.cumsum(first - then) + then.sum())
        for first, then in ((upper, lower), (lower, upper))
    )
    answer = load(".fis", fis(BANDS, [("y", terms)], **TYPE_2), "native")(4)  # NumPy takes seconds over it.
    assert answer == pytest.approx((left.min() + right.max()) / 2, abs=1e-3)
    with pytest.raises(rulelang.ModelError, match="lag"):
        load(".fis", fis(BANDS, [("y", [terms[0], "'b':'gaussmf',[1 8],[1],[0.2]"])], **TYPE_2))


@pytest.mark.parametrize("name", ["rules.json", "rules.mat", "rules.txt"])
def test_an_unknown_format_is_refused_as_such(name):
    Path(name).write_text("const a = 1\n")
    Path("user.model").write_text(f'use "{name}"\n')
    for path in (name, "user.model"):
        with pytest.raises(rulelang.ModelError, match="unknown format"):
            rulelang.load(path)
    assert "unknown format" in convert(name, "out.model", status=1)


@pytest.mark.parametrize(
    ("name", "declared", "saved"),
    [("жар", "windows-1251", "cp1251"), ("výška", "ISO-8859-2", "iso8859-2"), ("Wärme", "ISO-8859-1", "utf-8")],
)
def test_fml_is_read_in_the_encoding_that_it_declares(name, declared, saved):
    load(".fis", fis([("heat", ["'on':'trimf',[0 5 10]"])], [("y", ["'a':'trimf',[0 2 6]"])], ["1, 1 (1) : 1"]))
    convert("case.fis", "case.xml")
    text = Path("case.xml").read_text().replace("UTF-8", declared).replace("heat", name)
    Path("case.xml").write_bytes(text.encode(saved))
    assert list(rulelang.load("case.xml", engine="numpy").main.inputs) == [name]


def test_som_needs_no_dialect_if_the_set_stays_right_of_zero():
    inputs, outputs = [("x", ["'on':'trimf',[0 5 10]"])], [("y", ["'a':'trapmf',[1 2 5 7]"])]
    text = fis(inputs, outputs, ["1, 1 (1) : 1"], DefuzzMethod="som").replace("Range=[0 10]", "Range=[-10 10]")
    assert "Range=[-10 10]" in text
    assert load(".fis", text)(5) == pytest.approx(2)
    with pytest.raises(rulelang.ModelError, match="absolute value"):
        load(".fis", text.replace("1, 1 (1)", "1, -1 (1)"))
