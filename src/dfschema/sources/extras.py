"""Libraries that only some formats need."""

from importlib import import_module
from typing import Any

from dfschema.sources.files import file_error


def library(module: str, extra: str, label: str, what: str) -> Any:
    """Imports a module, or says how to get it for the file `label`, which is `what`."""
    try:
        return import_module(module)
    except ImportError as error:
        advice = f"install dfschema with its {extra} extra, as in pip install '.[{extra}]'"
        raise file_error(label, f"it is {what}, which needs {error.name}; {advice}") from None
