"""DuckDB's answer to a script, and which other answers are as right as that one."""

import math
import re
from collections import Counter, defaultdict
from functools import cached_property

import duckdb

from tests.support.engines import with_floats
from tests.support.oracle import rows_of
from tests.support.sql_files import ends_in_order_by

_COMMENT_OR_STRING = re.compile(r"('[^']*')|--[^\n]*|/\*.*?\*/", re.DOTALL)
_CUT = re.compile(r"(?:\bLIMIT\s+\d+)?\s*(?:\bOFFSET\s+(?P<offset>\d+))?$", re.IGNORECASE)


class WrongAnswerError(Exception):
    pass


class Reference:
    def __init__(self, connection, script, has_floats=False):
        self._connection, self._has_floats = connection, has_floats
        self._statements = connection.extract_statements(script)
        selects = [s for s in self._statements if s.type == duckdb.StatementType.SELECT]
        self._select = selects[-1]
        self.rows = self._run(self._select.query)

    def check(self, found):
        """Raises `WrongAnswerError` unless the query allows these rows, in this order."""
        if len(found) != len(self.rows):
            raise WrongAnswerError(f"{len(found)} rows, not {len(self.rows)}")
        if all(map(_same_row, found, self.rows)):
            return
        offset, ties = self._offset_and_ties
        start = -offset
        for tied in ties:
            stop = start + len(tied)
            _check_drawn_from(tied, found[max(start, 0) : max(stop, 0)], max(start, 0))
            start = stop

    @cached_property
    def _offset_and_ties(self):
        """The result before its LIMIT, as runs of rows whose order the query leaves open.

        Sort keys need not be in the result. So DuckDB breaks the ties once upward and once
        downward, and a run ends wherever both orders have given the same rows so far.
        """
        text = _COMMENT_OR_STRING.sub(lambda match: match[1] or " ", self._select.query)
        cut = _CUT.search(text.rstrip("; \t\r\n"))
        uncut, offset = text[: cut.start()], int(cut["offset"] or 0)
        if not ends_in_order_by(uncut):
            return offset, [self._run(uncut)]
        if re.search(r"ORDER\s+BY\s+ALL\b[\w\s]*$", uncut, re.IGNORECASE):
            return 0, [[row] for row in self.rows]
        positions = range(1, len(self.rows[0]) + 1)
        upward = self._run(uncut + "".join(f", {n} ASC NULLS LAST" for n in positions))
        downward = self._run(uncut + "".join(f", {n} DESC NULLS FIRST" for n in positions))
        return offset, list(_runs_of_ties(upward, downward))

    def _run(self, select):
        """Runs the script with `select` as its last SELECT, and leaves none of its views behind."""
        self._connection.begin()
        try:
            for statement in self._statements[: self._statements.index(self._select)]:
                self._connection.execute(statement.query)
            table = self._connection.sql(select).to_arrow_table()
            return rows_of(with_floats(table) if self._has_floats else table)
        finally:
            self._connection.rollback()


def _runs_of_ties(upward, downward):
    run, balance = [], Counter()
    for up, down in zip(upward, downward, strict=True):
        run.append(up)
        for key, step in ((repr(up), 1), (repr(down), -1)):
            balance[key] += step
            if not balance[key]:
                del balance[key]
        if not balance:
            yield run
            run = []
    if run:
        raise RuntimeError("DuckDB gave different rows on two runs of the query")


def _check_drawn_from(allowed, found, first_number):
    """Each allowed row may be drawn once."""
    unused = defaultdict(list)
    for row in allowed:
        unused[_exact_part(row)].append(row)
    for number, row in enumerate(found, first_number):
        candidates = unused[_exact_part(row)]
        position = next((n for n, other in enumerate(candidates) if _same_row(row, other)), None)
        if position is None:
            raise WrongAnswerError(f"row {number} is {row}, not {(candidates or allowed)[0]}")
        del candidates[position]


def _exact_part(row):
    return tuple(float if isinstance(value, float) else value for value in row)


def _same_row(ours, theirs):
    return _exact_part(ours) == _exact_part(theirs) and all(
        math.isclose(one, other, rel_tol=1e-9) or (math.isnan(one) and math.isnan(other))
        for one, other in zip(ours, theirs, strict=True)
        if isinstance(one, float)
    )
