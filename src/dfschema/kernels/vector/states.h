// The states of aggregates. Each starts as that of no rows, and takes in a row or a later state.
//
// `add_piece` takes many rows at once, where vector instructions can. Floats are then added in
// sixteen lanes and in one order, so a total is the same on every processor.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "view.h"

namespace dfschema {

// Some rows of one column, as the type that a state reads.
template <class Value>
struct Values {
  const Value *x, *y;  // `y` is the second argument, or else `x`.
  const uint64_t* valid;
  int64_t cell;  // The place of the first in the block.
  Kind kind;     // How they are stored.

  bool has(int64_t i) const { return valid[i >> 6] >> (i & 63) & 1; }
};

template <class T, int N>
struct Lanes {
  typedef T Vector __attribute__((vector_size(N * sizeof(T))));
  static constexpr int count = N;

  template <class Stored>
  static Vector load(const Stored* values) {
    Vector loaded;
    if constexpr (std::is_same_v<Stored, float>) {
      for (int i = 0; i < N; i++) loaded[i] = values[i];
    } else {
      memcpy(&loaded, values, sizeof(loaded));
    }
    return loaded;
  }
};

// For each byte of a bitmap, its bits as whole lanes.
struct LaneMasks {
  alignas(64) uint64_t masks[256][8] = {};
  constexpr LaneMasks() {
    for (int byte = 0; byte < 256; byte++) {
      for (int lane = 0; lane < 8; lane++) masks[byte][lane] = -uint64_t(byte >> lane & 1);
    }
  }
};
static constexpr LaneMasks LANE_MASKS;

// `values`, which are those from `row` on, with zeros for NULLs.
template <class L>
inline typename L::Vector masked(typename L::Vector values, const uint64_t* valid, int row) {
  using Bits = Lanes<uint64_t, L::count>;
  auto mask = Bits::load(LANE_MASKS.masks[((const uint8_t*)valid)[row >> 3]] + (row & 7));
  return (typename L::Vector)((typename Bits::Vector)values & mask);
}

// The sum over the valid rows of `term(lanes, row)`. `magnitude` may point to a double, which
// then gets about the sum of their absolute values.
template <class T, class Term, class Magnitude = std::nullptr_t>
static T total_of(int count, const uint64_t* valid, Term term, Magnitude magnitude = nullptr) {
  return vectorized([=](auto size) {
    using L = Lanes<T, size.bytes / 8>;
    constexpr int registers = 16 / L::count;
    using Bits = typename Lanes<uint64_t, L::count>::Vector;
    constexpr bool measures = std::is_pointer_v<Magnitude>;
    typename L::Vector sums[registers] = {}, sizes[registers] = {};
    for (int sixteens = 0; sixteens < count >> 4; sixteens++) {
#pragma GCC unroll 8
      for (int i = 0; i < registers; i++) {
        int lane = i * L::count;
        auto terms = masked<L>(term(L(), 16 * sixteens + lane), valid, 16 * sixteens + lane);
        sums[i] += terms;
        if constexpr (measures) sizes[i] += (typename L::Vector)((Bits)terms & (ALL >> 1));
      }
    }
    T lanes[16];
    auto fold = [&](const auto& vectors) {
      memcpy(lanes, vectors, sizeof(lanes));
      for (int half = 8; half; half /= 2) {
        for (int i = 0; i < half; i++) lanes[i] += lanes[i + half];
      }
    };
    if constexpr (measures) fold(sizes), *magnitude = lanes[0];
    fold(sums);
    for (int row = count & ~15; row < count; row++) {
      lanes[0] += masked<Lanes<T, 1>>(term(Lanes<T, 1>(), row), valid, row)[0];
    }
    return lanes[0];
  });
}

template <class State, class Value>
inline void add_each(State& state, const Values<Value>& rows, int count) {
  for (int first = 0; first < count; first += 64) {
    for_each_bit(rows.valid[first >> 6], [&](int i) { state.add(State::of(rows, first + i)); });
  }
}

// Only the number of valid rows, which is kept beside every state.
struct Count {
  using Value = uint8_t;
  static Count of(const Values<Value>&, int64_t) { return {}; }
  void add(Count) {}
  void add_piece(const Values<Value>&, int, int) {}
};

// Lanes part neighbours that cancel, such as a debit and its credit. Those are added row by row.
inline bool lanes_agree(double total, double magnitude) {
  return std::isfinite(magnitude) && std::fabs(total) >= 0x1p-20 * magnitude;
}

template <class Stored>
struct FloatSum {
  using Value = Stored;
  double total = 0;

  static FloatSum of(const Values<Value>& rows, int64_t i) { return {rows.x[i]}; }
  void add(FloatSum other) { total += other.total; }
  void add_piece(const Values<Value>& rows, int count, int) {
    auto value = [x = rows.x](auto lanes, int row) {
      __builtin_prefetch(x + row + 2048 / sizeof(Value));
      return lanes.load(x + row);
    };
    double magnitude, own = total_of<double>(count, rows.valid, value, &magnitude);
    if (lanes_agree(own, magnitude)) total += own;
    else add_each(*this, rows, count);
  }
};

// Adds each row to a state of its own.
template <class State, class Value>
inline void add_across(State* states, const Values<Value>& rows, int count) {
  for (int first = 0; first < count; first += 64) {
    for_each_bit(rows.valid[first >> 6],
                 [&](int i) { states[first + i].add(State::of(rows, first + i)); });
  }
}

template <class Value>
inline void add_across(FloatSum<Value>* states, const Values<Value>& rows, int count) {
  vectorized([totals = &states->total, x = rows.x, valid = rows.valid, count](auto size) {
    auto add = [=](auto lanes, int row) {
      auto sum = lanes.load(totals + row) + masked<decltype(lanes)>(lanes.load(x + row), valid, row);
      memcpy(totals + row, &sum, sizeof(sum));
    };
    using L = Lanes<double, size.bytes / 8>;
    for (int eights = 0; eights < count >> 3; eights++) {
      for (int lane = 0; lane < 8; lane += L::count) add(L(), 8 * eights + lane);
    }
    for (int row = count & ~7; row < count; row++) add(Lanes<double, 1>(), row);
  });
}

struct CountSum {
  using Value = int64_t;
  int64_t total = 0;

  static CountSum of(const Values<Value>& rows, int64_t i) { return {rows.x[i]}; }
  void add(CountSum other) { total += other.total; }
  void add_piece(const Values<Value>& rows, int count, int) { add_each(*this, rows, count); }
};

// Of 64-bit integers, in 128 bits, which no number of them can overflow.
struct IntegerSum {
  using Value = int64_t;
  uint64_t low = 0;
  int64_t high = 0;

  static IntegerSum of(const Values<Value>& rows, int64_t i) {
    return {uint64_t(rows.x[i]), rows.x[i] >> 63};
  }
  void add(IntegerSum other) {
    low += other.low;
    high += other.high + (low < other.low);
  }
  void add_piece(const Values<Value>& rows, int count, int valid_count) {
    const int64_t* x = rows.x;
    uint64_t wrapped =
        total_of<uint64_t>(count, rows.valid, [=](auto lanes, int row) { return lanes.load(x + row); });
    __int128 exact = int64_t(wrapped);
    if (rows.kind == INT64) {
      // The upper halves, made positive, tell how often the total has wrapped round.
      uint64_t uppers = total_of<uint64_t>(count, rows.valid, [=](auto lanes, int row) {
        return (lanes.load(x + row) ^ uint64_t(1) << 63) >> 32;
      });
      exact = (__int128(uppers) - (__int128(valid_count) << 31)) * (__int128(1) << 32);
      exact += uint64_t(wrapped - uint64_t(exact));
    }
    add({uint64_t(exact), int64_t(exact >> 64)});
  }
};

struct ExactSum {
  using Value = Wide;
  uint64_t low = 0;
  int64_t high = 0;

  static ExactSum of(const Values<Value>& rows, int64_t i) { return {rows.x[i].low, rows.x[i].high}; }
  __int128 whole() const { return (unsigned __int128)high << 64 | low; }
  void add(ExactSum other) {
    __int128 total;
    if (__builtin_add_overflow(whole(), other.whole(), &total)) {
      throw std::overflow_error("the sum does not fit 128 bits");
    }
    low = total, high = total >> 64;
  }
  void add_piece(const Values<Value>& rows, int count, int) { add_each(*this, rows, count); }
};

// A word that orders as the double does. The two zeros are equal, and NaN is the greatest.
inline int64_t order_key(double value) {
  int64_t bits;
  memcpy(&bits, &value, 8);
  int64_t magnitude = bits & INT64_MAX;
  if (magnitude > 0x7FF0000000000000) return 0x7FF8000000000000;
  // A negative float's bits ascend as it descends.
  return magnitude ? bits ^ ((bits >> 63) & INT64_MAX) : 0;
}

inline int64_t order_key(int64_t value) { return value; }

// The first cell with the least key, or the greatest.
template <class Key, bool Greatest>
struct Extreme {
  using Value = Key;
  int64_t key = INT64_MAX, cell = INT64_MAX;

  static Extreme of(const Values<Value>& rows, int64_t i) {
    return {order_key(rows.x[i]) ^ -int64_t(Greatest), rows.cell + i};
  }
  // Without a branch, which a sliding frame would guess wrong half the time.
  void add(Extreme other) {
    cell ^= (cell ^ other.cell) & -int64_t((other.key < key) | (cell == INT64_MAX));
    key = std::min(key, other.key);
  }
  // Few values beat the best so far, and vector comparisons find those that may.
  void add_piece(const Values<Value>& rows, int count, int) {
    vectorized([&, rows](auto) {
      for (int first = 0; first < count; first += 64) {
        uint64_t contenders = rows.valid[first >> 6];
        if (cell != INT64_MAX) {
          const Value *x = rows.x + first, best = value();
          contenders &= test_rows(count - first,
                                  [=](int i) { return !(Greatest ? x[i] <= best : x[i] >= best); });
        }
        for_each_bit(contenders, [&](int i) { add(of(rows, first + i)); });
      }
    });
  }
  Value value() const {
    int64_t bits = key ^ -int64_t(Greatest);
    if (std::is_floating_point_v<Value>) bits ^= (bits >> 63) & INT64_MAX;
    Value found;
    memcpy(&found, &bits, 8);
    return found;
  }
};

struct Moments {
  using Value = Moments;
  double count = 0, mean_x = 0, mean_y = 0, squares_x = 0, squares_y = 0, products = 0;

  static Moments of(const Values<Moments>& rows, int64_t i) { return rows.x[i]; }
  // Chan, Golub and LeVeque's update, which does not lose digits to a large mean.
  void add(const Moments& other) {
    if (!count) *this = other;
    else if (other.count) {
      double share = other.count / (count + other.count), weight = count * share;
      double gap_x = other.mean_x - mean_x, gap_y = other.mean_y - mean_y;
      count += other.count;
      mean_x += gap_x * share;
      mean_y += gap_y * share;
      squares_x += other.squares_x + gap_x * gap_x * weight;
      squares_y += other.squares_y + gap_y * gap_y * weight;
      products += other.products + gap_x * gap_y * weight;
    }
  }
  void add_piece(const Values<Moments>& rows, int count, int) { add_each(*this, rows, count); }
};

struct SampleMoments : Moments {
  using Value = double;

  static SampleMoments of(const Values<double>& rows, int64_t i) {
    return {{1, rows.x[i], rows.y[i]}};
  }
  // Two passes. They work about the first value, so that equal values leave exactly no spread.
  void add_piece(const Values<double>& rows, int length, int valid_count) {
    int first = 0;
    while (!rows.has(first)) first++;
    auto mean_gap = [&](const double* x) {
      auto gap = [x, origin = x[first]](auto lanes, int row) { return lanes.load(x + row) - origin; };
      return total_of<double>(length, rows.valid, gap) / valid_count;
    };
    auto comoment = [&](const double* x, double x_gap, const double* y, double y_gap) {
      double x0 = x[first], y0 = y[first];
      return total_of<double>(length, rows.valid, [=](auto lanes, int row) {
        return (lanes.load(x + row) - x0 - x_gap) * (lanes.load(y + row) - y0 - y_gap);
      });
    };
    const double *x = rows.x, *y = rows.y;
    double x_gap = mean_gap(x), y_gap = x == y ? x_gap : mean_gap(y);
    double squares = comoment(x, x_gap, x, x_gap);
    Moments own{double(valid_count), x[first] + x_gap, y[first] + y_gap, squares, squares, squares};
    if (x != y) own.squares_y = comoment(y, y_gap, y, y_gap), own.products = comoment(x, x_gap, y, y_gap);
    if (std::isfinite(own.squares_x + own.squares_y)) add(own);
    else add_each(*this, rows, length);
  }
};

// A state that takes its rows one at a time.
template <class State, class Row>
struct RowByRow {
  using Value = Row;

  void add_piece(const Values<Row>& rows, int count, int) {
    add_each(static_cast<State&>(*this), rows, count);
  }
};

template <class T, class Operator, int64_t Neutral>
struct Fold : RowByRow<Fold<T, Operator, Neutral>, T> {
  T value = Neutral;

  static Fold of(const Values<T>& rows, int64_t i) { return {{}, rows.x[i]}; }
  void add(Fold other) { value = Operator()(value, other.value); }
};

// A total, and what rounding has taken from it (Knuth's two-sum). `Row` is a double or a state.
template <class Row>
struct CompensatedSum : RowByRow<CompensatedSum<Row>, Row> {
  double total = 0, lost = 0;

  static CompensatedSum of(const Values<Row>& rows, int64_t i) {
    if constexpr (std::is_same_v<Row, double>) return {{}, rows.x[i]};
    else return {{}, rows.x[i][0], rows.x[i][1]};
  }
  void add(CompensatedSum other) {
    double sum = total + other.total, taken = sum - total;
    lost += other.lost + ((total - (sum - taken)) + (other.total - taken));
    total = sum;
  }
};

// The sums of the second to fourth powers about the mean, merged by Pebay's formulas. The mean is
// counted from the first value, so that a large one costs no digits.
template <class Row>
struct Shape : RowByRow<Shape<Row>, Row> {
  double count = 0, second = 0, third = 0, fourth = 0, origin = 0, mean = 0;

  static Shape of(const Values<Row>& rows, int64_t i) {
    const Row& x = rows.x[i];
    if constexpr (std::is_same_v<Row, double>) return {{}, 1, x - x, 0, 0, x};
    else return {{}, x[0], x[1], x[2], x[3], x[4], x[5]};
  }
  void add(const Shape& other) {
    if (!count) *this = other;
    else if (other.count) {
      double b = other.count / (count + other.count), a = 1 - b, weight = count * b;
      double gap = (other.origin - origin) + (other.mean - mean), square = gap * gap;
      fourth += other.fourth + square * square * weight * (a * a - a * b + b * b) +
                6 * square * (a * a * other.second + b * b * second) +
                4 * gap * (a * other.third - b * third);
      third += other.third + square * gap * weight * (a - b) + 3 * gap * (a * other.second - b * second);
      second += other.second + square * weight;
      mean += gap * b;
      count += other.count;
    }
  }
};

}  // namespace dfschema
