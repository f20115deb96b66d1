# cython: auto_pickle=False
"""The compiled half of DFSchema: slices over shared chunks, and lookups by name.

The design of the name index follows Apache DataFusion's. The parts, from the bottom up, are the
included files; they make one module so that a lookup inlines from the call to the comparison.
"""

cimport cython
from cpython.number cimport PyNumber_AsSsize_t
from cpython.object cimport PyTypeObject
from libc.stdint cimport uint64_t

from types import MethodDescriptorType

import pyarrow as pa

include "schema/_names.pxi"
include "schema/_references.pxi"
include "schema/_chunks.pxi"
include "schema/_slices.pxi"
include "schema/_export.pxi"
include "schema/_views.pxi"

cdef enum:
    SCAN_MAX = 8
    UNDECIDED = -1

LINEAR_NAME_SCAN_MAX = SCAN_MAX

cdef dict NO_METADATA = {}

cdef enum SearchOption:
    IGNORE_CASE = 1
    FIRST_ONLY = 2
    NO_INDEX = 4

cdef struct Hits:
    Py_ssize_t count
    Py_ssize_t last
    Py_ssize_t unqualified_count
    Py_ssize_t last_unqualified


cdef inline void tally(Hits* hits, Py_ssize_t position, bint unqualified) noexcept:
    hits.count += 1
    hits.last = position
    if unqualified:
        hits.unqualified_count += 1
        hits.last_unqualified = position


@cython.no_gc_clear
cdef class SchemaBase:
    """DFSchema's storage and its hot methods. The subclass words the errors, in `_unresolved`."""

    cdef tuple slices
    cdef Py_ssize_t width
    cdef dict key_values  # Shared between schemas, so never changed and never handed out.
    cdef object arrow  # What `to_arrow` gave.
    cdef readonly tuple functional_dependencies

    def __cinit__(self):
        self.functional_dependencies = ()
        self.slices = ()
        self.key_values = NO_METADATA

    # Searching

    @cython.final
    cdef int search(self, qualifier, name, int options, Hits* hits, list found) except -1:
        """The walk behind every lookup: tallies the matches, and lists them if given a list."""
        check_name(name)
        check_qualifier(qualifier)
        cdef bint ignore_case = options & IGNORE_CASE
        cdef bint scan = self.width <= SCAN_MAX or options & NO_INDEX
        cdef uint64_t name_hash = 0 if scan else folded_hash(name)
        cdef void* probed = NULL
        cdef Py_ssize_t i, at, head = END
        cdef Slice piece
        hits[0] = Hits(0, 0, 0, 0)
        for i in range(len(self.slices)):
            piece = <Slice>self.slices[i]
            # Neighbours are often cuts of one chunk, which need one probe between them.
            if not scan and <void*>piece.chunk != probed:
                head = piece.chunk.chain_head(name, name_hash)
                probed = <void*>piece.chunk
            at = piece.start if scan else head
            while at < piece.stop:
                if at >= piece.start and same_name(piece.chunk.names[at], name, ignore_case):
                    actual = piece.qualifier_at(at)
                    if qualifies(qualifier, actual, ignore_case):
                        tally(hits, piece.in_schema(at), actual is None)
                        if options & FIRST_ONLY:
                            return 0
                        if found is not None:
                            found.append(hits.last)
                at = at + 1 if scan else piece.chunk.next_in_chain(at)
        return 0

    @cython.final
    cdef inline Py_ssize_t shortcut(self, qualifier, name) noexcept:
        """Settles the usual lookup with one comparison: one indexed slice, and no repeated name.

        Gives the only position with this name in any case, END if there is none, or UNDECIDED.
        """
        if len(self.slices) != 1 or not (PyUnicode_Check(name) and is_qualifier(qualifier)):
            return UNDECIDED
        cdef Slice piece = <Slice>self.slices[0]
        if piece.chunk.slots == NULL:
            return UNDECIDED
        cdef Py_ssize_t at = piece.chunk.likely_head(folded_hash(name))
        if at == END:
            return END
        if (
            piece.start <= at < piece.stop
            and piece.chunk.next_in_chain(at) == END
            and same_name(piece.chunk.names[at], name, False)
            and (qualifier is None or qualifies(qualifier, piece.qualifier_at(at), False))
        ):
            return at - piece.start
        return UNDECIDED

    @cython.final
    cdef list matches(self, qualifier, name, bint case_sensitive):
        cdef Hits hits
        cdef list found = []
        self.search(qualifier, name, 0 if case_sensitive else IGNORE_CASE, &hits, found)
        if case_sensitive or hits.count < 2:
            return found
        # Within one relation, the exact spelling hides those that differ from it by case.
        exact = {i for i in found if same_name(self.name_at(i), name, False)}
        settled = {self.qualifier_at(i) for i in exact}
        return [i for i in found if i in exact or self.qualifier_at(i) not in settled]

    @cython.final
    cdef inline bint contains(self, qualifier, name, bint case_sensitive) except -1:
        cdef Hits hits
        cdef int options = FIRST_ONLY if case_sensitive else FIRST_ONLY | IGNORE_CASE
        self.search(qualifier, name, options, &hits, None)
        return hits.count > 0

    @cython.final
    cdef Py_ssize_t position_of(self, qualifier, name, bint case_sensitive) except -1:
        cdef Hits hits
        cdef Py_ssize_t only = self.shortcut(qualifier, name)
        if only != UNDECIDED and only != END:
            return only
        self.search(qualifier, name, 0 if case_sensitive else IGNORE_CASE, &hits, None)
        if hits.count > 1 and not case_sensitive:
            hits = Hits(0, 0, 0, 0)
            for position in self.matches(qualifier, name, False):
                tally(&hits, position, self.qualifier_at(position) is None)
        if hits.count == 1:
            return hits.last
        if hits.unqualified_count == 1:
            return hits.last_unqualified
        found = self.matches(qualifier, name, case_sensitive)
        raise self._unresolved(as_qualifier(qualifier), name, found)

    def resolve(self, name, qualifier=None, *, bint case_sensitive=True):
        """The position of the one field that a name stands for.

        A bare name with several matches takes the unqualified one, if there is exactly one.
        Raises FieldNotFoundError or AmbiguousReferenceError.
        """
        return self.position_of(qualifier, name, case_sensitive)

    def resolve_many(self, names, qualifier=None, *, bint case_sensitive=True):
        """`resolve` for each name, in one call."""
        if isinstance(names, str):
            raise TypeError("expected an iterable of names, not one str")
        check_qualifier(qualifier)
        return [self.position_of(qualifier, name, case_sensitive) for name in names]

    def index_of_column_by_name(self, qualifier, name, *, bint case_sensitive=True):
        """The first matching position, or None. A qualifier of None matches any."""
        cdef Hits hits
        cdef Py_ssize_t only = self.shortcut(qualifier, name)
        if only != UNDECIDED:
            return None if only == END else <object>only
        if not case_sensitive:
            found = self.matches(qualifier, name, False)
            return found[0] if found else None
        self.search(qualifier, name, FIRST_ONLY, &hits, None)
        return <object>hits.last if hits.count else None

    def index_of_column(self, Column column not None, *, bint case_sensitive=True):
        """`resolve` for a Column."""
        return self.position_of(column.qualifier, column.name, case_sensitive)

    def field_with_name(self, qualifier, name, *, bint case_sensitive=True):
        """The field that `resolve` finds."""
        return self.field_at(self.position_of(qualifier, name, case_sensitive))

    def field_with_qualified_name(self, qualifier not None, name, *, bint case_sensitive=True):
        """The field that `resolve` finds under a qualifier."""
        return self.field_at(self.position_of(qualifier, name, case_sensitive))

    def field_with_unqualified_name(self, name, *, bint case_sensitive=True):
        """The field that `resolve` finds for a bare name."""
        return self.field_at(self.position_of(None, name, case_sensitive))

    def qualified_field_with_unqualified_name(self, name, *, bint case_sensitive=True):
        """The qualifier and field that `resolve` finds for a bare name."""
        cdef Py_ssize_t position = self.position_of(None, name, case_sensitive)
        return self.qualifier_at(position), self.field_at(position)

    def fields_with_unqualified_name(self, name, *, bint case_sensitive=True):
        """Every field of this name, in field order."""
        return [self.field_at(i) for i in self.matches(None, name, case_sensitive)]

    def qualified_fields_with_unqualified_name(self, name, *, bint case_sensitive=True):
        """The qualifier and field of every match, in field order."""
        found = self.matches(None, name, case_sensitive)
        return [(self.qualifier_at(i), self.field_at(i)) for i in found]

    def columns_with_unqualified_name(self, name, *, bint case_sensitive=True):
        """The Column of every match, in field order."""
        found = self.matches(None, name, case_sensitive)
        return [Column(self.qualifier_at(i), self.name_at(i)) for i in found]

    def has_column(self, Column column not None, *, bint case_sensitive=True):
        """Whether any field matches the Column."""
        return self.contains(column.qualifier, column.name, case_sensitive)

    def has_column_with_qualified_name(self, qualifier not None, name, *, bint case_sensitive=True):
        """Whether any field has this name under a matching qualifier."""
        return self.contains(qualifier, name, case_sensitive)

    def has_column_with_unqualified_name(self, name, *, bint case_sensitive=True):
        """Whether any field has this name, whatever its qualifier."""
        return self.contains(None, name, case_sensitive)

    def __contains__(self, column):
        if isinstance(column, Column):
            return self.contains((<Column>column).qualifier, (<Column>column).name, True)
        return self.contains(None, column, True)

    @property
    def is_indexed(self):
        """Whether any of the schema's chunks has built its name index."""
        return index_bytes(self) > 0

    # Reading by position

    @cython.final
    cdef Slice slice_at(self, Py_ssize_t position):
        if not 0 <= position < self.width:
            raise IndexError(f"position {position} is out of range for {self.width} fields")
        cdef Py_ssize_t middle, low = 0, high = len(self.slices)
        while high - low > 1:
            middle = (low + high) // 2
            if (<Slice>self.slices[middle]).offset <= position:
                low = middle
            else:
                high = middle
        return <Slice>self.slices[low]

    @cython.final
    cdef name_at(self, Py_ssize_t position):
        cdef Slice piece = self.slice_at(position)
        return piece.chunk.names[piece.in_chunk(position)]

    @cython.final
    cdef TableReference qualifier_at(self, Py_ssize_t position):
        cdef Slice piece = self.slice_at(position)
        return piece.qualifier_at(piece.in_chunk(position))

    @cython.final
    cdef field_at(self, Py_ssize_t position):
        cdef Slice piece = self.slice_at(position)
        return piece.field(piece.in_chunk(position))

    @cython.final
    cdef Py_ssize_t from_either_end(self, position) except? -1:
        cdef Py_ssize_t i = PyNumber_AsSsize_t(position, IndexError)
        return i + self.width if -self.width <= i < 0 else i

    def __len__(self):
        return self.width

    def field(self, position):
        """The Arrow field at a position. Negative positions count from the end."""
        return self.field_at(self.from_either_end(position))

    def qualified_field(self, position):
        """The qualifier and field at a position. Negative positions count from the end."""
        cdef Py_ssize_t i = self.from_either_end(position)
        return self.qualifier_at(i), self.field_at(i)

    @property
    def names(self):
        """A new list of the field names. O(fields)."""
        cdef list names = []
        cdef Slice piece
        for piece in self.slices:
            names.extend(piece.chunk.names[piece.start:piece.stop])
        return names

    @property
    def metadata(self):
        """A copy of the schema's metadata, with bytes for keys and values, as in Arrow."""
        return dict(self.key_values)

    def to_arrow(self):
        """The fields and metadata as a pyarrow Schema, which has no place for qualifiers.

        O(fields), once. Schemas that are the whole of one chunk share the result.
        """
        cdef Slice piece
        if len(self.slices) == 1:
            piece = self.slices[0]
            if self.width == len(piece.chunk.names) and not piece.nullable:
                return piece.chunk.to_arrow(self.key_values)
        if self.arrow is None:
            self.arrow = arrow_schema(self.slices, self.width, self.key_values)
        return self.arrow

    # Requalifying

    def strip_qualifiers(self):
        """The same fields with no qualifiers. O(slices)."""
        return requalified(self, None, None)

    def replace_qualifier(self, qualifier):
        """The same fields, all under one qualifier. O(slices)."""
        return requalified(self, as_qualifier(qualifier), None)

    def with_field_specific_qualified_schema(self, qualifiers):
        """The same fields, each under its own qualifier. O(fields)."""
        if isinstance(qualifiers, str):
            raise TypeError("expected one qualifier for each field, not one str")
        cdef tuple each = tuple([as_qualifier(qualifier) for qualifier in qualifiers])
        if len(each) != self.width:
            raise ValueError(f"got {len(each)} qualifiers for {self.width} fields")
        return requalified(self, None, each)


cdef extern from "Python.h":
    ctypedef struct PyMethodDef
    ctypedef struct PyMethodDescrObject:
        PyMethodDef* d_method
    object PyDescr_NewMethod(PyTypeObject* owner, PyMethodDef* method)


def adopts_compiled_methods(type cls not None):
    """Decorates a subclass of SchemaBase, so that the methods it inherits become its own.

    CPython's fast call into a C method requires `self` to be exactly of the method's class.
    """
    if not issubclass(cls, SchemaBase):
        raise TypeError(f"{cls.__name__} does not derive from SchemaBase")
    for name, member in vars(SchemaBase).items():
        if type(member) is MethodDescriptorType and name not in vars(cls):
            own = PyDescr_NewMethod(<PyTypeObject*>cls, (<PyMethodDescrObject*>member).d_method)
            setattr(cls, name, own)
    return cls


def identifier_matches(SchemaBase schema not None, name, qualifier):
    """The positions that a SQL identifier may stand for, in field order.

    Names and qualifiers match ignoring ASCII case. Among the fields of one qualifier, those
    spelled exactly hide the rest.
    """
    return schema.matches(qualifier, name, False)


# What tests and benchmarks measure the index by.


def first_by_scan(SchemaBase schema not None, qualifier, name):
    """`index_of_column_by_name` without the index, at any width."""
    cdef Hits hits
    schema.search(qualifier, name, FIRST_ONLY | NO_INDEX, &hits, None)
    return <object>hits.last if hits.count else None


def build_index(SchemaBase schema not None):
    """Builds now whatever indexes are missing."""
    cdef Slice piece
    for piece in schema.slices:
        if piece.chunk.slots == NULL:
            piece.chunk.build_index()


def index_bytes(SchemaBase schema not None):
    """The memory held by the indexes of the schema's chunks."""
    chunks = {(<Slice>piece).chunk for piece in schema.slices}
    return sum([(<NameChunk>chunk).index_bytes() for chunk in chunks])


def slice_count(SchemaBase schema not None):
    """How many slices a lookup visits."""
    return len(schema.slices)
