"""Reads MATLAB's .fis files, with what Octave and fuzzylite add to them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rulelang.errors import error_at
from rulelang.formats.fis import words
from rulelang.formats.fis.rules import FisRuleReader, ZeroIndex
from rulelang.formats.fis.sections import Entries, FisLine, FisSection, section_comments, sections_of
from rulelang.formats.fis.variables import VariableReader
from rulelang.formats.fis.words import COUNTED, LEFT_OUT, FisDialect
from rulelang.formats.fuzzy import draft
from rulelang.formats.fuzzy.draft import Curve, DraftSetting, DraftSystem, DraftVariable
from rulelang.formats.fuzzy.names import system_name
from rulelang.formats.fuzzy.text import comments_in, is_about_the_file, named_dialect, with_comments
from rulelang.formats.fuzzy.tidy import tidy
from rulelang.ir.places import reporting
from rulelang.support.diagnostics import Diagnostics
from rulelang.support.source import Source
from rulelang.syntax import tree

_ONLY_OCTAVE = re.compile(r"\.0*[1-9]|_(product|sum|difference)")


def read(source: Source, report: Diagnostics) -> tree.Body:
    return tidy(_FisReader(report).system(source))


class _FisReader(VariableReader):
    def system(self, source: Source) -> DraftSystem:
        preamble, sections, closing = sections_of(source)
        found = self.sorted_sections(sections)
        if not found["system"]:
            raise error_at(source.line_span(1), "This is not a .fis file: it has no `[System]` section.")
        head = found["system"][0]
        comments = [comment for line in preamble for comment in (*comments_in(line.layout), f"# {line.text}")]
        comments += section_comments(head)
        for line in preamble:
            if "=" in line.text:
                self.report.error(line.span, "This stands above the first section.", "Move it under its heading.")
        entries = self.entries(head)
        kind = self.choice(entries, "Type", words.TYPES, head)
        settings = self.settings(entries, kind, head) if kind else []
        lines = [line for section in found["rules"] for line in section.lines]
        said = [*comments, *(comment for section in found["rules"] for comment in comments_in(section.heading.layout))]
        dialect = _dialect(entries, said, lines, head)
        inputs, outputs = self.variables(found["input"], found["output"], kind, dialect)
        are_whole = [
            self.verify_count(entries.get(f"Num{role.title()}s"), len(found[role]), role)
            and self.verify_numbered(found[role], role, head)
            for role in ("input", "output")
        ]
        if self.verify_count(entries.get("NumRules"), len(lines), "rule") and not lines:
            self.report.error(head.heading.span, "This system has no rules.", "Add them under `[Rules]`.")
        rules: list[tree.Rule] = []
        if lines and all(are_whole):  # With a variable missing, every rule would seem wrong.
            is_average = any(each.values == ("weighted_average",) for each in settings) and dialect != "fuzzylite"
            zero_index = _zero_index(said) if is_average else "left out"
            reader = FisRuleReader(inputs, outputs, dialect, zero_index, self.report)
            rules, unplaced = self.rules(lines, reader, comments_in(found["rules"][0].heading.layout))
            closing = unplaced + closing
        for output in outputs if kind == "mamdani" else ():
            concluded = [each for each in draft.conclusions_of(rules) if each.subject == output.name]
            self.weigh_singletons(output, settings, {each.term.text for each in concluded})
            if dialect in ("matlab", "unknown") and _may_be_negative(output, concluded):
                self.verify_not_by_size(output, settings)
        norm = self.choice(entries, "AggMethod", words.SUMS, head) if (kind, dialect) == ("sugeno", "octave") else None
        if norm and norm != "sum":
            settings.append(DraftSetting("accumulation", (norm,), head.heading.span))
            for output in outputs:
                rules = draft.merge_equal_terms(output, rules)
        if "TypeReductionMethod" in entries:
            self.choice(entries, "TypeReductionMethod", words.REDUCTIONS, head)
        statements: list[tree.Statement] = [*rules]
        if self.report.has_errors:
            statements.append(tree.Broken((), span=head.heading.span))
        name = self.name(head, entries)
        text = system_name(name.text, source)
        comments = [each for each in comments if not is_about_the_file(each)]
        return DraftSystem(replace(name, text=text), settings, inputs, outputs, statements, comments, closing)

    def verify_not_by_size(self, output: DraftVariable, settings: Sequence[DraftSetting]) -> None:
        for each in settings:
            if each.values in (("smallest_of_max",), ("largest_of_max",)):
                what = "MATLAB has been known to take `som` and `lom` by absolute value, which can't be read"
                hint = "For the leftmost and rightmost, add `% dialect: octave` above `[System]`."
                self.report.error(each.span, f"`{output.name.text}` can be negative, and {what}.", hint)

    def sorted_sections(self, sections: Sequence[FisSection]) -> dict[str, list[FisSection]]:
        found: dict[str, dict[int, FisSection]] = {"system": {}, "input": {}, "output": {}, "rules": {}}
        for section in sections:
            heading = section.heading
            if section.kind not in found or (section.number is None) == (section.kind in ("input", "output")):
                hint = "The sections are `[System]`, `[Input1]`, `[Output1]` and so on, and `[Rules]`."
                self.report.error(heading.span, f"`{heading.text}` is not a section of a .fis file.", hint)
            elif (first := found[section.kind].setdefault(section.number or 0, section)) is not section:
                hint = f"The first is on line {first.heading.span.line}."
                self.report.error(heading.span, f"The file has `{heading.text}` twice.", hint)
        return {kind: [numbered[number] for number in sorted(numbered)] for kind, numbered in found.items()}

    def settings(self, entries: Entries, kind: str, head: FisSection) -> list[DraftSetting]:
        choices = [("AndMethod", "conjunction", words.PRODUCTS), ("OrMethod", "disjunction", words.SUMS)]
        if kind == "mamdani":  # The other types weigh each rule by itself.
            choices += [("ImpMethod", "implication", words.PRODUCTS), ("AggMethod", "aggregation", words.SUMS)]
        settings = [
            DraftSetting(name, (word,), entries.get(key, head.heading).value_span)
            for key, name, known in [*choices, ("DefuzzMethod", "defuzzify", words.DEFUZZIFIERS[kind])]
            if (word := self.choice(entries, key, known, head))
        ]
        return [*settings, DraftSetting("outside", ("extend",), head.heading.span)]  # MATLAB doesn't clamp.

    def verify_numbered(self, sections: Sequence[FisSection], role: str, head: FisSection) -> bool:
        numbers = {section.number for section in sections}
        for number in range(1, max(len(sections), 1) + 1):
            if number not in numbers:
                self.report.error(head.heading.span, f"The file has no `[{role.title()}{number}]`.")
                return False
        return True

    def rules(
        self, lines: Sequence[FisLine], reader: FisRuleReader, comments: list[str]
    ) -> tuple[list[tree.Rule], list[str]]:
        """Return the rules, and the comments that are left with no rule to stand above."""
        rules: list[tree.Rule] = []
        for line in lines:
            with reporting(line.span, self.report.add):
                if read := reader.read(line):
                    read[0] = replace(read[0], layout=with_comments(line.layout, comments))
                    rules += read
                    comments = []
                else:
                    self.report.warn(line.span, "This rule names no output, so it does nothing.")
                    comments += [*comments_in(line.layout), f"# Concludes nothing: {line.text}"]
        return rules, comments


def _may_be_negative(output: DraftVariable, conclusions: Sequence[tree.Is]) -> bool:
    """Tell whether any part of a Mamdani output's set can lie left of 0."""
    curves = [term.value for term in output.terms if isinstance(term.value, Curve)]
    are_right = all(each.kind in ("triangle", "trapezoid") and float(each.parameters[0]) >= 0 for each in curves)
    is_hedged = any(each.hedges for each in conclusions)
    return output.range is not None and output.range[0] < 0 and (is_hedged or not are_right)


def _dialect(entries: Entries, comments: Sequence[str], lines: Sequence[FisLine], head: FisSection) -> FisDialect:
    """A comment may name it. MATLAB has no hedges and few norms, and Octave's files name it or have `Version=1.0`."""
    if named := named_dialect(((head.heading.span, each) for each in comments), words.DIALECTS):
        return named
    version = entries["Version"].value.strip("'\"") if "Version" in entries else None
    if version in ("6.0", "7.0"):
        return "fuzzylite"
    signs = [line.text.partition("(")[0] for line in lines] + [entries[key].value for key in entries if "Method" in key]
    is_octave = (
        version in ("1", "1.0") or any(map(_ONLY_OCTAVE.search, signs)) or "fuzzy-logic-toolkit" in "".join(comments)
    )
    return "unknown" if not version else "octave" if is_octave else "matlab"


def _zero_index(comments: Sequence[str]) -> ZeroIndex:
    said = {" ".join(comment.strip("# .").lower().split()) for comment in comments}
    is_counted = bool(said & {COUNTED, "dialect: matlab"})
    is_left_out = bool(said & {LEFT_OUT, "dialect: octave"})
    return "unknown" if is_counted == is_left_out else "counted" if is_counted else "left out"
