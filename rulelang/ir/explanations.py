"""Why a call gave its answer, as text and as data.

## Explanations

`--explain --json` gives an explanation as data. In Python, print the result of a block's `explain`, read it by key, or
call its `to_data()`. Every explanation has the keys `block`, `inputs`, `outputs` and `error`. The rest depend on the
kind of block.

| Kind | Shows | Keys |
| --- | --- | --- |
| `fuzzy` | each term's degree, and the rules that fired, strongest first | `used`, `degrees`, `rules`, `unfired`, `nearest` |
| `system` | the state before and after the step, and the blocks that it called | `state`, `next_state`, `signals`, `calls`, `rules`, `timers` |
| `rules` | the rule that answered, and why earlier ones did not | `rules` |
| `tree` | the tests on the way to the leaf | `paths` |
| `knn` | the neighbours and their vote | `neighbours`, `vote` |
| `bayes` | each class's prior, and each input's likelihood | `priors`, `factors`, `probabilities` |
| `svm`, `network` | what each input adds to the answer, compared with a typical value of it | `probabilities`, `effects` |
| `forest`, `vote`, `bag`, `boost` | each member's answer and share of the vote | `members`, `vote` |
| clusters | the distance to each centre | `distances` |
| `logic` | how a row follows from the facts | `derivation` |

- With no answer, `outputs` is empty, `error` says why, and the command's status is 1.
- In a simulation with cases, the changes of mode are those of the worst case. With `--data`, they are a column `why`.
- For a `logic` block, name the relation and give each column a value, as in
  `--block parts.needs a=pump b=bearing --explain`. In its `derivation`, each step is a condition of the nearest earlier
  step that has a smaller `depth`.
- Paths and distances use the inputs as they are after `prepare:`.
- A system explains up to 20 of its calls. A block that reads free text gives only its inputs and result, and a
  recurrent network has no `effects`.
- In JSON, a date is its number of days since 1970-01-01.
- A Sugeno or Tsukamoto rule has its `values`. With a `band`, `lower_degrees` and `lower_strength` are the bottoms of
  the intervals.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from rulelang.ir.display import date_text, display, values_grid
from rulelang.stdlib.graph import Number
from rulelang.support.presentation import Code, Displayed, Grid, Presentation
from rulelang.support.source import printable
from rulelang.syntax.words import write_name

DIGITS = 4  # of degrees, strengths, shares and distances in text; the data has them all
MOST_LINES = 200

# Traces a function of the call's inputs, and gives its numbers for this call, even if the call has no answer.
Probe: TypeAlias = Callable[[Callable[[Sequence[Number]], Sequence[Number]]], Sequence[float]]


class Reasons(NamedTuple):
    """What a kind of block has to tell of one call, in both forms."""

    details: Mapping[str, Any]
    lines: Sequence[str]


NOTHING_MORE = Reasons({}, ["This block has no more to tell than its inputs and result."])


def section(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{title}:"
    yield from (f"  {line}" for line in lines[:MOST_LINES])
    if len(lines) > MOST_LINES:
        yield f"  ... and {len(lines) - MOST_LINES:,} more lines, which the JSON has"


def value_text(value: Any, digits: int = 10, is_date: bool = False) -> str:
    return "missing" if value is None else date_text(value) if is_date else display(value, digits)


def equations(values: Mapping[str, Any], digits: int = 10, dates: Collection[str] = ()) -> list[str]:
    return [f"{write_name(name)} = {value_text(each, digits, name in dates)}" for name, each in values.items()]


@dataclass(frozen=True, repr=False)
class Explanation(Displayed):
    """Print it, or read it by the keys of `to_data()`. A call with no answer has an `error` and no `outputs`."""

    block: str
    inputs: Mapping[str, Any]
    reasons: Reasons
    outputs: Mapping[str, Any]
    error: str | None = None
    dates: Collection[str] = ()  # the inputs whose numbers are days since 1970

    def to_data(self) -> dict[str, Any]:
        call = {"block": self.block, "inputs": dict(self.inputs)}
        return {**call, **self.reasons.details, "outputs": dict(self.outputs), "error": self.error}

    def __getitem__(self, key: str) -> Any:
        return self.to_data()[key]

    def presentation(self) -> Presentation:
        given = [(name, value_text(each, 6, name in self.dates)) for name, each in self.inputs.items()]
        yield Grid("Inputs", ("name", "value"), given, len(given))
        yield Code("", "\n".join(self.reasons.lines))
        yield f"No result. {self.error}" if self.error else values_grid("Result", self.outputs)

    def __repr__(self) -> str:
        result = section("Result", [f"none. {self.error}"] if self.error else equations(self.outputs))
        return "\n".join(
            map(printable, [*section("Inputs", equations(self.inputs, dates=self.dates)), *self.reasons.lines, *result])
        )
