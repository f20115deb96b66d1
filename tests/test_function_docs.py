"""docs/functions.md lists what the function tables hold. `UPDATE_PLANS=1` rewrites its list."""

import os
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.bind.calls import OTHER_FUNCTIONS
from dfschema.sql.bind.means import AGGREGATE_MACROS

PAGE = Path(__file__).parent.parent / "docs" / "functions.md"
GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)

FAMILIES = {
    "Strings": ["strings", "formatting", "similarity", "paths"],
    "Digests and encodings": ["encodings"],
    "Patterns": ["like", "regex", "splitting"],
    "Numbers": ["arithmetic", "rounding", "mathematics", "bitwise", "numbers"],
    "Dates, times and intervals": [
        *("date_parts", "dates", "intervals", "strftime", "strptime", "time_buckets"),
    ],
    "Lists, structs and maps": [
        *("lists", "list_search", "list_aggregates", "series", "structs", "maps"),
    ],
}
WRITTEN_AS_OPERATORS = {
    *("not", "negate", "unary_plus"),
    *("is_null", "is_not_null", "is_distinct_from", "is_not_distinct_from"),
}


def row(kind: str, names: Iterable[str]) -> str:
    shown = sorted(set(filter(str.isidentifier, names)) - WRITTEN_AS_OPERATORS)
    return f"| {kind} | {', '.join(f'`{name}`' for name in shown)} |\n"


def names_in(modules: Iterable[str]) -> Iterable[str]:
    for module in modules:
        for function in import_module(f"dfschema.functions.scalar.{module}").FUNCTIONS:
            yield from (function.name, *function.aliases)


def function_table() -> str:
    kinds = {kind: set(names_in(modules)) for kind, modules in FAMILIES.items()}
    others = {*FUNCTIONS, *OTHER_FUNCTIONS}.difference(AGGREGATE_MACROS, *kinds.values())
    prefixes = "list_", "array_", "struct_", "map_"
    kinds["Lists, structs and maps"] |= {name for name in others if name.startswith(prefixes)}
    kinds["Other scalar functions"] = others.difference(*kinds.values())
    kinds["Aggregates, also with `OVER`"] = set(AGGREGATES)
    kinds["Aggregates, without `OVER` or `FILTER`"] = set(AGGREGATE_MACROS)
    kinds["Window functions"] = set(WINDOW_FUNCTIONS)
    return "| kind | functions |\n|---|---|\n" + "".join(map(row, kinds, kinds.values()))


def test_the_page_lists_every_function():
    current = GENERATED.sub(function_table(), PAGE.read_text(encoding="utf-8"))
    if os.environ.get("UPDATE_PLANS"):
        PAGE.write_text(current, encoding="utf-8")
    assert "`regexp_matches`, " in current
    assert current == PAGE.read_text(encoding="utf-8"), "rerun with UPDATE_PLANS=1"
