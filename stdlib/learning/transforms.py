"""What fitting a step of preparation gives: a change to the inputs, which is saved with the model."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Column
from rulelang.stdlib.graph import Number, equal, is_nan, select, total
from rulelang.stdlib.learning.steps import ColumnWise, T, Transform, heading

Array = NDArray[np.float64]

_LETTER = r"[^\W\d_]"
_UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"  # Thai to Khmer, kana and Chinese


def _scaled(offset: Number, unit: float) -> Number:
    """A column that was constant has no unit, and taught nothing: another value must not swamp the other columns."""
    return offset / unit if unit else select(is_nan(offset), offset, 0.0)


class Rescaled(ColumnWise):
    def headings(self, read: Sequence[Column]) -> Sequence[Column]:
        return [replace(column, is_date=False) for column in read]  # its numbers no longer count days


@dataclass(frozen=True, eq=False)
class Standardized(Rescaled):
    mean: Array
    deviation: Array

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        parts = zip(values, self.mean.tolist(), self.deviation.tolist(), strict=True)
        return [_scaled(value - mean, deviation) for value, mean, deviation in parts]


@dataclass(frozen=True, eq=False)
class Normalized(Rescaled):
    low: Array
    high: Array

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        parts = zip(values, self.low.tolist(), self.high.tolist(), strict=True)
        return [_scaled(value - low, high - low) for value, low, high in parts]


@dataclass(frozen=True, eq=False)
class Imputed(ColumnWise):
    values: Array

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        return [select(is_nan(value), fill, value) for value, fill in zip(values, self.values.tolist(), strict=True)]


@dataclass(frozen=True, eq=False)
class Discretized(Transform):
    """Of one column. A value on a cut is in the bin below it."""

    cuts: Array

    def headings(self, read: Sequence[Column]) -> Sequence[Column]:
        return [heading(read[0].name, "ordinal", tuple(f"bin{each + 1}" for each in range(len(self.cuts) + 1)))]

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        [value] = values
        return [select(is_nan(value), value, total(select(value > cut, 1.0, 0.0) for cut in self.cuts.tolist()))]


@dataclass(frozen=True, eq=False)
class Projected(Transform):
    """A missing value counts as the mean."""

    mean: Array
    axes: Array  # a row for each component

    def headings(self, read: Sequence[Column]) -> Sequence[Column]:
        return [heading(f"pc{each + 1}", "interval") for each in range(len(self.axes))]

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        centred = [select(is_nan(x), 0.0, x - mean) for x, mean in zip(values, self.mean.tolist(), strict=True)]
        if isinstance(centred[0], np.ndarray):
            return list(self.axes @ np.array(centred))
        return [total(x * weight for x, weight in zip(centred, axis, strict=True)) for axis in self.axes.tolist()]


@dataclass(frozen=True, eq=False)
class Encoded(Transform):
    """In each column's place, a 0 or 1 for each label, or, of two labels, only for the second."""

    def headings(self, read: Sequence[Column]) -> Sequence[Column]:
        return [heading(f"{each.name}={(each.labels or ())[index]}") for each in read for index in encoded_labels(each)]

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        made = []
        for value, column in zip(values, read, strict=True):
            missing = select(is_nan(value), value, 0.0)
            made += [select(equal(value, float(index)), 1.0, missing) for index in encoded_labels(column)]
        return made

    def placed(self, columns: Sequence[Column], old: Sequence[T], made: Sequence[T]) -> list[T]:
        by_name, rest = {column.name: column for column in columns}, iter(made)
        groups = {name: [next(rest) for _ in encoded_labels(by_name[name])] for name in self.columns}
        return [new for column, each in zip(columns, old, strict=True) for new in groups.get(column.name, [each])]


def encoded_labels(column: Column) -> range:
    count = len(column.labels or ())
    return range(count == 2, count)


def encodings(columns: Sequence[Column]) -> list[Transform]:
    """What turns those that have labels into numbers."""
    labelled = tuple(column.name for column in columns if column.labels is not None)
    return [Encoded(labelled)] if labelled else []


@dataclass(frozen=True, eq=False)
class WordColumn(Column):
    """Whether one word is in the column called `text`."""

    text: str = ""


@dataclass(frozen=True, eq=False)
class WordVector(Transform):
    """Of one column of text: 1 for each word that is in it. This works on tables only."""

    vocabulary: tuple[str, ...]

    def headings(self, read: Sequence[Column]) -> Sequence[Column]:
        return [WordColumn(f"{read[0].name}:{word}", np.empty(0), text=read[0].name) for word in self.vocabulary]

    def compute(self, values: Sequence[Number], read: Sequence[Column]) -> Sequence[Number]:
        [column] = read
        places = {word: place for place, word in enumerate(self.vocabulary)}
        found = np.zeros((len(places), len(column.values)))
        for row, text in enumerate(texts_of(column)):
            found[[places[word] for word in words_in(text) if word in places], row] = 1
        return list(found)


def texts_of(column: Column) -> list[str]:
    return ["" if np.isnan(code) else (column.labels or ())[int(code)] for code in column.values.tolist()]


def words_in(text: str) -> set[str]:
    """Runs of letters with their marks. In a script with no spaces, each two letters in a row count as a word too."""
    if text.isascii():
        return set(re.findall("[a-z]+", text.lower()))
    text = unicodedata.normalize("NFC", text.casefold())
    return {word for pattern in _word_patterns() for word in pattern.findall(text)}


@cache
def _word_patterns() -> tuple[re.Pattern[str], ...]:
    """For runs and for pairs of letters. `re` does not count accents and vowel signs among the letters."""
    marks = f"[{''.join(each for each in map(chr, range(0x20000)) if unicodedata.category(each)[0] == 'M')}]"
    letter = f"(?={_LETTER}){_UNSPACED}{marks}*+"
    return re.compile(f"(?:{_LETTER}++{marks}*+)++"), re.compile(f"(?=({letter}{letter}))")


TRANSFORMS: dict[str, type[Transform]] = {
    "normalize": Normalized,
    "standardize": Standardized,
    "impute": Imputed,
    "discretize": Discretized,
    "pca": Projected,
    "encode": Encoded,
    "words": WordVector,
}
