"""Checks an `evaluate` block: its models must predict the same thing, and its test rows must suit them all."""

from dataclasses import replace

import numpy as np

from rulelang.blocks.evaluate.definition import EvaluateDefinition, rows_to_part
from rulelang.blocks.evaluate.models import (
    Model,
    TunedCopy,
    Written,
    completed,
    data_of,
    fits_of,
    inputs_of,
    is_sequential,
    target_of,
)
from rulelang.blocks.evaluate.results import evaluation_type
from rulelang.blocks.evaluate.retuning import parted_sources
from rulelang.blocks.evaluate.settings import BY, MODELS, ORDER, POSITIVE, SEED, SETTINGS
from rulelang.blocks.learning import LearnedDefinition
from rulelang.blocks.learning.definition import explaining
from rulelang.blocks.learning.settings import Data, forbid
from rulelang.check.scope import Scope
from rulelang.check.settings import (
    other_statements,
    read_settings,
    values_span,
)
from rulelang.ir.declarations import Definition, Symbol
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import is_newest_first
from rulelang.stdlib.learning.evaluation import with_all_labels
from rulelang.stdlib.learning.learner import matched, with_target
from rulelang.stdlib.learning.limits import verify_fits, verify_size
from rulelang.stdlib.learning.overlap import overlap
from rulelang.stdlib.learning.splits import Folds, Holdout, Method, Parting, WalkForward
from rulelang.stdlib.limits import MOST_CELLS, MOST_CLASSES
from rulelang.support.wording import counted, listing, suggestion
from rulelang.syntax import tree


def check_evaluate(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, SETTINGS, scope, "an evaluate block")
    for statement in other_statements(declaration.body):
        scope.misplaced(statement, "in an evaluate block", [], "It holds settings, such as `models:` and `by:`.")
    if scope.has_errors:
        return None
    name, symbols, method = declaration.name, settings[MODELS], settings[BY]
    if not symbols:
        scope.error(name.span, f"`{name.text}` has no models to score.", "Write `models: NAME, NAME`.")
        return None
    spans = {each: values_span(setting) for each, setting in settings.written.items()}
    models = {each: model for each, model in symbols.items() if not isinstance(model, Symbol)}
    if len(models) < len(symbols):
        from rulelang.blocks.evaluate.free_runs import free_runs

        forbid((POSITIVE, SEED, ORDER), "does nothing for systems", settings, scope)
        with scope.reporting(spans.get("by", spans["models"])):
            if models:
                message = f"{listing(models)} can't run freely over a log, as a system does."
                raise BadValue(message, "Evaluate them apart.")
            if isinstance(method, WalkForward):
                raise BadValue(
                    "`walk_forward` is not for systems.", "Use `holdout`, which tests on the end of the log."
                )
            systems = [each for each in symbols.values() if isinstance(each, Symbol)]
            return free_runs(name.text, systems, method if BY in settings else None)
        return None
    with scope.reporting(spans["models"]):
        data = _shared_data(models, method)
    if scope.has_errors:
        return None
    target, shared = target_of(next(iter(models.values()))), ""
    with scope.reporting(spans.get("by", name.span)):
        if BY not in settings and data and (groups := rows_to_part(models, data).groups):
            method = Folds(max(2, min(Folds.count, len(np.unique(groups.values)))))
        rows = _test_rows(models, method, data, target)
        target = with_all_labels(target, [*map(target_of, models.values()), rows.table[str(rows.table.target)]])
        if len(target.labels or ()) > MOST_CLASSES:
            raise BadValue(f"`{target.name}` has more than {MOST_CLASSES:,} classes, too many to score.")
        if isinstance(method, Data):
            shared = _overlap(models, rows, scope)
        else:
            _verify_work(models, method, len(rows.table), len(target.labels or ()))
    has_memory = any(map(is_sequential, models.values()))
    if ORDER in settings and isinstance(method, Data):
        scope.error(spans["order"], "`order` does nothing with `by: test`.", "Remove it.")
    elif settings[ORDER] is False and has_memory:
        scope.error(spans["order"], "A model here remembers earlier rows, so they can't be shuffled.")
    elif settings[ORDER] is False and isinstance(method, WalkForward):
        scope.error(spans["order"], "Walking forward needs the rows in order, so they can't be shuffled.")
    positive, labels = settings[POSITIVE], target.labels or ()
    if positive is not None and positive not in labels:
        hint = suggestion(positive, labels, "They are") or "It holds numbers, so remove `positive`."
        scope.error(spans["positive"], f"`{positive}` is not a label of `{target.name}`.", hint)
    if scope.has_errors:
        return None
    copies = {each: model for each, model in models.items() if isinstance(model, TunedCopy)}
    type = evaluation_type(list(models), target, {each: (x.tuning.name, x.name) for each, x in copies.items()})
    if isinstance(method, Data):
        return EvaluateDefinition(type, name.text, models, rows, data or rows, target, positive, shared, {})
    with scope.reporting(spans.get("by", name.span)), explaining():
        order = (has_memory and not is_newest_first(rows.table)) or settings[ORDER]
        parting = Parting(method, rows_to_part(models, rows), settings[SEED], order)
        if parting.table.groups or isinstance(method, WalkForward):
            next(parting.repeats())  # which refuses rows that can't be parted so
        if isinstance(method, Folds | Holdout) and method.repeat > 1 and parting.is_fixed:
            # Counting the same folds again would make the scores look surer than they are.
            one = f"`{parting.table.groups.name}`" if parting.table.groups else "row"
            cause = "The rows stay in order" if parting.in_order else f"Each {one} is a fold of its own"
            message = f"{cause}, so every repeat would test the same rows. They are tested once."
            scope.warn(spans["by"], message, "Remove `repeat`.")
            parting = replace(parting, method=replace(method, repeat=1))
        sources = {each.tuning: parted_sources(each, rows) for each in copies.values()}
        return EvaluateDefinition(type, name.text, models, parting, rows, target, positive, shared, sources)
    return None


@explaining()
def _verify_work(models: dict[str, Model], method: Method, rows: int, classes: int) -> None:
    fits = sum(map(fits_of, models.values()))
    hint = "Use fewer folds or repeats, or smaller ensembles."
    verify_fits(fits * method.count * method.repeat, rows, hint)
    tested = method.repeat * rows * (method.share if isinstance(method, Holdout) else 1)
    verify_size("The answers to keep", tested * (classes + 2) * (len(models) + 1), MOST_CELLS, hint)


def _shared_data(models: dict[str, Model], method: Method | Data) -> Data | None:
    """What the first model that learns learns from."""
    (first, one), *_ = models.items()
    for name, model in models.items():
        if (
            isinstance(x := model.original if isinstance(model, TunedCopy) else model, Written)
            and len(x.fitted.outputs) > 1
        ):
            raise BadValue(f"`{name}` has several outputs, and an evaluation scores one.")
        ours, theirs = target_of(one), target_of(model)
        if ours.name != theirs.name or (ours.labels is None) != (theirs.labels is None):
            targets = [f"{'labels' if each.labels else 'numbers'} for `{each.name}`" for each in (ours, theirs)]
            raise BadValue(f"`{first}` predicts {targets[0]}, but `{name}` {targets[1]}.", "Evaluate them apart.")
    sources = list(filter(None, map(data_of, models.values())))
    for other in sources[1:] if not isinstance(method, Data) else ():
        ours, theirs = (with_target(each.table)[target_of(one).name] for each in (sources[0], other))
        if not np.array_equal(ours.values, matched(theirs, ours).values):
            names = listing([sources[0].symbol.name, other.symbol.name])
            raise BadValue(f"{names} have different rows, so they can't share folds.", "Use `by: test(DATA)`.")
    return sources[0] if sources else None


def _test_rows(models: dict[str, Model], method: Method | Data, data: Data | None, target: Column) -> Data:
    rows = method if isinstance(method, Data) else data
    if rows is None:
        raise BadValue("None of these models learns, so there are no rows to part.", "Write `by: test(DATA)`.")
    for name, model in models.items():
        if not isinstance(model, LearnedDefinition) or rows is method:
            own = rows if rows is method else data_of(model) or rows
            own = replace(own, table=completed(model, own.table))
            _verify_columns(name, [*inputs_of(model), target_of(model)], own)
            _verify_no_gaps(name, model, own)
    table = with_target(replace(rows.table, target=target.name))
    needed = method.count if isinstance(method, Folds) else 1 if isinstance(method, Data) else method.count + 1
    if len(table) < needed:
        message = f"`{rows.symbol.name}` has {counted(len(table), 'row')} with a target, and this needs {needed:,}."
        raise BadValue(message, f"Write `by: folds({len(table)})`." if len(table) > 1 else "")
    return replace(rows, table=replace(rows.table, target=target.name))


def _overlap(models: dict[str, Model], rows: Data, scope: Scope) -> str:
    """Tells the report how many test rows are training rows too. A copy of the training table is refused."""
    learners = {name: data for name, each in models.items() if (data := data_of(each))}
    test = with_target(rows.table)
    overlaps = {
        name: overlap(_as_read(models[name], each.table), _as_read(models[name], rows.table))
        for name, each in learners.items()
    }
    copied = [name for name, each in overlaps.items() if each.is_copy]
    if any(each.symbol is rows.symbol for each in learners.values()):
        for name in copied:
            message = f"`{name}` learns from these very rows, so its scores will be too good."
            scope.warn(rows.span, message, "Use `by: folds(10)`, or other rows.")
        return f", which are the training rows of {listing(copied)}"
    for name in copied:
        block, source = rows.symbol.name, learners[name].symbol.name
        message = (
            f"`{block}` repeats `{source}`, which `{name}` learns from: "
            f"{overlaps[name].rows:,} of its {counted(len(test), 'row')} are there too."
        )
        hint = f"Test on other rows, or use `by: folds(10)`. To score the training rows, write `by: test({source})`."
        raise BadValue(message, hint)
    most = max((each.rows for each in overlaps.values()), default=0)
    return f", {most:,} of them also among the training rows" * bool(most)


def _as_read(model: Model, table: Table) -> Table:
    """The model's inputs and its target, in the rows that have one."""
    names = {each.name for each in (*inputs_of(model), target_of(model))}
    table = completed(model, table)
    return with_target(replace(table, columns=tuple(each for each in table.columns if each.name in names)))


def _verify_no_gaps(name: str, model: Model, rows: Data) -> None:
    """A block must not be scored on an answer that it would refuse to give."""
    own = model.original if isinstance(model, TunedCopy) else model
    table = with_target(replace(rows.table, target=target_of(model).name))
    for column in own.required if isinstance(own, Written) else ():
        if count := int(np.isnan(table[column].values).sum()):
            message = (
                f"`{column}` is missing in {counted(count, 'row')} of `{rows.symbol.name}`, and `{name}` needs it."
            )
            raise BadValue(message, f"Add `missing: allowed` to `{name}`, or leave those rows out with `where:`.")


def _verify_columns(model: str, wanted: list[Column], rows: Data) -> None:
    columns, block = {column.name: column for column in rows.table.columns}, rows.symbol.name
    if lacking := [each.name for each in wanted if each.name not in columns]:
        hint = suggestion(lacking[0], columns.keys() - {each.name for each in wanted})
        raise BadValue(f"`{block}` has no column {listing(lacking, 'or')}, which `{model}` needs.", hint)
    for like in wanted:
        column = columns[like.name]
        if np.isnan(column.values).all():
            continue
        if like.labels is None:
            is_alike = column.labels is None
        elif like.scale == "text":
            is_alike = column.labels is not None
        else:
            is_alike = column.labels is not None or not np.isnan(matched(column, like).values).all()
        if not is_alike:
            here, there = ("numbers", "labels") if column.labels is None else ("labels", "numbers")
            raise BadValue(f"`{like.name}` holds {here} in `{block}`, but {there} for `{model}`.")
        if like is wanted[-1] and np.isnan(matched(column, like).values).all():
            hint = f"Its labels are {listing(like.labels or ())}."
            raise BadValue(f"No `{like.name}` in `{block}` is one that `{model}` can answer.", hint)
