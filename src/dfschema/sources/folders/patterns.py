"""Which names under a folder belong to a table: globs, and the files that hold no data."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

has_wildcard = re.compile(r"[*?]|\[.+\]").search
_is_clutter = re.compile(
    r"\.|~\$|(?i:thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.txt|\.rst)?|.*\.(crc|md))\Z"
    r"|.*\$folder\$\Z",
    re.DOTALL,
).match


def is_hidden(name: str, is_folder: bool) -> bool:
    """Whether it is a marker, a lock or a note. `_key=1` looks like one, and is a partition."""
    if is_folder:
        return name.startswith(".") or (name.startswith("_") and "=" not in name)
    return name.startswith("_") or _is_clutter(name) is not None


class Pattern(NamedTuple):
    """A glob, partly matched. Everything in a folder that matches belongs to the table."""

    segments: tuple[str, ...]
    reached: frozenset[int] = frozenset({0})
    """How many segments the path so far may have used up. `**` makes that more than one number."""

    @property
    def is_matched(self) -> bool:
        return len(self.segments) in self._positions()

    def after(self, name: str, hidden: bool) -> "Pattern | None":
        """What is left to match below `name`, or None if nothing there can match."""
        reached = set()
        for at in self._positions():
            segment = self.segments[at] if at < len(self.segments) else "**"
            if segment == "**":
                reached |= set() if hidden else {at}
            # As in a shell, only a segment that spells the start of a hidden name finds it.
            elif (name == segment or fnmatchcase(name, segment)) and (
                not hidden or name[0] == segment[0]
            ):
                reached.add(at + 1)
        return Pattern(self.segments, frozenset(reached)) if reached else None

    def _positions(self) -> set[int]:
        positions = set(self.reached)
        for at, segment in enumerate(self.segments):
            if segment == "**" and at in positions:
                positions.add(at + 1)
        return positions
