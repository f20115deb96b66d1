"""One entry for each function: its names, type rule, properties and kernel."""
