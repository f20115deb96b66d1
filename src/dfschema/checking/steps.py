"""Orders the statements of a project by the tables that each needs.

Within a file, a name means what the file last made of it. Otherwise it means what all the files
leave: the table as one of them creates it, and the others alter it. A history is applied in its own
order, and to the other files it is one step.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import TypeAlias

from dfschema.catalog.catalog import Catalog, View, last_part
from dfschema.catalog.table import Table
from dfschema.errors import AmbiguousReferenceError, CycleError, PlanError
from dfschema.sql.bind.changes import target_of
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Parsed
from dfschema.sql.syntax.statements import Alter, Change, Create, Drop, DropOwner
from dfschema.text import fold_case, listing, quoted


@dataclass(slots=True, eq=False)
class File:
    path: str
    script: list[Parsed]
    errors: list[PlanError]
    text: str = ""
    undo_line: int | None = None
    """In a migration, the line from which its statements undo it."""
    is_named: bool = True
    """Whether a query that stands alone in it is a result, which lineage shows under its name."""
    adds_columns: bool = False
    """Whether its table gets columns that its SQL does not show, as dbt's snapshots do."""
    opaque: tuple[str, list[str]] | None = None
    """For a model that is not SQL: its table, and the tables that it reads."""
    private: set[str] = field(default_factory=set)
    """The tables that are temporary, or that it drops again."""


History: TypeAlias = Sequence[Sequence[File]]
"""The files of each version, in order."""


@dataclass(slots=True, eq=False)
class Step:
    file: File
    parsed: Parsed
    mentions: list[tree.TableName]
    defines: list[str] = field(default_factory=list)
    """The tables that it creates, alters or drops."""
    reaches: list[str] = field(default_factory=list)
    """The tables of its file that it may change or drop with those."""
    needs: dict[str, "tuple[Step, tree.Node]"] = field(default_factory=dict)
    """For each table of the project that it sees: what last defines it, and where it is named."""
    results: dict[str, Table | View | None] = field(default_factory=dict)
    """What it leaves under each of `defines`, once it is bound."""
    history: History = ()
    """If it stands for a whole history, and not for `parsed` alone."""


def mentioned_tables(statement: tree.Node) -> list[tree.TableName]:
    """Not those that mean a CTE."""
    found = []
    pending: list[tuple[tree.Node, frozenset[str]]] = [(statement, frozenset())]
    while pending:
        node, ctes = pending.pop()
        if type(node) is tree.TableName:
            found += [node] * (fold_case(".".join(node.parts)) not in ctes)
            continue
        skipped: Sequence[tree.Node] = ()
        if isinstance(node, tree.Query | Change) and node.ctes:
            for cte in (skipped := node.ctes):
                after = ctes | {fold_case(cte.alias.name)}
                pending.append((cte.query, after if node.recursive else ctes))
                ctes = after
        if type(node) is Change and target_of(node) is not node.target:
            skipped = [*skipped, node.target]
        if not isinstance(node, tree.Column | tree.Member):
            pending += ((each, ctes) for each in tree.children(node) if each not in skipped)
    return found


class Planner:
    """Finds what each statement needs. `base` has the tables from outside the project."""

    def __init__(
        self, files: Sequence[File], base: Catalog, histories: Sequence[History] = ()
    ) -> None:
        self._base = base
        self._by_file = {
            file: [Step(file, each, mentioned_tables(each.statement)) for each in file.script]
            for file in files
        }
        inside = {
            id(e): [s for own in e for f in own for s in self._by_file.pop(f)] for e in histories
        }
        self.steps = [step for steps in self._by_file.values() for step in steps]
        self._names: dict[str, set[str]] = defaultdict(set)
        self._created: dict[File, set[str]] = defaultdict(set)
        for kind in Create, Alter | Drop:
            for step in chain(self.steps, *inside.values()):
                if isinstance(step.parsed.statement, kind):
                    self._note_definitions(step)
        self.chains: dict[str, list[Step]] = defaultdict(list)
        """For each table that others can see, the last step of each file that defines it."""
        wholes = [self._whole(each, inside[id(each)]) for each in histories if inside[id(each)]]
        for steps in self._by_file.values():
            self._note_dependents(steps)
        self._link_files(wholes)
        for whole in wholes:
            self._find_outside_needs(whole, inside[id(whole.history)])
        for steps in self._by_file.values():
            latest: dict[str, Step] = {}
            for step in steps:
                self._find_needs(step, latest)
                latest |= dict.fromkeys([*step.defines, *step.reaches], step)
        self.steps += wholes

    def _whole(self, history: History, steps: list[Step]) -> Step:
        defines = list(dict.fromkeys(name for step in steps for name in step.defines))
        return Step(steps[0].file, steps[0].parsed, [], defines, history=history)

    def _find_outside_needs(self, whole: Step, steps: list[Step]) -> None:
        """A table that the history creates is its own, even if a dump beside it has the same."""
        own: set[str] = set()
        for step in steps:
            node = step.parsed.statement
            for table in (
                step.mentions if not getattr(node, "if_exists", 0) or type(node) is Alter else ()
            ):
                for name in self._resolve(step, table):
                    others = takewhile(lambda each: each is not whole, self.chains.get(name, ()))
                    if last_part(name) not in own and (earlier := list(others)):
                        whole.needs.setdefault(name, (earlier[-1], table))
            if type(node) is Create or (type(node) is Alter and node.new_name):
                own.update(map(last_part, step.defines[-1:]))

    def _note_dependents(self, steps: list[Step]) -> None:
        """A change to a table may change or drop what its file has built on it."""
        built: dict[str, set[str]] = defaultdict(set)
        for step in steps:
            node = step.parsed.statement
            if type(node) is Create and (node.kind != "TABLE" or node.inherits):
                for table in step.mentions:
                    built[last_part(table.parts[-1])].add(step.defines[0])
            elif type(node) is DropOwner:
                step.reaches = list(built[""] | set().union(*built.values()))
            elif isinstance(node, Alter | Drop):
                reached = list(step.defines)
                for name in reached:
                    reached += built[last_part(name)].difference(reached)
                step.reaches = reached[len(step.defines) :]
                built[last_part(step.defines[-1]) if step.defines else ""].update(step.reaches)
            if type(node) is Create:
                built[""].add(step.defines[0])

    def _note_definitions(self, step: Step) -> None:
        node, origin = step.parsed
        if type(node) is Create:
            name = node.parts[-1] if node.is_temporary else origin.namespace.full_name(node.parts)
            step.defines = [name]
            self._created[step.file].add(name)
        else:
            step.defines = [name for each in step.mentions for name in self._resolve(step, each)]
        if type(node) is Alter and node.new_name and step.defines:
            schema = step.defines[0].split(".")[: -len(node.new_name)]
            step.defines.append(".".join([*schema, *node.new_name]))
        for name in step.defines:
            self._names[last_part(name)].add(name)

    def _resolve(self, step: Step, table: tree.TableName, hidden: Iterable[str] = ()) -> list[str]:
        """One name, or none. All that it could mean, if the binder is to find it ambiguous."""
        last = table.parts[-1]
        names = sorted(
            self._names.get(last_part(last), set())
            .difference(hidden)
            .union(self._base.ending_as(last))
        )
        try:
            found = step.parsed.origin.namespace.resolve(table.parts, names, guesses=True)
        except AmbiguousReferenceError:
            return names
        return [] if found is None else [found]

    def _link_files(self, wholes: list[Step]) -> None:
        ranks: dict[tuple[str, Step], float] = {
            (e, step): 1.5 for step in wholes for e in step.defines
        }
        for file, steps in self._by_file.items():
            last: dict[str, Step] = {}
            rank: dict[str, int] = {}
            for step in steps:
                node = step.parsed.statement
                last |= dict.fromkeys(step.reaches, step)
                for name in step.defines:
                    last[name] = step
                    if type(node) is Create:
                        rank.setdefault(name, node.or_replace or node.if_not_exists)
                        file.private |= {name} if node.is_temporary else set()
            for name, step in last.items():
                if type(step.parsed.statement) is Drop and name in step.defines:
                    file.private |= {name} & rank.keys()
                elif name not in file.private:
                    ranks[name, step] = rank.get(name, 2)
        for name, step in sorted(ranks, key=ranks.__getitem__):
            self.chains[name].append(step)

    def _find_needs(self, step: Step, latest: dict[str, Step]) -> None:
        node = step.parsed.statement
        named: list[tuple[str, tree.Node]] = []
        for table in step.mentions:
            names = self._names.get(last_part(table.parts[-1]), ())
            hidden = [e for e in names if e not in self.chains and e not in latest]
            named += ((name, table) for name in self._resolve(step, table, hidden))
        step.needs |= {name: (latest[name], node) for name in step.reaches if name in latest}
        for name, place in named:
            # A dump may first take away what an earlier run of it has left.
            is_early = name not in latest and name in self._created[step.file]
            if type(node) is Drop and is_early:
                node.if_exists = True
            is_spare = type(node) is Drop and node.if_exists
            if type(node) is Alter and is_early and (node.if_exists or not node.adds_or_changes):
                node.if_exists, step.defines = True, []
                continue
            source = latest.get(name) or (None if is_spare else self._before(step, name))
            if source is None and type(node) is not Drop and not self._base.find(name):
                # It is defined further down in the same file.
                source = next(iter(self.chains.get(name, ())), None)
                source = None if source is step and type(node) is Alter else source
            if source is not None:
                step.needs[name] = source, place
        if type(node) is Create:
            name = step.defines[0]
            source = latest.get(name) or (
                None if name in step.file.private else self._before(step, name)
            )
            if source is not None and not source.history:
                step.needs.setdefault(name, (source, node))

    def _before(self, step: Step, name: str) -> Step | None:
        """What leaves the table as the file of `step` finds it."""
        previous = None
        for each in self.chains.get(name, ()):
            if each.file is step.file:
                break
            previous = each
        return previous


def in_order(steps: Iterable[Step]) -> Iterator[Step]:
    """Each after those that it needs. A need that closes a cycle is reported instead."""
    done: set[Step] = set()
    for root in steps:
        if root in done:
            continue
        path = [(root, "", iter(root.needs.items()))]
        depths = {root: 0}
        while path:
            step, _, remaining = path[-1]
            name, (needed, place) = next(remaining, ("", (step, step.parsed.statement)))
            if not name:
                path.pop()
                del depths[step]
                done.add(step)
                yield step
            elif needed in depths:
                if any(each.history for each, *_ in path[depths[needed] :]):
                    continue
                start = depths[needed] + 1
                names = [name, *(each[1] for each in path[start : start + 8])]
                circle = listing(map(quoted, names), len(path) - start + 1, limit=8)
                error = CycleError(f"{quoted(name)} is made from itself: the cycle has {circle}")
                step.file.errors.append(error.at(*step.parsed.origin.place(place.start)))
            elif needed not in done:
                depths[needed] = len(path)
                path.append((needed, name, iter(needed.needs.items())))
