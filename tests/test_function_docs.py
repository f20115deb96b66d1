"""docs/functions.md lists what the function tables hold. `UPDATE_PLANS=1` rewrites its list."""

import os
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.bind.special_forms import SPECIAL_FORMS

PAGE = Path(__file__).parent.parent / "docs" / "functions.md"
GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)

FAMILIES = {
    "Strings": ["strings"],
    "Patterns": ["like", "regex"],
    "Numbers": ["arithmetic", "rounding", "mathematics", "bitwise"],
    "Dates, times and intervals": ["date_parts", "dates", "intervals", "strftime", "strptime"],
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
    kinds["Other scalar functions"] = {*FUNCTIONS, *SPECIAL_FORMS}.difference(*kinds.values())
    kinds["Aggregates, also with `OVER`"] = set(AGGREGATES)
    kinds["Window functions"] = set(WINDOW_FUNCTIONS)
    return "| kind | functions |\n|---|---|\n" + "".join(map(row, kinds, kinds.values()))


def test_the_page_lists_every_function():
    current = GENERATED.sub(function_table(), PAGE.read_text(encoding="utf-8"))
    if os.environ.get("UPDATE_PLANS"):
        PAGE.write_text(current, encoding="utf-8")
    assert "`regexp_matches`, " in current
    assert current == PAGE.read_text(encoding="utf-8"), "rerun with UPDATE_PLANS=1"
