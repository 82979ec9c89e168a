"""Checks a simulation's `vary` statements and its `cases` setting."""

import math
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from rulelang.blocks.simulate.cases import Cases, Variation
from rulelang.blocks.simulate.wiring import TIME, Resolver, path_of, spelled
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, Settings, only_value, word_of
from rulelang.ir import accepts
from rulelang.ir.types import Accepts, BadValue
from rulelang.ir.values import RangeValue
from rulelang.stdlib.limits import MOST_SIMULATED_CASES, MOST_VARIED
from rulelang.support.source import Span
from rulelang.syntax import tree

CORNERS = "corners"


def _count(setting: tree.Entry, scope: Scope) -> int | str | None:
    value = only_value(setting)
    if (word := word_of(value)) == CORNERS:
        return CORNERS
    if word and word not in scope.module.names:
        raise BadValue(f"`cases` can't be `{word}`.", "It may be a number, or `corners`.")
    return scope.constant(value, accepts.whole_in(1, MOST_SIMULATED_CASES), "`cases`")


CASES: Setting[int | str | None] = Setting(
    "cases",
    Reader("a whole number, or `corners`", _count, (CORNERS,)),
    None,
    "How many cases to spread over what `vary` names, or `corners` for every combination of the extremes.",
)


def _domain(value: Any) -> tuple[tuple[float, ...], bool] | None:
    is_range = isinstance(value, RangeValue)
    if not (is_range or (isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == float)):
        return None
    numbers = tuple(map(float, value))
    if not (numbers and math.isfinite(sum(numbers) + (max(numbers) - min(numbers)))):
        return None
    return None if is_range and numbers[0] > numbers[1] else (numbers, is_range)


_DOMAIN = Accepts(
    "a finite range from low to high, or a set of finite numbers", frozenset({"range", "vector"}), _domain
)


def is_variation(statement: tree.Statement) -> TypeGuard[tree.Declaration]:
    return isinstance(statement, tree.Declaration) and word_of(statement.keyword) == "vary"


def check_variation(declaration: tree.Declaration, resolver: Resolver, spans: dict[str, Span]) -> Variation | None:
    scope, target = resolver.scope, declaration.target
    signal = path_of(target)
    if signal == TIME:
        scope.error(target.span, "`t` is the time, so it can't be varied.", "Choose another name.")
        return None
    if not scope.is_new(tree.Name(spelled(signal), span=target.span), spans):
        return None
    if not scope.has_form(declaration, "vary NAME in 0..1", needs="domain", allows="size members"):
        return None
    assert declaration.domain
    sizes = [scope.constant(each, accepts.whole_in(1, MOST_VARIED), "A size") for each in declaration.size or ()]
    shape = tuple(size or 1 for size in sizes)
    if len(shape) > 2 or math.prod(shape) > MOST_VARIED:
        scope.error(target.span, f"What is varied may be a vector or a matrix of at most {MOST_VARIED:,} elements.")
        return None
    if not (domain := scope.constant(declaration.domain, _DOMAIN, "What follows `in`")):
        return None
    if isinstance(target, tree.Member):
        with scope.reporting(declaration.domain.span):
            return _of_param(target, shape, domain, resolver)
        return None
    return Variation(signal, shape, *domain)


def _of_param(
    target: tree.Member, shape: tuple[int, ...], domain: tuple[tuple[float, ...], bool], resolver: Resolver
) -> Variation | None:
    scope, name, owner = resolver.scope, target.name, target.owner.span.text
    if not (system := resolver.system_at(target.owner)):
        scope.expression(target.owner)
        if not scope.has_errors:
            scope.error(target.owner.span, f"Only a system's params can be varied, and `{owner}` is no system.")
    elif name.text in system.inputs:
        hint = f"Write `vary NAME in ...`, and wire it: `{target.span.text} = NAME`."
        scope.error(name.span, f"`{name.text}` is an input of `{owner}`, and not a param.", hint)
    elif name.text in system.states:
        hint = f"Start it from a param, as in `state {name.text} = first_{name.text}`, and vary that."
        scope.error(name.span, f"`{name.text}` is a state of `{owner}`, and not a param.", hint)
    elif not (param := system.params.get(name.text)):
        scope.unknown(name, f"`{owner}` has no param `{name.text}`.", system.params, "Its params are")
    else:
        shape = shape or param.shape or ()
        for value in domain[0]:
            param.verify(name.text, np.full(shape, value))
        return Variation(path_of(target), shape, *domain)
    return None


def check_cases(
    variations: Sequence[Variation], settings: Settings, resolver: Resolver, spans: dict[str, Span]
) -> Cases | None:
    """Call it once the wires are known."""
    scope, count = resolver.scope, settings[CASES]
    if scope.has_errors or not (variations or count):
        return None
    for each in variations:
        if (path := each.signal[:-1]) and path not in resolver.systems:
            hint = "To vary a system that another one calls, pass the value to it as an input."
            scope.error(spans[spelled(each.signal)], f"`{spelled(path)}` is not wired into this simulation.", hint)
    if not count:
        hint = "Write `cases: 50` to spread that many over the ranges, or `cases: corners` for their extremes."
        scope.error(spans[spelled(variations[0].signal)], "A simulation with `vary` must say which cases to run.", hint)
        return None
    place = settings.written[CASES.name].span
    if sum(each.size for each in variations) > MOST_VARIED:
        scope.error(place, f"A simulation may vary at most {MOST_VARIED:,} numbers.")
    elif isinstance(count, int):
        return Cases(tuple(variations), count, is_drawn=True)
    elif not variations:
        scope.error(place, "There are no corners, since nothing is varied.", "Write `vary NAME in LOW..HIGH`.")
    elif (corners := math.prod(len(each.corners) ** each.size for each in variations)) > MOST_SIMULATED_CASES:
        message = (
            f"A simulation may have at most {MOST_SIMULATED_CASES:,} cases, and these have more corners than that."
        )
        scope.error(place, message, "Write a number, as in `cases: 200`, to spread that many over the ranges.")
    else:
        return Cases(tuple(variations), corners, is_drawn=False)
    return None
