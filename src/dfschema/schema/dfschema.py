"""DFSchema. Its storage and its lookups by name are compiled, in `_index.pyx`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import index
from typing import Any, Protocol, Self, SupportsIndex, overload

import pyarrow as pa

from dfschema import _index
from dfschema._index import Column, SchemaBase, TableReference
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.schema import dependencies
from dfschema.schema.dependencies import Fields
from dfschema.schema.diff import SchemaDiff, diff
from dfschema.schema.display import as_html, as_text
from dfschema.schema.equivalence import logically_equal, semantically_equal
from dfschema.schema.positions import Positions
from dfschema.schema.unresolved import ambiguous, field_not_found
from dfschema.text import printable, quoted

Qualifier = TableReference | str | None
QualifiedField = tuple[TableReference | None, pa.Field]


class ArrowSchemaExportable(Protocol):
    def __arrow_c_schema__(self) -> object: ...


@_index.adopts_compiled_methods
class DFSchema(SchemaBase):
    """An immutable, ordered list of Arrow fields, each with an optional qualifier, plus metadata.

    Modelled on Apache DataFusion's `DFSchema`. A schema is a few slices over blocks of fields that
    it shares with the schemas it came from. A block indexes its names at the first lookup, so a
    lookup costs O(slices) at any width.
    """

    __slots__ = ()

    def __new__(
        cls,
        fields: Iterable[tuple[Qualifier, pa.Field]],
        metadata: Mapping[Any, Any] | None = None,
    ) -> Self:
        """From (qualifier, field) pairs. Names may repeat; see `check_names`. O(fields)."""
        qualifiers, arrow_fields = [], []
        for pair in fields:
            match pair:
                case (qualifier, pa.Field() as field):
                    qualifiers.append(qualifier)
                    arrow_fields.append(field)
                case _:
                    raise TypeError("expected (qualifier, pyarrow Field) pairs")
        names = [field.name for field in arrow_fields]
        schema = _index.from_names(cls, names, arrow_fields.__getitem__, None, metadata)
        return schema.with_field_specific_qualified_schema(qualifiers)

    @classmethod
    def empty(cls) -> Self:
        """A schema with no fields."""
        return cls(())

    @classmethod
    def from_arrow(
        cls,
        schema: ArrowSchemaExportable,
        qualifier: Qualifier = None,
        *,
        qualifiers: Iterable[Qualifier] | None = None,
    ) -> Self:
        """From any Arrow schema, with one qualifier for all fields or one for each.

        Reads the names, which is O(fields). Types are converted when they are asked for.
        """
        if qualifier is not None and qualifiers is not None:
            raise TypeError("give either qualifier or qualifiers, not both")
        if not isinstance(schema, pa.Schema):
            if not hasattr(schema, "__arrow_c_schema__"):
                raise TypeError(f"expected an Arrow schema, not {type(schema).__name__}")
            try:
                schema = pa.schema(schema)
            except pa.ArrowInvalid as error:
                # Types and fields export themselves by the same method as schemas.
                raise TypeError(f"expected an Arrow schema, not {type(schema).__name__}") from error
        result = _index.from_arrow(cls, schema, qualifier)
        if qualifiers is None:
            return result
        return result.with_field_specific_qualified_schema(qualifiers)

    def check_names(self) -> None:
        """Raises AmbiguousReferenceError if a qualifier and name repeat. O(fields)."""
        positions: dict[Column, list[int]] = {}
        for position, column in enumerate(self.columns()):
            positions.setdefault(column, []).append(position)
        for column, found in positions.items():
            if len(found) > 1:
                raise ambiguous(self, column.name, found)

    def columns(self) -> list[Column]:
        """Every field's qualifier and name. O(fields)."""
        return list(map(Column, _index.all_qualifiers(self), self.names))

    def fields_with_qualified(
        self, qualifier: TableReference | str, *, case_sensitive: bool = True
    ) -> list[pa.Field]:
        """Every field under a matching qualifier, in field order."""
        positions = self.fields_indices_with_qualified(qualifier, case_sensitive=case_sensitive)
        return list(map(self.field, positions))

    def fields_indices_with_qualified(
        self, qualifier: TableReference | str, *, case_sensitive: bool = True
    ) -> Positions:
        """Their positions, as `t.*` needs them. O(slices), and so is `select` of them."""
        runs = _index.qualifier_runs(self, qualifier, case_sensitive)
        return Positions(ColumnList.from_runs(runs))

    def fields(self) -> list[pa.Field]:
        """O(fields)."""
        return list(self.to_arrow())

    def field_names(self) -> list[str]:
        """Every field's name, after its qualifier and a dot if it has one. O(fields)."""
        return [".".join(map(str, filter(None, (c.qualifier, c.name)))) for c in self.columns()]

    def qualified_field_with_name(
        self, qualifier: Qualifier, name: str, *, case_sensitive: bool = True
    ) -> QualifiedField:
        return self.qualified_field(self.resolve(name, qualifier, case_sensitive=case_sensitive))

    def qualified_field_from_column(self, column: Column | str) -> QualifiedField:
        return self.qualified_field(self._position_of(column))

    def field_from_column(self, column: Column | str) -> pa.Field:
        return self.field(self._position_of(column))

    def data_type(self, column: Column | str) -> pa.DataType:
        return _index.type_at(self, self._position_of(column))

    def nullable(self, column: Column | str) -> bool:
        return bool(self.field_from_column(column).nullable)

    def data_type_and_nullable(self, column: Column | str) -> tuple[pa.DataType, bool]:
        field = self.field_from_column(column)
        return field.type, field.nullable

    def maybe_index_of_column(self, column: Column | str) -> int | None:
        """The first matching position, or None."""
        column = column if isinstance(column, Column) else Column(None, column)
        return self.index_of_column_by_name(column.qualifier, column.name)

    def is_column_from_schema(self, column: Column | str) -> bool:
        return self.maybe_index_of_column(column) is not None

    def _position_of(self, column: Column | str, case_sensitive: bool = True) -> int:
        column = column if isinstance(column, Column) else Column(None, column)
        return self.index_of_column(column, case_sensitive=case_sensitive)

    def with_nullable(self, positions: Iterable[int] | None = None) -> Self:
        """With every field nullable, or those at `positions`. O(slices)."""
        changed = _index.as_nullable(self)
        if positions is not None:
            nullable = ColumnSet(self._listed(positions))
            pieces = [(run, changed) for run in nullable.runs()]
            pieces += [(run, self) for run in (ColumnSet(range(len(self))) - nullable).runs()]
            pieces.sort(key=lambda piece: piece[0])
            slices = [_index.select_runs(schema, [run]) for run, schema in pieces]
            changed = _index.concat(type(self), slices) if slices else self
        return _index.depending(changed, self.functional_dependencies)

    def rename(self, names: Mapping[Any, str], *, case_sensitive: bool = True) -> Self:
        """With new names for the fields that the keys resolve to, all at once. O(names)."""
        renamed = {self._position_of(old, case_sensitive): new for old, new in names.items()}
        if len(renamed) < len(names):
            raise PlanError("rename was given one column twice")
        positions = sorted(renamed)
        pairs = zip(map(self.qualified_field, positions), map(renamed.get, positions), strict=True)
        new = type(self)((qualifier, field.with_name(name)) for (qualifier, field), name in pairs)
        runs: list[tuple[int, int]] = []
        done = 0
        for number, position in enumerate(positions, len(self)):
            runs += (done, position), (number, number + 1)
            done = position + 1
        both = _index.concat(type(self), (self, new))
        result = _index.select_runs(both, [*runs, (done, len(self))])
        return _index.depending(result, self.functional_dependencies)

    def matches_arrow_schema(self, schema: ArrowSchemaExportable) -> bool:
        """Whether it has the same names in the same order. O(fields)."""
        return _index.same_names(self, self.from_arrow(schema))

    def logically_equivalent_names_and_types(self, other: "DFSchema") -> bool:
        """Whether qualifiers and names are equal, and types logically so. O(fields)."""
        _check_schema(other)
        return (
            _index.all_qualifiers(self) == _index.all_qualifiers(other)
            and self._first_mismatch(other, logically_equal) is None
        )

    def has_equivalent_names_and_types(self, other: "DFSchema") -> bool:
        """Whether names are equal, and types semantically so. Qualifiers do not count."""
        _check_schema(other)
        return len(self) == len(other) and self._first_mismatch(other, semantically_equal) is None

    def check_equivalent_names_and_types(self, other: "DFSchema") -> None:
        """Raises a `PlanError` that names the first difference, if the schemas have one."""
        _check_schema(other)
        if len(self) != len(other):
            raise PlanError(f"expected {len(self):,} fields, but there are {len(other):,}")
        if (at := self._first_mismatch(other, semantically_equal)) is not None:
            fields = self.field(at), other.field(at)
            wanted, found = (f"{quoted(e.name)} of type {printable(str(e.type))}" for e in fields)
            raise PlanError(f"expected field {at} to be {wanted}, but it is {found}")

    def _first_mismatch(self, other: "DFSchema", equal: Callable[[Any, Any], bool]) -> int | None:
        if _index.same_names(self, other) and _index.same_types(self, other):
            return None
        pairs = enumerate(zip(self.fields(), other.fields(), strict=True))
        return next(
            (i for i, (a, b) in pairs if a.name != b.name or not equal(a.type, b.type)), None
        )

    datatype_is_logically_equal = staticmethod(logically_equal)
    datatype_is_semantically_equal = staticmethod(semantically_equal)

    def join(self, other: "DFSchema") -> Self:
        """These fields, then the other's, whose metadata wins on a shared key. O(slices)."""
        joined = _index.concat(type(self), (self, other))
        own, others = self.functional_dependencies, other.functional_dependencies
        if not (own or others):
            return joined
        return joined.with_functional_dependencies(own + dependencies.shifted(others, len(self)))

    def merge(self, other: "DFSchema") -> Self:
        """`join`, skipping each of the other's columns that this schema has already.

        The result is one fresh block, with no index yet. O(fields).
        """
        _check_schema(other)
        new = [i for i, column in enumerate(other.columns()) if column not in self]
        joined = self.join(other.select(new))
        return _index.depending(_index.as_one_chunk(joined), joined.functional_dependencies)

    def with_functional_dependencies(self, pairs: Iterable[tuple[Fields, Fields | None]]) -> Self:
        """The same fields, with these (determinants, dependents) in place of any that it has.

        Each side lists names, Columns or positions. Dependents of None are all the fields, which
        costs nothing at any width.
        """
        return _index.depending(self, dependencies.declared(self, pairs))

    def _select_runs(self, runs: list[tuple[int, int]]) -> Self:
        chosen = _index.select_runs(self, runs)
        if not self.functional_dependencies:
            return chosen
        kept = dependencies.selected(self.functional_dependencies, ColumnList.from_runs(runs))
        return _index.depending(chosen, kept)

    def select(self, positions: Iterable[SupportsIndex]) -> Self:
        """The fields at these positions, in the order given. A range costs as one position does."""
        return self._select_runs(self._listed(positions).runs())

    def _listed(self, positions: Iterable[SupportsIndex]) -> ColumnList:
        width = len(self)
        if isinstance(positions, Positions):
            positions = positions.listed
        if isinstance(positions, range) and positions.step == 1 and positions.start >= 0:
            positions = ColumnList(positions)
        if isinstance(positions, ColumnList) and all(e <= width for _, e in positions.runs()):
            return positions
        starts = [i + width if -width <= i < 0 else i for i in map(index, positions)]
        for start in starts:
            if not 0 <= start < width:
                raise IndexError(f"position {start} is out of range for {width} fields")
        return ColumnList(starts)

    def exclude(self, columns: Iterable[Column | str], *, case_sensitive: bool = True) -> Self:
        """All fields but those that `columns` resolve to. O(columns), whatever the width."""
        if isinstance(columns, str):
            raise TypeError("expected an iterable of columns, not one str")
        gaps = sorted({self._position_of(each, case_sensitive) for each in columns})
        starts = [0, *(gap + 1 for gap in gaps)]
        return self._select_runs(list(zip(starts, [*gaps, len(self)], strict=True)))

    def diff(self, other: "DFSchema") -> SchemaDiff:
        """The columns that `other` adds, removes and retypes. O(fields).

        Columns pair up by equal qualifier and name, wherever they stand.
        """
        _check_schema(other)
        return diff(self, other)

    def clone(self) -> Self:
        """An equal schema that shares the name index, built yet or not. O(slices)."""
        return _index.depending(self, self.functional_dependencies)

    __copy__ = clone

    @overload
    def __getitem__(self, key: SupportsIndex) -> QualifiedField: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: SupportsIndex | slice) -> QualifiedField | Self:
        if not isinstance(key, slice):
            return self.qualified_field(key)
        positions = range(len(self))[key]
        if positions and positions.step == 1:
            return self._select_runs([(positions.start, positions.stop)])
        return self.select(positions)

    def __iter__(self) -> Iterator[QualifiedField]:
        return map(self.qualified_field, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DFSchema):
            return NotImplemented
        return self is other or (
            len(self) == len(other)
            and self.metadata == other.metadata
            and self.functional_dependencies == other.functional_dependencies
            and _index.all_qualifiers(self) == _index.all_qualifiers(other)
            and self.to_arrow().equals(other.to_arrow(), check_metadata=True)
        )

    def __hash__(self) -> int:
        # Names and qualifiers tell schemas apart well enough, and need no field converted.
        return hash((*self.names, *_index.all_qualifiers(self), *self.functional_dependencies))

    def __reduce__(self) -> tuple[Any, ...]:
        # One object for each distinct qualifier, which pickle then writes once.
        distinct: dict[Qualifier, Qualifier] = {}
        qualifiers = [distinct.setdefault(q, q) for q in _index.all_qualifiers(self)]
        arrow = self.to_arrow()
        arguments = list(zip(qualifiers, arrow, strict=True)), self.metadata
        return _restored, (type(self), arguments, self.functional_dependencies)

    def __arrow_c_schema__(self) -> object:
        return self.to_arrow().__arrow_c_schema__()

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _unresolved(
        self, qualifier: TableReference | None, name: str, matches: list[int]
    ) -> PlanError:
        if matches:
            return ambiguous(self, name, matches)
        return field_not_found(self, name, qualifier)


def _check_schema(value: object) -> None:
    if not isinstance(value, DFSchema):
        raise TypeError(f"expected a DFSchema, not {type(value).__name__}")


def _restored(cls: type[DFSchema], arguments: tuple[Any, Any], pairs: Any) -> DFSchema:
    return _index.depending(cls(*arguments), pairs)
