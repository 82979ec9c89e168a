"""The text of a saved model: the author's own, with what jobs found written in and the jobs left out."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from rulelang.blocks import KINDS
from rulelang.check.checker import Checker
from rulelang.errors import error_at
from rulelang.formats.paths import moved_path, moved_paths
from rulelang.formats.splices import is_foreign, keeping_comments, parts, spliced
from rulelang.ir.declarations import Module, Symbol
from rulelang.ir.definitions import Const
from rulelang.ir.edits import Arrays, Rewriting, is_key
from rulelang.ir.places import placing
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.runtime.interpreter.stored import reading_key
from rulelang.saving.results import Results, value_syntax
from rulelang.support.source import Diagnostic, Source, Span
from rulelang.syntax import tree
from rulelang.syntax.parser import comments_in
from rulelang.syntax.printer import print_declaration, print_expression, print_model
from rulelang.syntax.words import write_name

DATA_HINT = "Put the columns that are needed in constants, and read those."


class Draft:
    """`folder` is where the text is to be, so where its paths start. The model's own paths start from `start`.

    With `only`, the text has no other declarations, no commands, and no `use`.
    """

    def __init__(
        self, checker: Checker, folder: Path, arrays: Arrays, only: set[Symbol] | None = None, start: Path = Path()
    ) -> None:
        self._checker, self._folder, self._arrays, self._start = checker, folder, arrays, start
        self._main = checker.modules[0]
        self._symbols = [symbol for module in checker.modules for symbol in module.symbols.values()]
        self._references = dict(checker.references)
        self._set = {symbol: checker.overrides[name] for name, symbol in checker.overridden.items()}
        self._edits: dict[Span, str] = {}
        self._rewritten: dict[Symbol, set[Symbol]] = {}  # and what each still uses
        self._settings: dict[Span, Source] = {}  # the host's words for values, in which names may still change
        self._imported: dict[Symbol, tree.Declaration] = {}  # changed blocks that have no text of ours to edit
        self._results: dict[tuple[Symbol, str], str] = {}  # declarations that take the place of each job
        self._altered = alterations(self._main, only)
        if only is not None:
            unwanted = [*(each.declaration for each in self._symbols if each not in only), *_commands(self._main)]
            self._edits = {each.span: "" for each in unwanted}
            self._symbols = [each for each in self._symbols if each in only]
        self._names = self._main.reachable()
        self._from_data = self._needing(filter(_is_data, self._symbols))
        self.warnings: list[Diagnostic] = []
        # What a job found has the last word, and tuning comes after learning.
        for symbol in sorted(self._symbols, key=lambda each: (each.needs_job, each in self._altered.values())):
            with placing(symbol.span):
                self._rewrite(symbol)
        self._write_results()
        self._leave_out()
        self._warn_of_tunings()
        self._inlined = self._to_inline() if only is None else set(checker.modules[1:])
        self._rename()
        self._carry_arrays()
        self._move_paths()
        self._edits |= {span: spliced(text, self._edits).strip() for span, text in self._settings.items()}

    def text(self) -> str:
        return self._text(self._main, set()).rstrip() + "\n"

    def narrow(self, symbol: Symbol) -> set[Symbol]:
        """Leave out all that this one does not need, and give the rest. That is nothing if it was left out itself."""
        needed = self._needs(symbol) if symbol in self.kept else set()
        self._edits |= {each.declaration.span: "" for each in self.kept - needed}
        return needed

    @property
    def commands(self) -> list[tree.Command]:
        """The `show`s and `expect`s that the text has."""
        return [each for each in _commands(self._main) if each.span not in self._edits]

    def is_given(self, symbol: Symbol) -> bool:
        """Whether it is a data block whose table came from Python."""
        return symbol.keyword == "data" and symbol.name in self._checker.evaluator.options.data

    def is_outside(self, symbol: Symbol) -> bool:
        """Whether it is a data block whose rows are not those in its text."""
        statements = symbol.declaration.body.statements if symbol.declaration.body else ()
        has_rows = any(isinstance(each, tree.Section) for each in statements)
        return self.is_given(symbol) or (_is_data(symbol) and not has_rows)

    def is_retuned(self, command: tree.Command) -> bool:
        """Whether it reads something that gives other answers once it is saved."""
        return any(self._needs(each) & self._altered.keys() for each in self._read_by(command))

    def verify_built_ins(self, saved: Module) -> None:
        """What is written in, such as `inf` or `gaussian(...)`, must not come to mean one of the author's own names."""
        own = {self._names[each]: each for each in self.kept}
        for name in own.keys() & saved.symbols.keys():
            meant = {self._names[each] for each in self._saved_uses(own[name])}
            used = {each.name for each in saved.symbols[name].uses if saved.names.get(each.name) is each}
            for word in sorted((used - meant) & own.keys()):
                if self._checker.library.builtin(word) is not None:
                    message = f"Saved, `{name}` needs the built-in `{word}`, which this would hide."
                    raise error_at(own[word].span, message, "Rename it.")

    def remove(self, command: tree.Command) -> None:
        self._edits[command.span] = ""

    @property
    def left_out(self) -> list[tree.Declaration | tree.Command]:
        """Of the author's own statements, but for the jobs and data that saving is meant to do away with."""
        gone = [each for each in self._symbols if each not in self.kept and not (_is_data(each) or _is_one_off(each))]
        commands = [each for each in _commands(self._main) if each.span in self._edits]
        return [*(each.declaration for each in gone), *commands]

    def _read_by(self, command: tree.Command) -> set[Symbol]:
        spans = [each.span for each in parts(command) if isinstance(each, tree.Expression)]
        return {self._references[span] for span in spans if span in self._references}

    def _tunings(self, symbol: Symbol) -> set[Symbol]:
        """The tunings that change this symbol's answers."""
        changed = affected([symbol], self._altered) if self._altered else ()
        return {self._altered[each] for each in changed if each in self._altered}

    def _rewrite(self, symbol: Symbol) -> None:
        definition, declaration, evaluator = symbol.definition, symbol.declaration, self._checker.evaluator
        if isinstance(definition, Rewriting):
            if definition.alters and symbol not in self._altered.values():
                return  # a used file's tuning leaves its blocks as they are
            if (uses := definition.remaining_uses(symbol)) is not None:
                self._rewritten[symbol] = uses
            self.warnings += definition.warnings(symbol, evaluator)
            for span, new in definition.edits(symbol, evaluator, self._arrays).items():
                if isinstance(new, str):
                    self._replace(span, new)
                elif whole := next(
                    (each for each in (symbol, *definition.alters) if each.declaration.span == span), None
                ):
                    assert isinstance(new, tree.Declaration)
                    self._redeclare(whole, new)
                else:
                    self._replace(
                        span, print_expression(new) if isinstance(new, tree.Expression) else print_declaration(new)
                    )
        elif isinstance(definition, Const) and (
            symbol in self._set or (not symbol.needs_job and symbol in self._from_data)
        ):
            for tuning in self._tunings(symbol):
                evaluator = self._checker.evaluator.value(tuning).evaluator
            value, source = evaluator.value(symbol), symbol.span.source
            if isinstance(value, str) and source.locate(value) in self._checker.files:
                value = moved_path(value, source, self._folder, self._start)
            if written := value_syntax(value, self._arrays):
                self._redeclare(symbol, replace(declaration, value=written))
            elif declaration.value and (setting := self._set.get(symbol)):  # A term or a function has no literal.
                self._replace(declaration.value.span, setting.span.text)
                self._settings[declaration.value.span] = setting.span.source

    def _replace(self, span: Span, text: str) -> None:
        for place, new in keeping_comments(span, text):  # Several edits on one line may each put comments above it.
            self._edits[place] = new if place == span else self._edits.get(place, "") + new

    def _redeclare(self, symbol: Symbol, new: tree.Declaration) -> None:
        old = symbol.declaration
        if is_foreign(old.span.source):
            self._imported[symbol] = new
            return
        if old.body and new.body:
            first, *others = new.body.statements
            above = (*comments_in(old.span.text), *first.layout.above)
            first = replace(first, layout=replace(first.layout, above=above))
            new = replace(new, body=replace(new.body, statements=(first, *others)))
        # The keyword and the name stay the author's, so that the name can still be changed by itself.
        head = f"{print_expression(new.keyword)} {print_expression(new.name)}"
        self._replace(Span(old.span.source, old.name.span.end, old.span.end), print_declaration(new).removeprefix(head))
        self._rewritten[symbol] = set()

    def _needs(self, symbol: Symbol) -> set[Symbol]:
        """The symbol itself, and all that its saved form uses."""
        return reached([symbol], self._saved_uses)

    def _needing(self, symbols: Iterable[Symbol]) -> set[Symbol]:
        """These, and all whose saved forms use them."""
        users = defaultdict(list)
        for user in self._symbols:
            for used in self._saved_uses(user):
                users[used].append(user)
        return reached(symbols, users.__getitem__)

    def _saved_uses(self, symbol: Symbol) -> set[Symbol]:
        return self._rewritten.get(symbol, symbol.uses)

    def _write_results(self) -> None:
        """Writes in the jobs' results that blocks read, directly or through constants and functions."""
        finished = {each for each in self._symbols if _is_one_off(each) and each not in self._rewritten}

        def is_saved_as(symbol: Symbol, tuning: Symbol) -> bool:
            return tuning in self._altered.values() and symbol not in finished and self._tunings(symbol) <= {tuning}

        results = Results(self._checker, self._arrays, self._names, finished, is_saved_as)
        pending = [each for each in self._symbols if each.keyword in KINDS and not _is_data(each)]
        seen, as_written, copied = set(finished), dict[Symbol, set[Symbol]](), dict[Symbol, set[Symbol]]()
        while pending:
            if (symbol := pending.pop()) in seen:
                continue
            seen.add(symbol)
            uses = self._saved_uses(symbol)
            as_written[symbol] = uses - finished
            with placing(symbol.span):
                readings = results.read_by(symbol) if uses & finished else None
            if readings:
                self._edits = readings.edits | self._edits
                self._references |= readings.references
                self._results |= readings.declarations
                copied[symbol] = set(readings.references.values())
                self._rewritten[symbol] = uses = as_written[symbol] | copied[symbol]
            pending += uses
        if any(copied.values()):
            self._keep_copies_apart(as_written, copied)

    def _keep_copies_apart(
        self, as_written: Mapping[Symbol, set[Symbol]], copied: Mapping[Symbol, set[Symbol]]
    ) -> None:
        """Saved, a block and its tuned copy are one. So whatever reads both still needs the tuning, and is left out."""
        mixed = {}
        for symbol in as_written:
            plain = reached([symbol], lambda each: as_written.get(each, ()))
            tuned = {used for each in plain for copy in copied.get(each, ()) for used in self._needs(copy)}
            if block := next((each for each in self._altered if each in plain and each in tuned), None):
                mixed[symbol] = block
        for symbol, block in mixed.items():
            tuning = self._altered[block]
            self._rewritten[symbol] = {*as_written[symbol], *copied.get(symbol, ()), tuning}
            if mixed.keys().isdisjoint(as_written[symbol]):
                message = (
                    f"`{symbol.name}` is left out: it uses `{block.name}` both as it is written and as "
                    f"`{tuning.name}` tunes it, and a saved model has only the tuned one."
                )
                self.warnings.append(Diagnostic(symbol.span, message, severity="warning"))

    def _leave_out(self) -> None:
        """Finished jobs, what still depends on them, and data that nothing else needs."""
        jobs = {each for each in self._symbols if each.definition and each.definition.is_job}
        finished = {each for each in jobs - self._rewritten.keys() if _is_one_off(each)}
        # A simulation is a description too, and stays unless it needs data.
        finished |= {each for each in jobs if _is_repeatable(each) and any(map(_is_data, self._needs(each)))}
        consumed = reached((used for each in jobs for used in each.uses), lambda each: each.uses)
        spent = filter(_is_data, self._needing([*consumed, *filter(self.is_outside, self._symbols)]))
        self.kept = kept = reached(set(self._symbols).difference(spent, self._needing(finished)), self._saved_uses)
        self._edits |= {each.declaration.span: "" for each in self._symbols if each not in kept}
        for (job, _), declaration in sorted(self._results.items(), key=lambda each: each[0][1]):
            self._edits[job.declaration.span] = f"{self._edits[job.declaration.span]}\n{declaration}".lstrip()
        for command in self.commands:
            if not self._read_by(command) <= kept:
                self.remove(command)

    def _warn_of_tunings(self) -> None:
        for block, tuning in self._altered.items():
            for other in self._tunings(block) - {tuning}:
                message = (
                    f"Saved, `{block.name}` also has the changes of `{other.name}`, which `{tuning.name}` did not see."
                )
                hint = "Adjust both in one `tune` block."
                self.warnings.append(Diagnostic(tuning.span, message, hint, "warning"))

    def _uses(self, module: Module) -> dict[tree.Use, Module]:
        statements = module.body.statements
        return {each: self._checker.used[each.span] for each in statements if isinstance(each, tree.Use)}

    def _to_inline(self) -> set[Module]:
        """Used files that change, and all that use or are used by those: a name must not come in twice."""
        modules = self._checker.modules[1:]
        changed = {span.source for span in (*self._edits, *(each.span for each in self._imported))}
        inlined = {module for module in modules if module.source in changed}
        for _ in modules:
            for module in modules:
                if (joined := {module, *self._uses(module).values()}) & inlined:
                    inlined |= joined
        return inlined

    def _rename(self) -> None:
        """What the main file knows as `m.x` is declared with that whole name, in backquotes."""
        names = self._names
        moved = {symbol for module in self._inlined for symbol in module.symbols.values()}
        for span, symbol in [*self._references.items(), *((each.span, each) for each in moved)]:
            if symbol in moved and span not in self._edits:
                self._edits[span] = write_name(names[symbol])
                self._verify_unhidden(span, names[symbol])
        for symbol in self.kept:
            if self._checker.library.builtin(names[symbol]) is not None:
                self._verify_hides_nothing(symbol, names[symbol])

    def _verify_unhidden(self, span: Span, name: str) -> None:
        """`m.k` may become plain `k`, where a function or a block has a `k` of its own."""
        scope = self._checker.scopes.get(span)
        if scope and scope.owner and scope.owner in self.kept and self._saved_uses(scope.owner) and name in scope.names:
            message = f"Saved in one file, this would be plain `{name}`, but `{scope.owner.name}` has its own `{name}`."
            raise error_at(span, message, "Rename one of the two.")

    def _verify_hides_nothing(self, symbol: Symbol, name: str) -> None:
        texts = [each.source.text for each in self._inlined if each.names.get(name) is not symbol]
        if any(re.search(rf"\b{re.escape(name)}\b", text) for text in texts):
            message = f"Saved in one file, this would hide the built-in `{name}` from a file that is used."
            raise error_at(symbol.span, message, "Rename it.")

    def _carry_arrays(self) -> None:
        """Those of an earlier saving go with the new file, so that it outlives the old."""
        for module in (self._main, *self._inlined):
            for part in parts(module.body):
                match part:
                    case tree.Call(
                        tree.Name("stored"), (tree.Argument(tree.Text(file)), tree.Argument(tree.Text(key)))
                    ):
                        if is_key(key) and not any(is_inside(part.span, each) for each in self._edits):
                            array = self._checker.evaluator.readings[reading_key(module.source.locate(file), key)]
                            self._edits[part.span] = print_expression(self._arrays.expression(array))

    def _move_paths(self) -> None:
        for module in (self._main, *self._inlined):
            self._edits = moved_paths(module, self._checker.files, self._folder, self._start) | self._edits

    def _text(self, module: Module, written: set[Module]) -> str:
        written.add(module)
        if is_foreign(module.source):
            renamed = tuple(
                replace(self._imported.get(each, each.declaration), name=tree.Name(self._names[each]))
                for each in module.symbols.values()
            )
            return print_model(replace(module.body, statements=renamed))
        edits = dict(self._edits)
        for statement in module.body.statements:
            if isinstance(statement, tree.Command) and module is not self._main:
                edits[statement.span] = ""
            elif isinstance(statement, tree.Use) and (used := self._checker.used[statement.span]) in self._inlined:
                text = "" if used in written else self._text(used, written).strip()
                edits[statement.span] = text and f"{text}\n"
        return spliced(module.source, edits)


def alterations(main: Module, only: set[Symbol] | None = None) -> dict[Symbol, Symbol]:
    """Each tuned block, and the job that tunes it."""
    altered: dict[Symbol, Symbol] = {}
    for job in (each for each in main.symbols.values() if only is None or each in only):
        for block in job.definition.alters if isinstance(job.definition, Rewriting) else set[Symbol]():
            if (first := altered.setdefault(block, job)) is not job:
                message = f"Both `{first.name}` and `{job.name}` tune `{block.name}`, and only one can be saved."
                raise error_at(job.span, message, "Remove the other.")
    return altered


def _commands(module: Module) -> list[tree.Command]:
    return [each for each in module.body.statements if isinstance(each, tree.Command)]


def _is_one_off(symbol: Symbol) -> bool:
    """Whether it is a job that has done its work once it has run, as a search or an evaluation has."""
    return symbol.is_job and symbol.keyword in KINDS and not _is_repeatable(symbol)


def _is_data(symbol: Symbol) -> bool:
    return symbol.definition is not None and symbol.definition.is_data


def _is_repeatable(symbol: Symbol) -> bool:
    return symbol.definition is not None and symbol.definition.is_repeatable


def reached(symbols: Iterable[Symbol], uses: Callable[[Symbol], Iterable[Symbol]]) -> set[Symbol]:
    """These, and all that they use."""
    found, pending = set(), list(symbols)
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += uses(each)
    return found


def is_inside(inner: Span, outer: Span) -> bool:
    return inner.source is outer.source and outer.start <= inner.start and inner.end <= outer.end
