"""Binds a select list. A star becomes runs of positions, and is never expanded."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from sys import maxsize

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.expr.templates import Definition, Slot, Template, member
from dfschema.schema import DFSchema, views
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.expansion import Part, expand_item, in_order, output_names, replacements
from dfschema.sql.bind.repeats import bind_repeat, source_positions
from dfschema.sql.bind.scope import Scope, qualifier_of
from dfschema.sql.bind.selection import Selection, is_selector, select
from dfschema.sql.bind.unnest_calls import bind_unnest, is_unnest
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted


class SelectList:
    """The output columns of one query block.

    An item has a *place* in the list. Each of its outputs has a *position*: in the input or, past
    the input's end, among the new columns.
    """

    def __init__(self, clause: Clause, node: tree.Select, in_bulk: bool = True) -> None:
        self.clause = clause._replace(find_alias=self._find_alias)
        """The context of the block's other clauses, which can see the aliases."""
        self.named: list[ColumnRef] = []
        self._computed: dict[int, Computed] = {}
        self._templates: list[Template[Expr]] = []
        self._input = clause.scope
        self._width = len(clause.scope.ids)
        self._new: list[list[ColumnRef] | Scope] = []
        self._forwarded: set[int] = set()
        self._forwarded_in_bulk = ColumnSet()
        self._aliases: dict[str, tuple[int, ColumnRef]] = {}
        self._bulk_aliases: list[tuple[ColumnList | int, Scope]] = []
        self._place = 0
        self._is_incomplete = False

        items = [each for each in node.items if type(each) is tree.Item]
        # Stars come first, so that they are the ones whose columns keep their ids.
        selections = {item: self._select(item) for item in items if _is_bare_selector(item)}
        placed: Iterable[tuple[int, tree.Item]] = enumerate(items)
        repeated = ColumnList()
        if len(items) < len(node.items):
            placed, repeated = self._add_repeats(node, items, in_bulk)
        pieces: list[Iterable[int]] = []
        done = 0
        for singles, (self._place, item) in enumerate(placed):
            if self._place - singles > done:
                pieces.append(repeated[done : self._place - singles])
                done = self._place - singles
            try:
                if item in selections:
                    pieces += self._add_selection(selections[item])
                else:
                    pieces.append(self._add_item(item))
            except PlanError as error:
                clause.statement.report(error, item)
                self._is_incomplete = True
        if repeated:
            pieces.append(repeated[done:])
        self._place = maxsize
        clause.statement.listed.append(ColumnList(self._forwarded))
        self.scope = self._output_scope(ColumnList.concat(pieces))

    @property
    def definitions(self) -> list[Definition]:
        """Defines the outputs that are not columns of the input or of an operator beneath."""
        return [*self._computed.values(), *self._templates]

    def expr(self, position: int) -> Expr:
        """What the output at `position` is computed from."""
        return self._definition(self.scope.ref(position))

    def find_output(self, name: str) -> Expr | None:
        found = {self.expr(position) for position in self.scope.matches(name)}
        return found.pop() if len(found) == 1 else None

    def _definition(self, column: ColumnRef) -> Expr:
        if column.id in self._computed:
            return self._computed[column.id].expr
        for results, expr in self._templates:
            if column.id in results.columns:
                return member(expr, results.columns.index(column.id))
        return column

    def _find_alias(self, name: str) -> Expr | None:
        """The last of that name before the item that is being bound."""
        last, column = self._aliases.get(fold_case(name), (-1, None))
        for places, scope in self._bulk_aliases:
            for index in scope.matches(name):
                place = places if isinstance(places, int) else places[index]
                if last <= place < self._place:
                    last, column = place, scope.ref(index)
        if column is None:
            return None
        expr = self._definition(column)
        if expr.volatile:
            raise PlanError(f"alias {quoted(name)} is volatile, so it cannot be reused")
        return expr

    # Items that repeat one shape

    def _add_repeats(
        self, node: tree.Select, items: list[tree.Item], in_bulk: bool
    ) -> tuple[list[tuple[int, tree.Item]], ColumnList]:
        """The items left to bind one by one, with their places, and the others' positions."""
        repeats = {
            each: ColumnList(each.places) for each in node.items if type(each) is tree.Repeat
        }
        taken = ColumnSet.concat(repeats.values())
        placed = list(zip(ColumnSet(range(len(taken) + len(items))) - taken, items, strict=True))
        places, positions = [], []
        for repeat, own in repeats.items():
            added = self._add_repeat(repeat, own) if in_bulk else None
            if added is None:
                placed += zip(own, repeat.items(), strict=True)
            else:
                places.append(own)
                positions.append(added)
        placed.sort(key=itemgetter(0))
        return placed, in_order(places, positions)

    def _add_repeat(self, repeat: tree.Repeat, places: ColumnList) -> Iterable[int] | None:
        column, aliases = repeat.first.value, repeat.aliases
        if type(column) is tree.Column and not aliases:
            # By position, so that the fields keep their metadata and nullability.
            positions = source_positions(self._input, column, repeat.names[0])
            is_new = positions is not None and self._forward_all(self._input.ids.take(positions))
            if positions is not None:
                self.clause.statement.listed.append(self._input.ids.take(positions))
            return positions if is_new else None
        # Among aliases that differ only by case, the last wins and not the exact one.
        if len(set(map(str.lower, aliases))) < len(aliases):
            return None
        bound = bind_repeat(self.clause, repeat)
        if bound is None:
            return None
        added = [
            self._add_part(part, _fields(names, part), places.take(part.places))
            for part, names in bound
        ]
        return in_order([part.places for part, _ in bound], added)

    # Single items

    def _add_item(self, item: tree.Item) -> Iterable[int]:
        node, alias, clause = item.value, item.alias, self.clause
        if type(node) is tree.Column and alias is None and len(node.parts) <= 4:
            # By position, so that the field keeps its metadata and nullability.
            positions = self._input.matches(node.parts[-1], qualifier_of(node.parts[:-1]))
            if clause.statement.heeds_case:
                schema = self._input.schema
                positions = [e for e in positions if views.name_at(schema, e) == node.parts[-1]]
            if len(positions) == 1 and self._forward(self._input.ids[positions[0]]):
                return positions
        if is_unnest(node, clause):
            values = bind_unnest(clause, node.name, node.args)
            named = ((v, own or alias or clause.block.name_of(v)) for own, v in values)
            return ColumnList.concat([self._add(*each) for each in named])
        faults = clause.statement.faults.count
        parts, selection = expand_item(clause, node)
        if selection is not None:
            self._is_incomplete |= clause.statement.faults.count > faults
            return self._add_parts(parts, selection, alias)
        expr = parts[0].expr
        if alias is None:
            if type(node) is tree.Subquery and type(expr) is ColumnRef:
                clause.block.unnamed.add(expr.id)
            is_written_name = type(node) is tree.Column and type(expr) is not ColumnRef
            alias = node.parts[-1] if is_written_name else clause.block.name_of(expr)  # type: ignore[attr-defined]
        return self._add(expr, alias)

    def _add(self, expr: Expr, name: str) -> Iterable[int]:
        if type(expr) is ColumnRef and self._forward(expr.id):
            column = ColumnRef(expr.id, expr.type, name)
        else:
            column = self.clause.statement.ids.column(expr.type, name)
            self._computed[column.id] = Computed(column, expr)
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

    def _forward_all(self, ids: ColumnList) -> bool:
        distinct = ColumnSet(ids)
        if len(distinct) < len(ids) or not distinct.isdisjoint(self._forwarded_in_bulk):
            return False
        if not distinct.isdisjoint(ColumnSet(self._forwarded)):
            return False
        self._forwarded_in_bulk |= distinct
        return True

    # Stars, selectors and their templates

    def _select(self, item: tree.Item) -> Selection:
        try:
            if type(item.value) is tree.Star:
                self._is_incomplete |= self._input.may_have(qualifier_of(item.value.qualifier))
            selection = select(self.clause, item.value)
        except PlanError as error:
            self.clause.statement.report(error, item)
            self._is_incomplete = True
            return Selection(ColumnSet())
        unedited = ColumnSet(selection.positions)
        if selection.edits or selection.replaced:
            unedited -= ColumnSet.concat([selection.edits, *(own for own, _ in selection.replaced)])
        self._forwarded_in_bulk |= ColumnSet(self._input.ids.take(unedited))
        return selection

    def _add_selection(self, selection: Selection) -> list[Iterable[int]]:
        positions = selection.positions
        if not (selection.edits or selection.replaced):
            return [positions]
        places: list[ColumnList] = []
        added: list[Iterable[int]] = []
        for position, (name, value) in sorted(selection.edits.items()):
            expr = self._input.ref(position) if value is None else self.clause.bind(value)
            places.append(ColumnSet([positions.index(position)]))
            added.append(self._add(expr, name))
        for part in replacements(self.clause, selection):
            fields = self._input.select(positions.take(part.places)).schema
            places.append(part.places)
            added.append(self._add_part(part, views.retyped(fields, part.expr.type), self._place))
        rest = ColumnSet(range(len(positions))) - ColumnSet.concat(places)
        return [in_order([*places, rest], [*added, positions.take(rest)])]

    def _add_parts(self, parts: list[Part], selection: Selection, alias: str | None) -> ColumnList:
        if alias is None and not selection.edits:
            # The sources' names serve, and so does their index.
            sources = self._input.select(selection.positions)
            if not sources.ids:
                return ColumnList()
            fields = [views.retyped(sources.select(p.places).schema, p.expr.type) for p in parts]
        else:
            names = output_names(self._input, selection, alias)
            if not names:
                return ColumnList()
            fields = [_fields([names[i] for i in part.places], part) for part in parts]
        added = [self._add_part(*each, self._place) for each in zip(parts, fields, strict=True)]
        return in_order([part.places for part in parts], added)

    def _add_part(self, part: Part, fields: DFSchema, places: ColumnList | int) -> Iterable[int]:
        expr, count = part.expr, len(part.places)
        if type(expr) is Slot and self._forward_all(expr.ids):
            ids = expr.ids
        else:
            ids = self.clause.statement.ids.take(count)
            if count > 1:
                self.clause.statement.starred.append(ids)
                self._templates.append(Template(Slot(ids, expr.type, fields), expr))
            elif type(expr) is ColumnRef and self._forward(expr.id):
                ids = expr.columns
                self.named.append(expr)
            else:
                column = ColumnRef(ids[0], expr.type, views.name_at(fields, 0))
                self._computed[column.id] = Computed(column, expr)
        self._new.append(Scope(fields, ids))
        self._bulk_aliases.append((places, self._new[-1]))  # type: ignore[arg-type]
        return self._next_positions(count)

    def _output_scope(self, positions: ColumnList) -> Scope:
        if not positions and not self._is_incomplete:
            raise PlanError("the select list has no columns")
        if not (self._new or self._is_incomplete):
            return Scope(
                views.select_runs(self._input.schema, positions),
                self._input.ids.take(positions),
            )
        scopes = [self._input, *(s if isinstance(s, Scope) else Scope.of(s) for s in self._new)]
        scope = Scope.concat(scopes).select(positions)
        scope.unknown = frozenset({""} if self._is_incomplete else ())
        return scope


def _fields(names: Sequence[str], part: Part) -> DFSchema:
    return views.from_columns(list(names), [part.expr.type] * len(names))


def _is_bare_selector(item: tree.Item) -> bool:
    return item.alias is None and is_selector(item.value)
