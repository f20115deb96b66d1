"""The parts of a file's path. An option says which slashes separate them; the default is both."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_row, row_count
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.types import BOOLEAN, VARCHAR
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, to_array

_SLASHES = {"system": "/", "forward_slash": "/", "backslash": r"\\"}


def _pieces(path: str, slashes: str) -> list[str]:
    return re.split(_SLASHES.get(slashes, r"[/\\]"), path)


def _parts(path: str, slashes: str = "") -> list[str]:
    first, *rest = _pieces(path, slashes)
    return list(filter(None, [first or path[:1], *rest]))


def _top_folder(path: str, slashes: str = "") -> str:
    first, *rest = _pieces(path, slashes)
    return first or path[:1] if rest else ""


def _folder(path: str, slashes: str = "") -> str:
    *folders, name = _pieces(path, slashes)
    return path if len(path) == 1 and folders else path[: max(len(path) - len(name) - 1, 0)]


def _file_name(path: str, trims: bool | str = False, slashes: str = "") -> str:
    name = _pieces(path, trims if isinstance(trims, str) else slashes)[-1]
    return name.rpartition(".")[0] if trims is True and "." in name else name


def _name_options(args: Sequence[Argument]) -> Signature | None:
    return _WITH_SLASHES(args) or Takes((VARCHAR, BOOLEAN, VARCHAR), VARCHAR, optional=1)(args)


def _with_defaults(function: Callable[..., Any], args: Sequence[Value], type: pa.DataType) -> Value:
    """An option that is NULL is as if left out."""
    paths, *given = (to_array(each, row_count(args)) for each in args)
    options = (each.fill_null(False if each.type == BOOLEAN else "") for each in given)
    return per_row(function, [paths, *options], type)


def _function(name: str, resolve: Any, function: Callable[..., Any]) -> ScalarFunction:
    return ScalarFunction(name, resolve, partial(_with_defaults, function), strict=False)


_WITH_SLASHES = Takes((VARCHAR, VARCHAR), VARCHAR, optional=1)

FUNCTIONS = (
    _function("parse_path", Takes((VARCHAR, VARCHAR), pa.list_(VARCHAR), optional=1), _parts),
    _function("parse_dirname", _WITH_SLASHES, _top_folder),
    _function("parse_dirpath", _WITH_SLASHES, _folder),
    _function("parse_filename", _name_options, _file_name),
)
