"""Gives an item of a select list that has no alias the name that its engine would."""

from sqlglot import exp
from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.sql.dialects.respelling import DISGUISE
from dfschema.sql.dialects.source import Source
from dfschema.text import word_set

KEEP_NAMES = (exp.Bracket, exp.Collate, exp.Filter, exp.Paren, exp.Window, exp.WithinGroup)
"""In PostgreSQL, each of these has the name of what it is around."""
_ENDS_LIST = word_set("EXCEPT FROM GROUP_BY HAVING INTERSECT LIMIT ORDER_BY UNION WHERE WINDOW")
_NAMES = {
    "attimezone": "timezone",
    "groupconcat": "string_agg",
    "strposition": "position",
    "currentdate": "current_date",
    "currenttimestamp": "current_timestamp",
    **{
        each: each
        for each in ("array", "exists", "extract", "localtimestamp", "overlay", "substring")
    },
}
_TYPES = {
    "int": "int4",
    "bigint": "int8",
    "smallint": "int2",
    "decimal": "numeric",
    "boolean": "bool",
    "char": "bpchar",
    "double": "float8",
    "float": "float4",
}
_LONGEST = 255


def name_results(select: exp.Select, tokens: list[Token], source: Source) -> None:
    items, rules = select.expressions, source.rules
    if rules.names_after_functions:
        names = list(map(_after_function, items))
    elif rules.names_after_text and _gives_the_names(select):
        names = _texts(tokens, source)
    else:
        return
    if len(names) == len(items):
        select.set(
            "expressions",
            [_named(item, name, source) for item, name in zip(items, names, strict=True)],
        )


def _named(item: exp.Expression, name: str, source: Source) -> exp.Expression:
    if type(item) is exp.Alias and not item.args["alias"].quoted and source.rules.fold:
        item.args["alias"].set("this", source.rules.fold(item.alias))
    if type(item) is exp.Column and source.rules.name == "mysql" and not item.name.islower():
        return item if item.is_star else exp.Alias(this=item, alias=item.this.copy())
    if type(item) in (exp.Alias, exp.Column) or item.is_star or not 0 < len(name) < _LONGEST:
        return item
    if any(map(_is_selector, item.walk(prune=lambda each: isinstance(each, exp.Query)))):
        return item
    is_own_name = source.rules.name == "mysql" and item.is_string and item.name
    return exp.Alias(
        this=item, alias=exp.to_identifier(item.name if is_own_name else name, quoted=True)
    )


def _is_selector(node: exp.Expr) -> bool:
    is_pattern = isinstance(node, exp.Like | exp.ILike | exp.SimilarTo) and node.this.is_star
    is_call = type(node) is exp.Anonymous and node.name.lower() == "columns"
    return is_pattern or is_call or type(node) is exp.Columns


def _after_function(item: exp.Expression) -> str:
    """As PostgreSQL does. A cast or a CASE gives its name only to what has none."""
    fallback = "?column?"
    while True:
        match item:
            case _ if isinstance(item, KEEP_NAMES):
                item = item.this
            case exp.Cast() | exp.Case():
                if fallback == "?column?":
                    fallback = _type_name(item.args["to"]) if isinstance(item, exp.Cast) else "case"
                item = (
                    item.args.get("this" if isinstance(item, exp.Cast) else "default") or exp.Null()
                )
            case exp.Subquery(args={"this": exp.Select() as inner}):
                item = inner.expressions[0]
            case exp.Dot():
                item = item.expression
            case exp.Column() | exp.Anonymous() | exp.Alias():
                word = item.args.get("alias") or item.this
                name = (word if isinstance(word, str) else word.name).removeprefix(DISGUISE)
                return name if getattr(word, "quoted", False) else name.lower()
            case exp.Trim():
                return {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(item.text("position"), "btrim")
            case _:
                return "interval" if item.key == "interval" else _NAMES.get(item.key, fallback)


def _type_name(node: exp.Expression) -> str:
    while node.expressions and type(node.expressions[0]) is exp.DataType:
        node = node.expressions[0]
    name = getattr(node.this, "name", str(node.this)).lower()
    return (
        node.sql().rpartition(".")[2].lower() if name == "userdefined" else _TYPES.get(name, name)
    )


def _gives_the_names(select: exp.Expr) -> bool:
    while isinstance(select.parent, exp.SetOperation) and select.arg_key == "this":
        select = select.parent
    return select.parent is None


def _texts(tokens: list[Token], source: Source) -> list[str]:
    """Each item of the first select list outside parentheses, as it was typed."""
    items: list[list[Token]] = []
    depth = 0
    for token in tokens:
        kind = token.token_type
        if not depth and items and kind.name in _ENDS_LIST and items[-1]:
            break
        if not depth and kind is (T.COMMA if items else T.SELECT):
            items.append([])
        elif items and (items[0] or kind not in (T.DISTINCT, T.ALL)):
            items[-1].append(token)
        depth += (kind is T.L_PAREN) - (kind is T.R_PAREN)
    return [source.text[each[0].start : each[-1].end + 1] for each in items if each]
