"""A list of positions that costs its runs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dfschema._runs import ColumnList


class Positions(Sequence[int]):
    """It equals a list of the same numbers, and `+` joins it to one."""

    __slots__ = ("listed",)

    def __init__(self, listed: ColumnList) -> None:
        self.listed = listed

    def __len__(self) -> int:
        return len(self.listed)

    def __iter__(self) -> Iterator[int]:
        return iter(self.listed)

    def __getitem__(self, key: Any) -> Any:
        places = range(len(self))[key]
        if isinstance(places, int):
            return self.listed[places]
        return Positions(self.listed.take(ColumnList(places)))

    def __add__(self, other: Iterable[int]) -> "Positions":
        return Positions(self.listed + _listed(other))

    def __radd__(self, other: Iterable[int]) -> "Positions":
        return Positions(_listed(other) + self.listed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self.listed).replace("ColumnList", "Positions")


def _listed(positions: Iterable[int]) -> ColumnList:
    return positions.listed if isinstance(positions, Positions) else ColumnList(positions)
