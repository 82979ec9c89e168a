"""The classifier and the regressor. Each writes a small model, and keeps the block that it learns."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rulelang.blocks.learning import LearnedDefinition
from rulelang.errors import Error
from rulelang.formats.tables.request import TableRequest, spelled
from rulelang.model import loads, path_of
from rulelang.runtime.calls import Block
from rulelang.sklearn.rows import as_sample, cells_of, column_of, labels_of, weights_of
from rulelang.sklearn.source import BLOCK, DATA, data_source, learner_source
from rulelang.stdlib.data.table import Column, Table


class LearnerError(Error, ValueError):
    """scikit-learn's tools expect a `ValueError` of bad data or a bad parameter."""


class _Learned:
    """A block with its source. A pickle holds the source alone."""

    def __init__(self, block: Block) -> None:
        self.block = block

    def __reduce__(self) -> tuple[Any, ...]:
        return _Learned, (self.block,)

    # A grid search scores each model once, which would not repay compiling it.
    @cached_property
    def answers(self) -> Block:
        return Block(self.block.value, is_occasional=True)

    @cached_property
    def probabilities(self) -> Block:
        return Block(self.block.value.member("probabilities"), is_occasional=True)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        learner: str = "tree",
        *,
        statements: str = "",
        columns: Mapping[str, str] | None = None,
        random_state: Any = None,
        **settings: Any,
    ) -> None:
        self.learner = learner
        self.statements = statements
        self.columns = columns
        self.random_state = random_state
        self._settings = settings

    @property
    def settings(self) -> Mapping[str, Any]:
        return self._settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep) | self._settings
        for name, value in self._settings.items():
            if deep and isinstance(value, _Estimator):
                params |= {f"{name}__{key}": each for key, each in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Which settings there are depends on the learner, so `fit` judges their names."""
        own = super().get_params(deep=False).keys()
        for name in params.keys() & own:
            setattr(self, name, params[name])
        self._settings = self._settings | {k: v for k, v in params.items() if k not in own and "__" not in k}
        for key, value in params.items():
            name, is_nested, inner = key.partition("__")
            if is_nested and not isinstance(self._settings.get(name), _Estimator):
                raise LearnerError(f"`{key}` can't be set, because `{name}` is not one estimator.")
            if is_nested:
                self._settings[name].set_params(**{inner: value})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_learned")

    @property
    def block_(self) -> Block:
        """The learned block, to call or to `explain`."""
        check_is_fitted(self)
        return self._learned.block

    @property
    def source_(self) -> str:
        """The learned block as one would write it."""
        check_is_fitted(self)
        return self._learned.block.origin().text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `source_` as a `.model` file, with any big arrays in an `.npz` beside it."""
        check_is_fitted(self)
        self._learned.block.origin().save(path_of(path, "save"))

    def _columns(self, X: Any, reset: bool) -> list[Any]:
        """Arrays of numbers, or the Series of a DataFrame that holds more than numbers."""
        # As objects, the numbers of a list stay numbers beside its text.
        cells = np.array(X, object) if isinstance(X, list | tuple) else X
        if (
            isinstance(cells, np.ndarray)
            and cells.ndim == 2
            and cells.dtype.kind in "OU"
            and any(isinstance(x, str) for x in cells.flat)
        ):
            X = pandas.DataFrame(cells)
        if isinstance(X, pandas.DataFrame) and len(X) and any(each.kind not in "iuf" for each in X.dtypes):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return [X.iloc[:, place].infer_objects() for place in range(X.shape[1])]
        return list(validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan").T)

    def _target(self, y: Any) -> Column:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.__sklearn_is_fitted__():
            del self._learned  # A fit that fails must not leave the old block with the new classes.
        if y is None:
            raise LearnerError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        given, target = self._columns(X, reset=True), self._target(y)
        check_consistent_length(given[0], target.values)
        seed = self.random_state
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        try:
            names = TableRequest().names(getattr(self, "feature_names_in_", [f"x{n}" for n in range(len(given))]), "X")
            [name] = spelled([y.name if isinstance(getattr(y, "name", None), str) else target.name], ())
            while name in names:
                name += "_"
            weights = weights_of(sample_weight, len(target.values))
            table = Table((*map(column_of, names, given), replace(target, name=name)), name, weights)
            text = "\n".join([data_source(table, {} if self.columns is None else self.columns), *learner_source(self)])
            model = loads(text, data={DATA: table}, seed=seed)
            definition = model.symbol(BLOCK).definition
            if not isinstance(definition, LearnedDefinition):
                raise Error(f"A `{self.learner}` does not learn to predict a target.")
            if not (definition.recipe.learner.is_sequential or self._settings.get("order") == "written"):
                model = loads(text, data={DATA: as_sample(table)}, seed=seed)
            block = model[BLOCK]
            if block.outputs != (name,):
                raise Error(f"A `{self.learner}` does not predict the target, so it is no classifier or regressor.")
        except Error as error:
            raise LearnerError(f"{error}\nX has n_samples={len(given[0])} and n_features={len(given)}.") from error
        for each in model.warnings:
            warnings.warn(str(each), stacklevel=2)
        self._names = names
        self._learned: _Learned = _Learned(block)
        return self

    def _answers(self, X: Any, wants_probabilities: bool) -> Any:
        check_is_fitted(self)
        given = dict(zip(self._names, map(cells_of, self._columns(X, reset=False)), strict=True))
        block = self._learned.probabilities if wants_probabilities else self._learned.answers
        try:
            return block(**{name: given[name] for name in block.inputs})
        except Error as error:
            raise LearnerError(str(error)) from error


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predicts classes with a `learner`, such as "rules". Any other keyword is a setting of that kind of block.

    `statements` are more lines of the block, and `columns` gives settings of columns by their names, both as source.
    """

    def _target(self, y: Any) -> Column:
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._labels = labels_of(self.classes_.tolist())
        return Column("class", codes.astype(float), "nominal", self._labels)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        answers = self._answers(X, wants_probabilities=True)
        shares = np.atleast_2d(answers)
        probabilities = np.zeros((shares.shape[1], len(self._labels)))
        probabilities[:, list(map(self._labels.index, self._learned.probabilities.outputs))] = shares.T
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        answers = self._answers(X, wants_probabilities=False)
        return np.asarray(self.classes_[pandas.Index(self._labels).get_indexer(answers)])


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predicts a number with a `learner`, such as "rules". It takes the parameters that `Classifier` does."""

    def _target(self, y: Any) -> Column:
        return column_of("y", column_or_1d(check_array(y, ensure_2d=False, dtype=float, input_name="y"), warn=True))

    def predict(self, X: Any) -> NDArray[np.float64]:
        return np.asarray(self._answers(X, wants_probabilities=False))
