"""Writes MATLAB's .fis, in the part of it that Octave reads too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rulelang.formats.fis.words import CURVE_WORDS, HEDGE_DECIMALS, MATLAB_STEPS, OCTAVE_NORMS, SETTING_WORDS, SHAPES
from rulelang.formats.fuzzy import limits, shapes
from rulelang.formats.fuzzy import plain_rules as plain
from rulelang.formats.fuzzy.export import TO_FLL, Export, ExportedFile, ExportTarget, is_sugeno
from rulelang.formats.fuzzy.plain_rules import Clause, Joined, PlainRule
from rulelang.formats.fuzzy.shapes import EVERYWHERE, FAR, Corners, finite_range, numbers
from rulelang.ir.types import BadValue
from rulelang.stdlib.fuzzy.shapes import Bell, PiShape, Shape
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, Output, Variable
from rulelang.support.source import Span
from rulelang.support.wording import number_text

TARGET = ExportTarget("A .fis file", frozenset(), ("matlab", "octave"))


def write(export: Export) -> ExportedFile:
    system = export.system
    rules = [flat for rule in plain.plain_rules(export) for flat in _flattened(export, rule)]
    _verify_whole(export, rules)
    if export.dialect == "octave" and len(rules) == 1 and not is_sugeno(system.outputs[0]):
        rules.append(replace(rules[0], weight=0.0))  # With one rule, Octave answers with the middle of the range.
    lines = list(_head(export, rules))
    # A norm that MATLAB lacks would otherwise make the file pass for Octave's when it is read again.
    if export.dialect == "octave" or any(line.endswith(f"Method='{norm}'") for line in lines for norm in OCTAVE_NORMS):
        lines.insert(0, f"% dialect: {export.dialect or TARGET.dialects[0]}")
    for role, variables in (("Input", system.inputs), ("Output", system.outputs)):
        for number, variable in enumerate(variables, 1):
            lines += ["", f"[{role}{number}]", *_variable(export, variable)]
    for output in system.outputs:
        _verify_output(export, output, rules)
    limits.warn_of_unclamped(export)
    limits.warn_of_unchecked(export)
    return export.finish([*lines, "", "[Rules]", *(_rule(export, rule) for rule in rules)])


def _verify_whole(export: Export, rules: Sequence[PlainRule]) -> None:
    outputs = export.system.outputs
    partial = [rule for rule in rules if len(rule.conclusions) < len(outputs)]
    if partial and outputs[0].method == "weighted_average":
        difference = "MATLAB would average this rule in as 0 for the outputs that it leaves out."
        export.only_for("octave", partial[0].place, difference, "Make each rule conclude every output.")


def _head(export: Export, rules: Sequence[PlainRule]) -> Iterator[str]:
    outputs = export.system.outputs
    is_weighted = outputs[0].method in WEIGHTED_METHODS
    uses = [(rule.place, plain.norms_of(export, rule)) for rule in rules]
    for each in outputs:
        aggregation = {} if each.method in WEIGHTED_METHODS else {"aggregation": plain.norm_name(each.aggregation.name)}
        uses.append((export.place(each.name), {"defuzzify": each.method, **aggregation}))
    yield from ("[System]", f"Name='{export.name}'", f"Type='{'sugeno' if is_weighted else 'mamdani'}'", "Version=2.0")
    yield from (f"NumInputs={len(export.system.inputs)}", f"NumOutputs={len(outputs)}", f"NumRules={len(rules)}")
    for key, setting, usual in (
        ("AndMethod", "conjunction", "min"),
        ("OrMethod", "disjunction", "max"),
        ("ImpMethod", "implication", "prod" if is_weighted else "min"),
        ("AggMethod", "aggregation", "sum"),
        ("DefuzzMethod", "defuzzify", ""),
    ):
        yield f"{key}='{_only(export, setting, uses) or usual}'"


def _only(export: Export, setting: str, uses: Iterable[tuple[Span, Mapping[str, str]]]) -> str:
    """Give the word for a setting of which the whole file has one."""
    places: dict[str, Span] = {}
    for place, values in uses:
        if setting in values:
            places.setdefault(values[setting], place)
    if not places:
        return ""
    first, *others = places
    for other in others:
        export.refuse(places[other], f"both `{setting}: {first}` and `{setting}: {other}`", TO_FLL)
    if first in OCTAVE_NORMS and export.dialect != "octave":  # MATLAB stops with an error of its own.
        export.warn(places[first], f"Octave has `{first}`, but MATLAB needs a function of that name from you.")
    if first == "probor" and export.dialect == "octave":
        return "algebraic_sum"
    return export.word(SETTING_WORDS, setting, first, places[first])


def _verify_output(export: Export, output: Output, rules: Sequence[PlainRule]) -> None:
    default = output.default
    if export.dialect == "octave":
        limits.lose_default(export, output, "Octave has no default")
        if output.method == "bisector":
            hint = "Octave answers with the number of a sample, not with its place. Use another defuzzifier."
            export.refuse(export.place(output.name), "`defuzzify: bisector` to Octave", hint)
    elif default.nearest or default.previous or default.value != sum(finite_range(output)) / 2:
        limits.lose_default(export, output, "MATLAB gives the middle of the range")
    elif limits.may_have_gap(export.system, output, within_ranges=False):
        message = f"The `default` of `{output.name}` is not written. MATLAB gives the same, but other programs don't."
        export.warn(export.place(output.name), message)
    if output.method in ("smallest_of_max", "largest_of_max") and finite_range(output)[0] < 0:
        difference = f"`{output.name}` can be negative, and MATLAB may take `som` and `lom` by absolute value."
        export.only_for("octave", export.place(output.name), difference, "Use another defuzzifier.")
    limits.refuse_clamp(export, output)
    limits.warn_of_sampling(export, output, MATLAB_STEPS)
    for shared in plain.sharing(rules, output) if plain.accumulation(output) else []:
        plain.refuse_accumulation(export, output, shared)


def _variable(export: Export, variable: Variable) -> Iterator[str]:
    names = export.term_names[variable.name]
    yield f"Name='{export.names[variable.name]}'"
    yield f"Range=[{numbers(finite_range(variable))}]"
    yield f"NumMFs={len(names)}"
    for number, name in enumerate(export.terms[variable.name], 1):
        with export.writing_term(variable.name, name):
            function, parameters, is_level = _term(export, variable, name)
            if not is_level:
                export.unlevel.add((variable.name, name))
            yield f"MF{number}='{names[name]}':'{function}',[{numbers(parameters)}]"


def _term(export: Export, variable: Variable, name: str) -> tuple[str, Sequence[object], bool]:
    """Return the function, its parameters, and whether it stays level beyond the range."""
    if is_sugeno(variable):
        row = export.coefficients(variable.name, name)
        return "linear" if len(row) > 1 else "constant", row, True
    shape, extent = export.shape(variable.name, name), shapes.seen_over(variable)
    if function := CURVE_WORDS.get(shapes.kind(shape)):
        if export.dialect == "octave":
            _verify_for_octave(shape)
        if shapes.crosses_zero(shape, *extent):
            difference = (
                f"Where the second sigmoid of `{name}` is above the first, Octave gives 0, and MATLAB their gap."
            )
            dialect = "octave" if shapes.kind(shape) == "sigmoid_excess" else "matlab"
            export.only_for(dialect, export.place(variable.name, name), difference, "Give both the same slope.")
        return function, shapes.in_order(shape, SHAPES[function][1]), shapes.is_level_beyond(shape, *extent)
    low, high = finite_range(variable)
    reach = (2 * low - high, 2 * high - low) if isinstance(variable, Output) else (-FAR, FAR)
    # An output is cut to its range anyway, so it keeps its own corners if it can.
    for over in (EVERYWHERE, extent) if isinstance(variable, Output) and _is_sloping(shape) else (extent, EVERYWHERE):
        if four := _trapezoid(shapes.corners(shape, *over), *reach):
            a, b, c, d = four
            return ("trimf", (a, b, d), over == extent) if b == c else ("trapmf", four, over == extent)
    raise BadValue(shapes.description(shape), "An .fll file has more shapes.")


def _verify_for_octave(shape: Shape) -> None:
    match shape:
        case Bell(_, _, slope) if float(slope) % 1:
            raise BadValue("a slope that is not a whole number, which Octave refuses")
        case PiShape(left, left_top, right_top, right) if not left < left_top <= right_top < right:
            raise BadValue("a vertical side, which Octave refuses")


def _is_sloping(shape: Shape) -> bool:
    outline = set(shape.outline() or ())
    return len({x for x, _ in outline}) == len(outline)


def _trapezoid(corners: Corners | None, left: float, right: float) -> Sequence[float] | None:
    """A shoulder goes on to `left` or `right`."""
    if not corners:
        return None
    left, right = min(left, corners[0][0]), max(right, corners[-1][0])
    span = right - left if right < FAR else FAR
    match corners:
        case [(a, 0), (b, 1), (d, 0)]:
            return a, b, b, d
        case [(a, 0), (b, 1), (c, 1), (d, 0)]:
            return a, b, c, d
        case [(a, 0), (b, 1)]:
            return a, b, right, right + span
        case [(c, 1), (d, 0)]:
            return left - span, left, c, d
        case [(_, 1)]:
            return left - span, left, right, right + span
    return None


def _flattened(export: Export, rule: PlainRule) -> list[PlainRule]:
    """Split it into rules that have one `and` or one `or`, and name a variable at most once."""
    rule = plain.with_clauses(rule, lambda clause: plain.absorbed(export, clause, keeps_not=True))
    rule = replace(rule, conclusions=tuple(plain.absorbed(export, each, keeps_not=True) for each in rule.conclusions))
    is_one_each = len({each.variable for each in rule.conclusions}) == len(rule.conclusions)
    parts = [rule.conclusions] if is_one_each else [(each,) for each in rule.conclusions]
    return [
        replace(flat, conclusions=part) for flat in plain.flattened(export, rule, may_repeat=False) for part in parts
    ]


def _rule(export: Export, rule: PlainRule) -> str:
    def indices(side: Iterable[Clause], variables: Iterable[Variable]) -> str:
        named = {each.variable: _index(export, each, rule.place) for each in side}
        return " ".join(named.get(each.name, "0") for each in variables)

    inputs = indices(plain.clauses(rule.condition), export.system.inputs)
    outputs = indices(rule.conclusions, export.system.outputs)
    is_or = isinstance(rule.condition, Joined) and rule.condition.connective == "or"
    return f"{inputs}, {outputs} ({number_text(rule.weight)}) : {2 if is_or else 1}"


def _index(export: Export, clause: Clause, place: Span) -> str:
    is_negated = clause.hedges[:1] == ("not",)
    hedges = clause.hedges[is_negated:]
    if hedges not in HEDGE_DECIMALS:
        export.refuse(place, clause.quoted)
    elif hedges:
        difference = f"MATLAB has no hedges, so it can't read `{' '.join(hedges)} {clause.term}`."
        export.only_for("octave", place, difference, "Use a plain term.")
    return f"{'-' * is_negated}{list(export.terms[clause.variable]).index(clause.term or '') + 1}{HEDGE_DECIMALS.get(hedges, '')}"
