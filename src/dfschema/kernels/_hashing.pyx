"""Hash tables that number distinct keys in the order in which they first appear.

Nothing here is seeded: a row must hash alike in every process.
"""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy

import numpy as np

cdef extern from *:
    """
    #include <sys/mman.h>
    /* A large table is probed at random, so small pages would cost a TLB miss for each key. */
    static void* in_huge_pages(void* memory, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t skipped = (size_t) memory % 4096;
        if (memory && size >= (4 << 20))
            madvise((char*) memory - skipped, size + skipped, MADV_HUGEPAGE);
    #endif
        return memory;
    }
    """
    void* in_huge_pages(void* memory, size_t size) noexcept nogil
    void prefetch "__builtin_prefetch" (const void*) noexcept nogil

cdef enum:
    # Rows are hashed a block at a time, so that their slots are in the cache when they are probed.
    BLOCK = 64
    # A string this short is its own word, with its length in the top byte.
    INLINE_BYTES = 7
    # An array of numbers may have this many places, and so many more for each key or row.
    FREE_PLACES = 1 << 18
    PLACES_PER_KEY = 16
    # So many rows are worth a bitmap of the keys that they are looked up among.
    BITMAP_ROWS = 1 << 14

cdef int64_t KEY_LIMIT = 2147483647
cdef int64_t FAR = <int64_t> 1 << 62
cdef int64_t INTERNED = <int64_t> 8 << 56


cdef inline uint64_t mix(uint64_t hash, uint64_t word) noexcept nogil:
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL
    hash = (hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93ULL
    return hash ^ (hash >> 32)


cdef inline uint64_t short_word(const uint8_t* data, int64_t length) noexcept nogil:
    cdef uint64_t word = <uint64_t> length << 56
    cdef int64_t i
    for i in range(length):
        word |= <uint64_t> data[i] << (8 * i)
    return word


cdef inline uint64_t hash_bytes(const uint8_t* data, int64_t length) noexcept nogil:
    cdef uint64_t hash = length, word
    cdef int64_t i = 0
    if length <= INLINE_BYTES:
        return short_word(data, length)
    while i + 8 < length:
        memcpy(&word, data + i, 8)
        hash = mix(hash, word)
        i += 8
    memcpy(&word, data + length - 8, 8)
    return mix(hash, word)


cdef inline const uint8_t* first_byte(const uint8_t[::1] data) noexcept nogil:
    return &data[0] if data.shape[0] else NULL


cdef int check_offsets(const int64_t[::1] offsets, const uint8_t[::1] data) except -1:
    if offsets.shape[0] == 0 or offsets[0] < 0 or offsets[offsets.shape[0] - 1] > data.shape[0]:
        raise ValueError("the offsets do not fit the bytes")
    return 0


cdef void* grown(void* memory, size_t size) except NULL nogil:
    memory = in_huge_pages(realloc(memory, size), size)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline void* zeroed(size_t size) noexcept nogil:
    return in_huge_pages(calloc(size, 1), size)


cdef struct Slot:
    uint32_t hash
    int32_t number  # counted from one, so that zero marks an empty slot


@cython.auto_pickle(False)
cdef class _Slots:
    """Open addressing, at most half full. Subclasses keep the keys."""

    cdef Slot* slots
    cdef uint64_t mask
    cdef readonly int64_t count

    def __cinit__(self):
        self.resize(1024)

    def __dealloc__(self):
        free(self.slots)

    cdef int resize(self, uint64_t capacity) except -1 nogil:
        cdef Slot* slots = <Slot*> zeroed(capacity * sizeof(Slot))
        cdef uint64_t old, new
        if slots == NULL:
            with gil:
                raise MemoryError
        for old in range(self.mask + 1 if self.slots else 0):
            if self.slots[old].number:
                new = self.slots[old].hash & (capacity - 1)
                while slots[new].number:
                    new = (new + 1) & (capacity - 1)
                slots[new] = self.slots[old]
        free(self.slots)
        self.slots, self.mask = slots, capacity - 1
        return 0

    cdef int make_room(self) except -1 nogil:
        """For one more block of keys."""
        if self.count + BLOCK > KEY_LIMIT:
            with gil:
                raise OverflowError("more than 2,147,483,647 distinct keys in one partition")
        if 2 * (self.count + BLOCK) > <int64_t> self.mask:
            self.resize(4 * (self.mask + 1) if self.mask < 1 << 20 else 2 * (self.mask + 1))
        return 0


@cython.final
@cython.auto_pickle(False)
cdef class _Bitmap:
    """The low bits of some words. It rules most others out without a branch to mispredict."""

    cdef uint8_t[::1] bits
    cdef uint64_t mask

    def __cinit__(self, const int64_t[::1] words):
        cdef Py_ssize_t row
        cdef uint64_t at
        self.mask = (<uint64_t> 1 << min(int(words.shape[0]).bit_length() + 6, 26)) - 1
        self.bits = np.zeros(self.mask // 8 + 1, np.uint8)
        for row in range(words.shape[0]):
            at = words[row] & self.mask
            self.bits[at >> 3] |= 1 << (at & 7)

    cdef rows_in(self, const int64_t[::1] words):
        result = np.empty(words.shape[0], np.int64)
        cdef int64_t[::1] rows = result
        cdef const uint8_t* bits = &self.bits[0]
        cdef Py_ssize_t row, count = 0
        cdef uint64_t at, mask = self.mask
        with nogil:
            for row in range(words.shape[0]):
                at = words[row] & mask
                rows[count] = row
                count += bits[at >> 3] >> (at & 7) & 1
        return result[:count]


@cython.final
@cython.auto_pickle(False)
cdef class WordTable(_Slots):
    """Keys of `width` words. Several threads may `find` at once, when none inserts.

    As long as keys of one word lie close together, they index an array and are not hashed. That
    keeps the locality of sorted input, and most keys that people join on are such.
    """

    cdef int64_t* keys
    cdef int64_t room
    cdef bint is_hashed
    cdef int32_t* places  # the number of key `low + i`, counted from one
    cdef uint64_t low, span
    cdef readonly Py_ssize_t width
    cdef _Bitmap members  # for `find`, once it has been asked for

    def __cinit__(self, Py_ssize_t width):
        if width < 1:
            raise ValueError("a key has at least one word")
        self.width = width
        self.is_hashed = width > 1

    def __dealloc__(self):
        free(self.keys)
        free(self.places)

    def insert(self, const int64_t[:, ::1] words):
        """For keys given as `words[word, row]`: each row's number, and the rows that were new."""
        numbers = np.empty(words.shape[1], np.int32)
        new_rows = np.empty(words.shape[1], np.int64)
        self.check_width(words)
        self.members = None
        if not self.is_hashed and not self.make_places(words[0]):
            self.hash_keys()
        before = self.count
        if self.is_hashed:
            self.probe(words, numbers, new_rows, True)
        else:
            self.place(words[0], numbers, new_rows)
        return numbers, new_rows[: self.count - before]

    def find(self, const int64_t[:, ::1] words):
        """Each row's number, or -1."""
        numbers = np.empty(words.shape[1], np.int32)
        self.check_width(words)
        if not self.is_hashed:
            self.look_up(words[0], numbers)
            return numbers
        # The local keeps it alive: another thread may replace the attribute with its own.
        cdef _Bitmap members = self.members
        if members is None and words.shape[1] >= BITMAP_ROWS and self.count:
            members = self.members = _Bitmap(np.ascontiguousarray(self.words()[0]))
        rows = None if members is None else members.rows_in(words[0])
        if rows is None or 2 * len(rows) > len(numbers):
            self.probe(words, numbers, np.empty(0, np.int64), False)
            return numbers
        found = np.empty(len(rows), np.int32)
        self.probe(np.asarray(words).take(rows, axis=1), found, np.empty(0, np.int64), False)
        numbers.fill(-1)
        numbers[rows] = found
        return numbers

    def words(self):
        """The keys, in the layout that `insert` takes."""
        if not self.count:
            return np.empty((self.width, 0), np.int64)
        return np.array(<int64_t[: self.count, : self.width]> self.keys).T

    cdef int check_width(self, const int64_t[:, ::1] words) except -1:
        if words.shape[0] != self.width:
            raise ValueError(f"keys have {self.width} words, not {words.shape[0]}")
        return 0

    cdef int reserve(self, int64_t more) except -1 nogil:
        if self.count + more > self.room:
            self.keys = <int64_t*> grown(self.keys, (2 * self.room + more) * self.width * 8)
            self.room = 2 * self.room + more
        return 0

    cdef bint make_places(self, const int64_t[::1] keys) except -1:
        """Extends the array to these keys, unless most of it would stay empty."""
        cdef int64_t least = INT64_MAX, most = INT64_MIN
        cdef Py_ssize_t row
        with nogil:
            for row in range(keys.shape[0]):
                least, most = min(least, keys[row]), max(most, keys[row])
        if least > most or (least - self.low < self.span and most - self.low < self.span):
            return True
        if self.span:
            least = min(least, <int64_t> self.low)
            most = max(most, <int64_t> (self.low + self.span - 1))
        cdef uint64_t gap = <uint64_t> most - <uint64_t> least
        cdef uint64_t allowed = FREE_PLACES + PLACES_PER_KEY * (self.count + keys.shape[0])
        # Far from the ends of the integers, nothing below can overflow.
        if gap >= min(allowed, <uint64_t> KEY_LIMIT // 4) or least < -FAR or most > FAR:
            return False
        # Spare places on the side where it grew, so that growing takes linear time in all.
        cdef uint64_t spare = self.span // 2
        cdef uint64_t low = least - (spare if least < <int64_t> self.low else 0)
        cdef int32_t* places = <int32_t*> zeroed((gap + 1 + spare) * sizeof(int32_t))
        if places == NULL:
            raise MemoryError
        if self.span:
            memcpy(places + (self.low - low), self.places, self.span * sizeof(int32_t))
        free(self.places)
        self.places, self.low, self.span = places, low, gap + 1 + spare
        return True

    cdef int hash_keys(self) except -1:
        words = np.ascontiguousarray(self.words())
        free(self.places)
        self.places, self.span, self.count, self.is_hashed = NULL, 0, 0, True
        self.insert(words)
        return 0

    cdef int place(
        self, const int64_t[::1] keys, int32_t[::1] numbers, int64_t[::1] new_rows
    ) except -1:
        cdef Py_ssize_t row
        cdef int64_t before = self.count
        cdef int32_t* number
        with nogil:
            for row in range(keys.shape[0]):
                number = self.places + (keys[row] - self.low)
                if not number[0]:
                    self.reserve(1)
                    self.keys[self.count], new_rows[self.count - before] = keys[row], row
                    self.count += 1
                    number[0] = <int32_t> self.count
                numbers[row] = number[0] - 1
        return 0

    cdef int look_up(self, const int64_t[::1] keys, int32_t[::1] numbers) except -1:
        cdef Py_ssize_t row
        cdef uint64_t at, low = self.low, span = self.span
        cdef const int32_t* places = self.places
        with nogil:
            for row in range(keys.shape[0]):
                at = keys[row] - low
                numbers[row] = places[at] - 1 if at < span else -1
        return 0

    cdef int probe(
        self, const int64_t[:, ::1] words, int32_t[::1] numbers, int64_t[::1] new_rows, bint insert
    ) except -1:
        cdef Py_ssize_t width = self.width, rows = words.shape[1], start = 0, size, i, word
        cdef int64_t before = self.count
        cdef uint64_t hashes[BLOCK]
        cdef uint64_t at
        cdef Slot slot
        with nogil:
            while start < rows:
                size = min(<Py_ssize_t> BLOCK, rows - start)
                if insert:
                    self.make_room()
                    self.reserve(BLOCK)
                for i in range(size):
                    hashes[i] = 0
                for word in range(width):
                    for i in range(size):
                        hashes[i] = mix(hashes[i], words[word, start + i])
                for i in range(size):
                    prefetch(self.slots + (<uint32_t> hashes[i] & self.mask))
                for i in range(size):
                    at = <uint32_t> hashes[i] & self.mask
                    while True:
                        slot = self.slots[at]
                        if not slot.number:
                            break
                        if slot.hash == <uint32_t> hashes[i]:
                            for word in range(width):
                                if self.keys[(slot.number - 1) * width + word] != words[
                                    word, start + i
                                ]:
                                    break
                            else:
                                break
                        at = (at + 1) & self.mask
                    if insert and not slot.number:
                        for word in range(width):
                            self.keys[self.count * width + word] = words[word, start + i]
                        new_rows[self.count - before] = start + i
                        self.count += 1
                        slot = self.slots[at] = Slot(<uint32_t> hashes[i], <int32_t> self.count)
                    numbers[start + i] = slot.number - 1
                start += size
        return 0


@cython.final
@cython.auto_pickle(False)
cdef class StringTable(_Slots):
    """Gives each distinct string a word of its own."""

    cdef uint8_t* bytes
    cdef int64_t* ends  # string n is bytes[ends[n - 1] : ends[n]]
    cdef int64_t byte_room
    cdef int64_t end_room

    def __cinit__(self):
        self.ends = <int64_t*> grown(NULL, 8)
        self.ends[0] = 0
        self.end_room = 1

    def __dealloc__(self):
        free(self.bytes)
        free(self.ends)

    def words(self, const int64_t[::1] offsets, const uint8_t[::1] data, bint insert):
        """Without `insert`, the strings that it lacks share a word that no other has."""
        check_offsets(offsets, data)
        result = np.empty(offsets.shape[0] - 1, np.int64)
        cdef int64_t[::1] words = result
        cdef const uint8_t* text = first_byte(data)
        cdef Py_ssize_t row
        cdef int64_t length, last_word = data.shape[0] - 8
        cdef uint64_t word
        with nogil:
            for row in range(words.shape[0]):
                length = offsets[row + 1] - offsets[row]
                if length <= INLINE_BYTES and 0 <= offsets[row] <= last_word and length >= 0:
                    # As `short_word`, without a loop whose end would be guessed wrong.
                    memcpy(&word, text + offsets[row], 8)
                    words[row] = word & (1ULL << 8 * length) - 1 | <uint64_t> length << 56
                elif length <= INLINE_BYTES:
                    words[row] = short_word(text + offsets[row], length)
                else:
                    words[row] = INTERNED + self.number(text + offsets[row], length, insert)
        return result

    cdef int64_t number(self, const uint8_t* text, int64_t length, bint insert) except -1 nogil:
        cdef uint32_t hash = <uint32_t> hash_bytes(text, length)
        cdef uint64_t at = hash & self.mask
        cdef int64_t start
        cdef Slot slot = self.slots[at]
        while slot.number:
            if slot.hash == hash:
                start = self.ends[slot.number - 1]
                if (
                    self.ends[slot.number] - start == length
                    and memcmp(self.bytes + start, text, length) == 0
                ):
                    return slot.number
            at = (at + 1) & self.mask
            slot = self.slots[at]
        if not insert:
            return 0
        self.store(text, length)
        self.slots[at] = Slot(hash, <int32_t> self.count)
        self.make_room()
        return self.count

    cdef int store(self, const uint8_t* text, int64_t length) except -1 nogil:
        cdef int64_t start = self.ends[self.count]
        if start + length > self.byte_room:
            self.bytes = <uint8_t*> grown(self.bytes, 2 * (start + length))
            self.byte_room = 2 * (start + length)
        if self.count + 2 > self.end_room:
            self.ends = <int64_t*> grown(self.ends, 16 * (self.count + 2))
            self.end_room = 2 * (self.count + 2)
        memcpy(self.bytes + start, text, length)
        self.count += 1
        self.ends[self.count] = start + length
        return 0


def hash_strings(const int64_t[::1] offsets, const uint8_t[::1] data):
    """A word for each string. Equal strings have equal words."""
    check_offsets(offsets, data)
    result = np.empty(offsets.shape[0] - 1, np.int64)
    cdef int64_t[::1] words = result
    cdef const uint8_t* text = first_byte(data)
    cdef Py_ssize_t row
    with nogil:
        for row in range(words.shape[0]):
            words[row] = hash_bytes(text + offsets[row], offsets[row + 1] - offsets[row])
    return result


def partition_numbers(const int64_t[:, ::1] words, uint32_t partitions):
    """From the hash's high bits, since the tables above use the low ones within a partition."""
    result = np.empty(words.shape[1], np.int32)
    cdef int32_t[::1] numbers = result
    cdef Py_ssize_t row, word
    cdef uint64_t hash
    with nogil:
        for row in range(words.shape[1]):
            hash = 0
            for word in range(words.shape[0]):
                hash = mix(hash, words[word, row])
            numbers[row] = <int32_t> (((hash >> 32) * partitions) >> 32)
    return result


def rows_by_number(const int32_t[::1] numbers, Py_ssize_t count):
    """A counting sort: `rows[starts[n] : starts[n + 1]]` are, ascending, the rows numbered `n`."""
    sorted_rows = np.empty(numbers.shape[0], np.int64)
    bounds = np.zeros(count + 2, np.int64)
    cdef int64_t[::1] rows = sorted_rows, starts = bounds
    cdef Py_ssize_t row, number
    with nogil:
        for row in range(numbers.shape[0]):
            if not 0 <= numbers[row] < count:
                with gil:
                    raise IndexError(f"number {numbers[row]} is out of range")
            starts[numbers[row] + 2] += 1
        for number in range(2, count + 2):
            starts[number] += starts[number - 1]
        for row in range(numbers.shape[0]):
            rows[starts[numbers[row] + 1]] = row
            starts[numbers[row] + 1] += 1
    return sorted_rows, bounds[: count + 1]
