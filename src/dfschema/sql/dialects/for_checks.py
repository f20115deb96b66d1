"""Rewrites what we cannot run as something that has the same names and reads the same columns."""

import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from dfschema.sql.dialects.result_names import KEEP_NAMES
from dfschema.sql.dialects.source import Source
from dfschema.sql.engines.record import Dialect
from dfschema.text import word_set

_FROM_ITEMS = (exp.From, exp.Join, exp.Lateral, exp.Table)
_GENERATORS = word_set(
    "explode explode_outer posexplode posexplode_outer inline inline_outer stack"
)
_OF_DATES = re.compile(r"date|time|last_day|get_format", re.IGNORECASE)
_DATE_PART = re.compile(
    r"(iso_?)?(year|quarter|month|week|weekday|day|day_?of_?\w+|hour|minute|(milli|micro|nano)?second)s?"
    r"|yy(yy)?|qq?|mm?|dd?|dy|dw|wk|ww|hh|mi|n|ss?|ms|mcs|ns|date|time|datetime",
    re.IGNORECASE,
)


def operands(node: Any) -> Iterator[Any]:
    """The values beneath `node`, through parts such as ORDER BY and `name => value`."""
    for each in node.iter_expressions():
        if isinstance(each, exp.Select | exp.SetOperation):
            yield exp.Subquery(this=each)
        elif isinstance(each, exp.Condition | exp.Subquery | exp.Lambda) and not isinstance(
            each, exp.Kwarg | exp.PropertyEQ
        ):
            yield each
        elif not isinstance(each, exp.DataType | exp.TableAlias):
            yield from operands(each)


def date_parts(node: exp.Expression) -> Iterator[str]:
    """The bare words among the arguments of a function that sqlglot does not know."""
    if type(node) is exp.Anonymous and _OF_DATES.search(node.name):
        columns = (each for each in node.expressions if type(each) is exp.Column)
        yield from (each.name for each in columns if _DATE_PART.fullmatch(each.name))


def simplify(node: exp.Expression, source: Source) -> None:
    """Changes the parts of `node`, which have not been rewritten yet."""
    rules = source.rules
    if type(node) is exp.Select:
        _select(node, source)
    elif type(node) is exp.Join:
        _join(node)
    elif type(node) is exp.With and rules.has_implicit_recursion:
        node.set("recursive", True)
    elif type(node) is exp.CTE and rules.has_implicit_recursion and type(node.this) is exp.Union:
        node.this.set("limit", None)
        node.this.set("order", None)
    elif type(node) is exp.Group:
        for key in "rollup", "cube":
            node.set(key, [each for each in node.args.get(key) or () if each.expressions])
    elif type(node) is exp.In and (unnest := node.args.pop("unnest", None)):
        node.set("expressions", [_opaque("unnest", unnest.expressions)])
    elif type(node) is exp.Extract and isinstance(node.this, exp.Func):
        node.set("this", exp.var("week"))
    elif isinstance(node.args.get("unit"), exp.Func):
        node.set("unit", exp.var("week"))
    elif type(node) is exp.Limit or type(node) is exp.Fetch:
        node.set("limit_options", None)
    elif type(node) is exp.TableAlias and node.columns:
        node.set("columns", [e.this if type(e) is exp.ColumnDef else e for e in node.columns])
        node.set("this", node.this or node.columns[0].copy())
    elif type(node) is exp.Table and (calls := node.args.pop("rows_from", None)):
        node.set("this", _opaque("rows from", [e for call in calls for e in operands(call)]))
    elif type(node) is exp.Table and type(node.this) in (exp.Var, exp.Literal) and rules.has_stages:
        node.set("this", _opaque("stage", []))
    for part in list(node.iter_expressions()):
        if (plainer := _plainer(part, rules)) is not None:
            part.replace(plainer)
    if isinstance(node, _FROM_ITEMS):
        _from_item(node, rules)


def _opaque(name: str, args: list[exp.Expression]) -> exp.Expression:
    return exp.Anonymous(this=f"{name}(…)", expressions=args)


def _plainer(node: Any, rules: Dialect) -> exp.Expression | None:
    match node:
        case exp.Limit(this=exp.Expression() as limited):
            # As in `array_agg(x LIMIT 1)`.
            return limited
        case exp.Column(this=exp.Parameter() as position):
            return position
        case exp.Dot(expression=exp.Anonymous()) if rules.has_methods and not _is_path(node.this):
            return _opaque("method", [node.this, *node.expression.expressions])
        case exp.ScopeResolution():
            return _opaque("method", list(operands(node.expression)))
    return None


def _is_path(node: exp.Expression) -> bool:
    return all(isinstance(each, exp.Dot | exp.Identifier) for each in node.walk())


def _select(node: exp.Expression, source: Source) -> None:
    rules = source.rules
    if node.args.pop("for_", None):
        # FOR JSON and FOR XML make one text of all the rows.
        rows = exp.Select(**node.args)
        node.args.clear()
        node.set("expressions", [exp.var("concat(*COLUMNS(*))")])
        node.set("from_", exp.From(this=exp.Subquery(this=rows)))
        return
    node.set("expressions", [each for item in node.expressions for each in _named(item, source)])
    if rules.joins_see_aliases:
        _move_conditions_on_aliases(node)
    if not node.expressions and type(node.parent) is exp.Exists:
        node.set("expressions", [exp.Null()])
    for lateral in node.args.pop("laterals", None) or ():
        lateral.set("view", None)
        lateral.set("outer", None)
        node.append("joins", exp.Join(this=lateral))
    if node.text("kind").upper() == "STRUCT" and node.parent is not None:
        fields = [
            exp.PropertyEQ(this=exp.to_identifier(e.output_name or f"_{n}"), expression=e.unalias())
            for n, e in enumerate(node.expressions)
            if not e.is_star
        ]
        is_known = len(fields) == len(node.expressions)
        node.set("expressions", [exp.Struct(expressions=fields) if is_known else exp.Null()])
    elif node.text("kind").upper() == "VALUE" and _is_table(node):
        node.set("expressions", [_fields(each.unalias()) for each in node.expressions])
    if rules.names_after_functions:
        node.set("expressions", [_named_after_function(e, source) for e in node.expressions])
    joins = node.args.get("joins") or ()
    if rules.joins_see_later_tables and len(joins) > 1 and not any(e.side for e in joins):
        conditions = [on for each in joins if (on := each.args.pop("on", None))]
        for each in joins:
            each.set("kind", None if each.args.get("using") or each.method else "CROSS")
        node.where(*conditions, copy=False)  # type: ignore[attr-defined]


def _is_table(query: exp.Expression) -> bool:
    """Whether its rows are read as a table's, and not as values."""
    holder = query.parent
    while isinstance(holder, exp.Subquery | exp.SetOperation):
        holder = holder.parent
    return holder is None or isinstance(holder, (*_FROM_ITEMS, exp.CTE, exp.Insert, exp.Merge))


def _fields(struct: exp.Expression) -> exp.Expression:
    return exp.Dot(this=exp.paren(struct, copy=False), expression=exp.Star())


def _written_name(call: exp.Expression, source: Source) -> str:
    return source.text[call.meta.get("start") or 0 : call.meta.get("end", -1) + 1].lower()


def _named(item: exp.Expression, source: Source) -> list[exp.Expression]:
    """A field names its column. Spark's `f(x) AS (a, b)` gives a column for each alias."""
    if type(item) is exp.Aliases:
        value = _opaque("generator", list(operands(item.this)))
        return [exp.Alias(this=value.copy(), alias=each) for each in item.expressions]
    if isinstance(item, exp.Func) and _written_name(item, source) in _GENERATORS:
        return [_fields(_opaque("generator", list(operands(item))))]
    if type(item) is exp.Dot and type(item.expression) is exp.Identifier:
        return [exp.Alias(this=item, alias=item.expression.copy())]
    return [item]


def _move_conditions_on_aliases(node: Any) -> None:
    """To WHERE, which sees them."""
    aliases = {each.alias.lower() for each in node.expressions}
    for join in node.args.get("joins") or ():
        on = join.args.get("on")
        if on and any(not e.table and e.name.lower() in aliases for e in on.find_all(exp.Column)):
            join.set("on", exp.true())
            node.where(on, copy=False)


def _named_after_function(item: exp.Expression, source: Source) -> exp.Expression:
    inner = item
    while isinstance(inner, (exp.Cast, *KEEP_NAMES)):
        inner = inner.this
    if (inner is item and not isinstance(item, exp.Func)) or item.is_star:
        return item
    if type(inner) is exp.Column:
        return exp.Alias(this=item, alias=inner.this.copy())
    if not isinstance(inner, exp.Func) or isinstance(inner, exp.Binary | exp.Columns):
        return item
    if inner.key == "anonymous" and inner.name.lower() in ("unpack", "columns"):
        return item
    name = _written_name(inner, source)
    name = name if name.isidentifier() else _function_name(inner)
    return exp.Alias(this=item, alias=exp.to_identifier(name))


def _function_name(node: exp.Func) -> str:
    name = node.name if node.key == "anonymous" else node.sql_name().lower()
    return _WRITTEN_NAMES.get(name, name)


_WRITTEN_NAMES = {
    "exploding_generate_series": "generate_series",
    "explode": "unnest",
    "group_concat": "string_agg",
}


def _join(node: exp.Expression) -> None:
    if type(node.this) is exp.Lateral:
        node.this.set("cross_apply", None)
    if not any(map(node.args.get, ("on", "using", "method"))):
        if node.text("side"):
            node.set("on", exp.true())
        elif node.text("kind"):
            node.set("kind", "CROSS")


def _from_item(holder: exp.Expression, rules: Dialect) -> None:
    """A function in FROM becomes a plain call, whatever words stand around it."""
    item = holder.this
    if not isinstance(item, exp.Func) and (item is None or item.key != "tablefromrows"):
        return
    if type(item) is exp.Anonymous:
        return
    alias, offset = item.args.get("alias"), item.args.get("offset")
    function = item.this if item.key == "tablefromrows" else item
    if not isinstance(function, exp.Func):
        return
    is_flatten = function.key == "explode" and "flatten" in rules.table_functions
    name = "flatten" if is_flatten else _function_name(function)
    call = exp.Anonymous(this=name, expressions=list(operands(function)))
    is_inside = isinstance(holder, exp.Lateral | exp.Table) and not alias
    alias = holder.args.get("alias") if is_inside else alias
    if not alias and rules.unnests_fields and type(offset) is exp.Identifier:
        alias = exp.TableAlias(columns=[exp.to_identifier("f0_")])
    if alias and alias.columns:
        alias.set("this", alias.this or alias.columns[0].copy())
        if type(offset) is exp.Identifier:
            alias.append("columns", offset)
    if is_inside and offset:
        holder.set("ordinality", True)
    holder.set(
        "this", call if is_inside else exp.Lateral(this=call, alias=alias, ordinality=bool(offset))
    )
