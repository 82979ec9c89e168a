import pickle
import re
from itertools import product
from random import Random

import pandas as pd
import pytest

import rulelang
from rulelang.stdlib.logic import derivation as deriving
from rulelang.stdlib.logic import relations as matching
from rulelang.stdlib.logic.relations import Effort, Relation
from rulelang.stdlib.logic.rules import Atom, Guard, HornRule, Var, unstratified

VALUES = (0.0, 1.0, 2.0, 3.0)
NAMES = tuple(map(Var, "xyz"))


def brute_force(levels, facts):
    """Tries every value for every variable until nothing changes."""
    known = {**facts, "p": set(), "q": set(), "r": set()}
    for rules in levels:
        size = None
        while size != (size := sum(map(len, known.values()))):
            for rule, values in product(rules, product(VALUES, repeat=3)):
                given = dict(zip(NAMES, values, strict=True))
                *rows, head = (tuple(given.get(term, term) for term in each.terms) for each in (*rule.body, rule.head))
                if all(
                    (row in known[each.relation]) != each.is_negated if isinstance(each, Atom) else row[0] < row[1]
                    for each, row in zip(rule.body, rows, strict=True)
                ):
                    known[rule.head.relation].add(head)
    return known


def random_rule(random, heads, complete):
    def terms():
        return tuple(random.choices([*NAMES * 3, 1.0], k=2))

    while True:
        body = [Atom(random.choice(heads + complete), terms()) for _ in range(random.randint(1, 3))]
        body += random.sample([Atom(random.choice(complete), terms(), True), Guard("<", terms())], random.randrange(2))
        random.shuffle(body)
        if not (rule := HornRule(tuple(body), Atom(random.choice(heads), terms()))).unbound():
            return rule


def test_random_programs_derive_what_brute_force_does():
    for random in map(Random, range(40)):
        facts = {name: set(random.sample(list(product(VALUES, VALUES)), 5)) for name in "ab"}
        levels = [[random_rule(random, *each) for _ in range(4)] for each in (("pq", "ab"), ("r", "abpq"))]
        rules = random.sample(levels[0] + levels[1], 8)
        assert not unstratified(rules)
        found = deriving.derive(rules, {name: Relation(facts.get(name, ())) for name in "abpq"}, Effort())
        assert {name: set(each.facts) for name, each in found.items()} == brute_force(levels, facts)


def family(people, seed=0):
    random = Random(seed)
    names = [f"p{each}" for each in range(people)]
    return {
        "parent": {"elder": [random.choice(names[:each]) for each in range(1, people)], "child": names[1:]},
        "female": {"name": random.sample(names, people // 2)},
        "age": {"name": names, "years": [random.randrange(10, 30) for _ in names]},
    }


def model(text, data):
    return rulelang.loads("".join(f"data {name} {{}}\n" for name in data) + text, data=data)


def rows(table):
    return set(zip(*table.members().values(), strict=True))


ANCESTOR = "if parent(?x, ?y) then t(?x, ?y)\nif parent(?x, ?y) and t(?y, ?z) then t(?x, ?z)"


@pytest.mark.parametrize(
    ("tie", "holds"),
    [
        ("?m == ?n", lambda m, n: m == n),
        ("?n == 2 * ?m + 1", lambda m, n: n == 2 * m + 1),
        ("?m - 1 == ?n", lambda m, n: m - 1 == n),
    ],
)
def test_rows_that_an_equation_ties_are_looked_up(tie, holds, monkeypatch):
    monkeypatch.setattr(matching, "MOST_MATCHES", 500)  # Trying every pair takes 10,000.
    ages = {f"p{each}": None if each % 9 == 0 else each % 70 for each in range(100)}
    text = f"logic l {{ facts: age; if age(?a, ?m) and age(?b, ?n) and {tie} then t(?a, ?b) }}"
    found = model(text, {"age": {"name": list(ages), "years": list(ages.values())}}).evaluate("l.t")
    known = [each for each in ages.items() if each[1] is not None]
    assert rows(found) == {(a, b) for (a, m), (b, n) in product(known, known) if holds(m, n)}


def test_the_work_grows_with_the_answer():
    x, y, z = NAMES
    rules = [
        HornRule((Atom("e", (x, y)),), Atom("t", (x, y))),
        HornRule((Atom("e", (x, y)), Atom("t", (y, z))), Atom("t", (x, z))),
    ]
    effort, chain = Effort(), Relation((each, each + 1) for each in range(200))
    assert len(deriving.derive(rules, {"e": chain}, effort)["t"].facts) == 200 * 201 / 2
    assert effort.matches < 3 * 200 * 201 / 2


@pytest.mark.parametrize(
    "rules",
    [
        ANCESTOR,
        "if parent(?x, ?y) and parent(?y, ?z) then t(?x, ?z)",
        "if parent(?x, ?y) and not female(?x) then t(?x, ?y)",
        "if parent(?p, ?x) and parent(?p, ?y) and female(?x) and ?x != ?y then t(?x, ?y)",
        "if parent(?x, ?y) or parent(?y, ?x) then t(?x, ?y)",
        "if female(?x) and not parent(?x, ?_) then t(?x)",
        "if age(?x, ?n) and ?n >= 18 then t(?x)",
    ],
)
def test_saved_rules_derive_the_relation_in_another_family_too(rules, tmp_path):
    facts, joint = "facts: parent, female, age", "; " if "not" in rules else "\n"
    tables = family(40)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(tmp_path / f"{name}.csv", index=False)
    blocks = [f'data {name} {{ from: "{name}.csv" }}' for name in tables]
    blocks += [f"logic a {{ {facts}\n{rules} }}", f"logic b {{ {facts}{joint}learn: a.t }}"]
    (tmp_path / "first.model").write_text("\n".join(blocks))
    rulelang.load(tmp_path / "first.model").save(tmp_path / "saved.model")
    assert "learn" not in (tmp_path / "saved.model").read_text()
    for seed in (0, 1):
        saved = rulelang.load(tmp_path / "saved.model", data=family(40, seed))
        assert rows(saved.evaluate("b.t")) == rows(saved.evaluate("a.t")) != set()


def test_rows_that_no_rule_explains_are_refused():
    data = {"thing": {"name": list("abcd")}, "chosen": {"name": list("ab")}}
    with pytest.raises(rulelang.ModelError, match="2 of its 2 rows can't be told from false ones"):
        model("logic l { facts: thing; learn: chosen }", data).evaluate("l.rules")


PARTS = {"part": {"name": ["a", "b", "c"], "mass": [1, 5, None], "bin": ["x", None, None]}}


def test_missing_values_arithmetic_and_calls():
    model(
        """
        logic l {
          facts: part
          if part(?p, ?_, ?_) then listed(?p)
          if part(?p, ?m, ?_) and not (?m < 2 or ?p in {"a", "x"}) then heavy(?p), doubled(?p, -?m * 2)
          if part(?p, ?_, ?b) and part(?q, ?_, ?b) then beside(?p, ?q)
        }
        expect len(l.listed) == 3 and len(l.heavy) == 1 and len(l.beside) == 1
        expect l.doubled("b", -10) and not l.heavy("nobody") and sum(l.heavy(["a", "b", "b"])) == 2
        system s { input m; output y = if l.doubled("b", m) then 1 else 0 }
        expect s(-10) == 1 and s(3) == 0
        """,
        PARTS,
    ).verify()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("if part(?p, ?_, ?_) then t(?q)", "Nothing in this rule gives `?q` a value"),
        ("if not part(?p, ?_, ?_) then t(?p)", "Nothing in this rule gives `?p` a value"),
        ("if part(?p, ?_, ?_) and not u(?p) then t(?p); if t(?p) then u(?p)", "`t` depends on its own absence"),
        ("if part(?p) then t(?p)", "`part` takes 3 values, but has 1 here"),
        ("if prat(?p) then t(?p)", "Did you mean `part`?"),
        ("if t(?p) then t(?p)", "`t` can never have a row"),
        ("if part(?p, ?p, ?_) then t(?p)", "`mass` of `part` holds numbers, but is given a label"),
        ("if part(?p, ?_, ?b) and ?p < ?b then t(?p)", "Labels have no order"),
        ("if part(p, ?m, ?_) then t(?m)", "Write `?p` for a variable"),
        ("if part(?_, ?m, ?_) then t(1 / (?m - 1))", "1 / 0, which has no finite value"),
        ("if part(?_, ?m, ?_) then t(?m); if t(?m) then t(?m + 1)", "still growing after 50 rounds"),
        ("if part(?_, ?m, ?_) then t(?m); if t(?m) then t(2 * ?m), t(2 * ?m + 1)", "more than 500 facts"),
        ("if part(?_, ?m, ?_) then t(?m); if t(?m) and t(?n) then t(?m + ?n)", "more than 2,000 times"),
    ],
)
def test_refusals(rule, message, monkeypatch):
    monkeypatch.setattr(deriving, "MOST_ROUNDS", 50)
    monkeypatch.setattr(deriving, "MOST_FACTS", 500)
    monkeypatch.setattr(matching, "MOST_MATCHES", 2000)
    with pytest.raises(rulelang.ModelError, match=re.escape(message)):
        model(f"logic l {{ facts: part; {rule} }}", PARTS).evaluate("l.t")


def test_checking_does_not_learn():
    data = {"thing": {"name": list("abcd")}, "chosen": {"name": list("ab")}}
    assert model("logic l { facts: thing; learn: chosen }", data).evaluate("len(thing)") == 4


def test_saved_rules_need_their_facts_but_not_their_examples(tmp_path):
    (tmp_path / "link.csv").write_text("a,b\np,q\nq,r\nr,s\n")
    (tmp_path / "back.csv").write_text("a,b\nq,p\nr,q\ns,r\n")
    blocks = [f'data {name} {{ from: "{name}.csv" }}' for name in ("link", "back")]
    blocks += ["logic l { facts: link; learn: back }", "const size = len(l.back)"]
    (tmp_path / "first.model").write_text("\n".join(blocks))
    first = rulelang.load(tmp_path / "first.model")
    first.save(tmp_path / "saved.model")
    definition = first.module.symbols["l"].definition
    copy = definition.unpack(pickle.loads(pickle.dumps(definition.pack(first.evaluate("l")))), first.interpreter)
    assert str(copy) == str(first.evaluate("l"))
    (tmp_path / "back.csv").unlink()
    saved = rulelang.load(tmp_path / "saved.model")
    assert saved.evaluate("size") == 3 and saved.evaluate('l.back("q", "p")')


@pytest.mark.parametrize(
    "colours", [["red", "red", "red", None], [None, "red", "red", "red"], [None, None, "red", None]]
)
def test_a_gap_in_another_column_does_not_hide_a_rule(colours):
    part = {"name": list("abcd"), "colour": colours, "state": ["worn", "worn", "new", "new"]}
    found = model("logic l { facts: part; learn: chosen }", {"part": part, "chosen": {"name": list("ab")}})
    assert str(found.evaluate("l.rules")) == 'if part(?x, ?_, ?y) and ?y == "worn" then chosen(?x)'


@pytest.mark.parametrize("condition", ['not d(?a, "Broken")', '?b != "Broken"', 'not same(?a, "Broken")'])
def test_a_label_that_no_fact_has_is_refused_unless_its_column_lists_it(condition):
    text = f"""data d {{ rows {{
      | a    | b       |
      | pump | running |
    }} }}
    logic l {{ facts: d; if d(?a, ?b) then same(?a, ?b); if d(?a, ?b) and {condition} then sound(?a) }}"""
    with pytest.raises(rulelang.ModelError, match=r"(?s)`Broken`.*column NAME in"):
        rulelang.loads(text)
    listed = text.replace("data d {", "data d { column b in {running, Broken};")
    assert rulelang.loads(listed).evaluate('l.sound("pump")')


def test_a_tables_time_and_group_are_among_its_facts():
    text = "data ev { time: t; group: unit }\nlogic l { facts: ev; if ev(?t, ?u, 7) then seen(?u, ?t) }"
    model = rulelang.loads(text, data={"ev": {"code": [7, 8, 7], "unit": list("aab"), "t": [1, 2, 3]}})
    assert model.evaluate('l.seen.u == ["a", "b"]').all() and model.evaluate("l.seen.t").tolist() == [1, 3]


def test_itemsets_can_be_facts():
    text = """data d {}; associate s { learn: d }
        logic l { facts: s.itemsets; if itemsets(?i, ?_, 2, ?_) then twice(?i) }"""
    assert list(rulelang.loads(text, data={"d": {"x": list("aab")}}).evaluate("l.twice.i")) == ['x == "a"']
