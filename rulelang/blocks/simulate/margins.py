"""A simulation's margins. They are worked out when first read, from the point where each case ended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Engine
from rulelang.blocks.simulate.linear_loop import LinearLoop
from rulelang.blocks.simulate.linearising import linearised
from rulelang.blocks.simulate.plan import SimulationPlan
from rulelang.blocks.simulate.sampler import Sampler
from rulelang.errors import Error
from rulelang.ir.display import display
from rulelang.stdlib.control.margins import MARGINS, Margins, Verdict, margins, no_margins
from rulelang.stdlib.control.network import Network
from rulelang.stdlib.graph import Buffer, Number, TooLarge, faultless, negation, repeat, trace, untraced
from rulelang.stdlib.graph.arrays import view
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.limits import MOST_LINEARISED
from rulelang.support.wording import listing

_REASONS = {
    Verdict.UNSTABLE: "the loop is unstable where the run ends",
    Verdict.OPEN: "the loop is open where the run ends, as when an actuator is at its limit",
    Verdict.UNSETTLED: "the loop has not settled by the end of the run",
    Verdict.NO_LOOP: "no actuator is one signal in a loop that has a slope, as a relay has not",
    Verdict.TOO_LARGE: f"the loop is too large: it may have up to {MOST_LINEARISED:,} states",
}


@dataclass(frozen=True, eq=False)
class Loop:
    plan: SimulationPlan
    sampler: Callable[[Number], Sampler]  # of a case
    ends: Sequence[Any]  # as `Sampler.ending` gives them, each with a value for each case if there are cases
    count: int | None  # of those
    engine: Engine | None  # A run that is traced has none.

    @property
    def duration(self) -> float:
        return self.plan.clock.step * max(1, self.plan.clock.samples - 1)

    def __getstate__(self) -> dict[str, Any]:
        """The equations can't go to another process, so a copy takes only the margins."""
        return {"table": self.table, "count": self.count, "engine": self.engine}

    def margin(self, name: str) -> Any:
        place = MARGINS.index(name)
        if self.engine:
            return self.table[place] if self.count else float(self.table[place, 0])
        if (region := active_graph().region) not in self._traced:
            self._traced[region] = self._buffers()
        found = self._traced[region][place]
        return view((self.count,), found.__getitem__, 0.0) if self.count else found[0]

    @cached_property
    def _traced(self) -> dict[Any, list[Buffer]]:
        """By the region that asked, since what is traced in a loop can't be read after it."""
        return {}

    def _buffers(self) -> list[Buffer]:
        buffers = [Buffer(self.count or 1) for _ in MARGINS]

        def fill(case: Number) -> None:
            ends = [each(case) for each in self.ends]
            for buffer, value in zip(buffers, self.of_case(case, ends), strict=False):
                buffer.store(case, value)

        repeat(self.count or 1, fill, 1)
        return buffers

    def of_case(self, case: Number, ends: Sequence[Number]) -> Margins:
        if not ends:
            return no_margins(Verdict.TOO_LARGE)
        network, cuts = linearised(self.sampler(case), ends[1:])
        if not (cuts := [each for each in cuts if each >= 0]):
            return no_margins(Verdict.NO_LOOP)
        found = margins(network, cuts, self.duration, faultless())
        is_unstable = abs(found.verdict - float(Verdict.UNSTABLE)) < 0.5
        return found.unless((ends[0] < 0.5) & negation(is_unstable), Verdict.UNSETTLED)

    def _computed(self, function: Callable[[Number, Sequence[Number]], Any], engine: Engine) -> NDArray[np.float64]:
        """A row for each result, and a column for each case."""
        count = self.count or 1
        with untraced():
            program = trace(lambda case, *ends: function(case, ends), 1 + len(self.ends))
            inputs = [np.arange(float(count)), *(np.broadcast_to(each, count).astype(float) for each in self.ends)]
            return np.reshape(compile_program(program, engine).rows(inputs, count).outputs, (-1, count))

    @cached_property
    def table(self) -> NDArray[np.float64]:
        """The margins and the verdict, with a column for each case."""
        assert self.engine
        try:
            return self._computed(self.of_case, self.engine)
        except TooLarge:
            return np.tile(np.array(no_margins(Verdict.TOO_LARGE))[:, None], self.count or 1)

    def with_table(self, table: NDArray[np.float64]) -> "Loop":
        """A copy whose margins another program has worked out."""
        known = replace(self)
        vars(known)["table"] = table
        return known

    @property
    def is_closed(self) -> bool:
        return bool((self.table[-1] != Verdict.NO_LOOP).any())

    @property
    def worst_case(self) -> int:
        """The case with the highest peak of sensitivity."""
        return int(np.argmax(np.nan_to_num(self.table[2], nan=-1.0)))

    def worst(self) -> dict[str, float]:
        """Over the cases that have margins. `trouble` tells of the others."""
        known = self.table[:, self.table[-1] <= Verdict.UNSTABLE]
        return dict(zip(MARGINS, (*known[:2].min(axis=1), known[2].max()), strict=True)) if known.size else {}

    def trouble(self) -> str:
        verdicts = self.table[-1]
        counts = {reason: count for verdict, reason in _REASONS.items() if (count := int((verdicts == verdict).sum()))}
        return "; ".join(
            (f"in {count:,} of {self.count:,} cases " if self.count else "") + reason
            for reason, count in counts.items()
        )

    def sentence(self) -> str:
        worst, trouble = self.worst(), self.trouble()
        if not worst:
            return f"no margins: {trouble}"
        told = ", ".join(f"{name} {display(value, 4)}" for name, value in worst.items())
        return "at worst, " * bool(self.count) + told + f"; {trouble}" * bool(trouble)

    def linear(self, actuator: str | None, cases: Sequence[int]) -> list[LinearLoop]:
        if "plan" not in vars(self):
            raise Error("This copy of a simulation has its margins, but not its loop. Read that from the model.")
        names = [each.text for each in self.plan.actuators]
        if (actuator := names[0] if actuator is None and len(names) == 1 else actuator) not in names:
            raise Error(f"Name the actuator at which to cut the loop: {listing(names)}.")
        shapes: list[tuple[Network, list[int]]] = []

        def numbers(case: Number, ends: Sequence[Number]) -> list[Number]:
            shapes.append(linearised(self.sampler(case), ends[1:]))
            return [0.0, *(x for each in shapes[0][0].elements.values() for x in (each.delay, *each.weights.values()))]

        for case in cases:
            if not 0 <= case < (self.count or 1):
                raise Error(f"There is no case {case}. They count from 0 to {(self.count or 1) - 1}.")
            if (verdict := Verdict(int(self.table[-1, case]))) > Verdict.UNSTABLE:
                raise Error(f"There is no linearised loop, since {_REASONS[verdict]}.")
        table = self._computed(numbers, "numpy")
        network, cuts = shapes[0]
        if (cut := cuts[names.index(actuator)]) < 0:
            raise Error(f"`{actuator}` is no signal in a loop.")

        def known(case: int) -> Network:
            rest = iter(table[1:, case].tolist())
            return Network(
                {
                    place: each._replace(delay=next(rest), weights={source: next(rest) for source in each.weights})
                    for place, each in network.elements.items()
                }
            )

        return [LinearLoop(known(case), cut, self.duration) for case in cases]
