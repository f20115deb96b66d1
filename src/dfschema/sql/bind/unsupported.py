"""Names the syntax that parses, and that the binder has no meaning for."""

from dfschema.errors import UnsupportedError
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.statements import Alter, Change, Command, Declare, DropOwner, Mention
from dfschema.text import printable

_NAMES: dict[type[tree.Node], str] = {
    Alter: "ALTER",
    DropOwner: "this DROP",
    tree.Collate: "COLLATE",
    tree.Default: "DEFAULT",
    tree.GroupingSets: "a grouping set",
    tree.Lambda: "a lambda in this place",
    tree.Named: "a named argument",
}


def unsupported(node: tree.Node) -> UnsupportedError:
    match node:
        case Command(name) | Change(name) | Mention(name):
            what = printable(name)
        case Declare(kind):
            what = "DECLARE" if kind == "VARIABLE" else f"CREATE {kind}"
        case tree.Binary(operator) | tree.Unary(operator):
            what = f"the {operator} operator"
        case _:
            what = _NAMES[type(node)]
    return UnsupportedError(f"{what} is not supported")
