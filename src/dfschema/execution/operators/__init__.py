"""Each physical operator as a generator of the batches of one partition."""
