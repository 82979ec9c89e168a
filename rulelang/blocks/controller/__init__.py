"""The `controller` block.

## Inputs and outputs

Each `output` is an actuator, and needs its limits as a range. Give an `input` a range if you know
it, as that sets the search's scale. The input is then clamped to it.

A `system` may call the controller, as a supervisor with modes does. Give it a signal's name for each
input, or else give the inputs ranges. For several like loops, make copies, as in
`system left { copy: regulator }`. They share one design.

## The search

- It always tries a few thousand candidates. If none meets a `require`, loosen it or allow more
  `evaluations`.
- The cheapest loop is often close to oscillating, so the search penalises a peak sensitivity
  above 2. A peak of 2.5 counts as 10% more cost, though not in the reported figures. Writing
  `require max(trial.peak_sensitivity) <= 3` turns the penalty off.
- Long designs can use workers and checkpoints, and Ctrl-C reports the best so far.
- The plant and the objective can't call an `extern`.

## Results

`value` is the design's objective on the simulation's own cases, and `fresh` is that on fresh cases.
`cases: corners` with no noise has no fresh cases. The report warns if a `require` fails on them,
and gives the worst margins if the simulation names an `actuator:`.

Each saved rule concludes two things. `move` is what to add to the output now, like a PID's
proportional and derivative terms. `drift` is how fast the integral changes. The integral has
anti-windup, and rests only when the error is 0.
"""

from rulelang.blocks.controller.check import SETTINGS, check_controller
from rulelang.check.kinds import Kind

CONTROLLER = Kind(
    "A controller that is designed in simulations: a PID first, and then rules for as long as they pay.",
    check_controller,
    {"block": SETTINGS},
    is_readable=True,
)
