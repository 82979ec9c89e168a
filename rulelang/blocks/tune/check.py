"""Checks a `tune` block."""

from itertools import pairwise
from typing import Any

from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.tune.definition import TuneDefinition
from rulelang.blocks.tune.fixed import fixed_members
from rulelang.blocks.tune.parts import Terms
from rulelang.blocks.tune.results import copy_types, tuned_members
from rulelang.blocks.tune.targets import USAGE, Target, check_target, parts_of
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, Settings, choice, other_statements, read_settings
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Symbol
from rulelang.ir.display import display
from rulelang.ir.types import NUMBER, Type
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.search import settings as searching
from rulelang.search.goals import Goals, check_goals
from rulelang.search.results import result_type
from rulelang.stdlib.evolution.genes import Gene, Genome, Real
from rulelang.support.source import Span
from rulelang.syntax import tree

ADJUST: Setting[tuple[Target | None, ...]] = Setting(
    "adjust",
    Reader("parts of blocks", lambda setting, scope: tuple(check_target(each, scope) for each in setting.values)),
    (),
    "What may change: `param`s, `BLOCK.terms`, `BLOCK.VARIABLE.terms`, `BLOCK.rules`, `BLOCK.weights` and `BLOCK.coefficients`.",
)
SYMMETRIC: Setting[bool] = Setting(
    "symmetric",
    choice({"true": True, "false": False}),
    False,
    "Whether terms that mirror each other about the middle of their range must go on doing so.",
)
# A code of bits could not hold the numbers as written.
SETTINGS: tuple[Setting[Any], ...] = (
    ADJUST,
    SYMMETRIC,
    *(each for each in searching.SETTINGS if each is not searching.ENCODING),
)


def check_tune(declaration: tree.Declaration, scope: Scope) -> TuneDefinition | None:
    name, statements = declaration.name, []
    for statement in other_statements(declaration.body):
        match statement:
            case tree.Definition() | tree.Command("require"):
                statements.append(statement)
            case _:
                hint = "It holds definitions, `require`s and settings such as `adjust: ...` and `minimize: ...`."
                scope.misplaced(statement, "in a tune block", ["require"], hint)
    settings = read_settings(declaration.body, SETTINGS, scope, "a tune block")
    assert scope.owner
    if not (ADJUST.name in settings.written or scope.has_errors):
        scope.error(name.span, f"`{name.text}` has no `adjust:`.", USAGE)
    declared: dict[str, Span] = {}
    goals = check_goals(name, statements, settings, scope, declared)
    members = tuned_members(goals)
    scope.verify_unhidden(declared, members)
    if scope.has_errors:
        return None
    targets = tuple(filter(None, settings[ADJUST]))
    _verify_read(targets, goals, scope)
    _warn_of_percentages(goals, scope)
    genome = _genome(targets, settings, scope)
    copies = copy_types(scope.module, scope.owner)
    type = Type("tuning", {**copies, **result_type({}, goals).members, **members})
    plan = searching.check_plan(settings, genome, goals, scope)
    seed, symmetric = settings[searching.SEED], settings[SYMMETRIC]
    return TuneDefinition(scope.owner, genome, goals, plan, seed, type, targets, symmetric, scope.module)


def _verify_read(targets: tuple[Target, ...], goals: Goals, scope: Scope) -> None:
    used = [each for symbol in goals.symbols for each in (symbol, *symbol.all_uses())]
    runs = {each for each in used if isinstance(each.definition, SimulateDefinition)}
    fixed = {member for each in {*goals.symbols, *runs} for member in fixed_members(each)}
    for target in targets:
        readers = [each for each in goals.symbols if affected([each], [target.symbol])]
        if not readers and not runs and isinstance(target.symbol.definition, SystemDefinition):
            message = f"The objective reads no simulation, so nothing in it depends on `{target.symbol.name}`."
            scope.error(target.span, message, "Measure a simulation that has it, as in `minimize: NAME.iae`.")
        elif not readers:
            message = f"No objective or `require` depends on `{target.symbol.name}`, so it can't be tuned."
            scope.error(target.span, message, "Call it there, or measure a simulation that has it.")
        elif all(_varies(each, target) for each in readers):
            message = f"`{readers[0].name}` varies `{target.span.text}`, so adjusting it would change nothing."
            scope.error(target.span, message, "Either `vary` it or `adjust` it.")
        elif target.path and (target.symbol, target.path[0]) in fixed:
            message = f"`{target.span.text}` sets a range, a default, a time or a setting, which can't change during a search."
            scope.error(target.span, message, "Write a number there. For a limit that can be tuned, use `clamp`.")


def _varies(reader: Symbol, target: Target) -> bool:
    if not (isinstance(reader.definition, SimulateDefinition) and (plan := reader.definition.plan).cases):
        return False
    wired = (
        plan.wiring.systems.get(each.signal[:-1]) for each in plan.cases.variations if each.signal[-1:] == target.path
    )
    return any(each and isinstance(each.value, ir.Global) and each.value.symbol is target.symbol for each in wired)


def _warn_of_percentages(goals: Goals, scope: Scope) -> None:
    """MATLAB's `stepinfo` gives an overshoot in percent, and such a limit would hold for any response."""
    for part in (part for each in goals.requirements for part in each.claim.walk()):
        for pair in pairwise(part.operands) if isinstance(part, ir.Comparison) else ():
            for metric, limit in (pair, pair[::-1]):
                is_overshoot = isinstance(metric, ir.Member) and metric.name == "overshoot"
                if is_overshoot and limit.type == NUMBER and (size := scope.probe(limit, accepts.NUMBER) or 0) >= 1:
                    message = f"`overshoot` is a fraction, so this limit is {display(100 * size)}%."
                    scope.warn(limit.span, message, f"For {display(size)}%, write `{display(size / 100)}`.")


def _genome(targets: tuple[Target, ...], settings: Settings, scope: Scope) -> Genome:
    """The genes of a block that has yet to be learned are not known, but are real numbers."""
    genes: tuple[Gene, ...] = ()
    with scope.reporting(targets[0].span):
        known = [each for each in targets if not each.symbol.needs_job]
        parts = parts_of(known, scope.checker.evaluator, settings[SYMMETRIC])
        genes = tuple(gene for part in parts for gene in part.genes)
        is_kept = any(isinstance(part, Terms) and part.is_symmetric for part in parts)
        if settings[SYMMETRIC] and len(known) == len(targets) and not is_kept:
            hint = "Start from terms that mirror each other about the middle of their range."
            scope.error(settings.written[SYMMETRIC.name].span, "No adjusted terms are symmetric as written.", hint)
    return Genome(genes or (Real(0, 1),))
