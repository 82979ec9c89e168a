"""Checks a simulation: its settings, its wires, and that its systems can keep its time."""

import math
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import cycle
from typing import Any

from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.plan import SimulationPlan
from rulelang.blocks.simulate.results import simulation_type
from rulelang.blocks.simulate.variations import CASES, check_cases, check_variation, is_variation
from rulelang.blocks.simulate.wiring import TIME, Resolver, Signal, Wired, Wiring, path_of, spelled
from rulelang.blocks.system.declarations import POSITIVE
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.system.modes import labels_of
from rulelang.check.expressions import verify_label
from rulelang.check.scope import Scope, circle_message
from rulelang.check.settings import Reader, Setting, Settings, constant, other_statements, read_settings
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.edits import literal
from rulelang.ir.types import ANY, LABEL, MATRIX, NUMBER, VECTOR, Accepts, Type
from rulelang.stdlib.control.margins import MARGINS
from rulelang.stdlib.control.metrics import OF_RESPONSE
from rulelang.stdlib.control.signals import Clock, common_step, whole_steps
from rulelang.stdlib.limits import MOST_ELEMENTS, MOST_RECORDED_OF_CASES, MOST_SAMPLES
from rulelang.support.source import Span
from rulelang.support.wording import counted, listing, number_text
from rulelang.syntax import tree

USUAL_STEPS = 1000

_SEVERAL: Reader[tuple[tree.Expression, ...]] = Reader("signals", lambda setting, _: setting.values)

SPAN: Setting[tuple[float, float] | None] = Setting(
    "time", constant(accepts.INTERVAL), None, "From when to when it runs."
)
STEP: Setting[float | None] = Setting(
    "step",
    constant(POSITIVE),
    None,
    "How often signals are recorded: else the longest step that divides every period, or a thousandth of the run.",
)
MEASURE = Setting("measure", _SEVERAL, (), "The signals that should follow the references.")
REFERENCE = Setting("reference", _SEVERAL, (), "What each measure should be, or one value for all.")
ACTUATOR = Setting("actuator", _SEVERAL, (), "The signals whose moves add up to `travel`, and where margins are read.")
TOLERANCE = Setting(
    "tolerance",
    constant(accepts.number_in(1e-12, 0.01)),
    1e-7,
    "The error allowed in each step of integration, as a fraction of each state's largest size so far.",
)
SEED = Setting("seed", constant(accepts.whole_in(0, 2**53)), 0, "Where `noise` and the drawing of cases start.")
SETTINGS = (SPAN, STEP, CASES, MEASURE, REFERENCE, ACTUATOR, TOLERANCE, SEED)


def check_simulate(declaration: tree.Declaration, scope: Scope) -> SimulateDefinition:
    settings = read_settings(declaration.body, SETTINGS, scope, "a simulation")
    definitions = _definitions(declaration, scope)
    varying = [each for each in other_statements(declaration.body) if is_variation(each)]
    targets = [each.target for each in definitions] + [each.target for each in varying]
    own = {"t", *(each.text for each in targets if isinstance(each, tree.Name))}
    resolver = Resolver(scope, own, {path_of(each.target) for each in varying})
    spans: dict[str, Span] = {}
    variations = [variation for each in varying if (variation := check_variation(each, resolver, spans))]
    written: dict[Signal, tree.Expression] = {}
    reads: dict[Signal, frozenset[Signal]] = {}
    for each in definitions:
        signal = _target(each.target, resolver)
        if signal and scope.is_new(tree.Name(spelled(signal), span=each.target.span), spans):
            # Saving may turn `m.plant` into one name, and the noise must stay the same.
            subject = spelled(tuple(".".join(signal).split(".")))
            written[signal], reads[signal] = resolver.resolved(each.value, subject)
    watched = {
        setting: [resolver.resolved(each, setting.name)[0] for each in settings[setting]]
        for setting in (MEASURE, REFERENCE, ACTUATOR)
    }
    for path, wired in resolver.systems.items():
        for name, declared in wired.definition.inputs.items():
            if declared.default is not None and (*path, name) not in written:
                written[*path, name] = replace(literal(declared.default), span=resolver.mentions[path])
                reads[*path, name] = frozenset()

    types = {TIME: NUMBER, **dict.fromkeys(written, ANY)}
    for path, wired in resolver.systems.items():
        system = wired.definition
        for name, kind in system.signals.items():
            types[*path, name] = kind
            if name not in system.inputs:
                reads[*path, name] = frozenset((*path, each) for each in system.feedthrough[name])
    _verify_wired(resolver, written)
    reads = _ordered(reads, spans, scope)
    cases = check_cases(variations, settings, resolver, spans)
    varied = dict.fromkeys((path_of(each.target) for each in varying), ANY)
    varied |= {each.signal: (NUMBER, VECTOR, MATRIX)[len(each.shape)] for each in variations}

    names = {spelled(signal): kind for signal, kind in (varied | types).items()} | dict.fromkeys(
        resolver.noises, NUMBER
    )
    inner = Scope(scope.checker, scope.module, scope.owner, names)
    equations: dict[Signal, ir.Expression] = {}
    for signal in (each for each in reads if each in written):
        equations[signal] = inner.expression(written[signal], _sort(signal, types[signal]), f"`{spelled(signal)}`")
        for label in labels_of(equations[signal]) or () if types[signal].labels else ():
            verify_label(ir.Literal(LABEL, equations[signal].span, label), types[signal].labels, scope)
        if not signal[:-1]:
            names[spelled(signal)] = types[signal] = equations[signal].type
    measure, reference, actuators = (
        tuple(inner.expression(each, accepts.NUMBER, f"`{setting.name}`") for each in values)
        for setting, values in watched.items()
    )

    wiring = Wiring(resolver.systems, equations, reads, tuple(resolver.noises))
    recorded = {
        signal: kind
        for signal, kind in types.items()
        if accepts.NUMBER.admits(kind)
        or kind.name == LABEL.name
        or wiring.size(signal)
        or (kind == VECTOR and not signal[:-1])
    }
    width = sum(wiring.size(signal) or 1 for signal in recorded) + len(resolver.noises)
    metrics = _metrics(settings, spans, resolver, scope)
    clock = _clock(declaration.name, settings, resolver.systems, width, cases.count if cases else 1, scope)
    _verify_no_instants(wiring, scope)
    tolerance, seed = settings[TOLERANCE], settings[SEED]
    compared = tuple(each for pair in zip(measure, cycle(reference)) for each in pair)
    plan = SimulationPlan(
        wiring, clock, recorded, compared, actuators, tolerance, seed, _has_fixed_plants(scope), STEP in settings, cases
    )
    places = {**{spelled(signal): resolver.mentions[signal[:-1]] for signal in types if signal[:-1]}, **spans}
    # After an error the cases are unknown, and so are the shapes of the results. A guess would cause false errors.
    has_lost_cases = cases is None and bool(varying or settings[CASES])
    result = ANY if has_lost_cases else simulation_type(recorded, metrics, cases)
    return SimulateDefinition(result, declaration.name, plan, places)


def _sort(signal: Signal, kind: Type) -> Accepts[Any]:
    """What a wire may carry. A simulation's own signal may be anything."""
    if not signal[:-1]:
        return accepts.ANYTHING
    return accepts.LABELS if kind.labels else accepts.NUMBER_VECTOR if kind == VECTOR else accepts.NUMBER


def _has_fixed_plants(scope: Scope) -> bool:
    """Only those may be stepped exactly: a search can't do that, and its winner must run as it did in the search."""
    used = [each.definition for each in scope.owner.all_uses()] if scope.owner else []
    plants = [each for each in used if isinstance(each, SystemDefinition) and not each.period]
    return not any(param.range for each in plants for param in each.params.values())


def _definitions(declaration: tree.Declaration, scope: Scope) -> list[tree.Definition]:
    definitions = []
    for statement in other_statements(declaration.body):
        if is_variation(statement):
            continue
        if not isinstance(statement, tree.Definition):
            hint = "A simulation holds settings, signals such as `setpoint = 1`, and wires such as `motor.load = 0`."
            scope.misplaced(statement, "in a simulation", ["vary"], hint)
            continue
        if statement.is_derivative:
            scope.error(statement.target.span, "A derivative belongs in a `system`, with the `state` that it changes.")
        definitions.append(statement)
    return definitions


def _target(written: tree.Expression, resolver: Resolver) -> Signal | None:
    scope = resolver.scope
    if path_of(written) == TIME:
        scope.error(written.span, "`t` is the time, so it can't be given a value.", "Choose another name.")
    elif isinstance(written, tree.Name):
        return (written.text,)
    elif not isinstance(written, tree.Member):
        scope.error(written.span, "This can't be given a value.", "Write `NAME = ...` or `SYSTEM.INPUT = ...`.")
    elif system := resolver.system_at(written.owner):
        name, owner = written.name, written.owner.span.text
        if name.text in system.inputs:
            return resolver.bring(written, system)
        if name.text in system.params:
            hint = f"For another value, use a copy: `system NAME {{ copy: {owner}({name.span.text}: VALUE) }}`."
            scope.error(name.span, f"`{name.text}` is a param of `{owner}`, and only inputs can be wired.", hint)
        elif name.text in system.outputs:
            hint = f"It is an output. A wire has the input on its left: `SYSTEM.INPUT = {written.span.text}`."
            scope.error(name.span, f"`{owner}` has no input `{name.text}`.", hint)
        else:
            scope.unknown(name, f"`{owner}` has no input `{name.text}`.", system.inputs, "Its inputs are")
    elif written.owner.span.text in resolver.own:
        scope.error(written.owner.span, f"`{written.owner.span.text}` is a signal here, so it has no inputs to wire.")
    elif (owner_type := scope.expression(written.owner).type) != ANY:
        hint = "Call it instead, as in `NAME = BLOCK(x, y)`." if owner_type.signature else ""
        scope.error(written.owner.span, f"Only a system's inputs can be wired, and this is {owner_type}.", hint)
    else:
        scope.give_up()
    return None


def _verify_wired(resolver: Resolver, written: Mapping[Signal, tree.Expression]) -> None:
    scope = resolver.scope
    if scope.has_errors:
        return  # a misspelt wire is reported once
    for path, wired in resolver.systems.items():
        if loose := [spelled((*path, name)) for name in wired.definition.inputs if (*path, name) not in written]:
            message = f"Nothing is wired to {listing(loose)}."
            scope.error(resolver.mentions[path], message, f"Every input needs an equation, such as `{loose[0]} = 0`.")


def _verify_no_instants(wiring: Wiring, scope: Scope) -> None:
    fed = wiring.behind(wiring.continuous_inputs, wiring.changing) if not scope.has_errors else ()
    for part in (part for signal in fed if signal in wiring.equations for part in wiring.equations[signal].walk()):
        is_equality = isinstance(part, ir.Comparison) and "==" in part.operators
        if is_equality and any(isinstance(side, ir.Local) and side.name == "t" for side in part.operands):
            message = "This holds for no length of time, so it can't act on a continuous plant."
            scope.error(part.span, message, "Give it a length, as in `5 <= t < 5.1`.")


def _ordered(
    reads: dict[Signal, frozenset[Signal]], spans: Mapping[str, Span], scope: Scope
) -> dict[Signal, frozenset[Signal]]:
    try:
        order = TopologicalSorter({signal: sorted(each & reads.keys()) for signal, each in reads.items()})
        return {signal: reads[signal] for signal in order.static_order()}
    except CycleError as error:
        circle = [spelled(signal) for signal in error.args[1][:0:-1]]
        first = circle.index(next(name for name in spans if name in circle))
        hint = "This is an algebraic loop. Break it with a state, such as a sensor's lag or a delay of one step."
        scope.error(spans[circle[first]], circle_message([*circle[first:], *circle[: first + 1]]), hint)
        return reads


def _metrics(settings: Settings, spans: Mapping[str, Span], resolver: Resolver, scope: Scope) -> list[str]:
    for given, other in ((MEASURE, REFERENCE), (REFERENCE, MEASURE)):
        if given.name in settings.written and other.name not in settings.written:
            hint = f"Add `{other.name}: ...`. The error is the reference less the measure."
            scope.error(settings.written[given.name].name.span, f"`{given.name}` needs a `{other.name}`.", hint)
    measures, references = len(settings[MEASURE]), len(settings[REFERENCE])
    if measures and references not in (0, 1, measures):
        message = f"There are {references} references for {counted(measures, 'measure')}."
        scope.error(settings.written[REFERENCE.name].span, message, "Give one for each measure, or one for all.")
    metrics = [*(OF_RESPONSE if MEASURE in settings else ()), *["travel", *MARGINS] * (ACTUATOR in settings)]
    members = {**{path[0]: span for path, span in resolver.mentions.items()}, **spans}
    for name in members.keys() & metrics:
        scope.error(members[name], f"This would hide the simulation's own `{name}`.", "Choose another name.")
    return metrics


def _clock(
    name: tree.Name, settings: Settings, systems: Mapping[Signal, Wired], width: int, cases: int, scope: Scope
) -> Clock:
    """After an error, the clock has a single sample."""
    if SPAN.name not in settings.written and SPAN.name in scope.module.doubtful:
        scope.give_up()
    elif SPAN.name not in settings.written:
        scope.error(name.span, f"`{name.text}` must say how long it runs.", "Write `time: 0..10`.")
    if not (span := settings[SPAN]) or (STEP.name in settings.written and not settings[STEP]):
        return Clock(0.0, 1.0, 1)
    periods = {spelled(path): period for path, each in systems.items() if (period := each.definition.period)}
    start, length = span[0], span[1] - span[0]
    if not math.isfinite(length):
        scope.error(settings.written[SPAN.name].span, "A simulation must start and end.", "Write `time: 0..10`.")
        return Clock(0.0, 1.0, 1)
    step = settings[STEP] or (common_step(periods.values()) if periods else length / USUAL_STEPS)
    place, each_step = settings.written.get(STEP.name, settings.written[SPAN.name]).span, number_text(step)
    most = min(MOST_SAMPLES, MOST_ELEMENTS // max(width, cases), MOST_RECORDED_OF_CASES // (width * cases))
    if not 0 < length <= (most + 0.5) * step:
        message = f"This simulation may take at most {most:,} steps, and `time` holds more than that of {each_step}."
        hint = "Shorten `time`, or lengthen `step`: integration takes shorter steps by itself."
        if STEP not in settings and step < min(periods.values(), default=0):
            hint = "No longer step divides the period of every system. Round the periods, or shorten `time`."
        scope.error(place, message, hint + " Fewer cases allow more steps." * (cases > 1))
        return Clock(0.0, 1.0, 1)
    for system, period in periods.items():
        if not whole_steps(period, step):
            message = (
                f"`{system}` runs every {number_text(period)}, which is not a whole number of steps of {each_step}."
            )
            scope.error(place, message, "Choose a `step` that divides the period of every system.")
    if not (steps := whole_steps(length, step)):
        end = start + max(1, round(length / step)) * step
        message = f"The run lasts {length:.12g}, which is not a whole number of steps of {each_step}."
        scope.error(place, message, f"Choose another `step`, or write `time: {number_text(start)}..{end:.12g}`.")
    return Clock(start, step, (steps or 0) + 1)
