"""Settings, each declared once with its reader, its default and a line of help."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

from rulelang.check.elsewhere import word_hint
from rulelang.check.scope import Scope
from rulelang.ir import accepts
from rulelang.ir.arguments import match_arguments
from rulelang.ir.types import ANY, Accepts, BadValue, Parameter, Signature
from rulelang.support.source import Span
from rulelang.support.wording import closest, listing, number_text, suggestion
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression
from rulelang.syntax.words import keyword

T = TypeVar("T")


@dataclass(frozen=True)
class Reader(Generic[T]):
    """`read` gives the value, or None after reporting an error. It may also raise `BadValue`."""

    accepts: str  # for the reference
    read: Callable[[tree.Entry, Scope], T | None]
    words: tuple[str, ...] = ()  # for completion
    is_list: bool = False
    values: tuple[T, ...] = ()  # what each of the words stands for, in a plain choice


@dataclass(frozen=True, eq=False, repr=False)
class Setting(Generic[T]):
    name: str
    reader: Reader[T]
    default: T
    help: str  # A default that is no single word or number is described here.

    @property
    def meaning(self) -> str:
        """The help, and the default as a user would write it."""
        if self.default in self.reader.values:
            return f"{self.help} Default: `{self.reader.words[self.reader.values.index(self.default)]}`."
        if isinstance(self.default, int | float) and math.isfinite(self.default):
            return f"{self.help} Default: {self.default:g}."
        return self.help


@dataclass(frozen=True)
class Settings:
    """The settings read from one body. What it doesn't set comes from the body around it, or is the default."""

    values: dict[Setting[Any], Any] = field(default_factory=dict)
    written: dict[str, tree.Entry] = field(default_factory=dict)  # in this body itself

    def __getitem__(self, setting: Setting[T]) -> T:
        value: T = self.values.get(setting, setting.default)
        return value

    def __contains__(self, setting: Setting[Any]) -> bool:
        return setting in self.values


def read_settings(
    body: tree.Body | None, known: Iterable[Setting[Any]], scope: Scope, where: str, outer: Settings | None = None
) -> Settings:
    """Read a body's settings, and leave its other statements to the caller. `where` is as "a fuzzy block"."""
    by_name = {setting.name: setting for setting in known}
    settings = Settings(dict(outer.values) if outer else {})
    for statement in body.statements if body else ():
        if not isinstance(statement, tree.Entry):
            continue
        name = statement.name
        if name.text not in by_name:
            hint = word_hint(name.text, by_name) or suggestion(name.text, by_name, "Its settings are")
            if isinstance(statement.values[0], tree.Call) and not closest(name.text, by_name):
                hint = f"To define it, write `{name.span.text} = ...`."
                scope.module.doubtful.add(name.text)
            if name.text in ("require", "expect", "show"):
                hint = f"Leave out the colon: `{name.text} {values_span(statement).text}`."
            scope.error(name.span, f"`{name.text}` is not a setting of {where}.", hint)
        elif (first := settings.written.setdefault(name.text, statement)) is not statement:
            both = f"`{name.text}: {values_span(first).text}, {values_span(statement).text}`"
            remedy = f"For both, write {both}." if by_name[name.text].reader.is_list else "Remove one."
            scope.error(name.span, f"`{name.text}` is set twice.", f"The first is on line {first.span.line}. {remedy}")
        else:
            with scope.reporting(values_span(statement)):
                if (value := by_name[name.text].reader.read(statement, scope)) is not None:
                    settings.values[by_name[name.text]] = value
    return settings


def other_statements(body: tree.Body | None) -> list[tree.Statement]:
    return [each for each in (body.statements if body else ()) if not isinstance(each, tree.Entry)]


def values_span(setting: tree.Entry) -> Span:
    return setting.values[0].span.to(setting.values[-1].span)


def only_value(setting: tree.Entry) -> tree.Expression:
    if len(setting.values) > 1:
        is_decimal = all(isinstance(value, tree.Number) for value in setting.values[1:])
        hint = "Decimals have a point, as in `0.5`." if is_decimal else ""
        raise BadValue(f"`{setting.name.text}` takes one value, but has {len(setting.values)}.", hint)
    return setting.values[0]


def word_of(value: tree.Expression) -> str | None:
    return keyword(value.text) if isinstance(value, tree.Name) else None


def label_of(written: tree.Expression) -> str | None:
    """A label is a bare name, a number or quoted text."""
    match written:
        case tree.Name(text) | tree.Text(text):
            return text
        case tree.Number(value):
            return number_text(value)
        case tree.Unary("-", tree.Number(value)):
            return number_text(-value)
    return None


def choice(options: Mapping[str, T]) -> Reader[T]:
    """One bare word, never looked up as a name."""

    def read(setting: tree.Entry, _: Scope) -> T:
        value = only_value(setting)
        if (word := word_of(value)) is not None and word in options:
            return options[word]
        written = print_expression(value)
        near = word_hint(written, options) or suggestion(written, options)
        hint = f"{near} It may be {listing(options, 'or')}.".strip()
        raise BadValue(f"`{setting.name.text}` can't be `{written}`.", hint)

    return Reader(", ".join(f"`{word}`" for word in options), read, tuple(options), values=tuple(options.values()))


def constant(sort: Accepts[T]) -> Reader[T]:
    return Reader(
        sort.description, lambda setting, scope: scope.constant(only_value(setting), sort, f"`{setting.name.text}`")
    )


def _names(setting: tree.Entry, _: Scope) -> tuple[tree.Name, ...]:
    names = tuple(value for value in setting.values if isinstance(value, tree.Name))
    if len(names) < len(setting.values):
        raise BadValue(
            f"`{setting.name.text}` takes names, with commas between them.", "Any name may go in backquotes."
        )
    return names


NAMES = Reader("names", _names)


def _gaps(setting: tree.Entry, scope: Scope) -> tuple[float, ...]:
    numbers = (scope.constant(each, accepts.KNOWN, "`missing`") for each in setting.values)
    return tuple(each for each in numbers if each is not None)


GAPS: Setting[tuple[float, ...]] = Setting("missing", Reader("numbers", _gaps), (), "Codes for a missing value.")


def method_setting(name: str, table: Mapping[str, Any], help: str) -> Setting[Any]:
    """A setting such as `crossover: pmx(rate: 0.9)`.

    A method is a dataclass of numbers, and raises ValueError for bad ones.
    """

    def read(setting: tree.Entry, scope: Scope) -> Any:
        value = only_value(setting)
        called, arguments = tree.as_call(value)
        if (word := word_of(called)) is None or word not in table:
            written = print_expression(called)
            hint = f"{suggestion(written, table)} It may be {listing(table, 'or')}.".strip()
            raise BadValue(f"`{name}` can't be `{written}`.", hint)
        signature = Signature(
            tuple(Parameter(each.name, accepts.KNOWN, each.default) for each in fields(table[word])), ANY
        )
        given = {
            parameter.name: scope.constant(arguments[place].value, accepts.KNOWN, f"`{parameter.name}`")
            for parameter, place in match_arguments(word, signature, tree.argument_names(arguments))
            if place is not None
        }
        try:
            return None if None in given.values() else table[word](**given)
        except ValueError as error:
            raise BadValue(f"{str(error).capitalize()}.") from error

    return Setting(name, Reader(", ".join(f"`{word}`" for word in table), read, tuple(table)), None, help)
