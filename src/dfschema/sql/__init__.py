"""From SQL text to a logical plan. Names end here, and only this package imports sqlglot."""
