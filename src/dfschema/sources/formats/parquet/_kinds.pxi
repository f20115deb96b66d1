# Numbers columns so that those with the same description, names aside, share a number.

cdef enum:
    KEY_BYTES = 256


@cython.final
@cython.internal
cdef class Kinds:
    """`add` spells a key, and `number` ends it. A key that is too long equals no other."""

    cdef dict known
    cdef int32_t count, last_number
    cdef int64_t length, last_length
    cdef uint8_t key[KEY_BYTES]
    cdef uint8_t last[KEY_BYTES]

    def __cinit__(self):
        self.known, self.last_length = {}, -1

    cdef void add(self, const void* part, int64_t size) noexcept:
        assert size >= 0
        if self.length + size < KEY_BYTES:
            self.key[self.length] = size
            memcpy(self.key + self.length + 1, part, size)
        self.length += size + 1

    cdef int32_t unique(self) noexcept:
        self.length = 0
        self.count += 1
        return self.count - 1

    cdef int32_t number(self) except -1:
        if self.length > KEY_BYTES:
            return self.unique()
        if self.length != self.last_length or memcmp(self.key, self.last, self.length):
            self.last_number = self.known.setdefault(self.key[:self.length], self.count)
            self.count += self.last_number == self.count
            self.last_length = self.length
            memcpy(self.last, self.key, self.length)
        self.length = 0
        return self.last_number
