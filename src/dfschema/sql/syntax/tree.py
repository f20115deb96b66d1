"""The syntax tree: what was written, with its place in the text and none of its meaning.

Parentheses leave no node. Lists of operands, joins and set operations are flat, so only a chain
of `Binary` down its left operands can be deeper than the limit on nesting.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

_Node = TypeVar("_Node")


class Node:
    """`start` and `stop` are offsets in the text."""

    __slots__ = ("start", "stop")
    __match_args__: ClassVar[tuple[str, ...]]

    start: int
    stop: int

    def at(self, other: Node) -> Self:
        """This node, which was not parsed, in the place of one that was."""
        self.start, self.stop = other.start, other.stop
        return self

    def __repr__(self) -> str:
        parts = ", ".join(repr(getattr(self, name)) for name in self.__match_args__)
        return f"{type(self).__name__}({parts})"


@dataclass_transform(eq_default=False)
def syntax(cls: type[_Node]) -> type[_Node]:
    return dataclass(slots=True, eq=False, repr=False)(cls)


def children(node: Node) -> Iterator[Node]:
    """The nodes beneath `node`. A `Repeat` gives only its first item."""
    pending = [getattr(node, name) for name in reversed(node.__match_args__)]
    while pending:
        each = pending.pop()
        if isinstance(each, Node):
            yield each.first if type(each) is Repeat else each
        elif isinstance(each, list | tuple):
            pending += reversed(each)


def walk(root: Node, enters: Callable[[Node], bool] = bool) -> Iterator[Node]:
    """`root` and the nodes beneath it, parents first, but for the parts of those not entered."""
    pending: list[object] = [root]
    while pending:
        each = pending.pop()
        if isinstance(each, Repeat):
            pending += reversed(each.items())
        elif isinstance(each, Node):
            yield each
            if enters(each):
                pending += [getattr(each, name) for name in reversed(each.__match_args__)]
        elif isinstance(each, list | tuple):
            pending += reversed(each)


# Types


@syntax
class TypeName(Node):
    """`DECIMAL(9, 2)`, `MAP(INT, TEXT)`, `STRUCT(a INT)`. The name is in lower case."""

    name: str
    parameters: Sequence[Expression] = ()
    members: Sequence[Member] = ()


@syntax
class ArrayType(Node):
    """`element[]` or `element[size]`."""

    element: Type
    size: int | None = None


@syntax
class Member(Node):
    """A field of a struct, a column of a table, or without a name the key or value of a map."""

    name: str
    type: Type | None
    is_nullable: bool = True
    is_generated: bool = False


Type: TypeAlias = TypeName | ArrayType


# Operands


class Expression(Node):
    __slots__ = ()


@syntax
class Column(Expression):
    """`a.b.c`. Which parts are a table, a column and its fields depends on the scope."""

    parts: tuple[str, ...]
    is_reserved: bool = False
    """A keyword such as END, which is a syntax error here unless a column has that name."""


@syntax
class ColumnNumber(Expression):
    """`#1`."""

    number: int


@syntax
class Star(Expression):
    """`*` or `qualifier.*`, with its edits."""

    qualifier: tuple[str, ...] = ()
    exclude: Sequence[Column | Columns] = ()
    replace: Sequence[Item] = ()
    """An entry without an alias has a `COLUMNS(…)`, whose columns it replaces."""
    rename: Sequence[Item] = ()
    operand: Expression | None = None
    """The struct of `(expression).*`, for which the qualifier is only a label."""


@syntax
class Columns(Expression):
    """`COLUMNS(args)`."""

    args: Sequence[Expression]


@syntax
class ColumnRange(Expression):
    """The argument of `COLUMNS(first TO last)`."""

    first: Expression
    last: Expression


@syntax
class Unpack(Expression):
    """`*COLUMNS(…)` or `UNPACK(operand)`."""

    operand: Expression


@syntax
class Number(Expression):
    """Its digits as written, which decide its type."""

    text: str


@syntax
class String(Expression):
    """Without its quotes and escapes."""

    value: str


@syntax
class Constant(Expression):
    """TRUE, FALSE or NULL."""

    value: bool | None


@syntax
class Default(Expression):
    """DEFAULT, which only a statement that writes rows can use."""


@syntax
class Parameter(Expression):
    """`$name` or `$1`. A `?` has the number after the highest one before it."""

    name: str


@syntax
class Interval(Expression):
    """`INTERVAL amount unit`. Without a unit it is a `Cast`."""

    amount: Expression
    unit: str


@syntax
class Row(Expression):
    """`(a, b)`."""

    items: Sequence[Expression]


@syntax
class List(Expression):
    """`[a, b]` or `ARRAY[a, b]`."""

    items: Sequence[Expression]


@syntax
class Struct(Expression):
    """`{a: 1, b: 2}`."""

    fields: Sequence[Named]


@syntax
class Map(Expression):
    """`MAP {key: value}`."""

    keys: Sequence[Expression]
    values: Sequence[Expression]


@syntax
class Lambda(Expression):
    """`lambda x: body`. The older `x -> body` is a `Binary`, since JSON has the same arrow."""

    parameters: Sequence[str]
    body: Expression


@syntax
class Comprehension(Expression):
    """`[value FOR variables IN source IF condition]`."""

    value: Expression
    variables: Sequence[str]
    source: Expression
    condition: Expression | None


@syntax
class Case(Expression):
    """`CASE subject WHEN … THEN … ELSE default END`."""

    subject: Expression | None
    branches: Sequence[tuple[Expression, Expression]]
    default: Expression | None


@syntax
class Subquery(Expression):
    """`(query)`."""

    query: Query


@syntax
class Exists(Expression):
    """`EXISTS (query)`."""

    query: Query


@syntax
class ArrayQuery(Expression):
    """`ARRAY (query)`."""

    query: Query


# Operators. Each NOT inside one, as in NOT LIKE, is a `Unary` around it.


@syntax
class Unary(Expression):
    """NOT, a sign or another prefix, or the `!` of a factorial."""

    operator: str
    operand: Expression


@syntax
class Binary(Expression):
    """The operator is a symbol, or its keywords in upper case. IN here looks in a list's value."""

    operator: str
    left: Expression
    right: Expression


@syntax
class Logical(Expression):
    """A chain of AND, or of OR."""

    operator: str
    operands: list[Expression]


@syntax
class Is(Expression):
    """`operand IS [NOT] NULL`, TRUE or FALSE."""

    operand: Expression
    value: bool | None
    negated: bool


@syntax
class Between(Expression):
    """`operand BETWEEN low AND high`."""

    operand: Expression
    low: Expression
    high: Expression


@syntax
class Match(Expression):
    """LIKE, ILIKE, GLOB, SIMILAR TO, `~` or `~*`."""

    operator: str
    operand: Expression
    pattern: Expression
    escape: Expression | None = None
    is_all: bool | None = None
    """After ANY or ALL, which of them. Then `pattern` is several."""


@syntax
class InList(Expression):
    """`operand IN (items)`."""

    operand: Expression
    items: Sequence[Expression]


@syntax
class Quantified(Expression):
    """`operand operator ANY values`, or ALL. `IN (query)` is `= ANY`."""

    operator: str
    operand: Expression
    values: Expression
    is_all: bool = False


@syntax
class Cast(Expression):
    """CAST, TRY_CAST, `::`, or a type's name before a string."""

    operand: Expression
    type: Type
    null_on_error: bool = False


@syntax
class Collate(Expression):
    """`operand COLLATE name`."""

    operand: Expression
    name: str


@syntax
class Field(Expression):
    """`(operand).name`."""

    operand: Expression
    name: str


@syntax
class Subscript(Expression):
    """`operand[index]`."""

    operand: Expression
    index: Expression


@syntax
class Slice(Expression):
    """`operand[first:last:step]`."""

    operand: Expression
    first: Expression | None
    last: Expression | None
    step: Expression | None


def as_lambda(node: Expression) -> Lambda | None:
    """Where a function is expected, an arrow after names is one."""
    if type(node) is Binary and node.operator == "->":
        written = node.left.items if type(node.left) is Row else [node.left]
        names = [e.parts[0] for e in written if type(e) is Column and len(e.parts) == 1]
        if len(names) == len(written):
            return Lambda(names, node.right).at(node)
    return node if type(node) is Lambda else None


# Calls


@syntax
class Call(Expression):
    """The name is in lower case. Forms with keywords, such as EXTRACT, are plain calls here."""

    name: str
    args: Sequence[Expression]
    qualifier: tuple[str, ...] = ()
    """The `a.b` of `a.b.f()`: a schema, or else a column that is the first argument."""
    distinct: bool = False
    order_by: Sequence[OrderTerm] = ()
    ignore_nulls: bool = False
    within_group: Sequence[OrderTerm] = ()
    filter: Expression | None = None
    export_state: bool = False
    over: Window | None = None
    is_implied: bool = False
    """Whether it stands for other syntax, so that no registered function can shadow it."""


@syntax
class Named(Expression):
    """`name := value` among arguments, or `name: value` in a struct."""

    name: str
    value: Expression


@syntax
class OrderTerm(Node):
    """Without a key, it is the ALL of ORDER BY ALL."""

    key: Expression | None
    descending: bool = False
    nulls_first: bool = False


@syntax
class FrameBound(Node):
    """`direction` is -1 for PRECEDING and 1 for FOLLOWING. No offset then means UNBOUNDED."""

    direction: int
    offset: Expression | None = None


@syntax
class Frame(Node):
    """`unit` is ROWS, RANGE or GROUPS, and `exclude` CURRENT ROW, GROUP or TIES."""

    unit: str
    first: FrameBound
    last: FrameBound
    exclude: str | None


@syntax
class Window(Node):
    """What follows OVER. `base` is the named window that it builds on."""

    base: str | None
    partition_by: Sequence[Expression] = ()
    order_by: Sequence[OrderTerm] = ()
    frame: Frame | None = None


@syntax
class NamedWindow(Node):
    """An entry of the WINDOW clause."""

    name: str
    window: Window


# Select lists and grouping


@syntax
class Item(Node):
    """`value AS alias`."""

    value: Expression
    alias: str | None = None


@syntax
class Repeat(Node):
    """Items of a select list that differ only in the names of their columns and in their aliases.

    Programs write thousands of these. Only the first has a tree, until `items` is called.
    """

    first: Item
    slots: Sequence[Column]
    """The columns of `first`."""
    names: Sequence[list[str]]
    """For each slot, the last part of its name in each item."""
    aliases: list[str]
    places: list[int]
    """Where each item stands in the list. The list's other items fill the gaps, in order."""
    items: Callable[[], list[Item]]


@syntax
class GroupingSets(Expression):
    """`kind` is ROLLUP, CUBE or SETS."""

    kind: str
    items: Sequence[Expression]


# FROM


@syntax
class Alias(Node):
    """`AS name(columns)`."""

    name: str
    columns: Sequence[str] = ()


@syntax
class TableName(Node):
    """`version` is the `AT (VERSION => 1)` of time travel."""

    parts: tuple[str, ...]
    alias: Alias | None = None
    version: Named | None = None


@syntax
class TableFile(Node):
    """A string in the place of a table."""

    path: str
    alias: Alias | None = None


@syntax
class TableFunction(Node):
    """`call [WITH ORDINALITY]`."""

    call: Call
    with_ordinality: bool
    alias: Alias | None = None


@syntax
class DerivedTable(Node):
    """`(query)`. LATERAL leaves no trace, since it is implied."""

    query: Query
    alias: Alias | None = None


@syntax
class Joined(Node):
    """A table and what is done to it, from the left. Only in parentheses can it have an alias."""

    first: Table
    steps: Sequence[Join | Pivot | Unpivot | Transpose | Sample]
    alias: Alias | None = None


Table: TypeAlias = TableName | TableFile | TableFunction | DerivedTable | Joined


@syntax
class Join(Node):
    """`kind` is INNER, LEFT, RIGHT, FULL, SEMI or ANTI.

    `method` is CROSS, NATURAL, ASOF, POSITIONAL, NEAREST or BY, if one is written.
    """

    kind: str
    method: str | None
    right: Table
    on: Expression | None = None
    using: Sequence[Column] = ()


@syntax
class PivotKey(Node):
    """`key IN (values)`. The values may be a query or an enum, or be left to the data."""

    key: Expression
    values: Sequence[Item] | Query | TypeName | None


@syntax
class Pivot(Node):
    """The clause after a table. The PIVOT statement is `SELECT *` from one."""

    keys: Sequence[PivotKey]
    aggregates: Sequence[Item]
    group_by: Sequence[Column]
    alias: Alias | None = None


@syntax
class Unpivot(Node):
    """`UNPIVOT (values FOR name IN (entries))`. The statement is `SELECT *` from one."""

    entries: Sequence[Item]
    name: str
    values: Sequence[str]
    keeps_nulls: bool = False
    alias: Alias | None = None


@syntax
class Transpose(Node):
    """`ON key INTO NAME name`. The statement is `SELECT *` from one."""

    key: Expression
    name: str


@syntax
class Sample(Node):
    """TABLESAMPLE after a table, or USING SAMPLE after a SELECT."""

    size: Expression
    is_percentage: bool
    method: str | None
    seed: Expression | None


# Queries


@syntax
class Select(Node):
    """One query block, without its ORDER BY and LIMIT."""

    items: Sequence[Item | Repeat]
    tables: Sequence[Table] = ()
    distinct: bool = False
    distinct_on: Sequence[Expression] = ()
    where: Expression | None = None
    group_by: Sequence[Expression] = ()
    group_by_all: bool = False
    having: Expression | None = None
    windows: Sequence[NamedWindow] = ()
    qualify: Expression | None = None
    sample: Sample | None = None


@syntax
class Values(Node):
    """`VALUES (…), (…)`."""

    rows: Sequence[Sequence[Expression]]


@syntax
class Describe(Node):
    """`command` is DESCRIBE, SUMMARIZE or SHOW. Without a query, it is of the catalog."""

    command: str
    query: Query | None


@syntax
class SetStep(Node):
    """`operator [ALL] [BY NAME] branch`."""

    operator: str
    distinct: bool
    by_name: bool
    branch: Body


@syntax
class SetOperations(Node):
    """Taken from the left. INTERSECT binds more tightly, so a chain of it is one branch."""

    first: Body
    steps: Sequence[SetStep]


@syntax
class Cte(Node):
    """`alias [USING KEY (key)] AS (query)`. The query may be a statement that changes a table."""

    alias: Alias
    query: Node
    key: Sequence[Item] = ()


@syntax
class Limit(Node):
    """LIMIT or FETCH, and OFFSET. LIMIT ALL has no count."""

    count: Expression | None = None
    offset: Expression | None = None
    is_percentage: bool = False
    with_ties: bool = False


@syntax
class Query(Node):
    """`WITH ctes body ORDER BY … LIMIT …`."""

    body: Body
    ctes: Sequence[Cte] = ()
    recursive: bool = False
    order_by: Sequence[OrderTerm] = ()
    limit: Limit | None = None


Body: TypeAlias = Select | Values | SetOperations | Describe | Query
