"""The `evaluate` block.

## Which rows are tested

- Folds and holdouts are stratified, so each class keeps its share. A hand-written model is tested
  as it stands.
- `walk_forward(5)` cuts the log into six stretches. It learns from the first and tests on the
  second, then learns from the first two and tests on the third, and so on.
- With a time column, even an ignored one, each fold is a stretch of time, and a holdout is the
  latest stretch. Without `time:`, that column is one that holds dates, or has a name such as `t` or
  `millis` and mostly runs one way. If it is no time of recording, as with dates of birth, write
  `order: shuffled`.
- Groups that follow each other in time are cut into stretches. Others are dealt so that the folds
  have about the same share of each class. `walk_forward` refuses groups whose dates overlap.
- A recurrent network's rows always stay in order.
- `repeat:` needs folds that are drawn at random. If the rows stay in order, or each row or group is
  a fold of its own, they are tested once, with a warning.
- With fewer than ten groups and no `by:`, each group is a fold.
- If 5% or more of the rows are copies, a row and its copies are tested together. Equal rows count
  as copies only if their values are too varied to match by chance.
- A test table that mostly copies the training table is refused. To score on the training rows, name
  that same block in `test(...)`.

## Scores

- A score is computed from all the test rows together. Row weights from a data file count in it, but
  a learner's `weight:` does not.
- A row that was never tested has a missing prediction. With `repeat:`, `predictions` holds only the
  first repeat.

## Tuned copies

The block's inputs and its one output must have the names of the table's columns. A tuning that also
reads another selection of the same rows can't be cross-validated, so use `by: test(...)`.

## Systems

A system is scored by a free run over a log, whether it was fitted or written by hand. `holdout`
takes the end of the log, and `folds` each stretch in turn. If the log has groups, whole experiments
are held out. The first 5% of an experiment gives its starting state, and is not scored. With
several outputs, each has a score such as `score.plant.temperature.rmse`.
"""

from rulelang.blocks.evaluate.check import check_evaluate
from rulelang.blocks.evaluate.settings import SETTINGS
from rulelang.check.kinds import Kind

EVALUATE = Kind(
    "Scores models side by side, on rows that they did not learn from.", check_evaluate, {"block": SETTINGS}
)
