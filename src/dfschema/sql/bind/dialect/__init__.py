"""Binds expressions with the meanings that their dialect's record gives them, or refuses them."""
