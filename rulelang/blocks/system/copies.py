"""Checks `system left { copy: pid(kp: 2) }`."""

from dataclasses import replace

from rulelang.blocks.system import declarations as known
from rulelang.blocks.system.definition import SystemDefinition, fields_of
from rulelang.blocks.system.plan import Original, Param
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, other_statements
from rulelang.ir import expressions as ir
from rulelang.ir.types import NUMBER
from rulelang.support.source import Span
from rulelang.syntax import tree


def check_copy(
    declaration: tree.Declaration, written: tree.Expression, settings: Settings, scope: Scope
) -> SystemDefinition | None:
    named = scope.expression(written.function if isinstance(written, tree.Call) else written)
    if ir.has_failed(named):
        return None
    if not (isinstance(named, ir.Global) and isinstance(original := named.symbol.definition, SystemDefinition)):
        scope.error(named.span, f"`copy` takes the name of a system, but this is {named.type}.")
        return None

    outside = settings[known.OUTSIDE]
    inputs = {
        name: replace(each, outside=outside) if known.OUTSIDE in settings else each
        for name, each in original.inputs.items()
    }
    params = {name: Param(None, each.range, None, each.shape) for name, each in original.params.items()}
    values: dict[str, tree.Expression | None] = {}
    period = settings[known.PERIOD]
    declared: dict[str, Span] = {name: each.span for name, each in settings.written.items() if name == "period"}

    def is_among(name: tree.Name, names: list[str], noun: str) -> bool:
        if name.text not in names:
            scope.unknown(name, f"`{original.name}` has no {noun} `{name.text}`.", names, "It has")
        return name.text in names and scope.is_new(name, declared)

    for argument in written.arguments if isinstance(written, tree.Call) else ():
        if not argument.name:
            scope.error(argument.value.span, "This value needs the name of its param.", "Write `NAME: VALUE`.")
        elif is_among(argument.name, [*params, "period"], "param"):
            if argument.name.text in params:
                values[argument.name.text] = argument.value
            else:
                period = scope.constant(argument.value, known.POSITIVE, "`period`")
    for each in other_statements(declaration.body):
        if not (isinstance(each, tree.Declaration) and each.keyword.text in ("param", "input")):
            scope.misplaced(each, "in a copy", [], "A copy may declare a `param` or an `input` anew, and set `period`.")
        elif each.keyword.text == "input":
            if is_among(each.name, list(inputs), "input"):
                inputs[each.name.text] = anew = known.check_input(each, outside, scope)
                if anew.size != original.inputs[each.name.text].size:
                    scope.error(
                        each.name.span, f"`{each.name.text}` must have the size that it has in `{original.name}`."
                    )
                elif anew.type != original.inputs[each.name.text].type:
                    scope.error(each.name.span, f"`{each.name.text}` must hold what it does in `{original.name}`.")
        elif is_among(each.name, list(params), "param") and known.is_param(each, scope):
            assert each.value
            name = each.name.text
            values[name] = each.value
            params[name] = replace(
                params[name], range=known.range_of(each, scope) or params[name].range, written=each.value.span
            )

    if period and period != original.period and (original.is_continuous or original.inner_systems):
        reason = (
            "is continuous" if original.is_continuous else f"calls `{original.inner_systems[0]}`, which has its own"
        )
        scope.error(declared["period"], f"This copy can't have another period, because `{original.name}` {reason}.")
    period = period or original.period
    params = {name: known.check_param(name, values.get(name), each, scope) for name, each in params.items()}
    members = dict.fromkeys(["period"] * bool(period), NUMBER) | {name: each.type for name, each in params.items()}
    return replace(
        SystemDefinition(**fields_of(original)),  # A copy is no job, even if its original is fitted or designed.
        type=replace(original.type, period=period, members=members),
        name=declaration.name.text,
        period=period,
        inputs=inputs,
        params=params,
        original=Original(named.symbol, written),
    )
