# distutils: language = c++
"""Reads CSV text without the GIL. This checks the arguments, and the headers beside it do the work.

Each function takes `data`, whose rows are followed by `SLACK` bytes that are not its text.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memset
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np
import pyarrow as pa

cdef extern from "dfschema/sources/formats/text/cells.h" namespace "dfschema" nogil:
    const int slack "dfschema::SLACK"

    cpdef enum:
        SKIPPED, OPEN, INTEGERS, DOUBLES, TRUTHS, TEXTS, MIXED

    cpdef enum:
        NO_FAULT, STRAY_QUOTE, RAGGED_ROW

    struct Syntax:
        uint8_t delimiter, quote
        int gap
        bint quotes_all

    struct Field:
        const uint8_t* start
        const uint8_t* stop
        bint is_quoted, has_doubled_quotes

    cppclass Scanner:
        const uint8_t* at
        const uint8_t* end
        Scanner(const uint8_t* data, int64_t size, Syntax)
        int64_t pass_blank_row()
        bint read(Field&)
        bint next_field()
        const uint8_t* end_of_rows()

    struct Column:
        uint8_t holding

    struct Span:
        pass

    cppclass Options:
        vector[string] null_values, markers
        bint keeps_empty_rows, quotes_mark_text

    struct Table:
        Column* columns
        int64_t width, capacity
        uint64_t* cells
        uint8_t* validity

    cppclass Reader:
        int64_t rows, fault_at
        Reader(const uint8_t* data, int64_t size, Syntax, const Options&, Table)
        int run()

    bint is_line_end(uint8_t)
    void append_texts(
        const Span*, int64_t count, const uint8_t* data, uint8_t quote, int64_t row,
        int32_t* ends, uint8_t* text, uint8_t* validity, uint8_t* markers,
    )

SLACK = slack
COLUMN = np.dtype([("forms", "u4"), *((e, "u1") for e in ("holding", "digits", "scale", "unused"))])
FORMS = (
    *("12", "123", "-1", "1e5", "1.5", "1.234", "1.5e5"),
    *("0,5", "-1,234", "1,5e5", "1,25", "1,5", "1,234", "123,456"),
    *("long", "NaN", "Infinity", "true", "", "quoted"),
)
"""For each bit of a column's `forms`, a cell that has that form, or a word for it."""


cdef Syntax syntax_of(dialect) except *:
    return Syntax(
        ord(dialect.delimiter), ord(dialect.quote or "\0"), dialect.gap, dialect.quotes_all
    )


cdef int64_t size_of(const uint8_t[::1] data) except -1:
    cdef int64_t size = data.shape[0] - slack
    if not 0 <= size < 1 << 28 or (size and not is_line_end(data[size - 1])):
        raise ValueError("the text must end with a line end")
    return size


cdef inline uint8_t* address(buffer) except? NULL:
    return <uint8_t*><uintptr_t>buffer.address


def end_of_rows(const uint8_t[::1] text not None, dialect):
    """Where its last whole row ends. Unlike `data`, `text` may stop anywhere."""
    if not text.shape[0]:
        return 0
    cdef unique_ptr[Scanner] scanner
    scanner.reset(new Scanner(&text[0], text.shape[0], syntax_of(dialect)))
    cdef const uint8_t* end
    with nogil:
        end = scanner.get().end_of_rows()
    return end - &text[0]


def row_starts(const uint8_t[::1] data not None, dialect):
    """Those of the rows that are not blank. A stray quote ends the list."""
    cdef unique_ptr[Scanner] owner
    owner.reset(new Scanner(&data[0], size_of(data), syntax_of(dialect)))
    cdef Scanner* scanner = owner.get()
    cdef vector[int64_t] starts
    cdef Field field
    cdef bint is_sound = True
    with nogil:
        while scanner.at < scanner.end and is_sound:
            if scanner.pass_blank_row() < 0:
                starts.push_back(scanner.at - &data[0])
                is_sound = scanner.read(field)
                while is_sound and scanner.next_field():
                    is_sound = scanner.read(field)
    return starts


def split_row(const uint8_t[::1] data not None, dialect, int64_t start, int64_t most):
    """The first row from `start` on that is not blank, or None.

    It gives where the row starts and stops, its first `most` cells, a flag for each that says
    whether it is quoted, its width, and where a field has a stray quote, or -1.
    """
    cdef int64_t size = size_of(data), width = 0, stray = -1
    if not 0 <= start <= size:
        raise IndexError(f"{start} is outside the text")
    cdef unique_ptr[Scanner] owner
    owner.reset(new Scanner(&data[0] + start, size - start, syntax_of(dialect)))
    cdef Scanner* scanner = owner.get()
    cdef Field field
    while scanner.at < scanner.end and scanner.pass_blank_row() >= 0:
        pass
    if scanner.at == scanner.end:
        return None
    start, cells, are_quoted, quote = scanner.at - &data[0], [], bytearray(), dialect.quote
    while True:
        stray = scanner.at - &data[0]
        if not scanner.read(field):
            return start, size, cells or [""], bytes(are_quoted or b"\0"), width, stray
        if width < most:
            cell = (<char*>field.start)[: field.stop - field.start].decode()
            cells.append(cell.replace(quote * 2, quote) if field.is_quoted else cell.strip())
            are_quoted.append(field.is_quoted)
        width += 1
        if not scanner.next_field():
            return start, scanner.at - &data[0], cells, bytes(are_quoted), width, -1


def read_cells(const uint8_t[::1] data not None, dialect, columns, null_values, markers):
    """The number of rows, the cells and their validity, and a fault with its place.

    `columns` is an array of `COLUMN`, which is brought up to date. Each that is not skipped has a
    row of `cells`, which may have room to spare.
    """
    cdef int64_t size = size_of(data), width = len(columns), lines = 0, at, step
    cdef uint8_t[::1] states = columns.view(np.uint8)
    if not width or columns.dtype != COLUMN or len(markers) > 32 - len(FORMS):
        raise ValueError("expected some columns, and few markers")
    cdef Syntax syntax = syntax_of(dialect)
    cdef Options options
    options.null_values, options.markers = null_values, markers
    options.keeps_empty_rows = dialect.keeps_empty_rows
    options.quotes_mark_text = dialect.quotes_mark_text
    cdef const uint8_t* text = &data[0]
    cdef uint8_t found
    with nogil:
        for at in range(size >> 7):
            found = 0
            for step in range(128):
                found += (text[128 * at + step] == 10) | (text[128 * at + step] == 13)
            lines += found
        for at in range(size & ~127, size):
            lines += is_line_end(text[at])
    # An odd number of cache lines, so that the cells of a row do not all compete for one set.
    cdef int64_t capacity = (min(lines, size // width) + 7 | 8) & ~7
    cdef int64_t count = np.count_nonzero(columns["holding"])
    cells, validity = map(pa.allocate_buffer, (8 * count * capacity, count * capacity // 8))
    cdef Table table = Table(
        <Column*>&states[0], width, capacity, <uint64_t*>address(cells), address(validity)
    )
    cdef unique_ptr[Reader] reader
    reader.reset(new Reader(text, size, syntax, options, table))
    cdef int fault
    with nogil:
        memset(table.validity, 0xFF, count * capacity // 8)
        fault = reader.get().run()
    matrix = np.frombuffer(cells, np.uint64).reshape(count, capacity)
    return reader.get().rows, matrix, validity, fault, reader.get().fault_at


def texts(
    const uint8_t[::1] data not None,
    dialect,
    const uint64_t[:, ::1] cells not None,
    const int64_t[::1] places not None,
    int64_t rows,
):
    """A block of the strings that `read_cells` found in these columns, and each one's marker."""
    cdef int64_t size = size_of(data), count = places.shape[0] * rows, total = 0, place, row
    cdef uint64_t cell
    if not 0 <= rows <= cells.shape[1]:
        raise IndexError(f"there are no {rows} rows")
    for place in places:
        if not 0 <= place < cells.shape[0]:
            raise IndexError(f"there is no column {place}")
        for row in range(rows):
            cell = cells[place, row]
            total += (cell >> 30) % (1 << 28)
            if cell % (1 << 30) + (cell >> 30) % (1 << 28) >= <uint64_t>size or total > size:
                raise ValueError("a cell is no text")
    buffers = list(map(pa.allocate_buffer, (count // 8 + 1, 4 * count + 4, total + slack, count)))
    cdef uint8_t* validity = address(buffers[0])
    cdef int32_t* ends = <int32_t*>address(buffers[1])
    cdef uint8_t* text = address(buffers[2])
    cdef uint8_t* markers = address(buffers[3])
    cdef uint8_t quote = ord(dialect.quote or "\0")
    with nogil:
        memset(validity, 0, count // 8 + 1)
        ends[0] = 0
        for place in range(places.shape[0] if rows else 0):
            append_texts(
                <const Span*>&cells[places[place], 0], rows, &data[0], quote, place * rows,
                ends, text, validity, markers,
            )
    block = pa.Array.from_buffers(pa.string(), count, buffers[:3])
    return block, np.frombuffer(buffers[3], np.uint8)
