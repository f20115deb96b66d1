"""One rule a file. A rule is a function that returns the same plan when it declines."""
