"""Names the syntax that parses, and that the binder has no meaning for."""

from dfschema.errors import UnsupportedError
from dfschema.sql.syntax import tree
from dfschema.text import printable

_NAMES: dict[type[tree.Node], str] = {
    tree.ArrayQuery: "ARRAY of a subquery",
    tree.Collate: "COLLATE",
    tree.ColumnNumber: "a column's number after #",
    tree.Comprehension: "a list comprehension",
    tree.Default: "DEFAULT",
    tree.GroupingSets: "a grouping set",
    tree.Lambda: "a lambda",
    tree.List: "a list",
    tree.Map: "a map",
    tree.Named: "a named argument",
    tree.Row: "a row value",
    tree.Sample: "SAMPLE",
    tree.Slice: "a slice",
    tree.Struct: "a struct",
    tree.TableFunction: "a table function",
}


def unsupported(node: tree.Node) -> UnsupportedError:
    match node:
        case tree.Command(name) | tree.Match(name):
            what = printable(name)
        case tree.Binary(operator) | tree.Unary(operator):
            what = "IN with a list" if operator == "IN" else f"the {operator} operator"
        case _:
            what = _NAMES[type(node)]
    return UnsupportedError(f"{what} is not supported")
