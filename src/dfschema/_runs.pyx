"""Lists and sets of column ids, stored as runs of consecutive ids.

Costs are in runs: the 100,000 columns of one scan are one run.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.number cimport PyNumber_AsSsize_t
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport qsort

# Far beyond any query, and small enough that no sum of ids or lengths overflows.
cdef int64_t ID_LIMIT = 1LL << 40
cdef int RUNS_IN_REPR = 8


@cython.auto_pickle(False)
cdef class ColumnList:
    """An immutable sequence of ids, in any order, with repeats allowed."""

    def __cinit__(self, ids=None):
        if ids is not None:
            self._extend(ids)

    def __dealloc__(self):
        PyMem_Free(self._runs)

    @classmethod
    def from_runs(cls, runs):
        """From half-open `(start, stop)` pairs."""
        cdef ColumnList result = ColumnList.__new__(ColumnList)
        for start, stop in runs:
            result._push(start, stop)
        return result if cls is ColumnList else cls(result)

    @classmethod
    def concat(cls, parts):
        """All the ids of `parts`: for lists in order, for sets their union."""
        cdef ColumnList result = ColumnList.__new__(ColumnList)
        for part in parts:
            result._extend(part)
        return result if cls is ColumnList else cls(result)

    @classmethod
    def of_numbers(cls, const int64_t[:] numbers not None):
        """From an array, with no Python object for a number."""
        cdef ColumnList result = ColumnList.__new__(ColumnList)
        cdef Py_ssize_t i
        for i in range(numbers.shape[0]):
            result._push(numbers[i], min(numbers[i], ID_LIMIT) + 1)
        return result if cls is ColumnList else cls(result)

    cdef int _extend(self, ids) except -1:
        cdef ColumnList other
        cdef Py_ssize_t i
        cdef int64_t id
        if isinstance(ids, ColumnList):
            other = ids
            for i in range(other._count):
                self._push(other._run(i).start, other._run(i).stop)
        elif type(ids) is range and ids.step == 1:
            self._push(ids.start, ids.stop)
        else:
            for id in ids:
                self._push(id, min(id, ID_LIMIT) + 1)
        return 0

    @cython.final
    cdef int _push(self, int64_t start, int64_t stop) except -1:
        cdef Run* grown
        if start < 0 or start >= ID_LIMIT or stop > ID_LIMIT:
            raise ValueError(f"column id {start} is out of range")
        if start >= stop:
            return 0
        if self._count and self._run(self._count - 1).stop == start:
            self._runs[self._count - 1].stop = stop
        else:
            if self._count == self._capacity:
                grown = <Run*> PyMem_Realloc(self._runs, (2 * self._capacity + 2) * sizeof(Run))
                if grown == NULL:
                    raise MemoryError
                self._runs = grown
                self._capacity = 2 * self._capacity + 2
            assert self._count < self._capacity
            self._runs[self._count] = Run(start, stop, self._length)
            self._count += 1
        self._length += stop - start
        return 0

    cdef Py_ssize_t _run_at(self, int64_t position) noexcept:
        cdef Py_ssize_t low = 0, high = self._count - 1, middle
        while low < high:
            middle = (low + high + 1) // 2
            if self._run(middle).offset <= position:
                low = middle
            else:
                high = middle - 1
        return low

    cdef int _copy_positions(self, int64_t start, int64_t stop, ColumnList into) except -1:
        cdef Py_ssize_t i
        cdef Run run
        if stop > self._length:
            raise IndexError(f"position {stop - 1} is out of range")
        if start >= stop:
            return 0
        for i in range(self._run_at(start), self._count):
            run = self._run(i)
            if run.offset >= stop:
                break
            into._push(
                run.start + max(start - run.offset, 0),
                min(run.stop, run.start + stop - run.offset),
            )
        return 0

    cdef int64_t _find(self, int64_t id) noexcept:
        cdef Py_ssize_t i
        for i in range(self._count):
            if self._run(i).start <= id < self._run(i).stop:
                return self._run(i).offset + id - self._run(i).start
        return -1

    def runs(self):
        """The half-open `(start, stop)` pairs, in order."""
        return [(self._run(i).start, self._run(i).stop) for i in range(self._count)]

    def each_run(self):
        """`runs`, one at a time: thousands of pairs at once would set off the collector."""
        cdef Py_ssize_t i
        for i in range(self._count):
            yield self._run(i).start, self._run(i).stop

    def numbers(self):
        """The ids as the bytes of 64-bit integers, for `numpy.frombuffer`."""
        result = bytearray(8 * self._length)
        cdef int64_t* numbers = <int64_t*><char*>result
        cdef int64_t id
        cdef Run run
        for run in self._runs[: self._count]:
            for id in range(run.start, run.stop):
                numbers[run.offset + id - run.start] = id
        return result

    def places_in_order(self):
        """The positions of its ids, from the least id to the greatest. It has no id twice."""
        cdef ColumnList ordered = ColumnList(self), result = ColumnList.__new__(ColumnList)
        cdef Run run
        qsort(ordered._runs, ordered._count, sizeof(Run), _by_start)
        for run in ordered._runs[: ordered._count]:
            result._push(run.offset, run.offset + run.stop - run.start)
        return result

    def index(self, int64_t id):
        """The first position of `id`."""
        cdef int64_t position = self._find(id)
        if position < 0:
            raise ValueError(f"column id {id} is absent")
        return position

    def take(self, ColumnList positions not None):
        """The list of the ids at `positions`."""
        cdef ColumnList result = ColumnList.__new__(ColumnList)
        cdef Py_ssize_t i
        for i in range(positions._count):
            self._copy_positions(positions._run(i).start, positions._run(i).stop, result)
        return result

    def positions_in(self, ColumnSet ids not None):
        """The set of the positions that hold one of `ids`."""
        return _overlaps(self, ids, True)

    def __len__(self):
        return self._length

    def __contains__(self, int64_t id):
        return self._find(id) >= 0

    def __iter__(self):
        cdef Py_ssize_t i
        cdef int64_t id
        for i in range(self._count):
            for id in range(self._run(i).start, self._run(i).stop):
                yield id

    def __getitem__(self, key):
        cdef ColumnList result
        cdef int64_t position
        cdef Run run
        if isinstance(key, slice):
            start, stop, step = key.indices(self._length)
            if step != 1:
                raise ValueError("column ids are sliced without a step")
            result = ColumnList.__new__(ColumnList)
            self._copy_positions(start, stop, result)
            return result
        position = key
        if position < 0:
            position += self._length
        if not 0 <= position < self._length:
            raise IndexError(f"position {key} is out of range")
        run = self._run(self._run_at(position))
        return run.start + position - run.offset

    def __add__(self, ColumnList other not None):
        cdef ColumnList result = ColumnList(self)
        result._extend(other)
        return result

    def __eq__(self, other):
        return isinstance(other, ColumnList) and _same_runs(self, other)

    def __hash__(self):
        cdef uint64_t mixed = 0
        cdef Py_ssize_t i
        for i in range(self._count):
            mixed = (mixed * 1000003 + self._run(i).start) * 1000003 + self._run(i).stop
        return <Py_hash_t> (mixed >> 1)

    def __reduce__(self):
        return _unpickle, (type(self), self.runs())

    def __repr__(self):
        parts = []
        for i in range(min(self._count, RUNS_IN_REPR)):
            start, last = self._run(i).start, self._run(i).stop - 1
            parts.append(f"{start}" if start == last else f"{start}..{last}")
        if self._count > RUNS_IN_REPR:
            parts.append("…")
        return f"{type(self).__name__}({', '.join(parts)})"


@cython.final
@cython.auto_pickle(False)
cdef class ColumnSet(ColumnList):
    """An immutable set of ids, which is also the list of them in ascending order."""

    def __cinit__(self, ids=None):
        cdef Py_ssize_t i
        for i in range(1, self._count):
            if self._run(i).start < self._run(i - 1).stop:
                self._sort_and_merge()
                break

    cdef int _sort_and_merge(self) except -1:
        cdef Py_ssize_t i, count = self._count
        qsort(self._runs, count, sizeof(Run), _by_start)
        # In place: merging never writes ahead of the run being read.
        self._count = self._length = 0
        for i in range(count):
            assert self._count <= i < self._capacity
            self._cover(self._runs[i])
        return 0

    cdef int _cover(self, Run run) except -1:
        """Adds a run that starts no earlier than the last one."""
        if self._count:
            return self._push(max(run.start, self._run(self._count - 1).stop), run.stop)
        return self._push(run.start, run.stop)

    cdef Py_ssize_t _first_ending_after(self, int64_t id) noexcept:
        cdef Py_ssize_t low = 0, high = self._count, middle
        while low < high:
            middle = (low + high) // 2
            if self._run(middle).stop > id:
                high = middle
            else:
                low = middle + 1
        return low

    cdef int64_t _find(self, int64_t id) noexcept:
        cdef Py_ssize_t i = self._first_ending_after(id)
        if i == self._count or self._run(i).start > id:
            return -1
        return self._run(i).offset + id - self._run(i).start

    cdef int64_t _position_of_run(self, Run run) noexcept:
        """Where `run` starts in this set, or -1 unless all of it is here."""
        cdef Py_ssize_t i = self._first_ending_after(run.start)
        if i == self._count or self._run(i).start > run.start or self._run(i).stop < run.stop:
            return -1
        return self._run(i).offset + run.start - self._run(i).start

    def positions_of(self, ColumnList ids not None):
        """The list of the positions of `ids`, which must all be here."""
        cdef ColumnList result = ColumnList.__new__(ColumnList)
        cdef Py_ssize_t i
        cdef int64_t position
        for i in range(ids._count):
            position = self._position_of_run(ids._run(i))
            if position < 0:
                raise ValueError(f"{ColumnSet(ids) - self!r} are absent")
            result._push(position, position + ids._run(i).stop - ids._run(i).start)
        return result

    def issubset(self, ColumnSet other not None):
        cdef Py_ssize_t i
        for i in range(self._count):
            if other._position_of_run(self._run(i)) < 0:
                return False
        return True

    def isdisjoint(self, ColumnSet other not None):
        cdef Py_ssize_t i, j
        for i in range(self._count):
            j = other._first_ending_after(self._run(i).start)
            if j < other._count and other._run(j).start < self._run(i).stop:
                return False
        return True

    def __or__(self, ColumnSet other not None):
        cdef ColumnSet result = ColumnSet.__new__(ColumnSet)
        cdef Py_ssize_t i = 0, j = 0
        while i < self._count or j < other._count:
            if j == other._count or (
                i < self._count and self._run(i).start <= other._run(j).start
            ):
                result._cover(self._run(i))
                i += 1
            else:
                result._cover(other._run(j))
                j += 1
        return result

    def __and__(self, ColumnSet other not None):
        return _overlaps(self, other, False)

    def __sub__(self, ColumnSet other not None):
        cdef ColumnSet result = ColumnSet.__new__(ColumnSet)
        cdef Py_ssize_t i, j
        cdef int64_t start, stop
        for i in range(self._count):
            start, stop = self._run(i).start, self._run(i).stop
            for j in range(other._first_ending_after(start), other._count):
                if other._run(j).start >= stop:
                    break
                result._push(start, other._run(j).start)
                start = other._run(j).stop
            result._push(start, stop)
        return result


cdef ColumnList checked_positions(runs, Py_ssize_t width):
    """A `ColumnList`, or half-open `(start, stop)` pairs, as positions among `width` columns."""
    cdef ColumnList result
    cdef Py_ssize_t start, stop, i
    if isinstance(runs, ColumnList):
        result = runs
        for i in range(result._count):
            _check_run(result._run(i).start, result._run(i).stop, width)
        return result
    result = ColumnList.__new__(ColumnList)
    for first, last in runs:
        start, stop = PyNumber_AsSsize_t(first, IndexError), PyNumber_AsSsize_t(last, IndexError)
        _check_run(start, stop, width)
        result._push(start, stop)
    return result


cdef inline int _check_run(int64_t start, int64_t stop, int64_t width) except -1:
    if not 0 <= start <= stop <= width:
        raise IndexError(f"run ({start}, {stop}) is out of range for {width} columns")
    return 0


cdef bint _same_runs(ColumnList left, ColumnList right) noexcept:
    cdef Py_ssize_t i
    if left._count != right._count:
        return False
    for i in range(left._count):
        if left._run(i).start != right._run(i).start or left._run(i).stop != right._run(i).stop:
            return False
    return True


cdef int _by_start(const void* left, const void* right) noexcept nogil:
    cdef int64_t gap = (<const Run*> left).start - (<const Run*> right).start
    return (gap > 0) - (gap < 0)


def _unpickle(cls, runs):
    return cls.from_runs(runs)


cdef ColumnSet _overlaps(ColumnList listed, ColumnSet ids, bint as_positions):
    """The members of `listed` that are among `ids`, or their positions. Those must ascend."""
    cdef ColumnSet result = ColumnSet.__new__(ColumnSet)
    cdef Py_ssize_t i, j
    cdef int64_t shift
    cdef Run run
    for i in range(listed._count):
        run = listed._run(i)
        shift = run.offset - run.start if as_positions else 0
        for j in range(ids._first_ending_after(run.start), ids._count):
            if ids._run(j).start >= run.stop:
                break
            result._push(
                max(run.start, ids._run(j).start) + shift, min(run.stop, ids._run(j).stop) + shift
            )
    return result
