"""SQL: its syntax, other dialects, and the binder that makes logical plans of it."""
