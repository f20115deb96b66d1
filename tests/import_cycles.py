"""Fails if any files of a package import each other in a cycle. `make lint` runs it.

Every import counts: under TYPE_CHECKING, inside a function, in Cython, and of each `__init__` that
it runs on the way. import-linter, which checks the layers, does not see the last two.
"""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

CYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:from [\w.]+ c?import (?:\([^)]*\)|.+)|c?import [\w.]+)", re.MULTILINE
)
CYTHON_INCLUDE = re.compile(r'^include "(.+)"', re.MULTILINE)


def python_text(path):
    """The file, or for Cython its imports alone, in Python's syntax."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    for name in CYTHON_INCLUDE.findall(text):
        text += "\n" + (path.parent / name).read_text(encoding="utf-8")
    found = CYTHON_IMPORT.findall(text)
    return "\n".join(re.sub(r"\bcimport\b", "import", each.strip()) for each in found)


def imported(path, package, modules):
    for node in ast.walk(ast.parse(python_text(path), path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in modules else source


def packages_above(module):
    return {module[: dot.start()] for dot in re.finditer(r"\.", module)}


def find_cycle(root):
    """Modules of the package in `root`, each of which imports the next. Empty if there are none."""
    files = {}
    for path in sorted(root.rglob("*")):
        if path.suffix in (".py", ".pyx", ".pxd"):
            parts = path.relative_to(root.parent).with_suffix("").parts
            files[path] = ".".join(parts).removesuffix(".__init__"), ".".join(parts[:-1])
    graph = {module: set() for module, _ in files.values()}
    for path, (module, package) in files.items():
        for target in imported(path, package, graph):
            # A module's own packages have started by the time that it runs.
            started = packages_above(target) - packages_above(module)
            graph[module] |= ({target} | started) & graph.keys() - {module}
    try:
        TopologicalSorter({module: sorted(each) for module, each in graph.items()}).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


if __name__ == "__main__" and (cycle := find_cycle(Path(sys.argv[1]))):
    sys.exit("import cycle: " + " -> ".join(cycle))
