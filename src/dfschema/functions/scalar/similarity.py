"""How alike two strings are, code point by code point."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_row, row_count
from dfschema.functions.scalar.signatures import Takes
from dfschema.types import BIGINT, DOUBLE, VARCHAR
from dfschema.types.buffers import Value, dtype_of, from_numpy, to_array, to_numpy, validity


def _measured(metric: str, measure: str, args: Sequence[Value], type: pa.DataType) -> Value:
    """A third argument is the least score that is not reported as zero."""
    from rapidfuzz import distance, process

    rows = row_count(args)
    left, right, *cutoff = (to_array(each, rows) for each in args)
    if metric == "Hamming" and pc.any(pc.not_equal(*map(pc.utf8_length, (left, right)))).as_py():
        raise ExecutionError("hamming and mismatches need strings of the same length")
    texts = [each.fill_null("").to_pylist() for each in (left, right)]
    scorer = getattr(getattr(distance, metric), measure)
    scores = np.asarray(process.cpdist(*texts, scorer=scorer, dtype=dtype_of(type).type))
    if measure == "similarity":
        scores *= np.fromiter(map(bool, texts[0]), np.bool_, rows)
    if cutoff:
        scores *= scores >= to_numpy(cutoff[0])
    return from_numpy(scores, type, validity(args))


def _jaccard(left: str, right: str) -> float:
    if not (left and right):
        raise ExecutionError("jaccard cannot take an empty string")
    ours, theirs = set(left), set(right)
    return len(ours & theirs) / len(ours | theirs)


def _distance(name: str, metric: str, *aliases: str) -> ScalarFunction:
    resolve, kernel = Takes((VARCHAR, VARCHAR), BIGINT), partial(_measured, metric, "distance")
    return ScalarFunction(name, resolve, kernel, fallible=metric == "Hamming", aliases=aliases)


def _similarity(name: str, metric: str) -> ScalarFunction:
    resolve = Takes((VARCHAR, VARCHAR, DOUBLE), DOUBLE, optional=1)
    return ScalarFunction(name, resolve, partial(_measured, metric, "similarity"))


FUNCTIONS = (
    _distance("levenshtein", "Levenshtein", "editdist3"),
    _distance("damerau_levenshtein", "DamerauLevenshtein"),
    _distance("hamming", "Hamming", "mismatches"),
    _similarity("jaro_similarity", "Jaro"),
    _similarity("jaro_winkler_similarity", "JaroWinkler"),
    ScalarFunction(
        "jaccard", Takes((VARCHAR, VARCHAR), DOUBLE), partial(per_row, _jaccard), fallible=True
    ),
)
