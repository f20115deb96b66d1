# distutils: language = c++
"""Writes values as text, and returns Arrow's offsets and bytes.

Any bits are safe to print, since the rows under NULLs are printed too.
"""

cimport cython
from cython cimport floating
from libc.math cimport isfinite, isnan, signbit
from libc.stdint cimport int64_t, uint8_t, uint64_t

import numpy as np


cdef extern from "dfschema/types/casts/digits.h" namespace "dfschema" nogil:
    const int PRINT_SLACK
    uint8_t* print_float[T](uint8_t* to, T value)

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef int64_t SECONDS = 86_400  # in a day


@cython.final
cdef class Writer:
    """Appends rows of text to a buffer, which the caller sizes for the longest values."""

    cdef int64_t[::1] offsets
    cdef uint8_t[::1] data
    cdef Py_ssize_t size, rows

    def __cinit__(self, Py_ssize_t rows, Py_ssize_t room):
        self.offsets = np.zeros(rows + 1, np.int64)
        self.data = np.empty(room, np.uint8)

    cdef tuple finish(self):
        return np.asarray(self.offsets), np.asarray(self.data)

    cdef inline void end_row(self) noexcept nogil:
        self.rows += 1
        self.offsets[self.rows] = self.size

    cdef inline void byte(self, uint8_t byte) noexcept nogil:
        self.data[self.size] = byte
        self.size += 1

    cdef inline void text(self, const char *text) noexcept nogil:
        while text[0]:
            self.byte(text[0])
            text += 1

    cdef void number(self, uint128 value, int width) noexcept nogil:
        """Pads with zeros to `width` digits, which is at most 40."""
        cdef char digits[40]
        cdef int count = 0
        while value >> 64:
            digits[count] = value % 10
            value //= 10
            count += 1
        cdef uint64_t word = <uint64_t>value
        while word or count < width:
            digits[count] = word % 10
            word //= 10
            count += 1
        while count:
            count -= 1
            self.byte(c'0' + digits[count])

    cdef void date(self, int64_t days, bint is_iso) noexcept nogil:
        # Years start in March here, so that a leap day is the last of its year.
        cdef int64_t era = floor_divide(days + 719_468, 146_097)
        cdef int64_t day = days + 719_468 - era * 146_097
        cdef int64_t year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
        day -= 365 * year + year // 4 - year // 100
        cdef int64_t month = (5 * day + 2) // 153
        day -= (153 * month + 2) // 5
        year += era * 400 + (month >= 10)
        if is_iso and year < 0:
            self.byte(c'-')
        self.number(magnitude(year) + (year <= 0 and not is_iso), 4)
        self.byte(c'-')
        self.number((month + 2) % 12 + 1, 2)
        self.byte(c'-')
        self.number(day + 1, 2)
        if year <= 0 and not is_iso:
            self.text(" (BC)")

    cdef void time(self, int64_t ticks, uint64_t per_second) noexcept nogil:
        cdef uint64_t size = magnitude(ticks)
        cdef uint64_t seconds = size // per_second, fraction = size % per_second
        if ticks < 0:
            self.byte(c'-')
        self.number(seconds // 3600, 2)
        self.byte(c':')
        self.number(seconds // 60 % 60, 2)
        self.byte(c':')
        self.number(seconds % 60, 2)
        if fraction:
            self.byte(c'.')
        while fraction:
            self.byte(c'0' + fraction * 10 // per_second)
            fraction = fraction * 10 % per_second

    cdef void separate(self) noexcept nogil:
        if self.size > self.offsets[self.rows]:
            self.byte(c' ')

    cdef void quantity(self, int64_t count, const char *unit) noexcept nogil:
        if not count:
            return
        self.separate()
        if count < 0:
            self.byte(c'-')
        self.number(magnitude(count), 1)
        self.text(unit)
        if magnitude(count) != 1:
            self.byte(c's')


cdef inline uint64_t magnitude(int64_t value) noexcept nogil:
    return -<uint64_t>value if value < 0 else <uint64_t>value


cdef inline int64_t floor_divide(int64_t value, int64_t divisor) noexcept nogil:
    return value // divisor - (value % divisor < 0)


cdef check_unit(int64_t per_second):
    if per_second not in (1, 1000, 1_000_000, 1_000_000_000):
        raise ValueError(f"no unit has {per_second} ticks in a second")


def decimals(const int64_t[::1] words, int scale, bint has_whole):
    """A type without whole digits prints no zero before the point."""
    cdef Py_ssize_t row, rows = words.shape[0] // 2
    cdef Writer out = Writer(rows, 42 * rows)
    cdef uint128 value, unit = 1
    if not 0 <= scale <= 38:
        raise ValueError(f"a decimal has 0 to 38 digits, not {scale}")
    for _ in range(scale):
        unit *= 10
    with nogil:
        for row in range(rows):
            value = <uint128>words[2 * row + 1] << 64 | <uint64_t>words[2 * row]
            if words[2 * row + 1] < 0:
                out.byte(c'-')
                value = -value
            out.number(value // unit, has_whole)
            if scale:
                out.byte(c'.')
                out.number(value % unit, scale)
            out.end_row()
    return out.finish()


def floats(const floating[::1] values):
    """The shortest digits that read back the same, laid out as Python's `repr` does."""
    cdef Py_ssize_t row, rows = values.shape[0]
    cdef Writer out = Writer(rows, 25 * rows + PRINT_SLACK)
    cdef floating value
    with nogil:
        for row in range(rows):
            value = values[row]
            if isfinite(value):
                out.size = print_float(&out.data[out.size], value) - &out.data[0]
            else:
                out.text("-" if signbit(value) else "")
                out.text("nan" if isnan(value) else "inf")
            out.end_row()
    return out.finish()


def dates(const int64_t[::1] days, bint is_iso=False):
    cdef Py_ssize_t row, rows = days.shape[0]
    cdef Writer out = Writer(rows, 32 * rows)
    with nogil:
        for row in range(rows):
            out.date(days[row], is_iso)
            out.end_row()
    return out.finish()


def times(const int64_t[::1] ticks, int64_t per_second):
    cdef Py_ssize_t row, rows = ticks.shape[0]
    cdef Writer out = Writer(rows, 32 * rows)
    check_unit(per_second)
    with nogil:
        for row in range(rows):
            out.time(ticks[row], per_second)
            out.end_row()
    return out.finish()


def timestamps(const int64_t[::1] ticks, int64_t per_second, bint zoned):
    cdef Py_ssize_t row, rows = ticks.shape[0]
    cdef Writer out = Writer(rows, 48 * rows)
    check_unit(per_second)
    cdef int64_t per_day = per_second * SECONDS
    with nogil:
        for row in range(rows):
            out.date(floor_divide(ticks[row], per_day), False)
            out.byte(c' ')
            out.time((ticks[row] % per_day + per_day) % per_day, per_second)
            if zoned:
                out.text("+00")
            out.end_row()
    return out.finish()


def iso_timestamps(const int64_t[::1] ticks, int64_t per_second, const int64_t[::1] offsets):
    """With `offsets`, each is in the zone that is so many seconds ahead of UTC."""
    cdef Py_ssize_t row, rows = ticks.shape[0]
    cdef Writer out = Writer(rows, 80 * rows)
    check_unit(per_second)
    if offsets is not None and offsets.shape[0] != rows:
        raise ValueError("each timestamp needs an offset")
    cdef int64_t per_day = per_second * SECONDS, offset = 0, time
    cdef bint is_zoned = offsets is not None
    with nogil:
        for row in range(rows):
            offset = offsets[row] % SECONDS if is_zoned else 0
            time = (ticks[row] % per_day + per_day) % per_day + offset * per_second
            out.date(floor_divide(ticks[row], per_day) + floor_divide(time, per_day), True)
            out.byte(c'T')
            out.time((time + per_day) % per_day, per_second)
            if offset > 0:
                out.byte(c'+')
            if offset:
                out.time(offset, 1)
                out.size -= 0 if offset % 60 else 3
            elif is_zoned:
                out.byte(c'Z')
            out.end_row()
    return out.finish()


def intervals(const int64_t[::1] months, const int64_t[::1] days, const int64_t[::1] nanos):
    cdef Py_ssize_t row, rows = months.shape[0]
    cdef Writer out = Writer(rows, 96 * rows)
    if not rows == days.shape[0] == nanos.shape[0]:
        raise ValueError("the buffers differ in length")
    with nogil:
        for row in range(rows):
            out.quantity(months[row] // 12, " year")
            out.quantity(months[row] % 12, " month")
            out.quantity(days[row], " day")
            if nanos[row] or not (months[row] or days[row]):
                out.separate()
                out.time(nanos[row], 1_000_000_000)
            out.end_row()
    return out.finish()


def blobs(const int64_t[::1] offsets, const uint8_t[::1] data):
    """Escapes quotes, backslashes and whatever is not printable ASCII."""
    cdef Py_ssize_t row, position, rows = offsets.shape[0] - 1
    cdef const char *hexadecimal = "0123456789ABCDEF"
    cdef uint8_t byte
    if rows < 0:
        raise ValueError("there are no offsets")
    for row in range(rows):
        if not 0 <= offsets[row] <= offsets[row + 1] <= data.shape[0]:
            raise ValueError("a value lies outside its buffer")
    cdef Writer out = Writer(rows, 4 * (offsets[rows] - offsets[0]))
    with nogil:
        for row in range(rows):
            for position in range(offsets[row], offsets[row + 1]):
                byte = data[position]
                if 32 <= byte <= 126 and byte not in b"\\'\"":
                    out.byte(byte)
                else:
                    out.text("\\x")
                    out.byte(hexadecimal[byte >> 4])
                    out.byte(hexadecimal[byte & 15])
            out.end_row()
    return out.finish()
