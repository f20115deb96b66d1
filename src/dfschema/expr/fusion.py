"""Turns an element-wise tree over numbers into a vector program, which makes one pass.

A program knows only whether some value overflowed. The entries' own kernels then run instead: they
skip the rows that a CASE guards, have 128 bits for decimals, and name the value in their error.
"""

from collections.abc import Container, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.expr.nodes import And, Call, Case, Cast, Coalesce, ColumnRef, Expr, Literal, Or
from dfschema.kernels._columns import Columns
from dfschema.kernels._program import Op, Program, kind_of
from dfschema.tree.walk import post_order
from dfschema.types import BIGINT, BOOLEAN, is_boolean, is_decimal, is_float, is_integer, is_numeric
from dfschema.types.buffers import dtype_of
from dfschema.types.decimals import DIGITS_IN_A_WORD, fits_a_word

_GUARDING = (And, Or, Case, Coalesce)
_CACHED_REGISTERS = 16
"""Up to so many, an input keeps its register, so that a constant is loaded only once."""
_KINDS: dict[int, int] = {}


class Fused(NamedTuple):
    program: Program
    inputs: list[Expr]
    steps: list[Expr]
    """The nodes that it computes."""


def _kind(type: pa.DataType) -> int:
    if type.id not in _KINDS:
        is_plain = pa.types.is_primitive(type) or pa.types.is_decimal128(type)
        _KINDS[type.id] = kind_of(type) if is_plain else 0
    return _KINDS[type.id]


def fusable(nodes: Iterable[Expr]) -> set[int]:
    """The `id` of each node that a program can compute. They come in post-order."""
    found: set[int] = set()
    closed: set[int] = set()
    for each in nodes:
        if type(each) in (ColumnRef, Literal):
            closed.add(id(each))
        elif each.columns and _has_step(each):
            # A program's inputs are computed for every row, which would pass over a guard.
            if all(id(child) in closed for child in each.children):
                closed.add(id(each))
            elif isinstance(each, _GUARDING):
                continue
            found.add(id(each))
    return found


def _has_step(expr: Expr) -> bool:
    if not (isinstance(expr, (Cast, *_GUARDING)) or (type(expr) is Call and expr.function.opcode)):
        return False
    result, given = expr.type, [each.type for each in expr.children]
    if not all(map(_kind, [result, *given])):
        return False
    if type(expr) is Cast:
        return widens(given[0], result)
    if type(expr) is not Call or (op := Op[expr.function.opcode]) in (
        Op.NOT,
        Op.IS_NULL,
        Op.IS_NOT_NULL,
    ):
        return True
    if op >= Op.EQUAL:
        return bool(given[0] == given[1] and not is_boolean(given[0]))
    if is_decimal(result):
        return op != Op.DIVIDE and all(map(is_decimal, given))
    return is_numeric(result) and all(each == result for each in given)


def widens(source: pa.DataType, type: pa.DataType) -> bool:
    """Whether a program can cast so."""
    if is_decimal(type):
        is_exact = is_decimal(source) or (is_integer(source) and source != pa.uint64())
        return is_exact and 0 <= type.scale - getattr(source, "scale", 0) <= DIGITS_IN_A_WORD
    if not (is_float(type) or is_integer(type)):
        return False
    if is_boolean(source) or (is_integer(source) and is_float(type)):
        return True
    is_plain = is_float(source) or is_integer(source)
    return is_plain and np.can_cast(dtype_of(source), dtype_of(type))


def converted(columns: Columns, target: Columns) -> Columns:
    """`target`, filled with the values of `columns`, whose type `widens` to its own."""
    given, wanted = _kind(columns.type), _kind(target.type)
    steps = [(Op.LOAD, given, given, 0, 0, 0, 0), (Op.CAST, given, wanted, 1, 0, 0, 0)]
    result = Program(steps).run([columns], target)
    assert result is not None
    return result


def fuse(root: Expr, fusable: Container[int]) -> Fused:
    """The program of `root` and of all the fusable nodes that it reaches."""
    writer, steps = _Writer(), post_order(root, lambda node: node is root or id(node) in fusable)
    values: dict[int, int] = {}
    # Inputs are loaded when they are first read, so a long chain needs few registers.
    for each in steps:
        args = [values[id(e)] if id(e) in values else writer.load(e) for e in each.children]
        values |= {id(e): value for e, value in zip(each.children, args, strict=True)}
        values[id(each)] = writer.node(each, args)
    return Fused(Program(writer.allocated(values[id(root)])), writer.inputs, steps)


class _Writer:
    """Lists steps, each of which reads the values of earlier ones by their numbers."""

    def __init__(self) -> None:
        self.inputs: list[Expr] = []
        self._steps: list[tuple[Op, int, int, tuple[int, ...]]] = []

    def _add(self, op: Op, type: pa.DataType, *args: int) -> int:
        kind = _kind(type) if op == Op.LOAD else self._steps[args[0]][2]
        self._steps.append((op, kind, _kind(type), args))
        return len(self._steps) - 1

    def load(self, expr: Expr) -> int:
        self.inputs.append(expr)
        return self._add(Op.LOAD, expr.type, len(self.inputs) - 1)

    def node(self, expr: Expr, args: list[int]) -> int:
        result, value = expr.type, args[-1]
        match expr:
            case Call():
                op = Op[expr.function.opcode]
                value = self._add(op, result, *args)
                return self._checked(value, result) if op <= Op.MULTIPLY else value
            case Cast(arg):
                value = self._add(Op.CAST, result, value)
                if shift := getattr(result, "scale", 0) - getattr(arg.type, "scale", 0):
                    factor = self.load(Literal(10**shift, BIGINT))
                    value = self._add(Op.MULTIPLY, result, value, factor)
                return self._checked(value, result) if expr.fallible_cast else value
            case Case():
                for at in reversed(range(0, len(args) - 1, 2)):
                    value = self._add(Op.CHOOSE, result, args[at + 1], value, args[at])
            case Coalesce():
                for each in reversed(args[:-1]):
                    has_value = self._add(Op.IS_NOT_NULL, BOOLEAN, each)
                    value = self._add(Op.CHOOSE, result, each, value, has_value)
            case _:
                for each in args[:-1]:
                    value = self._add(Op.AND if type(expr) is And else Op.OR, result, value, each)
        return value

    def _checked(self, value: int, type: pa.DataType) -> int:
        if not fits_a_word(type):
            return value
        return self._add(Op.WITHIN, type, value, self.load(Literal(10**type.precision, BIGINT)))

    def allocated(self, result: int) -> list[tuple[int, ...]]:
        """The steps, with a register for each value from when it is made until it is last read."""
        steps = self._steps[: result + 1]
        last_reads = {e: at for at, step in enumerate(steps) if step[0] != Op.LOAD for e in step[3]}
        registers: list[int] = []
        free: list[int] = []
        written, count = [], 0
        for at, (op, kind, result_kind, args) in enumerate(steps):
            is_new = not free or (op == Op.LOAD and count < _CACHED_REGISTERS)
            registers.append(count if is_new else free.pop())
            count += is_new
            read = args if op == Op.LOAD else [registers[each] for each in args]
            written.append((op, kind, result_kind, registers[at], *[*read, read[0], read[0]][:3]))
            for each in () if op == Op.LOAD else set(args):
                is_kept = steps[each][0] == Op.LOAD and count < _CACHED_REGISTERS
                if last_reads[each] == at and not is_kept:
                    free.append(registers[each])
        return written
