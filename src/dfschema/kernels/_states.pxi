# The states of aggregates, and how one takes in a row or another state.

cdef extern from *:
    # The base type is a stand-in for Cython; the compiler sees the real one.
    ctypedef long long int128 "__int128"
    bint add_overflows "__builtin_add_overflow" (int128, int128, int128*) noexcept nogil

cpdef enum Combiner:
    FLOAT_SUM
    COUNT_SUM
    INTEGER_SUM
    EXACT_SUM
    LEAST
    GREATEST
    LEAST_FLOAT
    GREATEST_FLOAT
    SAMPLE_MOMENTS
    MOMENTS

# The words that each reads of a row, and those of its state.
_WIDTHS = {
    FLOAT_SUM: (1, 1),
    COUNT_SUM: (1, 1),
    INTEGER_SUM: (1, 2),
    EXACT_SUM: (2, 2),
    LEAST: (1, 2),
    GREATEST: (1, 2),
    LEAST_FLOAT: (1, 2),
    GREATEST_FLOAT: (1, 2),
    SAMPLE_MOMENTS: (1, 6),
    MOMENTS: (6, 6),
}

cdef struct FloatSum:
    double total

cdef struct CountSum:
    int64_t total

cdef struct IntegerSum:
    uint64_t low
    int64_t high

cdef struct ExactSum:
    uint64_t low
    int64_t high

cdef struct Least:
    int64_t key, row

cdef struct LeastFloat:
    int64_t key, row

cdef struct SampleMoments:
    double count, mean_x, mean_y, squares_x, squares_y, products

cdef struct Moments:
    double count, mean_x, mean_y, squares_x, squares_y, products

ctypedef fused State:
    FloatSum
    CountSum
    IntegerSum
    ExactSum
    Least
    LeastFloat
    SampleMoments
    Moments

cdef struct Input:
    const void* values
    const double* paired
    const uint8_t* valid  # NULL when every row counts
    int64_t flip  # all ones to reverse the order of keys


cdef inline int64_t float_key(int64_t bits) noexcept nogil:
    """A word that orders as the double does. The two zeros are equal, and NaN is the greatest."""
    cdef int64_t magnitude = bits & INT64_MAX
    if magnitude > 0x7FF0000000000000LL:
        return 0x7FF8000000000000LL
    # A negative float's bits ascend as it descends.
    return bits ^ ((bits >> 63) & INT64_MAX) if magnitude else 0


def float_keys(const int64_t[::1] bits):
    """The words of doubles, from their bits."""
    result = np.empty(bits.shape[0], np.int64)
    cdef int64_t[::1] keys = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(bits.shape[0]):
            keys[row] = float_key(bits[row])
    return result


cdef inline void load(State* state, Input given, Py_ssize_t row) noexcept nogil:
    """The state of one row."""
    if State is IntegerSum:
        state.low = (<const uint64_t*> given.values)[row]
        state.high = <int64_t> state.low >> 63
    elif State is Least:
        state.key, state.row = (<const int64_t*> given.values)[row] ^ given.flip, row
    elif State is LeastFloat:
        state.key, state.row = float_key((<const int64_t*> given.values)[row]) ^ given.flip, row
    elif State is SampleMoments:
        state.mean_x, state.mean_y = (<const double*> given.values)[row], given.paired[row]
        state.count, state.squares_x, state.squares_y, state.products = 1, 0, 0, 0
    else:
        state[0] = (<const State*> given.values)[row]


cdef inline int combine(State* into, const State* other) except -1 nogil:
    cdef int128 total
    cdef double share, gap_x, gap_y, weight
    if State is FloatSum or State is CountSum:
        into.total += other.total
    elif State is IntegerSum:
        into.low += other.low
        into.high += other.high + (into.low < other.low)
    elif State is ExactSum:
        if add_overflows(
            (<int128> into.high << 64) | into.low, (<int128> other.high << 64) | other.low, &total
        ):
            with gil:
                raise OverflowError("the sum does not fit 128 bits")
        into.low, into.high = <uint64_t> total, <int64_t> (total >> 64)
    elif State is Least or State is LeastFloat:
        # Without a branch, which a sliding frame would guess wrong half the time.
        into.row ^= (into.row ^ other.row) & -<int64_t> (other.key < into.key)
        into.key = min(into.key, other.key)
    else:
        # Chan, Golub and LeVeque's update, which does not lose digits to a large mean.
        share = other.count / (into.count + other.count)
        gap_x, gap_y = other.mean_x - into.mean_x, other.mean_y - into.mean_y
        weight = into.count * share
        into.count += other.count
        into.mean_x += gap_x * share
        into.mean_y += gap_y * share
        into.squares_x += other.squares_x + gap_x * gap_x * weight
        into.squares_y += other.squares_y + gap_y * gap_y * weight
        into.products += other.products + gap_x * gap_y * weight
    return 0


cdef inline int absorb(State* into, uint8_t* filled, const State* other) except -1 nogil:
    if filled[0]:
        return combine(into, other)
    into[0], filled[0] = other[0], True
    return 0


cdef inline int absorb_row(
    State* into, uint8_t* filled, Input given, Py_ssize_t row
) except -1 nogil:
    cdef State state
    if given.valid != NULL and not given.valid[row]:
        return 0
    load(&state, given, row)
    return absorb(into, filled, &state)
