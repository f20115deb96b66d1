"""Tables of many files: listing them, their partition columns, and schemas that drift."""
