# Comparing and hashing names in place, exactly or ignoring ASCII case.
#
# CPython stores a string in the narrowest kind that fits it, so two names that differ only by
# ASCII case have the same kind and length. Every argument here is known to be a str.

from cpython.unicode cimport (
    PyUnicode_1BYTE_KIND,
    PyUnicode_Check,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy

from os import urandom

# Secret, so that a file cannot be crafted whose names all collide.
cdef uint64_t SEED = int.from_bytes(urandom(8), "little")


cdef inline int check_name(name) except -1:
    if not PyUnicode_Check(name):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return 0


cdef inline Py_UCS4 fold(Py_UCS4 letter) noexcept:
    return <unsigned int>letter | 0x20 if "A" <= letter <= "Z" else <unsigned int>letter


cdef inline uint64_t fold_word(uint64_t word) noexcept:
    """`fold` on eight bytes at once. Each sum carries into a byte's top bit at a boundary."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t low = word & (0x7F * ones)
    cdef uint64_t from_a = low + (0x80 - 0x41) * ones
    cdef uint64_t past_z = low + (0x80 - 0x5B) * ones
    return word | ((from_a & ~past_z & ~word & (0x80 * ones)) >> 2)


cdef inline uint64_t mix(uint64_t state) noexcept:
    state *= 0x9E3779B97F4A7C15ULL
    state ^= state >> 32
    state *= 0xD6E8FEB86659FD93ULL
    return state ^ (state >> 32)


cdef inline uint64_t folded_hash(name) noexcept:
    cdef Py_ssize_t i, length = PyUnicode_GET_LENGTH(name)
    cdef int kind = PyUnicode_KIND(name)
    cdef unsigned char* data = <unsigned char*>PyUnicode_DATA(name)
    cdef uint64_t word, state = SEED + length
    if kind != PyUnicode_1BYTE_KIND:
        for i in range(length):
            state = mix(state ^ <uint64_t>fold(PyUnicode_READ(kind, data, i)))
        return state
    while length >= 8:
        memcpy(&word, data, 8)
        state = mix(state ^ fold_word(word))
        data += 8
        length -= 8
    word = 0
    for i in range(length):
        word = (word << 8) | data[i]
    return mix(state ^ fold_word(word))


cdef inline bint same_name(a, b, bint ignore_case) noexcept:
    if a is b:
        return True
    cdef Py_ssize_t i, length = PyUnicode_GET_LENGTH(a)
    cdef int kind = PyUnicode_KIND(a)
    if length != PyUnicode_GET_LENGTH(b) or kind != <int>PyUnicode_KIND(b):
        return False
    cdef void* left = PyUnicode_DATA(a)
    cdef void* right = PyUnicode_DATA(b)
    if memcmp(left, right, length * kind) == 0:
        return True
    if not ignore_case:
        return False
    for i in range(length):
        if fold(PyUnicode_READ(kind, left, i)) != fold(PyUnicode_READ(kind, right, i)):
            return False
    return True
