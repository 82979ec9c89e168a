"""Splines, lane by lane: the search runs in ordinary registers, and a vector holds four of one piece's coefficients.

Gathering each coefficient from every lane into a vector would take twice the instructions.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.llvm.writer import INTEGER, NUMBER, Value
from rulelang.stdlib.graph.splines import Splines

DROPPED_BITS = 48  # The bits of x that remain tell its octave, and which sixteenth of that: its bucket.


class Layout(NamedTuple):
    """After each curve come spare pieces that start at infinity, so a search never passes into the next."""

    least: float  # No bucket is needed below it, or above `most`.
    most: float
    steps: int  # of the binary search
    rows: NDArray[np.int64]  # for each choice, where its curve is in `firsts`, less the first bucket
    firsts: NDArray[np.int32]  # for each curve and bucket, the piece in which that begins
    starts: NDArray[np.float64]
    coefficients: NDArray[np.float64]

    @classmethod
    def of(cls, splines: Splines) -> Self:
        is_later = splines.starts > 0
        least, most = splines.starts[is_later].min(initial=1.0) / 2, splines.starts.max(initial=1.0)
        first, last = np.array([least, most]).view(np.int64) >> DROPPED_BITS
        count = last - first + 1
        # A piece that starts with a bucket is that bucket's first, so it counts with the bucket before.
        passed = (splines.owners * count + ((splines.starts.view(np.int64) - 1) >> DROPPED_BITS) - first)[is_later]
        steps = int(np.bincount(passed).max(initial=0)).bit_length()
        spare, every = 2**steps - 1, np.arange((splines.owners[-1] + 1) * count)
        firsts = np.searchsorted(passed, every) + every // count * (spare + 1)
        places = np.arange(len(splines.starts)) + splines.owners * spare
        starts = np.full(places[-1] + 1 + spare, np.inf)
        coefficients = _aligned((len(starts), *splines.coefficients.shape[1:]))
        starts[places], coefficients[places] = splines.starts, splines.coefficients
        return cls(least, most, steps, splines.curves * count - first, firsts.astype(np.int32), starts, coefficients)


def _aligned(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Zeros that begin a cache line."""
    memory = np.zeros(np.prod(shape) + 7)
    return memory[-memory.ctypes.data // 8 % 8 :][: np.prod(shape)].reshape(shape)


class _Lane(NamedTuple):
    """Each number is fetched only when it is needed, since there are few registers."""

    layout: Layout
    choice: Callable[[], Value]
    key: Callable[[], Value]  # the bits of x
    x: Callable[[], Value]


def spline_values(calls: Sequence[tuple[Layout, Value, Value]]) -> list[list[Value]]:
    """Of each table, at a valid index and an x. The calls take each stage together, so none waits for its own last."""
    lanes = [_apart(*each) for each in calls]
    pieces = [[_piece(lane) for lane in call] for call in lanes]
    writer = pieces[0][0].writer
    return [writer.transposed(list(map(_polynomials, *each))) for each in zip(lanes, pieces, strict=True)]


def _apart(layout: Layout, choice: Value, x: Value) -> list[_Lane]:
    writer = x.writer
    key = writer.minimum(writer.maximum(x, layout.least), layout.most).cast("bitcast", INTEGER)
    fetchers = (writer.apart(each, choice.wide or x.wide) for each in (choice, key, x))
    return [_Lane(layout, *each) for each in zip(*fetchers, strict=True)]


def _read(table: NDArray[Any], index: Value, element: str) -> Value:
    writer = index.writer
    address = writer.address(table.ctypes.data, element, index)
    return writer.emit(element, False, f"load {element}, {writer.typed(address)}, align 4, !invariant.load !{{}}")


def _piece(lane: _Lane) -> Value:
    """Positive numbers are in the order of their bits."""
    layout, key = lane.layout, lane.key()
    row = _read(layout.rows, lane.choice(), INTEGER)
    piece = _read(layout.firsts, row + (key >> DROPPED_BITS), "i32").cast("zext", INTEGER)
    for step in (1 << k for k in reversed(range(layout.steps))):
        is_past = key.writer.compare("icmp ule", _read(layout.starts[step:], piece, INTEGER), key)
        piece += is_past.cast("zext", INTEGER) * step
    return piece


def _polynomials(lane: _Lane, piece: Value) -> Value:
    """Both values. Their even and their odd terms are four polynomials in t², which take Horner's steps together."""
    writer, coefficients = piece.writer, lane.layout.coefficients
    t = writer.copies(lane.x(), 4) - writer.copies(_read(lane.layout.starts, piece, NUMBER), 4)
    square, first = t * t, piece * (coefficients.shape[1] // 2)
    quads = [_read(each, first, f"<4 x {NUMBER}>") for each in coefficients[0, ::2]]
    sums = reduce(lambda so_far, quad: so_far.multiply_add(square, quad), reversed(quads))
    even, odd = (writer.shuffled(sums, sums, places) for places in ([0, 1], [2, 3]))
    return odd.multiply_add(writer.shuffled(t, t, [0, 1]), even)
