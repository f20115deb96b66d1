"""Binds queries and their FROM clauses."""

from collections import ChainMap
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError, SetArityError, SQLSyntaxError, UnsupportedError
from dfschema.logical.nodes import OneRow, Reuse, Scan
from dfschema.sources.catalog import View, fold_case
from dfschema.sql.joins import bind_join, cross_join, is_comma
from dfschema.sql.scope import EMPTY_SCOPE, Enclosing, Relation, Scope, unknown_scope
from dfschema.sql.select import SELECT_CLAUSES, bind_select
from dfschema.sql.set_operations import SetOperator, combine
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import allow_only, identifier, unsupported
from dfschema.sql.unpivot import bind_unpivot_clause, bind_unpivot_statement, is_unpivot
from dfschema.sql.values import bind_values
from dfschema.text import quoted

_MODIFIERS = ("order", "limit", "offset")
_AFTER_TABLE = ("alias", "pivots", "joins")
_SELECT_PARTS = SELECT_CLAUSES | {"with_", "from_", "joins", *_MODIFIERS}
_SET_OPERATION_PARTS = ("this", "expression", "distinct", "by_name")


@dataclass(slots=True)
class _Shared:
    """A CTE or a view, which is bound once however often it is read."""

    relation: Relation
    is_read: bool = False


@dataclass(frozen=True, slots=True)
class QueryBinder:
    """Binds the queries that stand at one place in a statement."""

    statement: Statement
    ctes: ChainMap[str, _Shared] = field(default_factory=ChainMap)
    outer: tuple[Enclosing, ...] = ()
    """The scopes of the enclosing queries, the nearest first."""
    views: dict[View, _Shared | None] = field(default_factory=dict)
    """Those that the statement has read. None marks one that is being bound."""

    def inside(self, *scopes: Enclosing) -> "QueryBinder":
        return replace(self, outer=(*scopes, *self.outer))

    def query(self, node: exp.Expr, handled: tuple[str, ...] = ("alias", "joins")) -> Relation:
        """`handled` names the parts of `node` that are the caller's to bind."""
        try:
            binder = self._with(node.args["with_"]) if node.args.get("with_") else self
            if type(node) is exp.Select:
                allow_only(node, _SELECT_PARTS)
                source = Relation(OneRow(), EMPTY_SCOPE)
                if clause := node.args.get("from_"):
                    source = binder._joined(binder._table(clause.this), node)
                elif node.args.get("joins"):
                    raise SQLSyntaxError("syntax error: JOIN without FROM")
                if not is_unpivot(node):
                    return bind_select(binder, node, node.expressions, source)
                source = bind_unpivot_statement(binder, node, source)
                return bind_select(binder, node, [exp.Star()], source)
            if type(node) is exp.Subquery:
                allow_only(node, ("this", "with_", *handled, *_MODIFIERS))
                if type(node.this) is exp.Select and not any(map(node.this.args.get, _MODIFIERS)):
                    # In `(SELECT a FROM t) ORDER BY b`, the parentheses hide no column.
                    for key in filter(node.args.get, _MODIFIERS):
                        node.this.set(key, node.args.pop(key))
                inner = binder.query(node.this)
            elif isinstance(node, exp.SetOperation):
                inner = binder._set_operation(node)
            elif type(node) is exp.Values:
                allow_only(node, ("expressions", *handled, *_MODIFIERS))
                inner = bind_values(binder, node)
            else:
                raise unsupported(node)
            if any(map(node.args.get, _MODIFIERS)):
                return bind_select(binder, node, [exp.Star()], inner)
            return inner
        except PlanError as error:
            self.statement.report(error, node)
            return Relation(OneRow(), unknown_scope())

    def _set_operation(self, node: exp.Expr) -> Relation:
        """Loops down the left branches: a long union is a tree as deep as it is long."""
        allow_only(node, ("with_", *_SET_OPERATION_PARTS, *_MODIFIERS))
        chain = [node]
        left = node.this
        while isinstance(left, exp.SetOperation) and not any(
            map(left.args.get, ("with_", *_MODIFIERS))
        ):
            allow_only(left, _SET_OPERATION_PARTS)
            chain.append(left)
            left = left.this
        result = self.query(left)
        for operator, links in groupby(reversed(chain), SetOperator.of):
            others = [self._branch(link.expression, operator, result) for link in links]
            if any(branch.scope.unknown for branch in (result, *others)):
                result = Relation(OneRow(), unknown_scope())
            else:
                result = combine(operator, [result, *others], self.statement.ids)
        return result

    def _branch(self, node: exp.Expr, operator: SetOperator, first: Relation) -> Relation:
        branch = self.query(node)
        widths = len(first.scope.ids), len(branch.scope.ids)
        if (
            widths[0] == widths[1]
            or operator.by_name
            or first.scope.unknown
            or branch.scope.unknown
        ):
            return branch
        message = f"the sides of {operator.name} have {widths[0]} and {widths[1]} columns"
        self.statement.report(SetArityError(message), node)
        return Relation(OneRow(), unknown_scope())

    def _with(self, clause: exp.Expr) -> "QueryBinder":
        allow_only(clause, ("expressions",))
        binder = replace(self, ctes=self.ctes.new_child())
        for cte in clause.expressions:
            allow_only(cte, ("this", "alias", "materialized"))
            if fold_case(cte.alias) in binder.ctes.maps[0]:
                raise self.statement.locate(
                    PlanError(f"WITH defines {quoted(cte.alias)} twice"), cte
                )
            binder.ctes[fold_case(cte.alias)] = _Shared(_aliased(binder.query(cte.this), cte))
        return binder

    def _joined(self, first: Relation, node: exp.Expr) -> Relation:
        """`first` with the joins of `node`. A comma binds less tightly than any JOIN."""
        items = [first]
        for join in node.args.get("joins") or ():
            binder = self
            if type(join.this) is not exp.Table:
                binder = self.inside(*(Enclosing(item.scope, is_lateral=True) for item in items))
            if is_comma(join):
                items.append(binder._table(join.this))
                continue
            # An UNPIVOT at the end of a join is of all of it, but sqlglot gives it to the table.
            has_condition = join.args.get("on") or join.args.get("using")
            ends_in_table = not has_condition and not join.this.args.get("joins")
            right = binder._bare_table(join.this) if ends_in_table else binder._table(join.this)
            try:
                items[-1] = bind_join(self, join, items[-1], right)
            except PlanError as error:
                self.statement.report(error, join)
                items[-1] = cross_join(items[-1], right)
            if ends_in_table:
                items[-1] = self._unpivoted(items[-1], join.this)
            items[-1] = self._unpivoted(items[-1], join)
        return reduce(cross_join, items)

    def _unpivoted(self, relation: Relation, node: exp.Expr) -> Relation:
        for clause in node.args.get("pivots") or ():
            try:
                relation = bind_unpivot_clause(self, clause, relation)
                relation = _aliased(relation, clause, default="unnamed_subquery")
            except PlanError as error:
                self.statement.report(error, clause)
                relation = Relation(OneRow(), unknown_scope(clause.alias))
        return relation

    def _table(self, node: exp.Expr) -> Relation:
        return self._joined(self._unpivoted(self._bare_table(node), node), node)

    def _bare_table(self, node: exp.Expr) -> Relation:
        try:
            if type(node) is exp.Table:
                relation = _aliased(self._named_table(node), node)
            elif type(node) is exp.Subquery and _is_from_item(node.this):
                allow_only(node, ("this", *_AFTER_TABLE))
                relation = _aliased(self._table(node.this), node)
            else:
                relation = _aliased(
                    self.query(node, _AFTER_TABLE), node, default="unnamed_subquery"
                )
        except PlanError as error:
            self.statement.report(error, node)
            relation = Relation(OneRow(), unknown_scope(node.alias_or_name))
        return relation

    def _named_table(self, node: exp.Table) -> Relation:
        allow_only(node, ("this", "db", "catalog", *_AFTER_TABLE))
        if type(node.this) is exp.Values:
            return self._table(node.this)
        if type(node.this) is not exp.Identifier:
            raise UnsupportedError("table functions are not supported")
        name = table_name(node)
        if (cte := self.ctes.get(fold_case(name))) is not None:
            return self._read(cte)
        found = self.statement.catalog.lookup(name)
        if isinstance(found, View):
            relation = self._read(self._view(found))
        else:
            ids = self.statement.ids.take(len(found.schema))
            relation = Relation(Scan(found, ids, ids), Scope(found.schema, ids))
        if node.args.get("db"):
            relation.scope = relation.scope.aliased(identifier(node.this), [])
        return relation

    def _view(self, view: View) -> _Shared:
        """A view reads the tables as they are now, and sees nothing of the query that reads it."""
        if view not in self.views:
            self.views[view] = None
            # A check has reported a view's own faults where it was created.
            quiet: list[PlanError] | None = None if self.statement.errors is None else []
            statement = replace(self.statement, text=view.text, parameters={}, errors=quiet)
            try:
                relation = QueryBinder(statement, views=self.views).query(view.query)
                relation.scope = relation.scope.aliased(view.name, view.columns)
            except PlanError as error:
                if view.text is not self.statement.text:
                    error.line = error.column = None
                raise
            self.views[view] = _Shared(relation)
        shared = self.views[view]
        if shared is None:
            raise PlanError(f"view {quoted(view.name)} reads itself")
        return shared

    def _read(self, shared: _Shared) -> Relation:
        """The first reader keeps the ids, so that if it is the only one the plan can be inlined."""
        plan, scope = shared.relation.plan, shared.relation.scope
        source = ColumnSet(scope.ids)
        columns = self.statement.ids.take(len(source)) if shared.is_read else source
        shared.is_read = True
        ids = columns.take(source.positions_of(scope.ids))
        return Relation(
            Reuse(plan, source, columns), Scope(scope.schema, ids, unknown=scope.unknown)
        )


def table_name(node: exp.Table) -> str:
    """Tables live in one namespace, so `s.t` is the table registered as "s.t"."""
    return ".".join(map(identifier, node.parts)) if node.args.get("db") else identifier(node.this)


def _aliased(relation: Relation, node: exp.Expr, default: str = "") -> Relation:
    alias = node.args.get("alias")
    if not alias and not default:
        return relation
    columns = [identifier(column) for column in alias.columns] if alias else []
    if type(node) is exp.CTE:
        # As in DuckDB, a CTE may list more names than it has columns.
        del columns[len(relation.scope.ids) :]
    return Relation(relation.plan, relation.scope.aliased(node.alias or default, columns))


def _is_from_item(node: exp.Expr) -> bool:
    """Whether parentheses around `node` hold tables and joins, and not a query."""
    while type(node) is exp.Subquery and not any(map(node.args.get, _AFTER_TABLE)):
        node = node.this
    return type(node) in (exp.Table, exp.Subquery)
