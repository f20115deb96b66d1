"""Decodes flat columns of one type from their pages into a block. Strings become codes.

The bytes are not trusted: every length and index is checked before it is used.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from bisect import bisect_right

import pyarrow as pa

from dfschema.sources.formats.parquet._chunk cimport (
    BOOLEAN, BYTE_ARRAY, Chunk, FIXED_BYTES,
)
from dfschema.sources.formats.parquet._thrift cimport (
    Cursor, FALSE, Field, I32, STOP, STRUCT, address, fail, is_field, next_field, read_byte,
    read_bytes, read_integer, read_varint, remaining, skip,
)

include "_hybrid.pxi"
include "_snappy.pxi"
include "_page_headers.pxi"

cdef extern from "dfschema/sources/formats/parquet/crc.h" nogil:
    uint32_t page_crc(uint32_t before, const uint8_t* data, int64_t size)

cdef const char* NO_MEMORY = b"no memory"
cdef const char* BAD_HEADER = b"a page has a corrupt header"
cdef const char* BAD_COMPRESSION = b"a page cannot be decompressed"
cdef const char* BAD_LEVELS = b"a page has corrupt definition levels"
cdef const char* BIT_PACKED_LEVELS = b"its levels have the obsolete BIT_PACKED encoding"
cdef const char* BAD_INDICES = b"a page has corrupt dictionary indices"
cdef const char* TOO_FEW_VALUES = b"it has fewer values than its row group has rows"


class Damaged(ValueError):
    """Its arguments are the cause, and the number of the column among those being decoded."""


@cython.final
@cython.internal
cdef class Bytes:
    """The memory of a contiguous buffer, for as long as this lives."""

    cdef Py_buffer view
    cdef uint8_t* data
    cdef int64_t size

    def __cinit__(self, buffer):
        PyObject_GetBuffer(buffer, &self.view, PyBUF_SIMPLE)
        self.data, self.size = <uint8_t*>self.view.buf, self.view.len

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef struct Room:
    uint8_t* data
    int64_t size


cdef uint8_t* reserve(Room* room, int64_t size) noexcept nogil:
    """Keeps what it holds. NULL if there is no memory."""
    cdef void* grown
    if size >= room.size:
        grown = realloc(room.data, size + size // 2 + 1)
        if grown == NULL:
            return NULL
        room.data, room.size = <uint8_t*>grown, size + size // 2 + 1
    return room.data


def has_bit_packed_levels(const uint8_t[::1] chunk):
    """Whether the first data page of a column chunk has such definition levels."""
    if not len(chunk):
        return False
    cdef Cursor cursor = Cursor(&chunk[0], &chunk[0] + len(chunk), False)
    cdef Page page
    while remaining(&cursor) and read_page(&cursor, UNCOMPRESSED, &page):
        if page.kind != DICTIONARY_PAGE:
            return page.kind == DATA_PAGE and page.level_encoding == BIT_PACKED
    return False


def decode(
    extents, chunks, windows, optional, int physical, int stored_size, int size, picks=None
):
    """A block's validity bitmap or None, its values, and for strings their dictionary.

    A boolean takes a byte. A string is its 32-bit place in the dictionary, which starts with the
    empty string, may have repeats, and is not known to be UTF-8.

    `extents` are ascending pairs of an offset in the file and the bytes from there on. `chunks` has
    a row for each of `windows`, which are the ranges of rows to take from their row groups. Of all
    those rows it takes only the `picks`, if given: 64-bit integers that ascend. Each column has a
    flag in `optional`. A value takes `stored_size` bytes in a page, and `size` here.
    """
    if size not in (1, 2, 4, 8, 16) or not 0 < stored_size <= 16 or size < stored_size == 8:
        raise ValueError(f"cannot decode values of {stored_size} bytes to {size}")
    if physical == BYTE_ARRAY and not size == stored_size == 4:
        raise ValueError("a string's code takes four bytes")
    cdef Decoder decoder = Decoder(optional, physical, stored_size, size)
    decoder.choose_rows(sum(map(len, windows)), picks)
    decoder.find_pages(extents, Bytes(chunks), windows)
    decoder.verify_checksums()
    inflated = decoder.inflate(ZSTD, "zstd"), decoder.inflate(GZIP, "gzip")
    block = decoder.decode_pages()
    del inflated
    return (*block, decoder.strings() if physical == BYTE_ARRAY else None)


@cython.final
@cython.internal
cdef class Decoder:
    cdef Bytes optional, picks
    cdef list held
    cdef int physical, stored_size, size
    cdef int64_t rows, page_count, column, nulls
    cdef Room pages, page_bytes, dictionary_bytes, converted_dictionary, converted_page, indices
    cdef Room text, text_ends
    cdef int64_t text_count
    cdef Entries dictionary
    cdef uint8_t* values
    cdef uint8_t* validity

    def __cinit__(self, optional, int physical, int stored_size, int size):
        self.optional, self.physical = Bytes(optional), physical
        self.stored_size, self.size = stored_size, size
        if reserve(&self.text_ends, 8) == NULL or reserve(&self.text, 0) == NULL:
            raise MemoryError
        memset(self.text_ends.data, 0, 8)
        self.text_count = 1

    def __dealloc__(self):
        free(self.pages.data)
        free(self.page_bytes.data)
        free(self.dictionary_bytes.data)
        free(self.converted_dictionary.data)
        free(self.converted_page.data)
        free(self.indices.data)
        free(self.text.data)
        free(self.text_ends.data)

    cdef inline Page* page(self, int64_t number) noexcept nogil:
        return <Page*>self.pages.data + number

    cdef int check(self, const char* fault) except -1:
        if fault == NO_MEMORY:
            raise MemoryError
        if fault != NULL:
            raise Damaged(fault.decode(), self.column)
        return 0

    cdef int choose_rows(self, int64_t rows, picks) except -1:
        self.rows = rows
        if picks is None:
            return 0
        self.picks = Bytes(picks)
        self.rows = self.picks.size // 8
        cdef const int64_t* pick = <const int64_t*>self.picks.data
        cdef int64_t place
        for place in range(self.rows):
            if not (pick[place - 1] if place else -1) < pick[place] < rows:
                raise ValueError("the picked rows must ascend within the windows")
        return 0

    cdef int64_t picks_before(self, int64_t row) noexcept nogil:
        cdef int64_t low = 0, high = self.rows, middle
        while low < high:
            middle = (low + high) // 2
            if (<const int64_t*>self.picks.data)[middle] < row:
                low = middle + 1
            else:
                high = middle
        return low

    cdef int find_pages(self, extents, Bytes table, windows) except -1:
        cdef int64_t width = self.optional.size, done = 0, start, stop, column
        if table.size != len(windows) * width * <int64_t>sizeof(Chunk):
            raise ValueError("there must be a chunk for each column of each window")
        self.held, offsets = [Bytes(data) for _, data in extents], [at for at, _ in extents]
        cdef const Chunk* chunk = <const Chunk*>table.data
        cdef Bytes extent = Bytes(b"")
        cdef int64_t offset = 0
        cdef const uint8_t* first
        for window in windows:
            start, stop = window.start, window.stop
            if not 0 <= start <= stop or stop - start != len(window):
                raise ValueError(f"{window} is no window")
            for column in range(width):
                self.column = column
                if not holds(offset, extent.size, chunk) and offsets:
                    number = max(bisect_right(offsets, chunk.start) - 1, 0)
                    offset, extent = offsets[number], self.held[number]
                if not holds(offset, extent.size, chunk):
                    self.check(b"its pages lie outside the file")
                first = extent.data + (chunk.start - offset)
                self.check(self.list_pages(
                    Cursor(first, first + chunk.size, False), chunk, start, stop, done
                ))
                chunk += 1
            done += stop - start
        return 0

    cdef const char* list_pages(
        self, Cursor cursor, const Chunk* chunk, int64_t start, int64_t stop, int64_t done
    ) noexcept nogil:
        """Those with rows from `start` to `stop`, after their dictionary if they use it.

        `done` counts the rows of the earlier windows.
        """
        cdef Page page, dictionary
        cdef bint has_dictionary = False, has_listed_it = False
        cdef int64_t row = 0, text_bytes = chunk.plain_size if self.physical == BYTE_ARRAY else 0
        if chunk.codec not in (UNCOMPRESSED, SNAPPY, GZIP, ZSTD):
            return BAD_COMPRESSION
        while row < stop:
            if not remaining(&cursor):
                return TOO_FEW_VALUES
            if not read_page(&cursor, chunk.codec, &page):
                return BAD_HEADER
            page.column = self.column
            if page.kind == DICTIONARY_PAGE:
                if has_dictionary or page.count - SPARE > chunk.values:
                    return BAD_HEADER
                if not is_plausible(&page, text_bytes):
                    return BAD_HEADER
                dictionary, has_dictionary = page, True
            elif page.kind == DATA_PAGE or page.kind == DATA_PAGE_V2:
                if page.count > chunk.values - row or not is_plausible(&page, text_bytes):
                    return BAD_HEADER
                page.skipped = max(start - row, 0)
                page.wanted = min(stop - row, page.count) - page.skipped
                page.origin, page.picks = done + row - start, NULL
                page.to = page.origin + page.skipped
                if self.picks is not None and page.wanted > 0:
                    page.wanted = self.picks_before(page.to + page.wanted)
                    page.to = self.picks_before(page.to)
                    page.wanted -= page.to
                    page.picks = <const int64_t*>self.picks.data + page.to
                page.to += self.column * self.rows
                row += page.count
                if page.wanted <= 0:
                    continue
                if uses_dictionary(&page) and not has_listed_it:
                    if not has_dictionary:
                        return b"its dictionary is missing"
                    if not self.append(&dictionary):
                        return NO_MEMORY
                    has_listed_it = True
                if not self.append(&page):
                    return NO_MEMORY
        return NULL

    cdef bint append(self, const Page* page) noexcept nogil:
        if reserve(&self.pages, (self.page_count + 1) * sizeof(Page)) == NULL:
            return False
        self.page_count += 1
        self.page(self.page_count - 1)[0] = page[0]
        return True

    cdef int verify_checksums(self) except -1:
        cdef Page* page
        cdef int64_t number
        cdef const char* fault = NULL
        with nogil:
            for number in range(self.page_count):
                page = self.page(number)
                if 0 <= page.checksum != page_crc(0, page.stored.at, remaining(&page.stored)):
                    self.column, fault = page.column, b"a page fails its CRC checksum"
                    break
        return self.check(fault)

    cdef inflate(self, int codec, str name):
        """Decompresses all the pages of a codec in one call: its frames can lie end to end."""
        cdef int64_t stored = 0, size = 0, number
        cdef Page* page
        for number in range(self.page_count):
            page = self.page(number)
            if page.codec == codec and page.size:
                stored += remaining(&page.body)
                size += page.size
        if not size:
            return None
        joined = pa.allocate_buffer(stored)
        cdef uint8_t* at = address(joined)
        with nogil:
            for number in range(self.page_count):
                page = self.page(number)
                if page.codec == codec and page.size:
                    memcpy(at, page.body.at, remaining(&page.body))
                    at += remaining(&page.body)
        cdef Bytes plain = Bytes(decompressed(joined, name, size))
        if plain.size != size:
            self.column = -1
            self.check(BAD_COMPRESSION)
        at = plain.data
        for number in range(self.page_count):
            page = self.page(number)
            if page.codec == codec and page.size:
                page.body, page.codec = Cursor(at, at + page.size, False), UNCOMPRESSED
                at += page.size
        return plain

    cdef tuple decode_pages(self):
        cdef int64_t cells = self.rows * self.optional.size, number
        cdef int64_t bitmap_bytes = cells // 8 + 16
        values, validity = pa.allocate_buffer(cells * self.size), pa.allocate_buffer(bitmap_bytes)
        self.values, self.validity = address(values), address(validity)
        cdef const char* fault = NULL
        cdef Page* page
        with nogil:
            memset(self.validity, 0, bitmap_bytes)
            for number in range(self.page_count):
                page = self.page(number)
                self.column = page.column
                if page.kind == DICTIONARY_PAGE:
                    fault = self.read_dictionary(page)
                else:
                    assert 0 <= page.to and page.to + page.wanted <= cells
                    fault = self.read_data(page)
                if fault != NULL:
                    break
        self.check(fault)
        return validity if self.nulls else None, values

    cdef const char* read_dictionary(self, Page* page) noexcept nogil:
        cdef const char* fault = open_body(page, &self.dictionary_bytes)
        if fault != NULL:
            return fault
        if page.encoding != PLAIN and page.encoding != PLAIN_DICTIONARY:
            return BAD_HEADER
        if self.physical == BYTE_ARRAY:
            return self.add_strings(
                page.body, page.count, &self.converted_dictionary, &self.dictionary
            )
        if self.physical == BOOLEAN or page.count * self.stored_size > remaining(&page.body):
            return b"its dictionary is cut short"
        self.dictionary = self.entries(page.body.at, page.count, &self.converted_dictionary)
        return NO_MEMORY if self.dictionary.data == NULL else NULL

    cdef const char* add_strings(
        self, Cursor body, int64_t count, Room* room, Entries* codes
    ) noexcept nogil:
        """Adds so many plain strings to the block's dictionary, and gives their codes."""
        cdef int64_t number, size = (<int32_t*>self.text_ends.data)[self.text_count]
        cdef Cursor string
        if count > remaining(&body) // 4:
            return TOO_FEW_VALUES
        if size + remaining(&body) + self.text_count >= 1LL << 31:
            return b"its strings take more than 2 GB"
        if (
            reserve(room, 4 * count) == NULL
            or reserve(&self.text_ends, 4 * (self.text_count + count + 1)) == NULL
            or reserve(&self.text, size + remaining(&body)) == NULL
        ):
            return NO_MEMORY
        for number in range(count):
            string = read_bytes(&body, read_little(&body, 4))
            if body.failed:
                return b"a string is cut short"
            memcpy(self.text.data + size, string.at, remaining(&string))
            size += remaining(&string)
            (<int32_t*>room.data)[number] = self.text_count
            self.text_count += 1
            (<int32_t*>self.text_ends.data)[self.text_count] = size
        codes[0] = Entries(room.data, count, 4)
        return NULL

    cdef strings(self):
        cdef int64_t size = (<int32_t*>self.text_ends.data)[self.text_count]
        ends = self.text_ends.data[: 4 * (self.text_count + 1)]
        # Kernels copy a short string as 16 bytes.
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(self.text.data[:size] + bytes(16))]
        return pa.Array.from_buffers(pa.string(), self.text_count, buffers)

    cdef Entries entries(self, const uint8_t* stored, int64_t count, Room* room) noexcept nogil:
        """Their data is NULL if there is no memory."""
        if self.physical != FIXED_BYTES and self.stored_size in (self.size, 8):
            return Entries(stored, count, self.stored_size)
        if reserve(room, count * self.size) == NULL:
            return Entries(NULL, 0, 0)
        self.convert(room.data, stored, count)
        return Entries(room.data, count, self.size)

    cdef const char* read_data(self, Page* page) noexcept nogil:
        cdef const char* fault = open_body(page, &self.page_bytes)
        if fault != NULL:
            return fault
        cdef Runs levels = Runs(page.body, 1, page.count, NULL, 0, 1)
        if self.optional.data[page.column]:
            if page.kind == DATA_PAGE_V2:
                levels = runs_in(page.levels, 1)
            elif page.level_encoding == RLE:
                levels = runs_in(read_bytes(&page.body, read_little(&page.body, 4)), 1)
            elif page.level_encoding == BIT_PACKED:
                return BIT_PACKED_LEVELS
            else:
                return BAD_LEVELS
        if reserve(&self.indices, 4 * page.wanted) == NULL:
            return NO_MEMORY
        cdef int64_t skipped = 0, count
        if page.picks == NULL:
            skipped = read_flags(&levels, NULL, 0, page.skipped)
            count = read_flags(&levels, self.validity, page.to, page.wanted)
        else:
            count = place_picks(page, levels, self.validity, <uint32_t*>self.indices.data)
        if skipped < 0 or count < 0:
            return BAD_LEVELS
        self.nulls += page.wanted - count
        cdef uint8_t* target = self.values + page.to * self.size
        if self.size == 8:
            return read_values(self, page, <uint64_t*>target, skipped, count)
        if self.size == 4:
            return read_values(self, page, <uint32_t*>target, skipped, count)
        if self.size == 2:
            return read_values(self, page, <uint16_t*>target, skipped, count)
        if self.size == 1:
            return read_values(self, page, target, skipped, count)
        return read_values(self, page, <Wide*>target, skipped, count)

    cdef void convert(self, uint8_t* target, const uint8_t* source, int64_t count) noexcept nogil:
        """Narrows small integers, and widens decimals."""
        cdef int64_t row, wide
        cdef int32_t narrow
        cdef int place, stored = self.stored_size, size = self.size
        if self.physical == FIXED_BYTES:  # Big-endian.
            for _ in range(count):
                memset(target, 0xFF if source[0] & 0x80 else 0, size)
                for place in range(min(stored, size)):
                    target[place] = source[stored - 1 - place]
                target += size
                source += stored
        elif size == stored:
            memcpy(target, source, count * size)
        elif size == 16 and (stored == 4 or stored == 8):
            for row in range(count):
                if stored == 4:
                    memcpy(&narrow, source + 4 * row, 4)
                    wide = narrow
                else:
                    memcpy(&wide, source + 8 * row, 8)
                (<Wide*>target)[row] = Wide(wide, wide >> 63)
        else:
            for row in range(count):
                for place in range(size):
                    target[row * size + place] = source[row * stored + min(place, stored - 1)]


cdef int64_t place_picks(
    const Page* page, Runs levels, uint8_t* validity, uint32_t* places
) noexcept nogil:
    """Marks the picked rows that have a value, and lists which of the page's. How many, or -1."""
    cdef Runs ahead = levels
    cdef int64_t rows = page.picks[page.wanted - 1] - page.origin + 1
    cdef int64_t pick, between, is_valid, row = 0, passed = 0, count = 0
    assert 0 < rows <= page.count
    if read_flags(&ahead, NULL, 0, rows) == rows:
        for pick in range(page.wanted):
            places[pick] = page.picks[pick] - page.origin
        return read_flags(&levels, validity, page.to, page.wanted)
    for pick in range(page.wanted):
        between = read_flags(&levels, NULL, 0, page.picks[pick] - page.origin - row)
        is_valid = read_flags(&levels, validity, page.to + pick, 1)
        if between < 0 or is_valid < 0:
            return -1
        places[count] = passed + between
        row, passed = page.picks[pick] - page.origin + 1, passed + between + is_valid
        count += is_valid
    return count


cdef const char* read_values(
    Decoder decoder, Page* page, Value* target, int64_t skipped, int64_t count
) noexcept nogil:
    """Decodes `count` values behind the room for the NULLs, and then moves them into place."""
    cdef int64_t nulls = page.wanted - count, reached
    cdef uint32_t* indices = <uint32_t*>decoder.indices.data
    cdef Entries entries = decoder.dictionary
    cdef Cursor body = page.body
    cdef Runs runs
    cdef const char* fault
    if not count:
        pass
    elif page.encoding == PLAIN and decoder.physical != BOOLEAN:
        reached = skipped + count if page.picks == NULL else indices[count - 1] + 1
        if reached * decoder.stored_size > remaining(&body):
            return TOO_FEW_VALUES
        if decoder.physical == BYTE_ARRAY:
            fault = decoder.add_strings(body, reached, &decoder.converted_page, &entries)
            if fault != NULL:
                return fault
            body.at = entries.data
        if page.picks == NULL:
            body.at += skipped * decoder.stored_size
            decoder.convert(<uint8_t*>(target + nulls), body.at, count)
        else:
            entries = decoder.entries(body.at, reached, &decoder.converted_page)
            if not look_up(&entries, indices, target + nulls, count):
                return NO_MEMORY
    else:
        if uses_dictionary(page):
            runs = runs_in(body, 0)
            runs.bits = read_byte(&runs.rest)
        elif decoder.physical != BOOLEAN or sizeof(Value) != 1 or page.encoding not in (PLAIN, RLE):
            return b"a page has an encoding that the footer does not list"
        else:
            entries = Entries(b"\0\1", 2, 1)
            if page.encoding == PLAIN:
                runs = bitmap_as_runs(body)
            else:
                runs = runs_in(read_bytes(&body, read_little(&body, 4)), 1)
        if runs.bits > 32 or not skip_values(&runs, skipped):
            return BAD_INDICES
        if not (read_indices if page.picks == NULL else pick_indices)(&runs, indices, count):
            return BAD_INDICES
        if not look_up(&entries, indices, target + nulls, count):
            return BAD_INDICES
    spread(target, page.wanted, nulls, decoder.validity, page.to)
    return NULL


cdef inline bint holds(int64_t offset, int64_t size, const Chunk* chunk) noexcept:
    return offset <= chunk.start and 0 <= chunk.size <= size - (chunk.start - offset)


cdef inline bint uses_dictionary(const Page* page) noexcept nogil:
    return page.encoding == RLE_DICTIONARY or page.encoding == PLAIN_DICTIONARY


cdef const char* open_body(Page* page, Room* room) noexcept nogil:
    """Leaves the page's body decompressed."""
    if page.codec == UNCOMPRESSED:
        return NULL
    cdef Cursor in_place = sole_literal(page.body, page.size)
    if not in_place.failed:
        page.body = in_place
        return NULL
    if reserve(room, page.size) == NULL:
        return NO_MEMORY
    if page.size and not unsnap(page.body, room.data, page.size):
        return BAD_COMPRESSION
    page.body = Cursor(room.data, room.data + page.size, False)
    return NULL


cdef decompressed(data, str codec, int64_t size):
    """Of another length than `size` if the data is corrupt."""
    try:
        if codec == "zstd":
            return pa.decompress(data, size, codec)
        # For gzip, only a stream tells how much there was.
        return pa.CompressedInputStream(pa.BufferReader(data), codec).read_buffer(size + 1)
    except (OSError, pa.ArrowInvalid):
        return b""
