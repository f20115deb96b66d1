"""What can be concluded from a predicate."""

from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.nodes import And, Call, Cast, ColumnRef, Expr, InList, Or
from dfschema.expr.rewrite import conjuncts
from dfschema.tree.walk import fold


def rejects_nulls(predicate: Expr, columns: ColumnSet) -> bool:
    """Whether it cannot be true of a row in which all `columns` are NULL."""

    def judge(expr: Expr, operands: list[tuple[bool, bool]]) -> tuple[bool, bool]:
        """Whether `expr` is then NULL, and whether it is then not true."""
        nulls = [is_null for is_null, _ in operands]
        match expr:
            case And():
                return all(nulls), any(untrue for _, untrue in operands)
            case Or():
                return all(nulls), all(untrue for _, untrue in operands)
            case Call("is_not_null"):
                return False, nulls[0]
            case Cast() | InList():
                return nulls[0], nulls[0]
            case Call() if expr.function.strict:
                return any(nulls), any(nulls)
        is_null = type(expr) is ColumnRef and expr.id in columns
        return is_null, is_null

    return not predicate.columns.isdisjoint(columns) and fold(predicate, judge)[1]


def implied_within(term: Expr, columns: ColumnSet) -> Expr | None:
    """`(a1 AND b1) OR (a2 AND b2)` implies `a1 OR a2`, which reads only the columns of `a`."""
    if type(term) is not Or or term.volatile:
        return None
    branches = []
    for branch in term.args:
        parts = [
            part
            for part in conjuncts(branch)
            if part.columns and part.columns.issubset(columns) and not part.fallible
        ]
        if not parts:
            return None
        branches.append(build.conjoin(parts))
    return build.disjoin(dict.fromkeys(branches))
