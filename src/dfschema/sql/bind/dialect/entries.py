"""Finds the entry that takes a call's arguments, and binds its meaning."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.errors import DFSchemaError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import NULL, ColumnRef, Expr, Literal
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.entry import Notation
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.bind.calls import bind_call
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.dialect.foreign import COMPARISONS, opaque_call
from dfschema.sql.bind.dialect.helpers import HELPERS, shown_as, unrounded
from dfschema.sql.bind.dialect.kinds import TYPED, Reading, Taken, are_alike, is_stored, take
from dfschema.sql.bind.dialect.operands import Operand
from dfschema.sql.bind.opaque import Bound
from dfschema.sql.engines.meanings import Entry, Parameter
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Origin, parse
from dfschema.text import fold_case, listing, quoted

_NOT_OF_ONE_ROW = frozenset({"unnest", "random", "uuid", "grouping"})
_SPELLED = {"~~": "LIKE", "~~*": "ILIKE", "negate": "-", "//": "DIV", "**": "^"}


Given: TypeAlias = Sequence[Expr | tree.Expression]
_Argument: TypeAlias = tuple[Parameter, Operand, Taken | tree.Lambda]


def apply(clause: Clause, name: str, given: Given, node: tree.Node) -> Expr:
    """`node` is the call, whose DISTINCT, FILTER, ORDER BY and OVER go to each aggregate."""
    operands = [Operand(each, clause) for each in given]
    try:
        return by_entry(clause, name, operands, node)
    except UnsupportedError as error:
        # Inside a meaning, it is the user's call that becomes opaque.
        if type(node) is Bound:
            raise
        if name in COMPARISONS and any(types.is_foreign(each.expr.type) for each in operands):
            return build.call(name, *(each.expr for each in operands))
        return opaque_call(clause, name, operands, node, error)


def by_entry(
    clause: Clause, name: str, operands: Sequence[Operand], node: tree.Node, form: str | None = None
) -> Expr:
    """A cast has its own `form`."""
    statement = clause.statement
    entry, arguments = chosen(clause, name, operands, node)
    result = _applied(clause, name, entry, arguments, node, form)
    values = [operand.expr for _, operand, taken in arguments if callable(taken)]
    if any(unrounded(each) is not each for each in values) and not types.is_string(result.type):
        exact = [Operand(unrounded(o.expr), clause) if callable(t) else o for _, o, t in arguments]
        entry, arguments = chosen(clause, name, exact, node)
        precise = unrounded(_applied(clause, name, entry, arguments, node, form))
        return shown_as(precise, result, statement.origin.rules.name)
    is_marked = "~" in entry.flags and result.type in (types.DOUBLE, types.VARCHAR)
    if is_marked or (result.type == types.DOUBLE and _are_stand_ins(clause, values)):
        statement.stand_ins.add(result)
    note_mixture(clause, [o.expr for p, o, _ in arguments if p.kind == "T"], result)
    return result


def _are_stand_ins(clause: Clause, values: Sequence[Expr]) -> bool:
    floats = [each for each in values if types.is_float(each.type)]
    return bool(floats) and all(each in clause.statement.stand_ins for each in floats)


def note_mixture(clause: Clause, values: Sequence[Expr], result: Expr) -> None:
    """Where a value keeps its own type, a DOUBLE of ours may be an integer."""
    if not (clause.statement.origin.rules.has_dynamic_types and types.is_float(result.type)):
        return
    if any(not (types.is_float(each.type) or types.is_null(each.type)) for each in values):
        clause.statement.stand_ins.add(result)


def chosen(
    clause: Clause, name: str, operands: Sequence[Operand], node: tree.Node
) -> tuple[Entry, list[_Argument]]:
    rules = clause.statement.origin.rules
    for entry in rules.meanings.entries.get(name, ()):
        if (parameters := entry.taking(len(operands))) is None:
            continue
        arguments: list[_Argument] = []
        # Words come first, so that none is taken for a column.
        pairs = list(zip(parameters, operands, strict=True))
        if any(p.kind[0] == "<" and _taken(clause, p, o, node) is None for p, o in pairs):
            continue
        for parameter, operand in pairs:
            if (taken := _taken(clause, parameter, operand, node)) is None:
                break
            is_generic = parameter.kind in ("any", "scalar", "T") and not _computes(entry)
            if callable(taken) and _is_foreign(operand.expr.type) and not is_generic:
                break
            arguments.append((parameter, operand, taken))
        else:
            if are_alike(_mixed_types(arguments), rules):
                if entry.meaning == "unsupported":
                    break
                return entry, arguments
    shown = listing(map(str, operands), len(operands), limit=6)
    if name not in rules.meanings.entries:
        raise UnsupportedError(
            f"function {quoted(re.sub('^(table|op)_', '', name))} is not supported"
        )
    if name in ("cast", "try_cast"):
        what = f"a cast from {operands[0]} to {operands[1]}"
    else:
        what = f"{quoted(_SPELLED.get(name, re.sub('^(table|op)_', '', name)))} of ({shown})"
    raise UnsupportedError(f"{what} is not supported in {rules.name}")


def _is_foreign(type: pa.DataType) -> bool:
    return types.is_foreign(types.element_type(type) if types.is_list(type) else type)


def _computes(entry: Entry) -> bool:
    """If not, it only picks among its arguments, whatever their types."""
    return entry.meaning is not None and not entry.meaning.startswith(("lag(", "lead(", "first("))


def _mixed_types(arguments: Sequence[_Argument]) -> list[pa.DataType]:
    """Those of the kind T, or those of the kind E and the elements of the lists beside them."""
    if not any(parameter.kind == "E" for parameter, _, _ in arguments):
        return [operand.expr.type for parameter, operand, _ in arguments if parameter.kind == "T"]
    found = []
    for parameter, operand, _ in arguments:
        if parameter.kind == "E":
            found.append(operand.expr.type)
        elif parameter.kind in ("list", "flat") and types.is_list(operand.expr.type):
            found.append(types.element_type(operand.expr.type))
        elif parameter.kind == "map" and types.is_map(operand.expr.type):
            found.append(operand.expr.type.key_type)
    return found


def _taken(
    clause: Clause, parameter: Parameter, operand: Operand, node: tree.Node
) -> Taken | tree.Lambda | None:
    kind, function = parameter.kind, operand.function
    if type(operand.node) is tree.Named:
        return None
    if function or kind.startswith("lambda"):
        return function if function and kind == f"lambda{len(function.parameters)}" else None
    if kind[0] in "<'\"":
        word, words = (operand.word(kind[0] == "<") or "?").lower(), kind[1:-1].split("|")
        if word not in words and kind[0] != '"':
            word = clause.statement.origin.rules.meanings.parts.get(word, "?")
        return f"'{word}'" if word in words else None
    if parameter.name == "to":
        is_taken = kind == "any" or TYPED[kind][0](operand.expr.type)
        return (lambda each: each) if is_taken else None
    return take(kind, operand.expr, reading(clause, node))


def reading(clause: Clause, node: tree.Node) -> Reading:
    statement = clause.statement
    casts = partial(cast, clause, node)
    return Reading(statement.origin.rules, statement.stand_ins, casts, statement.labels)


def cast(clause: Clause, node: tree.Node, value: Expr, type: pa.DataType) -> Expr:
    if value.type == type:
        return value
    operands = [Operand(each, clause) for each in (value, Literal(None, type))]
    # The engine converts it by itself.
    return by_entry(clause, "cast", operands, Bound(value).at(node), "{0}")


def _applied(
    clause: Clause,
    name: str,
    entry: Entry,
    arguments: list[_Argument],
    node: tree.Node,
    form: str | None,
) -> Expr:
    call = node if type(node) is tree.Call else tree.Call(name, ()).at(node)
    values = [(operand.expr, taken) for _, operand, taken in arguments if callable(taken)]
    try:
        if entry.meaning is None:
            args = [_converted(operand, taken) for _, operand, taken in arguments]
            return _ours(clause, name, args, call)
        meaning = _meaning(entry, arguments)
        if not meaning.reads_rows and (call.over or call.distinct or call.filter or call.order_by):
            raise PlanError(f"{name} is neither an aggregate nor a window function")
        functions = {p.name: taken for p, _, taken in arguments if type(taken) is tree.Lambda}
        if meaning.reads_rows or functions or ">" in entry.flags:
            if meaning.repeats and any(each.volatile for each, _ in values):
                raise UnsupportedError(f"{quoted(name)} of a volatile value is not supported")
            args = [convert(each) for each, convert in values]
            result = bind_meaning(clause, meaning.node, args, call, functions)
            if "~" in entry.flags:
                result = HELPERS["significant"](result)
            shown = ", ".join(clause.block.name_of(each) for each, _ in values[:8])
            return result if call.over else clause.block.spelled(result, f"{name}({shown})")
        return _defined(clause, name, entry, arguments, meaning.node, call, form)
    except PlanError as error:
        if type(error) in (PlanError, TypeMismatchError):
            raise UnsupportedError(error.message) from None
        raise


def _converted(operand: Operand, taken: Taken | tree.Lambda) -> Expr:
    return taken(operand.expr) if callable(taken) else build.literal(str(taken).strip("'"))


def _ours(clause: Clause, name: str, args: Sequence[Expr], call: tree.Call) -> Expr:
    if not name.isidentifier():
        return build.call(name, *args)
    bound = [Bound(each).at(call) for each in args]
    own = replace(call, name=name, args=bound, qualifier=(), is_implied=True)
    return bind_call(clause, own.at(call))


def _defined(
    clause: Clause,
    name: str,
    entry: Entry,
    arguments: list[_Argument],
    meaning: tree.Expression,
    call: tree.Call,
    form: str | None,
) -> Expr:
    """A call that keeps its arguments as they were written, and has the meaning as its body."""
    statement, rules = clause.statement, clause.statement.origin.rules
    args: list[Expr] = []
    parameters: list[Expr] = []
    converted: list[Expr] = []
    fields: list[str] = []
    for parameter, operand, taken in arguments:
        if parameter.kind[0] == "<" and type(operand.node) is not tree.String:
            fields.append(re.sub(r"^WEEK_(\w+DAY)", r"WEEK(\1)", str(taken).strip("'").upper()))
            arg: Expr = build.literal(str(taken).strip("'"))
        else:
            fields.append(f"{{{len(args)}}}")
            arg = operand.expr
        args.append(arg)
        parameters.append(
            own := arg if type(arg) is Literal else statement.ids.column(arg.type, "")
        )
        if (
            rules.folds_constants
            and type(own) is ColumnRef
            and not is_stored(arg, statement.labels)
        ):
            statement.labels[own.id] = set()
        converted += [taken(parameters[-1])] if callable(taken) else []
    body = bind_meaning(clause, meaning, converted, call, {})
    if "?" in entry.flags:
        known = build.conjoin([build.call("is_not_null", each) for each in converted])
        body = build.case([(known, body)])
    if "~" in entry.flags and body.type == types.DOUBLE:
        body = HELPERS["significant"](body)
    if body in parameters and (name[0] == "_" or form == "{0}"):
        return args[parameters.index(body)]
    precise = unrounded(body)
    if name[0] == "_" and not body.columns and name not in rules.meanings.forms:
        return _folded(body)
    form = form or rules.meanings.written(name, fields)
    notation = _notation(name, form, body.type)
    if name in ("cast", "try_cast"):
        args, parameters = args[:1], parameters[:1]
    result = defined_call(name, Body(precise, tuple(parameters), rules.name, form), args, notation)
    if not args:
        constant = _folded(body)
        return replace(constant, written=result) if type(constant) is Literal else body
    result = shown_as(result, body, rules.name)  # type: ignore[assignment]
    if all(type(each) is Literal for each in args) and not types.is_nested(result.type):
        with suppress(DFSchemaError):
            return evaluate_constant(result)
    return result


def _notation(name: str, form: str | None, type: pa.DataType) -> Notation | None:
    """How we print the call."""
    if name in ("cast", "try_cast"):
        form = f"{name.upper()}({{0}} AS {types.type_name(type)})"
    elif form is None or form.startswith(f"{name.upper()}({{"):
        return None
    return Notation(form=form)


class Meaning(NamedTuple):
    node: tree.Expression
    reads_rows: bool
    """Whether it is more than a function of its arguments, as an aggregate is."""
    repeats: bool


def _meaning(entry: Entry, arguments: Sequence[_Argument]) -> Meaning:
    """Each value becomes a numbered parameter."""
    texts: dict[str, list[str]] = {}
    count = 0
    for parameter, _, taken in arguments:
        count += callable(taken)
        if type(taken) is not tree.Lambda:
            texts.setdefault(parameter.name, []).append(
                taken if isinstance(taken, str) else f"${count}"
            )
    for parameter in entry.parameters[len(arguments) :]:
        texts[parameter.name] = [parameter.default or ""]
    listed = {name: ", ".join(each) for name, each in texts.items()}
    text = entry.meaning or ""
    if text.isidentifier() and text not in (*listed, "NULL", "true"):
        text = f"{text}({', '.join(listed)})"

    def filled(text: str, depth: int = 0) -> str:
        def fill(found: re.Match[str]) -> str:
            own = listed.get(found[0])
            return found[0] if own is None else own if depth else filled(own, 1)

        return re.sub(r"'[^']*'|(?<![.$])\b[a-z_]\w*\b(?![(:]| :=)|(?<=\[)\w+(?=:)", fill, text)

    return _parsed(filled(text))


@lru_cache(4096)
def _parsed(text: str) -> Meaning:
    ((query, _),) = parse(f"SELECT {text}")
    node = query.body.items[0].value  # type: ignore[union-attr]
    parts = list(tree.walk(node))
    names = {each.name for each in parts if type(each) is tree.Call and not each.qualifier}
    numbers = [each.name for each in parts if type(each) is tree.Parameter]
    reads_rows = any(map(_reads_rows, names)) or not names.isdisjoint(_NOT_OF_ONE_ROW)
    return Meaning(node, reads_rows, len(set(numbers)) < len(numbers))


def _reads_rows(name: str) -> bool:
    return name in AGGREGATES or name in WINDOW_FUNCTIONS


def meaning_of(entry: Entry, arguments: Sequence[_Argument]) -> tuple[tree.Expression, list[Expr]]:
    values = [taken(operand.expr) for _, operand, taken in arguments if callable(taken)]
    return _meaning(entry, arguments).node, values


def bind_meaning(
    clause: Clause,
    meaning: tree.Expression,
    values: Sequence[Expr],
    call: tree.Call,
    functions: Mapping[str, tree.Lambda],
) -> Expr:
    """It is SQL of ours. Only what the user wrote inside the call has the dialect's meaning."""
    place = clause.statement.origin.place
    statement = replace(clause.statement, origin=Origin(lambda _: place(call.start), False))

    def bind_part(inside: Clause, node: tree.Call) -> Expr:
        if node.name in functions or node.name in HELPERS or node.qualifier:
            args = inside.bind_all(node.args)
            if node.name in functions:
                function = functions[node.name]
                given = dict(zip(map(fold_case, function.parameters), args, strict=True))
                return clause._replace(variables={**clause.variables, **given}).bind(function.body)
            if node.qualifier:
                return apply(clause, node.name, list(map(_folded, args)), Bound(NULL).at(call))
            return HELPERS[node.name](*args)
        if _reads_rows(node.name):
            return _ours(
                clause, node.name, inside.bind_all(node.args), _of_rows(call, node, inside)
            )
        return bind_call(inside, replace(node, is_implied=True).at(node))

    binders: dict[type[tree.Node], Callable[..., Expr]] = {
        **clause.context.binders,
        tree.Call: bind_part,
        tree.Parameter: lambda _, node: values[int(node.name) - 1],
    }
    context = clause.context._replace(statement=statement, binders=binders)
    return Clause(statement, context, clause.scope, clause.block).bind(meaning)


def _folded(value: Expr) -> Expr:
    """Some entries take only constants."""
    if not (value.columns or value.correlated or value.volatile or types.is_nested(value.type)):
        with suppress(DFSchemaError):
            return evaluate_constant(value)
    return value


def _of_rows(call: tree.Call, own: tree.Call, inside: Clause) -> tree.Call:
    """The user's call, with what the meaning adds to its aggregate."""
    terms: list[tree.Expression] = (
        [Bound(inside.predicate(own.filter)).at(call)] if own.filter else []
    )
    terms += [call.filter] if call.filter else []
    where = tree.Logical("AND", list(terms)).at(call) if terms else None
    distinct, ignore_nulls = call.distinct or own.distinct, call.ignore_nulls or own.ignore_nulls
    return replace(call, filter=where, distinct=distinct, ignore_nulls=ignore_nulls).at(call)
