"""The built-in operators and functions, by name. Each family declares its own in one module."""

from dfschema.expr.functions import (
    arithmetic,
    comparison,
    date_parts,
    intervals,
    like,
    logic,
    rounding,
    strings,
    structs,
)
from dfschema.expr.nodes import ScalarFunction

FUNCTIONS: dict[str, ScalarFunction] = {
    function.name: function
    for family in (
        arithmetic.FUNCTIONS,
        comparison.FUNCTIONS,
        date_parts.FUNCTIONS,
        intervals.FUNCTIONS,
        like.FUNCTIONS,
        logic.FUNCTIONS,
        rounding.FUNCTIONS,
        strings.FUNCTIONS,
        structs.FUNCTIONS,
    )
    for function in family
}
