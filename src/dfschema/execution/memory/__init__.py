"""The budget of a query, and the disk for what exceeds it."""
