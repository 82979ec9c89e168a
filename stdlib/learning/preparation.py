"""The steps of preparation, each fitted to rows to give its transforms. Row weights count in every statistic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Column, Scale, Table
from rulelang.stdlib.learning.limits import verify_size, verify_summable
from rulelang.stdlib.learning.moments import deviation, is_constant, mean
from rulelang.stdlib.learning.steps import LABELLED, NUMERIC, LearningError, Step, Transform
from rulelang.stdlib.learning.transforms import (
    Discretized,
    Imputed,
    Normalized,
    Projected,
    Standardized,
    WordVector,
    encodings,
    texts_of,
    words_in,
)
from rulelang.stdlib.limits import MOST_CELLS, MOST_CORRELATED

Array = NDArray[np.float64]

HAIR = 1e-10  # Shares that differ by less are equal: 0.28 of 100 rows is 28, though the product is a little more.


def _known(column: Column, table: Table) -> tuple[Array, Array]:
    """The values that are not missing, and their weights. Of none, a lone 0; of a constant, only the first."""
    verify_summable(column)
    present = ~np.isnan(column.values) & (table.weights is None or table.weights > 0)
    values = column.values[present] if present.any() else np.zeros(1)
    return (values[:1], np.ones(1)) if is_constant(values) else (values, table.row_weights[present])


def _quantiles(column: Column, table: Table, shares: Any) -> Array:
    """The least values with these shares of the weight at or below them."""
    values, weights = _known(column, table)
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return np.asarray(values[order][np.searchsorted(reached, np.subtract(shares, HAIR) * reached[-1])])


def _names(columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def verify_encodable(table: Table, columns: Sequence[Column]) -> None:
    """Whether there is room for a column for each label of these."""
    sizes = {each.name: len(each.labels) for each in columns if each.labels and len(each.labels) > 2}
    if sizes:
        widest = max(sizes, key=sizes.__getitem__)
        hint = f"`{widest}` has {sizes[widest]:,} labels. Leave it out with `ignore:`, or use a `tree` or `bayes`."
        verify_size("The rows times the inputs' labels", len(table) * sum(sizes.values()), MOST_CELLS, hint)


def distinct_rows(columns: Sequence[Column]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row of each kind, and the kind of every row. Missing values are equal."""
    cells = np.column_stack([column.values for column in columns])
    cells = np.where(np.isnan(cells), np.nan, cells + 0.0)  # equal values get equal bytes, which sort far sooner
    _, firsts, kinds = np.unique(cells.view(f"V{cells[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return firsts, kinds


@dataclass(frozen=True)
class Standardize(Step):
    """Gives each column a mean of 0 and a standard deviation of 1."""

    rescales = True

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        columns = self.chosen(table)
        means, deviations = (np.array([moment(*_known(x, table)) for x in columns]) for moment in (mean, deviation))
        return table, [Standardized(_names(columns), means, deviations)] if columns else []


@dataclass(frozen=True)
class Normalize(Step):
    """Scales each column so that its training values run from 0 to 1."""

    rescales = True

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        columns = self.chosen(table)
        values = [_known(column, table)[0] for column in columns]
        low, high = np.array([each.min() for each in values]), np.array([each.max() for each in values])
        return table, [Normalized(_names(columns), low, high)] if columns else []


@dataclass(frozen=True)
class Impute(Step):
    """Fills in missing values: numbers by the mean or median, ordinals by the median, nominals by the mode."""

    scales: ClassVar[tuple[Scale, ...]] = (*NUMERIC, *LABELLED)
    by: Literal["mean", "median", "mode"] | None = None

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        columns = self.chosen(table)
        fills = np.array([self._fill(column, table) for column in columns])
        return table, [Imputed(_names(columns), fills)] if columns else []

    def _fill(self, column: Column, table: Table) -> float:
        if column.scale == "nominal" or self.by == "mode":
            values, weights = _known(column, table)
            distinct, places = np.unique(values, return_inverse=True)
            return float(distinct[np.bincount(places, weights).argmax()])
        if column.scale == "ordinal":
            return float(_quantiles(column, table, 0.5))
        if self.by == "median":  # Of an even count, it is halfway between the middle two.
            return float(_quantiles(column, table, [0.5, 0.5 + 2 * HAIR]).mean())
        return mean(*_known(column, table))


@dataclass(frozen=True)
class Discretize(Step):
    """Turns numbers into the ordered labels `bin1`, `bin2`..., in bins of equal width or frequency."""

    bins: int = 10
    by: Literal["width", "frequency"] = "width"

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        return table, [Discretized((column.name,), self._cuts(column, table)) for column in self.chosen(table)]

    def _cuts(self, column: Column, table: Table) -> Array:
        values, shares = np.unique(_known(column, table)[0]), np.arange(1, self.bins) / self.bins
        if self.by == "width":
            cuts = np.unique(values[0] + shares * (values[-1] - values[0]))
            return np.asarray(cuts[cuts < values[-1]])
        below = np.searchsorted(values, np.unique(_quantiles(column, table, shares)))
        below = below[below < len(values) - 1]
        return np.asarray(values[below] / 2 + values[below + 1] / 2)


@dataclass(frozen=True)
class Pca(Step):
    """Replaces numbers by their principal components `pc1`, `pc2`...: this many, or for this share of the variance."""

    rescales = True
    keep: float = 0.95

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        if not (columns := self.chosen(table)):
            return table, []
        verify_size("The columns for `pca`", len(columns), MOST_CORRELATED, "Name fewer, or keep fewer words.")
        means = np.array([mean(*_known(column, table)) for column in columns])
        centred = np.nan_to_num(np.column_stack([column.values for column in columns]) - means)
        centred /= np.abs(centred).max() or 1.0
        weighted = centred if table.weights is None else centred * table.weights[:, None]
        variances, vectors = np.linalg.eigh(weighted.T @ centred)
        explained = np.cumsum(np.maximum(variances[::-1], 0))
        count = int(self.keep if self.keep >= 1 else np.searchsorted(explained, self.keep * explained[-1]) + 1)
        axes = vectors.T[::-1][:count]
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])  # the library's are arbitrary
        return table, [Projected(_names(columns), means, axes * signs[:, None])]


@dataclass(frozen=True)
class Encode(Step):
    """Turns labels into columns of 0 and 1, called `COLUMN=LABEL`."""

    scales: ClassVar[tuple[Scale, ...]] = LABELLED

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        verify_encodable(table, columns := self.chosen(table))
        return table, encodings(columns)


@dataclass(frozen=True)
class Words(Step):
    """Turns text into a 0 or 1 for each of its commonest words, called `COLUMN:WORD`. Each class gets its share."""

    scales: ClassVar[tuple[Scale, ...]] = ("text",)
    rescales = True
    keep: int = 1000

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        return table, [WordVector((column.name,), self._vocabulary(column, table)) for column in self.chosen(table)]

    def _vocabulary(self, column: Column, table: Table) -> tuple[str, ...]:
        target = table[str(table.target)]
        groups = np.zeros(len(table)) if target.labels is None else target.values
        counts: dict[float, Counter[str]] = {}
        trained = slice(None) if table.weights is None else table.weights > 0
        for group, text in zip(groups[trained].tolist(), texts_of(column.take(trained)), strict=True):
            counts.setdefault(group, Counter()).update(words_in(text))
        ranks: dict[str, int] = {}
        for each in counts.values():
            for rank, (_, word) in enumerate(sorted((-count, word) for word, count in each.items())):
                ranks[word] = min(rank, ranks.get(word, rank))
        if not ranks:
            raise LearningError(f"`{column.name}` has no words in the training rows.")
        cells = len(table) * min(self.keep, len(ranks))
        verify_size(f"The rows times the words of `{column.name}`", cells, MOST_CELLS, "Keep fewer: `words(500)`.")
        return tuple(sorted(sorted(ranks, key=lambda word: (ranks[word], word))[: self.keep]))


@dataclass(frozen=True)
class DropDuplicates(Step):
    """Trains on only the first of rows that are the same, target included."""

    scales: ClassVar[tuple[Scale, ...]] = (*NUMERIC, *LABELLED, "text")

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        return table.take(np.sort(distinct_rows([*self.chosen(table), table[str(table.target)]])[0])), []


@dataclass(frozen=True)
class DropOutliers(Step):
    """Does not train on rows with a number more than `beyond` interquartile ranges outside the quartiles."""

    beyond: float = 3.0

    def fit(self, table: Table) -> tuple[Table, list[Transform]]:
        is_outlier = np.zeros(len(table), bool)
        for column in self.chosen(table):
            low, high = _quantiles(column, table, [0.25, 0.75])
            if reach := self.beyond * (high - low):  # in a column that is mostly one value, the others are the signal
                is_outlier |= (column.values < low - reach) | (column.values > high + reach)
        return table.take(~is_outlier), []


STEPS: dict[str, type[Step]] = {
    "normalize": Normalize,
    "standardize": Standardize,
    "impute": Impute,
    "discretize": Discretize,
    "pca": Pca,
    "encode": Encode,
    "words": Words,
    "drop_duplicates": DropDuplicates,
    "drop_outliers": DropOutliers,
}
