"""The rules of a .fis file: `1 -2, 3 (0.5) : 1` names terms by their numbers, then a weight and a connective."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from rulelang.formats.fis import words
from rulelang.formats.fis.sections import FisLine
from rulelang.formats.fis.words import COUNTED, LEFT_OUT, FisDialect
from rulelang.formats.fuzzy import draft
from rulelang.formats.fuzzy.draft import Curve, DraftTerm, DraftVariable, LinearTerm
from rulelang.formats.fuzzy.names import free_name
from rulelang.formats.fuzzy.text import number_of
from rulelang.ir.types import BadValue
from rulelang.stdlib.fuzzy.hedges import HEDGES, INVERSE_HEDGES
from rulelang.support.diagnostics import Diagnostics
from rulelang.support.source import Span
from rulelang.support.wording import counted, number_text
from rulelang.syntax import tree

# This says what becomes of a rule in the average of an output for which it has 0.
ZeroIndex = Literal["counted", "left out", "unknown"]

_RULE = re.compile(r"(?P<indices>[^():]*)\((?P<weight>[^()]*)\)\s*:(?P<connective>.*)")
_FORM = "Write the inputs' terms, the outputs' terms, the weight, and 1 for AND or 2 for OR: `1 2, 3 (1) : 1`."

_ANY = 99


class _TermIndex(NamedTuple):
    value: float
    span: Span


def _rooted(rule: tree.Rule, conclusion: tree.Is, weight: float) -> tree.Rule:
    """To Octave, a power on a Sugeno conclusion is that root of the rule's strength, with its weight."""
    condition, span = rule.condition, rule.span
    for hedge in conclusion.hedges:
        root = INVERSE_HEDGES[hedge.text]
        condition = draft.hedged(condition, root, span)
        weight = float(HEDGES[root](weight))
    layout = rule.layout if conclusion is rule.conclusions[0] else tree.Layout()
    written = None if weight == 1 else draft.number(weight, span)
    return tree.Rule(condition, (replace(conclusion, hedges=()),), written, span=span, layout=layout)


class FisRuleReader:
    def __init__(
        self,
        inputs: Sequence[DraftVariable],
        outputs: Sequence[DraftVariable],
        dialect: FisDialect,
        zero_index: ZeroIndex,
        report: Diagnostics,
    ) -> None:
        self.inputs, self.outputs, self.dialect, self.report = inputs, outputs, dialect, report
        self.zero_index = zero_index
        self.is_sugeno = any(isinstance(term.value, LinearTerm) for each in outputs for term in each.terms)
        self.zeros: dict[str, str] = {}  # This has each output's added term for a 0 that counts.
        self.input_names = {each.name.text for each in inputs}
        self.term_counts = {each.name.text: len(each.terms) for each in (*inputs, *outputs)}
        self.powers: dict[tuple[str, int, int], str] = {}  # These terms are added for Octave's hedges.

    def read(self, line: FisLine) -> list[tree.Rule]:
        """A line gives no rule if it concludes nothing, and several if its conclusions differ in strength."""
        indices, weight, connective = self._split(line)
        read = zip((*self.inputs, *self.outputs), indices, strict=True)
        propositions = [self._proposition(variable, index) for variable, index in read]
        conditions = tuple(filter(None, propositions[: len(self.inputs)]))
        conclusions = tuple(filter(None, propositions[len(self.inputs) :]))
        if not conclusions:
            return []
        if not conditions:
            if self.dialect == "fuzzylite":
                hint = "fuzzylite leaves out a condition that reads an output, since .fis can't say it."
                raise BadValue("This rule has no condition.", hint)
            message = f"This rule names no input, so it {'always' if connective == 'and' else 'never'} fires."
            self.report.warn(line.span, message)
            conditions = (self.inputs[0].proposition(None, [] if connective == "and" else ["not"], line.span),)
        condition = replace(tree.joined(connective, list(conditions)), span=line.span)
        written_weight = None if weight == 1 else draft.number(weight, line.span)
        rule = tree.Rule(condition, conclusions, written_weight, span=line.span, layout=line.layout)
        if self.dialect == "fuzzylite" and any(each.hedges for each in conclusions):
            return draft.with_hedged_strengths(rule, conclusions)
        if self.is_sugeno and any(each.hedges for each in conclusions):
            return [_rooted(rule, each, weight) for each in conclusions]
        return [rule]

    def _split(self, line: FisLine) -> tuple[list[_TermIndex], float, str]:
        if not (parts := _RULE.fullmatch(line.text)):
            raise BadValue("This is not a whole rule.", _FORM)
        written = list(re.finditer(r"[^\s,]+", parts["indices"]))
        indices = [_TermIndex(number_of(word[0]), line.part(*word.span())) for word in written]
        before, *after = parts["indices"].split(",")
        is_parted_wrongly = len(after) == 1 and len(before.split()) != len(self.inputs)
        if is_parted_wrongly or len(indices) != len(self.inputs) + len(self.outputs):
            needs = f"{counted(len(self.inputs), 'number')} before its comma and {len(self.outputs)} after"
            raise BadValue(f"This rule needs {needs}: one for each input and output.", "0 leaves a variable out.")
        weight, connective = number_of(parts["weight"].strip()), number_of(parts["connective"].strip())
        if not 0 <= weight <= 1:
            raise BadValue("A rule's weight must be from 0 to 1.")
        if connective not in (1, 2):
            raise BadValue("A rule must end in 1, for AND, or 2, for OR.")
        return indices, weight, "and" if connective == 1 else "or"

    def _proposition(self, variable: DraftVariable, index: _TermIndex) -> tree.Is | None:
        name, size, written = variable.name.text, abs(index.value), index.span.text
        if size == 0:
            return None if name in self.input_names else self._unconcluded(variable, index.span)
        negation = ("not",) if index.value < 0 else ()
        is_input = name in self.input_names
        if is_input and size == _ANY / 100:
            return variable.proposition(None, negation, index.span)
        if not 1 <= round(size, 2) < self.term_counts[name] + 1:
            raise BadValue(f"`{name}` has {counted(self.term_counts[name], 'term')}, so it has no term {written}.")
        position, hundredths = divmod(round(size * 100), 100)
        if not math.isclose(size * 100, round(size * 100), rel_tol=1e-12):
            raise BadValue(f"The decimals of `{written}` are not a hedge.")
        term = variable.terms[position - 1]
        if isinstance(term.value, LinearTerm) and self.dialect != "fuzzylite" and (negation or hundredths):
            if self.dialect != "octave" or negation or hundredths not in words.OCTAVE_HEDGE_CODES:
                what = "NOT" if negation else "a hedge"
                hint = "" if negation else "In Octave's files, `.05`, `.2`, `.3` and `.4` can be read here."
                raise BadValue(f"`{written}` puts {what} on `{term.name}`, which is a number and not a shape.", hint)
            return variable.proposition(term.name, words.OCTAVE_HEDGE_CODES[hundredths], index.span)
        hedges = words.FUZZYLITE_HEDGE_CODES if self.dialect == "fuzzylite" else words.HEDGE_CODES
        if hundredths in hedges:
            return variable.proposition(term.name, (*negation, *hedges[hundredths]), index.span)
        if self.dialect == "fuzzylite":
            raise BadValue(f"The decimals of `{written}` are not one of fuzzylite's hedges.")
        if self.dialect == "unknown":
            hint = "Under `[System]`, add `Version=2.0` for Octave's meaning or `Version=6.0` for fuzzylite's."
            raise BadValue(f"Octave and fuzzylite disagree about the hedge in `{written}`.", hint)
        return variable.proposition(self._powered(variable, position, hundredths), negation, index.span)

    def _unconcluded(self, output: DraftVariable, span: Span) -> tree.Is | None:
        name = output.name.text
        if self.zero_index == "unknown":
            self.zero_index = "left out"  # The error is reported only once.
            hint = f"Above `[System]`, add `% {COUNTED}` for MATLAB's meaning or `% {LEFT_OUT}` for Octave's."
            raise BadValue(f"MATLAB averages this rule into `{name}` as 0, but Octave leaves it out.", hint)
        if self.zero_index == "left out":
            return None
        if name not in self.zeros:
            self.zeros[name] = free_name("nothing", (each.name for each in output.terms))
            output.terms.append(DraftTerm(self.zeros[name], LinearTerm(0.0), span))
        return output.proposition(self.zeros[name], (), span)

    def _powered(self, variable: DraftVariable, position: int, hundredths: int) -> str:
        """Give the name of a copy of the term, raised to a power that no hedge of ours gives."""
        key, term, power = (variable.name.text, position, hundredths), variable.terms[position - 1], hundredths / 10
        if not isinstance(term.value, Curve):
            return term.name
        if term.value.lower:
            raise BadValue(f"`{term.name}` is a type-2 term, on which this hedge can't be read.")
        if key not in self.powers:
            suffix = "cubed" if power == 3 else f"power_{number_text(power).replace('.', '_')}"
            self.powers[key] = free_name(f"{term.name}_{suffix}", (each.name for each in variable.terms))
            curve = replace(term.value, height=term.value.height**power, power=power)
            variable.terms.append(replace(term, name=self.powers[key], value=curve, layout=tree.Layout()))
        return self.powers[key]
