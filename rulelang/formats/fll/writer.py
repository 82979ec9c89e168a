"""Writes fuzzylite's .fll."""

from collections.abc import Iterator, Sequence

from rulelang.formats.fcl import fuzzylite
from rulelang.formats.fcl.words import DEFUZZIFIER_SPELLINGS, PRODUCT_SPELLINGS, SUM_SPELLINGS
from rulelang.formats.fuzzy.export import Export, ExportedFile, ExportTarget
from rulelang.formats.fuzzy.limits import narrowest_term, needs_clamp, warn_of_sampling, warn_of_unchecked
from rulelang.formats.fuzzy.plain_rules import PlainRule, grouped, norms_of, rule_text
from rulelang.formats.fuzzy.shapes import EVERYWHERE, numbers
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, Output, Variable
from rulelang.support.wording import number_text

TARGET = ExportTarget("An .fll file", fuzzylite.RESERVED, ("fuzzylite", "pyfuzzylite"))
SAMPLES = (1000, 10_000, 100_000)  # fuzzylite is asked to sample an output's set at one of these counts of places.
SAMPLES_OF_A_TERM = 20

_NORMS: dict[str | None, str] = {name: each.fll for name, each in (PRODUCT_SPELLINGS | SUM_SPELLINGS).items()}
_NORMS |= {None: "none", "normalized_sum": "BoundedSum"}


def write(export: Export) -> ExportedFile:
    rules = fuzzylite.rules_of(export)
    warn_of_unchecked(export)
    lines = [f"# dialect: {export.dialect or TARGET.dialects[0]}", f"Engine: {export.name}"]
    for variable in export.system.inputs:
        lines += _variable(export, "InputVariable", variable, bool(variable.range) and variable.outside != "extend", [])
    for output in fuzzylite.outputs_of(export):
        lines += _variable(export, "OutputVariable", output, needs_clamp(output), _settings(export, output, rules))
    for count, (norms, group) in enumerate(grouped((rule, norms_of(export, rule)) for rule in rules), 1):
        lines += [f"RuleBlock: rules{count}", "  enabled: true"]
        lines += [f"  {each}: {_NORMS[norms.get(each)]}" for each in ("conjunction", "disjunction", "implication")]
        lines += ["  activation: General"]
        lines += [f"  rule: {rule_text(export, rule, str.lower, number_text(rule.weight))}" for rule in group]
    return export.finish(lines)


def _variable(export: Export, role: str, variable: Variable, clamps: bool, settings: Sequence[str]) -> Iterator[str]:
    yield f"{role}: {export.names[variable.name]}"
    yield "  enabled: true"
    yield f"  range: {numbers(variable.range or EVERYWHERE)}"
    yield f"  lock-range: {str(clamps).lower()}"
    yield from settings
    for name in export.terms[variable.name]:
        yield f"  term: {export.term_names[variable.name][name]} {fuzzylite.term_text(export, variable, name)}"


def _settings(export: Export, output: Output, rules: Sequence[PlainRule]) -> list[str]:
    fuzzylite.verify_answers(export, output)
    return [
        f"  aggregation: {_NORMS[fuzzylite.aggregation_of(export, output, rules)]}",
        f"  defuzzifier: {_defuzzifier(export, output)}",
        f"  default: {number_text(fuzzylite.default_of(export, output))}",
        f"  lock-previous: {str(output.default.previous).lower()}",
    ]


def _defuzzifier(export: Export, output: Output) -> str:
    if output.method == "tsukamoto":
        return "WeightedAverage Tsukamoto"
    word = DEFUZZIFIER_SPELLINGS[output.method].fll
    if output.method in WEIGHTED_METHODS:
        return f"{word} TakagiSugeno"
    share, _ = narrowest_term(output)
    samples = next((each for each in SAMPLES if share * each >= SAMPLES_OF_A_TERM), SAMPLES[-1])
    warn_of_sampling(export, output, samples)
    return f"{word} {samples}"
