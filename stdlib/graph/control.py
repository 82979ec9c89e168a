"""Loops, arrays read at a run-time index, and faults."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rulelang.stdlib.graph.flow import LARGEST_INTEGER
from rulelang.stdlib.graph.nodes import (
    ACTIVE,
    Allocation,
    Carried,
    Counter,
    Fault,
    Loop,
    Node,
    Number,
    Region,
    Result,
    Truth,
    ValueType,
    active_graph,
)
from rulelang.stdlib.graph.operations import equal, select

T = TypeVar("T")

UNTRACED = Fault("undefined", "", "a rare branch is needed, which a hopeful trace has left out")


def loop(
    limit: int,
    step: Callable[..., Sequence[Any]],
    initial: Sequence[Number | Truth],
    proceed: Callable[..., Truth] = lambda *_: True,
) -> tuple[Node, ...]:
    """Trace `values = step(index, *values)` for index = 0, 1... below `limit`, while `proceed(index, *values)`.

    `step` is traced once. Each lane stops by itself, and keeps the values that it had then.
    """
    graph = active_graph()
    enter = graph.node(proceed(0.0, *initial) if limit > 0 else False)  # This comes first, as it may meet a fault.
    starts = [graph.node(value) for value in (*initial, graph.status)]
    with graph.inner_region() as body:
        counter = graph.add(Counter((), body, ValueType.REAL, min(limit, LARGEST_INTEGER)))
        *values, status = carried = [graph.add(Carried((), body, start.type, start, start)) for start in starts]
        graph.status = status
        updated = step(counter, *values)
        again = graph.node(proceed(counter + 1, *updated))
        for each, value in zip(carried, (*updated, graph.status), strict=True):
            each.updated = graph.node(value)
            assert each.updated.type is each.type
    body.loop = graph.add(
        Loop((enter,), graph.region, ValueType.REAL, counter, tuple(carried), again, tuple(body.nodes))
    )
    *results, last = (graph.add(Result((body.loop,), graph.region, each.type, each)) for each in carried)
    if status.updated is not status:
        graph.status = last
    return tuple(results)


def carrying(
    limit: int, step: Callable[[Number, T], T], initial: T, proceed: Callable[[T], Truth] = lambda _: True
) -> T:
    """As `loop`, for a value that is made of tuples, named or not, and lists."""

    def built(numbers: Sequence[Any]) -> T:
        result: T = _shaped(initial, iter(numbers))
        return result

    def turn(index: Number, *numbers: Any) -> list[Any]:
        return _leaves(step(index, built(numbers)))

    return built(loop(limit, turn, _leaves(initial), lambda _, *numbers: proceed(built(numbers))))


def _leaves(value: Any) -> list[Any]:
    return [leaf for each in value for leaf in _leaves(each)] if isinstance(value, tuple | list) else [value]


def _shaped(like: Any, leaves: Iterator[Any]) -> Any:
    if not isinstance(like, tuple | list):
        return next(leaves)
    return getattr(like, "_make", type(like))([_shaped(each, leaves) for each in like])


def times(count: Number, limit: int, step: Callable[..., Sequence[Any] | None], *initial: Any) -> tuple[Any, ...]:
    """`values = step(index, *values)` for each index below `count`, which is at most `limit`."""
    return loop(limit, lambda *values: step(*values) or (), initial, lambda index, *_: index < count)


def when(condition: Truth, action: Callable[[], Sequence[Any] | None], *otherwise: Any) -> tuple[Any, ...]:
    """A branch: the values that `action` gives if the condition holds, and else the others."""
    return loop(1, lambda *_: action() or (), otherwise, lambda *_: condition)


def rarely(condition: Truth, action: Callable[[], Sequence[Any]], *otherwise: Any) -> tuple[Any, ...]:
    """As `when`, for a branch that is seldom taken and slow to compile. A hopeful trace leaves it out."""
    if not active_graph().is_hopeful:
        return when(condition, action, *otherwise)
    refuse(condition, UNTRACED)
    return otherwise


def repeat(count: int, action: Callable[[Number], object], most_unrolled: int) -> None:
    """`action(index)` for each index, written out if they are few."""
    if count > most_unrolled:
        loop(count, lambda index: (action(index), ())[1], ())
    else:
        for index in range(count):
            action(index)


def _home(values: Iterable[Number]) -> Region:
    regions = (each.region for each in values if isinstance(each, Node))
    return max(regions, key=lambda region: region.depth, default=active_graph().root)


def is_invariant(values: Iterable[Number]) -> bool:
    """Whether this is the body of a loop that leaves these as they are."""
    return _home(values) is not active_graph().region


def hoisted(make: Callable[..., T], *arguments: Hashable, needs: Iterable[Number]) -> T:
    """`make(*arguments)`, traced once, and outside every loop that leaves all the numbers which it `needs` as they are.

    Single operations move out by themselves. This is for loops and the buffers that they fill. Its faults don't count.
    """
    graph = active_graph()
    if (key := (make, *arguments)) not in graph.hoisted:
        inner = graph.region
        status, graph.region = graph.status, _home(needs)
        try:
            graph.status = 0.0
            graph.hoisted[key] = make(*arguments)
        finally:
            graph.region, graph.status = inner, status
    result: T = graph.hoisted[key]
    return result


def _place(index: float, size: int) -> int:
    return int(min(max(0, index), size - 1))


class LookupTable:
    """Known numbers, shared by all lanes."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.array(values, dtype=float).ravel()

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Number) -> Number:
        if isinstance(index, Node):
            return active_graph().lookup(self.values, index)
        return float(self.values[_place(index, len(self))])


class Buffer:
    """Numbers that each lane reads and writes for itself, in the order traced. With no `fill`, write before reading.

    It takes no memory in the program until it is used at a traced index, or inside a loop.
    """

    def __init__(self, size: int, fill: Number | None = 0.0, region: Region | None = None) -> None:
        assert size > 0
        self._size, self._fill, self._region = size, fill, region or active_graph().region
        self._written: dict[int, Number] = {}
        self._node: Allocation | None = None
        self._is_fixed = False

    @classmethod
    def of(cls, values: Sequence[Number], is_fixed: bool = False) -> "Buffer":
        """One that `is_fixed` will never be written again."""
        buffer = cls(len(values), None)
        buffer._written, buffer._is_fixed = dict(enumerate(values)), is_fixed
        return buffer

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Number]:
        return map(self.__getitem__, range(self._size))

    def __getitem__(self, index: Number) -> Number:
        if isinstance(index, Node) or not (self._is_fixed or self._is_at_hand):
            return active_graph().load(self.allocated(), index)
        return self._written.get(_place(index, self._size), 0.0 if self._fill is None else self._fill)

    def store(self, index: Number, value: Number, where: Truth = True) -> None:
        if isinstance(index, Node) or not self._is_at_hand:
            active_graph().store(self.allocated(), index, value, where)
        else:
            self._written[_place(index, self._size)] = select(where, as_number(value), self[index])

    @property
    def _is_at_hand(self) -> bool:
        return self._node is None and active_graph().region is self._region

    def allocated(self) -> Allocation:
        if self._node is None:
            graph = active_graph()
            self._node = graph.allocate(
                self._size, self._fill if len(self._written) < self._size else None, self._region
            )
            for place, value in self._written.items():
                graph.store(self._node, place, value, region=self._region)
        return self._node


def as_number(value: Number | Truth) -> Number:
    """A truth counts as 1 or 0."""
    if isinstance(value, Node):
        return select(value, 1.0, 0.0) if value.is_truth else value
    return float(value)


def indexable(values: Sequence[Number]) -> LookupTable | Buffer:
    """These numbers, known or traced, ready to be read at a run-time index."""
    is_known = not any(isinstance(value, Node) for value in values)
    return LookupTable(np.array(values)) if is_known else Buffer.of(values, is_fixed=True)


class Refused(Exception):
    """A fault met while computing with known numbers, outside any trace."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


def refuse(condition: Truth, fault: Fault) -> None:
    """Lanes where the condition holds have no answer. A lane keeps its first fault."""
    graph = ACTIVE.get()
    if graph is None:
        if condition:
            raise Refused(fault)
        return
    condition = graph.guard & condition
    if isinstance(condition, Node) or condition:
        graph.refuse(condition, fault)


def tentatively(compute: Callable[[], T]) -> tuple[T, Number]:
    """The result and its status, which is not the lane's: a trial may go where the run never does."""
    graph = active_graph()
    outer = graph.status, graph.is_hopeful
    graph.status, graph.is_hopeful = 0.0, False  # Nobody would hear that a rare branch is needed.
    try:
        return compute(), graph.status
    finally:
        graph.status, graph.is_hopeful = outer


def faultless() -> Truth:
    """Whether this lane has met no fault so far."""
    return equal(active_graph().status, 0.0)


@contextmanager
def only_if(condition: Truth) -> Iterator[None]:
    """Faults count only where the condition holds: both sides of a `select` are computed, but one is unwanted."""
    graph = ACTIVE.get()
    if graph is None:
        yield
        return
    outer = graph.guard
    graph.guard = outer & condition
    try:
        yield
    finally:
        graph.guard = outer
