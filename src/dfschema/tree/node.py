"""The base of expressions and plans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, TypeVar, dataclass_transform

from dfschema.tree.walk import placed, post_order, with_children

_Class = TypeVar("_Class", bound=type)
_Getter = Callable[[Any], tuple[Any, ...]]


class Node:
    """A tree node, treated as immutable. Comparing and pickling never recurse.

    Declare a subclass with `@node`. Its `__post_init__` sets `children` and its other properties.
    """

    __slots__ = ("children",)

    children: tuple[Any, ...]

    # Set by `@node`.
    _arguments: ClassVar[_Getter]
    _compared: ClassVar[_Getter]
    _child_positions: ClassVar[tuple[int, ...]]
    _variadic: ClassVar[bool]

    with_children = with_children

    def _equals(self, other: "Node") -> bool:
        pending = [(self, other)]
        seen: set[tuple[int, int]] = set()
        while pending:
            left, right = pending.pop()
            if left is right or (id(left), id(right)) in seen:
                continue
            cls = type(left)
            if (
                cls is not type(right)
                or len(left.children) != len(right.children)
                or cls._compared(left) != cls._compared(right)
            ):
                return False
            seen.add((id(left), id(right)))
            pending.extend(zip(left.children, right.children, strict=True))
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = post_order(self)
        numbers = {id(each): number for number, each in enumerate(nodes)}
        records = []
        for each in nodes:
            cls = type(each)
            childless = placed(cls, cls._arguments(each), [None] * len(each.children))
            records.append((cls, childless, [numbers[id(child)] for child in each.children]))
        return _from_records, (records,)


def _from_records(records: list[tuple[type[Node], list[Any], list[int]]]) -> Node:
    nodes: list[Node] = []
    for cls, arguments, children in records:
        nodes.append(cls(*placed(cls, arguments, [nodes[number] for number in children])))
    return nodes[-1]


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def node(*children: str) -> Callable[[_Class], _Class]:
    """Makes a slotted dataclass of a `Node` subclass.

    `children` names the fields that hold one child each, or is `"*name"` for a tuple of them.
    """

    def declare(plain: _Class) -> _Class:
        cls: Any = dataclass(slots=True, eq=False, repr=False)(plain)
        child_names = [name.lstrip("*") for name in children]
        arguments = [each.name for each in fields(cls) if each.init]
        cls._arguments = _getter(arguments)
        cls._compared = _getter(
            [each.name for each in fields(cls) if each.compare and each.name not in child_names]
        )
        cls._child_positions = tuple(map(arguments.index, child_names))
        cls._variadic = any(name.startswith("*") for name in children)
        return cls  # type: ignore[no-any-return]

    return declare


def _getter(names: Sequence[str]) -> _Getter:
    if len(names) > 1:
        return attrgetter(*names)
    return lambda instance: tuple(getattr(instance, name) for name in names)
