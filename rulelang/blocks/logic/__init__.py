"""The `logic` block.

## Writing rules

The rules derive new relations from those in `facts:`, and their order does not matter. A derived
relation is a table. Its columns are named after the variables of its first rule.

- A table's values go in the order of its columns, with its `time` and `group` first.
- `?a` is a variable, and `?_` matches any value.
- Conditions may include comparisons, `in`, `and`, `or` and `not`.
- Rules may do arithmetic, as in `then depth(?b, ?n + 1)`.
- A label goes in quotes, and must occur in the facts, spelled exactly as there. If it may occur
  only later, list it in the data block: `column state in {running, broken}`.
- A missing cell matches only `?_`, or a variable that the rule uses once.
- A relation can't depend on its own `not`.

## Learning rules

Every row that is not in the table of `learn:` counts as false. FOIL looks for rules that derive the
true rows from the facts. The member `rules` has them, and `--save` writes them into the block,
which still reads the tables in `facts:`.

Real tables have mistakes. If no short rules fit exactly, FOIL settles for rules that explain most
rows. The run says how many rows they miss or add, and the report lists those for you to check. If
they come to more than half of the table, you get an error and no rules.

FOIL is a greedy search, and stops at 20 rules of 5 conditions. It keeps an inexact rule only if the
rule is shorter than the rows that it explains (minimum description length).
"""

from collections.abc import Sequence
from typing import Any

from rulelang.blocks.logic.definition import LearnedLogicDefinition, LogicDefinition, RelationSource
from rulelang.blocks.logic.reader import RuleReader
from rulelang.blocks.logic.values import Columns, logic_type
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, only_value, other_statements, read_settings
from rulelang.ir.tables import TABLE
from rulelang.ir.types import BadValue
from rulelang.stdlib.logic.rules import ANYTHING, Atom, Compound, Guard, HornRule, Literal, Term, Var, unstratified
from rulelang.support.source import Span
from rulelang.support.wording import counted, listing, suggestion
from rulelang.syntax import tree


def _source(written: tree.Expression, scope: Scope) -> RelationSource | None:
    name = written.name if isinstance(written, tree.Member) else written
    if not isinstance(name, tree.Name):
        raise BadValue("This must name a data block, or a relation of another logic block.")
    expression = scope.expression(written, TABLE, f"`{name.text}`")
    return RelationSource(name, expression) if expression.type.members else None


def _sources(setting: tree.Entry, scope: Scope) -> list[RelationSource] | None:
    sources = [_source(each, scope) for each in setting.values]
    return [each for each in sources if each] if all(sources) else None


FACTS: Setting[Sequence[RelationSource]] = Setting(
    "facts", Reader("tables", _sources), (), "The tables that the rules read. Each is a relation of the same name."
)
LEARN: Setting[RelationSource | None] = Setting(
    "learn",
    Reader("a table", lambda setting, scope: _source(only_value(setting), scope)),
    None,
    "All the true rows of a relation, for FOIL to find its rules.",
)
SETTINGS: tuple[Setting[Any], ...] = (FACTS, LEARN)


def check_logic(declaration: tree.Declaration, scope: Scope) -> LogicDefinition | None:
    settings = read_settings(declaration.body, SETTINGS, scope, "a logic block")
    reader, read = RuleReader(scope), []
    for statement in other_statements(declaration.body):
        if isinstance(statement, tree.Rule):
            read.append(reader.read(statement))
        else:
            scope.misplaced(statement, "in a logic block", (), "It holds `facts:`, `learn:` and rules.")
    if FACTS.name not in settings.written:
        scope.error(declaration.name.span, f"`{declaration.name.text}` has no facts.", "Name its tables: `facts: ...`.")
    if None in read or any(each.name in settings.written and each not in settings for each in SETTINGS):
        scope.give_up()
        return None
    rules, facts, target = [rule for each in read for rule in each or ()], settings[FACTS], settings[LEARN]
    spans: dict[str, Span] = {}
    given = {each.name.text: each for each in (*facts, *filter(None, [target])) if scope.is_new(each.name, spans)}
    columns = {name: each.columns for name, each in given.items()}
    checker = _RuleChecker(given, columns, reader, scope)
    for rule in rules:
        spans.setdefault(rule.head.relation, reader.span(rule.head))
        for atom in (*rule.atoms, rule.head):
            if target and atom.relation == target.name.text:
                hint = "Use it in another logic block, among the facts."
                scope.error(reader.span(atom), f"`{atom.relation}` is learned, so a written rule can't name it.", hint)
    if "rules" in spans:
        scope.error(spans["rules"], "A relation can't be called `rules`, which is the list of the rules.")
    if not checker.accepts(rules):
        return None
    places = tuple(reader.span(rule.head) for rule in rules)
    written = (logic_type(columns), declaration, tuple(facts), tuple(rules), columns, places)
    return LearnedLogicDefinition(*written, target) if target else LogicDefinition(*written)


class _RuleChecker:
    """It adds the derived relations to `columns`."""

    def __init__(
        self, given: dict[str, RelationSource], columns: dict[str, Columns], reader: RuleReader, scope: Scope
    ) -> None:
        self._given, self._columns, self._reader, self._scope = given, columns, reader, scope
        self._faults: set[tuple[Span, str]] = set()

    def _error(self, literal: Literal, message: str, hint: str = "") -> None:
        if (fault := (self._reader.span(literal), message)) not in self._faults:
            self._faults.add(fault)
            self._scope.error(*fault, hint)

    def accepts(self, rules: Sequence[HornRule]) -> bool:
        self._verify_forms(rules)
        for rule, atom in unstratified(rules):
            message = f"`{rule.head.relation}` depends on its own absence, through `not {atom.relation}`."
            self._error(atom, message, "A relation after `not` must be complete before this rule is used.")
        pending = list(rules)
        while pending and not self._faults:
            waiting = [rule for rule in pending if not self._is_typed(rule)]
            if len(waiting) == len(pending):
                atom = next(each for each in waiting[0].atoms if each.relation not in self._columns)
                hint = "Add a rule that derives it from the facts alone."
                self._error(atom, f"`{atom.relation}` can never have a row: its rules only lead in a circle.", hint)
            pending = waiting
        if not self._faults:
            self._verify_labels(rules)
        return not self._faults

    def _verify_forms(self, rules: Sequence[HornRule]) -> None:
        widths = {rule.head.relation: len(rule.head.terms) for rule in reversed(rules)}
        widths |= {name: len(each) for name, each in self._columns.items()}
        for rule in rules:
            for atom in (*rule.atoms, rule.head):
                name = atom.relation
                if name not in widths:
                    hint = suggestion(name, widths) or "Add it to `facts:`, or write a rule that concludes it."
                    self._error(atom, f"No relation here is called `{name}`.", hint)
                elif len(atom.terms) != widths[name]:
                    hint = f"It has {listing(self._columns[name])}." if name in self._columns else ""
                    message = f"`{name}` takes {counted(widths[name], 'value')}, but has {len(atom.terms)} here."
                    self._error(atom, message, hint)
            for variable in rule.unbound():
                hint = "Use it in a relation of the condition, without `not`. After `not`, `?_` means any value."
                self._error(rule.head, f"Nothing in this rule gives `?{variable.name}` a value.", hint)

    def _is_typed(self, rule: HornRule) -> bool:
        """False if it must wait for another rule. A number never equals a label, so mixing them is an error."""
        if any(atom.relation not in self._columns for atom in rule.atoms):
            return False
        is_label: dict[Term, bool] = {}
        for atom in sorted(rule.atoms, key=lambda each: each.is_negated):
            for term, kind in zip(atom.terms, self._columns[atom.relation].values(), strict=True):
                is_label.setdefault(term, kind)
        names = [term.name if isinstance(term, Var) else "" for term in rule.head.terms]
        names = [name if name and names.count(name) == 1 else f"column_{at + 1}" for at, name in enumerate(names)]
        kinds = [self._kind(term, is_label, rule.head) for term in rule.head.terms]
        self._columns.setdefault(rule.head.relation, dict(zip(names, kinds, strict=True)))
        for literal in (*rule.body, rule.head):
            if isinstance(literal, Guard):
                left, right = (self._kind(term, is_label, literal) for term in literal.terms)
                if left != right:
                    self._error(literal, "A label can't be compared with a number.")
                elif left and literal.operator not in ("==", "!="):
                    self._error(literal, "Labels have no order, so only `==` and `!=` can compare them.")
            else:
                self._verify_columns(literal, is_label, literal is rule.head)
        return True

    def _verify_columns(self, atom: Atom, is_label: dict[Term, bool], is_conclusion: bool) -> None:
        for term, (column, kind) in zip(atom.terms, self._columns[atom.relation].items(), strict=True):
            if term != ANYTHING and self._kind(term, is_label, atom) != kind:
                holds, given = ("labels", "number") if kind else ("numbers", "label")
                hint = "If the numbers are codes, give their column `scale: nominal`."
                self._error(atom, f"`{column}` of `{atom.relation}` holds {holds}, but is given a {given}.", hint)
            elif isinstance(term, str) and atom.relation in self._given and not is_conclusion:
                labels = self._given[atom.relation].expression.type.members[column].labels
                if labels and term not in labels:
                    self._refuse_label(
                        atom, f"No row of `{atom.relation}` has `{term}` as its `{column}`.", term, labels
                    )

    def _verify_labels(self, rules: Sequence[HornRule]) -> None:
        """A misspelled label would never match, and so make a `not` or a `!=` always true."""
        columns = [
            each.expression.type.members[name].labels
            for each in self._given.values()
            for name, is_label in each.columns.items()
            if is_label
        ]
        if not all(columns):  # what another block derives is not known yet
            return
        known = dict.fromkeys(label for labels in columns for label in labels or ())
        known |= dict.fromkeys(term for rule in rules for term in rule.head.terms if isinstance(term, str))
        for literal in (literal for rule in rules for literal in rule.body):
            for term in literal.terms:
                if isinstance(term, str) and term not in known:
                    self._refuse_label(literal, f"No fact and no conclusion has the label `{term}`.", term, [*known])

    def _refuse_label(self, place: Literal, message: str, label: str, known: Sequence[str]) -> None:
        declare = "If it may occur later, list its column's labels in the data block: `column NAME in {...}`."
        self._error(place, message, f"{suggestion(label, known)} {declare}".strip())

    def _kind(self, term: Term, is_label: dict[Term, bool], place: Literal) -> bool:
        if isinstance(term, Compound) and any(self._kind(each, is_label, place) for each in term.terms):
            self._error(place, "Arithmetic needs numbers, but this has a label.")
        return is_label[term] if isinstance(term, Var) else isinstance(term, str)


LOGIC = Kind("Crisp rules over tables, written or learned.", check_logic, {"block": SETTINGS})
