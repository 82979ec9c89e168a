"""The `vote`, `bag`, `boost` and `forest` blocks.

## Members

- A `vote` or `bag` answers with its members' mean. A `boost` takes a weighted vote, or for numbers
  a weighted median.
- Without `of:`, the members are trees. A `boost` uses trees of one split for labels, and three
  splits deep for numbers.
- Boosting is AdaBoost (SAMME for labels, R2 for numbers). It stops early at a member that is
  perfect, or no better than chance.
- A recurrent network can't be a member.
- A saved `vote`, `bag` or `boost` has its members written inside its braces, where you may also
  write your own. They share its inputs and output.
- A `fuzzy` member declares its own inputs and output. That output has the ensemble's name for it,
  and the same labels.

## Forests

Each tree learns from its own random sample of the rows, and each split chooses among a few random
inputs. scikit-learn grows the forest, but is not needed to run it.

`out_of_bag` is the accuracy for labels, and R² for numbers. A table with a time column or groups
gets no such score, because neighbouring rows would give the answers away. Use `evaluate` there. If
the table has copied rows, the score is that of a forest grown without the copies.
"""

from rulelang.blocks.ensembles.committees import BAG, BOOST, VOTE
from rulelang.blocks.ensembles.forest import FOREST

__all__ = ["BAG", "BOOST", "FOREST", "VOTE"]
