"""Binds lists, structs, maps and lambdas, and what picks from them."""

from collections.abc import Sequence

import pyarrow as pa

from dfschema import types
from dfschema.errors import PlanError, TypeMismatchError
from dfschema.expr import build, lambdas
from dfschema.expr.display import output_name
from dfschema.expr.lambdas import LambdaCall
from dfschema.expr.nodes import ColumnRef, Expr, Literal
from dfschema.sql.bind.context import Binders, Clause
from dfschema.sql.bind.expansion import arguments
from dfschema.sql.bind.macros import MACROS, fields
from dfschema.sql.bind.names import field
from dfschema.sql.syntax import tree
from dfschema.text import fold_case
from dfschema.types.arguments import OfType
from dfschema.types.coercion import common_type

LAMBDA_FUNCTIONS = {
    f"{prefix}{alias}": f"list_{name}"
    for name, aliases in {
        "transform": ("transform", "apply"),
        "filter": ("filter",),
        "reduce": ("reduce",),
    }.items()
    for alias in aliases
    for prefix in ("list_", "array_", "")
    if prefix or alias != "transform"
}
STRUCT_FUNCTIONS = ("struct_pack", "struct_insert", "struct_update")


def bind_struct_call(clause: Clause, name: str, nodes: Sequence[tree.Expression]) -> Expr:
    """One of the functions whose arguments have names. A column gives its own."""
    members: list[tuple[str, Expr]] = []
    if name != "struct_pack":
        if len(nodes) < 2:
            raise PlanError(f"{name} takes a struct and its new fields")
        struct, nodes = clause.bind(nodes[0]), nodes[1:]
        members += ((struct.type.field(i).name, each) for i, each in enumerate(fields(struct)))
    places = {fold_case(own): i for i, (own, _) in enumerate(members) if name == "struct_update"}
    for node in nodes:
        if type(node) is tree.Named:
            given = [(node.name, clause.bind(node.value))]
        elif type(node) is tree.Column:
            given = [(node.parts[-1], clause.bind(node))]
        elif type(node) in (tree.Unpack, tree.Columns):
            given = [(output_name(each), each) for each in arguments(clause, [node])]
        else:
            raise PlanError(f"each field in {name} needs a name: write name := value")
        for member in given:
            place = places.pop(fold_case(member[0]), len(members))
            members[place : place + 1] = [member]
    return build.struct([own for own, _ in members], [value for _, value in members])


def bind_lambda_call(clause: Clause, name: str, nodes: Sequence[tree.Expression]) -> Expr:
    name = LAMBDA_FUNCTIONS[name]
    function = tree.as_lambda(nodes[1]) if 2 <= len(nodes) <= 2 + (name == "list_reduce") else None
    if function is None:
        raise PlanError(f"{name} takes a list and a lambda")
    return _lambda_call(clause, name, clause.bind_all([nodes[0], *nodes[2:]]), function)


def _lambda_call(clause: Clause, name: str, operands: list[Expr], function: tree.Lambda) -> Expr:
    lists = operands[0] = as_list(operands[0], name)
    element = types.element_type(lists.type)
    roles = {lambdas.ELEMENT: element, lambdas.POSITION: types.BIGINT}
    if name != "list_reduce":
        body, parameters = _body(clause, name, function, roles)
        if name == "list_filter":
            body = build.predicate(body)
        type = pa.list_(element if name == "list_filter" else body.type)
        return LambdaCall.closing(name, operands, body, parameters, type)

    # The result must hold the first value and what each step makes of it.
    first = operands[-1].type if operands[1:] else element
    body, parameters = _body(clause, name, function, {lambdas.ACCUMULATED: first, **roles})
    type = first if body.type == first else common_type([OfType(first), OfType(body.type)])
    if type != first:
        roles[lambdas.ELEMENT] = element if operands[1:] else type
        body, parameters = _body(clause, name, function, {lambdas.ACCUMULATED: type, **roles})
        operands[-1] = build.coerce(operands[-1], type if operands[1:] else pa.list_(type))
    return LambdaCall.closing(name, operands, build.coerce(body, type), parameters, type)


def _body(
    clause: Clause, name: str, function: tree.Lambda, roles: dict[int, pa.DataType]
) -> tuple[Expr, dict[ColumnRef, int]]:
    if not len(roles) - 1 <= len(function.parameters) <= len(roles):
        raise PlanError(f"the lambda of {name} takes {len(roles) - 1} or {len(roles)} parameters")
    columns = list(map(clause.statement.ids.column, roles.values(), function.parameters))
    variables = {**clause.variables, **{fold_case(each.name): each for each in columns}}
    body = clause._replace(variables=variables).bind(function.body)
    return body, dict(zip(columns, roles, strict=False))


def as_list(value: Expr, place: str) -> Expr:
    if types.is_null(value.type):
        return build.coerce(value, pa.list_(value.type))
    if not types.is_list(value.type):
        raise TypeMismatchError(f"{place} takes a list, not {types.type_name(value.type)}")
    return value


def _comprehension(clause: Clause, node: tree.Comprehension) -> Expr:
    def over(name: str, lists: Expr, names: Sequence[str], body: tree.Expression) -> Expr:
        return _lambda_call(clause, name, [lists], tree.Lambda(names, body).at(node))

    source, names = clause.bind(node.source), node.variables
    if node.condition is None:
        return over("list_transform", source, names, node.value)
    if len(names) == 1:
        kept = over("list_filter", source, names, node.condition)
        return over("list_transform", kept, names, node.value)
    # A position is that in the source, so each value is made before any is dropped.
    chosen = tree.Case(None, [(node.condition, tree.List([node.value]).at(node))], None).at(node)
    return build.call("flatten", over("list_transform", source, names, chosen))


def _map(clause: Clause, node: tree.Map) -> Expr:
    lists = (build.call("list_value", *clause.bind_all(each)) for each in (node.keys, node.values))
    return build.call("map", *lists)


def _subscript(clause: Clause, node: tree.Subscript) -> Expr:
    operand, index = clause.bind_all((node.operand, node.index))
    if types.is_struct(operand.type):
        if type(index) is Literal and isinstance(index.value, str):
            return field(clause, operand, index.value)
        picked = build.call("struct_extract", operand, index)
    elif types.is_map(operand.type):
        picked = MACROS["map_extract_value"](operand, index)
    else:
        picked = build.call("list_extract", operand, index)
    return clause.block.spelled(
        picked, "{}[{}]".format(*map(clause.block.name_of, (operand, index)))
    )


def _slice(clause: Clause, node: tree.Slice) -> Expr:
    operand = clause.bind(node.operand)
    given = [each and clause.bind(each) for each in (node.first, node.last, node.step)]
    first, last, step = given

    def end(forward: int) -> Expr:
        if step is None:
            return build.literal(forward)
        is_back = build.call("<", step, 0)
        return build.case([(is_back, build.literal(-forward))], build.literal(forward))

    ends = first or end(1), last or end(-1)
    sliced = build.call("list_slice", operand, *ends, *filter(None, [step]))
    names = (clause.block.name_of(each) if each else "" for each in given[: 2 + bool(step)])
    return clause.block.spelled(sliced, f"{clause.block.name_of(operand)}[{':'.join(names)}]")


BINDERS: Binders = {
    tree.Comprehension: _comprehension,
    tree.List: lambda clause, node: build.call("list_value", *arguments(clause, node.items)),
    tree.Map: _map,
    tree.Row: lambda clause, node: build.call("row", *arguments(clause, node.items)),
    tree.Slice: _slice,
    tree.Struct: lambda clause, node: bind_struct_call(clause, "struct_pack", node.fields),
    tree.Subscript: _subscript,
}
