# Columns that only pyarrow can copy: lists, structs and the like.

cdef enum:
    RUN_CELLS = 1 << 16


cdef stack_nested(Columns columns, rows):
    cdef int64_t length = Selection(rows, columns.length).rows.count
    blocks = [block_of(columns, start, stop, rows) for start, stop in nested_runs(columns, length)]
    return blocks[0] if len(blocks) == 1 else pa.concat_arrays(blocks)


cdef list nested_runs(Columns columns, int64_t length):
    """The runs of columns of nested types that can be handled as one block.

    They are evenly spaced in one array, or else small values of one type, as states are when
    they come from another task. Each is short enough to copy, with `length` values a column.
    """
    cdef Py_ssize_t start = 0, stop, limit
    cdef list runs = []
    while start < columns.width:
        if not is_nested(&columns.views[start]):
            start += 1
            continue
        limit = min(columns.width, start + RUN_CELLS // max(length, 1))
        stop = end_of_even_run(columns, start, limit)
        limit = min(limit, start + RUN_CELLS // max(columns.length, 1))
        if stop == start + 1 < limit and has_small_leaves(data_type := type_at(columns, start)):
            while stop < limit and data_type.equals(type_at(columns, stop)):
                stop += 1
        runs.append((start, stop))
        start = stop
    return runs


cdef Py_ssize_t end_of_even_run(Columns columns, Py_ssize_t start, Py_ssize_t limit) noexcept:
    cdef Py_ssize_t stop = start + 1
    cdef View* views = columns.views
    while (
        stop < limit
        and views[stop].array == views[start].array
        and 0 <= views[stop].offset - views[stop - 1].offset
        == views[start + 1].offset - views[start].offset
    ):
        stop += 1
    return stop


cdef block_of(Columns columns, Py_ssize_t start, Py_ssize_t stop, rows):
    """One of `nested_runs`, with all its rows or else with `rows`."""
    cdef Py_ssize_t count = stop - start
    if count == 1:
        return columns.column(start) if rows is None else columns.column(start).take(rows)
    cdef int64_t step = columns.length
    if end_of_even_run(columns, start, stop) == stop:
        step = columns.views[start + 1].offset - columns.views[start].offset
        values = imported(
            &columns.views[start], (count - 1) * step + columns.length, type_at(columns, start),
            columns.owners,
        )
    else:
        values = pa.concat_arrays([columns.column(i) for i in range(start, stop)])
    if rows is None and step == columns.length:
        return values
    own = np.arange(columns.length) if rows is None else rows.fill_null(0).to_numpy()
    missing = None
    if rows is not None and rows.null_count:
        missing = np.tile(rows.is_null().to_numpy(zero_copy_only=False), count)
    places = np.add.outer(np.arange(count) * step, own).ravel()
    return values.take(pa.array(places, mask=missing))


cdef int adopt(Columns columns, Py_ssize_t start, Py_ssize_t stop, block) except -1:
    capsules = block.__arrow_c_array__()
    columns.owners.append(capsules[1])
    cdef const ArrowArray* array = exported_array(capsules)
    cdef Py_ssize_t i
    for i in range(start, stop):
        columns.views[i].array = array
        columns.views[i].offset = array.offset + (i - start) * columns.length
    return 0


cdef bint has_small_leaves(data_type) except -1:
    """Whether any number of its values fit one array, having no 32-bit offsets."""
    if isinstance(data_type, (pa.StructType, pa.LargeListType)):
        return all([has_small_leaves(data_type.field(i).type) for i in range(data_type.num_fields)])
    return isinstance(data_type, pa.FixedSizeBinaryType) or pa.types.is_primitive(data_type)


cdef joined_blocks(list blocks, Py_ssize_t width):
    """From blocks of the same `width` columns, one with the rows of each in turn."""
    values = pa.concat_arrays(blocks)
    if width == 1:
        return values
    ends = np.cumsum([len(each) for each in blocks])
    places = np.split(np.arange(len(values)), ends[: len(blocks) - 1])
    return values.take(np.hstack([each.reshape(width, -1) for each in places]).ravel())
