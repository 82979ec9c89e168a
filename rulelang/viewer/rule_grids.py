"""Rules over two inputs, laid out as a table."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from rulelang.drawing.sketches import extent, fixed_terms, places_for, term_sketch
from rulelang.stdlib.fuzzy.system import FuzzyRule, FuzzySystem, Junction, Proposition, Variable


def _along_axis(variable: Variable) -> list[str]:
    """Its terms, by the middles of their peaks. Terms that the inputs move have no order but their author's."""
    terms, ends = fixed_terms(variable), extent(variable)
    if not ends or len(terms) < len(variable.terms):
        return list(variable.terms)
    places = places_for(terms.values(), *ends)
    sketches = {name: term_sketch(term, places) for name, term in terms.items()}
    peaks = {name: each.x[each.upper >= each.upper.max(initial=0.0)] for name, each in sketches.items()}
    return sorted(terms, key=lambda name: peaks[name][[0, -1]].sum() if peaks[name].size else np.inf)


def rule_grid(system: FuzzySystem, rules: Sequence[FuzzyRule], most_terms: int) -> dict[str, Any] | None:
    """If every rule joins a term of each of the same two inputs with `and`, the places of the rules in each cell."""
    inputs = {each.name: list(each.labels or _along_axis(each)) for each in system.inputs}
    cells: dict[tuple[str | None, ...], list[int]] = defaultdict(list)
    names: list[str] = []
    for at, rule in enumerate(rules):
        if not (isinstance(condition := rule.condition, Junction) and condition.connective == "and"):
            return None
        terms = {each.variable: each.term for each in condition.operands if isinstance(each, Proposition) and each.term}
        names = names or list(terms)
        if not (len(condition.operands) == len(terms) == 2 and terms.keys() == set(names) <= inputs.keys()):
            return None
        cells[tuple(terms[name] for name in names)].append(at)
    if len(cells) < 4 or any(len(inputs[name]) > most_terms for name in names):
        return None
    rows, columns = (inputs[name] for name in names)
    return {"by": names, "rows": rows, "columns": columns, "cells": [[cells[r, c] for c in columns] for r in rows]}
