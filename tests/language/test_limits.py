"""Past a limit comes a refusal that names the place. The costly limits are lowered here."""

import os

import numpy as np
import pytest

import rulelang
from rulelang.ir.declarations import Ingredients
from rulelang.search.fingerprint import fingerprint
from rulelang.search.migration import first_fingerprints
from rulelang.support.files import source_of
from rulelang.syntax.formatter import tidy_text
from rulelang.syntax.parser import parse


def lines(count, line):
    return "".join(line.format(n=n, next=n + 1) + "\n" for n in range(count))


FUZZY = "fuzzy f {{ input x in 0..1 {{ partition: a, b }}; output y {{ p = {} }}; if x is {} then y is p }}"
LONG = '"' + "a" * 10_000 + '"'
REFUSED = {
    "brackets": ("show " + "(" * 5000 + "1" + ")" * 5000, "nest at most 100"),
    "braces": ("fuzzy a {" * 500, "nest at most 100"),
    "signs": ("show " + "-" * 2000 + "1", "nest at most 200"),
    "powers": ("show " + "1^" * 201 + "1", "nest at most 200"),
    "indexes": ("const v = [1]\nshow v" + "[:]" * 2000, "nest at most 200"),
    "members": ("a" + ".b" * 2000 + " = 1", "nest at most 200"),
    "hedges": (FUZZY.format(1, "very " * 2000 + "a"), "nest at most 200"),
    "doubling": ("def f0(x) = x\n" + lines(60, "def f{next}(x) = f{n}(x) + f{n}(x)"), "than 1,000,000 operations"),
    "doubling_by_constants": (
        "def f0(x) = x\n" + lines(60, "const g{n} = f{n}\ndef f{next}(x) = g{n}(x) + g{n}(x)"),
        "than 1,000,000 operations",
    ),
    "doubling_blocks": (
        "def f0(x) = x\n"
        + lines(30, "fuzzy f{next} {{ input x; output y {{ a = f{n}(x) + f{n}(x) }}; if x is any then y is a }}"),
        "than 2,000,000 operations",
    ),
    "chain": (lines(500, "const c{n} = c{next}") + "const c500 = 1", "too long a chain"),
    "self_application": ("def call(f) = f(f)\nconst x = call(call)", "go too deep"),
    "fold": (
        "def f(a, b) = " + "1 + " * 99 + "a\nconst x = fold(f, 0, indexes(1e4))",
        "A loop may take at most 1,000,000",
    ),
    "loops_in_a_loop": (
        "def f(n) = [[i + j + 1 + 2 + 3 for j in indexes(n)] for i in indexes(n)]\nconst x = f(500)",
        "A loop may take at most 1,000,000",
    ),
    "long_rows": ("const m = [ones(1e6) + i for i in indexes(5000)]", "would have 5,000,000,000"),
    "windows": (
        "rules r { column u; output y; default: 0\n" + lines(300, "input w{n}; column w{n} = lag(u, 1e7)") + "}",
        "over 5,000 numbers of state",
    ),
    "modes": (f"system s {{ state m in {{{', '.join(map(str, range(1001)))}}} = 0 }}", "has 1,001 labels"),
    "linspace": ("const v = linspace(0, 1, 1e12)", "from 0 to 50,000,000"),
    "picked_rows": ("const m = [ones(1e4)][zeros(1e4)]", "at most 50,000,000 elements"),
    "picked_labels": (f"const v = [{LONG}][zeros(1e5)]", "2.5 GB"),
    "chosen_labels": (f'const v = if ones(1e5) > 0 then {LONG} else ""', "2.5 GB"),
    "unrolled": (FUZZY.format("sum(concat(x * ones(3e6)))", "a") + "\nconst y = f(0)", "than 2,000,000 operations"),
}


def refusal(text):
    with pytest.raises(rulelang.ModelError) as caught:
        rulelang.loads(text)
    assert str(caught.value).startswith("model:")
    return caught.value


@pytest.mark.parametrize("case", REFUSED)
def test_input_past_a_limit_is_refused(case):
    text, words = REFUSED[case]
    assert words in str(refusal(text))


@pytest.mark.parametrize(
    "deep",
    ["-" * 200 + "1", "1^" * 200 + "1", "if false then 0 else " * 199 + "1", "(0 + " * 99 + "1" + ")" * 99],
    ids=["signs", "powers", "choices", "brackets"],
)
def test_the_deepest_expression_is_run_and_formatted(deep):
    assert rulelang.loads(tidy_text(source_of(f"const x = {deep}", "deep")))["x"] == 1


def test_the_deepest_blocks_are_formatted_and_written_for_a_checkpoint():
    source = source_of("tree t {\n" + "<= 1 -> split x {\n" * 98 + "}\n" * 99, "deep")
    assert tidy_text(source).count("split") == 98
    model = Ingredients({"0/t": parse(source)[0].statements[0]}, {}, "native", [], [])
    assert fingerprint(model).keys() == first_fingerprints(model).keys()


def test_a_long_sum_is_not_deep():
    assert rulelang.loads("const x = " + " + ".join(["1"] * 2000))["x"] == 2000


def test_a_function_that_is_handed_itself_is_stopped(monkeypatch):
    monkeypatch.setattr("rulelang.ir.definitions.MOST_OPERATIONS", 2000)
    doubling = "def f(g, n) = if n < 1 then 1 else g(g, n - 1) + g(g, n - 1)\n"
    assert rulelang.loads(doubling + "const x = f(f, 5) + f(f, 5) + f(f, 5)")["x"] == 96
    assert "at most 2,000 operations" in str(refusal(doubling + "const x = f(f, 60)"))


def test_only_the_vectors_that_are_held_at_once_count(monkeypatch):
    monkeypatch.setattr("rulelang.runtime.interpreter.sizes.MOST_BYTES", 50_000)
    assert rulelang.loads(lines(20, "const v{n} = sum(ones(1000) * 2)"))["v19"] == 2000
    [diagnostic] = refusal(lines(20, "const v{n} = ones(1000)")).diagnostics
    assert diagnostic.place.line == 7


@pytest.mark.parametrize("text", ["show " + "1 + " * 60 + "1", "data d { rows {\n" + "|1" * 120 + "|\n} }"])
def test_too_many_tokens_are_refused(text, monkeypatch):
    monkeypatch.setattr("rulelang.syntax.parser.MOST_TOKENS", 100)
    assert "at most 100 names" in str(refusal(text))


@pytest.mark.parametrize("line", ["}}", "const a{n} = b{n}"])
def test_the_messages_are_limited(line):
    assert len(refusal(lines(210, line)).diagnostics) == 200


def test_membership_of_long_vectors_does_not_compare_each_pair():
    rulelang.loads(
        "const v = linspace(1, 1e5, 1e5)\nexpect sum(2 * v in v) == 5e4\nexpect v + 0.9 in v + 1 within 0.2"
    ).verify()
    with pytest.raises(rulelang.ModelError, match="does not hold"):
        rulelang.loads("expect [1.1, 2.5] in [3, 1, 2] within 0.2").verify()


@pytest.mark.parametrize("statement", ['use "{}"', 'const a = stored("{}", "a")'])
def test_a_device_is_not_read(statement):
    assert "file" in str(refusal(statement.format(os.devnull)))


def test_what_the_host_sets_is_limited():
    endless = []
    endless.append(endless)
    for value in (endless, np.zeros((1, 1, 1)), range(10**12), np.broadcast_to(0.0, (10**6, 10**6))):
        with pytest.raises(rulelang.Error, match="a vector or a matrix of at most"):
            rulelang.loads("const v = [1]", set={"v": value})


def test_a_long_file_is_judged_by_its_opening_but_not_by_the_cut(monkeypatch):
    monkeypatch.setattr("rulelang.syntax.parser.LONG_TEXT", 0)
    for opening in range(10, 30):
        monkeypatch.setattr("rulelang.syntax.parser.OPENING", opening)
        assert not parse(source_of("data d {\n" + lines(5, "column c{n} = [1, (2 + 3)]") + "}", "good"))[1]
    with pytest.raises(rulelang.ModelError, match="bad:1:9") as refusal:
        parse(source_of("one two three four\n" * 50, "bad"))
    assert "bad:50" not in str(refusal.value)
