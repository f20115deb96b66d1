# Slices: the stretches of chunks that make up a schema, and their compaction.

cimport cython

cdef enum:
    # A lookup visits every slice, so beyond this many the small ones are gathered.
    MANY_SLICES = 16
    # A slice this short costs about as much to copy as to keep.
    SMALL_SLICE = 64


# No chunk refers back to a schema, and thousands of tracked slices would set off full collections.
@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(64)
cdef class Slice:
    """Positions `start` to `stop` of a chunk, placed at `offset` in a schema.

    Qualifiers belong to the slice, so that requalifying keeps the chunk and its index. Either
    `qualifier` covers every field, or chunk position `at` has `qualifiers[at + shift]`.
    """

    cdef NameChunk chunk
    cdef Py_ssize_t start, stop, offset
    cdef TableReference qualifier
    cdef tuple qualifiers
    cdef Py_ssize_t shift
    cdef bint nullable

    cdef inline TableReference qualifier_at(self, Py_ssize_t at):
        if self.qualifiers is None:
            return self.qualifier
        return <TableReference>self.qualifiers[at + self.shift]

    cdef inline field(self, Py_ssize_t at):
        field = self.chunk.field(at)
        return nullable_field(field) if self.nullable else field

    cdef inline Py_ssize_t in_chunk(self, Py_ssize_t position) noexcept:
        return position - self.offset + self.start

    cdef inline Py_ssize_t in_schema(self, Py_ssize_t at) noexcept:
        return at - self.start + self.offset

    cdef Slice cut(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Slice piece = Slice.__new__(Slice)
        piece.chunk, piece.start, piece.stop = self.chunk, start, stop
        piece.qualifier, piece.qualifiers, piece.shift = self.qualifier, self.qualifiers, self.shift
        piece.nullable = self.nullable
        return piece

    cdef inline Slice copy(self):
        return self.cut(self.start, self.stop)

    cdef bint continues(self, Slice previous) noexcept:
        return (
            self.chunk is previous.chunk
            and self.start == previous.stop
            and self.qualifier is previous.qualifier
            and self.qualifiers is previous.qualifiers
            and self.shift == previous.shift
            and self.nullable == previous.nullable
        )


cdef Slice whole(NameChunk chunk, TableReference qualifier):
    cdef Slice piece = Slice.__new__(Slice)
    piece.chunk, piece.stop, piece.qualifier = chunk, len(chunk.names), qualifier
    return piece


cdef int extend(list slices, Slice piece) except -1:
    """Adds a new slice to a list in the making, rejoining what an earlier cut parted."""
    cdef Slice last
    if piece.start == piece.stop:
        return 0
    if slices:
        last = <Slice>slices[len(slices) - 1]
        if piece.continues(last):
            last.stop = piece.stop
            return 0
    slices.append(piece)
    return 0


cdef Slice gathered(list slices):
    """The same fields as one slice of a fresh chunk."""
    cdef Slice piece, result = whole(GatheredChunk(slices), None)
    cdef Py_ssize_t at
    cdef list qualifiers = []
    for piece in slices:
        for at in range(piece.start, piece.stop):
            qualifiers.append(piece.qualifier_at(at))
    for qualifier in qualifiers:
        if qualifier is not qualifiers[0]:
            result.qualifiers = tuple(qualifiers)
            break
        result.qualifier = <TableReference>qualifier
    return result


cdef list compacted(list slices):
    """Gathers each stretch of small slices into one, when there are many.

    Small is relative to their number, so the cost depends on that number and not on the width of
    the chunks, and about twice the square root of the schema's width remain at worst.
    """
    if len(slices) <= MANY_SLICES:
        return slices
    cdef Py_ssize_t small = max(len(slices), <Py_ssize_t>SMALL_SLICE)
    cdef list result = [], stretch = []
    cdef Slice piece
    for piece in slices:
        if piece.stop - piece.start <= small:
            stretch.append(piece)
        else:
            flush(stretch, result)
            result.append(piece)
    flush(stretch, result)
    return result


cdef int flush(list stretch, list result) except -1:
    if stretch:
        result.append(stretch[0] if len(stretch) == 1 else gathered(stretch))
        del stretch[:]
    return 0
