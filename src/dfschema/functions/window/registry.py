"""The functions that need OVER, by name."""

from dfschema.functions.registry import Registry
from dfschema.functions.window.entry import WindowFunction

WINDOW_FUNCTIONS: Registry[WindowFunction] = Registry(
    __package__, "ranking", "navigation", "series"
)
