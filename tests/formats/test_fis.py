import math
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conversions import HUMPS, NUMBERS, RAMPS, fis
from outside import needs

import rulelang
from rulelang.formats.readers import parse_model
from rulelang.support.files import source_of
from rulelang.syntax.parser import parse
from rulelang.syntax.printer import print_model

FAN = (Path(__file__).parents[2] / "examples/fan.fis").read_text()
SUGENO = {"Type": "'sugeno'", "DefuzzMethod": "'wtsum'"}
GRID = ["1 1, 1 (1) : 1", "1 2, 2 (0.5) : 1", "2 1, 2 (1) : 1", "2 2, 1 (1) : 1"]


def converted(text):
    _, body, diagnostics = parse_model(source_of(text, "case.fis", Path("case.fis")))
    assert not [each for each in diagnostics if each.severity == "error"]
    printed = print_model(body)
    assert print_model(parse(source_of(printed, "case.model"))[0]) == printed
    return printed


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "case.fis").write_text(text, encoding="utf-8")
        return rulelang.load(tmp_path / "case.fis", engine="numpy")

    return load


@pytest.fixture
def answer(load):
    """That of the file, which its conversion must share."""

    def answer(text, *inputs):
        result = load(text).main(*inputs)
        np.testing.assert_array_equal(rulelang.loads(converted(text), engine="numpy").main(*inputs), result)
        return result

    return answer


def degree_of(term, index="1", **keys):
    return fis(
        [("x", [term, "'all':'trapmf',[-Inf -Inf Inf Inf]"])],
        [("y", NUMBERS)],
        [f"{index}, 1 (1) : 1", "2, 2 (1) : 1"],
        **SUGENO,
        **keys,
    )


def logistic(x):
    return 1 / (1 + math.exp(-x))


@pytest.mark.parametrize(
    ("term", "x", "degree"),
    [
        ("'trimf',[-10 0 10 0]", 2, 0.8),
        ("'trimf',[0 0 1e+001]", -1, 0),  # not clamped
        ("'trimf',[3 3 3]", 3, 1),
        ("'trapmf',[0,2,4,8]", 7, 0.25),
        ("'trapmf',[0 8 2 10]", 5, 0.625),
        ("'trapmf',[0 8 2 10]", 9, 0.125),
        ("'gaussmf',[2 5]", 7, math.exp(-0.5)),
        ("'gauss2mf',[2 7 1 5]", 6, math.exp(-1 / 8 - 1 / 2)),
        ("'gbellmf',[2 3 5]", 9, 1 / 65),
        ("'sigmf',[2 4]", 5, logistic(2)),
        ("'dsigmf',[1 7 2 3]", 5, logistic(4) - logistic(-2)),
        ("'psigmf',[2 3 -1 8]", 5, logistic(4) * logistic(3)),
        ("'smf',[0 8 100]", 2, 0.125),
        ("'zmf',[0 8]", 2, 0.875),
        ("'pimf',[0 1 2 10]", 8, 0.125),
        ("'linsmf',[4 4]", 4, 1),
        ("'linzmf',[4 4]", 4, 0),
        ("'linzmf',[4 4]", 3.999, 1),
        ("'rampmf',[8 4]", 5, 0.75),
        ("'rectmf',[1 3]", 3, 1),
        ("'cosinemf',[5 4]", 6, 0.5),
        ("'spikemf',[5 10]", 6, math.exp(-1)),
        ("'concavemf',[4 6]", 0, 0.25),
        ("'binarymf',[4 -inf]", 1, 1),
        ("'discretemf',[1 0 3 1 5 0.5]", 4, 0.75),
    ],
)
def test_shapes(answer, term, x, degree):
    assert answer(degree_of(f"'t':{term}"), x) == pytest.approx(degree, abs=1e-14)


@pytest.mark.parametrize(
    ("index", "version", "degree"),
    [
        ("-1", None, 0.6),
        ("1.05", None, 0.4**0.5),
        ("-1.2", None, 1 - 0.4**2),
        ("1.40", None, 0.4**4),
        ("1.3", "2.0", 0.4**3),
        ("1.15", "2.0", 0.4**1.5),
        ("1.300", "6.0", 2 * 0.4**2),
        ("1.010", "6.0", 0.2**0.5),
        ("0.990", "6.0", 1),
        ("0", "2.0", 1),
    ],
)
def test_hedges_keep_their_own_programs_meaning(answer, index, version, degree):
    assert answer(degree_of(RAMPS[1], index, Version=version), 4) == pytest.approx(degree)


def test_a_negative_conclusion_complements_the_shape(answer):
    assert answer(fis(outputs=[("y", RAMPS)], rules=["2, -2 (1) : 1"], ImpMethod="'prod'"), 4) == pytest.approx(10 / 3)


def test_a_hedge_in_fuzzylites_conclusion_changes_the_strength_from_there_on(answer):
    text = fis(outputs=[(name, NUMBERS) for name in "uvw"], rules=["2, 1 1.2 1 (1) : 1"], Version="6.0", **SUGENO)
    assert tuple(answer(text, 4)) == pytest.approx((0.4, 0.16, 0.16))


def test_terms_with_no_width_are_weighed_as_singletons(answer):
    text = fis(
        outputs=[("y", ["'a':'trimf',[2 2 2]", "'b':'trimf',[7 7 7]"])],
        rules=["1, 1 (1) : 1", "2, 2 (1) : 1", "2, 2 (0.5) : 1"],
    )
    assert answer(text, 4) == pytest.approx(0.6 * 2 + 0.4 * 7)


def test_a_comment_must_say_what_0_for_a_sugeno_output_means(load, answer):
    rules = ["1, 1 1 (1) : 1", "2, 2 0 (1) : 1"]
    text = fis(outputs=[("u", NUMBERS), ("v", NUMBERS)], rules=rules, Type="'sugeno'", DefuzzMethod="'wtaver'")
    with pytest.raises(rulelang.ModelError, match="MATLAB averages this rule into `v`"):
        load(text)
    assert tuple(answer(f"% output 0: left out\n{text}", 4)) == pytest.approx((0.6, 1))
    assert tuple(answer(f"% Output 0: counts as 0\n{text}", 4)) == pytest.approx((0.6, 0.6))


def test_a_term_with_no_width_is_refused_where_matlab_would_sample_it(load):
    with pytest.raises(rulelang.ModelError, match="`a` has no area"):
        load(fis(outputs=[("y", ["'a':'trimf',[2 2 2]", HUMPS[1]])]))
    assert load(fis(outputs=[("y", ["'a':'trimf',[2.05 2.05 2.05]", HUMPS[1]])])).main(10) == pytest.approx(22 / 3)


def test_any_space_may_stand_in_a_terms_key(answer):
    assert answer(fis().replace("MF1", "MF\x1c1"), 4) == answer(fis(), 4)


def test_no_answer_is_invented(load):
    with pytest.raises(rulelang.NoRuleFired):
        load(fis(rules=["2, 2 (1) : 1"])).main(0)


def test_fuzzylites_keys(answer):
    output = ("y", ["'a':'linear',[3 1]"], "Default=-1", "LockPrevious=1", "LockRange=1", "Enabled=1")
    text = fis(outputs=[output], rules=["2, 1 (1) : 1"], Type="'sugeno'", DefuzzMethod="'wtaver'")
    assert list(answer(text, np.array([0.0, 1, 0, 9]))) == pytest.approx([0, 4, 4, 10])  # The default is clamped.


def test_tsukamoto(answer):
    text = fis(
        outputs=[("y", ["'a':'rampmf',[0 5]", "'b':'rampmf',[10 5]"])], Type="'tsukamoto'", DefuzzMethod="'wtaver'"
    )
    assert answer(text, 4) == pytest.approx(0.6 * 3 + 0.4 * 8)


def test_linear_terms_are_neat():
    terms = ["'a':'linear',[-1 0 0]", "'b':'linear',[2.50 -1 -3]", "'c':'linear',[0 0 0]"]
    text = converted(fis([("p", RAMPS), ("q", RAMPS)], [("y", terms)], GRID, **SUGENO))
    assert "    a = -p\n    b = 2.5 * p - q - 3\n    c = 0\n" in text
    assert "| low  | a   | b with 0.5 |" in text


@pytest.mark.parametrize(
    ("first", "as_input", "as_output"),
    [("'linzmf',[0 10]", True, True), ("'trimf',[-10 0 10]", False, True), ("'trimf',[0 0 9.999]", False, False)],
)
def test_partition_only_where_it_is_exact(first, as_input, as_output):
    terms = [f"'low':{first}", RAMPS[1]]
    text = converted(fis([("x", terms)], [("y", terms)]))
    assert ("x in 0..10 { partition" in text, "y in 0..10 { partition" in text) == (as_input, as_output)


def test_rules_that_share_a_cell_both_count(answer):
    text = fis([("p", RAMPS), ("q", RAMPS)], [("y", NUMBERS)], [*GRID, GRID[0]], **SUGENO)
    assert answer(text, 1, 2) == pytest.approx(0.8 + 0.8 + 0.1)


AWKWARD = [
    "triangle",
    "trapezoid",
    "nan",
    "inf",
    "if",
    "any",
    "ANY",
    "very",
    "a|b",
    "#1",
    "50%",
    "a`b",
    "-",
    "",
    "it's",
]


@pytest.mark.parametrize("name", [*AWKWARD, "partition", "show", "by", "x with 1", 'a"b;', "x=1:2,[3]", "Ação (°C)"])
def test_no_name_breaks_the_result(load, answer, name):
    def named(name):
        inputs = [f"'{name}':'trapmf',[-inf -inf 1 9]", "'any':'trimf',[0 10 11]"]
        output = (name, [f"'{name}':'trimf',[0 2 6]", f"'{name}':'trimf',[4 8 10]"], "Default=nan")
        return fis([(name, inputs), ("q", inputs)], [output], [*GRID, "0 0, 1 (0.1) : 1"], Name=f"'{name}'")

    assert "table" in converted(named(name))
    assert answer(named(name), 3, 4) == pytest.approx(load(named("plain")).main(3, 4))
    block = load(named(name)).main
    assert (block.inputs, block.outputs) == (((name, "q"), (f"{name}_2",)) if name else (("input1", "q"), ("output1",)))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", " \r\n\t").replace("=", " = ").replace("':'", "' : '"),
        lambda text: text.replace("'", '"'),
        lambda text: text.replace("NumMFs", "NUMMFS").replace("[Rules]", "[rules]").replace("trimf", "TriMF"),
        lambda text: text.replace("[0 1000 2000]", "[0, ...\n 1e+003, \\\n 2000.000];"),
        lambda text: text.replace("NumRules=7", "NumRules=2").replace("NumMFs=3\n", "").replace("Version=2.0\n", ""),
        lambda text: text.rstrip() + "\x1a",
    ],
)
def test_spellings_of_one_file(change):
    assert converted(change(FAN)) == converted(FAN)


def test_every_comment_is_kept():
    lines = [
        f"% above {number}.\n{line} # beside {number}."
        for number, line in enumerate(FAN.split("\n"))
        if "%" not in line
    ]
    text = converted("\n".join(lines))
    assert text.count("# above") == text.count("# beside") == len(lines)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("'prod'", "'my_norm'", "`my_norm`"),
        ("'centroid'", "'wtaver'", "`wtaver`"),
        ("Version=2.0", "TypeRedMethod='KM'", "type-2"),
        ("Version=2.0", "TypeReductionMethod='cos'", "`cos`"),
        ("Version=2.0", "Resolution=3", "`Resolution`"),
        ("NumRules=7", "NumRules=8", "gives 7 rules"),
        ("NumMFs=4", "NumMFs=5", "gives 4 terms"),
        ("NumMFs=4", "Enabled=0", "`Enabled`"),
        ("MF2='slow'", "MF3='slow'", "`MF2` is expected"),
        ("'zmf'", "'zedmf'", "`zedmf`"),
        ("'zmf',[30 70]", "'constant',[30]", "only for the outputs"),
        ("[10 25 40]", "[10 25]", "takes 3 numbers"),
        ("[10 25 40]", "[10 25,5 40]", "decimal mark"),
        ("[10 25 40]", "[25 10 40]", "in order"),
        ("[0 3000]", "[0 30o0]", "`30o0` is not a number"),
        ("[Output1]\nName='speed'\nRange=[0 3000]", "[Output1]\nName='speed'", "no `Range`"),
        ("[0 3000]", "[3000 0]", "from low to high"),
        ("3 2, 4 (1)", "3 2, 5 (1)", "no term 5"),
        ("3 2, 4 (1)", "3, 2 4 (1)", "before its comma"),
        ("(0.5) : 1", "(5) : 1", "weight"),
        ("(0.5) : 1", "(0.5) : 3", "for OR"),
    ],
)
def test_a_mistake_gives_one_error_on_its_line(load, old, new, words):
    with pytest.raises(rulelang.ModelError) as caught:
        load(FAN.replace(old, new))
    (error,) = caught.value.diagnostics
    assert words in error.message
    assert error.place.line == FAN[: FAN.index(old)].count("\n") + 1


def test_all_errors_come_at_once(load):
    with pytest.raises(rulelang.ModelError) as caught:
        load(FAN.replace("'zmf'", "'z'").replace("[5 100]", "[0 100]").replace("3 1, 3", "4 1, 3"))
    assert [each.place.line for each in caught.value.diagnostics] == [27, 29, 45]


def test_a_file_cut_short_is_refused(load):
    for length in [*range(0, len(FAN) - 20, 13), *range(len(FAN) - 20, len(FAN) - 1)]:
        with pytest.raises(rulelang.ModelError):
            load(FAN[:length])


def test_damage_never_crashes_the_reader(load):
    chance, refused = random.Random(0), 0
    for _ in range(100):
        place = chance.randrange(len(FAN))
        text = FAN[:place] + chance.choice(["", "'", "-", "nan", "1e999", "\n", ",", "`", "[", ".3"]) + FAN[place + 1 :]
        try:
            load(text)
        except rulelang.ModelError:
            refused += 1
        else:
            assert rulelang.loads(converted(text)).main.inputs == load(text).main.inputs
    assert 0 < refused < 100


@pytest.mark.parametrize(
    "keys",
    [
        {"AndMethod": "'prod'", "OrMethod": "'algebraic_sum'", "ImpMethod": "'prod'", "AggMethod": "'sum'"},
        {"AndMethod": "'einstein_product'", "OrMethod": "'hamacher_sum'"},
    ],
)
def test_octave_agrees(tmp_path, answer, keys):
    needs("octave-cli")
    first = ["'a':'gauss2mf',[2 4 1 3]", "'b':'gbellmf',[2 1 7]"]
    second = ["'a':'psigmf',[2 1 -1 6]", "'b':'smf',[1 9]"]
    rules = ["1.3 -2, 1 (0.7) : 1", "2 1.05, -2 (0.4) : 2", "0 2.2, 2.3 (1) : 1"]
    text = fis([("p", first), ("q", second)], [("y", HUMPS)], rules, **keys)
    ours = answer(text, np.array([3, 8]), np.array([2, 7]))
    script = "pkg load fuzzy-logic-toolkit; printf('%.9f\\n', evalfis([3 2; 8 7], readfis('case.fis'), 1001))"
    done = subprocess.run(["octave-cli", "--eval", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert list(ours) == pytest.approx(list(map(float, done.stdout.split())), abs=1e-4)
