"""What the writers of all operators share: names, the queries around, and nesting."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import ColumnRef, Expr, OuterRef
from dfschema.expr.templates import Across, Slot
from dfschema.logical.ids import ColumnIds
from dfschema.schema import DFSchema, views
from dfschema.sql.engines.record import Dialect
from dfschema.sql.write.expressions import Expressions, NoSelector
from dfschema.sql.write.items import Items, star
from dfschema.sql.write.select import OrderTerm, Select, Source, Span
from dfschema.sql.write.text import EACH, LINE, QUALIFIER, Text, indented, name
from dfschema.text import fold_case

_DEEPEST = 6
_LONGEST_LINE = 90
_LONGEST_INLINED = 200
_LONGEST_NAME = 40
"""PostgreSQL cuts names at 63 bytes."""
_FIRST_OWN_ID = 2 * 10**10


class Writer:
    def __init__(self, target: Dialect, tables: Iterable[str], starred: ColumnSet) -> None:
        self.target, self.starred = target, starred
        self.ctes: list[str] = []
        self.is_recursive = False
        self.ids = ColumnIds(_FIRST_OWN_ID)
        self.loops: dict[int, tuple[str, ColumnSet, DFSchema]] = {}
        """The name and the columns of each recursive CTE whose step is being written."""
        self._outer: list[Select] = []
        self._taken = set(map(fold_case, tables))
        self._aliases: set[str] = set()
        self._read: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}

    def unique(self, stem: str, is_its_table: bool = False) -> str:
        """A name that nothing else in the statement has. A table's first reader keeps its own."""
        taken = (self._aliases,) if is_its_table else (self._aliases, self._taken)
        chosen, numbers = stem, self._numbers.setdefault(fold_case(stem), count(2))
        while any(fold_case(chosen) in each for each in taken):
            chosen, taken = f"{stem[:_LONGEST_NAME]}_{next(numbers)}", (self._aliases, self._taken)
        self._aliases.add(fold_case(chosen))
        return name(chosen)

    @contextmanager
    def inside(self, select: Select) -> Iterator[None]:
        self._outer.append(select)
        yield
        self._outer.pop()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For a CTE, which sees nothing of the queries around its reader."""
        around, self._outer, self.loops = (self._outer, self.loops), [], {}
        yield
        self._outer, self.loops = around

    def reader_of(self, cte: str) -> str:
        """The alias of one reader. The first needs none."""
        is_first = cte not in self._read
        self._read.add(cte)
        return cte if is_first else self.unique(cte.strip('"'))

    # Expressions

    def expressions(
        self, select: Select, slots: list[tuple[Source, ColumnList]] | None = None
    ) -> Expressions:
        """With `slots`, for a template: it takes the columns that each of its slots reads."""

        def lookup(expr: ColumnRef | OuterRef | Slot | Across) -> Text | None:
            if isinstance(expr, Across):
                return self._unpacked(select, expr)
            if isinstance(expr, Slot):
                span = select.whole_span(expr.ids)
                if span is None or slots is None:
                    return None
                slots.append((span.source, span.positions_of(expr.ids)))
                return span.pattern
            found = select.find(expr.id) if type(expr) is ColumnRef else None
            return found or self._from_outside(expr.id)

        return Expressions(self.target, lookup, self.unique)

    def text(self, select: Select, expr: Expr) -> Text:
        return self.expressions(select).text(expr)

    def _from_outside(self, id: int) -> Text | None:
        found = next(filter(None, (each.find(id) for each in reversed(self._outer))), None)
        return found and found._replace(sql=found.sql.replace(QUALIFIER, ""))

    def selector(self, select: Select, template: Expr) -> Text | None:
        """`template` with `COLUMNS(…)` for its slots, if they all read the same, in its order."""
        slots: list[tuple[Source, ColumnList]] = []
        try:
            pattern = self.expressions(select, slots).text(template)
        except NoSelector:
            return None
        if not self.target.is_duckdb or len(set(slots)) != 1:
            return None
        source, positions = slots[0]
        whole = star(source, ColumnSet(positions), self.target)
        if whole is None or ColumnSet(positions).runs() != positions.runs():
            return None
        return pattern._replace(sql=pattern.sql.replace(EACH, f"COLUMNS({whole})"))

    def _unpacked(self, select: Select, across: Across) -> Text | None:
        found = self.selector(select, across.args[0]) if len(across.args) == 1 else None
        if found is None:
            return None
        is_bare = type(across.args[0]) is Slot and across.columns.isdisjoint(select.computed)
        return Text(f"*{found.sql}" if is_bare else f"UNPACK({found.sql})")

    def ready(self, select: Select, read: ColumnSet, is_allowed: bool = True) -> Select:
        """`select`, or a query around it if it cannot take the next clause, which reads `read`."""
        if not is_allowed:
            return self.wrapped(select)
        texts = [value for id, value in select.values.items() if id in read]
        texts += (each.pattern for each in select.spans if not each.ids.isdisjoint(read))
        is_long = any(len(each.sql) > _LONGEST_INLINED and LINE not in each.sql for each in texts)
        return self.wrapped(select) if is_long else select

    # Whole queries

    def finish(self, select: Select, ids: ColumnList, names: DFSchema, is_ordered: bool) -> str:
        """With these columns. Unless it `is_ordered`, ORDER BY is there only for a LIMIT."""
        if select.is_distinct and ColumnSet(ids) != select.columns:
            select = self.wrapped(select)
        items = Items(select, ids, names, self.target)
        texts = items.texts or [f"{'count(*)' if select.group_by == [] else 1} AS one"]
        is_alone = len(select.sources) == 1
        clauses = list(select.clauses())
        if select.order and (is_ordered or select.limit):
            clauses.append("ORDER BY " + ", ".join(self._order(select, ids, names)))
        clauses += [select.limit] * bool(select.limit)
        if select.branches and texts == [f"{select.sources[0].prefix}*"] and len(clauses) == 1:
            return f"{LINE}UNION{' ALL' * (not select.is_distinct)}{LINE}".join(select.branches)
        is_short = sum(map(len, texts)) < _LONGEST_LINE and LINE not in "".join(texts)
        lines = (each.replace(LINE, f"{LINE}  ") for each in texts)
        listed = f" {', '.join(texts)}" if is_short else LINE + "  " + f",{LINE}  ".join(lines)
        sql = LINE.join([f"SELECT{' DISTINCT' * select.is_distinct}{listed}", *clauses])
        may_confuse = items.hides_a_column and (len(clauses) > 1 or select.has_window)
        if is_alone:
            prefix = select.sources[0].prefix
            sql = sql.replace(f"{prefix}*", "*") if may_confuse else sql.replace(prefix, "")
        return sql.replace(QUALIFIER, "")

    def _order(self, select: Select, ids: ColumnList, names: DFSchema) -> Iterator[str]:
        for value, direction, id in select.order:
            if id in ids and id in select.values and select.values[id] == value:
                alias = views.name_at(names, ids.index(id))
                matches = names.fields_with_unqualified_name(alias.swapcase(), case_sensitive=False)
                exact = views.identifier_matches(names, alias, None)
                value = Text(name(alias)) if len(matches) == len(exact) == 1 else value
            yield value.sql + direction

    def exported(self, select: Select) -> tuple[ColumnList, DFSchema]:
        """Its columns, those of its order included, under names that differ."""
        order = []
        for value, direction, id in select.order:
            if select.find(id) != value:
                select.define(id := self.ids.take(1)[0], value, "sort_key")
            order.append(OrderTerm(value, direction, id))
        select.order = order
        left = select.columns | ColumnSet([each.id for each in order])
        singles = [id for id in select.values if id in left]
        left -= ColumnSet(singles)
        parts: list[tuple[ColumnList, DFSchema]] = []
        for span in reversed(select.spans):
            if ids := span.ids & left:
                left -= ids
                labels = select.span_labels.get(span.ids)
                if labels is None:
                    positions = span.positions_of(ids)
                    order_in_source = ColumnSet(positions)
                    ids_in_order = ids.take(positions.places_in_order())
                    parts.append(
                        (
                            ids_in_order,
                            views.select_runs(span.source.names, order_in_source),
                        )
                    )
                else:
                    parts.append((ids, views.select_runs(labels, span.ids.positions_of(ids))))
        parts.reverse()
        names = distinct_names(
            [schema for _, schema in parts], [select.labels[id] for id in singles]
        )
        return ColumnList.concat([*(ids for ids, _ in parts), singles]), names

    def wrapped(self, select: Select) -> Select:
        """A query that reads `select` as a table, and keeps its order."""
        ids, names = self.exported(select)
        sql = self.finish(select, ids, names, is_ordered=False)
        if select.depth >= _DEEPEST and not (self._outer or self.loops):
            alias = self.unique("step")
            self.ctes.append(f"{alias} AS {indented(sql)}")
            result = self.reading(alias, Source(alias, names), ids)
        else:
            alias = self.unique("q")
            result = self.reading(f"{indented(sql)} AS {alias}", Source(alias, names), ids)
            result.depth = select.depth + 1
        result.columns = select.columns
        result.order = [
            OrderTerm(result.find(id) or Text(""), way, id) for _, way, id in select.order
        ]
        return result

    def reading(self, table: str, source: Source, ids: ColumnList) -> Select:
        """`SELECT * FROM table`, whose columns have `ids`."""
        distinct = ColumnSet(ids)
        span = Span(distinct, source, ids.places_in_order())
        is_known = table.startswith("(") and "*" not in table
        source.starred = ColumnSet(
            span.positions_of(distinct if is_known else distinct & self.starred)
        )
        return Select(distinct, [source], [span], first=table)


def distinct_names(blocks: Sequence[DFSchema], singles: Sequence[str] = ()) -> DFSchema:
    """All their names, with a number after each that an earlier one has in any case.

    The names of each block differ. Only several blocks of many names cost their width.
    """
    widest = max(blocks, key=len, default=DFSchema.empty())
    seen: set[str] = set()
    pieces = []

    def unused(stem: str) -> str:
        chosen, numbers = stem, count(2)
        while fold_case(chosen) in seen or views.identifier_matches(widest, chosen, None):
            chosen = f"{stem[:_LONGEST_NAME]}_{next(numbers)}"
        seen.add(fold_case(chosen))
        return chosen

    for block in blocks:
        if block is widest:
            pieces.append(block)
            continue
        own = block.names
        names = list(map(unused, own))
        pieces.append(block if names == own else of_names(names))
    return views.concat([*pieces, of_names(list(map(unused, map(_stem, singles))))])


def with_distinct_names(fields: DFSchema) -> DFSchema:
    """`fields` itself if no two names differ only by case. Costs its width."""
    own = fields.names
    are_distinct = len(set(map(str.lower, own))) == len(own) and "" not in own
    return fields if are_distinct else distinct_names([], own)


def _stem(label: str) -> str:
    """A default name is the text of an expression, and may be long."""
    if label.lower() in ("true", "false"):
        return f"is_{label}"
    if 0 < len(label.encode()) < 64 and "(" not in label:
        return label
    return re.sub(r"\W+", "_", label)[:_LONGEST_NAME].strip("_") or "value"


def of_names(names: list[str]) -> DFSchema:
    return views.from_columns(names, [pa.null()] * len(names))
