"""Writes a query, or a statement that changes rows, in DuckDB's syntax."""

from collections.abc import Iterable

from sqlglot import exp
from sqlglot.tokens import Token

from dfschema.errors import SQLSyntaxError, UnsupportedError
from dfschema.sql.dialects.writer import Node, Writer
from dfschema.text import printable

_CHANGES = exp.Insert | exp.Update | exp.Delete | exp.Merge


def write_statement(node: Node, tokens: list[Token], writer: Writer) -> str:
    if isinstance(node, exp.Condition | exp.Alias):
        raise SQLSyntaxError("syntax error: expected a query")
    if not isinstance(node, exp.Query | exp.Values | exp.Pivot | _CHANGES):
        raise UnsupportedError(f"{printable(tokens[0].text.upper(), 40)} is not supported")
    if not writer.is_checked:
        if change := node.find(exp.Insert, exp.Update, exp.Delete, exp.Merge):
            raise UnsupportedError(f"{change.key.upper()} is not supported")
        return writer.write(node)
    for cte in list(node.find_all(exp.CTE)) if node.args.keys() & {"with", "with_"} else ():
        if isinstance(cte.this, _CHANGES):
            cte.set("this", exp.var(_Change(cte.this, writer).text()))
    if isinstance(node, _CHANGES):
        return _Change(node, writer).text()
    into = node.args.get("into")
    if into is None or type(into.this) is not exp.Table or not into.this.name:
        return writer.write(node)
    kind = "TEMP TABLE" if into.args.get("temporary") else "TABLE"
    return f"CREATE {kind} {writer.write(into.pop().this)} AS {writer.write(node)}"


def _values_alone(insert: Node) -> list[Node]:
    """Without a list of columns, sqlglot may take `VALUES (…)` for one, which has a call."""
    listed = insert.this.expressions if insert.this and not insert.expression else []
    is_call = len(listed) == 1 and type(listed[0]) is exp.Anonymous
    return listed[0].expressions if is_call else []


class _Change:
    """Keeps what a check needs: the tables, the columns and the expressions."""

    def __init__(self, node: Node, writer: Writer) -> None:
        self._node, self._writer = node, writer

    def text(self) -> str:
        node = self._node
        ctes = self._text(node.args.get("with") or node.args.get("with_"))
        returning = node.args.get("returning")
        items = returning.expressions if returning else []
        for column in returning.find_all(exp.Column) if returning else ():
            if column.table.lower() in ("inserted", "deleted", "old", "new"):
                name = self._visible_name()
                column.set("table", name.update_positions(column.args["table"]))
        body: str = getattr(self, f"_{node.key}")()
        return f"{ctes} {body}{self._listed(' RETURNING ', items)}"

    def _visible_name(self) -> Node:
        table = self._node.this or self._node.args["tables"][0]
        table = table.this if type(table) is exp.Schema else table
        name: Node = (table.args.get("alias") or table).this.copy()
        return name

    def _text(self, part: Node | None) -> str:
        if not part:
            return ""
        # Alone, it is not mistaken for a link of its parent's chain.
        part.parent = None
        is_default = (
            type(part) is exp.Column and not part.table and not part.this.args.get("quoted")
        )
        return (
            "DEFAULT" if is_default and part.name.upper() == "DEFAULT" else self._writer.write(part)
        )

    def _listed(self, before: str, parts: Iterable[Node], after: str = "") -> str:
        listed = ", ".join(map(self._text, parts))
        return listed and before + listed + after

    def _names(self, columns: Iterable[Node]) -> str:
        return self._listed(" (", (e.this if type(e) is exp.Column else e for e in columns), ")")

    def _assignments(self, node: Node) -> str:
        pieces = []
        for each in node.expressions:
            if type(each) is not exp.EQ:
                return "*"
            target = each.this.this if type(each.this) is exp.Paren else each.this
            target = target.this if type(target) is exp.Bracket else target
            pieces.append(f"{self._text(target)} = {self._text(each.expression)}")
        return ", ".join(pieces)

    def _target(self, table: Node, others: list[Node]) -> str:
        """Tables that are joined to it make it one of the `others`."""
        if not table.args.get("joins"):
            return self._text(table)
        others.insert(0, table)
        return self._text(exp.Table(this=(table.args.get("alias") or table).this.copy()))

    def _where(self, node: Node) -> str:
        return f" {self._text(node.args.get('where'))}"

    def _update(self) -> str:
        node = self._node
        source = node.args.get("from") or node.args.get("from_")
        others = [source.this] if source else []
        head = f"UPDATE {self._target(node.this, others)} SET {self._assignments(node)}"
        return f"{head}{self._listed(' FROM ', others)}{self._where(node)}"

    def _delete(self) -> str:
        node, listed = self._node, self._node.args.get("tables")
        using = node.args.get("using") or []
        others = [
            *([node.this] if listed and node.this else []),
            *(using if type(using) is list else [using]),
        ]
        target = self._target(listed[0] if listed else node.this, others)
        return f"DELETE FROM {target}{self._listed(' USING ', others)}{self._where(node)}"

    def _insert(self) -> str:
        node, rows = self._node, self._node.expression
        table, columns = (
            (node.this.this, node.this.expressions)
            if type(node.this) is exp.Schema
            else (node.this, [])
        )
        if table.args.get("partition"):
            # Which columns the values go into is then not written.
            return f"DELETE FROM {self._text(table)} WHERE EXISTS ({self._text(rows)})"
        head = f"INSERT INTO {self._text(table)}{' BY NAME' * bool(node.args.get('by_name'))}"
        conflict = self._conflict(node.args.get("conflict"), rows.alias if rows else "")
        if type(rows) is exp.Values:
            listed = (self._listed("(", each.expressions, ")") for each in rows.expressions)
            values = ", ".join(filter(None, listed))
            source = values and f"VALUES {values}"
        else:
            source = self._text(rows)
        return f"{head}{self._names(columns)} {source or 'DEFAULT VALUES'}{conflict}"

    def _conflict(self, node: Node | None, alias: str) -> str:
        if not node:
            return ""
        for each in list(node.find_all(exp.Anonymous, exp.Column)):
            if type(each) is exp.Anonymous and each.name.upper() == "VALUES" and each.expressions:
                each.replace(exp.column(each.expressions[0].find(exp.Identifier), "excluded"))
            elif alias and each.text("table") == alias:
                each.set("table", exp.to_identifier("excluded"))
        keys = [
            e.this if type(e) is exp.Ordered else e for e in node.args.get("conflict_keys") or ()
        ]
        names = self._names(e for e in keys if isinstance(e, exp.Column | exp.Identifier))
        action = f"UPDATE SET {self._assignments(node)}" if node.expressions else "NOTHING"
        if predicate := node.args.get("index_predicate"):
            names = f"{names} {self._text(predicate)}" * bool(names)
        return f" ON CONFLICT{names} DO {action}{self._where(node)}"

    def _merge(self) -> str:
        node, rows = self._node, self._node.args["using"]
        if not (rows.alias or type(rows) is exp.Table):
            rows.set("alias", exp.TableAlias(this=exp.to_identifier("source")))
        source = self._text((rows.args.get("alias") or rows).this.copy())
        tables = f"{self._text(node.this)} USING {self._text(rows)}"
        whens = " ".join(self._when(each, source) for each in node.args["whens"].expressions)
        return f"MERGE INTO {tables} ON {self._text(node.args['on'])} {whens}"

    def _when(self, node: Node, source: str) -> str:
        matched = "MATCHED" if node.args.get("matched") else "NOT MATCHED"
        side = " BY SOURCE" * bool(node.args.get("source"))
        condition = self._listed(" AND ", filter(None, [node.args.get("condition")]))
        then, action = node.args["then"], "DELETE"
        if type(then) is exp.Update:
            action = f"UPDATE SET {self._assignments(then) or '*'}"
        elif type(then) is exp.Insert and (values := _values_alone(then)):
            action = f"INSERT{self._listed(' VALUES (', values, ')')}"
        elif type(then) is exp.Insert and then.expression:
            names = self._names(then.this.expressions if then.this else ())
            values = then.expression.expressions or [then.expression.this]
            action = f"INSERT{names}{self._listed(' VALUES (', values, ')')}"
        elif type(then) is exp.Insert and then.text("this").upper() == "ROW":
            action = f"INSERT VALUES ({source}.*)"
        elif type(then) is exp.Insert:
            action = "INSERT *"
        return f"WHEN {matched}{side}{condition} THEN {action}"
