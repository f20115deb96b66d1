"""Splits the text of a list, a map or a struct into the texts of its members.

The bytes are not trusted: every index is checked against the end of its row.
"""

from libc.stdint cimport int64_t, uint8_t

import numpy as np


cdef struct Text:
    const uint8_t* data
    int64_t at, end


cdef inline int peek(const Text* text, int64_t ahead=0) noexcept nogil:
    """-1 past the end."""
    return text.data[text.at + ahead] if text.at + ahead < text.end else -1


cdef inline bint is_space(int code) noexcept nogil:
    return code == c" " or 9 <= code <= 13


cdef inline bint is_quote(int code) noexcept nogil:
    return code == c'"' or code == c"'"


cdef inline int closer_of(int code) noexcept nogil:
    return c"]" if code == c"[" else c"}" if code == c"{" else c")" if code == c"(" else 0


cdef inline void skip_spaces(Text* text) noexcept nogil:
    while is_space(peek(text)):
        text.at += 1


cdef void skip_quoted(Text* text) noexcept nogil:
    cdef int quote = peek(text)
    text.at += 1
    while peek(text) not in (quote, -1):
        text.at += 1 + (peek(text) == c"\\")
    text.at += 1


cdef void skip_bracketed(Text* text, uint8_t* closers) noexcept nogil:
    """`closers` has room for every byte of the text."""
    cdef int64_t depth = 0
    cdef int code
    while text.at < text.end:
        code = peek(text)
        if is_quote(code):
            skip_quoted(text)
            continue
        text.at += 1 + (code == c"\\" and is_quote(peek(text, 1)))
        if closer_of(code):
            closers[depth] = closer_of(code)
            depth += 1
        elif code == closers[depth - 1]:
            depth -= 1
            if not depth:
                return


cdef Text next_member(Text* text, int stop, int other_stop, uint8_t* closers) noexcept nogil:
    """Up to a stop outside quotes and brackets, without the spaces around it."""
    skip_spaces(text)
    cdef Text member = Text(text.data, text.at, text.at)
    cdef int code
    while peek(text) not in (stop, other_stop, -1):
        code = peek(text)
        if is_quote(code):
            skip_quoted(text)
        elif closer_of(code):
            skip_bracketed(text, closers)
        else:
            text.at += 1 + (code == c"\\" and is_quote(peek(text, 1)))
        if not is_space(code):
            member.end = min(text.at, text.end)
    return member


cdef int64_t unquote(Text member, uint8_t* target, uint8_t* closers) noexcept nogil:
    """Copies it without its quotes and escapes, but for those in brackets. How many bytes."""
    cdef int64_t size = 0, start
    cdef int code, quote = 0
    while member.at < member.end:
        code, start = peek(&member), member.at
        member.at += 1
        if code == c"\\" and member.at < member.end and (quote or is_quote(peek(&member))):
            start, member.at = member.at, member.at + 1
        elif code == quote and quote or is_quote(code) and not quote:
            quote = 0 if quote else code
            continue
        elif closer_of(code) and not quote:
            member.at = start
            skip_bracketed(&member, closers)
        for start in range(start, min(member.at, member.end)):
            target[size] = member.data[start]
            size += 1
    return size


cdef inline bint is_null(Text member) noexcept nogil:
    cdef int place
    if member.end - member.at != 4:
        return False
    for place in range(4):
        if peek(&member, place) | 0x20 != (<const char*>b"null")[place]:
            return False
    return True


def split(const int64_t[::1] offsets, const uint8_t[::1] data, int opener, int between):
    """How many members each row has, or -1; their offsets and bytes; and which are not NULL.

    With a byte `between` keys and values, each key and each value is a member.
    """
    cdef Py_ssize_t rows = offsets.shape[0] - 1, row
    for row in range(rows):
        if not 0 <= offsets[row] <= offsets[row + 1] <= data.shape[0]:
            raise ValueError("the offsets do not fit the bytes")
    # Each member ends at a byte of its own.
    cdef int64_t room = offsets[rows] - offsets[0] + 1 if rows > 0 else 1
    cdef int64_t[::1] counts = np.full(max(rows, 0), -1), ends = np.zeros(room + 1, np.int64)
    cdef uint8_t[::1] written = np.empty(room, np.uint8), valid = np.empty(room, np.uint8)
    cdef uint8_t[::1] closers = np.empty(room, np.uint8)
    cdef int closer = closer_of(opener)
    cdef int64_t total = 0, count
    cdef bint is_key
    cdef Text text, member
    with nogil:
        for row in range(rows if data.shape[0] else 0):
            text, count = Text(&data[0], offsets[row], offsets[row + 1]), 0
            skip_spaces(&text)
            if peek(&text) != opener:
                continue
            text.at += 1
            skip_spaces(&text)
            while peek(&text) != -1 and (count or peek(&text) != closer):
                is_key = between and count % 2 == 0
                if is_key:
                    member = next_member(&text, between, between, &closers[0])
                else:
                    member = next_member(&text, c",", closer, &closers[0])
                if peek(&text) == -1:
                    break
                valid[total + count] = not is_null(member)
                ends[total + count + 1] = ends[total + count] + unquote(
                    member, &written[ends[total + count]], &closers[0]
                )
                count += 1
                if peek(&text) == closer:
                    break
                text.at += 1
                skip_spaces(&text)
                # A tuple of one is written with a comma after it.
                if opener == c"(" and peek(&text) == closer:
                    break
            if peek(&text) == closer:
                text.at += 1
                skip_spaces(&text)
                if text.at == text.end:
                    counts[row] = count
                    total += count
    return (
        np.asarray(counts),
        np.asarray(ends[: total + 1]).copy(),
        np.asarray(written),
        np.asarray(valid[:total]).view(np.bool_),
    )
