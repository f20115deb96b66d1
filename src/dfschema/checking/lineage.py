"""Which source columns a query's outputs come from."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from dfschema._runs import ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import Call, Case, Cast, Coalesce, ColumnRef, Expr, Literal, OuterRef
from dfschema.logical import nodes
from dfschema.logical.correlation import outer_refs
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import Column, views
from dfschema.sql.syntax.limits import NESTING_LIMIT
from dfschema.text import fold_case
from dfschema.tree.walk import post_order
from dfschema.types import is_struct

_Path: TypeAlias = tuple[str, ...]


class Lineage:
    """What `Query.lineage` returns. Each answer costs the query's size, and its own.

    An output is given by its name or its position.
    """

    def __init__(self, plan: nodes.Output) -> None:
        self._output = plan
        self._tracer = Tracer(plan)

    def tables(self) -> set[str]:
        """The names of the tables that it reads, even if it reads no column of them."""
        return {each.name for each in self._tracer.tables()}

    def direct(self, output: str | int) -> set[Column]:
        """The source columns that an output is computed from."""
        return _columns(self._tracer.trace(self._column(output), with_indirect=False))

    def indirect(self, output: str | int | None = None) -> set[Column]:
        """The source columns that only filter, join, group or order: one output, or all of them."""
        wanted = self._output.columns if output is None else self._column(output)
        shown = self._tracer.trace(wanted, with_indirect=False)
        used = self._tracer.trace(wanted, with_indirect=True)
        return _columns({table: ids - shown[table] for table, ids in used.items()})

    def fields(self, output: str | int) -> set[Column]:
        """As `direct`, where a field that is taken from a struct has a name such as "s.a"."""
        return self._tracer.fields(self._column(output)[0])

    def _column(self, output: str | int) -> ColumnSet:
        if isinstance(output, str):
            output = self._output.names.resolve(output, case_sensitive=False)
        self._output.names.field(output)
        return ColumnSet([self._output.ids[output]])


class Tracer:
    """Follows columns down a plan, to its scans."""

    def __init__(self, plan: nodes.Output) -> None:
        self._output = plan
        self._parents_first = post_order(plan.input)[::-1]

    def tables(self) -> list[Table]:
        scans = (each for each in self._parents_first if type(each) is nodes.Scan)
        return [each.table for each in scans if each.table.is_registered]

    def fields(self, id: int) -> set[Column]:
        """An id has one definition, so the pairs of an id and a path need no operator."""
        found, seen = set(), set()
        pending: list[tuple[int, _Path]] = [(id, ())]
        while pending:
            id, path = pending.pop()
            if (id, path) in seen:
                continue
            seen.add((id, path))
            for plan in self._parents_first:
                if id not in plan.columns:
                    continue
                if type(plan) is nodes.Scan and plan.table.is_registered:
                    name = views.name_at(plan.table.schema, plan.ids.index(id))
                    found.add(Column(plan.table.name, ".".join([name, *path])))
                copied, values, _, _ = plan.lineage(ColumnSet([id]))
                pending += ((each, path) for each in copied)
                pending += (each for value in values for each in _read_by(value, path))
        return found

    def trace(self, wanted: ColumnSet, with_indirect: bool) -> dict[Table, ColumnSet]:
        """The positions in each table that `wanted` leads to."""
        looped = NO_COLUMNS
        while True:
            found, fed = self._trace_once(wanted, looped, with_indirect)
            if fed.issubset(looped):
                return found
            looped |= fed

    def definition(self, wanted: ColumnSet) -> list[object]:
        """What decides the values of `wanted`, without ids: equal for queries that say the same."""
        parts: list[object] = []

        def note(plan: nodes.LogicalPlan, exprs: Iterable[Expr], keys: ColumnSet) -> None:
            if type(plan) in (nodes.Join, nodes.Limit, nodes.Union) or keys:
                keyed = map(plan.children[0].ref, keys & plan.children[0].columns)
                said = (getattr(plan, each, None) for each in ("kind", "count", "offset"))
                parts.append((type(plan), *said, [each.name for each in keyed]))
            for each in (part for expr in exprs for part in post_order(expr)):
                fields = "name", "value", "values", "distinct", "descending", "frame"
                said = (getattr(each, name, None) for name in fields)
                shown = [repr(e) for e in said if not isinstance(e, Expr)]
                parts.append((type(each), type(each) is Cast and each.type, *shown))

        found = self._trace_once(wanted, NO_COLUMNS, True, note)[0]
        return [*parts, _columns(found)]

    def _trace_once(
        self,
        wanted: ColumnSet,
        looped: ColumnSet,
        with_indirect: bool,
        note: Callable[[nodes.LogicalPlan, Iterable[Expr], ColumnSet], None] | None = None,
    ) -> tuple[dict[Table, ColumnSet], ColumnSet]:
        """Also gives what the steps of recursive CTEs read of them, for the next round."""
        found: dict[Table, ColumnSet] = {}
        demand = {id(self._output.input): wanted}
        # What subqueries read of their enclosing queries, whose operators come later.
        outer, fed = looped, NO_COLUMNS
        for plan in self._parents_first:
            needed = (demand.get(id(plan), NO_COLUMNS) | outer) & plan.columns
            if type(plan) is nodes.Scan and plan.table.is_registered:
                positions = ColumnSet(plan.ids.positions_of(needed))
                found[plan.table] = found.get(plan.table, NO_COLUMNS) | positions
            needed, exprs, keys, conditions = plan.lineage(needed)
            if type(plan) is nodes.WorkingTable:
                fed |= needed
            if with_indirect:
                exprs, needed = [*exprs, *conditions, *_filters_and_keys(exprs)], needed | keys
            if note:
                note(plan, exprs, keys)
            for expr in exprs:
                for each in expr.args if isinstance(expr, AggregateCall) else (expr,):
                    needed |= each.columns
                    outer |= ColumnSet([ref.id for ref in outer_refs(each)])
            for child in plan.children:
                demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)
        return found, fed


def _read_by(value: Expr, path: _Path) -> Iterator[tuple[int, _Path]]:
    """The columns, each with the path of its field, from which `path` of `value` comes."""
    pending = [(value, path[:NESTING_LIMIT])]
    while pending:
        expr, path = pending.pop()
        match expr:
            case ColumnRef() | OuterRef():
                yield expr.id, path
            case Call("struct_extract", (struct, Literal(str(name)))):
                names = struct.type.names if is_struct(struct.type) else []
                own = next((each for each in names if fold_case(each) == fold_case(name)), name)
                pending.append((struct, (own, *path)))
            case Call("struct_pack", args) if path and path[0] in expr.type.names:
                pending.append((args[expr.type.names.index(path[0])], path[1:]))
            case _ if expr.width:
                yield from ((id, ()) for id in expr.columns)
            case _:
                parts = expr.args if isinstance(expr, AggregateCall) else expr.children
                passes = isinstance(expr, Case | Coalesce)
                pending += ((e, path if passes and e.type == expr.type else ()) for e in parts)


def _filters_and_keys(values: Iterable[Expr]) -> list[Expr]:
    calls = (each for each in values if isinstance(each, AggregateCall))
    return [part for call in calls for part in call.operands[len(call.args) :]]


def _columns(positions: dict[Table, ColumnSet]) -> set[Column]:
    return {
        Column(table.name, views.name_at(table.schema, position))
        for table, ids in positions.items()
        for position in ids
    }
