"""The values that a PIVOT makes columns of: those listed, or else those that the data has."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.display import output_name
from dfschema.expr.nodes import Expr
from dfschema.logical.nodes import Aggregate, Filter, Limit, LogicalPlan
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.data_names import (
    COLUMN_LIMIT,
    EMPTY_NAME,
    read_distinct,
    read_texts,
)
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.keys import KeyColumns
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import VARCHAR


class Entries(NamedTuple):
    """One entry for each column that an aggregate gets."""

    keys: tuple[Expr, ...]
    texts: tuple[pa.Array, ...]
    """For each key, its value in each entry. Values match by their text."""
    labels: pa.Array


def pivot_entries(clause: Clause, nodes: Sequence[tree.PivotKey], source: LogicalPlan) -> Entries:
    """Every combination of the keys' values, of which the last key's vary fastest."""
    keys = [_keys(clause, node.key) for node in nodes]
    entries = (_entries(clause, *each, source) for each in zip(keys, nodes, strict=True))
    return reduce(_product, entries)


def check_width(count: int) -> None:
    if count > COLUMN_LIMIT:
        raise PlanError(
            f"PIVOT would make more than {COLUMN_LIMIT:,} columns: "
            "list the values with IN, or filter the rows first"
        )


def _keys(clause: Clause, node: tree.Expression) -> tuple[Expr, ...]:
    keys = []
    for each in node.items if type(node) is tree.Row else [node]:
        key = clause.plain(clause.bind(each), each, "the ON of PIVOT")
        if not key.columns and not clause.statement.faults.count:
            raise PlanError(f"cannot PIVOT on the constant {quoted(output_name(key))}")
        # Equal floats or intervals can differ in their text.
        prints_alike = types.has_bounds(key.type) and not types.is_float(key.type)
        keys.append(key if prints_alike else build.cast(key, VARCHAR))
    return tuple(keys)


def _entries(
    clause: Clause, keys: tuple[Expr, ...], node: tree.PivotKey, source: LogicalPlan
) -> Entries:
    if isinstance(node.values, tree.TypeName):
        raise UnsupportedError("PIVOT on the values of an ENUM is not supported")
    if not (node.values is None or isinstance(node.values, tree.Query)):
        return _listed(clause, keys, node.values)
    if len(keys) > 1:
        raise UnsupportedError("PIVOT on a row value is supported only with a list after IN")
    if node.values is None:
        columns = KeyColumns(clause.statement.ids, "PIVOT")
        key = columns.column(keys[0])
        plan = columns.add_to(clause.block.applies.apply_to(source, keys))
        plan = Aggregate(Filter(plan, build.call("is_not_null", key)), key.columns)
        texts = read_texts(clause, Limit(plan, COLUMN_LIMIT + 1), key).sort()
    else:
        texts = read_distinct(clause, node.values, "after PIVOT's IN")
    return Entries(keys, (texts,), pc.if_else(pc.equal(texts, ""), EMPTY_NAME, texts))


def _listed(clause: Clause, keys: tuple[Expr, ...], items: Sequence[tree.Item]) -> Entries:
    labels: dict[tuple[str | None, ...], str] = {}
    for item in items:
        nodes = item.value.items if type(item.value) is tree.Row else [item.value]
        if len(nodes) != len(keys):
            raise PlanError(f"each entry after this PIVOT's IN needs {len(keys)} value(s)")
        faults = clause.statement.faults.count
        texts = tuple(_text(clause, each) for each in nodes)
        if clause.statement.faults.count > faults:
            raise FollowOnError
        label = "_".join("NULL" if each is None else each or EMPTY_NAME for each in texts)
        if texts in labels:
            raise clause.statement.locate(PlanError(f"PIVOT lists {quoted(label)} twice"), item)
        labels[texts] = item.alias or label
    columns = tuple(pa.array(each, VARCHAR) for each in zip(*labels, strict=True))
    return Entries(keys, columns, pa.array(labels.values(), VARCHAR))


def _text(clause: Clause, node: tree.Expression) -> str | None:
    """Here a bare name is a string."""
    if type(node) is tree.String:
        return node.value
    if type(node) is tree.Column and len(node.parts) == 1:
        return node.parts[0]
    text: str | None = clause.constant(node, "a value of PIVOT", VARCHAR).value
    return text


def _product(left: Entries, right: Entries) -> Entries:
    count = len(left.labels) * len(right.labels)
    check_width(count)
    slow, fast = np.divmod(np.arange(count), max(len(right.labels), 1))
    texts = (*(e.take(slow) for e in left.texts), *(e.take(fast) for e in right.texts))
    labels = pc.binary_join_element_wise(left.labels.take(slow), right.labels.take(fast), "_")
    return Entries(left.keys + right.keys, texts, labels)
