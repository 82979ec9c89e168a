"""The loop behind comprehensions, `scan` and `fold`, which is refused as soon as it shows itself too large."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rulelang.ir.definitions import spend, spending
from rulelang.ir.types import BadValue
from rulelang.runtime.interpreter.sizes import verify_count
from rulelang.stdlib.graph import arrays
from rulelang.stdlib.limits import MOST_OPERATIONS

TRIAL = MOST_OPERATIONS // 50  # operations, after which a loop's turns so far stand for the rest


def looped(step: Callable[[Any, Any], Any], start: Any, items: Any, keeps_all: bool = True) -> tuple[Any, Any]:
    """All the values of `value = step(value, item)`, and the last."""
    turns, cheapest = 0, MOST_OPERATIONS

    def turn(value: Any, item: Any) -> Any:
        nonlocal turns, cheapest
        before = spend(0)
        value = step(value, item)
        turns, cheapest = turns + 1, min(cheapest, spend(1) - before)
        # The first turn may well be the dearest, so it does not stand for the others by itself.
        if turns > 1 and turns * cheapest > TRIAL and len(items) * cheapest > MOST_OPERATIONS:
            message = f"A loop may take at most {MOST_OPERATIONS:,} operations."
            raise BadValue(message, f"This has {len(items):,} turns, and each so far took {cheapest:,} or more.")
        if keeps_all and turns == 1 and isinstance(value, np.ndarray):
            verify_count(len(items) * value.size, value)
        return value

    with spending():
        return arrays.scan(turn, start, items)
