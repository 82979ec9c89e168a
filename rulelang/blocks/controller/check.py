"""Checks a `controller`. Its simulations name it, so its ports are checked first, and its goals after all else."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from rulelang.blocks.controller.definition import ControllerDefinition
from rulelang.blocks.controller.results import MEMBERS
from rulelang.blocks.controller.source import Ports, unused
from rulelang.blocks.controller.trials import Brief
from rulelang.blocks.system import declarations
from rulelang.blocks.system.check import check_system
from rulelang.blocks.system.definition import SystemDefinition, fields_of
from rulelang.blocks.system.modes import variable_of
from rulelang.check.scope import Scope
from rulelang.check.settings import NAMES, Setting, Settings, choice, constant, other_statements, read_settings
from rulelang.ir import accepts
from rulelang.ir.declarations import Symbol
from rulelang.ir.types import NUMBER
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.search.goals import MAXIMIZE, MINIMIZE, check_goals
from rulelang.search.settings import EVALUATIONS, SEED
from rulelang.stdlib.limits import MOST_CONTROLLER_PORTS, MOST_CONTROLLER_RULES
from rulelang.support.wording import listing
from rulelang.syntax import tree

PERIOD = replace(declarations.PERIOD, help="The time from one step to the next.")
MEASURE: Setting[tuple[tree.Name, ...]] = Setting(
    "measure", NAMES, (), "The inputs that should follow the references. With none, it learns from the objective alone."
)
REFERENCE: Setting[tuple[tree.Name, ...]] = Setting("reference", NAMES, (), "The inputs that they should equal.")
FORM = Setting("form", choice({word: word for word in ("pid", "fuzzy", "network")}), "fuzzy", "Its law.")
MAX_RULES = Setting(
    "max_rules", constant(accepts.whole_in(1, MOST_CONTROLLER_RULES)), 9, "The most rules that it may have."
)
BUDGET = replace(EVALUATIONS, help="About how many candidates to try. By default it suits the form and the simulation.")
SETTINGS: tuple[Setting[Any], ...] = (PERIOD, MEASURE, REFERENCE, FORM, MAX_RULES, MINIMIZE, MAXIMIZE, BUDGET, SEED)


def check_controller(declaration: tree.Declaration, scope: Scope) -> ControllerDefinition | None:
    name, settings = declaration.name, read_settings(declaration.body, SETTINGS, scope, "a controller")
    sides: dict[str, list[tree.Declaration]] = {"input": [], "output": []}
    goals: list[tree.Statement] = []
    for statement in other_statements(declaration.body):
        match statement:
            case tree.Declaration(tree.Name("input" | "output" as side)):
                parts = {"needs" if side == "output" else "allows": "domain"}
                if scope.has_form(statement, f"{side} NAME in LOW..HIGH", **parts):
                    sides[side].append(statement)
                    _verify_numeric(statement, scope)
            case tree.Definition() | tree.Command("require"):
                goals.append(statement)
            case _:
                hint = "It holds `input`s, `output`s, definitions, `require`s and settings such as `minimize: ...`."
                scope.misplaced(statement, "in a controller", [*sides, "require"], hint)
    if PERIOD.name not in settings.written and not scope.has_errors:
        scope.error(name.span, f"`{name.text}` must say how often it runs.", "Write `period: 0.1`, or any time.")
    for word, ports in sides.items():
        if not 0 < len(ports) <= MOST_CONTROLLER_PORTS and not scope.has_errors:
            message = f"A controller has from 1 to {MOST_CONTROLLER_PORTS} {word}s, and this has {len(ports)}."
            scope.error(name.span, message, f"Write `{word} NAME in LOW..HIGH`." * (not ports))
    if scope.has_errors or not (system := _interface(declaration, sides, settings, scope)) or scope.has_errors:
        return None
    _verify_loops(sides, settings, scope)
    outputs = {name: system.equations[name].range or (0, 0) for name in system.outputs}
    for each in sides["output"]:
        if not 0 < outputs[each.name.text][1] - outputs[each.name.text][0] < math.inf:
            scope.error(each.name.span, f"`{each.name.text}` needs a finite range: the limits of its actuator.")
    assert scope.owner and system.period
    ports_of_law = Ports(
        name.text,
        system.period,
        {name: each.range for name, each in system.inputs.items()},
        outputs,
        tuple(each.text for each in settings[MEASURE]),
        tuple(each.text for each in settings[REFERENCE]),
        settings[FORM],
        unused(f"{name.text}_rules", {*scope.module.names, *system.signals}),
        frozenset(name for name, each in system.inputs.items() if each.is_truth),
    )
    brief = Brief(scope.owner, ports_of_law, settings[MAX_RULES], settings[BUDGET], settings[SEED])
    scope.checker.waiting.append(partial(_check_goals, brief, goals, settings, scope))
    assert system.type.signature
    type = replace(
        system.type,
        members={**system.type.members, **dict.fromkeys(MEMBERS, NUMBER)},
        signature=replace(system.type.signature, has_state=bool(settings[MEASURE])),
    )
    definition = ControllerDefinition(**fields_of(system), brief=brief)
    return replace(definition, type=type, from_state=frozenset(system.outputs))


def _verify_numeric(port: tree.Declaration, scope: Scope) -> None:
    """An input may be a truth too, which a law takes as 1 or 0."""
    is_input = port.keyword.text == "input"
    if port.domain and (variable := variable_of(port, scope)) and not (is_input and variable.is_truth):
        hint = "Write `in LOW..HIGH`, and let a `system` turn labels into numbers or numbers into labels."
        scope.error(port.domain.span, f"A controller computes with numbers, so `{variable.name}` needs a range.", hint)


def _interface(
    declaration: tree.Declaration, sides: dict[str, list[tree.Declaration]], settings: Settings, scope: Scope
) -> SystemDefinition | None:
    """A system with the same ports, in which every input reaches every output at once."""
    names = tuple(each.name for each in sides["input"])
    value = tree.Chain((*names, names[0]), ("+",) * len(names), span=declaration.name.span)
    statements = (settings.written[PERIOD.name], *sides["input"], *(replace(x, value=value) for x in sides["output"]))
    return check_system(replace(declaration, body=tree.Body(statements)), scope)


def _verify_loops(sides: dict[str, list[tree.Declaration]], settings: Settings, scope: Scope) -> None:
    inputs, measures, references = [each.name.text for each in sides["input"]], settings[MEASURE], settings[REFERENCE]
    paired: set[str] = set()
    for name in (*measures, *references):
        if name.text not in inputs:
            scope.unknown(name, f"This controller has no input `{name.text}`.", inputs, "Its inputs are")
        elif name.text in paired:
            scope.error(name.span, f"`{name.text}` is named twice.", "Give each measure and reference its own input.")
        paired.add(name.text)
    if len(measures) != len(references):
        message = f"Each `measure` needs one `reference`, but there are {len(measures)} and {len(references)}."
        scope.error(max(measures, references, key=len)[-1].span, message)
    elif settings[FORM] == "pid" and not measures:
        hint = "Add `measure: ...` and `reference: ...`, or use `form: fuzzy`."
        scope.error(settings.written[FORM.name].span, "A PID needs an error to act on.", hint)
    if MAX_RULES in settings and settings[FORM] != "fuzzy":
        scope.error(settings.written[MAX_RULES.name].span, "Only `form: fuzzy` has rules.", "Remove this setting.")
    for each in (*sides["input"], *sides["output"]):
        if each.name.text in MEMBERS:
            hint = f"Choose another name. A controller has {listing(MEMBERS)}."
            scope.error(each.name.span, f"This would hide the controller's own `{each.name.text}`.", hint)


def _check_goals(brief: Brief, statements: list[tree.Statement], settings: Settings, scope: Scope) -> None:
    """The goals have an owner of their own, so that the controller does not use the simulations that use it."""
    symbol, reader = brief.symbol, Symbol(brief.symbol.declaration)
    scope = replace(scope, owner=reader)
    brief.goals = goals = check_goals(symbol.declaration.name, statements, settings, scope, {})
    symbol.has_errors |= reader.has_errors
    if reader.has_errors:
        return
    objective, name = goals.objectives[-1].expression, symbol.name
    roots = [each for each in reader.all_uses() if symbol not in each.all_uses() and each is not symbol]
    read = replace(goals, requirements=()).symbols
    if len(goals.objectives) > 1:
        hint = "Add them up with weights, or turn all but one into a `require`."
        scope.error(objective.span, "A controller has one objective.", hint)
    elif not any(each.keyword == "simulate" for each in affected(read, [symbol])):
        hint = f"Wire `{name}` to a plant in a `simulate` block, and write something like `minimize: mean(trial.iae)`."
        scope.error(objective.span, f"This objective reads no simulation that has `{name}` in it.", hint)
    for other in reader.all_uses():
        if other is not symbol and other.is_job and other.keyword != "simulate" and symbol in other.all_uses():
            hint = "Give one controller the inputs and outputs of both." * (other.keyword == symbol.keyword)
            scope.error(objective.span, f"`{name}` and `{other.name}` each need the other to be done first.", hint)
            return
    symbol.uses.update(roots)
