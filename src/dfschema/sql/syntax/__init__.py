"""DuckDB's syntax: a lexer and a parser, which give a typed tree and know nothing of tables."""
