"""A callable block as C with no floating point.

## Integer C

Labels and truths are passed as they are. An input can't be missing, and one that says `outside: extend` is a bad input
outside its range. The period is `NAME_PERIOD_MICROSECONDS`, which may have a fraction. A delay takes 4 bytes of state
for each sample.

### Scales

Two kinds of input need no declared range. Hold their readings within the ends that the header gives.

- One that is only compared with constants, as in a tree, takes its scale from those.
- A measure that is subtracted from a reference with a range, as in a designed controller, can reach at least twice the
  reference's largest size. A range of its own gives a smaller error.

The range of every value is proved for all inputs, and gives it 16, 32 or 64 bits. Where no limit of a state can be
proved, it gets one with room to spare from trial runs. The header then names it, and a step that would pass that limit
returns `NAME_UNDEFINED`.

### The stated error

The header gives the worst error of each output, and the share of calls that gave another label or status. `convert`
compares the code with the interpreter in 200,000 random calls, or in 48 runs of 2,000 steps. It then searches for worse
calls, also after long timers and in long runs. To the worst that it finds, it adds the error at which slow filters
would settle, and then a quarter.

- The figure is no proof, and it leaves out the rounding of your own inputs.
- The runs have no plant, so rounding adds up in an integrator, and longer runs can pass the figure. Feedback removes
  that drift.
- An input is compared with a constant exactly. A computed value within rounding of a threshold may fall on its other
  side.

### What is refused

- An input with no range, or a range that is narrow for its size. Declare one, or measure from a nearer zero.
- A state that grows without end. `clamp` it.
- A state that ramps in steps too small for its range, so that rounding would change its rate by more than 1%. Running
  hours and flow totals are often like this. Count whole steps, narrow the range, or use `--float`.
- A test such as `x == 0.1`, of an input whose scale can't hold that number. Test with `<` and `>`.
- A division by a number that may pass through 0. Narrow its range.
- A defuzzifier other than `centroid` and the weighted ones, type-2 terms, `default: previous` and `lag`. Use `--float`.
- A forest, a network, a table of more than 256 points, a dead time that varies, `mod`, or a function such as `atan2` of
  two changing numbers. Use `--float`.
- An error above 5% in more than one call of 1,000, or another label or status in more than one of 100. Widen the terms,
  since a degree below 1/8,192 counts as 0. Rules learned by `cmeans` or `wang_mendel` often need `--float`.

Some fuzzy outputs are summed at 64 places, which takes more than 10 KB of flash. These are the ones with an aggregation
other than `max` or `sum`, and those with `product` implication in which three terms overlap.
"""

from rulelang.formats.c.integer.source import export_integer

__all__ = ["export_integer"]
