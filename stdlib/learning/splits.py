"""Ways to part rows into those to learn from and those to test on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import time_order, times_of
from rulelang.stdlib.learning.preparation import distinct_rows
from rulelang.stdlib.learning.steps import LearningError

Mask: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.intp]

ROWS_FOR_A_STRETCH, FEWEST_STRETCHES, MOST_STRETCHES = 1000, 3, 10  # of a log, in each of a learner's own folds
FEWEST_COPIES = 0.05  # as a share of the rows; fewer hardly change a score
MOST_LEVELS, FEWEST_REPLICATES = 30, 5  # few settings, each tried many times, are an experiment's
SHARED_NUMBERS = 0.2  # if this share of the distinct rows have another's numbers, equal numbers are natural


def _stratified(target: Column, generator: np.random.Generator) -> NDArray[np.intp]:
    """The rows at random, but each class together: rows picked at even intervals have each class's share."""
    shuffled = generator.permutation(len(target.values))
    return shuffled[np.argsort(target.values[shuffled], kind="stable")] if target.labels else shuffled


@dataclass(frozen=True)
class Folds:
    count: int = 10
    repeat: int = 1

    def tests(self, target: Column, generator: np.random.Generator, in_order: bool = False) -> Iterator[Mask]:
        """The test rows of each fold. `in_order` keeps successive rows together."""
        rows = len(target.values)
        folds = np.arange(rows) * self.count // rows
        if not in_order:
            folds[_stratified(target, generator)] = np.arange(rows) % self.count
        return (folds == each for each in range(self.count))


@dataclass(frozen=True)
class Holdout:
    share: float = 1 / 3
    repeat: int = 1
    count = 1

    def tests(self, target: Column, generator: np.random.Generator, in_order: bool = False) -> Iterator[Mask]:
        """The test rows, which `in_order` are the last."""
        rows = len(target.values)
        count = min(max(round(self.share * rows), 1), rows - 1)
        even = ((np.arange(count) + 0.5) * rows / count).astype(int)
        is_test = np.zeros(rows, bool)
        is_test[slice(-count, None) if in_order else _stratified(target, generator)[even]] = True
        return iter([is_test])


@dataclass(frozen=True)
class WalkForward:
    """Each of the last `count` stretches is tested on what came before it, less the latest `gap` rows of that."""

    count: int = 5
    gap: int = 0
    repeat = 1


Method: TypeAlias = Folds | Holdout | WalkForward


class Fold(NamedTuple):
    training: Mask
    test: Mask


@dataclass(frozen=True, eq=False)
class Parting:
    """Parts the rows of a table, each with a target, so that no test row gives its answer away to training."""

    method: Method
    table: Table
    seed: int
    keeps_order: bool | None = None  # the written one; if None, the rows decide

    @cached_property
    def times(self) -> Column | None:
        """A row is much like the one just before it in time, so shuffling a series would flatter any model."""
        times = times_of(self.table) if self.keeps_order is None else None
        return None if times and self.groups is not None and _overlap_in_time(self.groups, times) else times

    @property
    def in_order(self) -> bool:
        return bool(self.keeps_order or self.times) or isinstance(self.method, WalkForward)

    @property
    def is_fixed(self) -> bool:
        """Whether chance has no part in the folds, so that a repeat would give the same ones."""
        return self.in_order or self.method.count >= self.most_folds

    @cached_property
    def groups(self) -> Indexes | None:
        return group_numbers(self.table)

    @cached_property
    def copies(self) -> tuple[Indexes, Indexes] | None:
        return None if self.keeps_order is not None else copies_in(self.table, self.method.count)

    def repeats(self) -> Iterator[Iterator[Fold]]:
        """The folds of each repeat: the same, each time that it is asked."""
        generator, method = np.random.default_rng(self.seed), self.method
        if isinstance(method, WalkForward):
            yield self._walk(method)
            return
        for _ in range(method.repeat):
            tests = (self._of_rows if self.groups is None else self._of_groups)(method, generator)
            yield (Fold(~each, each) for each in tests)

    @cached_property
    def _units(self) -> Indexes:
        """For each row, the number of the rows that it stays with. They are numbered from the oldest."""
        units = self.groups
        if units is None:
            units = self.copies[1] if self.copies else np.arange(len(self.table))
        elif self.copies:
            units = _joined(units, self.copies[1])
        order = time_order(self.times) if self.times else np.arange(len(units))
        return as_they_appear(units[order])[np.argsort(order)]

    def _of_rows(self, method: Folds | Holdout, generator: np.random.Generator) -> Iterator[Mask]:
        rows = np.arange(len(self.table))
        firsts, kinds = self.copies or (rows, rows)
        if self.times:
            order = time_order(self.times.take(firsts))
            firsts, kinds = firsts[order], np.argsort(order)[kinds]
        target = self.table[str(self.table.target)].take(firsts)
        return (each[kinds] for each in method.tests(target, generator, self.in_order))

    def _of_groups(self, method: Folds | Holdout, generator: np.random.Generator) -> Iterator[Mask]:
        units, rows = self._units, len(self.table)
        self._verify_units(units, max(method.count, 2))
        shares = np.array([1 - method.share, method.share]) if isinstance(method, Holdout) else np.ones(method.count)
        if self.in_order:
            parts = _stretches(units, np.cumsum(shares)[:-1] / shares.sum() * rows)
        else:
            parts = _balanced(units, self.table[str(self.table.target)], shares, generator)
        return (parts == each for each in range(len(shares))[-method.count :])

    def _walk(self, method: WalkForward) -> Iterator[Fold]:
        units, rows, times = self._units, len(self.table), times_of(self.table)
        if self.table.groups and times and times.is_date and self.keeps_order is None and not self.times:
            message = f"The groups of `{self.table.groups.name}` overlap in time, so none comes before another."
            raise LearningError(message, "Use `folds`, or remove `group:`.")
        if self.times and self.groups is None and not self.copies:  # Rows of one moment stay together.
            order = time_order(self.times)
            units = np.cumsum(np.append(0, np.diff(self.times.values[order]) != 0))[np.argsort(order)]
        self._verify_units(units, method.count + 1)
        parts = _stretches(units, rows - rows // (method.count + 1) * np.arange(method.count, 0, -1))
        ends = np.cumsum(np.bincount(units))[units]  # how many rows there are up to the last that each stays with
        latest = np.cumsum(np.bincount(parts))[:-1] - method.gap
        if latest[0] < ends.min():
            raise LearningError(f"A gap of {method.gap:,} leaves the first fold no row to learn from.", "Lower `gap`.")
        return (Fold(ends <= end, parts == part) for part, end in enumerate(latest, 1))

    def _verify_units(self, units: Indexes, needed: int) -> None:
        if (count := int(units.max()) + 1) >= needed:
            return
        groups = self.table.groups
        noun = f"different groups in `{groups.name}`" if groups else "different moments"
        hint = "Ask for fewer folds." if count > 1 else "Add rows, or remove `group:`." if groups else ""
        raise LearningError(f"This needs {needed:,} {noun}, and the rows have {count:,}.", hint)

    @property
    def most_folds(self) -> int:
        return int(self._units.max()) + 1


def group_numbers(table: Table) -> Indexes | None:
    return as_they_appear(table.groups.values) if table.groups else None


def inner_folds(table: Table, count: int, generator: np.random.Generator) -> Indexes | None:
    """For a learner's own validation: each row's fold, of at most `count`. None if rows may be drawn at random.

    A fold has whole groups, or several stretches of a log. A single stretch could hold all of a state that the plant
    was in only once, or be all that a learner tries of a long log.
    """
    groups, rows = group_numbers(table), len(table)
    if groups is not None and groups.any():
        return _balanced(groups, table[str(table.target)], np.ones(min(count, groups.max() + 1)), generator)
    if not (table.times and table.is_timed):
        return None
    stretches = min(rows, count * min(max(rows // ROWS_FOR_A_STRETCH, FEWEST_STRETCHES), MOST_STRETCHES))
    return np.argsort(time_order(table.times)) * stretches // rows % count


def as_they_appear(values: NDArray[np.generic]) -> Indexes:
    _, firsts, kinds = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[kinds]


def _overlap_in_time(groups: Indexes, times: Column) -> bool:
    """As when each run has a clock of its own, or machines work side by side."""
    return bool(np.count_nonzero(np.diff(groups[time_order(times)])) > groups.max())


def _joined(groups: Indexes, kinds: Indexes) -> Indexes:
    """A group that mostly repeats an earlier one, as a run that was logged twice does, becomes a part of it."""
    earliest = np.full(kinds.max() + 1, groups.max())
    np.minimum.at(earliest, kinds, groups)
    (owners, sources), counts = np.unique([groups, earliest[kinds]], axis=1, return_counts=True)
    joined, is_copy = np.arange(groups.max() + 1), counts > np.bincount(groups)[owners] / 2
    for owner, source in zip(owners[is_copy], sources[is_copy], strict=True):
        joined[owner] = joined[source]
    return joined[groups]


def _stretches(units: Indexes, cuts: NDArray[np.number]) -> Indexes:
    """Each row's stretch. A cut comes after about so many rows, between two units, and no stretch is empty."""
    sizes, steps = np.bincount(units), np.arange(len(cuts))
    starts = np.searchsorted(np.cumsum(sizes) - sizes / 2, cuts)
    starts = np.clip(np.maximum.accumulate(starts - steps), 1, len(sizes) - len(cuts)) + steps
    return np.searchsorted(starts, units, side="right")


def _balanced(units: Indexes, target: Column, shares: NDArray[np.float64], generator: np.random.Generator) -> Indexes:
    """Each row's part. Units are dealt, larger ones first, to where their classes are furthest below the part's share."""
    classes = np.unique(target.values, return_inverse=True)[1] if target.labels else np.zeros(len(units), int)
    counts = np.zeros((units.max() + 1, classes.max() + 1))
    np.add.at(counts, (units, classes), 1 / np.bincount(classes)[classes])
    # Sizes are blurred, since otherwise every repeat would deal the same folds.
    order = np.argsort(-counts.sum(axis=1) * generator.uniform(0.5, 1, len(counts)))
    held, parts = np.zeros((len(shares), counts.shape[1])), np.zeros(len(counts), np.intp)
    for turn, unit in enumerate(order):
        fullness = (held + counts[unit] / 2) @ counts[unit] / shares + 1e-12 * held.sum(axis=1)
        if len(order) - turn <= len(shares) and len(order) - turn <= (~held.any(axis=1)).sum():
            fullness[held.any(axis=1)] = np.inf  # No part may stay empty.
        parts[unit] = fullness.argmin()
        held[parts[unit]] += counts[unit]
    return parts[units]


def copies_in(table: Table, fewest_kinds: int) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
    """If rows were repeated: one row of each kind, and the kind of every row.

    Rows of labels or of a few numbers are often equal by chance, and new rows will be too. Those are no copies.
    """
    measured = [each for each in table.features if each.labels is None or each.scale == "text"]
    if not measured:
        return None
    firsts, kinds = distinct_rows(table.columns)
    if not max(2, fewest_kinds) <= len(firsts) <= (1 - FEWEST_COPIES) * len(kinds):
        return None
    # Columns may follow each other, as a size's weight and price do, and then look more varied than they are.
    settings = len(distinct_rows([each.take(firsts) for each in measured])[0])
    are_levels = settings <= MOST_LEVELS and len(kinds) >= FEWEST_REPLICATES * settings
    if are_levels or settings <= (1 - SHARED_NUMBERS) * len(firsts):
        return None
    chance_pairs = len(firsts) ** 2 / 2
    for column in measured:
        shares = np.unique(column.values[firsts], return_counts=True)[1] / len(firsts)
        chance_pairs *= float(shares @ shares)
    return (firsts, kinds) if chance_pairs < 1 else None
