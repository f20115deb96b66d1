"""Derives the keys and functional dependencies of plans."""

from dfschema.logical.nodes import LogicalPlan
from dfschema.logical.nodes.keys import KeyFacts
from dfschema.tree.walk import post_order


class KnownKeys:
    """Remembers the facts of each operator that it has been asked about, and of those beneath."""

    def __init__(self) -> None:
        # The plan is held so that its id stays its own.
        self._found: dict[int, tuple[KeyFacts, LogicalPlan]] = {}

    def of(self, root: LogicalPlan) -> KeyFacts:
        found = self._found
        for plan in post_order(root, lambda each: id(each) not in found):
            if id(plan) not in found:
                inputs = [found[id(child)][0] for child in plan.children]
                found[id(plan)] = plan.key_facts(inputs), plan
        return found[id(root)][0]
