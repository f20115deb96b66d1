"""Array algorithms that functions and operators share: hashing, sorting and reducing."""
