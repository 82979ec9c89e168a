"""The learners as estimators of scikit-learn."""

import pickle

import numpy as np
import pandas
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import rulelang
from rulelang.sklearn import Classifier, Regressor

X, Y = load_iris(return_X_y=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [Classifier(), Regressor("rules")], ids=repr)
def test_scikit_learns_own_checks(estimator):
    assert sum(each["status"] == "passed" for each in check_estimator(estimator)) > 40


def test_it_answers_as_a_peer_does_and_saves_its_arrays(tmp_path):
    x = np.random.default_rng(0).normal(size=(420, 3))
    y, scaler = x @ [1, 2, 3], StandardScaler().fit(x[20:])
    peer = KNeighborsRegressor(4).fit(scaler.transform(x[20:]), y[20:]).predict(scaler.transform(x[:20]))
    ours = Regressor("knn", k=4, prepare="standardize").fit(x[20:], y[20:])
    pickle.loads(pickle.dumps(ours)).save(tmp_path / "near.model")
    assert ours.predict(x[:20]) == pytest.approx(peer)
    assert rulelang.load(tmp_path / "near.model", engine="numpy").main(*x[:20].T) == pytest.approx(peer)


def test_a_grid_search_reaches_the_settings_of_a_member():
    pipeline = make_pipeline(StandardScaler(), Classifier("bag", of=Classifier("tree"), count=2))
    search = GridSearchCV(pipeline, {"classifier__of__max_depth": [1, 3]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"classifier__of__max_depth": 3} and search.best_score_ > 0.85


@pytest.mark.parametrize("learner", ["rules", "fuzzy"])
def test_a_frame_keeps_its_names_labels_and_gaps(learner):
    generator = np.random.default_rng(0)
    frame = pandas.DataFrame(
        {"id": range(80), "Oil  (bar)": generator.random(80), "class": generator.choice(["01", "NA", None], 80)}
    )
    y = frame["class"].eq("NA").to_numpy()
    fitted = Classifier(learner).fit(frame, y)
    assert '"01"' in fitted.source_ or "`01`" in fitted.source_
    assert rulelang.loads(fitted.source_).main.inputs == ("id", "Oil (bar)", "class")
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.predict(frame).tolist() == y.tolist()
    assert copy.predict_proba(frame) == pytest.approx(fitted.predict_proba(frame))
    with pytest.raises(ValueError, match="but is `new`"):
        fitted.predict(frame.assign(**{"class": "new"}))


def test_an_ensemble_with_a_fuzzy_member_can_be_pickled():
    fitted = Classifier("bag", of=Classifier("fuzzy", algorithm="wang_mendel", terms=2), count=2).fit(X, Y)
    assert pickle.loads(pickle.dumps(fitted)).predict_proba(X) == pytest.approx(fitted.predict_proba(X))


def test_an_array_may_mix_text_and_numbers():
    x = np.array([["a", 0.5], ["b", 0.5], ["a", 0.25], ["b", 0.25]] * 3, object)
    assert Classifier().fit(x, [0, 1] * 6).predict(x[1:3]).tolist() == [1, 0]
    assert Classifier().fit(x.tolist(), [0, 0, 1, 1] * 3).predict([["a", 0.55], ["a", 0.2]]).tolist() == [0, 1]


def test_a_column_can_allow_unseen_labels():
    frame = pandas.DataFrame({"kind": ["a", "a", "a", "b"]})
    fitted = Regressor(columns={"kind": "unseen: missing"}, min_rows=1, prune=False).fit(frame, [1, 1, 1, 5])
    assert fitted.predict(pandas.DataFrame({"kind": ["b", "c"]})).tolist() == [5, 2]


@pytest.mark.parametrize("classes", [["", "?"], ["a", "a "], [-1.0, 7.0], ["1", "1.0"], ["if", '"`']])
def test_any_classes_come_back_as_they_were(classes):
    fitted = pickle.loads(pickle.dumps(Classifier().fit([[0], [1], [8], [9]], np.repeat(classes, 2))))
    assert fitted.predict([[0], [9]]).tolist() == classes


@pytest.mark.parametrize("weights", [[1, 3, 0], [0.5, 1.5, 0], [100, 300, 0]])
def test_weights_are_shares(weights):
    fitted = Classifier().fit([[0], [0], [0]], ["a", "b", "c"], sample_weight=weights)
    assert fitted.predict_proba([[0]]).tolist() == [[0.25, 0.75, 0]]


def test_a_recurrent_network_gets_the_rows_in_their_order():
    x = np.random.default_rng(0).normal(size=(60, 1))
    y = x[:, 0] + 0.5 * np.append(0, x[:-1, 0])
    layers = "layer past = recurrent(2, linear); layer out = dense(1, linear); below_baseline: allowed"
    model = rulelang.loads(
        f"data d {{ target: y }}\nnetwork n {{ learn: d; epochs: 3; {layers} }}",
        data={"d": {"x": x[:, 0], "y": y}},
        engine="numpy",
    )
    assert Regressor("network", statements=layers, epochs=3).fit(x, y).predict(x) == pytest.approx(model["n"](x[:, 0]))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Classifier("trees"), "Did you mean `tree`"),
        (Classifier(max_dept=2), "Did you mean `max_depth`"),
        (Classifier(max_depth={"a": 1}), "`max_depth` takes a number"),
        (Classifier(columns=["x0"]), "`columns` takes settings by name"),
        (Classifier("bag", of=Classifier(columns={"x0": "scale: nominal"})), "Give `columns` to the `bag`"),
        (Classifier("kmeans", k=3), "does not predict the target"),
    ],
)
def test_mistakes(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X[::10], Y[::10])
