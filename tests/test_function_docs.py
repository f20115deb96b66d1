"""docs/functions.md lists what the function tables hold. `UPDATE_PLANS=1` rewrites its list."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from dfschema.expr import aggregates
from dfschema.functions.scalar import registry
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


def function_table() -> str:
    kinds = {
        kind: {each.name for module in modules for each in getattr(registry, module).FUNCTIONS}
        for kind, modules in FAMILIES.items()
    }
    kinds["Other scalar functions"] = {*registry.FUNCTIONS, *SPECIAL_FORMS}.difference(
        *kinds.values()
    )
    kinds["Aggregates, also with `OVER`"] = {*aggregates.AGGREGATES, *aggregates.AGGREGATE_ALIASES}
    kinds["Window functions"] = set(aggregates.WINDOW_FUNCTIONS)
    return "| kind | functions |\n|---|---|\n" + "".join(map(row, kinds, kinds.values()))


def test_the_page_lists_every_function():
    current = GENERATED.sub(function_table(), PAGE.read_text(encoding="utf-8"))
    if os.environ.get("UPDATE_PLANS"):
        PAGE.write_text(current, encoding="utf-8")
    assert "`regexp_matches`, " in current
    assert current == PAGE.read_text(encoding="utf-8"), "rerun with UPDATE_PLANS=1"
