"""Writes the labels and dates of a learned block as source."""

import numpy as np

from rulelang.formats.tables.dates import exact_date_texts, read_date
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.syntax import tree
from rulelang.syntax.words import normal, write_name

_DAYS = (-700_000, 2_900_000)  # Years of four digits lie between these.


def label_syntax(label: str) -> tree.Expression:
    """What `label_of` reads as this label."""
    if "\n" in label or "\r" in label:
        raise BadValue(f"The label {label!r:.60} has a line break, so it can't be written in a model.")
    return tree.Name(label) if write_name(label) == label == normal(label) else tree.Text(label)


def number_syntax(value: float, column: Column) -> tree.Expression:
    """A date is written as one, if that reads back as exactly this number."""
    if column.is_date and _DAYS[0] < value < _DAYS[1]:
        (text,) = exact_date_texts(np.array([value]))
        if value in read_date(text):
            return tree.Text(text)
    return tree.Number(value)
