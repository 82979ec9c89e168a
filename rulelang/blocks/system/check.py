"""Checks a system: its declarations, its equations, and what depends on what."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulelang.blocks.rules.sentences import CrispRule, Variable
from rulelang.blocks.system import declarations as known
from rulelang.blocks.system import modes
from rulelang.blocks.system.copies import check_copy
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.system.parts import arguments_of
from rulelang.blocks.system.plan import Equation, Input, Interval, Param, State, SystemType
from rulelang.blocks.system.signal_types import SignalTypes, gives_truth
from rulelang.blocks.system.timers import TimerType
from rulelang.blocks.system.transfer import TransferType
from rulelang.blocks.system.transitions import charted
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, other_statements, read_settings
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import callable_type, ports_of
from rulelang.ir.types import ANY, NUMBER, TRUTH, VECTOR, Signature, Type
from rulelang.stdlib.control.signals import whole_steps
from rulelang.stdlib.limits import MOST_MODES, MOST_STATES
from rulelang.support.source import Span
from rulelang.support.wording import number_text
from rulelang.syntax import tree

MOST_REHEARSED = 200_000  # operations in its calls; past that, systems that double at each level would be refused late

_OUTPUT = replace(accepts.NUMERIC, description="a number or a vector", types=frozenset({"number", "truth", "vector"}))
_KEYWORDS = ("input", "output", "param", "state", "next")
_STATE = "\n"  # stands for the state of a call, among the names that something reads


def check_system(declaration: tree.Declaration, scope: Scope) -> SystemDefinition | None:
    settings = read_settings(declaration.body, known.OF_BLOCK, scope, "a system")
    if copied := settings[known.COPY]:
        copy = check_copy(declaration, copied, settings, scope)
        return copy and _sized(copy, copy.sizes)
    system = _System(declaration, settings, scope)
    if system.is_too_large():
        return None
    definition = system.definition()
    owner = scope.owner
    if owner and not (owner.has_errors or owner.needs_job) and owner.cost <= MOST_REHEARSED:
        with scope.reporting(declaration.name.span):
            definition = _sized(definition, definition.evaluate(scope.checker.evaluator).rehearse())
    return system.with_charts(definition)


def _sized(system: SystemDefinition, sizes: Mapping[str, int]) -> SystemDefinition:
    """The system with these outputs as vectors, and the signature that its ports give."""
    system = replace(system, sizes=sizes, signals={**system.signals, **dict.fromkeys(sizes, VECTOR)})
    inputs, outputs = (
        [port for name in side for port in system.ports(name)] for side in (system.inputs, system.outputs)
    )
    signature = callable_type("system", inputs, outputs or ports_of("", None), {}).signature
    assert signature
    has_state = _has_state(system.type)
    return replace(system, type=replace(system.type, signature=replace(signature, has_state=has_state)))


class _System:
    def __init__(self, declaration: tree.Declaration, settings: Settings, scope: Scope) -> None:
        self.name, self.settings, self.scope = declaration.name, settings, scope
        self.period, self.has_period = settings[known.PERIOD], known.PERIOD.name in settings.written
        self.spans: dict[str, Span] = {}
        self.output_spans: dict[str, Span] = {}  # An `output` line may name a signal that is declared elsewhere.
        self.declared: dict[str, dict[str, tree.Declaration]] = {keyword: {} for keyword in _KEYWORDS}
        self.written: dict[str, tree.Expression] = {}  # the equations, and the states' first values
        self.changes: list[tuple[tree.Name, tree.Expression, bool]] = []  # True for a derivative
        self.claims: list[tree.Expression] = []
        self.rules: list[tree.Rule] = []
        for statement in other_statements(declaration.body):
            self._sort(statement)

    def _sort(self, statement: tree.Statement) -> None:
        scope = self.scope
        match statement:
            case tree.Definition(tree.Name() as name, value, True):
                self.changes.append((name, value, True))
            case tree.Definition(tree.Name() as name, value):
                if scope.is_new(name, self.spans):
                    self.written[name.text] = value
            case tree.Rule():
                self.rules.append(statement)
            case tree.Command("require", claims, None):
                self.claims += claims
            case tree.Declaration(tree.Name("next"), name, value=value):
                if scope.has_form(statement, "next NAME = VALUE", needs="value") and value:
                    self.changes.append((name, value, False))
            case tree.Declaration(tree.Name("output"), name, value=None):
                scope.has_form(statement, "output NAME = VALUE", allows="size domain")
                if scope.is_new(name, self.output_spans):
                    self.declared["output"][name.text] = statement
            case tree.Declaration(tree.Name(keyword), name, value=value) if keyword in _KEYWORDS:
                if scope.is_new(name, self.spans):
                    if keyword != "output" or scope.is_new(name, self.output_spans):
                        self.declared[keyword][name.text] = statement
                    if keyword in ("state", "output"):
                        allowed = "size domain" if keyword == "output" else "domain"
                        scope.has_form(statement, f"{keyword} NAME = VALUE", needs="value", allows=allowed)
                        self.written[name.text] = value or tree.Number(0.0)
            case _:
                hint = (
                    "A system has `input`, `output`, `param`, `state`, `x = ...`, `x' = ...`, `next x = ...` and rules."
                )
                scope.misplaced(statement, "in a system", _KEYWORDS, hint)

    def is_too_large(self) -> bool:
        """Reports what a count shows, before the rules take seconds to check."""
        states = self.declared["state"].values()
        if len(states) > MOST_STATES:
            message = f"`{self.name.text}` has {len(states):,} states. The most is {MOST_STATES:,}."
            self.scope.error(self.name.span, message)
            return True
        for each in states:
            if isinstance(each.domain, tree.Set) and (count := len(each.domain.items)) > MOST_MODES:
                message = f"`{each.name.text}` has {count:,} labels. The most for a state is {MOST_MODES:,}."
                self.scope.error(each.name.span, message, "Count the steps of a long sequence with a number.")
                return True
        return False

    def definition(self) -> SystemDefinition:
        scope, declared = self.scope, self.declared
        if self.has_period and "dt" in self.spans:
            scope.error(self.spans["dt"], "`dt` already stands for this system's period.", "Choose another name.")
        outside = self.settings[known.OUTSIDE]
        inputs = {name: known.check_input(each, outside, scope) for name, each in declared["input"].items()}
        params = {name: self._param(each) for name, each in declared["param"].items()}
        is_stepped = self.has_period or bool(self.rules) or not all(is_derivative for *_, is_derivative in self.changes)
        members = dict.fromkeys(["period"] * self.has_period, NUMBER) | {
            name: each.type for name, each in params.items()
        }
        given = {name: each.type for name, each in inputs.items()}
        given |= {name: members[name] for name in params} | dict.fromkeys(["dt"] * is_stepped, NUMBER)
        labelled = {
            name: Variable(name, each.labels, each.is_truth)
            for name, each in inputs.items()
            if each.labels or each.is_truth
        }
        for name, each in (declared["output"] | declared["state"]).items():
            if name in self.written and (variable := modes.variable_of(each, scope)):
                labelled[name] = variable
        types = SignalTypes(given, self.written, labelled, scope)
        states = {
            name: State(types.value(name), known.range_of(each, scope)) for name, each in declared["state"].items()
        }
        ranges = {name: known.range_of(each, scope) for name, each in declared["output"].items()}
        equations = {name: Equation(types.value(name), ranges.get(name)) for name in self.written if name not in states}
        read = self._variables(types, inputs, states, ranges) if self.rules or labelled else []
        rules = modes.read_rules(self.rules, read, states, types.scope) if self.rules else ()
        changes = self._changes(types, rules)
        claims = tuple(
            types.scope.expression(types.plain(each), accepts.TRUTHS, "A requirement") for each in self.claims
        )
        outputs = self._outputs(types)

        expressions = [*(each.value for each in equations.values()), *changes.values(), *claims]
        expressions += [each for rule in rules for each in (*rule.parts, *rule.conclusions.values())]
        calls = [(part, called) for each in expressions for part in each.walk() if (called := _system_called(part))]
        is_continuous = self._is_continuous(calls)
        sources = self._sources(equations, states)
        feedthrough = {name: frozenset(each & inputs.keys()) for name, each in sources.items()}
        truths = frozenset(
            name
            for name in outputs
            if name in self.written
            and not ranges.get(name)
            and (types[name] == TRUTH or gives_truth(types.value(name), types))
        )
        has_state = bool(states) or any(_has_state(each) or self._is_slower(each) for _, each in calls)
        direct = frozenset[str]().union(*(feedthrough.get(name, ()) for name in outputs))
        signature = Signature((), ANY, has_state=has_state)
        sizes = {name: size for name, each in declared["output"].items() for size in known.shape_of(each, scope)}
        system = SystemDefinition(
            SystemType("system", members, signature, period=self.period, is_continuous=is_continuous, direct=direct),
            self.name.text,
            self.period,
            is_continuous,
            inputs,
            params,
            states,
            equations,
            changes,
            claims,
            outputs,
            {name: types[name] for name in sources},
            feedthrough,
            frozenset(name for name, each in sources.items() if each - inputs.keys()),
            tuple(call.operands[0].text for call, called in calls if called.period),
            truths,
            sizes,
            rules=rules,
        )
        self._read, self._inner = read, types.scope
        return _sized(system, sizes)

    def with_charts(self, system: SystemDefinition) -> SystemDefinition:
        """This may take seconds and gives only warnings, so it comes after all that may refuse the system."""
        if not self._read or self.scope.has_errors:
            return system
        return replace(system, charts=charted(system, self.rules, self.declared["state"], self._read, self._inner))

    def _variables(
        self,
        types: SignalTypes,
        inputs: Mapping[str, Input],
        states: Mapping[str, State],
        ranges: Mapping[str, Interval | None],
    ) -> list[Variable]:
        """The signals that the system's rules may read."""
        ranges = {**ranges, **{name: each.range for name, each in states.items()}}
        ranges |= {name: each.range for name, each in inputs.items() if each.outside != "extend"}
        return modes.variables(types, ranges)

    def _is_slower(self, called: SystemType) -> bool:
        return bool(called.period and self.period and (whole_steps(called.period, self.period) or 0) > 1)

    def _param(self, declaration: tree.Declaration) -> Param:
        known.is_param(declaration, self.scope)
        value, shape = declaration.value, known.shape_of(declaration, self.scope, 2)
        declared = Param(None, known.range_of(declaration, self.scope), value.span if value else None, shape or None)
        param = known.check_param(
            declaration.name.text, value, declared, self.scope.with_names(self._others(declaration))
        )
        for name in sorted(param.value.locals_read() if param.value else ()):
            hint = "For something that follows from other names, leave out `param`."
            self.scope.error(declaration.name.span, f"A param is a number of its own, so it can't use `{name}`.", hint)
        return param

    def _others(self, declaration: tree.Declaration) -> dict[str, Type]:
        return {name: NUMBER for name in self.spans if name != declaration.name.text}

    def _changes(self, types: SignalTypes, rules: Sequence[CrispRule]) -> dict[str, ir.Expression]:
        scope, states = types.scope, self.declared["state"]
        changes: dict[str, ir.Expression] = {
            name: ir.Local(types[name], states[name].name.span, name) for rule in rules for name in rule.conclusions
        }
        moved = set(changes)
        for name, value, is_derivative in self.changes:
            if is_derivative and name.text in states and types[name.text].labels:
                scope.error(name.span, f"`{name.text}` is a label, so it has no derivative.")
                changes[name.text] = ir.Invalid(ANY, value.span)
                continue
            checked = types.given_to(name.text, value, accepts.NUMERIC, f"The change of `{name.text}`")
            if name.text not in states:
                hint = f"Declare it, with its first value: `state {name.span.text} = 0`."
                scope.error(name.span, f"`{name.text}` is not a state.", hint)
            elif name.text in moved:
                hint = f"Write this as its last rule: `if true then {name.span.text} is ...`."
                scope.error(name.span, f"Rules move `{name.text}`, so no formula can change it too.", hint)
            elif name.text in changes:
                scope.error(
                    name.span, f"How `{name.text}` changes is said twice.", "Remove one, or join them with `if`."
                )
            elif is_derivative != self.changes[0][2]:
                hint = "Make two systems, and wire them together in a `simulate` block."
                scope.error(name.span, "A system has derivatives (`x' =`) or updates (`next x =`), not both.", hint)
            elif is_derivative and scope.names[name.text].name == "truth":
                scope.error(name.span, f"`{name.text}` is true or false, so it has no derivative.")
            changes[name.text] = checked
        for name in [each.name for each in states.values() if each.name.text not in changes]:
            if name.text in scope.module.doubtful or (rules and scope.has_errors):
                scope.give_up()
                continue
            hint = f"Write `{name.span.text}' = ...` or `next {name.span.text} = ...`."
            if isinstance(states[name.text].domain, tree.Set):
                hint = f"Write a rule, `if ... then {name.span.text} is ...`."
            scope.error(name.span, f"Nothing says how the state `{name.text}` changes.", hint)
        for state, each in states.items():
            if types[state].name == "label" and not isinstance(each.domain, tree.Set):
                hint = f"Write `state {each.name.span.text} in {{idle, running}} = idle`."
                scope.error(each.name.span, f"`{state}` holds a label, so it must list all that it can hold.", hint)
        return changes

    def _outputs(self, types: SignalTypes) -> tuple[str, ...]:
        for name, each in self.declared["output"].items():
            if name not in self.written:
                message = f"The output `{name}` has no value."
                self.scope.error(each.name.span, message, f"Write `output {each.name.span.text} = ...`.")
            elif each.domain and name in self.declared["state"]:
                self.scope.error(each.domain.span, f"`{name}` is a state, so its range goes on its `state` line.")
            elif types[name].name == "label" and not types[name].labels:
                hint = f"Write `output {each.name.span.text} in {{low, high}} = ...`."
                self.scope.error(each.name.span, f"The output `{name}` must list the labels that it can give.", hint)
            elif not types[name].labels:
                self.scope.fitting(types.value(name), _OUTPUT, f"The output `{name}`")
        outputs = self.declared["output"] or [
            each for each in self.declared["state"] if accepts.NUMBER.admits(types[each]) or types[each].labels
        ]
        if not outputs and not self.scope.has_errors:
            self.scope.error(self.name.span, f"`{self.name.text}` has no output.", "Write `output NAME = ...`.")
        return tuple(outputs)

    def _is_continuous(self, calls: list[tuple[ir.Expression, SystemType]]) -> bool:
        """Whether the system is continuous. This also reports each part of it that runs at a pace that does not fit."""
        has_derivatives = bool(self.changes) and self.changes[0][2]
        timers = [call for call, called in calls if isinstance(called, TimerType)]
        if has_derivatives and self.has_period:
            message = "A system with derivatives is continuous, so it has no `period`."
            self.scope.error(self.settings.written["period"].span, message, "Remove this, or write `next x = ...`.")
        elif has_derivatives and (self.rules or timers):
            message = f"{'Rules act' if self.rules else f'`{timers[0].operands[0].text}` counts'} in steps, but `{self.name.text}` is continuous."
            hint = "Put this in a system with a `period`, and wire the two together in a `simulate` block."
            self.scope.error((self.rules or timers)[0].span, message, hint)
        elif (self.changes or self.rules or timers) and not has_derivatives and not self.has_period:
            self._lacks_period(
                "`next`" if self.changes else "rules" if self.rules else f"`{timers[0].operands[0].text}`"
            )
            return False
        flows = any(each.is_continuous or isinstance(each, TransferType) for _, each in calls)
        is_continuous = has_derivatives or (not self.has_period and flows)
        apart = "Wire the two together in a `simulate` block."
        for call, called in calls:
            name = call.operands[0].text
            if called.is_continuous and self.has_period:
                self.scope.error(call.span, f"`{name}` is continuous, but `{self.name.text}` runs in steps.", apart)
            elif called.period and not (self.period and whole_steps(called.period, self.period)):
                own = "is continuous" if is_continuous else "has no `period`"
                hint = apart if is_continuous else f"Add `period: {number_text(called.period)}`."
                if self.period:
                    own = f"runs every {number_text(self.period)}"
                    hint = f"Its period must be a whole number of the caller's. Call a copy: `system NAME {{ copy: {name}(period: {number_text(self.period)}) }}`. Or {apart.lower()}"
                message = f"`{name}` runs every {number_text(called.period)}, but `{self.name.text}` {own}."
                self.scope.error(call.span, message, hint)
        return is_continuous

    def _lacks_period(self, cause: str) -> None:
        message = f"`{self.name.text}` uses {cause}, so it must say how often."
        if "period" in self.scope.module.doubtful:
            self.scope.give_up()
        elif "period" in self.spans:
            self.scope.error(self.spans["period"], message, "A setting has a colon: write `period: ...`.")
        else:
            self.scope.error(self.name.span, message, "Add the time between steps, such as `period: 0.01`.")

    def _sources(self, equations: Mapping[str, Equation], states: Mapping[str, State]) -> dict[str, set[str]]:
        """For each signal, the inputs and states that it depends on at once."""
        sources = {name: {name} for name in [*self.declared["input"], *states, _STATE]}
        reads = {name: _reads(each.value) for name, each in equations.items()}
        hint = "This is an algebraic loop. Solve it for one name, or break it with a `state`."
        for name in self.scope.in_dependency_order({name: self.spans[name] for name in reads}, reads.__getitem__, hint):
            sources[name] = set().union(*(sources.get(each, ()) for each in reads[name]))
        for name, state in states.items():
            if any(sources.get(each) for each in _reads(state.initial)):
                message = f"The first value of `{name}` may use params and constants, but no input or state."
                self.scope.error(state.initial.span, message)
        return {name: sources[name] for name in self.spans if name in sources}


def _system_called(expression: ir.Expression) -> SystemType | None:
    called = expression.operands[0].type if isinstance(expression, ir.Call) else None
    return called if isinstance(called, SystemType) else None


def _has_state(system: SystemType) -> bool:
    return bool(system.signature and system.signature.has_state)


def _reads(expression: ir.Expression) -> set[str]:
    """The names that must be known before it is. An argument that reaches only a call's state need not be."""
    reads, pending = set[str](), [expression]
    while pending:
        part = pending.pop()
        if isinstance(part, ir.Local | ir.Comprehension):  # A comprehension has a name of its own, and no state.
            reads |= part.locals_read()
        elif isinstance(part, ir.Call) and (called := _system_called(part)) and _has_state(called):
            reads.add(_STATE)
            pending += [argument for name, argument in arguments_of(part).items() if name in called.direct]
        else:
            pending += part.operands
    return reads
