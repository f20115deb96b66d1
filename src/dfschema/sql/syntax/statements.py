"""The syntax tree of the statements that are not queries."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from dfschema.sql.syntax.tree import (
    Column,
    Cte,
    Expression,
    Item,
    Member,
    Node,
    Query,
    Repeat,
    Table,
    TableName,
    syntax,
)

# Definitions


@syntax
class Key(Node):
    """PRIMARY KEY or UNIQUE."""

    columns: Sequence[Column]
    is_primary: bool
    name: str = ""


@syntax
class Create(Node):
    """`kind` is VIEW, MATERIALIZED VIEW or TABLE. Defaults and options are not kept."""

    kind: str
    parts: tuple[str, ...]
    columns: Sequence[Member]
    query: Query | None
    or_replace: bool = False
    if_not_exists: bool = False
    is_temporary: bool = False
    keys: Sequence[Key] = ()
    like: Sequence[TableName] = ()
    """The tables whose columns it copies or inherits."""
    inherits: bool = False
    is_partition: bool = False


@syntax
class ColumnChange(Node):
    """Adds `new`, drops `old`, or replaces one by the other, which without a type keeps its own."""

    old: Column | None
    new: Member | None
    is_optional: bool = False
    cascade: bool = False
    is_renaming: bool = False
    is_nullable: bool | None = None
    """What SET NOT NULL or DROP NOT NULL makes of it."""


@syntax
class Alter(Node):
    """What ALTER TABLE does to names, types and keys."""

    table: TableName
    if_exists: bool
    changes: Sequence[ColumnChange]
    keys: Sequence[Key]
    constraints: Sequence[tuple[str, str | None]] = ()
    """Each that it drops, or with a second name renames. `PRIMARY` is the primary key."""
    new_name: tuple[str, ...] = ()
    relation: tuple[str, TableName] | None = None
    """ATTACH or DETACH and a partition, or INHERIT or NO and a parent."""
    kind: str = "TABLE"
    needs_table: bool = False
    """Whether it does what only a table can, where pg_dump also alters sequences as tables."""

    @property
    def adds_or_changes(self) -> bool:
        return bool(self.changes or self.keys or self.new_name)


@syntax
class Drop(Node):
    """`kind` is as in `Create`."""

    kind: str
    names: Sequence[TableName]
    if_exists: bool
    cascade: bool


@syntax
class DropOwner(Node):
    """DROP of a SCHEMA or a DATABASE, or with CASCADE of a FUNCTION, a TYPE or a DOMAIN."""

    kind: str
    name: str
    new_name: str | None = None
    """For ALTER SCHEMA … RENAME, which moves them instead."""


@syntax
class Declare(Node):
    """CREATE of a FUNCTION, an AGGREGATE, a TYPE or an EXTENSION, or DECLARE of a VARIABLE."""

    kind: str
    name: str


@syntax
class Use(Node):
    """USE, or SET of the search path. An empty path restores the default."""

    path: Sequence[tuple[str, ...]]
    level: str = "SCHEMA"
    """The word after USE: SCHEMA, DATABASE, CATALOG, or none."""


class Word(NamedTuple):
    """A token of any dialect, or a bracket with all that is in it."""

    key: str
    """A symbol or a bare word in upper case. For a quoted name or a string, its usual quote."""
    text: str
    start: int
    stop: int
    inner: Sequence["Word"] = ()


@syntax
class Command(Node):
    """Any other statement. `name` is its first words: GRANT, CREATE TRIGGER."""

    name: str
    words: Sequence[Word] = ()


@syntax
class Mention(Node):
    """CREATE INDEX or TRUNCATE, of which a check looks only at the names."""

    name: str
    table: TableName
    columns: Sequence[Column] = ()
    is_conditional: bool = False


@syntax
class Block(Node):
    """Several statements that are written as one. The reader takes it apart."""

    statements: Sequence["Statement"]


# Changes of rows


@syntax
class Assignment(Node):
    """`column = value`, or `(columns) = value`."""

    columns: Sequence[Column]
    value: Expression


@syntax
class Action(Node):
    """What is done to the rows that meet `conditions`. Without assignments, nothing is written.

    `sees` is "both", or in MERGE "source" or "target" for the rows that have no match.
    """

    conditions: Sequence[Expression]
    assignments: Sequence[Assignment] = ()
    sees: str = "both"


@syntax
class Change(Node):
    """INSERT, UPDATE, DELETE or MERGE. The actions of an INSERT are those on a conflict."""

    verb: str
    target: TableName
    others: Sequence[Table] = ()
    actions: Sequence[Action] = ()
    rows: Query | None = None
    columns: Sequence[Column] = ()
    """The columns that `rows` fill."""
    by_name: bool = False
    using: Sequence[Column] = ()
    """The columns that MERGE matches by, or that a conflict is on."""
    returning: Sequence[Item | Repeat] = ()
    ctes: Sequence[Cte] = ()
    recursive: bool = False


Statement: TypeAlias = (
    Query | Create | Alter | Drop | DropOwner | Declare | Use | Mention | Command | Change | Block
)
