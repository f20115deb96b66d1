"""Edits a statement's tokens, where sqlglot's tree would forget or change what was written."""

import re
from collections.abc import Container
from copy import copy
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.errors import UnsupportedError
from dfschema.sql.dialects.source import Source, token_beside
from dfschema.sql.dialects.unpivot import disguise_unpivots
from dfschema.text import fold_case, quoted, word_set

DISGUISE = "\0"
"""In a function's name or an interval's text, it keeps sqlglot from reading a meaning there."""

_BEFORE_OPERAND = word_set(
    """ALL AMP AND BETWEEN CARET CASE COMMA DASH DISTINCT DIV DPIPE DPIPE_SLASH ELSE EQ GROUP_BY GT
    GTE HAVING ILIKE IN L_BRACKET L_PAREN LIKE LIMIT LT LTE MOD NEQ NOT OFFSET ON OR ORDER_BY
    PARTITION_BY PIPE PLUS QUALIFY SELECT SLASH STAR THEN WHEN WHERE"""
)
# sqlglot passes over a missing operand or item after these.
_NEED_MORE = word_set(
    "ALIAS ELSE GROUP_BY HAVING JOIN ON ORDER_BY PARTITION_BY QUALIFY THEN WHEN WHERE"
)
_ENDS_COUNT = word_set("COMMA FETCH FOR LIMIT OFFSET PERCENT ROW ROWS R_PAREN UNION")
_ENDS_OPERAND = frozenset({"IDENTIFIER", "JSONB", "R_BRACKET", "R_PAREN", "STRING", "VAR"})
_GRAMMAR_WORDS = word_set("BOTH FOR FROM LEADING PLACING SELECT SEPARATOR SIMILAR TRAILING USING")
_NEVER_PLAIN = frozenset(
    {"CAST", "CONVERT", "GROUP_CONCAT", "SAFE_CAST", "TRY_CAST", "TRY_CONVERT"}
)
_ALSO_PARSED = frozenset({"TRANSFORM"})
_DEPTHS = {T.L_PAREN: 1, T.R_PAREN: -1}
_ARITHMETIC = (T.PLUS, T.DASH, T.STAR, T.SLASH, T.MOD)
_DECIMAL = re.compile(r"-?\d+\.\d+")
_FRACTION_AND_UNIT = re.compile(r"\s*[-+]?\d*\.\d*\s*[a-zA-Z]+\s*")


def respell(
    tokens: list[Token], source: Source, registered: Container[str], fixed: Container[str]
) -> list[Token]:
    """Calls of the `registered` and the `fixed` functions stay as they were written."""
    if tokens[0].token_type is T.REPLACE:
        tokens[0].token_type, tokens[0].text = T.INSERT, "INSERT"
    return disguise_unpivots(_Respelling(tokens, source, registered, fixed).run(), source)


def refuse_last_commas(tokens: list[Token], source: Source) -> None:
    """sqlglot passes over a comma at the end of a list."""
    for comma, after in pairwise(tokens):
        if comma.token_type is T.COMMA and after.token_type in (T.FROM, T.R_PAREN, T.WHERE):
            raise source.unexpected(after, "expected an item after the comma")


class _Respelling:
    def __init__(
        self, tokens: list[Token], source: Source, registered: Container[str], fixed: Container[str]
    ) -> None:
        # With a semicolon at each end, every token has two neighbours.
        end = Token(T.SEMICOLON, "")
        self._tokens = [end, *tokens, end]
        self._source = source
        self._registered, self._fixed = registered, fixed
        self._has_json = source.rules.name == "postgres"
        """Whether `?` is an operator too."""
        self._is_update = any(each.token_type is T.UPDATE for each in tokens)
        self._result: list[Token] = []
        self._openers: list[int] = []
        self._closed_twice: set[int] = set()
        self._count_depths: list[int] = []
        self._highest_parameter = 0
        self._has_interval = False

    def run(self) -> list[Token]:
        tokens = self._tokens
        for index in range(1, len(tokens) - 1):
            before, token, after = tokens[index - 1 : index + 2]
            self._refuse_gap(token, after)
            if self._source.is_strict and self._is_forgotten(index):
                error = UnsupportedError(f"{quoted(token.text)} is not supported here")
                raise self._source.at(token.start, error)
            if token.token_type.name in _ENDS_COUNT:
                self._end_count(before)
            self._result.append(token)
            match token.token_type:
                case T.L_PAREN:
                    self._openers.append(index)
                case T.R_PAREN if self._openers:
                    self._close(self._openers.pop(), token, after)
                case T.ARROW if self._is_first_operand(index - 1):
                    # sqlglot would read `f(doc -> 'a')` as a lambda.
                    opener, closer = (
                        token_beside(before, *e) for e in ((T.L_PAREN, "("), (T.R_PAREN, ")"))
                    )
                    self._result[-2:-1] = opener, copy(opener), before, closer, copy(closer)
                case T.DECIMAL if after.token_type is T.STRING and _DECIMAL.fullmatch(after.text):
                    # It has the digits that it is written with, and not those of a bare DECIMAL.
                    self._result.pop()
                    after.token_type = T.NUMBER
                case T.PLUS | T.DASH | T.STAR | T.SLASH if (
                    after.token_type is T.EQ and self._is_update
                ):
                    # `a += 1` reads what `a = a + 1` does.
                    self._result[-1:] = [token_beside(after, T.EQ, "="), before]
                    after.token_type, after.text = token.token_type, token.text
                    token.token_type = T.VAR
                case T.LOCK if after.token_type is not T.IN:
                    # Outside MySQL's `LOCK IN SHARE MODE`, it is a name.
                    token.token_type = T.VAR
                case T.INTERVAL:
                    self._has_interval = True
                case T.PLUS if self._has_interval and after.token_type in (T.NUMBER, T.STRING):
                    # sqlglot would take the constant of `INTERVAL 1 DAY + 2` for a second interval.
                    self._add(T.PLUS, "+", token)
                case T.PLACEHOLDER if before.token_type.name in _ENDS_OPERAND and self._has_json:
                    pass
                case T.PLACEHOLDER | T.QDCOLON:
                    self._placeholder(token, after)
                case T.PARAMETER if after.token_type is T.NUMBER and after.text.isdecimal():
                    self._highest_parameter = max(self._highest_parameter, int(after.text[:18]))
                case T.PARAMETER if token.text == "$" and after.text.isidentifier():
                    after.token_type = T.VAR
                case T.VAR if token.text[0] == "$" and token.text[1:].isidentifier():
                    # Some dialects allow it in a name, but none at the start.
                    self._add(T.VAR, token.text[1:], token)
                    token.token_type, token.text = T.PARAMETER, "$"
                case T.FIRST | T.NEXT if before.token_type is T.FETCH:
                    if after.text.upper() in ("ROW", "ROWS"):
                        self._add(T.NUMBER, "1", token)
                case T.STAR:
                    self._star(index)
                case T.STRING:
                    self._string(before, token)
                    if before.token_type is T.INTERVAL and after.text.upper() in (
                        "PRECEDING",
                        "FOLLOWING",
                    ):
                        # Or sqlglot would take the word for a unit.
                        self._result.insert(-2, token_beside(before, T.L_PAREN, "("))
                        self._add(T.R_PAREN, ")", token)
                case T.LIMIT | T.OFFSET if after.token_type is T.NUMBER:
                    # Outside parentheses, sqlglot reads only some operators in a count.
                    if tokens[index + 2].token_type in _ARITHMETIC:
                        self._add(T.L_PAREN, "(", after)
                        self._count_depths.append(len(self._openers))
                case T.DOT if after.token_type is not T.STRING and after.text.isalpha():
                    self._take_for_name(after)
                case T.ALIAS if after.text.isalpha() and self._ends_item(index + 2):
                    if after.token_type not in self._source.dialect.parser_class.TYPE_TOKENS:
                        self._take_for_name(after)
        self._end_count(tokens[-2])
        return self._result

    def _add(self, kind: T, text: str, beside: Token) -> None:
        self._result.append(token_beside(beside, kind, text))

    def _refuse_gap(self, token: Token, after: Token) -> None:
        kind, following = token.token_type, after.token_type
        if following is T.COMMA and kind in (T.COMMA, T.L_PAREN, T.SELECT):
            raise self._source.unexpected(after)
        is_last = following in (T.COMMA, T.R_PAREN, T.SEMICOLON)
        if is_last and kind.name in _NEED_MORE:
            raise self._source.unexpected(after if after.text else token)

    def _is_forgotten(self, index: int) -> bool:
        """Whether sqlglot would take a word for another, which the engine does not."""
        earlier, (before, token, after) = (
            self._tokens[index - 2],
            self._tokens[index - 1 : index + 2],
        )
        if earlier.token_type is T.INTERVAL and before.token_type is T.STRING:
            return token.token_type is T.VAR and len(token.text) < 3 and before.text.isdecimal()
        is_type = before.token_type is T.ALIAS and after.token_type is T.R_PAREN
        return is_type and self._source.rules.has_dynamic_types and token.text.upper() == "STRING"

    def _ends_item(self, index: int) -> bool:
        return self._tokens[index].token_type in (T.COMMA, T.FROM)

    def _take_for_name(self, token: Token) -> None:
        """A keyword is one in `t.offset` and `1 AS offset`."""
        if self._source.text[token.start : token.end + 1] == token.text:
            token.token_type = T.VAR

    def _end_count(self, last: Token) -> None:
        if self._count_depths and self._count_depths[-1] == len(self._openers):
            self._count_depths.pop()
            self._add(T.R_PAREN, ")", last)

    def _is_first_operand(self, index: int) -> bool:
        """Whether a name starts an argument, in a dialect whose `->` reads JSON."""
        before, name = (each.token_type for each in self._tokens[index - 1 : index + 1])
        is_operator = self._source.is_strict and "op_json" in self._source.rules.meanings.forms
        return is_operator and before in (T.L_PAREN, T.COMMA) and name is not T.R_PAREN

    def _close(self, opener: int, closer: Token, after: Token) -> None:
        """Otherwise sqlglot reorders, wraps and drops the arguments of the functions it knows."""
        callee, parser = self._tokens[opener - 1], self._source.dialect.parser_class
        name = fold_case(callee.text)
        is_plain = self._source.is_strict and self._has_plain_arguments(opener, closer)
        if (name in self._registered or is_plain) and callee.token_type in parser.FUNC_TOKENS:
            closer.comments = [exp.SQLGLOT_ANONYMOUS]
            has_syntax = name.upper() in {
                *parser.FUNCTION_PARSERS,
                *parser.NO_PAREN_FUNCTION_PARSERS,
            }
            if has_syntax and (callee.token_type is T.VAR or is_plain):
                callee.token_type, callee.text = T.VAR, DISGUISE + callee.text
        elif name in self._fixed and name.upper() in parser.FUNCTIONS:
            closer.comments = [exp.SQLGLOT_ANONYMOUS]
        if name in ("array", "list") and after.token_type is T.L_BRACKET and self._source.is_strict:
            # sqlglot would take the subscript for the elements.
            callee.token_type, callee.text = T.VAR, DISGUISE + callee.text.removeprefix(DISGUISE)
        if opener in self._closed_twice:
            self._add(T.R_PAREN, ")", closer)

    def _has_plain_arguments(self, opener: int, closer: Token) -> bool:
        """Whether a function that may have a grammar of its own is called without it."""
        callee, parser = self._tokens[opener - 1], self._source.dialect.parser_class
        name = callee.text.upper()
        if name in _NEVER_PLAIN or not (name in parser.FUNCTION_PARSERS or name in _ALSO_PARSED):
            return False
        if self._tokens[opener - 2].token_type in (T.ALIAS, T.DCOLON):
            return False
        depth = 0
        for index in range(opener + 1, len(self._tokens)):
            if (token := self._tokens[index]) is closer:
                break
            depth += _DEPTHS.get(token.token_type, 0)
            is_word = self._source.text[token.start : token.start + 1].isalpha()
            if not depth and is_word and token.text.upper() in _GRAMMAR_WORDS:
                return False
            if not depth and name == "POSITION" and token.token_type is T.IN:
                return False
        return True

    def _placeholder(self, token: Token, after: Token) -> None:
        """Numbers `?`, one past the highest so far: a translation may reorder and repeat."""
        is_cast = token.token_type is T.QDCOLON
        token.token_type, token.text = T.PARAMETER, "$"
        if after.text.isdecimal() and after.start == token.start + 1:
            self._highest_parameter = max(self._highest_parameter, int(after.text[:18]))
            return
        self._highest_parameter += 1
        self._add(T.NUMBER, str(self._highest_parameter), token)
        if is_cast:
            self._add(T.DCOLON, "::", token)

    def _star(self, index: int) -> None:
        before, star, after = self._tokens[index - 1 : index + 2]
        if (
            after.text.upper() == "COLUMNS"
            and self._tokens[index + 2].token_type is T.L_PAREN
            and before.token_type.name in _BEFORE_OPERAND
        ):
            # sqlglot would drop the star of `*COLUMNS(…)`.
            star.token_type, star.text = T.VAR, "unpack"
            self._add(T.L_PAREN, "(", star)
            self._closed_twice.add(index + 2)
        elif after.token_type is T.ILIKE:
            # Directly after a star, sqlglot takes only a bare string for the pattern.
            for kind, text in (T.EXCEPT, "EXCEPT"), (T.L_PAREN, "("), (T.R_PAREN, ")"):
                self._add(kind, text, star)

    def _keeps_whole(self, interval: str) -> bool:
        if self._source.is_strict and not interval.lstrip("+-").isdecimal():
            entries = self._source.rules.meanings.entries["op_interval"]
            if any(each.taking(1) for each in entries):
                return True
        return bool(_FRACTION_AND_UNIT.fullmatch(interval))

    def _string(self, before: Token, string: Token) -> None:
        if before.token_type is T.INTERVAL and self._keeps_whole(string.text):
            # sqlglot takes '1.5 days' apart, though it is half a day more than '1.5' DAYS.
            string.text = DISGUISE.join(string.text)
        elif before.token_type is T.VAR and before.end + 1 == string.start:
            # A dialect that lacks the prefix would read a column and its alias.
            if before.text in ("x", "X") and re.fullmatch(r"(?:[0-9a-fA-F]{2})*", string.text):
                before.token_type, before.text = T.VARBINARY, "BLOB"
                string.text = re.sub("..", r"\\x\g<0>", string.text)
            elif before.text in ("b", "B", "x", "X"):
                raise self._source.unexpected(string)
