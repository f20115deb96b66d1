# References to tables and columns, and the one rule by which qualifiers match.

cimport cython

import re

from dfschema.errors import PlanError
from dfschema.text import printable, quoted

cdef object PART = re.compile(r'"((?:[^"]|"")*+)"|([^".]+)')


@cython.final
@cython.no_gc
cdef class TableReference:
    """TableReference(table, schema=None, catalog=None)

    `table`, `schema.table` or `catalog.schema.table`. Each part is literal, dots and all.
    """

    cdef readonly object table, schema, catalog

    __match_args__ = ("table", "schema", "catalog")

    def __cinit__(self, table, schema=None, catalog=None):
        check_name(table)
        if schema is not None:
            check_name(schema)
        if catalog is not None:
            check_name(catalog)
            if schema is None:
                raise ValueError("a table reference with a catalog needs a schema")
        self.table, self.schema, self.catalog = table, schema, catalog

    @staticmethod
    def parse(text):
        """Splits `text` on the dots outside double quotes. Case is kept."""
        return TableReference(*reversed(split_parts(text, 3, "table")))

    cdef tuple parts(self):
        if self.catalog is not None:
            return self.catalog, self.schema, self.table
        return (self.table,) if self.schema is None else (self.schema, self.table)

    def __eq__(self, other):
        if not isinstance(other, TableReference):
            return NotImplemented
        return self.parts() == (<TableReference>other).parts()

    def __hash__(self):
        return hash(self.parts())

    def __reduce__(self):
        return TableReference, self.parts()[::-1]

    def __str__(self):
        return ".".join([spelled(part) for part in self.parts()])

    def __repr__(self):
        return f"<TableReference {printable(str(self))}>"


@cython.final
@cython.no_gc
cdef class Column:
    """Column(qualifier, name)

    A name and its optional qualifier. A str qualifier is a bare table; the name is literal.
    """

    cdef readonly TableReference qualifier
    cdef readonly object name

    __match_args__ = ("qualifier", "name")

    def __cinit__(self, qualifier, name):
        check_name(name)
        self.qualifier = as_qualifier(qualifier)
        self.name = name

    @staticmethod
    def parse(text):
        """Splits `text` on the dots outside double quotes. Case is kept."""
        name, *table = reversed(split_parts(text, 4, "column"))
        return Column(TableReference(*table) if table else None, name)

    def __eq__(self, other):
        if not isinstance(other, Column):
            return NotImplemented
        return self.name == (<Column>other).name and self.qualifier == (<Column>other).qualifier

    def __hash__(self):
        return hash((self.qualifier, self.name))

    def __reduce__(self):
        return Column, (self.qualifier, self.name)

    def __str__(self):
        name = spelled(self.name)
        return name if self.qualifier is None else f"{self.qualifier}.{name}"

    def __repr__(self):
        return f"<Column {printable(str(self))}>"


cdef inline bint is_qualifier(value) noexcept:
    return value is None or type(value) is TableReference or PyUnicode_Check(value)


cdef inline int check_qualifier(qualifier) except -1:
    if is_qualifier(qualifier):
        return 0
    return reject(qualifier, "a qualifier must be a TableReference, a str or None")


cdef TableReference as_qualifier(qualifier):
    check_qualifier(qualifier)
    return TableReference(qualifier) if PyUnicode_Check(qualifier) else qualifier


cdef inline bint qualifies(wanted, TableReference actual, bint ignore_case) noexcept:
    """Whether a request that passed `check_qualifier` matches a field's qualifier.

    The tables must be equal, and so must every other part that both have. That is not transitive
    (`a.t` and `b.t` both match `t`), which is why the index is keyed on names alone.
    """
    if wanted is None or wanted is actual:
        return True
    if actual is None:
        return False
    if type(wanted) is not TableReference:
        return same_name(wanted, actual.table, ignore_case)
    return (
        same_name((<TableReference>wanted).table, actual.table, ignore_case)
        and parts_agree((<TableReference>wanted).schema, actual.schema, ignore_case)
        and parts_agree((<TableReference>wanted).catalog, actual.catalog, ignore_case)
    )


cdef inline bint parts_agree(a, b, bint ignore_case) noexcept:
    return a is None or b is None or same_name(a, b, ignore_case)


cdef spelled(part):
    return part if part.isidentifier() else '"' + part.replace('"', '""') + '"'


cdef list split_parts(text, Py_ssize_t most, str kind):
    check_name(text)
    cdef list parts = []
    cdef Py_ssize_t at = 0
    while len(parts) < most and (found := PART.match(text, at)):
        parts.append(found[2] or found[1].replace('""', '"'))
        at = found.end()
        if at == len(text):
            return parts
        if text[at] != ".":
            break
        at += 1
    raise PlanError(
        f"{quoted(text)} is not a {kind} reference: expected 1 to {most} names joined by dots"
    )
