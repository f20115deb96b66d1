# Making schemas, deriving one from another, and reading them by position.
#
# A function that has no schema to take the class from is given it as `cls`.

from cpython.number cimport PyNumber_AsSsize_t

from dfschema._runs cimport ColumnList, ColumnSet, checked_positions

from bisect import bisect_right

import pyarrow as pa


cdef SchemaBase assemble(cls, list slices, dict metadata):
    """A schema that takes ownership of `slices`."""
    cdef SchemaBase schema = SchemaBase.__new__(cls)
    cdef Slice piece
    schema.slices = tuple(compacted(slices))
    schema.key_values = metadata
    for piece in schema.slices:
        piece.offset = schema.width
        schema.width += piece.stop - piece.start
    return schema


cdef SchemaBase of_slice(cls, Slice piece, dict metadata):
    return assemble(cls, [piece] if piece.stop else [], metadata)


def from_arrow(cls, arrow, qualifier):
    """One chunk over a pyarrow Schema, which `to_arrow` gives back as it is."""
    cdef NameChunk chunk = FetchedChunk(arrow.names, arrow.field, arrow)
    chunk.arrow, chunk.arrow_metadata = arrow, arrow.metadata or NO_METADATA
    return of_slice(cls, whole(chunk, as_qualifier(qualifier)), chunk.arrow_metadata)


def from_names(cls, names, fetch, qualifier, metadata):
    # Arrow checks the keys and values, and encodes them as bytes.
    encoded = None if metadata is None else pa.schema([], metadata).metadata
    piece = whole(FetchedChunk(names, fetch), as_qualifier(qualifier))
    return of_slice(cls, piece, encoded or NO_METADATA)


def converted(cls, arrow, convert, qualifier):
    chunk = FetchedChunk(arrow.names, lambda at: convert(arrow.field(at)), arrow)
    return of_slice(cls, whole(chunk, as_qualifier(qualifier)), NO_METADATA)


def from_columns(cls, names, types, qualifier):
    return of_slice(cls, whole(TypedChunk(names, types), as_qualifier(qualifier)), NO_METADATA)


def from_patterns(cls, names, patterns, numbers, fetch, qualifier):
    chunk = PatternedChunk(names, patterns, numbers, fetch)
    return of_slice(cls, whole(chunk, as_qualifier(qualifier)), NO_METADATA)


def concat(cls, schemas):
    cdef list slices = []
    cdef dict metadata = NO_METADATA
    cdef SchemaBase schema
    cdef Slice piece
    for item in schemas:
        if not isinstance(item, SchemaBase):
            raise TypeError(f"expected a DFSchema, not {type(item).__name__}")
        schema = <SchemaBase>item
        for piece in schema.slices:
            extend(slices, piece.copy())
        if schema.key_values and schema.key_values is not metadata:
            metadata = {**metadata, **schema.key_values} if metadata else schema.key_values
    return assemble(cls, slices, metadata)


def select_runs(SchemaBase schema not None, runs):
    """The fields at these positions, or in these half-open runs of them. O(runs + slices)."""
    cdef list slices = []
    cdef Slice piece
    cdef Py_ssize_t start, stop, at, count, i
    cdef ColumnList positions = checked_positions(runs, schema.width)
    for i in range(positions._count):
        start, stop = positions._run(i).start, positions._run(i).stop
        while start < stop:
            piece = schema.slice_at(start)
            at = piece.in_chunk(start)
            count = min(stop - start, piece.stop - at)
            extend(slices, piece.cut(at, at + count))
            start += count
    return assemble(type(schema), slices, schema.key_values)


def as_nullable(SchemaBase schema not None):
    """The same chunks, with every field reading as nullable. O(slices)."""
    cdef list slices = []
    cdef Slice piece
    for piece in schema.slices:
        piece = piece.copy()
        piece.nullable = True
        extend(slices, piece)
    return assemble(type(schema), slices, schema.key_values)


def retyped(SchemaBase schema not None, data_type):
    """The same names, without qualifiers, as nullable fields of one type. O(slices)."""
    cdef list slices = []
    cdef dict chunks = {}
    cdef Slice old, piece
    for old in schema.slices:
        if old.chunk not in chunks:
            chunks[old.chunk] = RetypedChunk(old.chunk, data_type)
        piece = whole(chunks[old.chunk], None)
        piece.start, piece.stop = old.start, old.stop
        extend(slices, piece)
    return assemble(type(schema), slices, NO_METADATA)


def positions_by_type(SchemaBase schema not None, apart):
    """Each type with the set of its positions, in the order in which they first appear.

    The object `apart`, which is the same in every call, equals no other type. Costs the runs,
    once each chunk knows its own. The list may be shared, and must not be changed.
    """
    cdef list found = [], ends
    cdef ColumnSet runs
    cdef dict by_id = {}, by_identity = {}
    cdef Slice piece
    cdef Py_ssize_t at, stop, number
    cdef NameChunk only = None
    if len(schema.slices) == 1:
        piece = schema.slices[0]
        only = piece.chunk if piece.stop - piece.start == len(piece.chunk.names) else None
    if only is not None and only.by_type is not None:
        return only.by_type
    for piece in schema.slices:
        ends = piece.chunk.type_run_ends(apart)
        at, number = piece.start, bisect_right(ends, piece.start)
        while at < piece.stop:
            stop = min(<Py_ssize_t>ends[number], piece.stop)
            data_type = piece.chunk.run_types[number]
            runs = by_identity.get(<size_t><void*>data_type)
            if runs is None:
                for known, runs in by_id.setdefault(data_type.id, []):
                    if same_type(known, data_type, apart):
                        break
                else:
                    runs = ColumnSet()
                    found.append((data_type, runs))
                    by_id[data_type.id].append((data_type, runs))
                by_identity[<size_t><void*>data_type] = runs
            runs._push(piece.in_schema(at), piece.in_schema(stop))
            at, number = stop, number + 1
    if only is not None:
        only.by_type = found
    return found


cdef SchemaBase requalified(SchemaBase schema, TableReference qualifier, tuple qualifiers):
    cdef list slices = []
    cdef Slice old, piece
    for old in schema.slices:
        piece = old.copy()
        piece.qualifier, piece.qualifiers = qualifier, qualifiers
        piece.shift = 0 if qualifiers is None else old.offset - old.start
        extend(slices, piece)
    cdef SchemaBase result = assemble(type(schema), slices, schema.key_values)
    result.functional_dependencies = schema.functional_dependencies
    return result


def depending(SchemaBase schema not None, tuple dependencies not None):
    """A copy that has these functional dependencies. The other functions here drop them."""
    cdef SchemaBase result = concat(type(schema), (schema,))
    result.arrow, result.functional_dependencies = schema.arrow, dependencies
    return result


def as_one_chunk(SchemaBase schema not None):
    """An equal schema over one fresh chunk, which has no index yet. O(fields)."""
    return of_slice(type(schema), gathered(list(schema.slices)), schema.key_values)


def name_at(SchemaBase schema not None, position):
    """The name at a position from 0 to the width."""
    cdef Py_ssize_t i = PyNumber_AsSsize_t(position, IndexError)
    return schema.name_at(i)


def qualifier_at(SchemaBase schema not None, position):
    """The qualifier at a position from 0 to the width."""
    cdef Py_ssize_t i = PyNumber_AsSsize_t(position, IndexError)
    return schema.qualifier_at(i)


def type_at(SchemaBase schema not None, position):
    """The type at a position from 0 to the width, converted once per chunk."""
    cdef Py_ssize_t i = PyNumber_AsSsize_t(position, IndexError)
    cdef Slice piece = schema.slice_at(i)
    return piece.chunk.data_type(piece.in_chunk(i))


def all_qualifiers(SchemaBase schema not None):
    """Every field's qualifier, without converting the fields."""
    cdef Slice piece
    cdef Py_ssize_t at
    return [
        piece.qualifier_at(at) for piece in schema.slices for at in range(piece.start, piece.stop)
    ]


def qualifier_runs(SchemaBase schema not None, qualifier not None, bint case_sensitive=False):
    """The runs of positions that `qualifier.*` stands for.

    O(slices), plus the fields of those slices that mix qualifiers.
    """
    cdef list runs = []
    cdef Slice piece
    cdef Py_ssize_t at, step, position, start = 0, stop = 0
    check_qualifier(qualifier)
    for piece in schema.slices:
        step = piece.stop - piece.start if piece.qualifiers is None else 1
        at = piece.start
        while at < piece.stop:
            if qualifies(qualifier, piece.qualifier_at(at), not case_sensitive):
                position = piece.in_schema(at)
                if position != stop:
                    if start < stop:
                        runs.append((start, stop))
                    start = position
                stop = position + step
            at += step
    if start < stop:
        runs.append((start, stop))
    return runs


def constraints(SchemaBase schema not None):
    """The positions of the fields that are not nullable, and whether any field has metadata."""
    cdef ColumnSet required = ColumnSet()
    cdef Slice piece
    cdef Py_ssize_t at
    cdef bint is_required = False, has_metadata = False
    last = None
    for piece in schema.slices:
        for at in range(piece.start, piece.stop):
            if (pattern := piece.chunk.pattern(at)) is not last:
                last, is_required = pattern, isinstance(pattern, Field) and not pattern.nullable
                has_metadata |= isinstance(pattern, Field) and bool(pattern.metadata)
            if is_required and not piece.nullable:
                required._push(piece.in_schema(at), piece.in_schema(at) + 1)
    return required, has_metadata


def lost_nullability(SchemaBase declared not None, SchemaBase given not None):
    """Runs of positions that cover each field that is nullable in `given` alone.

    O(slices) where the chunks are shared.
    """
    cdef Slice left, right
    cdef Py_ssize_t i, j, k, count, position = 0
    cdef list runs = []
    while position < min(declared.width, given.width):
        left, right = declared.slice_at(position), given.slice_at(position)
        i, j = left.in_chunk(position), right.in_chunk(position)
        count = min(left.stop - i, right.stop - j)
        if right.nullable and not left.nullable:
            runs.append((position, position + count))
        elif not left.nullable and (left.chunk is not right.chunk or i != j):
            for k in range(position, position + count):
                if not declared.field(k).nullable and given.field(k).nullable:
                    runs.append((k, k + 1))
        position += count
    return runs


def same_types(SchemaBase a not None, SchemaBase b not None):
    """Whether the types agree position by position. O(slices) where the chunks are shared."""
    return _agree(a, b, False)


def same_names(SchemaBase a not None, SchemaBase b not None):
    """Whether the names agree position by position. O(slices) where the chunks are shared."""
    return _agree(a, b, True)


cdef bint _agree(SchemaBase a, SchemaBase b, bint in_names) except -1:
    cdef Slice left, right
    cdef Py_ssize_t i, j, k, count, position = 0
    if a.width != b.width:
        return False
    while position < a.width:
        left, right = a.slice_at(position), b.slice_at(position)
        i, j = left.in_chunk(position), right.in_chunk(position)
        count = min(left.stop - i, right.stop - j)
        if left.chunk is not right.chunk or i != j:
            for k in range(count):
                if in_names:
                    if left.chunk.names[i + k] != right.chunk.names[j + k]:
                        return False
                elif left.chunk.data_type(i + k) != right.chunk.data_type(j + k):
                    return False
        position += count
    return True
