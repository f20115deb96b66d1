"""The binder: syntax trees to logical plans. Names end here.

Queries and expressions contain each other. Their files do not import each other: each binds a part
through its `Clause` or `Context`, which looks up the node's class in the table of `script.py`.
"""
