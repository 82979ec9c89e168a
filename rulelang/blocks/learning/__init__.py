"""What all kinds of block that predict share. docs/architecture.md has the steps for adding one.

## Training rows

- Rows with no target are not trained on. Learning gives the same result each time, unless you
  change `seed:`.
- A weight of 3 counts as three rows. A column that gives the weights is no input.
- A target of a few whole numbers could be classes or amounts, so state its `scale` as `nominal` or
  `ratio`.
- An input that looks like a row ID must be ignored, or be given a `scale`.
- An input can't be computed from the target of its own row. It may use earlier values, as in
  `lag(demand)`, and the block then takes `demand` as an input too.
- If you expect new labels, say in the data block how to treat them.
  `column maker { unseen: missing }` treats a new maker as unknown, and `{ unseen: other }` treats
  it as the label `other`.

## Preparation

- A step applies to all suitable inputs, or to those that you name, as in `normalize(age, height)`.
- `impute` also takes `by: median`, and `discretize` takes `by: frequency` for bins of equal counts.
- `pca(3)` keeps three components, and `pca(0.95)` those that hold 95% of the variance. Put
  `standardize` before it.
- `words(1000)` keeps the 1,000 commonest words. In scripts with no spaces, such as Thai and Chinese, each two
  letters in a row count as a word.
- Scaling turns a column that was constant in training into 0, whatever its later values.

## Choosing settings

- Every combination is tried by five-fold cross-validation. Arguments can be chosen too, as in
  `adam(rate: 0.001..0.1)`.
- A setting's range is tried at up to 9 values, or 20 whole numbers. If its ends differ by a factor
  of 20 or more, the values are spaced logarithmically.
- `cross_validate` uses ten folds by default.

## The baseline

A model may do up to 1% worse than the baseline on its training rows. The comparison uses the error
rate or the RMSE, or after `drop_outliers` the mean absolute error. A network with both written
weights and `epochs` is taken as an exercise, and is always kept.

## Computed inputs

The formulas that a block keeps may use arithmetic, comparisons, `if`, functions of single numbers,
`def`s, lags and windows. A summary such as `mean(flow)` is fixed at its value in the training data.
Any other column, such as `cumsum(flow)`, stays an input that you must supply.

No formula is kept if the table has only computed columns, if the block reads free text, or if its
windows total more than 5,000 rows. A lag or window also stays an input if a later data block gives
the rows another `time`, `group` or `max_gap`, or if a join repeats them.

With `column inches = length / 25.4` and `ignore: length`, the block takes `length`. The call `m(2)`
could mean either column, so it is refused: write `m(length: 2)`.

On a table, a block with lags starts afresh at each group or gap in time. For live readings, use a
session in Python, `NAME_step` in C, or a call in a `system`, and reset it when a new run begins.

You can write such formulas yourself, in a tree or any block of rules:

```rulelang
rules alarm {
  time stamp { scale: date; max_gap: 60 }
  group run
  column flow
  column fall = rolling_mean(flow, 3) - flow
  input fall
  output state in {ok, fault}
  missing: allowed
  if fall > 1 then state is fault
  default: ok
}
expect alarm(flow: [9, 9, 6]) == ["ok", "ok", "fault"]
```

## Ranges

In a block that you write, `input heat in 0..100` clamps the input before any step of `prepare:`, and
`output power in 0..1` clamps the answer.

## Saved files

- Evaluations, searches and data that is no longer needed are left out. If the run fails, nothing is
  saved.
- A search's result that another block reads, such as `best.x`, becomes a constant called
  `` `best.x` ``.
- A constant that came from data or from `--set` has its value written in.
- A `use`d file that learns is copied in, and paths start from the saved file's folder.
- Each step of `prepare:` has its fitted numbers, as in
  `standardize(heat, mean: [37], deviation: [0.5])`. The others are `normalize(low:, high:)`,
  `impute(values:)`, `discretize(cuts:)`, `pca(mean:, axes:)` and `words(vocabulary:)`.
- If another program's file is called `ready.npz`, the arrays of `ready.model` go in
  `ready.model.npz`.
"""

from rulelang.blocks.learning.definition import Family, LearnedDefinition, PredictorBlock, WrittenDefinition
from rulelang.blocks.learning.interface import Interface, check_interface
from rulelang.blocks.learning.labels import label_syntax
from rulelang.blocks.learning.settings import SETTINGS, is_learned
from rulelang.blocks.learning.training import Training, check_training
from rulelang.ir.edits import Arrays

__all__ = [
    "SETTINGS",
    "Arrays",
    "Family",
    "Interface",
    "LearnedDefinition",
    "PredictorBlock",
    "Training",
    "WrittenDefinition",
    "check_interface",
    "check_training",
    "is_learned",
    "label_syntax",
]
