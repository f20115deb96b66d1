# The Arrow C data interface: reading what pyarrow exports, and lending it memory of ours.

cdef extern from "Python.h":
    bint Py_IsInitialized() nogil


cdef const ArrowSchema* exported_schema(tuple capsules) except NULL:
    return <const ArrowSchema*>PyCapsule_GetPointer(capsules[0], "arrow_schema")


cdef const ArrowArray* exported_array(tuple capsules) except NULL:
    return <const ArrowArray*>PyCapsule_GetPointer(capsules[1], "arrow_array")


cdef int value_bits(const ArrowSchema* schema) noexcept:
    """The width of a value, or 0 unless the type is a bitmap and one buffer of small values."""
    cdef const char* format = schema.format
    cdef const char* comma
    if schema.dictionary != NULL:
        return 0
    if format[0] == b"t":
        if format[1] == b"i":
            return 32 if format[2] == b"M" else 64 if format[2] == b"D" else 128
        if format[1] == b"d":
            return 32 if format[2] == b"D" else 64
        return 32 if format[1] == b"t" and format[2] in b"sm" else 64
    if format[0] == b"d":
        comma = strchr(strchr(format, b",") + 1, b",")
        return 128 if comma == NULL else atoi(comma + 1)
    if format[0] == b"w":
        return 8 * atoi(format + 2) if atoi(format + 2) <= 32 else 0
    if format[0] in b"lLg":
        return 64
    if format[0] in b"iIf":
        return 32
    return 16 if format[0] in b"sSe" else 8 if format[0] in b"cC" else format[0] == b"b"


cdef struct Exported:
    ArrowArray array
    const void* buffers[2]


cdef struct Export:
    # One allocation, which lasts until pyarrow has let go of every column.
    PyObject* owners
    const void* root_buffers[1]
    ArrowArray** children
    Exported* columns


cdef Export* new_export(Py_ssize_t width, owners) except NULL:
    cdef Export* export = <Export*>calloc(
        1, sizeof(Export) + width * (sizeof(Exported) + sizeof(ArrowArray*))
    )
    if export == NULL:
        raise MemoryError
    export.columns = <Exported*>(export + 1)
    export.children = <ArrowArray**>(export.columns + width)
    for i in range(width):
        export.children[i] = &export.columns[i].array
    Py_INCREF(owners)
    export.owners = <PyObject*>owners
    return export


cdef void release_export(ArrowArray* root) noexcept nogil:
    """Releases the children too, which are never moved out of it."""
    cdef Export* export = <Export*>root.private_data
    root.release = NULL
    if Py_IsInitialized():
        with gil:
            Py_DECREF(<object>export.owners)
    free(export)


cdef void release_nothing(ArrowArray* child) noexcept nogil:
    child.release = NULL
