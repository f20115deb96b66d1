"""What the choice of a physical operator may draw on."""

from functools import cached_property

from dfschema.config import SessionConfig
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import LogicalPlan
from dfschema.optimizer.estimates import Estimates


class Planner:
    """The state that the lowering of one plan shares."""

    def __init__(self, root: LogicalPlan, config: SessionConfig) -> None:
        self._root = root
        self.config = config
        self.estimates = Estimates()

    @cached_property
    def ids(self) -> ColumnIds:
        return ColumnIds.after(self._root)
