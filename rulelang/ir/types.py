"""What the checker knows about a value before it is computed, and what functions and settings accept."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

T_co = TypeVar("T_co", covariant=True)


class BadValue(Exception):
    """A value is wrong for its use. Whoever knows the place makes this a diagnostic."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class NoValue(BadValue):
    """There is no answer for these numbers, though there may be for others. In a trace it would be a lane's fault."""


@dataclass(frozen=True)
class Type:
    """`name` is a noun for messages, and is what types are told apart by."""

    name: str
    members: Mapping[str, Type] = field(default_factory=dict)
    signature: Signature | None = None  # if it can be called
    labels: tuple[str, ...] | None = None  # all that it can hold, if known
    is_open: bool = False  # it may have members that are known only once it is computed

    def __str__(self) -> str:
        return f"{'an' if self.name[0] in 'aeiou' else 'a'} {self.name}"


ANY = Type("value", is_open=True)  # checked when it is computed
NUMBER = Type("number")
TRUTH = Type("truth")
LABEL = Type("label")
VECTOR = Type("vector")
MATRIX = Type("matrix")
RANGE = Type("range")


def record(members: Mapping[str, Type]) -> Type:
    return Type("record", members)


def widest(types: Sequence[Type], scalar: Type = NUMBER) -> Type:
    """The type of a result computed element by element."""
    names = {each.name for each in types}
    return next((each for each in (MATRIX, ANY, VECTOR) if each.name in names), scalar)


@dataclass(frozen=True)
class Accepts(Generic[T_co]):
    """What a parameter or a setting accepts. `convert` gives a value in the form wanted, or None if it doesn't fit."""

    description: str
    types: frozenset[str] | None  # the names of those that may fit; None for all
    convert: Callable[[Any], T_co | None]

    def admits(self, given: Type) -> bool:
        return self.types is None or given.name == ANY.name or given.name in self.types


REQUIRED: Any = object()


@dataclass(frozen=True)
class Parameter:
    name: str
    sort: Accepts[Any]
    default: Any = REQUIRED
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Signature:
    """`result` is a type, or gives one from the types of the arguments."""

    parameters: tuple[Parameter, ...]
    result: Type | Callable[[Sequence[Type]], Type]
    is_variadic: bool = False  # The last parameter that needs no name takes any further arguments.
    positional: int | None = None  # if set, parameters after this many are given only by name
    columns: tuple[str, ...] | None = field(default=None, kw_only=True)  # A table with these will do as the arguments.
    has_state: bool = False  # so only a system, which can keep that, may call it

    def usage(self, name: str) -> str:
        shown = self.parameters[: self.positional]
        names = [each.name if each.default is REQUIRED else f"[{each.name}]" for each in shown]
        named = [f"{each.name}: ..." for each in self.parameters[len(shown) :] if each.default is REQUIRED]
        return f"{name}({', '.join(names + ['...'] * self.is_variadic + named)})"
