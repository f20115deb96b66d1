"""Writes results to files, for the library and the command line alike."""
