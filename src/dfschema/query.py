"""A bound query."""

from collections.abc import Iterator

import pyarrow as pa

from dfschema.analysis import Analysis, analyze
from dfschema.config import SessionConfig
from dfschema.execution.execute import Measurements, collect, stream
from dfschema.execution.metrics import Progress
from dfschema.explain import render
from dfschema.logical.nodes import LogicalPlan, Output
from dfschema.optimizer.pipeline import optimize
from dfschema.physical.nodes import PhysicalPlan
from dfschema.physical.planner import plan_physically
from dfschema.schema import DFSchema
from dfschema.stages.pipeline import plan_stages


class Query:
    """What `SessionContext.sql` returns. It is planned once, and runs each time rows are asked."""

    def __init__(self, plan: Output, config: SessionConfig) -> None:
        self._logical = plan
        self._config = config
        self._optimized: LogicalPlan | None = None
        self._physical: PhysicalPlan | None = None

    @property
    def schema(self) -> DFSchema:
        """The columns of the result."""
        return self._logical.names

    def logical_plan(self) -> LogicalPlan:
        """The plan as it was bound."""
        return self._logical

    def optimized_plan(self) -> LogicalPlan:
        """The logical plan after the optimizer's rules."""
        if self._optimized is None:
            self._optimized = optimize(self._logical)
        return self._optimized

    def physical_plan(self) -> PhysicalPlan:
        """The plan that runs."""
        if self._physical is None:
            partitioned = plan_physically(self.optimized_plan(), self._config)
            self._physical = plan_stages(partitioned, self._config)
        return self._physical

    def explain(self, format: str = "text") -> str:
        """The physical plan: as `text`, one operator a line, or as a `mermaid` or `dot` graph."""
        return render(self.physical_plan(), format)

    def analyze(self) -> Analysis:
        """Runs the query, discards its rows, and gives the rows and the time of each operator."""
        return analyze(self.physical_plan(), self._config)

    def to_batches(self, *, progress: Progress | None = None) -> Iterator[pa.RecordBatch]:
        """Runs the query as its batches are consumed.

        `progress` is called, from any thread, with an estimate from 0 to 1 of the share done.
        """
        measurements = None if progress is None else Measurements(progress)
        return stream(self.physical_plan(), self._config, measurements)

    def to_arrow(self) -> pa.Table:
        """Runs the query to its end."""
        return collect(self.physical_plan(), self._config)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self.schema.to_arrow(), self.to_batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<Query {self._logical.details()}>"
