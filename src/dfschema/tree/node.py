"""The base of expressions and plans."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type["Node"])


class Node:
    """An immutable tree node. Equality, hashing and pickling never recurse.

    Subclasses are declared with `@node(...)`, which names the fields that hold children.
    """

    __slots__ = ("_hash", "children")

    children: tuple[Any, ...]
    _hash: int
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _child_fields: ClassVar[tuple[int, ...]] = ()
    _variadic: ClassVar[bool] = False
    _fields: ClassVar[Callable[[Any], tuple[Any, ...]]]
    _attributes: ClassVar[Callable[[Any], Hashable]]
    _children: ClassVar[Callable[[Any], tuple[Any, ...]]]

    def with_children(self, children: Sequence[Any]) -> Self:
        """This node over other children, or itself when they are the same objects."""
        for old, new in zip(self.children, children, strict=not self._variadic):
            if old is not new:
                break
        else:
            if len(children) == len(self.children):
                return self
        cls = type(self)
        return _assemble(cls, list(cls._fields(self)), children)  # type: ignore[no-any-return]

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Node) or hash(self) != hash(other):
            return False
        pending = [(self, other)]
        compared: set[tuple[int, int]] = set()
        while pending:
            left, right = pending.pop()
            if left is right or (id(left), id(right)) in compared:
                continue
            cls = type(left)
            if (
                cls is not type(right)
                or len(left.children) != len(right.children)
                or cls._attributes(left) != cls._attributes(right)
            ):
                return False
            compared.add((id(left), id(right)))
            pending.extend(zip(left.children, right.children, strict=True))
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return _unflatten, (_flatten(self),)
