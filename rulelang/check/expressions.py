"""Resolves the names in an expression and works out its type."""

import re
from contextlib import suppress
from itertools import pairwise

from rulelang.check.elsewhere import value_hint
from rulelang.check.scope import Scope
from rulelang.errors import Error
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.blocks import homeless_state
from rulelang.ir.builtins import Builtin
from rulelang.ir.declarations import Module, Symbol
from rulelang.ir.tables import TABLE
from rulelang.ir.types import ANY, LABEL, MATRIX, NUMBER, RANGE, TRUTH, VECTOR, BadValue, Signature, Type, widest
from rulelang.ir.values import type_of
from rulelang.stdlib.limits import MOST_OPERATIONS
from rulelang.support.source import Span
from rulelang.support.wording import listing, suggestion
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression

_SCALARS = ("number", "truth", "label")
_DATE_TEXT = re.compile(r'"\d+[-./]\d+[-./]\d+')
_COMPARABLE = (*_SCALARS, "vector", "matrix", ANY.name)


def check_expression(written: tree.Expression, scope: Scope) -> ir.Expression:
    span = written.span
    match written:
        case tree.Number(value):
            return ir.Literal(NUMBER, span, value)
        case tree.Text(text):
            return ir.Literal(LABEL, span, text)
        case tree.Name() | tree.Member():
            found = _lookup(written, scope)
            if isinstance(found, Module):
                return _invalid(scope, span, "This names a whole file.", f"Name something in it: `{span.text}.NAME`.")
            return found
        case tree.Group(inner):
            return check_expression(inner, scope)
        case tree.Unary(operator, operand):
            sort, scalar = (accepts.TRUTHS, TRUTH) if operator == "not" else (accepts.NUMERIC, NUMBER)
            checked = scope.expression(operand, sort, f"What follows `{operator}`")
            return ir.Unary(widest([checked.type], scalar), span, operator, operands=(checked,))
        case tree.Chain():
            return _chain(written, scope)
        case tree.Range(low, high):
            ends = tuple(scope.expression(end, accepts.NUMBER, "The end of a range") for end in (low, high))
            return ir.Range(RANGE, span, operands=ends)
        case tree.Conditional():
            return _conditional(written, scope)
        case tree.Vector(items) | tree.Set(items):
            return _vector([check_expression(item, scope) for item in items], span, scope)
        case tree.Comprehension():
            return _comprehension(written, scope)
        case tree.Call():
            return _call(written, scope)
        case tree.Index():
            return _index(written, scope)
        case tree.Slice(start, stop, stride):
            parts = tuple(
                scope.expression(part, accepts.WHOLE, "A slice's limit") if part else ir.Literal(ANY, span, None)
                for part in (start, stop, stride)
            )
            return ir.Slice(VECTOR, span, operands=parts)
        case tree.Is() | tree.IsValue():
            return _invalid(scope, span, "`is` belongs in a rule.", "Compare with `==`, or use `membership(term, x)`.")
    return _invalid(scope, span, "A name with `?` belongs in a logic rule.")


def _invalid(scope: Scope, span: Span, message: str, hint: str = "") -> ir.Expression:
    scope.error(span, message, hint)
    return ir.Invalid(ANY, span)


def _lookup(written: tree.Expression, scope: Scope) -> ir.Expression | Module:
    if isinstance(written, tree.Name):
        return _name(written, scope)
    if not isinstance(written, tree.Member):
        return check_expression(written, scope)
    owner, name = _lookup(written.owner, scope), written.name
    known = owner.names if isinstance(owner, Module) else owner.type.members
    if isinstance(owner, Module):
        if name.text in known:
            return _reference(owner.names[name.text], written.span, scope)
    elif name.text in known or owner.type.is_open:
        return ir.Member(owner.type.members.get(name.text, ANY), written.span, name.text, operands=(owner,))
    what = "" if isinstance(owner, Module) or known else f"is {owner.type}, which "
    scope.unknown(name, f"`{print_expression(written.owner)}` {what}has no `{name.text}`.", known, "It has")
    return ir.Invalid(ANY, written.span)


def _name(name: tree.Name, scope: Scope) -> ir.Expression | Module:
    library = scope.checker.library
    if name.text in scope.names:
        return ir.Local(scope.names[name.text], name.span, name.text)
    if name.text in scope.module.names:
        return _reference(scope.module.names[name.text], name.span, scope)
    if (builtin := library.builtin(name.text)) is not None:
        return ir.Literal(type_of(builtin), name.span, builtin)
    if scope.module.is_partial or scope.checker.found.is_full:
        scope.give_up()
    elif name.text == "t" and scope.owns_state and "t" not in scope.module.doubtful:
        hint = "Only a simulation knows the time. Declare `input t` here, and wire `SYSTEM.t = t` there."
        scope.error(name.span, "Nothing is called `t`.", hint)
    elif name.text == "dt" and scope.owns_state and "dt" not in scope.module.doubtful:
        scope.error(name.span, "Nothing is called `dt`.", "It is the system's period: add one, such as `period: 0.01`.")
    elif name.text == "s" and scope.owns_state and "s" not in scope.module.doubtful and "S" not in scope.names:
        hint = "It exists only in the first value of `transfer`, as in `transfer(1 / (5 * s + 1), u)`."
        scope.error(name.span, "Nothing is called `s`.", hint)
    elif _is_from_elsewhere(name.text, scope):
        scope.error(name.span, f"Nothing is called `{name.text}`.", value_hint(name.text))
    else:
        scope.unknown(
            name, f"Nothing is called `{name.text}`.", [*library.builtins(), *scope.module.names, *scope.names]
        )
    return ir.Invalid(ANY, name.span)


def _is_from_elsewhere(name: str, scope: Scope) -> bool:
    """Unless it is one of the author's own names in another case, as `power` is `Power`."""
    own = (each.casefold() for each in (*scope.module.names, *scope.names))
    return bool(value_hint(name)) and name not in scope.module.doubtful and name not in own


def _reference(target: Symbol | Module, span: Span, scope: Scope) -> ir.Expression | Module:
    if isinstance(target, Module):
        return target
    return ir.Global(target.type, span, target) if scope.checker.use(target, span, scope) else ir.Invalid(ANY, span)


def _chain(chain: tree.Chain, scope: Scope) -> ir.Expression:
    operator = chain.operators[0]
    if operator in ("and", "or"):
        operands = tuple(
            scope.expression(each, accepts.TRUTHS, f"Each side of `{operator}`") for each in chain.operands
        )
        return ir.Logical(widest([each.type for each in operands], TRUTH), chain.span, operator, operands=operands)
    if operator in "+-*/^":
        operands = tuple(scope.expression(each, accepts.NUMERIC, "A value in arithmetic") for each in chain.operands)
        return ir.Arithmetic(widest([each.type for each in operands]), chain.span, chain.operators, operands=operands)
    verify_plain_chain(chain, scope)
    operands = tuple(check_expression(each, scope) for each in chain.operands)
    pairs = zip(chain.operators, pairwise(operands), strict=True)
    if not all(_can_compare(operator, left, right, scope) for operator, (left, right) in pairs):
        return ir.Invalid(ANY, chain.span)
    compared = operands[:1] if operator == "in" else operands
    return ir.Comparison(
        widest([each.type for each in compared], TRUTH), chain.span, chain.operators, operands=operands
    )


def verify_plain_chain(chain: tree.Chain, scope: Scope) -> None:
    """C and MATLAB compare two truths in `x > 0 == y > 0`, but a chain compares `0` with `y`."""
    signs = chain.operators
    if len(signs) > 1 and ("!=" in signs or 0 < signs.count("==") < len(signs)):
        message = "These comparisons can be read in two ways. As they stand, each value is compared with the next."
        hint = "To compare truths, put each in brackets: `(x > 0) == (y > 0)`. Or join the comparisons with `and`."
        _doubt(chain.span, message, hint, scope)


def _doubt(span: Span, message: str, hint: str, scope: Scope) -> None:
    """A file gets a warning, since a saved model must always open. Nobody would see one about a host's expression."""
    is_from_host = scope.owner is None and span.source is not scope.module.source
    (scope.error if is_from_host else scope.warn)(span, message, hint)


def _can_compare(operator: str, left: ir.Expression, right: ir.Expression, scope: Scope) -> bool:
    span, names = left.span.to(right.span), {left.type.name, right.type.name}
    if operator == "in":
        if right.type.name not in ("range", "vector", ANY.name):
            scope.error(right.span, f"`in` needs a range or a set, but this is {right.type}.")
            return False
        if isinstance(right, ir.Range) and not any(isinstance(each, ir.Global) for each in right.walk()):
            _verify_rising(right, scope)  # One that constants give may be empty on purpose.
        for item in right.operands if isinstance(right, ir.Vector) else ():
            verify_label(item, left.type.labels, scope)
    elif not names <= set(_COMPARABLE) or ("label" in names and names & {"number", "truth"}):
        scope.error(span, f"{str(left.type).capitalize()} can't be compared with {right.type}.")
        return False
    elif "label" in names and operator not in ("==", "!="):
        days = [each.span.text for each in (left, right) if _DATE_TEXT.match(each.span.text)]
        hint = f"For a date, write `date({days[0]})`." if days else "Use `==`, `!=` or `in`."
        scope.error(span, f"Labels have no order, so `{operator}` can't compare them.", hint)
        return False
    verify_label(left, right.type.labels, scope)
    verify_label(right, left.type.labels, scope)
    return True


def _verify_rising(ends: ir.Range, scope: Scope) -> None:
    if (known := scope.probe(ends, accepts.ANYTHING)) and known.low > known.high:
        hint = f"Write `{accepts.described(known.high)}..{accepts.described(known.low)}`."
        _doubt(ends.span, "Nothing is in this range, which runs from high to low.", hint, scope)


def verify_label(expression: ir.Expression, labels: tuple[str, ...] | None, scope: Scope) -> None:
    """A misspelt label would never be equal, and nobody would know."""
    if (
        labels
        and isinstance(expression, ir.Literal)
        and isinstance(label := expression.value, str)
        and label not in labels
    ):
        scope.error(expression.span, f"`{label}` is not one of the labels here.", suggestion(label, labels, "They are"))


def _conditional(written: tree.Conditional, scope: Scope) -> ir.Expression:
    condition = scope.expression(written.condition, accepts.TRUTHS, "What follows `if`")
    chosen, otherwise = check_expression(written.chosen, scope), check_expression(written.otherwise, scope)
    names = {chosen.type.name, otherwise.type.name}
    if len(names) > 1 and ANY.name not in names and not (names & {"vector", "matrix"} and names <= set(_COMPARABLE)):
        message = f"This is {otherwise.type}, but the value after `then` is {chosen.type}."
        return _invalid(scope, otherwise.span, message, "Both must be of one type.")
    scalar = Type(chosen.type.name) if chosen.type.name in _SCALARS else ANY
    result = widest([condition.type, chosen.type, otherwise.type], scalar)
    return ir.Conditional(result, written.span, operands=(condition, chosen, otherwise))


def _vector(items: list[ir.Expression], span: Span, scope: Scope) -> ir.Expression:
    typed = [item for item in items if item.type.name != ANY.name]
    for item in typed:
        if item.type.name not in (*_SCALARS, "vector"):
            return _invalid(scope, item.span, f"A vector can't hold {item.type}.")
        if item.type.name != typed[0].type.name:
            return _invalid(scope, item.span, f"This is {item.type}, but an earlier item is {typed[0].type}.")
    result = ANY if items and not typed else MATRIX if typed and typed[0].type.name == "vector" else VECTOR
    return ir.Vector(result, span, operands=tuple(items))


def _comprehension(written: tree.Comprehension, scope: Scope) -> ir.Expression:
    source, name = check_expression(written.source, scope), written.name.text
    if source.type.name not in ("vector", "matrix", ANY.name):
        hint = "For the whole numbers from 0 to n - 1, write `indexes(n)`." * (source.type.name in ("range", "number"))
        source = _invalid(scope, source.span, f"`for` needs a vector or a matrix, but this is {source.type}.", hint)
    element = check_expression(written.element, scope.with_names({name: VECTOR if source.type == MATRIX else ANY}))
    for part in element.walk():
        if isinstance(part, ir.Call) and (signature := part.operands[0].type.signature) and signature.has_state:
            message = f"`{part.operands[0].text}` has state, so a comprehension can't repeat it."
            return _invalid(scope, part.span, message, "Write a call for each item, and each will have its own state.")
    whole = _vector([element], written.span, scope)
    if isinstance(whole, ir.Invalid):
        return whole
    checked = ir.Comprehension(whole.type, written.span, name, _length(source, scope), operands=(source, element))
    if checked.cost() > MOST_OPERATIONS:
        message = f"This takes more than {MOST_OPERATIONS:,} operations."
        return _invalid(scope, written.span, message, "Arithmetic on a whole vector, such as `x^2`, counts as one.")
    return checked


def _length(source: ir.Expression, scope: Scope) -> int:
    """It is 1 where only the run can tell. An error is left to the run too, since a condition may skip this part."""
    if isinstance(source, ir.Vector):
        return len(source.operands)
    if scope.is_known(source):
        with suppress(Error, BadValue, TypeError):
            return len(scope.checker.evaluator.evaluate(source))
    return 1


def _callee(call: tree.Call, scope: Scope) -> ir.Expression:
    """A column called `date` does not hide `date("2024-01-31")`. But `gain(1 + x)` may be meant as a product."""
    function, values = check_expression(call.function, scope), [each.value for each in call.arguments]
    is_no_product = len(values) > 1 or any(isinstance(each, tree.Text) for each in values)
    if not (isinstance(function, ir.Local) and function.type.name in (*_SCALARS, "vector") and is_no_product):
        return function
    builtin = scope.checker.library.builtin(function.name)
    return function if builtin is None else ir.Literal(type_of(builtin), function.span, builtin)


def _call(call: tree.Call, scope: Scope) -> ir.Expression:
    function, called = _callee(call, scope), print_expression(call.function)
    if isinstance(function, ir.Literal) and isinstance(function.value, Builtin) and function.value.check:
        special: ir.Expression = function.value.check(call, scope)
        return special
    arguments = [check_expression(argument.value, scope) for argument in call.arguments]
    names = tuple(tree.argument_names(call.arguments))
    signature = function.type.signature
    if signature is None:
        if function.type.is_open:
            return ir.Call(ANY, call.span, names, operands=(function, *arguments))
        hint = {
            "number": "To multiply, write `*`.",
            "vector": "An index goes in square brackets, and starts at 0.",
        }.get(function.type.name)
        return _invalid(scope, function.span, f"`{called}` is {function.type}, which can't be called.", hint or "")
    with scope.reporting(call.span):
        if signature.has_state and not scope.owns_state:
            raise homeless_state(called)
        if names == (None,) and arguments[0].type.name == "table" and signature.columns is not None:
            return ir.Call(
                _on_table(called, signature, arguments[0], scope), call.span, names, operands=(function, *arguments)
            )
        given = []
        for parameter, position in match_arguments(called, signature, names):
            if position is not None and parameter.sort is accepts.PATH:
                arguments[position] = _path(call.arguments[position].value, scope)
            elif position is not None:
                arguments[position] = scope.fitting(
                    arguments[position], parameter.sort, f"`{parameter.name}` of `{called}`"
                )
                verify_label(arguments[position], parameter.labels, scope)
                given.append(arguments[position].type)
        result = signature.result if isinstance(signature.result, Type) else signature.result(given)
        checked = ir.Call(result, call.span, names, operands=(function, *arguments))
        if any(parameter.sort is accepts.PATH for parameter in signature.parameters):
            scope.probe(checked, accepts.ANYTHING)  # The file is thus read once, and now.
        return checked
    return ir.Invalid(ANY, call.span)


def _on_table(called: str, signature: Signature, table: ir.Expression, scope: Scope) -> Type:
    """The type of a block's answers to the columns that are named as its inputs."""
    known = scope.probe(table, TABLE)  # It may keep ignored columns, which its type does not show.
    columns = [*table.type.members, *(each.name for each in (known.aside if known else ()))]
    if lacking := [name for name in signature.columns or () if name not in columns]:
        message = f"`{table.text}` has no column {listing(lacking, 'or')}, which `{called}` needs."
        raise BadValue(message, suggestion(lacking[0], columns, "It has"))
    result = signature.result
    given = [VECTOR if each.name in (signature.columns or ()) else MATRIX for each in signature.parameters]
    return result if isinstance(result, Type) else result(given)


def _path(written: tree.Expression, scope: Scope) -> ir.Expression:
    name = scope.constant(written, accepts.TEXT, "A file's name")
    if name is None:
        return ir.Invalid(ANY, written.span)
    if "\0" in name:
        return _invalid(scope, written.span, "No file can have this name.")
    path = scope.module.source.locate(name)
    scope.checker.files.append(path)
    return ir.Literal(LABEL, written.span, path)


def _index(index: tree.Index, scope: Scope) -> ir.Expression:
    owner = check_expression(index.owner, scope)
    subscripts = [scope.expression(each, accepts.NUMERIC, "An index") for each in index.subscripts]
    if owner.type.name not in ("vector", "matrix", "table", ANY.name):
        return _invalid(scope, owner.span, f"This is {owner.type}, which has no elements to pick from.")
    is_selection = owner.type.name == "vector" and [each.type.name for each in subscripts] == ["vector"]
    return ir.Index(VECTOR if is_selection else ANY, index.span, operands=(owner, *subscripts))
