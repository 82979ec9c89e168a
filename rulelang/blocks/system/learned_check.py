"""Checks a system with `learn:`. One that has no equations is checked with some that stand in for its form's."""

from __future__ import annotations

from dataclasses import replace

from rulelang.blocks.learning.settings import SEED
from rulelang.blocks.system.check import check_system
from rulelang.blocks.system.definition import SystemDefinition, fields_of
from rulelang.blocks.system.forms import FACTORS, lag_names
from rulelang.blocks.system.learned import FORM, LEARN, SETTINGS, LearnedSystem, parsed, parted, system_text
from rulelang.blocks.system.logs import clamped_inputs, log_of, verify_movement, wild_readings
from rulelang.check.scope import Scope
from rulelang.check.settings import read_settings
from rulelang.ir.types import BadValue
from rulelang.stdlib.control.identification.search import FORMS
from rulelang.stdlib.limits import MOST_PATHS
from rulelang.syntax import tree
from rulelang.syntax.words import write_name


def check_learning(declaration: tree.Declaration, scope: Scope) -> SystemDefinition | None:
    """Checks any system. One that learns is checked as a written one is, without the settings for learning."""
    entries, rest = parted(declaration)
    if not entries:
        return check_system(declaration, scope)
    settings = read_settings(tree.Body(tuple(entries)), SETTINGS, scope, "a system")
    if LEARN.name not in settings.written:
        scope.error(entries[0].span, f"`{entries[0].name.text}` is for learning, and this block has no `learn:`.")
    if not (data := settings[LEARN]):
        return None
    has_equations = not all(map(_is_port, rest))
    if has_equations and FORM.name in settings.written:
        hint = "With a `form`, declare only `input NAME` and `output NAME`."
        scope.error(settings.written[FORM.name].span, "A system has a `form` or equations of its own, not both.", hint)
        return None
    statements = rest if has_equations else _stand_in(declaration.name, rest, settings[FORM], scope)
    system = check_system(replace(declaration, body=tree.Body(tuple(statements))), scope) if statements else None
    if not system or scope.has_errors:
        return system
    if system.original:
        scope.error(data.span, "A copy can't learn.", "Write the equations in this block.")
        return system
    if not has_equations:
        ports = [*system.inputs, *system.outputs]
        system = replace(system, signals={name: system.signals[name] for name in ports})
    with scope.reporting(data.span):
        log = log_of(system, data.table, data.symbol.name, has_equations)
        verify_movement(system, log, data.symbol.name, has_equations)
        for message in clamped_inputs(system, log, data.symbol.name):
            scope.warn(data.span, message, "If the plant really took those values, widen the range.")
        for message in wild_readings(system, log, data.symbol.name):
            scope.warn(data.span, message, "They leap away and back, as a sensor's faults do. Empty those cells.")
        learned = LearnedSystem(
            **fields_of(system),
            declaration=declaration,
            data=data,
            log=log,
            has_equations=has_equations,
            form=settings[FORM],
            seed=settings[SEED],
        )
        if has_equations and not any(each.range for each in system.params.values()):
            raise BadValue(f"`{system.name}` has nothing to fit.", "Give a param a range: `param k = 1 in 0..10`.")
        return learned
    return system


def _stand_in(name: tree.Name, given: list[tree.Statement], form: str | None, scope: Scope) -> list[tree.Statement]:
    ports = [each for each in given if isinstance(each, tree.Declaration)]
    inputs, outputs = ([x.name.text for x in ports if x.keyword.text == side] for side in ("input", "output"))
    params = lag_names(inputs, outputs, FORMS.index(form) + 1) if form in FORMS[:2] else []
    if not (inputs and outputs):
        hint = "Name the log's columns: `input NAME` and `output NAME`."
        scope.error(name.span, f"`{name.text}` needs an input and an output to learn.", hint)
    elif len(inputs) * len(outputs) > MOST_PATHS:
        scope.error(name.span, f"The inputs times the outputs of a form may be at most {MOST_PATHS}.")
    periods = [each for each in given if isinstance(each, tree.Entry) and each.name.text == "period"]
    if periods and form not in FORMS[:2]:
        hint = "Write `form: first_order` or `form: second_order`, or leave out the `period`."
        scope.error(periods[0].span, "The forms `linear` and `fuzzy` are continuous, so they have no `period`.", hint)
    for each in ports:
        if each.size or each.name.text in (*params, *FACTORS, "s"):
            reason = "be a vector" if each.size else "have this name, which its equations use"
            scope.error(each.name.span, f"An {each.keyword.text} of a form can't {reason}.")
        elif each.keyword.text == "output" and isinstance(each.domain, tree.Set):
            scope.error(each.domain.span, "The output of a form is a number, so it takes a range and not a set.")
    if scope.has_errors:
        return []
    lines = [*(f"param {write_name(each)} = 1" for each in params), *(f"param {x} = 1 in 0.01..100" for x in FACTORS)]
    change = "next `(state)` = 0" if periods else "`(state)`' = 0"
    body = parsed(system_text("it", [*lines, "state `(state)` = 0", change])).body
    assert body
    valued = [
        replace(each, value=tree.Name("(state)", span=each.span))
        if isinstance(each, tree.Declaration) and each.keyword.text == "output"
        else each
        for each in given
    ]
    return [*valued, *body.statements]


def _is_port(statement: tree.Statement) -> bool:
    if isinstance(statement, tree.Declaration):
        return statement.keyword.text in ("input", "output") and statement.value is None
    return isinstance(statement, tree.Entry) and statement.name.text in ("outside", "period")
