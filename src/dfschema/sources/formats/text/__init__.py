"""CSV and JSON Lines as they are saved.

Opening a file reads all of it once, to settle its layout and its types. Scans then guess nothing.
"""
