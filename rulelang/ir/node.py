"""What all checked expressions have in common. Declarations hold these, and some expressions name declarations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from rulelang.ir.types import Type
from rulelang.support.source import Span


@dataclass(frozen=True, eq=False)
class Expression:
    type: Type
    span: Span
    operands: tuple[Expression, ...] = field(default=(), kw_only=True)

    @property
    def text(self) -> str:
        """The expression as it was written, on one line."""
        return " ".join(self.span.text.split())

    def walk(self) -> Iterator[Expression]:
        """This expression and all its parts, less the uses of each name that a comprehension among them binds."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def locals_read(self) -> set[str]:
        return set().union(*[operand.locals_read() for operand in self.operands])

    def cost(self) -> int:
        """How many operations one evaluation takes, with those of the functions that it calls."""
        return 1 + sum([operand.cost() for operand in self.operands])
