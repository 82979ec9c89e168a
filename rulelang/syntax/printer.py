"""A syntax tree to tidy text that reads back as the same tree."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, repeat, zip_longest

from rulelang.support.source import screen_width
from rulelang.support.wording import number_text
from rulelang.syntax import tree
from rulelang.syntax.words import normal, write_name, write_text

WIDTH = 120
INDENT = "  "

# How tightly each form binds.
_CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _RANGE, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(11)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


def print_model(body: tree.Body) -> str:
    return "".join(f"{line}\n" for line in _body_lines(body, 0))


def print_declaration(declaration: tree.Declaration) -> str:
    """Without the comments and blank lines around it."""
    return print_model(tree.Body((replace(declaration, layout=tree.Layout()),))).rstrip()


def print_expression(expression: tree.Expression, at_least: int = _CONDITIONAL) -> str:
    text, binding = _expression(expression)
    return text if binding >= at_least else f"({text})"


def _expression(expression: tree.Expression) -> tuple[str, int]:
    show = print_expression
    match expression:
        case tree.Number(value):
            written = expression.span.text
            text = written if _spells(written, value) else number_text(value)
            return text, _SIGN if value < 0 else _ATOM
        case tree.Text(value):
            return write_text(value), _ATOM
        case tree.Name(text):
            spelled = expression.span.text.strip("`")  # the author's `m²` is not to become `m2`
            return write_name(spelled if normal(spelled) == text else text), _ATOM
        case tree.Unknown(name):
            return f"?{name}", _ATOM
        case tree.Group(inner):
            return f"({show(inner)})", _ATOM
        case tree.Unary("not", operand):
            return f"not {show(operand, _NOT)}", _NOT
        case tree.Unary(sign, operand):
            return f"{sign}{show(operand, _SIGN)}", _SIGN
        case tree.Chain((base, exponent), ("^",)):
            return f"{show(base, _ATOM)}^{show(exponent, _SIGN)}", _POWER
        case tree.Chain():
            return " ".join(_links(expression)), _BINDING.get(expression.operators[0], _COMPARISON)
        case tree.Is(subject, hedges, term) | tree.IsValue(subject, hedges, term):
            words = (each.text if each.text == "not" else show(each) for each in hedges)
            return " ".join([show(subject), "is", *words, show(term, _SUM)]), _COMPARISON
        case tree.Range(low, high):
            start, end = show(low, _SUM), show(high, _SUM)
            return f"{start}{' ' * start.endswith('.')}..{' ' * end.startswith('.')}{end}", _RANGE
        case tree.Conditional(condition, chosen, otherwise):
            return f"if {show(condition)} then {show(chosen)} else {show(otherwise)}", _CONDITIONAL
        case tree.Vector(items):
            return f"[{_listed(items)}]", _ATOM
        case tree.Comprehension(element, name, source):
            return f"[{show(element)} for {show(name)} in {show(source)}]", _ATOM
        case tree.Set(items):
            return f"{{{_listed(items)}}}", _ATOM
        case tree.Member(owner, name):
            gap = " " * isinstance(owner, tree.Number)  # or the dot would be read as its decimal point
            return f"{show(owner, _ATOM)}{gap}.{show(name)}", _ATOM
        case tree.Call(function, arguments):
            return f"{show(function, _ATOM)}({', '.join(map(_argument, arguments))})", _ATOM
        case tree.Slice(start_at, stop, stride):
            return ":".join(
                show(part) if part else "" for part in (start_at, stop, stride)[: 3 if stride else 2]
            ), _ATOM
        case tree.Index(owner, subscripts):
            return f"{show(owner, _ATOM)}[{_listed(subscripts)}]", _ATOM
    raise AssertionError(expression)


def _spells(written: str, value: float) -> bool:
    """Whether the author's spelling, such as `1e-4`, still stands for this value."""
    try:
        return written[0] in "0123456789." and "_" not in written and float(written) == value
    except (ValueError, IndexError):
        return False


def _links(chain: tree.Chain) -> list[str]:
    """The first operand, then each of the others with its operator."""
    tighter = _BINDING.get(chain.operators[0], _COMPARISON) + 1
    first, *others = map(print_expression, chain.operands, repeat(tighter))
    return [first, *(f"{operator} {operand}" for operator, operand in zip(chain.operators, others, strict=True))]


def _argument(argument: tree.Argument) -> str:
    value = print_expression(argument.value)
    return f"{print_expression(argument.name)}: {value}" if argument.name else value


def _listed(expressions: Sequence[tree.Expression]) -> str:
    return ", ".join(map(print_expression, expressions))


def _part(prefix: str, expression: tree.Expression | None, at_least: int = _CONDITIONAL) -> str:
    return prefix + print_expression(expression, at_least) if expression else ""


def statement_parts(statement: tree.Statement) -> tuple[str, tree.Body | None, str]:
    """The text before a statement's body, the body if it has one, and the text after."""
    match statement:
        case tree.Entry(name, values):
            return f"{print_expression(name)}: {_listed(values)}", None, ""
        case tree.Declaration(keyword, _, size, parameters, domain, value, by, body):
            text = f"{print_expression(keyword)} {print_expression(statement.target)}"
            text += f"[{_listed(size)}]" if size else ""
            text += f"({_listed(parameters)})" if parameters is not None else ""
            if keyword.text in ("param", "state", "input") and domain:
                text += _part(" = ", value, _RANGE) + _part(" in ", domain, _RANGE)
            else:
                text += _part(" in ", domain, _RANGE) + _part(" = ", value)
            return text + (f" by {_listed(by)}" if by else ""), body, ""
        case tree.Section(keyword, body):
            return print_expression(keyword), body, ""
        case tree.Definition(target, value, is_derivative):
            return print_expression(target, _ATOM) + "'" * is_derivative + _part(" = ", value), None, ""
        case tree.Rule(condition):
            return f"if {print_expression(condition, _OR)} {_consequence(statement)}", None, ""
        case tree.Command(word, values, tolerance):
            return f"{word} {_listed(values)}{_part(' within ', tolerance)}", None, ""
        case tree.Use(path, alias):
            return f"use {print_expression(path)}{_part(' as ', alias)}", None, ""
        case tree.Row(cells):
            return f"| {' | '.join(cell.value for cell in cells)} |", None, ""
        case tree.Branch(tests, outcome, weight):
            left = ", ".join(f"{test.operator or ''} {print_expression(test.value, _RANGE)}".strip() for test in tests)
            right, inner, _ = (
                statement_parts(outcome) if isinstance(outcome, tree.Declaration) else (_part("", outcome), None, "")
            )
            return f"{left} -> {right}", inner, _part(" with ", weight)
    return statement.span.text, None, ""


def _consequence(rule: tree.Rule) -> str:
    # `then a or b` is a mistake, but one for `check` to explain, so it must read back as it was.
    is_loose = any(_expression(each)[1] < _NOT for each in rule.conclusions)
    conclusions = (", " if is_loose else " and ").join(map(print_expression, rule.conclusions))
    return f"then {conclusions}{_part(' with ', rule.weight)}"


def _one_line(statement: tree.Statement) -> str | None:
    head, body, tail = statement_parts(statement)
    if body is None:
        return head + tail
    has_comments = body.opening or any(body.closing) or any(each.layout != tree.Layout() for each in body.statements)
    if not body.inline or has_comments:
        return None
    inner = [_one_line(each) for each in body.statements]
    if None in inner:
        return None
    return f"{head} {{ {'; '.join(filter(None, inner))} }}{tail}" if inner else f"{head} {{}}{tail}"


def _statement_lines(statement: tree.Statement, depth: int) -> list[str]:
    if isinstance(statement, tree.Broken):
        return [statement.span.text]
    room = WIDTH - len(INDENT) * depth
    line = _one_line(statement)
    if line is not None and len(line) <= room:
        return [line]
    head, body, tail = statement_parts(statement)
    if body is not None:
        inner = [line and INDENT + line for line in _body_lines(body, depth + 1)]
        return [_commented(f"{head} {{", body.opening), *inner, f"}}{tail}"]
    if isinstance(statement, tree.Rule):
        condition = statement.condition
        is_list = isinstance(condition, tree.Chain) and condition.operators[0] in ("and", "or")
        first, *others = (
            _links(condition) if isinstance(condition, tree.Chain) and is_list else [_part("", condition, _OR)]
        )
        return [*_filled([f"if {first}", *others], room), INDENT + _consequence(statement)]
    return [head + tail] if isinstance(statement, tree.Row) else _filled(_pieces(head + tail), room)


def _pieces(line: str) -> Iterator[str]:
    """The line, cut after each comma that is not in quotes. A statement goes on after a comma."""
    start, quote = 0, ""
    for position, letter in enumerate(line):
        if letter in '"`' and quote in ("", letter):
            quote = "" if quote else letter
        elif letter == "," and not quote:
            yield line[start : position + 1]
            start = position + 2
    yield line[start:]


def _filled(pieces: Iterator[str] | list[str], room: int) -> list[str]:
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + 1 + len(piece) <= room and not lines[-1].endswith("],"):
            lines[-1] += f" {piece}"
        else:
            lines.append(INDENT + piece if lines else piece)
    return lines


def _padded(text: str, width: int) -> str:
    return text + " " * (width - screen_width(text))


def _commented(line: str, comment: str) -> str:
    return f"{line}    {comment}" if comment else line


def _aligned(run: list[tree.Statement], depth: int) -> list[list[str]]:
    """The lines of each of a run of like statements, with a table's pipes and a variable's `=` signs in columns."""
    rows = [[cell.value for cell in each.cells] for each in run if isinstance(each, tree.Row)]
    if rows:
        widths = [max(map(screen_width, column)) for column in zip_longest(*rows, fillvalue="")]
        return [[f"| {' | '.join(map(_padded, row, widths))} |"] for row in rows]
    printed = [_statement_lines(each, depth) for each in run]
    targets = [
        print_expression(each.target) for each in run if isinstance(each, tree.Definition) and not each.is_derivative
    ]
    if depth > 1 and len(targets) == len(run):
        width = max(map(screen_width, targets))
        for target, lines in zip(targets, printed, strict=True):
            lines[0] = _padded(target, width) + lines[0].removeprefix(target)
    return printed


def _body_lines(body: tree.Body, depth: int) -> list[str]:
    noted: list[tuple[str, str]] = []  # each line, and the comment beside it
    for _, like in groupby(body.statements, type):
        run = list(like)
        for statement, (*first, last) in zip(run, _aligned(run, depth), strict=True):
            noted += [*((line, "") for line in (*statement.layout.above, *first)), (last, statement.layout.beside)]
    lines: list[str] = []
    for _, neighbours in groupby(noted, lambda each: bool(each[1]) and "\n" not in each[0]):
        column = list(neighbours)
        width = max(screen_width(line) for line, _ in column)
        for line, comment in column:
            has_room = comment and "\n" not in line and len(INDENT) * depth + width + len(comment) < WIDTH
            lines.append(_commented(_padded(line, width) if has_room else line, comment))
    lines += body.closing
    while lines and not lines[-1]:
        lines.pop()
    return lines[1:] if lines[:1] == [""] else lines
