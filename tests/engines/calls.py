"""Calls of a dialect's entries, made from the kinds of their parameters."""

import random
from itertools import product

from dfschema.sql.engines import dialect_named
from tests.engines.samples import ARGUMENTS, COPIES, TYPES, samples

_MOST_CALLS = 8
_MAKES_SO_MANY = ("repeat", "space", "range", "series", "sequence", "factorial", "pad")
_BACKSLASH_ESCAPES = ("mysql", "spark", "bigquery", "snowflake")


def _options(name, parameter, meanings, letters):
    kind = parameter.kind
    if parameter.name == "to":
        return TYPES.get(kind, [])
    if parameter.name == "key" and name.endswith("_by"):
        # Any of several rows with the greatest key may win.
        return ["id", "(CASE WHEN i1 > 0 THEN -id END)"]
    if kind[0] in "<'\"":
        words = kind[1:-1].split("|")
        words += [word for word, part in meanings.parts.items() if part in words]
        quote = "'" * (kind[0] != "<")
        return [quote + each + quote for each in words]
    if kind == "format":
        codes = list(meanings.formats)
        return ["'" + " ".join(codes[at : at + 6]) + "'" for at in range(0, len(codes), 6)]
    if name.startswith(("regr_", "covar_", "median", "percentile")):
        # Whether an infinity gives NaN depends on the order of the sums.
        letters = letters - {"u"}
    if any(each in name for each in _MAKES_SO_MANY):
        letters = letters - {"w"}
        if kind == "interval":
            return ["INTERVAL '7' MONTH", "INTERVAL '-900' DAY"]
    return [
        each for each in ARGUMENTS[kind] if not each.isalpha() or len(each) > 1 or each in letters
    ]


def _argument_lists(options, rng):
    """Every option at least once, and lists of one letter, since mixtures are often refused."""
    if len(whole := list(product(*options[:4]))) <= _MOST_CALLS and len(options) <= 4:
        return whole
    longest = max(_MOST_CALLS, *map(len, options))
    columns = [rng.sample((list(each) * longest)[:longest], longest) for each in options]
    leaders = {option for each in options for option in each[:3] if len(option) == 1}
    alike = [[lead if lead in each else each[0] for each in options] for lead in sorted(leaders)]
    return [*zip(*columns, strict=True), *alike, [each[0] for each in options]]


def calls(dialect):
    """The name and the text of each."""
    meanings = dialect_named(dialect).meanings
    letters = {each[0] for each in samples(dialect).column_names[2:]}
    made = {}
    for name, entries in meanings.entries.items():
        for entry in entries if name[0] != "_" and name != "grouping" else ():
            rng, most = random.Random(f"{name}{entry.parameters}"), len(entry.parameters)
            for parameters in filter(
                lambda each: each is not None, map(entry.taking, range(most + 2))
            ):
                options = [_options(name, each, meanings, letters) for each in parameters]
                for chosen in _argument_lists(options, rng) if all(options) else ():
                    args = [
                        f"{each}{at % COPIES}" if each in letters and kind[0] != "<" else each
                        for at, (each, (_, kind, *_)) in enumerate(
                            zip(chosen, parameters, strict=True)
                        )
                    ]
                    text = meanings.written(name, args)
                    text = "CAST({} AS {})".format(*args) if name == "cast" else text
                    if text and dialect in _BACKSLASH_ESCAPES:
                        text = text.replace("\\", "\\\\")
                    made[text] = name
    return [(name, text) for text, name in made.items() if text]
