"""The inputs and outputs of a .fis file, with their membership functions as our shapes and formulas."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from rulelang.formats.fcl.terms import edged
from rulelang.formats.fis.sections import (
    Entries,
    EntryReader,
    FisLine,
    FisSection,
    is_term,
    numbers_of,
    section_comments,
    unquoted,
)
from rulelang.formats.fis.words import MATLAB_STEPS, SHAPES, FisDialect
from rulelang.formats.fuzzy.curves import cut_off, singleton_place, stepped
from rulelang.formats.fuzzy.draft import Curve, DraftSetting, DraftTerm, DraftVariable, LinearTerm
from rulelang.formats.fuzzy.names import distinct_names, term_names
from rulelang.formats.fuzzy.text import number_of
from rulelang.ir.places import reporting
from rulelang.ir.types import BadValue
from rulelang.support.wording import counted, suggestion

_ANY_RANGE = (-1e300, 1e300)  # This replaces a faulty range, so that the terms can still be checked.

_BAND = re.compile(r"(\[[^][]*\])\s*,\s*(\[[^][]*\]|[^][,]+)\s*,\s*(\[[^][]*\]|[^][,]+)")
_FORMULAS = ("constant", "linear")
_TERM = re.compile(r"""(?P<name>.*):\s*(?P<kind>'[^']*'|"[^"]*"|\w+)\s*,(?P<numbers>[^'":]*)""")


class VariableReader(EntryReader):
    def variables(
        self, inputs: Sequence[FisSection], outputs: Sequence[FisSection], kind: str | None, dialect: FisDialect
    ) -> tuple[list[DraftVariable], list[DraftVariable]]:
        sections = [*inputs, *outputs]
        entries = list(map(self.entries, sections))
        written = list(map(self.name, sections, entries))
        names = distinct_names([each.text for each in written], [f"{each.kind}{each.number}" for each in sections])
        variables = []
        for section, own, name, text in zip(sections, entries, written, names, strict=True):
            if kind is None and section.kind == "output":
                allowed: Collection[type] = (Curve, LinearTerm)
            else:
                allowed = (LinearTerm if (section.kind, kind) == ("output", "sugeno") else Curve,)
            terms = self.terms(section, names[: len(inputs)], allowed, dialect)
            self.verify_count(own.get("NumMFs"), len(terms), "term")
            span = own.get("Range", section.heading).value_span
            extent = self.extent(own.get("Range"))
            settings = self.fuzzylite_settings(own, extent)
            is_needed = (section.kind, kind) == ("output", "mamdani") or any(
                each.name == "outside" for each in settings
            )
            if is_needed and not extent:
                self.report.error(
                    span, f"`{section.heading.text}` has no `Range`.", "Add a line such as `Range=[0 10]`."
                )
                extent = _ANY_RANGE
            elif extent and not (extent[0] < extent[1] or is_needed):
                extent = None  # MATLAB ignores it, and saves such ranges as [0 0].
            variables.append(
                DraftVariable(replace(name, text=text), extent, span, terms, settings, section_comments(section))
            )
        return variables[: len(inputs)], variables[len(inputs) :]

    def extent(self, line: FisLine | None) -> tuple[float, float] | None:
        if not line:
            return None
        with reporting(line.value_span, self.report.add):
            if len(ends := numbers_of(line.value)) != 2:
                raise BadValue("A range is two numbers, as in `Range=[0 10]`.")
            return ends[0], ends[1]
        return _ANY_RANGE

    def terms(
        self, section: FisSection, inputs: Sequence[str], allowed: Collection[type], dialect: FisDialect
    ) -> list[DraftTerm]:
        terms = []
        is_in_order = True
        for position, line in enumerate([line for line in section.lines if is_term(line, section)], 1):
            if is_in_order and not (is_in_order := int(line.key[2:].strip()) == position):
                hint = "Rules find terms by number, so keep them in order."
                self.report.error(line.span, f"`MF{position}` is expected here.", hint)
            name, value = "", None
            with reporting(line.value_span, self.report.add):
                name, function, parameters = split_term(line.value)
                if type(read := term_value(function, parameters, inputs, dialect)) not in allowed:
                    if isinstance(read, LinearTerm):
                        raise BadValue(f"`{function}` is only for the outputs of a system with `Type='sugeno'`.")
                    raise BadValue(f"A Sugeno output's terms are `constant` or `linear`, not `{function}`.")
                value = _in_dialect(read, dialect, section.kind == "input") if isinstance(read, Curve) else read
            terms.append(DraftTerm(name, value, line.value_span, line.layout))
        names = term_names([term.name for term in terms])
        return [replace(term, name=name) for term, name in zip(terms, names, strict=True)]

    def fuzzylite_settings(self, entries: Entries, extent: tuple[float, float] | None) -> list[DraftSetting]:
        settings = []
        if self.flag(entries.get("Enabled")) is False:
            self.report.error(
                entries["Enabled"].span, "A variable that `Enabled` switches off can't be read.", "Remove it."
            )
        if is_locked := self.flag(entries.get("LockRange")):
            settings.append(DraftSetting("outside", ("clamp",), entries["LockRange"].span))
        lock, default = entries.get("LockPrevious") or entries.get("LockValid"), entries.get("Default")
        values: list[str | float] = ["previous"] if self.flag(lock) else []
        if default:
            with reporting(default.value_span, self.report.add):
                value = number_of(default.value)
                is_clamped = is_locked and not math.isnan(value)
                values.append(min(max(value, extent[0]), extent[1]) if extent and is_clamped else value)
        if values and (line := default or lock):
            settings.append(DraftSetting("default", tuple(values), line.span))
        return settings

    def weigh_singletons(
        self, output: DraftVariable, settings: Sequence[DraftSetting], concluded: Collection[str]
    ) -> None:
        """A term with no width has no area, but MATLAB sees it if one of its samples falls there."""
        words = {each.name: each.values[0] for each in settings}
        places = {term.name: place for term in output.terms if (place := singleton_place(term)) is not None}
        if not (places and output.range and words.get("defuzzify") in ("centroid", "bisector")):
            return
        low, high = output.range
        are_all_inside = len(places) == len(output.terms) and all(low <= place <= high for place in places.values())
        if words["defuzzify"] == "centroid" and are_all_inside and len(set(places.values())) == len(places):
            output.terms = [replace(term, value=LinearTerm(places[term.name])) for term in output.terms]
            output.settings.append(DraftSetting("accumulation", (words.get("aggregation", "max"),), output.name.span))
            return
        for term in (each for each in output.terms if each.name in places):
            sample = (places[term.name] - low) / (high - low) * MATLAB_STEPS if low < high else math.nan
            if term.name in concluded and 0 <= sample <= MATLAB_STEPS and abs(sample - round(sample)) < 1e-9:
                message = f"`{term.name}` has no area, but MATLAB gives it that of the sample which falls on it."
                self.report.error(term.span, message, "Widen it.")
            else:
                self.report.warn(
                    term.span, f"`{term.name}` has no width, so it adds nothing to the answer.", "Widen it."
                )


def _in_dialect(curve: Curve, dialect: FisDialect, is_input: bool) -> Curve:
    if dialect != "fuzzylite":
        return cut_off(curve) if dialect == "octave" else curve
    if curve.kind == "points" and is_input:
        return replace(curve, parameters=tuple(edged(curve.parameters, dialect)))
    return stepped(curve)


def split_term(written: str) -> tuple[str, str, str]:
    """Return the term's name, its function and its parameters."""
    if not (parts := _TERM.fullmatch(written)):
        raise BadValue("This is not a membership function.", "Write it as `MF1='low':'trimf',[0 5 10]`.")
    return unquoted(parts["name"].strip()), unquoted(parts["kind"]).strip(), parts["numbers"].strip()


def term_value(function: str, parameters: str, inputs: Sequence[str], dialect: FisDialect) -> Curve | LinearTerm:
    kind, known = function.lower(), [*SHAPES, "discretemf", *_FORMULAS]
    if kind not in known:
        hint = "" if kind == "function" else suggestion(kind, known, "Those that can are")
        raise BadValue(f"The membership function `{function[:40]}` can't be read from a .fis file.", hint)
    if band := _BAND.fullmatch(parameters):
        if kind not in SHAPES:
            raise BadValue(f"`{function}` can't have the scale and lag of a type-2 term.", "Keep only the first `[ ]`.")
        upper = term_value(function, band[1], inputs, dialect)
        assert isinstance(upper, Curve)
        lower = _lower(upper, numbers_of(band[2]), numbers_of(band[3]))
        return upper if lower == upper else replace(upper, lower=lower)
    numbers = numbers_of(parameters)
    has_height = dialect == "fuzzylite" and kind not in _FORMULAS
    if kind == "discretemf":
        if has_height and len(numbers) % 2:
            return Curve("points", tuple(numbers[:-1]), numbers[-1])
        return Curve("points", tuple(numbers))
    needed = len(SHAPES[kind][1]) if kind in SHAPES else len(inputs) + 1 if kind == "linear" else 1
    # MATLAB pads parameters and ignores the surplus. In a formula, only zeros can be told for padding.
    if len(numbers) < needed or (kind in _FORMULAS and any(numbers[needed:])):
        hint = "It has one for each input, and then a constant." if kind == "linear" else ""
        raise BadValue(f"`{function}` takes {counted(needed, 'number')}, but has {len(numbers)}.", hint)
    if kind in _FORMULAS:
        return LinearTerm(numbers[needed - 1], tuple(zip(inputs, numbers[: needed - 1], strict=False)))
    curve = _curve(kind, numbers[:needed])
    return replace(curve, height=curve.height * numbers[needed]) if has_height and numbers[needed:] else curve


def _lower(upper: Curve, scales: Sequence[float], lags: Sequence[float]) -> Curve:
    """On each side, the lower shape of a type-2 term leaves 0 where the upper shape's degree is that side's lag."""
    if len(scales) != 1 or len(lags) not in (1, 2) or not all(0 <= each <= 1 for each in (*scales, *lags)):
        raise BadValue("A type-2 term ends in a scale and one or two lags, each from 0 to 1, as in `,[1],[0.2 0.2]`.")
    corners = list(map(float, upper.parameters))
    if any(lags) and upper.kind != "binary":
        if upper.kind not in ("triangle", "trapezoid", "ramp") or upper.height != 1:
            hint = "Set the lag to 0, convert the file, and write the lower shape into its `band`."
            message = "MATLAB does not publish the lower shape that a lag gives a curve, so it can't be read."
            raise BadValue(message, hint)
        sides = [(0, 1, lags[0]), (-1, -2, lags[-1])]  # Each side has its foot, its top and its lag.
        if upper.kind == "ramp":
            sides = [(0, 1, lags[0] if corners[0] < corners[1] else lags[-1])]
        for foot, top, lag in sides:
            if math.isfinite(corners[foot] - corners[top]):
                moved = float(f"{corners[foot] + lag * (corners[top] - corners[foot]):.15g}")
                corners[foot] = sorted([corners[foot], moved, corners[top]])[1]
        if upper.kind == "ramp" and corners[0] == corners[1]:
            rises = float(upper.parameters[0]) < corners[1]
            return Curve("binary", (corners[1], math.inf if rises else -math.inf), scales[0])
    return Curve(upper.kind, tuple(corners), upper.height * scales[0])


def _curve(kind: str, numbers: Sequence[float]) -> Curve:
    match kind, numbers:
        case "linsmf" | "linzmf", (a, b) if a > b:
            raise BadValue(f"The two numbers of `{kind}` must be in order, left to right.")
        case "linsmf", (a, b) if a == b:
            return Curve("binary", (a, math.inf))
        case "linzmf", (a, b) if a == b:  # It is already 0 at its edge.
            return Curve("binary", (math.nextafter(a, -math.inf), -math.inf))
        case "trapmf", (a, b, c, d) if a <= b and c <= d and c < b and a < d and all(map(math.isfinite, numbers)):
            height = (d - a) / ((b - a) + (d - c))  # The sides cross below the top.
            return Curve("triangle", (a, min(a + height * (b - a), d), d), height)
    shape, order = SHAPES[kind]
    return Curve(shape, tuple(numbers[position] for position in order))
