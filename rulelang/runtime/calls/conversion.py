"""Python's values to the numbers that programs take, and back."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise
from numbers import Real
from operator import itemgetter, pos
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.errors import InputError, UnknownName
from rulelang.ir.blocks import Port, elements_of, grouped
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.labels import label_codes
from rulelang.support.wording import counted, listing, suggestion
from rulelang.syntax.words import normal

LONGEST_QUOTED = 60
_EPOCH = datetime(1970, 1, 1)


class Outputs(tuple[Any, ...]):
    """Several outputs: a tuple that is also read by name, as `result.tip` or `result["tip"]`."""

    __slots__ = ()
    _names: tuple[str, ...] = ()

    @staticmethod
    def named(names: Sequence[str]) -> type["Outputs"]:
        getters = {name: property(itemgetter(at)) for at, name in enumerate(names) if not name.startswith("_")}
        return type("Outputs", (Outputs,), {**getters, "__slots__": (), "_names": tuple(names)})

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and normal(key) not in self._names:
            raise UnknownName(f"There is no output `{key}`. {suggestion(key, self._names, 'The outputs are')}")
        return super().__getitem__(self._names.index(normal(key)) if isinstance(key, str) else key)

    def __repr__(self) -> str:
        return f"Outputs({', '.join(f'{name}={value!r}' for name, value in zip(self._names, self, strict=True))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _outputs, (self._names, tuple(self))


def _outputs(names: Sequence[str], values: Sequence[Any]) -> Outputs:
    return Outputs.named(names)(values)


def in_order(block: str, ports: Sequence[Port], values: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """A call's arguments, one for each input. A lone table, or a row of one, gives its columns by name."""
    names, groups = [port.name for port in ports], grouped(ports)
    is_spread = len(values) == len(names) and all(isinstance(each, Real) for each in values)
    declared = names if is_spread else list(groups)
    if len(values) == 1 and (columns := column_names(values[0], names)) is not None:
        wanted = [column for column in columns if normal(str(column)) in {*names, *groups}]
        given = [(normal(str(column)), values[0][column]) for column in wanted]
    elif len(values) > len(declared):
        raise InputError(f"`{block}` takes {counted(len(groups), 'input')}, but has {len(values)}: {listing(groups)}.")
    elif unnamed := [port.name for port in ports[: len(values)] if port.needs_name]:
        raise InputError(f"`{block}` takes {listing(unnamed)} only by name, as in `{unnamed[0]}=...`.", unnamed)
    else:
        given = list(zip(declared, values, strict=False))
    arguments: dict[str, Any] = {}
    given += [(normal(name), value) for name, value in named.items()]
    for name, value in (each for key, whole in given for each in _elements(key, groups.get(key), whole)):
        if name not in names:
            raise InputError(f"`{block}` has no input `{name}`. {suggestion(name, groups, 'Its inputs are')}", [name])
        if name in arguments:
            raise InputError(f"The input `{name}` is given twice.", [name])
        arguments[name] = value
    arguments = {port.name: port.default for port in ports if port.default is not None} | arguments
    if missing := [name for name in names if name not in arguments]:
        begun = {port.vector for port in ports if port.name in arguments}
        absent = [port for port in ports if port.name not in arguments]
        shown = {port.name if port.vector in begun else port.vector or port.name: None for port in absent}
        hint = " An unknown number is `nan`, and an unknown label is `?`." * all(port.optional for port in absent)
        raise InputError(f"`{block}` needs a value for {listing(shown)}.{hint}", missing)
    _verify_aligned(dict(given))
    return [_lone_column(name, arguments[name]) for name in names]


def _elements(name: str, ports: Sequence[Port] | None, value: Any) -> list[tuple[str, Any]]:
    if not (ports and ports[0].vector):
        return [(name, value)]
    try:
        return list(zip((port.name for port in ports), elements_of(ports, _array(name, value, None)), strict=True))
    except BadValue as error:
        raise InputError(f"The input {error.message}", [name]) from None


def _is_from_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")  # naming its classes would import pandas


def _verify_aligned(arguments: Mapping[str, Any]) -> None:
    """We pair rows by position and pandas by label. Where those differ, either could be meant."""
    indexes = [(name, value.index) for name, value in arguments.items() if _is_from_pandas(value)]
    for (name, index), (other_name, other) in pairwise(indexes):
        if len(index) == len(other) and not index.equals(other):
            hint = "Put them in one DataFrame, or pair them by position with `.to_numpy()`."
            raise InputError(f"`{name}` and `{other_name}` have different row labels. {hint}", [name, other_name])


def _lone_column(name: str, value: Any) -> Any:
    """`frame[["x"]]` means its column. Broadcast as a matrix, it would meet every row of the other inputs."""
    if not (_is_from_pandas(value) and value.ndim == 2):
        return value
    if len(value.columns) != 1:
        raise InputError(f"The input `{name}` takes one column, but has {len(value.columns)}.", [name])
    return value.iloc[:, 0]


def column_names(value: Any, inputs: Sequence[str]) -> Sequence[Any] | None:
    if _is_from_pandas(value) and value.ndim == 1:  # a row, as `frame.apply(block, axis=1)` gives, or a column
        is_row = value.index.dtype.kind == "O" and any(normal(str(label)) in inputs for label in value.index)
        return list(value.index) if is_row else None
    if isinstance(value, np.ndarray):
        return value.dtype.names and list(value.dtype.names)
    if hasattr(value, "column_names"):  # Arrow's `columns` are the arrays
        return list(value.column_names)
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        return list(getattr(value, "columns", value))
    return None


def _array(name: str, value: Any, dtype: type | None) -> NDArray[Any]:
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):  # naming the class would import numpy.ma
        value = np.where(np.ma.getmaskarray(value), np.nan if value.dtype.kind == "f" else np.array(None), value.data)
    try:
        array: NDArray[Any] = np.asarray(value, dtype=dtype)
    except ValueError:
        raise InputError(f"The rows of `{name}` differ in length.", [name]) from None
    # One text among numbers would make text of them all.
    return np.asarray(value, dtype=object) if array.dtype.kind == "U" else array


def coded(port: Port, value: Any) -> NDArray[Any]:
    """Real numbers, of any shape and with no copy if they already are. What is missing becomes NaN."""
    array = _array(port.name, value, object if port.labels or port.is_text else None)
    if port.is_text:
        return np.array(["" if _is_missing(each) else str(each) for each in array.flat], object).reshape(array.shape)
    if port.labels:
        codes = label_codes(port.labels)
        numbers = [
            codes[each] if isinstance(each, str) and each in codes else _other_label(port, each) for each in array.flat
        ]
    elif array.dtype.kind in "biuf":
        return array
    elif port.is_date and array.dtype.kind == "M":
        return np.asarray((array - np.datetime64(_EPOCH)) / np.timedelta64(1, "D"))
    else:
        numbers = [_number(port, each, row if array.ndim else None) for row, each in enumerate(array.flat)]
    return np.array(numbers, dtype=float).reshape(array.shape)


def quick_coder(port: Port) -> Callable[[Any], Any]:
    """Codes a plain number or a known label in one step. For anything else it raises, or gives no number."""
    if port.labels is None:
        return pos
    codes: dict[object, float] = {label: float(index) for index, label in enumerate(port.labels)}
    return (codes | {None: math.nan} | ({False: 0.0, True: 1.0} if port.is_truth else {})).__getitem__


def _other_label(port: Port, value: Any) -> float:
    """Text may differ in case or spacing. pandas reads the label `1` as 1 or 1.0, and `TRUE` as a truth."""
    if _is_missing(value):
        return math.nan
    codes = label_codes(port.labels or ())
    if str(value) in codes:
        return codes[str(value)]
    if isinstance(value, Real | np.bool_) and as_float(value) in codes:
        return codes[as_float(value)]
    return port.code(str(value).removesuffix(".0") if isinstance(value, Real) else str(value))


def unknown_label(port: Port, given: Any) -> InputError:
    text = str(given)
    shown = text if len(text) <= LONGEST_QUOTED else f"{text[:LONGEST_QUOTED]}..."
    hint = " If other labels are to be expected, give it `unseen: missing`." * port.optional
    return InputError(f"{port.refusal(f'`{shown}`')}.{hint}", [port.name])


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float | np.floating) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _number(port: Port, value: Any, row: int | None) -> float:
    if _is_missing(value):
        return math.nan
    if (isinstance(value, Real | np.bool_) and not isinstance(value, np.timedelta64)) or type(
        value
    ).__name__ == "Decimal":
        return as_float(value)
    if port.is_date and isinstance(value, str | date):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())
            return (moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta()) - _EPOCH) / timedelta(days=1)
    wanted = "a date, such as 2024-01-15" if port.is_date else "a number"
    where, rows = ("", []) if row is None else (f" in row {row}", [row])
    raise InputError(f"The input `{port.name}` must be {wanted}, but is {value!r:.60}{where}.", [port.name], rows)


def as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def decoded_one(port: Port, code: float) -> Any:
    return bool(code) if port.is_truth else port.labels[int(code)] if port.labels else code


def decoded(port: Port, codes: NDArray[np.float64]) -> NDArray[Any]:
    """A label or a truth is None where there is no answer."""
    if port.is_truth:
        return np.where(np.isnan(codes), np.array(None), codes > 0.5) if np.isnan(codes).any() else codes > 0.5
    if port.labels is None:
        return codes
    return np.take(np.array([*port.labels, None], dtype=object), np.fmax(codes, -1).astype(int))
