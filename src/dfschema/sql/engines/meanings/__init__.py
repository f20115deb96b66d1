"""What each dialect's functions, operators and casts mean, in our SQL. Nothing else of it runs.

A file has a line for each entry, and an indented line continues the one before:

    instr locate(s text, part text, start int = 1) = strpos(s[start:], part)

The first entry whose parameters take the arguments wins. `sql.bind.dialect.kinds` has the kinds of
parameter, and one that ends in `...` takes one or more arguments. `<a|b>` takes one of those words
and `'a|b'` one of those strings, in any spelling of a date part. `"a|b"` takes just those strings.

Without a meaning, the call is ours of that name. A meaning that is only a name is our function of
that name. `own.f(x)` calls another entry, and `sql.bind.dialect.helpers` has a few functions for
meanings alone.

    =?   is NULL if any argument is
    =>   evaluates an argument only where the meaning reaches it
    =~   gives a DOUBLE that stands in for the engine's NUMERIC, or text for its VARCHAR(n)

`table_f` is `f` in FROM, and its meaning names a list for each column. `::name` is a cast to a type
that we lack. An entry whose name starts with `_` serves only other entries. Other lines are:

    include core                  the entries of another file
    form negate as (-{0})         how the dialect writes what is not a plain call
    pure soundex                  functions that read only their arguments, so may be written back
    volatile random               pure ones whose value differs with each call
    sets json_each                pure ones that give rows
    part year = y yy              other spellings of a date part
    format YYYY = %Y              a field of a date format, as strftime's code or as text of `t`
    tokens = REGEX                splits a format. Its first group, if it matches, is plain text
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_ENTRY = re.compile(r"([^(]+)\((.*?)\)(?: =([?>~]*) (.+))?")
_PARAMETER = re.compile(r"(\w+) (\S+?)(\.\.\.)?(?: = (.+))?")


class Parameter(NamedTuple):
    name: str
    kind: str
    repeats: bool
    default: str | None


class Entry(NamedTuple):
    parameters: tuple[Parameter, ...]
    flags: str
    meaning: str | None

    def taking(self, count: int) -> list[Parameter] | None:
        """The parameter of each of so many arguments."""
        own = list(self.parameters)
        if own and own[-1].repeats:
            own += own[-1:] * (count - len(own))
        is_enough = all(each.default is not None for each in own[count:])
        return own[:count] if count <= len(own) and is_enough else None


@dataclass(slots=True)
class Meanings:
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    forms: dict[str, list[str]] = field(default_factory=dict)
    pure: set[str] = field(default_factory=set)
    volatile: set[str] = field(default_factory=set)
    sets: set[str] = field(default_factory=set)
    parts: dict[str, str] = field(default_factory=dict)
    formats: dict[str, str] = field(default_factory=dict)
    tokens: str = ""

    def is_pure(self, name: str) -> bool:
        return any(
            name in each for each in (self.entries, self.forms, self.pure, self.volatile, self.sets)
        )

    def written(self, name: str, args: Sequence[str]) -> str | None:
        """A call in the dialect's syntax."""
        listed = ", ".join(args)
        for form in self.forms.get(name, ()):
            if (
                name[0] == "_"
                or "{args}" in form
                or len(set(re.findall(r"\{\d}", form))) == len(args)
            ):
                return form.format(*args, name=name.upper(), args=listed)
        if name.startswith("::"):
            sizes = f"({', '.join(args[1:])})" * (len(args) > 1)
            return f"CAST({args[0]} AS {name[2:].upper()}{sizes})"
        is_call = name.isidentifier() and not name.startswith(("_", "op_"))
        return f"{name.removeprefix('table_').upper()}({listed})" if is_call else None

    def _read(self, name: str) -> None:
        text = (files(__package__) / f"{name}.txt").read_text(encoding="utf-8")
        for line in re.sub(r"\n +", " ", text).splitlines():
            first, *_ = line.split(" ", 1)
            left, _, right = line.removeprefix(f"{first} ").partition("= ")
            match first:
                case "" | "#":
                    pass
                case "include":
                    self._read(left)
                case "pure" | "volatile" | "sets":
                    getattr(self, first).update(left.split())
                case "form":
                    names, _, form = line.removeprefix("form ").partition(" as ")
                    for each in names.split():
                        self.forms.setdefault(each, []).append(form)
                case "part":
                    self.parts |= dict.fromkeys(right.split(), left.strip())
                case "format" if "(" not in left:
                    self.formats |= dict.fromkeys(left.split(), right)
                case "tokens":
                    self.tokens = right
                case _:
                    self._add(line)

    def _add(self, line: str) -> None:
        found = _ENTRY.fullmatch(line)
        assert found, line
        names, listed, flags, meaning = found.groups()
        parts = (_PARAMETER.fullmatch(each) for each in listed.split(", ") if each)
        parameters = tuple(Parameter(e[1], e[2], bool(e[3]), e[4]) for e in parts if e)
        assert len(parameters) == len(listed.split(", ")) * bool(listed), line
        for name in names.split():
            self.entries.setdefault(name, []).append(Entry(parameters, flags or "", meaning))


@cache
def meanings_named(name: str) -> Meanings:
    meanings = Meanings()
    meanings._read(name)
    return meanings
