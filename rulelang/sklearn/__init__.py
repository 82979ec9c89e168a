"""Any learner as an estimator of scikit-learn.

## Estimators

| Example | Gives |
|---|---|
| `max_depth=3` | a plain value |
| `prepare="standardize, pca(2)"` | a setting as you would write it in a model |
| `k={1, 3, 5}` | values for the learner to choose among |
| `of=Classifier("tree")` | the member of an ensemble. In a grid search, its settings are `of__max_depth` and so on |
| `statements="layer y = dense(3, softmax)"` | more lines for the block |
| `columns={"pump": "unseen: missing"}` | settings of columns |
| `random_state=1` | the seed, which is otherwise 0 |

- A DataFrame's column names become the inputs' names. Text and categories need no encoding, and NaN and `None` are
  missing values. Sparse matrices are refused.
- `fit` raises a `ValueError` for a bad setting, or a model that is worse than the baseline.
- Both estimators pass `check_estimator`, and can be pickled.
- Rows are sorted before learning, so results may differ slightly from those of a `.model` file. A recurrent network, or
  `order="written"`, keeps the order.
- If every `sample_weight` is a whole number up to 10, the rows are repeated that often. Other weights act as `weight:`.
"""

from rulelang.sklearn.estimators import Classifier, LearnerError, Regressor

__all__ = ["Classifier", "LearnerError", "Regressor"]
