"""Binds TRANSPOSE, `corr_matrix` and `covar_matrix`, which give a row for each column."""

from collections import Counter

import pyarrow as pa

from dfschema import compute as pc
from dfschema._runs import ColumnList
from dfschema.errors import PlanError, TypeMismatchError
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef
from dfschema.logical.nodes import Limit, PairMatrix, Transpose
from dfschema.schema import DFSchema, views
from dfschema.sql.bind.context import Context, blame
from dfschema.sql.bind.data_names import COLUMN_LIMIT, EMPTY_NAME, read_texts
from dfschema.sql.bind.expansion import Part
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.keys import KeyColumns
from dfschema.sql.bind.new_columns import NewColumns
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.unpivot import Entries, ids_as, unused_name, widest_type
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import DOUBLE, VARCHAR, is_boolean, is_null, is_numeric, type_name

PAIR_FUNCTIONS = {"corr_matrix": "corr", "covar_matrix": "covar_samp"}


def bind_transpose(context: Context, node: tree.Transpose, source: Relation) -> Relation:
    statement, scope = context.statement, source.scope.reordered()
    clause = context.clause(scope)
    text = build.coerce(clause.plain(clause.bind(node.key), node.key, "TRANSPOSE"), VARCHAR)
    rest = scope.select(scope.star() - scope.ids.positions_in(text.columns))
    entries, keys = _entries(rest), KeyColumns(statement.ids, "TRANSPOSE")
    type = widest_type([entries], 0, "TRANSPOSE") if rest.ids else DOUBLE
    key = keys.column(text)
    plan = keys.add_to(clause.block.applies.apply_to(source.plan, [text]))
    texts = read_texts(clause, Limit(plan, COLUMN_LIMIT + 1), key)
    names = _column_names(texts, node.name)
    computed, name = NewColumns(statement.ids), statement.ids.column(VARCHAR, node.name)
    sources = ids_as(entries.values[0], type, computed) if rest.ids else ColumnList()
    results, fields = statement.ids.take(len(names)), views.from_columns(names, [type] * len(names))
    labels = tuple(entries.labels)
    plan = Transpose(computed.add_to(plan), sources, labels, name, results, fields, key, texts)
    return Relation(plan, _scope(name, fields, results))


def _column_names(texts: pa.Array, first: str) -> list[str]:
    if len(texts) > COLUMN_LIMIT:
        raise PlanError(
            f"TRANSPOSE would make more than {COLUMN_LIMIT:,} columns: filter the rows first"
        )
    if texts.null_count:
        row = pc.index(texts.is_null(), True).as_py() + 1
        raise PlanError(f"TRANSPOSE cannot name a column for row {row:,}, whose key is NULL")
    names = [each or EMPTY_NAME for each in texts.to_pylist()]
    if first in names:
        raise PlanError(
            f"TRANSPOSE has a row named {quoted(first)}: give its first column another name "
            "with INTO NAME"
        )
    if len(set(names)) < len(names):
        ((repeated, _),) = Counter(names).most_common(1)
        raise PlanError(f"TRANSPOSE has more than one row named {quoted(repeated)}")
    return names


def bind_pair_matrix(context: Context, call: tree.Call) -> Relation:
    statement, source = context.statement, context.bind(_query(call))
    scope = source.scope.select(source.scope.star())
    if scope.unknown:
        raise FollowOnError
    entries, computed = _entries(scope), NewColumns(statement.ids)
    for positions, _ in entries.values[0]:
        column = scope.ref(positions[0])
        if not (is_numeric(column.type) or is_boolean(column.type) or is_null(column.type)):
            error = TypeMismatchError(f"{call.name} takes numbers, not {type_name(column.type)}")
            raise blame(error, column)
    sources, labels = ids_as(entries.values[0], DOUBLE, computed), tuple(entries.labels)
    name = statement.ids.column(VARCHAR, unused_name("name", scope))
    results = statement.ids.take(len(labels))
    fields = views.from_columns(list(labels), [DOUBLE] * len(labels))
    input, function = computed.add_to(source.plan), PAIR_FUNCTIONS[call.name]
    plan = PairMatrix(input, sources, labels, name, results, fields, function, sources)
    return Relation(plan, _scope(name, fields, results).aliased(call.name, ()))


def _query(call: tree.Call) -> tree.Query:
    match call.args:
        case [tree.Subquery(query)]:
            return query
        case [tree.Column(parts) as table]:
            every = tree.Item(tree.Star().at(table)).at(table)
            return tree.Query(tree.Select([every], [tree.TableName(parts).at(table)]).at(table)).at(
                table
            )
    raise PlanError(f"{call.name} takes a table, or a query in its own parentheses")


def _entries(scope: Scope) -> Entries:
    return Entries(scope.schema.names, [[Part(e, scope.slot(e)) for e in scope.by_type()]])


def _scope(name: ColumnRef, fields: DFSchema, results: ColumnList) -> Scope:
    return Scope.of([name]).beside(Scope(fields, results))
