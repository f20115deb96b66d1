"""Binds a select list. A star becomes runs of positions, and is never expanded."""

from sqlglot import exp

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.sources.catalog import fold_case
from dfschema.sql.expansion import output_names
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.scope import Scope
from dfschema.sql.selection import Selection, is_selector, is_star, select
from dfschema.sql.summaries import bind_summary
from dfschema.sql.syntax import identifier, qualifier_of
from dfschema.text import quoted


class SelectList:
    """The output columns of one query block."""

    def __init__(self, binder: ExpressionBinder, items: list[exp.Expr]) -> None:
        self._binder = binder
        self._input = binder.scope
        self.computed: dict[int, Computed] = {}
        # Each output is a position: in the input or, past its end, among the new columns.
        self._runs: list[tuple[int, int]] = []
        self._width = len(binder.scope.ids)
        self._new: list[list[ColumnRef] | Scope] = []
        self.named: list[ColumnRef] = []
        self._forwarded: set[int] = set()
        self._starred = ColumnSet()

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
        for item in items:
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
        for column in reversed(self.named):
            if fold_case(column.name) == folded:
                expr = self._definition(column)
                if expr.volatile:
                    raise PlanError(f"alias {quoted(name)} is volatile, so it cannot be reused")
                return expr
        for summary in reversed(self._new):
            if type(summary) is Scope and (positions := summary.matches(name)):
                return summary.ref(positions[-1])
        return None

    def _add_item(self, item: exp.Expr) -> None:
        alias = None
        if type(item) is exp.Alias:
            item, alias = item.this, identifier(item.args["alias"])
        elif type(item) is exp.Column:
            # By position, so that the field keeps its metadata and nullability.
            positions = self._input.matches(identifier(item.this), qualifier_of(item))
            if len(positions) == 1 and self._forward(self._input.ids[positions[0]]):
                self._runs.append((positions[0], positions[0] + 1))
                return
        if (summary := bind_summary(self._binder, item, alias)) is not None:
            self._new.append(summary)
            self._show_new(len(summary.ids))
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
            names = [item.name if is_alias else output_name(exprs[0])]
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
        self._runs.append((self._width, self._width + count))
        self._width += count

    def _forward(self, id: int) -> bool:
        """Lets an output keep its input's id, once. A second name is a column of its own."""
        if id in self._forwarded or id in self._starred:
            return False
        self._forwarded.add(id)
        return True

    def _select(self, item: exp.Expr) -> Selection:
        if is_star(item):
            self._is_incomplete |= self._input.may_have(qualifier_of(item))
        selection = select(self._binder, item)
        unedited = selection.positions - ColumnSet(selection.edits)
        self._starred |= ColumnSet(self._input.ids.take(unedited))
        return selection

    def _add_selection(self, selection: Selection) -> None:
        positions, done = selection.positions, 0
        for position, entry in sorted(selection.edits.items()):
            index = positions.index(position)
            self._runs += positions[done:index].runs()
            done = index + 1
            if entry.arg_key == "replace":
                self._add(self._binder.bind(entry.this), entry.alias)
            else:
                self._add(self._input.ref(position), entry.alias)
        self._runs += positions[done:].runs()

    def _output_scope(self) -> Scope:
        positions = ColumnList.from_runs(self._runs)
        if not positions and not self._is_incomplete:
            raise PlanError("the select list has no columns")
        whole = self._input
        for new in self._new:
            whole = whole.beside(new if isinstance(new, Scope) else Scope.of(new))
        scope = whole.select(positions)
        scope.unknown = frozenset({""} if self._is_incomplete else ())
        return scope
