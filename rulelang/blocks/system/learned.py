"""A system with `learn:`, which is fitted to a log: its definition and its value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulelang.blocks.learning.settings import SEED, Data, data_named
from rulelang.blocks.system.definition import SystemDefinition, fields_of
from rulelang.blocks.system.estimates import Estimates
from rulelang.blocks.system.forms import form_statements, lag_names
from rulelang.blocks.system.logs import MOVE_IT, Equations, logged, port_names
from rulelang.blocks.system.plan import Input
from rulelang.blocks.system.value import SystemBlock
from rulelang.check.settings import Reader, Setting, choice, only_value
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.edits import Arrays
from rulelang.ir.types import BadValue
from rulelang.stdlib.control.identification.compiled import CompiledRunner
from rulelang.stdlib.control.identification.fits import Fit
from rulelang.stdlib.control.identification.glitches import without_glitches
from rulelang.stdlib.control.identification.logs import Log
from rulelang.stdlib.control.identification.search import FORMS, Identified, fit_equations, fit_form
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.graph import TooLarge, TracingError
from rulelang.stdlib.limits import MOST_FITTED, MOST_FITTED_STATES
from rulelang.support.presentation import Presentation
from rulelang.support.source import Source, Span
from rulelang.support.wording import listing
from rulelang.syntax import tree
from rulelang.syntax.parser import parse
from rulelang.syntax.printer import print_declaration
from rulelang.syntax.words import write_name

LEARN: Setting[Data | None] = Setting(
    "learn",
    Reader("a data block", lambda setting, scope: data_named(only_value(setting), scope)),
    None,
    "The log to fit it to. Its inputs and outputs are columns there.",
)
FORM: Setting[str | None] = Setting(
    "form",
    choice({each: each for each in FORMS}),
    None,
    "The equations to fit, if it has none. Unless set, the simplest that predicts held-out stretches as well as any.",
)
SETTINGS = (LEARN, FORM, SEED)


class LearnedBlock(SystemBlock):
    estimates: Estimates

    def summary(self) -> str:
        return self.estimates.summary()

    def headline(self) -> str:
        errors = zip(self.estimates.outputs, self.estimates.rmse, strict=True)
        return f"{super().headline()}; RMSE {', '.join(f'{error:.4g} for `{name}`' for name, error in errors)}"

    def presentation(self) -> Presentation:
        return self.estimates.presentation()


@dataclass(frozen=True, kw_only=True)
class WrittenOut(SystemDefinition):
    """The equations of a fitted form. They take the place of the whole of the block that learned."""

    text: str
    place: Span

    def param_edits(self, values: Mapping[str, Any], evaluator: Evaluator) -> dict[Span, Any]:
        declaration = parsed(self.text)
        assert declaration.body
        statements = tuple(
            replace(each, value=tree.Number(float(values[each.name.text])))
            if isinstance(each, tree.Declaration) and each.keyword.text == "param" and each.name.text in values
            else each
            for each in declaration.body.statements
        )
        return {self.place: replace(declaration, body=replace(declaration.body, statements=statements))}


@dataclass(frozen=True, kw_only=True)
class LearnedSystem(SystemDefinition):
    """With no equations, its plan is that of a stand-in: the same ports, and the params that its form is sure to have."""

    is_job = True
    declaration: tree.Declaration
    data: Data
    log: Log
    has_equations: bool
    form: str | None
    seed: int

    @property
    def training_rows(self) -> Table:
        return self.data.table

    @property
    def fitted_params(self) -> list[str]:
        return [name for name, each in self.params.items() if each.range and not each.is_set]

    @property
    def is_adjusted(self) -> bool:
        """Whether the host has set a param of its form, so that it is no longer as it was fitted."""
        return not self.has_equations and any(each.is_set for each in self.params.values())

    def evaluate(self, evaluator: Evaluator) -> SystemBlock:
        found, inputs = self.identify(self.log, evaluator), port_names(self, list(self.inputs))
        outputs = [port_names(self, self.outputs)[place] for place in logged(self.log)[1]]
        if isinstance(model := found.fit.runner.dynamics, Equations):
            packed = "", model.block.params | model.values(found.fit.numbers.tolist())
        else:
            given = self.set_params(evaluator)
            ranges = {name: _range_text(self.equations[name].range) for name in self.outputs}
            lines = [f"period: {self.period!r}"] * bool(self.period)
            lines += [_input_text(name, each) for name, each in self.inputs.items()]
            packed = system_text(self.name, [*lines, *form_statements(found.fit, inputs, ranges)]), given
        learned: LearnedBlock = self.unpack(packed, evaluator, LearnedBlock)
        learned.estimates = Estimates(found, inputs, outputs, self.data.symbol.name)
        return learned

    def identify(self, log: Log, evaluator: Evaluator) -> Identified:
        seed, engine = evaluator.options.seed_or(self.seed), evaluator.options.engine
        log, places = logged(without_glitches(log))
        if self.has_equations:
            try:
                model = Equations(super().evaluate(evaluator), self.fitted_params, places)
                verify_size(model)
                given = Fit(CompiledRunner(model, engine), log, model.unknowns())
                found = fit_equations(given, model.shift(), np.random.default_rng(seed))
            except (TooLarge, TracingError) as reason:
                raise BadValue(f"`{self.name}` can't be fitted: {reason}.") from reason
        else:
            names = [lag_names(list(self.inputs), self.outputs, degree) for degree in (1, 2)]
            found = fit_form(self.clamped(log), self.form, names, engine)
        fit, block = found.fit.rounded(), self.data.symbol.name
        if not fit.error < 10:
            hint = "Check the equations, the ranges of the params, and that both use the same unit of time."
            raise BadValue(f"With none of the values that were tried does `{self.name}` come near `{block}`.", hint)
        # Equations that miss a real movement are kept, so that their plot can show what is wrong with them.
        if not fit.stands_out() and (not self.has_equations or (fit.error > 0.7 and fit.memory < 3)):
            effect = "nothing" if self.has_equations else f"no effect of {listing(self.inputs, 'or')}"
            message = f"`{block}` has too little movement to identify `{self.name}`: "
            raise BadValue(message + f"{effect} stands out from the noise.", MOVE_IT)
        return replace(found, fit=fit)

    def clamped(self, log: Log) -> Log:
        """The log with its inputs clamped as the system clamps them. A user's equations do that by themselves."""
        if self.has_equations:
            return log
        ends = np.array(
            [x.range if x.range and x.outside == "clamp" else (-np.inf, np.inf) for x in self.inputs.values()]
        )
        return Log([replace(each, inputs=each.inputs.clip(*ends.T)) for each in log.experiments])

    def pack(self, value: SystemBlock) -> tuple[str, Mapping[str, Any]]:
        return value.definition.text if isinstance(value.definition, WrittenOut) else "", value.params

    def unpack(self, packed: Any, evaluator: Evaluator, kind: Any = SystemBlock) -> Any:
        text, params = packed
        if not text:
            return kind(self, evaluator, params)
        written = evaluator.sources.another(text).symbols[self.name].definition
        assert isinstance(written, SystemDefinition)
        plan = WrittenOut(**fields_of(written), text=text, place=self.declaration.span)
        return kind(plan, evaluator, plan.evaluate(evaluator).params | params)

    def remaining_uses(self, symbol: Symbol) -> set[Symbol]:
        return symbol.uses - {self.data.symbol}

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, Any]:
        block = evaluator.value(symbol)
        if not self.has_equations:
            return dict(block.definition.param_edits(block.params, evaluator))
        fitted = self.param_edits({name: block.params[name] for name in self.fitted_params}, evaluator)
        return {**fitted, **dict.fromkeys((each.span for each in parted(self.declaration)[0]), "")}


def verify_size(model: Equations) -> None:
    for count, most, noun in ((model.size, MOST_FITTED, "to fit"), (model.order, MOST_FITTED_STATES, "of state")):
        if count > most:
            raise BadValue(f"`{model.block.name}` has {count:,} numbers {noun}. Over a log, the most is {most:,}.")


def parted(declaration: tree.Declaration) -> tuple[list[tree.Entry], list[tree.Statement]]:
    """Its settings for learning, and its other statements."""
    statements, names = declaration.body.statements if declaration.body else (), [each.name for each in SETTINGS]
    entries = [each for each in statements if isinstance(each, tree.Entry) and each.name.text in names]
    return entries, [each for each in statements if each not in entries]


def _input_text(name: str, declared: Input) -> str:
    domain = " in {false, true}" if declared.is_truth else _range_text(declared.range)
    outside = f" {{ outside: {declared.outside} }}" * bool(declared.range and declared.outside != "clamp")
    return f"input {write_name(name)}{domain}{outside}"


def _range_text(extent: tuple[float, float] | None) -> str:
    return f" in {extent[0]!r}..{extent[1]!r}" if extent else ""


def system_text(name: str, lines: list[str]) -> str:
    return print_declaration(parsed("\n".join([f"system {write_name(name)} {{", *lines, "}"])))


def parsed(text: str) -> tree.Declaration:
    body, diagnostics = parse(Source("the learned system", text))
    assert not diagnostics
    declaration = body.statements[0]
    assert isinstance(declaration, tree.Declaration)
    return declaration
