"""Checks `prepare:`: steps to be fitted in a learned block, and steps with their numbers in a written one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rulelang.blocks.learning.definition import explaining
from rulelang.check.scope import Scope
from rulelang.check.settings import label_of, word_of
from rulelang.ir import accepts
from rulelang.ir.types import Accepts, BadValue
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Step, Transform
from rulelang.stdlib.learning.preparation import STEPS, Impute, Pca, Words
from rulelang.stdlib.learning.steps import LABELLED, NUMERIC, heading
from rulelang.stdlib.learning.transforms import TRANSFORMS, encodings
from rulelang.support.wording import counted, listing, suggestion
from rulelang.syntax import tree

_KEPT = Accepts(
    "a share below 1, or a whole number of components",
    accepts.KNOWN.types,
    lambda value: value if isinstance(value, float) and value > 0 and (value < 1 or value.is_integer()) else None,
)
# Each step's options. A number without a name is the first of them.
_OPTIONS: Mapping[str, Mapping[str, Accepts[Any] | tuple[str, ...]]] = {
    "impute": {"by": ("mean", "median", "mode")},
    "discretize": {"bins": accepts.whole_in(2, 1000), "by": ("width", "frequency")},
    "pca": {"keep": _KEPT},
    "words": {"keep": accepts.whole_in(1, 100_000)},
    "drop_outliers": {"beyond": accepts.number_in(0.1, 1000)},
}
_WORDS = ":..."  # ends the name of a column that stands for words not yet known
_SCALES_OF_AVERAGES = {"mean": NUMERIC, "median": (*NUMERIC, "ordinal"), "mode": (*NUMERIC, *LABELLED)}


@dataclass(frozen=True)
class _Written:
    word: str
    unnamed: list[tree.Expression]
    named: dict[str, tree.Expression]


def _parts(written: tree.Expression, known: Mapping[str, Any]) -> _Written:
    function, arguments = tree.as_call(written)
    word = word_of(function) or function.span.text
    if word in STEPS and word not in known:
        raise BadValue(f"`{word}` drops training rows, so it needs `learn:`.")
    if word not in known:
        raise BadValue(f"`{word}` is not a step of preparation.", suggestion(word, known, "The steps are"))
    named = {each.name.text: each.value for each in arguments if each.name}
    unnamed = [each.value for each in arguments if not each.name]
    if len(named) + len(unnamed) < len(arguments):
        raise BadValue(f"An option of `{word}` is given twice.")
    return _Written(word, unnamed, named)


def _columns(word: str, written: Sequence[tree.Expression], table: Table, scales: Sequence[str]) -> list[Column]:
    features = {column.name: column for column in table.features}
    chosen: dict[str, Column] = {}
    for each in written:
        name = label_of(each) or each.span.text
        if name == table.target:
            raise BadValue(f"`{name}` is the target, and `{word}` prepares only inputs.")
        if name not in features:
            raise BadValue(f"There is no input `{name}` to {word}.", suggestion(name, features, "There are"))
        if features[name].scale not in scales:
            hint = f"It needs a column that is {listing(scales, 'or')}."
            raise BadValue(f"`{name}` is {features[name].scale}, which `{word}` can't take.", hint)
        if name in chosen:
            raise BadValue(f"`{name}` is named twice.")
        chosen[name] = features[name]
    return list(chosen.values())


def check_steps(written: Sequence[tree.Expression], table: Table, scope: Scope) -> tuple[tuple[Step, ...], Table]:
    """The steps, and the columns after them as far as those are known without fitting."""
    steps = []
    schema = table.take(np.arange(0))
    for each in written:
        with scope.reporting(each.span):
            steps.append(_step(_parts(each, STEPS), schema, scope))
            schema = after(steps[-1], schema)
    return tuple(steps), schema


def after(step: Step, schema: Table) -> Table:
    """The columns that the step leaves. How many bins, components or words there are may differ once it is fitted."""
    if isinstance(step, Words):
        read = step.chosen(schema)
        return Table(
            tuple(heading(each.name + _WORDS) if each in read else each for each in schema.columns), schema.target
        )
    sample = Table(tuple(_sample(column) for column in schema.columns), schema.target)
    with explaining():
        for transform in (Pca(step.columns, len(schema.columns)) if _is_share(step) else step).fit(sample)[1]:
            schema = transform.on_table(schema)
    return schema


def _is_share(step: Step) -> bool:
    return isinstance(step, Pca) and step.keep < 1


def _sample(column: Column) -> Column:
    return Column(column.name, np.array([0.0, column.labels is None]), column.scale, column.labels)


def _step(parts: _Written, schema: Table, scope: Scope) -> Step:
    word, known, given = parts.word, _OPTIONS.get(parts.word, {}), dict(parts.named)
    names = {column.name for column in schema.columns}
    columns = []
    for each in parts.unnamed:
        is_column = isinstance(each, tree.Text) or (
            isinstance(each, tree.Name) and (each.text in names or each.text not in scope.module.names)
        )
        if (
            is_column
            and label_of(each) not in names
            and isinstance(by := known.get("by"), tuple)
            and word_of(each) in by
        ):
            option = "by"
        elif is_column or not known:
            columns.append(each)
            continue
        else:
            option = next(iter(known))
        if given.setdefault(option, each) is not each:
            raise BadValue(f"`{option}` of `{word}` is given twice.")
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in known:
            raise BadValue(f"`{word}` has no option `{name}`.", suggestion(name, known, "It has"))
        if not isinstance(sort := known[name], tuple):
            options[name] = scope.constant(value, sort, f"`{name}`")
        elif word_of(value) in sort:
            options[name] = word_of(value)
        else:
            raise BadValue(f"`{name}` can't be `{value.span.text}`.", f"It may be {listing(sort, 'or')}.")
    kind = STEPS[word]
    scales = _SCALES_OF_AVERAGES[options["by"]] if kind is Impute and options else kind.scales
    chosen = tuple(column.name for column in _columns(word, columns, schema, scales))
    step = kind(chosen, **{name: value for name, value in options.items() if value is not None})
    if not (read := step.chosen(schema)):
        raise BadValue(f"`{word}` has nothing to work on.", f"It needs an input that is {listing(kind.scales, 'or')}.")
    if isinstance(step, Pca) and step.keep > len(read) and not any(each.name.endswith(_WORDS) for each in read):
        raise BadValue(f"`pca` can't make {step.keep:.0f} components of {counted(len(read), 'column')}.")
    return step


def check_transforms(
    written: Sequence[tree.Expression], schema: Table, scope: Scope
) -> tuple[tuple[Transform, ...], Table]:
    """The transforms, and the columns after them."""
    transforms = []
    for each in written:
        with scope.reporting(each.span), explaining():
            for transform in _transforms(_parts(each, TRANSFORMS), schema, scope):
                schema = transform.on_table(schema)
                transforms.append(transform)
    return tuple(transforms), schema


def _transforms(parts: _Written, schema: Table, scope: Scope) -> list[Transform]:
    word, kind, step = parts.word, TRANSFORMS[parts.word], STEPS[parts.word]()
    needed = [field.name for field in fields(kind)[1:]]
    if set(parts.named) != set(needed):
        usage = ", ".join(["COLUMNS", *(f"{name}: [...]" for name in needed)])
        raise BadValue(f"With no rows to learn from, `{word}` needs its numbers.", f"Write `{word}({usage})`.")
    read = _columns(word, parts.unnamed, schema, step.scales) or step.chosen(schema)
    if not read:
        raise BadValue(f"`{word}` has nothing to work on.", f"It needs an input that is {listing(step.scales, 'or')}.")
    values = [_parameter(name, parts.named[name], read, scope) for name in needed]
    if any(each is None for each in values):
        return []
    make: Callable[..., Transform] = kind
    if word == "encode":
        return encodings(read)
    if word in ("discretize", "words"):
        return [make((column.name,), *values) for column in read]
    return [make(tuple(column.name for column in read), *values)]


def _parameter(name: str, written: tree.Expression, read: Sequence[Column], scope: Scope) -> Any:
    if name == "vocabulary":
        words = scope.constant(written, accepts.LABELS, "`vocabulary`")
        return None if words is None else tuple(np.atleast_1d(words).tolist())
    if name == "values" and isinstance(written, tree.Vector) and len(written.items) == len(read):
        values = [_fill(item, column, scope) for item, column in zip(written.items, read, strict=True)]
        return None if None in values else np.array(values)
    if (array := scope.constant(written, accepts.ARRAY, f"`{name}`")) is None:
        return None
    if not np.isfinite(array).all():
        raise BadValue(f"`{name}` must hold finite numbers.")
    if name == "cuts":
        if array.ndim != 1 or (np.diff(array) <= 0).any():
            raise BadValue("`cuts` must be a vector of rising numbers.")
    elif array.shape[-1] != len(read) or array.ndim != 1 + (name == "axes"):
        each = " in each row" * (name == "axes")
        raise BadValue(f"`{name}` needs {counted(len(read), 'number')}{each}, one for each column.")
    elif name == "values" and any(column.labels for column in read):
        raise BadValue("`values` needs a label for each column of labels.")
    return array


def _fill(written: tree.Expression, column: Column, scope: Scope) -> float | None:
    if column.labels is None:
        return scope.constant(written, accepts.KNOWN, f"The value for `{column.name}`")
    if (label := label_of(written) or written.span.text.strip('"')) not in column.labels:
        raise BadValue(f"`{column.name}` has no label `{label}`.", suggestion(label, column.labels, "It has"))
    return float(column.labels.index(label))
