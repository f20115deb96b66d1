cimport cython
from libc.stdint cimport int64_t

from dfschema.kernels._views cimport View


@cython.final
cdef class Columns:
    cdef View* views
    cdef Py_ssize_t width
    cdef readonly int64_t length
    cdef list owners, typed

    cdef Columns copy(self)
    cdef int check_uniform(self) except -1


cdef const int* chosen_instruction_set() noexcept
cdef int threads_for(int64_t cells) except -1
