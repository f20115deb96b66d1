"""Reads the SQL files under tests/: statements that end in `;` at the end of a line."""

import re

import pytest


def statements(folder):
    """A pytest parameter for each statement, named by its file and line."""
    found = []
    for path in sorted(folder.glob("*.sql")):
        text = path.read_text(encoding="utf-8")
        for match in re.finditer(r"\S.*?;$", text, re.DOTALL | re.MULTILINE):
            line = text.count("\n", 0, match.end()) + 1
            found.append(pytest.param(match.group()[:-1], id=f"{path.stem}:{line}"))
    return found


def ends_in_order_by(sql):
    """Whether the outermost query of the last statement has one."""
    outermost = re.sub(r"'[^']*'|--.*", "", sql)
    while (reduced := re.sub(r"\([^()]*\)", "", outermost)) != outermost:
        outermost = reduced
    return bool(re.search(r"order\s+by", outermost, re.IGNORECASE))
