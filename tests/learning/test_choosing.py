"""Settings that are chosen, copies that are tuned inside each fold, and models that are worse than the baseline."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.neighbors import KNeighborsRegressor

import rulelang
from rulelang.blocks.learning.choices import _points
from rulelang.errors import ModelError


def frame_of(rows=60):
    random = np.random.default_rng(3)
    x = random.uniform(0, 4, rows)
    return pd.DataFrame({"run": np.arange(rows) * 5 // rows, "x": x, "y": 2 * x + random.normal(0, 1, rows)})


def load(text, frame=None):
    return rulelang.loads(
        f"data log {{ target: y; group: run }}\n{text}", data={"log": frame_of() if frame is None else frame}
    )


def test_choosing_inside_each_fold_is_scikit_learns_nested_cross_validation():
    model, frame = load("knn near { learn: log; k: {1, 4, 7, 12} }\nevaluate score { models: near }"), frame_of()

    def searched(rows):
        def score(search, x, y):
            return -((search.predict(x) - y) ** 2).sum()

        search = GridSearchCV(
            KNeighborsRegressor(), {"n_neighbors": [1, 4, 7, 12]}, scoring=score, cv=LeaveOneGroupOut()
        )
        return search.fit(rows[["x"]].to_numpy(), rows.y.to_numpy(), groups=rows.run)

    searches = [searched(frame[frame.run != each]) for each in range(5)]
    theirs = [each.predict(frame[frame.run == run][["x"]].to_numpy()) for run, each in enumerate(searches)]
    assert model["score"]["near"].predictions == pytest.approx(np.concatenate(theirs))
    assert sorted(model["score"].chosen["near"]) == sorted(f"k: {x.best_params_['n_neighbors']}" for x in searches)
    assert model.evaluate("near.chosen.k") == searched(frame).best_params_["n_neighbors"]


def test_the_choice_is_reported_and_saved(tmp_path):
    model = load("knn near { learn: log; k: 1..9; distance: {euclidean, manhattan} }\nshow near.chosen.k")
    k = int(model.evaluate("near.chosen.k"))
    assert f"chose k: {k}, distance: euclidean, the best of 18 candidates in 5 folds" in model["near"].value.summary()
    model.save(tmp_path / "saved.model")
    assert f"# Chosen by cross-validation: k: {k}, distance: euclidean" in (tmp_path / "saved.model").read_text()
    assert rulelang.load(tmp_path / "saved.model")["near"](1.3) == load(f"knn near {{ learn: log; k: {k} }}")["near"](
        1.3
    )


def test_arguments_of_layers_and_members_of_ensembles_choose_too():
    model = load("""
        network net { learn: log; layer y = dense(1, linear); train: delta(rate: {1e-9, 0.02}); epochs: 5 }
        tree grown { learn: log; max_depth: {0, 2}; prune: false }
        bag bagged { of: grown; count: 2 }""")
    assert model.evaluate("net.chosen.rate") == 0.02
    assert model["bagged"](4) - model["bagged"](0) > 4


def test_the_first_fold_of_a_walk_chooses_within_its_only_group():
    model = load(
        "tree grown { learn: log; max_depth: {0, 1}; prune: false }\nevaluate e { models: grown; by: walk_forward(4) }"
    )
    assert model["e"].chosen["grown"] == ["max_depth: 1"] * 4


def test_ranges_are_tried_at_round_numbers():
    assert _points(0.01, 100, 5, False) == [0.01, 0.1, 1, 10, 100]
    assert _points(0, 1, 5, False) == [0, 0.25, 0.5, 0.75, 1]
    assert _points(2, 6, 50, True) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("knn m { learn: log; k: {1, 0} }", "`k` must be"),
        ("knn m { learn: log; k: 5..1 }", "up to a larger one"),
        (f"knn m {{ learn: log; k: {set(range(1, 502))} }}", "501 combinations"),
    ],
    ids=range(3),
)
def test_bad_choices_are_refused(block, message):
    with pytest.raises(ModelError, match=message):
        load(block)


TUNING = """
fuzzy flat {
  input x in 0..4 { any = trapezoid(-1, 0, 4, 5) }
  output y in -20..20 { level = 0 }
  if x is any then y is level
}
const wanted = %s.y
tune fitted { adjust: flat.terms; minimize: mean((flat(%s.x) - wanted)^2); evaluations: 300 }
evaluate score { models: flat, fitted.flat%s; by: folds(2) }
"""


def test_a_tuned_copy_is_tuned_again_on_each_folds_training_rows():
    """The best constant is the mean of the rows that it is tuned to, which is what the baseline answers."""
    frame = frame_of().assign(y=lambda each: each.y / 10 + each.run**2)
    model = load(TUNING % ("log", "log", ""), frame)
    assert model.evaluate("score.fitted.flat.predictions") == pytest.approx(
        model["score"]["baseline"].predictions, abs=0.01
    )
    assert model["score"]["fitted.flat"].rmse > frame.y.std()
    assert model["score"]["flat"].rmse == pytest.approx(np.sqrt(np.mean(frame.y**2)))


def test_a_tuning_that_reads_the_test_rows_by_another_way_is_refused():
    with pytest.raises(ModelError, match="can't keep its test rows"):
        load("data some { from: log; where: x > 1 }" + TUNING.replace("wanted)", "mean(wanted))") % ("some", "log", ""))


@pytest.mark.parametrize("rows", [60, 1500])
def test_a_model_that_is_worse_than_the_mean_is_an_error(rows):
    block = "network net { learn: log; layer y = dense(1, linear); train: hebb(rate: 5); %s }"
    with pytest.raises(ModelError, match="worse than the baseline: on its own rows its RMSE"):
        load(block % "seed: 0", frame_of(rows))["net"]
    assert load(block % "below_baseline: allowed", frame_of(rows))["net"](4) > 10


def test_the_commonest_class_is_judged_by_the_training_weights():
    frame = frame_of().assign(
        y=["b"] * 4 + ["a"] * 56, x=[2.0, 2.01, 2.02, 2.03, *np.linspace(1.9, 2.1, 26), *range(5, 35)]
    )
    with pytest.raises(ModelError, match="always answering `a` gives 0.933"):
        load("bayes naive { learn: log }", frame)["naive"]
    assert load("bayes naive { learn: log; weight: balanced }", frame)["naive"](2.01) == "b"


def test_clusters_are_still_clusters_inside_a_fold():
    """The centre of a lone cluster is the mean of the fold's training rows, which is what the baseline answers."""
    text = """data d { target: y; column y { scale: ratio } }; kmeans km { learn: d; k: 1 }
    fuzzy flat { input x; output y { level = 0 }; if always then y is level }
    tune fitted { adjust: flat.terms; minimize: (flat(0) - km.centres[0, 0] - km(0))^2; evaluations: 300 }
    evaluate score { models: fitted.flat; by: folds(2) }"""
    model = rulelang.loads(text, data={"d": {key: [0.1, 0.2, 0.4, 0.8] for key in "xy"}}, engine="numpy")
    assert model.evaluate("score.fitted.flat.rmse") == pytest.approx(model.evaluate("score.baseline.rmse"), abs=1e-3)
