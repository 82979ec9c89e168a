"""The linear formulas of M5's rules: their terms, a fit with few of them, and round coefficients."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.digits import significant
from rulelang.stdlib.rules.rule_list import Rule
from rulelang.stdlib.rules.thresholds import Body, Floats, Rows

_MOST_TERMS = 24
_MOST_STEPS = 16  # terms that one column of labels offers
_WORTH = 5.0  # A term must explain this many times the variance of the noise.
_NEGLIGIBLE = 0.001  # the share of the squared error that dropping a term, or rounding, may add
RIDGE = 1e-9  # of the standardised terms, so that copies of a column can be solved for
EXACT = 1e-12  # a mean squared error, of the standardised target, that is only rounding


class Term(NamedTuple):
    """A column of numbers; or, with `labels`, 1 where the column has one of them and 0 elsewhere."""

    column: int
    labels: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Formula:
    """A linear formula of the standardised terms. `error` is the weighted sum of squares."""

    constant: float
    slopes: Floats
    error: float

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.slopes)) + 1


class Regression:
    """`points` has a row for each of the table's: 1, the standardised terms, and the standardised target."""

    def __init__(self, table: Table, columns: Floats, weights: Floats) -> None:
        self.weights, self._counts, target = weights, table.row_weights, table[str(table.target)].values
        terms = _terms(table, target, weights)
        lines = (np.isin(columns[at], labels) if labels else columns[at] for at, labels in terms)
        raw = np.column_stack([*lines, target])
        means = raw[0] + weights @ (raw - raw[0]) / weights.sum()  # exact for a constant column
        spreads = np.sqrt(weights @ (raw - means) ** 2 / weights.sum())
        spreads[spreads == 0] = 1
        standard = (raw - means) / spreads
        kept = [*_most_useful(standard, weights), len(terms)]
        self._terms, self._raw = [terms[each] for each in kept[:-1]], raw[:, kept]
        self._means, self._spreads = means[kept], spreads[kept]
        self.points = np.column_stack([np.ones(len(target)), standard[:, kept]])

    def moments(self, rows: Rows) -> Floats:
        points = self.points[rows]
        return np.asarray(points.T * self.weights[rows] @ points)

    def residuals(self, formula: Formula, rows: Rows) -> Floats:
        return np.asarray(self.points[rows] @ np.concatenate([[-formula.constant], -formula.slopes, [1]]))

    def fitted(self, rows: Rows, prior: Floats | float = 0.0) -> Formula:
        """Least squares, less the terms that explain too little. `prior` is added to the scatter, to smooth it."""
        moments = self.moments(rows)
        weight, own = moments[0, 0], scatter(moments)
        sums, kept, slopes = own + prior, np.arange(len(self._terms)), np.zeros(len(self._terms))
        while len(kept):
            inverse = np.linalg.inv(sums[np.ix_(kept, kept)] + RIDGE * weight * np.eye(len(kept)))
            solved = inverse @ sums[kept, -1]
            error = max(sums[-1, -1] - solved @ sums[kept, -1], EXACT * weight)
            losses = solved**2 / np.diag(inverse)
            spare = weight - len(kept) - 1
            if spare >= 1 and losses.min() > error * max(_WORTH / spare, _NEGLIGIBLE):
                slopes[kept] = solved
                break
            kept = np.delete(kept, losses.argmin())
        line = np.append(-slopes, 1)
        return Formula(line @ moments[0, 1:] / weight, slopes, max(line @ own @ line, EXACT * weight))

    def rule(self, body: Body, formula: Formula, rows: Rows) -> Rule:
        """In the columns' own units, with as few digits as leave the error all but unchanged."""
        weights, raw = self._counts[rows] / self._counts[rows].sum(), self._raw[rows]
        slopes = formula.slopes * self._spreads[-1] / self._spreads[:-1]
        centred = raw - weights @ raw
        residuals = centred[:, -1] - centred[:, :-1] @ slopes
        allowed = _NEGLIGIBLE * max(weights @ residuals**2, EXACT * self._spreads[-1] ** 2)
        for at in np.flatnonzero(slopes):
            slopes[at] = _rounded(slopes[at], math.sqrt(allowed / max(weights @ centred[:, at] ** 2, 1e-300)), 2)
        residuals = raw[:, -1] - raw[:, :-1] @ slopes
        constant = _rounded(residuals[0] + weights @ (residuals - residuals[0]), math.sqrt(allowed), 1)
        terms = [(term, slope) for term, slope in zip(self._terms, slopes.tolist(), strict=True) if slope]
        return Rule(
            body,
            constant,
            (float(self._counts[rows].sum()),),
            slopes=tuple((term.column, slope) for term, slope in terms if not term.labels),
            shifts=tuple((term.column, term.labels, slope) for term, slope in terms if term.labels),
            error=math.sqrt(weights @ (residuals - constant) ** 2),
        )


def scatter(moments: Floats) -> Floats:
    """The sums of products about the means. There may be a stack of moments."""
    sums = moments[..., 0, 1:]
    return np.asarray(moments[..., 1:, 1:] - sums[..., :, None] * sums[..., None, :] / moments[..., :1, :1])


def _terms(table: Table, target: Floats, weights: Floats) -> list[Term]:
    """As in M5, a column's labels are ranked by their mean target, and each term is for those above some rank."""
    terms = []
    for place, feature in enumerate(table.features):
        if feature.labels is None:
            terms += [Term(place)] * bool(np.isfinite(feature.values).all())
        elif feature.scale != "text" and not np.isnan(feature.values).any():
            labels, codes = np.unique(feature.values.astype(int), return_inverse=True)
            if len(labels) > max(2, len(target) / 3):
                continue  # These name the rows, so their ranks would only repeat the target.
            if feature.scale != "ordinal":
                labels = labels[np.argsort(np.bincount(codes, weights * target) / np.bincount(codes, weights))]
            for rank in range(1, len(labels), math.ceil(len(labels) / _MOST_STEPS)):
                terms.append(Term(place, tuple(sorted(min(labels[rank:].tolist(), labels[:rank].tolist(), key=len)))))
    return terms


def _most_useful(standard: Floats, weights: Floats) -> list[int]:
    """Forward selection among the terms, which also leaves out any that the others determine."""
    sums = standard.T * weights @ standard / weights.sum()
    chosen: list[int] = []
    while len(chosen) < _MOST_TERMS and (free := np.flatnonzero(np.diag(sums)[:-1] > 1e-8)).size:
        best = int(free[(sums[free, -1] ** 2 / sums[free, free]).round(12).argmax()])
        sums = sums - np.outer(sums[best], sums[best] / sums[best, best])
        chosen.append(best)
    return sorted(chosen)


def _rounded(number: float, tolerance: float, least_digits: int) -> float:
    if abs(number) <= tolerance and least_digits == 1:
        return 0.0
    shorter = (significant(number, digits) for digits in range(least_digits, 18))
    return next(each for each in shorter if abs(each - number) <= tolerance)
