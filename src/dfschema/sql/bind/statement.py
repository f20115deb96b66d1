"""What every part of the binder shares while it binds one statement."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.catalog.catalog import Catalog, View
from dfschema.catalog.declared import DeclaredTable
from dfschema.catalog.table import Table
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import NULL, Expr, Literal, Spelling
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Output
from dfschema.sql.bind.faults import Faults, FollowOnError
from dfschema.sql.engines.record import EVERY_TYPE
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Origin
from dfschema.text import printable
from dfschema.types import TIMESTAMPTZ

Parameters: TypeAlias = Mapping[str, object] | Sequence[object]
Runner: TypeAlias = Callable[[Output], pa.Table]

UNKNOWN = Literal(None, NULL.type)
"""In a check, a value of unknown type: a parameter, or what stands for a wrong expression."""


class Write(NamedTuple):
    """The columns of `plan` go into those of `table` at `positions`."""

    table: Table
    positions: ColumnList
    plan: Output
    is_former: bool = False
    """Whether they only had these names before they were renamed."""


@dataclass(slots=True)
class Statement:
    origin: Origin
    catalog: Catalog
    parameters: Mapping[str, object]
    run: Runner | None = None
    """For where the columns depend on the data, as a PIVOT's do. A check has none."""
    ids: ColumnIds = field(default_factory=ColumnIds)
    faults: Faults = field(default_factory=Faults)
    began_ns: int = field(default_factory=time.time_ns)
    view_depth: int = 0
    """How many views it is inside."""
    outlined: list[int] | None = None
    """While a view is made, others are read by their outlines. It takes the depth of each."""
    files: dict[str, Table] = field(default_factory=dict)
    """The paths in FROM that have been opened, so that each is opened once."""
    queried_names: dict[tree.Node, list[str]] = field(default_factory=dict)
    """What each subquery in a COLUMNS gave."""
    aliased_calls: list[tuple[str, str]] = field(default_factory=list)
    """Each table function whose one column took its alias, with that alias. Both names find it."""
    function_values: set[int] = field(default_factory=set)
    """The only column of a function in FROM, which the name of its table stands for too."""
    has_keyed_table: bool = False
    keeps_views: bool = True
    """False if a view is to be a table of its columns, and never be bound again."""
    heeds_case: bool = False
    """Whether a name must match exactly. It ends at a table whose spelling cannot be trusted."""
    writes: list[Write] = field(default_factory=list)
    breakages: list[Any] = field(default_factory=list)
    """The views that it breaks, unless a later statement mends them."""
    bound: dict[tree.Node, Expr] = field(default_factory=dict)
    """In a check, what each expression was last bound to."""
    stand_ins: set[Expr] = field(default_factory=set)
    """The values that have another type in the dialect, such as a NUMERIC or a VARCHAR(n)."""
    labels: dict[int, set[str]] = field(default_factory=dict)
    """The text columns that come from no table's text, each with the constants in it."""
    starred: list[ColumnList] = field(default_factory=list)
    listed: list[ColumnList] = field(default_factory=list)
    """The columns that stars have selected, and those that select lists have named."""
    _used_parameters: set[str] = field(default_factory=set, init=False)

    @property
    def is_check(self) -> bool:
        """Then it accepts whatever the dialect may, and its plan is never run."""
        return self.faults.are_collected

    def now(self, type: pa.DataType, written: str) -> Literal:
        """One instant for the whole statement."""
        instant = evaluate_constant(
            build.coerce(Literal(self.began_ns // 1_000, TIMESTAMPTZ), type)
        )
        return Literal(instant.value, type, Spelling(written, type))

    def parameter(self, name: str) -> Literal:
        if self.is_check:
            return UNKNOWN
        if name not in self.parameters:
            raise PlanError(f"no value was given for parameter ${printable(name)}")
        self._used_parameters.add(name)
        return build.literal(self.parameters[name])

    def list_parameter(self, name: str) -> Sequence[object] | None:
        """The items of a parameter that is a list or an array, and None for any other."""
        if self.is_check and name not in self.parameters:
            raise FollowOnError
        value: Any = self.parameters.get(name)
        if isinstance(value, pa.Array | pa.ChunkedArray):
            value = value.to_pylist()
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection):
            return None
        self._used_parameters.add(name)
        return list(value) if getattr(value, "ndim", 1) else None

    def check_parameters_used(self) -> None:
        """Once all is bound, raises if a positional value has no parameter. Names may be spare."""
        for name in self.parameters:
            if name.isdecimal() and name not in self._used_parameters:
                raise PlanError(f"a value was given for ${printable(name)}, which is not used")

    def report(self, error: PlanError, node: tree.Node) -> None:
        """Raises `error`. A check notes it instead, and its caller goes on without the part."""
        if self.origin.by_record and type(error) is TypeMismatchError:
            # Each engine converts more than we know of.
            error = self.locate(UnsupportedError(error.message), node)
        converts = self.origin.rules.loose_types == EVERY_TYPE
        is_allowed = converts and type(error) is TypeMismatchError
        self.faults.report(self.locate(error, node), is_shown=not is_allowed)

    def find_table(self, parts: tuple[str, ...]) -> Table | View | None:
        catalog, namespace, written = self.catalog, self.origin.namespace, ".".join(parts)
        entries = catalog.ending_as(written)
        name = namespace.resolve(parts, entries, guesses=self.is_check)
        found = None if name is None else entries[name]
        if type(found) is DeclaredTable and found.heeds_case and not found.name.endswith(parts[-1]):
            return None
        return found

    def table(self, parts: tuple[str, ...]) -> Table | View:
        """One that the catalog has, or else that a provider supplies."""
        name = self.origin.namespace.full_name(parts)
        found = self.find_table(parts) or self.catalog.provided(name)
        if found is None:
            raise self.catalog.not_found(".".join(parts))
        return found

    def locate(self, error: PlanError, node: tree.Node) -> PlanError:
        """Places `error` at the start of `node`, unless it has a place already."""
        return error if error.line is not None else error.at(*self.origin.place(node.start))


def by_name(parameters: Parameters | None) -> Mapping[str, object]:
    """A sequence gives `$1`, `$2` and so on."""
    if parameters is None:
        return {}
    if isinstance(parameters, Mapping):
        return {str(name): value for name, value in parameters.items()}
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Sequence):
        raise PlanError(f"params must be a dict or a list, not {type(parameters).__name__}")
    return {str(number): value for number, value in enumerate(parameters, 1)}
