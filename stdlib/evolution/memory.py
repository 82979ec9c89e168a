"""Saving what a search has learned as plain arrays."""

import json
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.scores import Scores


class Unfit(ValueError):
    """A state that this object can't have had."""


class Remembering:
    """An object whose changing attributes are named in `remembered`, by its class and each of its bases.

    Each holds, from the start, an array, a number, a string, a list of numbers, `Scores`, a random generator or
    another such object. One that holds None is left out.
    """

    remembered: ClassVar[tuple[str, ...]] = ()

    def _names(self) -> list[str]:
        return [name for base in type(self).__mro__ for name in vars(base).get("remembered", ())]

    def state(self) -> dict[str, Array]:
        state: dict[str, Array] = {}
        for name in self._names():
            match value := getattr(self, name):
                case Remembering():
                    state |= {f"{name}.{key}": array for key, array in value.state().items()}
                case Scores(objectives, violation):
                    state[name] = np.column_stack([objectives, violation])
                case None:
                    pass
                case Generator():
                    state[name] = np.array(json.dumps(value.bit_generator.state))
                case _:
                    state[name] = np.array(value)
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        """Go on from the `state` of an object that was made with the same arguments. This one must be new."""
        for name in self._names():
            match value := getattr(self, name):
                case Remembering() | None:
                    pass
                case Scores(objectives, violation):
                    both = stored(state, name, np.column_stack([objectives, violation]))
                    if np.isnan(both).any() or (both[:, -1] < 0).any():
                        raise Unfit(name)
                    setattr(self, name, Scores(both[:, :-1].copy(), both[:, -1].copy()))
                case Generator():
                    try:
                        value.bit_generator.state = json.loads(str(state[name]))
                    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
                        raise Unfit(name) from error
                case np.ndarray():
                    setattr(self, name, stored(state, name, value))
                case _:
                    setattr(self, name, stored(state, name, np.array(value)).tolist())
        self.rebuild()
        for name in self._names():
            if isinstance(part := getattr(self, name), Remembering):
                part.restore({key.removeprefix(f"{name}."): state[key] for key in state if key.startswith(f"{name}.")})
        if not self.is_sound():
            raise Unfit(type(self).__name__)

    def rebuild(self) -> None:
        """Make anew the parts whose arguments depend on what has just been restored. They are restored next."""

    def is_sound(self) -> bool:
        """Whether what was restored fits together. Each part has the right type and fixed sizes by now."""
        return True


def stored(state: Mapping[str, Array], name: str, like: Array) -> Array:
    """A copy, if it has the type and shape of `like`, in which an empty axis stands for any length."""
    array = state.get(name)
    if array is None or array.ndim != like.ndim:
        raise Unfit(name)
    kinds = "if" if like.shape == (0,) else like.dtype.kind  # an empty list doesn't show what it will hold
    has_shape = all(wanted in (0, length) for wanted, length in zip(like.shape, array.shape, strict=True))
    if array.dtype.kind not in kinds or not has_shape or (array.dtype.kind == "i" and (array < 0).any()):
        raise Unfit(name)
    return array.astype({"f": float, "i": int, "b": bool, "U": str}[array.dtype.kind], order="C")
