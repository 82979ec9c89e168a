"""All that follows from facts by safe, stratified rules, found semi-naively."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from rulelang.stdlib.limits import MOST_FACTS, MOST_ROUNDS
from rulelang.stdlib.logic.endless import endless_relation, tallies
from rulelang.stdlib.logic.relations import Binding, Effort, MatchStep, Relation, filler
from rulelang.stdlib.logic.rules import (
    Atom,
    Compound,
    Fact,
    Guard,
    HornRule,
    Literal,
    LogicError,
    Term,
    Var,
    strata,
    variables,
)

FIRST_SUSPICION = 20_000  # facts, from which a recursion is searched for a count that never ends
MOST_SUSPECTED = 200_000  # matches in one such search
USUAL_COLUMNS = 10  # a wider fact counts as several, for the memory that it takes


class JoinPlan:
    """A rule's conditions in a quick order. `recent` is one that reads only what the last round found."""

    def __init__(self, rule: HornRule, recent: Atom | None = None) -> None:
        self.concluded, self.recent = rule.head.relation, recent
        needed = {each for each, count in Counter(variables((*rule.body, rule.head))).items() if count > 1}
        self._steps: list[MatchStep] = []
        bound: tuple[Var, ...] = ()
        pending = list(rule.body)
        while pending:
            ties = _ties(pending, bound)
            linked = [each for each, term in ties.items() if variables([term])]
            literal = max(pending, key=lambda each: _urgency(each, bound, linked))
            literal = recent if recent and not self._steps else literal
            pending.remove(literal)
            self._steps.append(MatchStep(literal, bound, needed, ties=ties))
            bound = self._steps[-1].after
        self._conclude = filler(rule.head.terms, bound)
        self.size = math.ceil(len(rule.head.terms) / USUAL_COLUMNS)

    def sure_matches(self, relations: Mapping[str, Relation], recent: Mapping[str, Relation] | None) -> int:
        """Counts the matches of the first conditions, while they share no variable: each row of one meets each of the next."""
        count, source = 1, recent or relations
        for step in self._steps:
            if not (rows := step.free_matches(source.__getitem__)):
                break
            count, source = count * rows, relations
        return count

    def conclusions(
        self, relations: Mapping[str, Relation], effort: Effort, recent: Mapping[str, Relation] | None = None
    ) -> Iterable[Fact]:
        bindings: Iterable[Binding] = [()]
        source = recent or relations
        for step in self._steps:
            bindings, source = step.match(bindings, source.__getitem__, effort), relations
        return map(self._conclude, bindings)


def _ties(conditions: Iterable[Literal], bound: Sequence[Var]) -> dict[Var, Term]:
    """What `==` says that variables will be, from the values so far. Their rows are looked up, and not all tried."""
    return {
        one: other
        for each in conditions
        if isinstance(each, Guard) and each.operator == "=="
        for one, other in (each.terms, each.terms[::-1])
        if isinstance(one, Var) and one not in bound and set(variables([other])) <= set(bound) and _has_value(other)
    }


def _has_value(term: Term) -> bool:
    """A quotient or a power may have none, for values that a later condition would have ruled out."""
    return not isinstance(term, Compound) or (set(term.operators) <= set("+-*") and all(map(_has_value, term.terms)))


def _urgency(literal: Literal, bound: Sequence[Var], linked: Sequence[Var]) -> tuple[int, int]:
    """Tests come as soon as they can, then what is tied to the values so far, directly or by `==`."""
    own = variables([literal])
    if all(each in bound for each in own):
        return 2, 0
    is_join = isinstance(literal, Atom) and not literal.is_negated
    return (1, sum(each in bound or each in linked for each in own)) if is_join else (0, 0)


def derive(rules: Sequence[HornRule], facts: Mapping[str, Relation], effort: Effort) -> dict[str, Relation]:
    """Every relation. Those given are not changed."""
    heads = dict.fromkeys(rule.head.relation for rule in rules)
    relations = {**facts, **{name: Relation(facts[name].facts if name in facts else ()) for name in heads}}
    room = MOST_FACTS
    for stratum in strata(rules):
        own = {rule.head.relation for rule in stratum}
        # After the first round, a new fact must rest on one from the round before.
        recursive = [JoinPlan(rule, atom) for rule in stratum for atom in rule.atoms if atom.relation in own]
        plans, recent, rounds = [JoinPlan(rule) for rule in stratum], None, 0
        start, suspicion = room, FIRST_SUSPICION
        while plans:
            if start - room >= suspicion:
                _verify_ending(stratum, relations)
                suspicion = 3 * (start - room)
            if (rounds := rounds + 1) > MOST_ROUNDS:
                raise LogicError(f"`{plans[0].concluded}` is still growing after {MOST_ROUNDS:,} rounds.")
            fresh: dict[str, Relation] = defaultdict(Relation)
            for plan in plans:
                old, new = relations[plan.concluded].facts, fresh[plan.concluded].facts
                effort.foresee(plan.sure_matches(relations, recent))
                for fact in plan.conclusions(relations, effort, recent):
                    if fact not in old and fact not in new:
                        new[fact] = None
                        if (room := room - plan.size) < 0:
                            raise LogicError(
                                f"With `{plan.concluded}`, the rules derive more than {MOST_FACTS:,} facts."
                            )
            for name, found in fresh.items():
                relations[name].extend(found)
            recent = fresh
            plans = [plan for plan in recursive if plan.recent and fresh[plan.recent.relation].facts]
    return relations


def _verify_ending(rules: Sequence[HornRule], relations: Mapping[str, Relation]) -> None:
    taken = []
    for tally in tallies(rules):
        steps: list[Fact] = []
        with suppress(LogicError):  # some of the steps may be proof enough
            steps.extend(JoinPlan(tally.steps).conclusions(relations, Effort(MOST_SUSPECTED)))
        taken.append((tally, steps))
    if name := endless_relation(taken):
        raise LogicError(f"`{name}` never stops growing: a rule goes round in a circle, counting.")
