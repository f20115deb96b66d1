"""String functions give DuckDB's values and types, for columns and for constants."""

import pyarrow as pa
import pytest

from dfschema.errors import (
    AmbiguousReferenceError,
    ExecutionError,
    FieldNotFoundError,
    UnsupportedError,
)
from dfschema.expr import build
from tests.expr.function_checks import check_call, pickled_call
from tests.expr.oracle import COLUMNS, ask, evaluate, references

TEXTS = pa.array([None, "", "a", "hello", "aaa", " a,b,,c ", "héllo €𝄞", "ßİǅ", "\u3000\ta\xa0"])
NEEDLES = pa.array([None, "", "a", "aa", ",", "l", "é", " €", "hello"])
COUNTS = pa.array([None, -100, -7, -5, -2, -1, 0, 1, 2, 3, 5, 9], pa.int32())
# The libraries differ on which letters of the latest Unicode versions they pair by case.
LATELY_PAIRED = {0x19B, 0x264, 0x277, 0x27C, 0x1C89, 0x1C8A}
CODE_POINTS = pa.array(sorted({*range(0x3100), 0x10400, 0x10FFFF} - LATELY_PAIRED), pa.int32())

CALLS = {
    "length strlen bit_length lower upper reverse ascii unicode trim ltrim rtrim concat": [TEXTS],
    "contains starts_with ends_with strpos trim ltrim rtrim concat concat_ws": [TEXTS, NEEDLES],
    "substring left right repeat": [TEXTS, COUNTS],
    "substring": [TEXTS, COUNTS, COUNTS],
    "replace concat concat_ws": [NEEDLES, TEXTS, NEEDLES],
    "replace": [TEXTS, NEEDLES, NEEDLES],
    "split_part": [TEXTS, NEEDLES, COUNTS],
    "lpad rpad": [TEXTS, COUNTS, NEEDLES],
    "chr": [pa.array([None, -1, 0, 65, 233, 0x20AC, 0xD800, 0x1D11E, 0x110000], pa.int32())],
}


@pytest.mark.parametrize(
    ("name", "arrays"), [(name, CALLS[names]) for names in CALLS for name in names.split()]
)
def test_function(name, arrays):
    check_call(name, *arrays)


@pytest.mark.parametrize("type", ["BIGINT", "UBIGINT", "DOUBLE", "BOOLEAN", "DATE"])
def test_arguments_of_other_types(type):
    check_call("concat", TEXTS, COLUMNS[type])
    check_call("upper", COLUMNS[type])
    check_call("split_part", TEXTS, NEEDLES[:3], COLUMNS[type][:5])


def test_every_character():
    characters = evaluate(build.call("chr", *references([CODE_POINTS])), CODE_POINTS)
    for name in "upper", "lower", "unicode", "trim":
        ours = evaluate(build.call(name, *references([characters])), characters)
        assert ours == ask(f"{name}(chr(a))", CODE_POINTS)[0].combine_chunks(), name


@pytest.mark.parametrize("name", ["contains", "trim", "concat", "concat_ws", "~~*"])
def test_large_strings(name):
    def values(*arrays):
        return evaluate(build.call(name, *references(arrays)), *arrays).to_pylist()

    assert values(TEXTS.cast(pa.large_string()), NEEDLES) == values(TEXTS, NEEDLES)


def test_bounds_far_outside_the_text():
    far = pa.array([-(2**63), 2**63 - 1])
    for name in "left", "right":
        assert evaluate(
            build.call(name, build.literal("ab"), *references([far])), far
        ).tolist() == [
            "",
            "ab",
        ]


@pytest.mark.parametrize("text", ["e\u0301", "🇫🇷", "é\r\n", "\u1100\u1161"])
def test_reverse_refuses_to_split_a_character(text):
    with pytest.raises(UnsupportedError, match="combining"):
        evaluate(build.call("reverse", build.literal(text)))


@pytest.mark.parametrize(("name", "args"), [("repeat", ["ab", 2**62]), ("lpad", ["", 2**30, "x"])])
def test_growth_is_bounded(name, args):
    rows = pa.array([args[0]] * 3)
    with pytest.raises(ExecutionError, match="2 GB"):
        evaluate(build.call(name, *references([rows]), *map(build.literal, args[1:])), rows)


STRUCTS = pa.StructArray.from_arrays(
    [pa.array([1, 2]), pa.array([3, 4]), pa.array(["x", "y"]).dictionary_encode()],
    names=["ab", "AB", "Label"],
    mask=pa.array([False, True]),
)


def field(name):
    call = pickled_call("struct_extract", *references([STRUCTS]), build.literal(name))
    return evaluate(call, STRUCTS)


def test_struct_fields_are_named_as_columns_are():
    assert field("ab") == pa.array([1, None])
    assert field("AB") == pa.array([3, None])
    assert field("LABEL") == pa.array(["x", None])
    with pytest.raises(AmbiguousReferenceError):
        field("Ab")
    with pytest.raises(FieldNotFoundError) as raised:
        field("lable")
    assert "Label" in raised.value.suggestions
