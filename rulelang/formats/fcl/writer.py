"""Writes IEC 61131-7 .fcl, in three dialects that don't read each other."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rulelang.errors import ModelError
from rulelang.formats.fcl import fuzzylite
from rulelang.formats.fcl.dialects import FUZZYLITE, IEC, TARGETS, FclTarget
from rulelang.formats.fuzzy import limits, shapes
from rulelang.formats.fuzzy import plain_rules as plain
from rulelang.formats.fuzzy.export import Export, ExportedFile, SystemPlaces, is_sugeno
from rulelang.formats.fuzzy.limits import needs_clamp
from rulelang.formats.fuzzy.names import DUALS
from rulelang.formats.fuzzy.plain_rules import PlainRule
from rulelang.formats.fuzzy.shapes import EVERYWHERE
from rulelang.formats.fuzzy.traced_terms import TracedTerm
from rulelang.ir.types import BadValue
from rulelang.stdlib.fuzzy.shapes import Cosine, Gaussian2, Shape
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, FuzzySystem, Output, Variable
from rulelang.support.source import Diagnostic
from rulelang.support.wording import number_text

_KEYWORDS = {"conjunction": "AND", "disjunction": "OR", "implication": "ACT", "aggregation": "ACCU"}
_TO_FUZZYLITE = "`--dialect fuzzylite` and .fll can say more."


def write(name: str, system: FuzzySystem, places: SystemPlaces, dialect: str | None) -> ExportedFile:
    """If no dialect is asked for, the file is in the first that can say the system."""
    refusals: list[ModelError] = []
    for each in [dialect] if dialect else TARGETS:
        try:
            written = _FclWriter(Export(name, system, places, TARGETS[each], each), TARGETS[each]).write()
        except ModelError as refusal:
            refusals.append(refusal)
            continue
        if not refusals:
            return written
        message = f"This is written with `--dialect {each}`. {refusals[0].diagnostics[0].message}"
        return written._replace(
            warnings=[Diagnostic(refusals[0].diagnostics[0].place, message, "", "warning"), *written.warnings]
        )
    fewest = min(refusals, key=lambda refusal: len(refusal.diagnostics))
    if dialect:
        raise fewest
    *others, last = fewest.diagnostics
    raise ModelError(*others, replace(last, hint=f"{last.hint} No other dialect can say this system either.".strip()))


class _FclWriter:
    def __init__(self, export: Export, dialect: FclTarget) -> None:
        self.export, self.dialect, self.is_fuzzylite = export, dialect, dialect is FUZZYLITE

    def write(self) -> ExportedFile:
        export, inputs = self.export, self.export.system.inputs
        rules = fuzzylite.rules_of(export) if self.is_fuzzylite else self.standard_rules()
        outputs = fuzzylite.outputs_of(export) if self.is_fuzzylite else export.system.outputs
        lines = [self.dialect.heading, f"FUNCTION_BLOCK {export.name}", ""]
        for heading, variables in (("VAR_INPUT", inputs), ("VAR_OUTPUT", outputs)):
            lines += [heading, *(f"  {export.names[each.name]} : REAL;" for each in variables), "END_VAR", ""]
        for variable in inputs:
            lines += self.fuzzify(variable)
        for output in outputs:
            lines += self.defuzzify(output, rules)
        lines += self.rule_blocks(rules)
        limits.warn_of_unclamped(export)
        limits.warn_of_unchecked(export)
        return export.finish([*lines, "END_FUNCTION_BLOCK"])

    def standard_rules(self) -> list[PlainRule]:
        """Each rule gets one conclusion, since the dialects differ about which of several a weight belongs to."""
        export, rules = self.export, []
        for rule in plain.without_hedged_conclusions(export, plain.plain_rules(export)):
            rule = plain.with_clauses(rule, lambda clause: plain.absorbed(export, clause, keeps_not=True))
            plain.refuse_conditions_on_outputs(export, rule, _TO_FUZZYLITE)
            for clause in plain.clauses(rule.condition):
                if clause.hedges not in ((), ("not",)):
                    export.refuse(rule.place, clause.quoted, _TO_FUZZYLITE)
            rules += [replace(rule, conclusions=(each,)) for each in rule.conclusions]
        return rules

    def fuzzify(self, variable: Variable) -> Iterator[str]:
        yield f"FUZZIFY {self.export.names[variable.name]}"
        if variable.range and self.is_fuzzylite:  # The other dialects allow no range here.
            yield _range(variable.range)
        yield from self.terms(variable)
        yield from ("END_FUZZIFY", "")

    def defuzzify(self, output: Output, rules: Sequence[PlainRule]) -> Iterator[str]:
        export, place = self.export, self.export.place(output.name)
        terms = list(self.terms(output))
        method = export.word(self.dialect.methods, "defuzzify", output.method, place)
        yield f"DEFUZZIFY {export.names[output.name]}"
        yield from terms
        yield f"  METHOD : {'COGF' if any(':= FUNCTION ' in each for each in terms) else method};"
        if self.is_fuzzylite:
            fuzzylite.verify_answers(export, output)
            limits.warn_of_sampling(export, output, fuzzylite.USUAL_SAMPLES)
            if aggregation := fuzzylite.aggregation_of(export, output, rules):
                yield f"  ACCU : {self.dialect.norms['aggregation'][plain.norm_name(aggregation)]};"
            yield f"  DEFAULT := {number_text(fuzzylite.default_of(export, output))}{' | NC' * output.default.previous};"
            if needs_clamp(output):
                yield "  LOCK : RANGE;"
        else:
            yield from self.standard_default(output)
            limits.refuse_clamp(export, output, _TO_FUZZYLITE)
        if output.range and (
            self.is_fuzzylite or (math.isfinite(sum(output.range)) and not limits.may_leave_range(output))
        ):
            yield _range(output.range)
        yield from ("END_DEFUZZIFY", "")

    def standard_default(self, output: Output) -> Iterator[str]:
        default = output.default
        value = default.value if default.value is not None and math.isfinite(default.value) else None
        if default.previous and not default.nearest:
            yield "  DEFAULT := NC;"
            if value is None:
                message = f"Until a rule has fired for `{output.name}` the model has no answer, but the file gives 0."
                self.export.warn(self.export.place(output.name), message)
            elif value != 0:
                limits.lose_default(self.export, output, "the file gives 0 until one has")
        elif value is None or default.nearest:
            limits.lose_default(self.export, output, "the program that reads the file may give 0 or its last answer")
        else:
            yield f"  DEFAULT := {_real(value)};"

    def terms(self, variable: Variable) -> Iterator[str]:
        for name in self.export.terms[variable.name]:
            with self.export.writing_term(variable.name, name, _TO_FUZZYLITE):
                yield f"  TERM {self.export.term_names[variable.name][name]} := {self.term(variable, name)};"

    def term(self, variable: Variable, name: str) -> str:
        export, term, extent = self.export, self.export.terms[variable.name][name], shapes.seen_over(variable)
        is_input = not isinstance(variable, Output)
        shape = shapes.simplified(term) if isinstance(term, Shape) else None
        needs_cut = is_input and shape is not None and not shapes.is_level_beyond(shape, *extent)
        if needs_cut and shape and not shape.outline():
            export.unlevel.add((variable.name, name))
        if self.is_fuzzylite:
            text = fuzzylite.term_text(export, variable, name, extent if needs_cut else EVERYWHERE)
            return text.removeprefix("Constant ")
        if is_sugeno(variable):
            formula = TracedTerm(term, export.system)
            if (row := formula.linear()) and not any(row[:-1]):
                return _real(row[-1])
            if not self.dialect.formulas or any(isinstance(export.variables[each], Output) for each in formula.reads):
                raise BadValue("a formula of the outputs" if self.dialect.formulas else "a formula")
            return f"FUNCTION {formula.text(export.names, self.dialect.formulas)}"
        shape = export.shape(variable.name, name)
        if found := shapes.corners(shape, *extent):
            return " ".join(f"({_real(x)}, {_real(y)})" for x, y in shapes.point_list(found))
        if shapes.kind(shape) not in self.dialect.curves:
            raise BadValue(shapes.description(shape))
        match shape:
            case Cosine(centre, width):
                shape = Cosine(centre, width / 2)
            case Gaussian2(left, _, right, _) if left > right:
                raise BadValue("centres that cross")
            case _ if shapes.kind(shape) == "sigmoid_difference" and shapes.crosses_zero(shape, *extent):
                raise BadValue("sigmoids that cross")
        word, order = self.dialect.curves[shapes.kind(shape)]
        return " ".join([word, *map(_real, shapes.in_order(shape, order))])

    def rule_blocks(self, rules: Sequence[PlainRule]) -> Iterator[str]:
        export = self.export
        joins = {} if self.is_fuzzylite else {each.name: self.join(each, rules) for each in export.system.outputs}
        for output in export.system.outputs if self.dialect is IEC else ():
            if joins[output.name] == "sum" and (scaled := _scaled_to_fit(rules, output)):
                rules, joins[output.name] = scaled, "bounded_sum"
                yield f"(* The weights for {export.names[output.name]} are scaled so that BSUM is a plain sum. *)"
        needs = [
            (rule, plain.norms_of(export, rule) if self.is_fuzzylite else self.paired(rule, joins)) for rule in rules
        ]
        for count, (norms, group) in enumerate(plain.grouped(needs), 1):
            yield f"RULEBLOCK rules{count}"
            if not self.is_fuzzylite:
                norms = {"conjunction": "min", "disjunction": "max"} | norms  # The standard demands both.
            for setting, keyword in _KEYWORDS.items():
                if setting in norms:
                    yield f"  {keyword} : {export.word(self.dialect.norms[setting], setting, norms[setting], group[0].place)};"
            for number, rule in enumerate(group, 1):
                text = plain.rule_text(export, rule, str.lower if self.is_fuzzylite else str.upper, _real(rule.weight))
                yield f"  RULE {number} : {text}{'' if self.is_fuzzylite else ';'}"
            yield from ("END_RULEBLOCK", "")

    def paired(self, rule: PlainRule, joins: Mapping[str, str]) -> dict[str, str]:
        """In the standard, AND and OR each imply the other."""
        norms = plain.norms_of(self.export, rule)
        for setting, other in (("conjunction", "disjunction"), ("disjunction", "conjunction")):
            norm = norms.get(setting, "")
            if norm in self.dialect.norms[setting] and norms.setdefault(other, DUALS[norm]) != DUALS[norm]:
                what = f"`{norms['conjunction']}` for `and` with `{norms['disjunction']}` for `or` in one rule"
                self.export.refuse(rule.place, what, _TO_FUZZYLITE)
        return norms | {"aggregation": joins[rule.conclusions[0].variable]}

    def join(self, output: Output, rules: Sequence[PlainRule]) -> str:
        """Choose the norm for ACCU, which also joins singletons at the same place, whatever their names."""
        if output.method not in WEIGHTED_METHODS:
            return plain.norm_name(output.aggregation.name)
        used = {each.term or "" for rule in rules for each in rule.conclusions if each.variable == output.name}
        places = [output.terms[name] for name in used if not callable(output.terms[name])]
        coincide = len(set(places)) < len(places)
        if not plain.sharing(rules, output):
            return "sum" if coincide else "max"
        if (norm := plain.accumulation(output)) and coincide:
            what = f"`accumulation: {norm}` for `{output.name}`, which has two terms with the same value"
            self.export.refuse(self.export.place(output.name), what, _TO_FUZZYLITE)
        return norm or "sum"


def _scaled_to_fit(rules: Sequence[PlainRule], output: Output) -> list[PlainRule] | None:
    """Halve the output's weights until no sum can pass 1, unless that would move its answer."""
    sums: dict[object, float] = defaultdict(float)
    for rule in rules:
        if (conclusion := rule.conclusions[0]).variable == output.name:
            if output.method not in WEIGHTED_METHODS and rule.implication != "product":
                return None
            sums[output.terms[conclusion.term or ""] if output.method in WEIGHTED_METHODS else None] += rule.weight
    scale = 2.0 ** -math.ceil(math.log2(max([1.0, *sums.values()])))
    return [
        replace(rule, weight=rule.weight * scale) if rule.conclusions[0].variable == output.name else rule
        for rule in rules
    ]


def _range(extent: tuple[float, float]) -> str:
    return f"  RANGE := ({_real(extent[0])} .. {_real(extent[1])});"


def _real(value: float) -> str:
    """The standard has a point before any exponent."""
    digits, e, exponent = number_text(value).partition("e")
    return f"{digits}{'.0' if e and '.' not in digits else ''}{e}{exponent}"
