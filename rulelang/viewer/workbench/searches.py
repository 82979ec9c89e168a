"""A search that runs behind the page, which can watch it and stop it."""

from dataclasses import replace
from threading import Event, Thread
from typing import Any

from rulelang.errors import Interrupted
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.places import placing
from rulelang.runtime.interpreter.adjusted import AdjustedModel
from rulelang.support.diagnostics import messages_of


class Search:
    """It starts at once, in an evaluator of its own, so that the model never takes a stopped search for a whole one."""

    def __init__(self, symbol: Symbol, evaluator: Evaluator) -> None:
        self.symbol, self.state, self.share, self.note = symbol, "running", 0.0, "starting"
        self.best: Evaluator | None = None  # the model with the best numbers so far
        self.value: Any = None  # when it ends, if it has found anything
        self.improvements = 0
        self.stop, self.ended = Event(), Event()
        own = AdjustedModel(evaluator, {})
        own.options = replace(own.options, progress=self._follow)
        Thread(target=self._run, args=(own,), daemon=True).start()

    def _follow(self, share: float, note: str, best: Evaluator | None) -> None:
        self.improvements += best is not None and note != self.note
        self.share, self.note, self.best = min(1.0, share), note, best or self.best
        if self.stop.is_set():
            raise KeyboardInterrupt

    def _run(self, evaluator: Evaluator) -> None:
        assert self.symbol.definition
        try:
            with placing(self.symbol.span):
                self.value, state = self.symbol.definition.evaluate(evaluator), "finished"
        except Interrupted as interruption:
            self.value, state = interruption.best, "stopped"
        except Exception as error:  # noqa: BLE001 - the page shows it, and the viewer goes on
            self.note, state = "\n".join(messages_of(error)), "failed"
        self.improvements += 1
        self.state = state
        self.ended.set()

    def status(self) -> dict[str, Any]:
        progress = {"share": self.share, "note": self.note, "improvements": self.improvements}
        return {"name": self.symbol.name, "state": self.state, **progress}
