"""Writes SQL of ours in another dialect."""

import re
from typing import Any

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.errors import SqlglotError

from dfschema.errors import UnsupportedError
from dfschema.sql.syntax.words import ARGUMENTS, NATIVE
from dfschema.text import printable

_NEEDS_CARE = re.compile(r"""['"`\]\\\x00-\x1f]""")
# A form may repeat an argument.
_MOST_GROWTH = 50
_CONDITIONS = exp.Predicate, exp.Connector, exp.Not


def _is_value(condition: Any) -> bool:
    while isinstance(condition.parent, exp.Paren):
        condition = condition.parent
    parent = condition.parent
    if isinstance(parent, exp.If):
        return condition is not parent.this
    return not isinstance(parent, exp.Where | exp.Having | exp.Join | exp.Connector | exp.Not)


def _is_list(node: exp.Expression) -> bool:
    """Whether it is the arguments of an aggregate, with their DISTINCT and ORDER BY."""
    return type(node) is exp.Anonymous and node.name == ARGUMENTS


def _sort_nulls_apart(window: Any) -> None:
    """For an engine in which NULL is least. sqlglot does this only where there is no frame."""
    order, terms = window.args.get("order"), []
    for term in order.expressions if order else ():
        is_descending = bool(term.args.get("desc"))
        if bool(term.args.get("nulls_first")) == is_descending:
            is_null = exp.case().when(term.this.is_(exp.null()), "1").else_("0")
            terms.append(
                exp.Ordered(this=is_null, desc=is_descending or None, nulls_first=not is_descending)
            )
        term.set("nulls_first", not is_descending)
        terms.append(term)
    if order:
        order.set("expressions", terms)


def generate(sql: str, dialect: str, has_booleans: bool) -> str:
    """Every name is quoted, since no list has all the reserved words of every version."""
    target = Dialect.get_or_raise(dialect)

    def written(node: exp.Expression, pretty: bool = False) -> str:
        options: dict[str, Any] = {"identify": True, "unsupported_level": ErrorLevel.RAISE}
        return target.generate(node, copy=False, pretty=pretty, **options)

    try:
        (tree,) = Dialect.get_or_raise("duckdb").parse(sql)
        assert isinstance(tree, exp.Expression)
        if not has_booleans and any(map(_is_value, tree.find_all(*_CONDITIONS))):
            raise UnsupportedError(f"a BOOLEAN value cannot be written in {dialect}")
        for frame in list(tree.find_all(exp.WindowSpec)) if dialect in ("mysql", "tsql") else ():
            if frame.text("kind").upper() == "ROWS":
                _sort_nulls_apart(frame.parent)
        calls = [each for each in tree.find_all(exp.Anonymous) if each.name == NATIVE]
        forms = {id(each.expressions[0]) for each in calls}
        names = {each.name for each in tree.find_all(exp.Identifier)} - {NATIVE, ARGUMENTS}
        strings = {e.name for e in tree.find_all(exp.Literal) if e.is_string and id(e) not in forms}
        texts = {each for each in names | strings if _NEEDS_CARE.search(each)}
        for each in list(tree.find_all(exp.Literal)) if dialect == "tsql" else ():
            if not each.name.isascii():
                each.replace(exp.National(this=each.name))
        for term in list(tree.find_all(exp.Ordered)):
            # sqlglot may write IS NULL after it.
            if isinstance(term.this, _CONDITIONS):
                term.set("this", exp.paren(term.this, copy=False))
        for call in reversed(calls):
            form, *args = call.expressions
            args = [each.expressions[0] if _is_list(each) else each for each in args]
            call.replace(filled := exp.var(form.name.format(*map(written, args))))
            if len(filled.name) > _MOST_GROWTH * (len(sql) + 1_000):
                raise UnsupportedError(f"the query nests too deeply to be written in {dialect}")
        # Indenting would reach inside a name.
        result = written(tree, pretty=not any("\n" in each for each in texts))
        read = {token.text for token in target.tokenize(result)}
    except (SqlglotError, RecursionError) as error:
        cause = printable(str(error).split("\n")[0], 100)
        raise UnsupportedError(f"this query cannot be written in {dialect}: {cause}") from None
    if changed := texts - read:
        raise UnsupportedError(f"{dialect} cannot quote {printable(min(changed))!r}")
    return result
