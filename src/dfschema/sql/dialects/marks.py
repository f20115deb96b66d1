"""Maps offsets of a translation to the user's text.

sqlglot writes a node's comments right after it, so a comment can carry each name's and each
constant's offset through whatever it moves or repeats.
"""

import re
from bisect import bisect_right

from sqlglot import exp

_QUOTED_OR_MARK = re.compile(r"""'[^']*'|"[^"]*"| /\* @(\d+) \*/""")


def mark(node: exp.Expression, offset: int) -> None:
    node.comments = [f"@{offset}"]


class Marks:
    def __init__(self, marked: str, default: int) -> None:
        self._ends: list[int] = []
        self._origins: list[int] = []
        removed = 0
        for found in _QUOTED_OR_MARK.finditer(marked):
            if found[1]:
                self._ends.append(found.start() - removed)
                self._origins.append(int(found[1]))
                removed += len(found[0])
        self._origins.append(self._origins[-1] if self._origins else default)

    def origin(self, offset: int) -> int:
        """The origin of the first name or constant that ends after `offset`, unmarked."""
        return self._origins[bisect_right(self._ends, offset)]
