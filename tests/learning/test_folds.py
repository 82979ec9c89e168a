"""Grouped and walk-forward folds, and the predictions that they give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app
from rulelang.errors import ModelError
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning.evaluation import parted
from rulelang.stdlib.learning.splits import Folds, Holdout, Parting, WalkForward


def table_of(classes, groups=None, times=None):
    x = Column("x", np.random.default_rng(0).random(len(classes)))
    times, groups = (None if each is None else Column("key", np.array(each, float)) for each in (times, groups))
    target = Column("y", np.array(classes, float), "nominal", ("a", "b", "c"))
    return Table((x, target), "y", times=times, groups=groups, is_timed=bool(times))


def runs(count=8, rows=12):
    """An input tells each row's run, and the class is the run's own, by chance."""
    random, run = np.random.default_rng(1), np.repeat(np.arange(count), rows)
    x = run + random.normal(0, 0.01, len(run))
    return pd.DataFrame({"run": run, "x": x, "y": np.array(["a", "b"])[run % 2]})


def load(text, frame, keys="group: run"):
    return rulelang.loads(f"data log {{ target: y; {keys} }}\n{text}", data={"log": frame})


@pytest.mark.parametrize("seed", range(12))
def test_no_way_of_parting_splits_a_group(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(random.permutation(9), random.integers(1, 10, 9) ** 2)
    times = [None, np.arange(len(groups)), random.random(len(groups))][seed % 3]
    table = table_of(random.integers(3, size=len(groups)), groups, times)
    for method in (Folds(2), Folds(9, 2), Holdout(0.01), Holdout(0.99), WalkForward(8), WalkForward(2)):
        for order in (None, True, False):
            for folds in map(list, Parting(method, table, seed, order).repeats()):
                assert len(folds) == method.count
                assert all(x.any() and y.any() and not {*groups[x]} & {*groups[y]} for x, y in folds)
                tested = sum(each.test.astype(int) for each in folds)
                assert tested.max() == 1 and (tested.all() or not isinstance(method, Folds))


def test_grouped_folds_share_the_classes_about_as_evenly_as_scikit_learns():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), random.integers(5, 30, 40))
    classes = random.choice(3, 40, p=[0.6, 0.25, 0.15])[groups]

    def unevenness(tests):
        return np.std([np.bincount(classes[each], minlength=3) / np.bincount(classes) for each in tests])

    [folds] = Parting(Folds(4), table_of(classes, groups), 0).repeats()
    theirs = unevenness(test for _, test in StratifiedGroupKFold(4).split(classes, classes, groups))
    assert unevenness(each.test for each in folds) <= 1.5 * theirs


@pytest.mark.parametrize(("rows", "count", "gap"), [(6, 5, 0), (103, 4, 0), (50, 3, 7)])
def test_walking_forward_is_scikit_learns_time_series_split(rows, count, gap):
    times = np.random.default_rng(0).permutation(rows)
    [folds] = Parting(WalkForward(count, gap), table_of([0] * rows, times=times), 0).repeats()
    theirs = TimeSeriesSplit(count, gap=gap).split(times)
    assert [[sorted(times[x]) for x in each] for each in folds] == [list(map(list, each)) for each in theirs]


def test_rows_of_one_moment_stay_together_in_a_walk():
    times = np.arange(40) // 7
    [folds] = Parting(WalkForward(3), table_of([0] * 40, times=times), 0).repeats()
    assert all(times[training].max() < times[test].min() for training, test in folds)


def test_rows_with_no_target_stay_in_their_group():
    groups, classes = np.arange(9) // 3, np.array([0, 1, np.nan] * 3)
    [folds] = Parting(Folds(3), table_of(classes, groups).take(~np.isnan(classes)), 0).repeats()
    assert sorted(list(x.groups.values) for _, x in parted(table_of(classes, groups), folds)) == [
        [0] * 3,
        [1] * 3,
        [2] * 3,
    ]


def test_a_run_that_was_logged_twice_is_tested_with_its_copy():
    once = runs().assign(z=lambda each: each.x + np.random.default_rng(2).normal(0, 0.01, 96))
    frame = pd.concat([once, once.assign(run=once.run + 8)])
    model = load("knn near { learn: log; k: 1 }\nevaluate score { models: near; by: folds(8) }", frame)
    assert model["score"]["near"].accuracy == 0


def test_predictions_are_scikit_learns_with_one_group_left_out():
    frame = runs().assign(z=np.random.default_rng(2).random(96))
    model = load("knn near { learn: log; k: 3; prepare: standardize }\nevaluate score { models: near }", frame)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    theirs = cross_val_predict(peer, frame[["x", "z"]], frame.y, groups=frame.run, cv=LeaveOneGroupOut())
    assert list(model["score"]["near"].predictions) == list(model["score"].to_pandas().near) == list(theirs)
    accuracy = pytest.approx(np.mean(theirs == frame.y))
    assert model.evaluate("mean(score.near.predictions == log.y)") == accuracy
    assert model.evaluate("near.cross_validate().accuracy") == accuracy
    assert "by 8 folds of 96 rows of `log`, with each `run` kept whole" in str(model["score"])


def test_out_writes_each_tested_row_beside_its_answers(tmp_path):
    pd.DataFrame({"fold": np.arange(12.0) ** 1.5, "y": np.arange(12) / 2}).to_csv(tmp_path / "log.csv", index=False)
    text = 'data log { from: "log.csv"; target: y }\nknn near { learn: log; k: 1 }\n'
    (tmp_path / "m.model").write_text(text + "evaluate score { models: near; by: walk_forward(2) }\n")
    assert CliRunner().invoke(app, ["run", str(tmp_path / "m.model"), "--out", str(tmp_path / "o.csv")]).exit_code == 0
    written = pd.read_csv(tmp_path / "o.csv")
    assert list(written) == ["row", "fold_", "fold", "y", "near"]
    assert list(written.row) == list(range(5, 13)) and list(written.near) == [1.5] * 4 + [3.5] * 4
    assert np.isnan(rulelang.load(tmp_path / "m.model")["score"]["near"].predictions[:4]).all()


def test_learners_validate_on_whole_groups():
    frame = runs(10).assign(y=lambda each: each.run % 2 + 0.5)
    assert load("tree grown { learn: log }", frame).evaluate("grown.leaves") == 1
    assert load("tree grown { learn: log }", frame, "ignore: run").evaluate("grown.leaves") == 10
    assert np.isnan(load("forest woods { learn: log; trees: 3 }", frame).evaluate("woods.out_of_bag"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("by: folds(9)", "needs 9 different groups in `run`, and the rows have 8"),
        ("by: walk_forward(8)", "needs 9 different groups"),
        ("by: walk_forward(2, gap: 90)", "leaves the first fold no row"),
        ("by: walk_forward; order: shuffled", "can't be shuffled"),
    ],
)
def test_rows_that_cannot_be_parted_so_are_refused(settings, message):
    with pytest.raises(ModelError, match=message):
        load(f"knn near {{ learn: log }}\nevaluate score {{ models: near; {settings} }}", runs())


def test_a_system_is_tested_on_whole_experiments():
    def run(number, rows):
        return pd.DataFrame({"run": number, "time": np.arange(rows), "u": np.arange(rows) % 2, "y": number})

    text = "system plant { learn: log; input u; output y; form: first_order }\nevaluate score { models: plant; by: %s }"
    frame = pd.concat([run(0, 40), run(1, 20), run(2, 100)]).assign(y=lambda each: each.y + each.time / 9)
    for method, expected in {"folds(2)": [0, 0, 1], "holdout(0.1)": [-1, -1, 0]}.items():
        definition = load(text % method, frame, "group: run; time: time").symbol("score").definition
        [log] = definition.logs.values()
        assert [{*each[len(each) // 10 :]} for each in np.split(definition._parts(log), [40, 60])] == [
            {x} for x in expected
        ]


def test_machines_that_work_side_by_side_cannot_be_walked_through():
    frame = runs().assign(day=np.tile(pd.date_range("2024-01-01", periods=12), 8))
    with pytest.raises(ModelError, match="overlap in time"):
        load("knn k { learn: log }\nevaluate score { models: k; by: walk_forward }", frame, "group: run; time: day")


@pytest.mark.parametrize(
    ("by", "keys", "cause"),
    [
        ("folds(3, repeat: 4)", "time: run", "stay in order"),
        ("holdout(0.3, repeat: 4)", "time: run", "stay in order"),
        ("folds(4, repeat: 4)", "group: run", "Each `run` is a fold of its own"),
    ],
)
def test_folds_that_chance_does_not_change_count_once(by, keys, cause):
    text = f"knn m {{ learn: log }}\nevaluate s {{ models: m; by: {by} }}\n"
    model = load(text + f"evaluate once {{ models: m; by: {by.replace(', repeat: 4', '')} }}", runs(4, 6), keys)
    assert [cause in each.message for each in model.warnings] == [True]
    np.testing.assert_array_equal(model["s"]["m"].spread, model["once"]["m"].spread)
    assert "4 times" not in str(model["s"])
