"""The classes of tokens that the pass in `tokens.py` tells apart."""

from enum import IntEnum

from sqlglot.tokenizer_core import TokenType as T


class Clause(IntEnum):
    """The clauses of a query, in the order in which they must be written."""

    NONE = 0
    SELECT_OR_FROM = 1
    WHERE = 2
    GROUP_BY = 3
    HAVING = 4
    WINDOW = 5
    QUALIFY = 6
    ORDER_BY = 7
    LIMIT_OR_OFFSET = 8


CLAUSES = {
    T.SELECT: Clause.SELECT_OR_FROM,
    T.FROM: Clause.SELECT_OR_FROM,
    T.WHERE: Clause.WHERE,
    T.GROUP_BY: Clause.GROUP_BY,
    T.HAVING: Clause.HAVING,
    T.WINDOW: Clause.WINDOW,
    T.QUALIFY: Clause.QUALIFY,
    T.ORDER_BY: Clause.ORDER_BY,
    T.LIMIT: Clause.LIMIT_OR_OFFSET,
    T.OFFSET: Clause.LIMIT_OR_OFFSET,
    T.FETCH: Clause.LIMIT_OR_OFFSET,
}
WITHOUT_COMMAS = {Clause.WHERE, Clause.HAVING, Clause.QUALIFY}

CLOSER_OF = {T.L_PAREN: T.R_PAREN, T.L_BRACKET: T.R_BRACKET, T.L_BRACE: T.R_BRACE, T.CASE: T.END}
SET_OPERATORS = {T.UNION, T.INTERSECT, T.EXCEPT}
STARTS_QUERY = {T.WITH, T.SELECT, T.FROM, T.UNPIVOT}
BEFORE_BRANCH = {T.ALL, T.DISTINCT, *SET_OPERATORS}
PREFIXES = {T.NOT, T.DASH, T.PLUS, T.TILDE, T.PARAMETER}
JOIN_SIDES = {T.LEFT, T.RIGHT, T.FULL, T.INNER, T.OUTER, T.SEMI, T.ANTI}
JOINS_WITHOUT_CONDITION = {T.CROSS, T.NATURAL, T.POSITIONAL, T.ARRAY}

ENDS_OPERAND = {
    *(T.COMMA, T.SEMICOLON, T.R_PAREN, T.R_BRACKET, T.R_BRACE, T.JOIN, T.ON, T.USING),
    *(T.WHEN, T.THEN, T.ELSE, T.ALIAS, T.AND, T.OR, T.ASC, T.DESC),
    *CLAUSES.keys() - {T.SELECT},
    *SET_OPERATORS,
}
"""No expression, table or list starts with one of these."""

INFIXES = {
    *(T.STAR, T.SLASH, T.DIV, T.MOD, T.CARET, T.DSTAR, T.DPIPE, T.AMP, T.PIPE),
    *(T.EQ, T.NEQ, T.LT, T.LTE, T.GT, T.GTE, T.LIKE, T.ILIKE, T.BETWEEN, T.AND, T.OR),
}
BEFORE_OPERAND = {
    *(T.COMMA, T.WHEN, T.THEN, T.ELSE, T.ON, T.DISTINCT, T.ALL, T.PARTITION_BY),
    *(*CLAUSES, *CLOSER_OF, *PREFIXES, *INFIXES),
}
"""After one of these, `+` is a sign."""
