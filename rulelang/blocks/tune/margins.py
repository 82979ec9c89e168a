"""The margins of a tuned loop, before and after, for the report."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.margins import Loop
from rulelang.blocks.simulate.results import Simulation
from rulelang.blocks.simulate.wiring import Signal, Wiring, spelled
from rulelang.errors import ModelError
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.display import display
from rulelang.ir.types import NUMBER, BadValue
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.stdlib.control.margins import MARGINS
from rulelang.support.wording import listing


def margin_lines(symbol: Symbol, adjusted: Collection[Symbol], before: Evaluator, after: Evaluator) -> Iterator[str]:
    """The report's lines on margins. There are none unless the symbol is a simulation with a loop."""
    definition = symbol.definition
    if not (isinstance(definition, SimulateDefinition) and _looped_inputs(definition.plan.wiring)):
        return
    where = " in its worst cases" * definition.has_cases
    if not definition.plan.actuators:
        definition = with_actuators(definition, adjusted)
        if not definition.plan.actuators:
            yield f"for the margins of `{symbol.name}`, name its `actuator:`"
            return
        where += f", at {listing(actuator_names(definition))},"
    old, new = (_loop(symbol, definition, each) for each in (before, after))
    if not new:
        return
    before_tuning = old.worst() if old else {}
    was = {name: display(before_tuning[name], 3) if before_tuning else "unknown" for name in MARGINS}
    if worst := new.worst():
        told = (f"{name} {display(value, 3)} (was {was[name]})" for name, value in worst.items())
        yield f"`{symbol.name}`{where} has {', '.join(told)}" + f"; {new.trouble()}" * bool(new.trouble())
    else:
        yield f"`{symbol.name}` has no margins, since {new.trouble()}"
    if old and (old.trouble() or not worst) and old.sentence() != new.sentence():
        yield f"before tuning, {old.trouble() if worst else f'it had {old.sentence()}'}"


def with_actuators(definition: SimulateDefinition, adjusted: Collection[Symbol] = ()) -> SimulateDefinition:
    """The simulation with its plant's inputs as actuators, if it names none and the plant is plain to see."""
    wiring = definition.plan.wiring
    if definition.plan.actuators:
        return definition
    names = map(spelled, _plant_inputs(wiring, _looped_inputs(wiring), adjusted))
    actuators = tuple(ir.Local(NUMBER, definition.places[each], each) for each in names)
    return replace(definition, plan=replace(definition.plan, actuators=actuators))


def actuator_names(definition: SimulateDefinition) -> list[str]:
    return [each.name if isinstance(each, ir.Local) else each.text for each in definition.plan.actuators]


def _loop(symbol: Symbol, definition: SimulateDefinition, evaluator: Evaluator) -> Loop | None:
    try:
        run: Simulation = evaluator.value(symbol) if definition is symbol.definition else definition.evaluate(evaluator)
    except (ModelError, BadValue):  # As written, it may have had no answer.
        return None
    return run.closed_loop()


def _looped_inputs(wiring: Wiring) -> list[Signal]:
    """The systems' inputs that depend on their own past."""
    inputs = [each for each in wiring.equations if each[:-1]]

    def sources(signal: Signal) -> set[Signal]:
        if signal in wiring.equations:
            return set(wiring.reads[signal])
        return {each for each in inputs if each[:-1] == signal[:-1]}

    def is_looped(start: Signal) -> bool:
        found, fresh = set[Signal](), sources(start)
        while fresh:
            found |= fresh
            fresh = set().union(*map(sources, fresh)) - found
        return start in found

    return list(filter(is_looped, inputs))


def _plant_inputs(wiring: Wiring, looped: list[Signal], adjusted: Collection[Symbol]) -> list[Signal]:
    """The plant is plain to see if it is the loop's one system, or one continuous system, that tuning leaves alone."""

    def is_kept(path: Signal) -> bool:
        used = [each.symbol for each in wiring.systems[path].value.walk() if isinstance(each, ir.Global)]
        return not affected(used, adjusted)

    kept = [path for path in dict.fromkeys(each[:-1] for each in looped) if is_kept(path)]
    plants = [path for path in kept if wiring.systems[path].definition.is_continuous] or kept
    inputs = [each for each in looped if [each[:-1]] == plants]
    return [] if any(map(wiring.size, inputs)) else inputs
