"""Writing cells so that a spreadsheet reads numbers as numbers, and text as text, never as a formula."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from rulelang.formats.tables.dates import exact_date_texts
from rulelang.formats.tables.quotes import guarded, quoted
from rulelang.stdlib.data.table import Column, Table
from rulelang.support.files import replacing

CELLS_AT_ONCE = 500_000


def cell_text(cell: str, separator: str) -> str:
    return quoted(guarded(cell), separator)


def row_text(cells: Iterable[str], separator: str) -> str:
    return separator.join([cell_text(cell, separator) for cell in cells])


def shortest_texts(values: NDArray[np.float64]) -> str:
    """Each number as `repr` writes it, with a comma after it."""
    # orjson is many times as fast as `repr`, but spells exponents otherwise.
    text = orjson.dumps(np.ascontiguousarray(values, float), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()
    sizes = np.abs(values)
    if (unusual := np.flatnonzero(~((sizes == 0) | ((sizes >= 1e-4) & (sizes < 1e16))))).size:
        texts = text.split(",")
        for row, value in zip(unusual.tolist(), values[unusual].tolist(), strict=True):
            texts[row] = repr(value)
        text = ",".join(texts)
    return text and text + ","


def number_texts(values: NDArray[np.float64], mark: str, separator: str) -> list[str]:
    """The shortest texts that read back as the same numbers."""
    text = shortest_texts(values + 0.0).replace(".0,", ",").replace(",", "\n").replace(".", mark)
    texts = text.split("\n")[:-1]
    if mark == separator or "-inf" in text:
        return [cell_text(each, separator) for each in texts]
    return texts


def write_table(table: Table, path: Path) -> None:
    text = "".join(table_pieces(table, "\t" if path.suffix.lower() == ".tsv" else ","))
    with replacing(path) as file:
        file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))  # Excel needs the mark to read UTF-8


def table_pieces(table: Table, separator: str = ",") -> Iterator[str]:
    """As a CSV file, with `?` for a missing value."""
    yield row_text([column.name for column in table.columns], separator) + "\n"
    step = max(1, CELLS_AT_ONCE // len(table.columns))
    for start in range(0, len(table), step):
        columns = (_column_texts(each, separator) for each in table.take(slice(start, start + step)).columns)
        yield "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"


def _column_texts(column: Column, separator: str) -> list[str]:
    is_missing = np.isnan(column.values)
    values = np.where(is_missing, 0, column.values)
    if column.labels:
        texts = label_texts([column.labels[code] for code in values.astype(np.intp).tolist()], separator)
    elif column.is_date:
        texts = exact_date_texts(values)
    else:
        texts = number_texts(values, ".", separator)
    for row in np.flatnonzero(is_missing).tolist():
        texts[row] = "" if column.scale == "text" else "?"
    return texts


def label_texts(values: Sequence[str | bool | None], separator: str) -> list[str]:
    texts = {
        label: str(label).lower() if isinstance(label, bool) else cell_text(label or "", separator)
        for label in set(values)
    }
    return [texts[label] for label in values]
