"""Loops over UTF-8 text, for the functions in which any argument may vary by row.

The rows under NULLs are processed too, so no loop trusts its bytes to be valid UTF-8.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np

ctypedef const uint8_t* Cursor


cdef struct Span:
    Cursor start
    Cursor end


@cython.final
cdef class Texts:
    """A string for each row, as a range of `data`."""

    cdef const int64_t[:] starts, ends
    cdef const uint8_t[::1] data
    cdef Cursor base
    cdef Py_ssize_t rows

    def __cinit__(self, starts, ends, data):
        self.starts, self.ends, self.data = starts, ends, data
        self.base = &self.data[0] if len(data) else <Cursor>b""
        self.rows = len(starts)

    cdef inline Span at(self, Py_ssize_t row) noexcept nogil:
        return Span(self.base + self.starts[row], self.base + self.ends[row])


@cython.final
cdef class Writer:
    """Appends rows of text to a buffer that grows."""

    cdef int64_t[::1] offsets
    cdef uint8_t[::1] data
    cdef Py_ssize_t size

    def __cinit__(self, Py_ssize_t rows):
        self.offsets = np.zeros(rows + 1, np.int64)
        self.data = np.empty(8 * rows + 1, np.uint8)

    cdef inline int write(self, Cursor start, Cursor end) except -1 nogil:
        if self.size + (end - start) >= self.data.shape[0]:
            with gil:
                self.grow(end - start)
        memcpy(&self.data[self.size], start, end - start)
        self.size += end - start
        return 0

    cdef grow(self, Py_ssize_t extra):
        cdef uint8_t[::1] larger = np.empty(2 * (self.size + extra), np.uint8)
        memcpy(&larger[0], &self.data[0], self.size)
        self.data = larger

    cdef inline void end_row(self, Py_ssize_t row) noexcept nogil:
        self.offsets[row + 1] = self.size

    cdef tuple finish(self):
        return np.asarray(self.offsets), np.asarray(self.data)


cdef inline bint continues(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline Cursor skip(Cursor at, Cursor end, int64_t characters) noexcept nogil:
    while characters > 0 and at < end:
        at += 1
        while at < end and continues(at[0]):
            at += 1
        characters -= 1
    return at


cdef inline int64_t count_characters(Cursor at, Cursor end) noexcept nogil:
    cdef int64_t count = 0
    cdef Py_ssize_t i
    for i in range(end - at):
        count += not continues(at[i])
    return count


cdef inline Cursor find(Cursor at, Cursor end, Span needle) noexcept nogil:
    """The first occurrence of `needle`, or NULL."""
    cdef Py_ssize_t size = needle.end - needle.start
    if not size:
        return at
    while end - at >= size:
        at = <Cursor>memchr(at, needle.start[0], end - at - size + 1)
        if at == NULL:
            break
        if at[size - 1] == needle.start[size - 1] and memcmp(at, needle.start, size) == 0:
            return at
        at += 1
    return NULL


def substring(Texts texts, const int64_t[:] starts, const int64_t[:] lengths):
    """A negative start counts from the end, and a negative length takes what comes before it."""
    cdef Writer out = Writer(texts.rows)
    cdef Py_ssize_t row
    cdef Span text
    cdef Cursor first
    cdef int64_t start, length, low, high, far = 1LL << 60
    with nogil:
        for row in range(texts.rows):
            text = texts.at(row)
            start, length = max(-far, min(starts[row], far)), max(-far, min(lengths[row], far))
            start += count_characters(text.start, text.end) if start < 0 else -1
            low, high = max(0, start + min(length, 0)), start + max(length, 0)
            first = skip(text.start, text.end, low)
            out.write(first, skip(first, text.end, high - low))
            out.end_row(row)
    return out.finish()


def position(Texts texts, Texts needles):
    """In characters and from 1, or 0 where the needle is absent."""
    cdef int64_t[::1] out = np.zeros(texts.rows, np.int64)
    cdef Py_ssize_t row
    cdef Span text
    cdef Cursor found
    with nogil:
        for row in range(texts.rows):
            text = texts.at(row)
            found = find(text.start, text.end, needles.at(row))
            if found != NULL:
                out[row] = count_characters(text.start, found) + 1
    return np.asarray(out)


def starts_with(Texts texts, Texts prefixes):
    return _has_affix(texts, prefixes, False)


def ends_with(Texts texts, Texts suffixes):
    return _has_affix(texts, suffixes, True)


cdef _has_affix(Texts texts, Texts affixes, bint at_end):
    cdef uint8_t[::1] out = np.zeros(texts.rows, np.uint8)
    cdef Py_ssize_t row, size
    cdef Span text, affix
    with nogil:
        for row in range(texts.rows):
            text, affix = texts.at(row), affixes.at(row)
            size = affix.end - affix.start
            if size <= text.end - text.start:
                out[row] = not memcmp(text.end - size if at_end else text.start, affix.start, size)
    return np.asarray(out).view(np.bool_)


def replace(Texts texts, Texts needles, Texts replacements):
    cdef Writer out = Writer(texts.rows)
    cdef Py_ssize_t row
    cdef Span text, needle, replacement
    cdef Cursor found
    with nogil:
        for row in range(texts.rows):
            text, needle, replacement = texts.at(row), needles.at(row), replacements.at(row)
            while needle.start < needle.end:
                found = find(text.start, text.end, needle)
                if found == NULL:
                    break
                out.write(text.start, found)
                out.write(replacement.start, replacement.end)
                text.start = found + (needle.end - needle.start)
            out.write(text.start, text.end)
            out.end_row(row)
    return out.finish()


cdef inline Cursor end_of_part(Cursor at, Cursor end, Span separator) noexcept nogil:
    """Where the next separator stands, or NULL. An empty one stands between any two characters."""
    if separator.start < separator.end:
        return find(at, end, separator)
    at = skip(at, end, 1)
    return at if at < end else NULL


cdef Span nth_part(Span text, Span separator, int64_t number) noexcept nogil:
    cdef Py_ssize_t gap = separator.end - separator.start
    cdef Cursor at = text.start, end = end_of_part(at, text.end, separator)
    cdef Cursor later = end
    if number < 0:
        number += 2
        while later != NULL:
            later = end_of_part(later + gap, text.end, separator)
            number += 1
    while number > 1 and end != NULL:
        at = end + gap
        end = end_of_part(at, text.end, separator)
        number -= 1
    if number != 1:
        return Span(at, at)
    if end == NULL:
        end = text.end
    return Span(at, end)


def split_part(Texts texts, Texts separators, const int64_t[:] numbers):
    cdef Writer out = Writer(texts.rows)
    cdef Py_ssize_t row
    cdef Span part
    with nogil:
        for row in range(texts.rows):
            part = nth_part(texts.at(row), separators.at(row), numbers[row])
            out.write(part.start, part.end)
            out.end_row(row)
    return out.finish()


def padding(Texts fills, const int64_t[:] lengths):
    """Each fill, repeated and cut to a number of characters."""
    cdef Writer out = Writer(fills.rows)
    cdef Py_ssize_t row
    cdef Span fill
    cdef int64_t missing, characters
    with nogil:
        for row in range(fills.rows):
            fill, missing = fills.at(row), lengths[row]
            characters = count_characters(fill.start, fill.end)
            while characters and missing > 0:
                out.write(fill.start, skip(fill.start, fill.end, missing))
                missing -= characters
            out.end_row(row)
    return out.finish()


cdef bint is_like(Span text, Span pattern, int escape) noexcept nogil:
    """On a mismatch only the latest % takes more text, so the time is never exponential."""
    cdef Cursor at = text.start, next = pattern.start, after_percent = NULL, resume = NULL
    cdef bint escaped
    while at < text.end:
        if next < pattern.end:
            escaped = next[0] == escape and next + 1 < pattern.end
            if not escaped and next[0] == b"%":
                next += 1
                if next == pattern.end:
                    return True
                after_percent, resume = next, at
                continue
            if not escaped and next[0] == b"_":
                at, next = skip(at, text.end, 1), next + 1
                continue
            if next[escaped] == at[0]:
                at, next = at + 1, next + 1 + escaped
                continue
        if after_percent == NULL:
            return False
        next, resume = after_percent, skip(resume, text.end, 1)
        if next[0] != escape and next[0] != b"%" and next[0] != b"_":
            resume = <Cursor>memchr(resume, next[0], text.end - resume)
            if resume == NULL:
                return False
        at = resume
    while next < pattern.end and next[0] == b"%" and next[0] != escape:
        next += 1
    return next == pattern.end


def like(Texts texts, Texts patterns, Texts escapes=None):
    """An escape is one byte, or empty."""
    cdef uint8_t[::1] out = np.empty(texts.rows, np.uint8)
    cdef Py_ssize_t row
    cdef Span escape = Span(NULL, NULL)
    with nogil:
        for row in range(texts.rows):
            if escapes is not None:
                escape = escapes.at(row)
            out[row] = is_like(
                texts.at(row),
                patterns.at(row),
                escape.start[0] if escape.start < escape.end else -1,
            )
    return np.asarray(out).view(np.bool_)
