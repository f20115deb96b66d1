"""The aggregates, by name and alias."""

from dfschema.functions.aggregate.entry import AggregateFunction
from dfschema.functions.registry import Registry

AGGREGATES: Registry[AggregateFunction] = Registry(
    __package__,
    *("totals", "extremes", "positional", "statistics", "quantiles", "strings"),
    *("lists", "frequencies", "folds"),
)
