"""Running a controller's design from start to end: its scales, workers, checkpoint, progress bar and Ctrl-C."""

import math
from collections.abc import Callable
from dataclasses import replace
from time import monotonic

import numpy as np

from rulelang.blocks.controller.results import Controller, Findings
from rulelang.blocks.controller.source import unused
from rulelang.blocks.controller.trials import Brief, TrialModel, Trials, signals_in, system_of
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.results import Simulation
from rulelang.errors import Error, Interrupted, ModelError, error_at
from rulelang.ir.declarations import Draw, Evaluator, Symbol
from rulelang.runtime.interpreter.adjusted import is_settled
from rulelang.search.checkpoint import Checkpoint
from rulelang.search.problem import Matrix
from rulelang.search.run import SAVING_SECONDS, scoring
from rulelang.search.violation import is_fault
from rulelang.stdlib.control.design.growth import POPULATION, Design
from rulelang.stdlib.control.design.laws import LARGE_ERROR, Layout, Ranges
from rulelang.stdlib.control.design.policies import PolicyDesign
from rulelang.stdlib.evolution.memory import Unfit, stored
from rulelang.stdlib.progress import stage
from rulelang.support.wording import listing
from rulelang.syntax.words import write_name

JUDGING_CASES = 256
RUNAWAY = 3  # A signal that ends this many ranges away, and is still growing, is not under control.


def designed(brief: Brief, evaluator: Evaluator) -> Controller:
    for used in brief.symbol.all_uses():  # earlier jobs come first, and so no worker has to run one
        if is_settled(used):
            evaluator.value(used)
    goals, cases = brief.goals, [brief.few_cases or each for each in brief.counts]
    plans = [each.plan for each in brief.simulations.values()]
    steps = sum(count * plan.clock.samples for count, plan in zip(cases, plans, strict=True))
    method = Design if brief.ports.measures else PolicyDesign
    usual = POPULATION * method.usual_generations
    effort = brief.evaluations / usual if brief.evaluations else min(1, max(0.1, method.usual_steps / (usual * steps)))
    judges = min(32, math.ceil(JUDGING_CASES / max(cases))) if any(each.cases for each in plans) else 1
    law, seed = brief.law(_ranges(brief, evaluator), Layout()), evaluator.options.seed_or(brief.seed)
    trials = Trials(brief, evaluator)

    def result(is_whole: bool) -> Controller:
        assert design.best and design.baseline
        return Controller(brief, evaluator, Findings(design.best, design.baseline, design.evaluations, is_whole))

    with scoring(trials, evaluator, brief.symbol, is_compiled=True) as shared, stage() as shown:
        log = _Log(brief, evaluator, seed, shared)

        def score(layout: Layout, numbers: Matrix, draws: Matrix) -> Matrix:
            if evaluator.options.abandoned and evaluator.options.abandoned.is_set():
                raise Error("The search was abandoned.")
            note = f"best {goals.objectives[0].sign * design.best.cost:.4g}" if design.best else "starting"
            share = min(0.99, design.evaluations / (1.2 * effort * usual))
            shown.done, shown.note = share, note
            if evaluator.options.progress:
                evaluator.options.progress(share, note, None)
            return log.score(trials.rows(layout, numbers, draws))

        design = method(score, seed, effort, judges, goals.miss_count, bool(goals.requirements))
        try:
            design.run(law, brief.ports.form, brief.most_rules)
        except KeyboardInterrupt:
            has_one = design.best and not design.best.violation
            raise Interrupted(brief.ports.name, result(False) if has_one else None) from None
        finally:
            log.save()
    return _verified(brief, result(True), evaluator)


class _Log:
    """A design follows from its seed and its scores. So its checkpoint is those scores, and it resumes by replaying them."""

    def __init__(self, brief: Brief, evaluator: Evaluator, seed: int, score: Callable[[Matrix], Matrix]) -> None:
        path, sources = evaluator.options.checkpoint, evaluator.sources
        self._file = Checkpoint(path, sources.key(brief.symbol), sources.ingredients(), seed) if path else None
        self._score, self._due, self._is_saved = score, 0.0, True
        self._ahead = np.empty((0, 1 + brief.goals.miss_count))
        if self._file and (saved := self._file.load()) is not None:
            try:
                self._ahead = stored(saved, "scores", self._ahead)
            except Unfit as error:
                raise self._file.damage() from error
        self._all = [self._ahead]

    def score(self, rows: Matrix) -> Matrix:
        if not self._file:
            return self._score(rows)
        if len(self._ahead):
            if len(self._ahead) < len(rows):
                raise self._file.damage()
            scores, self._ahead = np.split(self._ahead, [len(rows)])
            return scores
        self._all.append(scores := self._score(rows))
        self._is_saved = False
        if monotonic() >= self._due:
            self.save()
        return scores

    def save(self) -> None:
        if self._file and not self._is_saved:
            started = monotonic()
            self._file.save({"scores": np.concatenate(self._all)})
            self._is_saved, self._due = True, monotonic() + max(SAVING_SECONDS, 20 * (monotonic() - started))


def _ranges(brief: Brief, evaluator: Evaluator) -> Ranges:
    """The range of each signal: as declared, or else as seen in a run with the outputs held at their middles."""
    ports = brief.ports
    declared = {name: ends for name, ends in ports.inputs.items() if ends and 0 < ends[1] - ends[0] < math.inf}
    pairs = list(zip(ports.measures, ports.references, strict=True))
    known = [*(declared.get(reference) or declared.get(measure) for measure, reference in pairs)]
    known += map(declared.get, ports.others)
    seen = {} if all(known) else _open_loop(brief, evaluator)
    # A measure may run away with no control, so only its start counts.
    samples = [[seen[reference], seen[measure][:, 0]] if seen else [] for measure, reference in pairs]
    samples += [[_before_runaway(seen[name])] if seen else [] for name in ports.others]
    ends = np.array([each or _hull(parts) for each, parts in zip(known, samples, strict=True)], float)
    centre, half, loops = ends.mean(axis=1), np.ptp(ends, axis=1) / 2, len(pairs)
    return Ranges(np.insert(centre, loops, np.zeros(loops)), np.insert(half, loops, LARGE_ERROR * half[:loops]))


def _before_runaway(signal: Matrix) -> Matrix:
    """The start of a signal that keeps doubling, since under control it will never be that large."""
    reach = np.maximum.accumulate(np.abs(signal - signal[:, :1]).max(axis=0))
    last = len(reach) - 1
    if 0 < 4 * reach[last // 2] < 2 * reach[last * 3 // 4] < reach[last]:
        while 0 < 1.5 * reach[last * 3 // 4] < reach[last]:  # A steady climb grows by only a third in that time.
            last = last * 3 // 4
    return signal[:, : last + 1]


def _hull(parts: list[Matrix]) -> tuple[float, float]:
    low, high = min((each.min() for each in parts), default=0.0), max((each.max() for each in parts), default=0.0)
    margin = 0.0 if high - low > 1e-3 * abs(high) else 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def _open_loop(brief: Brief, evaluator: Evaluator) -> dict[str, Matrix]:
    ports = brief.ports
    lines = [f"period: {ports.period}", *(f"input {write_name(name)}" for name in ports.inputs)]
    lines += [f"output {write_name(name)} = {sum(ends) / 2}" for name, ends in ports.outputs.items()]
    idle = system_of(f"system idle {{ {'; '.join(lines)} }}", "idle", evaluator)
    model = TrialModel(evaluator, brief.symbol, idle, Draw())
    try:
        for symbol, simulation in brief.simulations.items():
            model.adopt(symbol, _while_it_lasts(simulation, model))
    except ModelError:
        return {}
    for _, signals in signals_in(brief, model):
        return signals
    unranged = [name for name, ends in ports.inputs.items() if not ends and name not in ports.measures]
    message = f"No simulation records the inputs of `{ports.name}`, so its search does not know their sizes."
    hint = f"Give {listing(unranged or ports.inputs)} a finite range, or call it with a signal's name for each input."
    raise error_at(brief.symbol.span, message, hint)


def _while_it_lasts(simulation: SimulateDefinition, model: Evaluator) -> Simulation:
    """With no control a plant may blow up or run dry. The run is then cut short, until it has an answer."""
    plan, clock = simulation.plan, simulation.plan.clock
    try:
        return simulation.evaluate(model)
    except ModelError:
        if clock.samples <= 2:
            raise
    shorter = replace(clock, samples=max(2, clock.samples // 4))
    return _while_it_lasts(replace(simulation, plan=replace(plan, clock=shorter)), model)


def _unclamped_signals(
    brief: Brief, controller: Controller, evaluator: Evaluator
) -> list[tuple[Symbol, dict[str, Matrix]]]:
    """An input's range hides how far its signal has gone. So if one is at an end, it is read again from outside."""
    ports, runs = brief.ports, list(signals_in(brief, controller.own.model))
    if not any(np.isin(each[name][:, -1], ends or ()).any() for _, each in runs for name, ends in ports.inputs.items()):
        return runs
    taken = {*ports.inputs, *ports.outputs, ports.name, ports.rules_name}
    outer, inner, inputs = unused("outer", taken), unused("inner", taken), [*map(write_name, ports.inputs)]
    lines = [f"period: {ports.period}", *(ports.declared(name, has_range=False) for name in ports.inputs)]
    lines.append(f"{inner} = {write_name(ports.name)}({', '.join(inputs)})")
    lines += [f"output {x} = {inner}" + f".{x}" * (len(ports.outputs) > 1) for x in map(write_name, ports.outputs)]
    text = f"{controller.writer.text()}system {outer} {{ {'; '.join(lines)} }}"
    model = TrialModel(evaluator, brief.symbol, system_of(text, outer, evaluator), Draw())
    return list(signals_in(brief, model))


def _verified(brief: Brief, controller: Controller, evaluator: Evaluator) -> Controller:
    """The interpreter has the last word, as in every search."""
    ports, span, goals = brief.ports, brief.symbol.span, brief.goals
    unstable = f"No candidate for `{ports.name}` stabilises the plant."
    advice = "Check that each output is wired to the plant, that its range is wide enough, and that `period` is short enough."
    try:
        _, *misses = controller.own.scores
    except ModelError as error:
        if any(each.message.startswith("`") and " stops at " in each.message for each in error.diagnostics) or is_fault(
            error
        ):
            raise error_at(span, unstable, f"With the best, {error.diagnostics[0].message} {advice}") from error
        raise
    if not math.isfinite(controller.value):
        raise error_at(span, unstable, f"None gave `{goals.objectives[0].expression.text}` a finite value. {advice}")
    centres, halves = controller.findings.best.law.signals
    for run, signals in _unclamped_signals(brief, controller, evaluator):
        pairs = enumerate(zip(ports.measures, ports.references, strict=True))
        gaps = {name: (signals[name] - signals[wanted]) / halves[place] for place, (name, wanted) in pairs}
        others = zip(ports.others, centres, halves, strict=False)
        for name, gap in (gaps or {x: (signals[x] - centre) / half for x, centre, half in others}).items():
            earlier, late = (np.abs(x).max(axis=1, initial=0) for x in np.split(gap, [gap.shape[1] * 3 // 4], axis=1))
            if (late > np.maximum(2 * RUNAWAY, 1.5 * earlier)).any():
                raise error_at(span, unstable, f"With the best, `{name}` still runs away in `{run.name}`. {advice}")
    for claim, miss in zip(goals.claims, misses, strict=False):
        if miss:
            hint = f"The nearest misses it by {miss:.4g}. Loosen it, or allow more `evaluations`."
            raise error_at(claim.span, f"No candidate for `{ports.name}` meets `{claim.text}`.", hint)
    return controller
