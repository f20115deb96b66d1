"""The `dfschema` command."""

from dfschema.cli.entry import main

__all__ = ["main"]
