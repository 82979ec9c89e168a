"""The statements by which a written block computes some of its inputs."""

from collections.abc import Iterable

from rulelang.syntax import tree


def computing(statements: Iterable[tree.Statement]) -> tuple[list[tree.Declaration], list[tree.Statement]]:
    """Parts the statements that compute inputs from the others. A block with none need not load the code for them."""
    own, others = [], list[tree.Statement]()
    for each in statements:
        if isinstance(each, tree.Declaration) and each.keyword.text in ("column", "time", "group"):
            own.append(each)
        else:
            others.append(each)
    return own, others
