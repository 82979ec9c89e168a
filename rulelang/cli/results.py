"""`rulelang run FILE`: runs the whole model or one job, and prints the results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

from rulelang.blocks import KINDS
from rulelang.cli.common import tell
from rulelang.errors import Interrupted, ModelError
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import BlockValue
from rulelang.ir.declarations import Expect, Show
from rulelang.ir.display import display
from rulelang.model import Model
from rulelang.report.values import to_json
from rulelang.support.source import Diagnostic, printable
from rulelang.support.wording import counted, listing


def run_job(model: Model, name: str, out: Path | None, as_json: bool, is_alone: bool) -> bool:
    from rulelang.blocks.simulate.results import Simulation, write_signals
    from rulelang.formats.tables.writer import write_table

    is_fine = is_alone or run_file(model, as_json)
    try:
        run = model[name]
    except ModelError:
        if is_alone:
            raise
        return False  # The run of the whole file has reported it.
    keyword = model.symbol(name).keyword
    if is_alone:
        print(to_json({name: run}) if as_json else "\n".join(map(printable, f"{keyword} {name}: {run}".splitlines())))
    if out and isinstance(run, Simulation):
        write_signals(run, out)
    elif out:
        write_table(run.to_table(), out)
    return is_fine


def explain_moves(model: Model, block: str | None, out: Path | None, as_json: bool) -> bool:
    from rulelang.blocks.simulate.results import write_signals

    runs = [
        each for each in ([block] if block else model.module.symbols) if model.symbol(each).type.name == "simulation"
    ]
    if len(runs) != 1:
        choice = f", or choose {listing(runs, 'or')} with --block" * bool(runs)
        raise typer.BadParameter(
            f"It explains one call. Give the inputs as NAME=VALUE{choice}.", param_hint="--explain"
        )
    run = model[runs[0]]
    moves, lines = run.moves(), [f"In {run.drawn.named(run.worst_case or 0)}:"] if run.drawn else []
    lines += [each["text"] for each in moves] or [
        "No rule moved a mode. To explain a call, give its inputs as NAME=VALUE."
    ]
    print(to_json({"moves": moves}) if as_json else "\n".join(map(printable, lines)))
    if out:
        write_signals(run, out)
    return True


def run_file(model: Model, as_json: bool) -> bool:
    """A part that fails is reported, and the others still run."""
    results: dict[str, Any] = {}
    errors: dict[Diagnostic, None] = {}
    held = 0
    for part in [*model.module.symbols.values(), *model.module.commands]:
        found: Sequence[Diagnostic] = []
        lines: list[str] = []
        try:
            if isinstance(part, Expect):
                found = [*filter(None, [model.judge(part)])]
                held += not found
            elif isinstance(part, Show):
                values = {each: model.interpreter.evaluate(each) for each in part.values}
                results |= {each.text: value for each, value in values.items()}
                lines = [_shown(each, value) for each, value in values.items()]
            elif part.keyword in KINDS and isinstance(value := model.interpreter.value(part), BlockValue):
                results |= {part.name: value} if part.definition and part.definition.is_job else {}
                lines = [f"{part.keyword} {part.name}: {value.summary()}"]
        except ModelError as error:
            found = error.diagnostics
        except Interrupted as interrupt:
            report = "\n".join(map(printable, str(interrupt).splitlines()))
            print(to_json({**results, interrupt.name: interrupt.best}) if as_json else report)
            raise
        for line in [] if as_json else "\n".join(lines).splitlines():
            print(printable(line))
        tell(*(each for each in found if each not in errors))
        errors |= dict.fromkeys(found)
    expects = sum(isinstance(command, Expect) for command in model.module.commands)
    if as_json:
        print(to_json(results))
    elif expects:
        print(f"{held} of {counted(expects, 'expect')} {'holds' if expects == 1 else 'hold'}")
    return not errors


def _shown(expression: ir.Expression, value: Any) -> str:
    if isinstance(expression, ir.Literal) and isinstance(value, str):
        return value
    text = value if isinstance(value, str) and "\n" in value else display(value)
    return f"{expression.text} =\n{text}" if "\n" in text else f"{expression.text} = {text}"
