"""Parses DuckDB's syntax. The text is read once, forward, in time that is linear in its length.

The parts of the grammar call each other, so they are included into one module.
"""

import re
import sys

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.sql.syntax import words
from dfschema.sql.syntax.limits import NESTING_LIMIT, check_text, too_deep
from dfschema.sql.syntax.statements import *
from dfschema.sql.syntax.tree import *
from dfschema.sql.syntax.words import Level
from dfschema.text import Lines, fold_case, printable, quoted

cdef int NESTING = NESTING_LIMIT
cdef dict INTERVAL_UNITS = words.INTERVAL_UNITS, MATCHES = words.MATCHES
cdef frozenset COMMANDS = words.COMMANDS, PREFIXES = words.PREFIXES
cdef frozenset TOLERATED = words.TOLERATED, TYPE_KEYWORDS = words.TYPE_KEYWORDS

include "_lexer.pxi"
include "_cursor.pxi"
include "_literals.pxi"
include "_operators.pxi"
include "_operands.pxi"
include "_calls.pxi"
include "_select_list.pxi"
include "_tables.pxi"
include "_queries.pxi"
include "_changes.pxi"
include "_statements.pxi"


def parse(str text not None, list errors=None):
    """The statements of `text`. Given `errors`, it adds each fault there and goes on."""
    cdef Tokens tokens = Tokens(text)
    cdef Cursor c = Cursor(tokens)
    cdef list statements = []
    while c.kind() != END:
        if c.accept(";"):
            continue
        c.depth = c.deepest = c.highest_parameter = c.has_named_parameter = 0
        start = c.index
        try:
            statements.append(statement(c))
        except PlanError as error:
            if errors is None:
                raise
            errors.append(error.with_traceback(None))
            c.index = start
            while c.kind() != END and c.word() != ";":
                c.index += 1
    return statements


def parse_type(str text not None):
    cdef Cursor c = Cursor(Tokens(text))
    node = type_name(c)
    if c.kind() != END:
        raise c.unexpected("the end of the type")
    return node
