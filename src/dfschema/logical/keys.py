"""Derives the keys and functional dependencies of plans."""

from dfschema._runs import ColumnSet
from dfschema.logical.nodes import LogicalPlan, Output
from dfschema.logical.nodes.base import KEYED
from dfschema.logical.nodes.keys import NO_FACTS, KeyFacts
from dfschema.tree.walk import post_order


class KnownKeys:
    """Remembers the facts of each operator that it has been asked about, and of those beneath."""

    def __init__(self) -> None:
        # The plan is held so that its id stays its own.
        self._found: dict[int, tuple[KeyFacts, LogicalPlan]] = {}

    def of(self, root: LogicalPlan) -> KeyFacts:
        if not root.kinds & KEYED:
            return NO_FACTS
        found = self._found
        for plan in post_order(root, lambda each: id(each) not in found):
            if id(plan) not in found:
                inputs = [found[id(child)][0] for child in plan.children]
                # Facts outlive their columns, and a mask gives a dropped column's id to a new one.
                if defined := ColumnSet(plan.defines()):
                    inputs = [each.forgetting(defined) for each in inputs]
                found[id(plan)] = plan.key_facts(inputs), plan
        return found[id(root)][0]


def result_keys(root: Output) -> list[ColumnSet]:
    """The positions of each key among the columns of a result."""
    found = []
    for key in KnownKeys().of(root).keys_within(root.columns):
        places = root.ids.positions_in(key)
        found.append(places if len(places) == len(key) else ColumnSet(map(root.ids.index, key)))
    return found
