"""What a simulation's equations mean: which systems they bring in, and which signals they read."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

from rulelang.blocks import kind_of
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.check.scope import Scope
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import ports_of
from rulelang.ir.declarations import Module, Symbol
from rulelang.support.source import Span
from rulelang.syntax import tree
from rulelang.syntax.words import write_name

Signal: TypeAlias = tuple[str, ...]  # as in ("setpoint",) or ("motor", "speed"); a system's name has this form too

TIME: Signal = ("t",)


def spelled(signal: Signal) -> str:
    """Its name in messages and in checked expressions."""
    return ".".join(map(write_name, signal))


def elements(signal: Signal, size: int | None) -> list[Signal]:
    """The columns that record it."""
    return [(*signal[:-1], port.name) for port in ports_of(signal[-1], size)]


@dataclass(frozen=True)
class Wired:
    """A system in a simulation. `value` is the expression that names it."""

    value: ir.Expression
    definition: SystemDefinition


@dataclass(frozen=True)
class Wiring:
    systems: Mapping[Signal, Wired]
    equations: Mapping[Signal, ir.Expression]  # of the simulation's own signals, and of the systems' inputs
    reads: Mapping[Signal, frozenset[Signal]]  # for every signal, and each after those that it reads
    noises: tuple[str, ...]

    @cached_property
    def changing(self) -> set[Signal]:
        """The signals that change between samples."""
        changing = {TIME}
        for signal, reads in self.reads.items():
            if signal in self.equations:
                changes = bool(reads & changing)
            else:
                system = self.systems[signal[:-1]].definition
                from_state = system.is_continuous and signal[-1] in system.from_state
                changes = not system.period and (from_state or bool(reads & changing))
            changing |= {signal} if changes else set()
        return changing

    def size(self, signal: Signal) -> int | None:
        """The length of a system's input or output, if it is a vector."""
        ports = self.systems[signal[:-1]].definition.ports(signal[-1]) if signal[:-1] else []
        return len(ports) if ports and ports[0].vector else None

    def behind(self, signals: Iterable[Signal], among: Collection[Signal]) -> list[Signal]:
        """These signals and what they read at once, as far as all are `among` some, each after those that it reads."""
        needed = set(signals)
        for signal in reversed(list(self.reads)):
            if signal in needed and signal in among:
                needed |= self.reads[signal]
        return [signal for signal in self.reads if signal in needed and signal in among]

    def read_by(self, expressions: Iterable[ir.Expression]) -> list[Signal]:
        names = {name for each in expressions for name in each.locals_read()}
        return [signal for signal in self.reads if spelled(signal) in names]

    @property
    def continuous_inputs(self) -> list[Signal]:
        return [each for each in self.equations if each[:-1] and self.systems[each[:-1]].definition.is_continuous]


class Resolver:
    """Turns each `motor.speed` into one local name, and each `noise(size)` into a size times a name of its own."""

    def __init__(self, scope: Scope, own: Collection[str], varied: Collection[Signal] = ()) -> None:
        self.scope, self.own, self._varied = scope, own, varied
        self.systems: dict[Signal, Wired] = {}
        self.mentions: dict[Signal, Span] = {}  # the first of each system
        self.noises: list[str] = []
        self._reads: set[Signal] = set()
        self._bound: list[str] = []  # by the comprehensions around the part in hand
        self._subject = ""
        self._earlier_noises = 0

    def resolved(self, written: tree.Expression, subject: str) -> tuple[tree.Expression, frozenset[Signal]]:
        """The expression with its names made local, and the signals that it reads."""
        self._reads, self._subject, self._earlier_noises = set(), subject, len(self.noises)
        return self._rewritten(written), frozenset(self._reads)

    def system_at(self, written: tree.Expression) -> SystemDefinition | None:
        """The system that this names, which may be in a used file or be a tuned copy."""
        path = path_of(written)
        if not path or path[0] in self.own or path[0] in self._bound:
            return None
        module, target = self.scope.module, None
        for place, name in enumerate(path):
            target = module.names.get(name)
            if isinstance(target, Module):
                module = target
            elif place < len(path) - 1 and not (target and (kind := kind_of(target.keyword)) and kind.holds_copies):
                return None
        if not (isinstance(target, Symbol) and target.keyword in ("system", "controller")):
            return None
        self.scope.checker.use(target, written.span, self.scope)
        return target.definition if isinstance(target.definition, SystemDefinition) else None

    def bring(self, member: tree.Member, system: SystemDefinition) -> Signal:
        path = path_of(member.owner)
        value = self.scope.expression(member.owner)
        self.systems.setdefault(path, Wired(value, system))
        self.mentions.setdefault(path, member.owner.span)
        return (*path, member.name.text)

    def _rewritten(self, part: Any) -> Any:
        match part:
            case tree.Name(text) if text in self.own and text not in self._bound:
                self._reads.add((text,))
                return tree.Name(spelled((text,)), span=part.span)
            case tree.Comprehension(element, name, source):
                source = self._rewritten(source)
                self._bound.append(name.text)
                element = self._rewritten(element)
                self._bound.pop()
                return replace(part, element=element, source=source)
            case tree.Member(owner, name):
                system = self.system_at(owner)
                if not system:
                    return replace(part, owner=self._rewritten(owner))
                if path_of(part) in self._varied:
                    return tree.Name(spelled(path_of(part)), span=part.span)
                if name.text in system.type.members:
                    return part
                if name.text not in system.signals:
                    known = [*system.signals, *system.type.members]
                    self.scope.unknown(name, f"`{owner.span.text}` has no `{name.text}`.", known, "It has")
                    return tree.Number(0.0, span=part.span)
                signal = self.bring(part, system)
                self._reads.add(signal)
                return tree.Name(spelled(signal), span=part.span)
            case tree.Call(tree.Name("noise"), arguments) if "noise" not in self.scope.module.names:
                if len(arguments) != 1 or arguments[0].name:
                    self.scope.error(
                        part.span, "`noise` takes one value: its standard deviation.", "As in `noise(0.1)`."
                    )
                    return tree.Number(0.0, span=part.span)
                if self._bound:
                    hint = "Write one `noise` for each item, or give it a line of its own if all are to share it."
                    self.scope.error(part.span, "A comprehension can't repeat `noise`.", hint)
                size = self._rewritten(arguments[0].value)
                self.noises.append(f"noise {len(self.noises) - self._earlier_noises} of {self._subject}")
                return tree.Chain((size, tree.Name(self.noises[-1], span=part.span)), ("*",), span=part.span)
            case tree.Argument(value):
                return replace(part, value=self._rewritten(value))
            case tree.Expression():
                return replace(part, **{each.name: self._rewritten(getattr(part, each.name)) for each in fields(part)})
            case tuple() if not isinstance(part, Span):
                return tuple(map(self._rewritten, part))
        return part


def path_of(written: tree.Expression) -> Signal:
    """The names in `a.b.c`, or none if it is anything else."""
    if isinstance(written, tree.Member) and (owner := path_of(written.owner)):
        return (*owner, written.name.text)
    return (written.text,) if isinstance(written, tree.Name) else ()
