"""The `vote`, `bag` and `boost` blocks."""

from dataclasses import dataclass, replace
from typing import Any

from rulelang.blocks.ensembles.forest import FORESTS
from rulelang.blocks.ensembles.members import Committees, Seat, learning_member, named_members, written_members
from rulelang.blocks.learning import SETTINGS, LearnedDefinition, PredictorBlock, check_interface, check_training
from rulelang.blocks.learning.definition import explaining
from rulelang.blocks.learning.settings import LEARN, PREPARE
from rulelang.blocks.tree.definition import TREES
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, Settings, choice, constant, read_settings, values_span
from rulelang.ir import accepts
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Fitted, Learner, Recipe
from rulelang.stdlib.learning.ensembles.committee import Committee
from rulelang.stdlib.learning.ensembles.learners import AdaBoost, Bagging, Ensemble, EnsembleMember, Voting
from rulelang.stdlib.learning.ensembles.stump import Stump
from rulelang.stdlib.learning.limits import verify_fits
from rulelang.stdlib.learning.trees.learners import C45, RegressionTree
from rulelang.stdlib.limits import MOST_MEMBERS, MOST_NESTED
from rulelang.support.wording import counted
from rulelang.syntax import tree


def _read_weights(setting: tree.Entry, scope: Scope) -> tuple[float, ...]:
    first = setting.values[0]
    items = first.items if isinstance(first, tree.Vector) and len(setting.values) == 1 else setting.values
    return tuple(scope.constant(each, accepts.number_in(0, 1e100), "A weight") or 0.0 for each in items)


OF: Setting[dict[Symbol, LearnedDefinition]] = Setting(
    "of", Reader("names of blocks", named_members), {}, "What the members are. Each learns with its own settings."
)
COUNT = Setting(
    "count", constant(accepts.whole_in(1, MOST_MEMBERS)), 50, "How many members to learn. Boosting may stop sooner."
)
BY = Setting(
    "by",
    choice({"average": False, "majority": True}),
    False,
    "Whether the members' probabilities are averaged, or each votes for one label.",
)
WEIGHTS: Setting[tuple[float, ...]] = Setting(
    "weights", Reader("numbers", _read_weights), (), "Each member's say. Unless set, they are equal."
)


@dataclass(frozen=True)
class _VoteDefinition(LearnedDefinition):
    voters: tuple[Symbol, ...] = ()

    def evaluate(self, evaluator: Evaluator) -> PredictorBlock:
        """The members are the very blocks that it names."""
        voting, schema = self.recipe.learner, self.data.table.take(slice(0))
        assert isinstance(voting, Voting)
        inputs = tuple(replace(each, labels=()) if each.scale == "text" else each for each in schema.features)
        members = tuple(evaluator.value(each).fitted for each in self.voters)
        committee = Committee(inputs, members, voting.weights, voting.by_majority)
        return self.unpack(self.verified(Fitted(inputs, (), committee, members[0].outputs)), evaluator)


def check_committee(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    keyword = declaration.keyword.text
    settings = read_settings(declaration.body, _KINDS[keyword].settings["block"], scope, f"a {keyword} block")
    if not scope.has_errors:
        with scope.reporting(declaration.name.span):
            return (_learned if OF in settings or LEARN in settings else _written)(declaration, settings, scope)
    return None


def _learned(declaration: tree.Declaration, settings: Settings, scope: Scope) -> Definition | None:
    keyword, models = declaration.keyword.text, settings[OF]
    if keyword == "vote" and not models:
        raise BadValue("This vote has no members.", "Write `of: NAME, NAME`.")
    if keyword != "vote" and len(models) > 1:
        raise BadValue(f"A {keyword} block is of one learner.", "Join several in a `vote`, and name that.")
    if keyword != "vote" and WEIGHTS in settings:
        raise BadValue(f"`weights` is for a saved {keyword} block, and this one learns.")
    if models and PREPARE in settings:
        raise BadValue("Each member prepares its own inputs.", "Move `prepare:` into the block that `of:` names.")
    sources = {model.data.symbol for model in models.values()}
    if LEARN not in settings:
        if len(sources) > 1:
            raise BadValue(
                "These members learn from different data.", "Add `learn:`, with a block that has all columns."
            )
        # One member's weight may be another's input.
        widest = max((model.data for model in models.values()), key=lambda each: len(each.table.columns))
        settings.values[LEARN] = replace(widest, span=values_span(settings.written[OF.name]))
    if (training := check_training(declaration, settings, scope, passes_text=bool(models))) is None:
        return None
    for statement in training.statements:
        scope.misplaced(statement, f"in a learned {keyword} block", (), "It has only settings.")
    by_majority = _by_majority(keyword, settings, training.target)
    members = [learning_member(model, training.data) for model in models.values()]
    seats = [Seat(symbol.keyword, symbol.name, model.family) for symbol, model in models.items()]
    if not models:
        usual = _usual_tree(keyword, training.target)
        members = [EnsembleMember(Recipe(usual))]
        seats = [Seat("forest", "stump", FORESTS) if isinstance(usual, Stump) else Seat("tree", "tree", TREES)]
    learner: Ensemble
    if keyword == "vote":
        learner = Voting(tuple(members), _weights(settings, len(members)), by_majority)
    elif keyword == "bag":
        learner = Bagging((members[0],), settings[COUNT], by_majority)
    else:
        learner = AdaBoost((members[0],), settings[COUNT])
    if learner.depth > MOST_NESTED:
        raise BadValue(f"Ensembles may hold each other at most {MOST_NESTED} deep.")
    with explaining():
        verify_fits(learner.fits, len(training.data.table), "Lower `count`, or use smaller members.")
    definition = training.definition(Committees(keyword, seats), learner)
    if keyword == "vote" and sources == {training.data.symbol} and not training.weigh:
        return _VoteDefinition(**vars(definition), voters=tuple(models))
    return definition


def _written(declaration: tree.Declaration, settings: Settings, scope: Scope) -> Definition | None:
    keyword = declaration.keyword.text
    if COUNT in settings:
        raise BadValue("`count` is for learning, and this block has no `learn:` or `of:`.")
    if (interface := check_interface(declaration, settings, scope, passes_text=True)) is None:
        return None
    if len(interface.outputs) != 1:
        hint = "Write `output NAME in {LABELS}`, or `output NAME` for a number."
        raise BadValue(f"A {keyword} block has one output.", hint)
    if not interface.statements:
        raise BadValue(f"`{interface.name}` has no members.", "Write each inside it, as in `tree NAME { ... }`.")
    found = written_members(interface, settings, scope)
    if len(found) < len(interface.statements):
        return None
    seats, members = zip(*found, strict=True)
    by_majority = _by_majority(keyword, settings, interface.outputs[0])
    committee = Committee(interface.features, members, _weights(settings, len(members)), by_majority)
    return interface.definition(Committees(keyword, seats), committee)


def _by_majority(keyword: str, settings: Settings, target: Column) -> bool:
    if settings[BY] and not target.labels:
        raise BadValue(f"A majority is for labels, but `{target.name}` has numbers.", "Remove `by:`.")
    return keyword == "boost" or settings[BY]


def _usual_tree(keyword: str, target: Column) -> Learner:
    if keyword == "boost":
        return Stump() if target.labels else RegressionTree(max_depth=3, prune=False)
    return C45() if target.labels else RegressionTree(prune=False)


def _weights(settings: Settings, count: int) -> tuple[float, ...]:
    weights = settings[WEIGHTS] if WEIGHTS in settings else (1.0,) * count
    if len(weights) != count or not sum(weights):
        raise BadValue(f"`weights` needs {counted(count, 'number')}, one for each member, and not all 0.")
    return weights


def _kind(help: str, *own: Setting[Any]) -> Kind:
    return Kind(help, check_committee, {"block": (*SETTINGS, OF, *own, WEIGHTS)})


VOTE = _kind("Several predictors that answer together.", BY)
BAG = _kind("Copies of a learner, each learned from its own sample of the rows.", COUNT, BY)
BOOST = _kind("AdaBoost: copies of a learner, each learned mostly from the rows that those before got wrong.", COUNT)
_KINDS = {"vote": VOTE, "bag": BAG, "boost": BOOST}
