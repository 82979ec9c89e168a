"""An estimator's parameters as the source of a model."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rulelang.blocks import KINDS
from rulelang.blocks.learning.training import MOST_CLASS_CODES
from rulelang.errors import Error
from rulelang.stdlib.data.table import Table
from rulelang.support.wording import suggestion
from rulelang.syntax.words import write_name

DATA, BLOCK = "training_rows", "model"


@runtime_checkable
class Learner(Protocol):
    learner: str
    statements: str
    columns: Mapping[str, str] | None

    @property
    def settings(self) -> Mapping[str, Any]: ...


def data_source(table: Table, columns: Mapping[str, str]) -> str:
    """The checker asks whether whole numbers are IDs or classes. Here the caller has chosen, so they are declared."""
    if not (isinstance(columns, Mapping) and all(isinstance(x, str) for pair in columns.items() for x in pair)):
        raise Error(f'`columns` takes settings by name, as in {{"pump": "scale: nominal"}}, not {columns!r:.60}.')
    declared = {
        each.name: f"scale: {each.scale}"
        for each in table.columns
        if each.labels is None and not each.is_date and _is_doubtful(each.values, each.name == table.target)
    }
    for name, settings in columns.items():
        declared[name] = settings if "scale" in settings or name not in declared else f"{declared[name]}; {settings}"
    lines = (f"  column {write_name(name)} {{ {settings} }}" for name, settings in declared.items())
    return "\n".join([f"data {DATA} {{", *lines, "}"])


def _is_doubtful(values: Any, is_target: bool) -> bool:
    known = values[~np.isnan(values)]
    return not (known % 1).any() and (not is_target or len(np.unique(known)) <= MOST_CLASS_CODES)


def learner_source(estimator: Learner, name: str = BLOCK) -> Iterator[str]:
    """Its block, after those of the learners that it is made of."""
    if not (isinstance(estimator.learner, str) and estimator.learner in KINDS):
        hint = suggestion(str(estimator.learner), KINDS) or 'Name a kind of block that learns, such as "tree".'
        raise Error(f"There is no learner {estimator.learner!r:.60}. {hint}")
    members: list[str] = []
    lines = [] if estimator.settings.get("of") is not None else [f"learn: {DATA}"]
    for setting, value in estimator.settings.items():
        values = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
        for place, each in enumerate(values):
            if isinstance(each, Learner):
                if each.columns:
                    raise Error(f"Give `columns` to the `{estimator.learner}`, since its members share one table.")
                values[place] = f"{name}_{setting}{place + 1}"
                members += learner_source(each, values[place])
        if values:
            lines.append(f"{write_name(setting)}: {', '.join(_written(setting, each) for each in values)}")
    yield from members
    yield "\n".join(
        [f"{estimator.learner} {name} {{", *(f"  {each}" for each in (*lines, estimator.statements or "")), "}"]
    )


def _written(setting: str, value: object) -> str:
    match value:
        case str():
            return value
        case bool() | np.bool_():
            return str(value).lower()
        case Real():
            return repr(float(value)).removesuffix(".0")
        case set() | frozenset() | range():
            return f"{{{', '.join(_written(setting, each) for each in sorted(value, key=_order))}}}"
        case list() | tuple() | np.ndarray():
            return f"[{', '.join(_written(setting, each) for each in value)}]"
    raise Error(f"`{setting}` takes a number, source in a `str`, or a list or set of those, not {value!r:.60}.")


def _order(value: object) -> tuple[bool, Any]:
    """A set's own order changes from one process to the next."""
    return (False, value) if isinstance(value, Real) else (True, str(value))
