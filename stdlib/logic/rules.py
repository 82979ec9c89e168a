"""Rules, and the order in which their relations can be derived."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

Value: TypeAlias = str | float
Fact: TypeAlias = tuple[Value | None, ...]  # None is a missing value


class LogicError(Exception):
    """Its text is a sentence for the author."""


@dataclass(frozen=True)
class Var:
    """A logic variable, written `?name`."""

    name: str


ANYTHING = Var("_")


@dataclass(frozen=True)
class Compound:
    """Arithmetic, from left to right."""

    terms: tuple[Term, ...]
    operators: tuple[str, ...]


Term: TypeAlias = Var | Compound | Value


@dataclass(frozen=True)
class Atom:
    relation: str
    terms: tuple[Term, ...]
    is_negated: bool = False


@dataclass(frozen=True)
class Guard:
    """A comparison among a rule's conditions."""

    operator: str
    terms: tuple[Term, ...]  # two


Literal: TypeAlias = Atom | Guard


@dataclass(frozen=True)
class HornRule:
    body: tuple[Literal, ...]
    head: Atom

    @property
    def atoms(self) -> list[Atom]:
        return [each for each in self.body if isinstance(each, Atom)]

    def unbound(self) -> list[Var]:
        """The variables that no row gives a value. A rule with any is unsafe."""
        bound = set(variables(atom for atom in self.atoms if not atom.is_negated))
        return [each for each in variables((*self.body, self.head)) if each not in bound]


def variables(parts: Iterable[Literal | Term]) -> list[Var]:
    """Lists a variable each time that it occurs, but never `ANYTHING`."""
    found = []
    for part in parts:
        if isinstance(part, Atom | Guard | Compound):
            found += variables(part.terms)
        elif isinstance(part, Var) and part != ANYTHING:
            found.append(part)
    return found


def dependencies(rules: Sequence[HornRule]) -> dict[str, set[str]]:
    """For each derived relation, the derived ones that it reads, directly or not, and itself."""
    reads: dict[str, set[str]] = {}
    for rule in rules:
        reads.setdefault(rule.head.relation, set()).update(atom.relation for atom in rule.atoms)
    reached = {name: {name} for name in reads}
    for name, seen in reached.items():
        pending = [name]
        while pending:
            fresh = {each for each in reads[pending.pop()] if each in reads and each not in seen}
            seen |= fresh
            pending += fresh
    return reached


def unstratified(rules: Sequence[HornRule]) -> list[tuple[HornRule, Atom]]:
    """Each `not` of a relation that depends on the rule's own conclusion."""
    reached = dependencies(rules)
    negations = [(rule, atom) for rule in rules for atom in rule.atoms if atom.is_negated]
    return [(rule, atom) for rule, atom in negations if rule.head.relation in reached.get(atom.relation, ())]


def strata(rules: Sequence[HornRule]) -> list[list[HornRule]]:
    """The rules of relations that depend on one another, each group after those that it reads."""
    reached = dependencies(rules)
    groups: dict[frozenset[str], list[HornRule]] = {}
    for rule in rules:
        groups.setdefault(frozenset(reached[rule.head.relation]), []).append(rule)
    return [groups[each] for each in sorted(groups, key=len)]
