"""Imports run one way, and a small run loads nothing heavy."""

import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Each may import those before it.
LAYERS = [
    "grammars",
    "limits progress",
    "graph",
    "backends",
    "stdlib",
    "support errors",
    "syntax",
    "ir",
    "check",
    "runtime",
    "formats",
    "search",
    "drawing",
    "blocks",
    "sources",
    "saving",
    "model",
    "sklearn",
    "analysis",
    "report",
    "viewer",
    "editor",
    "cli",
    "__init__",
    "__main__",
]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(("rulelang", *parts[parts[0] == "rulelang" :])).removesuffix(".__init__")


FILES = {module_name(path): path for root in ("rulelang", "stdlib", "grammars") for path in (ROOT / root).rglob("*.py")}


def statements(node):
    """Expressions are most of the tree, and none holds an import."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


def imported_by(path):
    """Also inside functions, and for types alone."""
    for node in statements(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{each.name}" for each in node.names)
            yield from (name if name in FILES else node.module for name in names)


@cache
def imports():
    return {module: FILES.keys() & imported_by(path) for module, path in FILES.items()}


def layer(module):
    name = re.sub(r"stdlib\.(graph|limits|progress)", r"\1", f"{module}.__init__").split(".")[1]
    return [name in each.split() for each in LAYERS].index(True)


def test_no_layer_imports_a_later_one():
    assert [(module, each) for module, used in imports().items() for each in used if layer(each) > layer(module)] == []


def test_there_is_no_circle():
    assert set(TopologicalSorter(imports()).static_order()) == FILES.keys()


def test_importing_and_using_it_leaves_the_garbage_collector_alone():
    program = """
import gc
gc.disable = gc.enable = gc.freeze = gc.unfreeze = gc.set_threshold = None
import rulelang
print(rulelang.loads("const a = 2")["a"])
"""
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True) == "2.0\n"


def test_running_the_tipper_loads_no_heavy_library():
    command = [sys.executable, "-P", "-X", "importtime", "-m", "rulelang", "run", ROOT / "models/tipper.model"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"scipy", "pandas", "sklearn", "matplotlib", "llvmlite", "rich", "watchfiles"}
