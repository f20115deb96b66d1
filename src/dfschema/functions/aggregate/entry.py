"""The entry of an aggregate, and the form of its kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from dfschema.errors import PlanError
from dfschema.functions.signature import TypeRule
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask

Types: TypeAlias = Sequence[pa.DataType]
Start: TypeAlias = Callable[[Buckets, Sequence[pa.Array], Mask | None], pa.Array]
Finish: TypeAlias = Callable[[pa.Array, pa.DataType], pa.Array]
Compute: TypeAlias = Callable[[Buckets, Sequence[pa.Array], Mask | None, pa.DataType], pa.Array]
Pick: TypeAlias = Callable[[Buckets, pa.Array, Mask | None, Words], pa.Array]
"""Each bucket's chosen row or NULL, from the values, the mask and the rows' places in order."""


class Aggregator(NamedTuple):
    """A kernel in three steps: rows to states, states to states, and states to results.

    A bucket is a group or a window frame. The state of one without rows merges as nothing. Rows,
    and states that are to merge, come in the order of the input.
    """

    state: Callable[[Types], pa.DataType]
    """The type of what it knows of a group so far, given the types of its inputs."""
    start: Start
    """A state for each bucket, from the inputs of the rows in the mask, or of all rows."""
    merge: Callable[[Groups, pa.Array], pa.Array]
    finish: Finish
    direct: Compute | None = None
    """Rows to results, for an aggregate whose states are as large as its buckets."""
    takes_frames: bool = True
    """Whether `compute` takes frames. If not, a window lists each frame's rows as a group."""
    pick: Pick | None = None
    """For one that gives the value of one row. Under ORDER BY, its state then holds just one."""
    takes_views: bool = False
    """Whether an input may be `Columns`, which spares stacking them into an array."""
    widens: Callable[[pa.DataType], bool] = lambda _: False
    """The types that it reads as doubles by itself, so that their cast can be left out."""

    def compute(
        self, buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        """The results, where all the rows of each bucket are at hand."""
        if self.direct:
            return self.direct(buckets, args, mask, type)
        return self.finish(self.start(buckets, args, mask), type)


class Setting(NamedTuple):
    """A last argument that is one constant for all rows, such as a separator."""

    name: str
    expected: str = ""
    """What `is_valid` asks of it, for the error."""
    is_valid: Callable[[Any], bool] = lambda _: True
    place: int = 1
    """How many arguments come before it."""

    def check(self, function: str, value: object) -> None:
        if not self.is_valid(value):
            raise PlanError(f"the {self.name} of {function} must be {self.expected}")


@dataclass(frozen=True, slots=True)
class AggregateFunction:
    name: str
    resolve: TypeRule
    kernel: Callable[..., Aggregator]
    """Makes the kernel, from the value of the setting if the call has one."""
    aliases: tuple[str, ...] = ()
    setting: Setting | None = None
    depends_on_order: bool = False
    """If not, an ORDER BY inside a call is dropped, and so is that of a subquery beneath it."""
    ignores_nulls: bool = True
    """Whether it skips a row in which any argument is NULL."""
    ignores_repeats: bool = False
    """Whether DISTINCT makes no difference to it."""
    with_setting: str | None = None
    """The entry that it stands for when it has one more argument, as `min(x, n)` has."""
    over_no_rows: int | None = None
    unsupported: Callable[[Types], bool] = lambda _: False
    """Among the types that `resolve` refuses, those that are valid SQL."""
    is_keyword: bool = False
    """Whether an output's name has it in quotes."""


def fixed(kernel: Aggregator) -> Callable[[], Aggregator]:
    """For a function without a setting."""
    return lambda: kernel


def unchanged(state: pa.Array, type: pa.DataType) -> pa.Array:
    return state


def self_merging(
    state: Callable[[Types], pa.DataType], start: Start, finish: Finish = unchanged
) -> Aggregator:
    """For an aggregate whose states merge as its arguments do."""
    return Aggregator(state, start, lambda groups, states: start(groups, [states], None), finish)
