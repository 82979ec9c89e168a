"""The `rules` block.

## Writing rules

- Conditions may use constants, functions and other blocks. Inputs and outputs are clamped to their
  declared ranges.
- If `flow` is missing, neither `flow > 5` nor `not flow > 5` holds.
- An output that is true or false is set by `then alarm`. With several outputs, the default sets
  each, as in `default: fan is 0, not alarm`.
- `rulelang check` is exact where inputs are compared with constants. With a formula such as
  `flow - load`, it may miss a useless rule, and can say only that there may be a gap.

## Learned rules

For labels, the method is RIPPER. For numbers it is in the style of M5, and each rule gives a
constant or a linear formula. If the table has a `group`, RIPPER prunes its rules on other groups
than it grew them on, wherever the class occurs in enough groups.

In a saved block, `with [0, 47, 1]` after a rule counts its training rows in each class, in the
order of the output's labels. `probabilities` come from these counts, and a rule with none is
certain of its answer. If the rows had a `weight:`, the numbers are sums of weights. A block with
counts always answers with labels, even if they are `false` and `true`.
"""

from rulelang.blocks.rules.check import KNOWN, check_rules
from rulelang.check.kinds import Kind

RULES = Kind(
    "Crisp IF-THEN rules in order, written by hand or learned. The first that applies answers.",
    check_rules,
    {"block": KNOWN},
    is_readable=True,
    listing="Rules",
)
