# distutils: language = c++
"""Encodes column chunks without the GIL. This checks the arguments; `chunks.h` does the work."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdint cimport int32_t, int64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from dfschema.kernels._columns cimport Columns
from dfschema.kernels._views cimport OTHER, View

cdef extern from "dfschema/sinks/parquet/chunks.h" namespace "dfschema" nogil:
    struct Leaf:
        int32_t fixed_size

    cppclass Chunk:
        int64_t size, plain_size

    cppclass Encoder:
        string pages
        vector[Chunk] chunks
        void add(const View&, int64_t length, Leaf) except +

        @staticmethod
        void describe(string&, const Chunk&, Leaf, string name, int64_t rows, int64_t at) except +


@cython.final
cdef class EncodedColumns:
    """Some columns of a row group. As a buffer, it is their pages until it encodes others."""

    cdef Encoder encoder
    cdef const int32_t[:, ::1] leaves
    cdef int64_t rows

    def encode(self, Columns columns not None, const int32_t[:, ::1] leaves not None):
        """`leaves` has the physical type of each, its fixed size, and whether it is required."""
        cdef Py_ssize_t i
        cdef int64_t bits = 0
        if leaves.shape[0] != columns.width or leaves.shape[1] != 3:
            raise ValueError("each column needs a leaf")
        for i in range(columns.width):
            is_flat = columns.views[i].kind != OTHER or columns.views[i].format[0] == c"n"
            if not is_flat or not 0 <= leaves[i, 1] <= 16:
                raise TypeError("a column is not flat")
            bits += columns.views[i].bits * columns.length + 1024
        self.leaves, self.rows = leaves, columns.length
        self.encoder.pages.clear()
        self.encoder.chunks.clear()
        self.encoder.pages.reserve(bits // 7)
        with nogil:
            for i in range(columns.width):
                self.encoder.add(columns.views[i], self.rows, (<const Leaf*>&leaves[i, 0])[0])

    def __getbuffer__(self, Py_buffer* view, int flags):
        cdef char* pages = <char*>self.encoder.pages.data()
        PyBuffer_FillInfo(view, self, pages, self.encoder.pages.size(), True, flags)

    def described(self, list names not None, int64_t offset):
        """Their entries in the footer, if the pages start at `offset`, and their plain size."""
        cdef string out
        cdef int64_t plain_size = 0
        if len(names) != <Py_ssize_t>self.encoder.chunks.size():
            raise ValueError("each column needs a name")
        for i in range(len(names)):
            chunk, leaf = &self.encoder.chunks[i], <const Leaf*>&self.leaves[i, 0]
            Encoder.describe(out, chunk[0], leaf[0], names[i].encode(), self.rows, offset)
            offset += chunk.size
            plain_size += chunk.plain_size
        return out, plain_size
