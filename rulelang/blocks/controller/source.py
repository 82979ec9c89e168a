"""A control law as source. The search runs this same text, with names in the place of its numbers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from rulelang.blocks.system.plan import Interval
from rulelang.stdlib.control.design.laws import Layout
from rulelang.support.wording import number_text
from rulelang.syntax.words import write_name


@dataclass(frozen=True)
class Ports:
    """What a controller declares."""

    name: str
    period: float
    inputs: Mapping[str, Interval | None]
    outputs: Mapping[str, Interval]
    measures: tuple[str, ...]
    references: tuple[str, ...]
    form: str
    rules_name: str  # of its fuzzy block
    truths: frozenset[str]  # the inputs that are true or false

    def declared(self, name: str, has_range: bool = True) -> str:
        """The statement for an input."""
        ends = self.inputs[name] if has_range else None
        domain = " in {false, true}" if name in self.truths else f" in {_range(ends)}" if ends else ""
        return f"input {write_name(name)}{domain}"

    @property
    def others(self) -> list[str]:
        return [name for name in self.inputs if name not in (*self.measures, *self.references)]


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _text(number: Any) -> str:
    return number if isinstance(number, str) else number_text(number)


def _range(ends: Iterable[float]) -> str:
    return "..".join(map(_text, ends))


def _sum(factors: Iterable[Any], names: Iterable[str]) -> str:
    """Writes a weighted sum, and leaves out the terms that are 0. An empty name stands for 1."""
    terms = [
        name if factor == 1 and name else _text(factor) + f" * {name}" * bool(name)
        for factor, name in zip(factors, names, strict=True)
        if factor != 0
    ]
    return "".join(f" - {x[1:]}" if x[0] == "-" and at else " + " * bool(at) + x for at, x in enumerate(terms)) or "0"


class Writer:
    """`numbers` are those of a `Law`, or texts in their place. `extents` are the ranges of its signals."""

    def __init__(self, ports: Ports, layout: Layout, numbers: Mapping[str, Any], extents: Sequence[Interval]) -> None:
        self.ports, self.layout, self.numbers, self.extents = ports, layout, numbers, extents
        self.outputs, self.measures, self.references, self.others = (
            [*map(write_name, names)] for names in (ports.outputs, ports.measures, ports.references, ports.others)
        )
        self.errors, self.rates, self.pending = (self._own(x, ports.measures) for x in ("error", "rate", "pending"))
        self.recent, self.moves, self.drifts = (self._own(x, ports.outputs) for x in ("recent", "move", "drift"))
        self.signals = [*self.references, *self.errors, *self.others]
        self.asked = [self.signals[axis.signal] for axis in layout.axes]
        # For each conclusion, the names that it reads, and its factors by name and by rule.
        self.conclusions: dict[str, tuple[list[str], Any]] = {}
        for place, name in enumerate(self.outputs):
            if self.measures:
                fading = [*self.errors, *self.rates, *self.pending]
                self.conclusions[self.moves[place]] = [*fading, *self.recent], numbers["move"][place]
                self.conclusions[self.drifts[place]] = fading, numbers["drift"][place]
            else:
                self.conclusions[name] = ["", *self.others], numbers["formulas"][place]
        used = {x for names, by in self.conclusions.values() for x, row in zip(names, by, strict=True) if any(row != 0)}
        self.sensed = [*self.errors, *self.rates, *self.pending, *self.recent * bool(self.measures)]
        self.sensed += [*self.measures, *self.others]
        used |= {*self.asked} if self.asked else {(self.errors or self.others)[0]}
        self.read = [name for name in dict.fromkeys([*self.asked, *self.sensed]) if name in used or layout.neurons]

    def _own(self, word: str, owners: Collection[str] = ("",)) -> list[str]:
        """A name for each owner, which hides none of the author's."""
        taken = {*self.ports.inputs, *self.ports.outputs, self.ports.rules_name}
        return [write_name(unused(f"{each}_{word}" if len(owners) > 1 else word, taken)) for each in owners]

    def text(self) -> str:
        return f"system {write_name(self.ports.name)}{self.after_name()}\n"

    def after_name(self) -> str:
        """The system's body, and then its fuzzy block if it has one."""
        ports = self.ports
        lines = [f"period: {_text(ports.period)}"]
        lines += map(ports.declared, ports.inputs)
        lines += self._regulator() if self.measures else self._policy()
        rules = f"\n\nfuzzy {write_name(ports.rules_name)}{_body(self._rules())}" if ports.form == "fuzzy" else ""
        return _body(lines) + rules

    def _policy(self) -> Iterator[str]:
        lines, values = self._concluded()
        yield from lines
        for name, ends in zip(self.outputs, self.ports.outputs.values(), strict=True):
            yield f"output {name} in {_range(ends)} = {values[name]}"

    def _regulator(self) -> Iterator[str]:
        ports, numbers, (started,) = self.ports, self.numbers, self._own("started")
        states, changes = [f"state {started} = false"], [f"next {started} = true"]
        smooth, eased = self._own("smoothed", ports.measures), self._own("eased", ports.measures)
        signals = ["", "# `rate` is how fast the measure moves, smoothed."]
        if self.pending[0] in self.read:
            signals.append("# `pending` is the reference's last step, and `recent` the last moves. Both fade away.")
        for loop, (measure, reference) in enumerate(zip(self.measures, self.references, strict=True)):
            rate, pending = self.rates[loop], self.pending[loop]
            measure = f"1 * {measure}" if ports.measures[loop] in ports.truths else measure  # `if` can't mix types.
            signals.append(f"{self.errors[loop]} = {reference} - {measure}")
            slope = f"({measure} - {smooth[loop]}) / {_text(numbers['smoothing'][loop])}"
            signals.append(f"{rate} = if {started} then {slope} else 0")
            states.append(f"state {smooth[loop]} = 0")
            changes.append(f"next {smooth[loop]} = if {started} then {smooth[loop]} + dt * {rate} else {measure}")
            if pending in self.read:
                signals.append(f"{pending} = {reference} - (if {started} then {eased[loop]} else {measure})")
                states.append(f"state {eased[loop]} = 0")
                changes.append(
                    f"next {eased[loop]} = {reference} - {pending} * (1 - dt / {_text(numbers['easing'][loop])})"
                )
        lines, values = self._concluded()
        fed = zip([*self.references, *self.others], numbers["centres"], strict=True)
        offsets = [f"({name} - {_text(centre)})".replace(" - -", " + ") if centre else name for name, centre in fed]
        own = (self._own(word, ports.outputs) for word in ("integral", "rest", "demand"))
        for place, (name, ends, integral, rest, demand) in enumerate(
            zip(self.outputs, ports.outputs.values(), *own, strict=True)
        ):
            recent, tracking = self.recent[place], _text(numbers["tracking"][place])
            states.append(f"state {integral} = {_text(numbers['start'][place])}")
            lines.append(f"{rest} = {_sum([1, *numbers['feedforward'][place]], [integral, *offsets])}")
            lines.append(f"{demand} = {rest} + {values[self.moves[place]]}")
            lines.append(f"output {name} in {_range(ends)} = {demand}")
            drift = f"dt * {values[self.drifts[place]]} + {tracking} * ({name} - {demand})"
            changes.append(f"next {integral} = {integral} + {drift}    # The last term stops windup.")
            if recent in self.read:
                time = _text(numbers["fading"][place])
                states.append(f"state {recent} = 0")
                changes.append(f"next {recent} = {recent} + dt * ({name} - {rest} - {recent}) / {time}")
        yield from [*states, *signals, "", *lines, "", *changes]

    def _concluded(self) -> tuple[list[str], dict[str, str]]:
        """Equations, and what then stands for each conclusion."""
        if self.ports.form == "fuzzy":
            (advice,) = self._own("advice")
            values = {name: f"{advice}.{name}" if len(self.conclusions) > 1 else advice for name in self.conclusions}
            return [f"{advice} = {write_name(self.ports.rules_name)}({', '.join(self.read)})"], values
        neurons = [self._own(f"neuron_{place + 1}")[0] for place in range(self.layout.neurons)]
        weights = zip(neurons, self.numbers["hidden"], strict=True)
        lines = [f"{name} = tanh({_sum(row, ['', *self.sensed])})" for name, row in weights]
        mixes = dict(zip(self.moves if self.measures else self.outputs, self.numbers["mix"], strict=True))
        values = {
            name: _sum([*factors[:, 0], *mixes.get(name, [0] * len(neurons))], [*names, *neurons])
            for name, (names, factors) in self.conclusions.items()
        }
        if not self.measures:
            return lines, values
        return [*lines, *(f"{name} = {value}" for name, value in values.items())], {name: name for name in values}

    def _rules(self) -> Iterator[str]:
        yield from ("conjunction: product", "outside: extend")
        terms = {}
        for name, axis, peaks in zip(self.asked, self.layout.axes, self.numbers["peaks"], strict=True):
            low, middle, high = map(_text, peaks)
            words: Sequence[str] = (
                ("negative", "small", "positive") if name in self.errors else ("low", "medium", "high")
            )
            shapes = [f"ramp({middle}, {low})", f"triangle({low}, {middle}, {high})", f"ramp({middle}, {high})"]
            if axis.terms == 2:
                words, shapes = ("low", "high"), [f"ramp({high}, {low})", f"ramp({low}, {high})"]
            terms[name] = words
            ends = self.extents[axis.signal]
            ends = ends if isinstance(peaks[0], str) else (min(ends[0], peaks[0]), max(ends[1], peaks[2]))
            yield f"input {name} in {_range(ends)}{_body(map(' = '.join, zip(words, shapes, strict=True)))}"
        yield from (f"input {name}" for name in self.read if name not in terms)
        cells = [cell[::-1] for cell in product(*reversed(terms.values()))]
        labels = ["_".join(cell) or "always" for cell in cells]
        labels = [f"at_{each}" for each in labels] if terms else labels
        for name, (names, factors) in self.conclusions.items():
            formulas = (f"{label} = {_sum(column, names)}" for label, column in zip(labels, factors.T, strict=True))
            yield f"output {name}{_body(formulas)}"
        for cell, label in zip(cells, labels, strict=True):
            condition = " and ".join(map(" is ".join, zip(terms, cell, strict=True))) or f"{self.read[0]} is any"
            yield f"if {condition} then {' and '.join(f'{name} is {label}' for name in self.conclusions)}"


def _body(statements: Iterable[str]) -> str:
    lines = "\n".join(statements).split("\n")
    return " {\n" + "".join(f"  {line}\n" if line else "\n" for line in lines) + "}"
