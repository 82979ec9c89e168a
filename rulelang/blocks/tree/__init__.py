"""The `tree` block.

## Writing a tree

| A branch that starts with | Takes |
|---|---|
| `sunny`, `3` | that label or number |
| `< 5`, `<= 5`, `> 5`, `>= 5`, `!= 5` | values that pass the comparison |
| `5..10` | the range, with both ends |
| several of these, with commas | any of them |
| `otherwise` | everything else |

- An output with no labels is a number. Inputs are clamped to their declared ranges. To compare
  labels with `<`, give the input `{ scale: ordinal }`.
- `rulelang check` makes sure that every branch can be reached.
- A leaf may count its training rows, as in `good with 30`, or with a count for each label,
  `bad with [9, 1]`. The tree's probabilities come from these counts, and a leaf `with 0` has its
  parent's.
- With `missing: allowed`, a missing value goes down every branch, in proportion to the counts.
- Braces nest at most 100 deep. A deeper tree ends a branch with `-> subtree NAME`, and continues in
  `subtree NAME { split ... }`.
- A tree with no splits is written `always -> good`.

## Learning a tree

| `algorithm` | Chooses splits by | Prunes by |
|---|---|---|
| `c45`, the default for labels | gain ratio | a pessimistic estimate of the error |
| `id3` | information gain | dropping splits that correct no training row |
| `regression`, the default for numbers | squared error | cost-complexity, with cross-validation |

- In learning, a column of unordered labels gets a branch for each. Any other column is cut in two.
- In learning, a row's weight counts as that many rows. Weights that average less than 1 are scaled
  to average 1.
- The cross-validation for pruning keeps groups whole, or with `time:` holds out stretches of the log.
- `c45` grows the same trees as Weka's J48, except where two splits are almost equally good, or
  values lie within 0.00001 of each other. J48 treats such values as equal, so its tree depends on
  the units.
"""

from rulelang.blocks.learning import SETTINGS
from rulelang.blocks.tree.definition import LEARNING_SETTINGS, check_tree
from rulelang.blocks.tree.functions import functions
from rulelang.check.kinds import Kind

TREE = Kind(
    "A decision or regression tree, written by hand or learned.",
    check_tree,
    {"block": (*SETTINGS, *LEARNING_SETTINGS)},
    functions,
    is_readable=True,
    listing="Rules",
)
