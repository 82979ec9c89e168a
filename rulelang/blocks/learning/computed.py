"""A model's computed inputs: where a learned block gets them, and their statements in a written one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rulelang.blocks.data.computed import checked_formulas
from rulelang.blocks.data.derivation import Derivation
from rulelang.blocks.data.row_formulas import NotRowWise, columns_read, row_formula
from rulelang.blocks.data.settings import MAX_GAP
from rulelang.blocks.learning.columns import declared_column
from rulelang.blocks.learning.settings import Data
from rulelang.blocks.learning.writer import column_declaration, setting
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, choice, read_settings
from rulelang.ir.blocks import Deriving
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import LATER, NOW, Column, Table
from rulelang.stdlib.learning.refitting import refitted
from rulelang.stdlib.learning.steps import heading
from rulelang.stdlib.limits import MOST_STATES
from rulelang.support.source import Span
from rulelang.syntax import tree

if TYPE_CHECKING:  # A system or a tree need not wait for all that is fuzzy to load.
    from rulelang.stdlib.fuzzy.system import Variable
from rulelang.syntax.words import write_name

_TIME_SCALE = Setting("scale", choice({"date": True, "interval": False}), False, "Whether the times are dates.")
_LOOKS_AHEAD = (
    "A statistic, a loop or an index on the way may read later rows, so not even a `lag` hides the answer. "
    "Use only `lag`, rolling windows, `cumsum` or `scan` on the raw column"
)


def _kept_formulas(table: Table) -> Derivation | None:
    """A block that reads free text is never traced, so its computed columns stay inputs."""
    has_text = any(each.scale == "text" for each in table.features)
    return None if has_text else Derivation.of((each.name for each in table.features), table)


def learned_derivation(data: Data, scope: Scope) -> Derivation | None:
    found = _kept_formulas(data.table)
    if found and found.state_size > MOST_STATES:
        message = f"The windows of `{data.symbol.name}` would need over {MOST_STATES:,} numbers of state."
        scope.warn(data.span, message, "So its computed columns stay inputs, which you must give for new rows.")
        return None
    return found


def with_own_statistics(data: Data, scope: Scope) -> Data:
    """Rows that `where` or a join left out may be the test rows, so a block's formulas take no statistic from them.

    A column whose formula the block can't keep must stay as it is, since its users will give it.
    """
    table = data.table
    if table.refits and (found := _kept_formulas(table)) and found.state_size <= MOST_STATES:
        with scope.reporting(data.span):
            fixed = {each.name for each in table.readable} - found.formulas.keys()
            return replace(data, table=refitted(table, slice(None), fixed))
    return data


def verify_no_leak(data: Data, scope: Scope) -> None:
    """An input that is computed from the answer scores well, and is useless where the answer is not known."""
    table, block = data.table, data.symbol.name
    target, inputs = str(table.target), {each.name for each in table.features}
    origins = {name for name, row in _sources(table, target) if row >= NOW}
    # A target that restates one column is known to whoever knows that column.
    answers = {target, *(origins if len(origins) == 1 and not origins <= inputs else ())}
    if len(origins) == 1 and origins < inputs:
        [source] = origins
        hint = f"If it is not known before the answer is, write `ignore: {write_name(source)}` in `{block}`."
        scope.warn(data.span, f"The target `{target}` is computed from the input `{source}`.", hint)
    # A target such as the next row's `x` is given away by the later rows of `x`, even if `x` itself is an input.
    coming = {name for name in origins if len(origins) == 1 and table.origins[target][name] == LATER}
    for name in sorted(inputs):
        for source, row in _sources(table, name):
            if (source in answers and row >= NOW) or (source in coming and row == LATER):
                what = "the target" if source == target else f"which the target `{target}` restates"
                advice = (
                    _LOOKS_AHEAD if row == LATER else f"Use only earlier rows, as in `lag({write_name(source)}, 1)`"
                )
                hint = f"{advice}, or write `ignore: {write_name(name)}` in `{block}`."
                scope.error(data.span, f"The input `{name}` is computed from `{source}`, {what}.", hint)
                break


def _sources(table: Table, column: str) -> list[tuple[str, float]]:
    return sorted((name, row) for name, row in table.origins.get(column, {}).items() if isinstance(name, str))


def computed_statements(
    derivation: Deriving | None, statements: Sequence[tree.Statement]
) -> tuple[tree.Statement, ...]:
    """A saved block's statements, with those that compute its inputs ahead of the first of them."""
    places = [at for at, each in enumerate(statements) if _declares(each, "input")]
    if not (isinstance(derivation, Derivation) and places):
        return tuple(statements)
    inputs = {each.name.text for each in statements if isinstance(each, tree.Declaration) and _declares(each, "input")}
    added = [_declaration(each) for name, each in derivation.raw.items() if name not in inputs]
    for name, (column, formula) in derivation.formulas.items():
        bare = tree.Declaration(tree.Name("column"), tree.Name(name))
        added.append(replace(bare if name in inputs else _declaration(column), value=formula))
    if derivation.groups:
        added.insert(0, tree.Declaration(tree.Name("group"), tree.Name(derivation.groups.name)))
    if times := derivation.times:
        settings = [setting("scale", "date")] * times.is_date
        settings += [] if derivation.max_gap is None else [setting(MAX_GAP.name, derivation.max_gap)]
        body = tree.Body(tuple(settings), inline=True) if settings else None
        added.insert(0, tree.Declaration(tree.Name("time"), tree.Name(times.name), body=body))
    return (*statements[: places[0]], *added, *statements[places[0] :])


def _declaration(column: Column) -> tree.Declaration:
    return replace(column_declaration("input", column), keyword=tree.Name("column"))


def _declares(statement: tree.Statement, keyword: str) -> bool:
    return isinstance(statement, tree.Declaration) and statement.keyword.text == keyword


def written_derivation(
    statements: Iterable[tree.Declaration], inputs: Sequence[Column], needed: Iterable[str], scope: Scope
) -> Derivation | None:
    """Checks a block's `column`, `time` and `group` statements. `needed` names the inputs that can't be missing."""
    columns, keys = {each.name: each for each in inputs}, Table(())
    formulas: dict[str, tree.Declaration] = {}
    declared: dict[str, Span] = {}
    for each in statements:
        name = each.name.text
        if each.keyword.text != "column":
            keys = _with_key(keys, each, scope)
        elif scope.has_form(each, "column NAME = FORMULA", allows="domain value body") and scope.is_new(
            each.name, declared
        ):
            if name not in columns:
                columns[name] = declared_column(replace(each, keyword=tree.Name("input"), value=None), {}, scope)
            elif each.domain or each.body or not each.value:
                scope.error(each.name.span, f"`{name}` is an input, so this can only give its formula.")
            formulas |= {name: each} if each.value else {}
    computed = {}
    for name, formula in checked_formulas(formulas, columns.values(), scope).items():
        with scope.reporting(formula.span):
            try:
                computed[name] = row_formula(
                    formula, lambda part: None if part.locals_read() else scope.checker.evaluator.evaluate(part)
                )
            except NotRowWise as error:
                hint = "Use arithmetic, comparisons, `if`, functions of single numbers, `lag` and rolling windows."
                raise BadValue(f"`{error.span.text}` can't be computed one row at a time.", hint) from None
    if scope.has_errors:
        return None
    read = {name for each in computed.values() for name in columns_read(each)}
    for name in declared.keys() - read - {each.name for each in inputs}:
        scope.error(declared[name], f"Nothing reads `{name}`.", f"Add `input {write_name(name)}`, or remove it.")
    table = replace(keys, columns=tuple(columns.values()), formulas=computed)
    found = Derivation.of((each.name for each in inputs), table)
    if found and found.state_size > MOST_STATES:
        scope.error(declared[next(iter(computed))], f"These windows need over {MOST_STATES:,} numbers of state.")
    for name in set(needed) & computed.keys():
        if (own := Derivation.of([name], table)) and own.state_size:
            hint = "Add `missing: allowed` to the block, or to a fuzzy input a `default:`."
            scope.error(declared[name], f"`{name}` is missing in the first rows, but this input can't be.", hint)
    return found


def fuzzy_derivation(
    statements: Iterable[tree.Declaration], inputs: Sequence["Variable"], scope: Scope
) -> Derivation | None:
    columns = [
        replace(heading(each.name, labels=each.labels), is_date=each.is_date, gaps=each.gaps, unseen=each.unseen)
        for each in inputs
    ]
    return written_derivation(statements, columns, [each.name for each in inputs if each.stand_in is None], scope)


def _with_key(keys: Table, declaration: tree.Declaration, scope: Scope) -> Table:
    keyword = declaration.keyword.text
    if keys.times if keyword == "time" else keys.groups:
        scope.error(declaration.keyword.span, f"A block has only one `{keyword}`.")
    if not scope.has_form(declaration, f"{keyword} NAME", allows="body" * (keyword == "time")):
        return keys
    if keyword == "group":
        return replace(keys, groups=heading(declaration.name.text, "nominal"))
    settings = read_settings(declaration.body, (_TIME_SCALE, MAX_GAP), scope, "a time")
    times = replace(heading(declaration.name.text, "interval"), is_date=settings[_TIME_SCALE])
    return replace(keys, times=times, is_timed=True, max_gap=settings[MAX_GAP])
