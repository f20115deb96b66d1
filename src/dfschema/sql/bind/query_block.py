"""What the expressions of one query block need operators for."""

from dfschema.errors import GroupingError, PlanError
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Expr, Spelling
from dfschema.expr.rewrite import replace
from dfschema.sql.bind.applies import Applies
from dfschema.sql.bind.grouping import Grouping
from dfschema.sql.bind.statement import Statement
from dfschema.sql.bind.unnesting import Unnests
from dfschema.sql.bind.windowing import WindowBinder
from dfschema.tree.walk import transform


class QueryBlock:
    """An aggregate, a window function or a subquery binds to the column of its result.

    They are collected here, and become operators once all the block's expressions are bound.
    """

    __slots__ = ("applies", "grouping", "spellings", "unnamed", "unnests", "windows")

    def __init__(self, statement: Statement) -> None:
        self.grouping = Grouping(statement)
        self.windows = WindowBinder(statement)
        self.applies = Applies(statement.ids)
        self.unnests = Unnests(statement.ids)
        self.spellings: dict[Expr, Expr] = {}
        self.unnamed: set[int] = set()
        """The outputs that only borrow a name from their subquery, and so hide no column."""

    @property
    def has_operators(self) -> bool:
        return bool(self.grouping.results or self.windows or self.unnests or self.applies)

    def add_aggregate(self, call: AggregateCall) -> Expr:
        self.require_plain(call, "an aggregate")
        return self.grouping.add_aggregate(call, self.name_of(call))

    def spelled(self, expr: Expr, text: str) -> Expr:
        """`expr`, which default names show as `text`, since it was written otherwise."""
        if expr.children:
            self.spellings[expr] = Spelling(text, expr.type)
        return expr

    def require_plain(self, expr: Expr, place: str) -> None:
        if place != "GROUP BY" and self.unnests.results.are_read_by(expr):
            raise PlanError(f"unnest is not allowed in {place}")
        if self.grouping.is_aggregated(expr):
            raise GroupingError(f"an aggregate is not allowed in {place}")
        if self.windows.is_windowed(expr):
            raise GroupingError(f"a window function is not allowed in {place}")

    def derive(self, column: ColumnRef, operand: Expr) -> None:
        """Notes that `column` can be computed no earlier than `operand`."""
        if self.grouping.is_aggregated(operand):
            self.grouping.results.add(column)
        if self.windows.is_windowed(operand):
            self.windows.results.add(column)

    def name_of(self, expr: Expr) -> str:
        """Its default name, in which an aggregate is spelled out, and not quoted as a column is."""

        def spelled(each: Expr) -> Expr:
            if type(each) is ColumnRef and any(each.id in ids for ids in results):
                return Spelling(each.name, each.type)
            return each

        if type(expr := replace(expr, self.spellings)) is Spelling:
            return expr.text
        results = self.grouping.results, self.windows.results, self.unnests.results
        return output_name(transform(expr, spelled) if expr.children and any(results) else expr)
