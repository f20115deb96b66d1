"""Writes one of sqlglot's trees in DuckDB's syntax.

sqlglot's generator would also carry the dialect's meaning over: it guards a division, casts an
operand, reorders arguments. So, from the leaves up, each node that has a meaning of ours becomes
a plain call or finished text. The generator is left the clauses and the dialect's functions.
"""

import re
from collections.abc import Iterable
from typing import TypeAlias

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.sql.dialects import for_checks, forms
from dfschema.sql.dialects.marks import mark
from dfschema.sql.dialects.respelling import DISGUISE
from dfschema.sql.dialects.source import Source
from dfschema.sql.dialects.unpivot import is_unpivot, write_unpivot
from dfschema.sql.syntax.script import parse
from dfschema.sql.syntax.words import LEVELS, ONLY_COLUMNS, TRANSLATED, TYPE_KEYWORDS, Level
from dfschema.text import fold_case, printable, quoted
from dfschema.types.casts.units import PARTS, UNITS

Node: TypeAlias = exp.Expression

_DUCKDB = Dialect.get_or_raise("duckdb")
_TRIMS = {"": "trim", "BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.In, exp.AtTimeZone)
_TIGHT = (exp.Paren, exp.Dot)
_PLAIN_FUNCTIONS = (exp.Case, exp.Cast, exp.If, exp.Exists, exp.Columns)
_ODD = (exp.Binary, exp.Predicate, exp.Unary, exp.Introducer, exp.HexString, exp.BitString)
_AROUND_CALLS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.Window, exp.WithinGroup)
_VALUES = (exp.Condition, exp.Interval)
_CONSTANT_OR_MARK = re.compile(r"""("[^"]*")|'[^']*'| /\* @\d+ \*/""")
_HAS_NOT = "has_not"
_HAVE_GRAMMARS = {"ARRAY", "EXISTS", "EXTRACT", "POSITION", "ANY", "SOME", *TYPE_KEYWORDS} | {
    each for each in ONLY_COLUMNS if each.startswith(("TIME", "XML"))
}
_CLOCK = {"currentdate", "currenttimestamp", "localtime", "localtimestamp"}

# A function's translation may repeat an argument, which doubles the text at each level.
_SPARE_LENGTH = 100_000
_GROWTH_LIMIT = 20


class Writer:
    def __init__(
        self, source: Source, tokens: list[Token], *, marked: bool, check_expressions: bool
    ) -> None:
        """With `check_expressions`, an expression that our parser refuses becomes opaque."""
        self.written_calls: set[str] = set()
        """The names of the functions that were called as the user wrote them."""
        self.forms: list[str] = []
        self.date_parts: set[str] = set()
        self.is_checked = source.is_checked
        """Then the text need only have the same names, and read the same columns."""
        self._source, self._tokens = source, tokens
        self._statement_start = tokens[0].start
        self._is_marked, self._checks_expressions = marked, check_expressions
        self._length_limit = _SPARE_LENGTH + _GROWTH_LIMIT * (tokens[-1].end - tokens[0].start)
        level = ErrorLevel.IGNORE if self.is_checked else ErrorLevel.RAISE
        self._generator = _DUCKDB.generator(
            unsupported_level=level, normalize_functions=False, comments=marked
        )

    def write(self, tree: Node) -> str:
        """It takes the tree apart."""
        replacements: dict[int, Node] = {}
        nodes = [tree]
        for node in nodes:
            node.comments = None  # Any but a mark would move the places after it.
            self._prepare(node)
            nodes += node.iter_expressions()
        for node in reversed(nodes):
            # `replace` would cost the length of the list that holds the node.
            for key, value in list(node.args.items()):
                if type(value) is list and any(id(each) in replacements for each in value):
                    node.set(key, [replacements.pop(id(each), each) for each in value])
                elif id(value) in replacements:
                    node.set(key, replacements.pop(id(value)))
            try:
                rewritten = self._rewrite(node)
                if (
                    self._checks_expressions
                    and isinstance(node, _VALUES)
                    and not self._is_readable(rewritten)
                ):
                    rewritten = self._as_opaque(rewritten)
            except PlanError as error:
                is_value = isinstance(node, _VALUES)
                if not (self.is_checked and is_value and isinstance(error, UnsupportedError)):
                    raise self._placed(error, node) from None
                rewritten = self._as_opaque(node)
            if rewritten is not node:
                replacements[id(node)] = rewritten
        try:
            return self._text(replacements.get(id(tree), tree))
        except SqlglotError as error:
            cause = printable(str(error).split("\n")[0].rstrip("."), 100)
            raise UnsupportedError(f"this statement is not supported: {cause}") from None

    def _prepare(self, node: Node) -> None:
        """Changes the parts of `node`, which have not been rewritten yet."""
        if self.is_checked:
            for_checks.simplify(node, self._source)
            self.date_parts.update(map(self._source.fold, for_checks.date_parts(node)))

    def _text(self, node: Node) -> str:
        return self._generator.generate(node, copy=False)

    def _is_readable(self, node: Node) -> bool:
        """Some are whole only together with their parent."""
        if node.key in (*forms.INFIXES, *forms.NEVER_ALONE) or type(node.parent) is exp.Struct:
            return node.key != "propertyeq" or isinstance(node.parent, exp.Func)
        try:
            parse(f"SELECT {self._generator.generate(node)}")
        except (SqlglotError, SQLSyntaxError, UnsupportedError):
            return False
        return True

    def _marked(self, new: Node, old: Node) -> Node:
        if self._is_marked and (start := _start(old)) is not None:
            mark(new, start)
        return new

    def _rewrite(self, node: Node) -> Node:
        """What stands for `node`, whose children have been rewritten."""
        match node:
            case exp.Identifier():
                name = _hashes(node) + node.name.removeprefix(DISGUISE)
                name = name or " " * self.is_checked  # MySQL allows `AS ''`.
                node.set("this", name if node.quoted else self._source.fold(name))
                node.set("quoted", True)
                return (
                    self._marked(node, node)
                    if not _is_keyword_all(node, self._source)
                    else exp.var("ALL")
                )
            case exp.Literal() | exp.Star():
                return self._marked(node, node)
            case exp.RawString() | exp.ByteString() | exp.National() if not node.args.get(
                "is_bytes"
            ):
                return self._marked(exp.Literal.string(node.name), node)
            case exp.Parameter() | exp.Placeholder() | exp.SessionParameter() if self.is_checked:
                return exp.paren(exp.var("$1"), copy=False)
            case exp.Parameter() | exp.Placeholder():
                return self._parameter(node)
            case exp.Anonymous():
                name = node.name.removeprefix(DISGUISE)
                # BigQuery quotes a whole path.
                outer, _, name = name.rpartition(".") if self.is_checked else ("", "", name)
                self.written_calls.add(fold_case(name))
                call = self._call(name, node.expressions, node)
                return (
                    exp.Dot(this=exp.to_identifier(outer, True), expression=call) if outer else call
                )
            case exp.DataType():
                return exact_type(node)
            case exp.Interval():
                return self._interval(node)
            case exp.Extract() if type(node.this) in (exp.Var, exp.Literal):
                part = exp.Literal.string(node.name.lower())
                return self._call("date_part", [part, node.expression], node)
            case exp.Trim() if not node.args.get("collation"):
                name = _TRIMS[node.text("position").upper()]
                return self._call(name, [node.this, node.expression], node)
            case exp.RegexpILike() if has_only(node, ("this", "expression")):
                args = [node.this, node.expression, exp.Literal.string("i")]
                return self._call("regexp_matches", args, node)
            case exp.IgnoreNulls() | exp.RespectNulls():
                return self._null_treatment(node)
            case exp.Like() | exp.ILike() | exp.SimilarTo() if node.this.is_star:
                return self._star_pattern(node)
            case exp.Not() if node.this.meta.get(_HAS_NOT):
                star: Node = node.this
                return star
            case exp.Not() if type(node.this) is exp.Is and not node.this.args.get("negate"):
                test = node.this
                return exp.paren(
                    test.this.is_(exp.var(f"NOT {self._text(test.expression)}")), False
                )
            case exp.Select() if is_unpivot(node):
                return exp.var(write_unpivot(node, self._text))
            case exp.Join() if node.kind in ("SEMI", "ANTI") and node.side not in ("", "LEFT"):
                raise UnsupportedError(f"{node.side} {node.kind} JOIN is not supported")
            case exp.Fetch() if options := node.args.get("limit_options"):
                if options.args.get("with_ties") or options.args.get("percent"):
                    # The generator would make it a plain LIMIT.
                    return exp.var(f" {self._text(node)}")
            case exp.TryCast():
                node.set("requires_string", None)
            case exp.Join() if node.side and not _has_condition(node):
                raise SQLSyntaxError(f"syntax error: {node.side} JOIN needs ON or USING")
        if node.key == "weekstart":
            return node
        if node.key in forms.INFIXES:
            return self._infix(node)
        if node.key in forms.CALLS and has_only(node, forms.CALLS[node.key]):
            name, *keys = forms.CALLS[node.key]
            args = node.expressions or [node.args.get(key) for key in keys]
            return self._call(name, args, node)
        if node.key in _CLOCK and has_only(node, ()):
            return exp.var(self._text(node).lower())
        self._check_parts(node)
        if isinstance(node, exp.Func) and not isinstance(node, _PLAIN_FUNCTIONS):
            return self._dialect_function(node)
        if self.is_checked and node.key not in forms.SAME_OPERATORS and isinstance(node, _ODD):
            return self._as_opaque(node)
        if isinstance(node, _OPERATORS) and not isinstance(node, _TIGHT):
            for key in "this", "expression", "low", "high":
                if _is_loose(node.args.get(key)) and not isinstance(node, exp.Escape):
                    node.set(key, exp.paren(node.args[key], copy=False))
        return node

    def _check_parts(self, node: Node) -> None:
        for key, value in list(node.args.items()) if node.key in forms.PARTS else ():
            if value and key not in forms.PARTS[node.key]:
                part = forms.PART_NAMES.get(key) or key.strip("_").replace("_", " ").upper()
                error = UnsupportedError(f"{part} is not supported in {node.key.upper()}")
                if not self.is_checked or key in forms.PARTS_WITH_COLUMNS:
                    raise error
                node.set(key, None)

    def _placed(self, error: PlanError, node: Node) -> PlanError:
        """At the first name or constant that `node` still has, or else at the statement."""
        start = min(filter(None, map(_start, node.walk())), default=self._statement_start)
        return self._source.at(start, error)

    def _call(self, name: str, args: Iterable[Node | None], old: Node) -> Node:
        is_plain = (name.isidentifier() and name.upper() not in _HAVE_GRAMMARS) or name == "+"
        callee = exp.var(name) if is_plain else exp.to_identifier(name, quoted=True)
        given = [each for each in args if each is not None]
        if (
            len(given) == 1
            and type(order := given[0]) is exp.Order
            and len(order.this.expressions) > 1
            and type(order.this) is exp.Distinct
        ):
            *others, last = order.this.expressions
            order.set("this", last)
            given = [exp.Distinct(expressions=others), order]
        if given and type(given[0]) is exp.Distinct:
            # Of several arguments after DISTINCT, sqlglot would make a row.
            first, *others = given[0].expressions
            given[:1] = exp.Distinct(expressions=[first]), *others
        call = exp.Anonymous(this=self._marked(callee, old), expressions=given)
        call.meta["start"] = _start(old)
        return call

    def _parameter(self, node: Node) -> Node:
        if not (node.name.isidentifier() or node.name.isdecimal()) or not has_only(node, ("this",)):
            raise UnsupportedError("this form of parameter is not supported")
        named = node.this if isinstance(node.this, Node) else node
        return self._marked(exp.var(f"${node.name}"), named)

    def _infix(self, node: Node) -> Node:
        """Text for a whole chain, at its last link, in parentheses: precedences differ."""
        parent = node.parent
        if parent is not None and node.arg_key == "this" and _continues(parent, node):  # type: ignore[arg-type]
            return node
        pieces: list[str] = []
        link = node
        while True:
            pieces += [self._operand(link.expression), forms.INFIXES[link.key]]
            if not _continues(link, link.this):
                break
            link = link.this
        text = exp.var(" ".join([self._operand(link.this), *reversed(pieces)]))
        return (
            text
            if isinstance(parent, exp.Paren | exp.Alias | exp.Where)
            else exp.paren(text, False)
        )

    def _operand(self, node: Node) -> str:
        return f"({self._text(node)})" if _is_loose(node) else self._text(node)

    def _interval(self, node: Node) -> Node:
        count, unit_node = node.this, node.args.get("unit")
        if count is None:
            raise SQLSyntaxError("syntax error: INTERVAL needs a value")
        if unit_node is None:
            if count.is_string:
                count.set("this", count.name.replace(DISGUISE, ""))
            return exp.Cast(this=count, to=exp.DataType(this=exp.DataType.Type.INTERVAL))
        if type(unit_node) is exp.IntervalSpan:
            raise UnsupportedError("an INTERVAL with a range of units is not supported")
        unit = PARTS.get(unit_node.name.lower())
        if unit is None or unit not in UNITS:
            raise UnsupportedError(f"{quoted(unit_node.name)} is not supported as a unit")
        if type(count) is not exp.Literal:
            count = exp.paren(count, copy=False)
        return exp.Interval(this=count, unit=exp.var(unit.upper()))

    def _null_treatment(self, node: Node) -> Node:
        """DuckDB has it after a call's last argument, and other dialects after the call."""
        words = "IGNORE NULLS" if type(node) is exp.IgnoreNulls else "RESPECT NULLS"
        if type(node.parent) is exp.Anonymous:
            return exp.var(f"{self._text(node.this)} {words}")
        call: Node = node.this
        if type(call) is not exp.Anonymous or not call.expressions:
            return node
        *others, last = call.expressions
        call.set("expressions", [*others, exp.var(f"{self._text(last)} {words}")])
        return call

    def _star_pattern(self, node: Node) -> Node:
        """sqlglot would put the NOT of `* NOT LIKE 'a%'` in front."""
        is_under_not = type(node.parent) is exp.Not
        operator = "SIMILAR TO" if type(node) is exp.SimilarTo else node.key.upper()
        if is_under_not or node.args.get("negate"):
            operator = f"NOT {operator}"
        result = exp.var(f"{self._text(node.this)} {operator} {self._text(node.expression)}")
        result.meta[_HAS_NOT] = is_under_not
        return result

    def _dialect_function(self, node: Node) -> Node:
        try:
            text = self._generator.generate(node)
            if len(text) <= self._length_limit:
                parse(f"SELECT {text}")
        except (SqlglotError, SQLSyntaxError, UnsupportedError):
            return self._as_opaque(node)
        if len(text) > self._length_limit:
            raise PlanError("the query nests the dialect's functions too deeply to be translated")
        if not self.is_checked:
            return node
        is_lacking = text.partition("(")[0].lower() not in AGGREGATES or node.key == "approxtopk"
        if isinstance(node, exp.AggFunc) and is_lacking:
            return self._as_opaque(node)
        # A translation may leave out an argument.
        text = _without_constants(text)
        parts = node.find_all(exp.Identifier, exp.Var)
        names = (e.name for e in parts if e.args.get("quoted") or '"' in e.name)
        if not all(_without_constants(each) in text for each in names):
            return self._as_opaque(node)
        is_whole = not isinstance(node.parent, _AROUND_CALLS) or node.arg_key != "this"
        return self._call(TRANSLATED, [node], node) if is_whole and not node.is_star else node

    def _as_opaque(self, node: Node) -> Node:
        """A call of no function, for the binder to refuse, and for a check to see its operands."""
        if type(node) is exp.Anonymous and node.expressions:
            # Its name may be that of an aggregate.
            return self._call(node.name, list(for_checks.operands(node)), node)
        name = node.sql_name().lower() if isinstance(node, exp.Func) else node.key
        return self._call(f"{name}(…)", list(for_checks.operands(node)), node)


def _start(node: object) -> int | None:
    return node.meta.get("start") if isinstance(node, Node) else None


def _without_constants(text: str) -> str:
    return _CONSTANT_OR_MARK.sub(r"\1", text)


def _hashes(name: Node) -> str:
    """sqlglot takes them off the name of a temporary table of T-SQL."""
    return "##" if name.args.pop("global_", None) else "#" * bool(name.args.pop("temporary", None))


def has_only(node: Node, keys: Iterable[str]) -> bool:
    return {key for key, value in node.args.items() if value}.issubset(keys)


def _has_condition(join: Node) -> bool:
    return any(map(join.args.get, ("on", "using", "method"))) or type(join.this) in (
        exp.Unnest,
        exp.Lateral,
    )


def _is_loose(node: object) -> bool:
    """Whether its text may hold an operator outside parentheses."""
    if isinstance(node, _OPERATORS):
        return not isinstance(node, _TIGHT)
    return isinstance(node, exp.Func) and not isinstance(node, (exp.Anonymous, *_PLAIN_FUNCTIONS))


def _continues(node: Node, left: Node) -> bool:
    """Whether both are links of one chain, which needs no parentheses however long it is."""
    if node.key not in forms.INFIXES or left.key not in forms.INFIXES:
        return False
    level = LEVELS.get(forms.INFIXES[node.key])
    return level not in (None, Level.COMPARISON) and level == LEVELS.get(forms.INFIXES[left.key])


def _is_keyword_all(name: Node, source: Source) -> bool:
    start, column = _start(name), name.parent
    if name.name.upper() != "ALL" or start is None or not source.text[start].isalpha():
        return False
    if column is None or column.text("table"):
        return False
    return type(column.parent) in (exp.Ordered, exp.Limit)


def exact_type(node: Node) -> Node:
    """One that we lack keeps its name, for the binder to refuse: sqlglot would pick a near one."""
    name = getattr(node.this, "name", "INTERVAL")
    if name in forms.STRING_TYPES:
        return exp.DataType(this=exp.DataType.Type.TEXT)
    if name in forms.EXACT_WITH_PARAMETERS or (name in forms.EXACT_TYPES and not node.expressions):
        return node
    numbers = [each.name if each.name.isdecimal() else "0" for each in node.expressions]
    written = f'"{name.lower()}"' + (f"({', '.join(numbers)})" if numbers else "")
    return exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=written)
