"""Blanks out what a database's own client reads, and its server never sees. No offset changes."""

import re
from collections.abc import Callable

_PSQL = re.compile(r"^\\[a-z]+\b.*|(?<=FROM stdin;)\r?\n(?:.*\n)*?\\\.(?=\r?$)", re.MULTILINE)
_PSQL_SENDS = re.compile(r"(?<=\s)\\g(?:set|exec|x)?\b[^'\n]*$", re.MULTILINE)
_PSQL_NAME = re.compile(
    r"(?<=[\s(,=]):(?=[A-Z_]\w*\.)|(?<=TABLE ):|@(?=\w+@\.)|(?<=\w)@(?=\.)", re.I
)
_PSQL_QUOTED = re.compile(r"""(?<=[\s(,=]):(?=(['"])\w+\1)""")
_SLASH = re.compile(r"^([ \t]*/[ \t]*)(?=\r?$)", re.MULTILINE)
_SQLPLUS = re.compile(r"^(?:@|(?:PROMPT|REM|REMARK|SPOOL|WHENEVER|EXIT|QUIT)\b).*", re.I | re.M)
_PLSQL = re.compile(
    r"^[ \t]*(?:CREATE\s+(?:OR\s+REPLACE\s+)?(?:\w*EDITIONABLE\s+)?"
    r"(?:PROCEDURE|FUNCTION|TRIGGER|PACKAGE|TYPE\s+BODY)|DECLARE)\b(?s:.*)",
    re.IGNORECASE | re.MULTILINE,
)
_DOT_COMMAND = re.compile(r"^\.[a-z]+(?:[ \t].*)?\r?$", re.MULTILINE)
_VERSIONED_COMMENT = re.compile(r"(/\*!\d*)((?:[^*]|\*(?!/))*+)(?:\*/|\Z)")
_DELIMITER = re.compile(r"^([ \t]*DELIMITER[ \t]+(\S+))", re.MULTILINE | re.IGNORECASE)
_GO = re.compile(r"^([ \t]*GO\b[ \t\d;]*)(?=--|\r?$)", re.MULTILINE | re.IGNORECASE)
_SQLCMD = re.compile(r"^[ \t]*(?::[a-z]+\b|!!).*", re.MULTILINE | re.IGNORECASE)
# A client puts a name in the place of each. So do we, of the same length.
_VARIABLE = re.compile(r"\$\((\w+)\)")
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_PLAY = re.compile(r"^#.*!Ups", re.MULTILINE)  # Play's evolutions have comments of their own.
_ROUTINE = re.compile(
    r"(?:\s|--.*|/\*(?s:.*?)\*/)*+(?:CREATE|ALTER)\s+(?:OR\s+ALTER\s+)?(?:PROC|FUNCTION|TRIGGER)",
    re.IGNORECASE,
)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _mysql(text: str) -> str:
    """mysqldump puts views inside comments that only MySQL opens."""
    text = _VERSIONED_COMMENT.sub(lambda m: (" " * len(m[1]) + m[2]).ljust(len(m[0])), text)
    first, *rest = _DELIMITER.split(text)
    pieces = [first]
    for line, delimiter, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        statements = (each.replace(";", " ") for each in body.split(delimiter))
        pieces += ";".ljust(len(line)), ";".ljust(len(delimiter)).join(statements)
    return "".join(pieces)


def _tsql(text: str) -> str:
    """A routine lasts to the end of its batch."""
    pieces = _GO.split(_VARIABLE.sub(r"__\1_", _SQLCMD.sub(_blank, text)))
    pieces[1::2] = (";".ljust(len(each)) for each in pieces[1::2])
    pieces[::2] = (e.replace(";", " ") if _ROUTINE.match(e) else e for e in pieces[::2])
    return "".join(pieces)


def _postgres(text: str) -> str:
    text = _PSQL.sub(_blank, _PSQL_SENDS.sub(lambda found: ";".ljust(len(found[0])), text))
    return _PSQL_NAME.sub("_", _PSQL_QUOTED.sub(" ", text))


def _oracle(text: str) -> str:
    """A unit of PL/SQL lasts to a line that has only a slash."""
    pieces = _SLASH.split(_SQLPLUS.sub(_blank, text))
    pieces[1::2] = (each.replace("/", ";") for each in pieces[1::2])
    pieces[:-1:2] = (_PLSQL.sub(lambda m: m[0].replace(";", " "), e) for e in pieces[:-1:2])
    return "".join(pieces)


_CLIENTS: dict[str, Callable[[str], str]] = {
    "mysql": _mysql,
    "oracle": _oracle,
    "postgres": _postgres,
    "sqlite": lambda text: _DOT_COMMAND.sub(_blank, text),
    "tsql": _tsql,
}


def as_the_server_sees(text: str, dialect: str) -> str:
    if _PLAY.search(text):
        text = re.sub(r"(?m)^#.*", _blank, text)
    return _CLIENTS.get(dialect, str)(_PLACEHOLDER.sub(r"__\1_", text))
