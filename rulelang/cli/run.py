"""`rulelang run`."""

import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from rulelang.cli.calls import explanation_of, print_call
from rulelang.cli.common import (
    DatesOption,
    DecimalOption,
    EncodingOption,
    FileArgument,
    HeaderOption,
    JobsOption,
    MissingOption,
    PatientOutput,
    PythonOption,
    SeedOption,
    SetOption,
    SheetOption,
    bad_usage,
    chosen_block,
    open_model,
    read_pairs,
    table_settings,
    tell,
    verify_not_an_input,
)
from rulelang.cli.results import explain_moves, run_file, run_job
from rulelang.errors import UnknownName, error_at
from rulelang.formats.readers import FOREIGN
from rulelang.ir.declarations import Symbol
from rulelang.ir.types import Type
from rulelang.model import Model
from rulelang.report.values import to_json
from rulelang.support.files import verify_distinct, verify_not_read
from rulelang.support.progress import working
from rulelang.support.source import Diagnostic
from rulelang.support.wording import listing

_OUT_NEEDS = (
    "It writes a simulation's signals, a search's designs, an evaluation's predictions "
    "or the table that --data reads, and there is none."
)
_OTHER_FORMATS = {
    ".model": "To write the model, use --save.",
    ".html": "For a report, use `rulelang view`.",
    **dict.fromkeys((".png", ".svg", ".pdf"), "For a picture, use `rulelang plot`."),
    **dict.fromkeys((*FOREIGN, ".c", ".h", ".st", ".fmu"), "To export a block, use `rulelang convert`."),
    **dict.fromkeys((".parquet", ".pq", ".arff", ".mat", ".npz", ".py"), ""),
}


def run(
    file: FileArgument,
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="Call a block with these inputs.")
    ] = None,
    block: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The block to call, or the simulation, search, tuning or evaluation to run, if there are several.",
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="IN.csv", help="Call it for each row; - is standard input.")
    ] = None,
    sheet: SheetOption = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    dates: DatesOption = None,
    missing: MissingOption = None,
    encoding: EncodingOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write the table, signals, designs or predictions.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="OUT.model", help="Write the model with what it learned, as source.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why the call gives its answer, or which rule moved each mode.")
    ] = False,
    seed: SeedOption = None,
    settings: SetOption = None,
    python: PythonOption = None,
    jobs: JobsOption = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster for them.")] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save searches here as they go, and resume from it.")
    ] = None,
) -> None:
    """Run a model's jobs, shows and expects, or call one of its blocks."""
    if inputs and data:
        raise typer.BadParameter("Give inputs on the command line or with --data, not both.")
    for option, value in {
        "sheet": sheet,
        "header": header,
        "decimal": decimal,
        "dates": dates,
        "missing": missing,
        "encoding": encoding,
    }.items():
        if value not in (None, []) and not data:
            raise typer.BadParameter("It says how to read the table after --data.", param_hint=f"--{option}")
    if out and inputs:
        raise typer.BadParameter(_OUT_NEEDS, param_hint="--out")
    if scheduler is not None and jobs > 1:
        raise typer.BadParameter("Give --jobs or --scheduler, not both.")
    with _executor(scheduler) as executor:
        model = open_model(file, seed, settings, python, jobs, executor=executor, checkpoint=checkpoint)
        tell(*model.warnings)
        _verify_outputs(model, data, python, checkpoint, out, save, is_json=as_json and bool(data))
        stdout = PatientOutput(sys.stdout)
        with redirect_stdout(stdout) if (save or out) and not data else nullcontext():
            if data:
                from rulelang.cli.batch import run_batch

                reading = table_settings(sheet, header, decimal, dates, missing, encoding)
                # A stream may never end, and answers that are printed show their own progress.
                is_shown = data != Path("-") and (out or not sys.stdout.isatty())
                with working(f"answering {data.name}") if is_shown else nullcontext():
                    is_fine = run_batch(chosen_block(model, block), data, out, as_json, reading, explain)
            else:
                is_fine = _run(model, block, read_pairs(inputs or []), out, as_json, explain)
            if save and is_fine:
                model.save(save, tell)
            elif save:
                tell(Diagnostic(str(save), "Nothing was saved, because of the errors above."))
        stdout.raise_failure()
    if not is_fine:
        raise typer.Exit(1)


def _run(
    model: Model, block: str | None, given: dict[str, str], out: Path | None, as_json: bool, explain: bool
) -> bool:
    """Whether all went well."""
    if explain and not given:
        return explain_moves(model, block, out, as_json)
    if not given and (name := _chosen_job(model, block, is_needed=bool(out))):
        return run_job(model, name, out, as_json, is_alone=bool(block))
    if explain:
        explanation = explanation_of(model, block, given)
        print(to_json(explanation.to_data()) if as_json else explanation)
        return explanation.error is None
    if given or block:
        print_call(chosen_block(model, block), given, as_json)
        return True
    return run_file(model, as_json)


def _verify_outputs(
    model: Model,
    data: Path | None,
    python: Path | None,
    checkpoint: Path | None,
    out: Path | None,
    save: Path | None,
    is_json: bool,
) -> None:
    """Refuses files that can't be written, before the jobs, which may be long."""
    inputs = [*model.files, *filter(None, [Path("/dev/stdin") if data == Path("-") else data, python])]
    if python:  # The files that it imports are inputs too.
        inputs += [Path(name) for each in [*sys.modules.values()] if (name := getattr(each, "__file__", None))]
    outputs = [each for each in (checkpoint, out) if each]
    if checkpoint:
        with bad_usage("--checkpoint"):
            verify_not_read(checkpoint, inputs)
    if out:
        verify_not_an_input(out, inputs)
    if save:
        from rulelang.saving import arrays_path, verify_destination
        from rulelang.saving.draft import alterations

        with bad_usage("--save"):
            verify_destination(save, inputs)
        alterations(model.module)  # which refuses two tunings of one block
        outputs += [save, arrays_path(save)]
    with bad_usage():
        verify_distinct(outputs)
    if out:
        _verify_table_name(out, is_json)


def _verify_table_name(out: Path, is_json: bool) -> None:
    """A name that promises another format is a slip, which may replace a model with a table."""
    from rulelang.formats.tables.reader import is_workbook

    suffix = out.suffix.lower()
    if is_workbook(out) or suffix in _OTHER_FORMATS or (suffix == ".json" and not is_json):
        kind, other = "JSON" if is_json else "CSV", "a workbook" if is_workbook(out) else f"a `{suffix}` file"
        hint = f"End its name in `.{kind.lower()}`. {_OTHER_FORMATS.get(suffix, '')}".strip()
        raise error_at(str(out), f"The result is a {kind} file, not {other}.", hint)


def _executor(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    from rulelang.search.cluster import cluster

    return cluster(scheduler)


def _chosen_job(model: Model, name: str | None, is_needed: bool) -> str | None:
    """A job to run, which `--out` can write if it `is_needed`. The name may be a tuned copy's, as in `tuned.day`."""
    with suppress(UnknownName):
        if name and _is_runnable(model.symbol(name), is_written=is_needed):
            return name
    if not is_needed:
        return None
    simulations = [each for each in model if model.symbol(each).type.name == "simulation"]
    searches = [each for each in model if model.symbol(each).keyword == "evolve"]
    evaluations = [each for each in model if _has_predictions(model.symbol(each).type)]
    if not (jobs := simulations or searches or evaluations):
        raise typer.BadParameter(_OUT_NEEDS, param_hint="--out")
    own = [each for each in jobs if each in model.module.symbols] or jobs
    if name or len(own) > 1:
        nouns = ("a search", "searches") if searches else ("an evaluation", "evaluations")
        one, several = ("a simulation", "simulations") if simulations else nouns
        problem = f"`{name}` is not {one}" if name else f"There are several {several}"
        raise typer.BadParameter(f"{problem}. Choose {listing(jobs, 'or')} with --block.", param_hint="--out")
    return own[0]


def _is_runnable(symbol: Symbol, is_written: bool) -> bool:
    has_table = symbol.type.name == "simulation" or symbol.keyword == "evolve" or _has_predictions(symbol.type)
    return has_table or (not is_written and symbol.keyword in ("tune", "evaluate"))


def _has_predictions(type: Type) -> bool:
    return type.name == "evaluation" and any("predictions" in each.members for each in type.members.values())
