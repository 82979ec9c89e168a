"""The `simulate` block.

## Wires and signals

- `SYSTEM.INPUT = ...` wires an input, and `NAME = ...` makes a new signal. These formulas may call
  any block that has no state. Every input needs a wire, unless it has a default.
- A loop of wires must pass through a state. To try a tuned system, wire `tuned.regulator` in place
  of `regulator`.
- A system with a `period` holds its outputs between its own steps. Even a pulse between two samples
  counts in full.
- A recording's times must rise. Rows with a gap are skipped, and outside the recording its first or
  last value applies. With a vector `param` as its values, `interpolate` is a gain schedule that can
  be tuned.
- The times are recorded as `t`. Vectors of up to 100 numbers are recorded too; with cases, give the
  element that you need a name of its own.

## Metrics

- For several loops, list the measures and references in the same order. The integrals are then
  added up, and the other metrics give the worst.
- With a `step`, metrics come from the samples, which is several times quicker. Without one, they
  are those of the continuous signals, to 0.5%.
- The first step goes from the measure's starting value to the reference. If that is under 5% of the
  reference's first move, that move is the first step.
- A time that never comes is `inf`. A metric that does not apply, such as the rise time of a ramp,
  is NaN.

## Cases

- `cases: 50` draws a Latin hypercube, and each case has its own noise.
- `vary heights[2] in 1..3` varies each element of a vector separately.
- Each signal is a matrix, so `trials.tank.level[3]` is case 3, counted from 0. `--out` writes the
  cases one after another.
- A plot draws the worst case, which has the greatest `iae`, inside a band that holds all the cases.
- If one case fails, the run stops and names it. In a search, that candidate is infeasible.

## Integration

`step` must divide the run and every period. At each sample, all signals are first computed from the
states and recorded. The continuous systems are then integrated together to the next sample, and
last the sampled systems take their `next` values.

Linear plants with up to 100 states and no ranges are stepped exactly while their inputs are held.
Others are integrated by the Dormand-Prince method, or by RODAS where they are stiff. A large stiff
plant runs fastest if states that affect each other are declared near each other.

## Margins

- The loop is opened at the actuator, which must be one signal, or one element of a vector. With
  several actuators, each is opened in turn while the other loops stay closed, and the worst is
  given.
- A `require` on a margin of `nan` fails. A margin of `inf` means that no such change can make the
  loop unstable.
- A signal has settled if it moves by under about 1% of its range in the last tenth of the run. With
  `noise`, its mean is used.
- If the loop rests on a corner of the rules, the slope of one side is used.
- Margins are exact for a continuous loop, and for a sampled controller that drives a continuous
  plant. A sampled loop's margins are approximate if it has several periods, a continuous actuator
  signal, a dead time that feeds a continuous state, or over 24 continuous states. That matters only
  if a period is long compared with the response.

In Python, the simulation's `linearised()` gives the open loop, and takes an `actuator` and a
`case`. The loop's `response([0.1, 1])` takes frequencies in radians per unit of time. Its
`to_control()` hands it to python-control. A continuous dead time then becomes a Padé approximation,
of order `pade=8`, and a loop with several periods becomes frequency response data.
"""

from rulelang.blocks.simulate.check import SETTINGS, check_simulate
from rulelang.blocks.simulate.functions import functions
from rulelang.check.kinds import Kind

SIMULATE = Kind(
    "Wires systems together by equations, and runs them in time.", check_simulate, {"block": SETTINGS}, functions
)
