"""Binds UNPIVOT, as a statement and after a table."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, count
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, SQLSyntaxError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.expr.types import VARCHAR, common_type, type_name
from dfschema.logical.nodes import Filter, LogicalPlan, Project, Unpivot
from dfschema.sql.expansion import output_names
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.plain_items import spelled_out
from dfschema.sql.scope import Relation, Scope
from dfschema.sql.statement import Consequence
from dfschema.sql.syntax import UNPIVOT_INTO, UNPIVOT_ON, allow_only, without_parentheses
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.binder import QueryBinder


class _Entry(NamedTuple):
    """What one output row has for each input row."""

    label: str
    values: Sequence[Expr]


def is_unpivot(select: exp.Expr) -> bool:
    """The token pass spells the statement `FROM t SELECT <on>, entries, <into>, name, values`."""
    return bool(select.expressions) and _is_marker(select.expressions[0], UNPIVOT_ON)


def _is_marker(node: exp.Expr, text: str) -> bool:
    return type(node) is exp.Column and node.name == text and not node.this.args.get("quoted")


def bind_unpivot_statement(queries: "QueryBinder", select: exp.Expr, source: Relation) -> Relation:
    if any(map(select.args.get, ("where", "group", "having", "qualify", "windows"))):
        raise SQLSyntaxError("syntax error: only ORDER BY and LIMIT can follow UNPIVOT")
    items = [each for item in select.expressions[1:] for each in spelled_out(item)]
    names = ["name", "value"]
    for position, item in enumerate(items):
        if _is_marker(item, UNPIVOT_INTO):
            items, names = items[:position], list(map(_new_name, items[position + 1 :]))
            break
    return _unpivot(queries, source, items, names, keeps_nulls=False)


def bind_unpivot_clause(queries: "QueryBinder", node: exp.Expr, source: Relation) -> Relation:
    """`UNPIVOT [INCLUDE NULLS] (value FOR name IN (entries))`."""
    if not node.args.get("unpivot"):
        raise UnsupportedError("PIVOT is not supported")
    allow_only(node, ("expressions", "fields", "unpivot", "include_nulls", "alias"))
    match node.expressions, node.args.get("fields"):
        case [values], [exp.In(expressions=[_, *_]) as entries]:
            names = list(map(_new_name, [entries.this, *_members(values)]))
            keeps_nulls = bool(node.args.get("include_nulls"))
            return _unpivot(queries, source, entries.expressions, names, keeps_nulls)
    raise SQLSyntaxError("syntax error: expected UNPIVOT (value FOR name IN (columns))")


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if type(node) is exp.Tuple else [without_parentheses(node)]


def _new_name(node: exp.Expr) -> str:
    is_bare = type(node) is exp.Column and not node.args.get("table") and not node.is_star
    if not (is_bare or node.is_string or type(node) is exp.Identifier):
        raise SQLSyntaxError("syntax error: expected a name for a column of UNPIVOT")
    return node.name


def _unpivot(
    queries: "QueryBinder",
    source: Relation,
    items: list[exp.Expr],
    names: list[str],
    keeps_nulls: bool,
) -> Relation:
    """`names` has that of the labels' column, and then one for each value of an entry."""
    statement, scope = queries.statement, source.scope
    binder, faults = ExpressionBinder(queries, scope), statement.faults
    entries = [entry for item in items for entry in _entries(binder, item)]
    if scope.unknown or statement.faults > faults:
        raise Consequence
    if not entries or any(len(entry.values) != len(names) - 1 for entry in entries):
        raise PlanError(f"UNPIVOT needs entries that each have {len(names) - 1} column(s)")

    used = ColumnSet.concat(value.columns for entry in entries for value in entry.values)
    rest = scope.select(scope.star() - scope.ids.positions_in(used))
    names = [_unused_name(each, rest) for each in names]
    computed: list[Computed] = []
    name, values, sources = statement.ids.column(VARCHAR, names[0]), [], []
    for place, value_name in enumerate(names[1:]):
        ids = []
        for expr in _in_one_type(entries, place):
            if type(expr) is not ColumnRef:
                computed.append(Computed(statement.ids.column(expr.type, value_name), expr))
                expr = computed[-1].column
            ids.append(expr.id)
        sources.append(ColumnList(ids))
        values.append(statement.ids.column(expr.type, value_name))

    plan: LogicalPlan = source.plan
    if computed:
        plan = Project(plan, plan.columns, tuple(computed))
    labels = tuple(entry.label for entry in entries)
    plan = Unpivot(plan, ColumnSet(rest.ids), name, labels, tuple(values), tuple(sources))
    if not keeps_nulls:
        plan = Filter(plan, build.conjoin(build.call("is_not_null", each) for each in values))
    return Relation(plan, rest.beside(Scope.of([name, *values])))


def _unused_name(wanted: str, scope: Scope) -> str:
    """Tables often have a `name` or a `value` of their own."""
    candidates = chain([wanted], (f"{wanted}_{number}" for number in count(1)))
    return next(each for each in candidates if not scope.matches(each))


def _entries(binder: ExpressionBinder, item: exp.Expr) -> Iterator[_Entry]:
    alias = None
    if isinstance(item, exp.Alias):
        item, alias = item.this, item.args["alias"].name
    members = [_as_column(each) for each in _members(item)]
    expanded = [binder.expansion.bind(each) for each in members]
    values = [_checked(binder, expr) for exprs, _ in expanded for expr in exprs]
    selection = expanded[0].selection
    if len(members) == 1 and selection is not None:
        labels = output_names(binder, selection, alias)
        yield from (_Entry(label, [value]) for label, value in zip(labels, values, strict=False))
    elif alias is not None:
        yield _Entry(alias, values)
    else:
        scope = binder.scope
        read = (scope.ref(scope.ids.index(each.columns[0])) for each in values if each.columns)
        yield _Entry("_".join(column.name for column in read), values)


def _as_column(node: exp.Expr) -> exp.Expr:
    """Here a string names a column."""
    return exp.column(node.name, quoted=True) if node.is_string else node


def _checked(binder: ExpressionBinder, value: Expr) -> Expr:
    if type(value) is ColumnRef and value.id in binder.scope.ids:
        return value
    binder.require_plain(value, "UNPIVOT")
    is_of_one_column = len(value.columns) == 1 and not binder.subqueries.reads_any(value)
    if not is_of_one_column and not binder.statement.faults:
        raise PlanError(f"{quoted(output_name(value))} in UNPIVOT must read exactly one column")
    return value


def _in_one_type(entries: list[_Entry], place: int) -> list[Expr]:
    def meet(widest: Expr, entry: _Entry) -> Expr:
        value = entry.values[place]
        if value.type == widest.type:
            return widest
        try:
            return build.coerce(widest, common_type([widest, value]))
        except TypeMismatchError:
            raise TypeMismatchError(
                f"UNPIVOT cannot put {quoted(entry.label)} of type {type_name(value.type)} "
                f"in one column with {type_name(widest.type)} without a CAST"
            ) from None

    common = reduce(meet, entries, entries[0].values[place]).type
    return [build.coerce(entry.values[place], common) for entry in entries]
