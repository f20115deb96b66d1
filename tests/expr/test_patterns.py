"""LIKE and regular expressions give DuckDB's answers, for constant and for varying patterns."""

import itertools

import pyarrow as pa
import pytest

from dfschema.expr import build
from tests.expr.function_checks import check_call, product
from tests.expr.oracle import ask, evaluate, references


def words(alphabet, longest):
    spellings = (itertools.product(alphabet, repeat=size) for size in range(longest + 1))
    return pa.array([None, *map("".join, itertools.chain(*spellings))])


TEXTS = pa.array([None, "", "a", "abc", "aaa", "ABC", "a\nb", "héllo wörld", "a.c", "ab ab", "ſİ"])
REGEXES = pa.array(
    [
        None,
        "",
        "b",
        "^a",
        "c$",
        "a.b",
        "b*",
        "a|abc",
        r"(\w+) (\w+)",
        r"\Bb",
        "(x)?(b)",
        r"\Qa.",
        "é.",
    ]
)


@pytest.mark.parametrize("name", ["~~", "~~*"])
def test_like_with_every_short_pattern(name):
    check_call(name, words("aAé\\", 3), words("aé%_\\", 4))


@pytest.mark.parametrize("pattern", ["", "%", "%%", "a", "a%", "%c", "%b%", "%é%", "%a%b", "s_"])
def test_like_with_a_constant_pattern(pattern):
    check_call("~~", TEXTS, constants=(pattern,))
    check_call("~~*", TEXTS, constants=(pattern,))


@pytest.mark.parametrize("name", ["like_escape", "ilike_escape"])
@pytest.mark.parametrize("escape", ["$", "%", "X", ""])
def test_escape(name, escape):
    # A last character keeps each pattern from ending in the escape.
    complete = [f"{each}_" for each in words(f"x%_{escape}", 3).drop_null().tolist()]
    check_call(name, words("xX%_$", 3), pa.array(complete), constants=(escape,))


def test_like_does_not_backtrack_exponentially():
    call = build.call("~~", build.literal("a" * 2000), build.literal("%a" * 200 + "b"))
    assert evaluate(call).tolist() == [False]


@pytest.mark.parametrize("options", [(), ("i",), ("s",), ("l",), ("ic",)], ids=str)
def test_regular_expressions(options):
    for name in "regexp_matches", "regexp_full_match", "regexp_extract":
        check_call(name, TEXTS, REGEXES, constants=options)


@pytest.mark.parametrize("options", [(), ("g",), ("gi",)], ids=str)
def test_replace(options):
    replacements = pa.array([None, "", "-", r"<\0>", r"\\1"])
    check_call("regexp_replace", TEXTS, REGEXES, replacements, constants=options)
    check_call("regexp_replace", TEXTS, constants=(r"(\w)(x)?(\w)", r"\3\2\1", *options))


@pytest.mark.parametrize("constants", [(1,), (2,), (9,), (0, "k"), (1, "k"), (2, "ik")], ids=str)
def test_extract_a_group(constants):
    check_call("regexp_extract", TEXTS, REGEXES, constants=constants)


def test_an_invalid_pattern_beside_null_is_not_compiled():
    arrays = product(pa.array([None], pa.string()), pa.array(["(", "a"]))
    ours = evaluate(build.call("regexp_matches", *references(arrays)), *arrays)
    assert ours.tolist() == ask("regexp_matches(a, b)", *arrays)[0].to_pylist()
