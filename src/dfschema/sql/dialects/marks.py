"""Maps offsets of a translation to the user's text.

sqlglot writes a node's comments right after it, so a comment can carry each name's and each
constant's offset through whatever it moves or repeats.
"""

import re
from bisect import bisect_right

from sqlglot import exp

_QUOTED_OR_MARK = re.compile(r"""'[^']*'|"[^"]*"|[()]| /\* @(\d+) \*/""")


def mark(node: exp.Expression, offset: int) -> None:
    node.comments = [f"@{offset}"]


class Marks:
    def __init__(self, marked: str, default: int) -> None:
        marks, openers, removed, closed = [], [0], 0, 0
        for found in _QUOTED_OR_MARK.finditer(marked):
            at = found.start() - removed
            if found[0] == "(":
                openers.append(at)
            elif found[0] == ")":
                closed = openers.pop()
            elif found[1]:
                # Where sqlglot has read its own text again, a function's mark follows its call.
                marks.append((closed if marked[found.start() - 1] == ")" else at, int(found[1])))
                removed += len(found[0])
        marks.sort()
        self._ends = [end for end, _ in marks]
        self._origins = [*(origin for _, origin in marks), marks[-1][1] if marks else default]

    def origin(self, offset: int) -> int:
        """The origin of the first name or constant that ends after `offset`, unmarked."""
        return self._origins[bisect_right(self._ends, offset)]
