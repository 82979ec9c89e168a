"""How the C keeps a block's state: in one array, parts of which are rings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from rulelang.backends.pairs import NO_PAIRS, Pairing
from rulelang.backends.rings import ringed
from rulelang.backends.text import indented
from rulelang.stdlib.graph import Program


class State:
    """`program` is the one to print, with `pairing`. It reads the array `x` and writes `y`, of the sizes `arrays`.

    A place in `values` is one of the block's states or, after those, the low part of a paired one.
    """

    def __init__(self, whole: Program, count: int, pairing: Pairing = NO_PAIRS, tapped: bool = False) -> None:
        inputs, outputs = len(whole.inputs) - count, len(whole.outputs) - count
        self._lows = {place - inputs: low for low, (place, _) in enumerate(pairing.states, count)}
        found = ringed(whole, count, self._lows, tapped)
        self.taps, self.read, self.written = found.taps, found.read, found.written
        self.program, self.rings, self.size = found.program, found.rings, count + len(self._lows)
        self._loads = {place: at for at, place in enumerate(found.read, inputs)}
        self._stores = {place: at for at, place in enumerate(found.written, outputs)}
        paired_in, paired_out = ([each for each in side if each in self._lows] for side in (found.read, found.written))
        self.pairing = replace(pairing, states=tuple((self._loads[each], self._stores[each]) for each in paired_out))
        self._loads |= {self._lows[each]: at for at, each in enumerate(paired_in, len(self.program.inputs))}
        self._stores |= {self._lows[each]: at for at, each in enumerate(paired_out, len(self.program.outputs))}
        self.arrays = len(self.program.inputs) + len(paired_in), len(self.program.outputs) + len(paired_out)

    @property
    def arguments(self) -> str:
        """The arguments that the formula takes after `x` and `y`."""
        rings = ((self.rings[tap.ring].places.start, tap.ring) for tap in self.taps.values())
        return "".join(f", state->values + {start}, state->turns[{ring}]" for start, ring in rings)

    def members(self, kind: str) -> list[str]:
        """The members of the state's struct."""
        turns = f"int turns[{len(self.rings)}]; /* where the ring of each delay starts */"
        return [f"{kind} values[{self.size}];", *[turns] * bool(self.rings)]

    def reset(self, literals: Sequence[str]) -> list[str]:
        """It needs no table, since the many states of a delay all start alike."""
        lines = []
        for literal, run in groupby(range(self.size), literals.__getitem__):
            first, *rest = run
            lines.append(_repeated(1 + len(rest), f"state->values[{{}}] = {literal};", first))
        return lines + [f"state->turns[{ring}] = 0;" for ring in range(len(self.rings))]

    def loads(self) -> list[str]:
        """Statements that fill `x`, after the block's inputs."""
        turning = {place for _, places in self.spans() for place in places}
        lines = [f"x[{at}] = {self.element(place)};" for place, at in self._loads.items() if place in turning]
        return _copies("x[{1}] = state->values[{0}];", (x for x in self._loads.items() if x[0] not in turning)) + lines

    def element(self, place: int) -> str:
        """Where a state is now."""
        for ring, places in self.spans():
            if place in places:
                ahead = f"state->turns[{ring}] + {place - places.start}"
                return f"state->values[{ahead} + {places.start} - ({ahead} < {len(places)} ? 0 : {len(places)})]"
        return f"state->values[{place}]"

    def stores(self) -> list[str]:
        """Statements that take the next state from `y`, once the step has succeeded."""
        return self.turns("y[{}]".format) + _copies("state->values[{0}] = y[{1}];", self._stores.items())

    def turns(self, output: Callable[[int], str]) -> list[str]:
        """Statements that move the rings on. They come before any other state is written."""
        lines = []
        for number, ring in enumerate(self.rings):
            turn = f"state->turns[{number}]"
            moves = [f"{turn} = ({turn} ? {turn} : {len(ring.places)}) - 1;"]
            starts = (places.start for each, places in self.spans() if each == number)
            moves += [f"state->values[{start} + {turn}] = state->values[{start - 1}];" for start in starts]
            if ring.gate is not None:
                moves = [f"if ({output(ring.gate)} > 0) {{", *indented(moves), "}"]
            lines += moves
        return lines

    def spans(self) -> list[tuple[int, range]]:
        """Each ring's number and its places. The low parts of a paired one turn with it."""
        spans = [(number, ring.places) for number, ring in enumerate(self.rings)]
        lows = [(number, places) for number, places in spans if places.start in self._lows]
        return spans + [(number, range(self._lows[x[0]], self._lows[x[-1]] + 1)) for number, x in lows]


def _copies(statement: str, pairs: Iterable[tuple[int, int]]) -> list[str]:
    """One loop for each stretch in which both places count up."""
    lines = []
    for _, run in groupby(enumerate(pairs), lambda each: (each[1][0] - each[0], each[1][1] - each[0])):
        (_, firsts), *rest = run
        lines.append(_repeated(1 + len(rest), statement, *firsts))
    return lines


def _repeated(count: int, statement: str, *firsts: int) -> str:
    if count == 1:
        return statement.format(*firsts)
    return f"for (int i = 0; i < {count}; i++) " + statement.format(*(f"{x} + i" if x else "i" for x in firsts))
