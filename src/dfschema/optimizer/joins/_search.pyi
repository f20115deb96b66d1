from collections.abc import Sequence

class Part:
    members: int
    rows: float
    cost: float
    left: Part | None
    right: Part | None

class Search:
    def __init__(
        self,
        rows: Sequence[float],
        classes: Sequence[dict[int, float]],
        edges: Sequence[tuple[int, float, bool]],
        needs: dict[int, int],
    ) -> None: ...
    def best(self) -> Part: ...
    def exhaustive(self) -> Part | None: ...
    def linearized(self) -> Part | None: ...
    def greedy(self) -> Part: ...
