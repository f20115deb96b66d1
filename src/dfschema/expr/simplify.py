"""Folds constants and puts predicates into the forms that the other rules look for."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from dfschema import types
from dfschema.errors import DFSchemaError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, FrameOffset, OrderKey
from dfschema.expr.defined import inlined
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.forest import Forest
from dfschema.expr.literals import convert
from dfschema.expr.nodes import (
    FALSE,
    TRUE,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Expr,
    InList,
    Literal,
    Or,
)
from dfschema.expr.rewrite import conjuncts
from dfschema.tree.walk import transform

_EQUALITIES_WORTH_A_LIST = 4
_has_children = attrgetter("children")


def simplify_expression(expr: Expr) -> Expr:
    return transform(expr, _simplified, _has_children)


def simplify_all(exprs: Sequence[Expr]) -> Sequence[Expr]:
    forest: Any = Forest(tuple(exprs))
    return tuple(transform(forest, _simplified, _has_children).children)


def _simplified(expr: Expr) -> Expr:
    if isinstance(expr, (AggregateCall, OrderKey, FrameOffset, Forest)):
        return expr
    if (body := inlined(expr)) is not None:
        return simplify_expression(body)
    constants = [each for each in expr.children if type(each) is Literal]
    if len(constants) == len(expr.children) and not expr.volatile:
        return _folded(expr)
    match expr:
        case Call():
            if expr.name == "not":
                return _negated(expr.args[0]) or expr
            for each in constants if expr.function.strict else ():
                if each.value is None:
                    return Literal(None, expr.type)
        case And():
            return _connected(expr, FALSE)
        case Or():
            connected = _connected(expr, TRUE)
            return _listed(_factored(connected)) if type(connected) is Or else connected
        case Cast(arg, target) if arg.type == target:
            return arg
        case Case() if constants:
            return _decided(expr)
        case Coalesce((Literal(value) as first, *rest)):
            return first if value is not None else _simplified(Coalesce(tuple(rest)))
    return expr


def _folded(expr: Expr) -> Expr:
    # A literal would hold a Python object for each element.
    if types.is_opaque(expr.type) or types.is_foreign(expr.type) or types.is_nested(expr.type):
        return expr
    try:
        if type(expr) is Cast and type(expr.arg) is Literal:
            return convert(expr.arg, expr.type, expr) or evaluate_constant(expr)
        return evaluate_constant(expr)
    except DFSchemaError:
        return expr


def _negated(expr: Expr) -> Expr | None:
    """Every type's order is total, NaN included, so `NOT a < b` is `a >= b`."""
    match expr:
        case Call("not", (operand,)):
            return operand
        case Call(_, args) if expr.function.negation:
            return build.call(expr.function.negation, *args)
        case And(args) | Or(args):
            # Nested connectives are left whole, so that this does not recurse on their depth.
            terms = [
                (None if isinstance(each, And | Or) else _negated(each)) or build.call("not", each)
                for each in args
            ]
            return build.disjoin(terms) if type(expr) is And else build.conjoin(terms)
    return None


def _connected(expr: And | Or, decisive: Literal) -> Expr:
    """Flat, without repeats, and without the constant that changes nothing."""
    terms: dict[object, Expr] = {}
    for each in expr.args:
        for term in each.children if type(each) is type(expr) else (each,):
            if type(term) is Literal and term.value is not None:
                if term.value == decisive.value:
                    return decisive
            else:
                terms.setdefault(id(term) if term.volatile else term, term)
    kept = tuple(terms.values())
    if len(kept) == len(expr.args) and all(a is b for a, b in zip(kept, expr.args, strict=True)):
        return expr
    return build.conjoin(kept) if type(expr) is And else build.disjoin(kept)


def _factored(expr: Or) -> Expr:
    """A term that can fail moves only from the front of its branches, where nothing guards it."""
    if expr.volatile:
        return expr
    branches = [conjuncts(branch) for branch in expr.args]
    common = [term for term in branches[0] if not term.fallible or term is branches[0][0]]
    for branch in branches[1:]:
        if not common:
            return expr
        present = set(branch)
        common = [t for t in common if (t == branch[0] if t.fallible else t in present)]
    if not common:
        return expr
    shared = set(common)
    rests = [[term for term in branch if term not in shared] for branch in branches]
    if not all(rests):
        return build.conjoin(common)
    return build.conjoin([*common, build.disjoin(map(build.conjoin, rests))])


def _listed(expr: Expr) -> Expr:
    """`x = 1 OR x = 2 OR …` becomes one lookup."""
    if type(expr) is not Or or len(expr.args) < _EQUALITIES_WORTH_A_LIST or expr.volatile:
        return expr
    subject, constants = expr.args[0].children[:1], []
    for term in expr.args:
        match term:
            case Call("=", (operand, Literal() as constant)) if (operand,) == subject:
                constants.append(constant.value)
            case _:
                return expr
    return InList(subject[0], tuple(constants))


def _decided(expr: Case) -> Expr:
    """Without the branches whose conditions are constant."""
    args: list[Expr] = []
    default = expr.args[-1]
    for condition, result in zip(expr.args[:-1:2], expr.args[1::2], strict=True):
        if type(condition) is not Literal:
            args += condition, result
        elif condition.value:
            default = result
            break
    return expr.with_children([*args, default]) if args else default
