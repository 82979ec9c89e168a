"""The limits on vectors and matrices: on each, and on all that a model holds at once."""

from functools import partial
from typing import Any
from weakref import ref

import numpy as np

from rulelang.ir.types import BadValue
from rulelang.ir.values import OUT_OF_ROOM
from rulelang.stdlib.limits import MOST_BYTES, MOST_ELEMENTS

SMALLEST_COUNTED = 2048  # bytes


def verify_count(count: int, *items: Any) -> None:
    """Refuses an array of so many elements, if it is too large. Each label takes the room of the longest."""
    if count > MOST_ELEMENTS:
        raise BadValue(
            f"A vector or matrix may have at most {MOST_ELEMENTS:,} elements, but this would have {count:,}."
        )
    widths = (np.asarray(item).itemsize for item in items if isinstance(item, str | np.ndarray))
    if count * max(widths, default=0) > MOST_BYTES:
        raise BadValue(OUT_OF_ROOM)


class Holdings:
    """Counts the memory of arrays for as long as they live."""

    def __init__(self) -> None:
        self._watched: dict[int, ref[Any]] = {}  # by the identity of each array
        self._total = 0

    def add(self, array: np.ndarray[Any, Any]) -> None:
        owner = array.base if isinstance(array.base, np.ndarray) else array
        if owner.nbytes < SMALLEST_COUNTED or id(owner) in self._watched:
            return
        if self._total + owner.nbytes > MOST_BYTES:
            raise BadValue(OUT_OF_ROOM)
        self._watched[id(owner)] = ref(owner, partial(self._release, id(owner), owner.nbytes))
        self._total += owner.nbytes

    def _release(self, identity: int, size: int, _: object) -> None:
        del self._watched[identity]
        self._total -= size
