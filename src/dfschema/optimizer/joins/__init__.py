"""Orders joins: their graph, its estimates, and the search."""
