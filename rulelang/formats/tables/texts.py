"""A column as it is written, with the place of each cell for messages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.errors import ModelError
from rulelang.formats.tables.cells import POINT, Marks, factorized
from rulelang.formats.tables.request import TableRequest
from rulelang.support.source import Diagnostic, Span

Place = Callable[[int], Span | str]  # of a row's cell

# Fewer than among numbers, since `none`, `-` and `Na` are fine labels.
MISSING_LABELS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
SPOT_CHECK = 1000  # texts


@dataclass(frozen=True)
class Cells:
    """A column as written: its different texts in the order in which they appear, and which one each row has."""

    name: str
    texts: Sequence[str]
    codes: NDArray[Any]
    place: Place
    marks: Marks = POINT
    epoch: int = 1900  # of Excel's numbers for dates

    @staticmethod
    def of(name: str, cells: Sequence[str], place: Place) -> Cells:
        return Cells(name, *factorized(cells), place)

    def diagnostic(self, code: int, fault: str, hint: str = "") -> Diagnostic:
        text = self.texts[code].strip()
        shown = text if len(text) <= 40 else text[:40] + "..."
        place = self.place(int(np.argmax(self.codes == code)))
        return Diagnostic(place, f"`{shown}` in column `{self.name}` {fault}.", hint)


def refuse(diagnostic: Diagnostic, request: TableRequest) -> None:
    if request.stray is None:
        raise ModelError(diagnostic)
    request.stray(diagnostic)
