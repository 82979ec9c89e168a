"""The values of blocks: what every kind provides, and what one with inputs and outputs does."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulelang.ir import accepts, types
from rulelang.ir.explanations import NOTHING_MORE, Probe, Reasons
from rulelang.ir.sealed import Sealed
from rulelang.ir.types import REQUIRED, Accepts, BadValue, Parameter, Signature, Type
from rulelang.ir.values import Object
from rulelang.stdlib.data.labels import NO_LABEL, are_truths, label_code
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import Fault, Number, equal, is_nan, refuse
from rulelang.stdlib.graph.arrays import as_numpy
from rulelang.support.presentation import Grid, Presentation
from rulelang.support.wording import counted, listing, number_text

UNKNOWN_LABEL = -1.0
B = TypeVar("B", bound="CallableBlock")

_LABELS_OR_TRUTHS: Accepts[Any] = Accepts(
    "a label or a truth",
    frozenset({"label", "truth", "number", "vector"}),
    lambda value: accepts.NUMERIC.convert(value) if accepts.LABELS.convert(value) is None else value,
)


@dataclass(frozen=True)
class Port:
    """An input or output. A label travels through a program as its index, and a missing value as NaN."""

    name: str
    labels: tuple[str, ...] | None = None
    optional: bool = False  # it may be missing
    is_text: bool = False  # free text, which no program can take
    is_date: bool = False  # its number is days since 1970-01-01
    vector: str | None = None  # the name of the vector that it is an element of
    is_truth: bool = False  # its number is 1 for true and 0 for false
    unseen: str | None = None  # the label that stands in for one that is not among `labels`; "" for a missing value
    default: float | str | None = None  # what it takes if a call leaves it out
    needs_name: bool = False  # A value with no name could be meant for something else.

    @property
    def sort(self) -> Accepts[Any]:
        """What an expression may give it."""
        if are_truths(self.labels):
            return _LABELS_OR_TRUTHS
        return accepts.LABELS if self.labels or self.is_text else accepts.NUMERIC

    def code(self, text: str) -> float:
        """The index of the label that the text spells or that stands in for it, NaN if missing, or `UNKNOWN_LABEL`."""
        labels = self.labels or ()
        if not math.isnan(index := label_code(text, labels)) or text.strip() in (NO_LABEL, "?"):
            return index
        return UNKNOWN_LABEL if self.unseen is None else label_code(self.unseen, labels)

    @property
    def default_code(self) -> float | None:
        """Its default, as the number that a program takes."""
        if isinstance(self.default, str):
            return self.code(self.default)
        return None if self.default is None else float(self.default)

    def refusal(self, given: str) -> str:
        """The sentence for a label that it does not know."""
        return f"The input `{self.name}` must be {listing(self.labels or (), 'or')}, but is {given}"

    def verify(self, value: Number) -> None:
        """Refuse what no block can take for this input."""
        if self.labels is None:
            refuse(abs(value) >= math.inf, Fault("input", self.name, f"The input `{self.name}` is infinite"))
        else:
            is_wrong = equal(value, UNKNOWN_LABEL) | (not self.optional and is_nan(value))
            refuse(is_wrong, Fault("input", self.name, f"The input `{self.name}` must be {listing(self.labels, 'or')}"))

    @property
    def values(self) -> str:
        """What it takes or gives, in words."""
        if self.is_truth:
            return "true or false"
        return ", ".join(self.labels or ()) or ("text" if self.is_text else "a date" if self.is_date else "a number")


def port_for(column: Column, optional: bool = False) -> Port:
    if column.scale == "text":
        return Port(column.name, None, optional, True)
    return Port(column.name, column.labels, optional, is_date=column.is_date, unseen=column.unseen)


def ports_of(name: str, size: int | None, is_truth: bool = False) -> list[Port]:
    """A program knows only numbers, so a vector is a port for each element."""
    if size is None:
        return [Port(name, is_truth=is_truth)]
    return [Port(f"{name}[{place}]", is_truth=is_truth, vector=name) for place in range(size)]


def grouped(ports: Sequence[Port]) -> dict[str, list[Port]]:
    """Groups the ports by the names that the author declared."""
    groups: dict[str, list[Port]] = {}
    for port in ports:
        groups.setdefault(port.vector or port.name, []).append(port)
    return groups


def spread(ports: Sequence[Port], value: Any) -> list[Any]:
    """What each port of one group takes. A matrix has a vector in each row."""
    if not ports[0].vector:
        return [value]
    return [as_numpy(part) for part in elements_of(ports, np.asanyarray(value))]


def elements_of(ports: Sequence[Port], array: NDArray[Any]) -> list[Any]:
    """For each port of a vector, its place along the last axis."""
    if array.shape[-1:] != (len(ports),):
        wanted = f"a vector of {counted(len(ports), 'number')}"
        raise BadValue(f"`{ports[0].vector}` must be {wanted}, but is {accepts.described(as_numpy(array))}.")
    return [array[..., place] for place in range(len(ports))]


def gathered(ports: Sequence[Port], values: Sequence[Any]) -> dict[str, Any]:
    """The ports' values by their declared names, with each vector in one piece."""
    rest = iter(values)
    return {
        name: as_numpy(np.stack([np.asarray(next(rest)) for _ in group], axis=-1)) if group[0].vector else next(rest)
        for name, group in grouped(ports).items()
    }


@dataclass(frozen=True)
class Domain:
    """What a block declares of the numbers at a port."""

    range: tuple[float, float] | None = None
    outside: str | None = None  # None if the value is always in its range
    cores: tuple[float, ...] = ()  # the places where its fuzzy terms are highest


class BlockValue(Sealed, Object):
    name: str

    @abstractmethod
    def summary(self) -> str:
        """What `rulelang run` reports of it: one line, or a few."""

    def headline(self) -> str:
        """What a report's verdict says of it, on one line."""
        return self.summary().partition("\n")[0]

    def __repr__(self) -> str:
        return f"<{self.name}: {self.summary()}>"


class Deriving(Protocol):
    """How a block computes some of the inputs that its rules or numbers read, from raw columns."""

    @property
    def times(self) -> Column | None: ...

    @property
    def groups(self) -> Column | None: ...

    @property
    def max_gap(self) -> float | None: ...

    @property
    def initial_state(self) -> tuple[float, ...]: ...

    @property
    def raw(self) -> Mapping[str, Column]: ...

    def completed(self, table: Table) -> Table: ...

    def features(self, ports: Sequence[Port], table: Table) -> list[NDArray[np.float64]]: ...

    def ahead_of(self, block: "B") -> "B": ...


class CallableBlock(BlockValue):
    input_ports: tuple[Port, ...]
    output_ports: tuple[Port, ...]
    initial_state: tuple[Number, ...] = ()
    period: float | None = None
    is_continuous: bool = False  # its state has derivatives, so it takes no steps
    needs_start: bool = False  # a call that starts afresh would make no sense
    derivation: Deriving | None = None
    _core: Any = None

    @property
    def core(self) -> Self:
        """The block that takes the computed inputs as given. Proofs are of that."""
        core: Self = self if self._core is None else self._core
        return core

    def fed_alike(self, block: "B") -> "B":
        """A block that takes the inputs of this one's `core`, made to take those of this one."""
        return self.derivation.ahead_of(block) if self.derivation else block

    @abstractmethod
    def compute(self, inputs: Sequence[Number], state: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        """The outputs and the next state. This is called only inside a trace."""

    def without_state(self) -> "CallableBlock | None":
        """If most steps neither read the state nor keep any of it: a block that answers those, and refuses the rest."""
        return None

    def compute_table(self, table: Table) -> Sequence[NDArray[np.float64]]:
        """A column for each output. A block with an input of free text answers this way, and is never traced."""
        raise NotImplementedError

    def domain(self, port: Port) -> Domain:
        return Domain()

    def reasons(self, probe: Probe) -> Reasons:
        """Why the call that `probe` looks into gives its answer, or has none."""
        return NOTHING_MORE

    def step_reasons(self, probe: Probe, state: Sequence[float]) -> Reasons:
        """Does what `reasons` does, for a step from this state."""
        return self.reasons(probe)

    def presentation(self) -> Presentation:
        yield self.summary()
        sides = (("input", self.input_ports), ("output", self.output_ports))
        rows = [(side, each.name, self._values(each)) for side, ports in sides for each in ports]
        yield Grid("Inputs and outputs", ("", "name", "values"), rows, is_detail=True)

    def _values(self, port: Port) -> str:
        extent = None if port.labels or port.is_date else self.domain(port).range
        return "..".join(map(number_text, extent)) if extent else port.values


def homeless_state(name: str) -> BadValue:
    hint = "Call it directly in a `system`, or wire it in a `simulate` block."
    return BadValue(f"`{name}` has state, and nothing here can keep that from one call to the next.", hint)


class TypedBlock(CallableBlock):
    """One that is handed its type, and is summed up by its ports."""

    _type: Type

    @property
    def type(self) -> Type:
        return self._type

    def summary(self) -> str:
        return f"{listing(port.name for port in self.output_ports)} from {counted(len(self.input_ports), 'input')}"


def callable_type(name: str, inputs: Sequence[Port], outputs: Sequence[Port], members: Mapping[str, Type]) -> Type:
    """The type of a block that gives a value for one output, and a record for several."""

    taken, given = ({name: group[0] for name, group in grouped(side).items()} for side in (inputs, outputs))

    def result(arguments: Sequence[Type]) -> Type:
        if vectors := sum(bool(port.vector) for port in taken.values()):  # Those alone make no batch.
            is_single = types.widest(arguments) == types.VECTOR and arguments.count(types.VECTOR) == vectors
            arguments = [] if is_single else [types.ANY]
        of_vector = types.VECTOR if types.widest(arguments) == types.NUMBER else types.ANY
        each = {
            name: of_vector if port.vector else types.widest(arguments, _type_of(port)) for name, port in given.items()
        }
        return next(iter(each.values())) if len(each) == 1 else types.record(each)

    parameters = tuple(
        Parameter(
            name,
            port.sort,
            REQUIRED if port.default is None else port.default,
            None if port.optional or port.unseen is not None or are_truths(port.labels) else port.labels,
        )
        for name, port in taken.items()
    )
    positional = next((at for at, port in enumerate(taken.values()) if port.needs_name), None)
    columns = tuple(port.name for port in inputs)
    return Type(name, members, Signature(parameters, result, positional=positional, columns=columns))


def _type_of(port: Port) -> Type:
    return Type("label", labels=port.labels) if port.labels else types.TRUTH if port.is_truth else types.NUMBER
