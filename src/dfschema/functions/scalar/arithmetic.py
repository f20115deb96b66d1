"""Arithmetic. Integers and decimals raise on overflow, and floats follow IEEE 754."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, TypeMismatchError, UnsupportedError
from dfschema.functions.scalar import date_arithmetic
from dfschema.functions.scalar.entry import Notation, ScalarFunction, infix
from dfschema.functions.scalar.overloads import Overloads
from dfschema.functions.signature import Signature
from dfschema.types import (
    BIGINT,
    DOUBLE,
    FLOAT,
    HUGEINT,
    MAX_PRECISION,
    _decimal,
    decimal_shape,
    decimals,
    is_decimal,
    is_float,
    is_integer,
    is_whole,
    type_name,
)
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, rows_equal_to, to_array, validity
from dfschema.types.casts import cast_array, value_text
from dfschema.types.coercion import adapts_to, is_bare, wider_number

_WORD_PRECISION = 18
"""The digits that always fit in 64 bits."""


def _operands(args: Sequence[Argument]) -> tuple[pa.DataType, pa.DataType] | None:
    """The types of two numeric operands, once literals and NULLs have adapted."""
    if len(args) != 2:
        return None
    left, right = _adapted(args[0], args[1]), _adapted(args[1], args[0])
    if types.is_numeric(left) and types.is_numeric(right):
        return left, right
    if types.is_null(left) and types.is_null(right):
        return BIGINT, BIGINT
    _refuse_unsupported(args)
    return None


def _adapted(operand: Argument, other: Argument) -> pa.DataType:
    if types.is_null(operand.type):
        return other.type
    if is_bare(operand):
        if types.is_string(operand.type):
            return DOUBLE if is_decimal(other.type) else other.type
        if not is_bare(other) and adapts_to(operand, other.type):
            return other.type
    return operand.type


def _refuse_unsupported(args: Sequence[Argument]) -> None:
    for each in args:
        type = each.type
        if pa.types.is_decimal(type) and not is_decimal(type):
            raise UnsupportedError(f"Arithmetic on {type_name(type)} is not supported")


def _promoted(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    if left is right or (left == right and left != HUGEINT):
        return left
    wider = wider_number(left, right)
    return BIGINT if is_integer(wider) and wider not in (left, right) else wider


def _uniform(type: pa.DataType) -> Signature:
    return Signature((type, type), type)


def _has_decimal_result(left: pa.DataType, right: pa.DataType) -> bool:
    return (is_decimal(left) or is_decimal(right)) and not (is_float(left) or is_float(right))


def _at_scale(type: pa.DataType, scale: int) -> pa.DataType:
    """Decimal loops ignore their operands' precision, so only a change of scale needs a cast."""
    return pa.decimal128(min(decimal_shape(type)[0] + scale, MAX_PRECISION), scale)


def _sum(args: Sequence[Argument]) -> Signature | None:
    if (operands := _operands(args)) is None:
        return None
    left, right = operands
    if not _has_decimal_result(left, right):
        return _uniform(_promoted(left, right))
    whole, scale = map(max, decimal_shape(left), decimal_shape(right))
    result = pa.decimal128(min(whole + scale + 1, MAX_PRECISION), scale)
    if is_whole(left) and is_whole(right):
        result = HUGEINT
    return Signature((_at_scale(left, scale), _at_scale(right, scale)), result)


def _product(args: Sequence[Argument]) -> Signature | None:
    if (operands := _operands(args)) is None:
        return None
    if not _has_decimal_result(*operands):
        return _uniform(_promoted(*operands))
    left, right = (_at_scale(each, decimal_shape(each)[1]) for each in operands)
    if all(map(is_whole, operands)):
        return Signature((left, right), HUGEINT)
    precision, scale = left.precision + right.precision, left.scale + right.scale
    if scale > MAX_PRECISION:
        raise TypeMismatchError(
            f"The product of {type_name(left)} and {type_name(right)} needs {scale} digits after"
            f" the point, and a decimal has at most {MAX_PRECISION}"
        )
    narrow = max(left.precision, right.precision) <= _WORD_PRECISION and scale < _WORD_PRECISION
    limit = _WORD_PRECISION if narrow else MAX_PRECISION
    return Signature((left, right), pa.decimal128(min(precision, limit), scale))


def _ratio(args: Sequence[Argument]) -> Signature | None:
    if (operands := _operands(args)) is None:
        return None
    return _uniform(FLOAT if FLOAT in operands and DOUBLE not in operands else DOUBLE)


def _quotient(args: Sequence[Argument]) -> Signature | None:
    """`//` truncates integers. For any other numbers it is `/`, but refuses a zero divisor."""
    if (operands := _operands(args)) is None:
        return None
    if all(map(is_whole, operands)):
        return _uniform(_promoted(*operands))
    return _ratio(args)


def _remainder(args: Sequence[Argument]) -> Signature | None:
    if (operands := _operands(args)) is None:
        return None
    left, right = operands
    if _has_decimal_result(left, right):
        whole, scale = map(max, decimal_shape(left), decimal_shape(right))
        if whole + scale > MAX_PRECISION:
            return Signature(operands, DOUBLE)
    return _uniform(_promoted(left, right))


def _same_number(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 1:
        return None
    type = BIGINT if types.is_null(args[0].type) else args[0].type
    if types.is_numeric(type):
        return Signature((type,), type)
    _refuse_unsupported(args)
    return None


@dataclass(frozen=True)
class _Binary:
    """An operator's kernel: pyarrow's functions for integers and floats, a loop for decimals."""

    symbol: str
    integers: str
    floats: str
    loop: decimals.Loop

    def __call__(self, args: Sequence[Value], type: pa.DataType) -> Value:
        template = f"{{}} {self.symbol} {{}}"
        if not is_decimal(type):
            return _checked(self.floats if is_float(type) else self.integers, template, args, type)
        result = decimals.combine(self.loop, args[0], args[1], type)
        if result.null_count:
            lost = validity(args, rows_equal_to(True, result.is_null(), len(result)))
            if lost is not None and lost.any():
                raise _failure(template, args, int(lost.argmax()), type)
        return result


def _checked(function: str, template: str, args: Sequence[Value], type: pa.DataType) -> Value:
    """Calls a pyarrow function, whose own errors do not say which values were at fault."""
    try:
        return pc.call_function(function, args)
    except pa.ArrowInvalid:
        rows = max(len(each) for each in args if isinstance(each, pa.Array))

    def fails_by(row: int) -> bool:
        head = [each[: row + 1] if isinstance(each, pa.Array) else each for each in args]
        try:
            pc.call_function(function, head)
        except pa.ArrowInvalid:
            return True
        return False

    raise _failure(template, args, bisect_left(range(rows), True, key=fails_by), type)


def _failure(template: str, args: Sequence[Value], row: int, type: pa.DataType) -> ExecutionError:
    values = [each[row] if isinstance(each, pa.Array) else each for each in args]
    operation = template.format(*map(value_text, values))
    # No operation overflows on a zero.
    if values[-1].as_py() == 0:
        return ExecutionError(f"Division by zero in {operation}")
    return ExecutionError(f"{operation} overflows {type_name(type)}")


def _divide(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.divide(*args)


_remainder_in_one_type = _Binary("%", "remainder", "remainder", _decimal.remainder)


def _take_remainder(args: Sequence[Value], type: pa.DataType) -> Value:
    if args[0].type == type:
        return _remainder_in_one_type(args, type)
    # No decimal holds both operands. They become doubles, yet a zero divisor still fails.
    rows = max(len(each) for each in args if isinstance(each, pa.Array))
    doubles = [cast_array(to_array(each, rows), type) for each in args]
    _checked("divide_checked", "{} % {}", doubles, type)
    return pc.remainder(*doubles)


def _negate(args: Sequence[Value], type: pa.DataType) -> Value:
    if pa.types.is_unsigned_integer(type):
        return _checked("subtract_checked", "{} - {}", (pa.scalar(0, type), args[0]), type)
    return _checked("negate_checked", "-({})", args, type)


def _abs(args: Sequence[Value], type: pa.DataType) -> Value:
    return _checked("abs_checked", "abs({})", args, type)


def _operator(
    symbol: str,
    resolve: Callable[[Sequence[Argument]], Signature | None],
    integers: str,
    floats: str,
    loop: decimals.Loop,
    opcode: str = "",
) -> ScalarFunction:
    return ScalarFunction(
        symbol,
        resolve,
        _Binary(symbol, integers, floats, loop),
        fallible=True,
        nested_forms=("list_concat",) * (symbol == "+"),
        opcode=opcode,
        notation=infix(symbol),
    )


@dataclass(frozen=True)
class _NumericOrTemporal:
    """An operator of numbers that has forms for dates, times and intervals too."""

    numeric: ScalarFunction
    temporal: Overloads

    def resolve(self, args: Sequence[Argument]) -> Signature | None:
        signature = self.numeric.resolve(args)
        if signature is None and any(_is_temporal(each.type) for each in args):
            signature = self.temporal.resolve(args)
            return signature and signature._replace(fallible=True)
        return signature

    def run(self, args: Sequence[Value], type: pa.DataType) -> Value:
        if _is_temporal(args[0].type) or _is_temporal(type):
            return self.temporal.run(args, type)
        return self.numeric.kernel(args, type)


def _is_temporal(type: pa.DataType) -> bool:
    return types.is_temporal(type) or types.is_interval(type)


def _extended(numeric: ScalarFunction, temporal: Overloads) -> ScalarFunction:
    both = _NumericOrTemporal(numeric, temporal)
    return replace(numeric, resolve=both.resolve, kernel=both.run)


FUNCTIONS = (
    _extended(_operator("+", _sum, "add_checked", "add", _decimal.add, "ADD"), date_arithmetic.ADD),
    _extended(
        _operator("-", _sum, "subtract_checked", "subtract", _decimal.subtract, "SUBTRACT"),
        date_arithmetic.SUBTRACT,
    ),
    _extended(
        _operator("*", _product, "multiply_checked", "multiply", _decimal.multiply, "MULTIPLY"),
        date_arithmetic.MULTIPLY,
    ),
    _operator("//", _quotient, "divide_checked", "divide_checked", _decimal.quotient),
    ScalarFunction("%", _remainder, _take_remainder, fallible=True, notation=infix("%")),
    _extended(
        ScalarFunction("/", _ratio, _divide, opcode="DIVIDE", notation=infix("/")),
        date_arithmetic.DIVIDE,
    ),
    _extended(
        ScalarFunction(
            "negate",
            _same_number,
            _negate,
            fallible=True,
            opcode="NEGATE",
            notation=Notation("-(", after=")"),
        ),
        date_arithmetic.NEGATE,
    ),
    ScalarFunction("abs", _same_number, _abs, fallible=True, opcode="ABS"),
)
