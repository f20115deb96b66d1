"""A recursive CTE. Rows leave as they are found, so a LIMIT ends one that has no end."""

from dfschema.execution.batches.batch import Batch
from dfschema.execution.operators.streams import enlarged
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.kernels.keys import KeyTable
from dfschema.physical.nodes import JoinExec, LoopInputExec, PhysicalPlan, RecursiveExec
from dfschema.tree.walk import post_order


def recursive(plan: RecursiveExec, partition: Partition) -> Stream:
    run, seen = partition.run.nested(plan.step), KeyTable()
    run.lasting = set(map(id, filter(_builds_a_fixed_input, post_order(plan.step))))
    stream, source = partition.read(plan.inputs[0]), plan.sources[0]
    memory, layout, size = partition.run.reserve(plan), partition.run.layout(plan), 0
    while True:
        found, size = [], size if plan.distinct else 0
        for batch in enlarged(stream, layout):
            batch = batch.renumbered(source, plan.columns)
            if plan.distinct:
                batch = batch.take(seen.insert(batch.arrays(plan.columns))[1])
            if batch.length:
                found.append(batch.compact())
                memory.require(size := size + layout.bytes(found[-1]), "its working table")
                yield found[-1]
        if not found:
            return
        fixed = run.loop_inputs[1:] or [
            list(map(Batch.compact, partition.read(each))) for each in plan.inputs[1:]
        ]
        run.loop_inputs = [found, *fixed]
        run.restart()
        stream, source = run.open(plan.step, 0), plan.sources[1]


def _builds_a_fixed_input(plan: PhysicalPlan) -> bool:
    if not isinstance(plan, JoinExec) or plan.needs_sorted_inputs:
        return False
    built = plan.children[plan.build]
    return type(built) is LoopInputExec and built.place > 0


def loop_input(plan: LoopInputExec, partition: Partition) -> Stream:
    for batch in partition.run.loop_inputs[plan.place]:
        yield batch.renumbered(plan.source, plan.columns)


EXECUTORS: dict[type, Executor] = {LoopInputExec: loop_input, RecursiveExec: recursive}
