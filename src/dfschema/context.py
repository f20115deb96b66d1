"""The entry point."""

from dataclasses import fields, replace
from typing import Any

import pyarrow as pa

from dfschema.config import PARTITION_LIMIT, SessionConfig, worker_threads
from dfschema.errors import PlanError
from dfschema.execution.execute import collect
from dfschema.physical.nodes import PhysicalPlan
from dfschema.query import Query
from dfschema.schema import views
from dfschema.sources.adapt import as_source
from dfschema.sources.catalog import Catalog, SortedBy, Table
from dfschema.sql.parser import Parser
from dfschema.sql.script import bind
from dfschema.sql.statement import Parameters
from dfschema.text import quoted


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
        self._catalog = Catalog()
        self._parser = Parser(self._config.dialect)

    @property
    def config(self) -> SessionConfig:
        return self._config

    def register(self, name: str, source: object, *, sorted_by: SortedBy = ()) -> None:
        """Makes `source` a table, in place of any of that name. Costs its width, once.

        It may be a path, a pyarrow Table or Dataset, anything with `__arrow_c_stream__`, a
        `TableSource`, or a schema alone, to plan without data. `sorted_by` declares the order of
        its rows, in pyarrow's form for sort keys, so that plans can do without a sort.
        """
        if not isinstance(name, str) or not name:
            raise PlanError("a table's name must be a string that is not empty")
        self._catalog.add(Table(name, as_source(name, source), sorted_by))

    def sql(self, text: str, params: Parameters | None = None) -> Query:
        """Parses and binds `text`, reading no rows. `params` gives `$name`, or `$1` and `?`."""
        return Query(bind(text, self._parser, self._catalog, params), self._config)

    def execute(self, plan: PhysicalPlan) -> pa.Table:
        """Runs a physical plan, once `check_plan` has passed it."""
        return collect(plan, self._config)
