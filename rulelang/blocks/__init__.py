"""The kinds of block. Each has a folder here, which it may share with close relatives.

For the keyword `knn`, the folder's `__init__.py` has a `Kind` called `KNN`, its `plot.py` has a `Plot` called `KNN`,
and `knn.model` is the template. A `words.txt` explains its statements and members, and the docstring of `__init__.py`
has the rest of its reference.
"""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from rulelang.check.kinds import Kind

_FOLDERS = {
    "fuzzy": "fuzzy",
    "evolve": "evolve",
    "tune": "tune",
    "data": "data",
    "evaluate": "evaluate",
    "tree": "tree",
    "rules": "rules",
    "vote": "ensembles",
    "bag": "ensembles",
    "boost": "ensembles",
    "forest": "ensembles",
    "network": "network",
    "hopfield": "hopfield",
    "knn": "knn",
    "bayes": "bayes",
    "svm": "svm",
    "kmeans": "clusters",
    "cmeans": "clusters",
    "hierarchy": "clusters",
    "competitive": "clusters",
    "som": "clusters",
    "system": "system",
    "simulate": "simulate",
    "controller": "controller",
    "associate": "associate",
    "logic": "logic",
}


def folder_of(keyword: str) -> ModuleType:
    return import_module(f"{__name__}.{_FOLDERS[keyword]}")


def part_of(keyword: str, module: str = "") -> Any:
    """What a kind defines in this module of its folder. It is imported only now, so that a run loads no plots."""
    return getattr(import_module(f"{__name__}.{_FOLDERS[keyword]}.{module}".rstrip(".")), keyword.upper())


KINDS: dict[str, Callable[[], Kind]] = {keyword: partial(part_of, keyword) for keyword in _FOLDERS}


def kind_of(keyword: str) -> Kind | None:
    """Gives None for a `const`, `def` or `extern`."""
    return KINDS[keyword]() if keyword in KINDS else None


def template(keyword: str) -> str:
    """A short model that works. In its file, a line such as `$data/pumps` stands for the text of that file."""
    return _text(f"{_FOLDERS[keyword]}/{keyword}")


def _text(name: str) -> str:
    text = (Path(__file__).parent / f"{name}.model").read_text(encoding="utf-8")
    return re.sub(r"(?m)^\$(.+)\n", lambda line: _text(line[1]), text)
