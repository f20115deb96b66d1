"""Binds a select list. A star becomes runs of positions, and is never expanded."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter
from sys import maxsize

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.aggregate_nodes import written_name
from dfschema.expr.display import aggregate_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.schema import views
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.expansion import expand_item, output_names
from dfschema.sql.bind.scope import Scope, qualifier_of
from dfschema.sql.bind.selection import Selection, is_selector, select
from dfschema.sql.bind.summaries import summarize, summarized
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted


class SelectList:
    """The output columns of one query block.

    An item has a *place* in the list. Each of its outputs has a *position*: in the input or, past
    the input's end, among the new columns.
    """

    def __init__(self, clause: Clause, node: tree.Select) -> None:
        self.clause = clause._replace(find_alias=self._find_alias)
        """That of the block's other clauses, which can see the aliases."""
        self.computed: dict[int, Computed] = {}
        self.named: list[ColumnRef] = []
        self._input = clause.scope
        self._width = len(clause.scope.ids)
        self._new: list[list[ColumnRef] | Scope] = []
        self._forwarded: set[int] = set()
        self._forwarded_in_bulk = ColumnSet()
        self._aliases: dict[str, tuple[int, ColumnRef]] = {}
        self._bulk_aliases: list[tuple[Sequence[int], Scope]] = []
        self._place = 0
        self._is_incomplete = False

        items = [each for each in node.items if type(each) is tree.Item]
        # Stars come first, so that they are the ones whose columns keep their ids.
        selections = {item: self._select(item) for item in items if _is_bare_selector(item)}
        placed: Iterable[tuple[int, tree.Item]] = enumerate(items)
        bulk = ColumnList()
        if len(items) < len(node.items):
            placed, bulk = self._add_repeats(node, items)
        pieces: list[Iterable[int]] = []
        done = 0
        for singles, (self._place, item) in enumerate(placed):
            if self._place - singles > done:
                pieces.append(bulk[done : self._place - singles])
                done = self._place - singles
            try:
                pieces += (
                    self._add_selection(selections[item])
                    if item in selections
                    else self._add_item(item)
                )
            except PlanError as error:
                clause.statement.report(error, item)
                self._is_incomplete = True
        if bulk:
            pieces.append(bulk[done:])
        self._place = maxsize
        self.scope = self._output_scope(ColumnList.concat(pieces))

    def expr(self, position: int) -> Expr:
        """What the output at `position` is computed from."""
        return self._definition(self.scope.ref(position))

    def _definition(self, column: ColumnRef) -> Expr:
        return self.computed[column.id].expr if column.id in self.computed else column

    def _find_alias(self, name: str) -> Expr | None:
        """The last of that name before the item that is being bound."""
        place, column = self._aliases.get(fold_case(name), (-1, None))
        for places, scope in self._bulk_aliases:
            for index in scope.matches(name):
                if place <= places[index] < self._place:
                    place, column = places[index], scope.ref(index)
        if column is None:
            return None
        expr = self._definition(column)
        if expr.volatile:
            raise PlanError(f"alias {quoted(name)} is volatile, so it cannot be reused")
        return expr

    # Items that repeat one shape

    def _add_repeats(
        self, node: tree.Select, items: list[tree.Item]
    ) -> tuple[list[tuple[int, tree.Item]], ColumnList]:
        """The items left to bind one by one, with their places, and the others' positions."""
        repeats = [each for each in node.items if type(each) is tree.Repeat]
        taken = ColumnSet.concat(each.places for each in repeats)
        placed = list(zip(ColumnSet(range(len(taken) + len(items))) - taken, items, strict=True))
        places, positions = [], []
        for repeat in repeats:
            added = self._add_repeat(repeat, node.distinct)
            if added is None:
                placed += zip(repeat.places, repeat.items(), strict=True)
            else:
                places.append(repeat.places)
                positions.append(added)
        placed.sort(key=itemgetter(0))
        bulk = ColumnList.concat(positions)
        if len(places) > 1:
            flat = list(chain.from_iterable(places))
            bulk = bulk.take(ColumnList(sorted(range(len(flat)), key=flat.__getitem__)))
        return placed, bulk

    def _add_repeat(self, repeat: tree.Repeat, is_distinct: bool) -> Iterable[int] | None:
        """Declines, and adds nothing, unless each item is of a column of the input, and right."""
        # After DISTINCT, ORDER BY finds its aggregates among the outputs by their definitions.
        summary = None if is_distinct else summarized(self.clause, repeat.first.value)
        column, aliases = summary[1] if summary else repeat.first.value, repeat.aliases
        if type(column) is not tree.Column or len(column.parts) > 4:
            return None
        positions = self._input.find_all(repeat.names[0], qualifier_of(column.parts[:-1]))
        if positions is None or len(set(map(str.lower, aliases))) < len(aliases):
            return None
        if summary:
            function, given = (
                summary[0],
                self._input.select(positions),
            )
            shown = written_name(function)
            names = aliases or [aggregate_name(shown, name) for name in given.schema.names]
            try:
                return self._add_scope(
                    summarize(self.clause, function, given, names), repeat.places
                )
            except PlanError:
                return None
        ids = self._input.ids.take(positions)
        distinct = ColumnSet(ids)
        if len(distinct) < len(ids) or not distinct.isdisjoint(self._forwarded_in_bulk):
            return None
        self._forwarded_in_bulk |= distinct
        if not aliases:
            return positions
        types = [views.type_at(self._input.schema, position) for position in positions]
        return self._add_scope(Scope(views.from_columns(aliases, types), ids), repeat.places)

    def _add_scope(self, scope: Scope, places: Sequence[int]) -> range:
        self._new.append(scope)
        self._bulk_aliases.append((places, scope))
        return self._next_positions(len(scope.ids))

    # Single items

    def _add_item(self, item: tree.Item) -> list[Iterable[int]]:
        node, alias, clause = item.value, item.alias, self.clause
        if type(node) is tree.Column and alias is None and len(node.parts) <= 4:
            # By position, so that the field keeps its metadata and nullability.
            positions = self._input.matches(node.parts[-1], qualifier_of(node.parts[:-1]))
            if len(positions) == 1 and self._forward(self._input.ids[positions[0]]):
                return [positions]
        elif (summary := summarized(clause, node)) and type(summary[1]) is tree.Columns:
            selected = select(clause, summary[1])
            if not selected.edits:
                given = self._input.select(selected.positions)
                names = output_names(self._input, selected, alias)
                results = summarize(clause, summary[0], given, names)
                return [self._add_scope(results, [self._place] * len(names))]
        faults = clause.statement.faults
        exprs, selection = expand_item(clause, node)
        if selection is not None:
            self._is_incomplete |= clause.statement.faults > faults
            names = output_names(self._input, selection, alias)
        elif alias is not None:
            names = [alias]
        elif type(node) is tree.Column and type(exprs[0]) is not ColumnRef:
            names = [node.parts[-1]]
        else:
            names = [clause.block.name_of(exprs[0])]
        return list(map(self._add, exprs, names))

    def _add(self, expr: Expr, name: str) -> Iterable[int]:
        if type(expr) is ColumnRef and self._forward(expr.id):
            column = ColumnRef(expr.id, expr.type, name)
        else:
            column = self.clause.statement.ids.column(expr.type, name)
            self.computed[column.id] = Computed(column, expr)
        self.named.append(column)
        self._aliases[fold_case(name)] = self._place, column
        last = self._new[-1] if self._new else None
        if type(last) is list:
            last.append(column)
        else:
            self._new.append([column])
        return self._next_positions(1)

    def _next_positions(self, count: int) -> range:
        self._width += count
        return range(self._width - count, self._width)

    def _forward(self, id: int) -> bool:
        """Lets an output keep its input's id, once. A second name is a column of its own."""
        if id in self._forwarded or id in self._forwarded_in_bulk:
            return False
        self._forwarded.add(id)
        return True

    # Stars and selectors

    def _select(self, item: tree.Item) -> Selection:
        try:
            if type(item.value) is tree.Star:
                self._is_incomplete |= self._input.may_have(qualifier_of(item.value.qualifier))
            selection = select(self.clause, item.value)
        except PlanError as error:
            self.clause.statement.report(error, item)
            self._is_incomplete = True
            return Selection(ColumnSet())
        unedited = selection.positions - ColumnSet(selection.edits)
        self._forwarded_in_bulk |= ColumnSet(self._input.ids.take(unedited))
        return selection

    def _add_selection(self, selection: Selection) -> list[Iterable[int]]:
        pieces: list[Iterable[int]] = []
        positions, done = selection.positions, 0
        for position, (name, value) in sorted(selection.edits.items()):
            index = positions.index(position)
            expr = self._input.ref(position) if value is None else self.clause.bind(value)
            pieces += positions[done:index], self._add(expr, name)
            done = index + 1
        return [*pieces, positions[done:]]

    def _output_scope(self, positions: ColumnList) -> Scope:
        if not positions and not self._is_incomplete:
            raise PlanError("the select list has no columns")
        scopes = [self._input, *(s if isinstance(s, Scope) else Scope.of(s) for s in self._new)]
        scope = Scope.concat(scopes).select(positions)
        scope.unknown = frozenset({""} if self._is_incomplete else ())
        return scope


def _is_bare_selector(item: tree.Item) -> bool:
    return item.alias is None and is_selector(item.value)
