"""Binds a select list. A star becomes runs of positions, and is never expanded."""

from collections.abc import Iterator

from sqlglot import exp

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.schema import TableReference, views
from dfschema.sources.catalog import fold_case
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.scope import Scope
from dfschema.sql.syntax import allow_only, identifier, qualifier_of
from dfschema.text import quoted


class SelectList:
    """The output columns of one query block."""

    def __init__(self, binder: ExpressionBinder, items: list[exp.Expr]) -> None:
        self._binder = binder
        self._input = binder.scope
        self.computed: dict[int, Computed] = {}
        # Each output is a position: in the input or, past its end, among the newly named columns.
        self._runs: list[tuple[int, int]] = []
        self.named: list[ColumnRef] = []
        self._forwarded: set[int] = set()
        self._starred = ColumnSet()

        binder.find_alias = self._find_alias
        self._is_incomplete = False
        stars = {}
        for item in filter(_is_star, items):
            try:
                stars[id(item)] = self._star_positions(item)
            except PlanError as error:
                binder.statement.report(error, item)
                self._is_incomplete = True
        for item in items:
            try:
                if id(item) in stars:
                    self._add_star(item, *stars[id(item)])
                elif not _is_star(item):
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
        return None

    def _add_item(self, item: exp.Expr) -> None:
        if type(item) is exp.Alias:
            self._add(self._binder.bind(item.this), identifier(item.args["alias"]))
            return
        if type(item) is exp.Column:
            # By position, so that the field keeps its metadata and nullability.
            positions = self._input.matches(identifier(item.this), qualifier_of(item))
            if len(positions) == 1 and self._forward(self._input.ids[positions[0]]):
                self._runs.append((positions[0], positions[0] + 1))
                return
        expr = self._binder.bind(item)
        is_alias = type(item) is exp.Column and type(expr) is not ColumnRef
        self._add(expr, item.name if is_alias else output_name(expr))

    def _add(self, expr: Expr, name: str) -> None:
        if type(expr) is ColumnRef and self._forward(expr.id):
            column = ColumnRef(expr.id, expr.type, name)
        else:
            column = self._binder.statement.ids.column(expr.type, name)
            self.computed[column.id] = Computed(column, expr)
        position = len(self._input.ids) + len(self.named)
        self.named.append(column)
        self._runs.append((position, position + 1))

    def _forward(self, id: int) -> bool:
        """Lets an output keep its input's id, once. A second name is a column of its own."""
        if id in self._forwarded or id in self._starred:
            return False
        self._forwarded.add(id)
        return True

    def _star_positions(self, item: exp.Expr) -> tuple[ColumnSet, dict[int, exp.Expr]]:
        """The positions that a star keeps, and the REPLACE or RENAME entry for some of them."""
        star, qualifier = (
            (item, None) if type(item) is exp.Star else (item.this, qualifier_of(item))
        )
        self._is_incomplete |= self._input.may_have(qualifier)
        try:
            allow_only(star, ("except_", "replace", "rename"))
            if not self._input.ids and not self._input.unknown:
                raise PlanError("* needs a FROM clause with at least one column")
            positions = self._input.star(qualifier)
            edits: dict[int, exp.Expr] = {}
            for entry in _entries(star):
                for position in self._edited(entry, positions, qualifier):
                    if edits.setdefault(position, entry) is not entry:
                        name = quoted(views.name_at(self._input.schema, position))
                        raise PlanError(f"{name} is named twice in EXCLUDE, REPLACE and RENAME")
        except PlanError as error:
            raise self._binder.statement.locate(error, item) from None
        self._starred |= ColumnSet(self._input.ids.take(positions - ColumnSet(edits)))
        return positions, edits

    def _edited(
        self, entry: exp.Expr, positions: ColumnSet, qualifier: TableReference | None
    ) -> list[int]:
        """The positions that an entry of EXCLUDE, REPLACE or RENAME names."""
        try:
            if (type(entry) is exp.Alias) == (entry.arg_key == "except_"):
                raise PlanError("write EXCLUDE (name), REPLACE (x AS name) or RENAME (old AS new)")
            if entry.arg_key == "replace":
                name = identifier(entry.args["alias"])
            else:
                column = entry.unalias()
                if type(column) is not exp.Column:
                    raise PlanError("EXCLUDE and RENAME take column names")
                name = identifier(column.this)
                if qualifier is None and qualifier_of(column) and self._input.is_merged(name):
                    raise UnsupportedError(f"name the USING column {quoted(name)} without a table")
                qualifier = qualifier_of(column) or qualifier
            found = [each for each in self._input.matches(name, qualifier) if each in positions]
            if not found:
                raise self._input.select(positions).not_found(name, qualifier)
            spellings = {views.name_at(self._input.schema, position) for position in found}
            if len(found) > 1 and (entry.arg_key == "replace" or name not in spellings):
                raise views.ambiguous(self._input.schema, name, found)
            return found
        except PlanError as error:
            self._binder.statement.report(error, entry)
            return []

    def _add_star(self, item: exp.Expr, positions: ColumnSet, edits: dict[int, exp.Expr]) -> None:
        done = 0
        for position in sorted(edits):
            index = positions.index(position)
            self._runs += positions[done:index].runs()
            done = index + 1
            entry = edits[position]
            if entry.arg_key == "replace":
                self._add(self._binder.bind(entry.this), entry.alias)
            elif entry.arg_key == "rename":
                self._add(self._input.ref(position), entry.alias)
        self._runs += positions[done:].runs()

    def _output_scope(self) -> Scope:
        positions = ColumnList.from_runs(self._runs)
        if not positions and not self._is_incomplete:
            raise PlanError("the select list has no columns")
        whole = self._input.beside(Scope.of(self.named)) if self.named else self._input
        scope = whole.select(positions)
        scope.unknown = frozenset({""} if self._is_incomplete else ())
        return scope


def _is_star(item: exp.Expr) -> bool:
    return type(item) is exp.Star or (type(item) is exp.Column and type(item.this) is exp.Star)


def _entries(star: exp.Expr) -> Iterator[exp.Expr]:
    for key in ("except_", "replace", "rename"):
        yield from star.args.get(key) or ()
