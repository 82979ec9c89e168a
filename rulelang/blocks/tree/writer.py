"""A tree as `split` statements, and as IF-THEN rules."""

from collections.abc import Sequence

from rulelang.blocks.learning import label_syntax
from rulelang.blocks.learning.labels import number_syntax
from rulelang.blocks.tree.regions import EVERYTHING, Region, branch_regions, common, comparisons, indexes
from rulelang.ir.display import date_text
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning.trees.tree import Leaf, Split, Tree
from rulelang.support.wording import number_text
from rulelang.syntax import tree

ALWAYS = "always"
SUBTREE = "subtree"
DEEPEST_WRITTEN = 20  # splits within splits; the rest go on in a subtree


def condition_text(column: Column, region: Region, and_: str = "AND", or_: str = "OR") -> str:
    name = column.name
    if column.labels:
        labels = [column.labels[index] for index in indexes(region)]
        return f"{name} is {labels[0]}" if len(labels) == 1 else f"{name} in {{{', '.join(labels)}}}"
    shown = date_text if column.is_date else number_text
    parts = [[f"{name} {operator} {shown(value)}" for operator, value in comparisons(each)] for each in region]
    text = f" {or_} ".join(f" {and_} ".join(part) for part in parts) or f"{name} is any number"
    return f"({text})" if len(parts) > 1 else text


def rules_text(fitted: Tree, inputs: Sequence[Column], output: Column, has_counts: bool) -> str:
    """A rule for each leaf, with what its path says of each input put as briefly as can be."""
    lines = []
    pending: list[tuple[int, dict[int, Region]]] = [(0, {})]
    while pending:
        place, known = pending.pop()
        node = fitted.nodes[place]
        if isinstance(node, Split):
            column = node.test.column
            for child, region in reversed(list(zip(node.children, branch_regions(node.test), strict=True))):
                pending.append((child, known | {column: common(known.get(column, EVERYTHING), region)}))
            continue
        condition = " AND ".join(condition_text(inputs[column], region) for column, region in known.items())
        answer = f"is {output.labels[int(node.answer)]}" if output.labels else f"= {node.answer:.6g}"
        rule = f"IF {condition} THEN {output.name} {answer}" if known else f"ALWAYS {output.name} {answer}"
        lines.append(f"{rule}    # {_support(node, output)}" if has_counts else rule)
    return "\n".join(lines)


def _support(leaf: Leaf, output: Column) -> str:
    rows = round(sum(leaf.counts), 2)
    wrong = round(sum(leaf.counts) - max(leaf.counts), 2) if output.labels else 0
    return f"{number_text(rows)} row{'s' * (rows != 1)}" + (f", {number_text(wrong)} wrong" if wrong else "")


def split_statements(fitted: Tree, inputs: Sequence[Column], output: Column) -> list[tree.Statement]:
    """A learned tree in the hand-written form."""
    root = fitted.nodes[0]
    if isinstance(root, Leaf):
        return [_leaf_branch(tree.Test(None, tree.Name(ALWAYS)), root, output)]
    starts = [root]

    def written(split: Split, depth: int) -> tree.Declaration:
        if depth == DEEPEST_WRITTEN:
            starts.append(split)
            return tree.Declaration(tree.Name(SUBTREE), tree.Name(f"part{len(starts)}"))
        column = inputs[split.test.column]
        branches = tuple(
            _leaf_branch(test, node, output)
            if isinstance(node := fitted.nodes[child], Leaf)
            else tree.Branch((test,), written(node, depth + 1))
            for test, child in zip(_tests(split, column), split.children, strict=True)
        )
        return tree.Declaration(tree.Name("split"), tree.Name(column.name), body=tree.Body(branches))

    first, *others = [written(start, 0) for start in starts]  # Writing one may add to `starts`.
    parts = [
        tree.Declaration(tree.Name(SUBTREE), tree.Name(f"part{number}"), body=tree.Body((split,)))
        for number, split in enumerate(others, 2)
    ]
    return [first, *parts]


def _tests(split: Split, column: Column) -> list[tree.Test]:
    if column.labels and column.scale != "ordinal":
        return [tree.Test(None, _value(index, column)) for index in split.test.routes]
    cut = split.test.cuts[0] if split.test.cuts else split.test.routes.count(0) - 1
    return [tree.Test(operator, _value(cut, column)) for operator in ("<=", ">")]


def _leaf_branch(test: tree.Test, leaf: Leaf, output: Column) -> tree.Branch:
    is_mixed = sum(count > 0 for count in leaf.counts) > 1
    counts = tree.Vector(tuple(map(tree.Number, leaf.counts))) if is_mixed else tree.Number(max(leaf.counts))
    return tree.Branch((test,), _value(leaf.answer, output), counts)


def _value(value: float, column: Column) -> tree.Expression:
    return label_syntax(column.labels[int(value)]) if column.labels else number_syntax(value, column)
