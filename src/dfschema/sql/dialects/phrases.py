"""For a check, puts plainer phrases in the place of those that sqlglot cannot parse.

Each keeps the names that the phrase reads. A pattern is matched against a statement's words in
upper case, each with a space after it. A string is `'`, and a name in quotes is `"`.
"""

import re
from bisect import bisect_left
from functools import cache
from itertools import accumulate

from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.sql.dialects.source import Source

_DEPTH = 8
_SHORTHANDS = {
    "<name>": r"""(?:[\w"]+ )""",
    "<(…)>": r"\( (?:[^()]++|" * (_DEPTH - 1) + r"\( [^()]*+\) " + r")*+\) " * (_DEPTH - 1),
}
_PHRASES = {
    "bigquery": {
        r"(, |JOIN )(<name>(?:\. <name>)+)((?:AS )?<name>?WITH OFFSET )": r"\1 UNNEST( \2 ) \3",
        r", NFK?[CD] (?=\) )": "",
        r"(?:(?:FULL |LEFT )(?:OUTER )?|INNER |OUTER )(?=UNION |INTERSECT |EXCEPT )": "",
        r"(?:STRICT )?CORRESPONDING (?!BY )": "BY NAME",
    },
    "mysql": {
        r"^(\w+ )(?:(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE) )+": r"\1",
        r"^(DELETE (?:FROM )?(?:<name>[.,] )*?<name>)\. \* ": r"\1",
        r"^(DELETE )FROM ((?:<name>[.,] )*<name>)USING ": r"\1 \2 FROM",
        r"INTO @ <name>(?:, @ <name>)*": "",
        r"INTO (?:OUTFILE|DUMPFILE) ' (?:(?!FROM )\S+ )*": "",
    },
    "postgres": {
        r"(IS (?:NOT )?)(?:NFK?[CD] )?NORMALIZED ": r"\1 NULL",
        r"WHERE CURRENT OF <name>": "",
        r"USING [<>] ": "",
        r"OVERRIDING (?:SYSTEM|USER) VALUE ": "",
        r"(SELECT )(?=FROM )": r"\1 NULL",
    },
    "snowflake": {
        r"ASOF (?=JOIN )": "LEFT",
        r"MATCH_CONDITION (<(…)>)ON ": r"ON \1 AND",
        r"MATCH_CONDITION (<(…)>)(?!USING )": r"ON \1",
        r"IN \( ANY (?:ORDER BY [^()]*)?\) ": "IN (SELECT NULL)",
        r"(GETNEXTVAL )\( [^)]+\) ": r"\1 ()",
        r"(?<=\. )(?=\. )": "public",
    },
    "tsql": {
        r"^((?:INSERT|UPDATE|DELETE|MERGE) )TOP <(…)>(?:PERCENT )?": r"\1",
        r"^(WITH )XMLNAMESPACES <(…)>, ": r"\1",
        r"^WITH XMLNAMESPACES <(…)>": "",
        r"^(INSERT .*? )EXEC(?:UTE)? .*": r"\1 DEFAULT VALUES",
        r"^(DELETE .*? )(OUTPUT .*? )((?:FROM|WHERE) .*)": r"\1 \3 \2",
        r"WHERE CURRENT OF <name>": "",
        r"! ([<>] )": r"\1",
        r"(OPEN(?:ROWSET|QUERY|XML) )(?!\( \) )<(…)>": r"\1 ()",
        r"IDENTITY <(…)>|\$ ?(?:IDENTITY|ROWGUID) ": "NULL",
        r"\$(?=\d)[\d. ]*? (?![\d.])": "0.0",
        r"(?<=\. )(?=\. )": "dbo",
    },
}
_GROUP = re.compile(r"\\(\d)")


@cache
def _phrases(dialect: str) -> list[tuple[re.Pattern[str], list[str]]]:
    def compiled(pattern: str) -> re.Pattern[str]:
        for short, long in _SHORTHANDS.items():
            pattern = pattern.replace(short, long)
        return re.compile(rf"(?<!\S)(?:{pattern})")

    listed = _PHRASES.get(dialect, {})
    return [(compiled(old), _GROUP.split(new)) for old, new in listed.items()]


def _word(token: Token) -> str:
    if token.token_type.name.endswith("STRING"):
        return "' "
    return '" ' if token.token_type is T.IDENTIFIER else f"{token.text.upper()} "


def in_plainer_phrases(tokens: list[Token], source: Source) -> list[Token]:
    phrases = _phrases(source.rules.name)
    words = list(map(_word, tokens)) if phrases else []
    text = "".join(words)
    for pattern, pieces in phrases:
        # Only a pattern for the statement's start can match again.
        while found := list(pattern.finditer(text)):
            tokens = _replaced(
                tokens, list(accumulate(map(len, words), initial=0)), found, pieces, source
            )
            words = list(map(_word, tokens))
            text = "".join(words)
            if found[0].start():
                break
    return tokens


def _replaced(
    tokens: list[Token],
    starts: list[int],
    matches: list[re.Match[str]],
    pieces: list[str],
    source: Source,
) -> list[Token]:
    """`pieces` are texts, and between them the numbers of groups."""

    def between(start: int, stop: int) -> list[Token]:
        return tokens[bisect_left(starts, start) : bisect_left(starts, stop)]

    result, done = [], 0
    for found in matches:
        result += between(done, found.start())
        place = tokens[min(bisect_left(starts, found.start()), len(tokens) - 1)]
        for at, piece in enumerate(pieces):
            if at % 2:
                result += between(*found.span(int(piece)))
            else:
                result += source.tokens_beside(place, piece)
        done = found.end()
    return result + between(done, starts[-1]) or tokens[:1]
