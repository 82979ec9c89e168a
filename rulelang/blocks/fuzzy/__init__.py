"""The `fuzzy` block.

## Terms

- `partition` puts the first and last peaks on the ends of the range. With `outside: extend`, those
  terms stay at 1 beyond it.
- A shape may depend on inputs, as in `ramp(limit, limit + 2)`.
- An input needs no range, but an output with shapes does. Its shapes are cut off at the ends of
  that range.
- On a vertical edge, the degree is 1.
- A Sugeno term may read other outputs as well as the inputs. It sees the inputs after clamping.

## Rules

- In a condition, `not` is applied first, then `and`, then `or`.
- Hedges apply from right to left, and may wrap a whole condition, as in `very(a is x or b is y)`.
- A rule may conclude several outputs, joined by `and`. A hedge in a conclusion changes the term's
  shape.
- A condition on an output reads how strongly the rules above it concluded that term.
- A setting on the block applies to every variable that does not set its own.

## Answers

- Answers are within 1e-6 of the output's range, however narrow the terms are. With straight sides,
  `min` or `product` implication, and `max` or `sum` aggregation, type-1 answers are within 1e-9.
- `mean_of_max` is the mean of all the highest points. `bisector` is the first point with half the
  area on its left. For both, a difference under one part in 1e13 is a tie.
- `aggregation: sum` may exceed 1.
- An input that is NaN or infinite is an error. So is such an output, unless it has `default: nan`.
- `default: nearest` measures each input's distance as a share of its range.
- `default: previous` remembers the last answer down the rows of a table or array, and in a session,
  but not between separate calls.
- An input's `default` also replaces an unknown label, unless the input says `unseen: error`, as it
  does in a saved block.

## Interval type-2

In a block with a `band`, the interval of answers is found by Karnik-Mendel type reduction. A rule
for an output with labels counts with the middle of its interval. Such a block exports to C, but not
to other programs' fuzzy formats.

Where the lower set of a Mamdani output is empty, the interval is all that the upper set covers. A
Gaussian covers the whole range, so the answer is then the middle of the range.

## Learning rules

The default method, `evolve`, breeds rules by mutation and crossover, tunes terms and weights by
their derivatives, and drops rules that no longer help. A rule has at most three conditions. On a
long table it searches with 4,000 rows, favouring rare classes, and finishes with 20,000.

- A missing number counts as the mean, and a missing label as the commonest. If a dead sensor is
  itself a sign of a fault, add a column such as `column lost = is_missing(flow)` to the data.
- Inputs are clamped to the range of the training rows. Rules keep the columns' own units, so
  `prepare:` accepts only `drop_duplicates` and `drop_outliers`.
- A saved rule's comment counts training rows. The rule covers a row if its condition is at least
  half true there. For a numeric target, it is right if it brings the answer nearer to the truth.

If you write some of the terms and rules yourself:

- An input with your terms gets no others. Your rules may also use `very_low`, `low`, `medium`,
  `high` and `very_high` without defining them.
- One learned rule can't outweigh a full-weight rule of yours, but several together can. Your rules
  count towards `max_rules` and `max_conditions`.
- For a numeric target, all rules then conclude terms of the output. The answer is their weighted
  mean, or their centroid if the terms are shapes.

In the textbook methods, the nearest rule answers where none fires.

| `algorithm` | Predicts | Makes one rule for each |
|---|---|---|
| `wang_mendel` | labels, numbers | cell of a grid of triangular terms, if it contains rows |
| `anfis` | numbers | cell of a grid of Gaussian terms. Each rule has a linear formula |
| `cmeans` | labels, numbers | fuzzy cluster |
| `tree` | labels, numbers | leaf of a decision tree, whose thresholds become ramps |

Wang-Mendel settles a conflict between rows by the conclusion with the greatest total degree. ANFIS
alternates least squares for the formulas with gradient descent for the terms. Its grid uses only
the most useful inputs, to stay within `max_rules` or 400 coefficients.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulelang.blocks.fuzzy import settings
from rulelang.blocks.fuzzy.check import check_fuzzy
from rulelang.blocks.fuzzy.terms import functions
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting
from rulelang.syntax import tree

_WRITTEN = {
    "block": settings.OF_BLOCK,
    "input": settings.OF_INPUT,
    "output": (*settings.OF_OUTPUT, settings.SHARPNESS),
    "rules": settings.OF_RULES,
}


class _Settings(Mapping[str, Sequence[Setting[Any]]]):
    """Those of learning are loaded only when asked for, so that a written block starts quickly."""

    def __getitem__(self, place: str) -> Sequence[Setting[Any]]:
        from rulelang.blocks.fuzzy.learned import SETTINGS

        return (*_WRITTEN[place], *(SETTINGS if place == "block" else ()))

    def __iter__(self) -> Iterator[str]:
        return iter(_WRITTEN)

    def __len__(self) -> int:
        return len(_WRITTEN)


def _check_member(declaration: tree.Declaration, scope: Scope) -> Any:
    from rulelang.blocks.fuzzy.member import check_member

    return check_member(declaration, scope)


FUZZY = Kind(
    "Fuzzy variables and IF-THEN rules, written or learned: Mamdani, Larsen, Sugeno or Tsukamoto.",
    check_fuzzy,
    _Settings(),
    functions,
    is_readable=True,
    listing="Rules",
    check_member=_check_member,
)
