# distutils: language = c++
"""Prints rows without the GIL. This checks the arguments, and `rows.h` does the work."""

from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string
from libcpp.vector cimport vector

from dfschema.kernels._columns cimport Columns
from dfschema.kernels._views cimport DECIMAL, OTHER, View

import numpy as np
import pyarrow as pa

cdef extern from "dfschema/sinks/rows.h" namespace "dfschema" nogil:
    const int PRINT_SLACK

    cpdef enum:
        NEVER, IF_NEEDED, ALWAYS, AS_JSON

    cppclass Style:
        const uint8_t* prefixes
        const int64_t* prefix_ends
        const uint8_t* quotings
        const char* ending
        const char* null
        const char* specials
        vector[string] markers
        bint is_json

    cppclass RowPrinter:
        bint has_empty_row
        RowPrinter(const View*, int64_t width, int64_t length, const Style&) except +
        int64_t bound()
        int64_t print(uint8_t* text)


cdef class RowFormat:
    """`prefixes` has what comes before each column. For the other arguments, see `Style`."""

    cdef Style style
    cdef tuple held
    cdef Py_ssize_t width

    def __cinit__(self, list prefixes, bytes ending, bint is_json, bytes specials=b"", markers=()):
        cdef bytes joined = b"".join(prefixes) + bytes(PRINT_SLACK)
        cdef int64_t[::1] ends = np.cumsum([0, *map(len, prefixes)])
        self.held, self.width = (joined, ends, ending, specials), len(prefixes)
        self.style.prefixes, self.style.prefix_ends = joined, &ends[0]
        self.style.ending, self.style.specials, self.style.markers = ending, specials, markers
        self.style.null = <const char*>b"null" if is_json else <const char*>b""
        self.style.is_json = is_json

    def printed(self, Columns columns not None, const uint8_t[::1] quotings not None):
        """The text of numbers, booleans and strings, and whether a row has nothing but prefixes."""
        if not columns.width == quotings.shape[0] == self.width > 0:
            raise ValueError(f"expected {self.width} columns")
        for i in range(self.width):
            is_known = quotings[i] < AS_JSON + self.style.is_json
            if columns.views[i].kind in (OTHER, DECIMAL) or not is_known:
                raise TypeError("a column cannot be printed")
        cdef Style style = self.style
        cdef unique_ptr[RowPrinter] printer
        style.quotings = &quotings[0]
        with nogil:
            printer.reset(new RowPrinter(columns.views, self.width, columns.length, style))
        room = pa.allocate_buffer(printer.get().bound())
        cdef uint8_t* text = <uint8_t*><uintptr_t>room.address
        cdef int64_t size
        with nogil:
            size = printer.get().print(text)
        return room[:size], printer.get().has_empty_row
