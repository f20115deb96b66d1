"""DFSchema. Its storage and its lookups by name are compiled, in `_index.pyx`."""

from collections.abc import Iterable, Iterator, Mapping
from operator import index
from typing import Any, Protocol, Self, SupportsIndex, overload

import pyarrow as pa

from dfschema import _index
from dfschema._index import Column, SchemaBase, TableReference
from dfschema._runs import ColumnList
from dfschema.errors import PlanError
from dfschema.schema import dependencies
from dfschema.schema.dependencies import Fields
from dfschema.schema.diff import SchemaDiff, diff
from dfschema.schema.display import as_html, as_text
from dfschema.schema.unresolved import ambiguous, field_not_found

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
        runs = _index.qualifier_runs(self, qualifier, case_sensitive)
        return [self.field(position) for run in runs for position in range(*run)]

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
        return _index.depending(_index.as_one_block(joined), joined.functional_dependencies)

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
        """The fields at these positions, in the order given. O(positions)."""
        width = len(self)
        starts = [i + width if -width <= i < 0 else i for i in map(index, positions)]
        for start in starts:
            if not 0 <= start < width:
                raise IndexError(f"position {start} is out of range for {width} fields")
        return self._select_runs([(start, start + 1) for start in starts])

    def exclude(self, columns: Iterable[Column | str], *, case_sensitive: bool = True) -> Self:
        """All fields but those that `columns` resolve to. O(columns), whatever the width."""
        if isinstance(columns, str):
            raise TypeError("expected an iterable of columns, not one str")
        wanted = (c if isinstance(c, Column) else Column(None, c) for c in columns)
        gaps = sorted({self.index_of_column(c, case_sensitive=case_sensitive) for c in wanted})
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
