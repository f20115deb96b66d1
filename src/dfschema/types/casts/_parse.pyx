"""Reads numbers, dates, times and blobs from strings, given as Arrow's offsets and bytes.

Each loop writes a value to `out` for each row, and to `ok` whether the row could be read.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport strlen


cdef extern from *:
    ctypedef long long int128 "__int128"

cdef struct Cursor:
    const uint8_t *at
    const uint8_t *end

cdef struct Moment:
    int64_t days
    int64_t nanos  # since midnight
    int64_t offset  # seconds east of UTC

cdef int64_t NANOS = 1_000_000_000  # in a second
cdef int64_t SECONDS = 86_400  # in a day


cdef check_rows(const int64_t[::1] offsets, const uint8_t[::1] data, Py_ssize_t rows, bint sized):
    cdef Py_ssize_t row
    if not sized or offsets.shape[0] != rows + 1:
        raise ValueError("the buffers differ in length")
    for row in range(rows):
        if not 0 <= offsets[row] <= offsets[row + 1] <= data.shape[0]:
            raise ValueError("a string lies outside its buffer")


cdef inline Cursor cursor(
    const int64_t[::1] offsets, const uint8_t[::1] data, Py_ssize_t row
) noexcept nogil:
    cdef const uint8_t *base = &data[0] if data.shape[0] else NULL
    return Cursor(base + offsets[row], base + offsets[row + 1])


cdef inline bint is_space(int byte) noexcept nogil:
    return byte == c' ' or 9 <= byte <= 13


cdef inline Cursor trimmed(Cursor text) noexcept nogil:
    skip_spaces(&text)
    while text.at < text.end and is_space((text.end - 1)[0]):
        text.end -= 1
    return text


cdef inline int peek(const Cursor *text, int ahead=0) noexcept nogil:
    return text.at[ahead] if ahead < text.end - text.at else -1


cdef inline void skip_spaces(Cursor *text) noexcept nogil:
    while is_space(peek(text)):
        text.at += 1


cdef inline bint accept(Cursor *text, int byte) noexcept nogil:
    if peek(text) != byte:
        return False
    text.at += 1
    return True


cdef bint accept_word(Cursor *text, const char *lowercase) noexcept nogil:
    cdef int position, byte, length = strlen(lowercase)
    for position in range(length):
        byte = peek(text, position)
        if (byte | 32 if c'A' <= byte <= c'Z' else byte) != lowercase[position]:
            return False
    text.at += length
    return True


cdef inline int accept_sign(Cursor *text) noexcept nogil:
    if accept(text, c'-'):
        return -1
    accept(text, c'+')
    return 1


cdef inline int digit(int byte, int radix=10) noexcept nogil:
    """Its value, or -1."""
    cdef int value = radix
    if c'0' <= byte <= c'9':
        value = byte - c'0'
    elif c'a' <= byte | 32 <= c'f':
        value = (byte | 32) - c'a' + 10
    return value if value < radix else -1


cdef inline int64_t read_digits(
    Cursor *text, int radix, int128 ceiling, int128 *value
) noexcept nogil:
    """Reads digits, with single underscores between them, and counts them. Saturates."""
    cdef int64_t count = 0
    value[0] = 0
    while digit(peek(text), radix) >= 0:
        value[0] = min(value[0] * radix + digit(peek(text), radix), ceiling)
        text.at += 1
        count += 1
        if peek(text) == c'_' and digit(peek(text, 1), radix) >= 0:
            text.at += 1
    return count


cdef bint read_decimal(Cursor text, int scale, int128 limit, int128 *value) noexcept nogil:
    """The unscaled value, rounded half away from zero."""
    cdef int sign = accept_sign(&text), exponent_sign = 1
    cdef Cursor digits = text
    cdef int128 exponent = 0, tenth = limit // 10
    cdef int64_t whole = read_digits(&text, 10, 0, value), fraction = 0, wanted
    if accept(&text, c'.'):
        fraction = read_digits(&text, 10, 0, value)
    digits.end = text.at
    if accept_word(&text, "e"):
        exponent_sign = accept_sign(&text)
        if not read_digits(&text, 10, <int128>1 << 40, &exponent):
            return False
    if text.at != text.end or not whole + fraction:
        return False

    wanted = whole + exponent_sign * <int64_t>exponent + scale
    while wanted >= 0 and (digits.at < digits.end or value[0]):
        if accept(&digits, c'_') or accept(&digits, c'.'):
            continue
        if not wanted:
            value[0] += peek(&digits) >= c'5'
        elif value[0] >= tenth:
            return False
        else:
            value[0] *= 10
            if digits.at < digits.end:
                value[0] += digits.at[0] - c'0'
                digits.at += 1
        wanted -= 1
    value[0] *= sign
    return -limit < value[0] < limit


def decimals(
    const int64_t[::1] offsets,
    const uint8_t[::1] data,
    int scale,
    int precision,
    bint any_radix,
    int64_t[::1] out,
    uint8_t[::1] ok,
):
    """With `any_radix`, also reads 0x1F and 0b11, which are integers of up to 64 bits."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef int128 value = 0, limit = 1, too_wide = <int128>1 << 64
    cdef Cursor text
    cdef int radix
    check_rows(offsets, data, rows, out.shape[0] == 2 * rows)
    for _ in range(min(precision, 38)):
        limit *= 10
    with nogil:
        for row in range(rows):
            text = trimmed(cursor(offsets, data, row))
            radix = 10
            if any_radix:
                radix = 16 if accept_word(&text, "0x") else 2 if accept_word(&text, "0b") else 10
            if radix == 10:
                ok[row] = read_decimal(text, scale, limit, &value)
            else:
                ok[row] = (
                    read_digits(&text, radix, too_wide, &value) > 0
                    and text.at == text.end
                    and value < too_wide
                )
            out[2 * row] = <int64_t><uint64_t>value
            out[2 * row + 1] = <int64_t>(value >> 64)


cdef inline int64_t read_field(Cursor *text, int fewest, int most) noexcept nogil:
    """A number of `fewest` to `most` digits, or -1."""
    cdef int64_t value = 0
    cdef int count = 0
    while count < most and digit(peek(text)) >= 0:
        value = value * 10 + digit(peek(text))
        text.at += 1
        count += 1
    return value if count >= fewest else -1


cdef int64_t first_of_month(int64_t year, int64_t month) noexcept nogil:
    """Days since 1970. Years start in March, so that a leap day is the last of its year."""
    if month <= 2:
        year, month = year - 1, month + 12
    cdef int64_t era = (year if year >= 0 else year - 399) // 400
    year -= era * 400
    return (
        era * 146_097 + year * 365 + year // 4 - year // 100 + (153 * (month - 3) + 2) // 5
        - 719_468
    )


cdef bint read_date(Cursor *text, int64_t *days) noexcept nogil:
    cdef bint negative = accept(text, c'-')
    cdef int64_t year = read_field(text, 1, 9), month, day
    cdef int separator = peek(text)
    if year < 0 or separator not in b"-/\\ ":
        return False
    text.at += 1
    month = read_field(text, 1, 2)
    if not 1 <= month <= 12 or not accept(text, separator):
        return False
    day = read_field(text, 1, 2)
    if accept_word(text, " (bc)"):
        if negative or not year:
            return False
        year = 1 - year
    elif negative:
        year = -year
    days[0] = first_of_month(year, month) + day - 1
    return day >= 1 and days[0] < first_of_month(year, month + 1)


cdef bint read_time(Cursor *text, int64_t *nanos) noexcept nogil:
    cdef int64_t hour = read_field(text, 1, 9), minute, second = 0, fraction = 0, weight = NANOS
    if not 0 <= hour <= 24 or not accept(text, c':'):
        return False
    minute = read_field(text, 1, 2)
    if accept(text, c':'):
        second = read_field(text, 1, 2)
        if accept(text, c'.'):
            while digit(peek(text)) >= 0:
                weight //= 10
                fraction += weight * digit(peek(text))
                text.at += 1
    nanos[0] = ((hour * 60 + minute) * 60 + second) * NANOS + fraction
    return 0 <= minute < 60 and 0 <= second < 60 and nanos[0] <= SECONDS * NANOS


cdef bint read_zone(Cursor *text, int64_t *offset) noexcept nogil:
    """Reads the rest of the text: nothing, Z, UTC, or +hh, +hhmm, +hh:mm or +hh:mm:ss."""
    cdef int64_t field, weight = 3600
    cdef int sign
    if peek(text) not in b"+-":
        if not accept(text, c'Z'):
            accept_word(text, " utc")
        return text.at == text.end
    sign = accept_sign(text)
    while weight:
        field = read_field(text, 2, 2)
        if field < 0:
            return False
        offset[0] += sign * field * weight
        if text.at == text.end:
            return True
        accept(text, c':')
        weight //= 60
    return False


cdef bint read_moment(Cursor text, Moment *moment) noexcept nogil:
    moment[0] = Moment(0, 0, 0)
    if accept_word(&text, "epoch"):
        return text.at == text.end
    if not read_date(&text, &moment.days):
        return False
    if text.at == text.end:
        return True
    if not (accept(&text, c'T') or is_space(peek(&text))):
        return False
    skip_spaces(&text)
    return read_time(&text, &moment.nanos) and read_zone(&text, &moment.offset)


def dates(const int64_t[::1] offsets, const uint8_t[::1] data, int64_t[::1] out, uint8_t[::1] ok):
    """Days since 1970. A time of day may follow the date."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef Moment moment
    check_rows(offsets, data, rows, out.shape[0] == rows)
    with nogil:
        for row in range(rows):
            ok[row] = read_moment(trimmed(cursor(offsets, data, row)), &moment)
            out[row] = moment.days


def times(
    const int64_t[::1] offsets,
    const uint8_t[::1] data,
    bint nanos,
    int64_t[::1] out,
    uint8_t[::1] ok,
):
    """Microseconds or nanoseconds since midnight. A date may come before the time."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef Moment moment = Moment(0, 0, 0)
    cdef Cursor text
    check_rows(offsets, data, rows, out.shape[0] == rows)
    with nogil:
        for row in range(rows):
            text = trimmed(cursor(offsets, data, row))
            ok[row] = read_time(&text, &moment.nanos) and read_zone(&text, &moment.offset)
            if not ok[row]:
                ok[row] = read_moment(trimmed(cursor(offsets, data, row)), &moment)
                moment.nanos %= SECONDS * NANOS
            out[row] = moment.nanos if nanos else moment.nanos // 1000


def timestamps(
    const int64_t[::1] offsets,
    const uint8_t[::1] data,
    bint nanos,
    bint zoned,
    int64_t[::1] out,
    uint8_t[::1] ok,
):
    """Microseconds or nanoseconds since 1970. An offset from UTC counts only when `zoned`."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef int64_t tick = 1 if nanos else 1000
    cdef Moment moment
    cdef int128 ticks
    cdef bint read
    check_rows(offsets, data, rows, out.shape[0] == rows)
    with nogil:
        for row in range(rows):
            read = read_moment(trimmed(cursor(offsets, data, row)), &moment)
            ticks = moment.days * SECONDS - (moment.offset if zoned else 0)
            ticks = ticks * (NANOS // tick) + moment.nanos // tick
            out[row] = <int64_t>ticks
            ok[row] = read and ticks == out[row]


def blobs(
    const int64_t[::1] offsets,
    const uint8_t[::1] data,
    int64_t[::1] out_offsets,
    uint8_t[::1] out,
    uint8_t[::1] ok,
):
    """Reads ASCII, in which a backslash, x and two hexadecimal digits stand for any byte."""
    cdef Py_ssize_t row, rows = ok.shape[0], size = 0
    cdef Cursor text
    cdef int byte, high, low
    check_rows(offsets, data, rows, out_offsets.shape[0] == rows + 1)
    if out.shape[0] < offsets[rows] - offsets[0]:
        raise ValueError("the output has too little room")
    out_offsets[0] = 0
    with nogil:
        for row in range(rows):
            text = cursor(offsets, data, row)
            while 0 <= peek(&text) < 128:
                byte = peek(&text)
                if byte == c'\\':
                    high, low = digit(peek(&text, 2), 16), digit(peek(&text, 3), 16)
                    if peek(&text, 1) != c'x' or high < 0 or low < 0:
                        break
                    byte = 16 * high + low
                    text.at += 3
                text.at += 1
                out[size] = byte
                size += 1
            ok[row] = text.at == text.end
            out_offsets[row + 1] = size
