"""What is changed in a plan once the sizes of some stages are known. The ideas are Spark's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import TypeAlias

from dfschema.config import SessionConfig
from dfschema.physical.nodes import (
    Boundary,
    FinishedStageExec,
    HashJoinExec,
    JoinExec,
    NetworkShuffleExec,
    PhysicalPlan,
    SortExec,
)
from dfschema.plan.shapes import SIDES, JoinKind, Side
from dfschema.tree.walk import post_order, transform

Note: TypeAlias = Callable[[int, str], None]
"""Is told the stage whose size led to a change, and what that was."""

_SKEW = 4
"""Times the median partition."""


def may_broadcast(join: JoinExec, side: Side, config: SessionConfig) -> bool:
    """Whether it would, if that side turned out to be small."""
    is_hashed = type(join) is HashJoinExec and not (join.broadcast or join.paired)
    return is_hashed and config.broadcast_join_rows > 0 and not join.kind.stands_alone(side)


def adapt_join(join: PhysicalPlan, config: SessionConfig, note: Note) -> PhysicalPlan:
    if not isinstance(join, JoinExec) or not join.keys or join.broadcast or join.paired:
        return join
    known = [_finished_beneath(each) for each in join.children]
    rows = [each.properties.rows for each in join.children]
    for side in join.build, join.build.other:
        is_small = rows[side] <= min(config.broadcast_join_rows, rows[side.other])
        # Once the other side has been shuffled too, a broadcast saves nothing.
        is_early = isinstance(_beneath_sort(join.children[side.other]), NetworkShuffleExec)
        if (stage := known[side]) and is_small and is_early and may_broadcast(join, side, config):
            note(stage, f"{rows[side]:,.0f} rows, so the join broadcasts them")
            return replace(join, build=side, broadcast=True)
    if not all(known):
        return join
    other = join.build.other
    can_swap = type(join) is HashJoinExec and join.kind not in (JoinKind.MARK, JoinKind.SINGLE)
    if can_swap and 2 * rows[other] < rows[join.build]:
        note(known[other], f"{rows[other]:,.0f} rows, so the join builds them")
        join = replace(join, build=other)
    return _with_skew_split(join, config, note)


def _finished_beneath(plan: PhysicalPlan) -> int:
    """The stage whose size bounds that of `plan`, or zero."""
    while len(plan.children) == 1 and not isinstance(plan, Boundary):
        plan = plan.children[0]
    return plan.boundary.stage if type(plan) is FinishedStageExec else 0


def _beneath_sort(plan: PhysicalPlan) -> PhysicalPlan:
    return plan.input if type(plan) is SortExec and plan.inserted else plan


def _shuffle_of(plan: PhysicalPlan) -> NetworkShuffleExec | None:
    """If it is a finished shuffle that is still read as it was written."""
    if type(plan) is FinishedStageExec and type(plan.boundary) is NetworkShuffleExec:
        return None if plan.boundary.cuts else plan.boundary
    return None


def _with_skew_split(join: JoinExec, config: SessionConfig, note: Note) -> JoinExec:
    """Each piece of a large partition meets a copy of the other side's, as in a broadcast."""
    leaves = [e for e in map(_beneath_sort, join.children) if type(e) is FinishedStageExec]
    shuffles = list(filter(None, map(_shuffle_of, leaves)))
    if len(shuffles) < 2:
        return join
    for side in SIDES:
        if join.kind.stands_alone(side.other) or (join.bounds and side is join.build):
            continue
        whole = [[tuple(each.sources(n)) for n in range(join.partitions)] for each in shuffles]
        sizes = leaves[side].sizes
        totals = [sum(sizes[piece] for piece in pieces) for pieces in whole[side]]
        usual = max(median(totals), config.min_partition_rows)
        cuts = [
            list(_packed(pieces, sizes, usual)) if total > _SKEW * usual else [pieces]
            for pieces, total in zip(whole[side], totals, strict=True)
        ]
        if all(len(each) == 1 for each in cuts):
            continue
        whole[side.other] = [
            own for own, cut in zip(whole[side.other], cuts, strict=True) for _ in cut
        ]
        whole[side] = [pieces for cut in cuts for pieces in cut]
        note(shuffles[side].stage, f"a skewed partition of {max(totals):,} rows is split")
        left, right = (
            replace(leaf, boundary=replace(shuffle, cuts=tuple(own), is_split=True))
            for leaf, shuffle, own in zip(leaves, shuffles, whole, strict=True)
        )
        return replace(join, left=left, right=right, paired=True)
    return join


def _packed(pieces: Sequence[int], sizes: Sequence[int], rows: float) -> Iterator[tuple[int, ...]]:
    start = total = 0
    for place, piece in enumerate(pieces):
        if total and sizes[piece] and total + sizes[piece] > rows:
            yield tuple(pieces[start:place])
            start, total = place, 0
        total += sizes[piece]
    yield tuple(pieces[start:])


def with_small_partitions_merged(
    top: PhysicalPlan, config: SessionConfig, note: Note
) -> PhysicalPlan:
    """For a stage that is ready to run, and whose partitions all come from shuffles.

    Partitions are ranges of the hash, so merging equally many neighbours gives just what a shuffle
    into fewer would have, and the sides of a join stay aligned.
    """
    operators = post_order(top)
    leaves = [each for each in operators if not each.children and each.partitions > 1]
    shuffles = {id(leaf): shuffle for leaf in leaves if (shuffle := _shuffle_of(leaf))}
    if len(shuffles) < len(leaves) or len({each.partitions for each in leaves}) != 1:
        return top
    count, rows = leaves[0].partitions, sum(each.properties.rows for each in leaves)
    fewest = min(config.partitions_for(rows), count)
    merged = next(n for n in range(fewest, count + 1) if count % n == 0)
    if merged == count:
        return top

    def merge(leaf: PhysicalPlan) -> PhysicalPlan:
        if type(leaf) is not FinishedStageExec or (shuffle := shuffles.get(id(leaf))) is None:
            return leaf
        note(shuffle.stage, f"{sum(leaf.sizes):,} rows, so {count} partitions merge into {merged}")
        groups = (range(n, n + count // merged) for n in range(0, count, count // merged))
        cuts = (
            tuple(sorted(piece for n in group for piece in shuffle.sources(n))) for group in groups
        )
        return replace(leaf, boundary=replace(shuffle, cuts=tuple(cuts)))

    return transform(top, merge)
