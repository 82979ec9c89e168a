"""The `hopfield` block.

## Recalling a pattern

```rulelang
hopfield memory {
  pattern cross = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
  pattern corner = [[1, 1, 1], [1, 0, 0], [1, 0, 0]]
}
const spoiled = [1, 1, 0, 1, 1, 1, 0, 1, nan]
expect memory(spoiled).name == "cross"
expect memory(spoiled).pattern == [0, 1, 0, 1, 1, 1, 0, 1, 0]
```

A *cue* is one vector, row after row, with `nan` for unknown units. Patterns may use any two values,
and each number in a cue counts as the nearer one.

The network updates its units in turn until none changes, and a tie leaves a unit as it is. If it
settles on something that was not stored, such as a blend of two patterns, the `name` is `none`.

## Patterns that are not stable

A pattern is *stable* if the network stays in it. An unstable one can never be recalled, so
`rulelang check` warns of it. Hebb's rule holds only a few patterns, and they must be unlike each
other. `algorithm: projection` (the pseudo-inverse rule) holds any patterns, but corrects less noise
as you add more.

A repeated pattern is stored once. The weights are for units of -1 and 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulelang.blocks.hopfield.value import CUE, NAME, NONE, PATTERN, HopfieldBlock, Memory
from rulelang.blocks.learning.settings import FORMAT, FORMAT_VERSION, LEARN, Data, is_learned, verify_uses
from rulelang.blocks.learning.writer import setting
from rulelang.blocks.learning.written import one_of
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, constant, other_statements, read_settings
from rulelang.formats.images import FILE, GREY, PLAIN, Size, image_shape, pixel_names
from rulelang.ir import accepts
from rulelang.ir.blocks import ports_of
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.edits import Arrays, Rewriting
from rulelang.ir.types import BadValue, Type
from rulelang.stdlib.learning.networks.hopfield import RULES, Hopfield
from rulelang.stdlib.limits import MOST_HOPFIELD_UNITS, MOST_PATTERNS
from rulelang.support.source import Span
from rulelang.support.wording import counted, listing, number_text
from rulelang.syntax import tree
from rulelang.syntax.words import normal, write_name

ALGORITHM = Setting(
    "algorithm", one_of(RULES), "hebb", "How the weights are set. `projection` also keeps patterns that are alike."
)
ROWS = replace(LEARN, help="A table with a pattern in each row. Its target names them.")
WIDTH: Setting[int | None] = Setting(
    "width", constant(accepts.whole_in(1, MOST_HOPFIELD_UNITS)), None, "Written: the units in each row of a picture."
)
UNITS: Setting[Any] = Setting(
    "units", constant(replace(accepts.LABELS, description="a vector of labels")), None, "Written: a name for each unit."
)
SETTINGS: tuple[Setting[Any], ...] = (ROWS, ALGORITHM, WIDTH, UNITS, FORMAT)


class _Pattern(NamedTuple):
    name: str
    values: NDArray[np.float64]
    span: Span
    title: str  # for messages


@dataclass(frozen=True)
class HopfieldDefinition(Definition, Rewriting):
    """Storing takes one product of matrices, so it is no job, and `check` can tell what is not stable."""

    type: Type
    value: HopfieldBlock
    is_learned: bool

    def evaluate(self, evaluator: Evaluator) -> HopfieldBlock:
        return self.value

    def extent(self, value: HopfieldBlock, name: str) -> tuple[float, float]:
        return value.memory.levels

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, tree.Declaration]:
        if not self.is_learned:
            return {}
        memory = self.value.memory
        statements: list[tree.Statement] = [
            setting(FORMAT.name, FORMAT_VERSION),
            setting(ALGORITHM.name, memory.network.rule),
        ]
        patterns = memory.patterns
        if shape := image_shape(memory.units, [_channels(patterns)]):
            patterns = patterns.reshape(-1, *shape[:2])
        else:
            statements.append(setting(UNITS.name, arrays.expression(memory.units)))
        statements += [
            tree.Declaration(tree.Name(PATTERN), tree.Name(name), value=arrays.expression(values))
            for name, values in zip(memory.names, patterns, strict=True)
        ]
        return {symbol.declaration.span: replace(symbol.declaration, body=tree.Body(tuple(statements)))}


def _check(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, SETTINGS, scope, "a `hopfield`")
    verify_uses((), (WIDTH, UNITS), settings, scope)
    patterns = _written(declaration, is_learned(settings), scope)
    data = settings[ROWS]
    if scope.has_errors or patterns is None or (is_learned(settings) and data is None):
        return None
    with scope.reporting(data.span if data else declaration.name.span):
        patterns, units = _learned(data) if data else (patterns, _units(patterns, settings))
        _verify_size(len(patterns), len(units))
        values = np.array([each.values.ravel() for each in patterns])
        levels = float(values.min()), float(values.max())
        if levels[0] == levels[1]:
            raise BadValue(
                f"The patterns hold only {number_text(levels[0])}.", "They need two values, such as 0 and 1."
            )
        signs = np.where(values > levels[0] / 2 + levels[1] / 2, 1.0, -1.0)
        if not data and (between := ~np.isin(values, levels)).any():
            stray = patterns[between.any(axis=1).argmax()]
            message = f"{stray.title} holds {number_text(values[between][0])}, besides {_pair(levels)}."
            scope.error(stray.span, message, "A unit has two values. For a grey image, write `image(...) > 0.5`.")
        places = _distinct(patterns, signs, scope)
        patterns = [patterns[each] for each in places]
        network = Hopfield(signs[places], settings[ALGORITHM])
        _warn_of_unstable(patterns, network, scope)
        if network.is_full:
            message = (
                f"{counted(len(patterns), 'pattern')} fill these {len(units):,} units, so no cue would be corrected."
            )
            scope.warn(declaration.name.span, message, "Store fewer patterns, or use more units.")
        block = HopfieldBlock(
            declaration.name.text, Memory(network, tuple(each.name for each in patterns), units, levels)
        )
        return HopfieldDefinition(block.type, block, data is not None)
    return None


def _pair(levels: tuple[float, float]) -> str:
    return " and ".join(map(number_text, levels))


def _verify_size(patterns: int, units: int) -> None:
    if not 2 <= units <= MOST_HOPFIELD_UNITS:
        hint = "Shrink images with `size:` in `images(...)`." * (units > 2)
        raise BadValue(f"A pattern has from 2 to {MOST_HOPFIELD_UNITS:,} units, but these have {units:,}.", hint)
    if patterns > MOST_PATTERNS:
        raise BadValue(f"A network stores at most {MOST_PATTERNS:,} patterns, but these are {patterns:,}.")


def _written(declaration: tree.Declaration, has_data: bool, scope: Scope) -> list[_Pattern] | None:
    patterns, is_complete = [], True
    for each in other_statements(declaration.body):
        if has_data or not (isinstance(each, tree.Declaration) and each.keyword.text == PATTERN):
            hint = "It has either `learn:` or lines such as `pattern stripes = [1, 0, 1, 0]`."
            scope.misplaced(each, "in this `hopfield`", [] if has_data else [PATTERN], hint)
        elif scope.has_form(each, "pattern NAME = [...]", needs="value") and each.value:
            title = f"`{each.name.text}`"
            if (values := scope.constant(each.value, accepts.ARRAY, title)) is None:
                is_complete = False
            elif not np.isfinite(values).all():
                scope.error(each.value.span, f"{title} must hold finite numbers.")
            else:
                patterns.append(_Pattern(each.name.text, values, each.name.span, title))
    return patterns if is_complete else None


def _units(patterns: Sequence[_Pattern], settings: Settings) -> tuple[str, ...]:
    if not patterns:
        raise BadValue("This network has no patterns.", "Write `pattern NAME = [...]`, or `learn:` and a data block.")
    first = next((each for each in patterns if each.values.ndim == 2), patterns[0])
    count = first.values.size
    for each in patterns:
        if each.values.size != count or (each.values.ndim == 2 and each.values.shape != first.values.shape):
            sizes = [" × ".join(map(str, one.values.shape)) for one in (each, first)]
            raise BadValue(f"{each.title} has {sizes[0]} units, but {first.title} has {sizes[1]}.")
    _verify_size(len(patterns), count)
    drawn = first.values.shape[1] if first.values.ndim == 2 else None
    width = settings[WIDTH] or drawn
    if width and (count % width or drawn not in (None, width)):
        raise BadValue(f"{first.title} does not have rows of {counted(width, 'unit')}, as `width` says.")
    if UNITS in settings:
        names = tuple(normal(str(each)) for each in np.ravel(settings[UNITS]))
        if not len(names) == len(set(names)) == count:
            raise BadValue(f"`units` needs {count:,} different names, one for each unit.")
        return _unreserved(names)
    if not width:
        return tuple(each.name for each in ports_of(CUE, count))
    return tuple(pixel_names(Size(width, count // width), _channels([each.values.ravel() for each in patterns])))


def _channels(patterns: ArrayLike) -> Sequence[str]:
    """Only patterns on an image's own scale can take an image as a cue."""
    return GREY if np.min(patterns) >= 0 and np.max(patterns) <= 1 else PLAIN


def _unreserved(units: tuple[str, ...]) -> tuple[str, ...]:
    if taken := {CUE, NAME, PATTERN}.intersection(units):
        raise BadValue(f"A unit can't be called {listing(sorted(taken), 'or')}: the network's own ports are.")
    return units


def _learned(data: Data) -> tuple[list[_Pattern], tuple[str, ...]]:
    table, block = data.table, data.symbol.name
    files = [each for each in table.features if each.name == FILE and each.labels]
    naming = table[table.target] if table.target else next(iter(files), None)
    columns = [each for each in table.features if each not in files]
    _verify_size(len(table), len(columns))
    if naming and not naming.labels:
        hint = f"In `{block}`, write `column {write_name(naming.name)} {{ scale: nominal }}`."
        raise BadValue(f"The target `{naming.name}` names the patterns, so it needs labels.", hint)
    for each in columns:
        if each.labels is not None:
            hint = f"In `{block}`, make it the `target` that names the patterns, or `ignore` it."
            raise BadValue(f"A pattern is made of numbers, but `{each.name}` has labels.", hint)
    for each in (*columns, *filter(None, [naming])):
        if (gaps := ~np.isfinite(each.values)).any():
            raise BadValue(f"`{each.name}` has no value in row {gaps.argmax() + 1} of `{block}`.")
    names = list(map(normal, naming.decoded().tolist())) if naming else [f"row{row + 1}" for row in range(len(table))]
    rows = enumerate(zip(names, np.column_stack([each.values for each in columns]), strict=True), 1)
    patterns = [_Pattern(name, values, data.span, f"`{name}` in row {row}") for row, (name, values) in rows]
    return patterns, _unreserved(tuple(each.name for each in columns))


def _distinct(patterns: Sequence[_Pattern], signs: NDArray[np.float64], scope: Scope) -> list[int]:
    """The places of all but repeats, which would outweigh the other patterns."""
    firsts: dict[bytes, int] = {}
    for place, each in enumerate(patterns):
        first = patterns[firsts.setdefault(signs[place].tobytes(), place)]
        if first.name != each.name:
            scope.error(each.span, f"{each.title} has the same units on as {first.title}.", "Remove one of them.")
        elif each.name == NONE:
            scope.error(each.span, f"`{NONE}` is the answer when no pattern is recalled.", "Rename this pattern.")
    return list(firsts.values())


def _warn_of_unstable(patterns: Sequence[_Pattern], network: Hopfield, scope: Scope) -> None:
    if unstable := [(each, int(flips)) for each, flips in zip(patterns, network.flips, strict=True) if flips]:
        (first, flips), units = unstable[0], network.patterns.shape[1]
        message = (
            f"{first.title} is not stable, so it can't be recalled: {flips:,} of its {units:,} units would change."
        )
        if others := [each.name for each, _ in unstable[1:]]:
            message += f" Nor {'is' if len(others) == 1 else 'are'} {listing(others)}."
        hint = "The patterns are too many or too much alike for Hebb's rule. Write `algorithm: projection`."
        scope.warn(first.span, message, hint)


HOPFIELD = Kind("Stores patterns, and recalls one from a noisy or partial copy.", _check, {"block": SETTINGS})
