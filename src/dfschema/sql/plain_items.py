"""Reads long runs of plain select items without sqlglot, whose parser takes 10 µs for a bare name.

Programs write select lists of thousands of `t.a`, `a AS b` or `max(a)`. A regular expression finds
such runs, and sqlglot parses the text with one name in the place of each. Only if that name turns
out to be an item of a select list was the run one, and not part of a string, say, or of GROUP BY.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from dfschema.errors import PlanError
from dfschema.expr.aggregates import is_aggregate

SHORTEST_RUN = 16
_META_KEY = "dfschema.run"

_NAME = r'(?:[A-Za-z_]\w*+|"[^"]++")'
# An empty alternative is quicker than `?`.
_ITEM = re.compile(
    rf""", \s*+
    (?: (\w++) \( \s*+ | )  (?: ({_NAME}) \. | )  ({_NAME})  (?(1) \s*+ \) )
    (?: \s++ (?i:AS) \s++ ({_NAME}) | )  \s*+ (?=,)""",
    re.ASCII | re.VERBOSE,
)
_KEYWORDS = frozenset(
    {
        *(phrase.split()[0] for phrase in DuckDB.tokenizer_class.KEYWORDS),
        *DuckDB.parser_class.NO_PAREN_FUNCTION_PARSERS,
        "LAMBDA",
    }
)

Parse: TypeAlias = Callable[[str], list[exp.Expr]]


class Alike(NamedTuple):
    """Neighbours of one form. Either all of them have an aggregate or none, and so for aliases."""

    table: str
    columns: list[str]
    functions: list[str]
    aliases: list[str]


@dataclass
class Run:
    start: int
    stop: int
    groups: list[Alike]
    _text: str
    _parse: Parse

    def __len__(self) -> int:
        return sum(len(group.columns) for group in self.groups)

    def __deepcopy__(self, _: object) -> "Run":
        """sqlglot copies a node with all that it is marked with."""
        return self

    @cached_property
    def nodes(self) -> list[exp.Expr]:
        """The items as sqlglot reads them, at their places in the text."""
        (select,) = self._parse("SELECT ".ljust(self.start) + self._text[self.start : self.stop])
        return list(select.expressions)


def parse_around_runs(text: str, parse: Parse) -> list[exp.Expr]:
    """As `parse`, but an item for which `run_of` gives a run stands for all of its items."""
    if text.count(",") < SHORTEST_RUN:
        return parse(text)
    runs = [run for run in _runs(text, parse) if len(run) >= SHORTEST_RUN]
    # A false run hides text, and so may make another look true. So all must be true together.
    for _ in range(2):
        if not runs:
            break
        try:
            statements = parse(_without(runs, text))
        except PlanError:
            break
        placed = _place(runs, statements)
        if len(placed) == len(runs):
            return statements
        runs = placed
    return parse(text)


def run_of(item: exp.Expr) -> Run | None:
    run: Run | None = item.meta_get(_META_KEY)
    return run


def spelled_out(item: exp.Expr) -> list[exp.Expr]:
    run = run_of(item)
    return [item] if run is None else run.nodes


def _runs(text: str, parse: Parse) -> Iterator[Run]:
    run = Run(-1, -1, [], text, parse)
    form = None
    for match in _ITEM.finditer(text):
        function, table, column, alias = match.groups("")
        if (
            column.upper() in _KEYWORDS
            or (function and not is_aggregate(function.lower()))
            or ((table or alias) and not _KEYWORDS.isdisjoint((table.upper(), alias.upper())))
        ):
            continue
        if match.start() != run.stop:
            yield run
            run = Run(match.start(1 if function else 2 if table else 3), -1, [], text, parse)
            form = None
        run.stop = match.end()
        if form != (form := (not function, table, not alias)):
            alike = Alike(table.strip('"'), [], [], [])
            run.groups.append(alike)
        alike.columns.append(column.strip('"'))
        if function:
            alike.functions.append(function.lower())
        if alias:
            alike.aliases.append(alias.strip('"'))
    yield run


def _without(runs: list[Run], text: str) -> str:
    """Everything else keeps its offset."""
    pieces: list[str] = []
    done = 0
    for run in runs:
        pieces += text[done : run.start], "_".ljust(run.stop - run.start)
        done = run.stop
    return "".join([*pieces, text[done:]])


def _place(runs: list[Run], statements: list[exp.Expr]) -> list[Run]:
    """Those whose stand-ins are items of select lists, which it marks."""
    selects = (select for each in statements for select in each.find_all(exp.Select))
    columns = (item for each in selects for item in each.expressions if type(item) is exp.Column)
    by_start = {each.this.meta_get("start"): each for each in columns if not each.table}
    placed = [run for run in runs if run.start in by_start]
    for run in placed:
        by_start[run.start].meta[_META_KEY] = run
    return placed
