"""The entry point."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dfschema.catalog.catalog import Catalog
from dfschema.catalog.table import SortedBy, Table
from dfschema.checking.diagnostics import Diagnostic, check
from dfschema.config import PARTITION_LIMIT, SessionConfig, worker_threads
from dfschema.errors import PlanError
from dfschema.expr import Expr, build
from dfschema.functions.scalar.entry import SHADOWING, ScalarFunction
from dfschema.functions.scalar.user import declared_function, user_function, with_overload
from dfschema.logical import LogicalPlan, PlanBuilder, builder
from dfschema.logical.nodes import Output
from dfschema.logical.nullability import with_true_nullability
from dfschema.logical.validate import validate
from dfschema.physical.check_plan import check_plan
from dfschema.physical.nodes import PhysicalPlan
from dfschema.policies import Policies, Policy
from dfschema.query import Query
from dfschema.schema import views
from dfschema.sources.adapt import as_source, local_paths
from dfschema.sources.allowance import Allowance
from dfschema.sql.bind.script import bind
from dfschema.sql.bind.statement import Parameters, Statement
from dfschema.sql.engines import dialect_named
from dfschema.sql.namespace import Namespace, provided_as
from dfschema.sql.reading import Reader
from dfschema.sql.syntax.script import Origin
from dfschema.text import fold_case, quoted, without_secrets
from dfschema.user_rules import UserRule

if TYPE_CHECKING:
    from dfschema.checking.project import Project
    from dfschema.checking.project_files import Paths


class SessionContext:
    """Registered tables, and the options for planning and running queries over them.

    The keywords are the fields of `SessionConfig`.
    """

    def __init__(self, **options: Any) -> None:
        known = [option.name for option in fields(SessionConfig)]
        for name in options.keys() - known:
            raise PlanError(
                f"no option named {quoted(name)}", suggestions=views.nearest(name, known)
            )
        self._config = SessionConfig(**options)
        if self._config.client is not None and "target_partitions" not in options:
            threads = sum(worker_threads(self._config.client)) or self._config.target_partitions
            self._config = replace(self._config, target_partitions=min(threads, PARTITION_LIMIT))
        self._catalog = Catalog(self._open_file if self._config.allow_files else None)
        self._catalog.keep = self._keep
        # Workers parse text for themselves.
        self._allowance = Allowance(self._config.memory_bytes // 4 * (self._config.client is None))
        self._rules: list[UserRule] = []
        self._policies = Policies()
        self._namespace = Namespace(dialect_named(self._config.dialect))
        self._may_be_foreign = not self._namespace.rules.is_duckdb
        self._reader = Reader(self._config.dialect, self._config.semantics == "dialect")

    @property
    def config(self) -> SessionConfig:
        return self._config

    def register(
        self,
        name: str,
        source: object,
        *,
        columns: Iterable[str] | None = None,
        sorted_by: SortedBy = (),
        primary_key: Sequence[str] | str | None = None,
        unique: Sequence[Sequence[str] | str] = (),
        rows: int | None = None,
        nan_as_null: bool | None = None,
        filesystem: Any = None,
        format: str | None = None,
        **text_options: Any,
    ) -> None:
        """Makes `source` a table, in place of any of that name. Costs its width, once.

        It may be a file, a folder, a glob or a list of them, a pyarrow Table or Dataset, anything
        with `__arrow_c_stream__`, a `TableSource`, or a schema alone, to plan without data.
        It may also be a dict of arrays, or a 2-D numpy array whose columns `columns` names.
        `nan_as_null` says whether their NaNs are NULL, as by default only those of pandas are.
        `sorted_by` declares the order of its rows, in pyarrow's form for sort keys, so that plans
        can do without a sort. `primary_key` and `unique` declare keys, which are trusted.
        `rows` is the size to plan for, in place of the source's own if it has one.

        Paths are in `filesystem`, a pyarrow FileSystem, if that is given. `format` is "parquet",
        "arrow", "csv", "jsonl", "excel", "spss", "stata" or "sas", where names and contents do not
        tell. `text_options` say how to read text, and `sheet` among them which sheet.
        """
        if not isinstance(name, str) or not name:
            raise PlanError("a table's name must be a string that is not empty")
        table = self._table(
            name,
            source,
            columns,
            sorted_by,
            nan_as_null=nan_as_null,
            filesystem=filesystem,
            format=format,
            **text_options,
        )
        if rows is not None:
            if not isinstance(rows, Integral) or isinstance(rows, bool) or not 0 <= rows < 2**63:
                raise PlanError("rows must be a whole number from 0 to 2^63")
            table.estimated_rows = int(rows)
        if primary_key is not None:
            table.declare_key(table.positions_of(primary_key), is_primary=True)
        keys: Sequence[Any] = unique if isinstance(unique, list | tuple) else [unique]
        for names in keys:
            table.declare_key(table.positions_of(names), is_primary=False)
        self._policies.replace(self._catalog, [table])

    def load_schema(self, path: "str | os.PathLike[str]") -> None:
        """Adds the tables, views, keys and functions that a file of SQL creates, without data."""
        from dfschema.checking.project_files import decode, read_bytes
        from dfschema.checking.schemas import load_schema

        if not isinstance(path, str | os.PathLike):
            raise PlanError(f"the path must be a string or a Path, not {type(path).__name__}")
        loaded, name = Catalog(), os.fsdecode(path)
        loaded.functions = self._catalog.functions
        load_schema(decode(read_bytes(name), name), self._reader, loaded)
        self._policies.replace(self._catalog, loaded.entries())
        self._catalog.declared |= loaded.declared
        self._may_be_foreign = True

    def add_policy(
        self,
        table: str,
        *,
        rows: str | None = None,
        masks: Mapping[str, str] | None = None,
        hide: Iterable[str] | str = (),
        params: Parameters | None = None,
    ) -> None:
        """Later queries see only the `rows` of `table`, with `masks`, and nothing of `hide`.

        `rows` and each mask are SQL of the table's own values, and `params` gives their parameters.
        """
        policy = Policy.of(self._reader, self._catalog, rows, masks, hide, params)
        self._policies.add(self._catalog, self._lookup(table), policy)

    def _lookup(self, name: str) -> Table:
        """By the name that it was registered under, or else as SQL would find it."""
        found = self._catalog.find(name := str(name))
        if found is None:
            origin = Origin(lambda _: (1, 1), False, self._namespace)
            found = Statement(origin, self._catalog, {}).table(tuple(name.split(".")))
        if not isinstance(found, Table):
            raise PlanError(f"{quoted(name)} is a view, which only SQL can read")
        return found

    def tables(self) -> list[str]:
        """The names of its tables and views, sorted."""
        return sorted(self._catalog.names())

    def add_table_provider(self, provider: Callable[[str], object]) -> None:
        """Asks `provider` for a table whose name means nothing yet, and registers what it gives.

        It gives anything that `register` takes, or None.
        """
        if not callable(provider):
            raise PlanError(f"a provider must be a function, not {type(provider).__name__}")

        def provide(typed: str) -> Table | None:
            # A check works on a copy of the catalog, which lacks what was provided meanwhile.
            if (known := self._catalog.find(typed)) is None:
                name, source = provided_as(provider, typed, self._namespace.rules)
                if source is not None and (known := self._catalog.find(name)) is None:
                    self._catalog.add(known := self._table(name, source))
            return known if isinstance(known, Table) else None

        self._catalog.providers.append(provide)

    def _open_file(self, path: str, **options: Any) -> Table:
        """What a path in FROM reads."""
        self._policies.refuse_file(path)
        return self._table(without_secrets(path), path, **options)

    def sql(self, text: str, params: Parameters | None = None) -> Query:
        """Parses and binds `text`. `params` gives `$name`, or `$1` and `?`.

        It reads rows only for CREATE TEMP TABLE, and where they name columns, as in a PIVOT.
        """
        return self._sql(text, params, None)

    def _sql(self, text: str, params: Parameters | None, own: Output | None) -> Query:
        script = self._reader.read(text, registered=self._catalog.functions)
        return self._query(bind(script, self._catalog, params, self._run, own))

    def _query(self, plan: Output) -> Query:
        rules = self._policies.after(self._rules, self._catalog, plan)
        return Query(plan, self, rules)

    def _run(self, plan: Output) -> pa.Table:
        return self._query(plan)._by_position().to_arrow()

    def _keep(self, plan: Output, name: str) -> Table:
        return self._query(plan)._kept(name)

    def check(self, sql: str) -> list[Diagnostic]:
        """Every independent fault of `sql`. It may declare tables, and changes nothing."""
        if not isinstance(sql, str):
            raise PlanError(f"SQL must be a string, not {type(sql).__name__}")
        return check(sql, self._reader, self._catalog.copy())

    def load_project(self, path: "Paths") -> "Project":
        """Checks and traces a folder of .sql files, a list of them, or dbt's manifest.json.

        The project sees the session's tables, and changes nothing.
        """
        from dfschema.checking.project import load_project

        return load_project(path, self._reader, self._catalog.copy())

    def scan(self, name: str) -> PlanBuilder:
        """The start of a plan that is built without SQL."""
        return builder.scan(self._lookup(name))

    def query(self, plan: LogicalPlan) -> Query:
        """The query of a logical plan that was built or rewritten by hand."""
        if not isinstance(plan, LogicalPlan):
            raise PlanError(f"query takes a logical plan, not {type(plan).__name__}")
        validate(plan)
        return self._query(with_true_nullability(builder.rooted(plan)))

    def add_rule(
        self, rule: Callable[[Any], Any], *, physical: bool = False, once: bool = False
    ) -> None:
        """Applies `rule` to later queries. It takes an operator, and returns it or a replacement.

        It is offered every operator until it changes none, or with `once` for a single pass.
        """
        if not callable(rule):
            raise PlanError(f"a rule must be a function, not {type(rule).__name__}")
        self._rules.append(UserRule(rule, physical, once))

    def register_function(
        self,
        name: str,
        function: Callable[..., Any],
        arguments: Sequence[pa.DataType],
        returns: pa.DataType,
        *,
        volatile: bool = False,
    ) -> Callable[..., Expr]:
        """Makes `function`, which takes a pyarrow Array for each argument, callable from SQL.

        Registering a name again with other `arguments` adds an overload. It shadows a built-in one.
        Returns what makes a call of it from expressions, for rules and plans built by hand.
        """
        if not isinstance(name, str) or not name.isidentifier():
            raise PlanError("a function's name must be an identifier")
        return self._add_function(
            user_function(fold_case(name), function, arguments, returns, volatile)
        )

    def declare_function(
        self, name: str, arguments: Sequence[pa.DataType], returns: pa.DataType
    ) -> Callable[..., Expr]:
        """Lets SQL call a function that another engine has. `to_sql` writes it, and it cannot run.

        `name` may have a schema. Returns what makes a call of it from expressions.
        """
        if not isinstance(name, str) or not all(map(str.isidentifier, name.split("."))):
            raise PlanError("a function's name must be an identifier, or have a schema and a dot")
        return self._add_function(declared_function(fold_case(name), arguments, returns))

    def _add_function(self, function: ScalarFunction) -> Callable[..., Expr]:
        name = function.name.removeprefix(SHADOWING)
        earlier = self._catalog.functions.get(name, ())
        self._catalog.functions[name] = with_overload(earlier, function)
        self._catalog.edition = set()
        return lambda *args: build.apply(function, list(map(build.as_expr, args)))

    def execute(self, plan: PhysicalPlan) -> pa.Table:
        """Runs a physical plan, once `check_plan` has passed it."""
        from dfschema.execution.execute import collect

        check_plan(plan)
        return collect(with_true_nullability(plan), self._config)

    def _table(
        self,
        name: str,
        source: object,
        columns: Iterable[str] | None = None,
        sorted_by: SortedBy = (),
        **options: Any,
    ) -> Table:
        table = Table(name, as_source(name, source, columns, self._allowance, **options), sorted_by)
        table.local_paths = local_paths(source, options.get("filesystem"))
        return table
