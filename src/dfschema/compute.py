"""`pyarrow.compute`, imported when a kernel is first called for.

Importing it builds a Python wrapper for each of Arrow's kernels, and most queries are planned
without any. So the packages that planning loads say `from dfschema import compute as pc`.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    # The import system and `inspect` probe modules for names such as `__path__`.
    if name.startswith("__"):
        raise AttributeError(name)
    value = globals()[name] = getattr(import_module("pyarrow.compute"), name)
    return value
