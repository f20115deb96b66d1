"""Row filters, masks and hidden columns. A rule puts them in place of each scan of their table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.catalog.catalog import Catalog, View
from dfschema.catalog.declared import ANY_TABLE
from dfschema.catalog.table import Table
from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.logical.ids import new_column
from dfschema.logical.nodes import LogicalPlan, Project, Scan
from dfschema.schema import views
from dfschema.sources.adapt import local_paths
from dfschema.sql.bind.script import expression_of, over_table
from dfschema.sql.bind.statement import Parameters, by_name
from dfschema.sql.reading import Reader
from dfschema.sql.syntax.script import Parsed
from dfschema.text import quoted, without_secrets
from dfschema.tree.walk import post_order
from dfschema.user_rules import UserRule


@dataclass(frozen=True, slots=True)
class Policy:
    rows: Parsed | None
    masks: Mapping[str, Parsed]
    hide: Sequence[str]
    parameters: Mapping[str, object]
    catalog: Catalog
    """What its subqueries read: the session as it was, without policies."""

    @staticmethod
    def of(
        reader: Reader,
        catalog: Catalog,
        rows: str | None,
        masks: Mapping[str, str] | None,
        hide: Iterable[str] | str,
        params: Parameters | None,
    ) -> "Policy":
        def read(text: object) -> Parsed:
            if not isinstance(text, str):
                raise PlanError(f"a policy's SQL must be a string, not {type(text).__name__}")
            return expression_of(reader.read(f"SELECT ({text}\n)", registered=catalog.functions))

        if not isinstance(masks or {}, Mapping):
            raise PlanError("masks must be a dict from a column's name to SQL")
        parsed = {name: read(text) for name, text in (masks or {}).items()}
        if not isinstance(hide or (), Iterable):
            raise PlanError(f"hide must be a list of names, not {type(hide).__name__}")
        names = [hide] if isinstance(hide, str) else list(hide or ())
        if rows is None and not (parsed or names):
            raise PlanError("a policy needs rows, masks or hide")
        own = catalog.copy()
        for each in catalog.entries():
            if type(each) is GuardedTable:
                own.add(each.whole)
        return Policy(None if rows is None else read(rows), parsed, names, by_name(params), own)


class GuardedTable(Table):
    """What queries see of a table that has policies. It has no source, so only they can read it."""

    def __init__(self, whole: Table, policies: Sequence[Policy]) -> None:
        self.whole, self.policies = whole, policies
        self.name, self.has_enums, self.local_paths = whole.name, whole.has_enums, whole.local_paths
        self.hidden = ColumnSet([self._position(e) for policy in policies for e in policy.hide])
        self._shown = ColumnSet(range(len(whole.schema))) - self.hidden
        masked = [self._position(name) for policy in policies for name in policy.masks]
        if not self._shown:
            raise PlanError(f"a policy cannot hide every column of {quoted(self.name)}")
        if len(set(masked)) < len(masked):
            raise PlanError("a column can have only one mask")
        changed = self.hidden | ColumnSet(masked)
        kept = (key for key in whole.keys if key.isdisjoint(changed))
        self.keys = tuple(ColumnSet(self._shown.positions_of(key)) for key in kept)
        self.schema = views.select_runs(whole.schema.with_nullable(masked), self._shown)
        self.rows(ColumnSet(range(len(whole.schema))))

    def _position(self, name: object) -> int:
        if not isinstance(name, str):
            raise PlanError(f"a column's name must be a string, not {type(name).__name__}")
        found = views.identifier_matches(self.whole.schema, name, None)
        return found[0] if len(found) == 1 else self.whole.schema.resolve(name)

    def for_scan(self, scan: Scan) -> LogicalPlan:
        first = scan.ids[0] - self._shown[0]
        return self.rows(ColumnSet(range(first, first + len(self.whole.schema))))

    def rows(self, ids: ColumnSet) -> LogicalPlan:
        """Every condition and mask reads the table's own values."""
        plan: LogicalPlan = Scan(self.whole, ids, ids)

        def bound(policy: Policy, parsed: Parsed, is_filter: bool) -> tuple[LogicalPlan, Expr]:
            arguments = policy.catalog, policy.parameters, self.whole, ids, plan
            return over_table(parsed, *arguments, is_filter)

        for policy in self.policies:
            plan = bound(policy, policy.rows, True)[0] if policy.rows else plan
        masks: dict[ColumnRef, Expr] = {}
        for policy in self.policies:
            for name, mask in policy.masks.items():
                column = plan.ref(ids[self._position(name)])
                plan, value = bound(policy, mask, False)
                masks[column] = _fitted(value, column)
        shown = ColumnSet(ids.take(self._shown))
        masks = {column: value for column, value in masks.items() if column.id in shown}
        if not masks:
            return plan if plan.columns == shown else Project(plan, shown)
        kept = shown - ColumnSet([each.id for each in masks])
        copies = [new_column(each.type, each.name) for each in masks]
        plan = Project(plan, kept, tuple(map(Computed, copies, masks.values())))
        return Project(plan, kept, tuple(map(Computed, masks, copies)))


_FAMILIES: tuple[Callable[[Any], bool], ...] = (
    types.is_string,
    types.is_numeric,
    types.is_temporal,
)


def _fitted(mask: Expr, column: ColumnRef) -> Expr:
    pair = mask.type, column.type
    is_alike = mask.type == column.type or any(all(map(test, pair)) for test in _FAMILIES)
    if types.is_enum(column.type):
        raise PlanError(f"the type of {quoted(column.name)} lists its values: hide it instead")
    if not (is_alike or types.is_null(mask.type) or any(map(types.is_foreign, pair))):
        given, wanted = map(types.type_name, pair)
        raise PlanError(f"the mask of {quoted(column.name)} must be {wanted}, not {given}")
    return build.coerce(mask, column.type)


def apply_policies(plan: LogicalPlan) -> LogicalPlan:
    if type(plan) is Scan and type(plan.table) is GuardedTable:
        return plan.table.for_scan(plan)
    return plan


class Policies:
    """Closes the other ways to the rows of a session's guarded tables."""

    def __init__(self) -> None:
        self._guarded: dict[str, GuardedTable] = {}

    def add(self, catalog: Catalog, table: Table, policy: Policy) -> None:
        earlier = table.policies if type(table) is GuardedTable else ()
        guarded = GuardedTable(getattr(table, "whole", table), [*earlier, policy])
        self._guarded[table.name] = guarded
        catalog.add(guarded)

    def replace(self, catalog: Catalog, entries: Sequence[Table | View]) -> None:
        """Registers them. A table keeps the policies on its name, and those that read it see it."""
        shown: list[Table | View] = []
        for each in entries:
            old = self._guarded.get(each.name)
            if old is not None and not isinstance(each, Table):
                raise PlanError(f"{quoted(each.name)} has a policy, so it cannot become a view")
            shown.append(
                GuardedTable(each, old.policies) if old and isinstance(each, Table) else each
            )
        for whole, each in zip(entries, shown, strict=True):
            catalog.add(each)
            if type(each) is GuardedTable:
                self._guarded[each.name] = each
            for policy in (policy for table in self._guarded.values() for policy in table.policies):
                policy.catalog.add(whole)

    def after(
        self, rules: Sequence[UserRule], catalog: Catalog, plan: LogicalPlan
    ) -> Sequence[UserRule]:
        """The rules for `plan`. Policies come last, so that no rule sees what they hide."""
        if not self._guarded:
            return rules
        for table in (each.table for each in post_order(plan) if type(each) is Scan):
            if type(table) is not GuardedTable and (name := self._holding(table, catalog)):
                cause = (
                    "was scanned before it had"
                    if name == table.name
                    else f"may hold rows of {quoted(name)}, which has"
                )
                raise PlanError(f"table {quoted(table.name)} {cause} a policy")
        return [*rules, UserRule(apply_policies, is_physical=False, once=False)]

    def _holding(self, table: Table, catalog: Catalog) -> str | None:
        """A guarded table whose rows `table` has, as a materialized view may."""
        names = [table.name] * table.is_registered
        for name in names:
            if name in self._guarded:
                return name
            if name == ANY_TABLE:
                return next(iter(self._guarded))
            copied = getattr(catalog.find(name), "copied", ())
            names += (each for each in copied if each not in names)
        return None

    def refuse_file(self, path: str) -> None:
        """Where a path is not on this machine, nothing tells whose file it is."""
        if not self._guarded:
            return
        from dfschema.sources.folders.listing import shares_a_file

        others = [each for table in self._guarded.values() for each in table.local_paths]
        local = local_paths(path, None)
        if not local or shares_a_file(local[0], others):
            shown = quoted(without_secrets(path))
            raise PlanError(
                f"{shown} cannot be read in FROM: it may hold a table that has a policy"
            )
