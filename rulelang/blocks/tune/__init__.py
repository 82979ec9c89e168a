"""The `tune` block.

## What may change

| `adjust:` | Changes | Within |
|---|---|---|
| `SYSTEM.NAME` | a `param` | its range, which it must have |
| `BLOCK.terms`, `BLOCK.VARIABLE.terms` | the terms of a fuzzy block, or of one variable | see below |
| `BLOCK.rules` | the term that each rule concludes | the output's terms |
| `BLOCK.weights` | each rule's weight | 0.01 to 1, so that no rule is lost |
| `BLOCK.coefficients` | the numbers in linear Sugeno terms | a change of up to the width of the output's range |
| `NETWORK.weights` | all the numbers of a network | ±4 times the largest, or ±4 |

`terms` stretches and squeezes the axis between the terms' corners, and may widen or narrow a curve.
Corners at the ends of the range stay there. Sugeno constants stay within the output's range, and
don't pass each other. It does not change heights, terms that read an input, or variables with a
`band`. If tuning opens a gap where no rule fires, you get a warning.

## The search

- The default budget, for each objective, is 2,000 evaluations plus 1,000 for each adjusted number,
  and at most 100,000 in all. The first 40% goes to the params alone.
- A param whose range spans a factor of 20 or more is searched on a log scale.
- Data, learned blocks and other searches are computed once, not for each candidate.
- Curved Mamdani outputs are slower to tune than straight ones. An objective that can't be compiled
  is far slower.
- Tuning uses many cores best if it reads only metrics, such as `iae`, and no signals.

## Results

A tuning has the members of an `evolve` block. Any name in the file gives its tuned copy too, as in
`tuned.thermostat.gain` or `tuned.morning.overshoot`. In Python, that is
`model["tuned"].thermostat`.

- `before` is NaN if the model as written has no answer.
- With several objectives, `front` is the Pareto front. The tuned copies are a compromise: of the
  points that are no worse than the original, the one nearest to the best in every objective. For
  another point, keep one objective and `require` the others.
- `--save` leaves out the `tune` block, and with a warning any `expect` that no longer holds. A
  tuned `partition` becomes its terms, and a tuned block from a `use`d file is written in.
- Two `tune` blocks that adjust the same block can't both be saved.
- A saved model has only the tuned blocks. One that uses both `pump` and `tuned.pump` is left out,
  with a warning.
"""

from rulelang.blocks.tune.check import SETTINGS, check_tune
from rulelang.check.kinds import Kind

TUNE = Kind(
    "A search for better parameters, terms, rules or weights in other blocks, starting from those written.",
    check_tune,
    {"block": SETTINGS},
    holds_copies=True,
)
