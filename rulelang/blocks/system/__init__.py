"""The `system` block.

## Signals

- A system has derivatives or `next`s, not both. One with no state is a plain function, which
  anything can call.
- `y = ...` names a value. `output y in 0..1 = ...` clamps a result, and a state stays within its
  range too.
- `input load = 0` may be left out by a call or a simulation. A table and C must still give it.
- A state must start within its range. That holds in every case of a simulation, and in tuning too.
- A `require` is a condition that the params, or the signals at each step, must meet.
- An input, output or state that is NaN or infinite stops the step with an error.
- A signal may depend on itself only through a state. Otherwise it is an *algebraic loop*, which
  `check` refuses.

## Vectors

Inputs, outputs, states and params may be vectors, as in `input flows[3] in 0..10` or
`param gains = [1, 2, 3]`. A range applies to each element. For a state-space model, make the state
a vector: `x' = dot([[0, 1], [-4, -2]], x) + [0, 1] * u`.

- A table has the columns `flows[0]`, `flows[1]` and so on, and C has an array.
- A call on a data block, as in `mixer(tests)`, takes those columns too.
- An input has at most 1,000 elements.
- A copy or `--set` must keep a param's size. If a system uses something learned, give a vector
  output its size: `output dosed[3] = ...`.

## Transfer functions

- A `transfer` starts at rest, and any of its numbers may be a param. To tune or vary a time
  constant, give it a range above 0.
- With a `period`, it is sampled with a zero-order hold, and can be exported to C.
- A dead time need not be a whole number of steps. A sampled one needs a range if it may exceed 500
  periods.
- A derivative needs a filter, as in `s / (0.01 * s + 1)`.
- A fixed param of 0 may switch off a derivative, or any lag but the last.
- A factor cancels if it is written the same way above and below the line, as when you write out
  G / (1 + G).
- For several inputs or dead times, add up several calls.

## Copies and calls

- To give a copy's param a range for tuning, declare it again in the copy: `param kp = 3 in 0..10`.
- Each call of a system has its own state, and must run at every step. So it can't stand in a `def`,
  or after `then`, `else`, `and` or `or`. Give it a name, and use the name there.
- A called system with state must be continuous if the caller is. Otherwise it needs the caller's
  period, or a multiple of it. To join a sampled controller to a continuous plant, use a simulation.
- A slower system runs at the first step, and then once in each of its periods. It holds its outputs
  in between, and the pair exports as one block.
- The library's `delay` needs a `time` of at least one period. Its `pid` starts inside its limits,
  and has no derivative kick at the first step.

## Modes and timers

- A state has either rules or a `next` formula, not both. A rule may change several states, as in
  `then mode is running and starts is starts + 1`.
- Inside the system, labels need no quotes, as in `mode in {idle, fault}`. In a simulation or an
  `expect`, quote them.
- On the command line and in tables, a truth is `true` or `false`. An input also takes `1`, `0`,
  `yes`, `no`, `on` and `off`.
- Timers count whole steps, so they don't drift. The time may be a param or a signal, and is rounded
  up to a whole number of periods.
- `rulelang check` warns of a mode that can't be reached or can't be left, and of a rule that can
  never apply. If a mode is meant to be final, write a rule such as
  `if mode is fault then mode is fault`.
- That check assumes that inputs can take any value in their ranges. So a warning is certain, but
  your real plant may still never reach some mode.

## Fitting a log

The fit minimises the squared error of a *free run*, in which the model gets only the logged inputs.
The report names any number that stopped at the end of its range. It also says if the errors look
like a drift, or a load that was not logged. If a system has a `period` and the log keeps to it, a row
whose time is a little early or late counts for the nearest step.

- Dates are counted in seconds. An input holds its value until the next is given, and an empty
  output is skipped. An input outside its declared range is clamped, with a warning.
- A spike must leap by over half of the output's range and come back, with no cause in the inputs.
  In a log for scoring, clear the cells of any fault yourself.
- Experiments share the fitted numbers, and each has its own starting state.
- The fit is refused if an output never changes, or if nothing stands out from the noise. The inputs
  may stay still only with your own equations, as in a cooling test.
- `±` allows for errors that last for many rows.

With your own equations:

- Params are fitted from their written values, and from several other starts that `seed:` chooses.
  No more starts are tried once the errors that are left look like noise.
- The starting state is fitted too, if the log disagrees with the one that you wrote.
- An output that is not in the log is not fitted.
- In continuous equations, a dead time may act only on the inputs, or on a formula of them.

With none, the forms are compared by cross-validation:

- `first_order` has the params `offset`, `gain`, `time_constant` and `dead_time`. `second_order`
  adds `damping`, so it may oscillate.
- `linear` has up to four states for one output, and two more for each further output. A state is
  added only if it takes away more error than chance would, by Schwarz's criterion. One that grows
  within the log must also halve the error.
- `fuzzy` is a linear model, with up to five rules that correct it where a signal is high or low.
- For those two, the report gives the response to a small step from rest. With rules, it does so at
  15%, 50% and 85% of each input's logged range, with the other inputs at their medians. It leaves out
  a level at which the model does not come to rest within the range of the log.
- A pair of states that oscillates has one time constant and a damping. The gain of an output that
  integrates, such as a level, is its rate. A time constant of over twice the log's length counts as
  integrating. Leads are not listed, and a short dead time may be fitted as a lead or a lag.
- In `linear` and `fuzzy`, an input has one dead time for all outputs, so a further delay of one output
  shows as more time constants. `first_order` and `second_order` have a dead time for each path.
- Every form also has `gain_factor` and `speed_factor`, both 1. So
  `vary plant.gain_factor in 0.8..1.2` tries a loop on weaker and stronger plants.
- `offset` is the output at rest, with the inputs as in the log's first row. For a level or a
  position it is the mean, and the report gives the inputs that hold it there.
- With several inputs or outputs, params have names such as `gain_level_pump`.
- The forms are continuous. To export a plant to C, give `first_order` or `second_order` a
  `period:`.
"""

from rulelang.blocks.system import declarations, timers, transfer
from rulelang.blocks.system.learned import SETTINGS
from rulelang.blocks.system.learned_check import check_learning
from rulelang.check.kinds import Kind

SYSTEM = Kind(
    "Something with state: a plant or a controller, continuous or discrete.",
    check_learning,
    {"block": (*declarations.OF_BLOCK, *SETTINGS), "input": declarations.OF_INPUT},
    transfer.functions | timers.functions,
    listing="Equations",
)
