"""Loops over decimal128 values, each a pair of 64-bit words that holds an unscaled integer.

A loop writes `out`, sets `ok` for each row, and returns whether every row is ok. It knows nothing
of NULLs: any bits are safe to compute on, and the caller discards those rows.
"""

from libc.math cimport fabs, ldexp, round
from libc.stdint cimport int64_t, uint8_t


cdef extern from *:
    """
    /* Arrow promises its buffers no more than 8-byte alignment. */
    typedef __int128 int128 __attribute__((aligned(8), may_alias));
    typedef unsigned __int128 uint128;
    static inline int add_overflows(__int128 a, __int128 b, void *out) {
        __int128 r; int o = __builtin_add_overflow(a, b, &r); *(int128 *)out = r; return o;
    }
    static inline int subtract_overflows(__int128 a, __int128 b, void *out) {
        __int128 r; int o = __builtin_sub_overflow(a, b, &r); *(int128 *)out = r; return o;
    }
    static inline int multiply_overflows(__int128 a, __int128 b, void *out) {
        __int128 r; int o = 0;
        if (__builtin_expect(a == (int64_t)a && b == (int64_t)b, 1))
            r = (__int128)(int64_t)a * (int64_t)b;
        else
            o = __builtin_mul_overflow(a, b, &r);
        *(int128 *)out = r;
        return o;
    }
    """
    ctypedef long long int128
    ctypedef unsigned long long uint128
    bint add_overflows(int128 a, int128 b, void *out) nogil
    bint subtract_overflows(int128 a, int128 b, void *out) nogil
    bint multiply_overflows(int128 a, int128 b, void *out) nogil

ctypedef bint (*Operation)(int128, int128, void *) noexcept nogil

ctypedef fused real:
    float
    double

cdef int128 POWERS[39]


cdef void fill_powers():
    cdef int digits
    for digits in range(39):
        POWERS[digits] = POWERS[digits - 1] * 10 if digits else 1


fill_powers()


cdef int128 power_of_ten(int digits) except -1:
    if not 0 <= digits <= 38:
        raise ValueError(f"a decimal has 0 to 38 digits, not {digits}")
    return POWERS[digits]


cdef int128 *decimals(const int64_t[::1] words, Py_ssize_t rows) except? NULL:
    if words.shape[0] != 2 * rows:
        raise ValueError(f"{rows} decimals do not take {words.shape[0]} words")
    return <int128 *>&words[0] if rows else NULL


cdef inline bint within(int128 value, int128 limit) noexcept nogil:
    """-limit < value < limit, in one comparison."""
    return <uint128>value + <uint128>(limit - 1) < 2 * <uint128>limit - 1


cdef inline bint fits_word(int128 value) noexcept nogil:
    return value == <int64_t>value


cdef inline bint quotient_fails(int128 a, int128 b, void *out) noexcept nogil:
    if b == -1:
        return subtract_overflows(0, a, out)
    (<int128 *>out)[0] = a / b if b else 0
    return b == 0


cdef inline bint remainder_fails(int128 a, int128 b, void *out) noexcept nogil:
    (<int128 *>out)[0] = 0 if b == 0 or b == -1 else a % b
    return b == 0


cdef inline bint combine(
    Operation fails,
    const int64_t[::1] left,
    const int64_t[::1] right,
    int precision,
    int64_t[::1] out,
    uint8_t[::1] ok,
) except -1:
    """An operand with one value stands for that value in every row."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef Py_ssize_t left_step = left.shape[0] != 2, right_step = right.shape[0] != 2
    cdef const int128 *a = decimals(left, rows if left_step else 1)
    cdef const int128 *b = decimals(right, rows if right_step else 1)
    cdef int128 *result = decimals(out, rows)
    cdef int128 value = 0, limit = power_of_ten(precision)
    cdef uint8_t *flags = &ok[0] if rows else NULL
    cdef bint good, all_good = True
    with nogil:
        for row in range(rows):
            good = not fails(a[0], b[0], &value)
            good &= within(value, limit)
            result[row] = value
            flags[row] = good
            all_good &= good
            a += left_step
            b += right_step
    return all_good


def add(left, right, int precision, out, ok):
    return combine(<Operation>add_overflows, left, right, precision, out, ok)


def subtract(left, right, int precision, out, ok):
    return combine(<Operation>subtract_overflows, left, right, precision, out, ok)


def multiply(left, right, int precision, out, ok):
    return combine(<Operation>multiply_overflows, left, right, precision, out, ok)


def quotient(left, right, int precision, out, ok):
    """Truncates toward zero."""
    return combine(quotient_fails, left, right, precision, out, ok)


def remainder(left, right, int precision, out, ok):
    """Has the sign of `left`."""
    return combine(remainder_fails, left, right, precision, out, ok)


def rescale(const int64_t[::1] words, int shift, int precision, int64_t[::1] out, uint8_t[::1] ok):
    """Multiplies by 10**shift, rounding halves away from zero."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef const int128 *values = decimals(words, rows)
    cdef int128 *result = decimals(out, rows)
    cdef int128 factor = power_of_ten(abs(shift)), limit = power_of_ten(precision)
    cdef int128 half = factor / 2, value = 0, rest
    cdef bint good, all_good = True
    with nogil:
        for row in range(rows):
            good = True
            if shift >= 0:
                good = not multiply_overflows(values[row], factor, &value)
            else:
                if fits_word(values[row]) and fits_word(factor):
                    value = <int64_t>values[row] / <int64_t>factor
                else:
                    value = values[row] / factor
                rest = values[row] - value * factor
                value += (rest >= half) - (rest <= -half)
            good &= within(value, limit)
            result[row] = value
            ok[row] = good
            all_good &= good
    return all_good


cdef void divide_exactly(int128 value, int scale, real *out) noexcept nogil:
    """The float nearest to value / 10**scale, by long division."""
    # 10**scale is 5**scale times a power of two. 5**38 has 89 bits, which leaves 38 to shift in.
    cdef uint128 divisor = <uint128>(POWERS[scale] >> scale)
    cdef uint128 rest = -<uint128>value if value < 0 else <uint128>value
    cdef uint128 bits = rest / divisor
    cdef int exponent = -scale
    rest -= bits * divisor
    while rest and not bits >> 60:
        bits = bits << 38 | (rest << 38) / divisor
        rest = (rest << 38) % divisor
        exponent -= 38
    # The lowest bit records a remainder, so that a value just past a tie does not round as one.
    bits |= rest != 0
    out[0] = <real>ldexp(-<real>bits if value < 0 else <real>bits, exponent)


def to_real(const int64_t[::1] words, int scale, real[::1] out):
    """Gives the nearest float. Dividing two exact floats does, where multiplying by 0.01 fails."""
    cdef Py_ssize_t row, rows = out.shape[0]
    cdef const int128 *values = decimals(words, rows)
    cdef real divisor = <real>power_of_ten(scale)
    cdef int128 exact = <int128>1 << (24 if real is float else 53)
    cdef bint exact_divisor = POWERS[scale] >> scale < exact
    with nogil:
        for row in range(rows):
            if exact_divisor and within(values[row], exact):
                out[row] = <real><int64_t>values[row] / divisor
            else:
                divide_exactly(values[row], scale, &out[row])


def from_double(
    const double[::1] values, int scale, int precision, int64_t[::1] out, uint8_t[::1] ok
):
    """Rounds halves away from zero."""
    cdef Py_ssize_t row, rows = ok.shape[0]
    cdef int128 *result = decimals(out, rows)
    cdef double scaled, factor = <double>power_of_ten(scale)
    cdef double limit = <double>power_of_ten(precision)
    cdef bint good, all_good = True
    if values.shape[0] != rows:
        raise ValueError(f"{values.shape[0]} values do not make {rows} rows")
    with nogil:
        for row in range(rows):
            scaled = round(values[row] * factor)
            good = fabs(scaled) < limit
            result[row] = <int128>scaled if good else 0
            ok[row] = good
            all_good &= good
    return all_good
