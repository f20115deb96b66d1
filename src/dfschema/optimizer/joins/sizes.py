"""The numbers that the search works on: rows, distinct values and selectivities."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from math import prod

from dfschema.expr.nodes import Expr
from dfschema.expr.rewrite import equated
from dfschema.logical.nodes.base import ColumnOrigin
from dfschema.optimizer.estimates import UNKNOWN_SELECTIVITY, Estimates
from dfschema.optimizer.joins._search import Search
from dfschema.optimizer.joins.graph import JoinGraph, members_of
from dfschema.optimizer.joins.samples import Sampled
from dfschema.plan.shapes import JoinKind

Edge = tuple[int, float, bool]

_MOST_PAIRED = 12


def search_of(graph: JoinGraph, estimates: Estimates) -> Search:
    """A filter on a table is judged on its sample, and keeps that estimate."""
    samples = [Sampled(each.plan, estimates) for each in graph.relations]
    for relation, sample in zip(graph.relations, samples, strict=True):
        relation.plan = sample.plan
    rows = [estimates.rows(each.plan) for each in graph.relations]
    classes, edges, needs = [], [], {}
    for number, members in enumerate(graph.classes):
        origins = {at: samples[at].origin(column.id) for at, column in members.items()}
        is_fixed = number in graph.fixed
        classes.append(dict.fromkeys(members, 1.0) if is_fixed else _distinct_values(origins))
        for place, key in members.items() if not is_fixed and len(members) <= _MOST_PAIRED else ():
            for other, column in members.items() if samples[place].is_filtered_key(key.id) else ():
                if other != place and (
                    share := samples[place].share_of(key.id, samples[other], column.id)
                ):
                    expected = rows[place] / max(classes[-1][place], classes[-1][other])
                    edges.append((1 << place | 1 << other, share / expected, True))
    edges += _composite_keys(graph, classes, estimates)
    for awaited, term in graph.terms:
        if awaited & (awaited - 1):
            read = graph.read_by(term.columns) or awaited
            edges.append((awaited, *_selectivity(graph, read, [term], estimates)))
    for place, relation in enumerate(graph.relations):
        if relation.kind is not JoinKind.INNER:
            needs[place] = graph.needs(place)
            read = needs[place] | 1 << place
            share, is_key = _selectivity(graph, read, relation.condition, estimates)
            matches = share * rows[place]
            growth = {JoinKind.SEMI: min(matches, 1), JoinKind.ANTI: 0.5}.get(relation.kind)
            edges.append((read, growth or max(matches, 1), is_key))
    return Search(rows, classes, edges, needs)


def _distinct_values(origins: dict[int, ColumnOrigin]) -> dict[int, float]:
    """Before any filter, which is taken to keep each value alike.

    A count that was taken from a range is too high for keys with gaps. So a column that lies within
    the range of the smallest table's key is taken to refer to that.
    """
    smallest = min(origins.values(), key=lambda each: each.rows)
    key, found = smallest.statistics, {}
    is_key = key is not None and (key.distinct or 0) >= smallest.rows
    for place, origin in origins.items():
        own, distinct = origin.statistics, origin.distinct or smallest.rows
        if key and own and is_key and origin is not smallest:
            ends = [key.minimum, own.minimum, own.maximum, key.maximum]
            if None not in ends and ends == sorted(ends):  # type: ignore[type-var]
                distinct = min(distinct, smallest.rows)
        found[place] = max(distinct, 1.0)
    return found


def _composite_keys(
    graph: JoinGraph, classes: list[dict[int, float]], estimates: Estimates
) -> Iterator[Edge]:
    """Columns have no more values together than the smaller table has rows."""
    shared: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, members in enumerate(classes):
        places = sorted(members)
        for pair in combinations(places, 2) if len(places) <= _MOST_PAIRED else pairwise(places):
            shared[pair].append(number)
    corrected = set()
    for (one, other), numbers in shared.items():
        if len(numbers) > 1 and (other, *numbers) not in corrected:
            corrected.add((other, *numbers))
            values = [max(classes[each][one], classes[each][other]) for each in numbers]
            columns = graph.classes[numbers[0]]
            rows = min(
                estimates.origin(columns[at].id, graph.relations[at].plan).rows
                for at in (one, other)
            )
            together = min(prod(values), 1e200)
            yield 1 << one | 1 << other, together / max(*values, min(together, rows)), True


def _selectivity(
    graph: JoinGraph, read: int, terms: list[Expr], estimates: Estimates
) -> tuple[float, bool]:
    """That of terms between the last of some relations and the others, and whether one is a key."""
    *others, last = (graph.relations[each].plan for each in members_of(read))
    share, is_key, rest = 1.0, False, list(terms)
    for plan in others:
        if keys := [each for each in rest if equated(each, plan.columns, last.columns)]:
            share, is_key = share * estimates.join_selectivity(keys, plan, last), True
            rest = [each for each in rest if each not in keys]
    return share * UNKNOWN_SELECTIVITY ** len(rest), is_key
