"""Cutting a grown tree back to what its rows support."""

import math
from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.learning.trees.division import Division, descent, gathered, is_within
from rulelang.stdlib.learning.trees.rows import (
    Draft,
    Floats,
    Indexes,
    NodeRows,
    Recursion,
    TreeExamples,
    recurse,
    sums,
)

NO_BETTER = 1e-3  # rows
SLACK = 0.1  # rows of estimated error that a smaller tree may cost
FOLDS = 10
ENOUGH_HELD_OUT = 1000
COSTS_AT_ONCE = 100_000
PRICES = np.geomspace(1, 1e-8, 65)  # of a leaf, as parts of the root's squared error


def _misclassified(counts: Floats) -> Floats:
    return np.asarray(counts.sum(axis=1) - counts.max(axis=1))


def is_pure(nodes: Draft) -> NDArray[np.bool_]:
    return _misclassified(nodes.counts) <= NO_BETTER


def collapse(draft: Draft) -> None:
    """Drop the splits that get no more training rows right than a leaf would."""
    errors = _misclassified(draft.counts)
    for splits in map(draft.splits, draft.levels()[-2::-1]):
        as_subtrees = draft.over_children(splits, errors[draft.children(splits)])
        draft.branches[splits[as_subtrees >= errors[splits] - NO_BETTER]] = 0
        errors[splits] = as_subtrees


@np.errstate(all="ignore")
def pessimistic_errors(rows: Any, errors: Any, confidence: float) -> Floats:
    """The upper confidence limit of a binomial count of errors, as C4.5 approximates it."""
    z, some = NormalDist().inv_cdf(1 - confidence), np.maximum(errors, 1)
    rate, each = (some + 0.5) / rows, np.divide(1, rows)
    spread = z * np.sqrt(rate * (1 - rate) / rows + (z * each / 2) ** 2)
    if_some = rows * (rate + z * z * each / 2 + spread) / (1 + z * z * each)
    if_some = np.where(some + 0.5 >= rows, np.maximum(rows, some), if_some)
    if_none = rows * (1 - confidence**each)
    return np.where(rows <= 0, 0.0, np.where(errors < 1, if_none + errors * (if_some - if_none), if_some))


def is_beyond_improving(nodes: Draft, least_rows: float, confidence: float) -> NDArray[np.bool_]:
    """Whether even a perfect split would be pruned. The estimate is concave, so the least even one does best."""
    rows, errors = nodes.counts.sum(axis=1), _misclassified(nodes.counts)
    sides = np.array([rows, rows - least_rows, np.full(len(rows), least_rows)])
    as_leaf, larger, smaller = pessimistic_errors(sides, errors * [[1], [0], [0]], confidence)
    return np.asarray((errors <= NO_BETTER) | (as_leaf <= smaller + larger + SLACK))


def prune_by_error(draft: Draft, examples: TreeExamples, confidence: float) -> None:
    """C4.5's pruning: from the leaves up, a subtree gives way to a leaf or to its largest branch, if no worse."""

    def as_leaves(counts: Floats) -> Floats:
        return pessimistic_errors(counts.sum(axis=1), _misclassified(counts), confidence)

    own_errors = as_leaves(draft.counts)
    errors = own_errors.copy()  # of whole subtrees
    parents, owners = np.zeros((2, len(draft)), np.intp)

    def in_leaves(rows: NodeRows) -> Iterator[NodeRows]:
        """Each node on the way takes its parent's owner."""
        for piece in descent(examples, draft, rows):
            owners[piece.nodes] = owners[parents[piece.nodes]]
            yield piece.where(draft.branches[piece.nodes] == 0)

    def if_raised(tops: Indexes, rows: NodeRows) -> Floats:
        """The errors of the subtrees under `tops`, with these rows. In a table with no gaps, they keep their own too."""
        owners[parents[tops]] = np.arange(len(tops))
        found = errors[tops] if examples.is_complete else np.zeros(len(tops))
        for arrived in gathered(in_leaves(rows)):
            leaves = np.flatnonzero(np.bincount(arrived.nodes) > 0)
            counts = examples.class_counts(arrived, leaves)
            more = (
                as_leaves(counts + draft.counts[leaves]) - errors[leaves] if examples.is_complete else as_leaves(counts)
            )
            found += sums(owners[leaves], more, len(tops))
        return found

    def prune(nodes: Indexes, rows: NodeRows, is_raised: bool) -> Recursion[None]:
        """Below a branch that was raised, the rows are not those that were counted."""
        if is_raised:
            draft.counts[nodes] = examples.class_counts(rows, nodes)
            errors[nodes] = own_errors[nodes] = as_leaves(draft.counts[nodes])
        nodes = draft.splits(nodes)
        while len(nodes):
            children = draft.children(nodes)
            # Leaves that keep their counts need no rows.
            needs_rows = is_raised | (draft.over_children(nodes, draft.branches[children]) > 0)
            rows = rows.where(np.isin(rows.nodes, nodes[needs_rows], kind="table"))
            division = Division(examples, draft, rows)
            parents[children] = nodes.repeat(draft.branches[nodes])
            for span in division.spans:
                yield prune(children[is_within(children, span)], division.piece(span), is_raised)
            as_subtrees = draft.over_children(nodes, errors[children])
            weights = draft.counts[children].sum(axis=1)
            is_largest = weights == draft.over_children(nodes, weights, np.maximum).repeat(draft.branches[nodes])
            largest = draft.over_children(nodes, children * is_largest, np.maximum)
            raised = np.full(len(nodes), math.inf)
            if (may_rise := draft.branches[largest] > 0).any():
                owners[nodes] = largest
                if examples.is_complete:  # so the branch's own rows would go where they went before
                    targets = owners[parents[division.known.nodes]]
                    moved = division.known._replace(nodes=targets).where(targets != division.known.nodes)
                else:
                    moved = rows._replace(nodes=owners[rows.nodes])
                raised[may_rise] = if_raised(largest[may_rise], moved.where(draft.branches[moved.nodes] > 0))
            is_leaf = own_errors[nodes] <= np.minimum(as_subtrees, raised) + SLACK
            errors[nodes] = np.where(is_leaf, own_errors[nodes], as_subtrees)
            draft.branches[nodes[is_leaf]] = 0
            rises = ~is_leaf & (raised <= as_subtrees + SLACK)
            if not rises.any():
                return
            nodes, is_raised = nodes[rises], True
            for each in (draft.column, draft.cut, draft.first, draft.branches):
                each[nodes] = each[largest[rises]]

    recurse(prune(np.zeros(1, np.intp), examples.rows, False))


def pruned_by_cost(
    grow: Callable[[NodeRows, float, int], Draft],
    examples: TreeExamples,
    generator: np.random.Generator,
    given_folds: Indexes | None = None,
) -> Draft:
    """Cost-complexity pruning (as in CART), at the price of a leaf that does best on held-out rows.

    `given_folds` has the fold of each row of the table, if they are not to be drawn at random.
    """
    rows, whole_error = examples.rows, examples.leaves(examples.rows, np.zeros(1)).error[0]
    folds = generator.permutation(len(rows.places)) % FOLDS if given_folds is None else given_folds[rows.places]
    count = min(folds.max() + 1, math.ceil(ENOUGH_HELD_OUT * FOLDS / len(folds)))
    # The trial trees grow side by side, each from a copy of the rows.
    copies = NodeRows(np.arange(count).repeat(len(folds)), np.tile(rows.places, count), np.tile(rows.weights, count))
    is_held_out = copies.nodes == np.tile(folds, count)
    trials = grow(copies.where(~is_held_out), whole_error * PRICES[-1], count)
    errors, levels = _errors_on(trials, copies.where(is_held_out), examples), trials.levels(count)
    at_once = max(1, COSTS_AT_ONCE // max(map(len, levels)))
    some_prices = np.split(whole_error * PRICES, range(at_once, len(PRICES), at_once))
    held_out_errors = np.concatenate([_cheapest(trials, levels, each, errors)[1] for each in some_prices])
    # Of the prices that do equally well, the lowest keeps what too few rows could not confirm.
    price = whole_error * PRICES[np.flatnonzero(held_out_errors <= held_out_errors.min() * (1 + 1e-9))[-1]]
    draft = grow(rows, price, 1)
    draft.branches[_cheapest(draft, draft.levels(), np.array([price]), draft.error)[0]] = 0
    return draft


def _errors_on(draft: Draft, rows: NodeRows, examples: TreeExamples) -> Floats:
    """Each node's squared error as a leaf, on those of these rows that come to it."""
    errors = np.zeros(len(draft))
    for nodes, places, weights in descent(examples, draft, rows, draft.counts[:, 0]):
        np.add.at(errors, nodes, weights * (examples.target[places] - draft.mean[nodes]) ** 2)
    return errors


def _cheapest(draft: Draft, levels: list[Indexes], prices: Floats, errors: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """The nodes that cost least as leaves at the last price, and for each price the sum of its leaves' `errors`."""
    is_leaf, below = np.ones(len(draft), bool), np.empty((0, 2, len(prices)))
    for nodes in reversed(levels):
        costs = np.empty((len(nodes), 2, len(prices)))
        costs[:, 0], costs[:, 1] = draft.error[nodes, None] + prices, errors[nodes, None]
        if len(places := np.flatnonzero(draft.branches[nodes])):
            as_leaves, as_subtrees = costs[places], draft.over_children(nodes[places], below)
            is_cheaper = as_leaves[:, :1] <= as_subtrees[:, :1]
            costs[places], is_leaf[nodes[places]] = np.where(is_cheaper, as_leaves, as_subtrees), is_cheaper[:, 0, -1]
        below = costs
    return is_leaf, below[:, 1].sum(axis=0)
