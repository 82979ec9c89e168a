"""Fits support-vector machines with scikit-learn, and lifts out their numbers."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.digits import significant
from rulelang.stdlib.learning import Learner, LearningError, Step
from rulelang.stdlib.learning.classifiers.machines import (
    ONE_AGAINST_ALL,
    ONE_AGAINST_ONE,
    Array,
    Contest,
    KernelFunction,
    Machines,
    SupportVectors,
)
from rulelang.stdlib.learning.learner import feature_rows
from rulelang.stdlib.learning.limits import verify_size
from rulelang.stdlib.learning.preparation import Normalize
from rulelang.stdlib.learning.splits import Folds, inner_folds
from rulelang.stdlib.limits import MOST_CELLS, MOST_HARD_STEPS, MOST_SOFT_STEPS, MOST_SVM_ROWS

HARD_C = 1e8
MOST_STEPS = {"soft": MOST_SOFT_STEPS, "hard": MOST_HARD_STEPS}
STEPS_FOR_A_ROW = 100
MOST_FILLED = 0.2  # the share of cells that are not 0, up to which a sparse matrix is quicker
ROWS_FOR_SLOPE = 1000
FOLDS = 5
HONEST = 0.8  # machines whose held-out slope is this share of their own have not overfitted


@dataclass(frozen=True)
class SvmLearner(Learner):
    kernel: str = "linear"
    c: float = 1.0
    gamma: float | None = None
    degree: int = 3
    offset: float | None = None
    epsilon: float = 0.01  # as a share of the target's range
    margin: str = "soft"
    multiclass: str = ONE_AGAINST_ONE

    @property
    def default_steps(self) -> tuple[Step, ...]:
        return (Normalize(),)

    @property
    def needs_numbers(self) -> bool:
        return True

    def kernel_for(self, variance: float, width: int) -> KernelFunction:
        """With the defaults that suit `width` columns whose cells have this variance."""
        usual = {"rbf": 1 / (width * variance or 1), "sigmoid": 1 / width}.get(self.kernel, 1.0)
        offset = float(self.kernel == "polynomial") if self.offset is None else self.offset
        return KernelFunction(self.kernel, self.gamma or usual, self.degree, offset)

    def fit(self, table: Table, generator: np.random.Generator) -> SupportVectors:
        if table.weights is not None:  # scikit-learn would number its support vectors without the weightless rows
            table = table.take(table.weights > 0)
        verify_size("The rows for an `svm`", len(table), MOST_SVM_ROWS, "Use fewer, or a `forest` or `network`.")
        rows, target = feature_rows(table), table[str(table.target)]
        kernel = self.kernel_for(float(rows.var()), rows.shape[1])
        if target.labels is None:
            low, extent = target.values.min(), np.ptp(target.values) or 1.0
            weights, bias = self._solve(kernel, rows, (target.values - low) / extent, table.weights)
            return SupportVectors(_machines(kernel, rows, weights * extent, bias * extent + low), None)
        classes = tuple(np.unique(target.values).astype(int).tolist())
        contest = Contest(len(target.labels), classes, self.multiclass if len(classes) > 2 else ONE_AGAINST_ONE, 1.0)
        if len(classes) == 1:
            machines = _machines(kernel, rows, np.zeros((1, len(rows))), np.ones(1))
            return SupportVectors(machines, replace(contest, strategy=ONE_AGAINST_ALL))
        if contest.strategy == ONE_AGAINST_ONE:
            hint = "Use `multiclass: one_against_all`, or fewer classes."
            verify_size("The pairs of classes times the rows", math.comb(len(classes), 2) * len(rows), MOST_CELLS, hint)
        machines = self._separating(kernel, contest, table)
        return SupportVectors(machines, replace(contest, slope=self._honest_slope(machines, contest, table, generator)))

    def _separating(self, kernel: KernelFunction, contest: Contest, table: Table) -> Machines:
        rows, answers = feature_rows(table), table[str(table.target)].values.astype(int)
        problems = [answers != each for each in contest.classes] if contest.strategy == ONE_AGAINST_ALL else [answers]
        solved = [self._solve(kernel, rows, each, table.weights) for each in problems]
        return _machines(kernel, rows, *map(np.concatenate, zip(*solved, strict=True)))

    def _honest_slope(
        self, machines: Machines, contest: Contest, table: Table, generator: np.random.Generator
    ) -> float:
        """Machines are too sure of the rows that they learned from, so the slope is fitted to held-out rows.

        A large table is spared that if a small sample of it, which is easier to overfit, shows no need.
        """
        order, classes = generator.permutation(len(table)), table[str(table.target)].values
        own = _slope(contest, [(machines, table.take(order[:ROWS_FOR_SLOPE]))])
        folds = inner_folds(table, FOLDS, generator)
        if folds is None and len(table) > FOLDS * ROWS_FOR_SLOPE:
            one_of_each = np.unique(classes, return_index=True)[1]
            seen = table.take(np.union1d(order[:ROWS_FOR_SLOPE], one_of_each))
            trial, unseen = self._separating(machines.kernel, contest, seen), table.take(order[-ROWS_FOR_SLOPE:])
            if _slope(contest, [(trial, unseen)]) >= HONEST * _slope(contest, [(trial, seen)]):
                return own
        trials: list[tuple[Machines, Table]] = []
        tests = Folds(FOLDS).tests(table[str(table.target)], generator) if folds is None else folds == np.c_[:FOLDS]
        for is_held in tests:
            is_held &= np.isin(classes, classes[~is_held])  # every machine needs rows of both its classes
            if is_held.any() and sum(len(rows) for _, rows in trials) < ROWS_FOR_SLOPE:
                held = table.take(order[is_held[order]][:ROWS_FOR_SLOPE])
                trials.append((self._separating(machines.kernel, contest, table.take(~is_held)), held))
        return _slope(contest, trials) if trials else own

    def _most_steps(self, kernel: KernelFunction, rows: int) -> int:
        """So high a cost makes the margin a hard one, which is either found soon or does not exist."""
        scale = kernel.gamma**kernel.degree if kernel.name == "polynomial" else 1.0
        if self.margin == "soft" and self.c * scale >= HARD_C:
            return min(max(MOST_STEPS["hard"], STEPS_FOR_A_ROW * rows), MOST_STEPS["soft"])
        return MOST_STEPS[self.margin]

    def _solve(
        self, kernel: KernelFunction, rows: Array, answers: NDArray[Any], counts: Array | None
    ) -> tuple[Array, Array]:
        """Each machine's weight for each row, and its bias. Answers that are floats are amounts."""
        from scipy.sparse import csr_matrix
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import SVC, SVR

        is_hard, is_amount = self.margin == "hard", answers.dtype.kind == "f"
        is_sparse = np.count_nonzero(rows) <= MOST_FILLED * rows.size
        solver = (SVR(epsilon=self.epsilon) if is_amount else SVC()).set_params(
            kernel="poly" if kernel.name == "polynomial" else kernel.name,
            C=HARD_C if is_hard else self.c,
            gamma=kernel.gamma,
            degree=kernel.degree,
            coef0=kernel.offset,
            max_iter=self._most_steps(kernel, len(rows)),
        )
        if is_amount and np.ptp(answers) <= 2 * self.epsilon:  # a level line fits, with no support vectors
            return np.zeros((1, len(rows))), np.array([np.ptp(answers) / 2])
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                solver.fit(csr_matrix(rows) if is_sparse else rows, answers, None if is_hard else counts)
        except ValueError as error:
            raise LearningError("The kernel's values are too large.", "Lower `gamma` or `degree`.") from error
        duals = solver.dual_coef_.toarray() if is_sparse else solver.dual_coef_
        if is_hard and (solver.fit_status_ or abs(duals).max() >= HARD_C):
            hint = "Use `margin: soft`, or another kernel."
            raise LearningError(f"No hard margin was found between the classes with a {kernel.name} kernel.", hint)
        if solver.fit_status_:
            raise LearningError("The support vectors did not settle.", "Lower `c`, `gamma` or `degree`.")
        weights = np.zeros((len(solver.intercept_), len(rows)))
        if is_amount or len(weights) == 1:
            sign = 1 if is_amount else -1  # of two classes, scikit-learn's score favours the second
            weights[:, solver.support_] = sign * duals
            return weights, sign * solver.intercept_
        owners = np.searchsorted(solver.classes_, answers[solver.support_])
        for machine, (first, second) in enumerate(combinations(range(len(solver.classes_)), 2)):
            for own, place in ((first, second - 1), (second, first)):
                weights[machine, solver.support_[owners == own]] = duals[place, owners == own]
        return weights, solver.intercept_


def _machines(kernel: KernelFunction, rows: Array, weights: Array, bias: Array) -> Machines:
    if kernel.name == "linear":
        return Machines(kernel, None, weights @ rows, bias)
    supports = np.asarray(weights.any(axis=0))
    supports[0] |= not supports.any()  # an empty matrix can't be written
    return Machines(kernel, rows[supports], weights[:, supports], bias)


def _slope(contest: Contest, trials: Sequence[tuple[Machines, Table]]) -> float:
    """Platt's logistic fit, but through the origin, so that even odds lie on the boundary."""
    scores = np.hstack([machines.score_rows(feature_rows(table)) for machines, table in trials])
    answers = np.concatenate([table[str(table.target)].values for _, table in trials])
    weights = np.concatenate([table.row_weights for _, table in trials])
    sides = [
        (answers == first, (second is None) | (answers == first) | (answers == second))
        for first, second in contest.sides
    ]
    margins = np.concatenate(
        [np.where(is_first, row, -row)[takes_part] for (is_first, takes_part), row in zip(sides, scores, strict=True)]
    )
    pulls = margins * np.concatenate([weights[takes_part] for _, takes_part in sides])
    doubt = 1 / (len(answers) / 2 + 2)  # keeps the slope finite where the classes are separate
    low, high = 1e-3, 1e3
    for _ in range(20):
        slope = (low * high) ** 0.5
        is_too_flat = pulls @ ((1 - np.tanh(slope * margins / 2)) / 2 - doubt) > 0
        low, high = (slope, high) if is_too_flat else (low, slope)
    return significant(low, 4)
