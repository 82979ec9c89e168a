"""Which page a block gets."""

from rulelang.blocks.learning import PredictorBlock
from rulelang.blocks.rules.family import RULE_LISTS
from rulelang.blocks.system.learned import LearnedBlock, LearnedSystem
from rulelang.blocks.system.value import SystemBlock
from rulelang.ir.declarations import Symbol
from rulelang.model import Model
from rulelang.runtime.calls import Block
from rulelang.search.problem import SearchDefinition
from rulelang.search.results import SearchResult
from rulelang.viewer.fronts import FrontView
from rulelang.viewer.plants import PlantView
from rulelang.viewer.rule_lists import ListView
from rulelang.viewer.stepping import SteppedView
from rulelang.viewer.views import Page, View


def is_identified(symbol: Symbol) -> bool:
    return isinstance(symbol.definition, LearnedSystem)


def has_front(symbol: Symbol) -> bool:
    front = symbol.type.members.get("front")
    return isinstance(symbol.definition, SearchDefinition) and front is not None and front.name == "table"


def page_of(model: Model, name: str) -> Page:
    found = model[name]
    value = found.value if isinstance(found, Block) else found
    if isinstance(value, SearchResult) and isinstance(search := model.symbol(name).definition, SearchDefinition):
        return FrontView(value, search.goals.objectives[0].sign)
    if isinstance(value, LearnedBlock):
        return PlantView(value.estimates)
    if isinstance(value, SystemBlock) and value.initial_state:
        return SteppedView(model, name)
    if isinstance(value, PredictorBlock) and value.family is RULE_LISTS:
        return ListView(model, name)
    return View(model, name)
