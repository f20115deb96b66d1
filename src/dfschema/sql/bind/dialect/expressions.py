"""Binds each kind of expression by the entries of its dialect."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dfschema import types
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import Call, Expr, Literal, Try
from dfschema.functions.scalar.entry import Notation
from dfschema.sql.bind.calls import bind_call, unknown_function
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.dialect.entries import apply, by_entry, chosen, note_mixture
from dfschema.sql.bind.dialect.foreign import opaque, opaque_aggregate
from dfschema.sql.bind.dialect.helpers import shown_as, unrounded
from dfschema.sql.bind.dialect.kinds import Reading, are_alike, take
from dfschema.sql.bind.dialect.operands import Operand
from dfschema.sql.bind.expansion import arguments
from dfschema.sql.bind.opaque import Bound
from dfschema.sql.bind.row_wise import bind_row_wise
from dfschema.sql.bind.types import arrow_type
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted

_NAMES = {
    "IS DISTINCT FROM": "is_distinct_from",
    "IS NOT DISTINCT FROM": "is_not_distinct_from",
    "AT TIME ZONE": "at_time_zone",
    "LIKE": "~~",
    "ILIKE": "~~*",
    "-": "negate",
}
_ORDERED_SETS = ("percentile_cont", "percentile_disc", "mode")
_ORDERED_LISTS = ("listagg", "op_string_agg", "array_agg", "string_agg")
_WHOLE_FRAME = tree.Frame("ROWS", tree.FrameBound(-1), tree.FrameBound(1), None)


def bind_by_record(clause: Clause, node: tree.Expression) -> Expr | None:
    """None if the node means in every dialect what it does in ours."""
    binder = _BINDERS.get(type(node))
    return binder(clause, node) if binder else None


def _number(clause: Clause, node: tree.Number, sign: str = "") -> Expr:
    statement, value = clause.statement, build.number(sign + node.text)
    if statement.origin.rules.fractions_are_floats and not types.is_integer(value.type):
        return Literal(float(value.value), types.DOUBLE, value)
    if statement.origin.rules.name == "tsql" and value.type == types.BIGINT:
        return evaluate_constant(build.cast(value, pa.decimal128(len(node.text), 0)))
    if types.is_float(value.type) and statement.origin.rules.exponents_are_exact:
        statement.stand_ins.add(value)
    return value


def _unary(clause: Clause, node: tree.Unary) -> Expr | None:
    if node.operator == "NOT":
        return None
    if node.operator == "-" and type(node.operand) is tree.Number:
        return _number(clause, node.operand, "-")
    return apply(clause, _NAMES.get(node.operator, node.operator), [node.operand], node)


def _binary(clause: Clause, node: tree.Binary) -> Expr:
    chain = [node]
    while type(left := chain[-1].left) is tree.Binary:
        chain.append(left)
    result: Expr | tree.Expression = left
    for link in reversed(chain):
        name = link.operator if link.operator == "-" else _NAMES.get(link.operator, link.operator)
        try:
            result = _compared(clause, name, result, link.right, link)
        except PlanError as error:
            raise clause.statement.locate(error, link) from None
    assert isinstance(result, Expr)
    return result


def _compared(
    clause: Clause, name: str, left: Expr | tree.Expression, right: tree.Expression, at: tree.Node
) -> Expr:
    """Rows compare field by field."""
    if type(left) is not tree.Row or type(right) is not tree.Row:
        return apply(clause, name, [left, right], at)
    is_standard = clause.statement.origin.rules.compares_rows
    if not is_standard or name not in ("=", "<>", "<", "<=", ">", ">="):
        raise UnsupportedError(f"{quoted(name)} of rows is not supported")
    if len(left.items) != len(right.items):
        raise PlanError("the rows have different numbers of fields")
    *pairs, last = zip(clause.bind_all(left.items), clause.bind_all(right.items), strict=True)
    result = apply(clause, name, last, at)
    for pair in reversed(pairs):
        if name != "<>":
            result = build.conjoin([apply(clause, "=", pair, at), result])
        if name != "=":
            result = build.disjoin([apply(clause, name.rstrip("="), pair, at), result])
    return result


def _between(clause: Clause, node: tree.Between) -> Expr:
    value = clause.bind(node.operand)
    low = apply(clause, ">=", [value, node.low], node)
    return build.conjoin([low, apply(clause, "<=", [value, node.high], node)])


def _match(clause: Clause, node: tree.Match) -> Expr:
    given = [node.operand, node.pattern, *filter(None, [node.escape])]
    name = f"{node.operator.lower()}_escape" if node.escape else _NAMES.get(node.operator, "")
    return apply(clause, name or node.operator.lower(), given, node)


def _in_list(clause: Clause, node: tree.InList) -> Expr:
    if type(node.operand) is tree.Row:
        return build.disjoin(_compared(clause, "=", node.operand, e, node) for e in node.items)
    value, items = clause.bind(node.operand), arguments(clause, node.items)
    tests: list[Expr] = []
    plain_types = set()
    for item in items:
        # One test tells of all the constants of a type, unless their text is read.
        if type(item) is Literal and item.type in plain_types:
            continue
        tests.append(test := apply(clause, "=", [value, item], node))
        if _is_plain(test) and are_alike([value.type, item.type], clause.statement.origin.rules):
            plain_types.add(item.type)
    if all(each.type in plain_types for each in items) and unrounded(value) is value:
        return build.in_list(value, items)
    return build.disjoin(apply(clause, "=", [value, each], node) for each in items)


def _is_plain(test: Expr) -> bool:
    return type(test) is Call and test.name.isascii() and "." not in test.name


def _quantified(clause: Clause, node: tree.Quantified) -> Expr | None:
    if type(node.values) is tree.Subquery:
        if type(node.operand) is tree.Row and not clause.statement.origin.rules.compares_rows:
            raise UnsupportedError("a comparison of rows is not supported")
        return None
    args = clause.bind_all((node.operand, node.values))
    form = f"({{0}} {node.operator} {'ALL' if node.is_all else 'ANY'}({{1}}))"

    def meaning(value: Expr, values: Expr) -> Expr:
        own = replace(node, operand=Bound(value).at(node), values=Bound(values).at(node))
        result: Expr = clause.context.binders[tree.Quantified](clause, own.at(node))
        # As the list is, not as a list without elements.
        return build.case([(build.call("is_not_null", values), result)])

    try:
        chosen(clause, "op_any", [Operand(each, clause) for each in args], node)
    except UnsupportedError as error:
        return opaque(clause, "any", form, args, error, types.BOOLEAN)
    return spelled(clause, "any", form, args, meaning)


def _is(clause: Clause, node: tree.Is) -> Expr | None:
    if type(node.operand) is tree.Row:
        raise UnsupportedError("IS NULL of a row is not supported")
    if node.value is None:
        return None
    value, truth = clause.predicate(node.operand), node.value
    result = build.call("is_not_distinct_from", value, truth)
    if clause.statement.origin.rules.booleans_are_numbers:
        # There a column of booleans may hold a 2.
        form = f"({{0}} IS {str(truth).upper()})"
        result = spelled(
            clause, "is", form, [value], lambda x: build.call("is_not_distinct_from", x, truth)
        )
    return build.call("not", result) if node.negated else result


def _case(clause: Clause, node: tree.Case) -> Expr:
    subject = None if node.subject is None else clause.bind(node.subject)
    tests = [
        clause.predicate(when) if subject is None else apply(clause, "=", [subject, when], node)
        for when, _ in node.branches
    ]
    given = [*(then for _, then in node.branches), node.default or tree.Constant(None).at(node)]
    values = alike(clause, clause.bind_all(given), "CASE", may_wait=True)

    def case(results: Sequence[Expr]) -> Expr:
        return build.case(list(zip(tests, results, strict=False)), results[-1])

    result = case(values)
    if any(unrounded(each) is not each for each in values):
        precise = case(list(map(unrounded, values)))
        return shown_as(precise, result, clause.statement.origin.rules.name)
    note_mixture(clause, values, result)
    return result


def alike(clause: Clause, values: list[Expr], place: str, may_wait: bool = False) -> list[Expr]:
    """Values that become one type. Each engine has its own rules for other mixtures."""
    statement = clause.statement
    for kind, test in ("date", types.is_date), ("timestamp", types.is_timestamp):
        if any(test(each.type) for each in values):
            found = [
                type(each) is Literal and take(kind, each, Reading(statement.origin.rules))
                for each in values
            ]
            values = [f(e) if callable(f) else e for f, e in zip(found, values, strict=True)]
    if not are_alike([each.type for each in values], statement.origin.rules):
        names = " and ".join(sorted({types.type_name(each.type) for each in values})[:3])
        error = UnsupportedError(f"{place} of {names} is not supported: write a CAST")
        if not may_wait:
            raise error
        return [opaque(clause, "mixed", "{0}", [each], error) for each in values]
    return values


def _cast(clause: Clause, node: tree.Cast, form: str | None = None) -> Expr:
    value = clause.bind(node.operand)
    try:
        result = _converted(clause, node, value, form)
    except UnsupportedError as error:
        if form is None:
            raise
        clause.statement.locate(error, node)
        target = types.FOREIGN
        with suppress(PlanError):
            target = arrow_type(_our_type(node.type, clause))
        return opaque(clause, "cast", form, [value], error, target)
    return Try(result) if node.null_on_error and result.fallible else result


def _converted(clause: Clause, node: tree.Cast, value: Expr, form: str | None) -> Expr:
    rules, written = clause.statement.origin.rules, node.type
    if type(written) is tree.TypeName:
        name = f"::{written.name}"
        operands = [Operand(value, clause), *(Operand(each, clause) for each in written.parameters)]
        if any(each.taking(len(operands)) for each in rules.meanings.entries.get(name, ())):
            return by_entry(clause, name, operands, node, form)
    target = arrow_type(_our_type(written, clause))
    if types.is_null(value.type) or (
        value.type == target and value not in clause.statement.stand_ins
    ):
        is_kept = value.type == target or rules.has_dynamic_types
        return spelled(
            clause, "cast", form, [value], lambda x: x if is_kept else build.cast(x, target)
        )
    operands = [Operand(each, clause) for each in (value, Literal(None, target))]
    result = by_entry(clause, "cast", operands, node, form)
    clause.statement.stand_ins.discard(result)
    return result


def spelled(
    clause: Clause, name: str, form: str | None, args: list[Expr], meaning: Callable[..., Expr]
) -> Expr:
    """A defined call, whose meaning is a function of its arguments."""
    own = [e if type(e) is Literal else clause.statement.ids.column(e.type, "") for e in args]
    body = Body(meaning(*own), tuple(own), clause.statement.origin.rules.name, form)
    call = defined_call(name, body, args, Notation(form=form) if form else None)
    return replace(body.expr, written=call) if type(body.expr) is Literal else call


def with_affinity(clause: Clause, value: Expr) -> Expr:
    """SQLite converts what it compares with a column or a cast, and with no other expression."""
    if not (types.is_string(value.type) or types.is_numeric(value.type)):
        return value
    name = "TEXT" if types.is_string(value.type) else "NUMERIC"
    name = "REAL" if types.is_float(value.type) else name
    return spelled(clause, "cast", f"CAST({{0}} AS {name})", [value], lambda x: x)


def _our_type(node: tree.Type, clause: Clause) -> tree.Type:
    """The node has sqlglot's name for the type."""
    if isinstance(node, tree.ArrayType):
        return tree.ArrayType(_our_type(node.element, clause))
    rules = clause.statement.origin.rules
    name, *sizes = rules.types.get(node.name, "?").split()
    if name == "?" or node.members or (node.parameters and name != "decimal"):
        written = node.name.upper() + "(…)" * bool(node.parameters or node.members)
        raise UnsupportedError(f"type {written} is not supported in {rules.name}")
    if name == "decimal" and not (node.parameters or sizes):
        raise UnsupportedError(f"DECIMAL without a precision is not supported in {rules.name}")
    return tree.TypeName(name, node.parameters or list(map(tree.Number, sizes)))


def _call(clause: Clause, node: tree.Call) -> Expr:
    statement, name = clause.statement, node.name
    rules, catalog = statement.origin.rules, statement.catalog
    if name in ("op_cast", "op_written"):
        return _written(clause, node)
    if declared := _declared_name(clause, node):
        return _declared_call(clause, node, declared)
    if name == "date_part" and node.is_implied:
        name = "extract"
    is_safe = [each.lower() for each in node.qualifier] == ["safe"] and rules.name == "bigquery"
    if node.qualifier not in ((), ("pg_catalog",)) and not is_safe:
        raise UnsupportedError(
            f"function {quoted('.'.join((*node.qualifier, name)))} is not supported"
        )
    if catalog.declared.get(name) in ("FUNCTION", "AGGREGATE") and not node.qualifier:
        raise UnsupportedError(
            f"function {quoted(name)} may read anything: name it in declare_function"
        )
    if name.startswith(("_", "::")) or not (
        rules.meanings.is_pure(name) or rules.vocabulary.get(name)
    ):
        raise unknown_function(name, statement)
    if any(type(each) is tree.Star and each.qualifier for each in node.args):
        raise UnsupportedError(f"{quoted(name)} of a table's star is not supported")
    given: list[Any] = []
    if any(type(each) is tree.Unpack for each in node.args):
        if name == "coalesce" and (across := bind_row_wise(clause, name, node.args)):
            return across
        given = arguments(clause, node.args)
    elif not (name.startswith("count") and [type(each) for each in node.args] == [tree.Star]):
        given = list(node.args)
    if terms := node.within_group or node.order_by:
        if node.within_group and name not in (*_ORDERED_SETS, *_ORDERED_LISTS):
            raise UnsupportedError(f"WITHIN GROUP is not supported for {quoted(name)}")
        given[:0] = [term.key for term in terms if name in _ORDERED_SETS]
        node = replace(node, order_by=terms, within_group=()).at(node)
    if node.over and name in rules.whole_frames:
        window = clause.block.windows.completed(node.over)
        node = replace(node, over=replace(window, frame=window.frame or _WHOLE_FRAME).at(node)).at(
            node
        )
    if rules.vocabulary.get(name):
        clause = clause.outside_lambdas()._replace(prefers_aliases="")
    result = apply(clause, name, given, node)
    return Try(result) if is_safe else result


def _written(clause: Clause, node: tree.Call) -> Expr:
    """A cast or a collation, with the number of its form."""
    forms = clause.statement.origin.forms
    match node.args:
        case [operand, tree.Number(digits)] if digits.isdecimal() and int(digits) < len(forms):
            if node.name == "op_cast" and type(operand) is tree.Cast:
                return _cast(clause, operand, forms[int(digits)])
            refusal = UnsupportedError("COLLATE is not supported")
            clause.statement.locate(refusal, node)
            return opaque(clause, "written", forms[int(digits)], [clause.bind(operand)], refusal)
    raise unknown_function(node.name, clause.statement)


def _declared_name(clause: Clause, node: tree.Call) -> str | None:
    """The name under which the user has registered or declared it."""
    schema, default = (
        fold_case(".".join(node.qualifier)),
        clause.statement.origin.rules.default_schema,
    )
    names = [f"{schema or default}.{node.name}", *[node.name] * (schema in ("", default))]
    known = () if node.is_implied else clause.statement.catalog.functions
    return next((each for each in names if each in known), None)


def _declared_call(clause: Clause, node: tree.Call, name: str) -> Expr:
    if clause.statement.catalog.declared.get(node.name) != "AGGREGATE":
        return bind_call(clause, replace(node, name=name, qualifier=()).at(node))
    args = clause.outside_lambdas()._replace(prefers_aliases="").bind_all(node.args)
    refusal = UnsupportedError(f"function {quoted(name)} is only declared, so it cannot run here")
    return opaque_aggregate(clause, opaque(clause, name, f"{name}({{0}})", args, refusal), node)


_BINDERS: dict[type[tree.Node], Callable[[Clause, Any], Expr | None]] = {
    tree.Between: _between,
    tree.Binary: _binary,
    tree.Call: _call,
    tree.Case: _case,
    tree.Cast: _cast,
    tree.InList: _in_list,
    tree.Is: _is,
    tree.Match: _match,
    tree.Number: _number,
    tree.Quantified: _quantified,
    tree.Unary: _unary,
}
