"""`gene` declarations, and the values that their numbers stand for."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.evolve.formulas import check_formulas, formula_type, formula_value
from rulelang.check.scope import Scope
from rulelang.check.settings import word_of
from rulelang.ir import accepts, values
from rulelang.ir.display import display
from rulelang.ir.types import LABEL, MATRIX, NUMBER, TRUTH, VECTOR, Accepts, BadValue, Type
from rulelang.stdlib.evolution.genes import Bits, Gene, Genome, Integer, Nominal, Permutation, Real, extent
from rulelang.stdlib.graph import LookupTable, arrays, exp, is_traced
from rulelang.stdlib.limits import LARGEST_REAL, LARGEST_WHOLE, MOST_GENE_STEPS, MOST_GENES
from rulelang.support.wording import suggestion
from rulelang.syntax import tree

NEAR_BOUND = 1e-7  # of the range

_WORDS = ("bits", "integers", "steps", "logarithmic", "permutations", "formulas")
_DOMAINS = (
    "It may be `0..1`, `integers(1..9)`, `steps(1..3, 0.25)`, `logarithmic(0.001..10)`, `bits`, `{steel, oak}`, "
    "`permutations(8)` or `formulas(...)`."
)


@dataclass(frozen=True)
class DeclaredGene:
    name: str
    parts: tuple[Gene, ...]
    type: Type
    value: Callable[[NDArray[Any]], Any]  # from its numbers, known or traced
    shape: tuple[int, ...] = ()
    bounds: tuple[float, float] | None = None  # of its numbers
    coded: Callable[[NDArray[Any]], NDArray[Any]] | None = None  # the inverse of `value`, with NaN for what it can't be

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def codes(self, value: Any) -> NDArray[np.float64]:
        """The numbers that stand for a value of it."""
        if not self.coded:
            raise BadValue(f"`{self.name}` is a formula, which can't be given a start.")
        given = np.asarray(None if isinstance(value, values.RangeValue) else value)
        if given.dtype.kind not in ("U" if self.type.labels else "fb"):
            raise BadValue(f"`{self.name}` takes {'labels' if self.type.labels else 'numbers'}, not {display(value)}.")
        if given.ndim and given.shape != self.shape:
            wanted = f"{' by '.join(map(str, self.shape))} elements" if self.shape else "a single value"
            raise BadValue(f"`{self.name}` takes {wanted}, not {' by '.join(map(str, given.shape))}.")
        codes = np.asarray(self.coded(np.broadcast_to(given, self.shape).ravel()), float)
        if not Genome(self.parts).allows(codes[None]):
            raise BadValue(f"`{self.name}` can't be {display(value)}.", "A start must be one of the gene's own values.")
        return codes

    def on_bounds(self, rows: NDArray[Any]) -> Iterator[str]:
        """`rows` hold only its own numbers."""
        if self.bounds is None or self.bounds[0] == self.bounds[1]:
            return
        low, high = self.bounds
        for place, column in zip(np.ndindex(self.shape), rows.T, strict=True):
            for bound in self.bounds:
                if np.all(abs(column - bound) <= min(0.5, NEAR_BOUND * extent(high - low, bound))):
                    yield f"{self.name}{list(place) if place else ''} = {display(self._end(bound))}"

    def _end(self, bound: float) -> float:
        return float(np.ravel(self.value(np.full(self.width, bound)))[0])


def check_gene(declaration: tree.Declaration, scope: Scope, is_textbook: bool) -> DeclaredGene | None:
    if not scope.has_form(declaration, "gene NAME in 0..1", needs="domain", allows="size") or not declaration.domain:
        return None
    sizes = [scope.constant(each, accepts.whole_in(1, MOST_GENES), "A gene's size") for each in declaration.size or ()]
    shape = tuple(size or 1 for size in sizes)
    if len(shape) > 2 or math.prod(shape) > MOST_GENES:
        scope.error(declaration.name.span, f"A gene may be a vector or a matrix of at most {MOST_GENES:,} elements.")
        return None
    with scope.reporting(declaration.domain.span):
        return _declared(declaration.name.text, shape, tree.ungrouped(declaration.domain), scope, is_textbook)
    return None


def _declared(
    name: str, shape: tuple[int, ...], domain: tree.Expression, scope: Scope, is_textbook: bool
) -> DeclaredGene | None:
    count = math.prod(shape)
    word = word_of(domain.function if isinstance(domain, tree.Call) else domain)
    if word in ("steps", "logarithmic") and _is_known(word, scope):  # The author has declared that name.
        word = None
    match word, domain:
        case "bits", tree.Name():
            return _numbers(name, shape, Bits(count))
        case "integers", tree.Call(arguments=[tree.Argument(limits, None)]):
            ends = scope.constant(limits, _INTEGERS, "This")
            return ends and _numbers(name, shape, Integer(*ends, count), bounds=ends)
        case "steps", tree.Call(arguments=[tree.Argument(limits, None), tree.Argument(size, None | tree.Name("step"))]):
            ends, step = (
                scope.constant(limits, _RANGE, "This"),
                scope.constant(size, accepts.number_in(1 / LARGEST_REAL, LARGEST_REAL), "The step"),
            )
            return _stepped(name, shape, ends, step, is_textbook) if ends and step else None
        case "logarithmic", tree.Call(arguments=[tree.Argument(limits, None)]):
            ends = scope.constant(limits, _POSITIVE_RANGE, "This")
            return ends and _logarithmic(name, shape, *ends)
        case "permutations", tree.Call(arguments=[tree.Argument(items, None)]) if len(shape) < 2:
            length = scope.constant(items, accepts.whole_in(1, MOST_GENES), "The number of items")
            return _numbers(name, (*shape, length), *[Permutation(length)] * count) if length else None
        case "formulas", tree.Call() as call:
            if shape:
                raise BadValue("A vector can't hold formulas.", "Declare a gene for each.")
            if (gene := check_formulas(call, scope)) is None:
                return None
            return DeclaredGene(name, (gene,), formula_type(gene), lambda codes: formula_value(gene, name, codes))
        case str(), _ if word in _WORDS or not _is_known(word, scope):
            hint = "" if word in _WORDS else suggestion(word, [*_WORDS, *scope.module.names])
            raise BadValue("A gene can't be in this.", hint or _DOMAINS)
    options = _bare_labels(domain)
    if options is None and (found := scope.constant(domain, _RANGE_OR_SET, "What follows `in`")) is not None:
        if isinstance(found, tuple):
            return _numbers(name, shape, Real(found[0], found[1], count), bounds=found)
        options = found
    return None if options is None else _choice(name, shape, options, is_textbook)


def _is_known(word: str, scope: Scope) -> bool:
    is_declared = word in scope.names or word in scope.module.names or word in scope.module.doubtful
    return is_declared or scope.checker.library.builtin(word) is not None


def _bare_labels(domain: tree.Expression) -> NDArray[Any] | None:
    items = domain.items if isinstance(domain, tree.Set) else ()
    words = [each for each in items if isinstance(each, tree.Name | tree.Text)]
    if not items or len(words) < len(items) or all(word_of(each) in ("true", "false") for each in items):
        return None
    return np.array([each.text if isinstance(each, tree.Name) else each.value for each in words])


def _numbers(
    name: str, shape: tuple[int, ...], *parts: Gene, bounds: tuple[float, float] | None = None
) -> DeclaredGene:
    def value(codes: NDArray[Any]) -> Any:
        return values.plain(codes.reshape(shape))

    return DeclaredGene(name, parts, (NUMBER, VECTOR, MATRIX)[len(shape)], value, shape, bounds, np.asarray)


def _logarithmic(name: str, shape: tuple[int, ...], low: float, high: float) -> DeclaredGene:
    """Its number is the logarithm of its ratio to `low`, so that every factor of ten gets the same attention."""
    top = math.log(high / low)
    while low * exp(top) > high:  # Rounding must not take it out of its range.
        top = max(0.0, top - math.ulp(max(top, 1.0)))
    plain = _numbers(name, shape, Real(0.0, top, math.prod(shape)), bounds=(0.0, top))

    def coded(given: NDArray[Any]) -> NDArray[Any]:
        ratios = np.where((low <= given) & (given <= high), given / low, np.nan)
        return np.asarray(np.minimum(np.log(ratios), top))

    return replace(plain, value=lambda codes: plain.value(np.asarray(exp(codes)) * low), coded=coded)


def _choice(name: str, shape: tuple[int, ...], given: NDArray[Any], is_textbook: bool) -> DeclaredGene:
    kind, count = given.dtype.kind, math.prod(shape)
    options = np.array(list(dict.fromkeys(given.tolist()))) if kind == "U" else np.unique(given)
    labels = tuple(options.tolist()) if kind == "U" else None

    def value(codes: NDArray[Any]) -> Any:
        if not is_traced(codes):
            return values.plain(options[codes.astype(int)].reshape(shape))
        table = LookupTable([] if labels else options)
        chosen = [
            arrays.Choice(code, labels) if labels else table[code] > 0.5 if kind == "b" else table[code]
            for code in codes
        ]
        return values.plain(np.array(chosen, object).reshape(shape))

    def coded(given: NDArray[Any]) -> NDArray[Any]:
        places = {option: place for place, option in enumerate(options.tolist())}
        return np.array([places.get(each, np.nan) for each in given.tolist()])

    # Numbers have an order, which the default method can follow.
    gene = Integer(0, len(options) - 1, count) if kind == "f" and not is_textbook else Nominal(len(options), count)
    scalar = {"U": LABEL, "b": TRUTH}.get(kind, NUMBER)
    type = Type((scalar, VECTOR, MATRIX)[len(shape)].name, labels=labels)
    return DeclaredGene(name, (gene,), type, value, shape, coded=coded)


def _stepped(
    name: str, shape: tuple[int, ...], ends: tuple[float, float], step: float, is_textbook: bool
) -> DeclaredGene:
    """It counts in decimals, so that three steps of 0.1 are 0.3."""
    low, high, size = (Decimal(repr(each)) for each in (*ends, step))
    if (count := int((high - low) / size + Decimal("1e-9")) + 1) > MOST_GENE_STEPS:
        raise BadValue(f"A gene may have at most {MOST_GENE_STEPS:,} steps.", "Take larger ones, or a plain range.")
    options = np.array([float(low + size * each) for each in range(count)])
    return _choice(name, shape, options, is_textbook)


def _ends(value: Any, largest: float) -> tuple[float, float] | None:
    low, high = map(accepts.KNOWN.convert, value) if isinstance(value, values.RangeValue) else (None, None)
    return (low, high) if low is not None and high is not None and -largest <= low <= high <= largest else None


def _whole_ends(value: Any) -> tuple[float, float] | None:
    ends = _ends(value, LARGEST_WHOLE)
    return ends if ends and all(end.is_integer() for end in ends) else None


def _positive_ends(value: Any) -> tuple[float, float] | None:
    ends = _ends(value, LARGEST_REAL)
    return ends if ends and ends[0] > 0 and ends[1] / ends[0] < math.inf else None


def _range_or_set(value: Any) -> tuple[float, float] | NDArray[Any] | None:
    if not isinstance(value, np.ndarray):
        return _ends(value, LARGEST_REAL)
    return value if value.ndim == 1 and value.size and (value.dtype.kind == "U" or np.isfinite(value).all()) else None


_INTEGERS = Accepts(
    "a range of whole numbers from low to high, of up to 15 digits", accepts.INTERVAL.types, _whole_ends
)
_RANGE = Accepts("a finite range from low to high", accepts.INTERVAL.types, lambda value: _ends(value, LARGEST_REAL))
_POSITIVE_RANGE = Accepts("a finite range from low to high, above 0", accepts.INTERVAL.types, _positive_ends)
_RANGE_OR_SET = Accepts(
    "a finite range from low to high, or a set of labels or finite numbers",
    frozenset({"range", "vector"}),
    _range_or_set,
)
