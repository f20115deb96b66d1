# cython: binding=True
"""Walks with an explicit stack. A node that several parents share is visited once.

Every pass of the planner is one of these, so they are compiled.
"""

from collections.abc import Generator
from typing import Any, TypeVar

cdef extern from "Python.h":
    ctypedef struct PyObject
    int PyIter_Send(object generator, object sent, PyObject** result) except -1
    void Py_DECREF(PyObject*)
    int PYGEN_NEXT

Recursion = Generator[Any, Any, TypeVar("_Result")]

cdef object END_OF_CHILDREN = object()


cdef inline object identity(object node):
    return <size_t><void*>node


def run(call):
    """The result of a `Recursion`, whose frames live on the heap, so that depth is no limit.

    An exception ends the whole call: a frame cannot catch what a frame beneath it raises.
    """
    cdef list frames = []
    cdef PyObject* given
    result = None
    while True:
        has_yielded = PyIter_Send(call, result, &given) == PYGEN_NEXT
        result = <object>given
        Py_DECREF(given)
        if has_yielded:
            frames.append(call)
            call, result = result, None
        elif frames:
            call = frames.pop()
        else:
            return result


cpdef list post_order(root, enter=None):
    """Every node, children before parents. Skips the subtrees of which `enter` is false."""
    cdef list order = [], pending = [root]
    cdef set seen = set()
    while pending:
        node = pending.pop()
        if node is END_OF_CHILDREN:
            order.append(pending.pop())
        elif (key := identity(node)) not in seen:
            seen.add(key)
            if enter is not None and not enter(node):
                continue
            children = tuple(node.children)
            if children:
                pending.append(node)
                pending.append(END_OF_CHILDREN)
                for child in reversed(children):
                    pending.append(child)
            else:
                order.append(node)
    return order


def fold(root, combine):
    """`combine(node, its children's results)`, from the leaves up."""
    cdef dict results = {}
    for each in post_order(root):
        inputs = [results[identity(child)] for child in each.children]
        result = results[identity(each)] = combine(each, inputs)
    return result


def transform(root, rewrite, enter=None):
    """Applies `rewrite` to each node, from the leaves up. What is unchanged keeps its identity."""
    cdef dict changed = {}
    for old in post_order(root, enter):
        new = old
        if changed and old.children:
            children = [changed.get(identity(child), child) for child in old.children]
            new = old.with_children(children)
        new = rewrite(new)
        if new is not old:
            changed[identity(old)] = new
    return changed.get(identity(root), root)


def with_children(self, children):
    """This node over other children, or itself when they are the same objects."""
    cdef tuple old = tuple(self.children), new = tuple(children)
    if len(old) == len(new):
        for place in range(len(old)):
            if old[place] is not new[place]:
                break
        else:
            return self
    cls = type(self)
    return cls(*placed(cls, cls._arguments(self), new))


cpdef list placed(cls, arguments, children):
    """The arguments of a node's constructor, with `children` in their places."""
    cdef list result = list(arguments)
    cdef tuple positions = cls._child_positions, new = tuple(children)
    if cls._variadic:
        new = (new,)
    if len(new) != len(positions):
        raise ValueError(f"{cls.__name__} takes {len(positions)} children, not {len(new)}")
    for place in range(len(new)):
        result[positions[place]] = new[place]
    return result
