"""Matches the columns of several files, or the fields of several structs, by name."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dfschema.schema import views
from dfschema.text import fold_case
from dfschema.types import NULL_TYPE


class Matched(NamedTuple):
    names: list[str]
    """Every name once, where and as it first appears."""
    positions: list[Sequence[int]]
    """For each of the lists, where its names are among `names`."""


class RepeatedName(Exception):
    """List `number` has `name` twice, so only position could tell which is which."""

    def __init__(self, number: int, name: str) -> None:
        self.number, self.name = number, name


def match_names(lists: Sequence[list[str]]) -> Matched:
    """Case is ignored, as in SQL, unless one list has two names that differ only by it."""
    if all(each == lists[0] for each in lists):
        return Matched(lists[0], [range(len(lists[0]))] * len(lists))
    spellings: dict[str, str] = {}
    for number, names in enumerate(lists):
        if len(set(names)) < len(names):
            raise RepeatedName(number, Counter(names).most_common(1)[0][0])
        spellings.update((name, fold_case(name)) for name in names if name not in spellings)
    contested: set[str] = set()
    if len(set(spellings.values())) < len(spellings):
        for names in lists:
            counts = Counter(map(spellings.__getitem__, names))
            contested.update(folded for folded, count in counts.items() if count > 1)
    first: dict[str, str] = {}
    for name, folded in spellings.items():
        first.setdefault(name if folded in contested else folded, name)
    names = list(first.values())
    schema = views.from_columns(names, [NULL_TYPE] * len(names))
    return Matched(names, [schema.resolve_many(each, case_sensitive=False) for each in lists])
