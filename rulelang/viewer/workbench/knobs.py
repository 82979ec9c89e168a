"""The numbers of a model that the page can move: params, the parameters of terms, and the conclusions of rules."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from rulelang.blocks.controller.definition import ControllerDefinition
from rulelang.blocks.fuzzy.definition import FuzzyBlock, FuzzyDefinition
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.tune.fixed import fixed_members
from rulelang.blocks.tune.parts import Conclusions
from rulelang.blocks.tune.targets import Target
from rulelang.check.shipped import FOLDER
from rulelang.errors import Error
from rulelang.formats.splices import is_foreign
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.runtime.interpreter.adjusted import AdjustedModel, affected, is_settled
from rulelang.stdlib.fuzzy.bands import Band
from rulelang.stdlib.fuzzy.free_terms import left_to_right, lined_up
from rulelang.stdlib.fuzzy.shapes import Points, Powered, Scaled, Shape
from rulelang.stdlib.fuzzy.shapes.straight import FourCornered
from rulelang.stdlib.fuzzy.system import Variable
from rulelang.stdlib.graph import Number, equal, is_traced, select
from rulelang.stdlib.graph.arrays import as_numpy

MOST_ELEMENTS = 24  # of a param that gets sliders; a longer one is a table
MOST_CHOICES = 2000  # conclusions times terms, each of which is a rule in the compiled loop


class Knob(NamedTuple):
    """`key` names it from one edition of the model to the next."""

    key: str
    name: str
    written: float
    low: float = -math.inf
    high: float = math.inf
    is_place: bool = False  # on the axis of a term
    choices: Sequence[str] = ()  # the number is then the place of one


class Group(ABC):
    """Some knobs of one block."""

    knobs: list[Knob]
    member: str | None = None  # the name by which others read them

    def __init__(self, symbol: Symbol) -> None:
        self.symbol = symbol

    @abstractmethod
    def read(self, block: Any) -> list[Number]: ...

    @abstractmethod
    def changed(self, block: Any, numbers: Sequence[Number]) -> Any:
        """The numbers may be traced."""

    def followed(self, block: Any, numbers: Sequence[Number]) -> list[Number]:
        """A knob that was left alone follows its formula, which may read another, as it will in the saved file."""
        return [
            number
            if isinstance(now, float) and now == knob.written
            else select(equal(number, knob.written), now, number)
            for knob, now, number in zip(self.knobs, self.read(block), numbers, strict=True)
        ]


class Param(Group):
    def __init__(self, symbol: Symbol, block: Any, name: str) -> None:
        super().__init__(symbol)
        self.name, (low, high) = name, block.definition.params[name].range or (-math.inf, math.inf)
        self.member = name
        named = ((f"{name}{list(place) or ''}", float(x)) for place, x in np.ndenumerate(block.params[name]))
        self.knobs = [Knob(f"{symbol.name}.{each}", each, x, low, high) for each, x in named]

    def read(self, block: Any) -> list[Number]:
        return list(np.ravel(block.params[self.name]).tolist())

    def changed(self, block: Any, numbers: Sequence[Number]) -> Any:
        elements = np.array(self.followed(block, numbers), object).reshape(np.shape(block.params[self.name]))
        return block.with_params({self.name: as_numpy(elements)})


class Term(Group):
    """A shape's own finite parameters, or a constant."""

    def __init__(self, symbol: Symbol, variable: Variable, name: str) -> None:
        super().__init__(symbol)
        self.variable, self.name, plain = variable.name, name, variable.terms[name]
        self.member = variable.name
        while isinstance(plain, Scaled | Powered):
            plain = plain.shape
        places: Sequence[str]
        if isinstance(plain, Points):
            names, places = [f"x{at + 1}" for at in range(len(plain.xs))], ()
        elif isinstance(plain, Shape):
            names, places = [each.name for each in fields(plain)], plain.positions
        else:
            names, places = ["value"], ()
        written = _parameters(variable.terms[name])
        self._places = [at for at in range(len(names)) if math.isfinite(written[at])]
        key = f"{symbol.name}.{variable.name}.{name}"
        self.knobs = [
            Knob(f"{key}.{names[at]}", names[at], float(written[at]), is_place=names[at] in (places or names))
            for at in self._places
        ]

    def _term(self, block: FuzzyBlock) -> Any:
        variables = (*block.system.inputs, *block.system.outputs)
        return next(each for each in variables if each.name == self.variable).terms[self.name]

    def read(self, block: FuzzyBlock) -> list[Number]:
        parameters = _parameters(self._term(block))
        return [parameters[at] for at in self._places]

    def changed(self, block: FuzzyBlock, numbers: Sequence[Number]) -> FuzzyBlock:
        parameters = _parameters(term := self._term(block))
        for at, number in zip(self._places, self.followed(block, numbers), strict=True):
            parameters[at] = number
        term = term.with_parameters(iter(parameters)) if isinstance(term, Shape) else parameters[0]
        for holds, clause in term.requirements() if isinstance(term, Shape) and term.is_known else ():
            if not holds:
                raise Error(f"The term `{self.name}` of `{self.variable}` is not valid: {clause}.")

        def moved(variable: Any) -> Any:
            is_ours = variable.name == self.variable
            return replace(variable, terms={**variable.terms, self.name: term}) if is_ours else variable

        inputs, outputs = (tuple(map(moved, each)) for each in (block.system.inputs, block.system.outputs))
        return FuzzyBlock(block.definition, replace(block.system, inputs=inputs, outputs=outputs))


def _parameters(term: Any) -> list[Any]:
    return term.parameters() if isinstance(term, Shape) else [term]


class Rules(Group):
    """A knob for each conclusion of each rule, in order."""

    def __init__(self, symbol: Symbol, block: FuzzyBlock) -> None:
        super().__init__(symbol)
        self._conclusions = Conclusions(symbol, block)
        self._terms = {each.name: each.labels or left_to_right(each.terms) for each in block.system.outputs}
        picks = iter(self._conclusions.start)
        self.knobs = [
            Knob(
                f"{symbol.name} {rule.condition} {at} {terms}",
                each.variable,
                next(picks),
                0,
                len(terms) - 1,
                choices=terms,
            )
            for rule in block.system.rules
            for at, each in enumerate(rule.consequents)
            for terms in [self._terms[each.variable]]
        ]

    def read(self, block: FuzzyBlock) -> list[Number]:
        return [float(self._terms[x.variable].index(x.term)) for rule in block.system.rules for x in rule.consequents]

    def changed(self, block: FuzzyBlock, numbers: Sequence[Number]) -> FuzzyBlock:
        return self._conclusions.changed(block, numbers)


class Knobs:
    """All those that a simulation feels. `has_unranged` includes the params that have no range."""

    def __init__(self, simulation: Symbol, evaluator: Evaluator, has_unranged: bool) -> None:
        self.evaluator = evaluator
        own = [each for each in simulation.all_uses() if _is_the_users(each)]
        self.symbols = [each for each in affected([simulation], own) if each in own]
        self.designs: dict[Symbol, Symbol] = {}  # for each controller, the system that it was designed as
        for each in affected([simulation], simulation.all_uses()):
            if isinstance(each.definition, ControllerDefinition):
                design = evaluator.sources.another(evaluator.value(each).writer.text()).symbols
                self.designs[each] = design[each.name]
                self.symbols += [x for x in design.values() if isinstance(x.definition, FuzzyDefinition)]
        assert isinstance(simulation.definition, SimulateDefinition)
        self._uses = {each: each.all_uses() for each in self.symbols}
        fixed = fixed_members(simulation)
        groups = [
            group
            for symbol in self.symbols
            for group in _groups(symbol, evaluator.value(symbol).core, simulation.definition, has_unranged)
            if group.knobs and fixed.isdisjoint({(symbol, None), (symbol, group.member)})
        ]
        ends = pairwise(accumulate((len(each.knobs) for each in groups), initial=0))
        self.columns = {group: slice(*each) for group, each in zip(groups, ends, strict=True)}
        self.all = [knob for group in groups for knob in group.knobs]
        self.written = [each.written for each in self.all]

    def checked(self, numbers: Sequence[float]) -> list[float]:
        if len(numbers) != len(self.all):
            raise Error(f"This simulation has {len(self.all)} numbers to set, not {len(numbers)}.")
        for knob, x in zip(self.all, numbers, strict=True):
            if not (abs(x) <= sys.float_info.max and knob.low <= x <= knob.high) or (knob.choices and x % 1):
                raise Error(f"`{knob.name}` can't be {x}.")
        return list(map(float, numbers))

    def hold(self, target: Target) -> bool:
        """Whether they can take on all that a `tune` block may do to this."""
        own = [each for each in self.columns if each.symbol is target.symbol]
        if isinstance(target.symbol.definition, SystemDefinition):
            return any(isinstance(each, Param) and (each.name,) == target.path for each in own)
        kind = Term if target.path[-1] == "terms" else Rules if target.path == ("rules",) else ()
        return any(isinstance(each, kind) for each in own)

    def read(self, model: Evaluator) -> list[float]:
        """The knobs' numbers, as they are in a tuned copy of the model."""
        return [float(x) for group in self.columns for x in group.read(model.value(group.symbol).core)]

    def followed(self, model: Evaluator, numbers: Sequence[float]) -> list[tuple[int, float]]:
        """The place and the value of each that was left alone, but has changed with a number that it reads."""
        moved = self.moved(numbers)
        return [
            (at, float(x))
            for group, columns in self.columns.items()
            if not moved.isdisjoint(self._uses[group.symbol])
            for at, x in enumerate(group.read(model.value(group.symbol).core), columns.start)
            if x != numbers[at]
        ]

    def moved(self, numbers: Sequence[float]) -> set[Symbol]:
        return {group.symbol for group, x in self.columns.items() if list(numbers[x]) != self.written[x]}

    def model(self, numbers: Sequence[Number], without: Symbol | None = None) -> AdjustedModel:
        symbols = (each for each in self.symbols if each is not without)
        changes = {each: partial(self._block, each, numbers) for each in symbols}
        changes |= {each: partial(_designed, self.evaluator, changes, x) for each, x in self.designs.items()}
        return AdjustedModel(self.evaluator, changes)

    def _block(self, symbol: Symbol, numbers: Sequence[Number], block: Any) -> Any:
        core = block.core
        for group, columns in self.columns.items():
            if group.symbol is symbol and list(numbers[columns]) != self.written[columns]:
                core = group.changed(core, numbers[columns])
        if isinstance(core, FuzzyBlock) and core is not block.core:
            core = _in_order(self.evaluator.value(symbol).core, core)
        return block.fed_alike(core)


def _designed(evaluator: Evaluator, changes: Mapping[Symbol, Any], system: Symbol, _: object) -> Any:
    return AdjustedModel(evaluator, changes).value(system)


def _in_order(written: FuzzyBlock, moved: FuzzyBlock) -> FuzzyBlock:
    """The centroid of traced terms is several times quicker if they are sure to stay in order, so they must."""
    outputs = []
    for was, now in zip(written.system.outputs, moved.system.outputs, strict=True):
        lined = lined_up(was, now)
        corners: list[Any] = [
            term.corners() for x in lined.lined_up if isinstance(term := lined.terms[x], FourCornered)
        ]
        is_open = any(is_traced(x) for each in corners for x in each)
        if not is_open and any(a > b for pair in pairwise(corners) for a, b in zip(*pair, strict=True)):
            raise Error(f"No corner of a term of `{now.name}` can pass the same corner of the next term.")
        outputs.append(lined if is_open else now)
    return FuzzyBlock(moved.definition, replace(moved.system, outputs=tuple(outputs)))


def _is_the_users(symbol: Symbol) -> bool:
    """A block whose numbers stand in a file that saving may change."""
    source, is_tunable = symbol.span.source, isinstance(symbol.definition, SystemDefinition | FuzzyDefinition)
    is_ours = source.path is not None and source.path.resolve().parent != FOLDER.resolve() and not is_foreign(source)
    return is_tunable and is_ours and not is_settled(symbol)


def _groups(symbol: Symbol, block: Any, simulation: SimulateDefinition, has_unranged: bool) -> Iterator[Group]:
    """Conclusions come last, as tracing them makes more rules."""
    if not isinstance(block, FuzzyBlock):
        systems, cases = simulation.plan.wiring.systems, simulation.plan.cases
        paths = [path for path, each in systems.items() if each.definition is symbol.definition]
        varied = {each.signal for each in cases.variations} if cases else set()
        for name, param in block.definition.params.items():
            is_overridden = param.is_set or (paths and all((*path, name) in varied for path in paths))
            if not is_overridden and np.size(block.params[name]) <= MOST_ELEMENTS and (has_unranged or param.range):
                yield Param(symbol, block, name)
        return
    for variable in (*block.system.inputs, *block.system.outputs):
        if not any(isinstance(each, Band) for each in variable.terms.values()):
            yield from (Term(symbol, variable, name) for name, term in variable.terms.items() if not callable(term))
    rules = Rules(symbol, block)
    if sum(len(each.choices) for each in rules.knobs) <= MOST_CHOICES:
        yield rules
