"""The tables and views of a session."""
