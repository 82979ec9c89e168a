"""Random expressions mean the same to Python, to the interpreter, compiled, and printed and read again."""

import math
import random

import numpy as np
import pytest

import rulelang
from rulelang.support.files import source_of
from rulelang.syntax.parser import parse_expression
from rulelang.syntax.printer import print_expression

PYTHON = {"sin": math.sin, "tanh": math.tanh, "floor": math.floor, "mod": lambda x, y: x % y}


def random_expression(generator, depth):
    """The same expression in our language and in Python, with few brackets, so that precedence matters."""
    if depth == 0:
        return [generator.choice(["x", "y", "2", "0.5", "3"])] * 2
    (a, pa), (b, pb), (c, pc) = (random_expression(generator, generator.randrange(depth)) for _ in range(3))
    operator, order = generator.choice("+-*"), generator.choice(["<", ">=", "!="])
    return generator.choice(
        [
            [f"{a} {operator} {b}", f"{pa} {operator} {pb}"],
            [f"({a} {operator} {b})", f"({pa} {operator} {pb})"],
            [f"-{a} / 4", f"-{pa} / 4"],
            [f"-({a})^2", f"-({pa})**2"],
            [f"max({a}, sin({b}))", f"max({pa}, sin({pb}))"],
            [f"mod(tanh({a}), 0.3)", f"mod(tanh({pa}), 0.3)"],
            [f"sum([{a}, {b}] * 2)", f"(({pa}) * 2 + ({pb}) * 2)"],
            [f"[{a}, {b}][if x > 0 then -1 else 0]", f"[{pa}, {pb}][-1 if x > 0 else 0]"],
            [f"(if x {order} y or not y > 0 then {b} else {c})", f"({pb} if x {order} y or not y > 0 else {pc})"],
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_random_expression(seed):
    ours, python = random_expression(random.Random(seed), 6)
    model = rulelang.loads(
        f"def f(x, y) = {ours}\n"
        "fuzzy compiled { input x; input y; output z { it = f(x, y) }; if x is any then z is it }"
    )
    for x, y in np.random.default_rng(seed).normal(size=(4, 2)).tolist():
        wanted = pytest.approx(eval(python, PYTHON, {"x": x, "y": y}), rel=1e-9, abs=1e-9)
        assert model.evaluate(f"f({x}, {y})") == wanted
        assert model.main(x, y) == wanted
    written = parse_expression(source_of(ours, "ours"))
    assert parse_expression(source_of(print_expression(written), "printed")) == written


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 > 0 == 2 > 0", "two ways"),
        ("1 < 2 == true", "two ways"),
        ("1 != 2 != 1", "two ways"),
        ("-3 in -1..-5", r"Write `-5\.\.-1`"),
        ("= 3", "Expected a value, but"),
    ],
)
def test_a_comparison_that_would_surprise_is_refused(text, words):
    model = rulelang.loads("const top = -1")
    assert model.evaluate("(1 > 0) == (2 > 0) and 1 == 1 == 1 and 0 <= 0 < 1 and not 0 in 0..top")
    with pytest.raises(rulelang.ModelError, match=words):
        model.evaluate(text)


@pytest.mark.parametrize(
    ("claim", "answer", "warnings"),
    [
        ("x > 0 == x > 0", 0, 1),
        ("0 < x == 2", 1, 1),
        ("1 != x != 1", 1, 1),
        ("-x in -1..-5", 0, 1),
        ("x == 2 == x", 1, 0),
        ("1 <= x < top", 1, 0),
        ("x in top..1", 0, 0),
    ],
)
def test_a_file_with_such_a_comparison_still_opens(claim, answer, warnings):
    text = f"system s {{ input x; param top = 3; output y = if {claim} then 1 else 0 }}"
    model = rulelang.loads(text, engine="numpy")
    assert (model.main(2), len(model.warnings)) == (answer, warnings)


def test_a_system_may_have_many_comprehensions():
    signals = "; ".join(f"y{n} = sum([v * x for v in [{n}, 1]])" for n in range(200))
    assert rulelang.loads(f"system s {{ input x; {signals}; output y = y9 }}", engine="numpy").main(2) == 20


def test_a_call_may_spell_out_a_label_that_another_stands_in_for():
    block = "rules r { input c in {a, b} { unseen: b }; output y; if c is a then y is 1; if c is b then y is 2 }"
    assert rulelang.loads(block, engine="numpy").evaluate('r("z")') == 2


def test_a_shown_table_has_dates_and_gaps_as_a_file_would():
    model = rulelang.loads("data d { rows {\n| day | x |\n| 2024-01-31 10:00 | ? |\n| 2024-02-01 | 1 |\n} }")
    assert str(model["d"]).splitlines()[1] == "| 2024-01-31 10:00:00 | ? |"
