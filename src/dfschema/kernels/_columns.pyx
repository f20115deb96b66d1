"""Many columns of one length, with no Python object for any of them.

They come from a record batch or from blocks, and leave as either, through the Arrow C data
interface. A block is columns of one type, end to end in one array.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport atoi, calloc, free
from libc.string cimport memcpy, memset, strchr, strcmp

from dfschema._c_data cimport ArrowArray, ArrowSchema

import numpy as np
import pyarrow as pa

include "_c_data.pxi"
include "_copying.pxi"


cdef enum:
    RUN_CELLS = 1 << 16


cdef struct View:
    const uint8_t* validity  # NULL if every value is valid.
    const uint8_t* data
    int64_t offset  # Of the first row, in both.
    int bits  # Of a value. If it is 0, the type has no fixed width and `array` holds the column.
    const ArrowArray* array
    PyObject* types  # Its type, or a schema that has it at `place`.
    Py_ssize_t place
    const char* format  # Of the C data interface.


cdef View view_of(const ArrowArray* array, const ArrowSchema* schema, types, Py_ssize_t place):
    cdef View view = View(
        NULL, NULL, array.offset, value_bits(schema), array, <PyObject*>types, place, schema.format
    )
    if view.bits:
        view.validity = <const uint8_t*>array.buffers[0] if array.null_count else NULL
        view.data = <const uint8_t*>array.buffers[1]
    return view


cdef inline uint8_t* address(buffer) except? NULL:
    return <uint8_t*><uintptr_t>buffer.address


cdef inline int64_t padded_bytes(int64_t bits) noexcept nogil:
    return (bits + 511) // 512 * 64


@cython.final
cdef class Columns:
    """Never changed once it is made. Views point into `owners`, and at the types in `typed`."""

    cdef View* views
    cdef Py_ssize_t width
    cdef readonly int64_t length
    cdef list owners, typed

    def __dealloc__(self):
        free(self.views)

    def __len__(self):
        return self.width

    @staticmethod
    def of_record(record):
        capsules = record.__arrow_c_array__()
        cdef const ArrowSchema* schema = exported_schema(capsules)
        cdef const ArrowArray* array = exported_array(capsules)
        types = record.schema
        cdef Columns made = allocated(
            array.n_children, array.length, [capsules[1]], [types, capsules[0]]
        )
        for i in range(made.width):
            made.views[i] = view_of(array.children[i], schema.children[i], types, i)
        return made

    @staticmethod
    def of_block(values, Py_ssize_t width):
        if width <= 0 or len(values) % width:
            raise ValueError(f"{len(values)} values are not {width} columns")
        capsules, types = values.__arrow_c_array__(), values.type
        cdef View view = view_of(exported_array(capsules), exported_schema(capsules), types, -1)
        cdef Columns made = allocated(
            width, len(values) // width, [capsules[1]], [types, capsules[0]]
        )
        for i in range(width):
            made.views[i] = view
            view.offset += made.length
        return made

    @staticmethod
    def beside(list pieces):
        """The columns of each in turn."""
        cdef Columns piece, made = allocated(sum(map(len, pieces)), pieces[0].length, [], [])
        cdef Py_ssize_t done = 0
        for piece in pieces:
            if piece.length != made.length:
                raise ValueError("the columns differ in length")
            memcpy(made.views + done, piece.views, piece.width * sizeof(View))
            made.owners.append(piece.owners)
            made.typed.append(piece.typed)
            done += piece.width
        return made

    @staticmethod
    def end_to_end(list pieces):
        """The rows of each in turn. Their columns have the same types."""
        cdef Columns piece, first = pieces[0]
        cdef Columns made = first.alike(sum([each.length for each in pieces]))
        cdef int64_t done = 0
        cdef Py_ssize_t i
        for piece in pieces:
            if piece.width != made.width:
                raise ValueError("the pieces differ in width")
            for i in range(made.width):
                if piece.views[i].bits != made.views[i].bits:
                    raise ValueError("the pieces differ in their types")
            with nogil:
                for i in range(made.width):
                    if made.views[i].bits:
                        copy_rows(&made.views[i], done, &piece.views[i], piece.length)
            done += piece.length
        for start, stop in first.varying_runs(made.length):
            blocks = [each.select([(start, stop)]).stack() for each in pieces]
            made.adopt(start, stop, joined_blocks(blocks, stop - start))
        return made

    def select(self, runs):
        """The columns in these half-open runs of positions."""
        cdef list listed = list(runs)
        cdef Py_ssize_t start, stop, done = 0
        for start, stop in listed:
            if not 0 <= start <= stop <= self.width:
                raise IndexError(f"run ({start}, {stop}) is out of range for {self.width} columns")
            done += stop - start
        cdef Columns made = allocated(done, self.length, self.owners, self.typed)
        done = 0
        for start, stop in listed:
            memcpy(made.views + done, self.views + start, (stop - start) * sizeof(View))
            done += stop - start
        return made

    def slice(self, int64_t start, int64_t stop):
        if not 0 <= start <= stop <= self.length:
            raise IndexError(f"rows ({start}, {stop}) are out of range for {self.length}")
        cdef Columns made = self.select([(0, self.width)])
        made.length = stop - start
        for i in range(made.width):
            made.views[i].offset += start
        return made

    def take(self, rows):
        """Copies these rows: an Arrow array of 64-bit numbers, in which NULL gives NULLs."""
        cdef Rows chosen = Rows(rows, self.length)
        cdef Columns made = self.alike(chosen.count)
        cdef Py_ssize_t i
        with nogil:
            for i in range(made.width):
                if made.views[i].bits:
                    gather_rows(&made.views[i], 0, &self.views[i], &chosen.numbers)
        for start, stop in self.varying_runs(chosen.count):
            made.adopt(start, stop, self.block_of(start, stop, rows))
        return made

    def stack(self, rows=None):
        """As one block, of all their rows or else of `rows`. They have one type.

        Values that lie end to end already are not copied.
        """
        if self.width == 1 and rows is None:
            return self.column(0)
        cdef Py_ssize_t i
        cdef int bits = self.views[0].bits if self.width else 0
        cdef bint has_nulls = False
        for i in range(self.width):
            if self.views[i].bits != bits:
                raise ValueError("the columns differ in their types")
            has_nulls |= self.views[i].validity != NULL
        if not bits:
            return self.stack_of_varying_width(rows)
        cdef Rows chosen = None if rows is None else Rows(rows, self.length)
        cdef int64_t length = self.length if rows is None else chosen.count
        cdef int64_t cells = length * self.width
        cdef View target = View(NULL, NULL, 0, bits, NULL, NULL, 0, NULL)
        validity = data = None
        if has_nulls or (rows is not None and chosen.numbers.validity != NULL):
            validity = pa.allocate_buffer(padded_bytes(cells))
            target.validity = address(validity)
            memset(<uint8_t*>target.validity, 0, padded_bytes(cells))
        if rows is None and self.is_end_to_end():
            start = <uintptr_t>(self.views[0].data + self.views[0].offset * (bits // 8))
            data = pa.foreign_buffer(start, cells * (bits // 8), self.owners)
        else:
            data = pa.allocate_buffer(padded_bytes(cells * bits))
            target.data = address(data)
            if bits == 1:
                memset(<uint8_t*>target.data, 0, padded_bytes(cells))
        cdef const Numbers* numbers = NULL if rows is None else &chosen.numbers
        with nogil:
            for i in range(self.width):
                if numbers == NULL:
                    copy_rows(&target, i * length, &self.views[i], length)
                else:
                    gather_rows(&target, i * length, &self.views[i], numbers)
        return pa.Array.from_buffers(self.type_at(0), cells, [validity, data])

    def column(self, Py_ssize_t position):
        if not 0 <= position < self.width:
            raise IndexError(f"position {position} is out of range for {self.width} columns")
        return self.imported(position, self.length)

    def has_type(self, data_type):
        """Whether every column has."""
        capsule = data_type.__arrow_c_schema__()
        cdef const ArrowSchema* schema = exported_schema((capsule,))
        cdef const View* view
        for i in range(self.width):
            view = &self.views[i]
            if i and view.format == self.views[i - 1].format:
                continue
            if strcmp(view.format, schema.format) or view.bits != value_bits(schema):
                return False
            if not view.bits and self.type_at(i) != data_type:
                return False
        return True

    def of_varying_width(self):
        """The strings, nested values and the like, as blocks."""
        return [self.block_of(start, stop, None) for start, stop in self.varying_runs(self.length)]

    def to_record(self, schema):
        """Without a copy. `schema` has their types."""
        if len(schema) != self.width:
            raise ValueError(f"{self.width} columns cannot have {len(schema)} fields")
        cdef Export* export = new_export(self.width, self.owners)
        cdef ArrowArray root = ArrowArray(
            self.length, 0, 0, 1, self.width, &export.root_buffers[0], export.children, NULL,
            release_export, export,
        )
        for i in range(self.width):
            describe(&export.columns[i], &self.views[i], self.length)
        return pa.RecordBatch._import_from_c(<uintptr_t>&root, schema)

    cdef type_at(self, Py_ssize_t position):
        cdef View* view = &self.views[position]
        return <object>view.types if view.place < 0 else (<object>view.types).field(view.place).type

    cdef imported(self, Py_ssize_t position, int64_t length):
        data_type = self.type_at(position)
        cdef Export* export = new_export(1, self.owners)
        describe(&export.columns[0], &self.views[position], length)
        cdef ArrowArray root = export.columns[0].array
        root.release, root.private_data = release_export, export
        return pa.Array._import_from_c(<uintptr_t>&root, data_type)

    cdef bint is_end_to_end(self) noexcept:
        cdef int size = self.views[0].bits // 8
        cdef View* views = self.views
        cdef Py_ssize_t i
        for i in range(1, self.width):
            if views[i].data + views[i].offset * size != (
                views[i - 1].data + (views[i - 1].offset + self.length) * size
            ):
                return False
        return size > 0 and self.length > 0

    cdef stack_of_varying_width(self, rows):
        cdef int64_t length = self.length if rows is None else Rows(rows, self.length).count
        blocks = [self.block_of(start, stop, rows) for start, stop in self.varying_runs(length)]
        return blocks[0] if len(blocks) == 1 else pa.concat_arrays(blocks)

    cdef list varying_runs(self, int64_t length):
        """The runs of columns without a fixed width that can be handled as one block.

        They are evenly spaced in one array, or else small values of one type, as states are when
        they come from another task. Each is short enough to copy, with `length` values a column.
        """
        cdef Py_ssize_t start = 0, stop, limit
        cdef list runs = []
        while start < self.width:
            if self.views[start].bits:
                start += 1
                continue
            limit = min(self.width, start + RUN_CELLS // max(length, 1))
            stop = self.end_of_even_run(start, limit)
            limit = min(limit, start + RUN_CELLS // max(self.length, 1))
            if stop == start + 1 < limit and has_small_leaves(data_type := self.type_at(start)):
                while stop < limit and data_type.equals(self.type_at(stop)):
                    stop += 1
            runs.append((start, stop))
            start = stop
        return runs

    cdef Py_ssize_t end_of_even_run(self, Py_ssize_t start, Py_ssize_t limit) noexcept:
        cdef Py_ssize_t stop = start + 1
        cdef View* views = self.views
        while (
            stop < limit
            and views[stop].array == views[start].array
            and 0 <= views[stop].offset - views[stop - 1].offset
            == views[start + 1].offset - views[start].offset
        ):
            stop += 1
        return stop

    cdef block_of(self, Py_ssize_t start, Py_ssize_t stop, rows):
        """One of `varying_runs`, with all its rows or else with `rows`."""
        cdef Py_ssize_t count = stop - start
        if count == 1:
            return self.column(start) if rows is None else self.column(start).take(rows)
        cdef int64_t step = self.length
        if self.end_of_even_run(start, stop) == stop:
            step = self.views[start + 1].offset - self.views[start].offset
            values = self.imported(start, (count - 1) * step + self.length)
        else:
            values = pa.concat_arrays([self.column(i) for i in range(start, stop)])
        if rows is None and step == self.length:
            return values
        own = np.arange(self.length) if rows is None else rows.fill_null(0).to_numpy()
        missing = None
        if rows is not None and rows.null_count:
            missing = np.tile(rows.is_null().to_numpy(zero_copy_only=False), count)
        places = np.add.outer(np.arange(count) * step, own).ravel()
        return values.take(pa.array(places, mask=missing))

    cdef Columns alike(self, int64_t length):
        """Columns of the same types, with room for those of fixed width, in which all is NULL."""
        cdef int64_t bitmap = padded_bytes(length), size = 0, bitmaps = 0
        cdef View* view
        for i in range(self.width):
            if self.views[i].bits:
                bitmaps += bitmap * (2 if self.views[i].bits == 1 else 1)
                size += (length * (self.views[i].bits // 8) + 7) // 8 * 8
        room = pa.allocate_buffer(bitmaps + size + 64)
        cdef uint8_t* bits = address(room)
        cdef uint8_t* values = bits + bitmaps
        memset(bits, 0, bitmaps)
        cdef Columns made = allocated(self.width, length, [room], [self.typed])
        for i in range(self.width):
            view = &made.views[i]
            view[0] = self.views[i]
            view.offset, view.array = 0, NULL
            if view.bits:
                view.validity, bits = bits, bits + bitmap
            if view.bits == 1:
                view.data, bits = bits, bits + bitmap
            elif view.bits:
                view.data, values = values, values + (length * (view.bits // 8) + 7) // 8 * 8
        return made

    cdef int adopt(self, Py_ssize_t start, Py_ssize_t stop, block) except -1:
        capsules = block.__arrow_c_array__()
        self.owners.append(capsules[1])
        cdef const ArrowArray* array = exported_array(capsules)
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.views[i].array = array
            self.views[i].offset = array.offset + (i - start) * self.length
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


cdef Columns allocated(Py_ssize_t width, int64_t length, list owners, list typed):
    cdef Columns made = Columns.__new__(Columns)
    made.views = <View*>calloc(width + 1, sizeof(View))
    if made.views == NULL:
        raise MemoryError
    made.width, made.length, made.owners, made.typed = width, length, owners, typed
    return made


cdef void describe(Exported* column, const View* view, int64_t length) noexcept:
    """Starts the buffers at the column, so that a copy of them leaves out its neighbours."""
    if not view.bits:
        column.array = view.array[0]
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
        column.buffers[1] = view.data + skipped * view.bits // 8
    column.array = ArrowArray(
        length, 0 if view.validity == NULL else -1, view.offset - skipped, 2, 0,
        &column.buffers[0], NULL, NULL, release_nothing, NULL,
    )
