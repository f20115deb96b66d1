"""Nothing recurses on the depth of a tree."""

import pickle

import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext
from dfschema.expr.nodes import And, ColumnRef, Literal
from dfschema.tree.walk import post_order, run, transform

A, B = (ColumnRef(id, pa.bool_(), name) for id, name in enumerate("ab"))


def chain(leaf, depth=5000):
    for _ in range(depth):
        leaf = And((leaf, B))
    return leaf


def test_a_deep_tree_compares_hashes_prints_and_pickles():
    deep = chain(A)
    copy = pickle.loads(pickle.dumps(deep))
    assert copy == deep
    assert hash(copy) == hash(deep)
    assert deep != chain(B)
    assert len(repr(deep)) < 1000


def test_transform_keeps_what_it_does_not_change():
    deep = chain(A)
    assert transform(deep, lambda node: node) is deep
    assert transform(deep, lambda node: B if node is A else node) == chain(B)


def test_a_shared_node_is_visited_once():
    shared = A
    for _ in range(100):
        shared = And((shared, shared))
    assert len(post_order(shared)) == 101


def test_run_has_no_depth_limit():
    def depth(node):
        return 1 + (yield depth(node.children[0])) if node.children else 0

    assert run(depth(chain(A))) == 5000


def test_literals_that_python_calls_equal_stay_apart():
    literals = [(1, pa.int64()), (1.0, pa.float64()), (True, pa.bool_())]
    literals += [(0.0, pa.float64()), (-0.0, pa.float64())]
    assert len({Literal(*each) for each in literals}) == 5
    assert Literal(float("nan"), pa.float64()) == Literal(float("nan"), pa.float64())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT " + "(" * 20_000 + "1" + ")" * 20_000,
        "SELECT " + "NOT " * 20_000 + "TRUE",
        "SELECT " + "- " * 20_000 + "1",
        "SELECT " + "CASE WHEN TRUE THEN " * 20_000 + "1" + " END" * 20_000,
        "SELECT 1" + "::INT" * 20_000,
        "SELECT * FROM " + "(SELECT * FROM " * 5_000 + "t" + ")" * 5_000,
    ],
    ids=range(6),
)
def test_too_deep_a_query_is_refused(sql):
    with pytest.raises(PlanError, match="nests too deeply"):
        SessionContext().sql(sql)
