"""Finds the names that a misspelled one may have meant."""

cdef enum:
    MOST_SUGGESTIONS = 3
    MOST_EDITS = 3
    # Of the part in which two names differ, only this many characters are compared.
    LONGEST = 64


def nearest(name, candidates):
    """Up to three distinct candidates within a few edits of `name`, the closest first.

    Case is free, and ties keep the candidates' order. O(candidates).
    """
    cdef str wanted = str.lower(name)
    cdef Py_ssize_t distance, limit = min((len(wanted) + 2) // 3, <Py_ssize_t>MOST_EDITS)
    cdef list by_distance = [[] for _ in range(limit + 1)]
    cdef list tier
    for candidate in candidates:
        distance = edit_distance(wanted, str.lower(candidate), limit)
        # Names with nothing in common, such as x and y, are not near however short they are.
        if distance == 0 or (distance <= limit and distance < max(len(wanted), len(candidate))):
            tier = by_distance[distance]
            if len(tier) < MOST_SUGGESTIONS and candidate not in tier:
                tier.append(candidate)
    return [candidate for tier in by_distance for candidate in tier][:MOST_SUGGESTIONS]


cdef Py_ssize_t edit_distance(str a, str b, Py_ssize_t limit) except -1:
    """Insertions, deletions, replacements and swaps from `a` to `b`; any excess over `limit`."""
    cdef Py_ssize_t i, j, best, start = 0, rows = len(a), columns = len(b)
    if abs(rows - columns) > limit:
        return limit + 1
    while rows and columns and a[rows - 1] == b[columns - 1]:
        rows -= 1
        columns -= 1
    while start < rows and start < columns and a[start] == b[start]:
        start += 1
    rows = min(rows - start, <Py_ssize_t>LONGEST)
    columns = min(columns - start, <Py_ssize_t>LONGEST)

    cdef Py_ssize_t[3][LONGEST + 1] table
    cdef Py_ssize_t* row = table[0]
    cdef Py_ssize_t* above = table[1]
    cdef Py_ssize_t* two_above = table[2]
    cdef Py_UCS4 left, right
    for j in range(columns + 1):
        row[j] = j
    for i in range(rows):
        row, above, two_above = two_above, row, above
        best = row[0] = i + 1
        left = a[start + i]
        for j in range(columns):
            right = b[start + j]
            row[j + 1] = min(above[j] + (left != right), above[j + 1] + 1, row[j] + 1)
            if i and j and left == b[start + j - 1] and right == a[start + i - 1]:
                row[j + 1] = min(row[j + 1], two_above[j - 1] + 1)
            best = min(best, row[j + 1])
        if best > limit:
            return best
    return row[columns]
