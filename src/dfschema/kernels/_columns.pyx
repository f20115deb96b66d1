# distutils: language = c++
"""Many columns of one length, with no Python object for any of them.

Each is a view of where its values lie: in a record batch, a block or a matrix. They leave as a
record batch or a block, through the Arrow C data interface. A block is columns of one type, end to
end in one array.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport atoi, calloc, free
from libc.string cimport memcpy, memset, strchr, strcmp
from libcpp.vector cimport vector

from dfschema._c_data cimport ArrowArray, ArrowSchema
from dfschema._runs cimport ColumnList, Run, checked_positions
from dfschema.kernels cimport _views
from dfschema.kernels._views cimport (
    BOOL, BORROWED, CODES, DECIMAL, DOUBLE, FLOAT, FRESH, INT32, INT64, Kind, OTHER, SHARED, TEXT,
    View, is_set, words_for,
)

import numpy as np
import pyarrow as pa

from dfschema.memory_limits import available_cores

include "_c_data.pxi"
include "_copying.pxi"
include "_nested.pxi"

cdef object INT64_TYPE = pa.int64()

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")[: _views.best_instruction_set() + 1]
cdef int instruction_set = _views.best_instruction_set()
_views.instruction_set = &instruction_set


def use_instruction_set(name):
    """One of `INSTRUCTION_SETS`, for tests. They all give the same bits."""
    global instruction_set
    instruction_set = INSTRUCTION_SETS.index(name)


cdef const int* chosen_instruction_set() noexcept:
    return &instruction_set


cdef int threads_for(int64_t cells) except -1:
    """A strip has no more than 2 ** 20 cells, and its operator keeps the other cores busy."""
    return 1 if cells <= 1 << 20 else min(available_cores(), cells >> 19)


cdef inline uint8_t* address(buffer) except? NULL:
    return <uint8_t*><uintptr_t>buffer.address


@cython.final
cdef class Columns:
    """Never changed once it is made. Views point into `owners`, and at the types in `typed`."""

    def __dealloc__(self):
        free(self.views)

    def __len__(self):
        return self.width

    @property
    def type(self):
        """The type of the first column."""
        if not self.width:
            raise ValueError("there are no columns")
        return type_at(self, 0)

    @property
    def may_have_nulls(self):
        cdef Py_ssize_t i
        for i in range(self.width):
            if self.views[i].validity != NULL or is_nested(&self.views[i]):
                return True
        return False

    @staticmethod
    def of_record(record):
        capsules = record.__arrow_c_array__()
        cdef const ArrowSchema* schema = exported_schema(capsules)
        cdef const ArrowArray* array = exported_array(capsules)
        types = record.schema
        # The exported schema is far larger than the few formats that views need of it.
        cdef dict formats = {}
        cdef bytes format = b""
        cdef Columns made = allocated(
            array.n_children, array.length, [capsules[1]], [types, formats]
        )
        for i in range(made.width):
            made.views[i] = view_of(array.children[i], schema.children[i], types, i)
            if strcmp(format, made.views[i].format):
                format = formats.setdefault(made.views[i].format, made.views[i].format)
            made.views[i].format = format
        return made

    @staticmethod
    def of_block(values, Py_ssize_t width, length=None):
        if length is None:
            if width <= 0:
                raise ValueError("a block without columns needs a length")
            length = len(values) // width
        if min(width, length) < 0 or len(values) != width * length:
            raise ValueError(f"{len(values)} values are not {width} columns of {length}")
        capsules, types = values.__arrow_c_array__(), values.type
        cdef View view = view_of(exported_array(capsules), exported_schema(capsules), types, -1)
        cdef Columns made = allocated(width, length, [capsules[1]], [types, capsules[0]])
        for i in range(width):
            made.views[i] = view
            view.offset += made.length
        return made

    @staticmethod
    def of_codes(codes, dictionary, Py_ssize_t width):
        """From a block of int32 places in `dictionary`, whose first string stands in for NULL.

        NULLs have a place too. The dictionary has no NULL, and 16 bytes to spare after its text.
        """
        cdef Columns made = Columns.of_block(codes, width), texts = Columns.of_block(dictionary, 1)
        cdef View entries = texts.views[0]
        cdef const uint32_t* places = <const uint32_t*>made.views[0].data + made.views[0].offset
        cdef uint32_t last = len(dictionary) - 1, signs = 0
        cdef int64_t i
        if codes.type != pa.int32() or entries.kind != TEXT or entries.offset or not texts.length:
            raise TypeError("expected int32 codes and a dictionary of strings")
        for i in range(width * made.length):
            signs |= (last - places[i]) | places[i]
        spare = dictionary.buffers()[2].size - (<const int32_t*>entries.data)[texts.length]
        if signs >> 31 or entries.validity != NULL or spare < TEXT_SLACK:
            raise ValueError("the codes do not fit their dictionary")
        made.typed += [dictionary, texts]
        cdef int32_t longest = longest_text(entries, texts.length)
        for i in range(width):
            made.views[i].kind, made.views[i].format = CODES, entries.format
            made.views[i].types, made.views[i].place = <void*>dictionary, -2
            made.views[i].entries, made.views[i].text = <const int32_t*>entries.data, entries.text
            made.views[i].longest = longest
        return made

    @staticmethod
    def of_matrix(matrix, const int64_t[::1] positions not None):
        """Some columns of a 2-D numpy array of numbers, borrowed if each is contiguous."""
        if matrix.ndim != 2 or matrix.dtype.kind not in "iuf" or not matrix.dtype.isnative:
            raise TypeError(f"cannot view {matrix.ndim} dimensions of {matrix.dtype}")
        cdef int64_t length = matrix.shape[0], width = matrix.shape[1], count = positions.shape[0]
        cdef int64_t down = matrix.strides[0], across = matrix.strides[1], i
        cdef const uint8_t* base = <const uint8_t*><uintptr_t>matrix.__array_interface__["data"][0]
        cdef vector[int64_t] starts = vector[int64_t](count)
        for i in range(count):
            if not 0 <= positions[i] < width:
                raise IndexError(f"position {positions[i]} is out of range for {width} columns")
            starts[i] = positions[i] * across
        cdef bint is_contiguous = (down == matrix.itemsize or length < 2) and matrix.flags.aligned
        data_type = pa.from_numpy_dtype(matrix.dtype)
        cdef Columns made = Columns.empty(data_type, count, 0 if is_contiguous else length)
        cdef int threads = threads_for(count * length)
        if is_contiguous:
            made.length, made.owners = length, [matrix]
            for i in range(count):
                made.views[i].data, made.views[i].ownership = base + starts[i], BORROWED
        elif count:
            with nogil:
                transpose(made.views, base, starts.data(), count, down, length, threads)
        return made

    @staticmethod
    def empty(data_type, Py_ssize_t width, int64_t length):
        """Room for columns of a fixed width, for a kernel to fill. They lie end to end."""
        cdef Columns typed = Columns.of_block(pa.nulls(0, data_type), 1)
        cdef View view = typed.views[0]
        if not view.bits or width < 0 or length < 0:
            raise ValueError(f"cannot make {width} columns of {length} values of {data_type}")
        cdef int64_t size = length * view.bits // 8 if view.bits > 1 else 8 * words_for(length), i
        room = pa.allocate_buffer(width * size + 8)
        cdef Columns made = allocated(width, length, [room], typed.typed)
        view.validity = NULL
        view.data, view.ownership = address(room), FRESH
        for i in range(width):
            made.views[i] = view
            view.data += size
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
        """A copy of the rows of each in turn. Their columns have the same types."""
        cdef Columns piece, first = pieces[0]
        cdef vector[Source] sources
        cdef Py_ssize_t i
        for piece in pieces:
            if piece.width != first.width:
                raise ValueError("the pieces differ in width")
            for i in range(first.width):
                if layout_of(&piece.views[i]) != layout_of(&first.views[i]):
                    raise ValueError("the pieces differ in their types")
            sources.push_back(Source(piece.views, all_rows(piece.length)))
        cdef Columns made = assembled(first, sources, flat_columns(first), True)
        for start, stop in nested_runs(first, made.length):
            blocks = [each.select([(start, stop)]).stack() for each in pieces]
            adopt(made, start, stop, joined_blocks(blocks, stop - start))
        return made

    def select(self, runs):
        """The columns in a `ColumnList` of positions, or in half-open runs of them."""
        cdef ColumnList positions = checked_positions(runs, self.width)
        cdef Columns made = allocated(positions._length, self.length, self.owners, self.typed)
        cdef Run run
        for run in positions._runs[: positions._count]:
            size = (run.stop - run.start) * sizeof(View)
            memcpy(made.views + run.offset, self.views + run.start, size)
        return made

    def slice(self, int64_t start, int64_t stop):
        if not 0 <= start <= stop <= self.length:
            raise IndexError(f"rows ({start}, {stop}) are out of range for {self.length}")
        cdef Columns made = self.copy()
        made.length = stop - start
        for i in range(made.width):
            made.views[i].offset += start
        return made

    def take(self, rows):
        """These rows: an Arrow array of 64-bit numbers, in which NULL gives NULLs."""
        cdef Selection chosen = Selection(rows, self.length)
        if chosen.rows.numbers == NULL and chosen.rows.count == self.length:
            return self
        cdef vector[Source] sources
        sources.push_back(Source(self.views, chosen.rows))
        cdef Columns made = assembled(self, sources, flat_columns(self), False)
        for start, stop in nested_runs(self, made.length):
            adopt(made, start, stop, block_of(self, start, stop, rows))
        return made

    def transposed(self):
        """A column for each row. They have one type."""
        self.check_uniform()
        if self.views[0].kind == CODES or self.views[0].bits not in (8, 16, 32, 64):
            cells = np.add.outer(np.arange(self.length), np.arange(self.width) * self.length)
            return Columns.of_block(self.stack().take(cells.ravel()), self.length, self.width)
        cdef Columns made = Columns.empty(self.type, self.length, self.width)
        cdef int64_t size = 8 * words_for(made.length), i
        cdef uint8_t* bitmaps
        if self.may_have_nulls:
            made.owners.append(pa.allocate_buffer(made.width * size + 8))
            bitmaps = address(made.owners[1])
            memset(bitmaps, 255, made.width * size)
            for i in range(made.width):
                made.views[i].validity = bitmaps + i * size
        cdef int threads = threads_for(self.width * self.length)
        if made.width:
            with nogil:
                transpose_views(made.views, self.views, made.width, made.length, threads)
        return made

    def cells(self, numbers):
        """What `stack().take(numbers)` gives, without stacking them for a few cells."""
        self.check_uniform()
        cdef Selection chosen = Selection(numbers, self.width * self.length)
        cdef int64_t i, cell, count = chosen.rows.count
        if chosen.rows.numbers == NULL or 12 * count > self.width * self.length or (
            not self.length or is_nested(self.views)
        ):
            return self.stack().take(numbers)
        # Each cell is a column of one row.
        cdef Columns picked = allocated(count, 1, self.owners, self.typed)
        cdef uint8_t[1] nothing = [0]
        for i in range(count):
            cell = -1
            if is_set(chosen.rows.validity, chosen.rows.offset + i):
                cell = chosen.rows.numbers[i]
            picked.views[i] = self.views[max(cell, 0) // self.length]
            picked.views[i].offset += max(cell, 0) % self.length
            picked.views[i].ownership = BORROWED
            if cell < 0:
                picked.views[i].offset, picked.views[i].validity = 0, &nothing[0]
        return picked.stack() if count else pa.nulls(0, self.type)

    def contenders(self, const int32_t[::1] groups):
        """Ascending cells that include the first with each value in each column and group.

        None unless that leaves few. `groups` has a number for each row, or is None.
        """
        self.check_uniform()
        cdef const int32_t* numbers = NULL
        if not self.length or self.width >= 1 << 27:
            return None
        if groups is not None:
            if groups.shape[0] != self.length:
                raise ValueError("each row needs a group")
            numbers = &groups[0]
        cdef vector[int64_t] cells
        cdef size_t most = self.width * self.length // 16
        cdef bint are_few
        with nogil:
            are_few = list_contenders(self.views, self.width, self.length, numbers, most, cells)
        if not are_few or cells.empty():
            return None
        return np.frombuffer((<char*>cells.data())[: 8 * cells.size()], np.int64)

    def stack(self, rows=None, bint encoded=False):
        """As one block, of all their rows or else of `rows`. They have one type.

        Values that lie end to end already are not copied. With `encoded`, it may be a dictionary.
        """
        self.check_uniform()
        cdef View* first = self.views
        if self.width == 1 and rows is None and first.kind != CODES and first.ownership != BORROWED:
            return imported(first, self.length, type_at(self, 0), self.owners)
        if is_nested(first):
            return stack_nested(self, rows)
        cdef Selection chosen = Selection(rows, self.length)
        return stacked(self, chosen.rows, encoded)

    def column(self, Py_ssize_t position, bint encoded=False):
        if not 0 <= position < self.width:
            raise IndexError(f"position {position} is out of range for {self.width} columns")
        return self.select([(position, position + 1)]).stack(None, encoded)

    def has_type(self, data_type):
        """Whether every column has."""
        capsule = data_type.__arrow_c_schema__()
        cdef const ArrowSchema* schema = exported_schema((capsule,))
        cdef const View* view
        cdef int bits = value_bits(schema)
        cdef int layout = -1 if kind_of(schema, bits) == TEXT else bits
        for i in range(self.width):
            view = &self.views[i]
            if i and view.format == self.views[i - 1].format:
                continue
            if strcmp(view.format, schema.format) or layout_of(view) != layout:
                return False
            if is_nested(view) and type_at(self, i) != data_type:
                return False
        return True

    def nested_blocks(self):
        """The columns that are neither text nor of a fixed width."""
        return [block_of(self, start, stop, None) for start, stop in nested_runs(self, self.length)]

    def widest_text(self):
        """A bound on the bytes of the strings in any row."""
        cdef int64_t total = 0, i
        for i in range(self.width):
            if layout_of(&self.views[i]) < 0:
                total += longest_text(self.views[i], self.length)
        return total

    def text_bytes(self):
        """The bytes of the strings in each row."""
        sizes = np.zeros(self.length + 1, np.int64)
        cdef int64_t[::1] own = sizes
        for i in range(self.width):
            if layout_of(&self.views[i]) < 0:
                add_text_sizes(self.views[i], self.length, &own[0])
        return sizes[: self.length]

    def nans_as_nulls(self):
        """For columns of floats that have no NULLs."""
        self.check_uniform()
        if self.views[0].kind not in (FLOAT, DOUBLE) or self.may_have_nulls:
            raise TypeError("expected floats without NULLs")
        cdef Columns made = self.copy()
        room = pa.allocate_buffer(8 * self.width * words_for(self.length) + 8)
        made.owners = [self.owners, room]
        cdef uint64_t* words = <uint64_t*>address(room)
        cdef int threads = threads_for(self.width * self.length)
        with nogil:
            mark_nans(made.views, made.width, made.length, words, threads)
        return made

    def write_nans(self):
        """Writes NaN under each NULL, in columns of floats that nothing else will read."""
        self.check_uniform()
        for i in range(self.width):
            if self.views[i].kind not in (FLOAT, DOUBLE) or self.views[i].ownership != FRESH:
                raise TypeError("expected floats that were just computed")
        cdef int threads = threads_for(self.width * self.length)
        with nogil:
            write_nans(self.views, self.width, self.length, threads)

    def fresh_buffer(self):
        """Their values, if the query computed them end to end, so that it may hand them over."""
        for i in range(self.width):
            if self.views[i].ownership != FRESH or self.views[i].kind != self.views[0].kind:
                return None
        if not self.width or not is_end_to_end(self):
            return None
        size = self.views[0].bits // 8
        start = <uintptr_t>self.views[0].data + self.views[0].offset * size
        return Memory(start, self.width * self.length * size, self.owners)

    def to_record(self, schema):
        """`schema` has their types. Only codes and borrowed memory are copied."""
        if len(schema) != self.width:
            raise ValueError(f"{self.width} columns cannot have {len(schema)} fields")
        cdef Columns plain = exportable(self)
        cdef Export* export = new_export(self.width, plain.owners)
        cdef ArrowArray root = ArrowArray(
            self.length, 0, 0, 1, self.width, &export.root_buffers[0], export.children, NULL,
            release_export, export,
        )
        for i in range(self.width):
            describe(&export.columns[i], &plain.views[i], self.length)
        return pa.RecordBatch._import_from_c(<uintptr_t>&root, schema)

    cdef Columns copy(self):
        cdef Columns made = allocated(self.width, self.length, self.owners, self.typed)
        memcpy(made.views, self.views, self.width * sizeof(View))
        return made

    cdef int check_uniform(self) except -1:
        cdef Py_ssize_t i
        if not self.width:
            raise ValueError("there are no columns")
        cdef int layout = layout_of(self.views)
        for i in range(1, self.width):
            if layout_of(&self.views[i]) != layout or (
                layout > 0 and self.views[i].kind != self.views[0].kind
            ):
                raise ValueError("the columns differ in their types")
        return 0


class Memory:
    """Bytes that numpy may write to."""

    def __init__(self, address, size, owner):
        self.owner = owner
        self.__array_interface__ = {
            "data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3
        }


cdef inline int layout_of(const View* view) noexcept nogil:
    """The bits of a value, 0 for a nested one, or -1 for text."""
    return -1 if view.kind == TEXT or view.kind == CODES else view.bits


cdef type_at(Columns columns, Py_ssize_t position):
    cdef View* view = &columns.views[position]
    if view.place == -1:
        return <object>view.types
    return (<object>view.types if view.place < 0 else (<object>view.types).field(view.place)).type


cdef Columns allocated(Py_ssize_t width, int64_t length, list owners, list typed):
    cdef Columns made = Columns.__new__(Columns)
    made.views = <View*>calloc(width + 1, sizeof(View))
    if made.views == NULL:
        raise MemoryError
    made.width, made.length, made.owners, made.typed = width, length, owners, typed
    return made
