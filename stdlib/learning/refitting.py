"""Keeps the test rows out of the statistics in computed columns."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning.learner import matched


def refitted(table: Table, training: NDArray[Any] | slice, fixed: Collection[str] = ()) -> Table:
    """All the rows, with each statistic taken from the training rows alone. The `fixed` columns stay as they are.

    So does the target, since every fold and every model must be scored against the same answers.
    """
    for refit in table.refits:
        kept = {theirs for ours, theirs in refit.names.items() if ours in fixed or ours == table.target}
        rows = refit.rows[training]
        source = refit.compute(rows[rows >= 0], kept)
        found = {each.name: each for each in (*source.aside, *source.columns)}
        new = {
            ours: replace(found[theirs], values=np.append(found[theirs].values, np.nan)[refit.rows])
            for ours, theirs in refit.names.items()
            if theirs not in kept
        }
        columns, aside = (
            tuple(matched(new[each.name], each) if each.name in new else each for each in part)
            for part in (table.columns, table.aside)
        )
        formulas = {
            name: source.formulas.get(name, each) if name in new else each for name, each in table.formulas.items()
        }
        table = replace(table, columns=columns, aside=aside, formulas=formulas)
    return table
