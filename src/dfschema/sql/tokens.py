"""One pass over the tokens, before sqlglot parses them.

sqlglot reads many dialects with one lenient grammar, and its trees forget some of what was written.
This pass refuses what it would accept and misread, and respells what it would refuse or forget.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.sql import token_kinds as kinds
from dfschema.sql.syntax import NESTING_LIMIT, UNPIVOT_INTO, UNPIVOT_ON, line_and_column, too_deep
from dfschema.sql.token_kinds import Clause
from dfschema.text import quoted

_NEVER_EMPTY = {"EXCLUDE", "EXCEPT", "REPLACE", "RENAME", "USING", "ON", "VALUES"}
_LONGEST_PLAIN_NAME = 32
_COUNT_AND_UNIT = re.compile(r"\s*[+-]?\d+\s*[a-zA-Z]+\s*", re.ASCII)


class Prepared(NamedTuple):
    tokens: list[Token]
    depth_bound: int
    """The most levels that parsing them can recurse."""
    has_unary_plus: bool


def prepare(tokens: list[Token], text: str, dialect: Dialect) -> Prepared:
    return _Pass(tokens, text, dialect).run()


def restore_unary_plus(tree: exp.Expr) -> None:
    """Turns the cube roots that stood in for `+x` into calls of `unary_plus`."""
    for node in list(tree.find_all(exp.Cbrt)):
        # A call of cbrt() has a position, and the operator has none.
        if node.parent and node.arg_key and node.meta_get("start") is None:
            call = exp.Anonymous(this="unary_plus", expressions=[node.this])
            call.parent, call.arg_key, call.index = node.parent, node.arg_key, node.index
            # `replace` would cost the length of the list that holds the node.
            if node.index is None:
                node.parent.args[node.arg_key] = call
            else:
                node.parent.args[node.arg_key][node.index] = call


@dataclass(slots=True)
class _Level:
    """What has been read of a statement, or inside one bracket or CASE. Numbers index tokens."""

    opener: int = -1
    clause: Clause = Clause.NONE
    joins_awaiting_condition: int = 0
    after_join_without_condition: bool = False
    awaits_and: bool = False
    awaits_rows: bool = False
    row_count_start: int | None = None
    unpivot_awaits: T | None = None
    closes_unpack: bool = False


class _Pass:
    def __init__(self, tokens: list[Token], text: str, dialect: Dialect) -> None:
        # With a last semicolon, every token has a neighbour on both sides.
        self._tokens = [*tokens, Token(T.SEMICOLON, "", start=len(text.rstrip()))]
        self._text = text
        self._dialect = dialect
        self._functions = dialect.parser_class.FUNCTIONS
        self._level = _Level()
        self._outer: list[_Level] = []
        self._inserted: dict[int, list[Token]] = {}
        self._depth_bound = len(tokens)
        self._prefixes, self._last_prefix = 0, -1
        self._unpacked_opener = -1
        self._highest_parameter = 0
        self._has_named_parameter = self._has_unary_plus = False

    def run(self) -> Prepared:
        name, number, string, comma = T.VAR, T.NUMBER, T.STRING, T.COMMA
        select, previous = Clause.SELECT_OR_FROM, T.SEMICOLON
        list_items = 0
        for index, token in enumerate(self._tokens):
            kind = token.token_type
            if kind is name or kind is number:
                pass
            elif kind is comma:
                list_items += previous is name or previous is number or previous is string
                level = self._level
                if previous is comma or level.clause > select or level.joins_awaiting_condition:
                    self._comma(index)
            elif kind is string:
                if previous is name:
                    self._prefixed_string(index)
            elif handler := _HANDLERS.get(kind):
                if (previous is T.DOT or previous is T.ALIAS) and self._is_name(index):
                    token.token_type = kind = name
                else:
                    handler(self, index)
            previous = kind
        # Plain items of a list, and their commas, are read by a loop.
        return Prepared(self._edited(), self._depth_bound - 2 * list_items, self._has_unary_plus)

    def _is_name(self, index: int) -> bool:
        """Whether a keyword after `.` or AS is a name, as in `t.offset` or `1 AS offset`."""
        token = self._tokens[index]
        if token.token_type is T.IDENTIFIER or not token.text.isalpha():
            return False
        if self._kind(index - 1) is T.DOT:
            return True
        return self._level.clause is Clause.SELECT_OR_FROM and self._is_last_word(index)

    def _is_last_word(self, index: int) -> bool:
        return self._kind(index + 1) in kinds.ENDS_OPERAND

    # Brackets

    def _open(self, index: int) -> None:
        kind, following = self._kind(index), self._kind(index + 1)
        if following is T.COMMA or (
            following is T.R_PAREN and self._tokens[index - 1].text.upper() in _NEVER_EMPTY
        ):
            raise self._unexpected(index + 1)
        if kind is T.L_BRACKET and self._kind(index - 1) is T.IN:
            # It means contains(), which treats NULL otherwise than IN (...) does.
            raise self._at(index, UnsupportedError("IN is not supported with a list in [ ]"))
        self._outer.append(self._level)
        self._level = _Level(index, closes_unpack=index == self._unpacked_opener)
        if len(self._outer) > NESTING_LIMIT:
            raise self._at(index, too_deep())

    def _close(self, index: int) -> None:
        opener, kind = self._level.opener, self._kind(index)
        if not self._outer or kinds.CLOSER_OF[self._kind(opener)] is not kind:
            if kind is T.END:
                return
            raise self._unexpected(index)
        self._end_item(index)
        if self._level.closes_unpack:
            self._insert(index + 1, T.R_PAREN, ")")
        self._level = self._outer.pop()
        if kind is T.R_PAREN and self._tokens[opener - 1].text.upper() in self._functions:
            # Otherwise sqlglot reorders, wraps and drops the arguments of the functions it knows.
            self._tokens[index].comments = [exp.SQLGLOT_ANONYMOUS]

    def _semicolon(self, index: int) -> None:
        if self._outer:
            closer = kinds.CLOSER_OF[self._kind(self._level.opener)]
            raise self._unexpected(index, "END" if closer is T.END else "a closing bracket")
        self._end_item(index)
        self._level = _Level()
        self._highest_parameter, self._has_named_parameter = 0, False

    # Clauses

    def _clause(self, index: int) -> None:
        kind, level = self._kind(index), self._level
        before = self._kind(index - 1)
        if kind is T.FROM and before is T.DISTINCT:
            if self._kind(index - 2) in (T.IS, T.NOT):
                return
            raise self._unexpected(index)
        self._end_item(index)
        if kinds.CLAUSES[kind] < level.clause:
            raise self._unexpected(index)
        level.clause = kinds.CLAUSES[kind]
        self._expect_operand(index)
        if kind is T.FETCH:
            level.row_count_start, level.awaits_rows = index + 2, True
        elif level.clause is Clause.LIMIT_OR_OFFSET:
            level.row_count_start = index + 1

    def _set_operator(self, index: int) -> None:
        # `* EXCEPT (x)` and the type UNION(...) are no set operations.
        if self._kind(index - 1) not in (T.STAR, T.DCOLON):
            if self._level.clause >= Clause.ORDER_BY:
                raise self._unexpected(index)
            self._leave_query(index)

    def _leave_query(self, index: int) -> None:
        self._end_item(index)
        self._level.clause = Clause.NONE

    def _comma(self, index: int) -> None:
        level = self._level
        if self._tokens[index - 1].token_type is T.COMMA or level.clause in kinds.WITHOUT_COMMAS:
            raise self._unexpected(index)
        if level.row_count_start and type(self._dialect) is DuckDB:
            raise self._unexpected(index)
        if level.joins_awaiting_condition or level.row_count_start:
            self._end_item(index)

    def _end_item(self, index: int) -> None:
        """Checks that nothing is unfinished where a clause or an item of a list ends."""
        level = self._level
        if level.joins_awaiting_condition:
            raise self._unexpected(index, "ON or USING")
        if level.awaits_and:
            raise self._unexpected(index, "AND")
        if level.awaits_rows:
            raise self._unexpected(index, "ROWS")
        if level.unpivot_awaits is T.ON:
            raise self._unexpected(index, "ON")
        level.unpivot_awaits = None
        level.after_join_without_condition = False
        self._end_row_count(index)

    def _end_row_count(self, index: int) -> None:
        """Puts a count in parentheses, outside which sqlglot reads only some operators."""
        start, self._level.row_count_start = self._level.row_count_start, None
        if start is not None and index - start > 1:
            self._inserted.setdefault(start, []).insert(0, self._token(start, T.L_PAREN, "("))
            self._insert(index, T.R_PAREN, ")")

    def _rows(self, index: int) -> None:
        # In DuckDB's dialect, ROW is a spelling of STRUCT.
        if self._tokens[index].text.upper() != "STRUCT":
            self._level.awaits_rows = False
            self._end_row_count(index)

    def _percent_sign(self, index: int) -> None:
        if self._is_last_word(index):
            self._end_row_count(index)

    def _expect_operand(self, index: int) -> None:
        if self._is_last_word(index):
            raise self._unexpected(index + 1)

    def _alias(self, index: int) -> None:
        if self._kind(index + 1) in (T.COMMA, T.SEMICOLON, T.R_PAREN):
            raise self._unexpected(index + 1)

    def _distinct(self, index: int) -> None:
        if self._kind(index + 1) not in (T.ON, T.FROM):
            self._expect_operand(index)

    def _direction(self, index: int) -> None:
        if self._kind(index - 1) in (T.ASC, T.DESC):
            raise self._unexpected(index)

    def _first(self, index: int) -> None:
        if self._tokens[index - 1].text.upper() == "NULLS" == self._tokens[index + 1].text.upper():
            raise self._unexpected(index + 1)

    def _between(self, index: int) -> None:
        self._level.awaits_and = True

    def _and(self, index: int) -> None:
        self._level.awaits_and = False

    # Joins

    def _join(self, index: int) -> None:
        level = self._level
        if level.clause > Clause.SELECT_OR_FROM:
            raise self._unexpected(index)
        self._expect_operand(index)
        method = index - 1
        while self._kind(method) in kinds.JOIN_SIDES:
            method -= 1
        level.after_join_without_condition = self._kind(method) in kinds.JOINS_WITHOUT_CONDITION
        level.joins_awaiting_condition += not level.after_join_without_condition
        if level.joins_awaiting_condition > NESTING_LIMIT:
            raise self._at(index, too_deep())

    def _join_condition(self, index: int) -> None:
        level = self._level
        self._expect_operand(index)
        if level.unpivot_awaits is T.ON is self._kind(index) and not level.joins_awaiting_condition:
            self._unpivot_on(index)
            return
        if self._kind(index) is T.USING and self._tokens[index + 1].text.upper() == "SAMPLE":
            return
        if level.after_join_without_condition:
            if not level.joins_awaiting_condition:
                raise self._unexpected(index)
            # sqlglot would give the condition to the inner join.
            message = "a CROSS or NATURAL join inside another is supported only in parentheses"
            raise self._at(index, UnsupportedError(message))
        if level.joins_awaiting_condition:
            level.joins_awaiting_condition -= 1
        self._end_row_count(index)

    # UNPIVOT t ON a, b INTO NAME n VALUE v. sqlglot reads only some such statements, so this is
    # respelled as FROM t SELECT <on>, a, b, <into>, n, v.

    def _unpivot(self, index: int) -> None:
        level = self._level
        # Outside any FROM, it is a clause only in parentheses that hold a table.
        holds_query = level.opener < 0 or self._kind(level.opener + 1) in kinds.STARTS_QUERY
        if level.clause is Clause.NONE and (
            holds_query or self._kind(index - 1) in kinds.BEFORE_BRANCH
        ):
            self._tokens[index].token_type = T.FROM
            level.clause, level.unpivot_awaits = Clause.SELECT_OR_FROM, T.ON

    def _unpivot_on(self, index: int) -> None:
        self._level.unpivot_awaits = T.INTO
        self._tokens[index].token_type = T.SELECT
        self._insert(index + 1, T.VAR, UNPIVOT_ON)
        self._insert(index + 1, T.COMMA, ",")

    def _into(self, index: int) -> None:
        if self._level.unpivot_awaits is not T.INTO:
            return
        words = self._tokens[index : index + 4]
        if [each.text.upper().rstrip("S") for each in words[1::2]] != ["NAME", "VALUE"]:
            raise self._unexpected(index + 1, "NAME … VALUE …")
        into, name, _, value = words
        into.token_type = value.token_type = T.COMMA
        name.token_type, name.text = T.VAR, UNPIVOT_INTO
        self._insert(index + 2, T.COMMA, ",")

    # Operands

    def _star(self, index: int) -> None:
        following = self._tokens[index + 1]
        if following.token_type is T.ILIKE:
            # Directly after a star, sqlglot takes only a bare string for the pattern.
            for kind, text in (T.EXCEPT, "EXCEPT"), (T.L_PAREN, "("), (T.R_PAREN, ")"):
                self._insert(index + 1, kind, text)
        elif (
            following.text.upper() == "COLUMNS"
            and self._kind(index + 2) is T.L_PAREN
            and self._kind(index - 1) in kinds.BEFORE_OPERAND
        ):
            # sqlglot would drop the star of `*COLUMNS(…)`.
            self._tokens[index].token_type, self._tokens[index].text = T.VAR, "unpack"
            self._insert(index + 1, T.L_PAREN, "(")
            self._unpacked_opener = index + 2

    def _prefix(self, index: int) -> None:
        self._prefixes = self._prefixes + 1 if self._last_prefix == index - 1 else 1
        self._last_prefix = index
        if self._prefixes > NESTING_LIMIT:
            raise self._at(index, too_deep())

    def _plus(self, index: int) -> None:
        """sqlglot drops a unary plus, so an operator of the same precedence stands in for it."""
        self._prefix(index)
        before = self._kind(index - 1)
        if before in kinds.BEFORE_OPERAND or before is T.DPIPE_SLASH:
            self._tokens[index].token_type = T.DPIPE_SLASH
            self._has_unary_plus = True

    def _cube_root(self, index: int) -> None:
        raise self._at(index, UnsupportedError("the ||/ operator is not supported"))

    def _parameter(self, index: int) -> None:
        """`$1`, `$name`, or the operator `@`."""
        self._prefix(index)
        following = self._tokens[index + 1]
        if following.token_type is T.NUMBER and self._tokens[index].text == "$":
            self._number_parameter(index + 1)
        elif self._tokens[index].text == "$" and following.text.isidentifier():
            following.token_type = T.VAR
            self._has_named_parameter = True
            self._check_parameter_style(index)
        elif self._is_last_word(index) or following.token_type in kinds.INFIXES:
            raise self._unexpected(index + 1)

    def _placeholder(self, index: int) -> None:
        """Rewrites `?` as `$n`, one past the highest so far: the tree loses the text's order."""
        token, following = self._tokens[index : index + 2]
        if following.token_type is T.NUMBER and following.start == token.start + 1:
            token.token_type, token.text = T.PARAMETER, "$"
            self._number_parameter(index + 1)
            return
        self._highest_parameter += 1
        self._check_parameter_style(index)
        self._insert(index, T.PARAMETER, "$")
        if token.token_type is T.QDCOLON:
            self._insert(index, T.NUMBER, str(self._highest_parameter))
            token.token_type, token.text = T.DCOLON, "::"
        else:
            token.token_type, token.text = T.NUMBER, str(self._highest_parameter)

    def _number_parameter(self, index: int) -> None:
        token = self._tokens[index]
        token.text = token.text.lstrip("0")
        if not token.text.isdecimal() or len(token.text) > 9:
            raise self._unexpected(index, "a parameter number")
        self._highest_parameter = max(self._highest_parameter, int(token.text))
        self._check_parameter_style(index)

    def _check_parameter_style(self, index: int) -> None:
        if self._has_named_parameter and self._highest_parameter:
            message = "mixing named and positional parameters is not supported"
            raise self._at(index, UnsupportedError(message))

    def _prefixed_string(self, index: int) -> None:
        prefix, string = self._tokens[index - 1 : index + 1]
        if prefix.end + 1 != string.start:
            return
        if prefix.text in ("b", "B"):
            raise self._at(index - 1, UnsupportedError("bit strings are not supported"))
        if prefix.text in ("x", "X"):
            if not re.fullmatch(r"(?:[0-9a-fA-F]{2})*", string.text):
                raise self._unexpected(index, "pairs of hexadecimal digits")
            prefix.token_type, prefix.text = T.VARBINARY, "BLOB"
            string.text = re.sub("..", r"\\x\g<0>", string.text)

    def _interval(self, index: int) -> None:
        """Of `INTERVAL '2 days ago'`, sqlglot would keep a count and a unit. A cast keeps all."""
        keyword, string = self._tokens[index : index + 2]
        is_split = string.token_type is T.STRING and exp.INTERVAL_STRING_RE.search(string.text)
        if is_split and not _COUNT_AND_UNIT.fullmatch(string.text):
            keyword.token_type, keyword.text = T.VAR, "CAST"
            self._insert(index + 1, T.L_PAREN, "(")
            for kind, text in (T.ALIAS, "AS"), (T.INTERVAL, "INTERVAL"), (T.R_PAREN, ")"):
                self._insert(index + 2, kind, text)

    def _quoted_name(self, index: int) -> None:
        """Where a type may stand, sqlglot parses the inside of a quoted name, out of our sight."""
        name = self._tokens[index].text
        if len(name) > _LONGEST_PLAIN_NAME:
            self._depth_bound += len(name)
            in_cast = self._kind(index - 1) is T.ALIAS and not self._level.clause
            if in_cast or self._kind(index - 1) is T.DCOLON:
                raise self._at(index, UnsupportedError(f"type {quoted(name)} is not supported"))

    # Reading, editing and failing

    def _kind(self, index: int) -> T:
        return self._tokens[index].token_type

    def _token(self, index: int, kind: T, text: str) -> Token:
        beside = self._tokens[index]
        return Token(kind, text, beside.line, beside.col, beside.start, beside.end)

    def _insert(self, index: int, kind: T, text: str) -> None:
        place = min(index, len(self._tokens) - 2)
        self._inserted.setdefault(index, []).append(self._token(place, kind, text))

    def _edited(self) -> list[Token]:
        edited: list[Token] = []
        done = 0
        for index in sorted(self._inserted):
            edited += self._tokens[done:index]
            edited += self._inserted[index]
            done = index
        edited += self._tokens[done:-1]
        return edited

    def _unexpected(self, index: int, expected: str = "") -> PlanError:
        token = self._tokens[index]
        written = self._text[token.start : token.end + 1]
        place = f"at or near {quoted(written)}" if written else "at the end of the text"
        message = f"syntax error {place}" + (f": expected {expected}" if expected else "")
        return self._at(index, SQLSyntaxError(message))

    def _at(self, index: int, error: PlanError) -> PlanError:
        return error.at(*line_and_column(self._text, self._tokens[index].start))


_HANDLERS: dict[T, Callable[[_Pass, int], None]] = {
    **dict.fromkeys(kinds.CLOSER_OF, _Pass._open),
    **dict.fromkeys(kinds.CLOSER_OF.values(), _Pass._close),
    **dict.fromkeys(kinds.CLAUSES, _Pass._clause),
    **dict.fromkeys(kinds.SET_OPERATORS, _Pass._set_operator),
    **dict.fromkeys((T.UPDATE, T.RETURNING), _Pass._leave_query),
    **dict.fromkeys((T.ROW, T.ROWS, T.STRUCT), _Pass._rows),
    **dict.fromkeys((T.PERCENT, T.FOR), _Pass._end_row_count),
    **dict.fromkeys((T.ASC, T.DESC), _Pass._direction),
    **dict.fromkeys((T.ON, T.USING), _Pass._join_condition),
    **dict.fromkeys((T.NOT, T.DASH, T.TILDE), _Pass._prefix),
    **dict.fromkeys((T.PLACEHOLDER, T.QDCOLON), _Pass._placeholder),
    **dict.fromkeys((T.PARTITION_BY, T.WHEN, T.THEN, T.ELSE), _Pass._expect_operand),
    T.ALIAS: _Pass._alias,
    T.AND: _Pass._and,
    T.BETWEEN: _Pass._between,
    T.DISTINCT: _Pass._distinct,
    T.DPIPE_SLASH: _Pass._cube_root,
    T.FIRST: _Pass._first,
    T.IDENTIFIER: _Pass._quoted_name,
    T.INTERVAL: _Pass._interval,
    T.INTO: _Pass._into,
    T.JOIN: _Pass._join,
    T.MOD: _Pass._percent_sign,
    T.PARAMETER: _Pass._parameter,
    T.PLUS: _Pass._plus,
    T.SEMICOLON: _Pass._semicolon,
    T.STAR: _Pass._star,
    T.UNPIVOT: _Pass._unpivot,
}
