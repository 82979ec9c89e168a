"""The linear conclusions of a Sugeno system, by least squares."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulelang.stdlib.fuzzy.learning.systems import Array, FuzzyExamples, numbered
from rulelang.stdlib.fuzzy.system import Term
from rulelang.stdlib.graph import Number
from rulelang.stdlib.learning import LearningError
from rulelang.stdlib.limits import MOST_CELLS

PENALTIES = np.logspace(-9, 3, 25)
ROWS_AT_ONCE = 1000  # keeps their part of the design within the processor's cache
FREEDOM_COST = 1.4  # at 1, generalized cross-validation now and then fits the noise


@dataclass(frozen=True)
class Linear:
    constant: Number
    slopes: Mapping[str, Number]

    def __call__(self, values: Mapping[str, Number]) -> Number:
        value: Number = self.constant
        for name, slope in self.slopes.items():
            value = value + slope * values[name]
        return value


class Consequents:
    """Each rule's formula is drawn toward the one plane that fits all rows, so a rule with few rows stays sane."""

    def __init__(self, examples: FuzzyExamples) -> None:
        self.examples = examples
        self.verify_room(1, "Use fewer columns.")
        self.regressors = np.column_stack(
            [np.ones(len(examples.weights)), *(examples.scaled(name) - 0.5 for name in examples.ranges)]
        )
        self.mean = float(np.average(examples.target.values, weights=examples.weights))
        self.unit = float(np.ptp(examples.target.values)) or 1.0
        self.target = (examples.target.values - self.mean) / self.unit
        self.plane = _ridge(self.regressors[:, :1], self.regressors, self.target, examples.weights)[0][0]

    def verify_room(self, rules: int, hint: str) -> None:
        rows, count = len(self.examples.weights), rules * (1 + len(self.examples.ranges))
        if max(rows, count) * count > MOST_CELLS:
            raise LearningError(f"{count:,} coefficients are too many to fit to {rows:,} rows.", hint)

    def fit(self, shares: Array) -> tuple[Array, float]:
        """Fits coefficients for each rule, given each row's shares of the rules' strength.

        It also gives the likely error.
        """
        changes, error = _ridge(
            shares, self.regressors, self.target - self.regressors @ self.plane, self.examples.weights
        )
        return self.plane + changes, error

    def terms(self, coefficients: Array) -> dict[str, Term]:
        """The rules' formulas, in the columns' own units."""
        terms: dict[str, Term] = {}
        for term, (level, *rises) in zip(numbered("rule", len(coefficients)), coefficients * self.unit, strict=True):
            constant, slopes = float(self.mean + level), {}
            for (name, (low, high)), rise in zip(self.examples.ranges.items(), rises, strict=True):
                slopes[name] = float(f"{rise / (high - low):.8g}")
                constant -= slopes[name] * (low + high) / 2
            terms[term] = Linear(constant, slopes) if slopes else constant
        return terms


def _ridge(shares: Array, regressors: Array, target: Array, weights: Array) -> tuple[Array, float]:
    """Least squares with the penalty that generalized cross-validation prefers, and that estimate of the error.

    The design has a column for each share times each regressor. The answer has a row for each share.
    """
    roots, shape = np.sqrt(weights), (shares.shape[1], regressors.shape[1])
    products = np.zeros((math.prod(shape),) * 2)
    for start in range(0, len(target), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        design = (regressors[rows].T * roots[rows] * shares[rows].T.copy()[:, None]).reshape(len(products), -1)
        products += design @ design.T  # NumPy sees that this is symmetric, and computes only half.
    spreads, axes = np.linalg.eigh(products)
    spreads = np.maximum(spreads, 0.0)[:, None]
    along = (axes.T @ ((shares.T * (weights * target)) @ regressors).ravel())[:, None] / (spreads + PENALTIES)
    solutions = (axes @ along).T.reshape(-1, *shape)
    # The error is measured at the least penalty. What a greater one adds to that is a sum with nothing to cancel.
    least_error = weights @ (np.einsum("ij,ij->i", shares @ solutions[0], regressors) - target) ** 2
    changes = along[:, :1] - along
    errors = least_error + (changes * (spreads * changes + 2 * PENALTIES[0] * along[:, :1])).sum(axis=0)
    freedom = len(target) - FREEDOM_COST * (spreads / (spreads + PENALTIES)).sum(axis=0)
    scores = np.divide(errors, freedom**2, out=np.full(len(PENALTIES), np.inf), where=freedom > 0)
    return solutions[scores.argmin()], float(scores.min())
