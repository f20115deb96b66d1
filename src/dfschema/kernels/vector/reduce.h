// Combines the rows of each bucket into a state, reading columns where they lie.
//
// Combining is never undone by subtraction, so an infinity spoils only the frames that hold it. Each
// column is reduced by itself, so its result does not depend on the block that it is in.
#pragma once

#include "states.h"

namespace dfschema {

enum Combiner {
  COUNT, FLOAT_SUM, COUNT_SUM, INTEGER_SUM, EXACT_SUM, LEAST, GREATEST, SAMPLE_MOMENTS, MOMENTS,
  PRODUCT, BIT_AND, BIT_OR, BIT_XOR, COMPENSATED_SUM, SHAPE,
};

enum Layout {
  NUMBERED,  // Row `i` is in bucket `numbers[i]`.
  RUNS,      // Bucket `i` is the rows from `starts[i]` to `stops[i]`. They ascend and do not overlap.
  FRAMES,    // The same, in any order.
  ROWS,      // Bucket `i` is row `i` of `period` columns.
};

// Those of one column. Every `period` columns share `count` buckets.
struct Buckets {
  Layout layout;
  int64_t count, period;
  const int32_t* numbers;
  const int64_t *starts, *stops;
};

struct Block {
  const View *x, *y;    // Either may be null.
  const uint8_t* mask;  // A bit for each cell that counts, or null.
  int64_t width, length;
};

constexpr int REDUCED_ROWS = 1024;
// A shorter run is added up row by row, as other engines do.
constexpr int LONG_RUN = 64;

// The rows of a view as `Value`: in place if that is how they are stored, and else in `room`.
template <class Value>
static const Value* read_as(const View& view, int64_t start, int64_t count, std::vector<Value>& room) {
  if constexpr (std::is_same_v<Value, double> || std::is_same_v<Value, int64_t>) {
    if (view.kind != (std::is_same_v<Value, double> ? DOUBLE : INT64)) {
      room.resize(std::max<size_t>(room.size(), count + 64));
      Value* to = room.data();
      auto convert = [](const auto* from, Value* to, int64_t count) {
        vectorized([=](auto) {
          for (int64_t i = 0; i < count; i++) to[i] = from[i];
        });
      };
      for (int64_t row = 0; view.kind == BOOL && row < count; row += 64) {
        uint8_t flags[64];
        unpack(read_bits(view.data, view.offset + start + row, count - row), flags);
        convert(flags, to + row, 64);
      }
      if (view.kind == BOOL) return to;
      with_number_type(view.kind, [&](auto value) {
        if constexpr (std::is_floating_point_v<Value> || std::is_integral_v<decltype(value)>) {
          convert(view.values<decltype(value)>() + start, to, count);
        }
      });
      return to;
    }
  }
  return view.values<Value>() + start;
}

template <class State>
class Reducer {
  using Value = typename State::Value;
  static constexpr bool has_state = !std::is_same_v<State, Count>;

 public:
  Reducer(Block block, Buckets buckets) : block_(block), buckets_(buckets) {
    // Whether each frame either adds rows to the last, or starts after it.
    for (int64_t i = 1; buckets.layout == FRAMES && is_running_ && i < buckets.count; i++) {
      bool grows = buckets.starts[i] == buckets.starts[i - 1] && buckets.stops[i] >= buckets.stops[i - 1];
      is_running_ = grows || buckets.starts[i] >= buckets.stops[i - 1];
    }
  }

  void run(State* states, int64_t* counts) {
    for (column_ = 0; column_ < block_.width; column_++) {
      if (column_ % buckets_.period == 0) {
        if (column_) states += has_state * buckets_.count, counts += buckets_.count;
        if (has_state && buckets_.layout != FRAMES) std::fill_n(states, buckets_.count, State());
        start_counts(counts);
      }
      if (buckets_.layout == RUNS) fold(states, counts);
      else if (buckets_.layout == FRAMES) is_running_ ? accumulate(states, counts) : slide(states, counts);
      else scatter(states, counts);
    }
  }

 private:
  Values<Value> read(int64_t start, int64_t count) {
    CHECK(0 <= start && start + count <= block_.length);
    const View *x = block_.x ? block_.x + column_ : nullptr, *y = block_.y ? block_.y + column_ : nullptr;
    valid_.resize(std::max<size_t>(valid_.size(), words_for(count) + 1));
    Values<Value> rows{nullptr, nullptr, valid_.data(), column_ * block_.length + start, OTHER};
    read_words(x ? x->validity : nullptr, x ? x->offset + start : 0, count, valid_.data());
    auto require = [&](const uint8_t* bitmap, int64_t at) {
      for (int64_t row = 0; bitmap && row < count; row += 64) {
        valid_[row >> 6] &= read_bits(bitmap, at + row, count - row);
      }
    };
    require(block_.mask, rows.cell);
    if (y) require(y->validity, y->offset + start);
    if (has_state) {
      rows.x = read_as(*x, start, count, x_room_), rows.kind = x->kind;
      rows.y = y ? read_as(*y, start, count, y_room_) : rows.x;
    }
    return rows;
  }

  // Scattered rows count until they are found to be NULL, which few are.
  void start_counts(int64_t* counts) {
    if (buckets_.layout == FRAMES) return;
    int64_t sharing = std::min(buckets_.period, block_.width - column_);
    if (buckets_.layout == NUMBERED && column_) {
      std::copy(sizes_.begin(), sizes_.end(), counts);
      return;
    }
    std::fill_n(counts, buckets_.count, buckets_.layout == ROWS ? sharing : 0);
    if (buckets_.layout != NUMBERED) return;
    for (int64_t row = 0; row < block_.length; row++) counts[buckets_.numbers[row]]++;
    if (block_.width > 1) sizes_.assign(counts, counts + buckets_.count);
  }

  void scatter(State* __restrict states, int64_t* __restrict counts) {
    for (int64_t start = 0; start < block_.length; start += REDUCED_ROWS) {
      int count = std::min<int64_t>(REDUCED_ROWS, block_.length - start);
      const Values<Value> rows = read(start, count);
      const int32_t* numbers = buckets_.layout == NUMBERED ? buckets_.numbers + start : nullptr;
      if (has_state && !numbers) add_across(states + start, rows, count);
      for (int first = 0; first < count; first += 64) {
        uint64_t valid = rows.valid[first >> 6];
        for_each_bit(valid ^ first_bits(count - first),
                     [=](int i) { counts[numbers ? numbers[first + i] : start + first + i]--; });
        if (!has_state || !numbers) continue;
        auto add = [=](int i) { states[numbers[first + i]].add(State::of(rows, first + i)); };
        if (valid != ALL) {
          for_each_bit(valid, add);
          continue;
        }
#pragma GCC unroll 4
        for (int i = 0; i < 64; i++) add(i);
      }
    }
  }

  void fold(State* states, int64_t* counts) {
    Values<Value> rows{};
    int64_t first = 0, end = 0;  // The rows that are at hand.
    for (int64_t run = 0; run < buckets_.count; run++) {
      int64_t start = buckets_.starts[run], stop = buckets_.stops[run], found = 0;
      State state;
      if (stop - start >= LONG_RUN) {
        for (end = 0; start < stop; start += REDUCED_ROWS) {
          int count = std::min<int64_t>(REDUCED_ROWS, stop - start);
          rows = read(start, count);
          int valid_count = vectorized([valid = rows.valid, count](auto) {
            int total = 0;
            for (int w = 0; w < words_for(count); w++) total += __builtin_popcountll(valid[w]);
            return total;
          });
          if (valid_count) state.add_piece(rows, count, valid_count);
          found += valid_count;
        }
      } else if (start < stop) {
        if (start < first || stop > end) {
          first = start, end = std::min(start + REDUCED_ROWS, block_.length);
          rows = read(first, end - first);
        }
        for (int64_t i = start - first; i < stop - first; i++) {
          if (rows.has(i)) state.add(State::of(rows, i)), found++;
        }
      }
      if (has_state) states[run] = state;
      counts[run] = found;
    }
  }

  void accumulate(State* __restrict states, int64_t* __restrict counts) {
    const Values<Value> rows = read(0, block_.length);
    const int64_t *starts = buckets_.starts, *stops = buckets_.stops, frames = buckets_.count;
    State state;
    for (int64_t frame = 0, start = 0, end = 0, found = 0; frame < frames; frame++) {
      CHECK(0 <= starts[frame] && stops[frame] <= block_.length);
      if (starts[frame] != start) start = end = starts[frame], state = State(), found = 0;
      for (; end < stops[frame]; end++) {
        if (rows.has(end)) state.add(State::of(rows, end)), found++;
      }
      if (has_state) states[frame] = state;
      counts[frame] = found;
    }
  }

  // A queue made of two stacks, so linear time when the frames only move forward. `suffixes[i]`
  // combines rows `i` to `middle`, for `i` from `front`, and `back` the rows from `middle` to `end`.
  void slide(State* __restrict states, int64_t* __restrict counts) {
    const int64_t length = block_.length, frames = buckets_.count;
    const Values<Value> rows = read(0, length);
    suffixes_.resize(length + 1);
    sizes_.resize(length + 1);
    State* __restrict suffixes = suffixes_.data();
    int64_t* __restrict before = sizes_.data();
    const int64_t *starts = buckets_.starts, *stops = buckets_.stops;
    // Each row's state waits in `suffixes` until a suffix takes its place.
    auto restore = [=](int64_t start, int64_t stop) {
      for (int64_t i = start; i < stop; i++) suffixes[i] = State::of(rows, i);
      for (int64_t first = start & ~63; first < stop; first += 64) {
        uint64_t nulls = ~rows.valid[first >> 6] & first_bits(stop - first);
        nulls &= ~first_bits(std::max<int64_t>(start - first, 0));
        for_each_bit(nulls, [=](int i) { suffixes[first + i] = State(); });
      }
    };
    for (int64_t i = 0, total = 0; i < length; i++) before[i + 1] = total += rows.has(i);
    if (has_state) restore(0, length);
    int64_t front = 0, middle = 0, end = 0, spent = 0;
    State back;
    for (int64_t frame = 0; frame < frames; frame++) {
      int64_t start = starts[frame], stop = stops[frame];
      CHECK(0 <= start && start <= stop && stop <= length);
      counts[frame] = before[stop] - before[start];
      if (!has_state) continue;
      if (start < front || start > middle || stop < end) {
        if (start < spent) restore(start, std::min(stop, spent));
        front = start, middle = end = stop, back = State(), spent = std::max(spent, stop);
        State later;
        for (int64_t row = stop - 1; row >= start; row--) {
          State own = suffixes[row];
          own.add(later);
          suffixes[row] = later = own;
        }
      }
      if (end < spent) restore(end, std::min(stop, spent));
      for (; end < stop; end++) back.add(suffixes[end]);
      State state = start < middle ? suffixes[start] : State();
      state.add(back);
      states[frame] = state;
    }
  }

  Block block_;
  Buckets buckets_;
  bool is_running_ = true;
  int64_t column_ = 0;
  std::vector<uint64_t> valid_;
  std::vector<Value> x_room_, y_room_;
  std::vector<State> suffixes_;
  std::vector<int64_t> sizes_;
};

// INTEGER_SUM of booleans over runs or across rows, from their bits as they are.
static void count_true(Block block, Buckets buckets, IntegerSum* states, int64_t* counts) {
  auto bits = [=](int64_t column, int64_t row, int64_t count, uint64_t& valid) {
    const View& view = block.x[column];
    valid = read_bits(view.validity, view.offset + row, count);
    return valid & read_bits(view.data, view.offset + row, count);
  };
  vectorized([=](auto) mutable {
    uint64_t valid;
    for (int64_t first = 0; first < block.width; first += buckets.period) {
      int64_t stop = std::min(first + buckets.period, block.width);
      std::fill_n(states, buckets.count, IntegerSum());
      std::fill_n(counts, buckets.count, buckets.layout == ROWS ? stop - first : 0);
      for (int64_t run = 0; buckets.layout == RUNS && run < buckets.count; run++) {
        for (int64_t row = buckets.starts[run]; row < buckets.stops[run]; row += 64) {
          states[run].low += __builtin_popcountll(bits(first, row, buckets.stops[run] - row, valid));
          counts[run] += __builtin_popcountll(valid);
        }
      }
      // Across rows, a byte counts up to 255 columns.
      for (int64_t row = 0; buckets.layout == ROWS && row < block.length; row += 64) {
        int64_t count = std::min<int64_t>(block.length - row, 64);
        for (int64_t start = first; start < stop; start += 255) {
          uint8_t totals[64] = {}, flags[64];
          for (int64_t column = start; column < std::min(start + 255, stop); column++) {
            unpack(bits(column, row, count, valid), flags);
            for (int i = 0; i < 64; i++) totals[i] += flags[i];
            for_each_bit(valid ^ first_bits(count), [=](int i) { counts[row + i]--; });
          }
          for (int i = 0; i < count; i++) states[row + i].low += totals[i];
        }
      }
      states += buckets.count, counts += buckets.count;
    }
  });
}

// Fills in each bucket's state, and the number of its valid rows.
static void reduce(Combiner how, Block block, Buckets buckets, void* states, int64_t* counts) {
  auto as = [&](auto state) {
    using State = decltype(state);
    Reducer<State>(block, buckets).run(static_cast<State*>(states), counts);
  };
  Kind kind = block.x ? block.x->kind : OTHER;
  bool is_float = kind == FLOAT || kind == DOUBLE;
  switch (how) {
    case COUNT: return as(Count());
    case FLOAT_SUM: return kind == FLOAT ? as(FloatSum<float>()) : as(FloatSum<double>());
    case COUNT_SUM: return as(CountSum());
    case INTEGER_SUM:
      if (kind != BOOL || block.mask || buckets.layout == NUMBERED || buckets.layout == FRAMES) {
        return as(IntegerSum());
      }
      return count_true(block, buckets, static_cast<IntegerSum*>(states), counts);
    case EXACT_SUM: return as(ExactSum());
    case LEAST: return is_float ? as(Extreme<double, false>()) : as(Extreme<int64_t, false>());
    case GREATEST: return is_float ? as(Extreme<double, true>()) : as(Extreme<int64_t, true>());
    case SAMPLE_MOMENTS: return as(SampleMoments());
    case MOMENTS: return as(Moments());
    case PRODUCT: return as(Fold<double, std::multiplies<>, 1>());
    case BIT_AND: return as(Fold<int64_t, std::bit_and<>, -1>());
    case BIT_OR: return as(Fold<int64_t, std::bit_or<>, 0>());
    case BIT_XOR: return as(Fold<int64_t, std::bit_xor<>, 0>());
    case COMPENSATED_SUM:
      return is_float ? as(CompensatedSum<double>()) : as(CompensatedSum<std::array<double, 2>>());
    case SHAPE: return is_float ? as(Shape<double>()) : as(Shape<std::array<double, 6>>());
  }
}

}  // namespace dfschema
