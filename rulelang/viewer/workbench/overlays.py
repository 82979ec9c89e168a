"""The other runs that can be laid over the user's: as written, tuned, the best PID, and kindred simulations."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rulelang.blocks.controller.definition import ControllerDefinition
from rulelang.blocks.controller.trials import TrialModel
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.tune.definition import TuneDefinition
from rulelang.ir.declarations import Draw, Evaluator, Symbol
from rulelang.runtime.interpreter.adjusted import affected


class Overlay(NamedTuple):
    simulation: Symbol
    tuning: Symbol | None = None
    controller: Symbol | None = None  # whose place its baseline takes


def overlays(simulation: Symbol, symbols: Mapping[Symbol, str], evaluator: Evaluator) -> dict[str, Overlay]:
    """The runs that can be laid over this one, by their titles.

    Another simulation is kindred if it measures the same signals.
    """
    found = {"as written": Overlay(simulation)}
    found |= {f"tuned by {symbols[each]}": Overlay(simulation, each) for each in _tunings(simulation, symbols)}
    for each in searches_behind(simulation):
        if isinstance(each.definition, ControllerDefinition) and each.definition.brief.ports.form != "pid":
            found[f"{evaluator.value(each).rival_name} for {each.name}"] = Overlay(simulation, controller=each)
    for other, name in symbols.items():
        is_kindred = other is not simulation and _measures(other) == _measures(simulation) != []
        if is_kindred and set(searches_behind(other)) <= set(searches_behind(simulation)):
            found[name] = Overlay(other)
            found |= {f"{name}, tuned by {symbols[each]}": Overlay(other, each) for each in _tunings(other, symbols)}
    return found


def searches_behind(simulation: Symbol) -> list[Symbol]:
    """The searches that must end before the simulation can run. One that another uses comes first."""
    searches = (x for x in simulation.all_uses() if isinstance(x.definition, ControllerDefinition | TuneDefinition))
    return sorted(searches, key=lambda each: len(each.all_uses()))


def baseline_model(controller: Symbol, evaluator: Evaluator) -> Evaluator:
    """The model with the best PID in a controller's place, on the simulation's own cases."""
    return TrialModel(evaluator, controller, evaluator.value(controller).rival.model.value(controller), Draw())


def _tunings(simulation: Symbol, symbols: Mapping[Symbol, str]) -> Iterator[Symbol]:
    for each in symbols:
        if isinstance(each.definition, TuneDefinition) and affected([simulation], each.definition.alters):
            yield each


def _measures(symbol: Symbol) -> list[str]:
    definition = symbol.definition
    return [each.text for each in definition.plan.compared[::2]] if isinstance(definition, SimulateDefinition) else []
