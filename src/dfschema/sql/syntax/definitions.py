"""Reads DDL from its words, in any dialect.

Dumps hold clauses without number, and few bear on names, types or keys. The rest are passed over.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.sql.syntax import slips, tree
from dfschema.sql.syntax.statements import (
    Alter,
    Block,
    ColumnChange,
    Command,
    Create,
    Declare,
    Drop,
    DropOwner,
    Key,
    Mention,
    Statement,
    Use,
    Word,
)
from dfschema.text import quoted, word_set

_Node = TypeVar("_Node", bound=tree.Node)


_DECLARED = {"MACRO": "FUNCTION", "DOMAIN": "TYPE"} | {
    kind: kind for kind in ("FUNCTION", "AGGREGATE", "TYPE", "EXTENSION", "SEQUENCE")
}
OBJECTS = word_set(
    """TABLE VIEW INDEX SCHEMA DATABASE SEQUENCE TRIGGER PROCEDURE PROC EVENT POLICY ROLE USER RULE
    SERVER CAST COLLATION OPERATOR PUBLICATION SUBSCRIPTION STATISTICS SEARCH LANGUAGE WRAPPER
    MASTER CERTIFICATE ASSEMBLY COLLECTION QUEUE SERVICE AUTHORIZATION MODEL PACKAGE ROUTINE GROUP
    OWNED CONVERSION INTEGRATION TAG SHARE ALERT MONITOR SESSION SYSTEM CONNECTION SOURCE KEY SCHEME
    STAGE STREAM TASK FORMAT PIPE WAREHOUSE SECRET SYNONYM LOGIN TABLESPACE PRIVILEGES CATALOG"""
) | frozenset(_DECLARED)
_CONSTRAINTS = word_set("CHECK CONSTRAINT FOREIGN PRIMARY UNIQUE")
_INDEXES = word_set("KEY INDEX FULLTEXT SPATIAL EXCLUDE PERIOD")
_ENDS_TYPE = _CONSTRAINTS | word_set(
    """NOT NULL DEFAULT REFERENCES COLLATE GENERATED AS AUTO_INCREMENT AUTOINCREMENT IDENTITY
    COMMENT ON OPTIONS CHARSET USING FIRST AFTER ENCODE"""
)
_ONLY_IN_COLUMNS = _ENDS_TYPE - {"UNIQUE", "USING", "COMMENT"}
_NOT_COLUMNS = (
    _CONSTRAINTS | _INDEXES | word_set("PARTITION DEFAULT ROW SEARCH CLUSTERING IDENTITY")
)
_NO_TYPE = word_set("SET DROP ADD RESET RESTART UNSET")
_GENERIC_TYPES = word_set("ARRAY STRUCT MAP RANGE")
_STARTS_NAME = re.compile(r"""[\w"'$]|[^\0-\x7f]""")
_NOTHING = Word("", "", 0, 0)


def nested(words: Sequence[Word]) -> list[Word]:
    """With each pair of brackets as one word. One that is never closed has the key "(?"."""
    levels: list[list[Word]] = [[]]
    for word in words:
        key, level = word.key, levels[-1]
        opener = levels[-2][-1].key if len(levels) > 1 else ""
        if key == "(" or (key == "<" and level and level[-1].key in _GENERIC_TYPES):
            level.append(word._replace(key=f"{key}?"))
            levels.append([])
        elif (key == ")" and opener) or (opener == "<?" and key and not key.strip(">")):
            for _ in key[: len(levels) - 1]:
                inner, first = levels.pop(), levels[-1].pop()
                levels[-1].append(Word(first.key[0], "", first.start, word.stop, inner))
        else:
            level.append(word)
    return levels[0]


def _split(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    ends = [index for index, word in enumerate(words) if word.key == ","]
    pairs = zip([-1, *ends], [*ends, len(words)], strict=True)
    return (words[start + 1 : stop] for start, stop in pairs if stop > start + 1)


def _at(node: _Node, word: Word) -> _Node:
    node.start, node.stop = word.start, word.stop
    return node


def _keys(words: Sequence[Word]) -> str:
    """Text in which to look for a phrase, with a space at each end."""
    return f" {' '.join([word.key for word in words])} "


def _after(words: Sequence[Word], *optional: str) -> Sequence[Word]:
    for phrase in map(str.split, optional):
        if [word.key for word in words[: len(phrase)]] == phrase:
            words = words[len(phrase) :]
    return words


class Definitions:
    """`read_type` gives the type between two offsets, and `place` an offset's line and column."""

    def __init__(
        self, read_type: Callable[[int, int], tree.Type], place: Callable[[int], tuple[int, int]]
    ) -> None:
        self._read_type, self._place = read_type, place
        self._last = _NOTHING

    def read(self, flat: Sequence[Word]) -> Statement:
        self._last, words = flat[-1], nested(flat)
        if words[-1].key == "(?":
            raise self._expected("a closing bracket", ())
        self._refuse(slips.in_statement(words))
        return _at(self._statement(words), words[0])

    def _refuse(self, found: Iterable[slips.Slip]) -> None:
        for word, expected in found:
            raise self._expected(expected, [word])

    def header(self, flat: Sequence[Word]) -> Create:
        """The words of a table or a view that come before its query."""
        self._last, words = flat[-1], nested(flat)
        index = next((i for i, word in enumerate(words) if word.key in ("TABLE", "VIEW")), 0)
        before, kind = _keys(words[:index]), words[index].key
        node, rest = self._created(before, words[index + 1 :])
        node.kind = "MATERIALIZED VIEW" if " MATERIALIZED " in before else kind
        listed = (e for e in _split(rest[0].inner if rest else ()) if not self._is_constraint(e))
        node.columns = [_at(tree.Member(self._name(each), None), each[0]) for each in listed]
        return _at(node, words[0])

    def _created(self, before: str, words: Sequence[Word]) -> tuple[Create, Sequence[Word]]:
        """With only its name and flags, and the words after the name."""
        named = _after(words, "IF NOT EXISTS")
        parts, rest = self._dotted(named)
        is_temporary = any(f" {word} " in before for word in ("TEMP", "TEMPORARY", "VOLATILE"))
        or_replace = " REPLACE " in before or " ALTER " in before
        return Create(
            "TABLE", parts, (), None, or_replace, len(named) < len(words), is_temporary
        ), rest

    def _statement(self, words: Sequence[Word]) -> Statement:
        verb, keys = words[0].key, _keys(words[:4])
        if verb == "USE":
            level = words[1].key if len(words) > 2 and words[2].key != "." else ""
            if level not in ("", "SCHEMA", "DATABASE", "CATALOG"):
                return Command(verb)
            return Use([self._dotted(words[1 + bool(level) :])[0]], level)
        if keys.startswith(" ALTER SESSION SET CURRENT_SCHEMA "):
            return self._search_path(words[4:])
        if verb in ("SET", "RESET") and (" SEARCH_PATH " in keys or " SCHEMA " in keys):
            return self._search_path(_after(words[1:], "SESSION", "LOCAL")[1:])
        if verb in ("DECLARE", "LET"):
            return Block([_at(self._variable(each), each[0]) for each in _split(words[1:])])
        if keys.startswith((" RENAME TABLE ", " RENAME TABLES ")):
            return Block(list(map(self._renaming, _split(words[2:]))))
        if verb in ("EXEC", "EXECUTE", "SP_RENAME") and " SP_RENAME " in _keys(words[:6]):
            return self._sp_rename([each for each in words if each.key == "'"])
        if verb == "TRUNCATE" and " IF EXISTS " not in keys:
            tables = map(self._table_name, _split(_after(words[1:], "TABLE", "ONLY")))
            return Block([_at(Mention(verb, each), words[0]) for each in tables])
        if verb not in ("CREATE", "ALTER", "DROP"):
            return Command(verb)
        index = next((i for i, word in enumerate(words) if word.key in OBJECTS), None)
        if index is None:
            raise self._expected("the kind of an object", words[1:])
        kind, before, rest = words[index].key, _keys(words[:index]), words[index + 1 :]
        if kind == "TABLE" and rest and rest[0].key == "FUNCTION":
            kind, rest = "FUNCTION", rest[1:]
        if kind in ("TABLE", "VIEW"):
            if verb == "CREATE" and kind == "VIEW":
                raise self._expected("AS and a query", ())
            if verb == "CREATE":
                return self._table(before, rest)
            kind = "MATERIALIZED VIEW" if " MATERIALIZED " in before else kind
            if verb == "ALTER" and " SWAP WITH " in _keys(rest):
                return self._swap(_after(rest, "IF EXISTS"))
            return self._alter(kind, rest) if verb == "ALTER" else self._drop(kind, rest)
        if verb == "CREATE" and kind == "INDEX" and " ON " in _keys(rest[:-1]):
            return self._index(rest[[each.key for each in rest].index("ON") + 1 :])
        if verb == "CREATE" and kind in ("SYNONYM", "STREAM"):
            return self._created(before, rest)[0]
        if verb == "ALTER" and kind == "SCHEMA" and _keys(rest[1:3]) == " RENAME TO ":
            return DropOwner(kind, self._name(rest), self._name(rest[3:]))
        if verb == "ALTER" and kind == "SCHEMA" and _keys(rest[1:2]) == " TRANSFER ":
            table = self._table_name(_after(rest[2:], "OBJECT ::"))
            return Alter(table, True, (), (), new_name=(self._name(rest), table.parts[-1]))
        is_owner = kind in ("SCHEMA", "DATABASE") or (
            kind in ("FUNCTION", "TYPE", "DOMAIN") and rest[-1:] and rest[-1].key == "CASCADE"
        )
        if verb == "DROP" and is_owner:
            owners = _split(_after(rest, "IF EXISTS"))
            return Block([_at(DropOwner(kind, self._dotted(e)[0][-1]), e[0]) for e in owners])
        if verb == "ALTER" and kind in _DECLARED and _keys(rest[-3:-1]) == " RENAME TO ":
            return Declare(_DECLARED[kind], rest[-1].text)
        if verb == "CREATE" and kind in _DECLARED:
            name = self._dotted(_after(rest, "IF NOT EXISTS"))[0][-1]
            return Declare("AGGREGATE" if " AGGREGATE " in before else _DECLARED[kind], name)
        return Command(f"{verb} {kind}")

    def _index(self, words: Sequence[Word]) -> Mention:
        words = _after(words, "ONLY", "TABLE")
        listed = _split(next((each.inner for each in words if each.key == "("), ()))
        plain = (e for e in listed if _keys(e[1:2]).strip() in ("", "ASC", "DESC"))
        columns = [self._column(e) for e in plain if e[0].key == '"' or e[0].key.isidentifier()]
        return Mention("CREATE INDEX", self._table_name(words), columns)

    def _variable(self, words: Sequence[Word]) -> Statement:
        """T-SQL's may be a table."""
        typed = _after(words[1:], "AS")
        if words[0].text[:1] == "@" and _keys(typed[:2]) == " TABLE ( ":
            return self._table(" REPLACE TEMP ", [words[0], *typed[1:]])
        return Declare("VARIABLE", words[0].text)

    def _renaming(self, words: Sequence[Word]) -> Alter:
        new_name = self._dotted(self._dotted(words)[1][1:])[0]
        return _at(Alter(self._table_name(words), False, (), (), new_name=new_name), words[0])

    def _swap(self, words: Sequence[Word]) -> Block:
        one, other = self._table_name(words), self._table_name(self._dotted(words)[1][2:])
        spare = _at(tree.TableName((*one.parts[:-1], f"{one.parts[-1]} swapped")), words[0])
        moves = (one, spare), (other, one), (spare, other)
        return Block([_at(Alter(a, False, (), (), new_name=b.parts), words[0]) for a, b in moves])

    def _sp_rename(self, texts: Sequence[Word]) -> Statement:
        """Without a third argument, the name may be that of a table, a column or anything else."""
        kind = texts[2].text.upper() if texts[2:] else ""
        if len(texts) < 2 or kind not in ("", "COLUMN", "OBJECT"):
            return Command("EXEC")
        *outer, old = parts = re.sub(r"[][]", "", texts[0].text).split(".")
        new, renamings = texts[1].text, []
        if kind != "COLUMN":
            table = _at(tree.TableName(tuple(parts)), texts[0])
            renamings.append(Alter(table, True, (), (), new_name=(new,)))
        if outer and kind != "OBJECT":
            names = _at(tree.Column((old,)), texts[0]), _at(tree.Member(new, None), texts[1])
            change = _at(ColumnChange(*names, is_optional=not kind), texts[0])
            renamings.append(
                Alter(_at(tree.TableName(tuple(outer)), texts[0]), not kind, [change], ())
            )
        return Block([_at(each, texts[0]) for each in renamings])

    def _expected(self, what: str, words: Sequence[Word]) -> PlanError:
        place = f"at or near {quoted(words[0].text or words[0].key)}" if words else "at the end"
        error = SQLSyntaxError(f"syntax error {place}: expected {what}")
        return error.at(*self._place(words[0].start if words else self._last.stop))

    def _name(self, words: Sequence[Word]) -> str:
        if not words or not _STARTS_NAME.match(words[0].key):
            raise self._expected("a name", words)
        return words[0].text

    def _dotted(self, words: Sequence[Word]) -> tuple[tuple[str, ...], Sequence[Word]]:
        """A name, and the words after it."""
        parts, index = [self._name(words)], 1
        while index < len(words) and words[index].key == ".":
            # T-SQL may leave out the schema: `db..t`.
            is_left_out = _keys(words[index + 1 : index + 2]) == " . "
            parts.append("dbo" if is_left_out else self._name(words[index + 1 : index + 2]))
            index += 2 - is_left_out
        return tuple(parts), words[index:]

    def _table_name(self, words: Sequence[Word]) -> tree.TableName:
        return _at(tree.TableName(self._dotted(words)[0]), words[0])

    def _column(self, words: Sequence[Word]) -> tree.Column:
        return _at(tree.Column((self._name(words),)), words[0])

    def _search_path(self, words: Sequence[Word]) -> Use:
        entries = (e for e in _split(_after(words, "=", "TO")) if e[0].key != "DEFAULT")
        names = (part.strip() for e in entries for part in ".".join(self._dotted(e)[0]).split(","))
        return Use([tuple(name.split(".")) for name in names if name and name != "$user"])

    def _drop(self, kind: str, words: Sequence[Word]) -> Drop:
        listed = _after(words, "IF EXISTS")
        names = list(map(self._table_name, _split(listed))) or [self._table_name(())]
        return Drop(kind, names, len(listed) < len(words), " CASCADE " in _keys(listed[1:]))

    def _table(self, before: str, words: Sequence[Word]) -> Create:
        node, rest = self._created(before, words)
        members: list[tree.Member] = []
        keys: list[Key] = []
        like = []
        for index, word in enumerate(rest[:-1]):
            phrase = f"{rest[index - 1].key} {word.key}"
            node.is_partition |= phrase == "PARTITION OF"
            node.inherits |= node.is_partition or word.key == "INHERITS"
            if phrase == "PARTITION OF" or (not index and word.key in ("LIKE", "CLONE", "COPY")):
                like.append(self._table_name(rest[index + 1 :]))
            elif word.key == "INHERITS":
                like += map(self._table_name, _split(rest[index + 1].inner))
            elif phrase == "PARTITIONED BY":
                typed = (e for e in _split(rest[index + 1].inner) if e[1:] and e[1].key != "(")
                members += (self._member(each, keys) for each in typed)
        if not rest:
            raise self._expected("a list of columns, or AS", rest)
        listed: list[tree.Member] = []
        for item in _split(rest[0].inner):
            if item[0].key == "LIKE":
                like.append(self._table_name(item[1:]))
            elif self._is_constraint(item):
                keys += self._key(item)
            else:
                listed.append(self._member(item, keys))
        node.columns, node.keys, node.like = listed + members, keys, like
        return node

    def _is_constraint(self, item: Sequence[Word]) -> bool:
        """Outside MySQL, `key VARCHAR(9)` is a column."""
        if item[0].key not in _INDEXES:
            return item[0].key in _CONSTRAINTS
        ends = (e for e in item[1:] if e.key == "(" or e.key in _ONLY_IN_COLUMNS)
        listed = next(ends, _NOTHING).inner
        return bool(listed) and not (listed[0].key in ("'", "MAX") or listed[0].key.isdecimal())

    def _key(self, item: Sequence[Word]) -> list[Key]:
        """None for another constraint, or for one on expressions or on parts of columns."""
        name = ""
        if item[0].key == "CONSTRAINT":
            # MySQL may leave the name out.
            is_named = _keys(item[1:2]).strip() not in _CONSTRAINTS
            name, item = (self._name(item[1:]), item[2:]) if is_named else ("", item[1:])
        elif _keys(item[:2]) in (" UNIQUE KEY ", " UNIQUE INDEX ") and item[2:]:
            name = item[2].text
        listed = list(_split(next((word.inner for word in item if word.key == "("), ())))
        if not listed or item[0].key not in ("PRIMARY", "UNIQUE"):
            return []
        if any(word.key == "(" for each in listed for word in each):
            return []
        return [_at(Key(list(map(self._column, listed)), item[0].key == "PRIMARY", name), item[0])]

    def _member(self, item: Sequence[Word], keys: list[Key]) -> tree.Member:
        """Adds to `keys` if the column is one."""
        self._refuse(slips.in_column(item))
        end = 1
        while end < len(item) and item[end].key not in _ENDS_TYPE:
            if item[end].key == "CHARACTER" and _keys(item[end + 1 : end + 2]) == " SET ":
                break
            end += 1
        type = self._read_type(item[1].start, item[end - 1].stop) if end > 1 else None
        rest = _keys(item[end:]) if end < len(item) else ""
        if " PRIMARY " in rest or " UNIQUE " in rest:
            named = (e.text for before, e in pairwise(item) if before.key == "CONSTRAINT")
            keys.append(
                _at(Key([self._column(item)], " PRIMARY " in rest, next(named, "")), item[0])
            )
        is_generated = " AS " in rest or " IDENTITY " in rest or _keys(item[1:2]) == " ROWVERSION "
        flags = " NOT NULL " not in rest, is_generated
        return _at(tree.Member(self._name(item), type, *flags), item[0])

    def _alter(self, kind: str, words: Sequence[Word]) -> Alter:
        named = _after(words, "IF EXISTS", "ONLY")
        changes: list[ColumnChange] = []
        keys: list[Key] = []
        constraints: list[tuple[str, str | None]] = []
        if_exists, verb = _keys(words[:2]) == " IF EXISTS ", ""
        node = Alter(self._table_name(named), if_exists, changes, keys, constraints, kind=kind)
        for action in _split(_after(self._dotted(named)[1], "*", "WITH CHECK", "WITH NOCHECK")):
            self._refuse(slips.in_action(action))
            # In `ADD a INT, b INT`, the verb goes on. A column may be named like another verb.
            goes_on = verb in ("ADD", "DROP") and _keys(action[1:2]) != " = "
            if action[0].key in _ACTIONS or not goes_on:
                verb, action = action[0].key, action[1:]
            if verb == "SET" and _keys(action[:1]) == " SCHEMA ":
                node.new_name = self._name(action[1:]), node.table.parts[-1]
            elif verb in ("ATTACH", "DETACH", "INHERIT", "NO") and action[verb != "INHERIT" :]:
                if verb == "INHERIT" or action[0].key in ("PARTITION", "INHERIT"):
                    other = action[verb != "INHERIT" :]
                    node.relation = (verb, self._table_name(other)) if other[0].text else None
                continue
            node.needs_table |= verb in ("ADD", "ENABLE", "DISABLE", "VALIDATE")
            is_column = _keys(action[:1]) in (" COLUMN ", " COLUMNS ")
            rest = _after(action[is_column:], "IF EXISTS", "IF NOT EXISTS")
            is_optional = len(rest) < len(action) - is_column
            for item in (
                _split(rest[0].inner) if rest and rest[0].key == "(" else [rest] * bool(rest)
            ):
                if verb == "RENAME" and not is_column and _keys(item[1:2]) != " TO ":
                    if item[0].key in _NOT_COLUMNS and _keys(item[2:3]) == " TO ":
                        constraints.append((item[1].text, item[-1].text))
                    elif item[0].key not in _NOT_COLUMNS:
                        node.new_name = self._dotted(_after(item, "TO", "AS"))[0]
                elif is_column or self._is_column(verb, item):
                    old, new = self._change(verb, item, keys)
                    change = ColumnChange(old, new, is_optional, item[-1].key == "CASCADE")
                    change.is_renaming = verb == "RENAME"
                    if _keys(item[1:]) in (" SET NOT NULL ", " DROP NOT NULL "):
                        change.is_nullable = item[1].key == "DROP"
                    changes += [_at(change, item[0])] * bool(old or new)
                elif verb == "ADD":
                    keys += self._key(item)
                elif verb == "DROP" and (dropped := _after(item[1:], "IF EXISTS")):
                    is_primary = item[0].key == "PRIMARY"
                    constraints.append(("PRIMARY" if is_primary else dropped[0].text, None))
                    if item[0].key == "CONSTRAINT":
                        verb = "DROP CONSTRAINT"
        return node

    def _is_column(self, verb: str, item: Sequence[Word]) -> bool:
        """`ADD key TEXT` and `DROP period` are of columns."""
        if item[0].key in _INDEXES and verb == "ADD":
            return not self._is_constraint(item)
        if item[0].key in _INDEXES and verb == "ALTER":
            return _keys(item[1:2]) in (" SET ", " DROP ", " TYPE ")
        return item[0].key not in _NOT_COLUMNS or (verb == "DROP" and len(item) == 1)

    def _change(
        self, verb: str, item: Sequence[Word], keys: list[Key]
    ) -> tuple[tree.Column | None, tree.Member | None]:
        """The column that an action takes away, and the one that it gives."""
        if verb == "ADD":
            return None, self._member(item, keys)
        if verb == "DROP":
            return self._column(item), None
        if verb == "RENAME":
            return self._column(item), _at(tree.Member(self._name(item[2:]), None), item[0])
        if verb == "CHANGE":
            return self._column(item), self._member(item[1:], keys)
        if verb not in ("ALTER", "MODIFY"):
            return None, None
        typed = _after(item[1:], "SET DATA", "SET TYPE", "TYPE")
        if not typed or typed[0].key in _NO_TYPE:
            typed = ()
        return self._column(item), self._member([item[0], *typed], keys)


_ACTIONS = word_set(
    """ADD DROP RENAME CHANGE ALTER MODIFY SET RESET OWNER ENABLE DISABLE ENGINE ALGORITHM LOCK
    AUTO_INCREMENT COMMENT CONVERT VALIDATE CLUSTER REPLICA FORCE"""
)
