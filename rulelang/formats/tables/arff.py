"""Weka's ARFF: dense and sparse rows, quoting, strings, dates and row weights. KEEL's files are a dialect of it."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from rulelang.errors import ModelError
from rulelang.formats.tables.columns import conformed
from rulelang.formats.tables.dates import days_of
from rulelang.formats.tables.request import TableRequest, verify_size
from rulelang.formats.tables.texts import Cells, Place
from rulelang.formats.tables.times import verify_zones
from rulelang.stdlib.data.labels import folded
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.limits import MOST_TABLE_CELLS
from rulelang.support.source import Diagnostic
from rulelang.support.wording import counted, suggestion

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},'"]|[^\s{{}},%'"][^\s{{}},%]*+""")
_NEEDS_TOKENS = re.compile(r"""['"%{}\s]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|[-+]?Infinity|NaN")
# Java's letters for the parts of a date, each by how its run starts.
_JAVA_TO_C = "yyy%Y yy%y y%Y MMMM%B MMM%b M%m d%d D%j H%H h%I m%M s%S S%f a%p EEEE%A E%a Z%z X%z z%Z"
_DATE_PARTS = {pair[:-2]: pair[-2:] for pair in _JAVA_TO_C.split()}
_ZERO = "{"  # stands for a value that a sparse row leaves out; no token that is a value looks like it


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    labels: tuple[str, ...] = ()
    pattern: str = ""  # a date's, for `strptime`


def read_arff(content: bytes, path: str, request: TableRequest) -> Table:
    lines = ((number, line.strip()) for number, line in enumerate(re.split("\r\n?|\n", request.text(content, path)), 1))
    attributes, inputs, outputs = _attributes(lines, path)
    width = len(attributes)
    numbers, texts = array("q"), []
    for number, line in lines:
        if line and line[0] != "%":
            numbers.append(number)
            texts.append(line)
            if len(texts) * width > MOST_TABLE_CELLS:
                verify_size(len(texts), width, f"{path}:{number}")

    def place(row: int) -> str:
        return f"{path}:{numbers[row]}"

    names = request.names([each.name for each in attributes], path)
    body = _Body(width)
    for row, line in enumerate(texts):
        body.add(row, line, place)
    columns: list[Column] = []
    for index, name in enumerate(names):
        columns += conformed(_column(attributes[index], body.cells(index, name, place)), place, request)
    target = next((name for name, each in zip(names, attributes, strict=True) if [each.name] == outputs), None)
    table = Table(tuple(columns), target, weights=None if set(body.weights) <= {1.0} else np.array(body.weights))
    if not inputs or request.wanted:
        return table
    # A column that KEEL does not list is no input, unless the model names it. A formula can still read it.
    unlisted = {name for name, each in zip(names, attributes, strict=True) if each.name not in inputs}
    return table.set_aside(unlisted - {target, *request.columns})


class _Body:
    """The values as written. What sparse rows leave out takes no room."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.weights: list[float] = []
        self.dense_rows = array("q")
        self.dense: list[str] = []  # row after row
        self.sparse: defaultdict[int, dict[int, str]] = defaultdict(dict)  # by column and row

    def add(self, row: int, line: str, place: Place) -> None:
        values: list[str] | dict[int, str] = line.split(",")
        weight = 1.0
        if len(values) != self.width or _NEEDS_TOKENS.search(line):
            values, weight = _row(line, self.width, str(place(row)))
        self.weights.append(weight)
        if isinstance(values, list):
            self.dense_rows.append(row)
            self.dense += values
        else:
            for index, value in values.items():
                self.sparse[index][row] = value

    def cells(self, index: int, name: str, place: Place) -> Cells:
        dense, sparse = self.dense[index :: self.width], self.sparse[index]
        if len(dense) == len(self.weights):
            return Cells.of(name, dense, place)
        has_zeros = len(dense) + len(sparse) < len(self.weights)
        written = Cells.of(name, [*dense, *sparse.values(), *[_ZERO] * has_zeros], place)
        codes = np.full(len(self.weights), len(written.texts) - 1)
        codes[[*self.dense_rows, *sparse]] = written.codes[: len(dense) + len(sparse)]
        return replace(written, codes=codes)


def _tokens(line: str, place: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise ModelError(Diagnostic(place, "A quote opens in this line and does not close."))
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    # Java escapes a character beyond U+FFFF in two halves.
    return _ESCAPE.sub(_unescaped, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return _ESCAPES.get(code, code) if len(code) == 1 else chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


def _attributes(lines: Iterator[tuple[int, str]], file: str) -> tuple[list[_Attribute], list[str], list[str]]:
    """Reads up to and including `@data`. With the attributes come the names that KEEL lists as inputs and outputs."""
    attributes: list[_Attribute] = []
    inputs: list[str] = []
    outputs: list[str] = []
    for number, line in lines:
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        place = f"{file}:{number}"
        keyword, *rest = _tokens(line, place)
        if keyword.lower() in ("@input", "@inputs", "@output", "@outputs"):
            (inputs if keyword.lower().startswith("@in") else outputs).extend(_listed(rest, attributes, place))
            continue
        is_open = "{" in rest and "}" not in rest
        while is_open:  # a long list of labels may go on over several lines
            _, line = next(lines, (0, "@"))
            if line.startswith("@"):
                raise ModelError(Diagnostic(place, "This list of labels has no closing `}`."))
            rest += (more := _tokens(line, place))
            is_open = "}" not in more
        if keyword.lower() == "@data" and attributes and not rest:
            return attributes, inputs, outputs
        if keyword.lower() != "@attribute" or len(rest) < 2:
            hint = "An ARFF file has `@relation NAME`, a line `@attribute NAME TYPE` for each column, and `@data`."
            raise ModelError(Diagnostic(place, "This line does not declare an attribute.", hint))
        verify_size(0, len(attributes) + 1, place)
        attributes.append(_attribute(_unquoted(rest[0]), rest[1:], place))
    raise ModelError(Diagnostic(file, "This ARFF file has no `@data` line."))


def _listed(tokens: list[str], attributes: Sequence[_Attribute], place: str) -> Iterator[str]:
    """A slip in a name must not leave its column out."""
    names = {folded(each.name): each.name for each in attributes} | {each.name: each.name for each in attributes}
    for written in map(_unquoted, _values(tokens, None)):
        if (name := names.get(written, names.get(folded(written)))) is None:
            hint = suggestion(written, [each.name for each in attributes])
            raise ModelError(Diagnostic(place, f"No attribute above is called `{written[:40]}`.", hint))
        yield name


def _attribute(name: str, tokens: list[str], place: str) -> _Attribute:
    kind = tokens[0].lower().partition("[")[0]  # old files give a range, as in `integer [0,9]`
    if kind == "{":
        labels = tuple(map(_unquoted, _values(tokens[1 : tokens.index("}")], None)))
        if len(set(labels)) < len(labels):
            raise ModelError(Diagnostic(place, f"`{name}` lists a label twice."))
        return _Attribute(name, "nominal", labels)
    if kind in ("numeric", "real", "integer", "string"):
        return _Attribute(name, "string" if kind == "string" else "numeric")
    if kind == "date":
        written = " ".join(_unquoted(token) for token in tokens[1:] if token != "{").partition(" }")[0]
        return _Attribute(name, "date", pattern=re.sub(r"'([^']*)'|([A-Za-z])\2*|%", _date_part, written))
    hint = "A type is `numeric`, `string`, `date` or labels in braces. A name with spaces needs quotes."
    raise ModelError(Diagnostic(place, f"`{name}` has the type `{tokens[0][:40]}`, which can't be read.", hint))


def _date_part(match: re.Match[str]) -> str:
    if not match[2]:
        return (match[1] or match[0][0]).replace("%", "%%")
    return next((code for start, code in _DATE_PARTS.items() if match[0].startswith(start)), match[0])


def _values(tokens: Sequence[str], count: int | None) -> list[str]:
    """Commas or spaces part values. Unless that gives `count` of them, spaces between commas belong to a value."""
    values = [token for token in tokens if token != ","]
    if "," not in tokens or len(values) == count or any(token[0] in "'\"" for token in values):
        return values
    return [value.strip() for value in " ".join(tokens).strip(", ").split(",") if count or value.strip()]


def _row(line: str, width: int, place: str) -> tuple[list[str] | dict[int, str], float]:
    tokens, weight = _tokens(line, place), 1.0
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        weight = float(tokens[-2]) if _NUMBER.fullmatch(tokens[-2]) else -1
        if not 0 <= weight < np.inf:
            raise ModelError(
                Diagnostic(place, f"A row's weight must be a number of 0 or more, not `{tokens[-2][:40]}`.")
            )
        del tokens[-4 if tokens[-4] == "," else -3 :]
    is_sparse = tokens[:1] == ["{"] and tokens[-1] == "}"
    tokens = tokens[1:-1] if is_sparse else tokens
    if "{" in tokens or "}" in tokens:
        raise ModelError(Diagnostic(place, "The braces in this row enclose neither a sparse row nor a weight."))
    if not is_sparse:
        row = _values(tokens, width)
        if len(row) != width:
            message = f"This row has {counted(len(row), 'value')}, but there are {counted(width, 'attribute')}."
            raise ModelError(Diagnostic(place, message, "Write `?` for a missing value."))
        return row, weight
    pairs, given = [token for token in tokens if token != ","], dict[int, str]()
    for index, value in zip(pairs[::2], [*pairs[1::2], ""], strict=False):
        if not (value and index.isdecimal() and len(index) < 10 and int(index) < width and int(index) not in given):
            hint = f"A sparse row has pairs such as `{{0 1.5, 3 yes}}`, with each index from 0 to {width - 1} at most once."
            raise ModelError(Diagnostic(place, f"`{index[:40]} {value[:40]}` is not an index with its value.", hint))
        given[int(index)] = value
    return given, weight


def _column(attribute: _Attribute, cells: Cells) -> Column:
    texts = [
        None if token in ("?", "", "<null>") else "" if token == _ZERO else _unquoted(token) for token in cells.texts
    ]
    if attribute.kind == "string":
        column = Column.of_labels(cells.name, texts, "text")
        return replace(column, values=column.values[cells.codes])
    labels = {label: float(code) for code, label in enumerate(attribute.labels)}
    values = np.zeros(len(texts))
    for code, text in enumerate(texts):
        if cells.texts[code] != _ZERO:
            value = np.nan if text is None else labels.get(text) if labels else _number(text, attribute)
            if value is None:
                noun = {"nominal": "one of its labels", "date": "a date in its format"}.get(attribute.kind, "a number")
                raise ModelError(cells.diagnostic(code, f"is not {noun}", suggestion(text or "", labels, "They are")))
            values[code] = value
    if attribute.kind == "date":
        verify_zones(cells, cells.texts, values)
    if attribute.kind == "nominal":
        return Column(cells.name, values[cells.codes], "nominal", attribute.labels)
    return Column(cells.name, values[cells.codes], is_date=attribute.kind == "date")


def _number(text: str, attribute: _Attribute) -> float | None:
    if attribute.kind == "numeric":
        return float(text) if _NUMBER.fullmatch(text) else None
    if attribute.kind == "date":
        with suppress(ValueError, re.error):
            return days_of(_moment(text, attribute.pattern) if attribute.pattern else datetime.fromisoformat(text))
    return None


def _moment(text: str, pattern: str) -> datetime:
    """As Java reads it: 1970 if no year is given, `S` counts milliseconds, and `yy` is at most 20 years ahead."""
    if "%f" in pattern:
        runs = list(re.finditer(r"\d+", text))
        place = len(re.findall("%[YymdjHIMS]", pattern.partition("%f")[0]))
        if place < len(runs) and len(runs[place][0]) < 3:
            text = text[: runs[place].start()] + runs[place][0].zfill(3) + text[runs[place].end() :]
    if "%y" not in pattern.lower():
        text, pattern = f"1970 {text}", f"%Y {pattern}"
    moment = datetime.strptime(text, pattern)
    if "%y" in pattern:
        today = datetime.now()
        is_later = moment.timetuple()[1:6] >= today.timetuple()[1:6]
        last = today.year + 20 - is_later
        moment = moment.replace(year=last - (last - moment.year) % 100)
    return moment
