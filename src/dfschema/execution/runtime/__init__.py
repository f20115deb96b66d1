"""What operators run on: threads, exchanges between them, and measurements."""
