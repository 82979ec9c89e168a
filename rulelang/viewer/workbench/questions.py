"""The requests that a simulation's page makes, and the benches that answer them."""

from collections.abc import Callable, Mapping
from threading import Lock
from typing import TYPE_CHECKING, Any

from rulelang.errors import Error
from rulelang.ir.declarations import Symbol
from rulelang.model import Model
from rulelang.support.wording import suggestion
from rulelang.viewer.workbench.searches import Search

if TYPE_CHECKING:
    from rulelang.viewer.workbench.bench import Bench

PREFIX = "bench/"


def _of(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds


def _list_of(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(_of(*kinds), value))


_TEXT, _WHOLE, _NUMBERS, _TEXTS = _of(str), _of(int), _list_of(int, float), _list_of(str)
# Each question is a method of `Bench`, but for `stop`. These are its arguments.
_FIELDS: Mapping[str, Mapping[str, Callable[[Any], bool]]] = {
    "outline": {},
    "run": {
        "numbers": _NUMBERS,
        "case": _of(int, type(None)),
        "sample": _WHOLE,
        "is_quick": _of(bool),
        "signals": _TEXTS,
    },
    "moment": {"numbers": _NUMBERS, "case": _WHOLE, "sample": _WHOLE, "is_quick": _of(bool)},
    "overlay": {"title": _TEXT, "signals": _TEXTS, "case": _WHOLE},
    "start": {"title": _TEXT},
    "stop": {"search": _TEXT},
    "difference": {"numbers": _NUMBERS},
    "save": {"numbers": _NUMBERS, "digest": _TEXT},
}


def is_bench_request(question: str, request: Any) -> bool:
    if not (question.startswith(PREFIX) and (own := _FIELDS.get(question.removeprefix(PREFIX))) is not None):
        return False
    fields = {"edition": _WHOLE, "simulation": _TEXT, **own}
    return isinstance(request, dict) and all(name in request and fits(request[name]) for name, fits in fields.items())


class Benches:
    """The benches of one edition of a model, which share its searches."""

    def __init__(self, model: Model, simulations: Mapping[str, Symbol]) -> None:
        self._model, self._simulations, self._lock = model, simulations, Lock()
        self._benches: dict[str, Bench] = {}
        self._searches: dict[Symbol, Search] = {}

    def searches(self) -> list[dict[str, Any]]:
        return [each.status() for each in list(self._searches.values())]

    def reply(self, question: str, request: Mapping[str, Any]) -> dict[str, Any]:
        from rulelang.viewer.workbench.bench import Bench  # A model with no simulation needs none of it.

        question, name = question.removeprefix(PREFIX), request["simulation"]
        if name not in self._simulations:
            raise Error(f"There is no simulation `{name}`. {suggestion(name, self._simulations, 'There are')}".strip())
        if question == "stop":
            for each in list(self._searches.values()):
                if each.symbol.name == request["search"]:
                    each.stop.set()
            return {}
        with self._lock:
            bench = self._benches.setdefault(name, Bench(self._model, self._simulations[name], self._searches))
        reply: dict[str, Any] = getattr(bench, question)(**{each: request[each] for each in _FIELDS[question]})
        return reply
