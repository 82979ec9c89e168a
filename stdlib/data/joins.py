"""Joining two tables on the columns that they share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Column, Table


class RepeatedKey(ValueError):
    """Both tables have a key more than once, so each such row would be paired with every other."""

    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row  # of the left table


def matching_rows(left: Table, right: Table, keys: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows that go together, in the left table's order, with -1 for no partner. A missing key matches nothing."""
    codes = np.zeros(len(left) + len(right), np.intp)
    is_missing = np.zeros(len(codes), bool)
    for key in keys:
        values = np.concatenate([left[key].values, _in_terms_of(left[key], right[key])])
        is_missing |= np.isnan(values)
        codes = np.unique(codes * len(codes) + np.unique(values, return_inverse=True)[1], return_inverse=True)[1]
    ours = np.where(is_missing, -1, codes)[: len(left)]
    theirs = np.where(is_missing, -2, codes)[len(left) :]
    order = np.argsort(theirs, kind="stable")
    first = np.searchsorted(theirs[order], ours)
    partners = np.searchsorted(theirs[order], ours, "right") - first
    if (repeated := (partners > 1) & (np.bincount(ours + 1)[ours + 1] > 1)).any():
        raise RepeatedKey(int(np.argmax(repeated)))
    copies = np.maximum(partners, 1)
    rows = np.repeat(np.arange(len(left)), copies)
    nth = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    return rows, np.where(partners[rows] > 0, np.append(order, -1)[first[rows] + nth], -1)


def _in_terms_of(ours: Column, theirs: Column) -> NDArray[Any]:
    """Labels are matched by their text, whatever their order."""
    if ours.labels is None or theirs.labels is None:
        return theirs.values
    index = {label: code for code, label in enumerate(ours.labels)}
    recoded = np.array([*(index.get(label, np.nan) for label in theirs.labels), np.nan])
    return np.take(recoded, np.nan_to_num(theirs.values, nan=-1).astype(np.intp))


def joined(left: Table, right: Table, rows: NDArray[np.intp], partners: NDArray[np.intp]) -> Table:
    """The columns of both, whose names must differ. The right table's are missing where there is no partner.

    The left one's time and group stay so, even if they are among its columns.
    """
    ours = left.take(rows)
    theirs = (replace(each, values=np.append(each.values, np.nan)[partners]) for each in right.columns)
    weights = ours.weights
    if right.weights is not None:
        weights = np.append(right.weights, 1.0)[partners] * (1.0 if weights is None else weights)
    keys = {each.name for each in left.keys}
    columns = (*(each for each in ours.columns if each.name not in keys), *theirs)
    refits = (*ours.refits, *(replace(each, rows=np.append(each.rows, -1)[partners]) for each in right.refits))
    return replace(ours, columns=columns, target=left.target or right.target, weights=weights, refits=refits)
