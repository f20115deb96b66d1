"""An ENUM is an order for the query to follow. Its result has plain text."""

from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.build import coerce
from dfschema.expr.nodes import Computed
from dfschema.logical.ids import new_column
from dfschema.logical.nodes import Output, Project
from dfschema.logical.nodes.base import ENUMS
from dfschema.schema import views


def with_enums_as_text(root: Output) -> Output:
    """Costs the width, if some table has an ENUM."""
    if not root.kinds & ENUMS:
        return root
    texts: dict[int, Computed] = {}
    for type, positions in views.positions_by_type(root.schema, types.HUGEINT):
        if (plain := types.without_enums(type)) != type:
            for column in map(root.ref, root.columns.take(positions)):
                texts[column.id] = Computed(new_column(plain, column.name), coerce(column, plain))
    if not texts:
        return root
    fields = [each.with_type(types.without_enums(each.type)) for each in root.names.to_arrow()]
    names = views.from_names(root.names.names, fields.__getitem__, None)
    ids = ColumnList([texts[id].column.id if id in texts else id for id in root.ids])
    kept = root.columns - ColumnSet(texts)
    return Output(Project(root.input, kept, tuple(texts.values())), ids, names, root.starred)
