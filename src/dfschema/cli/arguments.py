"""The grammar of the command line. Options come in groups that the commands share."""

import re
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NoReturn

from dfschema.text import printable, quoted

ROW_FORMATS = ("table", "csv", "tsv", "json", "jsonl")
PLAN_FORMATS = ("text", "mermaid", "dot", "sql")
DEFAULT_MAX_ROWS = 20

_EXAMPLES = """\
examples:
  dfschema query "SELECT id, c9876 FROM t LIMIT 5" -t t=wide.parquet
  dfschema query -f report.sql -t t=wide.parquet --param n=3 -o report.parquet
  dfschema explain "SELECT * EXCLUDE (c3) FROM t ORDER BY c2" -t t=wide.parquet
  dfschema schema wide.parquet --match '^c99'
  dfschema schema exports/ --drift
  dfschema profile wide.parquet
"""
_KEYWORDS = {"true": True, "false": False, "null": None}
# No leading zeros: 007 is a code, and stays text.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,37})(?P<fraction>\.[0-9]+)?(?P<power>[eE][-+]?[0-9]+)?")
_ITEM = r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|[^][,'"\s][^][,]*+"""
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})\s*(?:,\s*(?:{_ITEM})\s*)*,?\s*)?\]")


class UsageError(Exception):
    """The arguments parse, but make no sense together."""


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    """The options of one command. `command` names it and `parser` is its parser."""
    root = _Parser(
        prog="dfschema",
        description="Plan and run SQL over tables of any width.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(parser=parser)
        return parser

    query = command("query", "run a query")
    _add_sql(query)
    _add_session(query)
    _add_row_output(query)

    explain = command("explain", "show a query's plan")
    _add_sql(explain)
    _add_session(explain)
    _add_report_output(explain, PLAN_FORMATS)
    explain.add_argument(
        "--analyze", action="store_true", help="run it, and show each operator's rows and time"
    )
    explain.add_argument(
        "--verbose", action="store_true", help="show the plan after each rule that changed it"
    )

    schema = command("schema", "list the columns of a file, of the -t tables or of a query")
    _add_sql(schema, "PATH|SQL", "a file, folder, glob or query; omit it to list the -t tables")
    _add_session(schema)
    _add_row_output(schema)
    schema.add_argument(
        "--drift", action="store_true", help="show the columns that differ between the files"
    )
    schema.add_argument(
        "--match", metavar="REGEX", type=_utf8, help="only columns whose names contain a match"
    )
    schema.add_argument(
        "--type",
        metavar="TYPE",
        type=_utf8,
        help="only columns of a type, or of a family such as numeric, string, temporal or nested",
    )

    profile = command("profile", "summarize each column: its range, mean, quartiles and NULLs")
    profile.add_argument("path", metavar="PATH", help="a file, a folder, a glob or a -t table")
    _add_session(profile)
    _add_row_output(profile)

    check = command("check", "report every fault of SQL files, reading no rows")
    check.add_argument("files", nargs="*", metavar="FILE", help="- or nothing reads standard input")
    _add_project(check)
    check.add_argument(
        "--against",
        metavar="PATH",
        action="append",
        default=[],
        help="an older version of --project: also lists the columns that went or changed",
    )
    _add_tables(check)
    _add_report_output(check, ("text", "json", "github"))

    lineage = command("lineage", "show which source columns each output comes from")
    _add_sql(lineage)
    _add_project(lineage)
    lineage.add_argument(
        "--column", metavar="T.C", type=_utf8, help="with --project, follow one column both ways"
    )
    lineage.add_argument(
        "--details",
        action="store_true",
        help="add tables, fields and each output's indirect columns",
    )
    _add_session(lineage)
    _add_report_output(lineage, ("text", "json", "mermaid"))

    return root.parse_args(argv)


def _add_sql(
    parser: ArgumentParser,
    metavar: str = "SQL",
    help: str = "the query, or a .sql file; - or nothing reads standard input",
) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("sql", nargs="?", metavar=metavar, help=help)
    source.add_argument("-f", "--file", metavar="FILE", help="read the query from FILE")
    parser.add_argument(
        "--param",
        dest="params",
        metavar="NAME=VALUE",
        action=_Assign,
        type=_parameter,
        default={},
        help="the value of $NAME: a number, true, false, null, text ('quoted' is always text), "
        "or a list of these: [a, b]",
    )


def _add_project(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--schema",
        dest="schemas",
        metavar="PATH",
        action="append",
        default=[],
        help="a .sql file of CREATE TABLE statements, or data files; repeat for more",
    )
    parser.add_argument(
        "--project",
        dest="projects",
        metavar="PATH",
        action="append",
        default=[],
        help="a folder of .sql files or one of them, repeated for more; or dbt's manifest.json",
    )


def _add_report_output(parser: ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("--format", choices=formats, default="text", help="(default: text)")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE instead of printing")


def _add_tables(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-t",
        "--table",
        dest="tables",
        metavar="NAME=PATH",
        action=_Assign,
        type=_table,
        default={},
        help="register a file, folder or glob as the table NAME; repeat for more tables",
    )
    parser.add_argument(
        "--read",
        dest="reads",
        metavar="[NAME.]KEY=VALUE",
        action=_Assign,
        type=_read_option,
        default={},
        help="how to read every table, or the table NAME: format=csv, delimiter=';' and so on",
    )
    parser.add_argument("--dialect", metavar="NAME", help="the SQL syntax (default: duckdb)")


def _add_session(parser: ArgumentParser) -> None:
    _add_tables(parser)
    parser.add_argument(
        "--semantics",
        choices=("dfschema", "dialect"),
        help="whose meaning NULL order, division and the like have (default: dialect)",
    )
    parser.add_argument(
        "--partitions", metavar="N", type=_positive, help="parallelism (default: the cores)"
    )
    parser.add_argument(
        "--partitions-per-task", metavar="N", type=_positive, help="the size of a cluster's tasks"
    )
    parser.add_argument(
        "--memory-limit",
        metavar="SIZE",
        help="spill to disk past this, such as 2GB (default: 80%%)",
    )
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument(
        "--workers", metavar="N", type=_positive, help="run on N Dask workers on this machine"
    )
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="run on an existing Dask cluster")


def _add_row_output(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=ROW_FORMATS, help="how to print rows (default: table)")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write a .parquet, .arrow, .csv, .json or .jsonl file instead of printing",
    )
    parser.add_argument(
        "--max-rows",
        metavar="N",
        type=_positive,
        default=DEFAULT_MAX_ROWS,
        help="rows in the table on a terminal (default: %(default)s); other output is whole",
    )
    parser.add_argument(
        "--escape-formulas",
        action=BooleanOptionalAction,
        default=True,
        help="in CSV, put ' before text and names that a spreadsheet could run as formulas",
    )


def _positive(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) == 0:
        raise ArgumentTypeError(f"expected a positive integer, not {quoted(text)}")
    return int(text)


def _table(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise ArgumentTypeError(f"expected NAME=PATH, not {quoted(text)}")
    return _utf8(name), path


def _read_option(text: str) -> tuple[str, str]:
    key, equals, value = _utf8(text).partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"expected KEY=VALUE or NAME.KEY=VALUE, not {quoted(text)}")
    return key, value


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"expected NAME=VALUE, not {quoted(text)}")
    return name.removeprefix("$"), _literal(_utf8(value))


def _utf8(text: str) -> str:
    """Refuses the surrogates that stand for undecodable bytes in an argument."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError(f"{quoted(text)} is not UTF-8 text") from None
    return text


def _literal(text: str) -> object:
    """The value that `text` would have in SQL, or else the text itself."""
    if len(text) >= 2 and text[0] == text[-1] == "'":
        return text[1:-1]
    if _LIST.fullmatch(text):
        items = (each.strip() for each in re.findall(_ITEM, text[1:-1]))
        return [e[1:-1].replace(e[0] * 2, e[0]) if e[0] in "'\"" else _literal(e) for e in items]
    if number := _NUMBER.fullmatch(text):
        if number["power"]:
            return float(text)
        return Decimal(text) if number["fraction"] else int(text)
    return _KEYWORDS.get(text.lower(), text)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse repeats stray arguments as they came: a whole query, or a terminal escape.
        super().error(printable(message, 400))


class _Assign(Action):
    """Collects (name, value) pairs in a dictionary, and refuses a name given twice."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, pair: Any, flag: str | None = None
    ) -> None:
        name, value = pair
        assigned = getattr(namespace, self.dest)
        if name in assigned:
            parser.error(f"{flag} gives {quoted(name)} twice")
        setattr(namespace, self.dest, {**assigned, name: value})


class _ShowVersion(Action):
    """Looks the version up only when asked, since that searches the installed packages."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> None:
        from importlib import metadata

        try:
            print("dfschema", metadata.version("dfschema"))
        except metadata.PackageNotFoundError:
            print("dfschema (not installed)")
        parser.exit()
