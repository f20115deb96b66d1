"""Other engines' patterns as RE2's. None stands for one that RE2 might read otherwise."""

import re
from itertools import pairwise

_PIECE = re.compile(
    r"""(?sx) \\. | \[\^?\]?(?:\[:\w+:\]|\\.|[^]\\])*\] | \(\?(?::|i\))? | [*+?][?+]?
    | \{\d+(?:,\d*)?\}[?+]? | ."""
)
_LETTERS = r"\pL\p{Nd}_"
_SPACES = r"\t-\r "
_CLASSES = {
    "re2": {"d": r"\d", "w": r"\w", "s": r"\s"},
    "java": {"d": r"\d", "w": r"\w", "s": _SPACES},
    "icu": {"d": r"\p{Nd}", "w": r"\pL\pM\p{Nd}\p{Pc}", "s": rf"{_SPACES}\x{{85}}\pZ"},
    "posix": {"d": r"\d", "w": _LETTERS, "s": _SPACES},
}
_LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
_DOTS = {"re2": ".", "java": f"[^{_LINE_ENDS}]", "icu": rf"[^\v\f{_LINE_ENDS}]", "posix": "(?s:.)"}


def as_re2(pattern: str, flavor: str, *, is_extracted: bool) -> str | None:
    """POSIX takes the longest match, and RE2 the first. That shows only if a match is extracted."""
    pieces = _PIECE.findall(pattern)
    if flavor == "posix" and is_extracted and _has_choices(pattern, pieces):
        return None
    translated = [_piece(each, flavor) for each in pieces]
    if None in translated or "(?i)" in pieces[1:]:
        return None
    if flavor == "java" and "(?i)" in pieces and not pattern.isascii():
        return None
    return "".join(filter(None, translated))


def _has_choices(pattern: str, pieces: list[str]) -> bool:
    """Whether more than one end of a match is possible, other than by single characters."""
    is_lazy = any(len(each) > 1 and each[0] in "*+?{" and each[-1] == "?" for each in pieces)
    if is_lazy or any(a == ")" and b[0] in "*+?{" for a, b in pairwise(pieces)):
        return True
    groups = re.findall(r"(?:^|\()(\w+(?:\|\w+)+)(?=\)|$)", pattern)
    if sum(each.count("|") for each in groups) != pieces.count("|"):
        return True
    words = [sorted(each.lower().split("|")) for each in groups]
    return any(b.startswith(a) for each in words for a, b in pairwise(each))


def _piece(piece: str, flavor: str) -> str | None:
    if piece[0] == "\\":
        return _escape(piece, flavor, is_in_class=False)
    if piece[0] == "[" and len(piece) > 1:
        items = re.findall(r"(?s)\[:\w+:\]|\\.|.", piece[1:-1])
        if "&&" in piece or "--" in piece or "[" in items:
            return None
        inside = [_class_item(each, flavor) for each in items]
        return None if None in inside else f"[{''.join(filter(None, inside))}]"
    if piece in ("[", "{", "(?") or (len(piece) > 1 and piece[-1] == "+"):
        return None
    return _DOTS[flavor] if piece == "." else piece


def _class_item(item: str, flavor: str) -> str | None:
    if item[0] == "\\":
        return _escape(item, flavor, is_in_class=True)
    if len(item) == 1 or flavor == "re2":
        return item
    named = {"[:digit:]": "d", "[:space:]": "s"}.get(item)
    return _CLASSES[flavor][named] if named and flavor != "java" else None


def _escape(piece: str, flavor: str, *, is_in_class: bool) -> str | None:
    letter = piece[1:]
    if letter in ("t", "n", "r") or (letter and letter.isascii() and not letter.isalnum()):
        return piece
    if letter in ("b", "B", "A", "z") and flavor == "re2":
        return piece
    members = _CLASSES[flavor].get(letter.lower())
    if members is None or (is_in_class and letter.isupper()):
        return None
    return members if is_in_class else f"[{'^' * letter.isupper()}{members}]"


def may_match_nothing(pattern: str) -> bool:
    """Engines differ on an empty match right after another match."""
    is_anchored = pattern.startswith("^") and "|" not in pattern
    try:
        plain = re.sub(r"\[:\w+:]", "a", pattern)
        return not is_anchored and (bool(re.search(plain, "")) or r"\b" in pattern.lower())
    except re.error:
        return True


def replacement_as_re2(text: str, flavor: str) -> str | None:
    """Java and ICU write a group as `$1`, and the others as RE2 does."""
    has_dollars, pieces = flavor in ("java", "icu"), []
    for piece in re.findall(r"(?s)\\.?|\$\d*|[^\\$]+", text):
        if piece[0] == "$" and has_dollars:
            if len(piece) != 2:
                return None
            piece = "\\" + piece[1]
        elif piece[0] == "\\" and piece != "\\\\":
            if has_dollars and piece[1:] and not piece[1].isalnum():
                piece = piece[1]
            elif has_dollars or not re.fullmatch(
                "[1-9]" if flavor == "posix" else r"\d", piece[1:]
            ):
                return None
        pieces.append(piece)
    return "".join(pieces)


def similar_as_re2(pattern: str) -> str | None:
    """The pattern of SIMILAR TO."""
    plain = {"%": ".*", "_": ".", ".": r"\.", "^": r"\^", "$": r"\$"}
    pieces = _PIECE.findall(pattern)
    if any(each[0] == "\\" and (each[1:].isalnum() or each == '\\"') for each in pieces):
        return None
    return as_re2("".join(plain.get(e, e) for e in pieces), "posix", is_extracted=False)
