"""The built-in operators and scalar functions, by name."""

from dfschema.functions.registry import Registry
from dfschema.functions.scalar.entry import ScalarFunction

FUNCTIONS: Registry[ScalarFunction] = Registry(
    __package__,
    *("comparison", "logic", "arithmetic", "strings", "like", "generic", "rounding", "mathematics"),
    *("intervals", "date_parts", "dates", "regex", "bitwise", "structs", "strftime", "strptime"),
    *("lists", "list_search", "list_aggregates", "series", "maps", "splitting", "formatting"),
    *("encodings", "similarity", "paths", "numbers", "time_buckets", "for_dialects"),
)
