"""Writes a statement that is to run with its dialect's meaning. Only listed forms get through.

Every call and operator keeps its arguments as they were written, for the binder to look up in the
dialect's record. No function of sqlglot's generator gives anything a meaning.
"""

import re

from sqlglot import exp

from dfschema.errors import UnsupportedError
from dfschema.sql.dialects import forms
from dfschema.sql.dialects.respelling import DISGUISE
from dfschema.sql.dialects.result_names import name_results
from dfschema.sql.dialects.writer import Node, Writer, has_only

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Pow)
_SETS = (exp.Rollup, exp.Cube, exp.GroupingSets)
_BITWISE = (exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor)


class StrictWriter(Writer):
    def _prepare(self, node: Node) -> None:
        if _is_misread(node, self._source.rules.name):
            raise UnsupportedError("these operators are supported only with parentheses")
        if type(node) is exp.Select:
            self._prepare_select(node)
        elif type(node) is exp.Join and type(node.this) is exp.Lateral:
            if (is_cross := node.this.args.pop("cross_apply", None)) is not None:
                node.args.update(_joined(node.this, not is_cross).args)
                node.this.parent = node
        elif type(node) is exp.With and self._source.rules.has_implicit_recursion:
            node.set("recursive", True)
        elif type(node) is exp.Intersect and type(node.this) in (exp.Union, exp.Except):
            if self._source.rules.intersects_first is None:
                raise UnsupportedError("INTERSECT after UNION or EXCEPT needs parentheses")
            if not self._source.rules.intersects_first:
                node.set("this", exp.Subquery(this=node.this))
        elif isinstance(node, exp.Cast) and has_only(node, ("this", "to")):
            node.meta["form"] = self._cast_form(node)
        elif type(node) is exp.Collate:
            collation = node.args.pop("expression")
            node.meta["form"] = self._form(f"({{0}} COLLATE {collation.sql(self._source.dialect)})")
        elif (
            type(path := node.args.get("expression")) is exp.JSONPath and len(path.expressions) == 2
        ):
            step = path.expressions[1].this
            node.set(
                "expression",
                exp.Literal.string(step) if type(step) is str else exp.Literal.number(step),
            )
        elif (
            type(node) is exp.Lateral
            and isinstance(node.this.args.get("offset"), Node)
            and node.alias
        ):
            node.args["alias"].append("columns", node.this.args["offset"])
            node.this.set("offset", True)
        elif type(node) is exp.Values:
            for row in node.expressions:
                if len(row.expressions) == 1 and _is_row(row.expressions[0]):
                    row.set("expressions", row.expressions[0].expressions)
        elif type(node) is exp.GroupConcat and self._source.rules.name == "mysql":
            _order_by_position(node.this)
        elif type(node) is exp.Group:
            self._with_rollup(node)
        elif type(node) is exp.In and (unnest := node.args.pop("unnest", None)):
            node.set("expressions", unnest.expressions)
            node.meta["unnest"] = True
        elif type(node) is exp.Extract and isinstance(part := node.this, exp.Func):
            day = (part.expressions or [part.this])[0].name
            node.set("this", exp.var(f"week_{day}" if day.isalpha() else "?"))
        elif type(node) is exp.Join and type(node.this) is exp.Unnest and node.side:
            node.set("on", node.args.get("on") or (None if node.args.get("using") else exp.true()))

    def _prepare_select(self, node: exp.Select) -> None:
        if self._source.rules.name == "mysql" and not node.args.get("group"):
            parts = (
                e
                for item in node.expressions
                for e in item.walk(prune=lambda e: isinstance(e, exp.Query))
            )
            if any(type(e) is exp.Anonymous and e.name.lower() == "any_value" for e in parts):
                raise UnsupportedError("ANY_VALUE is supported only with GROUP BY")
        name_results(node, self._tokens, self._source)
        group = node.args.get("group")
        if self._source.rules.name == "spark" and group and group.find(*_SETS):
            # There no rows have no grand total.
            count = exp.Anonymous(this="count", expressions=[exp.Star()])
            node.having(exp.GT(this=count, expression=exp.Literal.number(0)), copy=False)
        for view in node.args.pop("laterals", None) or ():
            is_outer = bool(view.args.pop("outer", None))
            view.set("view", None)
            node.append("joins", _joined(view, is_outer))

    def _cast_form(self, node: Node) -> int | None:
        rules, target = self._source.rules, node.args["to"]
        if rules.has_dynamic_types:
            name = rules.types.get(target.this.name.lower(), target.this.name)
            affinity = forms.AFFINITIES.get(name)
            return self._form(f"CAST({{0}} AS {affinity})") if affinity else None
        shell = type(node)(this=exp.var("{0}"), to=target.copy())
        text = shell.sql(self._source.dialect)
        # These read the catalog.
        return None if re.search(r"(?i)\breg[a-z]+\b", text) else self._form(text)

    def _form(self, text: str) -> int | None:
        """Its number. None unless it is plain words around one field."""
        if not re.fullmatch(r"""[\w (]*\{0}(?:[\w (),.<>[\]]|"\w[\w.@ -]*")*""", text):
            return None
        self.forms.append(text)
        return len(self.forms) - 1

    def _with_rollup(self, node: Node) -> None:
        for key, kind in ("rollup", exp.Rollup), ("cube", exp.Cube):
            if any(not each.expressions for each in node.args.get(key) or ()):
                node.set(key, [kind(expressions=node.expressions)])
                node.set("expressions", None)
        if (
            node.expressions
            and node.args.get("grouping_sets")
            and self._source.rules.name == "spark"
        ):
            raise UnsupportedError("GROUPING SETS after other keys is not supported")

    def _rewrite(self, node: Node) -> Node:
        match node:
            case exp.DataType():
                return self._type(node)
            case exp.Cast() if has_only(node, ("this", "to", "safe", "requires_string")):
                word = "TRY_CAST" if type(node) is exp.TryCast or node.args.get("safe") else "CAST"
                text = f"{word}({self._text(node.this)} AS {self._text(node.args['to'])})"
                form = node.meta.get("form")
                return exp.var(text if form is None else f"op_cast({text}, {form})")
            case exp.Collate() if node.meta["form"] is not None:
                return exp.var(f"op_written({self._text(node.this)}, {node.meta['form']})")
            case exp.MatchAgainst() if self._source.rules.name == "postgres":
                return self._call("op_match", [*node.expressions, node.this], node)
            case exp.Bracket() if len(node.expressions) == 1:
                return self._subscript(node)
            case exp.Array() if not any(isinstance(e, exp.Query) for e in node.expressions):
                return self._call("array", node.expressions, node)
            case exp.Anonymous() if node.name.lower().removeprefix(DISGUISE) == "named_struct":
                return self._named_struct(node)
            case exp.Anonymous(args={"expressions": [exp.Query()]}) if node.name.lower() == "array":
                return exp.var(f"ARRAY({self._text(node.expressions[0])})")
            case exp.Anonymous() if _is_row(node):
                if len(node.expressions) < 2:
                    raise UnsupportedError("a row of one field is not supported")
                return exp.Tuple(expressions=node.expressions)
            case exp.Concat() if type(node.parent) in (exp.GroupConcat, exp.Order, exp.Distinct):
                return self._call("concat", node.expressions, node)
            case exp.Literal(args={"this": ""}) if self._source.rules.name == "oracle":
                raise UnsupportedError("an empty string, which is NULL in Oracle, is not supported")
            case exp.Struct() if not all(type(e) is exp.PropertyEQ for e in node.expressions):
                raise UnsupportedError("a struct whose fields have no names is not supported")
            case exp.If() if type(node.parent) is not exp.Case:
                args = [node.this, node.args.get("true"), node.args.get("false")]
                return self._call("if", args, node)
            case exp.In() if node.meta.get("unnest"):
                return self._call("op_in_unnest", [node.this, *node.expressions], node)
            case exp.Is() if not isinstance(node.expression, exp.Null | exp.Boolean):
                name = "is_distinct_from" if node.args.get("negate") else "is_not_distinct_from"
                return self._call(name, [node.this, node.expression], node)
            case exp.Like() | exp.ILike() if isinstance(node.expression, exp.Any | exp.All):
                return self._like_any(node)
            case exp.Extract() if type(node.this) in (exp.Var, exp.Literal):
                return self._call(
                    "extract", [exp.column(node.name, quoted=True), node.expression], node
                )
            case exp.Substring() if node.args.get("start") is not None:
                return self._call(
                    "substring", map(node.args.get, ("this", "start", "length")), node
                )
            case exp.Trim() if not node.args.get("collation"):
                name = f"op_trim_{node.text('position').lower() or 'both'}"
                return self._call(name, [node.this, node.expression], node)
            case exp.GroupConcat():
                return self._group_concat(node)
            case exp.Interval():
                return self._dialect_interval(node)
            case exp.HexString() if self._is_binary(node):
                escaped = "".join(rf"\x{each:02x}" for each in bytes.fromhex(node.name))
                return self._call("op_bytes", [exp.Literal.string(escaped)], node)
            case exp.Unnest():
                return self._unnest(node)
            case exp.Table() | exp.Lateral() if type(node.this) is exp.Explode:
                raise UnsupportedError("this table function is not supported")
        if node.key in forms.STRICT_CALLS and has_only(node, forms.STRICT_CALLS[node.key]):
            name, *keys = forms.STRICT_CALLS[node.key]
            call = self._call(
                name, [node.args.get(key) for key in keys if key not in forms.FLAGS], node
            )
            return exp.paren(exp.not_(call, copy=False), False) if node.args.get("negate") else call
        if node.key not in forms.STRICT_FORMS and node.key not in forms.INFIXES:
            name = node.key.upper()
            raise UnsupportedError(f"{name} is not supported in {self._source.rules.name}")
        return super()._rewrite(node)

    def _dialect_function(self, node: Node) -> Node:
        return node

    def _type(self, node: Node) -> Node:
        """It keeps sqlglot's name, which the record explains."""
        name = getattr(node.this, "name", "?").lower()
        if name == "array" and len(node.expressions) == 1 and not node.args.get("values"):
            return exp.var(f"{self._text(node.expressions[0])}[]")
        name = (
            (node.text("kind").lower().replace('"', "") or name) if name == "userdefined" else name
        )
        sizes = [each.name if each.name.isdecimal() else "-1" for each in node.expressions]
        return exp.var(f'"{name}"' + (f"({', '.join(sizes)})" if sizes else ""))

    def _subscript(self, node: Node) -> Node:
        (index,) = node.expressions
        if type(index) is exp.Slice:
            if not (has_only(index, ("this", "expression")) and index.this and index.expression):
                raise UnsupportedError("this form of slice is not supported")
            return self._call("[:]", [node.this, index.this, index.expression], node)
        if type(index) is exp.Anonymous and index.name.lower() in forms.SUBSCRIPTS:
            return self._call(f"[{index.name.lower()}]", [node.this, *index.expressions], node)
        name = {None: "", 0: "offset", 1: "ordinal"}[node.args.get("offset")]
        name = f"safe_{name}" if node.args.get("safe") else name
        return self._call(f"[{name}]", [node.this, index], node)

    def _named_struct(self, node: Node) -> Node:
        names, values = node.expressions[::2], node.expressions[1::2]
        if len(names) != len(values) or not all(each.is_string for each in names):
            raise UnsupportedError("named_struct is supported only with constant names")
        fields = (
            exp.PropertyEQ(this=exp.to_identifier(name.name, quoted=True), expression=value)
            for name, value in zip(names, values, strict=True)
        )
        return exp.Struct(expressions=list(fields))

    def _like_any(self, node: Node) -> Node:
        listed = node.expression.this
        listed = listed.this if type(listed) is exp.Paren else listed
        is_listed = type(listed) is exp.Tuple or (listed.key, listed.name) == ("anonymous", "array")
        if not (is_listed and listed.expressions) or type(node.parent) is exp.Escape:
            raise UnsupportedError("LIKE ANY and LIKE ALL are supported only of listed patterns")
        operator = "NOT " * bool(node.args.get("negate")) + node.key.upper()
        value = self._operand(node.this)
        tests = (f"{value} {operator} {self._operand(each)}" for each in listed.expressions)
        return exp.var(f"({(' OR ' if type(node.expression) is exp.Any else ' AND ').join(tests)})")

    def _group_concat(self, node: Node) -> Node:
        value, order = node.this, None
        if type(value) is exp.Order:
            value, order = value.this, value
        if (
            not has_only(node, ("this", "separator", "null_separator_is_empty"))
            or type(value) is exp.Limit
        ):
            raise UnsupportedError("this form of string aggregation is not supported")
        args = ", ".join(map(self._text, filter(None, [value, node.args.get("separator")])))
        terms = ", ".join(map(self._text, order.expressions)) if order else ""
        return exp.var(f"op_string_agg({args}{f' ORDER BY {terms}' * bool(terms)})")

    def _dialect_interval(self, node: Node) -> Node:
        """Each engine has its own idea of a count that is not whole."""
        count, unit = node.this, node.args.get("unit")
        if count is None or type(unit) is exp.IntervalSpan:
            return self._interval(node)
        if unit is None:
            text = exp.Literal.string(count.name.replace(DISGUISE, ""))
            return self._call("op_interval", [text if count.is_string else count], node)
        return self._call("op_interval", [count, exp.column(unit.name, quoted=True)], node)

    def _is_binary(self, node: Node) -> bool:
        rules = self._source.rules
        is_whole = len(node.name) % 2 == 0 and not node.args.get("is_integer")
        return is_whole and "op_bytes" in rules.meanings.entries and "0x" not in self._source.text

    def _unnest(self, node: Node) -> Node:
        if not isinstance(node.parent, exp.From | exp.Join | exp.Lateral):
            raise UnsupportedError("UNNEST is not supported here")
        alias, offset = node.args.get("alias"), node.args.get("offset")
        name, table, columns = "unnest", alias and alias.this, list(alias.columns) if alias else []
        if self._source.rules.unnests_fields:
            name = "unnest_with_offset" if offset else name
            table = columns[0] if columns else exp.to_identifier("f0_")
            columns, offset = [table, offset] if isinstance(offset, Node) else [], None
        elif isinstance(offset, Node):
            columns.append(offset)
        text = self._text(self._call(name, node.expressions, node)) + " WITH ORDINALITY" * bool(
            offset
        )
        listed = ", ".join(map(self._text, columns))
        return exp.var(
            text + (f" AS {self._text(table)}" + f"({listed})" * bool(listed) if table else "")
        )


def _is_misread(node: Node, dialect: str) -> bool:
    """Whether sqlglot has given two operators a precedence that they lack in the engine."""
    if dialect == "postgres":
        return isinstance(node, _ARITHMETIC) and type(node.this) is exp.BitwiseNot
    if dialect == "tsql":
        return isinstance(node, _BITWISE) and isinstance(node.expression, exp.Add | exp.Sub)
    is_equality = dialect != "sqlite" and isinstance(node, exp.EQ | exp.NEQ | exp.NullSafeEQ)
    return is_equality and isinstance(node.expression, exp.GT | exp.GTE | exp.LT | exp.LTE)


def _is_row(node: Node) -> bool:
    return type(node) is exp.Anonymous and node.name.lower() == "row"


def _order_by_position(order: Node) -> None:
    """In MySQL's GROUP_CONCAT, a number after ORDER BY means that argument."""
    for term in order.expressions if type(order) is exp.Order else ():
        if term.this.is_int:
            value = order.this.expressions[0] if type(order.this) is exp.Distinct else order.this
            if term.this.name != "1" or type(value) is exp.Concat:
                raise UnsupportedError("a position among several arguments is not supported")
            term.set("this", value.copy())


def _joined(lateral: Node, is_outer: bool) -> Node:
    if is_outer:
        return exp.Join(this=lateral, side="LEFT", on=exp.true())
    return exp.Join(this=lateral, kind="CROSS")
