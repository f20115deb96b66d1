"""The asv suite: `make bench` runs it."""
