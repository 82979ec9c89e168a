"""A callable block as a C source file and its header.

## C

The code is also valid C++, and needs only `<math.h>`. It has no globals that change, and every loop has a fixed limit.
The header gives the range of each input and output.

- A continuous system can't be exported, nor can a block that reads free text or calls Python.
- A system's labels are enums, and its truths are `bool`s. Other blocks' labels are numbers with macros, such as
  `triage_bearing_warm`. Pass `NAN` for a missing value.
- Names that C can't take are changed, so `flow rate` becomes `flow_rate`. If a name such as `ADC` is also a macro on
  your board, fill the struct by position.
- The `.c` file compiles only with the header that was written with it, so you can't mix two versions by mistake.
- A block with state steps once in every `NAME_PERIOD`, which is 0 if the model gives no period. A fuzzy block with
  `default: previous` has state too. To save the state, copy the whole struct.
- A delay stores one number for each sample, and a longer delay does not make the step slower. A rolling window reads
  all of its rows at each step.
- The `main` of `--self-test` makes up to 64 calls, and returns 0 if all agree with the model. Define `NAME_QUIET` if
  the board has no `printf`.

### With `--params`

Every system then has a state and a `NAME_step`, with a struct of params and four more functions.

| Function | Does |
|---|---|
| `NAME_default_params(&params)` | fills in the model's values. `NAME_reset` goes back to these |
| `NAME_check_params(&params)` | gives `NAME_BAD_INPUT` if one is not allowed |
| `NAME_set_params(&state, &params)` | checks and applies them. Call it between steps, never from an interrupt |
| `NAME_start(&state, &params)` | checks them, and resets the state with them |

`--params` does not work with `--integer`. The checks of `--float` and `--self-test` cover only the model's own values.
With `--float`, a limit such as `1e300` starts as `1e30`.

### With `--float`

A float holds about 7 digits. `convert` checks every threshold, tries 1,024 calls in both precisions, and tries the
values that states reach in a billion steps, also after timers have run out and in other modes.

- Timers, integrators and slow filters are kept as compensated sums, which hold about 14 digits. A timer that adds a
  millisecond at each step is still within 1e-4 after a year.
- A timer that lands exactly on its threshold may run out one step apart from the model's. Counting whole steps is
  exact.
- A test such as `now - start > 5` returns `NAME_BAD_INPUT` once `now` is too large. The header gives the limit.
- A call returns `NAME_UNDEFINED` if all the rules that fire are weaker than 1e-34, which is 12.5 sigmas out on a
  Gaussian.
- Two inputs that agree to 7 digits get the same answer, even if a threshold lies between them.
- A number too large for a float is refused, unless it is only a limit, such as `high = 1e300`.
"""

from rulelang.formats.c.source import export

__all__ = ["export"]
