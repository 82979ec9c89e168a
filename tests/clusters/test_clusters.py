from itertools import product

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import silhouette_score

import rulelang
from rulelang.stdlib.learning import LearningError
from rulelang.stdlib.learning.clusters.hierarchy import Hierarchy
from rulelang.stdlib.learning.clusters.kmeans import KMeans, farthest_first
from rulelang.stdlib.learning.clusters.som import Lattice

POINTS = (np.random.default_rng(0).normal(size=(45, 2)) + np.tile([[0, 0], [7, 0], [0, 7]], (15, 1))).round(3)
KINDS = {"kmeans": "k: 3", "cmeans": "k: 3", "hierarchy": "k: 3", "competitive": "k: 3; epochs: 9", "som": "grid: 3, 4"}


def data(rows=POINTS, names=("x", "y"), settings=""):
    lines = "\n".join(f"| {' | '.join(map(str, row))} |" for row in (names, *rows))
    return f"data d {{\n{settings}\nrows {{\n{lines}\n}}\n}}\n"


def learned(kind, body, table=None, more=""):
    return rulelang.loads(f"{table or data()}{kind} c {{ learn: d; {body} }}\n{more}", engine="numpy")


@pytest.mark.parametrize("start", ["random", "farthest", "plus_plus"])
def test_kmeans_finds_the_best_of_all_partitions(start):
    few = POINTS[:9]
    masks = [np.array((False, *each)) for each in product([False, True], repeat=8) if any(each)]
    best = min(sum(len(part) * part.var(axis=0).sum() for part in (few[each], few[~each])) for each in masks)
    assert learned("kmeans", f"k: 2; start: {start}; restarts: 30", data(few)).evaluate("c.cost") == pytest.approx(best)


def test_farthest_first_takes_a_row_of_each_blob():
    chosen = farthest_first(POINTS, 3, np.random.RandomState(0))
    assert set(cdist(chosen, POINTS).argmin(axis=1) % 3) == {0, 1, 2}


def test_a_scan_keeps_the_best_silhouette():
    model = learned("kmeans", "k: 1..5")
    assert model.evaluate("c.k") == 3
    assert model.evaluate("c.scan.cost[0]") == pytest.approx(45 * POINTS.var(axis=0).sum())
    assert model.evaluate("c.silhouette") == pytest.approx(silhouette_score(POINTS, np.arange(45) % 3))


def test_weights_pull_the_centre():
    found = KMeans(range(1, 2)).cluster(np.array([[0.0], [4.0]]), np.array([3.0, 1.0]), np.random.default_rng(0))
    assert (found.centres.item(), found.grouping.cost) == pytest.approx((1, 12))


def test_cmeans_settles_where_both_of_its_equations_hold():
    model = learned("cmeans", "k: 3; fuzziness: 3")
    centres, degrees = model.evaluate("c.centres"), model.evaluate("c.degrees(d.x, d.y)")
    closeness, pull = 1 / cdist(POINTS, centres), degrees.T**3
    assert degrees == pytest.approx(closeness / closeness.sum(axis=1, keepdims=True))
    assert centres == pytest.approx(pull @ POINTS / pull.sum(axis=1, keepdims=True), abs=1e-4)
    assert model.evaluate("c.degrees(c.centres[1, 0], c.centres[1, 1])").tolist() == [0, 1, 0]


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
@pytest.mark.parametrize(("cut", "at", "by"), [("k", 9, "maxclust"), ("height", 1.2, "distance")])
def test_a_hierarchy_is_cut_as_by_scipy(method, cut, at, by):
    model = learned("hierarchy", f"linkage: {method}; {cut}: {at}")
    ours, theirs = model.evaluate("c.clusters"), fcluster(linkage(POINTS, method), at, by)
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()
    assert model.evaluate("c.silhouette") == pytest.approx(silhouette_score(POINTS, theirs))


def test_a_hierarchy_refuses_too_many_rows():
    with pytest.raises(LearningError, match="80.0 GB"):
        Hierarchy("ward", 2).cluster(np.zeros((100_000, 1)), np.ones(100_000), None)


def test_competing_neurons_come_near_the_means():
    means = POINTS.reshape(15, 3, 2).mean(axis=0)
    assert learned("competitive", "k: 3").evaluate("c.centres") == pytest.approx(means, abs=0.1)


@pytest.mark.parametrize(("is_hexagonal", "count"), [(False, 8), (True, 6)])
def test_an_inner_unit_has_all_its_neighbours(is_hexagonal, count):
    lone = (np.arange(25.0) == 12)[:, None].astype(float)
    assert np.count_nonzero(Lattice(5, 5, is_hexagonal).u_matrix(lone)) == count + 1


def test_a_map_reports_its_errors_and_positions():
    model = learned("som", "grid: 4, 6; radius: 0.3")
    distances = cdist(POINTS, model.evaluate("c.centres"))
    rows, columns = np.divmod(distances.argsort(axis=1)[:, :2], 6)
    are_apart = (np.ptp(rows, axis=1) > 1) | (np.ptp(columns, axis=1) > 1)
    assert model.evaluate("c.quantization_error") == pytest.approx(distances.min(axis=1).mean())
    assert model.evaluate("c.topographic_error") == pytest.approx(are_apart.mean())
    assert (model.evaluate("c.position(d.x, d.y).column") == columns[:, 0]).all()


def test_a_chain_of_units_unfolds_along_a_line():
    line = data([[each / 7] for each in range(40)], ["x"])
    steps = np.diff(learned("som", "grid: 1, 8", line).evaluate("c.centres")[:, 0])
    assert (steps > 0).all() or (steps < 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_gaps_give_the_same_answers_once_saved(kind, tmp_path):
    rows = [(x, "?" if at == 4 else y, "abc"[at % 3]) for at, (x, y) in enumerate(POINTS)]
    model = learned(kind, f"{KINDS[kind]}; prepare: standardize", data(rows, ("x", "y", "cluster")))
    assert (model.evaluate("c(d.x, d.y, d.cluster)") == model.evaluate("c.clusters")).all()
    model.save(tmp_path / "saved.model")
    saved = rulelang.load(tmp_path / "saved.model", engine="numpy")
    fresh = (*np.random.default_rng(1).normal(3, 4, (2, 30)), np.array(["a", "b", None] * 10))
    fresh[0][3] = np.nan
    assert (saved["c"](*fresh) == model["c"](*fresh)).all()
    assert saved.evaluate("c.centres") == pytest.approx(model.evaluate("c.centres"))


@pytest.mark.parametrize("kind", KINDS)
def test_evaluate_names_clusters_after_their_classes(kind):
    table = data([(*row, "abc"[at % 3]) for at, row in enumerate(POINTS)], ("x", "y", "z"), "target: z")
    model = learned(kind, KINDS[kind], table, "evaluate e { models: c; by: folds(3) }")
    assert model.evaluate("e.c.accuracy") == 1
    assert model.evaluate("c.centres").shape[1] == 2


def test_degrees_are_a_vector_inside_another_block():
    model = learned("cmeans", "k: 3", more="system s { input a; output b = c.degrees(a, 1)[1] + c(a, 1) }")
    assert model["s"](5.0) == pytest.approx(model.evaluate("c.degrees(5, 1)[1]") + 1)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("kmeans c { learn: d }", "needs its number of clusters"),
        ("kmeans c { learn: d; k: 2.5 }", "whole number"),
        ("cmeans c { learn: d; k: 46 }", "but the data has 45"),
        ("hierarchy c { learn: d; k: 2; height: 1 }", "has both"),
        ("som c { learn: d; grid: 100, 100 }", "2,500 units"),
        ("som c { input x; grid: 2, 2; centres: [[1]] }", "needs 4 rows"),
        ("kmeans c { input x; centres: [[1, 2]] }", "needs 1 number"),
        ("kmeans c { learn: d; k: 2 }\nbag b { of: c }", "can't be a member"),
        ("kmeans c { input x; k: 2 }", "is for learning"),
        ("kmeans c { learn: d; k: 2 }\nevaluate e { models: c }", "nothing to be scored against"),
    ],
)
def test_mistakes_are_explained(block, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(data() + block).evaluate("c.k")


def with_makers():
    """The three blobs, and a column of 30 labels that has nothing to do with them."""
    makers = np.random.default_rng(0).permutation(180) % 30
    rows = [(*each, f"m{maker}") for each, maker in zip(np.tile(POINTS, (4, 1)), makers, strict=True)]
    return data(rows, ("x", "y", "maker"))


def test_cmeans_lowers_its_fuzziness_only_if_centres_would_run_together():
    assert learned("cmeans", "k: 3").evaluate("c.fuzziness") == 2
    model = learned("cmeans", "k: 3; prepare: normalize", with_makers())
    centres, used = model.evaluate("c.centres"), model.evaluate("c.fuzziness")
    assert used < 2
    assert pdist(centres).min() > 0.3
    assert model.evaluate("c.clusters").tolist() == [0, 1, 2] * 60
    assert model.evaluate("c.partition_coefficient") == pytest.approx(
        np.square(model.evaluate("c.degrees(d.x, d.y, d.maker)")).sum(axis=1).mean()
    )


def test_cmeans_refuses_a_fuzziness_at_which_centres_run_together():
    with pytest.raises(rulelang.ModelError, match="fuzziness of 2, 3 of the 3 centres run into another"):
        learned("cmeans", "k: 3; prepare: normalize; fuzziness: 2", with_makers()).evaluate("c.k")
    assert learned("cmeans", "k: 3; fuzziness: 10").evaluate("c.sizes").tolist() == [15, 15, 15]


def test_fuzzy_rules_find_the_clusters_among_many_labels():
    makers = np.random.default_rng(0).integers(30, size=(360, 3))
    rows = [(x % 4, *(f"m{each}" for each in own), x % 4 % 2) for x, own in enumerate(makers)]
    table = data(rows, ("x", "a", "b", "c", "y"), "target: y; column y { scale: ratio }")
    model = learned("fuzzy", "algorithm: cmeans; clusters: 4", table)
    assert model.evaluate("c(d.x, d.a, d.b, d.c)") == pytest.approx(np.arange(360) % 2, abs=0.05)
