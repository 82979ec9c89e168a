"""A model and the results of its jobs, as one HTML page that needs nothing else.

## The report

The page has no script and loads nothing. It holds, in order:

1. The file's opening comment, and the verdict with every error and the first warnings.
2. How it was run: rulelang's version, the seeds, and the values given with `--set`.
3. Each job's tables and plot, and each `show`.
4. Each `expect`, every warning, and the proof of fuzzy rules, as written and as tuned.
5. The other blocks, each with its comment, plot, and rules or equations. With no jobs, these come first.
6. Folded away, the tables and listings of over 20 lines, and the source.

A job or a value that fails has its message in the place of its results. The rest is still written, and the command ends
with status 1.

- The equations and the source show the values given with `--set`, in the place of the file's.
- What `tree`, `fuzzy`, `logic`, `bayes`, `network`, `kmeans` and `cmeans` blocks learn is given as source. Other
  learners are summed up, since they are long or are made of training rows.
- Files are named without their folders, and a `data` block is described by its columns and its plot. Rows appear only
  where the model has them: in a `show`, in the source's own `rows { ... }`, or in what a `logic` block derives.
- Long tables and listings are cut, and say how much is left out. A plot that can't be drawn is replaced by the reason.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from textwrap import shorten
from typing import NamedTuple

from rulelang.analysis.proof import survey
from rulelang.blocks import KINDS
from rulelang.errors import Error, ModelError
from rulelang.ir.declarations import Expect, Show, Symbol
from rulelang.ir.display import display
from rulelang.ir.edits import Rewriting
from rulelang.ir.tables import TableValue
from rulelang.ir.values import RangeValue, plain, type_of
from rulelang.model import Model
from rulelang.report.document.blocks import block_html, grid_html
from rulelang.report.document.opening import conditions_html, opening_comment, opens_with_description, verdict_html
from rulelang.report.document.overrides import source_as_run
from rulelang.report.document.pieces import Appendix, Failures, highlighted, message_html, without_folders
from rulelang.report.document.style import STYLE
from rulelang.stdlib.limits import MOST_ROWS_REPORTED
from rulelang.support.presentation import Code, Grid, presentation_html, sentence_html, text_html
from rulelang.support.source import Diagnostic
from rulelang.support.wording import listing

LONGEST_HEADLINE = 400  # letters
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Report(NamedTuple):
    html: str
    errors: list[Diagnostic]  # of jobs, values and `expect`s


def html_report(model: Model) -> str:
    """Run the model's jobs, and give the text of the page that `rulelang view --out` writes."""
    return report_of(model).html


def report_of(model: Model) -> Report:
    """The page as `html`, with its `errors`. A job that fails has its message in the place of its results."""
    failures, appendix = Failures(model), Appendix()
    blocks = {each: model.symbol(each) for each in model if model.symbol(each).keyword in KINDS}
    anchors = {name: f"block-{number}" for number, name in enumerate(blocks, 1)}
    jobs = _jobs(blocks)
    own = _described(model, blocks)

    def title(name: str) -> str:
        return f"{blocks[name].keyword} {name}"

    def body(name: str) -> str:
        symbol, tunings = blocks[name], [each for each, job in jobs.items() if _is_before(blocks[name], job)]
        remarks = [
            _comment(model, symbol),
            f"This is as written, before the tuning by {listing(tunings)}." if tunings else "",
        ]
        return presentation_html(filter(None, remarks)) + block_html(model, name, failures, appendix)

    def sections(names: Iterable[str]) -> str:
        return "".join(f'<section id="{anchors[x]}"><h3>{text_html(title(x))}</h3>\n{body(x)}</section>' for x in names)

    definitions = _definitions(model, failures)
    results, written = sections(jobs), sections(own)
    for name in (each for each in blocks if each not in jobs and each not in own):
        appendix.add(f"{title(name)}, from {PurePath(blocks[name].span.source.name).name}", body(name))
    appendix.add("Source", _source(model))
    shown = "".join(_shows(model, failures, appendix))
    expects = [(each, _verdict(model, each, failures)) for each in model.module.commands if isinstance(each, Expect)]
    try:
        warnings, notes = survey(model, with_jobs=True)
    except ModelError as error:
        failures.note(error)
        warnings, notes = model.warnings, []
    errors, warnings = list(failures.diagnostics), [*_cautions(model, jobs), *warnings]
    headlines = [
        f'<a href="#{anchors[name]}">{text_html(title(name))}</a>: {sentence_html(_headline(model, blocks[name]))}'
        for name in _leading(jobs) or [each for each in own if blocks[each].keyword != "data"]
    ]
    described = {"The model": written + (definitions and f"<h3>Constants and functions</h3>{definitions}")}
    chapters = {
        **({"Results": results} if jobs else described),
        "Shown values": shown,
        "Checks": _expects(expects) + _checks(model, warnings, notes),
        **described,
        "Sources and long tables": "\n".join(appendix.folds),
    }
    filled = [(heading.lower().replace(" ", "-"), heading, html) for heading, html in chapters.items() if html]
    name = text_html(PurePath(model.module.source.name).name)
    page = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{name}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n<header><h1>{name}</h1>",
        f'<div class="opening">{presentation_html(opening_comment(model.module))}</div>',
        verdict_html(model, errors, warnings, [not failure for _, failure in expects], headlines),
        conditions_html(model, jobs),
        '</header>\n<nav aria-label="Contents">',
        *(f'<a href="#{anchor}">{heading}</a>' for anchor, heading, _ in filled),
        "</nav>\n<main>",
        *(f'<section id="{anchor}"><h2>{heading}</h2>\n{html}</section>' for anchor, heading, html in filled),
        "</main>\n</body>\n</html>\n",
    ]
    return Report("\n".join(page), errors)


def _comment(model: Model, symbol: Symbol) -> str:
    """Its description, unless the report opens with that."""
    is_first = symbol.declaration is model.module.body.statements[0]
    return "" if is_first and opens_with_description(model.module) else symbol.description


def _is_before(symbol: Symbol, job: Symbol) -> bool:
    """Whether the job has a tuned copy of it, or of what it simulates."""
    if not (KINDS[job.keyword]().holds_copies and isinstance(job.definition, Rewriting) and symbol.definition):
        return False
    return not {symbol, *symbol.all_uses() * symbol.definition.is_repeatable}.isdisjoint(job.definition.alters)


def _jobs(blocks: Mapping[str, Symbol]) -> dict[str, Symbol]:
    """Conclusions come first: the searches and learners that no other one builds on. Simulations come last."""
    jobs = {name: each for name, each in blocks.items() if each.is_job}
    settled = [each for each in jobs.values() if each.definition and each.definition.is_settled]
    used = {each for job in settled for each in job.all_uses()}
    return dict(sorted(jobs.items(), key=lambda job: (job[1] not in settled, job[1] in used)))


def _described(model: Model, blocks: Mapping[str, Symbol]) -> list[str]:
    """The blocks that are no jobs and stay unfolded: the file's own and those that it tunes, or else all. Data is last."""
    kept = [name for name, each in blocks.items() if each.span.source is model.module.source] or list(blocks)
    kept += [name for name, each in blocks.items() if any(_is_before(each, job) for job in blocks.values())]
    return sorted((x for x in dict.fromkeys(kept) if not blocks[x].is_job), key=lambda x: blocks[x].keyword == "data")


def _leading(jobs: Mapping[str, Symbol]) -> list[str]:
    """A simulation that a search starts from is only that search's "before"."""
    used = {each for job in jobs.values() for each in job.all_uses()}
    return [name for name, job in jobs.items() if job not in used or (job.definition and job.definition.is_settled)]


def _headline(model: Model, symbol: Symbol) -> str:
    try:
        value = model.interpreter.value(symbol)
    except Error:
        return "failed"
    return without_folders(model, shorten(value.headline(), LONGEST_HEADLINE, placeholder=" …"))


def _cautions(model: Model, jobs: Mapping[str, Symbol]) -> Iterator[Diagnostic]:
    """What the jobs say against their own results, such as that a `require` is missed on fresh cases."""
    for name, symbol in jobs.items():
        with suppress(Error):
            for line in map(str.strip, model.interpreter.value(symbol).summary().splitlines()):
                if line.startswith("warning: "):
                    yield Diagnostic(symbol.span, f"In `{name}`, {line.removeprefix('warning: ')}.", severity="warning")


def _checks(model: Model, warnings: list[Diagnostic], notes: list[str]) -> str:
    return "".join(message_html(model, str(each), each.severity) for each in warnings) + presentation_html(notes)


def _definitions(model: Model, failures: Failures) -> str:
    others = [each for each in model.module.symbols.values() if each.keyword not in KINDS]
    rows = [(each.keyword, each.name, _value(model, each, failures), _comment(model, each)) for each in others]
    return presentation_html([Grid("", ("", "name", "value", "description"), rows)], MOST_ROWS_REPORTED) if rows else ""


def _value(model: Model, symbol: Symbol, failures: Failures) -> str:
    """A computed vector or table may be data, so it is only named."""
    if symbol.type.signature:
        return symbol.type.signature.usage(symbol.name)
    try:
        value = model.interpreter.value(symbol)
    except Error as error:
        failures.note(error)
        return without_folders(model, str(error)).partition("\n")[0]
    is_small = isinstance(plain(value), float | int | str | RangeValue) or not symbol.uses
    return without_folders(model, display(value, 6), "…/") if is_small else f"a {type_of(value).name}"


def _shows(model: Model, failures: Failures, appendix: Appendix) -> Iterator[str]:
    for expression in (each for show in model.module.commands if isinstance(show, Show) for each in show.values):
        try:
            value = model.interpreter.evaluate(expression)
        except Error as error:
            yield failures.note(error)
            continue
        if isinstance(value, TableValue):
            yield grid_html("show", value.to_grid(expression.text), appendix)
        elif "\n" in (text := display(value)):
            yield presentation_html([Code(expression.text, text)])
        else:
            said = value if text == expression.text and isinstance(value, str) else f"{expression.text} = {text}"
            yield f'<p class="shown"><code>{text_html(said)}</code></p>'


def _verdict(model: Model, expect: Expect, failures: Failures) -> str:
    """Why it does not hold, or nothing."""
    try:
        failure = model.judge(expect)
    except Error as error:
        return failures.note(error)
    return failures.note(ModelError(failure)) if failure else ""


def _expects(expects: list[tuple[Expect, str]]) -> str:
    rows = []
    for expect, failure in expects:
        span = expect.claim.span.to((expect.tolerance or expect.claim).span)
        badge = '<span class="badge error">fails</span>' if failure else '<span class="badge good">holds</span>'
        line = f'<a href="#line-{span.line}">line {span.line}</a>'
        rows.append(f"<tr><td>{badge}</td><td>{line}</td><td><code>{highlighted(span.text)}</code>{failure}</td></tr>")
    return f'<table class="expects">{"".join(rows)}</table>' if rows else ""


def _source(model: Model) -> str:
    text = source_as_run(model)
    remark = ["The values that were set stand in the place of the file's."] * (text != model.module.source.text)
    lines = highlighted(text.rstrip()).split("\n")
    numbered = (f'<span class="line" id="line-{number}">{line}\n</span>' for number, line in enumerate(lines, 1))
    return f'{presentation_html(remark)}<pre class="source">{"".join(numbered)}</pre>'
