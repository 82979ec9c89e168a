"""The definitions that are not blocks: `const`, `def` and `extern`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rulelang.ir import accepts
from rulelang.ir.declarations import Definition, Evaluator
from rulelang.ir.expressions import Expression
from rulelang.ir.types import ANY, BadValue, Parameter, Signature, Type
from rulelang.ir.values import Function, plain
from rulelang.stdlib.graph import TracingError
from rulelang.stdlib.graph.arrays import is_unknown
from rulelang.stdlib.limits import MOST_OPERATIONS

_SPENT: ContextVar[int | None] = ContextVar("spent", default=None)


@contextmanager
def counting_operations(start: int | None) -> Iterator[None]:
    """Count those of the `def`s called inside, or with None, don't."""
    token = _SPENT.set(start)
    try:
        yield
    finally:
        _SPENT.reset(token)


def spending() -> AbstractContextManager[None]:
    """Count operations from here, unless they are counted already."""
    return counting_operations(0) if _SPENT.get() is None else nullcontext()


def spend(operations: int) -> int:
    """Gives how many have been counted."""
    if (spent := _SPENT.get()) is None:
        return 0
    if spent > MOST_OPERATIONS:
        raise BadValue(f"One call of a `def`, or one loop, may take at most {MOST_OPERATIONS:,} operations.")
    _SPENT.set(spent + operations)
    return spent + operations


@dataclass(frozen=True)
class Const(Definition):
    type: Type
    value: Expression

    def evaluate(self, evaluator: Evaluator) -> Any:
        return evaluator.evaluate(self.value)


def function_type(parameters: Sequence[str], result: Type = ANY) -> Type:
    return Type(
        "function", signature=Signature(tuple(Parameter(name, accepts.ANYTHING) for name in parameters), result)
    )


@dataclass(frozen=True)
class Formula(Definition):
    type: Type
    name: str
    body: Expression

    def evaluate(self, evaluator: Evaluator) -> Function:
        assert self.type.signature
        return Closure(self.name, self.type.signature, self.body, evaluator)


@dataclass(frozen=True)
class Extern(Definition):
    is_job = True
    type: Type
    name: str

    def evaluate(self, evaluator: Evaluator) -> Function:
        assert self.type.signature
        if self.name not in evaluator.options.functions:
            hint = "Pass `--python FILE` with a function of that name, or `functions=` from Python."
            raise BadValue(f"Nothing is bound to the extern function `{self.name}`.", hint)
        return HostFunction(self.name, self.type.signature, evaluator.options.functions[self.name])


@dataclass(frozen=True, eq=False, repr=False)
class Closure(Function):
    name: str
    signature: Signature
    body: Expression
    evaluator: Evaluator

    @cached_property
    def _size(self) -> int:
        return sum(1 for _ in self.body.walk())

    def call(self, arguments: Sequence[Any]) -> Any:
        if _SPENT.get() is None and any(isinstance(argument, Function) for argument in arguments):
            with spending():  # The checker can't count the calls of a function that is handed over.
                return self.call(arguments)
        spend(self._size)
        names = [parameter.name for parameter in self.signature.parameters]
        return self.evaluator.evaluate(self.body, dict(zip(names, arguments, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class HostFunction(Function):
    name: str
    signature: Signature
    function: Any

    def call(self, arguments: Sequence[Any]) -> Any:
        if any(map(is_unknown, arguments)):
            raise TracingError(f"the extern function `{self.name}` can't be compiled")
        try:
            # Copies, since a function that changes its argument must not change a constant.
            result = self.function(*(each.copy() if isinstance(each, np.ndarray) else each for each in arguments))
        except (Exception, SystemExit) as error:
            raise BadValue(f"The extern function `{self.name}` raised {type(error).__name__}: {error}") from error
        try:
            array = np.array(result)
        except ValueError:
            array = np.array(None)
        if array.dtype.kind not in "biufU" or array.ndim > 2:
            raise BadValue(
                f"The extern function `{self.name}` must give numbers, a truth or a label, not {result!r:.60}."
            )
        return plain(array.astype(float) if array.dtype.kind in "iuf" else array)
