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
        return 8 * atoi(format + 2) if atoi(format + 2) <= 48 else 0
    if format[0] in b"lLg":
        return 64
    if format[0] in b"iIf":
        return 32
    return 16 if format[0] in b"sSe" else 8 if format[0] in b"cC" else format[0] == b"b"


cdef Kind kind_of(const ArrowSchema* schema, int bits) noexcept:
    cdef char letter = schema.format[0]
    cdef const char* letters = b"bcsilCSILfg"
    if schema.dictionary != NULL:
        return OTHER
    if letter in b"uz":
        return TEXT
    if letter == b"t" and schema.format[1] != b"i":
        return INT32 if bits == 32 else INT64
    if letter == b"d":
        return DECIMAL if bits == 128 else OTHER
    if strchr(letters, letter) == NULL:
        return OTHER
    return <Kind>(<int>BOOL + (strchr(letters, letter) - letters))


cdef View view_of(const ArrowArray* array, const ArrowSchema* schema, types, Py_ssize_t place):
    cdef View view
    memset(&view, 0, sizeof(View))
    view.offset, view.array, view.format = array.offset, array, schema.format
    view.types, view.place = <void*>types, place
    view.bits = value_bits(schema)
    view.kind = kind_of(schema, view.bits)
    if not is_nested(&view):
        view.validity = <const uint8_t*>array.buffers[0] if array.null_count else NULL
        view.data = <const uint8_t*>array.buffers[1]
    if view.kind == TEXT:
        view.text = <const uint8_t*>array.buffers[2]
    return view


cdef inline bint is_nested(const View* view) noexcept nogil:
    """Whether only pyarrow can copy it."""
    return not view.bits and view.kind != TEXT


cdef struct Exported:
    ArrowArray array
    const void* buffers[3]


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


cdef void describe(Exported* column, const View* view, int64_t length) noexcept:
    """Starts the buffers at the column, so that a copy of them leaves out its neighbours."""
    if is_nested(view):
        column.array = (<const ArrowArray*>view.array)[0]
        column.array.offset, column.array.length = view.offset, length
        if column.array.null_count and column.array.n_buffers:
            column.array.null_count = -1
        elif column.array.null_count:
            column.array.null_count = length
        return
    cdef bint has_bitmap = view.validity != NULL or view.bits == 1
    cdef int64_t skipped = view.offset // 8 * 8 if has_bitmap else view.offset
    if view.validity != NULL:
        column.buffers[0] = view.validity + skipped // 8
    if view.data != NULL:
        column.buffers[1] = view.data + skipped * (view.bits or 32) // 8
    column.buffers[2] = view.text
    column.array = ArrowArray(
        length, 0 if view.validity == NULL else -1, view.offset - skipped, 2 + (view.kind == TEXT),
        0, &column.buffers[0], NULL, NULL, release_nothing, NULL,
    )


cdef imported(const View* view, int64_t length, data_type, list owners):
    cdef Export* export = new_export(1, owners)
    describe(&export.columns[0], view, length)
    cdef ArrowArray root = export.columns[0].array
    root.release, root.private_data = release_export, export
    return pa.Array._import_from_c(<uintptr_t>&root, data_type)
