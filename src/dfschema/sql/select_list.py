"""Binds a select list. A star becomes runs of positions, and is never expanded."""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.aggregates import AGGREGATE_ALIASES
from dfschema.expr.display import aggregate_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.schema import TableReference, views
from dfschema.sources.catalog import fold_case
from dfschema.sql.expansion import output_names
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.plain_items import Alike, Run, run_of
from dfschema.sql.scope import Scope
from dfschema.sql.selection import Selection, is_selector, is_star, select
from dfschema.sql.summaries import bind_summary, summarize
from dfschema.sql.syntax import identifier, qualifier_of
from dfschema.text import quoted


class SelectList:
    """The output columns of one query block."""

    def __init__(self, binder: ExpressionBinder, items: list[exp.Expr], is_distinct: bool) -> None:
        self._binder = binder
        self._input = binder.scope
        self.computed: dict[int, Computed] = {}
        # Each output is a position: in the input or, past its end, among the new columns.
        self._positions: list[Iterable[int]] = []
        self._width = len(binder.scope.ids)
        self._new: list[list[ColumnRef] | Scope] = []
        self.named: list[ColumnRef] = []
        self._forwarded: set[int] = set()
        self._forwarded_in_bulk = ColumnSet()

        binder.find_alias = self._find_alias
        self._is_incomplete = False
        selections = {}
        for item in filter(is_selector, items):
            try:
                selections[id(item)] = self._select(item)
            except PlanError as error:
                binder.statement.report(error, item)
                selections[id(item)] = Selection(ColumnSet())
                self._is_incomplete = True
        for written in items:
            run = run_of(written)
            for item in [written] if run is None else self._add_run(run, is_distinct):
                try:
                    if id(item) in selections:
                        self._add_selection(selections[id(item)])
                    else:
                        self._add_item(item)
                except PlanError as error:
                    binder.statement.report(error, item)
                    self._is_incomplete = True
        self.scope = self._output_scope()

    def expr(self, position: int) -> Expr:
        """What the output at `position` is computed from."""
        return self._definition(self.scope.ref(position))

    def _definition(self, column: ColumnRef) -> Expr:
        return self.computed[column.id].expr if column.id in self.computed else column

    def _find_alias(self, name: str) -> Expr | None:
        folded = fold_case(name)
        for new in reversed(self._new):
            columns = list(map(new.ref, new.matches(name))) if isinstance(new, Scope) else new
            for column in reversed(columns):
                if fold_case(column.name) == folded:
                    expr = self._definition(column)
                    if expr.volatile:
                        raise PlanError(f"alias {quoted(name)} is volatile, so it cannot be reused")
                    return expr
        return None

    def _add_run(self, run: Run, is_distinct: bool) -> Iterator[exp.Expr]:
        """Adds what it can in bulk, and in between gives the items to be bound one by one."""
        done = 0
        for group in run.groups:
            # After DISTINCT, ORDER BY finds its aggregates among the outputs by their definitions.
            is_bulk = not (group.functions and (is_distinct or self._binder.queries.outer))
            if not (is_bulk and self._add_alike(group)):
                yield from run.nodes[done : done + len(group.columns)]
            done += len(group.columns)

    def _add_alike(self, group: Alike) -> bool:
        """Declines, and adds nothing, unless each item is of a column of the input, and right."""
        table, columns, functions, aliases = group
        positions = self._input.find_all(columns, TableReference(table) if table else None)
        if positions is None or len(set(map(fold_case, aliases))) < len(aliases):
            return False
        if functions:
            return self._add_aggregates(functions, self._input.select(positions), aliases)
        ids = self._input.ids.take(positions)
        distinct = ColumnSet(ids)
        if len(distinct) < len(ids) or not distinct.isdisjoint(self._forwarded_in_bulk):
            return False
        if not self._forwarded.isdisjoint(distinct):
            return False
        self._forwarded_in_bulk |= distinct
        if aliases:
            types = [views.type_at(self._input.schema, position) for position in positions]
            self._add_scope(Scope(views.from_columns(aliases, types), ids))
        else:
            self._positions.append(positions)
        return True

    def _add_aggregates(self, written: Sequence[str], given: Scope, aliases: list[str]) -> bool:
        functions = [AGGREGATE_ALIASES.get(each, each) for each in written]
        names = aliases or list(map(aggregate_name, functions, given.schema.names))
        try:
            families, results = summarize(functions, given, names, self._binder.statement.ids)
        except PlanError:
            return False
        self._binder.grouping.add_families(families)
        self._add_scope(results)
        return True

    def _add_scope(self, scope: Scope) -> None:
        self._new.append(scope)
        self._show_new(len(scope.ids))

    def _add_item(self, item: exp.Expr) -> None:
        alias = None
        if type(item) is exp.Alias:
            item, alias = item.this, identifier(item.args["alias"])
        elif type(item) is exp.Column:
            # By position, so that the field keeps its metadata and nullability.
            positions = self._input.matches(identifier(item.this), qualifier_of(item))
            if len(positions) == 1 and self._forward(self._input.ids[positions[0]]):
                self._positions.append(positions)
                return
        if (summary := bind_summary(self._binder, item, alias)) is not None:
            self._add_scope(summary)
            return
        faults = self._binder.statement.faults
        exprs, selection = self._binder.expansion.bind(item)
        if selection is not None:
            self._is_incomplete |= self._binder.statement.faults > faults
            names = output_names(self._binder, selection, alias)
        elif alias is not None:
            names = [alias]
        else:
            is_alias = type(item) is exp.Column and type(exprs[0]) is not ColumnRef
            names = [item.name if is_alias else self._binder.name_of(exprs[0])]
        for expr, name in zip(exprs, names, strict=False):
            self._add(expr, name)

    def _add(self, expr: Expr, name: str) -> None:
        if type(expr) is ColumnRef and self._forward(expr.id):
            column = ColumnRef(expr.id, expr.type, name)
        else:
            column = self._binder.statement.ids.column(expr.type, name)
            self.computed[column.id] = Computed(column, expr)
        self.named.append(column)
        last = self._new[-1] if self._new else None
        if type(last) is list:
            last.append(column)
        else:
            self._new.append([column])
        self._show_new(1)

    def _show_new(self, count: int) -> None:
        self._positions.append(range(self._width, self._width + count))
        self._width += count

    def _forward(self, id: int) -> bool:
        """Lets an output keep its input's id, once. A second name is a column of its own."""
        if id in self._forwarded or id in self._forwarded_in_bulk:
            return False
        self._forwarded.add(id)
        return True

    def _select(self, item: exp.Expr) -> Selection:
        if is_star(item):
            self._is_incomplete |= self._input.may_have(qualifier_of(item))
        selection = select(self._binder, item)
        unedited = selection.positions - ColumnSet(selection.edits)
        self._forwarded_in_bulk |= ColumnSet(self._input.ids.take(unedited))
        return selection

    def _add_selection(self, selection: Selection) -> None:
        positions, done = selection.positions, 0
        for position, entry in sorted(selection.edits.items()):
            index = positions.index(position)
            self._positions.append(positions[done:index])
            done = index + 1
            if entry.arg_key == "replace":
                self._add(self._binder.bind(entry.this), entry.alias)
            else:
                self._add(self._input.ref(position), entry.alias)
        self._positions.append(positions[done:])

    def _output_scope(self) -> Scope:
        positions = ColumnList.concat(self._positions)
        if not positions and not self._is_incomplete:
            raise PlanError("the select list has no columns")
        scopes = [self._input, *(s if isinstance(s, Scope) else Scope.of(s) for s in self._new)]
        scope = Scope.concat(scopes).select(positions)
        scope.unknown = frozenset({""} if self._is_incomplete else ())
        return scope
