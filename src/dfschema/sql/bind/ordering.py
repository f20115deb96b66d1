"""Binds the keys of ORDER BY."""

from collections.abc import Iterator, Sequence

from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr.nodes import NULL, Expr
from dfschema.schema import views
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.expansion import expand
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.keys import OrderTerm
from dfschema.sql.bind.scope import Scope
from dfschema.sql.syntax import tree


def order_terms(
    clause: Clause, terms: Sequence[tree.OrderTerm], outputs: Scope
) -> Iterator[OrderTerm]:
    for term in terms:
        keys: Sequence[Expr]
        if term.key is None or (len(terms) == 1 and _is_whole_star(term.key)):
            keys = [outputs.ref(position) for position in range(len(outputs.ids))]
        else:
            keys = output_or_input(clause, term.key, outputs, "ORDER BY")
        yield from (OrderTerm(key, term.descending, term.nulls_first, term) for key in keys)


def output_or_input(
    clause: Clause, node: tree.Expression, outputs: Scope, place: str
) -> list[Expr]:
    """One key, or with COLUMNS one for each of those."""
    if type(node) is tree.String and not clause.statement.origin.rules.is_duckdb:
        return [clause.bind(node)]
    try:
        position = output_position(clause, node, outputs, place)
        if position is None and type(node) is tree.Column and len(node.parts) == 1:
            position = _output_named(node.parts[0], outputs)
            if position is not None and outputs.ids[position] in clause.block.unnamed:
                position = None if clause.scope.matches(node.parts[0]) else position
    except PlanError as error:
        clause.statement.report(error, node)
        return [NULL]
    return expand(clause, node).each() if position is None else [outputs.ref(position)]


def _is_whole_star(node: tree.Expression) -> bool:
    """As the only key, `*` or `COLUMNS(*)` is another spelling of ALL."""
    match node:
        case tree.Star(_, (), (), ()) | tree.Columns([tree.Star(_, (), (), ())]):
            return True
    return False


def _output_named(name: str, outputs: Scope) -> int | None:
    """A bare name means an output before it means an input, and an alias before any other."""
    positions = outputs.matches(name)
    if len(positions) <= 1:
        return positions[0] if positions else None
    aliases = [each for each in positions if views.qualifier_at(outputs.schema, each) is None]
    return aliases[-1] if aliases else None


def output_position(
    clause: Clause, node: tree.Expression, outputs: Scope, place: str
) -> int | None:
    """The output that a number such as the 2 of `ORDER BY 2` stands for."""
    if type(node) is tree.ColumnNumber and place == "ORDER BY":
        node = tree.Number(str(node.number))
    match node:
        case tree.Parameter() if not clause.statement.origin.rules.is_duckdb:
            if not clause.statement.is_check:
                raise UnsupportedError(f"a parameter is not supported as a key of {place}")
        case tree.Number(digits) | tree.Unary("-", tree.Number(digits)) if digits.isdecimal():
            if outputs.unknown:
                raise FollowOnError
            width = len(outputs.ids)
            if type(node) is tree.Unary or len(digits) > 18 or not 1 <= int(digits) <= width:
                raise PlanError(f"a position in {place} must be between 1 and {width}")
            return int(digits) - 1
        case tree.Number() | tree.String() | tree.Unary("-", tree.Number()) | tree.Parameter():
            what = "parameter" if type(node) is tree.Parameter else "constant"
            raise PlanError(f"a {what} in {place} has no effect: give a column or its position")
    return None
