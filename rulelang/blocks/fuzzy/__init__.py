"""The `fuzzy` block."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulelang.blocks.fuzzy import settings
from rulelang.blocks.fuzzy.check import check_fuzzy
from rulelang.blocks.fuzzy.terms import functions
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting
from rulelang.syntax import tree

_WRITTEN = {
    "block": settings.OF_BLOCK,
    "input": settings.OF_INPUT,
    "output": (*settings.OF_OUTPUT, settings.SHARPNESS),
    "rules": settings.OF_RULES,
}


class _Settings(Mapping[str, Sequence[Setting[Any]]]):
    """Those of learning are loaded only when asked for, so that a written block starts quickly."""

    def __getitem__(self, place: str) -> Sequence[Setting[Any]]:
        from rulelang.blocks.fuzzy.learned import SETTINGS

        return (*_WRITTEN[place], *(SETTINGS if place == "block" else ()))

    def __iter__(self) -> Iterator[str]:
        return iter(_WRITTEN)

    def __len__(self) -> int:
        return len(_WRITTEN)


def _check_member(declaration: tree.Declaration, scope: Scope) -> Any:
    from rulelang.blocks.fuzzy.member import check_member

    return check_member(declaration, scope)


FUZZY = Kind(
    "Fuzzy variables and IF-THEN rules, written or learned: Mamdani, Larsen, Sugeno or Tsukamoto.",
    check_fuzzy,
    _Settings(),
    functions,
    is_readable=True,
    listing="Rules",
    check_member=_check_member,
)
