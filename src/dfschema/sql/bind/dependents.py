"""In a check, what a change to a table does to the views that read it.

PostgreSQL refuses a change that would break a view, unless CASCADE drops the view too. Other
engines let it pass, and a later statement may mend the view, so that is judged at the script's end.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from dfschema._runs import ColumnSet
from dfschema.catalog.catalog import Catalog
from dfschema.catalog.declared import DeclaredTable
from dfschema.catalog.table import Table
from dfschema.errors import DependencyError, PlanError
from dfschema.logical.correlation import outer_refs
from dfschema.logical.nodes import LogicalPlan, Scan
from dfschema.schema import views
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.tree.walk import post_order


class Breakage(NamedTuple):
    """A view has lost some columns of a table, or all of it."""

    view: DeclaredTable
    table: str
    columns: list[str]
    error: PlanError

    def lasts_in(self, catalog: Catalog) -> bool:
        view, table = (catalog.find(each) for each in (self.view.name, self.table))
        if type(view) is not DeclaredTable or view.identity is not self.view.identity:
            return False
        if not isinstance(table, Table) or getattr(table, "is_partial", False):
            return table is None
        return not all(views.identifier_matches(table.schema, e, None) for e in self.columns)


def columns_read(statement: Statement, root: LogicalPlan) -> dict[str, ColumnSet]:
    """A star counts only where the engine writes it out when the view is made."""
    plans: list[LogicalPlan] = post_order(root)
    outer = [ref.id for plan in plans for e in plan.evaluated() for ref in outer_refs(e)]
    starred = statement.starred if statement.origin.rules.views_follow == "everything" else []
    used = ColumnSet.concat([outer, *starred, *statement.listed, *(e.reads() for e in plans)])
    found: dict[str, ColumnSet] = {}
    for scan in plans:
        if type(scan) is Scan and scan.table.is_registered:
            name = scan.table.name
            found[name] = found.get(name, ColumnSet()) | scan.ids.positions_in(used)
    return found


def declared(catalog: Catalog, test: Callable[[DeclaredTable], object]) -> list[DeclaredTable]:
    return [each for each in catalog.entries() if type(each) is DeclaredTable and test(each)]


def readers(catalog: Catalog, table: Table, position: int | None = None) -> list[DeclaredTable]:
    """The views that read the table, or one of its columns."""
    found = declared(catalog, lambda each: table.name in each.reads and each is not table)
    return [each for each in found if position is None or position in each.reads[table.name]]


def take_away(
    statement: Statement,
    table: Table,
    position: int | None,
    node: tree.Node,
    cascade: bool = False,
    verb: str = "dropping",
) -> None:
    """For when a table goes, or one of its columns."""
    what = quoted(table.name)
    if position is not None:
        what = f"column {quoted(views.name_at(table.schema, position))} of {what}"
    is_refused = statement.origin.rules.views_follow == "everything"
    for view in readers(statement.catalog, table, position):
        error = DependencyError(f"{verb} {what} breaks the view {quoted(view.name)}")
        if is_refused and cascade:
            remove(statement.catalog, [view])
        elif is_refused:
            statement.report(error, node)
        elif view.kind == "VIEW":
            lost = view.reads[table.name] if position is None else [position]
            names = [views.name_at(table.schema, each) for each in lost if each < len(table.schema)]
            statement.breakages.append(
                Breakage(view, table.name, names, statement.locate(error, node))
            )


def remove(catalog: Catalog, tables: Iterable[DeclaredTable]) -> None:
    """With the views and the heirs that rest on them."""
    pending = list(tables)
    while pending:
        catalog.remove(table := pending.pop())
        pending += declared(catalog, lambda e: table.name in e.reads or table.name in e.parents)


def follow(
    catalog: Catalog, old: str, change: Callable[[ColumnSet], Mapping[str, ColumnSet]]
) -> None:
    """Tells the views of a table where what they read is now."""
    for view in declared(catalog, lambda each: old in each.reads):
        others = {name: own for name, own in view.reads.items() if name != old}
        catalog.add(replace(view, reads={**others, **change(view.reads[old])}))
