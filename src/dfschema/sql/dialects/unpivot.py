"""The statement `UNPIVOT t ON a, b INTO NAME n VALUE v`, of which sqlglot reads only some forms.

It is shown `FROM t SELECT <on>, a, b, <into>, n, v`, and the statement is put together again.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.errors import UnsupportedError
from dfschema.sql.dialects.source import Source, token_beside

_ON, _INTO = "\1ON", "\1INTO"
_TRAILING = ("order", "limit", "offset")
_PARTS = {"expressions", "from", "from_", "joins", "with", "with_", *_TRAILING}


@dataclass(slots=True)
class _Level:
    keyword: Token | None = None
    """An UNPIVOT that has met no ON yet. That of a table never does."""
    open_joins: int = 0
    awaits_into: bool = False


def disguise_unpivots(tokens: list[Token], source: Source) -> list[Token]:
    result: list[Token] = []
    levels = [_Level()]
    for index, token in enumerate(tokens):
        level = levels[-1]
        result.append(token)
        match token.token_type:
            case T.L_PAREN:
                levels.append(_Level())
            case T.R_PAREN if len(levels) > 1:
                levels.pop()
            case T.FOR if len(levels) > 1:
                levels[-2].keyword = None
            case T.UNPIVOT:
                levels[-1] = _Level(token)
            case T.JOIN:
                level.open_joins += 1
            case T.CROSS | T.NATURAL | T.USING:
                level.open_joins -= 1
            case T.ON if level.open_joins > 0:
                level.open_joins -= 1
            case T.ON if level.keyword is not None:
                level.keyword.token_type, token.token_type = T.FROM, T.SELECT
                result += token_beside(token, T.IDENTIFIER, _ON), token_beside(token, T.COMMA, ",")
                levels[-1] = _Level(awaits_into=True)
            case T.INTO if level.awaits_into:
                words = tokens[index + 1 : index + 4 : 2]
                if [each.text.upper().rstrip("S") for each in words] != ["NAME", "VALUE"]:
                    raise source.unexpected(token, "expected NAME … VALUE …")
                token.token_type = words[0].token_type = words[1].token_type = T.COMMA
                result += [token_beside(token, T.IDENTIFIER, _INTO)]
                level.awaits_into = False
    return result


def is_unpivot(select: exp.Expression) -> bool:
    return any(each.name == _ON for each in select.expressions[:1])


def write_unpivot(select: exp.Expression, text: Callable[[exp.Expression], str]) -> str:
    parts = {key.rstrip("_"): value for key, value in select.args.items() if value}
    if not _PARTS.issuperset(parts):
        raise UnsupportedError("only ORDER BY, LIMIT and OFFSET are supported after UNPIVOT")
    items = select.expressions[1:]
    into = next((i for i, each in enumerate(items) if each.name == _INTO), len(items))
    words = [text(parts["with"])] if "with" in parts else []
    words += "UNPIVOT", text(parts["from"].this), *map(text, parts.get("joins", ()))
    words += "ON", ", ".join(map(text, items[:into]))
    if named := list(map(text, items[into + 1 :])):
        words += "INTO NAME", named[0], "VALUE", ", ".join(named[1:])
    return " ".join(words + [text(parts[key]) for key in _TRAILING if key in parts])
