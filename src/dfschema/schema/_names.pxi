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
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from os import urandom

# Secret, so that a file cannot be crafted whose names all collide.
cdef uint64_t SEED = int.from_bytes(urandom(8), "little")


cdef inline int check_name(name) except -1:
    return 0 if PyUnicode_Check(name) else reject(name, "a name must be a str")


cdef int reject(value, str rule) except -1:
    raise TypeError(f"{rule}, not {type(value).__name__}")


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


cdef inline uint64_t last_word(unsigned char* data, Py_ssize_t size) noexcept:
    """The last eight of `size` bytes, or all of them if fewer. Overlapping loads avoid a loop."""
    cdef uint64_t word
    cdef uint32_t front, back
    if size >= 8:
        memcpy(&word, data + size - 8, 8)
        return word
    if size >= 4:
        memcpy(&front, data, 4)
        memcpy(&back, data + size - 4, 4)
        return <uint64_t>front << 32 | back
    return data[0] << 16 | data[size >> 1] << 8 | data[size - 1] if size else 0


cdef inline uint64_t folded_hash(name) noexcept:
    cdef unsigned char* data = <unsigned char*>PyUnicode_DATA(name)
    cdef Py_ssize_t i, size = PyUnicode_GET_LENGTH(name)
    cdef int kind = PyUnicode_KIND(name)
    cdef uint64_t word, state = SEED + size
    if kind != PyUnicode_1BYTE_KIND:
        for i in range(size):
            state = mix(state ^ <uint64_t>fold(PyUnicode_READ(kind, data, i)))
        return state
    for i in range(0, size - 8, 8):
        memcpy(&word, data + i, 8)
        state = mix(state ^ fold_word(word))
    return mix(state ^ fold_word(last_word(data, size)))


cdef inline bint same_name(a, b, bint ignore_case) noexcept:
    """Small enough to inline, and complete for the common case of two short Latin-1 names."""
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(a)
    if length != PyUnicode_GET_LENGTH(b):
        return False
    if PyUnicode_KIND(a) != PyUnicode_1BYTE_KIND or PyUnicode_KIND(b) != PyUnicode_1BYTE_KIND:
        return same_characters(a, b, ignore_case)
    # Generated names share their start, so the end is compared first.
    cdef uint64_t left = last_word(<unsigned char*>PyUnicode_DATA(a), length)
    cdef uint64_t right = last_word(<unsigned char*>PyUnicode_DATA(b), length)
    if left != right and not (ignore_case and fold_word(left) == fold_word(right)):
        return False
    return length <= 8 or same_characters(a, b, ignore_case)


cdef bint same_characters(a, b, bint ignore_case) noexcept:
    """`same_name` for any two names of one length."""
    cdef Py_ssize_t i, length = PyUnicode_GET_LENGTH(a)
    cdef int kind = PyUnicode_KIND(a)
    cdef void* left = PyUnicode_DATA(a)
    cdef void* right = PyUnicode_DATA(b)
    if kind != <int>PyUnicode_KIND(b):
        return False
    if memcmp(left, right, length * kind) == 0:
        return True
    if not ignore_case:
        return False
    for i in range(length):
        if fold(PyUnicode_READ(kind, left, i)) != fold(PyUnicode_READ(kind, right, i)):
            return False
    return True
