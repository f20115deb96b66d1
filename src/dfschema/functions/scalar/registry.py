"""The built-in operators and functions, by name. Each family declares its own in one module."""

from dfschema.functions.scalar import (
    arithmetic,
    bitwise,
    comparison,
    date_parts,
    dates,
    generic,
    intervals,
    like,
    logic,
    mathematics,
    regex,
    rounding,
    strftime,
    strings,
    strptime,
    structs,
)
from dfschema.functions.scalar.entry import ScalarFunction

FUNCTIONS: dict[str, ScalarFunction] = {
    function.name: function
    for family in (
        arithmetic.FUNCTIONS,
        bitwise.FUNCTIONS,
        comparison.FUNCTIONS,
        date_parts.FUNCTIONS,
        dates.FUNCTIONS,
        strftime.FUNCTIONS,
        strptime.FUNCTIONS,
        intervals.FUNCTIONS,
        generic.FUNCTIONS,
        like.FUNCTIONS,
        logic.FUNCTIONS,
        mathematics.FUNCTIONS,
        regex.FUNCTIONS,
        rounding.FUNCTIONS,
        strings.FUNCTIONS,
        structs.FUNCTIONS,
    )
    for function in family
}
