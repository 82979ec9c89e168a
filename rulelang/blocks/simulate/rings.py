"""Long sampled dead times, kept in rings while a run's loop lasts, so that a sample does not move every earlier input."""

from rulelang.blocks.simulate.sampler import Sampler
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.control.transfer import Ring
from rulelang.stdlib.limits import MOST_LINEARISED

SHORTEST = 24  # A shorter line is moved sooner than a ring is read.


def _long_lines(sampler: Sampler) -> list[slice]:
    """Their places in what a sample carries, which starts with the systems' states."""
    if sampler.plan.actuators and sampler.wiring.noises and sampler.order <= MOST_LINEARISED:
        return []  # The margins of a noisy loop need the mean of every number of the state.
    found, first = list[slice](), 0
    for system in sampler.systems.values():
        found += [slice(first + x.start, first + x.stop) for x in system.lines if x.stop - x.start >= SHORTEST]
        first += len(system.initial_state)
    return found


def packed(sampler: Sampler, carried: Vector) -> Vector:
    """With only a count in place of each long line."""
    numbers = list(carried)
    for line in reversed(_long_lines(sampler)):
        numbers[line] = [numbers[line.start + 1]]
    return numbers


class Rings:
    """For a loop that carries what is `packed`. Make this outside the loop."""

    def __init__(self, sampler: Sampler) -> None:
        self._rings = [(line, Ring(line.stop - line.start, sampler.is_resumed)) for line in _long_lines(sampler)]
        self.buffers = [ring.inputs for _, ring in self._rings]

    def opened(self, carried: Vector) -> Vector:
        """Unpacks the state for one sample, in the form that `Ring` describes."""
        numbers = list(carried)
        for line, ring in self._rings:
            numbers[line.start : line.start + 1] = [ring, numbers[line.start], *[0.0] * (ring.length - 2)]
        return numbers

    def ended(self, carried: Vector) -> Vector:
        """Unpacks the last state into what it would be if there had been no rings."""
        numbers = list(self.opened(carried))
        for line, ring in self._rings:
            numbers[line] = [ring.earlier(numbers[line.start + 1], k + 1.0) for k in range(ring.length)]
        return numbers
