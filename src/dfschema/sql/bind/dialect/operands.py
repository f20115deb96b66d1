"""The arguments of a dialect's call."""

from dfschema import types
from dfschema.errors import PlanError
from dfschema.expr.nodes import Expr, Literal
from dfschema.sql.bind.context import Clause
from dfschema.sql.syntax import tree
from dfschema.text import printable


class Operand:
    """An argument. It is bound only once an entry takes it for a value, and not for a word."""

    def __init__(self, given: Expr | tree.Expression, clause: Clause) -> None:
        self.node = given if isinstance(given, tree.Expression) else None
        self._expr, self._clause = given if isinstance(given, Expr) else None, clause
        self._fault: PlanError | None = None

    @property
    def expr(self) -> Expr:
        if self._expr is None:
            assert self.node is not None
            if self._fault:
                raise self._fault
            try:
                self._expr = self._clause.bind(self.node)
            except PlanError as error:
                # Binding it again at each level would take exponential time.
                self._fault = error
                raise
        return self._expr

    @property
    def function(self) -> tree.Lambda | None:
        return tree.as_lambda(self.node) if self.node else None

    def word(self, may_be_bare: bool) -> str | None:
        match self.node:
            case tree.Column((word,)) if may_be_bare:
                return word
            case tree.Call("week", [tree.Column((day,))]) if may_be_bare:
                return f"week_{day}"
        value = self.expr.value if type(self.expr) is Literal else None
        return value if isinstance(value, str) else None

    def __str__(self) -> str:
        match self.node, self._expr:
            case _, Literal(str(text)):
                return f"'{printable(text, 40)}'"
            case tree.Column((word,)), None:
                return printable(word, 40)
            case tree.Named(word), _:
                return f"{printable(word, 40)} => …"
        return "a lambda" if self.function else types.type_name(self.expr.type)
