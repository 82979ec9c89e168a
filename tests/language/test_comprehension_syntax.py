"""How comprehensions are read, printed and checked. A `def` that nobody calls is checked, but not evaluated."""

import pytest

import rulelang
from rulelang.editor.analysis import Analysis
from rulelang.editor.names import declaration_at
from rulelang.editor.tables import KeptTables
from rulelang.support.source import Source
from rulelang.syntax.colours import roles
from rulelang.syntax.formatter import tidy_text


def analysis(text):
    return Analysis(Source("model", text), {}, KeptTables())


@pytest.mark.parametrize(
    ("written", "tidy"),
    [
        ("[v ^ 2   FOR v IN x]", "[v^2 for v in x]"),
        ("[v\n  for v in\n  x]", "[v for v in x]"),
        ("[for for for in for]", "[for for for in for]"),
        ("[[i in y for j in i] for i in if a then x else y]", "[[i in y for j in i] for i in if a then x else y]"),
        ("[for,for in x]", "[for, for in x]"),
    ],
)
def test_it_is_formatted(written, tidy):
    assert tidy_text(Source("", f"show {written}")) == f"show {tidy}\n"


def test_for_is_coloured_only_as_a_keyword():
    assert [role for _, role, text in roles("show [for for v in for]") if text == "for"] == ["name", "keyword", "name"]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("[v for v in x if v > 0]", "leaves nothing out"),
        ("[i * j for i in x for j in x]", "its own brackets"),
        ("sum(v for v in x)", "square brackets of its own"),
        ("[i for i, j in x]", "with one name"),
        ("[v for v in 0..3]", "indexes"),
        ("[v for v in v]", "Nothing is called `v`"),
        ("[v for v in x] + v", "Nothing is called `v`"),
        ("[0..v for v in x]", "can't hold a range"),
        ("[sum([sum([i for i in n]) for j in n]) for k in n]", "takes more than"),
    ],
)
def test_a_mistake_is_explained(written, said):
    with pytest.raises(rulelang.ModelError, match=said):
        rulelang.loads(f"const n = {list(range(1000))}\ndef f(x) = {written}")


@pytest.mark.parametrize(("written", "read"), [("[v * k for v in x]", {"k", "x"}), ("[x for x in x]", {"x"})])
def test_the_bound_name_is_not_read_from_outside(written, read):
    assert analysis(f"def f(x, k) = {written}").module.symbols["f"].definition.body.locals_read() == read


def test_the_editor_finds_the_bound_name():
    text = "def f(v) = [v for v in v]"
    module = analysis(text).module
    assert declaration_at(module, text.index("v for")).name.start == text.index("v in")
    assert declaration_at(module, text.index("v]")).name.start == text.index("v)")


@pytest.mark.parametrize(
    ("equation", "said"),
    [
        ("y = sum([y * t for y in [1, 2]])", []),
        ("y = sum([noise(v) for v in [1, 2]])", ["A comprehension can't repeat `noise`."]),
    ],
)
def test_in_a_simulation_the_bound_name_hides_a_signal(equation, said):
    found = analysis(f"simulate run {{ time: 0..1; step: 0.5; {equation} }}").diagnostics
    assert [each.message for each in found] == said


def test_a_call_with_state_is_not_repeated():
    text = 'use "rulelang:pid.model"\nsystem s { period: 0.01; input e; output u = sum([pid(k * e) for k in [1, 2]]) }'
    assert "a comprehension can't repeat it" in analysis(text).diagnostics[0].message


def test_in_a_system_the_bound_name_hides_a_signal():
    first = "state x = sum([u for u in [1, 2]]); next x = x"
    text = f"system s {{ period: 1; input u; {first}; a = sum([k * u for k in [1, 2]]); k = a + x; output y = k }}"
    assert rulelang.loads(text)["s"].start().step(10) == (10 + 20) + (1 + 2)
