"""Traced values, and the graph that records what is done with them.

A program runs for many rows at once, and each row has a *lane*. A node stands for one value in each lane.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from operator import attrgetter
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

MOST_PENDING = 8  # Each refusal that is not yet in the status holds a register.
_DEPTH = attrgetter("region.depth")

R_co = TypeVar("R_co", covariant=True)
N = TypeVar("N", bound="Node")


class TracingError(TypeError):
    """Something needed the value of a traced number, which is known only when the program runs."""


class TooLarge(Exception):
    """A trace grew past its limit of nodes."""


@dataclass(frozen=True)
class Fault:
    """A reason why a lane has no answer. `name` is the input, output or signal concerned."""

    kind: Literal["input", "no_rule", "undefined"]
    name: str
    message: str


class ValueType(Enum):
    """Formulas are written in reals and truths. When a trace ends, its indexes become integers where they can."""

    REAL = 0
    INTEGER = 1
    TRUTH = 2


class Bounds(NamedTuple):
    """What is known of a value before the program runs."""

    low: float = -np.inf
    high: float = np.inf
    is_whole: bool = False
    may_be_nan: bool = True

    @property
    def is_finite(self) -> bool:
        return not self.may_be_nan and -np.inf < self.low <= self.high < np.inf


OPERATIONS: dict[str, Operation[Any]] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Operation(Generic[R_co]):
    """All that is known of one pure operation. Calling it computes it, or records it if an operand is traced."""

    name: str
    compute: Callable[..., Any]  # with NumPy; every back end must agree with it
    partials: Callable[..., Sequence[Any]] | None = None  # by each operand, from the result and the operands
    bounds: Callable[..., Bounds] | None = None  # the range rule, unless the extremes lie at the operands' ends or at 0
    cost: int = 1  # in additions
    gives: ValueType | None = ValueType.REAL  # None if it gives the type of its last operand
    keeps_whole: bool = False
    is_singular: bool = False  # its value or slope may not be finite for finite operands
    piece: Callable[..., Sequence[Any]] | None = None  # what stays the same while it is smooth and goes one way
    simplified: Callable[..., Any] = lambda *_: None  # by identities that hold for NaN and infinity too

    def __post_init__(self) -> None:
        OPERATIONS[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *operands: Any) -> R_co:
        result: Any
        is_recorded = has_arrays = False
        for operand in operands:  # Every operation of every formula comes through here, so it looks at each only once.
            if isinstance(operand, Node):
                is_recorded = True
            elif type(operand) is not float:
                is_recorded |= is_traced(operand)
                has_arrays |= isinstance(operand, np.ndarray)
        if not is_recorded:
            result = _quietly(self.compute, operands)
            result = result if result.ndim else result.item()
        elif has_arrays:
            result = _quietly(np.frompyfunc(self, len(operands), 1), [np.asarray(each, object) for each in operands])
        elif (result := self.simplified(*operands)) is None:
            result = active_graph().apply(self, operands)
        return result  # type: ignore[no-any-return]


@np.errstate(all="ignore")
def _quietly(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    return function(*operands)


def _named(name: str) -> Operation[Any]:
    return OPERATIONS[name]


def _arithmetic(name: str, order: int = 1) -> Callable[[Node, Number], Number]:
    return lambda *operands: cast(Number, OPERATIONS[name](*operands[::order]))


def _test(name: str, order: int = 1) -> Callable[[Node, Number], Truth]:
    return lambda *operands: cast(Truth, OPERATIONS[name](*operands[::order]))


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """A number or truth that is not known yet. `==` compares identity; the operation `equal` compares values."""

    operands: tuple[Node, ...]
    region: Region
    type: ValueType
    operation: Operation[Any] | None = field(default=None, kw_only=True)

    __array_ufunc__ = None  # This makes `array * node` come to `__rmul__`.
    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", -1)
    __sub__, __rsub__ = _arithmetic("subtract"), _arithmetic("subtract", -1)
    __mul__, __rmul__ = _arithmetic("multiply"), _arithmetic("multiply", -1)
    __truediv__, __rtruediv__ = _arithmetic("divide"), _arithmetic("divide", -1)
    __pow__, __rpow__ = _arithmetic("power"), _arithmetic("power", -1)
    __lt__, __gt__ = _test("less"), _test("less", -1)
    __le__, __ge__ = _test("less_equal"), _test("less_equal", -1)
    __and__ = __rand__ = _test("and")
    __or__ = __ror__ = _test("or")

    def __neg__(self) -> Number:
        return cast(Number, OPERATIONS["negate"](self))

    def __abs__(self) -> Number:
        return cast(Number, OPERATIONS["absolute"](self))

    @property
    def is_truth(self) -> bool:
        return self.type is ValueType.TRUTH

    def __bool__(self) -> bool:
        raise TracingError("a traced value has no truth yet: choose with `select`")

    def __float__(self) -> float:
        raise TracingError("a traced value has no value yet")

    def __repr__(self) -> str:
        return f"<traced {self.operation or type(self).__name__.lower()}>"


Number: TypeAlias = float | Node
Truth: TypeAlias = bool | Node


@dataclass(eq=False, repr=False, slots=True)
class Constant(Node):
    value: float


@dataclass(eq=False, repr=False, slots=True)
class Input(Node):
    position: int


@dataclass(eq=False, repr=False, slots=True)
class Lookup(Node):
    """The element of a constant table at its operand. Every index is truncated and clamped, and NaN reads element 0."""

    table: NDArray[np.float64]


@dataclass(eq=False, repr=False, slots=True)
class Allocation(Node):
    """An array for each lane. It is filled with its operand, if it has one."""

    size: int


class Load(Node):
    """Its operands are an allocation and an index."""


class Store(Node):
    """Its operands are an allocation, an index, a value, and whether to store it. A lane that has stopped does not."""


@dataclass(eq=False, repr=False, slots=True)
class Counter(Node):
    """The turns that its loop has taken, which is the same in every lane."""

    limit: int


@dataclass(eq=False, repr=False, slots=True)
class Carried(Node):
    """A value that one turn of a loop hands to the next."""

    initial: Node
    updated: Node


@dataclass(eq=False, repr=False, slots=True)
class Loop(Node):
    """Runs `body` up to the counter's limit: in each lane, once if its operand holds, and then while `again` does."""

    counter: Counter
    carried: tuple[Carried, ...]
    again: Node
    body: tuple[Node, ...]


@dataclass(eq=False, repr=False, slots=True)
class Result(Node):
    """A carried value once its loop, the operand, has ended."""

    carried: Carried


@dataclass(eq=False)
class Region:
    """The nodes of a program's top level, or of one body, in the order in which they run."""

    depth: int = 0
    nodes: list[Node] = field(default_factory=list)
    is_closed: bool = False  # Its nodes can't be used after that.
    loop: Loop | None = None


class Graph:
    """A trace in progress. Equal nodes are shared, and each goes in the outermost region that has its operands."""

    def __init__(self, limit: int, branches: bool = False, is_printed: bool = False, is_hopeful: bool = False) -> None:
        self.limit = limit
        self.branches = branches  # Its program will take one row at a time, and skip the unwanted side of a `select`.
        self.is_printed = is_printed or branches  # It becomes source code, which can't hold `Splines`.
        self.is_hopeful = is_hopeful  # It leaves out rare branches, and is traced again if a lane needs one.
        self.root = self.region = Region()
        self.faults: dict[Fault, int] = {}
        self.guard: Truth = True
        self.hoisted: dict[object, Any] = {}
        self._status: Number = 0.0
        self._refusals: list[tuple[Truth, float]] = []  # since `_status`, each with its code
        self._size = 0
        self._shared: dict[tuple[object, ...], Node] = {}

    @property
    def status(self) -> Number:
        """The code of a lane's first fault so far, or 0. Chosen from the last to the first, each costs one `select`."""
        if self._refusals:
            select, first = OPERATIONS["select"], 0.0
            for condition, code in reversed(self._refusals):
                first = select(condition, code, first)
            self.status = select(OPERATIONS["equal"](self._status, 0.0), first, self._status)
        return self._status

    @status.setter
    def status(self, status: Number) -> None:
        self._status, self._refusals = status, []

    def refuse(self, condition: Truth, fault: Fault) -> None:
        if len(self._refusals) == MOST_PENDING:
            self._status = self.status  # Reading it folds them in.
        self._refusals.append((condition, float(self.faults.setdefault(fault, len(self.faults) + 1))))

    @contextmanager
    def inner_region(self) -> Iterator[Region]:
        """A body, which leaves the status as it was."""
        outer, status = self.region, self.status
        self.region = inner = Region(outer.depth + 1)
        try:
            yield inner
        finally:
            self.region, self.status, inner.is_closed = outer, status, True

    def add(self, node: N) -> N:
        self._size += 1
        if self._size > self.limit:
            raise TooLarge(f"more than {self.limit:,} operations")
        for operand in node.operands:
            assert not operand.region.is_closed, "a value escaped from a loop's body"
        node.region.nodes.append(node)
        return node

    def node(self, value: Number | Truth) -> Node:
        if isinstance(value, Node):
            return value
        is_truth = isinstance(value, bool | np.bool_)
        constant = bool(value) if is_truth else float(value)
        key = (repr(constant),)  # This tells 0.0 from -0.0 and from False, and makes NaN equal itself.
        if key not in self._shared:
            kind = ValueType.TRUTH if is_truth else ValueType.REAL
            self._shared[key] = self.add(Constant((), self.root, kind, constant))
        return self._shared[key]

    def apply(self, operation: Operation[Any], values: Sequence[Number | Truth]) -> Node:
        operands = tuple(map(self.node, values))
        node = self._shared.get(key := (operation, *operands))
        if node is None:
            kind = operation.gives or operands[-1].type
            node = self._shared[key] = self.add(
                Node(operands, max(operands, key=_DEPTH).region, kind, operation=operation)
            )
        return node

    def lookup(self, table: NDArray[np.float64], index: Node) -> Node:
        if (key := (id(table), index)) not in self._shared:
            self._shared[key] = self.add(Lookup((index,), index.region, ValueType.REAL, table))
        return self._shared[key]

    def allocate(self, size: int, fill: Number | None, region: Region | None = None) -> Allocation:
        operands = () if fill is None else (self.node(fill),)
        return self.add(Allocation(operands, region or self.region, ValueType.REAL, size))

    def load(self, array: Node, index: Number) -> Node:
        return self.add(Load((array, self.node(index)), self.region, ValueType.REAL))

    def store(
        self, array: Node, index: Number, value: Number, where: Truth = True, region: Region | None = None
    ) -> None:
        self.add(Store((array, *map(self.node, (index, value, where))), region or self.region, ValueType.REAL))


ACTIVE: ContextVar[Graph | None] = ContextVar("graph", default=None)


def active_graph() -> Graph:
    graph = ACTIVE.get()
    if graph is None:
        raise TracingError("this works only inside `trace`")
    return graph


def is_tracing() -> bool:
    return ACTIVE.get() is not None


def is_traced(value: object) -> bool:
    """Whether this is a node, or an array that may hold some."""
    return isinstance(value, Node) or getattr(value, "dtype", None) is _OBJECTS


_OBJECTS = np.dtype(object)
