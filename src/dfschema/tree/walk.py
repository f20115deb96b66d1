"""Walks with an explicit stack. A node that several parents share is visited once."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol, Self, TypeVar


class Tree(Protocol):
    @property
    def children(self) -> tuple[Any, ...]: ...

    def with_children(self, children: Sequence[Any]) -> Self: ...


_Tree = TypeVar("_Tree", bound=Tree)
_Result = TypeVar("_Result")

Recursion = Generator[Any, Any, _Result]
"""A recursive function as a generator: it writes `x = yield f(child)` for `x = f(child)`."""


def run(call: Recursion[_Result]) -> _Result:
    """The result of a `Recursion`, whose frames live on the heap, so that depth is no limit.

    An exception ends the whole call: a frame cannot catch what a frame beneath it raises.
    """
    frames: list[Recursion[Any]] = []
    result: Any = None
    while True:
        try:
            inner = call.send(result)
        except StopIteration as done:
            result = done.value
            if not frames:
                return result  # type: ignore[no-any-return]
            call = frames.pop()
        else:
            frames.append(call)
            call, result = inner, None


def post_order(root: _Tree, enter: Callable[[_Tree], object] | None = None) -> list[_Tree]:
    """Every node, children before parents. Skips the subtrees of which `enter` is false."""
    if enter is not None and not enter(root):
        return []
    order = []
    seen = {id(root)}
    stack = [(root, iter(root.children))]
    while stack:
        for child in stack[-1][1]:
            if id(child) not in seen and (enter is None or enter(child)):
                seen.add(id(child))
                if child.children:
                    stack.append((child, iter(child.children)))
                    break
                order.append(child)
        else:
            order.append(stack.pop()[0])
    return order


def fold(root: _Tree, combine: Callable[[_Tree, list[_Result]], _Result]) -> _Result:
    """`combine(node, its children's results)`, from the leaves up."""
    results: dict[int, _Result] = {}
    for each in post_order(root):
        results[id(each)] = combine(each, [results[id(child)] for child in each.children])
    return results[id(root)]


def transform(
    root: _Tree, rewrite: Callable[[_Tree], _Tree], enter: Callable[[_Tree], object] | None = None
) -> _Tree:
    """Applies `rewrite` to each node, from the leaves up. What is unchanged keeps its identity."""
    changed: dict[int, _Tree] = {}
    for old in post_order(root, enter):
        new = old
        if changed and old.children:
            new = old.with_children([changed.get(id(child), child) for child in old.children])
        new = rewrite(new)
        if new is not old:
            changed[id(old)] = new
    return changed.get(id(root), root)
