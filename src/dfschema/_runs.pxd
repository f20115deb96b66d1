cimport cython
from libc.stdint cimport int64_t


cdef struct Run:
    int64_t start
    int64_t stop
    int64_t offset  # the position of `start` in the list


cdef class ColumnList:
    cdef Run* _runs
    cdef Py_ssize_t _count
    cdef Py_ssize_t _capacity
    cdef int64_t _length

    @cython.final
    cdef inline Run _run(self, Py_ssize_t i) noexcept:
        assert 0 <= i < self._count
        return self._runs[i]

    @cython.final
    cdef int _push(self, int64_t start, int64_t stop) except -1
    cdef int _extend(self, ids) except -1
    cdef Py_ssize_t _run_at(self, int64_t position) noexcept
    cdef int _copy_positions(self, int64_t start, int64_t stop, ColumnList into) except -1
    cdef int64_t _find(self, int64_t id) noexcept


@cython.final
cdef class ColumnSet(ColumnList):
    cdef int _sort_and_merge(self) except -1
    cdef int _cover(self, Run run) except -1
    cdef Py_ssize_t _first_ending_after(self, int64_t id) noexcept
    cdef int64_t _position_of_run(self, Run run) noexcept


cdef ColumnList checked_positions(runs, Py_ssize_t width)
