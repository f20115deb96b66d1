"""Says what becomes of each kind of statement."""

from sqlglot import exp
from sqlglot.tokens import Token

from dfschema.errors import SQLSyntaxError, UnsupportedError
from dfschema.sql.dialects.writer import Writer
from dfschema.text import printable

# The binder asks of these only what kind they are.
_COMMANDS: dict[type, str] = {
    exp.Comment: "COMMENT",
    exp.Commit: "COMMIT",
    exp.Transaction: "BEGIN",
}


def write_statement(node: exp.Expression, tokens: list[Token], writer: Writer) -> str:
    if isinstance(node, exp.Query | exp.Values | exp.Pivot):
        return writer.write(node)
    if type(node) in _COMMANDS:
        return _COMMANDS[type(node)]
    if isinstance(node, exp.Condition | exp.Alias):
        raise SQLSyntaxError("syntax error: expected a query")
    if not isinstance(node, exp.Create | exp.Drop):
        raise UnsupportedError(f"{printable(tokens[0].text.upper(), 40)} is not supported")
    words = f"{node.key} {node.text('kind')}".upper()
    if words == "CREATE INDEX":
        return words
    if words == "CREATE TABLE":
        _keep_only_columns(node)
    elif words == "CREATE VIEW":
        _check_view(node)
    elif words not in ("DROP TABLE", "DROP VIEW"):
        raise UnsupportedError(f"{printable(words)} is not supported")
    node.set("properties", None)
    return writer.write(node)


def _check_view(node: exp.Expression) -> None:
    options = node.args["properties"].expressions if node.args.get("properties") else ()
    if not all(type(each) is exp.TemporaryProperty for each in options):
        raise UnsupportedError("only TEMPORARY is supported as an option of a view")
    if node.expression is None:
        raise SQLSyntaxError("syntax error: a view needs AS and a query")


def _keep_only_columns(node: exp.Expression) -> None:
    """Constraints, defaults and options say nothing of what a query may do."""
    target = node.this
    if node.find(exp.LikeProperty, exp.InheritsProperty):
        raise UnsupportedError("LIKE and INHERITS are not supported in CREATE TABLE")
    if type(target) is exp.Schema:
        kinds = exp.ColumnDef | exp.Identifier
        target.set("expressions", [each for each in target.expressions if isinstance(each, kinds)])
        for column in target.find_all(exp.ColumnDef):
            column.set("constraints", None)
    elif node.expression is None:
        raise UnsupportedError("CREATE TABLE is supported with a list of columns, or with a query")
    node.set("indexes", None)
