# Blocks: immutable lists of names that schemas share, each with a lazy index and lazy fields.

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport UINT32_MAX, int32_t, uint32_t, uint64_t

from dfschema._c_data cimport ArrowSchema

import pyarrow as pa

cdef object Field = pa.Field
cdef object DataType = pa.DataType

cdef enum:
    # The end of a chain. It exceeds every position, so one comparison ends a walk at the end of
    # the chain or at the end of the slice.
    END = 0x7FFFFFFF
    MANY_FIELDS = 64

cdef uint32_t EMPTY = UINT32_MAX


@cython.internal
@cython.no_gc_clear
cdef class NameChunk:
    """Names, and the index over them. Subclasses say where the fields come from.

    `slots` is an open-addressed table, at most half full, holding the first position of each
    case-folded name. The bits of a slot above `mask` hold some of the name's hash, so a probe
    passes other names without reading them. `next` chains a name's positions in field order.
    """

    cdef tuple names
    cdef uint32_t* slots
    cdef int32_t* next
    cdef uint32_t mask
    cdef list fields
    cdef object arrow
    cdef dict arrow_metadata
    cdef NameChunk lender  # The chunk whose index this one shares.
    cdef list run_types  # Equal types are one object.
    cdef list by_type
    cdef list run_ends  # Of its runs of equal types, once they are known.

    def __init__(self, names):
        self.names = tuple(names)
        if len(self.names) >= END:
            raise OverflowError("too many fields")
        for name in self.names:
            check_name(name)

    def __dealloc__(self):
        if self.lender is None:
            PyMem_Free(self.slots)

    @cython.final
    cdef int build_index(self) except -1:
        cdef Py_ssize_t at, width = len(self.names)
        cdef uint64_t name_hash
        cdef size_t slot, capacity = 2
        while capacity < 2 * <size_t>width:
            capacity *= 2
        cdef uint32_t mask = capacity - 1
        cdef uint32_t* slots = <uint32_t*>PyMem_Malloc((capacity + width) * sizeof(uint32_t))
        if slots == NULL:
            raise MemoryError()
        cdef int32_t* next = <int32_t*>(slots + capacity)
        for slot in range(capacity):
            slots[slot] = EMPTY
        # Backwards, so that pushing onto the front of a chain leaves it in field order.
        for at in reversed(range(width)):
            name = self.names[at]
            name_hash = folded_hash(name)
            slot = probe(self.names, slots, mask, name, name_hash)
            assert slot < capacity
            next[at] = position_in(slots[slot], mask)
            slots[slot] = (name_hash & ~mask) | at
        # Nothing above lets go of the GIL, so another thread sees no index or a complete one.
        self.mask, self.next, self.slots = mask, next, slots
        return 0

    @cython.final
    cdef inline Py_ssize_t chain_head(self, name, uint64_t name_hash) except -1:
        """The first position of `name` in any case, or END."""
        if self.slots == NULL:
            self.build_index()
        cdef size_t slot = probe(self.names, self.slots, self.mask, name, name_hash)
        assert slot <= self.mask
        return position_in(self.slots[slot], self.mask)

    @cython.final
    cdef inline Py_ssize_t likely_head(self, uint64_t name_hash) noexcept:
        """`chain_head` by the hash alone, once the index is built. Only END is certain."""
        cdef size_t slot = next_candidate(self.slots, self.mask, name_hash, name_hash)
        assert slot <= self.mask
        return position_in(self.slots[slot], self.mask)

    @cython.final
    cdef inline Py_ssize_t next_in_chain(self, Py_ssize_t at) noexcept:
        assert self.next != NULL and 0 <= at < len(self.names)
        return self.next[at]

    @cython.final
    cdef size_t index_bytes(self) noexcept:
        return 0 if self.slots == NULL else (len(self.names) + self.mask + 1) * sizeof(uint32_t)

    cdef load_field(self, Py_ssize_t at):
        raise NotImplementedError

    @cython.final
    cdef field(self, Py_ssize_t at):
        if self.fields is None:
            self.fields = [None] * len(self.names)
        field = self.fields[at]
        if field is None:
            field = self.fields[at] = self.load_field(at)
        return field

    cdef data_type(self, Py_ssize_t at):
        return self.field(at).type

    cdef pattern(self, Py_ssize_t at):
        """The field but for its name, or the type of a nullable one. Often shared with others."""
        return self.field(at)

    cdef int learn_types(self) except -1:
        """Prepares for the type of every field to be asked for."""
        return 0

    @cython.final
    cdef list type_run_ends(self, apart):
        cdef Py_ssize_t at, width = len(self.names)
        if self.run_ends is None:
            self.learn_types()
            ends = []
            for at in range(1, width):
                if not same_type(self.data_type(at - 1), self.data_type(at), apart):
                    ends.append(at)
            self.run_ends = [*ends, width]
        if self.run_types is None:
            types, known = [], {}
            for at in [0, *self.run_ends[: len(self.run_ends) - 1]] if width else ():
                data_type = self.data_type(at)
                for other in known.setdefault(data_type.id, []):
                    if same_type(other, data_type, apart):
                        data_type = other
                        break
                else:
                    known[data_type.id].append(data_type)
                types.append(data_type)
            self.run_types = types
        return self.run_ends

    @cython.final
    cdef to_arrow(self, dict metadata):
        if self.arrow is None:
            self.arrow = arrow_schema((whole(self, None),), len(self.names), metadata)
            self.arrow_metadata = metadata
        if metadata == self.arrow_metadata:
            return self.arrow
        return self.arrow.with_metadata(metadata) if metadata else self.arrow.remove_metadata()


cdef inline bint same_type(a, b, apart) except -1:
    return a is b or (a is not apart and b is not apart and a.equals(b))


cdef inline size_t probe(
    tuple names, uint32_t* slots, uint32_t mask, name, uint64_t name_hash
) noexcept:
    """The slot that holds `name`'s chain, or the empty one where it would go."""
    cdef size_t slot = next_candidate(slots, mask, name_hash, name_hash)
    while slots[slot] != EMPTY and not same_name(names[slots[slot] & mask], name, True):
        slot = next_candidate(slots, mask, name_hash, slot + 1)
    return slot


cdef inline size_t next_candidate(
    uint32_t* slots, uint32_t mask, uint64_t name_hash, size_t slot
) noexcept:
    """The first slot from `slot` on that is empty or agrees with the hash."""
    assert slots != NULL
    slot &= mask
    while (slots[slot] ^ name_hash) & ~mask and slots[slot] != EMPTY:
        slot = (slot + 1) & mask
    return slot


cdef inline int32_t position_in(uint32_t entry, uint32_t mask) noexcept:
    return END if entry == EMPTY else <int32_t>(entry & mask)


@cython.final
@cython.internal
@cython.no_gc_clear
cdef class FetchedChunk(NameChunk):
    """Fields that a callback gives by position. Each type may follow from that in `stored`."""

    cdef object fetch, stored
    cdef list patterns

    def __init__(self, names, fetch, stored=None):
        NameChunk.__init__(self, names)
        if not callable(fetch):
            raise TypeError(f"fetch must be callable, not {type(fetch).__name__}")
        self.fetch, self.stored = fetch, stored

    cdef int learn_types(self) except -1:
        """Plain types are told apart by their formats, so that one field of each is fetched."""
        if self.stored is None or len(self.names) < MANY_FIELDS:
            return 0
        capsule = self.stored.__arrow_c_schema__()
        cdef ArrowSchema* root = <ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema")
        cdef dict known = {}
        cdef list patterns = []
        for at in range(min(root.n_children, len(self.names))):
            child = root.children[at]
            is_plain = not child.n_children and child.dictionary == NULL and child.metadata == NULL
            key = (<bytes>child.format, child.flags) if is_plain else <object>at
            if (pair := known.get(key)) is None:
                pair = known[key] = self.field(at), self.field(at).type
            patterns.append(pair)
        self.patterns = patterns if len(patterns) == len(self.names) else None
        return 0

    cdef data_type(self, Py_ssize_t at):
        return self.field(at).type if self.patterns is None else self.patterns[at][1]

    cdef pattern(self, Py_ssize_t at):
        return self.field(at) if self.patterns is None else self.patterns[at][0]

    cdef load_field(self, Py_ssize_t at):
        field = self.fetch(at)
        if not isinstance(field, Field):
            raise TypeError(f"expected a pyarrow Field, not {type(field).__name__}")
        return field


@cython.final
@cython.internal
@cython.no_gc_clear
cdef class TypedChunk(NameChunk):
    """Nullable fields of known types."""

    cdef tuple types

    def __init__(self, names, types):
        NameChunk.__init__(self, names)
        self.types = tuple(types)
        if len(self.types) != len(self.names):
            raise ValueError(f"got {len(self.types)} types for {len(self.names)} names")
        for data_type in self.types:
            if not isinstance(data_type, DataType):
                raise TypeError(f"expected a pyarrow DataType, not {type(data_type).__name__}")

    cdef load_field(self, Py_ssize_t at):
        return pa.field(self.names[at], self.types[at])

    cdef data_type(self, Py_ssize_t at):
        return self.types[at]

    cdef pattern(self, Py_ssize_t at):
        return self.types[at]


@cython.final
@cython.internal
@cython.no_gc_clear
cdef class PatternedChunk(NameChunk):
    """Each field is one of a few patterns under its own name, or has that type and is fetched."""

    cdef tuple patterns, types
    cdef list numbers
    cdef object fetch

    def __init__(self, names, patterns, list numbers not None, fetch):
        NameChunk.__init__(self, names)
        self.patterns, self.numbers, self.fetch = tuple(patterns), list(numbers), fetch
        self.types = tuple([pattern.type for pattern in self.patterns])
        if len(numbers) != len(self.names):
            raise ValueError(f"got {len(numbers)} numbers for {len(self.names)} names")
        cdef Py_ssize_t number
        for number in numbers:
            if not 0 <= number < len(self.patterns):
                raise IndexError(f"there is no pattern {number}")

    cdef load_field(self, Py_ssize_t at):
        if self.fetch is not None:
            return self.fetch(at)
        return self.patterns[self.numbers[at]].with_name(self.names[at])

    cdef data_type(self, Py_ssize_t at):
        return self.types[self.numbers[at]]

    cdef pattern(self, Py_ssize_t at):
        return self.patterns[self.numbers[at]] if self.fetch is None else self.field(at)


@cython.final
@cython.internal
@cython.no_gc_clear
cdef class RetypedChunk(NameChunk):
    """Another chunk's names and index, as nullable fields of one type."""

    cdef object type

    def __init__(self, NameChunk base not None, type):
        if base.slots == NULL:
            base.build_index()
        self.lender = base if base.lender is None else base.lender
        self.names, self.slots, self.next, self.mask = base.names, base.slots, base.next, base.mask
        self.type, self.run_ends = type, [len(base.names)]

    cdef load_field(self, Py_ssize_t at):
        return pa.field(self.names[at], self.type)

    cdef data_type(self, Py_ssize_t at):
        return self.type

    cdef pattern(self, Py_ssize_t at):
        return self.type


cdef struct Origin:
    int32_t at
    bint nullable


@cython.final
@cython.internal
@cython.no_gc_clear
cdef class GatheredChunk(NameChunk):
    """Fields that stay in other chunks until they are asked for.

    A source is never itself gathered, so reading a field takes one hop after any number of
    compactions.
    """

    cdef list sources
    cdef Origin* origins

    def __init__(self, list slices):
        cdef Slice piece
        cdef GatheredChunk inner
        cdef Origin* origin
        cdef Py_ssize_t at
        cdef list names = []
        for piece in slices:
            for at in range(piece.start, piece.stop):
                names.append(piece.chunk.names[at])
        NameChunk.__init__(self, names)
        self.sources = []
        origin = self.origins = <Origin*>PyMem_Malloc(len(names) * sizeof(Origin))
        if origin == NULL:
            raise MemoryError()
        for piece in slices:
            inner = <GatheredChunk>piece.chunk if type(piece.chunk) is GatheredChunk else None
            for at in range(piece.start, piece.stop):
                assert origin - self.origins < len(names)
                if inner is None:
                    self.sources.append(piece.chunk)
                    origin[0] = Origin(at=at, nullable=False)
                else:
                    assert 0 <= at < len(inner.names)
                    self.sources.append(inner.sources[at])
                    origin[0] = inner.origins[at]
                origin.nullable |= piece.nullable
                origin += 1

    def __dealloc__(self):
        PyMem_Free(self.origins)

    cdef load_field(self, Py_ssize_t at):
        assert 0 <= at < len(self.names)
        field = (<NameChunk>self.sources[at]).field(self.origins[at].at)
        return nullable_field(field) if self.origins[at].nullable else field

    cdef data_type(self, Py_ssize_t at):
        assert 0 <= at < len(self.names)
        return (<NameChunk>self.sources[at]).data_type(self.origins[at].at)

    cdef pattern(self, Py_ssize_t at):
        assert 0 <= at < len(self.names)
        found = (<NameChunk>self.sources[at]).pattern(self.origins[at].at)
        is_changed = self.origins[at].nullable and isinstance(found, Field) and not found.nullable
        return self.field(at) if is_changed else found


cdef nullable_field(field):
    return field if field.nullable else field.with_nullable(True)
