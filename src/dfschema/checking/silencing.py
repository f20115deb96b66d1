"""Reads the comments that silence the faults of one statement."""

import re
from bisect import bisect_right

from dfschema.sql.reading import Reader

_IGNORE = re.compile(r"(?:--|/\*|#)\s*dfschema:\s*ignore\[([\w\s,-]*)\]")


def silenced_codes(text: str, reader: Reader) -> list[tuple[range, set[str]]]:
    """The offsets of each statement that has such a comment, and its codes.

    A comment is for the statement that it is in, or that ends on its line, or else for the next.
    """
    comments = list(_IGNORE.finditer(text))
    statements = reader.spans(text) if comments else []
    starts, found = [tokens[0].start for tokens in statements], []
    for comment in comments:
        offset, at = comment.start(), bisect_right(starts, comment.start()) - 1
        if at >= 0 and any(offset in token for token in statements[at]):
            continue
        if at < 0 or "\n" in text[statements[at][-1].stop : offset]:
            at += 1
        if at < len(statements):
            span = range(starts[at], statements[at][-1].stop + 1)
            found.append((span, set(comment[1].replace(",", " ").split())))
    return found
