"""A table from Python: a DataFrame, a dict of columns or a structured array. Parquet files come as one."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from rulelang.errors import ModelError
from rulelang.formats.tables.cells import POINT, marks_of_texts, shown_by_numbers
from rulelang.formats.tables.columns import conformed, numbers_among, typed
from rulelang.formats.tables.request import TableRequest, verify_size
from rulelang.formats.tables.texts import Cells, Place
from rulelang.stdlib.data.table import Column, Table
from rulelang.support.files import reporting_failure
from rulelang.support.source import Diagnostic
from rulelang.support.wording import number_text

# In nanoseconds, dates would end in 2262, and databases write 9999-12-31 for "no end".
_EPOCH, _DAY = pandas.Timestamp(0, tz="UTC").as_unit("s"), pandas.Timedelta(days=1).as_unit("s")


def read_parquet(path: Path, request: TableRequest) -> Table:
    from pyarrow import ArrowException, parquet

    try:
        with reporting_failure(path, "read"), path.open("rb") as file:
            stored = parquet.ParquetFile(file)
            verify_size(stored.metadata.num_rows, stored.metadata.num_columns, str(path))
            table = stored.read()
            table.validate(full=True)  # Text that is not UTF-8 would otherwise fail later, with no place.
            frame = table.to_pandas(date_as_object=False)
    except (ArrowException, LookupError, TypeError, ValueError) as error:  # The others are from pandas' part of it.
        raise ModelError(Diagnostic(str(path), f"This can't be read as Parquet: {str(error).rstrip('.')}.")) from error
    if frame.index.names == [None]:
        frame.index = range(1, len(frame) + 1)  # as messages count the rows of a file
    return read_frame(frame, str(path), request)


def read_frame(given: Any, title: str, request: TableRequest) -> Table:
    """The values are copied. A named index becomes a column."""
    if isinstance(given, Table):  # from `rulelang.sklearn`, which has settled the columns' types
        conforming = (conformed(each, lambda row: f"{title}, row {row}", request) for each in given.columns)
        return replace(given, columns=tuple(column for part in conforming for column in part))
    is_table = isinstance(given, pandas.DataFrame | Mapping) or getattr(getattr(given, "dtype", None), "names", None)
    if not is_table:
        message = f"This must be a pandas DataFrame or a dict of columns, but its type is `{type(given).__name__}`."
        raise ModelError(Diagnostic(title, message))
    try:
        frame = pandas.DataFrame(given)
        labels = frame.index
        frame = frame.reset_index([name for name in labels.names if name is not None and name not in frame] or [])
    except (ValueError, TypeError) as error:
        raise ModelError(Diagnostic(title, f"This is not a table: {error}.")) from error
    if frame.empty:
        raise ModelError(Diagnostic(title, "This table is empty."))

    def place(row: int) -> str:
        return f"{title}, row {labels[row]}"

    names = request.names(list(map(str, frame.columns)), title)
    parts = (_columns(name, frame.iloc[:, index], place, request) for index, name in enumerate(names))
    return Table(tuple(column for part in parts for column in part))


def _columns(name: str, series: Any, place: Place, request: TableRequest) -> list[Column]:
    if isinstance(series.dtype, pandas.CategoricalDtype):
        labels, codes = tuple(map(_text, series.cat.categories)), series.cat.codes.to_numpy()
        column = Column(
            name, np.where(codes < 0, np.nan, codes), "ordinal" if series.cat.ordered else "nominal", labels
        )
    elif series.dtype.kind == "b":
        column = Column(name, series.to_numpy(float, True, np.nan), "nominal", ("false", "true"))
    elif series.dtype.kind in "iuf":
        column = Column(name, series.to_numpy(float, True, np.nan))
        if series.dtype.kind == "f":
            request = _with_rounded_gaps(request, name, getattr(series.dtype, "numpy_dtype", series.dtype))
        elif _holds_identifiers(column, request):
            column = Column.of_labels(name, [None if pandas.isna(each) else str(each) for each in series.tolist()])
    elif series.dtype.kind in "mM":
        is_date = series.dtype.kind == "M"
        since = pandas.to_datetime(series, utc=True) - _EPOCH if is_date else series
        column = Column(name, (since / _DAY).to_numpy(float, True, np.nan), is_date=is_date)
    elif isinstance(series.dtype, pandas.StringDtype):
        codes, texts = series.fillna("").factorize()
        marks = marks_of_texts(shown_by_numbers(texts := texts.tolist()), request.decimal)
        return typed(Cells(name, texts, codes, place, marks), request)
    else:
        cells = series.tolist()
        marks = marks_of_texts(shown_by_numbers([cell for cell in cells if type(cell) is str]), request.decimal)
        texts = ["" if gap else _text(cell, marks.decimal) for cell, gap in zip(cells, series.isna(), strict=True)]
        return typed(replace(Cells.of(name, texts, place), marks=marks), request)
    return conformed(column, place, request)


def _with_rounded_gaps(request: TableRequest, name: str, dtype: Any) -> TableRequest:
    """In 32 bits, a logger's -999.9 is another number than in the model."""
    if not isinstance(dtype, np.dtype) or dtype.itemsize >= 8:
        return request
    gaps = numbers_among(request.missing + request.declared(name).missing, POINT)
    with np.errstate(over="ignore"):
        rounded = [each for each in np.array(gaps, dtype).tolist() if each not in gaps and np.isfinite(each)]
    return replace(request, missing=(*request.missing, *map(number_text, rounded)))


def _holds_identifiers(column: Column, request: TableRequest) -> bool:
    """Whether it has whole numbers whose last digits a float loses, and they are labels or are only passed on."""
    is_passed_on = bool(request.wanted) and column.name not in request.wanted
    return (is_passed_on or request.declared(column.name).has_labels) and bool((abs(column.values) >= 2**53).any())


def _text(value: object, mark: str = ".") -> str:
    if type(value) is str:
        return value
    if isinstance(value, float):
        return number_text(value).replace(".", mark)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).replace(".", mark) if isinstance(value, np.floating | Decimal) else str(value)
