"""A bound query."""

import math
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from importlib import import_module
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, Protocol, cast

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.catalog.table import Table
from dfschema.checking.lineage import Lineage
from dfschema.config import SessionConfig
from dfschema.display.progress import ProgressBar
from dfschema.errors import ExecutionError, PlanError, UnsupportedError
from dfschema.explain import render
from dfschema.kernels._columns import Columns
from dfschema.logical.barriers import may_leak, through_barriers
from dfschema.logical.enums import with_enums_as_text
from dfschema.logical.ids import ColumnIds
from dfschema.logical.keys import result_keys
from dfschema.logical.nodes import Barrier, Limit, LogicalPlan, Output, Scan
from dfschema.logical.runnable import require_runnable
from dfschema.optimizer.rules.inline_single_readers import inline_single_readers
from dfschema.optimizer.rules.simplify import simplify
from dfschema.optimizer.table_order import in_table_order
from dfschema.physical.nodes import PhysicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import OutputBase
from dfschema.planning import logical_steps, physical_steps, with_rules
from dfschema.schema import DFSchema, views
from dfschema.sources.categoricals import EnumSource
from dfschema.sources.memory import MemorySource
from dfschema.sources.protocol import TableSource
from dfschema.sql.bind.statement import Parameters
from dfschema.sql.engines import dialect_named
from dfschema.text import printable, quoted
from dfschema.tree.walk import post_order
from dfschema.types import is_enum
from dfschema.user_rules import UserRule

# The executor is imported when a query first runs, so that planning alone does not load it.
if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from dfschema.execution.runtime.metrics import Progress
    from dfschema.explain.analyze import Analysis
    from dfschema.explain.estimates import RowEstimates

_SHOWN_COLUMNS = 32
"""At each end of a result. No screen has room for more."""
_COUNTED_ROWS = 10_000


class Session(Protocol):
    """What a query needs of the session that made it."""

    _may_be_foreign: bool

    @property
    def config(self) -> SessionConfig: ...

    def _query(self, plan: Output) -> "Query": ...

    def _sql(self, text: str, params: Parameters | None, own: Output | None) -> "Query": ...


class Query:
    """What `SessionContext.sql` returns. It is planned once, and runs each time rows are asked."""

    def __init__(self, plan: Output, session: Session, rules: Sequence[UserRule]) -> None:
        self._session, self._bound = session, plan
        self._logical = with_enums_as_text(plan)
        self._config = session.config
        self._rules = tuple(rules)
        self._schema: DFSchema | None = None
        self._optimized: LogicalPlan | None = None
        self._physical: PhysicalPlan | None = None
        self._positional: Query | None = None

    @property
    def columns(self) -> list[str]:
        """The names of the result's columns."""
        return self.schema.names

    def head(self, rows: int = 10) -> "Query":
        """The query of its first rows."""
        limit = Limit(self._bound.input, _row_count(rows))
        return Query(self._bound.with_children([limit]), self._session, self._rules)

    def sql(self, text: str, params: Parameters | None = None) -> "Query":
        """As `SessionContext.sql`, where the table `self` has the rows of this query."""
        return self._session._sql(text, params, self._bound)

    def cache(self) -> "Query":
        """Runs the query, and gives one that reads its rows from memory."""
        table = self._kept("cache")
        table.is_registered = False
        ids = ColumnIds().of_table(table)
        return self._session._query(Output(Scan(table, ids, ids), ids, table.schema))

    def _kept(self, name: str) -> Table:
        """Its rows as a table, in which an ENUM is still one."""
        source: TableSource = MemorySource(rows := self._by_position().to_arrow())
        if self._logical is not self._bound:
            given = zip(rows.schema, self._bound.names.to_arrow(), strict=True)
            fields = [was if is_enum(was.type) else each for each, was in given]
            enums = {at: each.type for at, each in enumerate(fields) if is_enum(each.type)}
            source = EnumSource(source, enums, pa.schema(fields))
        return Table(name, source)

    def show(self, rows: int = 10) -> None:
        """Prints its first rows as a table. Of a wide result, it computes only both ends."""
        from dfschema.display.table import show

        plan, width = self._bound, len(self._bound.ids)
        if width > 2 * _SHOWN_COLUMNS:
            ends = ColumnSet.from_runs([(0, _SHOWN_COLUMNS), (width - _SHOWN_COLUMNS, width)])
            plan = Output(plan.input, plan.ids.take(ends), views.select_runs(plan.names, ends))
        most = max(_row_count(rows) + 1, _COUNTED_ROWS)
        shown = Query(plan, self._session, self._rules).head(most)._by_position()
        with closing(shown._blocks()) as batches:
            show(shown.schema, batches, rows, width, most)

    def _by_position(self) -> "Query":
        """With its rows in the order of its table, if it only filters, projects and windows one."""
        if self._positional is None:
            if (plan := in_table_order(self._bound)) is self._bound:
                return self
            self._positional = Query(plan, self._session, self._rules)
        return self._positional

    @property
    def schema(self) -> DFSchema:
        """The columns of the result, with a functional dependency for each key that it has.

        Users' rules may make some nullable, so they run first.
        """
        if self._schema is None:
            logical, names = self._logical, self._logical.names
            if self._rules:
                logical = cast(Output, with_rules(logical, self._rules))
                has_operators = any(each.is_physical for each in self._rules)
                root = self.physical_plan() if has_operators else logical
                names = root.names if isinstance(root, OutputBase) else root.schema
            keys = [] if any(each.is_physical for each in self._rules) else result_keys(logical)
            if keys or names.functional_dependencies:
                names = names.with_functional_dependencies((key, None) for key in keys)
            self._schema = names
        return self._schema

    def logical_plan(self) -> LogicalPlan:
        """The plan as it was bound."""
        return self._logical

    def optimized_plan(self) -> LogicalPlan:
        """The logical plan after the optimizer's rules."""
        if self._optimized is None:
            steps = list(logical_steps(self._logical, self._rules))
            self._optimized = steps[-1][1] if steps else self._logical
        return self._optimized

    def physical_plan(self) -> PhysicalPlan:
        """The plan that runs."""
        if self._physical is None:
            if self._session._may_be_foreign:
                require_runnable(with_rules(self._logical, self._rules))
            steps = physical_steps(self.optimized_plan(), self._rules, self._config)
            *_, (_, self._physical) = steps
        return self._physical

    def explain(
        self, format: str = "text", *, verbose: bool = False, estimates: bool = False
    ) -> str:
        """The physical plan: as `text`, one operator a line, or as a `mermaid` or `dot` graph.

        The format `sql` is `to_sql` in the session's dialect.
        With `verbose`, the text has the bound plan, and the plan after each rule that changed it.
        With `estimates`, each operator shows how many rows it is expected to give.
        """
        if format == "sql" and not verbose:
            return self.to_sql(self._config.dialect)
        if not verbose:
            rows = self._estimates()(self.physical_plan()) if estimates else {}
            notes = {key: f"estimate={each:,}" for key, each in rows.items()}
            return render(self.physical_plan(), format, notes)
        if format != "text" or estimates:
            raise PlanError("only the text format without estimates can be verbose")
        logical = [("binding", self._logical), *logical_steps(self._logical, self._rules)]
        steps = [*logical, *physical_steps(logical[-1][1], self._rules, self._config)]
        changed = [steps[0], *(step for before, step in pairwise(steps) if step[1] != before[1])]
        return "\n\n".join(f"-- after {printable(name)}\n{plan}" for name, plan in changed)

    def _estimates(self) -> "RowEstimates":
        from dfschema.explain.estimates import RowEstimates

        return RowEstimates(self.optimized_plan(), self._config)

    def to_sql(self, dialect: str = "duckdb", optimized: bool = False) -> str:
        """One query that means what this one does after the session's rules.

        Raises `UnsupportedError` for what `dialect` cannot say.
        """
        from dfschema.sql.write import write_sql

        if physical := [each.name for each in self._rules if each.is_physical]:
            raise UnsupportedError(
                f"the physical rule {quoted(physical[0])} cannot be written as SQL"
            )
        plan = ruled = with_rules(self._logical, self._rules)
        source = self._config.dialect if self._config.semantics == "dialect" else "duckdb"
        target, own = dialect_named(str(dialect)).name, dialect_named(source).name
        # The optimizer would put our meaning in place of the engine's own calls.
        if optimized and (target != own or own == "duckdb"):
            plan = self.optimized_plan()
        elif plan.kinds & Barrier.bit and may_leak(plan):
            plan = through_barriers(inline_single_readers(plan))
        if target not in ("duckdb", own):
            # It may lack the functions that make a constant.
            plan = simplify(plan)
        assert isinstance(plan, Output)
        # A table may have columns that a rule never saw.
        starred = self._logical.starred if ruled is self._logical else NO_COLUMNS
        return write_sql(replace(plan, starred=starred), dialect, source)

    def lineage(self) -> Lineage:
        """Which source columns each output is computed from, and which only steer the rows."""
        return Lineage(self._logical)

    def analyze(self) -> "Analysis":
        """Runs the query, discards its rows, and gives the rows and the time of each operator."""
        from dfschema.explain.analyze import analyze

        return analyze(self.physical_plan(), self._config, self._estimates())

    def to_batches(self, *, progress: "Progress | None" = None) -> Iterator[pa.RecordBatch]:
        """Runs the query as its batches are consumed.

        `progress` is called, from any thread, with an estimate from 0 to 1 of the share done.
        """
        from dfschema.execution.execute import Measurements, stream

        measurements = None if progress is None else Measurements(progress)
        return stream(self.physical_plan(), self._config, measurements)

    def _blocks(
        self, progress: "Progress | None" = None, is_kept: bool = False
    ) -> Generator[Columns]:
        """As `to_batches`, without an object for each column. It starts when it is first read."""
        from dfschema.execution.execute import Measurements, stream
        from dfschema.execution.schedulers.run import BATCHES_AHEAD, BLOCKS

        measurements = None if progress is None else Measurements(progress)
        ahead = math.inf if is_kept else BATCHES_AHEAD
        yield from stream(self.physical_plan(), self._config, measurements, ahead, BLOCKS)

    def to_arrow(self, *, progress: bool = False) -> pa.Table:
        """Runs the query to its end. With `progress`, here and below, it shows a bar meanwhile."""
        from dfschema.execution.execute import collect

        with _bar(progress) as bar:
            return collect(self.physical_plan(), self._config, bar)

    def to_pandas(self, *, progress: bool = False) -> Any:
        """Runs the query, and gives a `pandas.DataFrame` with the types that pyarrow would."""
        from dfschema.sinks.arrays import to_frame

        pandas = _library("pandas")
        with _bar(progress) as bar:
            return to_frame(pandas, self.schema, list(self._by_position()._blocks(bar, True)))

    def to_polars(self, *, progress: bool = False) -> Any:
        """Runs the query, and gives a `polars.DataFrame`."""
        from dfschema.sinks.arrays import to_polars

        return to_polars(_library("polars"), self._by_position().to_arrow(progress=progress))

    def to_numpy(self, *, progress: bool = False) -> "NDArray[Any]":
        """Runs the query, and gives a new 2-D array of its rows and columns.

        Numbers meet in numpy's common type, or in a float if there are NULLs, which become NaN.
        Dates or timestamps alone are `datetime64`. Anything else is objects, with None for NULL,
        and so are numbers if a float would round an integer among them.
        """
        with _bar(progress) as bar:
            return self._matrix(None, bar)

    def _matrix(self, dtype: "DTypeLike | None", bar: "Progress | None" = None) -> "NDArray[Any]":
        from dfschema.sinks.arrays import to_matrix

        return to_matrix(self.schema, list(self._by_position()._blocks(bar, True)), dtype)

    def write(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        partition_by: str | Sequence[str] | None = None,
        *,
        escape_formulas: bool = True,
        progress: bool = False,
    ) -> None:
        """Runs the query into a file, which replaces any at `path` once it is complete.

        `format` is "parquet", "arrow", "csv", "tsv", "json" or "jsonl", where the extension does
        not tell. Text is compressed if the path ends in `.gz` or `.zst`.
        With `partition_by`, `path` becomes a folder of `key=value` folders, and must be new.
        In CSV, `escape_formulas` puts ' before text that a spreadsheet could run.
        """
        from dfschema.sinks.files import WriteOptions, local_path, refuse_overlap, write_file

        path = local_path(path)
        keys = [partition_by] if isinstance(partition_by, str) else partition_by
        if keys is not None and not (
            isinstance(keys, Sequence) and all(isinstance(each, str) for each in keys)
        ):
            raise PlanError("partition_by must be a column's name, or a list of them")

        scans = (*post_order(self._logical), *post_order(self.optimized_plan()))
        inputs = {path for each in scans if type(each) is Scan for path in each.table.local_paths}
        options = WriteOptions.of(escape_formulas, self._config.memory_bytes)
        # The query starts only once the target has been accepted, and stops if writing fails.
        with _bar(progress) as bar, closing(self._blocks(bar)) as batches:
            if keys:
                from dfschema.sinks.folders import write_folder

                write_folder(path, self.schema, batches, format, keys, inputs, options)
            else:
                refuse_overlap(inputs, path)
                write_file(path, self.schema, batches, format, options)
        if options.escaper:
            options.escaper.warn("escape_formulas=False")

    def __array__(
        self, dtype: "DTypeLike | None" = None, copy: bool | None = None
    ) -> "NDArray[Any]":
        if copy is False:  # numpy's protocol asks for this class of error.
            raise ValueError("a query's rows cannot become an array without a copy")
        return self._matrix(dtype)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self.schema.to_arrow(), self.to_batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __arrow_c_schema__(self) -> object:
        return self.schema.to_arrow().__arrow_c_schema__()

    def _repr_html_(self) -> str:
        """Its columns and its bound plan. Showing a query neither plans nor runs it."""
        plan = f"<details><summary>Plan</summary>{self._logical._repr_html_()}</details>"
        return f"<div>{self._logical.names._repr_html_()}{plan}</div>"

    def __repr__(self) -> str:
        return f"<Query {self._logical.details()}>"


def _row_count(rows: object) -> int:
    if not isinstance(rows, Integral) or isinstance(rows, bool) or not 0 <= int(rows) < 2**62:
        raise PlanError("rows must be a whole number, and not negative")
    return int(rows)


def _bar(is_wanted: bool) -> "AbstractContextManager[Progress | None]":
    if not isinstance(is_wanted, bool):
        raise PlanError("progress must be True or False: to_batches takes a function")
    return ProgressBar() if is_wanted else nullcontext()


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ExecutionError(f"to_{name} needs {name}: pip install {name}") from error
