"""Binds the functions that are written as operators or with keywords."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from dfschema.errors import UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import Expr
from dfschema.sql.syntax import allow_only

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_INFIXES: dict[type[exp.Expr], str] = {
    exp.BitwiseAnd: "&",
    exp.BitwiseLeftShift: "<<",
    exp.BitwiseOr: "|",
    exp.BitwiseRightShift: ">>",
    exp.BitwiseXor: "xor",
    exp.Pow: "**",
    exp.StartsWith: "starts_with",
}
_MATCHES: dict[type[exp.Expr], str] = {
    exp.ILike: "~~*",
    exp.Like: "~~",
    exp.RegexpILike: "regexp_matches",
    exp.RegexpLike: "regexp_matches",
    exp.SimilarTo: "regexp_full_match",
}
_ESCAPED: dict[type[exp.Expr], str] = {exp.ILike: "ilike_escape", exp.Like: "like_escape"}
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow, exp.Neg)


def _infix(binder: "ExpressionBinder", node: exp.Expr) -> Expr:
    """Loops down the left operands: a long chain is a tree as deep as it is long."""
    chain = []
    while type(node) in _INFIXES:
        allow_only(node, ("this", "expression"))
        if type(node) is exp.StartsWith and type(node.expression) is exp.DPipe:
            # It means `(a ^@ b) || c`, and sqlglot reads `a ^@ (b || c)`.
            raise UnsupportedError("^@ before || is supported only with parentheses")
        chain.append(node)
        node = node.this
    result = binder.bind(node)
    for link in reversed(chain):
        result = build.call(_INFIXES[type(link)], result, binder.bind(link.expression))
    return result


def _complement(binder: "ExpressionBinder", node: exp.BitwiseNot) -> Expr:
    # `~a + 1` means `~(a + 1)`, and sqlglot reads `(~a) + 1`.
    operand: exp.Expr = node
    while isinstance(operand.parent, _ARITHMETIC):
        if isinstance(operand.parent, exp.Binary) and operand.arg_key == "this":
            raise UnsupportedError("~ before arithmetic is supported only with parentheses")
        operand = operand.parent
    return build.call("~", binder.bind(node.this))


def _match(binder: "ExpressionBinder", node: exp.Expr) -> Expr:
    options = [build.literal("i")] if type(node) is exp.RegexpILike else []
    return _matching(binder, node, _MATCHES[type(node)], *options)


def _escape(binder: "ExpressionBinder", node: exp.Escape) -> Expr:
    if type(node.this) not in _ESCAPED:
        raise UnsupportedError("ESCAPE is supported only with LIKE and ILIKE")
    return _matching(binder, node.this, _ESCAPED[type(node.this)], binder.bind(node.expression))


def _matching(binder: "ExpressionBinder", node: exp.Expr, function: str, *options: Expr) -> Expr:
    allow_only(node, ("this", "expression", "negate"))
    if isinstance(node.expression, exp.Any | exp.All):
        raise UnsupportedError("ANY and ALL are not supported with a pattern")
    matches = build.call(function, binder.bind(node.this), binder.bind(node.expression), *options)
    return build.call("not", matches) if node.args.get("negate") else matches


def _trim(binder: "ExpressionBinder", node: exp.Trim) -> Expr:
    allow_only(node, ("this", "expression", "position"))
    args = [binder.bind(each) for each in (node.this, node.expression) if each is not None]
    return build.call(_TRIMS[node.args.get("position") or "BOTH"], *args)


def _chr(binder: "ExpressionBinder", node: exp.Chr) -> Expr:
    allow_only(node, ("expressions",))
    return build.call("chr", *map(binder.bind, node.expressions))


HANDLERS: dict[type[exp.Expr], Callable[["ExpressionBinder", Any], Expr]] = {
    **dict.fromkeys(_INFIXES, _infix),
    **dict.fromkeys(_MATCHES, _match),
    exp.BitwiseNot: _complement,
    exp.Chr: _chr,
    exp.Escape: _escape,
    exp.Trim: _trim,
}
