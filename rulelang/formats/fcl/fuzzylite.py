"""What fuzzylite's .fll and its .fcl have in common: terms, rules and the order of outputs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rulelang.formats.fcl.words import FUZZYLITE_WORDS
from rulelang.formats.fuzzy import plain_rules as plain
from rulelang.formats.fuzzy import shapes
from rulelang.formats.fuzzy.export import Export, formulas_of, is_sugeno
from rulelang.formats.fuzzy.limits import has_several_peaks, lose_default, may_have_gap, needs_clamp
from rulelang.formats.fuzzy.names import free_name, word_set
from rulelang.formats.fuzzy.plain_rules import Clause, PlainRule
from rulelang.formats.fuzzy.shapes import EVERYWHERE, numbers
from rulelang.formats.fuzzy.traced_terms import ARITHMETIC, TracedTerm
from rulelang.ir.types import BadValue
from rulelang.stdlib.fuzzy.shapes import Binary, PiShape, Ramp, Scaled, Shape, Sigmoid
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, FuzzySystem, Output, Variable
from rulelang.support.source import Span

WEAKEST = 1e-6
NARROWEST = 1e-4  # In a narrower range, comparing to within 1e-6 shows in the answers.
USUAL_SAMPLES = 100

# Its rules go through its formula parser, so a function's name is no name for a term either.
RESERVED = word_set(
    """
    if is then and or with not any very somewhat extremely seldom nan inf none gt ge eq neq le lt min max acos asin
    atan ceil cos cosh exp abs fabs floor log log10 round sin sinh sqrt tan tanh log1p acosh asinh atanh pow atan2
    fmod pi
    """
)
_TEMPLATES = ARITHMETIC | {
    **{name: f"{name}({{}})" for name in ("floor", "sqrt", "log", "asin", "acos", "sinh", "cosh", "tanh")},
    "absolute": "fabs({})",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "atan2": "atan2({}, {})",
    "fmod": "fmod({}, {})",
    "less": "lt({}, {})",
    "less_equal": "le({}, {})",
    "equal": "eq({}, {})",
    "and": "({} * {})",
    "or": "max({}, {})",
    "not": "(1 - {})",
    "select": "({0} * {1} + (1 - {0}) * {2})",
}


def rules_of(export: Export) -> list[PlainRule]:
    """Call this before anything is written, because it settles the names."""
    if any(formula.linear() is None for each in export.system.outputs for _, formula in formulas_of(export, each)):
        export.reserve("x")  # In a `Function`, `x` is the term's own argument.
    for name, variable in export.variables.items():
        low, high = shapes.finite_range(variable)
        if high - low < NARROWEST and not is_sugeno(variable):
            difference = f"fuzzylite 6 takes numbers within 1e-6 for equal, which is too coarse for `{name}`."
            export.only_for("pyfuzzylite", export.place(name), difference, "Give it a smaller unit.")
    rules = plain.accumulated(export, plain.without_hedged_conclusions(export, plain.plain_rules(export)))
    for rule in rules:
        for hedge in {"highly", "roughly"}.intersection(
            one for each in plain.clauses(rule.condition) for one in each.hedges
        ):
            export.refuse(rule.place, f"the hedge `{hedge}`")
    return _unshared(export, rules)


def _unshared(export: Export, rules: Sequence[PlainRule]) -> list[PlainRule]:
    """pyfuzzylite would join the Tsukamoto rules that share a term, so each gets a copy of its own."""
    read = plain.terms_read(rules)
    uses: Counter[Clause] = Counter()

    def own(clause: Clause, place: Span) -> Clause:
        output, term = export.variables[clause.variable], clause.term or ""
        uses[clause] += 1
        if uses[clause] == 1 or not (isinstance(output, Output) and output.method == "tsukamoto"):
            return clause
        if (output.name, term) in read:
            difference = f"pyfuzzylite would join the rules that conclude `{term}` before it inverts the term."
            export.only_for("fuzzylite", place, difference, "Give each rule a term of its own.")
            return clause
        name = free_name(term, export.terms[output.name])
        return replace(clause, term=export.add_term(output.name, name, output.terms[term]))

    return [replace(rule, conclusions=tuple(own(each, rule.place) for each in rule.conclusions)) for rule in rules]


def outputs_of(export: Export) -> Sequence[Output]:
    """A formula sees this step's value only of the outputs above it."""
    outputs, seen = export.system.outputs, {each.name for each in export.system.inputs}
    for output in outputs:
        if any(formula.reads - seen for _, formula in formulas_of(export, output)):
            export.warn(export.place(output.name), f"`{output.name}` is written after the outputs that it reads.")
            return sorted(outputs, key=lambda each: export.system.order.index(each.name))
        seen.add(output.name)
    return outputs


def aggregation_of(export: Export, output: Output, rules: Sequence[PlainRule]) -> str | None:
    """A weighted output has a use for one only if a rule reads a term that several conclude."""
    if output.method not in WEIGHTED_METHODS:
        return output.aggregation.name
    read = plain.terms_read(rules)
    if output.aggregation.name == "sum" or not any(
        (output.name, shared[0].conclusions[0].term) in read for shared in plain.sharing(rules, output)
    ):
        return None
    difference = (
        f"A rule reads `{output.name}`, so it needs an aggregation, with which pyfuzzylite answers differently."
    )
    export.only_for("fuzzylite", export.place(output.name), difference, "Give it `aggregation: sum`.")
    return output.aggregation.name


def default_of(export: Export, output: Output) -> float:
    value = math.nan if output.default.value is None else output.default.value
    if output.default.nearest:
        lose_default(export, output, "fuzzylite answers NaN")
    if output.range and needs_clamp(output) and (value < output.range[0] or value > output.range[1]):
        lose_default(export, output, "fuzzylite clamps the default to the range")
    return value


def verify_answers(export: Export, output: Output) -> None:
    """fuzzylite 6 ignores very weak rules, and takes the first of several peaks. Say so where that matters."""
    system, place, default = export.system, export.place(output.name), output.default
    if export.dialect != "pyfuzzylite" and _may_be_too_weak(system, output):
        difference = f"Where all the rules for `{output.name}` are weaker than 1e-6, fuzzylite 6"
        if not default.previous and (default.value is None or math.isnan(default.value)):
            export.warn(place, f"{difference} gives no answer, but NaN.")
        elif _may_be_too_weak(_with_ranges(system), output):
            export.only_for("pyfuzzylite", place, f"{difference} gives the default.", "Remove the `default`.")
        else:
            export.warn(place, f"{difference} gives the default. That is only beyond the inputs' outermost terms.")
    if output.method == "mean_of_max" and has_several_peaks(system, output):
        difference = f"`{output.name}` can have several equal peaks, and fuzzylite 6 takes the first, not their mean."
        export.only_for("pyfuzzylite", place, difference, "Use another defuzzifier.")


def _may_be_too_weak(system: FuzzySystem, output: Output) -> bool:
    is_product = any(rule.operators.conjunction.name != "min" for rule in system.rules)
    least = WEAKEST ** (1 / len(system.inputs)) if is_product else WEAKEST
    has_tails = any(
        isinstance(term, Shape) and term.has_tails for each in system.inputs for term in each.terms.values()
    )
    return has_tails and may_have_gap(system, output, within_ranges=True, least=least)


def _with_ranges(system: FuzzySystem) -> FuzzySystem:
    return replace(
        system, inputs=tuple(replace(each, range=each.range or shapes.span_of_cores(each)) for each in system.inputs)
    )


def term_text(export: Export, variable: Variable, name: str, extent: tuple[float, float] = EVERYWHERE) -> str:
    """`extent` is where a straight shape is cut, if it has to be written as points."""
    text, place = "", export.place(variable.name, name)
    with export.writing_term(variable.name, name):
        if is_sugeno(variable):
            return _formula_text(export, TracedTerm(export.terms[variable.name][name], export.system))
        shape = export.shape(variable.name, name)
        if isinstance(variable, Output) and variable.method == "tsukamoto":
            shape = _invertible(shape)
            if not isinstance(shape, Ramp | Sigmoid):
                difference = f"fuzzylite 6 can invert a `{shapes.kind(shape)}` wrongly."
                export.only_for("pyfuzzylite", place, difference, "Use a `ramp` or a `sigmoid`.")
        text = _shape_text(shape, extent)
    if text.startswith(("Arc", "SemiEllipse")) and export.dialect != "pyfuzzylite":
        export.warn(place, f"fuzzylite 6 can't read `{text.split()[0]}`; pyfuzzylite 8 can.")
    return text


def _formula_text(export: Export, formula: TracedTerm) -> str:
    if (row := formula.linear()) is None:
        return f"Function {formula.text(export.names, _TEMPLATES)}"
    return f"Linear {numbers(row)}" if any(row[:-1]) else f"Constant {numbers(row[-1:])}"


def _invertible(shape: Shape) -> Shape:
    match shapes.corners(shape, *EVERYWHERE):
        case [(zero_at, 0), (one_at, 1)] | [(one_at, 1), (zero_at, 0)]:
            return Ramp(zero_at, one_at)
        case None if shapes.kind(shape):
            return shape
    raise BadValue(f"{shapes.description(shape)} to invert")


def _shape_text(shape: Shape, extent: tuple[float, float]) -> str:
    base = shape.shape if isinstance(shape, Scaled) else shape
    is_finite = isinstance(base, Binary) or all(map(math.isfinite, base.parameters()))
    has_step = isinstance(base, PiShape) and (base.left >= base.left_top or base.right_top >= base.right)
    is_cut = extent != EVERYWHERE and shape.outline()
    if shapes.kind(base) in FUZZYLITE_WORDS and is_finite and not (has_step or is_cut):
        word, order = FUZZYLITE_WORDS[shapes.kind(base)]
        height = shape.parameters()[len(order) :]
        return f"{word} {numbers([*shapes.in_order(base, order), *height])}"
    if found := shapes.corners(shape, *extent):
        return f"Discrete {numbers(value for corner in shapes.point_list(found) for value in corner)}"
    raise BadValue(shapes.description(shape) + (" with a vertical side" if has_step else ""))
