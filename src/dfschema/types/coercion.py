"""The type in which values of several types meet, without a CAST."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import pyarrow as pa

from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.types import (
    BLOB,
    DOUBLE,
    DURATION,
    FLOAT,
    HUGEINT,
    INTEGER,
    INTEGER_RANGES,
    MAX_PRECISION,
    NULL_TYPE,
    SIGNED,
    TICKS_PER_SECOND,
    TIME,
    VARCHAR,
    decimal_shape,
    is_array,
    is_binary,
    is_boolean,
    is_date,
    is_duration,
    is_enum,
    is_float,
    is_foreign,
    is_integer,
    is_interval,
    is_json,
    is_list,
    is_map,
    is_nested,
    is_null,
    is_numeric,
    is_opaque,
    is_ordered,
    is_string,
    is_struct,
    is_time,
    is_timestamp,
    is_tuple,
    is_whole,
    map_of,
    member_types,
    type_name,
    without_enums,
)
from dfschema.types.arguments import Argument, Constant
from dfschema.types.nested import matching_fields

_ids = pa.lib


def is_bare(arg: Argument) -> bool:
    """Whether it is a literal as written. A bare string takes any type that its context wants."""
    return isinstance(arg, Constant) and arg.written is None


def adapts_to(arg: Argument, target: pa.DataType) -> bool:
    """Whether it is an integer literal as written, and `target` an integer type that holds it."""
    if not isinstance(arg, Constant) or arg.written is not None or arg.value is None:
        return False
    values = INTEGER_RANGES.get(target.id)
    return (
        values is not None
        and (arg.type.id in INTEGER_RANGES or arg.type == HUGEINT)
        and int(arg.value) in values
    )


def common_type(args: Sequence[Argument]) -> pa.DataType:
    """The type in which the results of a CASE, a COALESCE or a VALUES column meet."""
    return _meet(args, forced=False, keep_scale=False)


def comparison_type(args: Sequence[Argument], *, equality: bool) -> pa.DataType:
    """The type in which these are compared. Equality alone reads a string column as a number."""
    common = _meet(args, forced=equality, keep_scale=True)
    if is_json(common):
        return common.storage_type
    if is_interval(common):
        # A month equals 30 days, so it is their lengths that are compared, hashed and listed.
        return DURATION
    if not is_ordered(common):
        raise UnsupportedError(f"Comparing values of type {type_name(common)} is not supported")
    # pyarrow has no kernels for the null type, and any other gives the same answers.
    return INTEGER if is_null(common) else common


def union_type(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """The type of a set operation's column. Anything that meets a string becomes one."""
    common = _united(left, right)
    if common is None:
        raise _mismatch(left, right)
    return common


def _united(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    common = _wider(left, right, keep_scale=False)
    if common is not None:
        return common
    if is_nested(left) and is_nested(right):
        return _merged(left, right, _united)
    for one, other in (left, right), (right, left):
        if is_string(one) and not is_opaque(other):
            return other if is_binary(other) and not pa.types.is_fixed_size_binary(other) else one
        if is_numeric(one) and is_boolean(other):
            return one
    return None


def _meet(args: Sequence[Argument], forced: bool, keep_scale: bool) -> pa.DataType:
    typed = [each for each in args if not (is_bare(each) and is_string(each.type))]
    if not typed:
        return VARCHAR if args else NULL_TYPE
    common = typed[0].type
    if len(typed) > 1 and not is_bare(typed[1]) and adapts_to(typed[0], typed[1].type):
        common = typed[1].type
    for each in islice(typed, 1, None):
        if not adapts_to(each, common):
            wider = _wider(common, each.type, keep_scale)
            if wider is None and forced:
                wider = _forced(common, each.type)
            if wider is None:
                raise _mismatch(common, each.type)
            common = wider
    if is_enum(common) and (forced or not keep_scale):
        # Other text is unequal to every category. Only its order among them is unknown.
        texts = {e.value for e in args if isinstance(e, Constant) and is_string(e.type)}
        if not texts <= {None, *common.categories.to_pylist()}:
            return VARCHAR
    return common if len(typed) == len(args) else _reading_strings(common)


def _reading_strings(type: pa.DataType) -> pa.DataType:
    """What a string beside `type` is read as. SQL lacks some of Arrow's narrower types."""
    if is_null(type):
        return VARCHAR
    if type.id == _ids.Type_FIXED_SIZE_BINARY:
        return BLOB
    if type.id == _ids.Type_TIME32:
        return TIME
    if is_timestamp(type) and type.tz is not None and type.unit in ("s", "ms"):
        return pa.timestamp("us", type.tz)
    return type


def _forced(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    if is_nested(left) and is_nested(right):
        return _merged(left, right, _wider_or_forced)
    for one, other in (left, right), (right, left):
        if is_string(other) or is_json(other) or is_enum(other):
            return _reading_strings(one)
        if is_boolean(other) and is_numeric(one):
            return wider_number(one, pa.decimal128(1, 0))
    return None


def _wider_or_forced(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    wider = _wider(left, right, keep_scale=True)
    return _forced(left, right) if wider is None else wider


def _wider(left: pa.DataType, right: pa.DataType, keep_scale: bool) -> pa.DataType | None:
    """The type that both convert to implicitly."""
    if left == right:
        return right if left is HUGEINT else left
    if is_null(right):
        return left
    if is_null(left) or is_foreign(right):
        return right
    if is_foreign(left):
        return left
    if is_numeric(left) and is_numeric(right):
        return wider_number(left, right, keep_scale)
    if is_nested(left) and is_nested(right):
        return _merged(left, right, partial(_wider, keep_scale=keep_scale))
    if is_string(left) and is_string(right):
        return pa.large_string()
    if is_enum(left) or is_enum(right):
        texts = without_enums(left), without_enums(right)
        return _wider(*texts, keep_scale) if all(map(is_string, texts)) else None
    if is_json(left) and is_json(right):
        return pa.json_(pa.large_string())
    if is_binary(left) and is_binary(right):
        return pa.large_binary() if _ids.Type_LARGE_BINARY in (left.id, right.id) else BLOB
    if (is_time(left) and is_time(right)) or (is_duration(left) and is_duration(right)):
        return _finer(left, right)
    if is_timestamp(left) and is_timestamp(right):
        zones = {left.tz, right.tz} - {None}
        zone = "UTC" if len(zones) > 1 else next(iter(zones), None)
        return pa.timestamp(_finer(left, right).unit, zone)
    for one, other in (left, right), (right, left):
        if (
            (is_integer(one) and is_boolean(other))
            or (is_timestamp(one) and is_date(other))
            or (is_interval(one) and is_duration(other))
            or (is_string(one) and is_json(other))
        ):
            return one
    return None


def _merged(
    left: pa.DataType,
    right: pa.DataType,
    meet: Callable[[pa.DataType, pa.DataType], pa.DataType | None],
) -> pa.DataType | None:
    """Two nested types, member by member. A struct has the fields of both."""
    ours, theirs = member_types(left), member_types(right)
    if is_struct(left) and is_struct(right):
        places = matching_fields(right, left)
        if places is None:
            return None
        extra = sorted(set(range(len(right))).difference(places))
        names = (right if is_tuple(left) else left).names + [right.field(i).name for i in extra]
        pairs = zip(ours, places, strict=True)
        members = [own if place is None else meet(own, theirs[place]) for own, place in pairs]
        members += [theirs[place] for place in extra]
        is_mixed = any(each is None for each in members)
        return None if is_mixed else pa.struct(zip(names, members, strict=True))
    if not ((is_map(left) and is_map(right)) or (is_list(left) and is_list(right))):
        return None
    members = list(map(meet, ours, theirs))
    if any(each is None for each in members):
        return None
    if is_map(left):
        return map_of(*members)
    if is_array(left) and is_array(right) and left.list_size == right.list_size:
        return pa.list_(*members, left.list_size)
    is_large = _ids.Type_LARGE_LIST in (left.id, right.id)
    return pa.large_list(*members) if is_large else pa.list_(*members)


def _finer(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    return left if TICKS_PER_SECOND[left.unit] >= TICKS_PER_SECOND[right.unit] else right


def wider_number(left: pa.DataType, right: pa.DataType, keep_scale: bool = True) -> pa.DataType:
    """The numeric type that holds both.

    Where two decimals need over 38 digits, `keep_scale` gives up whole digits, so that large
    values fail. Otherwise it gives up scale, so that fractions round.
    """
    if is_float(left) or is_float(right):
        return DOUBLE if _ids.Type_DOUBLE in (left.id, right.id) else FLOAT
    if is_integer(left) and is_integer(right):
        values, others = INTEGER_RANGES[left.id], INTEGER_RANGES[right.id]
        if values.start <= others.start and others.stop <= values.stop:
            return left
        if others.start <= values.start and values.stop <= others.stop:
            return right
        return SIGNED.get(2 * max(left.bit_width, right.bit_width), HUGEINT)
    if is_whole(left) and is_whole(right):
        return HUGEINT
    whole, scale = map(max, decimal_shape(left), decimal_shape(right))
    if not (keep_scale or is_integer(left) or is_integer(right)):
        scale = min(scale, MAX_PRECISION - whole)
    return pa.decimal128(min(whole + scale, MAX_PRECISION), scale)


def _mismatch(left: pa.DataType, right: pa.DataType) -> PlanError:
    names = f"{type_name(left)} and {type_name(right)}"
    if all(is_opaque(each) or is_string(each) for each in (left, right)) or any(
        each.id in (_ids.Type_DECIMAL128, _ids.Type_DECIMAL256) and is_opaque(each)
        for each in (left, right)
    ):
        return UnsupportedError(f"Mixing values of types {names} is not supported")
    return TypeMismatchError(f"Cannot mix values of types {names} without a CAST")
