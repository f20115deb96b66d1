"""What logical and physical operators share."""
