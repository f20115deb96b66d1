# Makes a wide pyarrow Schema through the Arrow C data interface, with no Field for each name.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uintptr_t
from libc.string cimport strlen

from dfschema._c_data cimport ArrowSchema

cdef enum:
    NULLABLE_FLAG = 2
    FIELDS_A_PATTERN = 16  # With fewer, exporting the patterns costs more than it saves.


cdef arrow_schema(tuple slices, Py_ssize_t width, dict metadata):
    cdef Slice piece
    cdef Py_ssize_t at
    schema = from_few_patterns(slices, width) if width >= 4 * FIELDS_A_PATTERN else None
    if schema is not None:
        return schema.with_metadata(metadata) if metadata else schema
    fields = [piece.field(at) for piece in slices for at in range(piece.start, piece.stop)]
    return pa.schema(fields, metadata or None)


cdef from_few_patterns(tuple slices, Py_ssize_t width):
    """None if the fields are too varied, or if the interface would change one."""
    cdef ArrowSchema* children = <ArrowSchema*>PyMem_Malloc(
        width * (sizeof(ArrowSchema) + sizeof(ArrowSchema*))
    )
    if children == NULL:
        raise MemoryError()
    cdef ArrowSchema** pointers = <ArrowSchema**>(children + width)
    cdef ArrowSchema root = ArrowSchema(b"+s", b"", NULL, 0, width, pointers, NULL, forget, NULL)
    cdef ArrowSchema* described = NULL
    cdef ArrowSchema* child = children
    cdef dict exported = {}
    cdef Slice piece
    cdef Py_ssize_t at, size
    last = None
    try:
        for piece in slices:
            for at in range(piece.start, piece.stop):
                pattern = piece.chunk.pattern(at)
                if pattern is not last:
                    if id(pattern) not in exported:
                        if len(exported) * FIELDS_A_PATTERN >= width or not travels(pattern):
                            return None
                        exported[id(pattern)] = pattern.__arrow_c_schema__(), pattern
                    capsule, last = exported[id(pattern)]
                    described = <ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema")
                child[0] = described[0]
                child.name = PyUnicode_AsUTF8AndSize(piece.chunk.names[at], &size)
                child.flags |= NULLABLE_FLAG if piece.nullable else 0
                if strlen(child.name) != <size_t>size:
                    return None
                pointers[child - children] = child
                child += 1
        return pa.Schema._import_from_c(<uintptr_t>&root)
    finally:
        PyMem_Free(children)


cdef bint travels(pattern) except -1:
    """Nested and extension types may come back changed."""
    data_type = pattern.type if isinstance(pattern, Field) else pattern
    if isinstance(pattern, Field) and pattern.metadata:
        return False
    return not data_type.num_fields and not isinstance(
        data_type, (pa.BaseExtensionType, pa.DictionaryType)
    )


cdef void forget(ArrowSchema* root) noexcept nogil:
    """The children are copies, and their originals' capsules release them."""
    root.release = NULL
