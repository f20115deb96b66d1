"""Binds constants, operators, CASE and casts."""

import re

from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.build import interval_literal, interval_of
from dfschema.expr.nodes import TRUE, Expr
from dfschema.sql.bind.context import Binders, Clause
from dfschema.sql.bind.expansion import arguments, selected_column
from dfschema.sql.bind.macros import macro_for
from dfschema.sql.bind.names import bind_column, bind_column_number, field
from dfschema.sql.bind.opaque import Bound, is_unknown, opaque
from dfschema.sql.bind.statement import Statement
from dfschema.sql.bind.types import arrow_type
from dfschema.sql.bind.unsupported import unsupported
from dfschema.sql.syntax import tree
from dfschema.types import BOOLEAN, DOUBLE, is_boolean, is_string

_PREFIXES = {"-": "negate", "~": "~", "@": "abs", "!": "factorial"}
_INFIXES = {
    **{symbol: symbol for symbol in ("+", "-", "*", "/", "//", "%", "**", "||", "&", "|")},
    **{symbol: symbol for symbol in ("<<", ">>", "=", "<>", "<", "<=", ">", ">=")},
    "&&": "&&",
    "@>": "@>",
    "<@": "@>",
    "<->": "list_distance",
    "<=>": "list_cosine_distance",
    "IN": "contains",
    "^": "**",
    "^@": "starts_with",
    "AT TIME ZONE": "timezone",
    "IS DISTINCT FROM": "is_distinct_from",
    "IS NOT DISTINCT FROM": "is_not_distinct_from",
}
_MATCHES = {
    "LIKE": "~~",
    "ILIKE": "~~*",
    "GLOB": "~~~",
    "SIMILAR TO": "regexp_full_match",
    "~": "regexp_matches",
    "~*": "regexp_matches",
}
_WHOLE_NUMBER = re.compile(r"-?\d{1,18}", re.ASCII)


def _unary(clause: Clause, node: tree.Unary) -> Expr:
    match node:
        case tree.Unary("NOT", operand):
            return build.call("not", clause.predicate(operand))
        case tree.Unary("-", tree.Number(digits)):
            # The least integer of a type has no positive twin.
            return build.number(f"-{digits}")
        case tree.Unary("+", operand):
            value = clause.bind(operand)
            build.call("negate", value)
            return value
    if node.operator not in _PREFIXES:
        raise unsupported(node)
    return build.call(_PREFIXES[node.operator], clause.bind(node.operand))


def _binary(clause: Clause, node: tree.Binary) -> Expr:
    """Loops down the left operands: a long sum is a tree as deep as it is long."""
    chain = [node]
    while type(left := chain[-1].left) is tree.Binary:
        chain.append(left)
    for link in chain:
        if link.operator not in _INFIXES:
            clause.statement.faults.cannot_run(unsupported(link))
    result = clause.bind(left)
    for link in reversed(chain):
        operands = [result, clause.bind(link.right)]
        try:
            result = _infix(clause.statement, link, *operands)
        except PlanError as error:
            result = clause.recover(error, link, operands)
        if clause.statement.is_check and any(map(is_unknown, operands)):
            result = result if is_boolean(result.type) or is_unknown(result) else opaque([result])
    return result


def _infix(statement: Statement, node: tree.Binary, left: Expr, right: Expr) -> Expr:
    operator, rules = node.operator, statement.origin.rules
    if operator not in _INFIXES:
        raise unsupported(node)
    if operator in ("AT TIME ZONE", "<@", "IN"):
        left, right = right, left
    if operator == "IN" and (macro := macro_for("contains", [left, right])):
        return macro(left, right)
    if operator == "+" and rules.adds_strings and is_string(left.type) and is_string(right.type):
        operator = "||"
    return build.call(_INFIXES[operator], left, right)


def _logical(clause: Clause, node: tree.Logical) -> Expr:
    operands = [clause.predicate(each) for each in node.operands]
    return build.conjoin(operands) if node.operator == "AND" else build.disjoin(operands)


def _is(clause: Clause, node: tree.Is) -> Expr:
    operand = clause.bind(node.operand)
    if node.value is None:
        return build.call("is_not_null" if node.negated else "is_null", operand)
    result = build.call("is_not_distinct_from", build.cast(operand, BOOLEAN), node.value)
    return build.call("not", result) if node.negated else result


def _between(clause: Clause, node: tree.Between) -> Expr:
    operand, low, high = clause.bind_all((node.operand, node.low, node.high))
    return build.conjoin([build.call(">=", operand, low), build.call("<=", operand, high)])


def _match(clause: Clause, node: tree.Match) -> Expr:
    if node.is_all is not None:
        return _match_each(clause, node, node.is_all)
    args = clause.bind_all((node.operand, node.pattern))
    operator = node.operator
    if node.escape is not None:
        return build.call(f"{operator.lower()}_escape", *args, clause.bind(node.escape))
    return build.call(_MATCHES[operator], *args, *["i"] * (operator == "~*"))


def _match_each(clause: Clause, node: tree.Match, is_all: bool) -> Expr:
    """`x LIKE ANY patterns`, which are listed, or a list, or a subquery."""
    value = Bound(clause.bind(node.operand)).at(node)

    def test(pattern: tree.Expression) -> tree.Match:
        return tree.Match(node.operator, value, pattern, node.escape).at(node)

    if type(node.pattern) is tree.Row:
        tests = clause.bind_all(map(test, node.pattern.items))
        return build.conjoin(tests) if is_all else build.disjoin(tests)
    listed = node.pattern
    patterns = clause.bind(
        tree.ArrayQuery(listed.query).at(node) if type(listed) is tree.Subquery else listed
    )
    if is_string(patterns.type):
        return clause.bind(test(Bound(patterns).at(node)))
    function = tree.Lambda(["pattern"], test(tree.Column(("pattern",)).at(node))).at(node)
    results = tree.Call("list_transform", [Bound(patterns).at(node), function]).at(node)
    result = clause.bind(tree.Quantified("=", Bound(TRUE).at(node), results, is_all).at(node))
    shown = map(clause.block.name_of, (value.expr, patterns))
    return clause.block.spelled(
        result, f" {node.operator} {'ALL' if is_all else 'ANY'} ".join(shown)
    )


def _in_list(clause: Clause, node: tree.InList) -> Expr:
    return build.in_list(clause.bind(node.operand), arguments(clause, node.items))


def _case(clause: Clause, node: tree.Case) -> Expr:
    subject = None if node.subject is None else clause.bind(node.subject)
    branches = []
    for when, then in node.branches:
        if subject is None:
            condition = clause.predicate(when)
        else:
            condition = build.call("=", subject, clause.bind(when))
        branches.append((condition, clause.bind(then)))
    return build.case(branches, None if node.default is None else clause.bind(node.default))


def _cast(clause: Clause, node: tree.Cast) -> Expr:
    operand, type = clause.bind(node.operand), arrow_type(node.type)
    return build.cast(operand, type, null_on_error=node.null_on_error)


def _interval(clause: Clause, node: tree.Interval) -> Expr:
    match node.amount:
        case tree.Number(digits) | tree.String(digits) if _WHOLE_NUMBER.fullmatch(digits):
            constant = interval_literal(int(digits), node.unit)
            if constant is not None:
                return constant
    return interval_of(build.coerce(clause.bind(node.amount), DOUBLE), node.unit)


def _star(clause: Clause, node: tree.Star) -> Expr:
    raise UnsupportedError("* is not supported inside an expression: write COLUMNS(*)")


def _unpack(clause: Clause, node: tree.Unpack) -> Expr:
    raise PlanError("*COLUMNS and UNPACK belong among a function's arguments, or after IN")


BINDERS: Binders = {
    Bound: lambda _, node: node.expr,
    tree.Between: _between,
    tree.Binary: _binary,
    tree.Case: _case,
    tree.Cast: _cast,
    tree.Column: bind_column,
    tree.ColumnNumber: bind_column_number,
    tree.Columns: selected_column,
    tree.Constant: lambda _, node: build.literal(node.value),
    tree.Field: lambda clause, node: field(clause, clause.bind(node.operand), node.name),
    tree.InList: _in_list,
    tree.Interval: _interval,
    tree.Is: _is,
    tree.Logical: _logical,
    tree.Match: _match,
    tree.Number: lambda _, node: build.number(node.text),
    tree.Parameter: lambda clause, node: clause.statement.parameter(node.name),
    tree.Star: _star,
    tree.String: lambda _, node: build.literal(node.value),
    tree.Unary: _unary,
    tree.Unpack: _unpack,
}
