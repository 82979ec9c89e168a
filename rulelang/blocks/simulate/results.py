"""A simulation's value: its signals and metrics, its report, and its table."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.simulate.cases import Cases, Drawn
from rulelang.blocks.simulate.linear_loop import LinearLoop
from rulelang.blocks.simulate.margins import Loop
from rulelang.blocks.simulate.moves import Replay
from rulelang.blocks.simulate.wiring import TIME, Signal, elements
from rulelang.errors import Error
from rulelang.ir import types
from rulelang.ir.blocks import BlockValue
from rulelang.ir.display import display
from rulelang.ir.records import Record
from rulelang.ir.types import BadValue, Type
from rulelang.ir.values import Object
from rulelang.stdlib.control.margins import MARGINS
from rulelang.stdlib.control.signals import Clock
from rulelang.stdlib.graph.arrays import as_numpy
from rulelang.support.files import replacing
from rulelang.support.presentation import Grid, Presentation
from rulelang.support.wording import counted, number_text

if TYPE_CHECKING:
    import pandas as pd

MOST_FINALS_SHOWN = 6
ROWS_AT_ONCE = 50_000


def simulation_type(signals: Mapping[Signal, Type], metrics: Iterable[str], cases: Cases | None = None) -> Type:
    """Over a run, a number makes a vector, and a vector makes a matrix. Cases add a row each to all but the time."""
    over_run = {"vector": types.MATRIX, "value": types.ANY}
    kinds = {
        signal: types.MATRIX if cases and signal != TIME else over_run.get(kind.name, types.VECTOR)
        for signal, kind in signals.items()
    }
    kinds |= {each.signal: types.MATRIX if each.shape else types.VECTOR for each in (cases.variations if cases else ())}
    scores = dict.fromkeys(metrics, types.VECTOR if cases else types.NUMBER)
    return Type("simulation", {**_nested(kinds).members, **scores})


def _nested(signals: Mapping[Signal, Type]) -> Type:
    groups: dict[str, dict[Signal, Type]] = {}
    for (first, *rest), kind in signals.items():
        groups.setdefault(first, {})[tuple(rest)] = kind
    return types.record({name: _nested(rest) if all(rest) else rest[()] for name, rest in groups.items()})


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Gives any signal of a run, or the values of anything that it varied."""

    clock: Clock
    sizes: Mapping[Signal, int]  # of the vector signals, which have a column for each element
    column: Callable[[Signal], Any]
    columns: Collection[Signal]
    drawn: Drawn | None
    labels: Mapping[Signal, tuple[str, ...]]  # of the signals that hold one, in the order declared

    def numbers(self, signal: Signal) -> NDArray[np.float64]:
        """A signal's values as numbers. A label becomes its place among the signal's labels."""
        values = np.asarray(self(signal))
        if signal not in self.labels:
            return values.astype(float)
        return np.asarray(sum(place * (values == each) for place, each in enumerate(self.labels[signal])), float)

    def __call__(self, signal: Signal) -> Any:
        if signal == TIME:
            indexes: Any = np.arange(float(self.clock.samples))
            return self.clock.time(indexes)
        if signal not in self.sizes:
            return self.drawn.varied()[signal] if self.drawn and signal not in self.columns else self.column(signal)
        if self.drawn:
            name = ".".join(signal)
            hint = f"Give an element a name of its own in the simulation, as in `first_one = {name}[0]`."
            raise BadValue(f"`{name}` is a vector at each time of each case, which no matrix can hold.", hint)
        return as_numpy(np.stack([as_numpy(self.column(each)) for each in elements(signal, self.sizes[signal])], -1))


@dataclass(frozen=True, eq=False, repr=False)
class Signals(Object):
    """The signals whose names start with `prefix`. Each is read when it is asked for, which in a trace is costly."""

    declared_type: Type
    read: Recording
    prefix: Signal

    @property
    def type(self) -> Type:
        return self.declared_type

    def members(self) -> Mapping[str, Any]:
        """A vector signal of several cases has no value as a whole, so its elements stand in its place."""
        members: dict[str, Any] = {}
        for name in self.type.members:
            signal = (*self.prefix, name)
            is_split = self.read.drawn and signal in self.read.sizes
            parts = elements(signal, self.read.sizes[signal]) if is_split else ()
            members |= {each[-1]: self.read(each) for each in parts} or {name: self.member(name)}
        return members

    def member(self, name: str) -> Any:
        if name not in self.type.members:
            return Record(dict.fromkeys(self.type.members)).member(name)
        inner, path = self.type.members[name], (*self.prefix, name)
        return Signals(inner, self.read, path) if inner.members else self.read(path)

    def __getitem__(self, name: str) -> Any:
        return self.member(name)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("declared_type", types.ANY).members:
            raise AttributeError(name)
        return self.member(name)

    def __str__(self) -> str:
        return display(Record(self.members()))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Signals, BlockValue):
    name: str
    clock: Clock
    signals: Sequence[Signal]
    outputs: Sequence[Signal]
    metrics: Mapping[str, Any]
    drawn: Drawn | None  # its cases, if it has any
    _loop: Loop | None  # if it names an actuator
    _replay: Replay

    def moves(self, case: int | None = None) -> list[dict[str, Any]]:
        """Each time that a rule moved a mode. Of several cases, it is the worst or first unless one is named."""
        count, chosen = self.drawn.count if self.drawn else 1, (self.worst_case or 0) if case is None else case
        if not 0 <= chosen < count:
            raise Error(f"`{self.name}` has {counted(count, 'case')}, numbered from 0, so it has no case {case}.")
        return self._replay.moves(self.clock, lambda each: np.atleast_2d(self.read.column(each))[chosen], chosen)

    def closed_loop(self) -> Loop:
        if not self._loop:
            raise Error(f"`{self.name}` names no `actuator:`, so there is no place to cut its loop.")
        return self._loop

    def linearised(self, actuator: str | None = None, case: int | None = None) -> LinearLoop:
        """The loop where the run ends, cut at an actuator. Of several cases, it is the worst unless one is named."""
        loop = self.closed_loop()
        return loop.linear(actuator, [loop.worst_case if case is None else case])[0]

    def _margin_lines(self) -> list[str]:
        return [self._loop.sentence()] if self._loop and self._loop.is_closed else []

    def member(self, name: str) -> Any:
        if self._loop and name in MARGINS:
            return self._loop.margin(name)
        return self.metrics[name] if name in self.metrics else super().member(name)

    def __str__(self) -> str:
        return self.summary()

    @property
    def worst_case(self) -> int | None:
        """The case with the greatest `iae`, or else the most `travel`."""
        name = next((each for each in ("iae", "travel") if each in self.metrics), None)
        return int(np.argmax(self.metrics[name])) if self.drawn and name else None

    def _known(self) -> dict[str, NDArray[np.float64]]:
        """Each metric's values, in the cases that have one."""
        every = ((name, np.atleast_1d(np.asarray(each, float))) for name, each in self.metrics.items())
        return {name: known for name, each in every if (known := each[~np.isnan(each)]).size}

    def worst(self) -> dict[str, float]:
        """Each metric that is known, at its worst over the cases."""
        return {name: float(each.max()) for name, each in self._known().items()}

    def _medians(self) -> dict[str, float]:
        return {name: float(np.median(each)) for name, each in self._known().items()}

    def presentation(self) -> Presentation:
        yield self._extent()
        if (worst := self.worst()) and self.drawn:
            both = {"median": self._medians(), "worst": worst}
            yield Grid("", ["", *worst], [[title, *starmap(shown, each.items())] for title, each in both.items()])
            yield from (f"{line[0].upper()}{line[1:]}." for line in self._blame())
        elif worst:
            yield Grid("", list(worst), [list(starmap(shown, worst.items()))])
        yield from (f"Stability: {line}." for line in self._margin_lines())
        columns = ((".".join(signal), np.asarray(self.read(signal))) for signal in self.signals[1:])
        rows = (
            (name, _spread(values[..., 0], 4), *_extremes(values), _spread(values[..., -1], 4))
            for name, values in columns
        )
        yield Grid(
            "Signals", ("signal", "first", "least", "greatest", "last"), rows, len(self.signals) - 1, is_detail=True
        )

    def scores(self) -> str:
        """The metrics that are known, on one line."""
        worst = self.worst()
        return "at worst, " * bool(self.drawn and worst) + listed(worst)

    def _extent(self) -> str:
        end = number_text(float(self.clock.time(self.clock.samples - 1)))
        cases = f"{counted(self.drawn.count, 'case')} of " if self.drawn else ""
        return f"{cases}{counted(self.clock.samples, 'sample')}, from t = {number_text(self.clock.start)} to {end}"

    def _blame(self) -> list[str]:
        if not self.drawn or (case := self.worst_case) is None:
            return []
        return [f"the greatest {'iae' if 'iae' in self.metrics else 'travel'} is in {self.drawn.named(case)}"]

    def headline(self) -> str:
        return "; ".join([self.scores(), *self._margin_lines()] if self.scores() else self.summary().split("\n  "))

    def summary(self) -> str:
        lines = [self._extent()]
        if scores := self.scores():
            lines += [f"at the median, {listed(self._medians())}", scores, *self._blame()] if self.drawn else [scores]
        elif signals := (self.outputs or self.signals[1:])[:MOST_FINALS_SHOWN]:
            finals = (f"{'.'.join(signal)} {_spread(self.read(signal)[..., -1], 6)}" for signal in signals)
            lines.append(f"at the end: {', '.join(finals)}")
        return "\n  ".join([*lines, *self._margin_lines()])

    def columns(self) -> dict[str, NDArray[Any]]:
        """A row for each sample. Cases follow one another, and each row has its case's number and values."""
        signals = {".".join(signal): np.asarray(self.read(signal)) for signal in self.signals}
        if not self.drawn:
            return signals
        names = [
            ".".join(each.signal) + (str(list(place)) if place else "")
            for each in self.drawn.cases.variations
            for place in np.ndindex(each.shape)
        ]
        fixed = dict(zip(names, self.drawn.rows.T, strict=False))
        title = "case number" if "case" in signals | fixed else "case"
        fixed = {name: each[:, None] for name, each in {title: np.arange(self.drawn.count), **fixed}.items()}
        shape = self.drawn.count, self.clock.samples
        return {name: np.broadcast_to(each, shape).ravel() for name, each in (fixed | signals).items()}

    def to_pandas(self) -> "pd.DataFrame":
        """The table that `--out` writes."""
        import pandas as pd

        return pd.DataFrame(self.columns())


def shown(metric: str, value: float) -> str:
    return "never" if metric.endswith("_time") and math.isinf(value) else display(value, 4)


def listed(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {shown(name, value)}" for name, value in metrics.items())


def _spread(values: NDArray[Any], digits: int) -> str:
    """One value, or the least and the greatest of several."""
    if values.dtype.kind == "U":
        return " or ".join(np.unique(values).tolist())
    return " to ".join(dict.fromkeys(display(each, digits) for each in (values.min(), values.max())))


def _extremes(values: NDArray[Any]) -> list[str]:
    return ["", ""] if values.dtype.kind == "U" else [display(each, 4) for each in (values.min(), values.max())]


def write_signals(run: Simulation, path: Path) -> None:
    """A CSV file with a column for each signal."""
    from rulelang.formats.tables.writer import number_texts, row_text

    separator, columns = "\t" if path.suffix.lower() == ".tsv" else ",", run.columns()

    def texts(values: NDArray[Any]) -> Iterable[str]:
        if values.dtype.kind not in "Ub":
            return number_texts(values.astype(float), ".", separator)
        spelled = {
            x: row_text([x], separator) if isinstance(x, str) else display(x) for x in np.unique(values).tolist()
        }
        return map(spelled.__getitem__, values.tolist())

    with replacing(path) as file:
        file.write(f"{row_text(columns, separator)}\n".encode())
        for start in range(0, len(columns["t"]), ROWS_AT_ONCE):
            cells = (texts(each[start : start + ROWS_AT_ONCE]) for each in columns.values())
            file.write("".join(f"{separator.join(row)}\n" for row in zip(*cells, strict=True)).encode())
