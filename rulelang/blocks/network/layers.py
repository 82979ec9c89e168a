"""`layer` declarations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulelang.check.scope import Scope
from rulelang.check.settings import word_of
from rulelang.ir import accepts
from rulelang.ir.arguments import match_arguments
from rulelang.ir.types import ANY, REQUIRED, BadValue, Parameter, Signature
from rulelang.stdlib.learning.networks.activations import ACTIVATIONS, LINEAR, SOFTMAX, Activation, Array
from rulelang.stdlib.learning.networks.layers import INPUTS, LAYERS, Layer, Radial
from rulelang.stdlib.limits import MOST_IN_LAYER, MOST_LAYERS
from rulelang.support.source import Span
from rulelang.support.wording import listing, suggestion
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression

USAGE = "layer hidden = dense(10, tanh)"


def check_layers(declarations: Sequence[tree.Declaration], scope: Scope) -> tuple[Layer, ...] | None:
    """Gives the layers in the order written, or None after an error."""
    if len(declarations) > MOST_LAYERS:
        scope.error(declarations[MOST_LAYERS].name.span, f"A network has at most {MOST_LAYERS:,} layers.")
        return None
    names = [each.name.text for each in declarations]
    declared: dict[str, Span] = {}
    layers = []
    for place, declaration in enumerate(declarations):
        if declaration.name.text == INPUTS:
            scope.error(declaration.name.span, f"`{INPUTS}` stands for the network's inputs.", "Rename this layer.")
        elif scope.is_new(declaration.name, declared) and scope.has_form(declaration, USAGE, needs="value"):
            assert declaration.value
            with scope.reporting(declaration.value.span):
                if layer := _layer(names[place], declaration.value, [INPUTS, *names[:place]], names[place:], scope):
                    layers.append(layer)
    if len(layers) < len(declarations):
        return None
    read = {source for layer in layers for source in layer.sources}
    unread = [name for name in names[:-1] if name not in read]
    for name in unread:
        scope.error(declared[name], f"No later layer reads `{name}`.", "Name it in a `from:`, or remove it.")
    return None if unread else tuple(layers)


def _layer(name: str, value: tree.Expression, earlier: list[str], later: list[str], scope: Scope) -> Layer | None:
    called, arguments = tree.as_call(value)
    kind = LAYERS.get(word_of(called) or "")
    if kind is None:
        written = print_expression(called)
        hint = f"{suggestion(written, LAYERS)} It may be {listing(LAYERS, 'or')}.".strip()
        raise BadValue(f"A layer can't be `{written}`.", hint)
    needed = ["size"] if kind is Radial else ["size", "activation"]
    parameters = tuple(
        Parameter(each, accepts.ANYTHING, REQUIRED if each in needed else None)
        for each in (*needed, "from", *kind.array_names)
    )
    matched = match_arguments(
        kind.kind,
        Signature(parameters, ANY, positional=len(needed)),
        tree.argument_names(arguments),
    )
    given = {parameter.name: arguments[place].value for parameter, place in matched if place is not None}
    size = scope.constant(given["size"], accepts.whole_in(1, MOST_IN_LAYER), "A layer's size")
    activation = LINEAR if kind is Radial else _activation(given["activation"], scope)
    sources = _sources(given["from"], earlier, later, scope) if "from" in given else (earlier[-1],)
    arrays = {each: _numbers(given[each], each, scope) for each in kind.array_names if each in given}
    known = {each: array for each, array in arrays.items() if array is not None}
    if not (size and activation and sources) or len(known) < len(arrays):
        return None
    if activation is SOFTMAX and size == 1:
        raise BadValue("A `softmax` of one neuron is always 1.", "Use `sigmoid`, or a neuron for each class.")
    if "widths" in known and known["widths"].ndim == 0:
        known["widths"] = np.full(size, known["widths"])
    return kind(name, size, sources, activation, _with_lone_neuron_spelled_out(known, kind) if size == 1 else known)


def _with_lone_neuron_spelled_out(arrays: dict[str, Array], kind: type[Layer]) -> dict[str, Array]:
    """One neuron's `weights: [1, 1], bias: -1.5` can mean only `[[1, 1]]` and `[-1.5]`."""
    return {
        name: np.atleast_1d(array) if name == kind.array_names[1] else np.atleast_2d(array)
        for name, array in arrays.items()
    }


def _activation(written: tree.Expression, scope: Scope) -> Activation | None:
    if (activation := ACTIVATIONS.get(word_of(written) or "")) is None:
        text = print_expression(written)
        hint = f"{suggestion(text, ACTIVATIONS)} It may be {listing(ACTIVATIONS, 'or')}.".strip()
        scope.error(written.span, f"`{text}` is not an activation.", hint)
    return activation


def _sources(written: tree.Expression, earlier: list[str], later: list[str], scope: Scope) -> tuple[str, ...] | None:
    sources: list[str] = []
    for item in written.items if isinstance(written, tree.Vector) and written.items else (written,):
        name = item.text if isinstance(item, tree.Name) else None
        if name in sources:
            scope.error(item.span, f"`{name}` is named twice.")
        elif name in later:
            hint = "For a layer that remembers its last values, use `recurrent`."
            scope.error(item.span, f"A layer reads only those above it, and `{name}` is not.", hint)
        elif name is None or name not in earlier:
            hint = f"It may be {listing(earlier, 'or')}."
            scope.error(item.span, f"A layer can't read `{print_expression(item)}`.", hint)
        else:
            sources.append(name)
            continue
        return None
    return tuple(sources)


def _numbers(written: tree.Expression, name: str, scope: Scope) -> Array | None:
    numbers: Any = scope.constant(written, accepts.NUMERIC, f"`{name}`")
    if numbers is None:
        return None
    array = np.asarray(numbers, dtype=float)
    if not np.isfinite(array).all() or (name == "widths" and (array <= 0).any()):
        scope.error(written.span, f"`{name}` must be finite numbers{' above 0' * (name == 'widths')}.")
        return None
    return array


def argument_span(declaration: tree.Declaration, name: str | None) -> Span:
    """Where a checked layer's argument of this name stands, or else its whole value."""
    assert isinstance(declaration.value, tree.Call)
    named = (each.value for each in declaration.value.arguments if each.name and each.name.text == name)
    return next(named, declaration.value).span
