"""Makes the operators of a recursive CTE."""

from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Recursive, WorkingTable
from dfschema.schema import views
from dfschema.sql.bind.context import Shared
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.set_operations import converted, require_keys
from dfschema.sql.syntax import tree
from dfschema.text import fold_case
from dfschema.types import INTEGER, is_null


def reads_itself(query: tree.Query, name: str) -> bool:
    tables = (each.parts for each in tree.walk(query) if type(each) is tree.TableName)
    return any(fold_case(parts[-1]) == fold_case(name) for parts in tables)


class Loop:
    """The anchor gives the names and the types."""

    def __init__(self, anchor: Relation, alias: tree.Alias, ids: ColumnIds) -> None:
        self._ids = ids
        if anchor.scope.unknown:
            self.working = Shared(Relation.unknown(alias.name))
            return
        width, schema = len(anchor.scope.ids), anchor.scope.schema
        if any(is_null(views.type_at(schema, each[0])) for each in anchor.scope.by_type()):
            given = (views.type_at(schema, position) for position in range(width))
            anchor = converted(anchor, [INTEGER if is_null(each) else each for each in given], ids)
        self._anchor = anchor
        self._fields = views.as_nullable(
            anchor.scope.aliased(alias.name, alias.columns[:width]).schema
        )
        self._columns, own = ids.take(width), ids.take(width)
        plan = WorkingTable(self._columns[0], self._columns, own, self._fields)
        self.working = Shared(Relation(plan, Scope(self._fields, own)))

    def closed(self, step: Relation, distinct: bool) -> Relation:
        anchor, fields, scope = self._anchor, self._fields, Scope(self._fields, self._columns)
        if not views.same_types(step.scope.schema, fields):
            step = converted(
                step, [views.type_at(fields, i) for i in range(len(fields))], self._ids
            )
        if distinct:
            require_keys(scope, self._ids, "UNION")
        sources = anchor.scope.ids, step.scope.ids
        return Relation(
            Recursive(anchor.plan, step.plan, sources, self._columns, fields, distinct), scope
        )
