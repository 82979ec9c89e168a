"""The learners against Weka's J48, scikit-learn and brute force."""

import math
import re
import shutil
import subprocess
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from outside import skip_unless

from rulelang.backends.engines import compile_program
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import trace
from rulelang.stdlib.learning.trees import division, pruning, walk
from rulelang.stdlib.learning.trees.learners import C45, ID3, RegressionTree
from rulelang.stdlib.learning.trees.pruning import pessimistic_errors
from rulelang.stdlib.learning.trees.tree import Leaf

WEKA = Path("/usr/share/java/weka.jar")


def noisy(seed, count, missing=0.0):
    generator = np.random.default_rng(seed)
    x, c = generator.normal(size=(4, count)).round(2), generator.integers(0, 4, (3, count)).astype(float)
    y = np.digitize(x[0] * x[1] + x[2] + (c[0] == 1) - (c[1] > 1) * x[3], [-0.5, 0.7])
    y = np.where(generator.random(count) < 0.15, generator.integers(0, 3, count), y).astype(float)
    for each in (x, c):
        each[generator.random(each.shape) < missing] = np.nan
    numbers = [Column(f"x{index}", each) for index, each in enumerate(x)]
    labels = [Column(f"c{index}", each, "nominal", tuple("abcd")) for index, each in enumerate(c)]
    return Table((*numbers, *labels, Column("y", y, "nominal", tuple("pqr"))), "y")


def fitted(learner, table):
    return learner.fit(table, np.random.default_rng(0))


def as_weka_prints(tree, table, place=0):
    split, lines = tree.nodes[place], []
    column = table.features[split.test.column]
    tests = [f"= {each}" for each in column.labels or ()] or [f"{sign} {split.test.cuts[0]:g}" for sign in ("<=", ">")]
    for test, child in zip(tests, split.children, strict=True):
        if isinstance(leaf := tree.nodes[child], Leaf):
            lines.append(
                (f"{column.name} {test}: {'pqr'[int(leaf.answer)]}", pytest.approx(sum(leaf.counts), abs=0.006))
            )
        else:
            lines += [(f"{column.name} {test}", 0), *as_weka_prints(tree, table, child)]
    return lines


@pytest.mark.parametrize(("seed", "missing"), [(0, 0), (1, 0.1)])
def test_c45_grows_the_tree_of_j48(seed, missing, tmp_path):
    skip_unless(WEKA.exists() and shutil.which("java"), "Debian's weka")
    table = noisy(seed, 600, missing)
    lines = ["@relation noisy"]
    lines += [f"@attribute {c.name} {'{' + ','.join(c.labels) + '}' if c.labels else 'numeric'}" for c in table.columns]
    cells = zip(*(column.decoded().astype(str) for column in table.columns), strict=True)
    lines += ["@data", *(",".join("?" if cell in ("", "nan") else cell for cell in row) for row in cells)]
    (tmp_path / "noisy.arff").write_text("\n".join(lines))
    command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-no-cv", "-t", tmp_path / "noisy.arff"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = re.findall(r"^[| ]*([xc]\d [<=>]+ [^\s:]+(?:: \w)?)(?: \(([\d.]+))?", printed, re.MULTILINE)
    assert len(theirs) > 30
    assert [(text, float(rows or 0)) for text, rows in theirs] == as_weka_prints(fitted(C45(), table).tree, table)


@pytest.mark.parametrize(("rows", "rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_the_error_estimate_is_the_binomial_limit(rows, rate):
    estimate = pessimistic_errors(rows, 0, 0.25) / rows
    assert estimate == pytest.approx(rate, abs=1e-3)
    assert (1 - estimate) ** rows == pytest.approx(0.25)


@pytest.mark.parametrize("learner", [C45(), ID3(), RegressionTree(prune=False, min_rows=10)], ids=repr)
def test_a_weight_counts_as_that_many_rows(learner):
    table = noisy(2, 150, 0.05)
    if isinstance(learner, RegressionTree):
        table = replace(table, columns=(*table.features, Column("y", table["y"].values)))
    copies = np.random.default_rng(0).integers(1, 4, len(table))
    weighted = fitted(learner, replace(table, weights=copies.astype(float)))
    repeated = fitted(learner, table.take(np.repeat(np.arange(len(table)), copies)))
    assert weighted.tree.leaf_count == repeated.tree.leaf_count > 5
    assert weighted.predict_table(table) == pytest.approx(repeated.predict_table(table), abs=1e-3)


@pytest.mark.parametrize("learner", [C45(), RegressionTree()], ids=repr)
def test_working_in_pieces_changes_nothing(learner, monkeypatch):
    table = noisy(8, 120, 0.05)
    if isinstance(learner, RegressionTree):
        table = replace(table, columns=(*table.features, Column("y", table["y"].values)))
    whole = fitted(learner, table).predict_table(table)
    monkeypatch.setattr(division, "ROWS_IN_PIECE", 30)
    monkeypatch.setattr(pruning, "COSTS_AT_ONCE", 5000)
    monkeypatch.setattr(walk, "LEAVES_AT_ONCE", 50)
    assert np.array_equal(fitted(learner, table).predict_table(table), whole)


@pytest.mark.parametrize("learner", [ID3(), C45(), RegressionTree()], ids=repr)
def test_the_copies_of_rows_with_gaps_are_never_all_held_at_once(learner, monkeypatch):
    """Each of 600 rows with no label goes down 200 branches, and those copies would take 2.9 MB."""
    monkeypatch.setattr(division, "ROWS_IN_PIECE", 4000)
    monkeypatch.setattr(pruning, "COSTS_AT_ONCE", 4000)
    codes = np.r_[np.arange(600) % 200, np.full(600, np.nan)]
    y = Column("y", np.arange(1200.0) % 2, labels=None if isinstance(learner, RegressionTree) else ("a", "b"))
    table = Table((Column("x", codes, "nominal", tuple(map(str, range(200)))), y), "y")
    tracemalloc.start()
    tree = fitted(replace(learner, max_depth=1), table).tree
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert tree.leaf_count == 200 and peak < 2.9e6


def test_neither_the_units_nor_weights_that_sum_to_one_change_the_tree():
    table = noisy(3, 200)
    small = tuple(each if each.labels else replace(each, values=each.values * 1e-12) for each in table.columns)
    other = Table(small, "y", np.full(200, 1 / 200))
    assert fitted(C45(), other).predict_table(other) == pytest.approx(fitted(C45(), table).predict_table(table))


def test_id3_learns_parity_though_no_first_split_gains():
    bits = (np.arange(8) >> np.arange(3)[:, None]) % 2.0
    named = zip("abcy", [*bits, bits.sum(axis=0) % 2], strict=True)
    table = Table(tuple(Column(name, each, "nominal", ("0", "1")) for name, each in named), "y")
    assert fitted(ID3(), table).predict_table(table)[:, 1].tolist() == table["y"].values.tolist()


def test_a_regression_split_is_the_best_by_brute_force():
    generator = np.random.default_rng(4)
    x, y, weights = generator.random((3, 40)), 1e9 + generator.normal(size=40), generator.uniform(1, 3, 40)
    table = Table((*map(Column, "abc", x), Column("y", y)), "y", weights)

    def error(left):
        return sum(
            weights[side] @ (y[side] - np.average(y[side], weights=weights[side])) ** 2 for side in (left, ~left)
        )

    least = min(error(line <= cut) for line in x for cut in np.sort(line)[:-1])
    answers = fitted(RegressionTree(min_rows=1, max_depth=1, prune=False), table).predict_table(table)[:, 0]
    assert weights @ (y - answers) ** 2 == pytest.approx(least)


def test_pruning_a_regression_tree_keeps_the_steps_and_drops_the_noise():
    generator = np.random.default_rng(5)
    x = generator.random((2, 300))
    steps = 4.0 * (x[0] > 0.5) + 2.0 * (x[1] > 0.3)
    table = Table((*map(Column, "ab", x), Column("y", steps + generator.normal(0, 0.5, 300))), "y")
    predictor = fitted(RegressionTree(), table)
    assert 4 <= predictor.tree.leaf_count <= 6
    assert predictor.predict_table(table)[:, 0] == pytest.approx(steps, abs=0.7)


def by_recursion(tree, row, place=0):
    node = tree.nodes[place]
    if isinstance(node, Leaf):
        return tree.outputs[place]
    if math.isnan(value := row[node.test.column]):
        weights = [tree.counts[child].sum() for child in node.children]
        return np.average([by_recursion(tree, row, child) for child in node.children], axis=0, weights=weights)
    return by_recursion(tree, row, node.children[int(value > node.test.cuts[0] if node.test.cuts else value)])


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_the_traced_walk_shares_missing_values_by_the_counts(engine):
    predictor, table = fitted(C45(prune=False), noisy(6, 400, 0.1)), noisy(7, 80, 0.4)
    columns = [column.values for column in table.features]
    wanted = np.array([by_recursion(predictor.tree, row) for row in zip(*columns, strict=True)])
    program = trace(lambda *inputs: predictor.predict(inputs), len(columns))
    assert len(list(program.nodes())) < 100 < len(predictor.tree.nodes)
    assert np.allclose(compile_program(program, engine).rows(columns, 80).outputs, wanted.T)
    assert predictor.predict_table(table) == pytest.approx(wanted)
