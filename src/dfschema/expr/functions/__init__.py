"""The built-in operators and functions, by name. Each family declares its own in one module."""

from dfschema.expr.functions import arithmetic, comparison, logic, strings
from dfschema.expr.nodes import ScalarFunction

FUNCTIONS: dict[str, ScalarFunction] = {
    function.name: function
    for family in (
        arithmetic.FUNCTIONS,
        comparison.FUNCTIONS,
        logic.FUNCTIONS,
        strings.FUNCTIONS,
    )
    for function in family
}
