"""Trying control laws in a model's simulations: a population in one compiled program, or one law exactly."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Kernel
from rulelang.blocks.controller.source import Ports, Writer, unused
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.wiring import spelled
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.system.parts import arguments_of
from rulelang.blocks.system.value import SystemBlock
from rulelang.blocks.tune.margins import with_actuators
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Draw, Evaluator, Symbol
from rulelang.ir.types import NUMBER, BadValue
from rulelang.runtime.interpreter.adjusted import AdjustedModel, affected
from rulelang.search.goals import Goals
from rulelang.search.problem import Matrix
from rulelang.stdlib.control.design.fragility import fragility
from rulelang.stdlib.control.design.growth import FIRST_DRAW, template
from rulelang.stdlib.control.design.laws import Axis, Law, Layout, Policy, Ranges, Regulator
from rulelang.stdlib.control.margins import MARGINS
from rulelang.stdlib.graph import Number, TooLarge, TracingError, is_tracing, trace

FEW_CASES = 8  # for each generation, where the objective is a mean over many
FEW_MARGINS = 3  # of those cases, since margins take as long as a run
ROUGH_TOLERANCE = 1e-4  # of integration, which is enough to rank candidates


@dataclass(eq=False)
class Brief:
    """What a controller's block asks for. The goals are filled in once its simulations are checked."""

    symbol: Symbol
    ports: Ports
    most_rules: int
    evaluations: int | None
    seed: int
    goals: Goals = field(init=False)

    @cached_property
    def simulations(self) -> dict[Symbol, SimulateDefinition]:
        reached = affected(self.goals.symbols, [self.symbol])
        return {each: each.definition for each in reached if isinstance(each.definition, SimulateDefinition)}

    @cached_property
    def counts(self) -> list[int]:
        """How many cases each simulation has."""
        return [each.plan.cases.count if each.plan.cases else 1 for each in self.simulations.values()]

    @cached_property
    def few_cases(self) -> int | None:
        """A few cases can stand in for many only in a mean. A worst case, or a requirement, needs them all."""
        cases = [each.plan.cases for each in self.simulations.values()]
        parts = [self.goals.objectives[0].expression, *(self.goals.definitions[name] for name in self.goals.scored)]

        def is_averaged(part: ir.Expression) -> bool:
            if isinstance(part, ir.Call) and part.operands[0].text == "mean":
                picks = (ir.Index, ir.Comprehension)
                return not any(
                    isinstance(x, picks)
                    or isinstance(x, ir.Call)
                    and x is not part
                    and x.operands[0].text not in ("abs", "sqrt")
                    for x in part.walk()
                )
            if isinstance(part, ir.Global):
                return not affected([part.symbol], [self.symbol])
            return all(map(is_averaged, part.operands))

        are_many = all(each and each.is_drawn and each.count > FEW_CASES for each in cases)
        return FEW_CASES if are_many and not self.goals.requirements and all(map(is_averaged, parts)) else None

    @cached_property
    def guards_margins(self) -> bool:
        """An author whose goals speak of margins has taken charge of them."""
        read = (each.text for part in self.goals.expressions for each in part.walk())
        return bool(self.ports.measures) and not any(each.endswith(MARGINS) for each in read)

    def law(self, signals: Ranges, layout: Layout) -> Law:
        ports, ends = self.ports, np.array([*self.ports.outputs.values()], float)
        outputs, loops = Ranges(ends.mean(axis=1), np.ptp(ends, axis=1) / 2), len(ports.measures)
        if not loops:
            return Policy(outputs, signals, layout)
        clocks = [each.plan.clock for each in self.simulations.values()]
        duration = max(4 * ports.period, *(each.step * each.samples for each in clocks))
        return Regulator(outputs, signals, layout, ports.period, duration, loops, (0,) * len(ends), (1.0,) * len(ends))


class TrialModel(AdjustedModel):
    """The model with this system in the controller's place."""

    def __init__(self, original: Evaluator, symbol: Symbol, system: Any, draw: Draw, tolerance: float = 0) -> None:
        super().__init__(original, {symbol: lambda same: same}, draw)
        self.adopt(symbol, system)
        self._controller, self._tolerance = symbol, tolerance

    def _computed(self, symbol: Symbol) -> Any:
        run = symbol.definition
        if is_tracing() and isinstance(run, SimulateDefinition) and affected([symbol], [self._controller]):
            tolerance, actuators = max(run.plan.tolerance, self._tolerance), _actuators(self._controller, run)
            return replace(run, plan=replace(run.plan, tolerance=tolerance, actuators=actuators)).evaluate(self)
        return super()._computed(symbol)


def _actuators(controller: Symbol, run: SimulateDefinition) -> tuple[ir.Expression, ...]:
    """Where the loop is cut for its margins: at the controller's outputs, unless the simulation says otherwise.

    If another system calls the controller, those are out of reach, and the plant's inputs stand in.
    """
    outputs = tuple(
        ir.Local(NUMBER, run.name.span, spelled((*path, name)))
        for path, wired in run.plan.wiring.systems.items()
        if wired.definition.is_or_copies(controller)
        for name in wired.definition.outputs
    )
    return run.plan.actuators or outputs or with_actuators(run, [controller]).plan.actuators


def system_of(text: str, name: str, evaluator: Evaluator) -> SystemBlock:
    system: SystemBlock = evaluator.value(evaluator.sources.another(text).symbols[name])
    return system


def scores_in(brief: Brief, model: Evaluator) -> list[Number]:
    for symbol in affected(brief.goals.symbols, [brief.symbol]):
        model.value(symbol)  # now, since what is first traced in a loop can't be read after it
    return brief.goals.score(model, {})


def signals_in(brief: Brief, model: Evaluator) -> Iterator[tuple[Symbol, dict[str, Matrix]]]:
    """What the controller's ports carry wherever a simulation records that, with a row for each case."""
    for symbol, simulation in brief.simulations.items():
        for path, wired in simulation.plan.wiring.systems.items():
            for names in _recorded(brief, wired.definition):
                run = model.value(symbol)
                yield symbol, {port: np.array(run.read((*path, x)), float, ndmin=2) for port, x in names.items()}


def _recorded(brief: Brief, system: SystemDefinition) -> Iterator[dict[str, str]]:
    """The signals of this system that are the controller's ports. Of a call, only the inputs can be among them."""
    if system.is_or_copies(brief.symbol):
        yield {name: name for name in (*brief.ports.inputs, *brief.ports.outputs)}
    for part in (part for each in system.formulas for part in each.walk()):
        match part:
            case ir.Call(operands=(ir.Global(symbol=Symbol(definition=SystemDefinition() as called)), *_)):
                given = arguments_of(part).items() if called.is_or_copies(brief.symbol) else ()
                names = {port: x.name for port, x in given if isinstance(x, ir.Local) and x.name in system.signals}
                if names.keys() == brief.ports.inputs.keys():
                    yield names


def _sensitivities(brief: Brief, model: Evaluator) -> Iterator[Number]:
    """The peak sensitivity in each case. A run that has not settled counts too, or a search would learn never to settle."""
    for symbol, simulation in brief.simulations.items():
        if not (brief.guards_margins and _actuators(brief.symbol, simulation)):
            continue
        if (loop := model.value(symbol).closed_loop()).ends:
            count = FEW_MARGINS if brief.few_cases else loop.count
            peaks = replace(loop, ends=[_always(1.0), *loop.ends[1:]], count=count).margin("peak_sensitivity")
            yield from np.asarray(peaks, object).flat


class Trials:
    """Scores rows that say all about a candidate, so that a worker can take them: its layout, draw and numbers."""

    def __init__(self, brief: Brief, evaluator: Evaluator) -> None:
        self._brief, self._evaluator = brief, evaluator
        self._kernels: dict[Layout, Kernel] = {}

    def rows(self, layout: Layout, numbers: Matrix, draws: Matrix) -> Matrix:
        head = [layout.neurons, len(layout.axes), *(number for axis in layout.axes for number in axis)]
        few = self._brief.few_cases
        later, part = np.divmod(np.maximum(draws - FIRST_DRAW, 0), min(self._brief.counts) // few if few else 1)
        chosen = np.where(draws < FIRST_DRAW, draws, FIRST_DRAW + later), part * (few or 0)
        return np.column_stack([np.tile(head, (len(numbers), 1)), *chosen, numbers]).astype(float)

    def score(self, rows: Matrix) -> Matrix:
        neurons, count = map(int, rows[0, :2])
        axes = rows[0, 2 : 2 + 2 * count].astype(int).reshape(-1, 2).tolist()
        layout = Layout(tuple(Axis(*each) for each in axes), neurons)
        if layout not in self._kernels:
            self._kernels[layout] = self._compiled(layout)
        return self._kernels[layout].matrix(rows[:, 2 + 2 * count :])

    def _compiled(self, layout: Layout) -> Kernel:
        brief, ports, evaluator = self._brief, self._brief.ports, self._evaluator
        count = 2 * len(ports.measures) + len(ports.others)
        usual = template(brief.law(Ranges(np.zeros(count), np.ones(count)), layout))
        taken = {*ports.inputs, *ports.outputs, ports.name}
        names = {
            key: np.array([unused(f"{key}__{place}", taken) for place in range(each.size)], object).reshape(each.shape)
            for key, each in usual.items()
        }
        constants = {name: x for key in usual for name, x in zip(names[key].flat, usual[key].flat, strict=True)}
        text = "".join(f"const {name} = {value}\n" for name, value in constants.items())
        symbols = evaluator.sources.another(text + Writer(ports, layout, names, [(-1, 1)] * count).text()).symbols
        tolerance = 0 if brief.goals.requirements else ROUGH_TOLERANCE

        def score(number: Number, start: Number, *numbers: Number) -> list[Number]:
            changes = {symbols[name]: _always(each) for name, each in zip(constants, numbers, strict=True)}
            system = AdjustedModel(evaluator, changes).value(symbols[ports.name])
            draw = Draw(number, brief.few_cases, start)
            model = TrialModel(evaluator, brief.symbol, system, draw, tolerance)
            cost, *misses = scores_in(brief, model)
            return [cost + abs(cost) * fragility(_sensitivities(brief, model)), *misses]

        try:
            return compile_program(trace(score, 2 + len(constants)), evaluator.options.engine)
        except (TooLarge, TracingError) as reason:
            raise BadValue(f"`{ports.name}` can't be designed, as its goals can't be compiled: {reason}.") from reason


def _always(value: Number) -> Callable[[Any], Number]:
    return lambda _: value
