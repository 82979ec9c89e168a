import numpy as np
import pytest

import rulelang
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Learner, Predictor, Recipe
from rulelang.stdlib.learning.preparation import (
    Discretize,
    DropDuplicates,
    DropOutliers,
    Encode,
    Impute,
    Normalize,
    Pca,
    Standardize,
    Words,
)

NAN = np.nan


def table(weights=None, **columns):
    made = [
        Column(name, np.array(cells, float)) if not isinstance(cells, Column) else cells
        for name, cells in columns.items()
    ]
    return Table((*made, Column("y", np.zeros(len(made[0].values)))), "y", weights)


def prepared(step, rows):
    rows, transforms = step.fit(rows)
    for transform in transforms:
        rows = transform.on_table(rows)
    return np.column_stack([column.values for column in rows.features])


def test_scaling_and_pca_agree_with_scikit_learn():
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    x = np.random.default_rng(1).normal(size=(40, 4)) * [5, 3, 0.1, 0] + 0.1
    rows = table(**dict(zip("abcd", x.T, strict=True)))
    assert prepared(Standardize(), rows) == pytest.approx(StandardScaler().fit_transform(x), abs=1e-9)
    assert prepared(Normalize(), rows) == pytest.approx(MinMaxScaler().fit_transform(x))
    assert abs(prepared(Pca(keep=0.95), rows)) == pytest.approx(abs(PCA(0.95).fit_transform(x)))


@pytest.mark.parametrize("step", [Standardize(), Impute(), Impute(by="median"), Discretize((), 2, "frequency")])
def test_a_weight_is_as_good_as_repeats(step):
    weighted = prepared(step, table(np.array([1.0, 1, 1, 1, 5]), a=[NAN, 1, 2, 3, 9]))
    assert weighted == pytest.approx(prepared(step, table(a=[NAN, 1, 2, 3, 9, 9, 9, 9, 9]))[:5], nan_ok=True)


def test_a_column_that_differs_only_by_rounding_is_constant():
    totals = np.random.default_rng(0).dirichlet([1, 1, 1], 40).sum(axis=1)
    assert np.ptp(totals) > 0
    for step in (Standardize(), Normalize(), Discretize()):
        assert not prepared(step, table(a=totals)).any()
    rows = {"x": np.arange(40) / 3, "total": totals, "y": ["low"] * 20 + ["high"] * 20}
    model = rulelang.loads("data d { target: y }; bayes m { learn: d }", data={"d": rows}, engine="numpy")
    assert model["m"](x=np.array([1.0, 12.0]), total=1.001).tolist() == ["low", "high"]


def test_medians_and_equal_bins_are_exact():
    assert prepared(Impute(by="median"), table(a=[1, 2, 6, 9, NAN]))[-1] == np.median([1, 2, 6, 9])
    bins = prepared(Discretize((), 25, "frequency"), table(a=np.arange(100)))
    assert np.bincount(bins.ravel().astype(int)).tolist() == [4] * 25


def test_steps_by_hand():
    colour = Column.of_labels("c", ["r", "g", "g", "b", None])
    assert prepared(Impute(), table(a=[1, 2, 6, NAN, 3], c=colour))[3:].tolist() == [[3, 2], [3, 1]]
    assert prepared(Encode(), table(c=colour))[2:4].tolist() == [[0, 1, 0], [0, 0, 1]]
    bins = prepared(Discretize(bins=2), table(a=[0, 5, 6, 10, NAN]))
    assert bins.ravel() == pytest.approx([0, 0, 1, 1, NAN], nan_ok=True)
    assert len(prepared(DropDuplicates(), table(a=[1, NAN, 1, NAN, 2]))) == 3
    assert prepared(DropOutliers(), table(a=[1, 2, 3, 4, 5, 99])).max() == 5
    text = Column.of_labels("t", ["Corn, corn!", "oil and corn", None], "text")
    assert prepared(Words(), table(t=text)).tolist() == [[0, 1, 0], [1, 1, 1], [0, 0, 0]]


class Echo(Learner, Predictor):
    default_steps = (Normalize(),)

    def fit(self, table, generator):
        self.rows = table
        return self

    def predict(self, inputs):
        return inputs


def test_a_row_with_no_target_shapes_nothing():
    rows = Table((Column("a", np.array([0.0, 10, 1000])), Column("y", np.array([0, 1, NAN]))), "y")
    learner = Echo()
    fitted = Recipe(learner).fit(rows, np.random.default_rng(0))
    assert len(learner.rows) == 2
    assert fitted.predict_table(rows).ravel().tolist() == [0, 1, 100]


def test_a_learner_scales_only_what_the_author_did_not():
    rows = table(a=[0, 4], b=[0, 4])
    fitted = Recipe(Echo(), (Standardize(("a",)),)).fit(rows, np.random.default_rng(0))
    assert fitted.predict_table(rows).tolist() == [[-1, 0], [1, 1]]


ROWS = {"size": [0.5, 1.5, 2.5, 4.5] * 5, "colour": ["red", "blue"] * 10, "y": ["a", "a", "b", "b"] * 5}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("standardize(colour)", "`colour` is nominal"),
        ("impute(colour, by: mean)", "`colour` is nominal"),
        ("discretize(3), pca", "`pca` has nothing to work on"),
        ("normalize(y)", "is the target"),
        ("normalize(sise)", "Did you mean `size`"),
        ("standardise", "Did you mean `standardize`"),
        ("pca(2)", "can't make 2 components"),
        ("words", "nothing to work on"),
        ("discretize(bins: 1)", "whole number from 2"),
    ],
)
def test_what_a_scale_does_not_allow_is_refused(steps, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(f"data d {{ target: y }}\ntree t {{ learn: d; prepare: {steps} }}", data={"d": ROWS})
