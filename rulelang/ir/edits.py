"""What a job hands back, to be written into a saved model as source."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.support.source import Diagnostic, Span
from rulelang.syntax import tree

MOST_IN_SOURCE = 1000  # elements of one array
KEY_PREFIX = "array_"

Edit: TypeAlias = tree.Expression | tree.Declaration | str


class Arrays:
    """Writes arrays for a saved model. Those too big for source go in the file called `file_name`."""

    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.stored: dict[str, NDArray[Any]] = {}

    def expression(self, values: ArrayLike) -> tree.Expression:
        """An expression whose value is exactly this number, vector or matrix."""
        from hashlib import sha256

        array = np.asarray(values)
        array = array if array.dtype.kind in "Ub" else array.astype(float)
        if array.size <= MOST_IN_SOURCE:
            return literal(array.tolist())
        # A key stands for its contents, so a model can never be read with another's numbers.
        key = KEY_PREFIX + sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:16]
        self.stored[key] = array
        return tree.Call(tree.Name("stored"), (tree.Argument(tree.Text(self.file_name)), tree.Argument(tree.Text(key))))


def is_key(name: str) -> bool:
    """Whether `Arrays` gave an array this name. A user's own may well be called `array_1`."""
    return re.fullmatch(f"{KEY_PREFIX}[0-9a-f]{{16}}", name) is not None


def literal(value: Any) -> tree.Expression:
    if isinstance(value, list):
        return tree.Vector(tuple(map(literal, value)))
    if isinstance(value, bool):
        return tree.Name(str(value).lower())
    return tree.Text(value) if isinstance(value, str) else tree.Number(float(value))


class Rewriting(ABC):
    """The definition of a job that changes the model when it is saved."""

    @property
    def alters(self) -> set[Symbol]:
        """The blocks that give other answers once they are saved."""
        return set()

    def has_copy(self, name: str) -> bool:
        """Whether the member of this name is a copy of what its file calls so, with the blocks that it alters."""
        return False

    def warnings(self, symbol: Symbol, evaluator: Evaluator) -> list[Diagnostic]:
        """What the author should know about the edits."""
        return []

    def remaining_uses(self, symbol: Symbol) -> set[Symbol] | None:
        """If its edits leave it a block that needs no job, what that block still uses."""
        return None

    @abstractmethod
    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, Edit]:
        """What takes the place of each span, in any of the model's files. `symbol` is the job's own.

        The job is left out, unless it has `remaining_uses` or a declaration replaces its whole declaration.
        That one may use no other name.
        """
