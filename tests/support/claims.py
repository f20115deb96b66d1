"""Runs a plan while holding each operator to what it claims of its rows, by a plain model."""

import math
from collections import defaultdict
from itertools import pairwise

import pyarrow as pa

from dfschema.execution.schedulers.run import result_schema, to_batches
from dfschema.logical import Output
from dfschema.logical.keys import KnownKeys
from dfschema.plan.base import outline


def verified_rows(plan):
    """The plan's result. Fails on a false claim of order, partitioning, equality or constancy."""
    seen = defaultdict(list)

    def record(operator, partition, stream):
        assert partition.number < operator.partitions
        for batch in stream:
            assert batch.ids == operator.columns, operator
            seen[id(operator), partition.number].append(batch)
            yield batch

    result = pa.Table.from_batches(to_batches(plan, record), result_schema(plan))
    for _, operator in outline(plan):
        _verify(operator, [seen[id(operator), number] for number in range(operator.partitions)])
    return result


def _verify(operator, partitions):
    def rows(batches, ids):
        columns = [[_plain(v) for batch in batches for v in batch[id].to_pylist()] for id in ids]
        return list(zip(*columns, strict=True))

    claims = operator.properties
    homes = {}
    for number, batches in enumerate(partitions):
        keys = rows(batches, [key.column.id for key in claims.ordering])
        for before, after in pairwise(keys):
            assert _in_order(before, after, claims.ordering), f"{operator!r} is not sorted"
        for key in rows(batches, claims.hash_keys):
            assert homes.setdefault(key, number) == number, f"{operator!r} is not partitioned"
        for members in claims.equivalences.classes.values():
            assert all(len(set(row)) == 1 for row in rows(batches, members)), operator
    everything = [batch for batches in partitions for batch in batches]
    assert len(set(rows(everything, claims.equivalences.constants))) <= 1, operator


def _plain(value):
    """Comparable as SQL has it: NaN equals itself, and is the greatest."""
    if value is None:
        return None
    if isinstance(value, pa.MonthDayNano):
        value = (value.months * 30 + value.days) * 86_400 * 10**9 + value.nanoseconds
    elif isinstance(value, list | tuple | dict):
        members = value.values() if isinstance(value, dict) else value
        value = tuple(_plain(each) or (2, 0) for each in members)
    return (1, 0) if isinstance(value, float) and math.isnan(value) else (0, value)


def _in_order(before, after, ordering):
    for one, other, key in zip(before, after, ordering, strict=True):
        if one != other:
            if one is None or other is None:
                return (one is None) == key.nulls_first
            return (one > other) == key.descending
    return True


def verify_keys(root, ctx):
    """Fails if the rows of a query contradict a key or a dependency that is derived for them."""
    plan = root.input
    facts = KnownKeys().of(plan)
    claims = [(key, None) for key in facts.keys if key.issubset(plan.columns)]
    claims += [
        (ids, facts.closure(ids) & plan.columns)
        for ids, _, _ in facts.determinations
        if ids.issubset(plan.columns)
    ]
    if not claims or not plan.columns:
        return
    table = ctx.query(Output(plan, plan.columns, plan.schema)).to_arrow()
    values = (list(map(_plain, column.to_pylist())) for column in table.columns)
    columns = dict(zip(plan.columns, values, strict=True))

    def distinct(ids):
        return len({tuple(columns[id][row] for id in ids) for row in range(table.num_rows)})

    for ids, dependents in claims:
        most = table.num_rows if dependents is None else distinct(dependents)
        assert distinct(ids) == most, f"{ids} do not determine {dependents or 'the row'}"
