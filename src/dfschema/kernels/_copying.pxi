# Makes room for copied rows, which `vector/copy.h` then fills.

cdef extern from "dfschema/kernels/vector/copy.h" namespace "dfschema" nogil:
    const int TEXT_SLACK

    struct Rows:
        int64_t count
        const int64_t* numbers
        const uint8_t* validity
        int64_t offset
        const uint64_t* mask
        int64_t length

    struct Source:
        const View* views
        Rows rows

    int64_t text_size(const View&, const Rows&)
    int32_t longest_text(const View&, int64_t length)
    void add_text_sizes(const View&, int64_t length, int64_t* sizes)
    void append(const View& target, int64_t at, const View& source, const Rows&)
    void measure(
        const View*, const int64_t*, int64_t, const vector[Source]&, int64_t* sizes, int threads
    ) except +
    void fill(const View*, const int64_t*, int64_t, const vector[Source]&, int threads) except +
    void mark_nans(View*, int64_t width, int64_t length, uint64_t* room, int threads) except +
    void write_nans(const View*, int64_t width, int64_t length, int threads) except +


cdef extern from "dfschema/kernels/vector/transpose.h" namespace "dfschema" nogil:
    void transpose(
        const View*, const uint8_t*, const int64_t*, int64_t, int64_t, int64_t, int threads
    ) except +
    void transpose_views(const View*, const View*, int64_t, int64_t, int threads) except +

cdef extern from "dfschema/kernels/vector/repeats.h" namespace "dfschema" nogil:
    bint list_contenders(
        const View*, int64_t, int64_t, const int32_t* groups, size_t most, vector[int64_t]&
    ) except +


cdef inline Rows all_rows(int64_t length) noexcept nogil:
    return Rows(length, NULL, NULL, 0, NULL, length)


@cython.final
@cython.internal
cdef class Selection:
    """Row numbers from an Arrow array, each of which is known to be NULL or in range."""

    cdef Rows rows
    cdef object capsules
    cdef vector[uint64_t] mask

    def __cinit__(self, rows, int64_t length):
        self.rows = all_rows(length)
        if rows is None:
            return
        if rows.type != INT64_TYPE:
            raise TypeError(f"row numbers cannot be {rows.type}")
        self.capsules = rows.__arrow_c_array__()
        cdef const ArrowArray* array = exported_array(self.capsules)
        cdef const uint8_t* validity = NULL
        if array.null_count:
            validity = <const uint8_t*>array.buffers[0]
        cdef const int64_t* numbers = <const int64_t*>array.buffers[1] + array.offset
        cdef int64_t i, last = -1
        cdef bint ascends = validity == NULL
        for i in range(array.length):
            if <uint64_t>numbers[i] >= <uint64_t>length and is_set(validity, array.offset + i):
                raise IndexError(f"row {numbers[i]} is out of range for {length} rows")
            ascends &= last < numbers[i]
            last = numbers[i]
        if ascends and array.length == length:
            return
        self.rows = Rows(array.length, numbers, validity, array.offset, NULL, length)
        if ascends and 32 * array.length > length:
            self.mask.resize(words_for(length))
            for i in range(array.length):
                self.mask[numbers[i] >> 6] |= 1ULL << (numbers[i] & 63)
            self.rows.mask = self.mask.data()


cdef inline int64_t data_bytes(const View* view, int64_t length) noexcept:
    """In whole words. Text has an offset more than it has rows."""
    return 8 * words_for(length * view.bits if view.bits else 32 * (length + 1))


cdef inline void as_text(View* view) noexcept:
    """For a copy of a column of codes that is to have the strings themselves."""
    if view.kind == CODES:
        view.kind, view.bits = TEXT, 0
        view.entries = NULL


cdef text_room(int64_t size, int64_t slack):
    if size >= 1LL << 31:
        raise pa.ArrowCapacityError("a column's text is too long for 32-bit offsets")
    return pa.allocate_buffer(size + slack)


cdef Columns assembled(
    Columns first, const vector[Source]& sources, const vector[int64_t]& copied, bint decodes
):
    """Columns like `first`. Those that are `copied` have the rows of each source in turn."""
    cdef Columns made = first.copy()
    cdef int64_t size = 0, count = copied.size(), length = 0, i
    cdef size_t number
    cdef View* view
    cdef bint has_nulls, has_text = False
    for number in range(sources.size()):
        length += sources[number].rows.count
    for i in range(count):
        view = &made.views[copied[i]]
        if decodes:
            as_text(view)
        size += data_bytes(view, length) + 8 * words_for(length)
        has_text |= view.kind == TEXT
    room = pa.allocate_buffer(size + 8)
    made.length, made.owners = length, [room] if count == made.width else [room, first.owners]
    cdef uint8_t* unused = address(room)
    for i in range(count):
        view = &made.views[copied[i]]
        view.data, view.offset, view.ownership = unused, 0, SHARED
        unused += data_bytes(view, length)
    for i in range(count):
        has_nulls = False
        for number in range(sources.size()):
            has_nulls |= sources[number].rows.validity != NULL
            has_nulls |= sources[number].views[copied[i]].validity != NULL
        made.views[copied[i]].validity = unused + 8 * words_for(length) * i if has_nulls else NULL
    cdef int threads = threads_for(count * length)
    cdef vector[int64_t] sizes
    if has_text:
        sizes.resize(count)
        with nogil:
            measure(made.views, copied.data(), count, sources, sizes.data(), threads)
        size = longest = 0
        for i in range(count):
            longest = max(longest, sizes[i])
            size += sizes[i] + TEXT_SLACK if made.views[copied[i]].kind == TEXT else 0
        made.owners.append(room := text_room(longest, size - longest))
        unused = address(room)
        for i in range(count):
            view = &made.views[copied[i]]
            if view.kind == TEXT:
                view.text, unused = unused, unused + sizes[i] + TEXT_SLACK
                memset(<uint8_t*>view.data, 0, 4)
    with nogil:
        fill(made.views, copied.data(), count, sources, threads)
    return made


cdef vector[int64_t] flat_columns(Columns columns) except *:
    cdef vector[int64_t] found
    cdef Py_ssize_t i
    for i in range(columns.width):
        if not is_nested(&columns.views[i]):
            found.push_back(i)
    return found


cdef Columns exportable(Columns columns):
    """With strings in place of codes, and copies in place of borrowed memory."""
    cdef vector[int64_t] copied
    cdef vector[Source] sources
    cdef Py_ssize_t i
    for i in range(columns.width):
        if columns.views[i].kind == CODES or columns.views[i].ownership == BORROWED:
            copied.push_back(i)
    if copied.empty():
        return columns
    sources.push_back(Source(columns.views, all_rows(columns.length)))
    return assembled(columns, sources, copied, True)


cdef bint is_end_to_end(Columns columns) noexcept:
    cdef int size = columns.views[0].bits // 8
    cdef View* views = columns.views
    cdef Py_ssize_t i
    for i in range(columns.width):
        if views[i].ownership == BORROWED or views[i].data + views[i].offset * size != (
            views[0].data + (views[0].offset + i * columns.length) * size
        ):
            return False
    return size > 0 and columns.length > 0


cdef stacked(Columns columns, Rows rows, bint keeps_codes):
    cdef View target = columns.views[0]
    cdef Py_ssize_t i
    cdef int64_t cells = rows.count * columns.width, size = 0
    cdef bint has_nulls = rows.validity != NULL
    for i in range(columns.width):
        has_nulls |= columns.views[i].validity != NULL
        keeps_codes &= columns.views[i].kind == CODES and columns.views[i].types == target.types
    # Whoever reads the codes pays for every entry.
    keeps_codes = keeps_codes and len(<object>target.types) <= cells
    if not keeps_codes:
        as_text(&target)
    target.validity = NULL
    target.data = NULL
    target.offset = 0
    buffers = [None, None]
    if has_nulls:
        buffers[0] = pa.allocate_buffer(8 * words_for(cells) + 8)
        target.validity = address(buffers[0])
    if rows.numbers == NULL and target.bits and is_end_to_end(columns):
        start = <uintptr_t>(columns.views[0].data + columns.views[0].offset * (target.bits // 8))
        buffers[1] = pa.foreign_buffer(start, cells * (target.bits // 8), columns.owners)
    else:
        buffers[1] = pa.allocate_buffer(data_bytes(&target, cells) + 8)
        target.data = address(buffers[1])
    if target.kind == TEXT:
        with nogil:
            for i in range(columns.width):
                size += text_size(columns.views[i], rows)
        buffers.append(text_room(size, TEXT_SLACK))
        target.text = address(buffers[2])
        memset(<uint8_t*>target.data, 0, 4)
    with nogil:
        for i in range(columns.width):
            append(target, i * rows.count, columns.views[i], rows)
    if not keeps_codes:
        return pa.Array.from_buffers(type_at(columns, 0), cells, buffers)
    codes = pa.Array.from_buffers(pa.int32(), cells, buffers)
    return pa.DictionaryArray.from_arrays(codes, <object>target.types, safe=False)
