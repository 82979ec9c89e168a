"""Long sampled dead times, kept in rings while a run's loop lasts, so that a sample does not move every earlier input."""

from rulelang.blocks.simulate.sampler import Sampler
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.control.transfer import Ring
from rulelang.stdlib.limits import MOST_LINEARISED

SHORTEST = 24  # A shorter line is moved sooner than a ring is read.


def long_lines(sampler: Sampler) -> list[slice]:
    """Their places in what a sample carries, which starts with the systems' states."""
    if sampler.plan.actuators and sampler.wiring.noises and sampler.order <= MOST_LINEARISED:
        return []  # The margins of a noisy loop need the mean of every number of the state.
    found, first = list[slice](), 0
    for system in sampler.systems.values():
        found += [slice(first + x.start, first + x.stop) for x in system.lines if x.stop - x.start >= SHORTEST]
        first += len(system.initial_state)
    return found


class Rings:
    """The loop carries only a count for each line. Make this outside the loop."""

    def __init__(self, sampler: Sampler) -> None:
        self._rings = [(line, Ring(line.stop - line.start)) for line in long_lines(sampler)]

    def packed(self, carried: Vector) -> Vector:
        numbers = list(carried)
        for line, _ in reversed(self._rings):
            numbers[line] = [numbers[line.start + 1]]
        return numbers

    def opened(self, packed: Vector) -> Vector:
        """Unpacks the state for one sample, in the form that `Ring` describes."""
        numbers = list(packed)
        for line, ring in self._rings:
            numbers[line.start : line.start + 1] = [ring, numbers[line.start], *[0.0] * (ring.length - 2)]
        return numbers

    def ended(self, packed: Vector) -> Vector:
        """Unpacks the last state into what it would be if there had been no rings."""
        numbers = list(self.opened(packed))
        for line, ring in self._rings:
            numbers[line] = [ring.earlier(numbers[line.start + 1], k + 1.0) for k in range(ring.length)]
        return numbers
