"""Physical plans: how a query runs."""
